"""Random erasing (Zhong et al., 2017)."""

from collections.abc import Sequence

import numpy as np

_AREA = (0.02, 0.4)  # of the image
_LEAST_ASPECT = 0.3


def erase(image: np.ndarray, fill: Sequence[float], rng: np.random.Generator) -> np.ndarray:
    """A copy with one rectangle filled."""
    limit = np.array(image.shape[:2])
    area, aspect = rng.uniform(*_AREA) * limit.prod(), _LEAST_ASPECT ** rng.uniform(-1, 1)
    extent = np.sqrt([area * aspect, area / aspect]).astype(int).clip(1, limit)
    top, left = rng.integers(limit - extent + 1)
    erased = image.copy()
    erased[top : top + extent[0], left : left + extent[1]] = np.round(fill)
    return erased
