"""Scoring a text reader on labelled lines or plates, and reading new images, with or without a detector."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from caffe_nets.data.boxes import iou, match
from caffe_nets.data.folder import has_files
from caffe_nets.data.leaks import plates_in
from caffe_nets.data.loader import each_once
from caffe_nets.data.sample import bounds
from caffe_nets.data.strips import quads_of
from caffe_nets.errors import UserError
from caffe_nets.evaluation import text_lines
from caffe_nets.evaluation.detector import Detector
from caffe_nets.evaluation.families import Request, family_of, save_mistakes
from caffe_nets.evaluation.prediction import Predictor, refuse_flags
from caffe_nets.evaluation.reader import Reader, Reading
from caffe_nets.evaluation.text_lines import LineDetector
from caffe_nets.log import log
from caffe_nets.metrics.connector import reading_order
from caffe_nets.metrics.text import accuracy, character_error_rate, edit_distance, word_accuracy
from caffe_nets.pictures.objects import USUAL_THRESHOLD
from caffe_nets.pictures.strips import draw_read_page
from caffe_nets.pictures.text import GREEN, RED, caption, draw_texts, stacked
from caffe_nets.project import NetFiles
from caffe_nets.readers.detection.sets import read_sets
from caffe_nets.readers.text.plate_numbers import is_chinese_plate
from caffe_nets.readers.text.sets import Line, lines_to_score

PLATE_DETECTOR = "plate_detection"

_SHOWN, _SHOWN_CHARACTERS = 24, 80
_CROP_HEIGHT = 300  # below this, an image that is twice as wide as high is taken for a plate's crop


@dataclass(frozen=True)
class Finder:
    """A detector whose objects are text."""

    detector: Detector | LineDetector
    threshold: float
    long_side: int | None

    @classmethod
    def of(cls, request: Request, reader: Reader) -> "Finder | None":
        """The detector that was asked for, or for plates the usual one if it has been trained here."""
        if request.detector and family_of(request.detector) is text_lines:
            lines = LineDetector(request.detector, None, request.threshold, request.size)
            return cls(lines, lines.threshold, request.size)
        detector = Detector(request.detector) if request.detector else None
        if not detector and reader.plates and (usual := NetFiles(request.files.root, PLATE_DETECTOR)).runs.is_dir():
            try:
                detector = Detector(usual)
            except UserError as error:
                log.warning(f"{PLATE_DETECTOR} is not used. {error}")
        if not detector and (request.size is not None or request.threshold is not None):
            raise UserError("--size and --threshold are the detector's, and there is none. Give --detector NET.")
        threshold = USUAL_THRESHOLD if request.threshold is None else request.threshold
        return cls(detector, threshold, request.size) if detector else None

    def trained_on(self, plates: bool) -> tuple[set[Path], set[str]]:
        """The images and plate numbers, as far as its data is still there."""
        sources = list(filter(has_files, self.detector.sources))
        sets = [own["train"] for own in read_sets(sources, ("train",), plates, self.detector.read_options)]
        return {entry.path.resolve() for data in sets for entry in data.entries}, plates_in(sets)

    def __call__(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Quadrilaterals and scores, best first. A detector that gives no corners gives those of its boxes."""
        if isinstance(self.detector, LineDetector):
            return self.detector(image)
        found = self.detector.detect(image, self.long_side)
        found = found[found.scores >= self.threshold]
        return quads_of(found.objects), found.scores

    @property
    def settings(self) -> dict[str, Any]:
        return {"detector": str(self.detector.weights), "threshold": self.threshold}


@dataclass(frozen=True)
class Report:
    reader: Reader
    readings: dict[Line, Reading]
    result: dict[str, Any]

    def describe(self) -> str:
        result, noun = self.result, "plates" if self.reader.plates else "lines"
        rows = [(f"{noun} wholly right", result["accuracy"], ""), ("character error rate", result["cer"], "")]
        if "word_accuracy" in result:
            rows.append(("word accuracy", result["word_accuracy"], ""))
        rows += [(name, own["accuracy"], f" ({own['count']:,})") for name, own in result.get("groups", {}).items()]
        if own := result.get("photo_to_text"):
            counts = f" ({own['missed']:,} not found, {own['extra']:,} found besides) with {own['detector']}"
            rows.append(("photo to text", own["accuracy"], counts))
        return "\n".join([result["protocol"]["summary"], *(f"  {v:7.2%}  {name}{more}" for name, v, more in rows)])

    def save(self, folder: Path) -> None:
        """The crops with the most edits, and of those the most confident: the true text is green, the reading red."""
        edits = {line: edit_distance(reading.text, line.text) for line, reading in self.readings.items()}
        wrong = sorted(filter(edits.get, edits), key=lambda line: (-edits[line], -self.readings[line].confidence))
        tiles = [self._tile(line) for line in wrong[:_SHOWN]]
        save_mistakes(folder / "worst_readings.png", tiles, 4 if self.reader.plates else 2, gap=10)

    def _tile(self, line: Line) -> np.ndarray:
        image, framing = self.reader.model.read_image(line.path), self.reader.framing
        crop = framing.cut(image, quad := line.corners(image), min(framing.width_of(quad), 2 * framing.size[0]))
        true, read = (text[:_SHOWN_CHARACTERS] for text in (line.text, self.readings[line].text))
        return stacked([crop, caption(true, GREEN), caption(read, RED), caption(line.path.name[-40:], size=11)])


def evaluate(request: Request) -> Report:
    reader = Reader(request.files, request.weights)
    sources, finder = request.data or reader.sources, Finder.of(request, reader)
    reader.read_options = request.get_read_options(reader.read_options, reader.sources)
    data, split = lines_to_score(sources, request.split, reader.sources, reader.plates, reader.read_options)
    for warning in data.warnings:
        log.warning(warning)
    images, readings = data.by_image(), dict[Line, Reading]()
    chained: Counter[str] = Counter()
    (learned, numbers), skipped = finder.trained_on(reader.plates) if finder else (set(), set()), 0
    for path, image in each_once(list(images), reader.model.read_image):
        lines = images[path]
        readings.update(zip(lines, reader.read(image, [line.corners(image) for line in lines])))
        if path.resolve() in learned or any(line.text in numbers for line in lines):
            skipped += 1
        elif finder and lines[0].quad is not None:
            chained.update(_photo_to_text(image, lines, finder, reader))

    if skipped:
        log.warning(f"{skipped:,} images are left out of photo to text, since the detector was trained on them.")
    pairs = [(reading.text, line.text) for line, reading in readings.items()]
    result: dict[str, Any] = {"accuracy": accuracy(pairs), "cer": character_error_rate(pairs)}
    if reader.plates:
        result["groups"] = _groups(pairs)
    else:
        result = {"cer": result["cer"], "word_accuracy": word_accuracy(pairs)} | result
    if finder and chained:
        counts = {key: chained[key] for key in ("count", "missed", "extra")}
        result["photo_to_text"] = {"accuracy": chained["right"] / chained["count"], **counts, **finder.settings}
    scored = len({line.path for line in readings})
    where = f"{scored:,}{f' {split}' * (split != 'all')} images of {', '.join(map(str, sources))}"
    summary = f"{reader.weights} on the {len(pairs):,} labelled {'plates' if reader.plates else 'lines'} in {where}"
    protocol = {"summary": summary, "weights": str(reader.weights), "split": split, "images": scored}
    return Report(reader, readings, result | {"protocol": protocol | {"texts": len(pairs)}})


def _photo_to_text(image: np.ndarray, lines: list[Line], finder: Finder, reader: Reader) -> dict[str, int]:
    """A text is right if the best detection on it, at an IoU of 0.5, reads as its label."""
    quads, true = finder(image)[0], np.array([line.corners(image) for line in lines])
    closest, first = match(iou(bounds(quads), bounds(true)), 0.5)
    right = sum(own.text == lines[k].text for k, own in zip(closest[first], reader.read(image, quads[first])))
    found = int(first.sum())
    return {"count": len(lines), "right": right, "missed": len(lines) - found, "extra": len(quads) - found}


def _groups(pairs: list[tuple[str, str]]) -> dict[str, dict[str, float]]:
    """Photos of one city have mostly one province and one length, which hides how the other plates fare."""
    groups = {f"{n} characters": [p for p in pairs if len(p[1]) == n] for n in sorted({len(t) for _, t in pairs})}
    for province, _ in Counter(true[0] for _, true in pairs if is_chinese_plate(true)).most_common(1):
        groups[f"from {province}"] = [pair for pair in pairs if pair[1][0] == province]
        groups[f"not from {province}"] = [pair for pair in pairs if pair[1][0] != province]
    return {name: {"accuracy": accuracy(list(own)), "count": len(own)} for name, own in groups.items() if own}


class TextPredictor(Predictor):
    def __init__(self, request: Request) -> None:
        refuse_flags("a text reader", gallery=request.gallery)
        self.reader = Reader(request.files, request.weights)
        self.finder, self.always_find = Finder.of(request, self.reader), request.detector is not None
        self.settings = {"weights": str(self.reader.weights)} | (self.finder.settings if self.finder else {})
        self.intensity_range = self.reader.model.intensity_range
        self.warned = False

    def look(self, image: np.ndarray) -> tuple[dict[str, Any], np.ndarray]:
        height, width = image.shape[:2]
        is_crop = height < _CROP_HEIGHT and (width >= 2 * height or not self.reader.plates)
        if self.finder and (self.always_find or not is_crop):
            found, picture = self._found(image, self.finder)
        else:
            if not (self.warned or is_crop):
                self.warned = True
                remedy = f"train {PLATE_DETECTOR} here, or give" if self.reader.plates else "give"
                log.warning(f"An image of {width}x{height} is read as one crop. For whole photos, {remedy} --detector.")
            [reading] = self.reader.read(image)
            found, picture = {"texts": [_described(reading)]}, _captioned(image, reading.text)
        return {"width": width, "height": height, **found}, picture

    def _found(self, image: np.ndarray, finder: Finder) -> tuple[dict[str, Any], np.ndarray]:
        quads, scores = finder(image)
        readings = self.reader.read(image, quads)
        texts = [
            _described(reading) | {"score": round(score, 4), "corners": quad.astype(float).round(1).tolist()}
            for reading, score, quad in zip(readings, scores.tolist(), quads)
        ]
        read = [reading.text for reading in readings]
        if not isinstance(finder.detector, LineDetector):
            return {"texts": texts}, draw_texts(image, list(quads), read)
        rows, picture = reading_order(quads), draw_read_page(image, quads, read)
        page = "\n".join(" ".join(read[k] for k in row if read[k]) for row in rows)
        return {"text": page, "texts": [texts[k] | {"row": n} for n, row in enumerate(rows) for k in row]}, picture

    def describe(self, result: dict[str, Any]) -> str:
        if result.get("text", "").strip():
            return f"\n{result['text']}"
        found = (f"{own['text']} ({own['confidence']:.2f})" for own in result["texts"] if own["text"])
        return ", ".join(found) or "nothing"


def _described(reading: Reading) -> dict[str, Any]:
    return {"text": reading.text, "confidence": round(reading.confidence, 4)}


def _captioned(image: np.ndarray, text: str) -> np.ndarray:
    """Its size depends only on the image's, as a video's frames need."""
    return stacked([image, caption(text, size=int(np.clip(image.shape[0] // 2, 12, 48)))[:, : image.shape[1]]])


def predictor(request: Request) -> TextPredictor:
    return TextPredictor(request)
