"""What the layers that load images share: the loader, and transform_param's crop, mean and scale."""

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import cv2
import numpy as np
import torch
from torch import Tensor

from caffe_nets.data.loader import Loader, Seed
from caffe_nets.data.preprocessing import IntensityRange, validate_intensity_range
from caffe_nets.errors import require
from caffe_nets.layers.base import Layer, Shape, show
from caffe_nets.layers.transfer import upload
from caffe_nets.pictures.sheets import viewable
from caffe_nets.proto import pb
from caffe_nets.proto.blobs import read_blob

Item = tuple[np.ndarray, ...]  # an image as height x width x channels, then its labels

# Smaller images load faster than a thread can be handed them.
_THREADED_FROM_VALUES = 64 * 64 * 3
_BATCHES_AHEAD = 2
_BATCHES_AHEAD_OF_PROCESSES = 6  # evens out their shares, which vary from batch to batch


def normalise(images: Sequence[np.ndarray], transform: pb.TransformationParameter, device: torch.device) -> Tensor:
    """A batch less mean_value, times scale."""
    sizes = {image.shape for image in images}
    require(len(sizes) == 1, f"a batch has images of {' and '.join(map(show, sorted(sizes)[:2]))}; resize them")
    batch = upload(images, device)
    if transform.mean_value:  # tiled along a row, because broadcasting over three values is slow
        mean = upload(np.array(transform.mean_value), device).expand(batch.shape[2:]).contiguous()
        batch -= mean
    if transform.scale != 1:
        batch *= transform.scale
    return (batch.flip(3) if transform.rgb else batch).permute(0, 3, 1, 2)


class LoadedData(Layer):
    """Images travel as bytes, and become normalised floats on the net's device."""

    bottom_count, top_count = (0, 0), (1, 2)
    stateful = independent_items = True
    repeatable: ClassVar[bool] = True  # an item can be loaded twice
    scales_16_bit_images: ClassVar[bool] = False  # `load` applies transform_param's intensity_range
    has_sample_cache: ClassVar[bool] = False  # with a limit of its own, which each loader process would multiply
    cache: float = 0  # bytes for decoded images, which a solver's memory plan grants

    def load(self, index: int, seed: Seed) -> Item:
        """One item. Runs in worker threads."""
        raise NotImplementedError

    def ways_to_load(self) -> list[Callable[[int, Seed], Item]]:
        """Each batch is loaded in one of these ways."""
        return [self.load]

    def labels(self, items: list[Item]) -> list[np.ndarray]:
        """The tops after the first."""
        return [np.stack(column) for column in list(zip(*items))[1:]]

    def viewed(self, image: np.ndarray) -> np.ndarray:
        """An item's image, as BGR bytes that may be drawn on."""
        return viewable(image)

    def pictured(self, image: np.ndarray, *labels: Any) -> np.ndarray:
        """That image, with the rest of what `load` gave drawn on it."""
        return image

    @functools.cached_property
    def intensity_range(self) -> IntensityRange:
        return validate_intensity_range(self.param.transform_param.intensity_range)

    @functools.cached_property
    def mean_image(self) -> np.ndarray | None:
        if not (path := self.param.transform_param.mean_file):
            return None
        mean = read_blob(path)
        require(mean.ndim >= 3 and mean.size == np.prod(mean.shape[-3:]), "mean_file must hold one image")
        return np.ascontiguousarray(mean.reshape(mean.shape[-3:]).transpose(1, 2, 0))

    def start(self, count: int, batch_size: int, shuffle: bool = False, skip: int = 0) -> None:
        transform = self.param.transform_param
        require(batch_size, "needs a batch_size above 0")
        require(not (transform.mean_file and transform.mean_value), "give mean_file or mean_value, not both")
        require(self.scales_16_bit_images or not self.intensity_range, "takes no intensity_range")
        self.count, self.batch_size = count, batch_size
        probe = Loader(self.load, count, 1, workers=0)
        self.first = probe.batch(0)[0]
        channels = self.first[0].shape[2]
        require(len(transform.mean_value) in (0, 1, channels), f"give one mean_value, or {channels}")
        self._order = shuffle, skip
        self._loader: Loader[Item] | None = None

    @functools.cached_property
    def growth(self) -> float:
        """Its largest batch over its first."""
        others = (Loader(way, self.count, 1, workers=0).batch(0)[0] for way in self.ways_to_load()[1:])
        return max(item[0].size for item in (self.first, *others)) / self.first[0].size

    def should_use_processes(self) -> bool:
        """Return whether the loader feeds training on a GPU, which takes samples faster than threads can make them."""
        feeds_gpu = self.training and self.context.device.type == "cuda"
        return feeds_gpu and sys.platform == "linux" and not self.has_sample_cache

    @property
    def loader(self) -> Loader[Item]:
        """Made at first use, and again if a restored snapshot has brought another seed."""
        if self._loader is None or self._loader.seed != self.seed:
            shuffle, skip = self._order
            use_processes = self.should_use_processes()
            self._loader = Loader(
                self.ways_to_load(),
                self.count,
                self.batch_size,
                seed=self.seed,
                shuffle=shuffle,
                cache=self.cache,
                skip=int(np.random.default_rng(self.seed).integers(skip)) if skip else 0,
                workers=None if self.first[0].size >= _THREADED_FROM_VALUES else 0,
                use_processes=use_processes,
                ahead=_BATCHES_AHEAD_OF_PROCESSES if use_processes else _BATCHES_AHEAD,
            )
        return self._loader

    @property
    def decode_flags(self) -> int:
        transform = self.param.transform_param
        require(not (transform.force_color and transform.force_gray), "force_color and force_gray exclude each other")
        if transform.force_color or self.param.data_param.force_encoded_color:
            return cv2.IMREAD_COLOR
        return cv2.IMREAD_GRAYSCALE if transform.force_gray else cv2.IMREAD_UNCHANGED

    @property
    def fill(self) -> Sequence[float]:
        """The colour that becomes zero."""
        if self.mean_image is not None:
            return self.mean_image.mean((0, 1)).tolist()
        return tuple(self.param.transform_param.mean_value) or (0,)

    def crop_window(self, image: np.ndarray, seed: Seed) -> np.ndarray:
        """x1, y1, x2, y2: anywhere in training, else in the centre."""
        transform, size = self.param.transform_param, np.array(image.shape[1::-1])
        crop = np.array([transform.crop_size or transform.crop_w, transform.crop_size or transform.crop_h])
        require((crop <= size).all(), f"cannot crop {show(tuple(crop))} from an image of {show(tuple(size))}")
        crop = np.where(crop, crop, size)
        corner = np.random.default_rng((*seed, 1)).integers(size - crop + 1) if self.training else (size - crop) // 2
        return np.hstack([corner, corner + crop])

    @property
    def crops(self) -> bool:
        transform = self.param.transform_param
        return bool(transform.crop_size or transform.crop_h or transform.crop_w)

    def centred(self, image: np.ndarray) -> np.ndarray:
        """Less the mean image, which applies before any crop or mirror."""
        if self.mean_image is None:
            return image
        fits = self.mean_image.shape == image.shape
        require(fits, f"the mean image is {show(self.mean_image.shape)}, but an image is {show(image.shape)}")
        return np.asarray(image - self.mean_image)

    def mirrors(self, seed: Seed) -> bool:
        return self.param.transform_param.mirror and np.random.default_rng((*seed, 2)).random() < 0.5

    def transformed(self, image: np.ndarray, seed: Seed) -> np.ndarray:
        image = self.centred(image)
        if self.crops:
            left, top, right, bottom = self.crop_window(image, seed)
            image = image[top:bottom, left:right]
        return image[:, ::-1] if self.mirrors(seed) else image

    def shapes(self) -> list[Shape]:
        height, width, channels = self.first[0].shape
        labels = [array.shape for array in self.labels([self.first] * self.batch_size)]
        return [(self.batch_size, channels, height, width), *labels][: len(self.param.top)]

    def forward(self) -> list[Tensor]:
        items = self.loader.batch(self.batch_number, self.context.replicas)
        labels = (upload(array, self.context.device) for array in self.labels(items))
        return [normalise([item[0] for item in items], self.param.transform_param, self.context.device), *labels][
            : len(self.param.top)
        ]
