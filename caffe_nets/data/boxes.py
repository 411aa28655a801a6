"""Overlap and suppression of boxes given as rows of x1, y1, x2, y2."""

import cv2
import numpy as np


def area(boxes: np.ndarray, plus: float = 0) -> np.ndarray:
    """`plus` is 1 under the convention that both edges are pixels of the box."""
    return (boxes[:, 2:4] - boxes[:, :2] + plus).clip(0).prod(1)


def intersection(a: np.ndarray, b: np.ndarray, plus: float = 0) -> np.ndarray:
    """len(a) x len(b) shared areas."""
    a_left, a_top, a_right, a_bottom = a.T[:4, :, None]
    b_left, b_top, b_right, b_bottom = b.T[:4]
    width = np.minimum(a_right, b_right) - np.maximum(a_left, b_left) + plus
    height = np.minimum(a_bottom, b_bottom) - np.maximum(a_top, b_top) + plus
    return np.maximum(width, 0) * np.maximum(height, 0)


def iou(a: np.ndarray, b: np.ndarray, plus: float = 0) -> np.ndarray:
    shared = intersection(a, b, plus)
    return shared / np.maximum(area(a, plus)[:, None] + area(b, plus) - shared, 1e-30)


def by_score(scores: np.ndarray) -> np.ndarray:
    """Indices from the highest score down; equal scores keep their order."""
    return np.argsort(-scores, kind="stable")


def nms(boxes: np.ndarray, scores: np.ndarray, threshold: float, eta: float = 1, keep: int | None = None) -> np.ndarray:
    """Indices that survive greedy suppression at IoU > threshold, best first: all, or the first `keep`.

    With eta < 1, the threshold shrinks by that factor after each kept box while it is above 0.5.
    """
    order = by_score(scores)
    corners = boxes[order, :4].astype(float)
    top_left = corners[:, :2]
    sizes = (corners[:, 2:] - top_left).clip(0)
    rectangles = np.hstack([top_left, sizes])
    ranks = np.arange(len(order), 0, -1, dtype=np.float32)  # OpenCV takes only positive scores
    # The time is quadratic, and whether a box survives depends only on better ones, so try the best first.
    for count in (2 * keep, len(order)) if keep and 3 * keep < len(order) else (len(order),):
        kept = cv2.dnn.NMSBoxes(rectangles[:count], ranks[:count], 0, threshold, eta)  # type: ignore[arg-type]
        if keep and len(kept) >= keep:
            break
    return order[np.asarray(kept, int)[:keep]]


def match(overlaps: np.ndarray, threshold: float) -> tuple[np.ndarray, np.ndarray]:
    """Pair detections (rows, best first) with true boxes (columns), as Pascal VOC does.

    Returns each detection's closest box, or -1 below the threshold, and whether it is the first on it.
    """
    closest, first = np.full(len(overlaps), -1), np.zeros(len(overlaps), bool)
    if overlaps.size:
        closest = np.where(overlaps.max(1) >= threshold, overlaps.argmax(1), -1)
        first[np.unique(closest, return_index=True)[1]] = True
    return closest, first & (closest >= 0)
