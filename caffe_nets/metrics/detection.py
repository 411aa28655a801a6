"""Scoring detections against true boxes, class by class, as Pascal VOC does."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from caffe_nets.data.boxes import area, by_score, intersection, iou, match
from caffe_nets.metrics.precision_recall import Curve

if TYPE_CHECKING:
    from caffe_nets.data.detections import Detections
    from caffe_nets.data.sample import MatchingRule, Objects

IOU_THRESHOLD = 0.5


@dataclass(frozen=True)
class Judged:
    """One image. A detection on a difficult object is neither right nor wrong."""

    found: Detections  # best first
    true: Objects
    right: np.ndarray  # per detection
    wrong: np.ndarray
    closest: np.ndarray  # the true box that it lies on, or -1


def judge(found: Detections, true: Objects, rule: MatchingRule = "plain") -> Judged:
    """Match boxes that are in pixels of the source image.

    Under the `rule` "voc", both edges are pixels of a box, as in the devkit. Under "coco", difficult objects are
    crowds: a detection that matches no other object is ignored if half of it is inside one.
    """
    found = found[by_score(found.scores)]
    boxes = found.objects.boxes
    same_class = found.objects.classes[:, None] == true.classes
    is_crowd = true.difficult & (rule == "coco")
    overlaps = iou(boxes, true.boxes, plus=int(rule == "voc")) * (same_class & ~is_crowd)
    closest, first = match(overlaps, IOU_THRESHOLD)
    counted = ~np.append(true.difficult, False)[closest]
    if is_crowd.any():
        inside = intersection(boxes, true.boxes) >= IOU_THRESHOLD * area(boxes)[:, None]
        counted &= first | ~(inside & same_class & is_crowd).any(1)
    return Judged(found, true, counted & first, counted & ~first, closest)


def _ranked(images: Sequence[Judged]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The class, score and rightness of every counted detection, best first."""
    columns = [(x.found.objects.classes, x.found.scores, x.right) for x in images]
    rows_per_image = [np.column_stack(c)[x.right | x.wrong] for c, x in zip(columns, images)]
    table = np.vstack([np.zeros((0, 3)), *rows_per_image])
    classes, scores, right = table[by_score(table[:, 1])].T
    return classes, scores, right


def true_counts(images: Sequence[Judged]) -> dict[int, int]:
    labels_per_image = [image.true.classes[~image.true.difficult] for image in images]
    labels = np.concatenate([np.zeros(0, int), *labels_per_image])
    return dict(zip(*(values.tolist() for values in np.unique(labels, return_counts=True))))


def class_curves(images: Sequence[Judged]) -> dict[int, Curve]:
    """For the classes that have a true box."""
    classes, _, right = _ranked(images)
    return {label: Curve.from_ranked(right[classes == label], total) for label, total in true_counts(images).items()}


def mean_ap(curves: dict[int, Curve], eleven_point: bool = False) -> float:
    scores = [curve.eleven_point() if eleven_point else curve.envelope_area() for curve in curves.values()]
    return float(np.mean(scores)) if scores else 0.0


@dataclass(frozen=True)
class OperatingPoint:
    threshold: float
    precision: float
    recall: float
    f1: float


def best_threshold(images: Sequence[Judged]) -> OperatingPoint:
    """The score from which to keep detections for the highest F1 over all classes."""
    _, scores, right = _ranked(images)
    if not right.any():
        return OperatingPoint(0.5, 0, 0, 0)
    curve = Curve.from_ranked(right, sum(true_counts(images).values()))
    f1 = 2 * curve.precision * curve.recall / np.maximum(curve.precision + curve.recall, 1e-30)
    following = np.append(scores[1:], scores[-1])
    score_drops = scores[1:] < scores[:-1]
    is_separable = np.append(score_drops, True)  # no threshold separates equal scores
    at = int((f1 * is_separable).argmax())
    return OperatingPoint(*(float(x[at]) for x in ((scores + following) / 2, curve.precision, curve.recall, f1)))
