"""The characters of drawn plates, as masks that fill a cell."""

import functools

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from caffe_nets.augment.resample import Size

# Strokes after the lettering of Chinese plates, which no common font resembles. A point is its column and row, from
# 0 to 8; a star rounds the corner there, and a comma lifts the pen.
STROKES = {
    "0": "40 80* 88* 08* 00* 40",
    "1": "40 48",
    "2": "02 00* 80* 83* 08 88",
    "3": "01 00* 80* 84* 34, 34 84* 88* 08* 07",
    "4": "68 60 06 86",
    "5": "80 10 04 33* 83* 88* 08* 07",
    "6": "60 04* 08* 88* 83* 23",
    "7": "00 80 38",
    "8": "44 14* 10* 70* 74* 44, 44 04* 08* 88* 84* 44",
    "9": "28 84* 80* 00* 05* 65",
    "A": "08 40 88, 16 76",
    "B": "04 84* 80* 00 08 88* 84* 04",
    "C": "82 80* 00* 08* 88* 86",
    "D": "00 80* 88* 08 00",
    "E": "80 00 08 88, 04 74",
    "F": "80 00 08, 04 74",
    "G": "82 80* 00* 08* 88* 84 44",
    "H": "00 08, 80 88, 04 84",
    "J": "80 88* 08* 06",
    "K": "00 08, 80 05, 33 88",
    "L": "00 08 88",
    "M": "08 00 46 80 88",
    "N": "08 00 88 80",
    "P": "08 00 80* 84* 04",
    "Q": "40 80* 88* 08* 00* 40, 46 88",
    "R": "08 00 80* 84* 04, 44 88",
    "S": "82 80* 00* 03* 85* 88* 08* 06",
    "T": "00 80, 40 48",
    "U": "00 08* 88* 80",
    "V": "00 48 80",
    "W": "00 28 41 68 80",
    "X": "00 88, 80 08",
    "Y": "00 44 80, 44 48",
    "Z": "00 80 08 88",
}
_CELL = (90, 180)  # at which a glyph is made, before it is shrunk
_RADIUS = 34


@functools.cache
def stroked(character: str, weight: int, size: Size) -> np.ndarray:
    """`weight` is from 0 for thin strokes to 3 for those that glare has thickened."""
    thickness = 15 + 3 * weight
    mask = np.zeros(_CELL[::-1], np.uint8)
    for stroke in STROKES[character].split(","):
        words = stroke.split()
        points = np.array([[int(w[0]), int(w[1])] for w in words]) / 8 * np.subtract(_CELL, thickness) + thickness / 2
        path = _rounded(points, [word.endswith("*") for word in words])
        cv2.polylines(mask, [path.round().astype(np.int32)], False, [255], thickness)
    return cv2.resize(mask, size, interpolation=cv2.INTER_AREA)


def _rounded(points: np.ndarray, curved: list[bool]) -> np.ndarray:
    path, t = [], np.linspace(0, 1, 7)[:, None]
    for at, point in enumerate(points):
        if not curved[at]:
            path.append(point)
            continue
        start, end = (
            (points[n] - point) * min(_RADIUS / np.linalg.norm(points[n] - point), 0.5 if curved[n] else 1)
            for n in (at - 1, at + 1)
        )
        path.append(point + (1 - t) ** 2 * start + t**2 * end)
    return np.vstack(path)


@functools.cache
def printed(character: str, font: str, weight: int, size: Size) -> np.ndarray:
    """A font's character, stretched to fill the cell. `weight` is as for `stroked`."""
    page = Image.new("L", (200, 200))
    ImageDraw.Draw(page).text((100, 100), character, 255, ImageFont.truetype(font, 120), anchor="mm")
    mask = cv2.resize(np.asarray(page.crop(page.getbbox())), _CELL, interpolation=cv2.INTER_LINEAR)
    # Narrowing has thinned the upright strokes.
    mask = cv2.dilate(mask, np.ones((1, 1 + weight), np.uint8))
    return cv2.resize(mask, size, interpolation=cv2.INTER_AREA)
