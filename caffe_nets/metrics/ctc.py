"""Decoding the output of a CTC net, given as steps x classes probabilities."""

from collections.abc import Sequence

import numpy as np


def best_path(probabilities: np.ndarray, blank: int) -> tuple[np.ndarray, float]:
    """The likeliest class of each step, less repeats and blanks, and the peak probability of the weakest of them."""
    best = probabilities.argmax(1)
    starts = np.flatnonzero(np.diff(best, prepend=-1))
    peaks, kept = np.maximum.reduceat(probabilities.max(1), starts), best[starts] != blank
    return best[starts][kept], float(peaks[kept].min()) if kept.any() else 0.0


def stitched(windows: Sequence[np.ndarray], hop: int, blank: int) -> np.ndarray:
    """One sequence from overlapping windows that start `hop` steps apart.

    Each seam is where both windows are surest of a blank, in the middle half of what they share.
    """
    whole = windows[0]
    for number, window in enumerate(windows[1:], 1):
        start = number * hop
        shared = len(whole) - start
        middle = np.arange(shared // 4, shared - shared // 4)
        seam = middle[(whole[start + middle, blank] * window[middle, blank]).argmax()]
        whole = np.vstack([whole[: start + seam], window[seam:]])
    return whole
