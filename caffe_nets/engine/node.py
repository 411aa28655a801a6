"""A layer in its place in a net."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from torch import Tensor

from caffe_nets.errors import LayerError, UserError, require
from caffe_nets.layers import registry
from caffe_nets.layers.base import MANY, Context, Layer, Shape
from caffe_nets.layers.blob import check_size
from caffe_nets.proto import catalog, pb
from caffe_nets.proto.text import locate_unknown_type

UNNAMED = "(automatic)"  # the start of the name of a loss's top that the file leaves out


def _counted(least: int, most: int, noun: str) -> str:
    number = f"at least {least}" if most == MANY else str(least) if least == most else f"{least} to {most}"
    return f"{number} {noun}{'s' * (number not in ('1', 'at least 1'))}"


class Node:
    def __init__(self, layer: Layer, origin: str) -> None:
        self.layer, self.origin = layer, origin
        param = layer.param
        self.bottoms, self.tops = list(param.bottom), list(param.top)
        if layer.is_loss and not self.tops:
            self.tops = [f"{UNNAMED} {layer.position}"]
        self.loss_weights = list(param.loss_weight) or [float(layer.is_loss and not i) for i in range(len(self.tops))]
        count = len(self.bottoms)
        self.gradient_free = {slot % count for slot in layer.gradient_free if -count <= slot < count}
        self.propagate = [False] * len(self.bottoms)  # which bottoms get a gradient
        self.needs_backward = False
        self.top_shapes: list[Shape] = []
        self._bottom_shapes: list[Shape] | None = None

    @property
    def is_source(self) -> bool:
        return not self.bottoms and not self.layer.blobs

    def guard[T](self, action: Callable[..., T], *arguments: Any) -> T:
        """Call into the layer, naming it and the file in any error of the user's."""
        try:
            return action(*arguments)
        except UserError as error:
            problem = f"{error}." if isinstance(error, LayerError) and str(error)[-1] not in ".?" else error
            raise UserError(f"{self.origin}: layer '{self.layer.name}' ({self.layer.type}): {problem}") from None

    def setup(self, shapes: list[Shape]) -> None:
        self.guard(self._check_counts)
        self.guard(self.layer.setup, *shapes)

    def _check_counts(self) -> None:
        layer, param = self.layer, self.layer.param
        for names, (least, most), noun in (
            (self.bottoms, layer.bottom_count, "bottom"),
            (self.tops, layer.top_count, "top"),
        ):
            require(least <= len(names) <= most, f"takes {_counted(least, most, noun)}, not {len(names)}")
        require(len(self.loss_weights) == len(self.tops), "give one loss_weight per top, or none")
        require(len(param.propagate_down) in (0, len(self.bottoms)), "give one propagate_down per bottom, or none")

    def forget_shapes(self) -> None:
        self._bottom_shapes = None

    def reshape(self, shapes: list[Shape]) -> list[Shape]:
        self.forget_shapes()
        tops = [tuple(map(int, shape)) for shape in self.guard(self.layer.shapes, *shapes)]
        self.top_shapes = tops or [()] * len(self.tops)
        for shape in self.top_shapes:
            self.guard(check_size, shape)
        self._bottom_shapes = shapes
        return self.top_shapes

    def adapt(self, bottoms: Sequence[Tensor]) -> None:
        """Apply the shape rule again if these bottoms are not of the shapes last seen."""
        shapes = [tuple(bottom.shape) for bottom in bottoms]
        if shapes != self._bottom_shapes and not self.layer.uses_blobs:  # those reshape in every pass
            self.reshape(shapes)

    def run(self, bottoms: Sequence[Tensor]) -> Sequence[Tensor | None]:
        self.adapt(bottoms)
        tops = self.guard(self.layer.forward, *bottoms)
        self.layer.passes += not self.layer.context.replaying
        return (tops,) if isinstance(tops, Tensor) else tops


def check_type(param: pb.LayerParameter, origin: str) -> None:
    if param.type not in registry:
        if Path(origin).is_file():
            raise UserError(locate_unknown_type(origin, param.type))
        raise UserError(f"{origin}: layer '{param.name}': {catalog.unknown_type(param.type)}")


def new_node(param: pb.LayerParameter, context: Context, position: int, origin: str) -> Node:
    check_type(param, origin)
    return Node(registry[param.type](param, context, position), origin)
