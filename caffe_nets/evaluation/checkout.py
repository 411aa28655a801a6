"""Scoring retail_checkout by its counts, and the shopping list of a photo."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from caffe_nets.augment.resample import fit_long_side
from caffe_nets.data.copies import fingerprint
from caffe_nets.data.dataset import Entry
from caffe_nets.data.folder import has_files
from caffe_nets.data.survey import survey
from caffe_nets.evaluation import detection
from caffe_nets.evaluation.checkout_scores import checkout_scores, choose_thresholds, describe_scores
from caffe_nets.evaluation.detector import DetectionPredictor, Detector
from caffe_nets.evaluation.families import Request, save_mistakes
from caffe_nets.evaluation.prediction import refuse_flags
from caffe_nets.metrics.checkout import USUAL_THRESHOLD, counting_threshold, counts
from caffe_nets.metrics.detection import Judged
from caffe_nets.pictures.objects import draw_objects
from caffe_nets.readers.detection.coco import level_of
from caffe_nets.readers.detection.sets import joined, read_sets

_SHOWN, _SIDE = 6, 600


@dataclass(frozen=True)
class Report(detection.Report):
    thresholds: np.ndarray

    def describe(self) -> str:
        advice = f"For predict.py, use --threshold {self._threshold:g}."
        return f"{describe_scores(self.result)}\n{advice}"

    def save(self, folder: Path) -> None:
        super().save(folder)
        errors = np.abs(np.subtract(*counts(self.images, self.thresholds))).sum(1)
        worst = [index for index in np.argsort(-errors, kind="stable")[:_SHOWN] if errors[index]]
        save_mistakes(folder / "worst_baskets.png", list(map(self._basket, worst)), columns=3)

    def _basket(self, index: int) -> np.ndarray:
        """Only the mistakes: the items that were missed, and those that were counted wrongly."""
        image = self.images[index]
        picture, placement = fit_long_side(self.entries[index].load(self.intensity_range).image, _SIDE, 1, [0])
        counted, missed = image.found.scores >= self.thresholds[index], ~image.true.difficult
        missed[image.closest[image.right & counted]] = False
        for sign, objects in (("missed", image.true[missed]), ("extra", image.found.objects[image.wrong & counted])):
            captions = [f"{sign}: {self.classes[label]}" for label in objects.classes]
            picture = draw_objects(picture, objects.moved(placement.scale, placement.offset), captions)
        return picture


def _validation(detector: Detector, scored: list[Entry], long_side: int | None) -> list[Judged]:
    """The net's own validation images, less the scored ones and their copies. None if that is most of them."""
    if not (detector.sources and all(map(has_files, detector.sources))):
        return []
    taken = {fingerprint(entry.path) for entry in scored}
    entries = joined(
        [own["val"] for own in read_sets(detector.sources, options=detector.read_options)], detector.classes
    ).entries
    others = [entry for entry in entries if fingerprint(entry.path) not in taken]
    readable = [others[at] for at, look in survey(others)[0].items() if look.size]  # the rest were skipped in scoring
    return detection.judge_entries(detector, readable, long_side)[1] if 2 * len(others) > len(entries) else []


def evaluate(request: Request) -> Report:
    refuse_flags("a detector", detector=request.detector)
    detector = Detector(request.files, request.weights)
    detector.read_options = request.get_read_options(detector.read_options, detector.sources)
    data, images, protocol = detection.run_detector(detector, request.data, request.split, request.size)
    levels = list(map(level_of, data.entries))
    validation = _validation(detector, data.entries, request.size) if request.threshold is None else []
    thresholds, origin = choose_thresholds(images, levels, request.threshold, validation)
    result = checkout_scores(images, levels, thresholds, data.classes) | {
        "suggested": {"threshold": counting_threshold(validation or images)},
        "protocol": protocol | {"threshold": origin},
    }
    return Report(data.entries, images, data.classes, result, detector.model.intensity_range, thresholds)


class ShoppingList(DetectionPredictor):
    def look(self, image: np.ndarray) -> tuple[dict[str, Any], np.ndarray]:
        result, picture = super().look(image)
        basket = Counter(sorted(item["class"] for item in result["detections"]))
        return {"shopping_list": dict(basket)} | result, picture

    def describe(self, result: dict[str, Any]) -> str:
        basket, total = result["shopping_list"], len(result["detections"])
        return "\n".join([f"{total} item{'s' * (total != 1)}", *(f"{n:>4} x {name}" for name, n in basket.items())])


def predictor(request: Request) -> ShoppingList:
    refuse_flags("a detector", detector=request.detector, gallery=request.gallery)
    threshold = USUAL_THRESHOLD if request.threshold is None else request.threshold
    return ShoppingList(Detector(request.files, request.weights), threshold, request.size)
