"""SSD's priors, and its decoding into detections."""

import math

import numpy as np
import torch
from torch import Tensor

from caffe_nets.data.boxes import by_score, nms
from caffe_nets.data.ssd_results import ResultWriter
from caffe_nets.errors import require
from caffe_nets.layers.base import Layer, Precision, Shape, image_shape, register, show, to_numpy
from caffe_nets.layers.box_coding import decode, split_priors
from caffe_nets.proto import pb


@register()
class PriorBox(Layer):
    """Bottoms: a feature map and the image, for their sizes. The top is 1 x 2 x 4P: boxes, then variances."""

    bottom_count = (2, 2)
    gradient_free = (0, 1)
    precision = Precision.ANY

    def setup(self, *bottoms: Shape) -> None:
        options = self.param.prior_box_param
        require(options.min_size and min(options.min_size) > 0, "needs a min_size above 0")
        larger = len(options.max_size) == len(options.min_size) and all(np.greater(options.max_size, options.min_size))
        require(not options.max_size or larger, "give one max_size per min_size, each the larger")
        require(len(options.variance) in (0, 1, 4), "give one variance or four")
        require(min([1, *options.aspect_ratio, *options.variance]) > 0, "ratios and variances must be above 0")
        ratios = [1.0]
        for ratio in options.aspect_ratio:
            if all(abs(ratio - known) >= 1e-6 for known in ratios):
                ratios += [ratio, 1 / ratio] if options.flip else [ratio]
        sizes: list[tuple[float, float]] = []
        for index, side in enumerate(map(int, options.min_size)):  # the SSD fork truncates both sizes
            sizes.append((side, side))
            if options.max_size:
                between = math.sqrt(side * int(options.max_size[index]))
                sizes.append((between, between))
            sizes += [(side * math.sqrt(ratio), side / math.sqrt(ratio)) for ratio in ratios[1:]]
        self.sizes = np.array(sizes)

    def shapes(self, features: Shape, image: Shape) -> list[Shape]:
        self.cells, self.image = (np.array(image_shape(shape)[:1:-1]) for shape in (features, image))
        self.top: Tensor | None = None
        return [(1, 2, int(self.cells.prod()) * len(self.sizes) * 4)]

    def forward(self, features: Tensor, image: Tensor) -> Tensor:
        if self.top is None:
            self.top = torch.from_numpy(self._priors()).float().view(1, 2, -1)
        self.top = self.top.to(features.device)
        return self.top

    def _priors(self) -> np.ndarray:
        options = self.param.prior_box_param
        size = np.array([options.img_w or options.img_size, options.img_h or options.img_size])
        size = size if size.all() else self.image
        step = np.array([options.step_w or options.step, options.step_h or options.step])
        step = step if step.all() else size / self.cells
        centres = (np.dstack(np.meshgrid(*map(np.arange, self.cells)))[:, :, None] + options.offset) * step
        boxes = np.concatenate([(centres - self.sizes / 2) / size, (centres + self.sizes / 2) / size], -1)
        variances = np.broadcast_to(np.array(options.variance or [0.1]), boxes.shape)
        return np.stack([boxes.clip(0, 1) if options.clip else boxes, variances])


def prior_count(loc: Shape, conf: Shape, priors: Shape, classes: int, share_location: bool) -> int:
    """The number of priors, having checked that the heads agree with it. `classes` counts conf's columns."""
    require(classes > 0, "needs num_classes, counting the background")
    require(len(priors) >= 3 and priors[1] == 2, f"the third bottom must be priors, not {show(priors)}")
    count = math.prod(priors[2:]) // 4
    for name, shape, each in (("loc", loc, 4 if share_location else 4 * classes), ("conf", conf, classes)):
        fits = shape[:1] == loc[:1] and math.prod(shape[1:]) == count * each
        require(fits, f"{count} priors need {count * each} {name} values per image, not {show(shape)}")
    return count


def suppress(boxes: np.ndarray, scores: np.ndarray, options: pb.NonMaximumSuppressionParameter) -> np.ndarray:
    best = by_score(scores)[: options.top_k if options.HasField("top_k") and options.top_k >= 0 else None]
    return best[nms(boxes[best], scores[best], options.nms_threshold, options.eta)]


@register()
class DetectionOutput(Layer):
    """Bottoms: loc, probabilities, priors. The top is 1 x 1 x K x 7: image, class, score, four corners."""

    bottom_count = (3, 4)  # the fourth is the image, for the SSD fork's display window
    gradient_free = (0, 1, 2, 3)

    def setup(self, *bottoms: Shape) -> None:
        options = self.param.detection_output_param
        require(options.nms_param.nms_threshold >= 0, "nms_threshold cannot be negative")
        require(0 < options.nms_param.eta <= 1, "eta must be above 0 and at most 1")
        saving = options.save_output_param
        wanted = saving.output_directory and saving.output_format and saving.name_size_file
        self.writer = ResultWriter(saving) if wanted else None

    def shapes(self, loc: Shape, conf: Shape, priors: Shape, image: Shape = ()) -> list[Shape]:
        options = self.param.detection_output_param
        self.priors = prior_count(loc, conf, priors, options.num_classes, options.share_location)
        return [(1, 1, 1, 7)]

    def forward(self, loc: Tensor, conf: Tensor, prior_blob: Tensor, image: Tensor | None = None) -> Tensor:
        options, count = self.param.detection_output_param, len(loc)
        priors, variances = split_priors(prior_blob, options.variance_encoded_in_target)
        offsets = loc.reshape(count, self.priors, -1, 4)
        boxes = to_numpy(decode(offsets, priors[:, None], variances[:, None], options.code_type))
        scores = to_numpy(conf).reshape(count, self.priors, -1)
        found = [self._detect(boxes[i], scores[i]) for i in range(count)]
        if self.writer and not self.context.replaying:
            self.writer.add(found)
        rows = np.vstack([np.insert(rows, 0, index, axis=1) for index, rows in enumerate(found)])
        if not len(rows):
            rows = np.column_stack([np.arange(count), np.full((count, 6), -1)])
        return torch.from_numpy(rows).to(loc.device, torch.float32)[None, None]

    def _detect(self, decoded: np.ndarray, scores: np.ndarray) -> np.ndarray:
        options = self.param.detection_output_param
        threshold = options.confidence_threshold if options.HasField("confidence_threshold") else -np.inf
        passing = scores > threshold
        found = [np.zeros((0, 6))]
        for label in np.flatnonzero(passing.any(0)):
            if label != options.background_label_id:
                index = np.flatnonzero(passing[:, label])
                boxes = decoded[index, 0 if options.share_location else label]
                kept = suppress(boxes, scores[index, label], options.nms_param)
                found.append(np.column_stack([np.full(len(kept), label), scores[index[kept], label], boxes[kept]]))
        rows = np.vstack(found)
        if options.keep_top_k < 0:
            return rows
        top_indices = by_score(rows[:, 1])[: options.keep_top_k]
        top_indices = np.sort(top_indices)
        return rows[top_indices]
