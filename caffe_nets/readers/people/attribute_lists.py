"""Labelled faces, from MTFL's lists and from CSV files."""

import csv
import io
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from caffe_nets.data.copies import first_bytes
from caffe_nets.data.diagnostics import BAD_LABEL, NO_IMAGE, NOT_READ, Diagnostics, NoLabelsError
from caffe_nets.data.face_labels import ANGLES, CLASSES, POINTS, Face, labels_of
from caffe_nets.data.folder import IMAGE_SUFFIXES, Folder
from caffe_nets.data.label_text import read_label_text
from caffe_nets.data.lists import numbered_lines
from caffe_nets.data.read_options import DEFAULT_READ_OPTIONS, ReadOptions
from caffe_nets.data.readings import shared
from caffe_nets.data.split_names import parse_split
from caffe_nets.errors import UserError, nearest


def _plain(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())


LIST_SUFFIXES = (".csv", ".tsv", ".txt")
_COORDINATES = [f"{point}_{axis}" for point in POINTS for axis in "xy"]
_BOX = ["face_x", "face_y", "face_width", "face_height"]
_COLUMNS = {_plain(name): name for name in ("image", "split", "person", *_COORDINATES, *_BOX, *CLASSES, *ANGLES)}
_COLUMNS |= dict.fromkeys(("imageid", "imagepath", "file", "filename", "path"), "image") | {"subjectid": "person"}
_WORDS = {name: {_plain(word): n for n, word in enumerate(words)} for name, words in CLASSES.items()}
_WORDS["gender"] |= {"m": 0, "f": 1}
_WORDS["glasses"] |= {"0": 0, "1": 1, "false": 0, "true": 1, "n": 0, "y": 1}
_WORDS["pose"] |= {str(n + 1): n for n in range(len(CLASSES["pose"]))}
_MISSING = ("", "-", "?", "na", "n/a", "#n/a", "nan", "null", "unknown")
_MTFL_NUMBERS = 14
_MTFL_LINE = re.compile(rf"({'|'.join(map(re.escape, IMAGE_SUFFIXES))})(\s+[-+.\de]+){{10}}".encode(), re.IGNORECASE)
_HEADER_WITHIN = 10  # rows
_MAX_PIXEL = 10**6


@shared
def read_faces(root: Path, options: ReadOptions = DEFAULT_READ_OPTIONS) -> tuple[list[Face], Diagnostics]:
    """From every list in a folder, or from one list, with warnings."""
    folder = Folder(root if root.is_dir() else root.parent, options.get_source_options(root))
    faces, absent = [], []
    diagnostics = options.create_diagnostics()
    for path in folder.get_label_files(*LIST_SUFFIXES) if root.is_dir() else [root]:
        listed = []
        images: dict[str | None, dict[str, Path | None]] = {}
        with diagnostics.catch_label_errors(path):
            listed = list(
                (_mtfl_faces if path.suffix.lower() == ".txt" else _csv_faces)(
                    path, folder.options.encoding, diagnostics
                )
            )
            _check_conventions(path, listed, diagnostics)
        named = folder.options.parse_split(*path.relative_to(folder.root).parts[:-1], path.stem)
        for split in dict.fromkeys(face.split or named for face in listed):
            with diagnostics.catch_label_errors(path):
                names = [str(face.file) for face in listed if (face.split or named) == split]
                images[split] = dict(zip(names, folder.resolver.find_by_paths(names, path, split)))
        for face in listed:
            if (split := face.split or named) not in images:
                continue
            if image := images[split][str(face.file)]:
                faces.append(replace(face, file=image, split=split or folder.split_of(image)))
            else:
                absent.append((path, face.file))
    if absent:
        total, (path, name) = len(absent) + len(faces), absent[0]
        each = [(path, f"It names {name}, which is not there.") for path, name in absent]
        summary = f"{len(absent):,} of the {total:,} listed images are absent: {name} of {path}."
        diagnostics.add_warning(summary, NO_IMAGE, each)
    if not faces:
        wanted = "It needs MTFL's training.txt and testing.txt, or a CSV file with a column named 'image'."
        message = " ".join(
            [f"There are no labelled faces in {root}.", *diagnostics.messages[:5], wanted * (not absent)]
        ).strip()
        raise (UserError if absent else NoLabelsError)(message)
    return faces, diagnostics


def _number(text: str, where: str, limit: float = _MAX_PIXEL) -> float:
    if text.lower() in _MISSING:
        return math.nan
    try:
        if abs(value := float(text.replace("\N{MINUS SIGN}", "-").removesuffix("°"))) <= limit:
            return value
    except ValueError:
        pass
    raise UserError(f"{where} must be a number from {-limit:,} to {limit:,}, such as 12.5, not '{text[:40]}'.")


def _points(pairs: np.ndarray) -> np.ndarray:
    """Labelling tools write a point that is not there as -1, -1 or 0, 0."""
    absent = np.isnan(pairs).any(1) | (pairs == -1).all(1) | (pairs == 0).all(1)
    return np.where(absent[:, None], np.nan, pairs)


def _mtfl_faces(path: Path, encoding: str, diagnostics: Diagnostics) -> Iterator[Face]:
    """Lines of image, five x, five y, gender, smile, glasses and pose, all counted from 1. Other text has none."""
    if _MTFL_LINE.search(first_bytes(path, 2**12).replace(b"\0", b"")):
        for line, text in numbered_lines(path, encoding):
            if not text.startswith("#"):
                with diagnostics.catch_label_errors(path):
                    yield _mtfl_face(text, f"{path}:{line}")


def _mtfl_face(text: str, where: str) -> Face:
    name, *fields = text.rsplit(maxsplit=_MTFL_NUMBERS)
    if len(fields) < _MTFL_NUMBERS or not name.lower().endswith(IMAGE_SUFFIXES):
        raise UserError(
            f"{where}: expected image, five x, five y, gender, smile, glasses and pose, not '{text[:100]}'."
        )
    numbers = [_number(field, f"{where}: each value") for field in fields]
    codes = {}
    for label, code in zip(CLASSES, (numbers[10], *numbers[12:])):
        if code > 0 and code not in range(1, len(CLASSES[label]) + 1):
            raise UserError(f"{where}: {label} is 1 to {len(CLASSES[label])}, or -1 if unknown; not {code:g}.")
        codes[label] = code - 1 if code > 0 else math.nan
    codes["glasses"] = 1 - codes["glasses"]  # MTFL's 1 is "wearing"
    points = _points(np.reshape(numbers[:10], (2, -1)).T) - 0.5  # its first pixel's centre is at 1
    return Face(Path(name.replace("\\", "/")), labels_of(landmarks=points, **codes))


def _csv_rows(path: Path, encoding: str, diagnostics: Diagnostics) -> Iterator[tuple[str, dict[str, str]]]:
    """The place and the cells of each row below the header, which is the first row to name an image column."""
    text = read_label_text(path, encoding)
    for delimiter in ",;\t":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = ([cell.strip() for cell in row] for row in reader if "".join(row).strip())
            tops = (row for _, row in zip(range(_HEADER_WITHIN), rows))
            header = next((row for row in tops if row[1:] and "image" in map(_COLUMNS.get, map(_plain, row))), None)
            if header is None:
                continue
            columns = _columns(header, f"{path}:{reader.line_num}", diagnostics)
            for row in rows:
                where = f"{path}:{reader.line_num}"
                cells = {name: cell for name, cell in zip(columns, row) if name}
                if delimiter != ",":  # where spreadsheets write decimal commas
                    cells |= {n: cells[n].replace(",", ".") for n in (*_COORDINATES, *_BOX, *ANGLES) if n in cells}
                with diagnostics.catch_label_errors(path):
                    if any(row[len(header) :]):
                        raise UserError(
                            f"{where}: more cells than the header's {len(header)}. Quote those with a comma."
                        )
                    if row != header:
                        yield where, cells
            return
        except csv.Error as error:
            raise UserError(f"{path}:{reader.line_num}: not valid CSV: {error}.") from None
    diagnostics.add_warning(f"{path} is passed over, having no column named 'image'.", NOT_READ, [path])


def _columns(header: list[str], where: str, diagnostics: Diagnostics) -> list[str | None]:
    columns = [_COLUMNS.get(_plain(title)) for title in header]
    if twice := [name for name in columns if name and columns.count(name) > 1]:
        raise UserError(f"{where}: two columns give '{twice[0]}'. Rename or remove one.")
    for together in (_COORDINATES, _BOX):
        if 0 < len(lacking := [name for name in together if name not in columns]) < len(together):
            raise UserError(f"{where}: add the columns {', '.join(lacking)}. Their cells may be empty.")
    if unknown := [title for title, name in zip(header, columns) if title and not name]:
        hint = nearest(unknown[0], set(_COLUMNS.values()))
        diagnostics.add_warning(f"{where}: these columns are not used: {', '.join(unknown[:20])}. {hint}")
    return columns


def _csv_faces(path: Path, encoding: str, diagnostics: Diagnostics) -> Iterator[Face]:
    for where, cells in _csv_rows(path, encoding, diagnostics):
        with diagnostics.catch_label_errors(path):
            yield _csv_face(cells, where)


def _csv_face(cells: dict[str, str], where: str) -> Face:
    if not cells.get("image"):
        raise UserError(f"{where}: the row names no image.")
    points, box = (
        np.array([_number(cells.get(name, ""), f"{where}: {name}") for name in names]).reshape(-1, 2)
        for names in (_COORDINATES, _BOX)
    )
    known = {name: _number(cells.get(name, ""), f"{where}: {name}", 360) for name in ANGLES}
    for name, words in _WORDS.items():
        word = re.sub(r"[ _]|[.,]0+$|(?<=\w)-", "", cells.get(name, "").lower())
        if word not in words and word not in _MISSING and word != "-1":
            raise UserError(f"{where}: {name} is {', '.join(CLASSES[name])} or empty, not '{cells[name][:40]}'.")
        known[name] = words.get(word, math.nan)
    if not np.isnan(box).all() and (np.isnan(box).any() or (box[1] < 1).any()):
        raise UserError(f"{where}: a face's box needs all of {', '.join(_BOX)} in pixels, and an area.")
    if (named := cells.get("split", "")) and not parse_split(named):
        raise UserError(f"{where}: split is train, val, test or empty, not '{named[:40]}'.")
    person = cells.get("person", "")
    return Face(
        Path(cells["image"].replace("\\", "/")),
        labels_of(landmarks=_points(points), **known),
        None if np.isnan(box).all() else box.cumsum(0).ravel(),
        parse_split(named),
        "" if person.lower() in _MISSING else person,
    )


def _check_conventions(path: Path, faces: list[Face], diagnostics: Diagnostics) -> None:
    """Labels in other units or on other sides would train without an error, and be wrong."""
    points = np.array([face.labels["landmarks"] for face in faces]).reshape(-1, len(POINTS), 2)
    if (known := points[np.isfinite(points)]).size and abs(known).max() < 2:
        raise UserError(f"{path}: the landmarks look like fractions of the image. Give them in pixels.")
    across = points[:, 1, 0] - points[:, 0, 0]
    if (across < 0).sum() > max((across > 0).sum(), 2):
        raise UserError(f"{path}: most left eyes are on the right. Left means the picture's left, so swap the columns.")
    angles = np.array([face.labels[name] for face in faces for name in ANGLES])
    if (known := angles[np.isfinite(angles)]).size >= 10 and abs(known).max() <= math.pi:
        diagnostics.add_warning(f"{path}: the angles look like radians, but are read as degrees.", BAD_LABEL, [path])
