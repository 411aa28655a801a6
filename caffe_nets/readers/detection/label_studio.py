"""Label Studio's JSON and JSON-MIN exports: a list of tasks, with coordinates in percent."""

import json
import re
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

import numpy as np

from caffe_nets.data.folder import IMAGE_SUFFIXES
from caffe_nets.data.sample import check_box_count
from caffe_nets.errors import UserError
from caffe_nets.readers.detection.shapes import (
    Annotation,
    Shape,
    ShapeKind,
    Size,
    get_box_corners,
    get_ellipse_vertices,
    parse_label,
    parse_points,
    parse_size,
    rotate_points,
    translate_parse_errors,
)

Region = dict[str, Any]  # the `value` of a result, with its original_width and original_height

_UPLOAD_PREFIX = re.compile(r"(?<![^/])[0-9a-f]{8}-(?=[^/]+$)")


def is_label_studio(head: str) -> bool:
    """Return whether `head`, the start of a JSON file, has the keys of Label Studio's tasks."""
    if '"categories"' in head or '"file_name"' in head:  # COCO
        return False
    has_tasks = '"annotations"' in head and '"result"' in head
    return has_tasks or ('"original_width"' in head and head.lstrip().startswith("["))


def strip_upload_prefix(image_name: str) -> str:
    """Remove the random prefix that Label Studio adds to the name of an uploaded file."""
    return _UPLOAD_PREFIX.sub("", image_name)


def parse_label_studio(text: str, file: Path, annotator: str = "") -> list[Annotation]:
    """Return the annotated tasks. If `annotator` is set, it selects among the annotations of one task."""
    with translate_parse_errors(file, "Label Studio JSON"):
        content = json.loads(text)
        tasks = content if isinstance(content, list) else [content]
        candidates: dict[str, list[dict[str, Any]]] = {}
        for task in tasks:
            if "data" in task:
                submitted = [item for item in task.get("annotations", ()) if not item.get("was_cancelled")]
                candidates.setdefault(_get_image_name(task["data"]), []).extend(submitted)
            else:
                candidates.setdefault(_get_image_name(task), []).append(_expand_minimal_task(task))
    annotations = []
    for name, submitted in candidates.items():
        origin = f"{file}, image '{name}',"
        with translate_parse_errors(origin, "Label Studio JSON"):
            if submitted:
                regions = _select_regions(submitted, annotator, origin)
                check_box_count(len(regions), file)
                size = _get_size(regions[0]) if regions else None
                annotations.append(Annotation(file, name, size, [_parse_region(region) for region in regions]))
    return annotations


def _get_image_name(data: dict[str, Any]) -> str:
    paths = {key: _parse_url(value) for key, value in data.items() if isinstance(value, str)}
    names = {key: path for key, path in paths.items() if PurePosixPath(path).suffix.lower() in IMAGE_SUFFIXES}
    if "image" in names:
        return names["image"]
    if len(names) != 1:
        raise ValueError(f"a task must have one image, but its fields {list(data)} name {len(names)}")
    return names.popitem()[1]


def _parse_url(url: str) -> str:
    """Return the file path in an upload path, a local storage URL (`?d=PATH`) or a cloud URL."""
    url = url.strip().replace("\\", "/")
    if "://" not in url and not url.startswith("/data/"):
        return url
    parts = urlsplit(url)
    return parse_qs(parts.query.replace("+", "%2B")).get("d", [unquote(parts.path)])[0]


def _expand_minimal_task(task: dict[str, Any]) -> dict[str, Any]:
    """Convert a JSON-MIN row, which has a list of regions per control tag, to an annotation."""
    values = [item for items in task.values() if isinstance(items, list) for item in items if isinstance(item, dict)]
    return {"completed_by": task.get("annotator"), "result": [value | {"value": value} for value in values]}


def _select_regions(submitted: list[dict[str, Any]], annotator: str, origin: str) -> list[Region]:
    """Of several annotations of one image, select `annotator`'s, or else the ground truth. The rest must be equal."""
    preferred = [item for item in submitted if annotator and annotator in _get_annotator_names(item)]
    preferred = preferred or [item for item in submitted if item.get("ground_truth")] or submitted
    regions = [_merge_results(item["result"]) for item in preferred]
    if any(other != regions[0] for other in regions[1:]):
        names = ", ".join(dict.fromkeys(_get_annotator_names(item)[0] for item in preferred))
        raise UserError(
            f"{origin} has {len(preferred)} different annotations, by annotators {names}. Select one with "
            "--annotator ID, or delete the others in Label Studio."
        )
    return regions[0]


def _get_annotator_names(annotation: dict[str, Any]) -> list[str]:
    user = annotation.get("completed_by")
    return [str(user.get("id")), str(user.get("email"))] if isinstance(user, dict) else [str(user)]


def _merge_results(results: list[dict[str, Any]]) -> list[Region]:
    """Results with one id are one region: a <Rectangle> has its <Labels> and its <TextArea> in separate results."""
    regions: dict[object, Region] = {}
    for index, result in enumerate(results):
        value = result.get("value", {})
        if value.keys() & {"x", "points", "rle", "vertices"}:  # not a relation, or a choice for the whole image
            if result.get("item_index"):
                raise ValueError("a task must have one image, but a result has an item_index")
            size = {key: result[key] for key in ("original_width", "original_height")}
            regions.setdefault(result.get("id", index), {}).update(value | size)
    return list(regions.values())


def _get_size(region: Region) -> Size:
    if not (size := parse_size(region["original_width"], region["original_height"])):
        raise ValueError("original_width and original_height must be above 0")
    return size


def _parse_region(region: Region) -> Shape:
    labels = [label for key, values in region.items() if key.endswith("labels") for label in values]
    if len(set(labels)) != 1:
        raise ValueError(f"a region must have one label, not {labels}")
    label = parse_label(labels[0])
    scale = np.array(_get_size(region)) / 100
    rotation = float(region.get("rotation") or 0)
    if "rle" in region:
        return Shape(label, ShapeKind.BITMAP, np.zeros((0, 2)), partial(_decode_brush, bytes(region["rle"])))
    if "points" in region:
        kind = ShapeKind.POLYGON
        points = parse_points(region["points"], 3) * scale
    elif "radiusX" in region:
        kind = ShapeKind.POLYGON
        points = get_ellipse_vertices((region["x"], region["y"]), (region["radiusX"], region["radiusY"])) * scale
        points = rotate_points(points, rotation, points.mean(0))
    elif "height" in region or "rectanglelabels" in region:
        kind = ShapeKind.BOX
        left, top, width, height = (float(region[key]) for key in ("x", "y", "width", "height"))
        points = get_box_corners(left, top, left + width, top + height) * scale
        points = rotate_points(points, rotation, points[0])  # about its top left corner, unlike in CVAT
    else:
        return Shape(label, ShapeKind.UNSUPPORTED, np.zeros((0, 2)))
    text = region.get("text", "")
    return Shape(label, kind, points, text=" ".join(text) if isinstance(text, list) else str(text))


def _decode_brush(encoded: bytes, size: Size) -> np.ndarray:
    """Decode the bit-packed run-length encoding of an RGBA image, and return where its alpha is at least half.

    The header has the value count, the bits per value and four widths of a length field. Each block has a repeat
    flag, the index of a width and a length, followed by one value if it repeats and otherwise by that many.
    """
    bits = format(int.from_bytes(encoded), f"0{8 * len(encoded)}b")
    offset = 0

    def read_bits(count: int) -> int:
        nonlocal offset
        offset += count
        if offset > len(bits):
            raise ValueError("a brush's `rle` is truncated")
        return int(bits[offset - count : offset], 2)

    if (value_count := read_bits(32)) != 4 * size[0] * size[1]:
        raise ValueError(f"a brush's `rle` has {value_count:,} values, not 4 x {size[0]} x {size[1]}")
    value_width = read_bits(5) + 1
    length_widths = [read_bits(4) + 1 for _ in range(4)]
    values = np.zeros(value_count, np.uint8)
    start = 0
    while start < value_count:
        repeats = read_bits(1)
        length = read_bits(length_widths[read_bits(2)]) + 1
        block = read_bits(value_width) if repeats else [read_bits(value_width) for _ in range(length)]
        values[start : start + length] = block
        start += length
    return values[3::4].reshape(size[::-1]) >= 128
