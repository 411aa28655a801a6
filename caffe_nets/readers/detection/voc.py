"""Reading a folder of Pascal VOC XML files."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from caffe_nets.data.dataset import Dataset, Entry
from caffe_nets.data.diagnostics import NO_IMAGE, NO_LABEL, NOT_READ
from caffe_nets.data.folder import Folder
from caffe_nets.data.lists import numbered_lines
from caffe_nets.data.resolver import normalize_name
from caffe_nets.data.sample import Objects, count_reversed
from caffe_nets.readers.detection.annotations import ForeignFileError, read_annotation
from caffe_nets.readers.detection.cvat import find_cvat_files
from caffe_nets.readers.detection.label_files import find_superseded_files


def read_voc(folder: Folder) -> Dataset | None:
    data, annotations, images, foreign = Dataset([], [], "Pascal VOC", folder.options.create_diagnostics()), {}, {}, {}
    cvat_files = set(find_cvat_files(folder))
    for file in (file for file in folder.get_label_files(".xml") if file not in cvat_files):
        with data.diagnostics.catch_label_errors(file):
            try:
                images[file] = folder.resolver.find_by_stem(file.stem, file)
                annotations[file] = read_annotation(file, folder.options.encoding)
            except ForeignFileError as error:
                foreign[file], images[file] = str(error), None
    if not annotations and not data.warnings:
        if foreign:
            raise ForeignFileError(next(iter(foreign.values())))
        return None

    pairs = [(image, file) for file in annotations if (image := images[file])]
    for file in find_superseded_files(pairs, folder, data.diagnostics):
        del annotations[file]
    data.classes = sorted({name for item in annotations.values() for name in item.names})
    numbers, absent, unlisted = {name: number for number, name in enumerate(data.classes)}, [], []
    read_lists = cache(partial(_image_sets, folder))
    claimed, lists = set(images.values()), cache(partial(_find_image_sets, folder, read_lists))
    for file, item in annotations.items():
        # Its own name comes first, since <filename> is often left over from before a renaming.
        stated = None if images[file] else folder.resolver.find_by_stem(Path(item.stated_name).stem, file)
        image = images[file] or (None if stated in claimed else stated)
        listed, prefix = lists(file.parent)
        listed_split = listed.get(normalize_name(prefix + file.stem)) or listed.get(normalize_name(file.stem))
        if listed and not listed_split:
            unlisted.append(file)
            continue
        if image is None:
            absent.append(file)
            continue
        classes = np.array([numbers[name] for name in item.names], int)
        objects = replace(Objects.of(item.boxes), classes=classes, difficult=item.difficult)
        split = listed_split or folder.split_of(file) or folder.split_of(image)
        turned = count_reversed(item.boxes)
        data.entries.append(
            Entry(image, objects, split, item.stated_size, label_file=file, reversed_boxes=turned, matching_rule="voc")
        )
    if absent:
        summary = f"{len(absent):,} XML files have no image, such as {absent[0]}."
        data.diagnostics.add_warning(summary, NO_IMAGE, absent, "There is no image of this name.")
    if unlisted:
        summary = f"{len(unlisted):,} images are in no list of ImageSets/Main, and are left out."
        data.diagnostics.add_warning(summary, NOT_READ, unlisted, "It is in no list of ImageSets/Main.")
    if foreign:
        summary = f"{len(foreign):,} XML files are passed over. {next(iter(foreign.values()))}"
        data.diagnostics.add_warning(summary, NOT_READ, foreign.items())
    if unlabelled := sorted(set(folder.images) - claimed - {entry.path for entry in data.entries}):
        remedy = "To use one as background, give it an XML file with no objects."
        summary = f"{len(unlabelled):,} images have no XML file and are left out, such as {unlabelled[0]}. {remedy}"
        data.diagnostics.add_warning(summary, NO_LABEL, unlabelled, f"It has no XML file and is left out. {remedy}")
    return data


def _find_image_sets(
    folder: Folder, read_lists: Callable[[Path], dict[str, str]], directory: Path
) -> tuple[dict[str, str], str]:
    """Return the nearest ImageSets/Main above the XML files in `directory`, and their names' prefix in its lists."""
    prefix = ""
    while not (listed := read_lists(directory.parent)) and not folder.options.is_legacy:
        if folder.root not in directory.parents[1:]:
            break
        prefix = f"{directory.name}/{prefix}"
        directory = directory.parent
    return listed, prefix


def _image_sets(folder: Folder, year: Path) -> dict[str, str]:
    """The split of each name in ImageSets/Main, whose lists per class, such as cat_train.txt, do not count."""
    lists = [path for path in year.glob("ImageSets/Main/*.txt") if path.stem.isalpha()]
    lists.sort(key=lambda path: (path.stem.lower() != "trainval", path.stem.lower()))  # later lists override
    splits = {path: split for path in lists if (split := folder.options.parse_split(path.stem))}
    return {
        normalize_name(line.replace("\\", "/")): split
        for path, split in splits.items()
        for _, line in numbered_lines(path, folder.options.encoding)
    }
