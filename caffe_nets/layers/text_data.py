"""TextData: lines of text or licence plates, laid flat, with their characters as labels."""

import functools
from collections.abc import Callable
from contextlib import suppress

import cv2
import numpy as np

from caffe_nets.augment.colour import add_noise, distort
from caffe_nets.augment.lines import LineFraming
from caffe_nets.augment.warp import jitter
from caffe_nets.data.images import BadImageError
from caffe_nets.data.loader import Seed
from caffe_nets.data.read_options import ReadOptions
from caffe_nets.errors import require
from caffe_nets.layers.base import register
from caffe_nets.layers.ctc import PADDING, spelt
from caffe_nets.layers.loaded import Item, LoadedData
from caffe_nets.log import log
from caffe_nets.pictures.text import captioned
from caffe_nets.proto import pb
from caffe_nets.readers.text.alphabet import Alphabet, check_known
from caffe_nets.readers.text.crop_cache import Crop, CropCache
from caffe_nets.readers.text.plate_numbers import LENGTHS, PLATE_ALPHABET
from caffe_nets.readers.text.sets import read_lines

_PACKING_TRIES = 10


def framing_of(param: pb.LayerParameter) -> LineFraming:
    options = param.text_data_param
    require(min(options.width, options.height) >= 8, "needs a width and a height of at least 8")
    require(0 <= options.margin <= 0.2, "margin must be from 0 to 0.2")
    fill = tuple(param.transform_param.mean_value) or (0,)
    return LineFraming((options.width, options.height), options.keep_shape, options.margin, fill)


@register()
class TextData(LoadedData):
    """Tops: images; a row of class numbers for each, padded with -1; and each line's index."""

    scales_16_bit_images = True
    top_count = (1, 3)
    has_sample_cache = True

    def setup(self) -> None:
        self.options = options = self.param.text_data_param
        transform = self.param.transform_param
        require(options.source, "needs a source")
        require(0 < len(options.alphabet) == len(set(options.alphabet)), "needs an alphabet with no character twice")
        require(not (self.crops or transform.mean_file or transform.mirror), "takes no crop_size, mean_file or mirror")
        require(0 <= options.drawn_plates <= 1, "drawn_plates is a share, from 0 to 1")
        self.framing, self.alphabet = framing_of(self.param), Alphabet(options.alphabet)
        self.context.class_names = options.alphabet
        data = read_lines(options.source, options.split, options.plates, ReadOptions.from_layer(self.param))
        for warning in data.warnings:
            log.warning(warning)
        self.lines = data.lines
        require(self.lines, f"there are no '{options.split}' texts in {', '.join(options.source)}")
        if self.training:
            check_known(options.alphabet, ((line.text, line.path) for line in self.lines))
        if self.training and options.drawn_plates:
            require(set(PLATE_ALPHABET) <= set(options.alphabet), f"drawn plates need the alphabet {PLATE_ALPHABET}")
        self.longest = max(*LENGTHS, options.pack * options.width // 4, *(len(line.text) for line in self.lines))
        cut = self.framing.roomy if self.training else self._fitted
        self.crops_kept = CropCache(data, cut, options.cache_mb << 20, self.intensity_range)
        self.drawn_share = 0.0  # for the item that shows the shapes, so that only training needs a font
        self.start(len(self.lines), options.batch_size, shuffle=self.training)
        self.drawn_share = options.drawn_plates

    @functools.cached_property
    def drawer(self) -> Callable[[np.random.Generator], tuple[np.ndarray, np.ndarray, str]]:
        from caffe_nets.synthetic.drawn_plates import PlateDrawer  # which loads Pillow and matplotlib

        return PlateDrawer.with_chinese(self.options.font)

    def _fitted(self, image: np.ndarray, quad: np.ndarray) -> Crop:
        return (self.framing.cut(image, quad, min(self.framing.width_of(quad), self.options.width)),)

    def load(self, index: int, seed: Seed) -> Item:
        if self.training:
            row, text = self._random_row(index, np.random.default_rng(seed))
        else:
            row, text = self.framing.padded(self.crops_kept[self.lines[index]][0]), self.lines[index].text
        label = np.full(self.longest, PADDING, np.float32)
        label[: len(text)] = self.alphabet.encode(text)
        return row, label, np.array(index)

    def _random_row(self, index: int, rng: np.random.Generator) -> tuple[np.ndarray, str]:
        options = self.options
        if rng.random() < self.drawn_share:
            image, quad, text = self.drawer(rng)
        else:
            (image, quad), text = self.crops_kept[self.lines[index]], self.lines[index].text
        used = min(self._random_width(quad, rng), options.width)
        row = self.framing.padded(self._random_crop(image, quad, used, rng))
        # Padding parts the lines of a row, so that each ends as it does when it is alone.
        for other in rng.integers(len(self.lines), size=_PACKING_TRIES) if options.pack else ():
            line, start = self.lines[other], used + options.height // 2
            if start + options.height > options.width:
                break
            with suppress(BadImageError):  # it is named when its own turn comes
                image, quad = self.crops_kept[line]
                width = self._random_width(quad, rng)
                if start + width <= options.width and len(text + line.text) <= self.longest:
                    used, text = start + width, text + line.text
                    row[:, start:used] = self._random_crop(image, quad, width, rng)
        return row, text

    def _random_width(self, quad: np.ndarray, rng: np.random.Generator) -> int:
        stretch = (1 + self.options.stretch * self.options.keep_shape) ** rng.uniform(-1, 1)
        return max(round(self.framing.width_of(quad) * stretch), self.options.height // 2)

    def _random_crop(self, image: np.ndarray, quad: np.ndarray, width: int, rng: np.random.Generator) -> np.ndarray:
        options, transform = self.options, self.param.transform_param
        crop = self.framing.cut(image, quad, width, jitter((width, options.height), options.jitter, rng))
        if options.blur > 0 and rng.random() < 0.5:
            crop = cv2.GaussianBlur(crop, (0, 0), options.blur * rng.uniform(0.3, 1))
        return add_noise(distort(crop, transform.distort_param, rng), transform.noise_param, rng)

    def pictured(self, image: np.ndarray, *labels: np.ndarray) -> np.ndarray:
        return captioned(image, spelt(labels[0], self.context))
