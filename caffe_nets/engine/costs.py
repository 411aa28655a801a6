"""What each layer of a net costs, from its shapes alone. No weight is allocated and no Python layer is run."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from caffe_nets.engine.node import new_node
from caffe_nets.engine.wiring import selected_layers, with_splits
from caffe_nets.errors import UserError, nearest
from caffe_nets.layers import registry
from caffe_nets.layers.base import Context, Layer, Shape
from caffe_nets.layers.blob import check_size
from caffe_nets.layers.convolution import Convolution
from caffe_nets.layers.recurrent import Recurrent
from caffe_nets.proto import pb

_BYTES = 4
_NEVER_SET_UP = ("Python", "VideoData", "HDF5Output")  # they would run a user's code, open a camera or write a file


@dataclass
class LayerCost:
    param: pb.LayerParameter
    shapes: list[Shape] | None = None  # of its tops, where they can be known
    parameters: int = 0  # less those that it shares with an earlier layer
    multiply_adds: int = 0

    @property
    def memory(self) -> int:
        """Of the tops that are not written in place."""
        tops = zip(self.param.top, self.shapes or ())
        return _BYTES * sum(math.prod(shape) for top, shape in tops if top not in self.param.bottom)


@dataclass
class NetCosts:
    name: str
    layers: list[LayerCost] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # on why shapes are unknown

    @property
    def peak_memory(self) -> int:
        """Of the blobs, for a runtime that keeps the order of the file and frees each after its last use."""
        last_use = {name: at for at, layer in enumerate(self.layers) for name in layer.param.bottom}
        live: dict[str, int] = {}
        held = peak = 0
        for at, layer in enumerate(self.layers):
            for top, shape in zip(layer.param.top, layer.shapes or ()):
                held += (size := _BYTES * math.prod(shape)) - live.get(top, 0)
                live[top] = size
            peak = max(peak, held)
            held -= sum(live.pop(x, 0) for x in layer.param.bottom if last_use[x] == at and x not in layer.param.top)
        return peak

    @property
    def result(self) -> dict[str, Any]:
        """Sizes are in bytes of float32."""
        parameters = sum(layer.parameters for layer in self.layers)
        multiply_adds = sum(layer.multiply_adds for layer in self.layers)
        return {
            "parameters": parameters,
            "multiply_adds": multiply_adds,
            "flops": 2 * multiply_adds,
            "weight_bytes": _BYTES * parameters,
            "blob_bytes": sum(layer.memory for layer in self.layers),
            "peak_blob_bytes": self.peak_memory,
            "complete": all(layer.shapes is not None for layer in self.layers),
            "layers": [
                {
                    "name": layer.param.name,
                    "type": layer.param.type,
                    "shapes": layer.shapes,
                    "parameters": layer.parameters,
                    "flops": 2 * layer.multiply_adds,
                    "blob_bytes": layer.memory,
                }
                for layer in self.layers
            ],
        }


def net_costs(net: pb.NetParameter, origin: str, given: Mapping[str, Shape]) -> NetCosts:
    """`given` shapes, by blob, replace those of inputs, and stand in for layers that cannot be set up."""
    with_splits(selected_layers(net, origin), origin)  # which checks the wiring
    costs, params = NetCosts(net.name), selected_layers(net, origin)
    tops = {top for param in params for top in param.top}
    for name, shape in given.items():
        check_size(shape)
        if name not in tops:
            raise UserError(f"{origin} has no blob '{name}'. {nearest(name, tops)}")
    context, shapes, shared = Context(net.state.phase), dict[str, Shape](), set[str]()
    for position, param in enumerate(params):
        costs.layers.append(cost := LayerCost(param))
        stand_ins = {top: given[top] for top in param.top if top in given}
        if all(bottom in shapes for bottom in param.bottom):
            try:
                if param.bottom or param.type == "Input" or not stand_ins:
                    _measure(cost, [shapes[bottom] for bottom in param.bottom], context, position, origin, shared)
            except _UnknownError as reason:
                costs.notes += [str(reason)] * bool(param.top and not stand_ins)
        known = dict(zip(param.top, cost.shapes or ()))
        if cost.shapes is None or not param.bottom:
            known |= stand_ins
            cost.shapes = [known[top] for top in param.top if top in known] or None
        for top in param.top:
            shapes.pop(top, None)
        shapes |= known
        context.batch_size = (*next(iter(shapes.values()), ()), 1)[0] if not position else context.batch_size
    return costs


class _UnknownError(Exception):
    """Why a layer's shapes cannot be found, though the net may be right."""


def _measure(
    cost: LayerCost, bottoms: list[Shape], context: Context, position: int, origin: str, shared: set[str]
) -> None:
    param = cost.param
    if param.type in _NEVER_SET_UP or param.type not in registry:
        raise _UnknownError(f"Layer '{param.name}' ({param.type}) is not run, so its shapes are unknown.")
    node = new_node(param, context, position, origin)
    try:
        node.setup(bottoms)
        tops = node.reshape(bottoms)
    except UserError as error:
        if bottoms or param.type == "Input":
            raise
        raise _UnknownError(str(error)) from None
    names = [spec.name for spec in param.param] + [""] * len(node.layer.blobs)
    cost.parameters = sum(blob.count for blob, name in zip(node.layer.blobs, names) if name not in shared)
    shared.update(filter(None, names))
    cost.shapes, cost.multiply_adds = tops, _multiply_adds(node.layer, bottoms, tops)


def _multiply_adds(layer: Layer, bottoms: list[Shape], tops: list[Shape]) -> int:
    """Of the products with learned matrices and kernels, which is how papers count."""
    matrices = [blob for blob in layer.blobs if len(blob.shape) > 1]
    if isinstance(layer, Recurrent):
        steps, batch = bottoms[0][:2]
        once = matrices.pop(1).count if layer.has_static else 0
        return batch * (once + steps * sum(blob.count for blob in matrices))
    if layer.type == "InnerProduct":
        return matrices[0].count * math.prod(tops[0][:-1])
    if isinstance(layer, Convolution):
        sliding = bottoms if layer.type == "Deconvolution" else tops
        return sum(math.prod(shape) for shape in sliding) * matrices[0].count // matrices[0].shape[0]
    return 0
