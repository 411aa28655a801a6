"""Scoring a model or a folder of predictions on WIDER FACE. Only a model needs PyTorch."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from caffe_nets.data.loader import each_once
from caffe_nets.errors import UserError
from caffe_nets.evaluation.output_files import prepare_report_directory, write_result
from caffe_nets.files import PathLike
from caffe_nets.metrics.precision_recall import Curve
from caffe_nets.metrics.widerface import IOU_THRESHOLD, UNGRADED, Faces, widerface_curves
from caffe_nets.outputs import remove_output, require_replaceable
from caffe_nets.pictures.curves import plot_curves
from caffe_nets.readers.detection.sets import read_split
from caffe_nets.readers.detection.widerface_benchmark import (
    image_key,
    read_ground_truth,
    read_predictions,
    truth_for,
    write_predictions,
)

if TYPE_CHECKING:
    from caffe_nets.evaluation.detector import Detector

USUAL_NET = "centernet_face"


@dataclass(frozen=True)
class Report:
    predictions: dict[str, np.ndarray]
    curves: dict[str, Curve]
    protocol: dict[str, Any]

    @property
    def scores(self) -> dict[str, float]:
        return {subset: curve.envelope_area() for subset, curve in self.curves.items()}

    @property
    def result(self) -> dict[str, Any]:
        return {**self.scores, "protocol": self.protocol}

    def describe(self) -> str:
        return "\n".join([self.protocol["summary"], *(f"  {name:7} AP {ap:.5f}" for name, ap in self.scores.items())])

    def save(self, folder: Path, with_predictions: bool = True) -> None:
        prepare_report_directory(folder)
        require_replaceable(folder / "precision_recall.png")
        if with_predictions:
            require_replaceable(*(folder / "predictions" / f"{key}.txt" for key in self.predictions), root=folder)
            for path in folder.glob("predictions/*/*.txt"):  # an earlier result's files must not mix in
                remove_output(path, root=folder)
        write_result(folder, self.result)
        plot_curves(folder / "precision_recall.png", self.curves, self.protocol["summary"])
        if with_predictions:
            write_predictions(folder / "predictions", self.predictions)


def _report(
    predictions: dict[str, np.ndarray], truth: dict[str, Faces], listed: int, how: str, **details: Any
) -> Report:
    missing = len(truth.keys() - predictions.keys())
    images = f"all {listed:,}" if len(truth) == listed else f"only {len(truth):,} of the {listed:,}"
    summary = f"WIDER FACE protocol at IoU {IOU_THRESHOLD}, {images} validation images, {how}"
    if UNGRADED in next(iter(truth.values())).counted:
        summary += "; with no eval_tools/ground_truth there is no easy, medium or hard, and all valid faces count"
    if missing:
        summary += f"; {missing:,} images have no predictions and count as no detections"
    counts = {"iou": IOU_THRESHOLD, "images": len(truth), "images_in_ground_truth": listed, "missing": missing}
    return Report(predictions, widerface_curves(predictions, truth), {"summary": summary, **counts, **details})


def score_predictions(source: PathLike, ground_truth: PathLike) -> Report:
    predictions, truth = read_predictions(source), read_ground_truth(ground_truth)
    if predictions.keys().isdisjoint(truth):
        raise UserError(f"{source} has no file for any image of the ground truth, such as {next(iter(truth))}.txt.")
    return _report(predictions, truth, len(truth), f"predictions from {source}", source=str(source))


def score_detector(
    detector: Detector,
    data: PathLike | None = None,
    long_side: int | None = None,
    scales: Sequence[float] = (1,),
    flip: bool = False,
    ground_truth: PathLike | None = None,
) -> Report:
    """On the validation images that are present. By default, the data and size of the detector's test net."""
    data = data or detector.own_data()[0]
    entries = read_split([data], "val", options=detector.read_options).entries
    truth, listed = truth_for(entries, data, ground_truth)
    predictions = {
        image_key(entry.path): detector.detect(sample.image, long_side, scales, flip).scored_boxes
        for entry, sample in each_once(
            [entry for entry in entries if image_key(entry.path) in truth], detector.model.load_sample
        )
    }

    decoding = detector.decoding
    details = {
        "weights": str(detector.weights),
        "long_side": detector.long_side(long_side) or None,
        "scales": list(scales),
        "flip": flip,
        "nms": None if decoding.peaks_only else round(decoding.nms_threshold, 6),
        "min_score": round(decoding.confidence_threshold, 6),
        "max_detections": decoding.keep_top_k,
    }
    how = [
        str(detector.weights),
        detector.framing_in_words(long_side),
        "one scale" if list(scales) == [1] else f"scales {' '.join(f'{scale:g}' for scale in scales)}",
        "with flip" if flip else "no flip",
        "heat-map peaks" if decoding.peaks_only else f"NMS at {details['nms']}",
        f"at most {decoding.keep_top_k} boxes above {details['min_score']}",
    ]
    return _report(predictions, truth, listed, ", ".join(how), **details)
