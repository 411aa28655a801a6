"""Anchors that fit a data set's boxes."""

import numpy as np

from caffe_nets.data.boxes import iou

_ROUNDS = 100
_DRAWS = 5000


def fit_anchors(sizes: np.ndarray, count: int) -> np.ndarray:
    """k-means with 1 - IoU as the distance, on widths and heights. Returns them from the smallest up.

    The boxes are first zoomed at random, as training will zoom them, which also lets a few stand for many.
    """
    rng = np.random.default_rng(0)
    drawn = sizes[rng.integers(len(sizes), size=_DRAWS)] * 2 ** rng.uniform(-0.8, 0.4, (_DRAWS, 1))
    boxes = np.hstack([np.zeros_like(drawn), drawn.clip(2)])
    boxes = boxes[np.argsort(drawn.prod(1))]
    centres = np.array([part.mean(0) for part in np.array_split(boxes, count)])
    for _ in range(_ROUNDS):
        closest, before = iou(boxes, centres).argmax(1), centres
        centres = np.array(
            [np.median(boxes[closest == k], 0) if (closest == k).any() else old for k, old in enumerate(before)]
        )
        if np.array_equal(centres, before):
            break
    return centres[np.argsort(centres[:, 2:].prod(1)), 2:].round(1)
