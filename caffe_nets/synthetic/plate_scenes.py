"""Drawn licence plates among clutter, with label files of corners and text: data for demonstrations and tests."""

from pathlib import Path

import cv2
import numpy as np

from caffe_nets.data.boxes import intersection
from caffe_nets.data.images import write_image
from caffe_nets.data.sample import bounds
from caffe_nets.files import write_bytes
from caffe_nets.readers.detection.ccpd import LETTERS, LETTERS_AND_DIGITS

_PLATE = np.array([132, 42])  # as drawn, before it is laid into the scene
_OUTLINE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
_PAPERS_AND_INKS = (((170, 70, 20), (245,) * 3), ((30, 200, 235), (20,) * 3), ((140, 220, 130), (20,) * 3))


def write_synthetic_plate_scenes(root: Path, count: int, seed: int = 0) -> None:
    """`count` training images and a quarter as many for validation. Some have no plates."""
    for number, (split, images) in enumerate((("train", count), ("val", max(count // 4, 1)))):
        for index in range(images):
            image, plates = _scene(np.random.default_rng([seed, number, index]), empty=index % 12 == 11)
            write_image(root / split / "images" / f"{split}_{index:05d}.jpg", image)
            lines = [",".join([*(f"{value:.1f}" for value in corners.flat), text]) + "\n" for corners, text in plates]
            write_bytes(root / split / "labels" / f"gt_{split}_{index:05d}.txt", "".join(lines).encode())


def _scene(rng: np.random.Generator, empty: bool) -> tuple[np.ndarray, list[tuple[np.ndarray, str]]]:
    size = np.array([256, rng.integers(160, 257)])
    image = cv2.resize(rng.integers(20, 200, (4, 4, 3), np.uint8), size.tolist(), interpolation=cv2.INTER_CUBIC)
    for _ in range(rng.integers(2, 6)):  # blank signs, some in a plate's colours, and loose words
        colour = _PAPERS_AND_INKS[rng.integers(3)][0] if rng.random() < 0.5 else rng.uniform(0, 255, 3).tolist()
        cv2.fillConvexPoly(image, _corners(size, rng).astype(np.int32), colour, cv2.LINE_AA)
    for place in rng.integers(0, size, (rng.integers(3), 2)).tolist():
        cv2.putText(image, _number(rng), place, cv2.FONT_HERSHEY_SIMPLEX, 0.5, rng.uniform(0, 255, 3).tolist())

    plates: list[tuple[np.ndarray, str]] = []
    for _ in range(0 if empty else rng.integers(1, 4)):
        corners, text = _corners(size, rng), _number(rng)
        if any(intersection(bounds(corners[None]), bounds(other[None])).any() for other, _ in plates):
            continue
        # OpenCV counts from the first pixel's centre.
        source, target = ((points - 0.5).astype(np.float32) for points in (_OUTLINE * _PLATE, corners))
        matrix = cv2.getPerspectiveTransform(source, target)
        plate = _plate(text, rng)
        cover = cv2.warpPerspective(np.ones(plate.shape, np.float32), matrix, size.tolist())
        laid = cv2.warpPerspective(plate, matrix, size.tolist(), borderMode=cv2.BORDER_REPLICATE)
        image = (cover * laid + (1 - cover) * image).round().astype(np.uint8)
        plates.append((corners, text))
    return cv2.add(image, rng.integers(0, 12, image.shape, np.uint8)), plates


def _corners(size: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Of a plate that is turned and seen from an angle, wholly inside the scene."""
    extent, angle = _PLATE * rng.uniform(0.4, 0.85) * rng.uniform(0.85, 1.15, 2), rng.uniform(-0.35, 0.35)
    flat = _OUTLINE * extent + rng.uniform(-0.1, 0.1, (4, 2)) * extent[1]
    corners = flat @ np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    return np.asarray(corners + rng.uniform(-corners.min(0), size - corners.max(0)))


def _number(rng: np.random.Generator) -> str:
    digits = LETTERS_AND_DIGITS.removeprefix(LETTERS)
    return "".join(table[rng.integers(len(table))] for table in (LETTERS, *[LETTERS_AND_DIGITS] * 2, *[digits] * 3))


def _plate(text: str, rng: np.random.Generator) -> np.ndarray:
    paper, ink = _PAPERS_AND_INKS[rng.integers(3)]
    plate = np.full((*_PLATE[::-1], 3), paper, np.uint8)
    cv2.rectangle(plate, (1, 1), (_PLATE - 2).tolist(), ink, 2)
    for place, character in enumerate(text):
        cv2.putText(plate, character, (8 + 20 * place, 30), cv2.FONT_HERSHEY_SIMPLEX, 0.85, ink, 2, cv2.LINE_AA)
    return (plate * rng.uniform(0.6, 1)).astype(np.uint8)
