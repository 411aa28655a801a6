"""Layers whose tops come from the user's program or from a filler."""

import numpy as np
import torch
from torch import Tensor

from caffe_nets.errors import require
from caffe_nets.layers.base import MANY, Layer, Shape, register, show
from caffe_nets.layers.fillers import fill
from caffe_nets.proto import pb


def _one_per_top(items: list, tops: int, what: str) -> list:
    require(len(items) in (1, tops), f"needs one {what}, or one per top")
    return items * (tops // len(items))


@register()
class Input(Layer):
    bottom_count, top_count = (0, 0), (1, MANY)

    def setup(self) -> None:
        self.held_tops = dict.fromkeys(range(len(self.param.top)), 0)

    def shapes(self) -> list[Shape]:
        given = [tuple(shape.dim) for shape in self.param.input_param.shape]
        return _one_per_top(given or [()], len(self.param.top), "shape")

    def forward(self) -> list[None]:
        return [None] * len(self.param.top)


@register()
class DummyData(Layer):
    """A top with a constant filler is filled once, and so keeps what a program writes into it."""

    bottom_count, top_count = (0, 0), (1, MANY)
    stateful = True

    def setup(self) -> None:
        options, tops = self.param.dummy_data_param, len(self.param.top)
        self.fillers = _one_per_top(list(options.data_filler) or [pb.FillerParameter()], tops, "data_filler")
        self.held_tops = {i: filler.value for i, filler in enumerate(self.fillers) if filler.type == "constant"}

    def shapes(self) -> list[Shape]:
        options, tops = self.param.dummy_data_param, len(self.param.top)
        if options.shape:
            return _one_per_top([tuple(shape.dim) for shape in options.shape], tops, "shape")
        axes = (options.num, options.channels, options.height, options.width)
        return list(zip(*(_one_per_top(list(sizes), tops, "shape") for sizes in axes)))

    def forward(self) -> list[Tensor | None]:
        rng = self.generator()
        return [
            None if index in self.held_tops else fill(shape, filler, rng).to(self.context.device)
            for index, (shape, filler) in enumerate(zip(self.shapes(), self.fillers))
        ]


@register()
class MemoryData(Layer):
    bottom_count, top_count = (0, 0), (2, 2)
    stateful = True

    def setup(self) -> None:
        options = self.param.memory_data_param
        self.shape = (options.batch_size, options.channels, options.height, options.width)
        require(all(self.shape), "needs a batch_size, channels, height and width above 0")
        self.arrays: tuple[np.ndarray, ...] = ()

    def shapes(self) -> list[Shape]:
        return [self.shape, self.shape[:1]]

    def set_arrays(self, data: np.ndarray, labels: np.ndarray) -> None:
        """The arrays are not copied, so later writes into them are seen."""
        require(data.shape[1:] == self.shape[1:], f"takes items of {show(self.shape[1:])}, not {show(data.shape[1:])}")
        require(labels.size == len(data), "needs one label per item")
        require(len(data) and len(data) % self.shape[0] == 0, f"needs a multiple of {self.shape[0]} items")
        self.passes = self.passes if not self.arrays else 0
        self.arrays = data, labels.reshape(-1, 1, 1, 1)  # as in Caffe, not the shape before the first pass

    def forward(self) -> list[Tensor]:
        require(self.arrays, "has no data yet; call net.set_input_arrays(data, labels)")
        start = self.batch_number * self.shape[0] % len(self.arrays[0])
        batch = (np.array(array[start : start + self.shape[0]], np.float32) for array in self.arrays)
        return [torch.from_numpy(array).to(self.context.device) for array in batch]
