"""Lines of text as CTPN sees them: upright strips on a grid of columns."""

import enum

import numpy as np

from caffe_nets.data.sample import Objects

STRIDE = 16  # the width of a strip, and the distance between anchors
REACH = 32  # how far from its centre a strip tells where its line ends

_SLIVER = 4  # pixels of a column, in which too little of a line shows to be learned


class Strip(enum.IntEnum):
    """The values of a strip, in pixels."""

    X = 0  # the centre of its column
    TOP = 1
    BOTTOM = 2
    LEFT = 3  # where its line starts and ends, as far as REACH
    RIGHT = 4
    SCORE = 5  # of a label: 1 if it is learned, and 0 if it is ignored


def quads_of(objects: Objects) -> np.ndarray:
    """n x 4 x 2: the labelled corners, or else those of the boxes."""
    upright = objects.boxes[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
    return np.where(np.isfinite(objects.corners), objects.corners, upright)


def _from_the_left(quads: np.ndarray) -> np.ndarray:
    """Clockwise quadrilaterals, each started at the corner that makes its first side point most nearly right."""
    sides = np.roll(quads, -1, 1) - quads
    axes = sides - np.roll(sides, 2, 1)
    first = (axes[..., 0] / np.linalg.norm(axes, axis=2).clip(1e-6)).argmax(1)
    return np.take_along_axis(quads, (first[:, None, None] + np.arange(4)[:, None]) % 4, 1)


def axes_of(quads: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The middles of the left and right sides as n x 2 each, and how thick the line is there, straight down."""
    a, b, c, d = _from_the_left(quads).swapaxes(0, 1)
    start, end, sides = (a + d) / 2, (b + c) / 2, np.stack([d - a, c - b], 1)
    slope = (end - start)[:, 1:] / (end - start)[:, :1].clip(1e-6)
    return start, end, np.abs(sides[..., 1] - slope * sides[..., 0])


def cut_strips(quads: np.ndarray, ignored: np.ndarray, columns: int) -> np.ndarray:
    """One strip for each line in each of the first `columns` that it reaches, in order of column."""
    start, end, thickness = axes_of(quads)
    left, right, centres = start[:, 0], end[:, 0], (np.arange(columns) + 0.5) * STRIDE
    column_left = centres[:, None] - STRIDE / 2
    column_right = centres[:, None] + STRIDE / 2
    covered = np.minimum(right, column_right) - np.maximum(left, column_left)
    column, line = np.nonzero((covered > 0) & (thickness.sum(1) > 0))
    x, left, right = centres[column], left[line], right[line]
    along = (x - left) / (right - left)
    y = start[line, 1] + along * (end - start)[line, 1]
    half = (thickness[line, 0] + along.clip(0, 1) * np.diff(thickness)[line, 0]) / 2
    learned = ~ignored[line] & (covered[column, line] >= np.minimum(_SLIVER, (right - left) / 2))
    return np.column_stack([x, y - half, y + half, np.maximum(left, x - REACH), np.minimum(right, x + REACH), learned])


def boxes_of(strips: np.ndarray) -> np.ndarray:
    x = strips[:, Strip.X]
    return np.column_stack([x - STRIDE / 2, strips[:, Strip.TOP], x + STRIDE / 2, strips[:, Strip.BOTTOM]])
