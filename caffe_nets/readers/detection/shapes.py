"""The shapes that annotation tools export, and their conversion to boxes and binary masks."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from caffe_nets.data.images import check_pixels
from caffe_nets.data.resolver import normalize_name
from caffe_nets.data.sample import CORNERS, Objects, bounds
from caffe_nets.errors import UserError

Size = tuple[int, int]  # width and height

IGNORE_LABEL = "__ignore__"  # these two are LabelMe's reserved labels
BACKGROUND_LABEL = "_background_"

_ELLIPSE_VERTEX_COUNT = 120
_MAX_COORDINATE = 1e7
_MAX_OVERHANG = 10  # image sizes; the rasterizer's memory grows with a polygon's perimeter


class ShapeKind(Enum):
    BOX = "box"  # `points` are its four corners, which may be rotated
    POLYGON = "polygon"
    BITMAP = "bitmap"  # `points` are two corners of its bounds, or empty if only decoding gives them
    STROKE = "stroke"  # a line or a point, which has no box
    UNSUPPORTED = "unsupported"  # neither a box nor a mask, such as a cuboid


@dataclass(frozen=True, eq=False)
class Shape:
    label: str
    kind: ShapeKind
    points: np.ndarray  # (n, 2), in pixels
    draw: Callable[[Size], np.ndarray] | None = None  # the format's own rasterizer; by default `points` is filled
    instance: str = ""  # shapes with one label and one instance are parts of one object
    text: str = ""
    difficult: bool = False

    def rasterize(self, size: Size) -> np.ndarray:
        """Return a boolean mask of `size`."""
        return self.draw(size) if self.draw else fill_polygons([self.points], size)


@dataclass(frozen=True, eq=False)
class Annotation:
    """The shapes of one image."""

    label_file: Path
    image_name: str  # the path as `label_file` states it
    size: Size | None  # as stated
    shapes: Sequence[Shape]  # from back to front
    split: str | None = None
    has_z_order: bool = True  # in a mask, a shape hides those behind it
    in_fractions: bool = False  # the points are fractions of the image size


@contextmanager
def translate_parse_errors(origin: object, format_name: str) -> Iterator[None]:
    """Convert the exceptions that malformed content raises to a UserError that names `origin`."""
    try:
        yield
    except json.JSONDecodeError as error:
        raise UserError(f"{origin}:{error.lineno}: not valid JSON: {error.msg}.") from None
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)[:200]
        raise UserError(f"{origin} is not valid {format_name}: {cause}.") from None


def parse_label(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int) or not (label := str(value).strip()):
        raise ValueError(f"a shape's label must be a non-empty string, not {value!r}")
    return normalize_name(label)


def parse_points(values: Any, min_count: int = 1) -> np.ndarray:
    points = np.array(values, float)
    if points.ndim != 2 or points.shape[1] != 2 or len(points) < min_count:
        raise ValueError(f"expected at least {min_count} points of x and y, not {points.tolist()}")
    if not (abs(points) < _MAX_COORDINATE).all():
        raise ValueError(f"coordinates must be numbers below {_MAX_COORDINATE:,.0f}, not {points.tolist()}")
    return points


def parse_size(width: Any, height: Any) -> Size | None:
    size = round(float(width or 0)), round(float(height or 0))
    if min(size) < 0 or max(size) > _MAX_COORDINATE:
        raise ValueError(f"the image size is {size[0]} x {size[1]}")
    return size if all(size) else None


def get_box_corners(left: float, top: float, right: float, bottom: float) -> np.ndarray:
    return parse_points([[left, top], [right, top], [right, bottom], [left, bottom]])


def get_ellipse_vertices(center: Any, radii: Any) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, _ELLIPSE_VERTEX_COUNT, endpoint=False)
    center, radii = parse_points([center, radii])
    return center + radii * np.column_stack([np.cos(angles), np.sin(angles)])


def rotate_points(points: np.ndarray, degrees: float, origin: np.ndarray) -> np.ndarray:
    """Rotate `points` about `origin`, clockwise in image coordinates."""
    if not np.isfinite(degrees):
        raise ValueError(f"the rotation is {degrees}")
    if not degrees:
        return points
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return origin + (points - origin) @ np.array([[cos, sin], [-sin, cos]])


def order_corners(corners: np.ndarray) -> np.ndarray:
    """Sort (n, 4, 2) `corners` clockwise from the top left, for formats that do not define the first vertex."""
    offsets = corners - corners.mean(1, keepdims=True)
    order = np.argsort(np.arctan2(offsets[..., 1], offsets[..., 0]), axis=1, kind="stable")
    clockwise = np.take_along_axis(corners, order[..., None], 1)
    edges = np.roll(clockwise, -1, axis=1) - clockwise
    top_index = abs(np.arctan2(edges[..., 1], edges[..., 0])).argmin(1)  # the edge that is closest to rightward
    return np.take_along_axis(clockwise, (top_index[:, None] + np.arange(CORNERS))[..., None] % CORNERS, 1)


def fill_polygons(polygons: Sequence[np.ndarray], size: Size) -> np.ndarray:
    """Return the union of `polygons` as a boolean mask, by COCO's rasterization rule."""
    from pycocotools import mask as coco_mask

    if any(abs(points).max() > _MAX_OVERHANG * max(size) for points in polygons):
        raise ValueError(f"a polygon extends far outside the image of {size[0]} x {size[1]}")
    encoded = coco_mask.frPyObjects([points.ravel().tolist() for points in polygons], size[1], size[0])
    merged = coco_mask.merge(encoded)
    return decode_coco_rle(merged | {"counts": merged["counts"].decode()}, size)


def decode_run_lengths(run_lengths: Sequence[int], pixel_count: int) -> np.ndarray:
    """Decode alternating runs of False and True into `pixel_count` values."""
    if min(run_lengths, default=0) < 0 or sum(run_lengths) != pixel_count:
        raise ValueError(f"the run lengths of a mask sum to {sum(run_lengths):,}, but it has {pixel_count:,} pixels")
    return np.repeat(np.arange(len(run_lengths)) % 2 == 1, run_lengths)


def decode_coco_rle(rle: dict[str, Any], size: Size) -> np.ndarray:
    """`counts` is a list of run lengths in column-major order, or pycocotools' compressed string."""
    if list(rle["size"]) != [size[1], size[0]]:
        raise ValueError(f"an RLE has the size {rle['size']}, but the image's height and width are {list(size[::-1])}")
    run_lengths = _decompress_counts(rle["counts"]) if isinstance(rle["counts"], str) else rle["counts"]
    return decode_run_lengths(run_lengths, size[0] * size[1]).reshape(size).T


def _decompress_counts(text: str) -> list[int]:
    """pycocotools' decoder is not used, because it returns uninitialized memory if the runs do not cover the image.

    A value is a signed little-endian sequence of 5-bit groups, each in a character from "0" with bit 5 set if another
    follows. From the fourth on, it is the difference from the run length two positions earlier.
    """
    run_lengths: list[int] = []
    value = bit_count = 0
    for code in text.encode():
        has_more, group = divmod(code - ord("0"), 32)
        value |= group << bit_count
        bit_count += 5
        if has_more not in (0, 1) or bit_count > 64:
            raise ValueError("an RLE's `counts` is not a compressed string of run lengths")
        if not has_more:
            value -= (group >> 4) << bit_count
            run_lengths.append(value + run_lengths[-2] if len(run_lengths) > 2 else value)
            value = bit_count = 0
    return run_lengths


def paste_bitmap(bitmap: np.ndarray, left: int, top: int, size: Size) -> np.ndarray:
    """Return a mask of `size` with `bitmap` at (`left`, `top`), clipped to the mask."""
    mask = np.zeros(size[::-1], bool)
    visible = bitmap[max(-top, 0) : max(size[1] - top, 0), max(-left, 0) : max(size[0] - left, 0)]
    mask[max(top, 0) :, max(left, 0) :][: visible.shape[0], : visible.shape[1]] = visible
    return mask


def has_box(shape: Shape) -> bool:
    is_area = shape.kind in (ShapeKind.BOX, ShapeKind.POLYGON, ShapeKind.BITMAP)
    return is_area and shape.label not in (IGNORE_LABEL, BACKGROUND_LABEL)


def convert_to_objects(annotation: Annotation, class_indices: dict[str, int]) -> Objects:
    """Return one box per instance. Four-vertex polygons and rotated boxes also give their corners as landmarks."""
    instances: dict[object, list[Shape]] = {}
    for shape in filter(has_box, annotation.shapes):
        instances.setdefault((shape.label, shape.instance) if shape.instance else shape, []).append(shape)
    boxes = np.zeros((len(instances), 4))
    corners = np.full((len(instances), CORNERS, 2), np.nan)
    for index, parts in enumerate(instances.values()):
        points = np.vstack([_get_extent(shape, annotation) for shape in parts])
        boxes[index] = bounds(points[None])[0]
        is_upright_box = parts[0].kind is ShapeKind.BOX and np.isin(points, boxes[index]).all()
        if len(parts) == 1 and len(points) == CORNERS and not is_upright_box:
            corners[index] = order_corners(points[None])[0]
    first_parts = [parts[0] for parts in instances.values()]
    objects = replace(
        Objects.of(boxes),
        classes=np.array([class_indices[shape.label] for shape in first_parts], int),
        difficult=np.array([shape.difficult for shape in first_parts], bool),
        texts=np.array([shape.text for shape in first_parts], object),
    )
    return replace(objects, landmarks=corners.astype(np.float32)) if np.isfinite(corners).any() else objects


def rasterize_shape(shape: Shape, annotation: Annotation, size: Size) -> np.ndarray:
    check_pixels(size, f"'{annotation.image_name}' in {annotation.label_file}")
    with translate_parse_errors(f"{annotation.label_file}, image '{annotation.image_name}',", "mask data"):
        return (replace(shape, points=shape.points * size) if annotation.in_fractions else shape).rasterize(size)


def _get_extent(shape: Shape, annotation: Annotation) -> np.ndarray:
    if len(shape.points) or not annotation.size:
        return shape.points
    left, top, width, height = cv2.boundingRect(rasterize_shape(shape, annotation, annotation.size).astype(np.uint8))
    return np.array([[left, top], [left + width, top + height]], float)
