"""A plan's forward and backward pass as one graph of PyTorch operators, with no Python and no side effects."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.proxy_tensor import make_fx

from caffe_nets.engine.parameters import distinct_parameters
from caffe_nets.engine.plan import Pass, Plan, Sources
from caffe_nets.layers.normalization import record_statistics


class TracedStep:
    """Tracing uses stand-ins that have no values, so a layer that reads one in Python raises an error."""

    def __init__(self, plan: Plan, sources: Sources) -> None:
        self.plan, self.context, self.source_nodes = plan, plan.graph.context, list(sources)
        self.parameters = distinct_parameters(plan.graph.nodes)
        self.weights = [parameter.tensor.detach() for parameter in self.parameters]
        self.layers = [node.layer for node in plan.graph.nodes if node.layer.stateful and not node.is_source]
        trace = make_fx(lambda *inputs: self._step(*inputs), tracing_mode="fake", _allow_non_fake_inputs=True)
        self.graph = trace(*self._inputs(sources))
        self.function: Callable[..., Any] = self.graph

    def _inputs(self, sources: Sources) -> tuple[Any, ...]:
        batch = self.layers[0].batch_number if self.layers else 0
        number = torch.full((), batch, dtype=torch.int64, device=self.context.device)
        scale = torch.ones((), device=self.context.device) * self.context.loss_scale
        return self.weights, list(sources.values()), [layer.carried for layer in self.layers], number, scale

    def _step(
        self,
        weights: list[Tensor],
        tops: list[list[Tensor]],
        carried: list[list[Tensor]],
        number: Tensor,
        scale: Tensor,
    ) -> tuple[Any, ...]:
        with self._standing_in(weights, carried, number), torch.enable_grad():
            result = self.plan.compute(dict(zip(self.source_nodes, tops)))
            carried = [layer.carried for layer in self.layers]
            learned = [parameter for parameter in self.parameters if parameter.tensor.requires_grad]
            grads = torch.autograd.grad(result.loss, [p.tensor for p in learned], scale, allow_unused=True)
        self.learned = [parameter for parameter, grad in zip(learned, grads) if grad is not None]
        self.shapes, self.loss_nodes = result.shapes, [node for node, _ in result.losses]
        self.norms = [norm for norm, _, _ in result.statistics]
        return (
            [grad.contiguous() for grad in grads if grad is not None],
            [(mean, variance) for _, mean, variance in result.statistics],
            {name: blob.detach() for name, blob in result.blobs.items()},
            [loss.detach() for _, loss in result.losses],
            carried,
        )

    @contextmanager
    def _standing_in(self, weights: list[Tensor], carried: list[list[Tensor]], number: Tensor) -> Iterator[None]:
        tensors = [parameter.tensor for parameter in self.parameters]
        states = [(layer, layer.passes, layer.carried, layer.started_from) for layer in self.plan.graph.layers]
        make_room, self.plan.make_room, self.context.traced_batch = self.plan.make_room, None, number
        try:
            for parameter, weight in zip(self.parameters, weights):
                parameter.tensor = weight.detach().requires_grad_(parameter.tensor.requires_grad)
            for layer, state in zip(self.layers, carried):
                layer.carried = state
            yield
        finally:
            self.plan.make_room, self.context.traced_batch = make_room, None
            for node in self.plan.graph.nodes:  # whatever a layer has made for these shapes is a stand-in too
                node.forget_shapes()
            for parameter, tensor in zip(self.parameters, tensors):
                parameter.tensor = tensor
            for layer, passes, state, started_from in states:
                layer.passes, layer.carried, layer.started_from = passes, state, started_from

    def evaluate(self, sources: Sources) -> tuple[Any, ...]:
        with torch.no_grad():
            return self.function(*self._inputs(sources))

    def commit(self, sources: Sources, outputs: tuple[Any, ...]) -> Pass:
        """Leave the net as an eager pass would. A CUDA graph reuses its outputs, so those that last are copied."""
        grads, statistics, blobs, losses, carried = outputs
        torch._foreach_add_([parameter.grad for parameter in self.learned], list(grads))
        record_statistics([(norm, mean, variance) for norm, (mean, variance) in zip(self.norms, statistics)])
        for layer, state in zip(self.layers, carried):
            layer.passes += 1
            layer.started_from, layer.carried = layer.carried, [tensor.clone() for tensor in state]
        blobs = {name: blob.clone() for name, blob in blobs.items()}
        return Pass(
            blobs, [(node, loss.clone()) for node, loss in zip(self.loss_nodes, losses)], sources, shapes=self.shapes
        )
