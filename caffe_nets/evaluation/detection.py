"""Scoring a detector on labelled images, with pictures of its worst mistakes."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from caffe_nets.data.boxes import area
from caffe_nets.data.dataset import Dataset, Entry
from caffe_nets.data.loader import each_once
from caffe_nets.data.preprocessing import IntensityRange
from caffe_nets.errors import UserError
from caffe_nets.evaluation.detector import DetectionPredictor, Detector
from caffe_nets.evaluation.families import Request, save_mistakes
from caffe_nets.evaluation.prediction import refuse_flags
from caffe_nets.files import PathLike
from caffe_nets.log import log
from caffe_nets.metrics.coco import coco_scores
from caffe_nets.metrics.corners import corner_errors, corner_scores
from caffe_nets.metrics.detection import Judged, best_threshold, class_curves, judge, mean_ap, true_counts
from caffe_nets.pictures.curves import plot_curves
from caffe_nets.pictures.objects import close_up
from caffe_nets.readers.detection.sets import read_for_scoring

Mistake = tuple[tuple[float, ...], int, np.ndarray, str]  # its rank, image, box or corners, and caption

_SHOWN = 12  # mistakes of each kind
_PLOTTED = 20  # classes


@dataclass(frozen=True)
class Report:
    entries: list[Entry]
    images: list[Judged]
    classes: list[str]
    result: dict[str, Any]
    intensity_range: IntensityRange

    def describe(self) -> str:
        result = self.result
        width = max(len(name) for name in [*result["classes"], "class"])
        rows = [
            (name, f"{own['objects']:,}", own["ap50"], own["ap50_11point"]) for name, own in result["classes"].items()
        ]
        lines = [result["protocol"]["summary"], f"  {'class':{width}}  objects     AP  11-point"]
        for name, count, whole, eleven in [*rows, ("mean", "", result["map50"], result["map50_11point"])]:
            lines.append(f"  {name:{width}} {count:>8}  {whole:.3f}     {eleven:.3f}")
        if left_out := result["classes_without_objects"]:
            lines.append(f"Not in the mean, having no objects here: {', '.join(left_out)}")
        if corners := result.get("corners"):
            lines.append(
                "Corners of the {objects:,} found: off by {mean:.2%} of the diagonal ({mean_pixels:.1f} pixels) on "
                "average; median {median:.2%}, 95th percentile {percentile_95:.2%}".format(**corners)
            )
        coco = ", ".join(f"{name} {value:.3f}" for name, value in result["coco"].items() if value is not None)
        best = "a score of {threshold:.2f}: precision {precision:.3f}, recall {recall:.3f}".format(
            **result["suggested"]
        )
        return "\n".join([*lines, f"COCO: {coco}", f"On these images, F1 is highest from {best}"])

    def save(self, folder: Path) -> None:
        curves = {self.classes[label]: curve for label, curve in list(class_curves(self.images).items())[:_PLOTTED]}
        plot_curves(folder / "precision_recall.png", curves, self.result["protocol"]["summary"])
        kinds = {"misses": self._misses(), "false_alarms": self._false_alarms(), "corners": self._loose_corners()}
        for kind, mistakes in kinds.items():
            tiles = [self._tile(*mistake[1:]) for mistake in sorted(mistakes, key=lambda m: m[0])[:_SHOWN]]
            save_mistakes(folder / f"worst_{kind}.png", tiles, 4)

    def _misses(self) -> list[Mistake]:
        """True objects that are not found at the suggested threshold: the lowest scored, and of those the largest."""
        misses: list[Mistake] = []
        for index, image in enumerate(self.images):
            best = np.zeros(len(image.true))
            best[image.closest[image.right]] = image.found.scores[image.right]
            for k in np.flatnonzero((best < self._threshold) & ~image.true.difficult):
                caption = f"{self.classes[image.true.classes[k]]}: {f'only {best[k]:.2f}' if best[k] else 'not found'}"
                misses.append(((best[k], -area(image.true.boxes)[k]), index, image.true.boxes[k], caption))
        return misses

    def _false_alarms(self) -> list[Mistake]:
        return [
            (
                (-found.scores[k],),
                index,
                found.objects.boxes[k],
                f"{self.classes[found.objects.classes[k]]} {found.scores[k]:.2f}",
            )
            for index, (found, wrong) in enumerate((image.found, image.wrong) for image in self.images)
            for k in np.flatnonzero(wrong & (found.scores >= self._threshold))[:_SHOWN]
        ]

    def _loose_corners(self) -> list[Mistake]:
        return [
            ((-share,), index, corners, f"corners off by {share:.1%}")
            for index, image in enumerate(self.images)
            for share, corners in zip(corner_errors(image)[1], image.found.objects.corners)
            if np.isfinite(share)
        ]

    @property
    def _threshold(self) -> float:
        return float(self.result["suggested"]["threshold"])

    def _tile(self, index: int, marked: np.ndarray, caption: str) -> np.ndarray:
        entry = self.entries[index]
        return close_up(entry.load(self.intensity_range), marked, [caption, entry.path.name])


def judge_entries(
    detector: Detector, entries: Sequence[Entry], long_side: int | None
) -> tuple[list[Entry], list[Judged]]:
    """Those that decode, and what is found in them."""
    pairs = [
        (entry, judge(detector.detect(sample.image, long_side), sample.objects, entry.matching_rule))
        for entry, sample in each_once(entries, detector.model.load_sample)
    ]
    return [entry for entry, _ in pairs], [image for _, image in pairs]


def run_detector(
    detector: Detector, data: Sequence[PathLike], split: str | None, long_side: int | None
) -> tuple[Dataset, list[Judged], dict[str, Any]]:
    """The images that are scored, what is found in them, and the protocol.

    By default they are the net's own validation split; of other data, the split so named, or else all of it.
    """
    sources = data or detector.own_data()
    dataset, split = read_for_scoring(
        sources, split, detector.sources, detector.classes, detector.data.plates, detector.read_options
    )
    for warning in dataset.warnings:
        log.warning(warning)
    entries, images = judge_entries(detector, dataset.entries, long_side)
    if not true_counts(images):
        raise UserError(f"The '{split}' images of {', '.join(map(str, sources))} have no boxes to score against.")
    where = f"{len(images):,}{f' {split}' * (split != 'all')} images of {', '.join(map(str, sources))}"
    summary = f"{detector.weights} on {where}, {detector.framing_in_words(long_side)}; AP at IoU 0.5"
    protocol = {"summary": summary, "weights": str(detector.weights), "split": split, "images": len(images)}
    return replace(dataset, entries=entries), images, protocol


def evaluate_detector(
    detector: Detector, data: Sequence[PathLike] = (), split: str | None = None, long_side: int | None = None
) -> Report:
    dataset, images, protocol = run_detector(detector, data, split, long_side)
    classes, curves, counts = dataset.classes, class_curves(images), true_counts(images)
    per_class = {
        classes[label]: {"ap50": curve.envelope_area(), "ap50_11point": curve.eleven_point(), "objects": counts[label]}
        for label, curve in curves.items()
    }
    corners = corner_scores(images)
    result = {
        "map50": mean_ap(curves),
        "map50_11point": mean_ap(curves, eleven_point=True),
        **({"corner_error": corners["mean"], "corners": corners} if corners else {}),
        "coco": coco_scores(images, len(classes)),
        "classes": per_class,
        "classes_without_objects": [name for name in classes if name not in per_class],
        "suggested": asdict(best_threshold(images)),
        "protocol": protocol,
    }
    return Report(dataset.entries, images, classes, result, detector.model.intensity_range)


def evaluate(request: Request) -> Report:
    refuse_flags("a detector", detector=request.detector)
    detector = Detector(request.files, request.weights)
    detector.read_options = request.get_read_options(detector.read_options, detector.sources)
    return evaluate_detector(detector, request.data, request.split, request.size)


def predictor(request: Request) -> DetectionPredictor:
    refuse_flags("a detector", detector=request.detector, gallery=request.gallery)
    return DetectionPredictor(Detector(request.files, request.weights), request.threshold, request.size)
