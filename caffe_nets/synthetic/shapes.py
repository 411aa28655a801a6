"""Drawn discs, boxes and triangles, written as Pascal VOC: data for demonstrations and tests."""

from pathlib import Path

import cv2
import numpy as np

from caffe_nets.data.boxes import intersection
from caffe_nets.data.images import write_image
from caffe_nets.files import write_bytes

SHAPES = ("box", "disc", "triangle")
_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def write_synthetic_shapes(root: Path, count: int, seed: int = 0) -> None:
    """`count` training images and a quarter as many for validation. Some have no objects."""
    for number, (split, images) in enumerate((("train", count), ("val", max(count // 4, 1)))):
        for index in range(images):
            image, objects = _scene(np.random.default_rng([seed, number, index]), empty=index % 12 == 11)
            write_image(root / split / f"{split}_{index:05d}.jpg", image)
            lines = ["<annotation>", f"<size><width>{image.shape[1]}</width><height>{image.shape[0]}</height></size>"]
            for name, box in objects:
                corners = "".join(f"<{tag}>{value}</{tag}>" for tag, value in zip(_CORNERS, box))
                lines.append(f"<object><name>{name}</name><bndbox>{corners}</bndbox></object>")
            write_bytes(root / split / f"{split}_{index:05d}.xml", "\n".join([*lines, "</annotation>\n"]).encode())


def _scene(rng: np.random.Generator, empty: bool) -> tuple[np.ndarray, list[tuple[str, np.ndarray]]]:
    size = np.array([256, rng.integers(192, 257)])
    image = cv2.resize(rng.integers(20, 120, (4, 4, 3), np.uint8), size.tolist(), interpolation=cv2.INTER_CUBIC)
    for start, end in rng.integers(0, size, (rng.integers(2, 6), 2, 2)).tolist():
        cv2.line(image, start, end, rng.uniform(0, 255, 3).tolist(), 1, cv2.LINE_AA)
    objects: list[tuple[str, np.ndarray]] = []
    for _ in range(0 if empty else rng.integers(1, 6)):
        extent = (rng.uniform(44, 110) * rng.uniform(0.8, 1.25, 2)).astype(int)
        box = np.tile(rng.integers(0, size - extent), 2) + np.hstack([0, 0, extent])
        if any(intersection(box[None], other[None]).any() for _, other in objects):
            continue
        name, colour = SHAPES[rng.integers(len(SHAPES))], rng.uniform(140, 255, 3).tolist()
        left, top, right, bottom = (box - [0, 0, 1, 1]).tolist()
        centre = ((left + right) // 2, (top + bottom) // 2)
        outline = {
            "box": [(left, top), (right, top), (right, bottom), (left, bottom)],
            "disc": cv2.ellipse2Poly(centre, (extent // 2).tolist(), 0, 0, 360, 5),
            "triangle": [(centre[0], top), (right, bottom), (left, bottom)],
        }[name]
        cv2.fillConvexPoly(image, np.array(outline, np.int32), colour, cv2.LINE_AA)
        objects.append((name, box))
    return image, objects
