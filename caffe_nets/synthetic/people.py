"""Drawn people, who look alike from photo to photo under changing light: data for demonstrations and tests."""

from pathlib import Path

import cv2
import numpy as np

from caffe_nets.augment.resample import Size
from caffe_nets.augment.warp import jitter, moved, warp
from caffe_nets.data.images import write_image
from caffe_nets.files import write_bytes
from caffe_nets.proto import pb

_PHOTOS = 6  # of each person
_CAMERAS = 3
_PORTRAIT, _FIGURE = (128, 128), (64, 128)


def _people(count: int) -> dict[str, range]:
    """For about `count` training photos, with half as many other people to score on."""
    train = max(count // _PHOTOS, 2)
    return {"train": range(1, train + 1), "val": range(train + 1, train + 1 + max(train // 2, 2))}


def write_synthetic_portraits(root: Path, count: int, seed: int = 0) -> None:
    """A folder per person inside train and val, and landmarks.txt."""
    lines, pose = [], pb.JitterParameter(rotation=20, zoom=0.15, shift=0.08)
    for split, people in _people(count).items():
        for person, number in ((person, number) for person in people for number in range(1, _PHOTOS + 1)):
            rng = np.random.default_rng([seed, person, number])
            image, points = _portrait(np.random.default_rng([seed, person]), rng)
            matrix, name = jitter(_PORTRAIT, pose, rng), f"{split}/person_{person:04d}/{number}.jpg"
            write_image(root / name, _lit(warp(image, matrix, _PORTRAIT), rng.uniform(0.8, 1.2, 3), rng))
            lines.append(" ".join([name, *(f"{value:.1f}" for value in (moved(points, matrix) - 0.5).ravel())]))
    write_bytes(root / "landmarks.txt", "\n".join([*lines, ""]).encode())


def write_synthetic_market(root: Path, count: int, seed: int = 0) -> None:
    """Market-1501's layout, with distractors and junk in the gallery."""
    pose, people = pb.JitterParameter(rotation=4, zoom=0.1, shift=0.1), _people(count)
    tints = np.random.default_rng(seed).uniform(0.75, 1.25, (_CAMERAS, 3))

    def write(folder: str, label: str, person: int, number: int) -> None:
        rng, camera = np.random.default_rng([seed, person, number + 1]), number % _CAMERAS
        image = warp(_figure(np.random.default_rng([seed, person]), rng), jitter(_FIGURE, pose, rng), _FIGURE)
        name = f"{label}_c{camera + 1}s1_{person:06d}_{number:02d}.jpg"
        write_image(root / folder / name, _lit(image, tints[camera], rng))

    for person, number in ((person, number) for person in people["train"] for number in range(_PHOTOS)):
        write("bounding_box_train", f"{person:04d}", person, number)
    for person in people["val"]:
        for number in range(_PHOTOS):
            write("query" if number < 2 else "bounding_box_test", f"{person:04d}", person, number)
        write("bounding_box_test", "-1", person, _PHOTOS)
        write("bounding_box_test", "0000", person + len(people["val"]), person % _CAMERAS)


def _backdrop(size: Size, rng: np.random.Generator) -> np.ndarray:
    return cv2.resize(rng.integers(0, 256, (4, 3, 3), np.uint8), size, interpolation=cv2.INTER_CUBIC)


def _lit(image: np.ndarray, tint: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    light = tint * rng.uniform(0.65, 1.15) * (1 + rng.uniform(-0.3, 0.3) * np.linspace(-1, 1, image.shape[1]))[:, None]
    return np.asarray((image * light + rng.normal(0, 4, image.shape)).clip(0, 255), np.uint8)


def _oval(
    image: np.ndarray, x: float, y: float, across: float, down: float, colour: np.ndarray, line: int = -1
) -> None:
    cv2.ellipse(image, ((x, y), (2 * across, 2 * down), 0), colour.tolist(), line, cv2.LINE_AA)


def _portrait(own: np.random.Generator, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """`own` draws what stays the same in all of a person's photos."""
    image, turn = _backdrop(_PORTRAIT, rng), rng.uniform(-3, 3)
    skin, hair, iris = np.array([0.62, 0.76, 1]) * own.uniform(120, 250), *own.uniform(0, 170, (2, 3))
    width, eyes, nose, mouth = own.uniform((24, 10, 66, 7), (34, 15, 73, 14))
    _oval(image, 64, 52, width + own.uniform(0, 8), own.uniform(28, 42), hair)
    _oval(image, 64, 66, width, 36, skin)
    _oval(image, 64, 34, width * 0.8, own.uniform(3, 14), hair)
    beard, glasses, eye, brow = own.random() < 0.35, own.random() < 0.35, own.uniform(3, 6), own.uniform(0.5, 2.5)
    if beard:
        _oval(image, 64, 90, width * 0.65, 13, hair)
    points = np.array([[-eyes, 58], [eyes, 58], [turn / 2, nose], [-mouth, 84], [mouth, 84]]) + np.array([64 + turn, 0])
    for x, y in points[:2]:
        _oval(image, x, y, eye + 1, eye * rng.uniform(0.4, 0.7), np.full(3, 240))
        _oval(image, x + rng.uniform(-1, 1), y, eye / 2, eye / 2, iris)
        _oval(image, x, y - 8, 6, brow, hair)
        if glasses:
            _oval(image, x, y, 9, 7, np.zeros(3), 1)
    _oval(image, points[2, 0], nose, own.uniform(2, 6), own.uniform(2, 6), skin * 0.7)
    _oval(image, 64 + turn, 84, mouth, rng.uniform(1, 5), own.uniform((30, 20, 110), (110, 90, 220)))
    _oval(image, own.uniform(44, 84), own.uniform(64, 80), 2, 2, skin * 0.4)
    return image, points + 0.5


def _figure(own: np.random.Generator, rng: np.random.Generator) -> np.ndarray:
    image, stride = _backdrop(_FIGURE, rng), rng.uniform(3, 10)
    shirt, print_, trousers, hair, bag = own.uniform(20, 235, (5, 3))
    skin, width, legs = np.array([0.62, 0.76, 1]) * own.uniform(120, 250), own.uniform(11, 17), own.uniform(14, 28)
    for side in (-1, 1):
        _oval(image, 32 + side * stride, 98, 4, 26, skin)
        _oval(image, 32 + side * stride, 66 + legs, 7, legs, trousers)
        _oval(image, 32 + side * width, 50, 4, 20, shirt)
    _oval(image, 32, 48, width, 26, shirt)
    for y in np.linspace(32, 66, own.integers(0, 4) + 2)[1:-1]:
        _oval(image, 32, y, width, 2.5, print_)
    _oval(image, 32, 11, 9, 9, hair / 2)
    _oval(image, 32, 16, 7, 8, skin)
    if own.random() < 0.5:
        _oval(image, 32 + rng.choice([-1, 1]) * (width + 3), 68, 6, 9, bag)
    return image[:, ::-1].copy() if rng.random() < 0.5 else image
