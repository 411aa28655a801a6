"""Drawn faces among clutter, written in WIDER FACE's layout: data for demonstrations and tests."""

from pathlib import Path

import cv2
import numpy as np

from caffe_nets.data.boxes import intersection
from caffe_nets.data.images import write_image
from caffe_nets.files import write_bytes
from caffe_nets.metrics.widerface import Faces
from caffe_nets.readers.detection.widerface_benchmark import image_key, write_ground_truth

# Eyes, nose and mouth corners, from left to right in the picture, as fractions of the half axes.
_FEATURES = np.array([[-0.42, -0.25], [0.42, -0.25], [0, 0.12], [-0.38, 0.5], [0.38, 0.5]])
_MIN_HEIGHTS = {"easy": 50, "medium": 30, "hard": 10}
_SUBPIXEL_BITS = 4


def write_synthetic_faces(root: Path, count: int, seed: int = 0, landmarks: bool = False) -> None:
    """`count` training images and a quarter as many for validation."""
    truth = {}
    for number, (split, images) in enumerate((("train", count), ("val", max(count // 4, 1)))):
        with_points = landmarks and split == "train"
        lines = []
        for index in range(images):
            image, boxes, points = _scene(np.random.default_rng([seed, number, index]))
            name = f"0--Synthetic/{split}_{index:05d}.jpg"
            write_image(root / f"WIDER_{split}" / "images" / name, image)
            lines += [f"# {name}"] if with_points else [name, str(len(boxes))]
            for (x1, y1, x2, y2), face in zip(boxes, points):
                rest = " ".join(f"{x:.1f} {y:.1f} 0" for x, y in face) if with_points else "0 0 0 0 0 0"
                lines.append(f"{x1} {y1} {x2 - x1} {y2 - y1} {rest}")
            if split == "val":
                _, tops, _, bottoms = boxes.T
                heights = bottoms - tops
                counted = {subset: heights >= low for subset, low in _MIN_HEIGHTS.items()}
                truth[image_key(name)] = Faces(boxes, counted)
        listing = "WIDER_train/label.txt" if with_points else f"wider_face_split/wider_face_{split}_bbx_gt.txt"
        write_bytes(root / listing, "\n".join([*lines, ""]).encode())
    write_ground_truth(root / "eval_tools" / "ground_truth", truth)


def _scene(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    size = np.array([320, rng.integers(200, 321)])
    patches = rng.integers(30, 226, (4, 4, 3), np.uint8)
    image = cv2.resize(patches, size.tolist(), interpolation=cv2.INTER_CUBIC)
    for _ in range(rng.integers(6, 14)):  # among them blank ovals of skin colour, which are not faces
        colour = skin_colour(rng) if rng.random() < 0.4 else rng.uniform(0, 255, 3)
        oval(image, rng.uniform(0, size), rng.uniform(2, 36, 2), colour, rng.uniform(0, 180))

    boxes, points = np.zeros((0, 4), int), []
    for _ in range(rng.integers(1, 9)):
        height = np.exp(rng.uniform(np.log(14), np.log(110)))
        extent = np.array([height * rng.uniform(0.72, 0.88), height]).astype(int)
        corner = rng.integers(0, size - extent)
        box = np.hstack([corner, corner + extent])[None]
        if not intersection(box, boxes).any():
            boxes = np.vstack([boxes, box])
            points.append(_face(image, corner + extent / 2, extent / 2, rng))
    return cv2.add(image, rng.integers(0, 12, image.shape, np.uint8)), boxes, points


def skin_colour(rng: np.random.Generator) -> np.ndarray:
    return np.array([0.62, 0.76, 1.0]) * rng.uniform(110, 255) + rng.uniform(-10, 10, 3)


def _face(image: np.ndarray, centre: np.ndarray, half: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    skin = skin_colour(rng)
    points = centre + half * (_FEATURES + rng.uniform(-0.12, 0.12, 2))
    oval(image, centre, half, skin)
    oval(image, centre - half * (0, 0.76), half * (0.66, 0.24), rng.uniform(10, 90, 3))
    for eye in points[:2]:
        oval(image, eye, half * (0.22, 0.11), np.full(3, 245))
        oval(image, eye, half * (0.11, 0.09), np.full(3, 25))
    oval(image, points[2], half * (0.1, 0.13), skin * 0.7)
    oval(image, points[3:].mean(0), half * (0.38, rng.uniform(0.05, 0.14)), np.array([50, 40, 150]))
    return points


def oval(image: np.ndarray, centre: np.ndarray, half: np.ndarray, colour: np.ndarray, angle: float = 0) -> None:
    at, axes = ((values * 2**_SUBPIXEL_BITS).astype(int).tolist() for values in (centre - 0.5, half))
    cv2.ellipse(image, at, axes, angle, 0, 360, colour.tolist(), cv2.FILLED, cv2.LINE_AA, _SUBPIXEL_BITS)
