"""Generated Chinese licence plates of one row, for the provinces and kinds that photos of one city lack."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from caffe_nets.augment.warp import corners_of
from caffe_nets.data.fonts import bundled, fonts_for
from caffe_nets.data.images import write_image
from caffe_nets.errors import UserError
from caffe_nets.files import write_bytes
from caffe_nets.log import log
from caffe_nets.readers.text.plate_numbers import DIGITS, LETTERS, PROVINCES, SUFFIXES
from caffe_nets.synthetic.plate_glyphs import printed, stroked

_NO_FONT = (
    "No font on this machine has the Chinese characters of plates. Install one (fonts-noto-cjk on Debian and Ubuntu), "
    "or download Noto Sans SC from fonts.google.com into ~/.fonts."
)

Colour = tuple[int, int, int]
_WHITE, _BLACK, _BLUE, _YELLOW = (235, 235, 235), (25, 25, 25), (190, 75, 20), (30, 185, 230)
_GREEN, _PALE_GREEN = (120, 205, 70), (225, 235, 215)
# The ink, and the ground at the top and at the bottom.
_COLOURS: dict[str, tuple[Colour, Colour, Colour]] = {
    "blue": (_WHITE, _BLUE, _BLUE),
    "green": (_BLACK, _PALE_GREEN, _GREEN),
    "yellow": (_BLACK, _YELLOW, _YELLOW),
    "white": (_BLACK, _WHITE, _WHITE),
    "black": (_WHITE, _BLACK, _BLACK),
}
_KINDS = ["blue"] * 11 + ["green"] * 5 + ["yellow"] * 2 + ["white", "black"]

# In pixels of 2.5 mm. By the number of characters: the plate's width, and each character's left edge.
_LAYOUTS = {7: (176, (6, 29, 60, 83, 106, 129, 152)), 8: (192, (6, 28, 65, 85, 106, 127, 148, 168))}
_HEIGHT, _TOP, _CELL, _AROUND = 56, 10, (18, 36), 12


@dataclass(frozen=True)
class PlateDrawer:
    fonts: Sequence[str]  # with none, the Chinese characters are left out

    @classmethod
    def with_chinese(cls, given: Sequence[str] = ()) -> Self:
        """From these font files, or else the system's."""
        if not (fonts := fonts_for(PROVINCES + SUFFIXES, given)):
            raise UserError(f"{_NO_FONT} The option `fonts` names a file elsewhere; `drawn_plates: 0` does without.")
        return cls(fonts)

    def __call__(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, str]:
        """A picture, the plate's corners in it, and its text."""
        kind = _pick(_KINDS, rng)
        text = _number(kind, rng)
        width, lefts = _LAYOUTS[len(text)]
        ink = np.zeros((_HEIGHT, width), np.uint8)
        weight, font = int(rng.integers(4)), _pick(self.fonts or [bundled("DejaVuSans")], rng)
        in_font = rng.random() < (0.5 if kind == "green" else 0.1)  # green plates have lettering of another design
        for character, left in zip(text, lefts):
            cell = ink[_TOP : _TOP + _CELL[1], left : left + _CELL[0]]
            if character.isascii() and (not in_font or character in "1JQ"):
                cell[:] = stroked(character, weight, _CELL)
            elif character.isascii() or self.fonts:
                cell[:] = printed(character, font, weight, _CELL)
        _add_fittings(ink, (lefts[1] + _CELL[0] + lefts[2]) // 2, kind == "green", rng)
        picture = _photographed(ink, _COLOURS[kind], rng)
        quad = corners_of((_AROUND, _AROUND, _AROUND + width, _AROUND + _HEIGHT))
        return picture, quad, "".join(character for character in text if self.fonts or character.isascii())


def _pick(choices: Sequence[str], rng: np.random.Generator) -> str:
    return choices[int(rng.random() * len(choices))]


def _number(kind: str, rng: np.random.Generator) -> str:
    start = _pick(PROVINCES, rng) + _pick(LETTERS, rng)
    serial = "".join(_pick(DIGITS if rng.random() < 0.6 else LETTERS, rng) for _ in range(6))
    if kind == "green":
        return start + serial
    suffix = _pick({"yellow": ("", "学", "挂"), "white": ("警",), "black": ("港", "澳", "领")}.get(kind, ("",)), rng)
    return (start + serial)[: 7 - len(suffix)] + suffix


def _add_fittings(ink: np.ndarray, gap: int, emblem: bool, rng: np.random.Generator) -> None:
    """The rim, the mark after the second character, and screws."""
    height, width = ink.shape
    cv2.rectangle(ink, (1, 1), (width - 2, height - 2), [rng.uniform(60, 255)], int(rng.integers(1, 3)))
    cv2.circle(ink, (gap, height // 2), 6 if emblem else 2, [rng.uniform(60, 160 if emblem else 255)], cv2.FILLED)
    for x in (width // 4, 3 * width // 4):
        for y in (6, height - 7):
            cv2.circle(ink, (x, y), int(rng.integers(1, 5)), [rng.uniform(0, 255)], cv2.FILLED)


def _photographed(ink: np.ndarray, colours: Sequence[Colour], rng: np.random.Generator) -> np.ndarray:
    """On a car, in some light, through a poor camera."""
    height, width = ink.shape
    size = width + 2 * _AROUND, height + 2 * _AROUND
    pen, top, bottom = (np.array(colours) + rng.normal(0, 18, 3)).clip(0, 255).astype(np.uint8)
    ground = cv2.resize(np.array([[top], [bottom], [bottom]]), (width, height))
    share = ink * np.float32(1 / 255)
    picture = cv2.resize((rng.uniform(0, 220, (3, 2, 1)) + rng.uniform(0, 35, 3)).astype(np.uint8), size)
    picture[_AROUND:-_AROUND, _AROUND:-_AROUND] = cv2.blendLinear(
        cv2.resize(pen[None, None], (width, height)), ground, share, 1 - share
    )
    picture = cv2.GaussianBlur(picture, (7, 7), rng.uniform(0.6, 1.7))
    gain = rng.uniform(0.3, 1.4)
    light = (rng.uniform(0.8, 1.2, (2, 3, 1)) * rng.uniform(0.85, 1.15, 3) * gain * 100).astype(np.uint8)
    haze = rng.random() * 150 * max(1.1 - gain, 0)
    picture = cv2.convertScaleAbs(cv2.multiply(picture, cv2.resize(light, size), scale=0.01), beta=haze)
    coded = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(20, 80))])[1]
    return np.asarray(cv2.imdecode(coded, cv2.IMREAD_COLOR))


def write_synthetic_plates(root: Path, count: int, seed: int = 0) -> None:
    """`count` training crops and a quarter as many for validation, with a list of each."""
    if not (fonts := fonts_for(PROVINCES + SUFFIXES)):
        log.warning(f"{_NO_FONT} These plates are drawn with their letters and digits only.")
    for number, (split, plates) in enumerate((("train", count), ("val", max(count // 4, 1)))):
        lines = []
        for index in range(plates):
            picture, _, text = PlateDrawer(fonts)(np.random.default_rng([seed, number, index]))
            write_image(root / (name := f"{split}/{index:05d}.png"), picture[_AROUND:-_AROUND, _AROUND:-_AROUND])
            lines.append(f"{name}\t{text}\n")
        write_bytes(root / f"{split}.txt", "".join(lines).encode())
