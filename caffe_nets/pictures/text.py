"""Pictures of what was read, in whatever script the machine has a font for."""

import functools
from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from caffe_nets.data.fonts import bundled, covers, fonts_for
from caffe_nets.files import escape_unprintable

GREEN, RED, BLACK = (0, 130, 0), (0, 0, 210), (0, 0, 0)
_OUTLINE = (80, 255, 80)
_SMALLEST = 112
_MAX_CAPTION_LENGTH = 1000

_loaded = functools.lru_cache(maxsize=64)(ImageFont.truetype)


def caption(text: str, colour: tuple[int, int, int] = BLACK, size: int = 20) -> np.ndarray:
    """On white. Where no font has its characters, they are written as their code points."""
    text = escape_unprintable(text[:_MAX_CAPTION_LENGTH]).replace("\n", " ")
    usual = bundled("DejaVuSans")
    name = usual if covers(usual, text) else next(iter(fonts_for(text)), None)
    if name is None:
        text = "".join(c if covers(usual, c) else f"<U+{ord(c):04X}>" for c in text)
    font = _loaded(name or usual, size)
    strip = Image.new("RGB", (int(font.getlength(text)) + 4, size * 4 // 3 + 1), "white")
    ImageDraw.Draw(strip).text((2, size), text, colour, font, anchor="ls")
    return np.asarray(strip)


def stacked(strips: Sequence[np.ndarray]) -> np.ndarray:
    """One above the other, on white."""
    width = max(strip.shape[1] for strip in strips)
    return np.vstack([np.pad(s, ((0, 0), (0, width - s.shape[1]), (0, 0)), constant_values=255) for s in strips])


def draw_texts(image: np.ndarray, quads: Sequence[np.ndarray], texts: Sequence[str]) -> np.ndarray:
    """Each quadrilateral, with its text above it."""
    picture, (height, width) = image.copy(), image.shape[:2]
    outlines = [np.rint(quad).astype(np.int32) for quad in quads]
    cv2.polylines(picture, outlines, True, _OUTLINE, max(round(max(height, width) / 600), 1), cv2.LINE_AA)
    for quad, text in zip(outlines, texts):
        size = int(np.clip(0.6 * np.linalg.norm(quad[3] - quad[0]), 12, 96))
        strip = caption(text, size=size)[:height, :width]
        rows, columns = strip.shape[:2]
        x, y = np.clip(quad.min(0) - (0, rows + 2), 0, (width - columns, height - rows))
        picture[y : y + rows, x : x + columns] = strip
    return picture


def captioned(image: np.ndarray, text: str, right: bool | None = None) -> np.ndarray:
    """With a line below it, in green or red if it is a right or wrong answer. A tiny image is enlarged."""
    if (zoom := _SMALLEST // max(image.shape[:2])) > 1:
        image = cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_NEAREST)
    return stacked([image, caption(text[:80], {None: BLACK, True: GREEN, False: RED}[right], 13)])
