"""Average precision per class from the rows of SSD's DetectionEvaluate."""

import numpy as np

from caffe_nets.data.boxes import by_score
from caffe_nets.metrics.precision_recall import Curve

AP_VERSIONS = {"11point": Curve.eleven_point, "MaxIntegral": Curve.envelope_area, "Integral": Curve.plain_area}


def average_precisions(rows: np.ndarray, version: str) -> dict[int, float]:
    """A class with no true boxes or no detections scores 0."""
    is_total = rows[:, 0] < 0
    is_counted = rows[:, 3:].sum(1) > 0
    totals = rows[is_total]
    detections = rows[~is_total & is_counted]
    scores = {}
    for label in np.unique(totals[:, 1]):
        own = detections[detections[:, 1] == label]
        curve = Curve.from_ranked(own[by_score(own[:, 2]), 3], int(totals[totals[:, 1] == label, 2].sum()))
        scores[int(label)] = AP_VERSIONS[version](curve)
    return scores
