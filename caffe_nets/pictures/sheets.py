"""Many pictures as one."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

_LONGEST_TILE, _SHEET_WIDTH = 640, 2000


def contact_sheet(images: Sequence[np.ndarray], columns: int, gap: int = 4) -> np.ndarray:
    height = max(image.shape[0] for image in images) + gap
    width = max(image.shape[1] for image in images) + gap
    sheet = np.full((-(-len(images) // columns) * height + gap, columns * width + gap, 3), 255, np.uint8)
    for index, image in enumerate(images):
        top, left = index // columns * height + gap, index % columns * width + gap
        sheet[top : top + image.shape[0], left : left + image.shape[1]] = image
    return sheet


def filled_sheet(tiles: Sequence[np.ndarray]) -> np.ndarray:
    """About as wide as it is high."""
    height = max(tile.shape[0] for tile in tiles)
    width = max(tile.shape[1] for tile in tiles)
    columns = min(math.ceil(math.sqrt(len(tiles) * height / width)), _SHEET_WIDTH // width, len(tiles))
    return contact_sheet(tiles, max(columns, 1))


def as_tile(image: np.ndarray) -> np.ndarray:
    """No larger than is worth showing beside others."""
    zoom = _LONGEST_TILE / max(image.shape[:2])
    size = [max(round(side * zoom), 1) for side in image.shape[1::-1]]
    return image if zoom >= 1 else cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def viewable(image: np.ndarray) -> np.ndarray:
    """A copy as BGR bytes, whatever its depth and channels."""
    image = image if image.shape[2] == 3 else image[..., [0, 0, 0]]
    if image.dtype != np.uint8:
        image = (image - image.min()) * 255.0 / max(float(np.ptp(image)), 1e-12)
    return np.array(image, np.uint8, order="C")
