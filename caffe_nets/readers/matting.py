"""Telling a product from the background of its photo."""

import cv2
import numpy as np

_BORDER = 0.03  # of the shorter side: the rim from which the background is learned
_LEAST_CONTRAST = 4  # grey levels; JPEG rings about this much around a product on white
_PLAIN = 12  # a background that strays further from a smooth surface is not plain
_LUMA = np.array([0.114, 0.587, 0.299], np.float32)
_HALO = 4  # pixels
_SMALL_PART = 0.1  # of the largest part: anything smaller is dirt


def _from_background(image: np.ndarray) -> tuple[np.ndarray, float]:
    """How far each pixel is from a smooth surface through the rim, and how far the rim itself is."""
    height, width = image.shape[:2]
    y, x = np.mgrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j].astype(np.float32)
    terms, margin = np.dstack([x**0, x, y, x * y, x * x + y * y]), max(round(_BORDER * min(height, width)), 1)
    rim = np.ones((height, width), bool)
    rim[margin:-margin, margin:-margin] = False
    places, colours = terms[rim], image[rim].astype(np.float32)
    apart = np.abs(colours - np.median(colours, 0)).max(1)
    for _ in range(3):  # the product may touch the rim
        near = apart <= 3 * np.median(apart) + 1
        surface = np.linalg.lstsq(places[near], colours[near], rcond=None)[0]
        apart = np.abs(colours - places @ surface).max(1)
    difference = image - terms @ surface
    # JPEG smears colour much further than brightness.
    return np.maximum(np.abs(difference @ _LUMA), np.abs(difference).max(2) / 3), float(np.median(apart))


def _solid(mask: np.ndarray) -> np.ndarray:
    """With gaps in the outline closed, holes filled and specks dropped."""
    from scipy import ndimage  # slow to import, and every builder imports this module

    reach = max(round(max(mask.shape) / 100), 1)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * reach + 1,) * 2)
    closed = cv2.morphologyEx(np.pad(mask, 2 * reach).astype(np.uint8), cv2.MORPH_CLOSE, disc)
    filled = ndimage.binary_fill_holes(closed[2 * reach : -2 * reach, 2 * reach : -2 * reach])
    parts, _ = ndimage.label(ndimage.binary_opening(filled))
    areas = np.bincount(parts.ravel())
    areas[0] = 0
    return np.asarray((areas > _SMALL_PART * areas.max())[parts])


def _without_halo(mask: np.ndarray, distance: np.ndarray) -> np.ndarray:
    """Blur and JPEG leave a faint fringe beside a strong edge."""
    from scipy import ndimage

    faint = distance < 0.3 * ndimage.maximum_filter(distance, 2 * _HALO + 1)
    return _solid(ndimage.binary_erosion(mask, iterations=_HALO, mask=faint))


def remove_background(image: np.ndarray, box: np.ndarray | None = None) -> np.ndarray | None:
    """The product's mask, within its box if that is known. None if the background is not plain and there is no box."""
    inside = np.zeros(image.shape[:2], bool)
    left, top, right, bottom = (0, 0, *image.shape[1::-1]) if box is None else np.rint(box).astype(int).tolist()
    inside[top:bottom, left:right] = True
    margin = max(right - left, bottom - top) // 10 + 2
    around = np.s_[max(top - margin, 0) : bottom + margin, max(left - margin, 0) : right + margin]
    distance, noise = _from_background(image[around])
    if noise <= _PLAIN:
        found = distance > _LEAST_CONTRAST + 3 * noise
    elif inside[around].all() or not inside.any():
        return None
    else:
        labels = np.where(inside[around], cv2.GC_PR_FGD, cv2.GC_BGD).astype(np.uint8)
        cv2.setRNGSeed(0)
        cv2.grabCut(image[around], labels, (0, 0, 0, 0), np.zeros((1, 65)), np.zeros((1, 65)), 3, cv2.GC_INIT_WITH_MASK)
        found = labels == cv2.GC_PR_FGD
    inside[around] &= _without_halo(_solid(found & inside[around]), distance)
    return inside
