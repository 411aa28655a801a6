"""Running single layers on Caffe's behalf."""

from collections.abc import Sequence

import torch
from torch import Tensor

from caffe_nets.bridge.channel import Channel, shapes_in
from caffe_nets.bridge.run import CaffeRun
from caffe_nets.engine.node import Node, new_node
from caffe_nets.engine.parameters import create_parameters
from caffe_nets.engine.testing import metric_scores, output_lines
from caffe_nets.layers.base import Context, MetricLayer, Shape
from caffe_nets.log import log
from caffe_nets.proto import pb
from caffe_nets.proto.bridged import unwrap

_CREATE, _RESHAPE, _FORWARD, _BACKWARD, _RELEASE = range(5)  # as in bridge_layer.cpp
_ORIGIN = "the net"


class Host:
    def __init__(self, channel: Channel, run: CaffeRun | None = None) -> None:
        self.channel = channel
        self.pending_run = run  # started at the first training pass
        self.nodes: dict[int, Node] = {}
        self.last_pass: dict[Node, tuple[list[Tensor], Sequence[Tensor]]] = {}
        self.unreported: list[MetricLayer] = []
        self.batch_sizes: dict[int, int] = {}  # by phase
        self.data_context = Context()  # of the last data layer created; Caffe creates a net's layers in order

    def serve(self) -> None:
        while True:
            (request, key, *words), data = self.channel.receive()
            reply: Sequence[Shape] = []
            if request == _CREATE:
                reply = self._create(key, pb.LayerParameter.FromString(data), words[0], words[1], shapes_in(words[2:]))
            elif request == _RESHAPE:
                reply = self._reshape(self.nodes[key], shapes_in(words))
            elif request == _FORWARD:
                reply = self._forward(self.nodes[key], shapes_in(words))
            elif request == _BACKWARD:
                self._backward(self.nodes[key], words)
            elif request == _RELEASE:
                self._report_scores()
                self.last_pass.pop(self.nodes.pop(key), None)
            self.channel.reply(reply)

    def _create(self, key: int, param: pb.LayerParameter, rank: int, count: int, shapes: list[Shape]) -> list[Shape]:
        unwrap(param, _ORIGIN)
        context = Context(param.phase, batch_size=self.batch_sizes.get(param.phase, 1))
        if param.phase == pb.TRAIN:
            context.replica, context.replicas = rank, count
        if shapes:
            context.matching_rules = self.data_context.matching_rules
        else:
            self.data_context = context
        self.nodes[key] = node = new_node(param, context, len(self.nodes), _ORIGIN)
        node.setup(shapes)
        create_parameters([node], [], force_backward=True)
        return self._give([blob.tensor for blob in node.layer.blobs])

    def _reshape(self, node: Node, shapes: list[Shape]) -> list[Shape]:
        tops = node.reshape(shapes)
        if not shapes and tops[0]:
            self.batch_sizes[node.layer.context.phase] = tops[0][0]
        return tops

    def _forward(self, node: Node, shapes: list[Shape]) -> list[Shape]:
        layer, learned = node.layer, [blob.tensor for blob in node.layer.blobs]
        if layer.training:
            if self.pending_run:
                self.pending_run.start()
                self.pending_run = None
            self._report_scores()
        elif isinstance(layer, MetricLayer) and layer not in self.unreported:
            layer.reset()
            self.unreported.append(layer)
        given = self._take([*shapes, *(blob.shape for blob in layer.blobs)])
        for tensor, values in zip(learned, given[len(shapes) :]):
            tensor.data.copy_(values)
        bottoms = [x.requires_grad_(slot not in node.gradient_free) for slot, x in enumerate(given[: len(shapes)])]
        self.last_pass.pop(node, None)
        tops = [torch.zeros(shape) if top is None else top for top, shape in zip(node.run(bottoms), node.top_shapes)]
        self.last_pass[node] = bottoms, tops
        return self._give([*tops, *learned])[: len(tops)]

    def _backward(self, node: Node, slots: list[int]) -> None:
        bottoms, tops = self.last_pass[node]
        wanted = [*(bottoms[slot] for slot in slots), *(blob.parameter.tensor for blob in node.layer.blobs)]
        live = [(top, diff) for top, diff in zip(tops, self._take([top.shape for top in tops])) if top.requires_grad]
        for tensor in wanted:
            tensor.grad = None
        torch.autograd.backward([top for top, _ in live], [diff for _, diff in live], retain_graph=True)
        self._give([torch.zeros_like(tensor) if tensor.grad is None else tensor.grad for tensor in wanted])

    def _report_scores(self) -> None:
        """Caffe does not say when a test ends. It has, once training goes on or a net is destroyed."""
        metrics, self.unreported = self.unreported, []
        for number, line in enumerate(output_lines(metric_scores(metrics), {})):
            log.info(f"    Test net output #{number}: {line}")

    def _take(self, shapes: Sequence[Shape]) -> list[Tensor]:
        return [torch.from_numpy(array).clone() for array in self.channel.arrays(shapes)]

    def _give(self, tensors: Sequence[Tensor]) -> list[Shape]:
        shapes = [tuple(tensor.shape) for tensor in tensors]
        for array, tensor in zip(self.channel.arrays(shapes), tensors):
            torch.from_numpy(array).copy_(tensor.detach())
        return shapes
