"""Blobs: tensors on any device and in any layout, seen by users as writable NumPy arrays.

Until someone asks for `data` or `diff`, a blob is only a tensor. From then on the array that was
handed out is the truth: layers read what was written into it, and their results appear in it.
"""

from __future__ import annotations

import math
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from caffe_nets.errors import LayerError, UserError
from caffe_nets.limits import MAX_AXES, MAX_BLOB_COUNT
from caffe_nets.proto.blobs import Shape, show


def check_size(shape: Shape) -> None:
    if len(shape) > MAX_AXES or min(shape, default=0) < 0:
        raise LayerError(f"{show(shape)} is not a possible shape")
    if math.prod(shape) > MAX_BLOB_COUNT:
        most = MAX_BLOB_COUNT // math.prod(shape[1:])
        remedy = f"; a batch of {most} would be within it" * (len(shape) == 4 and most > 0)
        raise LayerError(f"a blob of {show(shape)} is over the limit of {MAX_BLOB_COUNT:,} values{remedy}")


class Shaped:
    """pycaffe's names for the sizes of a blob."""

    shape: Shape

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    def _legacy(self, axis: int) -> int:
        if len(self.shape) > 4:
            raise UserError(f"num, channels, height and width do not describe a blob of {show(self.shape)}.")
        return self.shape[axis] if axis < len(self.shape) else 1

    num = property(lambda self: self._legacy(0))
    channels = property(lambda self: self._legacy(1))
    height = property(lambda self: self._legacy(2))
    width = property(lambda self: self._legacy(3))


class Values:
    """The data or the diff of a Blob. Zero until written."""

    def __init__(self) -> None:
        self.tensor: Tensor | None = None
        self.array: np.ndarray | None = None

    def numpy(self, shape: Shape) -> np.ndarray:
        if self.array is None:
            tensor, self.array = self.tensor, np.zeros(shape, np.float32)
            if tensor is not None:
                self.write(tensor)
        return self.array

    def read(self, shape: Shape, device: torch.device) -> Tensor:
        if self.array is not None:
            return torch.from_numpy(self.array).to(device, copy=True)
        return torch.zeros(shape, device=device) if self.tensor is None else self.tensor.to(device)

    def write(self, tensor: Tensor) -> None:
        if self.array is None:
            self.tensor = tensor.detach()
        else:
            self.tensor = None
            torch.from_numpy(self.array).copy_(tensor.detach())

    @property
    def is_blank(self) -> bool:
        return self.tensor is None and self.array is None

    def release(self) -> bool:
        """Forget the values, unless the user still holds a view of them. Returns whether they do."""
        self.tensor = None
        if self.array is not None:
            shape, owner = self.array.shape, weakref.ref(self.array if self.array.base is None else self.array.base)
            self.array = None
            if (held := owner()) is not None:
                self.array = _first(held, shape)
        return self.array is not None

    def reshape(self, old: Shape, new: Shape) -> None:
        """As in Caffe, values survive unless there are now more of them."""
        if math.prod(new) > math.prod(old):
            self.tensor = self.array = None
        elif self.array is not None:
            self.array = _first(self.array, new)
        elif self.tensor is not None:
            self.tensor = _first(self.tensor, new)


def _first(values: Any, shape: Shape) -> Any:
    return values.reshape(-1)[: math.prod(shape)].reshape(shape)


class Blob(Shaped):
    """A top of a layer, with its gradient."""

    def __init__(self, shape: Shape = ()) -> None:
        self.shape = shape
        self.values, self.gradient = Values(), Values()
        # Whether the net's last run left the data and the diff behind, and how to recompute them.
        self.stale_data = self.stale_diff = False
        self.refresh: Callable[[bool], object] | None = None

    @property
    def data(self) -> np.ndarray:
        if self.refresh and self.stale_data:
            self.refresh(False)
        return self.values.numpy(self.shape)

    @data.setter
    def data(self, values: Any) -> None:
        self.data[...] = values

    @property
    def diff(self) -> np.ndarray:
        if self.refresh and self.stale_diff:
            self.refresh(True)
        return self.gradient.numpy(self.shape)

    @diff.setter
    def diff(self, values: Any) -> None:
        self.diff[...] = values

    def written_diff(self) -> Tensor | None:
        """The diff, if a user has had the chance to write it."""
        return None if self.gradient.array is None else torch.from_numpy(self.gradient.array)

    def reshape(self, *dims: int) -> None:
        if (shape := tuple(map(int, dims))) != self.shape:
            check_size(shape)
            self.stale_data = self.stale_diff = False
            self.resize(shape)

    def resize(self, shape: Shape) -> None:
        if shape != self.shape:
            self.values.reshape(self.shape, shape)
            self.gradient.reshape(self.shape, shape)
            self.shape = shape

    def read(self, device: torch.device) -> Tensor:
        return self.values.read(self.shape, device)

    def write(self, tensor: Tensor) -> None:
        self.values.tensor = None
        self.resize(tuple(tensor.shape))
        self.values.write(tensor)
