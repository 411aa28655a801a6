"""Layers that move values without changing them."""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor

from caffe_nets.errors import require
from caffe_nets.layers.base import MANY, Layer, Precision, Shape, canonical_axis, image_shape, register, show
from caffe_nets.layers.labels import Labels


def _with_size(shape: Shape, axis: int, size: int) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])


def check_rounding(shapes: Sequence[Shape]) -> None:
    """Refuse maps of nearly one size, as halving an odd side and doubling it again gives."""
    if all(len(shape) == 4 for shape in shapes):
        apart = max(max(sides) - min(sides) for sides in list(zip(*shapes))[2:])
        require(
            apart != 1,
            f"maps of {' and '.join(map(show, shapes))} do not add up. If the input was resized, make its height and "
            "width multiples of the net's largest stride, which is often 32",
        )


class Rearranging(Layer):
    precision = Precision.ANY


@register()
class Split(Rearranging):
    top_count = (1, MANY)

    def shapes(self, shape: Shape) -> list[Shape]:
        return [shape] * len(self.param.top)

    def forward(self, x: Tensor) -> list[Tensor]:
        return [x] * len(self.param.top)


@register()
class Silence(Rearranging):
    bottom_count, top_count = (1, MANY), (0, 0)

    def shapes(self, *bottoms: Shape) -> list[Shape]:
        return []

    def forward(self, *bottoms: Tensor) -> list[Tensor]:
        return []


@register()
class Reshape(Rearranging):
    """In the new shape, 0 copies the bottom's size and -1 takes what is left."""

    def shapes(self, shape: Shape) -> list[Shape]:
        options = self.param.reshape_param
        start = options.axis if options.axis >= 0 else len(shape) + options.axis + 1
        stop = len(shape) if options.num_axes == -1 else start + options.num_axes
        asked = tuple(options.shape.dim)
        problem = f"cannot reshape {show(shape)} to {show(asked)} from axis {options.axis}"
        require(0 <= start <= stop <= len(shape) and 0 not in asked[len(shape) - start :], problem)
        require(asked.count(-1) <= 1 and min(asked, default=0) >= -1, problem)
        top = (*shape[:start], *(size or shape[start + i] for i, size in enumerate(asked)), *shape[stop:])
        rest = math.prod(shape) // (abs(math.prod(top)) or 1)
        top = tuple(rest if size == -1 else size for size in top)
        require(math.prod(top) == math.prod(shape), problem)
        self.top = top
        return [top]

    def forward(self, x: Tensor) -> Tensor:
        return x.reshape(self.top)


@register()
class Flatten(Rearranging):
    def shapes(self, shape: Shape) -> list[Shape]:
        options = self.param.flatten_param
        start, stop = canonical_axis(options.axis, shape), canonical_axis(options.end_axis, shape) + 1
        require(start < stop, "end_axis is before axis")
        return [(*shape[:start], math.prod(shape[start:stop]), *shape[stop:])]

    def forward(self, x: Tensor) -> Tensor:
        return x.flatten(self.param.flatten_param.axis, self.param.flatten_param.end_axis)


@register("Permute", "Transpose")
class Permute(Rearranging):
    def shapes(self, shape: Shape) -> list[Shape]:
        listed = [canonical_axis(a, shape) for a in self.param.permute_param.order or self.param.transpose_param.dim]
        require(len(set(listed)) == len(listed), "an axis is listed twice")
        self.order = listed + [axis for axis in range(len(shape)) if axis not in listed]
        return [tuple(shape[axis] for axis in self.order)]

    def forward(self, x: Tensor) -> Tensor:
        return x.permute(self.order)


@register()
class Reverse(Rearranging):
    def shapes(self, shape: Shape) -> list[Shape]:
        canonical_axis(self.param.reverse_param.axis, shape)
        return [shape]

    def forward(self, x: Tensor) -> Tensor:
        return x.flip(self.param.reverse_param.axis)


@register()
class Concat(Rearranging):
    bottom_count = (1, MANY)

    def shapes(self, *bottoms: Shape) -> list[Shape]:
        options = self.param.concat_param
        self.axis = canonical_axis(options.concat_dim if options.HasField("concat_dim") else options.axis, bottoms[0])
        others = {(len(shape), _with_size(shape, self.axis, 0)) for shape in bottoms}
        if len(others) > 1:
            check_rounding(bottoms)
        require(len(others) == 1, f"cannot join {' and '.join(map(show, bottoms))} along axis {self.axis}")
        return [_with_size(bottoms[0], self.axis, sum(shape[self.axis] for shape in bottoms))]

    def forward(self, *bottoms: Tensor) -> Tensor:
        return torch.cat(bottoms, self.axis)


@register()
class Slice(Rearranging):
    top_count = (1, MANY)

    def shapes(self, shape: Shape) -> list[Shape]:
        options, tops = self.param.slice_param, len(self.param.top)
        self.axis = canonical_axis(options.slice_dim if options.HasField("slice_dim") else options.axis, shape)
        total = shape[self.axis]
        self.sizes = [total // tops] * tops
        if options.slice_point:
            self.sizes = [stop - start for start, stop in pairwise([0, *options.slice_point, total])]
        fits = len(self.sizes) == tops and sum(self.sizes) == total and min(self.sizes) > 0
        require(fits, f"cannot cut {total} into {tops} tops at {list(options.slice_point) or 'equal steps'}")
        return [_with_size(shape, self.axis, size) for size in self.sizes]

    def forward(self, x: Tensor) -> tuple[Tensor, ...]:
        return x.split_with_sizes(self.sizes, self.axis)


@register()
class Crop(Rearranging):
    bottom_count = (2, 2)
    gradient_free = (1,)

    def shapes(self, shape: Shape, reference: Shape) -> list[Shape]:
        options = self.param.crop_param
        axis = canonical_axis(options.axis, shape)
        cropped = len(shape) - axis
        require(len(options.offset) in (0, 1, cropped), f"give one offset, or one per cropped axis ({cropped})")
        offsets = list(options.offset) if len(options.offset) > 1 else list(options.offset or [0]) * cropped
        top = (*shape[:axis], *reference[axis:])
        self.region = tuple(slice(start, start + size) for start, size in zip([0] * axis + offsets, top))
        fits = len(reference) == len(shape) and all(cut.stop <= size for cut, size in zip(self.region, shape))
        require(fits, f"cannot crop {show(shape)} to {show(reference)} at offset {offsets}")
        return [top]

    def forward(self, x: Tensor, reference: Tensor) -> Tensor:
        return x[self.region]


@register()
class Tile(Rearranging):
    def shapes(self, shape: Shape) -> list[Shape]:
        options = self.param.tile_param
        require(options.tiles > 0, "needs tiles above 0")
        axis = canonical_axis(options.axis, shape)
        self.repeats = _with_size((1,) * len(shape), axis, options.tiles)
        return [_with_size(shape, axis, shape[axis] * options.tiles)]

    def forward(self, x: Tensor) -> Tensor:
        return x.repeat(self.repeats)


@register()
class ShuffleChannel(Rearranging):
    def shapes(self, shape: Shape) -> list[Shape]:
        groups = self.param.shuffle_channel_param.group
        require(groups and image_shape(shape)[1] % groups == 0, f"group must divide the channels of {show(shape)}")
        return [shape]

    def forward(self, x: Tensor) -> Tensor:
        return torch.channel_shuffle(x, self.param.shuffle_channel_param.group)


@register()
class BatchReindex(Rearranging):
    bottom_count = (2, 2)
    gradient_free = (1,)

    def shapes(self, shape: Shape, index: Shape) -> list[Shape]:
        require(shape and len(index) == 1, f"the indices must have one axis, not {show(index)}")
        return [(*index, *shape[1:])]

    def forward(self, x: Tensor, index: Tensor) -> Tensor:
        rows = Labels.of(index, len(x))
        return rows.checked(x.index_select(0, rows.index))


@register()
class Filter(Rearranging):
    """Keeps the items for which the last bottom is not zero."""

    bottom_count, top_count = (2, MANY), (1, MANY)
    gradient_free = (-1,)

    def shapes(self, *bottoms: Shape) -> list[Shape]:
        require(len(self.param.top) == len(bottoms) - 1, "needs one top per bottom, apart from the selector")
        fits = all(shape[:1] == (math.prod(bottoms[-1]),) for shape in bottoms)
        require(fits, f"needs one selector value per item, not {' and '.join(map(show, bottoms))}")
        return list(bottoms[:-1])

    def forward(self, *bottoms: Tensor) -> list[Tensor]:
        return [x[bottoms[-1].flatten() != 0] for x in bottoms[:-1]]
