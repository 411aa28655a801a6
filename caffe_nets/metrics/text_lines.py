"""Precision, recall and F-measure of text lines, by the rules of ICDAR 2015."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from caffe_nets.data.boxes import intersection
from caffe_nets.data.sample import bounds

IOU_THRESHOLD = 0.5
_IGNORED_SHARE = 0.5  # of a detection, inside one ignored region


@dataclass(frozen=True)
class Page:
    found: np.ndarray  # quadrilaterals, best first
    true: np.ndarray
    ignored: np.ndarray  # per true line
    missed: np.ndarray
    right: np.ndarray  # per detection; one on an ignored region is neither right nor wrong
    wrong: np.ndarray


def _area(points: np.ndarray) -> np.ndarray:
    x, y = points[..., 0], points[..., 1]
    return np.asarray(np.abs((x * np.roll(y, -1, -1) - y * np.roll(x, -1, -1)).sum(-1)) / 2)


def shared_area(convex: np.ndarray, polygon: np.ndarray) -> float:
    """`convex` is clockwise. The polygon is cut by each of its sides in turn."""
    points = polygon.tolist()
    for (x, y), (dx, dy) in zip(convex.tolist(), (np.roll(convex, -1, 0) - convex).tolist()):
        corners, points = [(px, py, dx * (py - y) - dy * (px - x)) for px, py in points], []
        for (ax, ay, a), (bx, by, b) in zip(corners, corners[1:] + corners[:1]):
            if a >= 0:
                points.append((ax, ay))
            if a * b < 0:
                points.append((ax + (bx - ax) * a / (a - b), ay + (by - ay) * a / (a - b)))
    return float(_area(np.reshape(points, (-1, 2))))


def judge_lines(found: np.ndarray, true: np.ndarray, ignored: np.ndarray) -> Page:
    """Each true line takes the first free detection whose IoU with it is over the threshold."""
    found, true = found.astype(float), true.astype(float)
    shared = intersection(bounds(found), bounds(true))
    for k, line in np.argwhere(shared > 0):
        shared[k, line] = shared_area(found[k], true[line])
    own = _area(found)[:, None]
    matches = shared > IOU_THRESHOLD * (own + _area(true) - shared)
    free, missed = ~(shared[:, ignored] > _IGNORED_SHARE * own).any(1), ~ignored
    counted = free.copy()
    for line, k in np.argwhere(matches.T):
        if missed[line] and free[k]:
            missed[line] = free[k] = False
    return Page(found, true, ignored, missed, counted & ~free, free)


def line_scores(pages: Sequence[Page]) -> dict[str, float]:
    """Over the lines of all pages together."""
    right, wrong, missed = (
        sum(int(getattr(page, kind).sum()) for page in pages) for kind in ("right", "wrong", "missed")
    )
    return {
        "f_measure": 2 * right / max(2 * right + wrong + missed, 1),
        "precision": right / max(right + wrong, 1),
        "recall": right / max(right + missed, 1),
    }
