"""LabelMe JSON, which AnyLabeling also writes: one file of shapes per image."""

import base64
import json
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageDraw

from caffe_nets.data.images import BadImageError, decode_image
from caffe_nets.data.sample import bounds, check_box_count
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
    paste_bitmap,
    translate_parse_errors,
)

_LINE_WIDTH = 10  # pixels; this and the radius are those of LabelMe's own mask export
_POINT_RADIUS = 5


def is_labelme(head: str) -> bool:
    """Return whether `head`, the start of a JSON file, has LabelMe's keys."""
    return not head.lstrip().startswith("[") and any(
        key in head for key in ('"imagePath"', '"imageData"', '"shape_type"')
    )


def parse_labelme(text: str, file: Path) -> Annotation:
    with translate_parse_errors(file, "LabelMe JSON"):
        content = json.loads(text)
        check_box_count(len(content["shapes"]), file)
        size = parse_size(content.get("imageWidth"), content.get("imageHeight"))
        shapes = [_parse_shape(fields) for fields in content["shapes"]]
        return Annotation(file, str(content.get("imagePath") or "").strip(), size, shapes)


def _parse_shape(fields: dict[str, Any]) -> Shape:
    shape_type = fields.get("shape_type") or "polygon"
    draw = None
    match shape_type:
        case "rectangle":  # two opposite corners, or four from X-AnyLabeling
            kind = ShapeKind.BOX
            points = get_box_corners(*bounds(parse_points(fields["points"], 2)[None])[0])
        case "oriented_rectangle" | "rotation":
            kind = ShapeKind.BOX
            points = parse_points(fields["points"], 4)
        case "polygon" | "quadrilateral":
            points = parse_points(fields["points"])
            kind = ShapeKind.POLYGON if len(points) > 2 else ShapeKind.UNSUPPORTED
        case "circle":
            kind = ShapeKind.POLYGON
            center, rim = parse_points(fields["points"], 2)
            points = get_ellipse_vertices(center, [np.linalg.norm(rim - center)] * 2)
        case "mask":  # `points` are the first and the last pixel of the bitmap
            kind = ShapeKind.BITMAP
            points = parse_points(fields["points"], 2)[:2].round() + np.array([[0, 0], [1, 1]])
            draw = partial(_draw_bitmap, fields["mask"], points[0])
        case "line" | "linestrip" | "point":
            kind = ShapeKind.STROKE
            points = parse_points(fields["points"])
        case _:
            kind = ShapeKind.UNSUPPORTED
            points = np.zeros((0, 2))
    group_id = fields.get("group_id")
    return Shape(
        parse_label(fields["label"]),
        kind,
        points,
        draw or partial(_draw_shape, shape_type, points),
        instance="" if group_id is None else str(group_id),
        difficult=fields.get("difficult") is True,
    )


def _draw_shape(shape_type: str, points: np.ndarray, size: Size) -> np.ndarray:
    """Rasterize with Pillow, as LabelMe does: unlike COCO's rule, it includes the outline."""
    mask = Image.new("L", size)
    canvas = ImageDraw.Draw(mask)
    coordinates = points.ravel().tolist()
    if shape_type == "point":
        canvas.circle(coordinates[:2], _POINT_RADIUS, fill=1)
    elif shape_type == "circle":
        canvas.ellipse(bounds(points[None])[0].tolist(), fill=1)
    elif shape_type in ("line", "linestrip"):
        canvas.line(coordinates, fill=1, width=_LINE_WIDTH, joint="curve")
    else:
        canvas.polygon(coordinates, fill=1, outline=1)
    return np.asarray(mask, bool)


def _draw_bitmap(encoded: str, origin: np.ndarray, size: Size) -> np.ndarray:
    try:
        bitmap = decode_image(base64.b64decode(encoded), "a shape's `mask`", cv2.IMREAD_GRAYSCALE)[..., 0]
    except BadImageError as error:
        raise ValueError(str(error).rstrip(".")) from None
    return paste_bitmap(bitmap > 0, int(origin[0]), int(origin[1]), size)
