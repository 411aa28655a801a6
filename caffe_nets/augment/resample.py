"""Turning a window of an image into the net's input, and keeping the labels on their objects."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from caffe_nets.data.sample import Placement, Sample

Size = tuple[int, int]  # width, height


def resample(
    image: np.ndarray,
    window: np.ndarray,
    size: Size,
    fill: Sequence[float],
    interpolation: int | None = None,
    recolour: Callable[[np.ndarray], np.ndarray] | None = None,
) -> tuple[np.ndarray, Placement]:
    """The window at `size`, with `fill` where it leaves the image. `recolour` sees no fill."""
    limit, output = np.array(image.shape[1::-1]), np.array(size)
    zoom = output / (window[2:] - window[:2])
    if (window[:2] >= limit).any() or (window[2:] <= 0).any():
        blank = np.full((size[1], size[0], image.shape[2]), np.round(fill), image.dtype)
        return blank, Placement(zoom, -window[:2] * zoom)
    top_left = window[:2]
    bottom_right = window[2:]
    start = top_left.round().clip(0, limit - 1).astype(int)
    stop = bottom_right.round().clip(start + 1, limit).astype(int)
    near = ((np.maximum(top_left, 0) - top_left) * zoom).round().clip(0, output - 1).astype(int)
    far = ((np.minimum(bottom_right, limit) - top_left) * zoom).round().clip(near + 1, output).astype(int)
    scale = (far - near) / (stop - start)
    if interpolation is None:  # below one half, bilinear sampling would skip pixels
        interpolation = cv2.INTER_AREA if scale.max() < 0.5 else cv2.INTER_LINEAR
    source = image[start[1] : stop[1], start[0] : stop[0]]
    patch = np.atleast_3d(cv2.resize(source, (far - near).tolist(), interpolation=interpolation))
    patch = pad(recolour(patch) if recolour else patch, near, size, fill)
    return patch, Placement(scale, near - start * scale)


def pad(
    image: np.ndarray, corner: np.ndarray, size: Size, fill: Sequence[float], border: int = cv2.BORDER_CONSTANT
) -> np.ndarray:
    """The image at `corner` of a canvas of `size`."""
    left, top = corner.tolist()
    right, bottom = size[0] - left - image.shape[1], size[1] - top - image.shape[0]
    if not (left or top or right or bottom):
        return image
    value = np.broadcast_to(np.array(fill, float), image.shape[2]).tolist()
    return np.atleast_3d(cv2.copyMakeBorder(image, top, bottom, left, right, border, value=value))


def fit_long_side(
    image: np.ndarray, long_side: float, multiple: int, fill: Sequence[float]
) -> tuple[np.ndarray, Placement]:
    """Scaled to `long_side` (0 keeps the size), and padded right and below to a multiple."""
    size = np.array(image.shape[1::-1])
    zoom = long_side / max(image.shape[:2]) if long_side else 1
    scaled = (size * zoom).round().clip(1).astype(int)
    picture, placement = resample(image, np.array([0, 0, *size]), tuple(scaled), fill)
    return pad(picture, np.zeros(2, int), tuple(-(-scaled // multiple) * multiple), fill), placement


def mirror(sample: Sample) -> Sample:
    return Sample(np.atleast_3d(cv2.flip(sample.image, 1)), sample.objects.mirrored(sample.size[0]))
