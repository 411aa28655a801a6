"""Cutting a crop of fixed size out of an image through a 3 x 3 matrix, which maps the image's points to the crop's.

Points are in pixels from the top left corner, so the first pixel's centre is at (0.5, 0.5).
"""

from collections.abc import Sequence

import cv2
import numpy as np

from caffe_nets.augment.resample import Size
from caffe_nets.proto import pb

_TO_CENTRES = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]])  # OpenCV counts from the first pixel's centre


def corners_of(box: Sequence[float] | np.ndarray) -> np.ndarray:
    """Of x1, y1, x2, y2: clockwise from the top left."""
    return np.asarray(box, np.float32)[[[0, 1], [2, 1], [2, 3], [0, 3]]]


def onto(corners: np.ndarray, size: Size) -> np.ndarray:
    """The matrix that lays a quadrilateral, clockwise from its top left, onto a whole crop."""
    return cv2.getPerspectiveTransform(np.asarray(corners, np.float32), corners_of((0, 0, *size)))


def jitter(size: Size, options: pb.JitterParameter, rng: np.random.Generator) -> np.ndarray:
    """A random change of a crop, to be applied after its own matrix: `jitter(...) @ matrix`."""
    angle, zoom = np.radians(options.rotation * rng.uniform(-1, 1)), (1 + options.zoom) ** rng.uniform(-1, 1)
    turn = zoom * np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    whole, centre = corners_of((0, 0, *size)), np.divide(size, 2)
    moves = options.shift * rng.uniform(-1, 1, 2) + options.corner * rng.uniform(-1, 1, (4, 2))
    return onto((whole - centre) @ turn + centre + moves * min(size), size)


def moved(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    projected = points @ matrix[:, :2].T + matrix[:, 2]
    return np.asarray(projected[..., :2] / projected[..., 2:])


def warp(image: np.ndarray, matrix: np.ndarray, size: Size, fill: Sequence[float] | None = None) -> np.ndarray:
    """Beyond the image the crop has `fill`, or without one the nearest pixel."""
    source = moved(corners_of((0, 0, *size)), np.linalg.inv(matrix))
    sides = np.linalg.norm(source[[1, 3]] - source[0], axis=1)
    if (step := int((sides / size).min())) >= 2:  # bilinear sampling would skip pixels
        limit = np.array(image.shape[1::-1])
        start = np.floor(source.min(0) - step).clip(0, limit - 1).astype(int)
        stop = np.ceil(source.max(0) + step).clip(start + 1, limit).astype(int)
        smaller = np.maximum((stop - start) // step, 1)
        image = cv2.resize(
            image[start[1] : stop[1], start[0] : stop[0]], smaller.tolist(), interpolation=cv2.INTER_AREA
        )
        across, down = (stop - start) / smaller
        matrix = matrix @ np.array([[across, 0, start[0]], [0, down, start[1]], [0, 0, 1]])
    border = cv2.BORDER_REPLICATE if fill is None else cv2.BORDER_CONSTANT
    value = np.resize(np.array(0 if fill is None else fill, float), 3).tolist()
    centred = _TO_CENTRES @ matrix @ np.linalg.inv(_TO_CENTRES)
    return np.atleast_3d(cv2.warpPerspective(image, centred, size, borderMode=border, borderValue=value))
