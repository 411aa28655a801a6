"""Boxes, corners and landmarks, drawn on images."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from caffe_nets.augment.resample import resample
from caffe_nets.data.detections import Detections
from caffe_nets.data.sample import Objects, Sample, bounds
from caffe_nets.files import escape_unprintable

USUAL_THRESHOLD = 0.3  # the score from which a detection is shown

_GREEN, _YELLOW, _RED, _WHITE, _BLACK = (80, 255, 80), (0, 230, 255), (60, 60, 255), (255, 255, 255), (0, 0, 0)
CLASS_COLOURS = (_GREEN, (255, 200, 60), (60, 180, 255), (255, 130, 255), (140, 255, 255), (255, 255, 120))
_TILE = 300
_MAX_CAPTION_LENGTH = 200


def _caption(picture: np.ndarray, text: str, x: int, y: int, colour: tuple[int, ...], size: float = 0.4) -> None:
    """With its lower left corner at (x, y), or as near as fits."""
    text = escape_unprintable(text[:_MAX_CAPTION_LENGTH]).replace("\n", " ")  # OpenCV segfaults on a surrogate
    (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, size, 1)
    x, y = max(min(x, picture.shape[1] - width), 0), max(y, height + 5)
    cv2.rectangle(picture, (x, y - height - 5), (x + width, y), colour, cv2.FILLED)
    cv2.putText(picture, text, (x, y - 3), cv2.FONT_HERSHEY_SIMPLEX, size, _BLACK, 1, cv2.LINE_AA)


def _outline(picture: np.ndarray, objects: Objects, colours: Sequence[tuple[int, ...]], width: int) -> None:
    """Each object's four corners with a ring around the first, or else its box."""
    for box, corners, colour in zip(np.rint(objects.boxes).astype(int).tolist(), objects.corners, colours):
        if np.isfinite(corners).all():
            points = np.rint(corners).astype(np.int32)
            cv2.polylines(picture, [points], True, colour, width, cv2.LINE_AA)
            cv2.circle(picture, points[0].tolist(), 2 + 2 * width, colour, width, cv2.LINE_AA)
        else:
            cv2.rectangle(picture, box[:2], box[2:], colour, width)


def draw_points(picture: np.ndarray, points: np.ndarray, radius: int = 2) -> np.ndarray:
    """Into the picture itself."""
    for point in points[np.isfinite(points).all(1)].astype(int).tolist():
        cv2.circle(picture, point, radius, _YELLOW, cv2.FILLED)
    return picture


def draw_objects(image: np.ndarray, objects: Objects, captions: Sequence[str] = ()) -> np.ndarray:
    picture, weight = image.copy(), max(image.shape[:2]) / 600
    colours, width = [CLASS_COLOURS[c % len(CLASS_COLOURS)] for c in objects.classes], max(round(weight), 1)
    _outline(picture, objects, colours, width)
    draw_points(picture, objects.landmarks.reshape(-1, 2), width)
    top_left = objects.boxes[:, :2]
    places = top_left.round().astype(int).tolist()
    for caption, (x, y), colour in reversed(list(zip(captions, places, colours))):
        _caption(picture, caption, x, y, colour, 0.36 * max(weight, 1))
    return picture


def draw_detections(image: np.ndarray, found: Detections, names: Sequence[str] = ()) -> np.ndarray:
    """With their scores, and their classes where there are several."""
    starts = [f"{names[label]} " if label < len(names) > 1 else "" for label in found.objects.classes]
    return draw_objects(image, found.objects, [f"{start}{score:.2f}" for start, score in zip(starts, found.scores)])


def close_up(sample: Sample, marked: np.ndarray, captions: Sequence[str]) -> np.ndarray:
    """A square around `marked`, a box or four corners, which is red, with the true objects likewise in green."""
    true, red = Objects.of(sample.objects.boxes), Objects.of(bounds(marked.reshape(1, -1, 2)))
    if marked.ndim == 2:
        true, red = replace(true, landmarks=sample.objects.corners), replace(red, landmarks=marked[None])
    near, far = red.boxes.reshape(2, 2)
    centre, half = (near + far) / 2, max(0.75 * (far - near).max(), 24)
    tile, placement = resample(sample.image, np.hstack([centre - half, centre + half]), (_TILE, _TILE), [96])
    _outline(tile, true.moved(placement.scale, placement.offset), [_GREEN] * len(true), 1)
    _outline(tile, red.moved(placement.scale, placement.offset), [_RED], 2)
    for line, caption in enumerate(captions):
        _caption(tile, caption[:42], 0, 15 * (line + 1), _WHITE)
    return tile
