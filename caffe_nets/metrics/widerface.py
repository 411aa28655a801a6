"""The WIDER FACE benchmark's average precision."""

from dataclasses import dataclass

import numpy as np

from caffe_nets.data.boxes import by_score, iou, match
from caffe_nets.metrics.precision_recall import Curve

IOU_THRESHOLD = 0.5
SCORE_THRESHOLDS = 1000
UNGRADED = "all"  # the one subset of a data set that has no levels of difficulty


@dataclass(frozen=True)
class Faces:
    """The true faces of one image."""

    boxes: np.ndarray
    counted: dict[str, np.ndarray]  # by subset, which of the boxes belong to it


def widerface_curves(predictions: dict[str, np.ndarray], truth: dict[str, Faces]) -> dict[str, Curve]:
    """One curve per subset. Predictions are rows of x1, y1, x2, y2, score; an absent image has none.

    A detection on a face outside the subset is neither right nor wrong, and a second detection on a
    counted face is wrong. As in the official tool, images that have no face at all are passed over.
    """
    subsets = list(next(iter(truth.values())).counted)
    scores = np.concatenate([[], *(predictions[key][:, 4] for key in truth if key in predictions)])
    low, high = (scores.min(), scores.max()) if len(scores) else (0, 0)
    # The official tool scales scores to [0, 1] and tests them against 0.999, 0.998, ..., 0.
    rising = 1 - np.arange(SCORE_THRESHOLDS, 0, -1) / SCORE_THRESHOLDS

    steps, found, proposed = [np.zeros(0, int)], [np.zeros((len(subsets), 0))], [np.zeros((len(subsets), 0))]
    for key, faces in truth.items():
        rows = predictions.get(key)
        if rows is None or not len(rows) or not len(faces.boxes):
            continue
        rows = rows[by_score(rows[:, 4])]
        closest, first = match(iou(rows, faces.boxes, plus=1), IOU_THRESHOLD)
        counted = np.stack([faces.counted[subset] for subset in subsets])[:, closest]
        scaled = (rows[:, 4] - low) / ((high - low) or 1)
        steps.append(SCORE_THRESHOLDS - np.searchsorted(rising, scaled, side="right"))
        found.append(counted & first)
        proposed.append(counted | (closest < 0))

    step = np.concatenate(steps)
    return {
        subset: Curve.from_counts(
            np.bincount(step, hits, SCORE_THRESHOLDS).cumsum(),
            np.bincount(step, tries, SCORE_THRESHOLDS).cumsum(),
            total=sum(int(faces.counted[subset].sum()) for faces in truth.values()),
        )
        for subset, hits, tries in zip(subsets, np.hstack(found), np.hstack(proposed))
    }
