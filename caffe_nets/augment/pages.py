"""Bringing a page to the size at which its lines of text are looked for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from caffe_nets.augment.resample import Size, fit_long_side, pad
from caffe_nets.data.strips import STRIDE

LEAST_SIDE = 2 * STRIDE  # a sequence needs two steps


@dataclass(frozen=True)
class PageFraming:
    size: Size  # that a page is fitted into
    fill: Sequence[float]

    def zoom(self, size: Sequence[int]) -> float:
        return float(np.divide(self.size, size).min())

    def scaled(self, image: np.ndarray, zoom: float) -> tuple[np.ndarray, np.ndarray]:
        """With the exact scale across and down."""
        image, placement = fit_long_side(image, zoom * max(image.shape[:2]), 1, self.fill)
        return image, placement.scale

    def __call__(self, image: np.ndarray, long_side: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Scaled, and padded to the whole width and to whole rows. Given a long side (0 for its own), of any width."""
        size = image.shape[1::-1]
        image, scale = self.scaled(image, self.zoom(size) if long_side is None else long_side / max(size) or 1)
        width, height = (max(-(-side // STRIDE) * STRIDE, LEAST_SIDE) for side in image.shape[1::-1])
        return pad(image, np.zeros(2, int), (self.size[0] if long_side is None else width, height), self.fill), scale
