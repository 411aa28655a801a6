"""The layers of face_attributes: its data, the loss of its landmarks and angles, and its scores."""

import math
from functools import partial

import numpy as np
from torch import Tensor

from caffe_nets.augment.colour import add_noise, distort
from caffe_nets.augment.face_frames import MIRROR, aligned_frame, given_frame, in_pixels
from caffe_nets.augment.warp import jitter, warp
from caffe_nets.data.face_labels import ANGLES, CLASSES, HEAD, LABELS, labelled, moved_labels
from caffe_nets.data.held_out import read_one_split
from caffe_nets.data.images import read_image
from caffe_nets.data.loader import Seed
from caffe_nets.data.read_options import ReadOptions
from caffe_nets.errors import nearest, require
from caffe_nets.layers.accuracy import with_classes
from caffe_nets.layers.base import MANY, MetricLayer, Shape, register, show, to_numpy
from caffe_nets.layers.loaded import Item, LoadedData
from caffe_nets.layers.losses import Loss
from caffe_nets.log import log
from caffe_nets.metrics.attributes import angle_errors, hits, known_mean, landmark_errors
from caffe_nets.pictures.objects import draw_points
from caffe_nets.pictures.text import captioned
from caffe_nets.readers.people.attribute_lists import read_faces


@register()
class AttributeData(LoadedData):
    """Tops: the crops, one for each `label`, and optionally each face's index.

    A class is -1 where it is not labelled. Landmarks are N x 5 x 3, in fractions of the crop, and an angle is
    N x 1 x 2; their last column is 1 where they are labelled and 0 elsewhere.
    """

    scales_16_bit_images = True
    top_count = (1, MANY)

    def setup(self) -> None:
        options, transform = self.param.attribute_data_param, self.param.transform_param
        require(options.source and options.size, "needs a source and a size")
        require(not (self.crops or transform.mean_file), "takes no crop_size or mean_file")
        require(not options.jitter.corner, "a change of perspective would make the labels wrong; remove `corner`")
        require(len(self.param.top) - len(options.label) in (1, 2), "needs a top for the images and one per label")
        for name in options.label:
            require(name in LABELS, f"there is no label '{name}'. {nearest(name, LABELS)}")
        self.faces, warnings = read_one_split(
            options.source, read_faces, options.split, ReadOptions.from_layer(self.param)
        )
        if self.training:
            absent = ", ".join(sorted(set(options.label).difference(labelled(self.faces))))
            require(not absent, f"the net learns {absent}, which its data lacks. Generate it again for this data")
        if self.training and options.roll_axis == HEAD:
            angles = np.array([[face.labels[name] for name in ANGLES] for face in self.faces])
            unknown = np.isnan(angles)
            if partly := int((unknown.any(1) & ~unknown.all(1)).sum()):
                warnings.append(f"{partly:,} faces lack one of their angles, so turned crops of them teach none.")
        for warning in warnings:
            log.warning(warning)
        self.start(len(self.faces), options.batch_size, shuffle=self.training)

    def load(self, index: int, seed: Seed) -> Item:
        options, transform = self.param.attribute_data_param, self.param.transform_param
        face, rng = self.faces[index], np.random.default_rng(seed)
        image, points = read_image(face.file, intensity_range=self.intensity_range), face.labels["landmarks"]
        aligned = self.training and rng.random() < options.aligned_share and np.isfinite(points).all()
        frame = aligned_frame(points) if aligned else given_frame(image, face.box)
        if options.HasField("jitter"):
            frame = jitter((1, 1), options.jitter, rng) @ frame
        if self.mirrors(seed):
            frame = MIRROR @ frame
        crop = warp(image, in_pixels(frame, options.size), (options.size, options.size), self.fill)
        crop = add_noise(distort(crop, transform.distort_param, rng), transform.noise_param, rng)
        labels = moved_labels(face.labels, frame, options.roll_axis)
        return crop, *(_as_top(name, labels[name]) for name in options.label), np.array(index)

    def pictured(self, image: np.ndarray, *labels: np.ndarray) -> np.ndarray:
        for name, label in zip(self.param.attribute_data_param.label, labels):
            if name in CLASSES and label >= 0:
                image = captioned(image, _class_name(name, label.item()))
            elif name not in CLASSES and label[:, -1].any():
                image = _with_points(image, name, label[label[:, -1] > 0, :-1])
        return image


def _class_name(label: str, index: float) -> str:
    return f"{label} {CLASSES[label][int(index)] if label in CLASSES else index}"


def _with_points(image: np.ndarray, name: str, points: np.ndarray) -> np.ndarray:
    """Landmarks, in fractions of the crop, or an angle."""
    if points.size == 1:
        return captioned(image, f"{name} {points.item():z.0f}")
    return draw_points(image, points * image.shape[1])


def _as_top(name: str, values: np.ndarray) -> np.ndarray:
    if name in CLASSES:
        return np.array(-1 if np.isnan(values) else values)
    rows = np.atleast_2d(values)
    known = np.isfinite(rows).all(1, keepdims=True)
    return np.hstack([np.where(known, rows, 0), known])


def _check_points(found: Shape, true: Shape) -> None:
    fits = len(true) == 3 and found[:1] == true[:1] and math.prod(found[1:]) == true[1] * (true[2] - 1)
    require(fits, f"needs N x (points x axes) and N x points x (axes + 1), not {show(found)} and {show(true)}")


@register()
class AttributeLoss(Loss):
    """The distance from each labelled point to its prediction, rounded off near 0. An angle is a point of one axis."""

    def setup(self, *bottoms: Shape) -> None:
        self.smoothing = self.param.attribute_loss_param.smoothing
        require(self.smoothing > 0, "smoothing must be above 0")

    def shapes(self, *bottoms: Shape) -> list[Shape]:
        _check_points(*bottoms)
        return [()]

    def forward(self, found: Tensor, labels: Tensor) -> Tensor:
        smoothing, true, known = self.smoothing, labels[..., :-1], labels[..., -1]
        distances = ((found.reshape(true.shape) - true).square().sum(2) + smoothing**2).sqrt() - smoothing
        return (known * distances).sum() / known.sum().clamp(min=1)


@register()
class AttributeScore(MetricLayer):
    """Bottoms: a head, its label and the faces' indices. A face that is seen twice counts once.

    Under the layer's name it reports a class's accuracy, an angle's mean error, or the landmarks' mean error
    over the distance between the eyes.
    """

    bottom_count = (3, 3)
    gradient_free = (0, 1, 2)

    def setup(self, found: Shape, true: Shape, indices: Shape) -> None:
        require(len(found) == 2 and found[:1] == true[:1] == indices, "needs a head, its label and the indices")
        if len(true) > 1:
            _check_points(found, true)
        self.lower_is_better = len(true) > 1
        self.reset()

    def reset(self) -> None:
        self.faces: dict[float, float] = {}

    def forward(self, *bottoms: Tensor) -> list[Tensor]:
        found, labels, indices = map(to_numpy, bottoms)
        if labels.ndim == 1:
            values = hits(found.argmax(1), np.where(labels < 0, np.nan, labels))
        else:
            true = np.where(labels[..., -1:], labels[..., :-1], np.nan)
            measure = landmark_errors if true.shape[1] > 1 else angle_errors
            values = measure(found.reshape(true.shape), true).ravel()
        self.faces.update(zip(indices.tolist(), values.tolist()))
        return []

    def scores(self) -> dict[str, float]:
        mean = float(known_mean(np.array(list(self.faces.values()))))
        return {} if math.isnan(mean) else {self.name: mean}

    def pictured(self, images: list[np.ndarray], *bottoms: np.ndarray) -> list[np.ndarray]:
        found, labels, _ = bottoms
        name = next((label for label in LABELS if label in self.param.bottom[0]), self.name)
        if labels.ndim == 1:
            return with_classes(images, found, labels, partial(_class_name, name))
        return [_with_points(image, name, own.reshape(labels.shape[1], -1)) for image, own in zip(images, found)]
