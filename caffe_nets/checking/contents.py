"""Each family's data set in one form, for counting and checking."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from caffe_nets.data.dataset import Entry
from caffe_nets.data.diagnostics import Diagnostics, NoLabelsError
from caffe_nets.data.face_labels import CLASSES, Face, labelled
from caffe_nets.data.held_out import read_apart
from caffe_nets.data.images import BadImageError
from caffe_nets.data.read_options import ReadOptions
from caffe_nets.data.sample import Objects, bounds
from caffe_nets.data.split_names import SPLITS
from caffe_nets.data.survey import UNREADABLE, Look, Source
from caffe_nets.errors import UserError
from caffe_nets.limits import MAX_FILES
from caffe_nets.proto import pb
from caffe_nets.readers.clips import read_videos
from caffe_nets.readers.detection.sets import read_sets, reads_as_widerface
from caffe_nets.readers.detection.widerface_benchmark import find_ground_truth, truth_for
from caffe_nets.readers.masks.files import MaskReader
from caffe_nets.readers.masks.legends import find_reader
from caffe_nets.readers.masks.sets import MaskedImage, has_shapes, read_masked
from caffe_nets.readers.people.attribute_lists import read_faces
from caffe_nets.readers.people.identities import NOBODY, read_people
from caffe_nets.readers.people.trials import make_trial
from caffe_nets.readers.products import read_products
from caffe_nets.readers.text.sets import Line, read_lines

Roots = tuple[Path, ...]


@dataclass(frozen=True)
class Item:
    """An image or a video."""

    source: Source
    labels: Sequence[str]  # the class of each

    @property
    def boxes(self) -> int:
        return len(self.source.objects) if isinstance(self.source, Entry) else 0

    @property
    def labelled_in(self) -> Path:
        return self.source.labelled_in if isinstance(self.source, Entry) else self.source.path


@dataclass
class Contents:
    format: str
    splits: dict[str, list[Item]]
    diagnostics: Diagnostics
    classes: list[str] = field(default_factory=list)  # in the net's order, where it has one

    def __post_init__(self) -> None:
        if self.splits.get("test") and _paths(self.splits["test"]) == _paths(self.splits["val"]):
            del self.splits["test"]  # it serves as the validation split
        self.splits = {split: items for split, items in self.splits.items() if items}
        self.diagnostics = Diagnostics.merge([self.diagnostics])


def _paths(items: list[Item]) -> set[Path]:
    return {item.source.path for item in items}


def _each[T](splits: Mapping[str, Sequence[T]], item: Callable[[T], Item]) -> dict[str, list[Item]]:
    return {split: list(map(item, own)) for split, own in splits.items()}


def _unboxed(path: Path) -> Entry:
    return Entry(path, Objects.of([]))


def boxes(roots: Roots, options: ReadOptions, plates: bool = False) -> Contents:
    """WIDER FACE has no test labels, and may have either of its other splits alone."""
    sets = []
    diagnostics = options.create_diagnostics()
    if any(map(reads_as_widerface, roots)):
        with diagnostics.catch_label_errors(roots[0]):
            sets = read_sets(roots, SPLITS[:2], plates, options)
        sets = sets or read_sets(roots, ("val",), plates, options)
    sets = sets or read_sets(roots, SPLITS, plates, options)
    splits: dict[str, list[Item]] = {split: [] for split in SPLITS}
    for split, data in (pair for own in sets for pair in own.items()):
        splits[split] += [Item(e, [data.classes[n] for n in e.objects.classes.tolist()]) for e in data.entries]
        diagnostics.extend(data.diagnostics)
    parts = [data for own in sets for data in own.values()]
    classes = list(dict.fromkeys(name for data in parts for name in data.classes))
    return Contents(" and ".join(dict.fromkeys(data.format for data in parts)), splits, diagnostics, classes)


def ground_truth_faults(root: Path, found: Contents, diagnostics: Diagnostics) -> None:
    """Training scores WIDER FACE against its .mat files, where it has them."""
    entries = [item.source for item in found.splits.get("val", ()) if isinstance(item.source, Entry)]
    if entries and reads_as_widerface(root) and (folder := find_ground_truth(root)):
        try:
            truth_for(entries, root)
        except UserError as error:
            diagnostics.add_error(error, folder)


def texts(roots: Roots, options: ReadOptions, plates: bool = False) -> Contents:
    """The classes are the characters."""

    def item(path: Path, lines: list[Line]) -> Item:
        quads = np.reshape([line.quad for line in lines if line.quad is not None], (-1, 4, 2))
        return Item(Entry(path, Objects.of(bounds(quads))), "".join(line.text for line in lines))

    found = {split: read_lines(roots, split, plates, options) for split in SPLITS}
    splits = {split: [item(*image) for image in lines.by_image().items()] for split, lines in found.items()}
    return Contents(found["train"].format, splits, Diagnostics.merge(lines.diagnostics for lines in found.values()))


def faces(roots: Roots, options: ReadOptions) -> Contents:
    """The classes are the labels, such as `yaw` and `glasses: yes`. A face with no box has one around its points."""

    def box(face: Face) -> np.ndarray:
        points = face.labels["landmarks"][np.isfinite(face.labels["landmarks"]).all(1)]
        around = bounds(points[None])[0] if len(points) and np.ptp(points, axis=0).all() else np.zeros(0)
        return around if face.box is None else face.box

    def names(face: Face) -> list[str]:
        known = labelled([face])
        return [f"{name}: {CLASSES[name][int(face.labels[name])]}" if name in CLASSES else name for name in known]

    def images(listed: list[Face]) -> list[Item]:
        by_file = defaultdict(list)
        for face in listed:
            by_file[face.file].append(face)
        return [
            Item(Entry(file, Objects.of(np.hstack(list(map(box, own))))), [name for x in own for name in names(x)])
            for file, own in by_file.items()
        ]

    splits, diagnostics = read_apart(roots, read_faces, options)
    if not any(map(labelled, splits.values())):
        raise NoLabelsError(
            " ".join([f"The lists in {roots[0]} give no landmarks, classes or angles.", *diagnostics.messages])
        )
    return Contents("lists of faces", {split: images(own) for split, own in splits.items()}, diagnostics)


def people(roots: Roots, options: ReadOptions, reid: bool = False) -> Contents:
    data = read_people(pb.IdentityDataParameter(source=map(str, roots), reid=reid), options)
    splits = data.splits()
    diagnostics = options.create_diagnostics()
    with diagnostics.catch_label_errors(roots[0]):
        data.for_training()
    try:
        make_trial(data, splits["val"])
    except UserError as error:  # the solver then has no test phase
        diagnostics.add_warning(str(error))
    items = _each(splits, lambda photo: Item(_unboxed(photo.path), [photo.person] * (photo.person != NOBODY)))
    layout = "a folder per person" + ", with landmarks" * data.aligned + ", with pairs" * bool(data.pairs)
    return Contents(
        "Market-1501" if data.has_cameras else layout, items, Diagnostics.merge([data.diagnostics, diagnostics])
    )


def videos(roots: Roots, options: ReadOptions) -> Contents:
    splits, diagnostics = read_apart(roots, read_videos, options)
    return Contents("a folder of videos per class", _each(splits, lambda x: Item(x.video, [x.name])), diagnostics)


def products(roots: Roots, options: ReadOptions) -> Contents:
    diagnostics = Diagnostics()
    found = [read_products(root, MAX_FILES, diagnostics.add_warning, options) for root in roots]
    items = [Item(photo.entry, [names[photo.label]]) for photos, names in found for photo in photos]
    return Contents("photos of single products", {"train": items}, diagnostics)


@dataclass(frozen=True)
class _Masked:
    """An image whose classes are known only once its masks are decoded."""

    item: MaskedImage
    reader: MaskReader

    @property
    def path(self) -> Path:
        return self.item.file

    def first_bytes(self, count: int) -> bytes:
        return _unboxed(self.path).first_bytes(count)

    def look(self) -> Look:
        look = _unboxed(self.path).look()
        try:
            present = self.reader.truth(self.item, look.size).present
            look.labels = [name for name, there in zip(self.reader.classes, present) if there]
        except BadImageError as error:
            look.faults.append((UNREADABLE, self.item.masks[0].path, f"{error} It is skipped."))
        except UserError as error:
            look.errors.add_error(error, self.item.masks[0].path if self.item.masks else self.path)
        return look


def masks(roots: Roots, options: ReadOptions) -> Contents:
    splits, diagnostics = read_apart(roots, read_masked, options)
    reader = find_reader(tuple(map(str, roots)), (), "", 0, options)
    masked = any(item.masks for own in splits.values() for item in own)
    layout = f"{pb.MaskLegend.Encoding.Name(reader.legend.encoding).lower()} masks" if masked else "a folder per class"
    if any(map(has_shapes, splits.values())):
        layout = "shapes as masks"
    return Contents(
        layout, _each(splits, lambda item: Item(_Masked(item, reader), [])), diagnostics, list(reader.classes)
    )
