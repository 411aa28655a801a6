"""Masks, drawn over images."""

import io
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from PIL import Image

from caffe_nets.data.sample import Objects
from caffe_nets.pictures.objects import CLASS_COLOURS, draw_objects

_TINT = 0.3


def _colour(number: int) -> tuple[int, ...]:
    return CLASS_COLOURS[number % len(CLASS_COLOURS)]


def _outline(picture: np.ndarray, mask: np.ndarray, colour: tuple[int, ...]) -> None:
    contours = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    cv2.drawContours(picture, contours, -1, colour, max(round(max(mask.shape) / 600), 1))


def draw_masks(
    image: np.ndarray,
    masks: np.ndarray,
    captions: Sequence[str] = (),
    true: np.ndarray | None = None,
    numbers: Sequence[int] = (),
) -> np.ndarray:
    """Each class's pixels tinted in its colour, the `true` ones outlined in red, and each class's caption if any.

    `numbers` are the classes of the masks, if not every class has one.
    """
    picture = image.copy()
    for number, mask in zip(numbers or range(len(masks)), np.ascontiguousarray(masks).view(np.uint8)):
        if mask.any():
            left, top, width, height = cv2.boundingRect(mask)
            area = np.s_[top : top + height, left : left + width]
            tint = np.column_stack([(1 - _TINT) * np.eye(3), _TINT * np.array(_colour(number))])
            cv2.copyTo(cv2.transform(picture[area], tint), mask[area], picture[area])
            _outline(picture, mask, _colour(number))
    for mask in () if true is None else true[true.any((1, 2))]:
        _outline(picture, mask.astype(np.uint8), (60, 60, 255))
    shown = [number for number, caption in enumerate(captions) if caption]
    line = 15 * max(max(image.shape[:2]) / 600, 1)
    corners = Objects.of([[0, line * (row + 1)] * 2 for row in range(len(shown))])
    corners = replace(corners, classes=np.array(shown, int))
    return draw_objects(picture, corners, [captions[number] for number in shown])


def palette_png(indices: np.ndarray) -> bytes:
    """Of bytes that are 0 for the background, and else a class's number from 1."""
    image, file = Image.fromarray(indices), io.BytesIO()
    image.putpalette([0, 0, 0, *(value for number in range(255) for value in _colour(number)[::-1])])
    image.save(file, "PNG")
    return file.getvalue()
