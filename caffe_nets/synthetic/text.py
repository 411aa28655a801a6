"""Pages of random words, with ICDAR's quadrilateral-and-text labels: data for demonstrations and tests."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from caffe_nets.augment.warp import corners_of
from caffe_nets.data.fonts import bundled
from caffe_nets.readers.detection.quads import Drawn, write_quad_set

_CHARACTERS = list("0123456789ABCDEFGHJKLMNPQRSTUVWXYZ")
_FONTS = ("DejaVuSans", "DejaVuSans-Bold", "DejaVuSansMono", "DejaVuSerif")
_LINES, _SPACING, _WIDTH = 6, 40, 560


def write_synthetic_pages(root: Path, count: int, seed: int = 0) -> None:
    """`count` training pages of six lines, and a quarter as many for validation."""
    write_quad_set(root, {"train": count, "val": max(count // 4, 1)}, seed, _page)


def _page(rng: np.random.Generator) -> Drawn:
    page = Image.new("RGB", (_WIDTH, _LINES * _SPACING + 20), tuple(rng.integers(190, 256, 3).tolist()))
    pen, quads, texts = ImageDraw.Draw(page), [], []
    for row in range(_LINES):
        font = ImageFont.truetype(bundled(rng.choice(_FONTS)), int(rng.integers(18, 27)))
        text = " ".join("".join(rng.choice(_CHARACTERS, rng.integers(1, 7))) for _ in range(rng.integers(1, 4)))
        place = int(rng.integers(8, 40)), 10 + row * _SPACING
        pen.text(place, text, tuple(rng.integers(0, 90, 3).tolist()), font)
        quads.append(corners_of(np.add(pen.textbbox(place, text, font), [-3, -4, 3, 4])))
        texts.append(text)
    return np.asarray(page), np.array(quads), texts
