"""PageData: pages with their lines of text, read from the folder as it was distributed."""

import threading

import numpy as np
import torch

from caffe_nets.augment.colour import add_noise, distort
from caffe_nets.augment.pages import LEAST_SIDE, PageFraming
from caffe_nets.augment.warp import jitter, moved, warp
from caffe_nets.data.loader import Seed
from caffe_nets.data.read_options import ReadOptions
from caffe_nets.data.sample import Sample
from caffe_nets.data.strips import STRIDE, Strip, cut_strips, quads_of
from caffe_nets.errors import require
from caffe_nets.layers.base import register
from caffe_nets.layers.ctpn import LINE_VALUES, check_anchors, lines_of, match_anchors
from caffe_nets.layers.loaded import Item, LoadedData
from caffe_nets.log import log
from caffe_nets.pictures.strips import GREEN, GREY, draw_quads, draw_strips
from caffe_nets.proto import pb
from caffe_nets.readers.detection.sets import read_split

_ANYWHERE = 0.15  # the share of crops that are not aimed at a line


def page_framing(param: pb.LayerParameter) -> PageFraming:
    page = param.page_data_param.page
    require(min(page.width, page.height) >= LEAST_SIDE, f"page needs a width and a height of at least {LEAST_SIDE}")
    return PageFraming((page.width, page.height), tuple(param.transform_param.mean_value) or (128,))


@register()
class PageData(LoadedData):
    """Tops: with `crop`, images and N x slots x columns strips. Without it, one page, its lines and its index.

    A line is 1, or 0 if it is ignored, and four corners. There is room for all lines of the fullest page, in every
    column, so none is lost. What is left over is -1.
    """

    scales_16_bit_images = True
    top_count = (1, 3)
    has_sample_cache = True

    def setup(self) -> None:
        self.options = options = self.param.page_data_param
        transform, self.framing = self.param.transform_param, page_framing(self.param)
        require(options.source, "needs a source")
        require(not (self.crops or transform.mean_file or transform.mirror), "takes no crop_size, mean_file or mirror")
        self.crop = (options.crop.width, options.crop.height) if options.HasField("crop") else None
        if self.crop:
            require(min(self.crop) >= LEAST_SIDE, f"crop needs a width and a height of at least {LEAST_SIDE}")
            require(len(self.param.top) <= 2, "with crop it has two tops")
            check_anchors(self.param.ctpn_param)
        else:
            require(options.batch_size == 1, "whole pages differ in height, so batch_size must be 1")
        data = read_split(options.source, options.split, options=ReadOptions.from_layer(self.param))
        for warning in data.warnings:
            log.warning(warning)
        self.entries = data.entries
        self.most_lines = max(1, *(len(entry.objects) for entry in self.entries))
        self.kept: dict[int, Sample] = {}
        self.room, self._lock = options.cache_mb << 20, threading.Lock()
        self.start(len(self.entries), options.batch_size, shuffle=self.training)

    def load(self, index: int, seed: Seed) -> Item:
        if self.crop:
            return self._random_crop(self._page(index), self.crop, np.random.default_rng(seed))
        sample = self.entries[index].load(self.intensity_range)
        image, scale = self.framing(sample.image)
        lines, objects = np.full((self.most_lines, LINE_VALUES), -1, np.float32), sample.objects
        lines[: len(objects)] = np.column_stack([~objects.difficult, (quads_of(objects) * scale).reshape(-1, 8)])
        return image, lines, np.array(index)

    def _page(self, index: int) -> Sample:
        """No larger than it is needed. It is kept while there is room, since a scan can take long to decode."""
        if page := self.kept.get(index):
            return page
        scene = self.entries[index].opened(self.intensity_range)
        sample = scene.decoded(self.framing.zoom(scene.size))
        image, scale = self.framing.scaled(sample.image, min(self.framing.zoom(sample.size), 1))
        page = Sample(image, sample.objects.moved(scale, np.zeros(2)))
        with self._lock:
            if index not in self.kept and self.room >= 0:
                self.room -= image.nbytes
                if self.room >= 0:
                    self.kept[index] = page
                else:
                    log.warning(
                        f"The pages exceed cache_mb ({self.options.cache_mb:,}): the rest are decoded each time."
                    )
        return page

    def _random_crop(self, page: Sample, size: tuple[int, int], rng: np.random.Generator) -> Item:
        """The image, its strips, and for the picture its quadrilaterals."""
        zoom, objects, transform = self.framing.zoom(page.size), page.objects, self.param.transform_param
        half, aims = np.divide(size, 2 * zoom), objects.boxes[~objects.difficult]
        if len(aims) and rng.random() >= _ANYWHERE:
            near, far = aims[rng.integers(len(aims))].reshape(2, 2)
            centre = near + rng.random(2) * (far - near) + rng.uniform(-1, 1, 2) * half / 2
        else:
            centre = rng.random(2) * page.size
        slack = np.maximum(np.divide(page.size, 2) - 0.8 * half, 0.2 * half)  # so it shows a little of the padding
        x, y = half - centre.clip(np.divide(page.size, 2) - slack, np.divide(page.size, 2) + slack)
        matrix = jitter(size, self.options.jitter, rng) @ np.array(
            [[zoom, 0, zoom * x], [0, zoom, zoom * y], [0, 0, 1]]
        )
        image = warp(page.image, matrix, size, self.framing.fill)
        image = add_noise(distort(image, transform.distort_param, rng), transform.noise_param, rng)

        quads = moved(quads_of(objects), matrix)
        strips = cut_strips(quads, objects.difficult, size[0] // STRIDE)
        tops = strips[:, Strip.TOP]
        bottoms = strips[:, Strip.BOTTOM]
        is_clipped = (tops < 0) | (bottoms > size[1])
        is_visible = (bottoms > 0) & (tops < size[1])
        strips[is_clipped, Strip.SCORE] = 0
        strips = strips[is_visible]
        slots = np.full((self.most_lines, size[0] // STRIDE, len(Strip)), -1, np.float32)
        column = (strips[:, Strip.X] // STRIDE).astype(int)
        slots[np.arange(len(column)) - np.searchsorted(column, column), column] = strips
        return image, slots, quads

    def labels(self, items: list[Item]) -> list[np.ndarray]:
        return super().labels([item[:2] for item in items] if self.crop else items)

    def pictured(self, image: np.ndarray, *labels: np.ndarray) -> np.ndarray:
        if not self.crop:
            quads, ignored = lines_of(labels[0])
            return draw_quads(image, [(quads[ignored], GREY), (quads[~ignored], GREEN)])
        (slots, quads), options = labels, self.param.ctpn_param
        positive = match_anchors(torch.from_numpy(slots)[None], len(image) // STRIDE, options).positive[0]
        anchor, row, column = np.nonzero(positive.numpy())
        y, half = (row + 0.5) * STRIDE, np.array(options.anchor_height)[anchor] / 2
        anchors = np.column_stack([(column + 0.5) * STRIDE, y - half, y + half])
        is_filled = slots[..., Strip.SCORE] >= 0
        return draw_strips(image, quads, slots[is_filled], anchors)
