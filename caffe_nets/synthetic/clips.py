"""Videos of a drifting shape, named as in UCF-101: data for demonstrations and tests.

A video in reverse is one of the opposite class, so a net that is blind to the order of the frames gets half right.
"""

from pathlib import Path

import cv2
import numpy as np

from caffe_nets.data.videos import VideoWriter

DIRECTIONS = {"down": (0, 1), "left": (-1, 0), "right": (1, 0), "up": (0, -1)}
_SIDE, _FRAMES = 96, 32


def write_synthetic_clips(root: Path, count: int, seed: int = 0) -> None:
    """`count` training videos and a quarter as many for validation, but one of each class at least."""
    names, made = list(DIRECTIONS), 0
    for split, videos in (("train", count), ("val", count // 4)):
        for index in range(made, made := made + max(videos, len(names))):
            group, name = index // len(names), names[index % len(names)]
            with VideoWriter(root / split / name / f"v_{name}_g{group + 1:02d}_c01.avi") as writer:
                for frame in _frames(DIRECTIONS[name], np.random.default_rng([seed, index])):
                    writer.write(frame)


def _frames(direction: tuple[int, int], rng: np.random.Generator) -> list[np.ndarray]:
    ground = cv2.resize(rng.integers(0, 110, (4, 4, 3), np.uint8), (_SIDE, _SIDE), interpolation=cv2.INTER_CUBIC)
    half, colour, round_ = int(rng.integers(8, 15)), rng.integers(110, 256, 3).tolist(), rng.random() < 0.5
    middle, velocity = _SIDE * rng.uniform(0.33, 0.67, 2), np.multiply(direction, rng.uniform(1.2, 2))
    frames = [ground.copy() for _ in range(_FRAMES)]
    for time, frame in enumerate(frames):
        x, y = (middle + (time - (_FRAMES - 1) / 2) * velocity).round().astype(int).tolist()
        if round_:
            cv2.circle(frame, (x, y), half, colour, cv2.FILLED, cv2.LINE_AA)
        else:
            cv2.rectangle(frame, (x - half, y - half), (x + half, y + half), colour, cv2.FILLED)
    return frames
