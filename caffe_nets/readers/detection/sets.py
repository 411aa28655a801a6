"""Any folder of images with boxes: finding its format, its classes and its splits."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from caffe_nets.data.dataset import Dataset, Entry
from caffe_nets.data.diagnostics import NOT_READ, Diagnostics, NoLabelsError
from caffe_nets.data.folder import Folder, data_folder, has_files
from caffe_nets.data.read_options import DEFAULT_READ_OPTIONS, ReadOptions
from caffe_nets.data.readings import shared
from caffe_nets.data.scored import sets_to_score
from caffe_nets.data.split_lists import find_split_lists, read_split_lists
from caffe_nets.data.split_names import check_splits
from caffe_nets.data.splits import Splits, assign_splits
from caffe_nets.errors import UserError, nearest
from caffe_nets.files import PathLike
from caffe_nets.readers.detection.annotated_lmdb import read_annotated_lmdbs
from caffe_nets.readers.detection.ccpd import read_ccpd
from caffe_nets.readers.detection.coco import read_coco
from caffe_nets.readers.detection.label_files import (
    AmbiguousLabelsError,
    build_conflict_error,
    find_disagreement,
    have_equal_objects,
)
from caffe_nets.readers.detection.quads import read_quads
from caffe_nets.readers.detection.tool_exports import TOOL_FORMATS, read_tool_export
from caffe_nets.readers.detection.voc import read_voc
from caffe_nets.readers.detection.widerface import has_split, is_widerface, read_widerface
from caffe_nets.readers.detection.yolo_text import read_yolo

Reader = Callable[[Folder], Dataset | None]


def reads_as_widerface(root: PathLike) -> bool:
    """Also where the name says so and the data is yet to come, so that the message says what to put there."""
    return is_widerface(root) or ("wider" in Path(root).name.lower() and not has_files(root))


def read_split(
    roots: Sequence[PathLike],
    split: str,
    classes: Sequence[str] = (),
    plates: bool = False,
    options: ReadOptions = DEFAULT_READ_OPTIONS,
) -> Dataset:
    """One split of all the folders. `plates` says that the objects are licence plates: see `read_folder`."""
    return _with_images(joined(_one_split(roots, split, plates, options), classes), split, roots)


def _one_split(roots: Sequence[PathLike], split: str, plates: bool, options: ReadOptions) -> list[Dataset]:
    """One WIDER FACE folder must have the split; among several, it need not."""
    return [own[split] for own in read_sets(roots, (split,) if len(roots) == 1 else ("train", split), plates, options)]


def read_sets(
    roots: Sequence[PathLike],
    splits: Sequence[str] = ("train", "val"),
    plates: bool = False,
    options: ReadOptions = DEFAULT_READ_OPTIONS,
) -> list[Splits]:
    """These splits of each folder; one that it does not have comes back empty."""
    check_splits(*splits)
    paths = tuple(map(Path, roots))
    widerface_roots = tuple(filter(reads_as_widerface, paths))
    for root in widerface_roots:
        if "test" in splits:
            raise UserError(f"{root} is WIDER FACE, whose labelled splits are train and val.")
        if not (has_split(root, splits[0]) or options.get_explicit_split(root)):
            read_widerface(root, splits[0])  # raises the error that describes the layout
    assigned = _assigned(paths, widerface_roots, "train" in splits or not widerface_roots, plates, options)
    return [{split: assigned[root][split] for split in splits} for root in paths]


def read_for_scoring(
    roots: Sequence[PathLike],
    split: str | None,
    own: Sequence[PathLike],
    classes: Sequence[str] = (),
    plates: bool = False,
    options: ReadOptions = DEFAULT_READ_OPTIONS,
) -> tuple[Dataset, str]:
    """The images to score a net on that was generated for the folders `own`, and the name of their split."""

    def whole(root: Path) -> Dataset:
        if split or not reads_as_widerface(root):
            return read_folder(root, plates, options)
        data = _widerface(root, "val", True, options)
        return replace(data, entries=[replace(entry, split="val") for entry in data.entries])

    sets, name = sets_to_score(roots, split, own, whole, partial(_one_split, plates=plates, options=options), options)
    return _with_images(joined(sets, classes), name, roots), name


def read_folder(root: Path, plates: bool = False, options: ReadOptions = DEFAULT_READ_OPTIONS) -> Dataset:
    """Every image, with its split where the data names one.

    With `plates`, labels that have corners are preferred to others, and their texts are plate numbers.
    """
    if reads_as_widerface(root):
        return joined([_widerface(root, split, split == "val", options) for split in ("train", "val")])
    folder = data_folder(root, options)
    data = _best_reading(folder, plates)
    _keep_each_image_once(data, folder)
    if not options.is_legacy:
        _apply_split_lists(data, folder)
    data.drop_empty_boxes(root)
    data.group_by_plate_number()
    return data


def _apply_split_lists(data: Dataset, folder: Folder) -> None:
    """Set the split of each entry that has none from lists such as train.txt, whatever the label format."""
    if any(entry.split is None for entry in data.entries) and (lists := find_split_lists(folder)):
        splits = read_split_lists(folder, dict(sorted(lists.items(), key=lambda item: item[1] != "train")))
        data.entries = [replace(entry, split=entry.split or splits.get(entry.path)) for entry in data.entries]


@shared
def _assigned(
    roots: tuple[Path, ...], widerface_roots: tuple[Path, ...], needs_train: bool, plates: bool, options: ReadOptions
) -> dict[Path, Splits]:
    """WIDER FACE's training list is read only if `needs_train`, because it does not affect the validation split."""

    validation_sets: dict[Path, Dataset] = {}

    def read_source(root: Path) -> Dataset:
        if root not in widerface_roots:
            return read_folder(root, plates, options)
        training = [_widerface(root, "train", False, options)] if needs_train or options.val_data else []
        validation_sets[root] = _widerface(root, "val", False, options)
        return joined([*training, validation_sets[root]])

    presplit_roots = [root for root in widerface_roots if not options.get_explicit_split(root)]
    assigned = assign_splits({root: read_source(root) for root in roots}, options, presplit_roots)
    for root in presplit_roots:  # the validation list's warnings belong to the validation split only
        train, validation_warnings = assigned[root]["train"], validation_sets[root].diagnostics.warnings
        warnings = [warning for warning in train.diagnostics.warnings if warning not in validation_warnings]
        assigned[root]["train"] = replace(train, diagnostics=Diagnostics(warnings))
    return assigned


@shared
def _widerface(root: Path, split: str, needed: bool, options: ReadOptions) -> Dataset:
    return read_widerface(root, split, needed, options)


def _with_images(data: Dataset, split: str, roots: Sequence[PathLike]) -> Dataset:
    if not data.entries:
        raise UserError(" ".join([f"There are no '{split}' images in {', '.join(map(str, roots))}.", *data.warnings]))
    return data


def _get_readers(options: ReadOptions, plates: bool) -> dict[str, Reader]:
    """Return the readers by the value of --label-format, in order of priority."""
    boxes: dict[str, Reader] = {"lmdb": read_annotated_lmdbs, "coco": read_coco, "voc": read_voc, "yolo": read_yolo}
    corners: dict[str, Reader] = {
        "ccpd": read_ccpd,
        "icdar": partial(read_quads, plates=plates),
    }
    tools: dict[str, Reader] = {key: partial(read_tool_export, label_format=key) for key in TOOL_FORMATS}
    readers = {**corners, **boxes, **tools} if plates else {**boxes, **corners, **tools}
    return {key: reader for key, reader in readers.items() if options.label_format in ("", key)}


def _require_agreement(readings: list[Dataset], format_keys: dict[str, str], plates: bool) -> None:
    """Raise if another format labels over half as many images as the first of `readings`, but differently.

    CCPD's names and an LMDB are not label files. For `plates`, ICDAR's rows have priority, since they have the corners.
    """
    exempt_keys = ("ccpd", "lmdb", "icdar") if plates else ("ccpd", "lmdb")
    best, *others = readings
    labelled_counts = [sum(len(entry.objects) > 0 for entry in data.entries) for data in readings] if others else [0]
    for other, labelled_count in zip(others, labelled_counts[1:]):
        keys = format_keys[best.format], format_keys[other.format]
        is_rival = 2 * labelled_count > labelled_counts[0] and set(keys).isdisjoint(exempt_keys)
        if is_rival and (image := find_disagreement(best, other)):
            raise AmbiguousLabelsError(
                f"The {best.format} and the {other.format} labels of {image} differ. Select one with "
                f"--label-format {keys[0]} or --label-format {keys[1]}."
            )


def _best_reading(folder: Folder, plates: bool) -> Dataset:
    """The format that labels the most images, since a stray file of another is common. Of equals, the first."""
    readings: list[Dataset] = []
    format_keys: dict[str, str] = {}  # the value of --label-format, by the name of the format
    errors: list[UserError] = []
    for key, reader in _get_readers(folder.options, plates).items():
        if key in TOOL_FORMATS and readings and folder.options.is_legacy:  # release 0.2 did not read them
            continue
        try:
            data = reader(folder)
        except UserError as error:
            errors.append(error)
            continue
        faults = [problem for problem in (data.diagnostics.problems if data else ()) if problem.severity == "error"]
        if data and faults and not any(len(entry.objects) for entry in data.entries):  # it went on past them all
            errors.append(UserError(faults[0].message))
        elif data:
            readings.append(data)
            format_keys[data.format] = key
    if ambiguity := next((error for error in errors if isinstance(error, AmbiguousLabelsError)), None):
        alternatives = "".join(f" Or give --label-format {key}." for key in format_keys.values())
        raise AmbiguousLabelsError(f"{ambiguity}{alternatives}")
    errors.sort(key=lambda error: isinstance(error, NoLabelsError))
    readings.sort(key=lambda data: -sum(len(entry.objects) > 0 for entry in data.entries))
    if errors and (not readings or 2 * len(readings[0].entries) <= len(folder.images)):
        raise errors[0]
    if not readings and (requested := folder.options.label_format):
        raise UserError(f"{folder.root} has no labels in the format '{requested}' of --label-format.")
    if not readings:
        raise NoLabelsError(
            f"{folder.root} has {len(folder.images):,} images and no labels that can be read: Pascal VOC XML, COCO "
            "JSON, YOLO text files, LabelMe JSON, CVAT XML, Label Studio JSON, WIDER FACE lists, CCPD's file names, "
            "ICDAR's text files of corners and a text, or an LMDB of AnnotatedDatum records."
        )
    best = readings[0]
    if not best.entries:
        raise UserError(f"None of the images that the {best.format} labels in {folder.root} describe is there.")
    if not folder.options.is_legacy:
        _require_agreement(readings, format_keys, plates)
    others = [*(f"{data.format} labels for {len(data.entries):,} images." for data in readings[1:]), *map(str, errors)]
    for other in others:
        best.diagnostics.add_warning(
            f"{folder.root} is read as {best.format}. Passed over: {other}", NOT_READ, [folder.root]
        )
    return best


def _keep_each_image_once(data: Dataset, folder: Folder) -> None:
    """Of several labels, take that of the image's own folder's split, and else never the training split's."""
    rank = {"val": 0, "test": 1, "train": 2, None: 3}
    kept: dict[Path, Entry] = {}
    for entry in data.entries:
        first = kept.setdefault(entry.path, entry)
        if first is not entry:
            if first.split == entry.split and not folder.options.is_legacy and not have_equal_objects(first, entry):
                raise build_conflict_error(entry.path, first.labelled_in, entry.labelled_in)
            home = folder.split_of(entry.path)
            kept[entry.path] = min(first, entry, key=lambda e: (home is not None and e.split != home, rank[e.split]))
    if repeats := [entry for entry in data.entries if kept[entry.path] is not entry]:
        summary = f"{len(repeats):,} labels in {folder.root} are for an image that has others; each counts once."
        each = [(e.labelled_in, f"{e.path} is labelled more than once; one set of labels is used.") for e in repeats]
        data.diagnostics.add_warning(summary, "labelled twice", each)
        data.entries = list(kept.values())


def joined(sets: Sequence[Dataset], classes: Sequence[str] = ()) -> Dataset:
    """One set, numbered by `classes`, or by all of the sets' names in the order they come."""
    names = list(classes) or list(dict.fromkeys(name for data in sets for name in data.classes))
    whole = Dataset([], names, " and ".join(dict.fromkeys(data.format for data in sets)))
    unknown: dict[str, Path] = {}
    for data in sets:
        numbers = {own: names.index(name) for own, name in enumerate(data.classes) if name in names}
        unchanged = data.classes == names[: len(data.classes)]
        if unchanged:
            whole.entries += data.entries
        else:
            for entry in data.entries:
                if strange := set(entry.objects.classes.tolist()) - numbers.keys():
                    unknown |= {data.classes[number]: entry.path for number in strange}
                else:
                    whole.entries.append(replace(entry, objects=entry.objects.relabelled(numbers)))
        whole.diagnostics.extend(data.diagnostics)
        whole.has_plate_numbers |= data.has_plate_numbers
    if unknown:
        listed = "; ".join(f"'{name}' in {path}. {nearest(name, names)}" for name, path in unknown.items())
        raise UserError(f"The data has classes that the net does not. Generate it again, or rename: {listed}")
    return whole
