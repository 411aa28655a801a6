"""Reading WIDER FACE as distributed, and RetinaFace's label.txt with five landmarks."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np

from caffe_nets.data.dataset import Dataset, Entry
from caffe_nets.data.diagnostics import NO_IMAGE, Diagnostics
from caffe_nets.data.folder import IMAGE_SUFFIXES
from caffe_nets.data.lists import numbered_lines
from caffe_nets.data.read_options import DEFAULT_READ_OPTIONS, ReadOptions
from caffe_nets.data.resolver import normalize_name
from caffe_nets.data.sample import Objects, check_box_count
from caffe_nets.errors import UserError
from caffe_nets.files import PathLike
from caffe_nets.limits import MAX_BOXES

Line = tuple[int, str]  # its number and text

_COUNT = re.compile("[0-9]{1,9}")
_ROW_CHARACTERS = "-+.0123456789"
_ROW = re.compile(r"[-+0-9.\s]+")
_INVALID_COLUMN = 7
_LANDMARK_COLUMNS = 19  # the box, then x, y and visibility of five points; a score may follow


def _list_candidates(root: Path, split: str) -> list[Path]:
    official = f"wider_face_{split}_bbx_gt.txt"
    with_landmarks = [root / folder / "label.txt" for folder in (f"WIDER_{split}", split)]
    return [*with_landmarks, root / "wider_face_split" / official, root / official]


def _image_folders(root: Path, split: str) -> list[Path]:
    return [root / folder / "images" for folder in (f"WIDER_{split}", split)]


def has_split(root: PathLike, split: str) -> bool:
    has_list = any(path.is_file() for path in _list_candidates(Path(root), split))
    return has_list and any(path.is_dir() for path in _image_folders(Path(root), split))


def is_widerface(root: PathLike) -> bool:
    """Whether it has any of that layout's own names, even if the set is not whole."""
    own = ["WIDER_train", "WIDER_val", "wider_face_split", "train/label.txt", "val/label.txt"]
    return any(Path(root, name).exists() for name in own)


def read_widerface(
    root: PathLike, split: str, needed: bool = True, options: ReadOptions = DEFAULT_READ_OPTIONS
) -> Dataset:
    """The images of "train" or "val" that are both listed and present."""
    root, data = Path(root), Dataset([], ["face"], "WIDER FACE", options.create_diagnostics())
    if not has_split(root, split):
        if not needed:
            return data
        raise UserError(
            f"No WIDER FACE '{split}' data in {root}: it needs WIDER_{split}/images and "
            f"wider_face_split/wider_face_{split}_bbx_gt.txt (or RetinaFace's {split}/label.txt). Unpack the "
            "downloads from http://shuoyang1213.me/WIDERFACE there, or generate the net with --data DIR."
        )
    listing = next(path for path in _list_candidates(root, split) if path.is_file())
    images = next(path for path in _image_folders(root, split) if path.is_dir())
    lines = numbered_lines(listing, options.get_source_options(root).encoding)
    if not lines:
        raise UserError(f"{listing} is empty.")
    has_landmarks = listing.name == "label.txt"
    block_iterator = (
        _retinaface_blocks(lines, listing) if has_landmarks else _official_blocks(lines, listing, data.diagnostics)
    )

    blocks = list(block_iterator)
    parsed = _parse_all_rows(blocks, listing, has_landmarks)
    find_image = _create_image_finder(images)
    absent = []
    for index, (name, rows) in enumerate(blocks):
        try:
            if len(rows) > MAX_BOXES:
                check_box_count(len(rows), f"{name} in {listing}")
            objects, turned = parsed[index] if parsed else _objects(rows, listing, has_landmarks)
        except UserError as error:
            data.diagnostics.handle_label_error(error, listing)
            continue
        if path := find_image(name):
            data.entries.append(Entry(path, objects, split, reversed_boxes=turned))
        else:
            absent.append(name)
    if not data.entries:
        raise UserError(f"None of the {len(absent):,} images that {listing} names is in {images}.")
    if absent:
        total = len(absent) + len(data.entries)
        summary = f"{len(absent):,} of the {total:,} images in {listing} are not in {images}, such as {absent[0]}."
        files = (images / name for name in absent)
        data.diagnostics.add_warning(summary, NO_IMAGE, files, f"{listing.name} names it, but it is not there.")
    data.drop_empty_boxes(listing)
    return data


def _create_image_finder(image_directory: Path) -> Callable[[str], Path | None]:
    """Return a lookup of listed names that lists each directory once, instead of calling stat for each image."""

    @cache
    def list_directory(name: str) -> dict[str, str]:
        """Return the path of each file by its normalized name."""
        spellings = (name, *(unicodedata.normalize(form, name) for form in ("NFC", "NFD")))
        for directory in (image_directory / spelling for spelling in spellings):
            with suppress(OSError, ValueError), os.scandir(directory) as entries:
                return {normalize_name(entry.name): entry.path for entry in entries if entry.is_file()}
        return {}

    def find_image(name: str) -> Path | None:
        directory_name, _, file_name = name.replace("\\", "/").rpartition("/")
        path = list_directory(directory_name).get(normalize_name(file_name))
        return Path(path) if path else None

    return find_image


def _parse_all_rows(
    blocks: list[tuple[str, list[Line]]], listing: Path, has_landmarks: bool
) -> list[tuple[Objects, int]]:
    """Return `_objects` for each block from one table, or [] if the rows are invalid or differ in length."""
    if not (texts := [text for _, rows in blocks for _, text in rows]):
        return []
    try:
        values = np.loadtxt(texts, comments=None, ndmin=2)
    except ValueError:
        return []
    if values.shape[1] not in _get_row_lengths(listing) or not (abs(values) < 1e9 / values.shape[1]).all():
        return []
    table = np.full((len(values), _LANDMARK_COLUMNS + 1), -1, np.float32)
    table[:, : values.shape[1]] = values
    objects, is_reversed = _convert_table(table, has_landmarks)
    offsets = np.cumsum([0, *(len(rows) for _, rows in blocks)])
    reversed_counts = np.diff(np.append(0, is_reversed.cumsum())[offsets]).tolist()
    spans = [slice(*span) for span in pairwise(offsets.tolist())]
    columns = (map(column.__getitem__, spans) for column in vars(objects).values() if column is not None)
    return list(zip(map(Objects, *columns), reversed_counts))


def _get_row_lengths(listing: Path) -> tuple[int, ...]:
    return (4, _LANDMARK_COLUMNS, _LANDMARK_COLUMNS + 1) if listing.name == "label.txt" else (4, 10)


def _official_blocks(lines: list[Line], listing: Path, diagnostics: Diagnostics) -> Iterator[tuple[str, list[Line]]]:
    at = 0
    while at < len(lines):
        try:
            rows = _official_rows(lines, at, listing)
        except UserError as error:  # continue from the next image
            diagnostics.handle_label_error(error, listing)
            names = (k for k in range(at + 1, len(lines)) if lines[k][1].lower().endswith(IMAGE_SUFFIXES))
            at = next(names, len(lines))
            continue
        yield lines[at][1], rows
        at += 2 + len(rows)
        # The official list follows a count of 0 with one row of zeros.
        if not rows and at < len(lines) and set(lines[at][1].split()) == {"0"}:
            at += 1


def _official_rows(lines: list[Line], at: int, listing: Path) -> list[Line]:
    number, name = lines[at]
    if name[-1] in _ROW_CHARACTERS and _is_row(name):
        raise UserError(f"{listing}:{number}: expected an image name. Is the count above it too low?")
    if at + 1 == len(lines) or not _COUNT.fullmatch(lines[at + 1][1]):
        where = lines[min(at + 1, len(lines) - 1)][0]
        raise UserError(f"{listing}:{where}: expected the number of faces in {name[:200]}.")
    count = int(lines[at + 1][1])
    if at + 2 + count > len(lines):
        raise UserError(f"{listing}:{number}: {name[:200]} has {count} faces, but the file ends before that.")
    rows = lines[at + 2 : at + 2 + count]
    for early, text in rows:
        if not text[-1].isdigit() and text.lower().endswith(IMAGE_SUFFIXES):
            raise UserError(
                f"{listing}:{early}: expected a face, not an image. Is the count of {count} above too high?"
            )
    return rows


def _retinaface_blocks(lines: list[Line], listing: Path) -> Iterator[tuple[str, list[Line]]]:
    starts = [at for at, (_, text) in enumerate(lines) if text.startswith("#")]
    if starts[:1] != [0]:
        raise UserError(f"{listing}:{lines[0][0]}: expected '# EVENT/IMAGE.jpg'.")
    for start, end in zip(starts, [*starts[1:], len(lines)]):
        yield lines[start][1][1:].strip(), lines[start + 1 : end]


def _is_row(text: str) -> bool:
    return _ROW.fullmatch(text) is not None


def _numbers(row: Line, listing: Path) -> list[float]:
    number, text = row
    try:
        values = list(map(float, text.split()))
    except ValueError:
        values = []
    if len(values) not in _get_row_lengths(listing) or not sum(map(abs, values)) < 1e9:
        rest = "five landmarks" if listing.name == "label.txt" else "six flags"
        raise UserError(f"{listing}:{number}: expected x y width height and {rest}, not '{text[:100]}'.")
    return values


def _objects(rows: list[Line], listing: Path, has_landmarks: bool) -> tuple[Objects, int]:
    """With the number of reversed boxes."""
    table = np.full((len(rows), _LANDMARK_COLUMNS + 1), -1, np.float32)
    for index, row in enumerate(rows):
        values = _numbers(row, listing)
        table[index, : len(values)] = values
    objects, is_reversed = _convert_table(table, has_landmarks)
    return objects, int(is_reversed.sum())


def _convert_table(table: np.ndarray, has_landmarks: bool) -> tuple[Objects, np.ndarray]:
    """Return the objects of `table`'s rows, and whether each box has reversed corners."""
    boxes = np.hstack([table[:, :2], table[:, :2] + table[:, 2:4]])
    objects, turned = Objects.of(boxes), (boxes[:, 2:] < boxes[:, :2]).any(1)
    if not has_landmarks:
        return replace(objects, difficult=table[:, _INVALID_COLUMN] == 1), turned
    points = table[:, 4:_LANDMARK_COLUMNS].reshape(-1, 5, 3)
    return replace(objects, landmarks=np.where(points[..., 2:] < 0, np.nan, points[..., :2])), turned
