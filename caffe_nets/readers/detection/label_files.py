"""Selecting among the label files of a data set, where several are about one image."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from caffe_nets.data import jpeg
from caffe_nets.data.dataset import Dataset, Entry
from caffe_nets.data.diagnostics import NOT_READ, Diagnostics
from caffe_nets.data.folder import Folder
from caffe_nets.data.image_headers import read_image_size
from caffe_nets.errors import UserError
from caffe_nets.files import read_bytes

_COMPARED_IMAGE_COUNT = 2000
_BOX_TOLERANCE = 0.01  # of the image's long side, in addition to 2 pixels

# The label directory that each format's convention pairs with an image directory.
_LABEL_DIRECTORY_NAMES = {
    ".txt": {"images": "labels", "jpegimages": "labels"},
    ".xml": {"images": "annotations", "jpegimages": "annotations"},
}


class AmbiguousLabelsError(UserError):
    """Two readings fit the labels. The message names the flag that selects one."""


def find_superseded_files(pairs: Sequence[tuple[Path, Path]], folder: Folder, diagnostics: Diagnostics) -> set[Path]:
    """Return the label files to skip. `pairs` are an image and a label file that is about it alone.

    Where label directories overlap, the one that the format's convention names is used. Without one, they must agree.
    """
    if folder.options.is_legacy:
        return set()
    groups: dict[object, dict[Path, dict[Path, Path]]] = defaultdict(lambda: defaultdict(dict))
    for image, file in pairs:
        groups[image.parent, folder.split_of(file) or folder.split_of(image)][file.parent][image] = file
    superseded: list[Path] = []
    file_names = defaultdict(set)  # by directory, including the files that the resolver matched with no image
    if contested := [by_directory for by_directory in groups.values() if len(by_directory) > 1]:
        for file in folder.get_label_files(pairs[0][1].suffix.lower()):
            if folder.resolver.has_stem(file.stem.removeprefix("gt_")):
                file_names[file.parent].add(file.name)
    for by_directory in contested:
        conventional = [path for path, files in by_directory.items() if _is_conventional(*next(iter(files.items())))]
        preferred = conventional[0] if len(conventional) == 1 else None
        selected = dict(by_directory[preferred]) if preferred else {}
        for directory, files in by_directory.items():
            if preferred and directory != preferred and file_names[directory] & file_names[preferred]:
                superseded += files.values()
                continue
            for image, file in files.items():
                if (first_file := selected.setdefault(image, file)) != file:
                    if read_bytes(first_file).split() != read_bytes(file).split():
                        raise build_conflict_error(image, first_file, file)
                    superseded.append(file)
    diagnostics.add_excluded(
        "another directory labels the same images (--label-path selects one)", NOT_READ, superseded
    )
    return set(superseded)


def have_equal_objects(first: Entry, second: Entry) -> bool:
    """Compare two entries of one data set, in any order of their objects."""
    rows = [np.column_stack([entry.objects.classes, entry.objects.boxes]).tolist() for entry in (first, second)]
    return sorted(rows[0]) == sorted(rows[1])


def find_disagreement(first: Dataset, second: Dataset) -> Path | None:
    """Return an image whose labels differ by more than a conversion between formats would, from a sample of them."""
    second_entries = {entry.path: entry for entry in second.entries}
    pairs = [(entry, second_entries[entry.path]) for entry in first.entries if entry.path in second_entries]
    # Converters drop difficult objects, and may lose the class names.
    has_names = not any(all(map(str.isdecimal, data.classes)) or len(data.classes) == 1 for data in (first, second))
    for pair in pairs[:: len(pairs) // _COMPARED_IMAGE_COUNT + 1]:
        if not (
            size := next((x.stated_size for x in pair if x.stated_size and all(x.stated_size)), None)
            or _read_size(pair[0].path)
        ):
            continue
        objects = [
            (x.objects.moved(np.array(size), np.zeros(2)) if x.in_fractions else x.objects).clipped(*size) for x in pair
        ]
        matches = abs(objects[0].boxes[:, None] - objects[1].boxes).max(2) <= 2 + _BOX_TOLERANCE * max(size)
        if has_names:
            matches &= np.take(first.classes, objects[0].classes)[:, None] == np.take(
                second.classes, objects[1].classes
            )
        if not ((matches.any(1) | objects[0].difficult).all() and (matches.any(0) | objects[1].difficult).all()):
            return pair[0].path
    return None


def _read_size(image: Path) -> tuple[int, int] | None:
    try:
        data = read_bytes(image)
    except UserError:  # the loader reports it
        return None
    return jpeg.upright_size(data) or read_image_size(data)


def build_conflict_error(image: Path, first_file: Path, second_file: Path) -> AmbiguousLabelsError:
    if first_file == second_file:  # one label file, or a format that does not record which
        return AmbiguousLabelsError(
            f"{image} has two different sets of labels. Select a label file with --label-path PATH, or remove one set."
        )
    return AmbiguousLabelsError(
        f"{first_file} and {second_file} have different labels for {image}. Select the label directory or file with "
        "--label-path PATH, or remove one."
    )


def _is_conventional(image: Path, file: Path) -> bool:
    """Return whether `file` is beside `image`, or at its path with images/ replaced by the format's directory."""
    if file.parent == image.parent:
        return True
    if len(file.parts) != len(image.parts):
        return False
    differences = [(a.lower(), b.lower()) for a, b in zip(image.parent.parts, file.parent.parts) if a != b]
    return len(differences) == 1 and differences[0] in _LABEL_DIRECTORY_NAMES.get(file.suffix.lower(), {}).items()
