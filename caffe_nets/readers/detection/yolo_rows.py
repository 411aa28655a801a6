"""The rows of a YOLO label file: a class index, then a box, a polygon, or a box with keypoints."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from caffe_nets.data.lists import box_lines
from caffe_nets.data.sample import CORNERS, MIRRORED_ORDER, Objects
from caffe_nets.errors import UserError
from caffe_nets.readers.detection.label_files import AmbiguousLabelsError
from caffe_nets.readers.detection.shapes import order_corners

_MARGIN = 0.5  # exporters let boxes extend a little past the image; pixel coordinates would be far larger
_MAX_SUM = 1e9  # of a row's magnitudes; it excludes NaN and infinity
_KEYPOINT_MARGIN = 0.25  # of the box size
_SAMPLE_COUNT = 200  # rows whose geometry is tested
_MIN_ACCEPTED_SHARE = 0.9  # of the rows that fit a layout, for it to be selected
_MAX_REJECTED_SHARE = 0.5  # of the rows that fit the other layout
_PARALLELOGRAM_TOLERANCE = 2e-3


class Row(NamedTuple):
    line_number: int
    class_index: float
    values: list[float]


@dataclass(frozen=True)
class RowLayout:
    """What the values of a row that has more than four are: a polygon, or a box and keypoints."""

    keypoint_size: int = 0  # 2 for x and y, 3 with a visibility flag, and 0 for a polygon
    keypoint_count: int = 0


POLYGON_LAYOUT = RowLayout()


def read_rows(file: Path, encoding: str) -> list[Row]:
    rows = []
    for line_number, text in box_lines(file, encoding):
        try:
            class_index, *values = map(float, text.split())
        except ValueError:
            class_index, values = -1, []
        if len(values) in (0, 1, 2, 3, 5) or not (_is_normalized(values[:4]) and sum(map(abs, values)) < _MAX_SUM):
            raise UserError(
                f"{file}:{line_number}: expected a class, then x y width height from 0 to 1, not '{text[:100]}'."
            )
        rows.append(Row(line_number, class_index, values))
    return rows


def select_layout(rows_by_file: Mapping[Path, Sequence[Row]], requested: str, fallback: bool = False) -> RowLayout:
    """Return the layout of the rows with over four values. `requested` is "polygon", "keypoints" or empty.

    If both layouts fit, raise a UserError, or with `fallback` return POLYGON_LAYOUT.
    """
    long_rows = [(file, row) for file, rows in rows_by_file.items() for row in rows if len(row.values) > 4]
    if not long_rows or requested == "polygon":
        return POLYGON_LAYOUT
    [(value_count, row_count)] = Counter(len(row.values) for _, row in long_rows).most_common(1)
    if not requested and row_count < _MIN_ACCEPTED_SHARE * len(long_rows):  # keypoint rows have one length
        return POLYGON_LAYOUT
    file, first_row = next(pair for pair in long_rows if len(pair[1].values) == value_count)
    values = np.array([row.values for _, row in long_rows if len(row.values) == value_count])
    has_flags = value_count % 3 == 1 and bool(np.isin(values[:, 6::3], (-1, 0, 1, 2)).all())
    keypoint_size = 3 if has_flags else 2
    keypoint_layout = RowLayout(keypoint_size, (value_count - 4) // keypoint_size)
    if requested or has_flags or (values[:, 4:] == -1).any():  # no polygon has a vertex at -1
        return keypoint_layout
    if value_count % 2:
        return POLYGON_LAYOUT  # which `convert_rows` rejects

    sample = values[:: len(values) // _SAMPLE_COUNT + 1]
    vertices = sample.reshape(len(sample), -1, 2)
    if value_count == 2 * CORNERS and np.mean(_is_parallelogram(vertices)) >= _MIN_ACCEPTED_SHARE:
        return POLYGON_LAYOUT  # oriented boxes
    polygon_share = np.mean([not _intersects_itself(polygon) for polygon in vertices])
    keypoint_share = np.mean(_has_keypoints_in_box(vertices))
    if keypoint_share >= _MIN_ACCEPTED_SHARE and polygon_share < _MAX_REJECTED_SHARE:
        return keypoint_layout
    if fallback or (polygon_share >= _MIN_ACCEPTED_SHARE and keypoint_share < _MAX_REJECTED_SHARE):
        return POLYGON_LAYOUT
    raise AmbiguousLabelsError(
        f"{file}:{first_row.line_number}: the {value_count} values after the class could be a polygon of "
        f"{value_count // 2} vertices, or a box and {keypoint_layout.keypoint_count} keypoints. Select one with "
        "--yolo-rows polygon or --yolo-rows keypoints."
    )


def convert_rows(rows: Sequence[Row], layout: RowLayout, file: Path) -> tuple[Objects, int]:
    """Return the objects in fractions of the image, and the number of boxes with a negative width or height."""
    boxes = []
    landmarks = {}
    for index, row in enumerate(rows):
        if len(row.values) == 4 or layout.keypoint_size:
            x, y, width, height = row.values[:4]
            boxes.append((x - width / 2, y - height / 2, x + width / 2, y + height / 2))
            if len(row.values) > 4:
                landmarks[index] = _parse_keypoints(row, layout, file)
        else:
            vertices = parse_polygon(row, file)
            boxes.append((*vertices.min(0), *vertices.max(0)))
            if len(vertices) == CORNERS:
                landmarks[index] = vertices
    objects = replace(Objects.of(boxes), classes=np.array([row.class_index for row in rows], int))
    point_count = layout.keypoint_count or CORNERS
    if landmarks and point_count in MIRRORED_ORDER:  # no net learns another number of landmarks
        points = np.full((len(rows), point_count, 2), np.nan, np.float32)
        points[list(landmarks)] = list(landmarks.values())
        objects = replace(objects, landmarks=order_corners(points) if point_count == CORNERS else points)
    return objects, sum(box[2] < box[0] or box[3] < box[1] for box in boxes)


def parse_polygon(row: Row, file: Path) -> np.ndarray:
    if len(row.values) % 2 or not _is_normalized(row.values):
        raise UserError(
            f"{file}:{row.line_number}: expected a class, then x y width height or a polygon's x y pairs, from 0 to 1. "
            f"If the {len(row.values)} values are a box and keypoints, give --yolo-rows keypoints."
        )
    return np.reshape(row.values, (-1, 2))


def _parse_keypoints(row: Row, layout: RowLayout, file: Path) -> np.ndarray:
    """An unlabelled keypoint is NaN. YOLOv5-face writes -1 for it, and Ultralytics 0 0 or a visibility of 0."""
    if len(row.values) != 4 + layout.keypoint_count * layout.keypoint_size:
        raise UserError(
            f"{file}:{row.line_number}: expected a class, a box and {layout.keypoint_count} keypoints of "
            f"{layout.keypoint_size} values, but {len(row.values)} values follow the class."
        )
    keypoints = np.reshape(row.values[4:], (-1, layout.keypoint_size))
    points = keypoints[:, :2]
    is_missing = (points < 0).all(1) | (points == 0).all(1) | (keypoints[:, 2:] <= 0).any(1)
    if not _is_normalized(points[~is_missing].ravel().tolist()):
        raise UserError(f"{file}:{row.line_number}: keypoints must be fractions of the image from 0 to 1, or -1 -1.")
    return np.where(is_missing[:, None], np.nan, points)


def _is_normalized(values: Sequence[float]) -> bool:
    return all(-_MARGIN <= value <= 1 + _MARGIN for value in values)


def _is_parallelogram(vertices: np.ndarray) -> np.ndarray:
    """A rotated rectangle remains a parallelogram when x and y are normalized separately."""
    return abs(vertices[:, ::2].sum(1) - vertices[:, 1::2].sum(1)).max(1) < _PARALLELOGRAM_TOLERANCE


def _has_keypoints_in_box(pairs: np.ndarray) -> np.ndarray:
    """Read the first two `pairs` of each row as the centre and size of a box, and the others as keypoints."""
    is_inside = abs(pairs[:, 2:] - pairs[:, :1]) <= pairs[:, 1:2] * (0.5 + _KEYPOINT_MARGIN)
    return (is_inside.all(2) | (pairs[:, 2:] <= 0).all(2)).all(1)


def _intersects_itself(vertices: np.ndarray) -> bool:
    starts = vertices[:: len(vertices) // _SAMPLE_COUNT + 1]
    edges = np.roll(starts, -1, axis=0) - starts
    offsets = starts[None] - starts[:, None]
    sides = edges[:, None, 0] * offsets[..., 1] - edges[:, None, 1] * offsets[..., 0]  # of vertex j, from edge i
    straddles = sides * np.roll(sides, -1, axis=1) < -1e-18
    return bool((straddles & straddles.T).any())
