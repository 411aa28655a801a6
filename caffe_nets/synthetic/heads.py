"""Drawn heads, turned in three dimensions and labelled in CSV files: data for demonstrations and tests."""

from pathlib import Path

import cv2
import numpy as np

from caffe_nets.data.face_labels import ANGLES, CAMERA, CLASSES, POINTS, head_rotation
from caffe_nets.data.images import write_image
from caffe_nets.files import write_bytes
from caffe_nets.synthetic.faces import oval, skin_colour

# In radii of the head, on its own axes.
FEATURES = np.array(
    [[-0.4, -0.25, -0.7], [0.4, -0.25, -0.7], [0, 0.15, -1.15], [-0.3, 0.55, -0.65], [0.3, 0.55, -0.65]]
)
_LARGEST_ANGLES = np.array([55, 25, 25])
_POSE_EDGES = (-33, -11, 11, 33)  # of minus the yaw
_SIDE = 128
_UNLABELLED = 0.05  # the share of each label's cells that is left empty in training


def write_synthetic_heads(root: Path, count: int, seed: int = 0) -> None:
    """`count` training images and a quarter as many for validation."""
    header = ["image", *(f"{point}_{axis}" for point in POINTS for axis in "xy"), *CLASSES, *ANGLES]
    for number, (split, images) in enumerate((("train", count), ("val", max(count // 4, 1)))):
        rows = [header]
        for index in range(images):
            rng = np.random.default_rng([seed, number, index])
            angles, (gender, glasses) = _LARGEST_ANGLES * rng.uniform(-1, 1, 3), rng.integers(2, size=2)
            image, points = _head(angles, bool(gender), bool(glasses), rng)
            write_image(root / (name := f"images/{split}_{index:05d}.jpg"), image)
            classes = gender, glasses, np.searchsorted(_POSE_EDGES, -angles[0])
            labels = [
                [f"{value:.2f}" for value in points.flat],
                *([words[n]] for words, n in zip(CLASSES.values(), classes)),
                [f"{angle:.2f}" for angle in angles],
            ]
            kept = [split == "val" or rng.random() > _UNLABELLED for _ in labels]
            rows.append([name, *(cell * keep for cells, keep in zip(labels, kept) for cell in cells)])
        write_bytes(root / f"{split}.csv", "".join(",".join(row) + "\n" for row in rows).encode())


def _head(
    angles: np.ndarray, long_hair: bool, glasses: bool, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    image = cv2.resize(rng.integers(70, 226, (3, 3, 3), np.uint8), (_SIDE, _SIDE), interpolation=cv2.INTER_CUBIC)
    centre, radius = _SIDE * rng.uniform(0.42, 0.58, 2), _SIDE * rng.uniform(0.27, 0.36)
    projection, skin, hair = radius * head_rotation(angles, CAMERA)[:2].T, skin_colour(rng), rng.uniform(10, 60, 3)

    def blob(at: np.ndarray, half: tuple[float, float], colour: np.ndarray) -> None:
        oval(image, at, radius * np.array(half), colour, angles[2])

    blob(
        centre + np.array([0, 0.1 if long_hair else -0.5, 0.1]) @ projection,
        (1.4, 1.5) if long_hair else (0.9, 0.8),
        hair,
    )
    blob(centre, (1, 1.1), skin)
    points = centre + FEATURES @ projection
    for eye in points[:2]:
        if glasses:
            blob(eye, (0.33, 0.27), np.array([120, 40, 20]))
        blob(eye, (0.18, 0.12), np.full(3, 245))
        blob(eye, (0.08, 0.08), np.full(3, 25))
    left, right = points[3:].astype(int).tolist()
    cv2.line(image, left, right, (50, 40, 170), round(radius / 10), cv2.LINE_AA)
    blob(points[2], (0.13, 0.15), skin * 0.55)
    return cv2.add(image, rng.integers(0, 12, image.shape, np.uint8)), points
