"""Reading YOLO's labels: per image, a text file of rows in fractions, as yolo_rows.py describes."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from caffe_nets.data.dataset import Dataset, Entry
from caffe_nets.data.diagnostics import NO_IMAGE, NO_LABEL, Diagnostics
from caffe_nets.data.folder import Folder
from caffe_nets.data.label_text import read_label_head
from caffe_nets.data.read_options import ReadOptions
from caffe_nets.data.sample import Objects
from caffe_nets.data.split_lists import find_split_lists, read_split_lists
from caffe_nets.errors import UserError
from caffe_nets.limits import MAX_CLASSES
from caffe_nets.readers.detection.label_files import AmbiguousLabelsError, find_superseded_files
from caffe_nets.readers.detection.quads import quad_files
from caffe_nets.readers.detection.shapes import Annotation, Shape, ShapeKind
from caffe_nets.readers.detection.yolo_names import NamesFinder
from caffe_nets.readers.detection.yolo_rows import (
    POLYGON_LAYOUT,
    Row,
    RowLayout,
    convert_rows,
    parse_polygon,
    read_rows,
    select_layout,
)

_LIKE_A_LABEL = re.compile(r"\s*[0-9.]+(?:[ \t]+[-+0-9.eE]+){4}")
_LIKE_A_POLYGON = re.compile(r"^[ \t]*[0-9.]+(?:[ \t]+[-+0-9.eE]+){6}", re.MULTILINE)
_DARKNET_LIST_SETTING = re.compile(r"^[ \t]*(train|valid)[ \t]*=[ \t]*(\S.*?)[ \t]*$", re.MULTILINE)


def read_yolo(folder: Folder) -> Dataset | None:
    return labels.data if (labels := _read_labels(folder)) else None


def find_yolo_polygons(folder: Folder, diagnostics: Diagnostics) -> Iterator[tuple[Path, Annotation]]:
    """Yield each image with its polygons, if there are any. A row that has only a box is an unsupported shape."""
    if not any(
        _LIKE_A_POLYGON.search(read_label_head(file, folder.options.encoding))
        for file in folder.get_label_files(".txt")
    ):
        return
    if not (labels := _read_labels(folder)):
        return
    diagnostics.extend(labels.data.diagnostics)
    for entry in labels.data.entries:
        file = entry.labelled_in
        shapes = []
        for row, class_index in zip(labels.rows_by_file.get(file, ()), entry.objects.classes.tolist()):
            is_polygon = len(row.values) > 4 and labels.layouts[file.parent] == POLYGON_LAYOUT
            kind = ShapeKind.POLYGON if is_polygon else ShapeKind.UNSUPPORTED
            points = parse_polygon(row, file) if is_polygon else np.zeros((0, 2))
            shapes.append(Shape(labels.data.classes[class_index], kind, points))
        yield (
            entry.path,
            Annotation(file, entry.path.name, None, shapes, entry.split, has_z_order=False, in_fractions=True),
        )


class _Labels(NamedTuple):
    data: Dataset
    rows_by_file: dict[Path, list[Row]]
    layouts: dict[Path, RowLayout]  # by label directory


def _read_labels(folder: Folder) -> _Labels | None:
    quads = set(quad_files(folder))
    files = [file for file in folder.get_label_files(".txt") if file not in quads]
    labels = [(image, file) for file in files if (image := folder.resolver.find_by_stem(file.stem, file))]
    if not labels:
        return None
    data = Dataset([], [], "YOLO", folder.options.create_diagnostics())
    superseded = find_superseded_files(labels, folder, data.diagnostics)
    labels = [(image, file) for image, file in labels if file not in superseded]
    rows_by_file = {}
    for _, file in labels:
        with data.diagnostics.catch_label_errors(file):
            rows_by_file[file] = read_rows(file, folder.options.encoding)

    finder = NamesFinder(folder)
    directories = dict.fromkeys(file.parent for _, file in labels)
    names = {directory: finder.find_names(directory) for directory in directories}  # LabelImg has a list in each
    settings = {directory: finder.find_settings(directory) for directory in directories}
    data.classes = list(dict.fromkeys(name for listed in names.values() for name in listed or ()))
    if data.classes and (unnamed := [directory for directory in directories if not names[directory]]):
        raise AmbiguousLabelsError(f"No file names the classes of {unnamed[0]}. Select one with --names-file FILE.")
    layouts = _select_layouts(rows_by_file, settings, folder.options)
    splits: dict[Path, str] = {}
    distinct_settings = {id(content): content for content in settings.values() if content}
    for content in distinct_settings.values() or [{}]:
        splits |= _stated_splits(folder, content)

    for image, file in (pair for pair in labels if pair[1] in rows_by_file):
        with data.diagnostics.catch_label_errors(file):
            directory = file.parent
            _check_class_indices(rows_by_file[file], listed := names[directory], file)
            objects, reversed_count = convert_rows(rows_by_file[file], layouts[directory], file)
            if listed and listed != data.classes:
                objects = objects.relabelled({index: data.classes.index(name) for index, name in enumerate(listed)})
            split = splits.get(image) or folder.split_of(file) or folder.split_of(image)
            data.entries.append(
                Entry(image, objects, split, in_fractions=True, label_file=file, reversed_boxes=reversed_count)
            )
    if not data.classes:
        last = max((entry.objects.classes.max(initial=-1) for entry in data.entries), default=-1)
        data.classes = [str(number) for number in range(last + 1)]

    # By YOLO's convention an image with no label file is background. Pictures kept elsewhere are not data.
    labelled = {image for image, _ in labels}
    homes, others = {image.parent for image in labelled}, [image for image in folder.images if image not in labelled]
    bare = [image for image in others if image.parent in homes or (image.parent.parent in homes - {folder.root})]
    data.entries += [Entry(p, Objects.of([]), splits.get(p) or folder.split_of(p), in_fractions=True) for p in bare]
    data.entries.sort(key=lambda entry: entry.path.parts)
    if bare:
        summary = f"{len(bare):,} images have no label file and count as background, such as {bare[0]}."
        data.diagnostics.add_warning(summary, NO_LABEL, bare, "It has no label file, and counts as background.")
    if stray := sorted(set(others) - set(bare)):
        summary = f"{len(stray):,} images are in folders with no labels and are left out, such as {stray[0]}."
        data.diagnostics.add_warning(summary, NO_LABEL, stray, "It is in a folder with no labels, and is left out.")
    unpaired = (file for file in files if not folder.resolver.has_stem(file.stem))
    if absent := [file for file in unpaired if _LIKE_A_LABEL.match(read_label_head(file, folder.options.encoding))]:
        summary = f"{len(absent):,} label files have no image, such as {absent[0]}."
        data.diagnostics.add_warning(summary, NO_IMAGE, absent, "There is no image of this name.")
    return _Labels(data, rows_by_file, layouts)


def _select_layouts(
    rows_by_file: dict[Path, list[Row]], settings: dict[Path, dict[str, Any]], options: ReadOptions
) -> dict[Path, RowLayout]:
    """Return each label directory's layout: that of `kpt_shape`, or else one for all of the remaining directories."""
    layouts = {}
    for directory, content in settings.items():
        if options.yolo_rows != "polygon" and (shape := content.get("kpt_shape")):
            if not (isinstance(shape, list) and list(map(type, shape)) == [int, int] and shape[1] in (2, 3)):
                raise UserError(f"The YAML file for {directory} has kpt_shape: {shape}, not [COUNT, 2] or [COUNT, 3].")
            layouts[directory] = RowLayout(keypoint_size=shape[1], keypoint_count=shape[0])
    remaining = {file: rows for file, rows in rows_by_file.items() if not (layouts and file.parent in layouts)}
    return dict.fromkeys(settings, select_layout(remaining, options.yolo_rows, fallback=options.is_legacy)) | layouts


def _stated_splits(folder: Folder, settings: dict[str, Any]) -> dict[Path, str]:
    """From Darknet's lists, and from the folders or lists that the YAML file gives for each split."""
    texts = [path for path in folder.with_suffix(".txt") if not folder.resolver.has_stem(path.stem)]
    lists = find_split_lists(folder)
    if not folder.options.is_legacy:
        lists = _find_darknet_lists(folder, texts) | lists
        settings = settings | {"val": settings.get("val") or settings.get("valid") or settings.get("validation")}
    splits: dict[Path, str] = {}
    match_ends: dict[Path, int] = {}
    root_end = len(f"/{folder.root.as_posix()}") if folder.root.parts else 0
    for split in ("test", "val", "train"):  # where one folder is given for two, it is not held out
        given = settings.get(split) or []
        for place in given if isinstance(given, list) else [given]:
            ending = "/" + "/".join(part for part in str(place).replace("\\", "/").split("/") if part.strip("."))
            lists |= {path: split for path in texts if f"/{path.as_posix()}".endswith(ending)}
            for image in folder.images:
                # The deepest match has priority, because a directory above the root may have a split's name.
                start = f"/{image.as_posix()}".rfind(f"{ending}/")
                if start >= 0 and (folder.options.is_legacy or start + len(ending) >= match_ends.get(image, root_end)):
                    splits[image] = split
                    match_ends[image] = start + len(ending)
    return splits | read_split_lists(folder, dict(sorted(lists.items(), key=lambda item: item[1])))


def _find_darknet_lists(folder: Folder, texts: list[Path]) -> dict[Path, str]:
    """Return those of `texts` that a .data file beside them names as `train` or `valid`. `train` has priority."""
    lists: dict[Path, str] = {}
    for file in folder.with_suffix(".data"):
        values = dict(_DARKNET_LIST_SETTING.findall(read_label_head(file, folder.options.encoding)))
        for key, split in (("valid", "val"), ("train", "train")):
            if (path := file.parent / values.get(key, "").replace("\\", "/").rpartition("/")[2]) in texts:
                lists[path] = split
    return lists


def _check_class_indices(rows: list[Row], names: list[str] | None, file: Path) -> None:
    for row in rows:
        if not (0 <= row.class_index < (len(names) if names else MAX_CLASSES) and row.class_index % 1 == 0):
            known = f"; {len(names)} are named" if names else ""
            raise UserError(
                f"{file}:{row.line_number}: {row.class_index:g} is not a class. Classes count from 0{known}."
            )
