"""Finding the images of a segmentation set, and the masks or the class folder of each."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from caffe_nets.data.class_folders import by_class, class_name
from caffe_nets.data.content_keys import Content
from caffe_nets.data.diagnostics import NO_IMAGE, NO_LABEL, Diagnostics, NoLabelsError
from caffe_nets.data.folder import IMAGE_SUFFIXES, Folder, shared_start
from caffe_nets.data.legacy_splits import get_legacy_mask_groups
from caffe_nets.data.lists import numbered_lines
from caffe_nets.data.read_options import DEFAULT_READ_OPTIONS, ReadOptions
from caffe_nets.data.readings import shared
from caffe_nets.data.split_lists import find_split_lists, read_split_lists
from caffe_nets.errors import UserError
from caffe_nets.readers.detection.shapes import Annotation
from caffe_nets.readers.masks.shapes import read_shape_annotations

_MOST_CLASS_FOLDERS = 50  # more folders of masks than this are patients or scenes
_LEAST_SCENES = 10  # folders, for a split to be drawn among them
_SPLIT = r"(?:train(?:ing|val)?|val(?:id(?:ation)?)?|test(?:ing)?)?"
_MASK = r"masks?|labels?|annotations?|annots?|anno?|gt|groundtruths?|seg(?:mentations?)?"
_IMAGE = r"images?|imgs?|photos?|jpegimages"
# These two match a folder's name once all but its letters are dropped.
_MASK_FOLDER = re.compile(rf"{_SPLIT}(?:{_MASK})+(?:class|classpng|dir)?{_SPLIT}")
_IMAGE_FOLDER = re.compile(rf"{_SPLIT}(?:{_IMAGE})(?:dir)?{_SPLIT}")
_MASK_TAG = re.compile(rf"[_. -](?:{_MASK}|mask_\d|(?-i:L))$|^(?:{_MASK})[_-]", re.IGNORECASE)
_IMAGE_TAG = re.compile(rf"[_. -](?:{_IMAGE}|sat)$|^(?:{_IMAGE})[_-]", re.IGNORECASE)
_CLEAN = re.compile(
    r"(?:.*[_ -])?(?:good|ok|free|normal|clean|negatives?|background|none|healthy)|no|nodefects?", re.IGNORECASE
)
_NEGATED = re.compile(r"(?:not?|non|without)[_ -](.+)", re.IGNORECASE)


@dataclass(frozen=True)
class MaskFile:
    path: Path
    name: str  # of the class folder that it is in, if any
    annotation: Annotation | None = None  # if `path` is a label file of shapes


@dataclass(frozen=True)
class MaskedImage:
    file: Path
    masks: tuple[MaskFile, ...]
    name: str  # for an image that has no mask, its class; empty if it is clean
    split: str | None
    group: str  # the directory of its patient, video or part, if there are many such directories

    @property
    def content(self) -> Content:
        return self.file

    @property
    def groups(self) -> tuple[str, ...]:
        return (self.group,) if self.group else ()


def has_shapes(items: Iterable[MaskedImage]) -> bool:
    return any(mask.annotation for item in items for mask in item.masks)


def is_clean(name: str) -> bool:
    """Whether a class folder's name says that its images show nothing: `no_crack` does, and `not_ok` does not."""
    if negated := _NEGATED.fullmatch(name):
        return not _CLEAN.fullmatch(negated[1])
    return bool(_CLEAN.fullmatch(name))


def is_lossy(path: Path) -> bool:
    return path.suffix.lower() in (".jpg", ".jpeg")


def hints_at_masks(path: str) -> bool:
    return bool(re.search(f"{_MASK}|truth", path, re.IGNORECASE))


@shared
def read_masked(root: Path, options: ReadOptions = DEFAULT_READ_OPTIONS) -> tuple[list[MaskedImage], Diagnostics]:
    folder = Folder(root, options)
    diagnostics = options.create_diagnostics()
    # Folder passes over Pascal VOC's masks, for the sake of the detectors.
    homes = {path.parent.parent for path in folder.images if path.parent.name == "JPEGImages"}
    voc = [path for home in sorted(homes) for path in _voc_masks(home)]
    files = [path for path in folder.with_suffix(*IMAGE_SUFFIXES, ".gif") if not path.stem.endswith(".detected")] + voc
    pairs = _pairs(folder, files, diagnostics)
    masks = [mask for own in pairs.values() for mask in own]
    # Mask images have priority, since they are exported from the shapes. Release 0.2 did not read shapes.
    if (folder.options.label_format or not (masks or options.is_legacy)) and (shapes := read_shape_annotations(folder)):
        return _convert_annotations(folder, shapes[0]), shapes[1]
    names = _class_folders(folder, [*pairs, *masks], bool(masks))
    listed = _voc_splits(homes, folder.options.encoding)
    # A mask may have the name of its image, so the lists are resolved among the images only.
    listed_splits = (
        {}
        if options.is_legacy or all(map(folder.split_of, pairs))
        else _read_listed_splits(folder.restrict_images(list(pairs)))
    )
    groups = get_legacy_mask_groups(pairs) if options.is_legacy else {}

    items, unmasked, strays = [], [], []
    for image, own in pairs.items():
        name = names.get(image, "")
        clean = any(map(is_clean, (name, *_place(folder, image)[-1:] * bool(names and masks))))
        if masks and not own and not clean:
            unmasked.append(image)
        elif (names or not masks) and not any(path in names for path in (image, *own)):
            strays.append(image)
        else:
            named = tuple(MaskFile(mask, names.get(mask, name)) for mask in own)
            split = folder.split_of(image) or listed.get(image.stem) or listed_splits.get(image)
            items.append(MaskedImage(image, named, "" if own or clean else name, split, groups.get(image, "")))
    if not items:
        raise NoLabelsError(
            f"There are no labelled images in {root}. It needs images/x.jpg with masks/x.png, or x.png or x_mask.png "
            "beside x.jpg, or polygons in COCO, YOLO, LabelMe, CVAT or Label Studio labels, or a folder per class."
        )
    if masks and not names:
        items = _by_scene(folder, items)
    if {item.split for item in items if item.masks} == {"test"} and {item.split for item in items} == {"train", "test"}:
        message = f"Only the test split of {root} has masks, as in MVTec AD"
        if options.is_legacy:
            diagnostics.add_warning(f"{message}, so it is pooled with the other.")
            items = [replace(item, split=None) for item in items]
        elif not options.get_explicit_split(root):
            diagnostics.add_warning(f"{message}. To pool both splits and hold out a part, use --train-data {root}.")
    diagnostics.add_excluded(
        "they have no mask (a clean image needs an empty one, or a folder named good)", NO_LABEL, unmasked
    )
    diagnostics.add_excluded("they are not in a class's folder", NO_LABEL, strays)
    return items, diagnostics


def _read_listed_splits(folder: Folder) -> dict[Path, str]:
    lists = sorted(find_split_lists(folder).items(), key=lambda item: item[1] != "train")
    return read_split_lists(folder, dict(lists))


def _convert_annotations(folder: Folder, annotations: dict[Path, Annotation]) -> list[MaskedImage]:
    listed_splits = _read_listed_splits(folder)
    items = [
        MaskedImage(image, (MaskFile(item.label_file, "", item),), "", item.split or listed_splits.get(image), "")
        for image, item in sorted(annotations.items())
    ]
    return _by_scene(folder, items)


def _by_scene(folder: Folder, items: list[MaskedImage]) -> list[MaskedImage]:
    """Many folders that are no classes are patients, videos or parts, each of which must stay in one split."""
    scenes = ["/".join(_place(folder, item.file)) for item in items]
    if len(set(scenes)) < _LEAST_SCENES or any(item.split for item in items):
        return items
    return [replace(item, group=item.group or class_name(scene)) for item, scene in zip(items, scenes)]


def _voc_masks(home: Path) -> list[Path]:
    """labelme keeps its images of the masks apart from its arrays."""
    return Folder(home / "SegmentationClassPNG").images or Folder(home / "SegmentationClass").images


def _voc_splits(homes: Iterable[Path], encoding: str) -> dict[str, str]:
    lists = [(home / "ImageSets/Segmentation" / f"{split}.txt", split) for home in homes for split in ("val", "test")]
    return {line: split for path, split in lists if path.is_file() for _, line in numbered_lines(path, encoding)}


def _role(name: str) -> str | None:
    letters = re.sub(r"[\W\d_]", "", name.lower())
    return "mask" if _MASK_FOLDER.fullmatch(letters) else "image" if _IMAGE_FOLDER.fullmatch(letters) else None


def _place(folder: Folder, path: Path) -> tuple[str, ...]:
    """Its folders, less those that only say image or mask, or name a split."""
    return tuple(
        name
        for name in path.relative_to(folder.root).parts[:-1]
        if not (_role(name) or folder.options.parse_split(name))
    )


def _pairs(folder: Folder, files: list[Path], diagnostics: Diagnostics) -> dict[Path, list[Path]]:
    """Each image with its masks."""
    folders = {path: path.relative_to(folder.root).parts[:-1] for path in files}
    wrappers = shared_start(min(folders.values(), default=()), max(folders.values(), default=()))
    roles = {own: [role for name in own[wrappers:] if (role := _role(name))] for own in set(folders.values())}
    masks = dict.fromkeys(path for path in files if roles[folders[path]][-1:] == ["mask"])
    stems = {path.stem for path in masks}  # images/x_L.png is no mask if there is masks/x_L.png
    masks |= dict.fromkeys(path for path in files if _MASK_TAG.search(path.stem) and path.stem not in stems)
    pairs, orphans = _matched(folder, [path for path in files if path not in masks], masks)
    if len(orphans) == len(masks):  # the names misled, as do those of photos of face masks
        pairs, orphans = {path: [] for path in files if path.suffix.lower() in IMAGE_SUFFIXES}, []
    photos = {path.with_suffix(""): path for path in pairs if is_lossy(path)}
    for path in [path for path, own in pairs.items() if not own and not is_lossy(path)]:
        if (photo := photos.get(path.with_suffix(""))) and not pairs[photo]:
            pairs[photo].append(path)
            del pairs[path]
    diagnostics.add_excluded("they are masks of no image", NO_IMAGE, orphans)
    return pairs


def _matched(folder: Folder, images: list[Path], masks: Iterable[Path]) -> tuple[dict[Path, list[Path]], list[Path]]:
    """And the masks that have no image."""
    pairs: dict[Path, list[Path]] = {image: [] for image in images if image.suffix.lower() in IMAGE_SUFFIXES}
    alike = defaultdict(list)
    orphans: list[Path] = []

    def about(path: Path, stem: str) -> tuple[set[str], str | None, str]:
        return set(_place(folder, path)), folder.options.parse_split(*path.relative_to(folder.root).parts[:-1]), stem

    by_scope = defaultdict(list)  # so that names that repeat in many directories are matched in linear time
    for image in pairs:
        candidate = (image, *about(image, image.stem))
        alike[_IMAGE_TAG.sub("", image.stem)].append(candidate)
        by_scope[_IMAGE_TAG.sub("", image.stem), frozenset(candidate[1]), candidate[2]].append(candidate)
    for mask in masks:
        place, split, stem = about(mask, mask.stem if mask.stem in alike else _MASK_TAG.sub("", mask.stem))
        key = _IMAGE_TAG.sub("", stem)
        ranked = sorted(
            ((-len(place ^ own_place), split == own_split, stem == own_stem, own_split == "test"), image)
            for image, own_place, own_split, own_stem in by_scope.get((key, frozenset(place), split))
            or alike.get(key, [])
            if (place <= own_place or own_place <= place) and (split == own_split or not (split and own_split))
        )
        if len(ranked) > 1 and ranked[-1][0] == ranked[-2][0]:
            raise UserError(f"{mask} could be the mask of {ranked[-2][1]} or {ranked[-1][1]}. Remove or rename one.")
        (pairs[ranked[-1][1]] if ranked else orphans).append(mask)
    return pairs, orphans


def _class_folders(folder: Folder, paths: Sequence[Path], have_masks: bool) -> dict[Path, str]:
    """The class folder of each file that is in one. Empty if the set is not laid out so."""
    plain = {path: folder.root.joinpath(*_place(folder, path), path.name) for path in paths}
    found = {member.path: member.name for member in by_class(folder.root, plain.values(), folder.options)[0]}
    names = {path: found[own] for path, own in plain.items() if own in found}
    if not have_masks:
        return names
    kinds = set(names.values())
    numbered = len({re.sub(r"\d+", "", name) for name in kinds}) < 2  # such as batch1 and batch2
    return {} if numbered or len(kinds) > _MOST_CLASS_FOLDERS or 2 * len(names) < len(paths) else names
