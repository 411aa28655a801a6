"""DetectionData: labelled images, read from the folder as it was distributed."""

import enum
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from caffe_nets.augment.chain import Chain
from caffe_nets.augment.resample import fit_long_side, mirror
from caffe_nets.augment.skew import skew
from caffe_nets.data.loader import Seed
from caffe_nets.data.read_options import ReadOptions
from caffe_nets.data.sample import MIRRORED_ORDER, Objects, Placement, Sample, Scene
from caffe_nets.errors import UserError, require
from caffe_nets.layers.base import register
from caffe_nets.layers.loaded import Item, LoadedData
from caffe_nets.log import log
from caffe_nets.pictures.objects import draw_objects
from caffe_nets.proto import pb
from caffe_nets.readers.detection.sets import read_split


class Column(enum.IntEnum):
    """Of a row of the label top. Rows that pad it are all -1."""

    CLASS = 0
    DIFFICULT = 1
    BOX = 2  # x1, y1, x2, y2 in pixels of the input
    HAS_LANDMARKS = 6
    LANDMARKS = 7  # x, y pairs


def restrict_to_trained_size(layers: Sequence[pb.LayerParameter]) -> None:
    """Set `size_multiple: 0` in a test net whose priors depend on the input size, unless it tests whole images.

    Such a PriorBox has no `step`. Release 0.2 set the field only for SSD300.
    """
    priors = (layer.prior_box_param for layer in layers if layer.type == "PriorBox")
    if any(not (options.step or options.step_w) for options in priors):
        for layer in layers:
            if layer.type == "DetectionData" and not layer.detection_data_param.HasField("long_side"):
                layer.detection_data_param.size_multiple = 0


class Framing:
    """How an image is brought to the input's size where nothing is random: in testing and prediction."""

    def __init__(self, param: pb.LayerParameter) -> None:
        self.options, self.transform = param.detection_data_param, param.transform_param
        # What becomes zero; for Darknet's input, which has no mean, mid-grey.
        self.fill = tuple(self.transform.mean_value) or (128,)
        self.chain = Chain(self.transform, self.fill)

    def __call__(self, sample: Sample, long_side: float | None = None) -> tuple[Sample, Placement]:
        if long_side is None and not self.options.HasField("long_side"):
            return self.chain(sample, np.random.default_rng(0))
        if not self.options.size_multiple:
            raise UserError("This net works only at the size that it was generated for.")
        side = self.options.long_side if long_side is None else long_side
        image, placement = fit_long_side(sample.image, side, self.options.size_multiple, self.fill)
        return Sample(image, sample.objects.moved(placement.scale, placement.offset)), placement


@register()
class DetectionData(LoadedData):
    """Tops: images; N x boxes x columns labels; and per image its index, then as x and y its scale, offset and extent.

    The label top has room for the most crowded image of the set, so its shape is fixed and no box is lost.
    """

    scales_16_bit_images = True
    top_count = (1, 3)

    def setup(self) -> None:
        options, transform = self.param.detection_data_param, self.param.transform_param
        require(options.source, "needs a source")
        require(options.landmarks in MIRRORED_ORDER, "landmarks must be 0, 4 or 5")
        require(not (self.crops or transform.mean_file), "takes no crop_size or mean_file")
        if options.HasField("long_side"):
            require(options.batch_size == 1, "long_side gives images of differing shapes, so batch_size must be 1")
            require(options.size_multiple, "size_multiple must be above 0")
        data = read_split(
            options.source, options.split, options.class_name, options.plates, ReadOptions.from_layer(self.param)
        )
        for warning in data.warnings:
            log.warning(warning)
        require(not self.training or data.has_learnable_boxes(), "its split has no boxes that are not difficult")
        has_points = not (options.landmarks and self.training) or data.has_landmarks(options.landmarks)
        require(has_points, "the net learns landmarks, but its data has none. Generate it again for this data")
        self.entries, self.context.class_names = data.entries, data.classes
        self.most_boxes = max(1, *(len(entry.objects.boxes) for entry in self.entries))
        self.context.matching_rules = [entry.matching_rule for entry in self.entries]
        self.framing = Framing(self.param)
        self.chains = [self._chain(size) for size in options.batch_resize] or [self._chain(None)]
        self.start(len(self.entries), options.batch_size, shuffle=self.training)

    def _chain(self, size: pb.ImageSize | None) -> Chain:
        options, transform = self.param.detection_data_param, pb.TransformationParameter()
        transform.CopyFrom(self.param.transform_param)
        if size:
            transform.resize_param.width, transform.resize_param.height = size.width, size.height
        anchor = options.data_anchor_sampler if options.HasField("data_anchor_sampler") else None
        return Chain(transform, self.framing.fill, self.param.annotated_data_param.batch_sampler, anchor)

    def ways_to_load(self) -> list[Callable[[int, Seed], Item]]:
        return [partial(self.load, chain=chain) for chain in self.chains]

    def load(self, index: int, seed: Seed, chain: Chain | None = None) -> Item:
        options, entry, rng = self.param.detection_data_param, self.entries[index], np.random.default_rng(seed)
        source: Scene
        if options.HasField("long_side"):
            sample, placement = self.framing(source := entry.load(self.intensity_range))
        else:
            # Tests see the pixels that prediction does.
            source = entry.opened(self.intensity_range) if self.training else entry.load(self.intensity_range)
            sample, placement = (chain or self.chains[0])(source, rng)
        sample = Sample(sample.image, sample.objects.with_landmarks(options.landmarks))
        if self.training and options.HasField("jitter") and rng.random() < 0.5:
            sample = skew(sample, options.jitter, self.framing.fill, rng)
        if self.mirrors(seed):
            sample = mirror(sample)
        info = np.hstack([index, placement.scale, placement.offset, placement.scale * source.size])
        return sample.image, _rows(sample.objects), info

    def labels(self, items: list[Item]) -> list[np.ndarray]:
        padded = np.full((len(items), self.most_boxes, items[0][1].shape[1]), -1, np.float32)
        for slots, (_, rows, _) in zip(padded, items):
            slots[: len(rows)] = rows
        return [padded, np.stack([item[2] for item in items])]

    def pictured(self, image: np.ndarray, *labels: np.ndarray) -> np.ndarray:
        objects, named = objects_of(labels[0]), len(self.context.class_names) > 1
        return draw_objects(image, objects, [self.context.class_name(label) for label in objects.classes if named])


def _rows(objects: Objects) -> np.ndarray:
    points = objects.flat_landmarks
    complete = np.isfinite(points).all(1) & bool(points.size)
    return np.column_stack([objects.classes, objects.difficult, objects.boxes, complete, np.nan_to_num(points)])


def objects_of(rows: np.ndarray) -> Objects:
    """The objects in one image's rows of the label top."""
    is_object = rows[:, Column.CLASS] >= 0
    rows = rows[is_object]
    boxes = Objects.of(rows[:, Column.BOX : Column.BOX + 4])
    has_landmarks = rows[:, Column.HAS_LANDMARKS, None] > 0
    points = np.where(has_landmarks, rows[:, Column.LANDMARKS :], np.nan)
    return replace(
        boxes,
        classes=rows[:, Column.CLASS].astype(int),
        difficult=rows[:, Column.DIFFICULT] > 0,
        landmarks=points.reshape(len(rows), points.shape[1] // 2, 2),
    )
