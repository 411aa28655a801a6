"""Drawn scratches and stains on a grained surface, with index masks: data for demonstrations and tests."""

from pathlib import Path

import cv2
import numpy as np

from caffe_nets.data.images import write_image
from caffe_nets.files import write_bytes

DEFECTS = ("scratch", "stain")


def write_synthetic_masks(root: Path, count: int, seed: int = 0) -> None:
    """`count` training images and a quarter as many for validation. One in four is clean, and one has both defects."""
    write_bytes(root / "classes.txt", "\n".join(["background", *DEFECTS, ""]).encode())
    for number, (split, images) in enumerate((("train", count), ("val", max(count // 4, 1)))):
        for index in range(images):
            rng = np.random.default_rng([seed, number, index])
            image, mask = _surface(rng, scratched=index % 2 == 0, stained=index % 4 < 2)
            write_image(root / split / "images" / f"{split}_{index:05d}.jpg", image)
            write_image(root / split / "masks" / f"{split}_{index:05d}.png", mask)


def _surface(rng: np.random.Generator, scratched: bool, stained: bool) -> tuple[np.ndarray, np.ndarray]:
    size = np.array([160, rng.integers(128, 161)])
    light = cv2.resize(rng.uniform(95, 155, (3, 3)), size.tolist(), interpolation=cv2.INTER_CUBIC)
    grain = rng.normal(0, 6, size[0]) + rng.normal(0, 4, light.shape)
    image, mask = (light + grain)[..., None] * rng.uniform(0.9, 1.1, 3), np.zeros(light.shape, np.uint8)
    if stained:
        centre, axes = (size * rng.uniform(0.15, 0.85, 2)).astype(int), rng.integers(12, 30, 2)
        cv2.ellipse(mask, centre.tolist(), axes.tolist(), rng.uniform(0, 180), 0, 360, [2], cv2.FILLED)
    if scratched:
        angles = rng.uniform(0, 2 * np.pi) + rng.normal(0, 0.4, 4).cumsum()
        path = (rng.uniform(18, 30) * np.column_stack([np.cos(angles), np.sin(angles)])).cumsum(0)
        path += size * rng.uniform(0.25, 0.75, 2) - path.mean(0)
        cv2.polylines(mask, [path.astype(np.int32)], False, [1], int(rng.integers(6, 10)))
    changes = np.array([np.zeros(3), np.full(3, rng.uniform(50, 80)), -rng.uniform(0.7, 1.1) * np.array([75, 60, 35])])
    return (image + cv2.GaussianBlur(changes[mask], (0, 0), 1)).clip(0, 255).astype(np.uint8), mask
