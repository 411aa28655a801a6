"""Finding the lines of text on pages with a trained CTPN, and scoring it on labelled ones."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from caffe_nets.augment.pages import LEAST_SIDE
from caffe_nets.data.dataset import Entry
from caffe_nets.data.loader import each_once
from caffe_nets.data.sample import bounds
from caffe_nets.data.strips import axes_of, quads_of
from caffe_nets.errors import UserError
from caffe_nets.evaluation.families import Request, save_mistakes
from caffe_nets.evaluation.model import Model
from caffe_nets.evaluation.prediction import Predictor, refuse_flags
from caffe_nets.evaluation.trained_net import load_trained_net
from caffe_nets.files import PathLike
from caffe_nets.layers.page_data import page_framing
from caffe_nets.log import log
from caffe_nets.metrics.connector import find_lines, reading_order
from caffe_nets.metrics.text_lines import IOU_THRESHOLD, Page, judge_lines, line_scores
from caffe_nets.pictures.strips import GREEN, draw_judged, draw_quads
from caffe_nets.pictures.text import caption, stacked
from caffe_nets.project import NetFiles
from caffe_nets.proto import pb
from caffe_nets.proto.text import read_net
from caffe_nets.readers.detection.sets import read_for_scoring

_SHOWN, _SHOWN_SIDE = 6, 1000  # pages, and their long side
_LOW = 14  # pixels of the input: a net draws even much lower lines nearly this high
_MIN_SCALE_RATIO = 1.9  # a page is elongated if fitting its short side enlarges it by more than this
_MAX_AREA_RATIO = 8  # the input's area over that of page_size


class LineDetector:
    """A net's test.prototxt, fed with pages in place of its data layer."""

    def __init__(
        self,
        files: NetFiles,
        weights: PathLike | None = None,
        threshold: float | None = None,
        long_side: int | None = None,
    ) -> None:
        """By default, the threshold on a line's score and the size of a page are the test net's."""
        files = load_trained_net(files, weights)
        self.weights = files.weights
        self.long_side = long_side
        test = read_net(files.test, pb.TEST)
        data = next((layer for layer in test.layer[:1] if layer.type == "PageData"), None)
        score = next((layer for layer in test.layer if layer.type == "CTPNScore"), None)
        if data is None or score is None:
            raise UserError(f"{files.test} does not find lines of text: it needs PageData and CTPNScore.")
        self.framing, self.options = page_framing(data), score.ctpn_param
        self.read_options = files.get_read_options(data)
        self.sources = [files.root / source for source in data.page_data_param.source]
        if threshold is not None:  # no line can score less than its strips
            self.options.line_threshold = threshold
            self.options.strip_threshold = min(self.options.strip_threshold, threshold)
        self.threshold = round(self.options.line_threshold, 6)
        self.warned = False
        self.model = Model(test, files.test, self.weights, [1, 3, LEAST_SIDE, LEAST_SIDE], score.bottom[:3])

    def _choose_long_side(self, width: int, height: int) -> int | None:
        """Return None to fit the page into page_size. An elongated page is fitted by its short side instead."""
        page_width, page_height = self.framing.size
        fitted_scale, covering_scale = sorted((page_width / width, page_height / height))
        area_limit_scale = (_MAX_AREA_RATIO * page_width * page_height / (width * height)) ** 0.5
        scale = min(covering_scale, area_limit_scale, 1)
        return round(scale * max(width, height)) if scale > _MIN_SCALE_RATIO * fitted_scale else None

    def __call__(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Quadrilaterals in pixels of the BGR image, clockwise from the top left, and their scores, best first."""
        long_side = self._choose_long_side(*image.shape[1::-1]) if self.long_side is None else self.long_side
        framed, scale = self.framing(image, long_side)
        quads, scores = find_lines([head[0] for head in self.model([framed])], self.options)
        if not self.warned and len(quads) and scale.max() < 1 and np.median(axes_of(quads)[2]) < _LOW:
            self.warned, (height, width) = True, image.shape[:2]
            log.warning(
                f"Scaled down, a page of {width}x{height} has lines too low to be found well. "
                f"Give a larger --size, such as {2 * scale.max() * max(height, width):.0f}."
            )
        quads, size = quads / scale, image.shape[1::-1]
        on_page = ((quads.mean(1) > 0) & (quads.mean(1) < size)).all(1)
        # Moving the corners of a tilted line would bend it.
        return (quads.clip(0, size) if self.options.mode == self.options.H else quads)[on_page], scores[on_page]

    def framing_in_words(self) -> str:
        if self.long_side is None:
            return "fitted into {}x{}".format(*self.framing.size)
        return f"long side {self.long_side}" if self.long_side else "original size"


@dataclass(frozen=True)
class Report:
    detector: LineDetector
    pages: list[tuple[Entry, Page]]
    result: dict[str, Any]

    def describe(self) -> str:
        scores = "  F-measure {f_measure:.3f}, precision {precision:.3f}, recall {recall:.3f}"
        counts = (
            "  Of {lines:,} lines, {missed:,} are missed; {false_alarms:,} false alarms; {ignored:,} regions ignored"
        )
        return "\n".join([self.result["protocol"]["summary"], *(own.format(**self.result) for own in (scores, counts))])

    def save(self, folder: Path) -> None:
        """The pages with the most mistakes."""
        mistakes = np.array([page.wrong.sum() + page.missed.sum() for _, page in self.pages])
        worst = [index for index in np.argsort(-mistakes, kind="stable")[:_SHOWN] if mistakes[index]]
        save_mistakes(folder / "worst_pages.png", [self._tile(*self.pages[index]) for index in worst], columns=3)

    def _tile(self, entry: Entry, page: Page) -> np.ndarray:
        image = self.detector.model.load_sample(entry).image
        image, scale = self.detector.framing.scaled(image, _SHOWN_SIDE / max(image.shape[:2]))
        drawn = draw_judged(image, replace(page, found=page.found * scale, true=page.true * scale))
        return stacked([caption(entry.path.name[-40:], size=14), drawn])


def evaluate(request: Request) -> Report:
    _refuse_others(request)
    detector = LineDetector(request.files, request.weights, request.threshold, request.size)
    sources = request.data or detector.sources
    detector.read_options = request.get_read_options(detector.read_options, detector.sources)
    data, split = read_for_scoring(sources, request.split, detector.sources, options=detector.read_options)
    for warning in data.warnings:
        log.warning(warning)
    pages = [
        (entry, judge_lines(detector(sample.image)[0], quads_of(sample.objects), sample.objects.difficult))
        for entry, sample in each_once(data.entries, detector.model.load_sample)
    ]
    judged, folders = [page for _, page in pages], ", ".join(map(str, sources))
    counts = np.sum([[x.sum() for x in (~p.ignored, p.missed, p.wrong, p.ignored)] for p in judged], 0).tolist()
    if not counts[0]:
        raise UserError(f"The '{split}' pages of {folders} have no lines to score against.")
    mode, where = pb.CTPNParameter.Mode.Name(detector.options.mode), f"{len(pages):,}{f' {split}' * (split != 'all')}"
    summary = (
        f"{detector.weights} on {where} pages of {folders}, {detector.framing_in_words()}; "
        f"mode {mode}, score {detector.threshold:g}, IoU {IOU_THRESHOLD}"
    )
    protocol = {"summary": summary, "weights": str(detector.weights), "split": split, "images": len(pages)}
    result = line_scores(judged) | dict(zip(("lines", "missed", "false_alarms", "ignored"), counts))
    return Report(detector, pages, {**result, "protocol": protocol})


def _refuse_others(request: Request) -> None:
    if request.detector:
        name = request.files.name
        raise UserError(f"{name} is itself a detector. To read pages, name the reader, and give --detector {name}.")
    refuse_flags("a detector of text", gallery=request.gallery)


class LinePredictor(Predictor):
    def __init__(self, detector: LineDetector) -> None:
        self.detector = detector
        self.intensity_range = detector.model.intensity_range
        self.settings = {"weights": str(detector.weights), "threshold": detector.threshold}

    def look(self, image: np.ndarray) -> tuple[dict[str, Any], np.ndarray]:
        quads, scores = self.detector(image)
        boxes, corners = bounds(quads).round(1).tolist(), quads.round(1).tolist()
        lines = [
            {"score": round(float(scores[k]), 4), "box": boxes[k], "corners": corners[k], "row": number}
            for number, row in enumerate(reading_order(quads))
            for k in row
        ]
        return {"width": image.shape[1], "height": image.shape[0], "lines": lines}, draw_quads(image, [(quads, GREEN)])

    def describe(self, result: dict[str, Any]) -> str:
        return f"{(count := len(result['lines']))} line{'s' * (count != 1)}"


def predictor(request: Request) -> LinePredictor:
    _refuse_others(request)
    return LinePredictor(LineDetector(request.files, request.weights, request.threshold, request.size))
