"""Python layers in pycaffe's style, with their own forward and backward over NumPy views."""

import importlib
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from caffe_nets.errors import LayerError, require
from caffe_nets.layers.base import MANY, Layer, Shape, register
from caffe_nets.layers.blob import Blob
from caffe_nets.layers.weights import Weights
from caffe_nets.proto import pb


class UserLayer:
    """caffe.Layer: the base class of a user's Python layer."""

    param_str = ""
    phase = pb.TEST
    type = "Python"

    def __init__(self, param: pb.LayerParameter | None = None) -> None:
        pass

    @property
    def blobs(self) -> Weights:
        """Learned blobs, added in `setup` with `self.blobs.add_blob(*shape)`."""
        return self.__dict__.setdefault("_blobs", Weights())

    def setup(self, bottom: list[Blob], top: list[Blob]) -> None:
        pass

    def reshape(self, bottom: list[Blob], top: list[Blob]) -> None:
        pass

    def forward(self, bottom: list[Blob], top: list[Blob]) -> None:
        pass

    def backward(self, top: list[Blob], propagate_down: list[bool], bottom: list[Blob]) -> None:
        pass


@register()
class Python(Layer):
    bottom_count = top_count = (0, MANY)
    uses_blobs = True

    def setup(self, *bottoms: Shape) -> None:
        options = self.param.python_param
        require(options.module[:1].strip(".") and options.layer, "python_param needs a module's full name and a layer")
        try:
            module = importlib.import_module(options.module)
        except ModuleNotFoundError as error:
            raise LayerError(f"cannot import '{options.module}': {error}. Is its folder on PYTHONPATH?") from None
        require(hasattr(module, options.layer), f"the module '{options.module}' has no class '{options.layer}'")
        self.user: UserLayer = getattr(module, options.layer)(self.param)
        self.user.param_str, self.user.phase = options.param_str, pb.TRAIN if self.training else pb.TEST
        self.blobs = self.user.blobs
        self.bottom, self.top = (
            [self.context.blobs[n] for n in names] for names in (self.param.bottom, self.param.top)
        )
        for blob, shape in zip(self.bottom, bottoms):
            blob.reshape(*shape)
        # A replay must not call the user's code again, which may have effects of its own.
        self.last_tops: list[Tensor] = []
        self.last_diffs: list[Tensor | None] = [None] * len(bottoms)
        self.user.setup(self.bottom, self.top)

    def shapes(self, *bottoms: Shape) -> list[Shape]:
        if not self.context.replaying:
            for blob, shape in zip(self.bottom, bottoms):
                blob.reshape(*shape)
            self.user.reshape(self.bottom, self.top)
        return [blob.shape for blob in self.top]

    def forward(self, *bottoms: Tensor) -> Sequence[Tensor]:
        return _Call.apply(self, *bottoms, *(blob.tensor for blob in self.blobs))

    def run_forward(self, bottoms: Sequence[Tensor]) -> None:
        for blob, tensor in zip(self.bottom, bottoms):
            blob.write(tensor)
        self.user.reshape(self.bottom, self.top)
        self._call(self.user.forward, self.bottom, self.top)

    def run_backward(self, grads: Sequence[Tensor], wanted: list[bool]) -> None:
        """Many layers ignore their top's diff, so the loss scale is kept out of their sight."""
        scale, device = self.context.loss_scale, self.context.device
        for blob, grad in zip(self.top, grads):
            blob.gradient.write(grad / scale)
        for weight in self.blobs:
            weight.parameter.grad.div_(scale)
        self._call(self.user.backward, self.top, wanted, self.bottom)
        for weight in self.blobs:
            weight.parameter.grad.mul_(scale)
        self.last_diffs = [b.gradient.read(b.shape, device) if w else None for b, w in zip(self.bottom, wanted)]

    def _call(self, method: Callable[..., None], *arguments: Any) -> None:
        """Run the user's code with its view of the learned blobs up to date."""
        for blob in self.blobs:
            blob.parameter.push()
        method(*arguments)
        for blob in self.blobs:
            blob.parameter.pull()


class _Call(torch.autograd.Function):
    """The user's backward adds into its blobs' diffs itself; they are inputs only so that it is called."""

    @staticmethod
    def forward(ctx: Any, layer: Python, *inputs: Tensor) -> tuple[Tensor, ...]:
        ctx.layer = layer
        if not layer.context.replaying:
            layer.run_forward(inputs)
        if not layer.context.replaying or not layer.last_tops:
            layer.last_tops = [blob.read(layer.context.device) for blob in layer.top]
        return tuple(tensor.detach() for tensor in layer.last_tops)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        layer: Python = ctx.layer
        if not layer.context.replaying:
            layer.run_backward(grads, list(ctx.needs_input_grad[1 : 1 + len(layer.bottom)]))
        diffs = (None if diff is None else diff * layer.context.loss_scale for diff in layer.last_diffs)
        return None, *diffs, *[None] * len(layer.blobs)
