"""How far the corners of detections are from the true ones."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from caffe_nets.metrics.detection import Judged


def corner_errors(image: Judged) -> tuple[np.ndarray, np.ndarray]:
    """Per detection, the mean distance of its corners from its object's: in pixels, and over that object's diagonal.

    Both are NaN unless the detection is right and both have corners. The diagonal is the mean of the two.
    """
    true = np.full((len(image.right), 4, 2), np.nan)
    matched_indices = image.closest[image.right]
    matched_corners = image.true.corners[matched_indices]
    true[image.right] = matched_corners
    offsets = image.found.objects.corners - true
    pixels = np.linalg.norm(offsets, axis=2).mean(1)
    return pixels, pixels / np.linalg.norm(true[:, :2] - true[:, 2:], axis=2).mean(1).clip(1)


def corner_scores(images: Sequence[Judged]) -> dict[str, Any] | None:
    """Over the objects that were found, at any score. None where no corners can be compared."""
    errors = np.hstack([np.zeros((2, 0)), *map(corner_errors, images)])
    pixels, shares = errors[:, np.isfinite(errors[0])]
    if not len(pixels):
        return None
    return {
        "mean": float(shares.mean()),
        "median": float(np.median(shares)),
        "percentile_95": float(np.percentile(shares, 95)),
        "mean_pixels": float(pixels.mean()),
        "objects": len(pixels),
    }
