"""A layer's learned blobs."""

from __future__ import annotations

import math
import weakref
from typing import Any

import numpy as np
import torch
from torch import Tensor

from caffe_nets.layers.blob import Shaped, check_size
from caffe_nets.proto import pb
from caffe_nets.proto.blobs import Shape


class Mirror:
    """The NumPy face of a tensor.

    On the CPU it is the tensor's own memory. On a GPU, or once the tensor has moved, it is a copy that
    `pull` and `push` keep in step around each run, for as long as a user holds a view of it.
    """

    def __init__(self) -> None:
        self.array: np.ndarray | None = None

    def numpy(self, tensor: Tensor) -> np.ndarray:
        if self.array is None:
            self.array = tensor.data.cpu().numpy()
            self.address = self.array.ctypes.data
        return self.array

    def pull(self, tensor: Tensor) -> None:
        if self.array is not None and self.address != tensor.data_ptr():
            tensor.data.copy_(torch.from_numpy(self.array).view(tensor.shape))
            held, self.array = weakref.ref(self.array), None
            self.array = held()

    def push(self, tensor: Tensor) -> None:
        if self.array is not None and self.address != tensor.data_ptr():
            torch.from_numpy(self.array).view(tensor.shape).copy_(tensor.data)


class Parameter:
    """One learned tensor of a net, which several of its layers may use, with its gradient."""

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor
        self.lr_mult = self.decay_mult = 1.0
        self.data_mirror, self.diff_mirror = Mirror(), Mirror()
        self.private = True  # no program, solver or other net has a way to write its values

    @property
    def grad(self) -> Tensor:
        if self.tensor.grad is None:
            self.tensor.grad = torch.zeros_like(self.tensor)
        return self.tensor.grad

    def pull(self) -> None:
        self.data_mirror.pull(self.tensor)
        if self.diff_mirror.array is not None:
            self.diff_mirror.pull(self.grad)

    def push(self) -> None:
        self.data_mirror.push(self.tensor)
        if self.diff_mirror.array is not None:
            self.diff_mirror.push(self.grad)

    def _rehouse(self, values: Tensor) -> None:
        grad, self.tensor.grad = self.tensor.grad, None
        self.tensor.data = values
        self.tensor.grad = None if grad is None else grad.to(values.device)

    def to(self, device: torch.device) -> None:
        self._rehouse(self.tensor.data.to(device))

    def borrow(self, donor: Parameter) -> None:
        """Use the values of another net's parameter. As in Caffe, each keeps its own gradient."""
        self._rehouse(donor.tensor.data.view(self.tensor.shape))
        self.data_mirror, self.private, donor.private = donor.data_mirror, False, False

    def move_into(self, values: Tensor, grad: Tensor) -> None:
        """Live in these buffers from now on."""
        self.pull()
        self.private = False
        self.tensor.data = values.copy_(self.tensor.data.flatten()).view(self.tensor.shape)
        self.tensor.grad = grad.view(self.tensor.shape)


class Weight(Shaped):
    """A layer's view of a Parameter, as found in `net.params`."""

    def __init__(self, shape: Shape, filler: pb.FillerParameter | None = None) -> None:
        check_size(shape)
        self.shape = shape
        self.filler = filler or pb.FillerParameter()
        self._parameter: Parameter | None = None

    @property
    def allocated(self) -> bool:
        return self._parameter is not None

    @property
    def parameter(self) -> Parameter:
        if self._parameter is None:
            self._parameter = Parameter(torch.zeros(self.shape))
        return self._parameter

    @parameter.setter
    def parameter(self, parameter: Parameter) -> None:
        self._parameter = parameter

    @property
    def tensor(self) -> Tensor:
        tensor = self.parameter.tensor
        return tensor if tensor.shape == self.shape else tensor.view(self.shape)

    @property
    def data(self) -> np.ndarray:
        self.parameter.private = False
        return self.parameter.data_mirror.numpy(self.parameter.tensor).reshape(self.shape)

    @data.setter
    def data(self, values: Any) -> None:
        self.data[...] = values

    @property
    def diff(self) -> np.ndarray:
        return self.parameter.diff_mirror.numpy(self.parameter.grad).reshape(self.shape)

    @diff.setter
    def diff(self, values: Any) -> None:
        self.diff[...] = values

    def reshape(self, *dims: int) -> None:
        """Values survive when their number does. A new number is for a Python layer's set-up."""
        check_size(shape := tuple(map(int, dims)))
        if math.prod(shape) != self.count:
            self._parameter = None
        self.shape = shape


class Weights(list[Weight]):
    def add_blob(self, *dims: int) -> None:
        self.append(Weight(tuple(map(int, dims))))
