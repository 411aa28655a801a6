"""Files such as train.txt and val.txt, which list the images of a split."""

import csv
import os
import re
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from pathlib import Path

from caffe_nets.data.folder import IMAGE_SUFFIXES, Folder
from caffe_nets.data.lists import numbered_lines
from caffe_nets.errors import UserError

# Further columns may follow the image, as in PaddleX's `JPEGImages/1.jpg Annotations/1.xml`.
_IMAGE_COLUMN = re.compile(rf".*?(?:{'|'.join(map(re.escape, IMAGE_SUFFIXES))})(?=[\s,;])", re.IGNORECASE)
_LIST_DIRECTORY_NAMES = ("ImageSets", "splits", "split", "lists")


def find_split_lists(folder: Folder) -> dict[Path, str]:
    """Return the text and CSV files whose names state a split.

    They are in the root or another ancestor of an image, or in such a directory's subdirectory of split lists.
    """
    is_legacy = folder.options.is_legacy
    files = folder.with_suffix(".txt") if is_legacy else folder.with_suffix(".txt", ".csv")
    splits = {
        path: split
        for path in files
        if not folder.resolver.has_stem(path.stem) and (split := folder.options.parse_split(path.stem))
    }
    directories = {folder.root}
    if splits and not is_legacy:
        image_directories = map(Path, {str(image).rpartition(os.sep)[0] for image in folder.images})
        directories.update(ancestor for path in image_directories for ancestor in (path, *path.parents))
        directories |= {directory / name for directory in directories for name in _LIST_DIRECTORY_NAMES}
    return {path: split for path, split in splits.items() if path.parent in directories}


def _is_bare_stem(name: str, folder: Folder) -> bool:
    base_name = name.replace("\\", "/").rpartition("/")[2]
    return not name.lower().endswith(IMAGE_SUFFIXES) and folder.resolver.has_stem(base_name)


def _select_image_column(lines: list[str], folder: Folder) -> list[str]:
    """Return the column of the CSV `lines` that has the most image file names, or else the most image stems."""
    delimiter = max(",;\t", key=lambda candidate: sum(candidate in line for line in lines))

    def count_images(cells: Sequence[str]) -> tuple[int, int]:
        named = sum(cell.lower().endswith(IMAGE_SUFFIXES) for cell in cells)
        return named, len({cell for cell in cells if _is_bare_stem(cell, folder)})

    rows = ([cell.strip() for cell in row] for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    return [cell for cell in max(zip_longest(*rows, fillvalue=""), key=count_images, default=()) if cell]


def read_split_lists(folder: Folder, lists: Mapping[Path, str]) -> dict[Path, str]:
    """Return the split of each listed image. For an image in several `lists`, the last one has priority."""
    splits: dict[Path, str] = {}
    for path, split in lists.items():
        names = [line for _, line in numbered_lines(path, folder.options.encoding)]
        if not folder.options.is_legacy:
            if path.suffix.lower() == ".csv":
                try:
                    names = _select_image_column(names, folder)
                except csv.Error as error:
                    raise UserError(f"Cannot read the split list {path} as CSV: {error}.") from None
            names = [match[0] if (match := _IMAGE_COLUMN.match(name)) else name for name in names]
            # A bare stem may contain dots, as in a_jpg.rf.1. The resolver ignores a suffix that no image has.
            names = [f"{name}._" if _is_bare_stem(name, folder) else name for name in names]
        splits |= {image: split for image in folder.resolver.find_by_paths(names, path, split) if image}
    return splits
