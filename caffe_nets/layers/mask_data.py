"""MaskData: images with their masks, and the image labels that follow from those."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from caffe_nets.augment.colour import add_noise, distort
from caffe_nets.augment.masks import cut_masks, random_window
from caffe_nets.augment.resample import resample
from caffe_nets.data.held_out import read_one_split
from caffe_nets.data.images import BadImageError
from caffe_nets.data.loader import Seed
from caffe_nets.data.read_options import ReadOptions
from caffe_nets.errors import require
from caffe_nets.files import PathLike
from caffe_nets.layers.base import register
from caffe_nets.layers.loaded import Item, LoadedData
from caffe_nets.log import log
from caffe_nets.metrics.masks import FULL, UNKNOWN, marked
from caffe_nets.pictures.masks import draw_masks
from caffe_nets.proto import pb
from caffe_nets.readers.masks.files import MaskReader
from caffe_nets.readers.masks.legends import find_reader
from caffe_nets.readers.masks.sets import read_masked

_MOST_DRAWS = 100  # in search of a marked image


def reader_of(options: pb.MaskDataParameter, sources: Sequence[PathLike], read_options: ReadOptions) -> MaskReader:
    """A net that was generated with no masks at hand has no legend."""
    if options.HasField("legend"):
        return MaskReader(tuple(options.class_name), options.legend, options.least_pixels)
    return find_reader(tuple(sources), tuple(options.class_name), "", options.least_pixels, read_options)


@register()
class MaskData(LoadedData):
    """Tops: the images, a 0 or 1 for each class, and optionally the masks and each image's index.

    The masks are N x classes x H x W: the percentage of each pixel that is covered, or 255 where that is not known.
    """

    scales_16_bit_images = True
    top_count = (1, 4)

    def setup(self) -> None:
        options, transform = self.param.mask_data_param, self.param.transform_param
        require(options.source and options.class_name, "needs a source and a class_name")
        require(options.width and options.height, "needs a width and a height")
        require(
            not (transform.mean_file or transform.crop_h or transform.crop_w), "takes no mean_file, crop_h or crop_w"
        )
        require(transform.crop_size <= min(options.width, options.height), "crop_size is above the width or height")
        require(0 <= options.focus <= 1 and options.zoom >= 0, "focus is from 0 to 1, and zoom cannot be negative")
        self.items, warnings = read_one_split(
            options.source, read_masked, options.split, ReadOptions.from_layer(self.param)
        )
        self.reader = reader_of(options, options.source, ReadOptions.from_layer(self.param))
        if self.training and len(self.param.top) > 2 and (bare := next((x for x in self.items if x.name), None)):
            require(False, f"{bare.file} has no mask. Generate the net again, to learn from image labels alone")
        for warning in warnings:
            log.warning(warning)
        self.context.class_names = self.reader.classes
        self.known_marks: dict[int, bool] = {}
        self.start(len(self.items), options.batch_size, shuffle=self.training)

    def is_marked(self, index: int) -> bool:
        if index not in self.known_marks:
            try:
                self.known_marks[index] = bool(self.reader.truth(self.items[index]).present.any())
            except BadImageError:  # the loader names it at its own turn
                self.known_marks[index] = False
        return self.known_marks[index]

    def load(self, index: int, seed: Seed) -> Item:
        options, transform = self.param.mask_data_param, self.param.transform_param
        rng, size = np.random.default_rng(seed), (options.width, options.height)
        if self.training and rng.random() < options.focus and not self.is_marked(index):
            index = next(filter(self.is_marked, rng.integers(len(self.items), size=_MOST_DRAWS).tolist()), index)
        image, truth = self.reader.read(self.items[index], self.intensity_range)
        whole = image.shape[1], image.shape[0]
        window, present = np.array([0, 0, *whole]), truth.present
        if windowed := self.training and (transform.crop_size or options.zoom):
            size = (transform.crop_size, transform.crop_size) if transform.crop_size else size
            window = random_window(whole, np.divide(size, (options.width, options.height)), options.zoom, truth, rng)
        image, masks = resample(image, window, size, self.fill)[0], cut_masks(truth, window, size)
        if windowed and truth.cover:  # counted in the mask's own pixels
            areas = np.where(masks == UNKNOWN, 0, masks).mean((1, 2)) / FULL * np.prod(window[2:] - window[:2])
            present = present & (areas > options.least_pixels + 0.5)
        image = add_noise(distort(image, transform.distort_param, rng), transform.noise_param, rng)
        if self.mirrors(seed):
            image, masks = image[:, ::-1], masks[:, :, ::-1]
        if self.training and options.flip and rng.random() < 0.5:
            image, masks = image[::-1], masks[:, ::-1]
        return image, present.astype(np.float32), masks, np.array(index)

    def pictured(self, image: np.ndarray, *labels: Any) -> np.ndarray:
        present, masks = labels[:2]
        captions = [name if own else "" for name, own in zip(self.reader.classes, present)]
        return draw_masks(image, marked(masks) & (len(self.param.top) > 2), captions)
