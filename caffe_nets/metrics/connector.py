"""From CTPN's heads to strips, and from strips to lines of text."""

from collections.abc import Sequence

import numpy as np

from caffe_nets.data.boxes import by_score, nms
from caffe_nets.data.strips import STRIDE, Strip, boxes_of
from caffe_nets.proto import pb

_MAX_LOG_HEIGHT = 4  # keeps an untrained head from overflowing


def find_lines(heads: Sequence[np.ndarray], options: pb.CTPNParameter) -> tuple[np.ndarray, np.ndarray]:
    """Quadrilaterals and their scores, best first, from one page's `scores`, `vertical` and `sides`."""
    logits, vertical, sides = heads
    strips = decode_strips(logits, vertical, sides, options.anchor_height, options.strip_threshold)
    return connect(suppress(strips, options.nms_threshold), options)


def decode_strips(
    logits: np.ndarray, vertical: np.ndarray, sides: np.ndarray, heights: Sequence[float], threshold: float
) -> np.ndarray:
    """Those that score over the threshold. The logits are anchors x rows x columns, and the others twice as deep."""
    from scipy.special import expit  # slow to import, and every net imports this module

    passed = (scores := expit(logits)) > threshold
    anchor, row, column = np.nonzero(passed)
    (shift, log_height), (left, right) = (head.reshape(2, *scores.shape)[:, passed] for head in (vertical, sides))
    height, x = np.array(heights)[anchor], (column + 0.5) * STRIDE
    y, half = (row + 0.5) * STRIDE + shift * height, height * np.exp(log_height.clip(max=_MAX_LOG_HEIGHT)) / 2
    return np.column_stack([x, y - half, y + half, x - left * STRIDE, x + right * STRIDE, scores[passed]])


def _by_column(strips: np.ndarray) -> dict[float, np.ndarray]:
    return {x: np.flatnonzero(strips[:, Strip.X] == x) for x in np.unique(strips[:, Strip.X]).tolist()}


def suppress(strips: np.ndarray, threshold: float) -> np.ndarray:
    """Only the strips of one column can overlap."""
    columns = (strips[own] for own in _by_column(strips).values())
    return np.vstack([strips[:0], *(own[nms(boxes_of(own), own[:, Strip.SCORE], threshold)] for own in columns)])


def connect(strips: np.ndarray, options: pb.CTPNParameter) -> tuple[np.ndarray, np.ndarray]:
    """Chains of strips as quadrilaterals, clockwise from the top left, with their mean scores, best first."""
    following, chains = _links(strips, options), []
    for first in np.setdiff1d(np.arange(len(strips)), following).tolist():
        chains.append([first])
        while following[chains[-1][-1]] >= 0:
            chains[-1].append(following[chains[-1][-1]])
    scores = np.array([strips[chain, Strip.SCORE].mean() for chain in chains])
    quads = np.reshape([_fitted(strips[chain]) for chain in chains], (-1, 4, 2))
    kept = (scores >= options.line_threshold) & (quads[:, 1, 0] > quads[:, 0, 0])
    if options.mode == options.H:
        quads = np.where([[0, 0], [1, 0], [1, 1], [0, 1]], quads.max(1, keepdims=True), quads.min(1, keepdims=True))
    order = by_score(scores[kept])
    return quads[kept][order], scores[kept][order]


def _links(strips: np.ndarray, options: pb.CTPNParameter) -> np.ndarray:
    """Each strip's successor, or -1. Nearer columns are tried first, and two strips must be each other's best."""
    following, taken, columns = np.full(len(strips), -1), np.zeros(len(strips), bool), _by_column(strips)
    _, top, bottom, left, right, _ = strips.T
    height, span = bottom - top, max(columns, default=0) - min(columns, default=0)
    for gap in range(STRIDE, int(min(options.max_gap, span)) + 1, STRIDE):
        for x in (x for x in columns if x + gap in columns):
            a, b = columns[x], columns[x + gap]
            a, b = a[following[a] < 0, None], b[~taken[b]]
            if not (a.size and b.size):
                continue
            shared = np.minimum(bottom[a], bottom[b]) - np.maximum(top[a], top[b])
            joins = shared >= options.min_overlap * np.minimum(height[a], height[b])
            joins &= left[b] - right[a] <= options.side_gap
            likeness = joins * shared / (height[a] + height[b] - shared).clip(1e-6)
            best = likeness.argmax(1)
            mutual = (likeness.argmax(0)[best] == np.arange(len(a))) & (likeness.max(1) > 0)
            following[a[mutual, 0]], taken[b[best[mutual]]] = b[best[mutual]], True
    return following


def _fitted(chain: np.ndarray) -> np.ndarray:
    """The rectangle along the least-squares line through the strips' centres, between the ends that they give."""
    x, top, bottom, left, right, _ = chain.T
    y, across = (top + bottom) / 2, x - x.mean()
    slope = across @ y / max(across @ across, 1)
    start, end = (np.array([at, y.mean() + slope * (at - x.mean())]) for at in (left[0], right[-1]))
    down = np.array([-slope, 1]) * (bottom - top).mean() / (1 + slope**2) / 2
    return np.array([start - down, end - down, end + down, start + down])


def reading_order(quads: np.ndarray) -> list[list[int]]:
    """The lines' indices in rows: from the top down, and from left to right, once the page's tilt is taken out."""
    dx, dy = (quads[:, 1] - quads[:, 0]).sum(0)
    level = quads[..., 1] - quads[..., 0] * dy / max(dx, 1)
    left_edges = quads[:, 3] - quads[:, 0]
    middle = level.mean(1)
    height = np.linalg.norm(left_edges, axis=1)
    rows: list[list[int]] = []
    for line in np.argsort(middle, kind="stable").tolist():
        if rows and middle[line] - middle[rows[-1]].mean() < min(height[line], height[rows[-1]].mean()) / 2:
            rows[-1].append(line)
        else:
            rows.append([line])
    return [sorted(row, key=lambda line: quads[line, 0, 0]) for row in rows]
