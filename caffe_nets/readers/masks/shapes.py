"""Masks from shapes: COCO's polygons and run-length encodings, YOLO's polygons, and annotation tools' exports."""

import json
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from caffe_nets.data.diagnostics import BAD_LABEL, Diagnostics
from caffe_nets.data.folder import Folder
from caffe_nets.data.label_text import read_label_text
from caffe_nets.errors import UserError
from caffe_nets.readers.detection.coco import find_coco_files, parse_coco_id
from caffe_nets.readers.detection.label_files import AmbiguousLabelsError
from caffe_nets.readers.detection.shapes import (
    BACKGROUND_LABEL,
    IGNORE_LABEL,
    Annotation,
    Shape,
    ShapeKind,
    Size,
    decode_coco_rle,
    fill_polygons,
    parse_label,
    parse_points,
    parse_size,
    rasterize_shape,
    translate_parse_errors,
)
from caffe_nets.readers.detection.tool_exports import TOOL_FORMATS, Finder, Match, collect_annotations, match_images
from caffe_nets.readers.detection.yolo_text import find_yolo_polygons

_NO_POINTS = np.zeros((0, 2))


def read_shape_annotations(folder: Folder) -> tuple[dict[Path, Annotation], Diagnostics] | None:
    """Return each image's annotation in the one format that has more than boxes, or None if there is none."""
    finders: dict[str, Finder] = {"coco": _find_coco_annotations, "yolo": find_yolo_polygons}
    finders |= {name: finder for name, (_, finder) in TOOL_FORMATS.items()}
    requested = folder.options.label_format
    readings = {}
    for name, finder in finders.items():
        if requested in ("", name):
            diagnostics = folder.options.create_diagnostics()
            annotations = collect_annotations(folder, finder, diagnostics) or {}
            kinds = {shape.kind for annotation in annotations.values() for shape in annotation.shapes}
            if kinds - {ShapeKind.BOX, ShapeKind.UNSUPPORTED} or (requested and kinds):
                readings[name] = annotations, diagnostics
    if len(readings) > 1:
        flags = " or ".join(f"--label-format {name}" for name in readings)
        raise AmbiguousLabelsError(f"{folder.root} has shapes in {len(readings)} formats. Select one with {flags}.")
    if not readings:
        if requested:
            raise UserError(f"{folder.root} has no polygons or masks in the format '{requested}' of --label-format.")
        return None
    annotations, diagnostics = readings.popitem()[1]
    incomplete = [
        image for image, item in annotations.items() if ShapeKind.UNSUPPORTED in {x.kind for x in item.shapes}
    ]
    reason = "an object has no area to rasterize (it has only a box, a polyline or keypoints)"
    diagnostics.add_excluded(reason, BAD_LABEL, incomplete)
    for image in incomplete:
        del annotations[image]
    return annotations, diagnostics


def get_class_names(annotation: Annotation) -> set[str]:
    return {shape.label for shape in annotation.shapes} - {BACKGROUND_LABEL, IGNORE_LABEL, "ignore"}


def rasterize_annotation(annotation: Annotation, size: Size) -> dict[str, np.ndarray]:
    """Return a boolean mask of `size` per label. BACKGROUND_LABEL only erases the shapes behind it."""
    masks: dict[str, np.ndarray] = {}
    covered = np.zeros(size[::-1], bool)
    for shape in reversed(annotation.shapes):
        mask = rasterize_shape(shape, annotation, size)
        if annotation.has_z_order:
            mask = mask & ~covered
            covered |= mask
        masks[shape.label] = masks[shape.label] | mask if shape.label in masks else mask
    masks.pop(BACKGROUND_LABEL, None)
    return masks


def _find_coco_annotations(folder: Folder, diagnostics: Diagnostics) -> Iterator[Match]:
    for file, split in find_coco_files(folder).items():
        with diagnostics.catch_label_errors(file):
            text = read_label_text(file, folder.options.encoding)
            if '"segmentation"' in text and '"categories"' in text and '"segments_info"' not in text:
                with translate_parse_errors(file, "COCO JSON"):
                    annotations = _parse_coco(json.loads(text), file, split)
                yield from match_images(annotations, folder)


def _parse_coco(content: dict[str, Any], file: Path, split: str | None) -> list[Annotation]:
    names = _index_by_id(content["categories"], "name")
    _index_by_id(content["images"], "file_name")
    shapes = defaultdict(list)
    for row in content["annotations"]:
        label = parse_label(names[parse_coco_id(row["category_id"])])
        shapes[parse_coco_id(row["image_id"])].append(_parse_segmentation(row.get("segmentation"), label))
    annotations = []
    for image in content["images"]:
        size = parse_size(image.get("width"), image.get("height"))
        image_shapes = shapes[parse_coco_id(image["id"])]
        annotations.append(Annotation(file, image["file_name"].strip(), size, image_shapes, split, has_z_order=False))
    return annotations


def _index_by_id(items: list[dict[str, Any]], key: str) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for item in items:
        if values.setdefault(parse_coco_id(item["id"]), item[key]) != item[key]:
            raise ValueError(f"the id {item['id']} has two values of `{key}`")
    return values


def _parse_segmentation(segmentation: Any, label: str) -> Shape:
    if isinstance(segmentation, dict):
        return Shape(label, ShapeKind.BITMAP, _NO_POINTS, partial(decode_coco_rle, segmentation))
    if segmentation and not isinstance(segmentation[0], list):  # one polygon, without the outer list
        segmentation = [segmentation]
    polygons = [parse_points(np.reshape(values, (-1, 2))) for values in segmentation or () if len(values) >= 6]
    if not polygons:
        return Shape(label, ShapeKind.UNSUPPORTED, _NO_POINTS)
    return Shape(label, ShapeKind.POLYGON, polygons[0], partial(fill_polygons, polygons))
