"""The checkout scores per level of clutter and pooled, also of another detector's result file. Needs no PyTorch."""

from collections.abc import Sequence
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from caffe_nets.data.label_text import read_label_text
from caffe_nets.errors import UserError
from caffe_nets.files import PathLike
from caffe_nets.metrics.checkout import count_scores, counting_threshold, counts, crossed_thresholds
from caffe_nets.metrics.coco import coco_scores
from caffe_nets.metrics.detection import Judged, class_curves, judge, mean_ap, true_counts
from caffe_nets.readers.detection.coco import CocoFile, read_coco_file, read_coco_results
from caffe_nets.synthetic.checkout_scenes import LEVELS

COLUMNS = {"cacc": "cAcc", "acd": "ACD", "mccd": "mCCD", "mciou": "mCIoU", "map50": "mAP50", "coco_map": "COCO mAP"}


def choose_thresholds(
    images: Sequence[Judged], levels: Sequence[str], given: float | None, validation: Sequence[Judged]
) -> tuple[np.ndarray, str]:
    """One for each image, which that image had no part in choosing, and in words where they come from."""
    if given is not None:
        if not 0 <= given <= 1:
            raise UserError(f"A threshold is a score from 0 to 1, not {given}.")
        return np.full(len(images), given), f"{given:g}, as given"
    if validation:
        best = counting_threshold(validation)
        return np.full(len(images), best), f"{best:g}, the best on {len(validation):,} validation images"
    crossed = crossed_thresholds(images, levels)
    values = " and ".join(f"{value:g}" for value in np.unique(crossed))
    return crossed, f"{values}: with no other validation images, each half of these took the best for the other half"


def _scores(images: Sequence[Judged], thresholds: np.ndarray, classes: Sequence[str]) -> dict[str, Any]:
    predicted, true = counts(images, thresholds, len(classes))
    return count_scores(predicted, true) | {
        "map50": mean_ap(class_curves(images)) if true.any() else None,
        "coco_map": coco_scores(images, len(classes))["ap"],
        "images": len(images),
        "images_without_detections": int((~predicted.any(1)).sum()),
        "classes_without_objects": list(compress(classes, true.sum(0) == 0)),
    }


def checkout_scores(
    images: Sequence[Judged], levels: Sequence[str], thresholds: np.ndarray, classes: Sequence[str]
) -> dict[str, Any]:
    """An image with no level is in the pooled scores only."""
    named = {name: np.array(levels) == name for name in [*LEVELS, *sorted(set(levels))] if name and name in levels}
    predicted, true = counts(images, thresholds, len(classes))
    tallies = zip(classes, *(table.sum(0).tolist() for table in (true, predicted, np.abs(predicted - true))))
    return _scores(images, thresholds, classes) | {
        "levels": {name: _scores(list(compress(images, own)), thresholds[own], classes) for name, own in named.items()},
        "classes": {name: dict(zip(("objects", "counted", "miscounted"), tally)) for name, *tally in tallies},
        "thresholds": np.unique(thresholds).tolist(),
    }


def table(rows: Sequence[tuple[str, dict[str, Any]]]) -> list[str]:
    width = max(len(name) for name, _ in rows)
    lines = [f"  {'':{width}}  images" + "".join(f"{title:>10}" for title in COLUMNS.values())]
    for name, scores in rows:
        cells = ("-" if scores[key] is None else f"{scores[key]:.3f}" for key in COLUMNS)
        lines.append(f"  {name:{width}} {scores['images']:>7,}" + "".join(f"{cell:>10}" for cell in cells))
    return lines


def describe_scores(result: dict[str, Any]) -> str:
    rows, protocol = [*result["levels"].items(), ("pooled", result)], result["protocol"]
    lines = [protocol["summary"], *table(rows), f"Items are counted from a score of {protocol['threshold']}."]
    if empty := result["images_without_detections"]:
        lines.append(f"Images in which nothing is counted, which are scored like the rest: {empty:,}")
    everywhere = result["classes_without_objects"]
    for name, scores in rows:
        if absent := [x for x in scores["classes_without_objects"] if scores is result or x not in everywhere]:
            shown = ", ".join(absent[:10]) + f" and {len(absent) - 10} more" * (len(absent) > 10)
            lines.append(f"Not in the {name} means, having no objects there: {shown}")
    return "\n".join(lines)


def _judged(results: PathLike, labels: PathLike, *, encoding: str) -> tuple[list[Judged], CocoFile]:
    truth = read_coco_file(Path(labels), read_label_text(labels, encoding))
    detections = read_coco_results(Path(results), truth, encoding)
    images = [judge(found, entry.objects, entry.matching_rule) for found, entry in zip(detections, truth.entries)]
    if not true_counts(images):
        raise UserError(f"{labels} has no boxes to score against.")
    return images, truth


def score_results(
    results: PathLike,
    labels: PathLike,
    threshold: float | None = None,
    validation: Sequence[PathLike] = (),
    encoding: str = "",
) -> dict[str, Any]:
    """Of a COCO result file against COCO labels. `validation` is two such files, on which the threshold is chosen."""
    images, truth = _judged(results, labels, encoding=encoding)
    others: list[Judged] = []
    if validation:
        others, their = _judged(*validation, encoding=encoding)
        scored = {(entry.path, entry.objects.boxes.tobytes()) for entry in truth.entries}
        if both := [x.path for x in their.entries if len(x.objects) and (x.path, x.objects.boxes.tobytes()) in scored]:
            raise UserError(f"{both[0]} is both scored and in {their.path}. Choose the threshold on other images.")
    levels = [entry.level for entry in truth.entries]
    thresholds, origin = choose_thresholds(images, levels, threshold, others)
    protocol = {"summary": f"{results} on the {len(images):,} images of {labels}", "threshold": origin}
    return checkout_scores(images, levels, thresholds, truth.classes) | {"protocol": protocol}
