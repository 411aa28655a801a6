"""The kinds of data set, the nets that read each, and telling which kind a folder is."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from caffe_nets.checking import contents
from caffe_nets.checking.contents import Contents, Roots
from caffe_nets.data.class_folders import by_class
from caffe_nets.data.diagnostics import NOT_READ, UNUSABLE, Diagnostics, NoLabelsError
from caffe_nets.data.folder import Folder
from caffe_nets.data.read_options import ReadOptions
from caffe_nets.data.split_names import parse_split
from caffe_nets.data.videos import VIDEO_SUFFIXES
from caffe_nets.errors import UserError, nearest
from caffe_nets.readers.masks.sets import read_masked
from caffe_nets.readers.people.attribute_lists import LIST_SUFFIXES
from caffe_nets.readers.people.identities import is_market, lists_among


@dataclass(frozen=True)
class Kind:
    name: str
    nets: tuple[str, ...]
    read: Callable[[Roots, ReadOptions], Contents]
    unit: str = "images"
    class_word: str = "classes"
    named_classes: bool = True  # whether people typed their names, and every split should have each
    scenes: bool = False  # whether images that look alike are suspect, as crops of one word are not


_DETECTORS = ("ssd", "yolov3", "yolov2", "efficientdet", "centernet_face", "centergrid_face", "retail_checkout")

BOXES = Kind("boxes", _DETECTORS, contents.boxes, scenes=True)
PLATES = Kind("boxes", ("plate_detection",), partial(contents.boxes, plates=True), scenes=True)
PAGES = Kind("boxes", ("ctpn",), contents.boxes)
TEXTS = Kind("texts", ("ocr",), contents.texts, class_word="characters", named_classes=False)
NUMBERS = Kind("texts", ("plate_recognition",), partial(contents.texts, plates=True), "images", "characters", False)
FACES = Kind("face attributes", ("face_attributes",), contents.faces, "images", "labels", False, scenes=True)
IDENTITIES = Kind("people", ("face_recognition",), contents.people, "images", "people", False, scenes=True)
PEDESTRIANS = Kind("people", ("reid",), partial(contents.people, reid=True), "images", "people", False, scenes=True)
VIDEOS = Kind("videos", ("action",), contents.videos, unit="videos")
MASKS = Kind("masks", ("linknet",), contents.masks)
PRODUCTS = Kind("products", ("products",), contents.products, class_word="products", named_classes=False)

KINDS = {
    net: kind
    for kind in (BOXES, PLATES, PAGES, TEXTS, NUMBERS, FACES, IDENTITIES, PEDESTRIANS, VIDEOS, MASKS, PRODUCTS)
    for net in kind.nets
}
_BY_FORMAT = {"CCPD": PLATES, "quadrilaterals": PAGES}  # the nets that these are usually for


def kind_of(net: str) -> Kind:
    if net not in KINDS:
        raise UserError(f"There is no net '{net}'. {nearest(net, KINDS)}")
    return KINDS[net]


def read_as(kind: Kind, roots: Roots, options: ReadOptions) -> Contents:
    """Going on past bad labels. If they leave nothing to read, it has no splits, and they are its warnings."""
    errors = Diagnostics()
    try:
        if not (result := kind.read(roots, replace(options, error_sink=errors))).splits:
            raise UserError(f"There is nothing labelled in {roots[0]}.")
        return result
    except UserError as error:
        if isinstance(error, NoLabelsError) and not errors.warnings:
            raise
        if str(error) not in errors.messages:
            errors.add_error(error, roots[0], UNUSABLE)
        return Contents("unknown", {}, errors)


def read_any(roots: Roots, options: ReadOptions) -> tuple[Kind, Contents]:
    """As the first kind whose labels are there. Folders are taken for labels only if no file is one."""
    failed: list[tuple[Kind, Contents]] = []
    for kind in _candidates(roots[0]):
        with suppress(NoLabelsError):
            found = read_as(kind, roots, options)
            if found.splits or kind is BOXES:  # files of boxes are not mistaken, as any list of images may be
                failed = [] if kind is IDENTITIES and any(lists_among(Folder(roots[0]))) else failed  # its own lists
                for other_kind, other in failed:
                    summary = f"Passed over, as no {other_kind.name} can be read: {other.diagnostics.messages[0]}"
                    found.diagnostics.add_warning(summary, NOT_READ, roots[:1])
                return _BY_FORMAT.get(found.format, kind) if kind is BOXES else kind, found
            failed.append((kind, found))
    if failed:
        return failed[0]
    raise NoLabelsError(
        f"{roots[0]} has no labels that any net reads. docs/your-data.md lists the layouts, and with --net NET the "
        "message says what that net needs."
    )


def _candidates(root: Path) -> Iterator[Kind]:
    if not root.is_dir():  # only a list of faces may be given as a file
        if root.suffix.lower() not in LIST_SUFFIXES:
            raise NoLabelsError(f"{root} is a file. Give the folder that holds the images and their labels.")
        yield FACES
        return
    yield BOXES
    if (folder := Folder(root)).images:
        yield FACES
        if is_market(folder):
            yield PEDESTRIANS
        if any(lists_among(folder)):
            yield IDENTITIES
        yield TEXTS
    if folder.with_suffix(*VIDEO_SUFFIXES):
        yield VIDEOS
    yield from _by_folders(folder)


def _by_folders(folder: Folder) -> Iterator[Kind]:
    with suppress(UserError):
        if any(item.masks for item in read_masked(folder.root)[0]):
            yield MASKS
    members = by_class(folder.root, folder.images)[0]
    if sum(not parse_split(name) for name in {member.name for member in members}) > 1:  # images/ alone is no class
        if len({member.path.parent for member in members}) >= 2 * len({(x.name, x.split) for x in members}):
            yield VIDEOS  # each class has several folders of frames
        yield IDENTITIES
