"""The groups file: a CSV file that assigns files and directories to named groups."""

import csv
import io
import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from caffe_nets.data.diagnostics import NO_IMAGE, Diagnostics
from caffe_nets.data.label_text import read_label_text
from caffe_nets.data.resolver import normalize_name
from caffe_nets.errors import UserError

_COLUMN_NAMES = ("path", "group")


def read_listed_groups(
    files: Iterable[Path], groups_file: Path, encoding: str, diagnostics: Diagnostics
) -> list[tuple[str, ...]]:
    """Return the groups that `groups_file` gives to each of `files`, or to a directory above it."""
    resolve_directory = cache(os.path.realpath)

    def get_file_key(directory: str, name: str) -> str:
        """A file that is a symbolic link keeps its own name."""
        return normalize_name(f"{resolve_directory(directory)}{os.sep}{name}")

    groups: dict[str, tuple[str, ...]] = defaultdict(tuple)
    missing = []
    row_count = 0
    for line_number, name, group in _parse_rows(groups_file, encoding):
        row_count += 1
        target = groups_file.parent / name.replace("\\", "/")
        spellings = (str(target), *(unicodedata.normalize(form, str(target)) for form in ("NFC", "NFD")))
        if not (path := next(filter(os.path.lexists, spellings), None)):
            missing.append((groups_file, f"Line {line_number} names {target}, which does not exist."))
            continue
        is_directory = os.path.isdir(path)  # noqa: PTH112
        key = normalize_name(resolve_directory(path)) if is_directory else get_file_key(*os.path.split(path))
        groups[key] += (" ".join(unicodedata.normalize("NFKC", group).casefold().split()),)
    if len(missing) == row_count:
        directory = groups_file.parent.absolute()
        raise UserError(f"No row of {groups_file} names an existing path. Paths are relative to {directory}.")
    if missing:
        summary = f"{len(missing):,} rows of {groups_file} name no file. {missing[0][1]}"
        diagnostics.add_warning(summary, NO_IMAGE, missing)

    @cache
    def get_directory_groups(directory: str) -> tuple[str, ...]:
        paths = (Path(os.path.abspath(directory)), Path(resolve_directory(directory)))  # noqa: PTH100
        keys = {normalize_name(resolve_directory(parent)) for path in paths for parent in (path, *path.parents)}
        return tuple(group for key in sorted(keys) for group in groups.get(key, ()))

    listed = [
        groups.get(get_file_key(directory, name), ()) + get_directory_groups(directory)
        for directory, name in map(os.path.split, files)
    ]
    if listed and not any(listed):
        diagnostics.add_warning(
            f"No row of {groups_file} names an image or video of the data set.", NO_IMAGE, [groups_file]
        )
    return listed


def _parse_rows(file: Path, encoding: str) -> Iterator[tuple[int, str, str]]:
    """Yield the line number, path and group of each row. A header selects the delimiter and the columns."""
    text = read_label_text(file, encoding)
    tables = [_read_table(text, delimiter, file) for delimiter in ",;\t"]
    for rows in tables:
        for index, (_, cells) in enumerate(rows):
            if set(_COLUMN_NAMES) <= set(header := [cell.lower() for cell in cells]):
                path_column, group_column = map(header.index, _COLUMN_NAMES)
                for line_number, row in rows[index + 1 :]:
                    padded = row + [""] * len(header)
                    if not padded[path_column] or any(row[len(header) :]):
                        raise UserError(f"{file}:{line_number}: expected a path, and at most {len(header)} cells.")
                    if padded[group_column] and row != cells:  # an empty cell means no group
                        yield line_number, padded[path_column], padded[group_column]
                return
    rows = next((rows for rows in tables if rows and len(rows[0][1]) > 1), tables[0])
    for line_number, cells in rows:
        if len(cells) < 2 or not all(cells[:2]) or any(cells[2:]):
            raise UserError(f"{file}:{line_number}: expected `path,group`, not '{','.join(cells)[:100]}'.")
        yield line_number, cells[0], cells[1]


def _read_table(text: str, delimiter: str, file: Path) -> list[tuple[int, list[str]]]:
    """Return the line number and the stripped cells of each row that is not blank."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        return [(reader.line_num, [cell.strip() for cell in row]) for row in reader if "".join(row).strip()]
    except csv.Error as error:
        raise UserError(f"{file}:{reader.line_num}: not valid CSV: {error}.") from None
