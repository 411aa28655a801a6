"""Whether a net's batch can be taken in parts without changing what is learned, and making it so."""

from collections.abc import Iterator
from typing import Any

from google.protobuf.message import Message

from caffe_nets.engine.graph import Graph
from caffe_nets.engine.node import Node
from caffe_nets.proto import pb

_ACROSS_ITEMS = ("BatchReindex", "Filter", "LSTM", "RNN")
_WITHOUT_BATCH_AXIS = ("MultiBoxLabels", "PriorBox")


def _options(layer: pb.LayerParameter) -> Iterator[Any]:
    return (value for _, value in layer.ListFields() if isinstance(value, Message))


def _batched(layer: pb.LayerParameter) -> list[Any]:
    return [options for options in _options(layer) if getattr(options, "batch_size", 0)]


def can_split(graph: Graph) -> bool:
    """BatchNorm aside. When in doubt, no."""
    batch = graph.context.batch_size
    sources = [node.layer for node in graph.nodes if node.is_source]
    loaded = all(x.independent_items and [own.batch_size for own in _batched(x.param)] == [batch] for x in sources)
    return bool(sources) and loaded and all(_by_item(node, graph, batch) for node in graph.nodes if node.bottoms)


def _by_item(node: Node, graph: Graph, batch: int) -> bool:
    layer, param = node.layer, node.layer.param
    if not layer.pure or layer.type in _ACROSS_ITEMS:
        return False
    if layer.is_loss:  # the parts are averaged
        return param.loss_param.normalization != param.loss_param.NONE
    if any(node.loss_weights):
        return False
    if layer.type in (*_WITHOUT_BATCH_AXIS, "Accuracy") or graph.shapes[node.bottoms[0]][:1] != (batch,):
        return True
    if layer.type == "Reshape":
        stated = param.reshape_param.axis == 0 and param.reshape_param.shape.dim[0] > 0
    else:
        stated = len(node.bottoms) == 1 and any(getattr(options, "axis", 1) == 0 for options in _options(param))
    return not stated and all(shape[:1] == (batch,) for shape in node.top_shapes)


def split_batch(net: pb.NetParameter, parts: int) -> None:
    for options in (options for layer in net.layer if not layer.bottom for options in _batched(layer)):
        options.batch_size //= parts
