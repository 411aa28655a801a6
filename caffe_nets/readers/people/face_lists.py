"""The lists that come with sets of faces: five points per photo, and LFW's pairs."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from caffe_nets.data.class_folders import class_name
from caffe_nets.data.diagnostics import Diagnostics
from caffe_nets.data.folder import IMAGE_SUFFIXES
from caffe_nets.data.lists import numbered_lines
from caffe_nets.errors import UserError
from caffe_nets.files import PathLike

# With the class number that SphereFace's lists have after it.
_SUFFIX = re.compile(rf"({'|'.join(map(re.escape, IMAGE_SUFFIXES))})( \d+)?$", re.IGNORECASE)
_MORE_NUMBERS = re.compile(r"( [-.\d]+){2}$")
_WHOLE = re.compile("[0-9]{1,9}")


@dataclass(frozen=True)
class Pair:
    people: tuple[str, str]
    numbers: tuple[int, int]  # which the photos' names end in
    fold: int


def _rows(path: PathLike, encoding: str) -> Iterator[tuple[int, list[str]]]:
    for number, line in numbered_lines(path, encoding):
        delimiter = next((mark for mark in "\t;," if line.count(mark) > (mark != "\t")), " ")
        try:
            fields = [field.strip() for field in next(csv.reader([line], delimiter=delimiter)) if field.strip()]
        except csv.Error as error:
            raise UserError(f"{path}:{number}: {error}.") from None
        if fields and not line.startswith("#"):
            yield number, fields


def _is_heading(fields: list[str]) -> bool:
    return sum(bool(re.match(r"[-+.]?\d", field)) for field in fields) < 2


def read_landmarks(
    path: PathLike, diagnostics: Diagnostics, encoding: str = ""
) -> Iterator[tuple[tuple[str, ...], np.ndarray]]:
    """Lines of a photo and five x, y pairs. Yields the photo's path in parts, less its suffix, and the points."""
    started = False
    for number, fields in _rows(path, encoding):
        if not (started := started or not _is_heading(fields)):
            continue
        with diagnostics.catch_label_errors(path):
            yield _landmarks(fields, f"{path}:{number}")


def _landmarks(fields: list[str], where: str) -> tuple[tuple[str, ...], np.ndarray]:
    try:
        points = np.array([float(field.replace(",", ".")) for field in fields[-10:]])
    except ValueError:
        points = np.zeros(0)
    name = class_name(_SUFFIX.sub("", " ".join(fields[:-10])))
    if not name or _MORE_NUMBERS.search(name) or not points.size or not (np.abs(points) < 1e6).all():
        raise UserError(
            f"{where}: expected a photo, then x and y of the eyes, the nose and the corners of the mouth, not "
            f"'{' '.join(fields)[:100]}'."
        )
    return tuple(re.split(r"[/\\]+", name)), points.reshape(5, 2)


def look_like_faces(points: np.ndarray) -> bool:
    """Whether most of N x 5 x 2 points have a mouth below the eyes and parallel to them, as no other order gives."""
    left_eye, right_eye, _, left, right = (points @ (1, 1j)).T
    across = np.conj(right_eye - left_eye)
    below, parallel = ((left + right - left_eye - right_eye) * across).imag > 0, abs(np.angle((right - left) * across))
    return bool(np.mean(below & (parallel < np.pi / 4)) >= 0.5)


def read_pairs(path: PathLike, encoding: str = "") -> list[Pair]:
    """Lines of `name 1 2` or `name 1 other 2`. A first line of `10 300` says ten folds with 300 of each kind."""
    listed: list[list[str]] = []
    folds = size = 0
    for number, fields in _rows(path, encoding):
        counts = re.split("[ ,;]+", " ".join(fields))
        if not listed and len(counts) == 2 and all(map(_WHOLE.fullmatch, counts)):
            folds, size = int(counts[0]), 2 * int(counts[1])
        elif listed or not _is_heading(fields):
            fields = [*fields[:2], fields[0], fields[2]] if len(fields) == 3 else fields
            if len(fields) != 4 or not all(map(_WHOLE.fullmatch, fields[1::2])):
                raise UserError(
                    f"{path}:{number}: expected `name 1 2` or `name 1 other_name 2`, with tabs if names have "
                    f"spaces, not '{' '.join(fields)[:100]}'."
                )
            listed.append(fields)
    if not listed:
        raise UserError(f"{path} lists no pairs.")
    if size and folds * size != len(listed):
        raise UserError(
            f"{path} has {len(listed):,} pairs, but its first line says {folds} folds of {size:,}. Correct or "
            "remove that line."
        )
    return [
        Pair((first, second), (int(m), int(n)), at // size if size else 0)
        for at, (first, m, second, n) in enumerate(listed)
    ]
