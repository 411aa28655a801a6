"""A trained net that turns faces or people into unit vectors, and finding them in whole photos."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import Self

import cv2
import numpy as np

from caffe_nets.augment.align import framed, similarity
from caffe_nets.augment.resample import Size
from caffe_nets.augment.warp import corners_of, moved, onto, warp
from caffe_nets.data.preprocessing import Preprocessing
from caffe_nets.data.sample import Objects
from caffe_nets.errors import UserError, nearest
from caffe_nets.evaluation.detector import Detector
from caffe_nets.evaluation.model import Model
from caffe_nets.evaluation.trained_net import load_trained_net
from caffe_nets.files import PathLike
from caffe_nets.log import log
from caffe_nets.metrics.verification import unit
from caffe_nets.project import NetFiles
from caffe_nets.proto import pb
from caffe_nets.proto.text import read_net

_BATCH = 16
# Where the five points usually are in a face's box, and the box they are given in.
_USUAL_POINTS = np.array([[27, 50], [73, 50], [50, 76], [30, 97], [70, 97]])
_USUAL_BOX = (0, 0, 100, 133)


class Embedder:
    def __init__(
        self, net: pb.NetParameter, origin: PathLike, weights: PathLike, shape: Sequence[int], blob: str
    ) -> None:
        """`shape` is the input's channels, height and width. Layers after `blob` are not run, and need no weights."""
        makers = [at for at, layer in enumerate(net.layer) if blob in layer.top]
        if not makers:
            raise UserError(f"{origin} has no blob '{blob}'. {nearest(blob, {t for x in net.layer for t in x.top})}")
        net = pb.NetParameter(layer=net.layer[: makers[-1] + 1])
        self.weights, self.grey = weights, shape[0] == 1
        self.size: Size = (shape[2], shape[1])
        self.batch = 1 if any(layer.type == "Reshape" for layer in net.layer) else _BATCH  # it may fix the batch
        self.model = Model(net, origin, weights, [1, *shape], [blob])

    @classmethod
    def of_net(cls, files: NetFiles, weights: PathLike | None) -> tuple[Self, pb.IdentityDataParameter]:
        """With the options of its test data."""
        files = load_trained_net(files, weights)
        test = read_net(files.test, pb.TEST)
        blob = next((layer.bottom[0] for layer in test.layer if layer.type == "IdentityScore" and layer.bottom), None)
        if blob is None:
            raise UserError(f"{files.test} needs an IdentityScore layer, which says where the embedding is.")
        data = test.layer[0].identity_data_param
        return cls(test, files.test, files.weights, (3, data.height, data.width), blob), data

    @classmethod
    def of_deploy(cls, model: PathLike, weights: PathLike, preprocessing: Preprocessing, blob: str | None) -> Self:
        """Anyone's deploy file. By default the embedding is the last layer's top."""
        net = read_net(model, pb.TEST)
        shapes = [list(shape.dim) for layer in net.layer[:1] for shape in layer.input_param.shape]
        if len(shapes) != 1 or len(shapes[0]) != 4 or shapes[0][1] not in (1, 3) or not net.layer[-1].top:
            raise UserError(f"{model} must be a deploy file, whose one input is a grey or colour image.")
        if shapes[0][1] == 1 and len(preprocessing.mean_bgr) > 1:
            raise UserError(f"{model} takes grey images, so --mean is one number.")
        net.layer[0].transform_param.CopyFrom(pb.TransformationParameter(**preprocessing.transform_param()))
        return cls(net, model, weights, shapes[0][1:], blob or net.layer[-1].top[0])

    def __call__(self, crops: Iterable[np.ndarray], flip: bool = False) -> np.ndarray:
        """One row per BGR crop of the net's size. With `flip`, of the sum over it and its mirror image."""
        rows: list[np.ndarray] = []
        images = (cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY)[..., None] if self.grey else crop for crop in crops)
        for batch in map(list, batched(images, self.batch)):
            views = [batch, [image[:, ::-1] for image in batch]] if flip else [batch]
            rows.extend(unit(np.sum([self.model(view)[0].reshape(len(batch), -1).copy() for view in views], 0)))
        return np.array(rows)


@dataclass
class Finder:
    """Cuts out what a detector finds, or with none takes the whole image."""

    size: Size
    detector: Detector | None
    reid: bool
    long_side: int | None = None
    _warned: bool = False

    def all(self, image: np.ndarray) -> tuple[Objects, list[np.ndarray]]:
        if self.detector is None:
            return Objects.of([[0, 0, *image.shape[1::-1]]]), [framed(image, None, self.size)]
        objects = self.detector.find(image, "person" if self.reid else "face", None, self.long_side).objects
        sizes = objects.boxes[:, 2:] - objects.boxes[:, :2]
        objects = objects[(sizes >= 1).all(1)]
        return objects, [self._crop(image, box, points) for box, points in zip(objects.boxes, objects.landmarks)]

    def main(self, image: np.ndarray) -> np.ndarray | None:
        """The subject of a portrait: large, and near the middle."""
        objects, crops = self.all(image)
        near, far = objects.boxes[:, :2], objects.boxes[:, 2:]
        off_centre = np.square((near + far - image.shape[1::-1]) / 2).sum(1)
        return crops[int(np.argmax((far - near).prod(1) - off_centre))] if crops else None

    def _crop(self, image: np.ndarray, box: np.ndarray, points: np.ndarray) -> np.ndarray:
        if self.reid:
            return warp(image, onto(corners_of(box), self.size), self.size)
        if len(points) != len(_USUAL_POINTS):
            if not self._warned:
                log.warning(
                    "The detector gives no landmarks, so faces are aligned by their boxes, which is less exact."
                )
            self._warned, points = True, moved(_USUAL_POINTS, similarity(corners_of(_USUAL_BOX), corners_of(box)))
        return framed(image, points, self.size)
