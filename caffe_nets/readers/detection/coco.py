"""COCO JSON: folders of labelled images, a detector's result files, and writing labels."""

import hashlib
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from caffe_nets.data.dataset import Dataset, Entry
from caffe_nets.data.detections import Detections
from caffe_nets.data.diagnostics import (
    BAD_LABEL,
    NO_IMAGE,
    NO_LABEL,
    NOT_READ,
    Diagnostics,
)
from caffe_nets.data.folder import Folder
from caffe_nets.data.label_text import read_label_text
from caffe_nets.data.read_options import ReadOptions
from caffe_nets.data.sample import Objects, bounds, count_reversed
from caffe_nets.errors import UserError
from caffe_nets.files import write_bytes
from caffe_nets.readers.detection.label_studio import is_label_studio
from caffe_nets.readers.detection.shapes import get_box_corners, order_corners, rotate_points

_COMPANION_NAME = re.compile(
    "^(?:captions|person_keypoints|panoptic|stuff)"
)  # COCO's other files about the same images


@dataclass(frozen=True)
class CocoEntry(Entry):
    level: str = ""  # of clutter, which RPC gives for each image


def level_of(entry: Entry) -> str:
    return entry.level if isinstance(entry, CocoEntry) else ""


@dataclass(frozen=True)
class CocoFile:
    """One file of labels. Its images need not be there."""

    path: Path
    classes: list[str]
    labels: dict[str, int]  # by category id
    image_ids: list[str]
    entries: list[CocoEntry]  # with paths as the file states them
    unlisted: list[str]  # the ids of images that have boxes, but no place in `images`


@contextmanager
def _reading(file: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except json.JSONDecodeError as error:
        raise UserError(f"{file}:{error.lineno}: not valid JSON: {error.msg}.") from None
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
        problem = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
        raise UserError(f"{file} is not a COCO file of {kind}: {problem}.") from None


def parse_coco_id(value: object) -> str:
    """An id that has been through an array of floats is the same id."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _corners(rows: list[dict[str, Any]], image: str) -> np.ndarray:
    xywh = np.array([row["bbox"] for row in rows], float).reshape(len(rows), 4)
    if not (abs(xywh) < 2**31).all():
        raise ValueError(f"a bbox of {image} is not four numbers")
    return np.hstack([xywh[:, :2], xywh[:, :2] + xywh[:, 2:]])


def _read_areas(rows: list[dict[str, Any]], corners: np.ndarray) -> np.ndarray:
    """Return each row's `area`, or that of its box where `area` is absent or not a positive number."""
    stated = np.array([row["area"] if isinstance(row.get("area"), int | float) else 0 for row in rows], float)
    return np.where((stated > 0) & np.isfinite(stated), stated, abs((corners[:, 2:] - corners[:, :2]).prod(1)))


def _objects(rows: list[dict[str, Any]], labels: dict[str, int], image: str) -> Objects:
    corners = _corners(rows, image)
    objects = replace(
        Objects.of(corners),
        areas=_read_areas(rows, corners),
        classes=np.array([labels[parse_coco_id(row["category_id"])] for row in rows], int),
        difficult=np.array([row.get("iscrowd") in (1, "1") for row in rows], bool),
    )
    angles = list(map(_get_rotation, rows))
    return _rotate_boxes(objects, angles) if any(angles) else objects


def _get_rotation(row: dict[str, Any]) -> float:
    """CVAT writes a rotated box as the unrotated `bbox` and an angle. Any `segmentation` is rotated already."""
    attributes = row.get("attributes")
    angle = attributes.get("rotation") if isinstance(attributes, dict) and not row.get("segmentation") else 0
    return angle if isinstance(angle, int | float) and not isinstance(angle, bool) else 0


def _rotate_boxes(objects: Objects, angles: list[float]) -> Objects:
    """Rotate each box clockwise about its centre. The result has its bounds, and its corners as landmarks."""
    upright = [get_box_corners(*box) for box in objects.boxes.tolist()]
    corners = np.array([rotate_points(points, angle, points.mean(0)) for points, angle in zip(upright, angles)])
    return replace(objects, boxes=bounds(corners).astype(np.float32), landmarks=order_corners(corners))


def _by_image(rows: list[dict[str, Any]]) -> dict[str, list[dict[str, Any]]]:
    by_image = defaultdict(list)
    for row in rows:
        by_image[parse_coco_id(row["image_id"])].append(row)
    return by_image


def read_coco_file(file: Path, text: str | None = None) -> CocoFile:
    with _reading(file, "boxes"):
        if not isinstance(content := json.loads(read_label_text(file, "") if text is None else text), dict):
            raise TypeError("it must hold images, annotations and categories")
        names = {parse_coco_id(category["id"]): str(category["name"]).strip() for category in content["categories"]}
        if any(category["name"] is None for category in content["categories"]) or not all(names.values()):
            raise ValueError("a category has no name")
        if twice := [x["id"] for x in content["categories"] if names[parse_coco_id(x["id"])] != str(x["name"]).strip()]:
            raise ValueError(f"two categories have the id {twice[0]}")
        classes = {name: label for label, name in enumerate(dict.fromkeys(names.values()))}
        labels, by_image = {key: classes[name] for key, name in names.items()}, _by_image(content["annotations"])
        entries = [
            CocoEntry(
                Path(image["file_name"].replace("\\", "/")),
                _objects(by_image[parse_coco_id(image["id"])], labels, image["file_name"]),
                stated_size=(float(image.get("width") or 0), float(image.get("height") or 0)),
                reversed_boxes=count_reversed(_corners(by_image[parse_coco_id(image["id"])], image["file_name"])),
                matching_rule="coco",
                level=str(image.get("level") or "").strip().lower(),
            )
            for image in content["images"]
        ]
        ids = [parse_coco_id(image["id"]) for image in content["images"]]
        return CocoFile(file, list(classes), labels, ids, entries, sorted(by_image.keys() - set(ids)))


def read_coco(folder: Folder) -> Dataset | None:
    data, absent, found = Dataset([], [], "COCO", folder.options.create_diagnostics()), [], False
    for file, split in find_coco_files(folder).items():
        with data.diagnostics.catch_label_errors(file):
            if not (text := read_label_text(file, folder.options.encoding)).strip():
                data.diagnostics.add_warning(f"{file} is empty, and is passed over.", NOT_READ, [file])
            if _has_no_boxes(text) or is_label_studio(text):
                continue
            cut_short = '"file_name"' in text and text.count("{") > text.count("}")  # before its annotations
            if ('"annotations"' in text or cut_short) and text.lstrip()[0] != "[":  # a list is another tool's
                found = True
                absent += [(file, image) for image in _add(read_coco_file(file, text), split, folder, data)]
    if absent:
        summary = f"{len(absent):,} images that the JSON files name are absent, such as {absent[0][1]}."
        each = [(file, f"It names {image}, which is not there.") for file, image in absent]
        data.diagnostics.add_warning(summary, NO_IMAGE, each)
    if not any(problem.kind == BAD_LABEL for problem in data.diagnostics.problems):  # which would explain them
        listed = {os.path.normpath(entry.path) for entry in data.entries}
        unlisted = [image for image in folder.images if os.path.normpath(image) not in listed]
        data.diagnostics.add_excluded("named in no JSON file", NO_LABEL, unlisted)
    return data if found else None


def find_coco_files(folder: Folder) -> dict[Path, str | None]:
    """Return the JSON files that may have COCO labels, each with the split that its path states."""
    files = [file for file in folder.get_label_files(".json") if not _is_companion(file, folder.options)]
    return _get_file_splits(files, folder)


def _is_companion(file: Path, options: ReadOptions) -> bool:
    """Return whether `file` is, for example, stuff_val2017.json beside instances_val2017.json."""
    if not _COMPANION_NAME.match(file.name) or options.get_explicit_split(file) != options.get_explicit_split(
        file.parent
    ):
        return False
    return options.is_legacy or file.with_name(_COMPANION_NAME.sub("instances", file.name)).is_file()


def _has_no_boxes(text: str) -> bool:
    """Return whether `text` is a file of captions or of panoptic segments."""
    return '"segments_info"' in text or ('"caption"' in text and '"bbox"' not in text)


def _get_file_splits(files: list[Path], folder: Folder) -> dict[Path, str | None]:
    """Any word of a name states the split, as in val_fixed.json, if the files then name several splits."""
    options = folder.options
    splits = {file: options.parse_split(*file.relative_to(folder.root).parts) for file in files}
    by_any_word = {file: splits[file] or options.parse_split(*re.split(r"[\W_]+", file.stem)) for file in files}
    if not options.is_legacy and len(set(by_any_word.values()) - {None}) > 1:
        splits = by_any_word
    return {file: options.get_explicit_split(file) or split for file, split in splits.items()}


def _add(file: CocoFile, split: str | None, folder: Folder, data: Dataset) -> list[Path]:
    """Returns the images that are absent."""
    # Exporters add categories that nothing uses, such as a root for the others.
    used = sorted({label for entry in file.entries for label in entry.objects.classes.tolist()})
    data.classes += [file.classes[label] for label in used if file.classes[label] not in data.classes]
    numbers = {label: data.classes.index(file.classes[label]) for label in used}

    if file.unlisted:
        summary = f"{file.path} has boxes for {len(file.unlisted):,} ids of no image, such as {file.unlisted[0]}."
        data.diagnostics.add_warning(summary, NO_IMAGE, [file.path])
    absent = []
    entries = _with_own_ids(file, data.diagnostics)
    paths = folder.resolver.find_by_paths([str(entry.path) for entry in entries], file.path, split)
    for entry, path in zip(entries, paths):
        if path is None:
            absent.append(entry.path)
            continue
        own = split or folder.split_of(file.path.parent / entry.path if folder.options.is_legacy else path)
        groups = () if folder.options.is_legacy else _compute_scene_keys(entry)
        objects = entry.objects.relabelled(numbers)
        data.entries.append(replace(entry, path=path, objects=objects, split=own, groups=groups))
    return absent


def _compute_scene_keys(entry: CocoEntry) -> tuple[str, ...]:
    """Return the group key of a checkout scene. Its rendered copy has other pixels, but the same name and boxes."""
    if not (entry.level and len(entry.objects)):
        return ()
    return (f"scene:{entry.path.stem}/{hashlib.sha256(entry.objects.boxes.tobytes()).hexdigest()}",)


def _with_own_ids(file: CocoFile, diagnostics: Diagnostics) -> list[CocoEntry]:
    """Files that were joined without renumbering give each image the boxes of all that share its id."""
    last = dict(zip(file.image_ids, file.entries))
    if shared := {key for key, entry in zip(file.image_ids, file.entries) if entry.path != last[key].path}:
        summary = f"{file.path} gives {len(shared):,} ids, such as {min(shared)}, to several images."
        diagnostics.add_warning(f"{summary} They are left out; number them anew.", BAD_LABEL, [file.path])
    return [entry for key, entry in zip(file.image_ids, file.entries) if key not in shared]


def read_coco_results(file: Path, truth: CocoFile, encoding: str = "") -> list[Detections]:
    """A list of image_id, category_id, bbox and score, as the detections in each image of `truth`."""
    with _reading(file, "results"):
        if not isinstance(rows := json.loads(read_label_text(file, encoding)), list):
            raise TypeError("it must be a list of image_id, category_id, bbox and score")
        for key, known in (("image_id", set(truth.image_ids)), ("category_id", truth.labels)):
            if strange := [row[key] for row in rows if parse_coco_id(row[key]) not in known]:
                raise UserError(f"{file} has the {key} {strange[0]!r}, which is not in {truth.path}. Use its ids.")
        by_image, found = _by_image(rows), []
        for image in truth.image_ids:
            scores = np.array([float(row["score"]) for row in by_image[image]])
            if not ((scores >= 0) & (scores <= 1)).all():
                raise ValueError(f"a score of image {image} is not from 0 to 1")
            found.append(Detections(_objects(by_image[image], truth.labels, f"image {image}"), scores))
        return found


def write_coco(file: Path, entries: Sequence[Entry], classes: Sequence[str]) -> None:
    """With RPC's `level` and `point_xy`. Each entry states its size, and its path is written as it is."""
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for number, entry in enumerate(entries, 1):
        size, objects = dict(zip(("width", "height"), map(int, entry.stated_size or ()))), entry.objects
        level = {"level": name} if (name := level_of(entry)) else {}
        images.append({"id": number, "file_name": entry.path.as_posix(), **size, **level})
        for (x, y, right, bottom), label, crowd in zip(objects.boxes.tolist(), objects.classes, objects.difficult):
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": number,
                    "category_id": int(label) + 1,
                    "bbox": [round(value, 2) for value in (x, y, right - x, bottom - y)],
                    "area": round((right - x) * (bottom - y), 2),
                    "iscrowd": int(crowd),
                    "point_xy": [round((x + right) / 2, 2), round((y + bottom) / 2, 2)],
                }
            )
    categories = [{"id": number, "name": name} for number, name in enumerate(classes, 1)]
    content = {"info": {}, "images": images, "annotations": annotations, "categories": categories}
    write_bytes(file, json.dumps(content).encode())
