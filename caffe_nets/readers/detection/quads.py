"""Per image, rows of `x1,y1,...,x4,y4,text` (ICDAR 2015, SROIE) or `left top right bottom "text"` (ICDAR 2013)."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from caffe_nets.data.dataset import Dataset, Entry
from caffe_nets.data.diagnostics import NO_IMAGE, NO_LABEL
from caffe_nets.data.folder import Folder
from caffe_nets.data.images import write_image
from caffe_nets.data.label_text import read_label_text
from caffe_nets.data.lists import box_lines
from caffe_nets.data.sample import Objects, bounds
from caffe_nets.errors import UserError
from caffe_nets.files import write_bytes
from caffe_nets.readers.detection.ccpd import PLATE
from caffe_nets.readers.detection.label_files import find_superseded_files
from caffe_nets.readers.detection.shapes import get_box_corners

TEXT = "text"  # the class
UNREADABLE = "###"

Drawn = tuple[np.ndarray, np.ndarray, list[str]]  # a page, its quadrilaterals and their texts

_MAX_COORDINATE = 1e7
# Loose, so that a faulty file is explained and not passed over.
_LIKE_A_LINE = re.compile(r'^(?:[-+0-9.eE" ]{1,30}[,;]){6}|^(?:[0-9]{1,9}\t){8}', re.MULTILINE)
_BOX_ROW = re.compile(r'^[ \t]*((?:-?[0-9]{1,7}(?:\.[0-9]+)?(?:[ \t]*,[ \t]*|[ \t]+)){4})"(.*)"[ \t]*$', re.MULTILINE)
_QUOTED = re.compile('"((?:[^"]|"")*)"')
# ICDAR's MLT puts a line's script before its text, and RCTW a flag before a text in quotes.
_SCRIPT = re.compile("(?:Arabic|Bangla|Chinese|Hindi|Japanese|Korean|Latin|Mixed|None|Symbols|null),(.*)")
_FLAG = re.compile('[01],"(.*)"')
_SAMPLED = 9  # files of a folder that are looked at to tell its kind


def read_quads(folder: Folder, plates: bool = False) -> Dataset | None:
    """With `plates`, the class is that and not text, and the texts are plate numbers."""
    if not (files := quad_files(folder)):
        return None
    data, absent = (
        Dataset(
            [],
            [PLATE if plates else TEXT],
            "quadrilaterals",
            folder.options.create_diagnostics(),
            has_plate_numbers=plates,
        ),
        [],
    )
    pairs = []
    for file in files:
        with data.diagnostics.catch_label_errors(file):
            stem = _image_stem(file, folder)
            if stem and (image := folder.resolver.find_by_stem(stem, file, _split_hint(file, folder))):
                pairs.append((image, file))
            else:
                absent.append(file)
    claimed = {image for image, _ in pairs}
    superseded = find_superseded_files(pairs, folder, data.diagnostics)
    for image, file in (pair for pair in pairs if pair[1] not in superseded):
        with data.diagnostics.catch_label_errors(file):
            split = folder.split_of(file) or folder.split_of(image)
            data.entries.append(Entry(image, read_quad_file(file, folder.options.encoding), split, label_file=file))
    if absent:
        summary = f"{len(absent):,} label files have no image, such as {absent[0]}."
        data.diagnostics.add_warning(summary, NO_IMAGE, absent, "There is no image of this name.")
    if unlabelled := sorted(set(folder.images) - claimed):
        remedy = "To use one as background, give it an empty label file."
        summary = f"{len(unlabelled):,} images have no label file and are left out, such as {unlabelled[0]}. {remedy}"
        data.diagnostics.add_warning(summary, NO_LABEL, unlabelled, f"It has no label file and is left out. {remedy}")
    return data


def quad_files(folder: Folder) -> list[Path]:
    """The text files of each folder whose labels are of this kind. SROIE has others of the same names elsewhere."""
    by_parent = defaultdict(list)
    for file in folder.get_label_files(".txt", ".csv"):
        by_parent[file.parts[:-1]].append(file)
    files: list[Path] = []
    found = False
    for own in by_parent.values():
        if paired := [file for file in own if _image_stem(file, folder)]:
            texts = (
                read_label_text(file, folder.options.encoding, errors="replace")
                for file in paired[:: len(paired) // _SAMPLED + 1]
            )
            votes = [bool(_LIKE_A_LINE.search(text) or _BOX_ROW.search(text)) for text in texts if text.strip()]
            if 2 * sum(votes) >= len(votes):
                files, found = files + own, found or bool(votes)
    return files if found else []


def read_quad_file(path: Path, encoding: str = "") -> Objects:
    """The corners are the objects' four landmarks. Those marked as unreadable are difficult."""
    lines = [(number, line) for number, line in box_lines(path, encoding) if line.strip(", ")]
    is_icdar_2013 = any(_BOX_ROW.match(line) for _, line in lines)
    corners, texts = (_parse_box_rows if is_icdar_2013 else _parse_quad_rows)(lines, path)
    return replace(
        Objects.of(bounds(corners)),
        difficult=np.array([text == UNREADABLE for text in texts], bool),
        landmarks=corners,
        texts=np.array(["" if text == UNREADABLE else text for text in texts], object),
    )


def _parse_box_rows(lines: list[tuple[int, str]], path: Path) -> tuple[np.ndarray, list[str]]:
    """ICDAR 2013 separates the values by spaces or commas, and escapes quotes and backslashes in the text."""
    corners = []
    texts = []
    for line_number, line in lines:
        match = _BOX_ROW.match(line)
        left, top, right, bottom = map(float, match[1].replace(",", " ").split()) if match else (0, 0, 0, 0)
        if not match or right < left or bottom < top or (max(right, bottom) <= 1 and right % 1):
            raise UserError(
                f"{path}:{line_number}: expected left top right bottom \"text\" in pixels, not '{line[:100]}'."
            )
        corners.append(get_box_corners(left, top, right, bottom))
        texts.append(re.sub(r'\\(["\\])', r"\1", match[2]))
    return np.array(corners, np.float32), texts


def _parse_quad_rows(lines: list[tuple[int, str]], path: Path) -> tuple[np.ndarray, list[str]]:
    # A spreadsheet pads every row to the longest. Elsewhere a last comma belongs to the text.
    padded = len(lines) > 1 and len({line.count(",") for _, line in lines}) == 1
    padded = padded and any(line.count(",") > 8 for _, line in lines)
    rows, texts = [], []
    for number, line in lines:
        fields = (line.rstrip(",") if padded else line).split(",", 8)
        rows.append(_coordinates(fields[:8], line, f"{path}:{number}"))
        texts.append(_unquoted("".join(fields[8:]).strip(), always=line.startswith('"')))
    for column in (_SCRIPT, _FLAG):
        if len(bare := [found[1] for text in texts if (found := column.fullmatch(text))]) == len(texts):
            texts = bare
    return _clockwise(np.array(rows, np.float32).reshape(-1, 4, 2)), texts


def write_quad_set(root: Path, counts: dict[str, int], seed: int, draw: Callable[[np.random.Generator], Drawn]) -> None:
    """So many pages of each split, as ICDAR 2015 has them."""
    for number, (split, count) in enumerate(counts.items()):
        for index in range(count):
            image, quads, texts = draw(np.random.default_rng([seed, number, index]))
            lines = (",".join(f"{x:.0f}" for x in quad.ravel()) + f",{text}\n" for quad, text in zip(quads, texts))
            write_image(root / split / f"{split}_{index:05d}.jpg", image)
            write_bytes(root / split / f"gt_{split}_{index:05d}.txt", "".join(lines).encode())


def _image_stem(file: Path, folder: Folder) -> str | None:
    if folder.resolver.has_stem(stem := file.stem):
        return stem
    return stem[3:] if stem[:3].lower() == "gt_" and folder.resolver.has_stem(stem[3:]) else None


def _split_hint(file: Path, folder: Folder) -> str | None:
    """ICDAR's splits repeat the images' names, and have their labels in folders like Challenge4_Test_Task1_GT."""
    return folder.options.parse_split(*re.findall("[A-Za-z]+", str(file.parent.relative_to(folder.root))))


def _coordinates(fields: list[str], line: str, where: str) -> list[float]:
    try:
        values = [float(field.strip('" ')) for field in fields]
    except ValueError:
        values = []
    if len(values) < 8 or not all(abs(value) < _MAX_COORDINATE for value in values):
        raise UserError(f"{where}: expected x1,y1,x2,y2,x3,y3,x4,y4,text in pixels, not '{line[:100]}'.")
    if max(values) <= 1 and any(value % 1 for value in values):
        raise UserError(f"{where}: these look like fractions of the image, but pixels are needed.")
    return values


def _unquoted(text: str, always: bool) -> str:
    """The text is the rest of the line, but a spreadsheet puts one that has a comma or a quotation mark in quotes."""
    found = _QUOTED.fullmatch(text)
    return found[1].replace('""', '"') if found and (always or re.search('[,"]|^###$', found[1])) else text


def _clockwise(corners: np.ndarray) -> np.ndarray:
    """Each from its first corner, which says where the text starts."""
    x, y = np.moveaxis(corners - corners.mean(1, keepdims=True), 2, 0)
    angles = np.arctan2(y, x)
    order = np.argsort((angles - angles[:, :1]) % (2 * np.pi), axis=1, kind="stable")
    return np.take_along_axis(corners, order[..., None], 1)
