"""Laying a quadrilateral of text flat, at the height of a reader's input."""

from dataclasses import dataclass

import cv2
import numpy as np

from caffe_nets.augment.resample import Size
from caffe_nets.augment.warp import corners_of, warp

MAX_ASPECT = 500  # a longer line is squeezed to this many heights


def is_convex(quad: np.ndarray) -> bool:
    """Whether it can be laid flat: it turns the same way at all four corners."""
    sides = quad[[1, 2, 3, 0]] - quad
    turns = sides[:, 0] * sides[[1, 2, 3, 0], 1] - sides[:, 1] * sides[[1, 2, 3, 0], 0]
    return bool((turns >= 1).all() or (turns <= -1).all())


def aspect(quad: np.ndarray) -> float:
    top, right, bottom, left = np.linalg.norm(quad[[1, 2, 3, 0]] - quad, axis=1).tolist()
    return float(min((top + bottom) / (left + right), MAX_ASPECT))


def whole(image: np.ndarray) -> np.ndarray:
    """The quadrilateral of all of an image."""
    return corners_of((0, 0, *image.shape[1::-1]))


def inset(size: Size, margin: float) -> np.ndarray:
    return corners_of((margin, margin, size[0] - margin, size[1] - margin))


@dataclass(frozen=True)
class LineFraming:
    size: Size  # of the input
    keep_shape: bool
    margin: float  # as a fraction of the height
    fill: tuple[float, ...]  # the colour that the net sees as zero

    def width_of(self, quad: np.ndarray) -> int:
        """What the line takes at the input's height, which may be more than the input has."""
        width, height = self.size
        margins = 2 * self.margin * height
        return max(round(aspect(quad) * (height - margins) + margins), height // 2) if self.keep_shape else width

    def cut(self, image: np.ndarray, quad: np.ndarray, width: int, change: np.ndarray | None = None) -> np.ndarray:
        """`quad` is clockwise from the text's top left. `change` is a matrix that then moves the crop's content."""
        size = width, self.size[1]
        matrix = cv2.getPerspectiveTransform(quad.astype(np.float32), inset(size, self.margin * size[1]))
        return warp(image, matrix if change is None else change @ matrix, size)

    def padded(self, crop: np.ndarray) -> np.ndarray:
        """On the right, to the input's width."""
        colour = np.resize(self.fill, 3).tolist()
        return cv2.copyMakeBorder(crop, 0, 0, 0, self.size[0] - crop.shape[1], cv2.BORDER_CONSTANT, value=colour)

    def roomy(self, image: np.ndarray, quad: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A crop with the detail and surroundings that a random `cut` needs, and the quadrilateral within it."""
        room = self.size[1] // 4
        size = min(self.width_of(quad), self.size[0]) * 5 // 4 + 2 * room, self.size[1] * 5 // 4 + 2 * room
        inner = inset(size, room)
        return warp(image, cv2.getPerspectiveTransform(quad.astype(np.float32), inner), size), inner
