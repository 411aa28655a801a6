"""Layers that load images with one label each."""

import cv2
import numpy as np
from torch import Tensor

from caffe_nets.augment.chain import Chain
from caffe_nets.data.images import read_image
from caffe_nets.data.lists import read_image_list
from caffe_nets.data.lmdb_records import Records
from caffe_nets.data.loader import Seed
from caffe_nets.data.videos import check_frame_size
from caffe_nets.errors import LayerError, require
from caffe_nets.layers.base import MANY, Layer, Shape, register
from caffe_nets.layers.loaded import Item, LoadedData, normalise
from caffe_nets.pictures.text import captioned


class ClassifiedData(LoadedData):
    def pictured(self, image: np.ndarray, *labels: np.ndarray) -> np.ndarray:
        return captioned(image, self.context.class_name(labels[0].item()))


@register()
class Data(ClassifiedData):
    """Reads an LMDB in key order."""

    def setup(self) -> None:
        self.records = Records.open(self.param.data_param.source)
        self.flags = self.decode_flags
        self.start(len(self.records), self.param.data_param.batch_size)

    def load(self, index: int, seed: Seed) -> Item:
        image, label = self.records.labelled_image(index, self.flags)
        return self.transformed(image, seed), np.array(label)


@register()
class ImageData(ClassifiedData):
    def setup(self) -> None:
        options = self.param.image_data_param
        require(bool(options.new_height) == bool(options.new_width), "new_height and new_width come together")
        self.items = read_image_list(options.source)
        self.start(len(self.items), options.batch_size, options.shuffle, options.rand_skip)

    def load(self, index: int, seed: Seed) -> Item:
        options = self.param.image_data_param
        name, label = self.items[index]
        image = read_image(options.root_folder + name, cv2.IMREAD_COLOR if options.is_color else cv2.IMREAD_GRAYSCALE)
        if options.new_height:
            image = np.atleast_3d(cv2.resize(image, (options.new_width, options.new_height)))
        return self.transformed(image, seed), np.array(label)


@register()
class VideoData(LoadedData):
    """SSD's frames from a file or camera, in order."""

    top_count = (1, 1)

    repeatable = False

    def setup(self) -> None:
        options = self.param.video_data_param
        self.source = options.video_file if options.video_type == options.VIDEO else options.device_id
        self.capture = cv2.VideoCapture(self.source)
        require(self.capture.isOpened(), f"cannot open the video {self.source!r}")
        check_frame_size(self.capture, str(self.source))
        self.chain = Chain(self.param.transform_param, self.fill)
        self.waiting: list[Item] = []
        self.start(1, self.param.data_param.batch_size)
        self.waiting = [self.first]

    def load(self, index: int, seed: Seed) -> Item:
        if self.waiting:
            return self.waiting.pop()
        for _ in range(self.param.video_data_param.skip_frames + 1):
            has_frame, frame = self.capture.read()
            require(has_frame, f"the video {self.source!r} has no more frames")
        return (self.transformed(self.chain.resized(frame, np.random.default_rng(seed)), seed),)

    def forward(self) -> list[Tensor]:
        frames = [self.load(0, (*self.seed, self.passes, i))[0] for i in range(self.batch_size)]
        return [normalise(frames, self.param.transform_param, self.context.device)]


@register()
class WindowData(Layer):
    bottom_count, top_count = (0, 0), (0, MANY)

    def setup(self, *bottoms: Shape) -> None:
        raise LayerError("WindowData is not supported. Cut the windows out, and read them with ImageData")
