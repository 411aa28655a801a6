"""Drawn cartons, tins and bottles, and checkout scenes of them: data for demonstrations and tests."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from caffe_nets.synthetic.checkout_scenes import SceneMaker, SceneOptions

_FLAVOURS = {"berry": (150, 50, 110), "cherry": (40, 40, 210), "lemon": (40, 210, 235), "mint": (110, 180, 40)}
_OUTLINES = {
    "bottle": [(42, 4), (54, 4), (54, 20), (68, 36), (68, 92), (28, 92), (28, 36), (42, 20)],
    "carton": [(22, 10), (74, 10), (74, 86), (22, 86)],
    "tin": cv2.ellipse2Poly((48, 48), (32, 32), 0, 0, 360, 10),
}
PRODUCTS = [f"{flavour} {pack}" for flavour, pack in product(_FLAVOURS, _OUTLINES)]


def drawn_products() -> Iterator[np.ndarray]:
    """A BGRA picture of each of PRODUCTS."""
    for (flavour, colour), outline in product(_FLAVOURS.items(), _OUTLINES.values()):
        image, alpha = np.full((96, 96, 3), colour, np.uint8), np.zeros((96, 96), np.uint8)
        image[42:62] = 245
        cv2.putText(image, flavour[:3].upper(), (31, 57), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (30, 30, 30), 1, cv2.LINE_AA)
        cv2.polylines(image, [points := np.array(outline, np.int32)], True, (50, 50, 50), 5, cv2.LINE_AA)
        yield np.dstack([image, cv2.fillPoly(alpha, [points], (255,))])


def write_synthetic_checkout(root: Path, count: int, seed: int = 0) -> None:
    """`count` training scenes and a quarter as many for validation, as COCO JSON."""
    maker = SceneMaker(enumerate(drawn_products()), PRODUCTS, SceneOptions((256, 256), max_hidden=0.3))
    maker.write(root / "train", count, seed)
    maker.write(root / "val", max(count // 4, 1), seed)
