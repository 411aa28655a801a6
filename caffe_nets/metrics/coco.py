"""COCO's average precision, computed by pycocotools."""

import contextlib
import io
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from caffe_nets.data.boxes import area
from caffe_nets.metrics.detection import Judged

_NAMES = ("ap", "ap50", "ap75", "ap_small", "ap_medium", "ap_large")


def _create_index(annotations: list[dict[str, Any]], image_ids: list[int]) -> Any:
    from pycocotools.coco import COCO

    index = COCO()
    index.dataset = {
        "images": [{"id": image_id} for image_id in image_ids],
        "categories": [{"id": 0}],
        "annotations": [{"id": number, "category_id": 0, **row} for number, row in enumerate(annotations, 1)],
    }
    index.createIndex()
    return index


def _create_annotations(image_id: int, boxes: np.ndarray, **columns: np.ndarray) -> list[dict[str, Any]]:
    return [
        {"image_id": image_id, "bbox": [x, y, right - x, bottom - y], **dict(zip(columns, values))}
        for (x, y, right, bottom), *values in zip(boxes.tolist(), *(column.tolist() for column in columns.values()))
    ]


def _score_class(images: Sequence[Judged], image_ids: list[int], label: int) -> list[float]:
    """Return the scores of class `label` in the order of _NAMES, with -1 where it has no object of that size."""
    from pycocotools.cocoeval import COCOeval

    labelled, detected = [], []
    for image_id in image_ids:
        true, found = images[image_id].true, images[image_id].found
        true = true[true.classes == label]
        found = found[found.objects.classes == label]
        boxes = found.objects.boxes
        areas = area(true.boxes) if true.areas is None else true.areas
        labelled += _create_annotations(image_id, true.boxes, area=areas, iscrowd=true.difficult)
        detected += _create_annotations(image_id, boxes, area=area(boxes), score=found.scores)
    evaluation = COCOeval(_create_index(labelled, image_ids), _create_index(detected, image_ids), "bbox")
    evaluation.params.maxDets = [100]
    evaluation.evaluate()
    evaluation.accumulate()
    precision = evaluation.eval["precision"][:, :, 0, :, 0]  # IoU threshold x recall x size band
    overall, *by_size = precision.mean((0, 1))
    return [overall, precision[0, :, 0].mean(), precision[5, :, 0].mean(), *by_size]


def coco_scores(images: Sequence[Judged], classes: int) -> dict[str, float | None]:
    """None where the set has no object of that size. Difficult objects count as crowds.

    pycocotools allocates per image and class, so each class is evaluated alone, on the images in which it occurs.
    """
    image_ids: dict[int, list[int]] = defaultdict(list)
    for image_id, image in enumerate(images):
        for label in np.union1d(image.true.classes, image.found.objects.classes).tolist():
            image_ids[label].append(image_id)
    labels = sorted({label for image in images for label in image.true.classes.tolist() if label < classes})
    with contextlib.redirect_stdout(io.StringIO()):
        table = np.reshape([_score_class(images, image_ids[label], label) for label in labels], (-1, len(_NAMES)))
    return {
        name: float(column[column >= 0].mean()) if (column >= 0).any() else None
        for name, column in zip(_NAMES, table.T)
    }
