"""A net in the form in which it is rewritten: layers with their weights, each blob written once, and no Splits."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor

from caffe_nets.engine.net import Net
from caffe_nets.engine.node import Node, new_node
from caffe_nets.errors import UserError
from caffe_nets.export.trimming import cleaned, copied, needed_for
from caffe_nets.layers.base import Context, Layer, Shape
from caffe_nets.layers.weights import Parameter
from caffe_nets.proto import pb

# The bottoms that are read only for their shapes.
_SHAPE_ONLY = {"PriorBox": (0, 1), "Crop": (1,), "Interp": (1,), "MultiBoxOutput": (3,), "DetectionOutput": (3,)}


def value_bottoms(layer: Layer) -> list[str]:
    return [name for slot, name in enumerate(layer.param.bottom) if slot not in _SHAPE_ONLY.get(layer.type, ())]


def weights_of(layer: Layer) -> list[Tensor]:
    return [blob.tensor.detach() for blob in layer.blobs]


def tops_of(layer: Layer, bottoms: Sequence[Tensor]) -> list[Tensor]:
    """One forward pass, on bottoms of any shapes that it takes."""
    layer.shapes(*(tuple(bottom.shape) for bottom in bottoms))
    made = layer.forward(*bottoms)
    return [made] if isinstance(made, Tensor) else [top for top in made if top is not None]


def unused(name: str, taken: set[str]) -> str:
    """The name, or if it is taken one like it. It is taken from then on."""
    found = next(n for k in range(1, len(taken) + 2) if (n := name if k == 1 else f"{name}_{k}") not in taken)
    taken.add(found)
    return found


def single_names(nodes: Sequence[Node]) -> list[list[str]]:
    """Each node's tops, renamed where layers run in place. A blob's last value keeps its name, or else an input."""
    writers = {top: node for node in nodes for top in node.tops}
    writers |= {top: node for node in nodes if node.layer.type == "Input" for top in node.tops}
    taken = set(writers)
    return [[top if writers[top] is node else unused(top, taken) for top in node.tops] for node in nodes]


class Flow:
    def __init__(self, net: Net, outputs: Sequence[str]) -> None:
        self.origin, self.outputs = net.origin, list(outputs)
        self.layers: list[Any] = []  # of many types, whose own attributes the rewrites read
        self.shapes: dict[str, Shape] = {}
        renamed = single_names(net.nodes)
        self.taken = {name for tops in renamed for name in tops} | {layer.name for layer in net.graph.layers}
        self.in_place = {name for tops in renamed for name in tops} - set(net.graph.shapes)
        latest: dict[str, str] = {}
        for node, tops in zip(net.nodes, renamed):
            param = cleaned(node.layer.param)
            param.bottom[:], param.top[:] = [latest[name] for name in node.bottoms], tops
            if param.type in ("Split", "Dropout"):
                latest.update(dict.fromkeys(node.tops, param.bottom[0]))
                copies = [pb.LayerParameter(name=n, type="Power", bottom=param.bottom, top=[n]) for n in tops]
                self.layers += [self.new(copy) for copy in copies if copy.name in outputs]
            else:
                latest.update(zip(node.tops, tops))
                self.layers.append(self.new(param, weights_of(node.layer)))

    def new(self, param: pb.LayerParameter, weights: Iterable[Tensor] = ()) -> Any:
        """A layer that is set up for the blobs it reads, but has no place yet."""
        param = copied(param)
        del param.param[:], param.blobs[:]
        node, bottoms = new_node(param, Context(), 0, self.origin), [self.shapes[name] for name in param.bottom]
        node.setup(bottoms)
        self.shapes.update(zip(param.top, node.reshape(bottoms)))
        for blob, values in zip(node.layer.blobs, weights):
            blob.parameter = Parameter(values.float().reshape(blob.shape))
        return node.layer

    def replace(self, layer: Layer, others: Sequence[Layer]) -> None:
        at = self.layers.index(layer)
        self.layers[at : at + 1] = others

    def prune(self) -> None:
        needed = set(map(id, needed_for([layer.param for layer in self.layers], self.outputs)))
        self.layers = [layer for layer in self.layers if id(layer.param) in needed]

    @property
    def inputs(self) -> list[str]:
        return [layer.param.top[0] for layer in self.layers if layer.type == "Input"]

    def writers(self) -> dict[str, Any]:
        return {top: layer for layer in self.layers for top in layer.param.top}

    def uses(self) -> Counter[str]:
        """By layers, and as an output."""
        return Counter([*self.outputs, *(name for layer in self.layers for name in layer.param.bottom)])

    def constants(self, from_shapes: bool) -> dict[str, Tensor]:
        """The blobs that no input affects. With `from_shapes`, also those that only the inputs' shapes do."""
        known: dict[str, Tensor] = {}
        for layer in self.layers:
            param = layer.param
            blind = layer.type == "PriorBox" or (layer.type == "Power" and param.power_param.scale == 0)
            if layer.type == "DummyData" and from_shapes:
                known |= {param.top[k]: torch.full(self.shapes[param.top[k]], v) for k, v in layer.held_tops.items()}
            elif (blind and from_shapes) or layer.type == "Parameter" or known.keys() >= set(param.bottom or [""]):
                bottoms = [known[n] if n in known else torch.zeros(self.shapes[n]) for n in param.bottom]
                known.update(zip(param.top, tops_of(layer, bottoms)))
        return known

    def refusal(self, layer: Layer, problem: object) -> UserError:
        return UserError(f"{self.origin}: layer '{layer.name}' ({layer.type}): {problem}.")
