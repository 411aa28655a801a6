"""Bringing a face or a person to a net's input. Points are as in warp.py."""

import numpy as np

from caffe_nets.augment.lines import whole
from caffe_nets.augment.resample import Size
from caffe_nets.augment.warp import onto, warp

# Where ArcFace's crops of 112 x 112 have the eyes, the nose and the corners of the mouth.
_TEMPLATE = np.array([[38.29, 51.70], [73.53, 51.50], [56.03, 71.74], [41.55, 92.37], [70.73, 92.20]]) + 0.5


def template(size: Size) -> np.ndarray:
    """Scaled to the height and centred, which at 96 x 112 gives SphereFace's."""
    width, height = size
    return _TEMPLATE * height / 112 + ((width - height) / 2, 0)


def similarity(points: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The turn, zoom and shift that take points nearest to targets, by least squares. As complex numbers, a line."""
    x, y = points @ (1, 1j), targets @ (1, 1j)
    slope = np.vdot(x - x.mean(), y - y.mean()) / max(np.square(np.abs(x - x.mean())).sum(), 1e-9) or 1
    shift = y.mean() - slope * x.mean()
    return np.array([[slope.real, -slope.imag, shift.real], [slope.imag, slope.real, shift.imag], [0, 0, 1]])


def framed(image: np.ndarray, points: np.ndarray | None, size: Size, change: np.ndarray | None = None) -> np.ndarray:
    """Aligned by five points, with black beyond the image; without them, stretched. `change` is a jitter."""
    if points is None:
        matrix, fill = onto(whole(image), size), None
    else:
        matrix, fill = similarity(points, template(size)), (0,)
    return warp(image, matrix if change is None else change @ matrix, size, fill)
