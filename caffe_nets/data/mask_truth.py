"""What an image's masks say, whatever files they came from."""

from dataclasses import dataclass

import numpy as np

HALF = 128  # a pixel belongs to a class from this cover up


@dataclass(frozen=True)
class Truth:
    cover: dict[int, np.ndarray]  # by class number, from 0 to 255, for those that are marked
    ignored: np.ndarray | None  # likewise
    present: np.ndarray  # whether the image has each class
