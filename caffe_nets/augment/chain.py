"""The whole chain of augmentations that a data layer's options describe."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from caffe_nets.augment import windows
from caffe_nets.augment.colour import add_noise, distort
from caffe_nets.augment.resample import Size, pad, resample
from caffe_nets.data.sample import Objects, Placement, Sample, Scene
from caffe_nets.errors import require
from caffe_nets.proto import pb

Resize = pb.ResizeParameter

_INTERPOLATIONS = {
    Resize.LINEAR: cv2.INTER_LINEAR,
    Resize.AREA: cv2.INTER_AREA,
    Resize.NEAREST: cv2.INTER_NEAREST,
    Resize.CUBIC: cv2.INTER_CUBIC,
    Resize.LANCZOS4: cv2.INTER_LANCZOS4,
}
_BORDERS = {
    Resize.CONSTANT: cv2.BORDER_CONSTANT,
    Resize.MIRRORED: cv2.BORDER_REFLECT_101,
    Resize.REPEAT_NEAREST: cv2.BORDER_REPLICATE,
}


@dataclass(frozen=True)
class Chain:
    """Choose a window, resample and recolour it, and add noise. The data layer then crops and mirrors."""

    transform: pb.TransformationParameter
    fill: Sequence[float]
    batch_samplers: Sequence[pb.BatchSampler] = ()
    anchor_sampler: pb.DataAnchorSampler | None = None

    def __post_init__(self) -> None:
        resize = self.transform.resize_param
        if self.transform.HasField("resize_param") or self.anchor_sampler is not None:
            require(resize.width and resize.height, "resize_param needs a width and a height")
        if (anchor := self.anchor_sampler) is not None:
            scales = list(anchor.scale)
            ascending = scales and scales[0] > 0 and scales == sorted(scales)
            require(ascending, "data_anchor_sampler needs positive scales in ascending order")
            require(anchor.max_window > 0, "max_window must be positive")
        for sampler in (item.sampler for item in self.batch_samplers):
            require(
                0 < sampler.min_scale <= sampler.max_scale <= 1
                and 0 < sampler.min_aspect_ratio <= sampler.max_aspect_ratio,
                "a sampler needs 0 < min_scale <= max_scale <= 1 and 0 < min_aspect_ratio <= max_aspect_ratio",
            )

    @property
    def emit_rule(self) -> pb.EmitConstraint | None:
        return self.transform.emit_constraint if self.transform.HasField("emit_constraint") else None

    def __call__(self, scene: Scene, rng: np.random.Generator) -> tuple[Sample, Placement]:
        window = self.choose_window(scene, rng)
        extent = window[2:] - window[:2]
        source = scene.decoded(zoom=(self._resized(extent) / extent).max())
        shrink = np.divide(source.size, scene.size)
        sample, placement = self.render(source, window * np.tile(shrink, 2), rng)
        return sample, Placement(placement.scale * shrink, placement.offset)

    def resized(self, image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """For an image that has no boxes."""
        return self(Sample(image, Objects.of([])), rng)[0].image

    def choose_window(self, sample: Scene, rng: np.random.Generator) -> np.ndarray:
        if self.anchor_sampler is not None:
            resize = self.transform.resize_param
            return windows.data_anchor_sample(sample, (resize.width, resize.height), self.anchor_sampler, rng)
        window = windows.expand(windows.whole(sample), self.transform.expand_param, rng)
        return windows.batch_sample(window, sample.objects.boxes, self.batch_samplers, rng)

    def render(self, sample: Sample, window: np.ndarray, rng: np.random.Generator) -> tuple[Sample, Placement]:
        transform, resize = self.transform, self.transform.resize_param
        size = self._resized(window[2:] - window[:2])
        modes = resize.interp_mode
        interpolation = _INTERPOLATIONS[modes[rng.integers(len(modes))]] if modes else None
        recolour = partial(distort, options=transform.distort_param, rng=rng)
        recolour_if_asked = recolour if transform.HasField("distort_param") else None
        image, placement = resample(sample.image, window, size, self.fill, interpolation, recolour_if_asked)
        objects = windows.emitted(sample.objects, window, self.emit_rule)
        objects = objects.moved(placement.scale, placement.offset).clipped(*size)

        if resize.resize_mode == Resize.FIT_LARGE_SIZE_AND_PAD:
            canvas = (resize.width, resize.height)
            corner = (np.array(canvas) - size) // 2
            image = pad(image, corner, canvas, resize.pad_value or [0], _BORDERS[resize.pad_mode])
            objects = objects.moved(np.ones(2), corner)
            placement = Placement(placement.scale, placement.offset + corner)
        if transform.HasField("noise_param"):
            require(image.shape[2] == 3, "noise_param needs colour images")
            image = add_noise(image, transform.noise_param, rng)
        return Sample(image, objects), placement

    def _resized(self, extent: np.ndarray) -> Size:
        resize = self.transform.resize_param
        target = np.array([resize.width, resize.height])
        if not self.transform.HasField("resize_param"):
            target = extent
        elif resize.resize_mode == Resize.FIT_SMALL_SIZE:
            target = extent * (target / extent).max()
        elif resize.resize_mode == Resize.FIT_LARGE_SIZE_AND_PAD:
            target = extent * (target / extent).min()
        width, height = np.maximum(target + 1e-6, 1).astype(int).tolist()
        return width, height
