"""Choosing a window of an image that has masks, and cutting the masks to match."""

import numpy as np

from caffe_nets.augment.resample import Size, resample
from caffe_nets.data.mask_truth import HALF, Truth
from caffe_nets.metrics.masks import FULL, UNKNOWN

_AIMED = 0.85  # the share of a marked image's windows that are sure to show a mark
_MARGIN = 0.1  # of the window, between its edge and the pixel that it is aimed at
_PERCENT = np.rint(np.arange(256) * FULL / 255).astype(np.uint8)


def random_window(size: Size, share: np.ndarray, zoom: float, truth: Truth, rng: np.random.Generator) -> np.ndarray:
    """x1, y1, x2, y2 inside the image, with about this share of each side."""
    sides = np.rint(size * share * (1 + zoom) ** rng.uniform(-1, 1, 2)).clip(1, size)
    point = rng.random(2) * size
    if truth.cover and rng.random() < _AIMED:
        cover = truth.cover[int(rng.choice(sorted(truth.cover)))]
        row, column = divmod(int(rng.choice(np.flatnonzero(cover >= HALF))), size[0])
        point = np.array([column, row], float)
    corner = np.rint(point - sides * rng.uniform(_MARGIN, 1 - _MARGIN, 2)).clip(0, size - sides)
    return np.hstack([corner, corner + sides])


def stretched(image: np.ndarray, size: Size) -> np.ndarray:
    return resample(image, np.array([0, 0, *image.shape[1::-1]]), size, [0])[0]


def cut_masks(truth: Truth, window: np.ndarray, size: Size) -> np.ndarray:
    """Classes x height x width bytes: the percentage of each pixel that is covered, or UNKNOWN."""
    masks = np.zeros((len(truth.present), size[1], size[0]), np.uint8)
    for number, cover in truth.cover.items():
        masks[number] = _PERCENT[resample(cover[..., None], window, size, [0])[0][..., 0]]
    if truth.ignored is not None:
        masks[:, resample(truth.ignored[..., None], window, size, [0])[0][..., 0] >= HALF] = UNKNOWN
    return masks
