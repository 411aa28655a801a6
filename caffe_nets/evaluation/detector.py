"""A trained detector, applied to images of any size."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from caffe_nets.data.detections import Detections
from caffe_nets.data.sample import CORNERS, Objects, Sample
from caffe_nets.errors import UserError
from caffe_nets.evaluation.model import Model
from caffe_nets.evaluation.prediction import Predictor
from caffe_nets.evaluation.trained_net import load_trained_net
from caffe_nets.files import PathLike
from caffe_nets.layers import registry
from caffe_nets.layers.base import Layer
from caffe_nets.layers.decoding import Decoder
from caffe_nets.layers.detection_data import Framing, restrict_to_trained_size
from caffe_nets.limits import MAX_IMAGE_PIXELS
from caffe_nets.pictures.objects import USUAL_THRESHOLD, draw_detections
from caffe_nets.project import NetFiles
from caffe_nets.proto import pb
from caffe_nets.proto.text import read_net

_KINDS = {"face", "person", "plate"}


class Detector:
    """A net's test.prototxt, fed with images in place of its data layer."""

    def __init__(self, files: NetFiles, weights: PathLike | None = None, peaks_only: bool | None = None) -> None:
        files = load_trained_net(files, weights)
        self.weights = files.weights
        test = read_net(files.test, pb.TEST)
        restrict_to_trained_size(test.layer)
        data = next((layer for layer in test.layer[:1] if layer.type == "DetectionData"), None)
        output = next((layer for layer in test.layer if issubclass(registry.get(layer.type, Layer), Decoder)), None)
        if data is None or output is None:
            raise UserError(f"{files.test} is not a detector: it needs DetectionData and a layer that decodes.")
        self.framing, self.data, self.decoding = Framing(data), data.detection_data_param, output.decode_param
        self.read_options = files.get_read_options(data)
        self.sources = [files.root / source for source in self.data.source]
        self.classes = list(self.data.class_name)
        if peaks_only is not None:
            if peaks_only and not getattr(registry[output.type], "finds_peaks", False):
                raise UserError(f"Only a heat map has peaks, and {files.test} ends in {output.type}.")
            self.decoding.peaks_only = peaks_only

        blank, _ = self.framing(Sample(np.zeros((64, 64, 3), np.uint8), Objects.of([])))
        self.model = Model(test, files.test, self.weights, [1, 3, *blank.size[::-1]], output.top[:1])

    def own_data(self) -> list[Path]:
        if not self.sources:
            raise UserError("This net was not generated for any data. Give --data DIR.")
        return self.sources

    def long_side(self, asked: int | None) -> int | None:
        """0 keeps each image's size. None is the test net's own fixed size."""
        return self.data.long_side if asked is None and self.data.HasField("long_side") else asked

    def framing_in_words(self, asked: int | None) -> str:
        side, resize = self.long_side(asked), self.framing.transform.resize_param
        if side is None:
            return f"{'stretched' if resize.resize_mode == resize.WARP else 'fitted'} to {resize.width}x{resize.height}"
        return f"long side {side}" if side else "original size"

    def detect(
        self, image: np.ndarray, long_side: int | None = None, scales: Sequence[float] = (1,), flip: bool = False
    ) -> Detections:
        """In pixels of the BGR image, best first. By default it is sized as in the test net."""
        side, resize = self.long_side(long_side), self.framing.transform.resize_param
        base = max(resize.width, resize.height) if side is None else side or max(image.shape[:2])
        sides = [None if side is None and scale == 1 else base * scale for scale in scales]
        passes = [self._pass(image, side) for side in sides]
        if flip:
            flipped = (self._pass(cv2.flip(image, 1), side) for side in sides)
            passes += [replace(found, objects=found.objects.mirrored(image.shape[1])) for found in flipped]
        if len(passes) == 1:
            return passes[0]
        joined = Detections.from_rows(np.vstack([found.to_rows() for found in passes]))
        return joined.suppressed(self.decoding.nms_threshold, self.decoding.keep_top_k)

    def find(self, image: np.ndarray, name: str, threshold: float | None, long_side: int | None) -> Detections:
        """The objects of one class, for another net to look at. A lone class serves unless it is another kind."""
        names = [own.lower() for own in self.classes]
        if name not in names and (len(names) > 1 or set(names) & _KINDS):
            raise UserError(f"The detector finds {', '.join(self.classes[:10])}, and no '{name}'.")
        found = self.detect(image, long_side)
        own = found.objects.classes == (names.index(name) if name in names else 0)
        return found[own & (found.scores >= (USUAL_THRESHOLD if threshold is None else threshold))]

    def _pass(self, image: np.ndarray, long_side: float | None) -> Detections:
        if long_side and long_side**2 * min(image.shape[:2]) / max(image.shape[:2]) > MAX_IMAGE_PIXELS:
            raise UserError(f"A long side of {long_side:,.0f} is over the limit of {MAX_IMAGE_PIXELS:,} pixels.")
        framed, placement = self.framing(Sample(image, Objects.of([])), long_side)
        [rows] = self.model([framed.image])
        return Detections.from_rows(rows[0]).to_image(placement, *image.shape[1::-1])


class DetectionPredictor(Predictor):
    def __init__(self, detector: Detector, threshold: float | None, long_side: int | None) -> None:
        self.detector, self.long_side = detector, long_side
        self.intensity_range = detector.model.intensity_range
        self.threshold = USUAL_THRESHOLD if threshold is None else threshold
        self.settings = {"weights": str(detector.weights), "threshold": self.threshold}

    def look(self, image: np.ndarray) -> tuple[dict[str, Any], np.ndarray]:
        found = self.detector.detect(image, self.long_side)
        found = found[found.scores >= self.threshold]
        objects, detections = found.objects, []
        for label, score, box, points in zip(objects.classes, found.scores.tolist(), objects.boxes, objects.landmarks):
            described = {
                "class": self.detector.classes[label],
                "score": round(score, 4),
                "box": box.astype(float).round(1).tolist(),
            }
            if len(points):
                described["corners" if len(points) == CORNERS else "landmarks"] = points.astype(float).round(1).tolist()
            detections.append(described)
        picture = draw_detections(image, found, self.detector.classes)
        return {"width": image.shape[1], "height": image.shape[0], "detections": detections}, picture

    def describe(self, result: dict[str, Any]) -> str:
        found = ", ".join(f"{item['class']} {item['score']:.2f}" for item in result["detections"][:10])
        return f"{found or 'nothing'}{', ...' * (len(result['detections']) > 10)}"
