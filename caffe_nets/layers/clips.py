"""The layers of action: clips of labelled videos, and their accuracy."""

import numpy as np
from torch import Tensor

from caffe_nets.augment.align import framed
from caffe_nets.augment.colour import distort
from caffe_nets.augment.resample import Size
from caffe_nets.augment.warp import jitter
from caffe_nets.data.held_out import read_one_split
from caffe_nets.data.loader import Seed
from caffe_nets.data.read_options import ReadOptions
from caffe_nets.errors import require
from caffe_nets.layers.accuracy import with_classes
from caffe_nets.layers.attributes import AttributeScore
from caffe_nets.layers.base import Shape, register
from caffe_nets.layers.loaded import Item, LoadedData
from caffe_nets.log import log
from caffe_nets.pictures.text import captioned
from caffe_nets.readers.clips import class_numbers, read_videos


def stretched(frame: np.ndarray, size: Size, change: np.ndarray | None = None) -> np.ndarray:
    """The whole frame at the input's size."""
    return framed(frame, None, size, change)


@register()
class ClipData(LoadedData):
    """Tops: (frames x N) x 3 x H x W images, with every clip's first frame first; N classes; and N videos' indices.

    Training takes a clip from anywhere in each video, and testing the middle one.
    """

    scales_16_bit_images = True
    top_count = (1, 3)

    def setup(self) -> None:
        options = self.param.clip_data_param
        require(options.source and options.class_name, "needs a source and class_name")
        require(min(options.width, options.height, options.frames, options.frame_step), "its sizes must be above 0")
        require(not (self.crops or self.param.transform_param.mean_file), "takes no crop_size or mean_file")
        self.videos, warnings = read_one_split(
            options.source, read_videos, options.split, ReadOptions.from_layer(self.param)
        )
        for warning in warnings:
            log.warning(warning)
        self.context.class_names = options.class_name
        self.classes = class_numbers(self.videos, options.class_name)
        self.start(len(self.videos), options.batch_size, shuffle=self.training)

    def load(self, index: int, seed: Seed) -> Item:
        """The frames travel as one tall image, so that one change of colour is made to them all."""
        options, rng = self.param.clip_data_param, np.random.default_rng(seed)
        size = options.width, options.height
        frames = self.videos[index].video.clip(
            options.frames, options.frame_step, rng.random() if self.training else 0.5, self.intensity_range
        )
        change = jitter(size, options.jitter, rng) if options.HasField("jitter") else None
        strip = np.vstack([stretched(frame, size, change) for frame in frames])
        strip = distort(strip, self.param.transform_param.distort_param, rng)
        return strip[:, ::-1] if self.mirrors(seed) else strip, np.array(self.classes[index]), np.array(index)

    def pictured(self, image: np.ndarray, *labels: np.ndarray) -> np.ndarray:
        return captioned(image, self.context.class_name(labels[0].item()))

    def viewed(self, image: np.ndarray) -> np.ndarray:
        """Up to four of its frames, from the first to the last, side by side."""
        frames = image.reshape(self.param.clip_data_param.frames, -1, *image.shape[1:])
        indices = np.unique(np.linspace(0, len(frames) - 1, 4, dtype=int))
        return np.hstack([frames[index] for index in indices])

    def shapes(self) -> list[Shape]:
        options = self.param.clip_data_param
        return [(options.frames * self.batch_size, 3, options.height, options.width), *super().shapes()[1:]]

    def forward(self) -> list[Tensor]:
        strips, *labels = super().forward()
        frames = strips.unflatten(2, (self.param.clip_data_param.frames, -1)).permute(2, 0, 3, 4, 1).flatten(0, 1)
        return [frames.permute(0, 3, 1, 2), *labels]


@register()
class ClipScore(AttributeScore):
    """The share of videos that are right. Bottoms: N x classes scores, and ClipData's classes and indices."""

    def pictured(self, images: list[np.ndarray], *bottoms: np.ndarray) -> list[np.ndarray]:
        return with_classes(images, bottoms[0], bottoms[1], self.context.class_name)
