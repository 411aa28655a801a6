"""A trained face_attributes net: reading faces with it, scoring it, and drawing what it says."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import batched
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from caffe_nets.augment.face_frames import aligned_frame, given_frame, in_pixels
from caffe_nets.augment.warp import moved, warp
from caffe_nets.data.face_labels import ANGLES, CLASSES, Face, Labels, head_rotation, labels_of, moved_labels
from caffe_nets.data.held_out import read_to_score
from caffe_nets.data.images import read_image
from caffe_nets.data.loader import each_once
from caffe_nets.data.preprocessing import IntensityRange
from caffe_nets.data.sample import Objects
from caffe_nets.errors import UserError
from caffe_nets.evaluation.detector import Detector
from caffe_nets.evaluation.families import Request, save_mistakes
from caffe_nets.evaluation.model import Model
from caffe_nets.evaluation.prediction import Predictor, refuse_flags
from caffe_nets.evaluation.trained_net import load_trained_net
from caffe_nets.files import PathLike
from caffe_nets.log import log
from caffe_nets.metrics.attributes import FAILURE, angle_errors, known_mean, landmark_errors
from caffe_nets.metrics.classification import class_scores
from caffe_nets.pictures.objects import USUAL_THRESHOLD, draw_objects
from caffe_nets.project import NetFiles
from caffe_nets.proto import pb
from caffe_nets.proto.text import read_net
from caffe_nets.readers.people.attribute_lists import read_faces

_BATCH = 16
_SHOWN, _TILE = 18, 240
_AXIS_COLOURS = ((60, 60, 255), (80, 255, 80), (255, 140, 40))  # the head's right, down and forward


@dataclass(frozen=True)
class Reading:
    """What the net says of one face, in the image's own pixels and angles."""

    labels: Labels
    chances: dict[str, np.ndarray]  # of each class
    frame: np.ndarray  # through which it looked


class FaceReader:
    def __init__(self, files: NetFiles, weights: PathLike | None = None) -> None:
        files = load_trained_net(files, weights)
        self.weights = files.weights
        test = read_net(files.test, pb.TEST)
        self.read_options = files.get_read_options(test.layer[0])
        self.options, self.fill = test.layer[0].attribute_data_param, test.layer[0].transform_param.mean_value or [0]
        self.names, size = list(self.options.label), self.options.size
        self.model = Model(test, files.test, self.weights, [1, 3, size, size], self.names)

    def read(self, images: Sequence[np.ndarray], boxes: Sequence[np.ndarray | None]) -> list[list[Reading]]:
        """Each pass's readings of one face per image. The last pass is the answer."""
        passes = [self._pass(images, [given_frame(image, box) for image, box in zip(images, boxes)])]
        if self.options.refine and "landmarks" in self.names:
            passes.append(self._pass(images, [aligned_frame(first.labels["landmarks"]) for first in passes[0]]))
        return passes

    def _pass(self, images: Sequence[np.ndarray], frames: list[np.ndarray]) -> list[Reading]:
        size, readings = self.options.size, []
        crops = [warp(image, in_pixels(frame, size), (size, size), self.fill) for image, frame in zip(images, frames)]
        for frame, *outputs in zip(frames, *self.model(crops)):
            if not np.isfinite(np.hstack(outputs)).all():
                raise UserError(f"{self.weights} gives results that are not numbers. Use an earlier snapshot.")
            heads = dict(zip(self.names, outputs))
            chances = {name: heads[name] for name in CLASSES if name in heads}
            # An angle that the net lacks is taken as 0, for turning the others back.
            found = {name: heads[name][0] if name in heads else 0 for name in ANGLES}
            found |= {name: values.argmax() for name, values in chances.items()}
            if "landmarks" in heads:
                found["landmarks"] = heads["landmarks"].reshape(-1, 2).clip(-1, 2)
            labels = moved_labels(labels_of(**found), np.linalg.inv(frame), self.options.roll_axis)
            readings.append(Reading(labels, chances, frame))
        return readings


def _in_words(labels: Labels, names: Sequence[str]) -> str:
    words = []
    for name in names:
        if name in ANGLES:
            words.append(f"{name} {labels[name]:.0f}")
        elif name in CLASSES:
            word = CLASSES[name][int(labels[name])]
            words.append({"yes": "glasses", "no": "no glasses"}.get(word, word))
    return ", ".join(words)


def _dots(picture: np.ndarray, points: np.ndarray, colour: tuple[int, int, int], radius: int) -> None:
    for point in points[np.isfinite(points).all(1)].astype(int).tolist():
        cv2.circle(picture, point, radius, colour, cv2.FILLED, cv2.LINE_AA)


@dataclass(frozen=True)
class Report:
    faces: list[Face]
    readings: list[Reading]
    errors: dict[str, np.ndarray]  # by label: how bad each face's mistake is
    result: dict[str, Any]
    intensity_range: IntensityRange

    def describe(self) -> str:
        result, lines = self.result, [self.result["protocol"]["summary"]]
        if own := result.get("landmarks"):
            lines.append(
                f"  landmarks  error {own['error']:.2%} of the eye distance (first pass {own['first_pass_error']:.2%}, "
                f"mean shape {own['mean_shape_error']:.2%}); {own['failures']:.1%} of faces are above {FAILURE:.0%}"
            )
        for name in filter(result.get, CLASSES):
            scores = "{accuracy:.1%} right (commonest class {majority:.1%}); {mean_class_accuracy:.1%} by class"
            lines.append(f"  {name:10} {scores.format(**result[name])}")
        for name in filter(result.get, ANGLES):
            scores = "error {error:.1f} degrees (always the median: {median_error:.1f})"
            lines.append(f"  {name:10} {scores.format(**result[name])}")
        return "\n".join(lines)

    def save(self, folder: Path) -> None:
        for name, errors in self.errors.items():
            worst = [index for index in np.argsort(-errors)[:_SHOWN] if errors[index] > 0]
            save_mistakes(folder / f"worst_{name}.png", [self._tile(index, name) for index in worst], 6)

    def _tile(self, index: int, name: str) -> np.ndarray:
        """True landmarks are green, and the net's red."""
        face, found = self.faces[index], self.readings[index].labels
        image = read_image(face.file, intensity_range=self.intensity_range)
        matrix = in_pixels(given_frame(image, face.box), _TILE)
        tile = warp(image, matrix, (_TILE, _TILE), [96])
        caption = f"{_in_words(found, [name])}; labelled {_in_words(face.labels, [name])}"
        if name == "landmarks":
            _dots(tile, moved(face.labels[name], matrix), (80, 255, 80), 3)
            _dots(tile, moved(found[name], matrix), (60, 60, 255), 2)
            caption = f"{self.errors[name][index]:.0%}"
        corners = Objects.of([[0, 0, 0, 0], [0, _TILE, 0, _TILE]])
        return draw_objects(tile, corners, [caption, face.file.name[-40:]])


def _landmark_scores(passes: list[list[Reading]], true: np.ndarray, errors: np.ndarray) -> dict[str, Any]:
    """The mean shape is that of these very faces in their first frames: the fairest constant answer."""
    framed = np.array([moved(points, first.frame) for points, first in zip(true, passes[0])])
    first, known = np.array([reading.labels["landmarks"] for reading in passes[0]]), errors[np.isfinite(errors)]
    return {
        "error": known.mean(),
        "first_pass_error": float(known_mean(landmark_errors(first, true))),
        "mean_shape_error": float(known_mean(landmark_errors(known_mean(framed), framed))),
        "failures": (known > FAILURE).mean(),
        "count": len(known),
    }


def evaluate(request: Request) -> Report:
    refuse_flags("scoring face_attributes", size=request.size, detector=request.detector)
    reader = FaceReader(request.files, request.weights)
    own = [request.files.root / source for source in reader.options.source]
    listed, split, warnings = read_to_score(
        sources := request.data or own,
        read_faces,
        request.split,
        own,
        request.get_read_options(reader.read_options, own),
    )
    for warning in warnings:
        log.warning(warning)
    faces: list[Face] = []
    by_face: list[tuple[Reading, ...]] = []
    loaded = each_once(listed, lambda face: reader.model.read_image(face.file))
    for batch in batched(loaded, _BATCH):
        faces += [face for face, _ in batch]
        by_face += zip(*reader.read([image for _, image in batch], [face.box for face, _ in batch]))
    passes = [list(readings) for readings in zip(*by_face)]

    headlines, details, errors = {}, {}, {}
    for name in reader.names:
        true, found = (np.array([item.labels[name] for item in items]) for items in (faces, passes[-1]))
        if name in CLASSES:  # the surest mistakes are the worst
            sureness = np.array([reading.chances[name].max() for reading in passes[-1]])
            errors[name] = np.where(np.isnan(true), np.nan, (found != true) * sureness)
        else:
            errors[name] = (angle_errors if name in ANGLES else landmark_errors)(found, true)
        if not (known := np.isfinite(errors[name])).any():
            log.warning(f"None of these faces can be scored for {name}.")
        elif name in CLASSES:
            details[name] = class_scores(found[known], true[known], CLASSES[name])
            headlines[f"{name}_accuracy"] = details[name]["accuracy"]
        elif name in ANGLES:
            constant = angle_errors(np.median(true[known]), true[known]).mean()
            details[name] = {"error": errors[name][known].mean(), "median_error": constant, "count": int(known.sum())}
            headlines[f"{name}_error"] = details[name]["error"]
        else:
            details[name] = _landmark_scores(passes, true, errors[name])
            headlines["landmark_error"] = details[name]["error"]
    where = f"{len(faces):,} {split} faces of {', '.join(map(str, sources))}"
    if not details:
        raise UserError(f"The {where} have none of this net's labels: {', '.join(reader.names)}.")
    framing = "framed by its box or else the whole image" + ", then by the net's own landmarks" * (len(passes) > 1)
    summary = f"{reader.weights} on {where}, each {framing}"
    protocol = {"summary": summary, "weights": str(reader.weights), "split": split, "faces": len(faces)}
    return Report(faces, passes[-1], errors, headlines | details | {"protocol": protocol}, reader.model.intensity_range)


class AttributePredictor(Predictor):
    def __init__(self, request: Request) -> None:
        refuse_flags("face_attributes", gallery=request.gallery)
        if not request.detector:
            refuse_flags("face_attributes without --detector", size=request.size, threshold=request.threshold)
        self.reader, self.long_side = FaceReader(request.files, request.weights), request.size
        self.intensity_range = self.reader.model.intensity_range
        self.detector = Detector(request.detector) if request.detector else None
        self.threshold = USUAL_THRESHOLD if request.threshold is None else request.threshold
        self.settings = {"weights": str(self.reader.weights)}
        if self.detector:
            self.settings |= {"detector": str(self.detector.weights), "threshold": self.threshold}

    def look(self, image: np.ndarray) -> tuple[dict[str, Any], np.ndarray]:
        height, width = image.shape[:2]
        boxes: list[Any] = [None]
        faces: list[dict[str, Any]] = [{"box": [0, 0, width, height]}]
        if self.detector:
            found = self.detector.find(image, "face", self.threshold, self.long_side)
            boxes = list(found.objects.boxes.astype(float))
            faces = [{"box": b.round(1).tolist(), "score": round(s, 4)} for b, s in zip(boxes, found.scores.tolist())]
        batches = (boxes[start : start + _BATCH] for start in range(0, len(boxes), _BATCH))
        readings = [reading for batch in batches for reading in self.reader.read([image] * len(batch), batch)[-1]]
        faces = [face | self._described(reading) for face, reading in zip(faces, readings)]
        return {"width": width, "height": height, "faces": faces}, self._drawn(image, faces, readings)

    def _described(self, reading: Reading) -> dict[str, Any]:
        described: dict[str, Any] = {}
        for name in self.reader.names:
            if name in CLASSES:
                described[name] = CLASSES[name][int(reading.labels[name])]
                described[f"{name}_score"] = round(float(reading.chances[name].max()), 4)
            else:
                described[name] = reading.labels[name].round(1).tolist()
        return described | {"summary": _in_words(reading.labels, self.reader.names) or "a face"}

    def _drawn(self, image: np.ndarray, faces: list[dict[str, Any]], readings: list[Reading]) -> np.ndarray:
        """A small crop is enlarged, to make room for its caption."""
        zoom = max(400 // max(image.shape[:2]), 1)
        picture = cv2.resize(image, None, fx=zoom, fy=zoom)
        objects = Objects.of([face["box"] for face in faces])
        objects = replace(objects, boxes=objects.boxes * zoom)
        for box, reading in zip(objects.boxes, readings):
            side, points = (box[2:] - box[:2]).max(), reading.labels["landmarks"] * zoom
            if set(ANGLES) & set(self.reader.names):
                turn = head_rotation(np.array([reading.labels[n] for n in ANGLES]), self.reader.options.roll_axis)
                start = points[2] if np.isfinite(points).all() else (box[:2] + box[2:]) / 2
                for axis, colour in zip((turn[:2] * (1, 1, -1)).T, _AXIS_COLOURS):
                    near, far = np.array([start, start + axis * side / 4]).astype(int).tolist()
                    cv2.line(picture, near, far, colour, max(round(side / 200), 1), cv2.LINE_AA)
            _dots(picture, points, (0, 230, 255), max(round(side / 100), 1))
        return draw_objects(picture, objects, [face["summary"] for face in faces])

    def describe(self, result: dict[str, Any]) -> str:
        faces = result["faces"]
        return f"{'; '.join(face['summary'] for face in faces[:5]) or 'no face'}{'; ...' * (len(faces) > 5)}"


predictor = AttributePredictor
