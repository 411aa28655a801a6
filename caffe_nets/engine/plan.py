"""The fast way through a net: fused, in the chosen precision, and keeping only the blobs asked for."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import cycle

import torch
from torch import Tensor

from caffe_nets.engine.fusion import Bottleneck, Chain, fused_steps, recomputed
from caffe_nets.engine.graph import Graph
from caffe_nets.engine.node import Node
from caffe_nets.layers.base import Precision, Shape, Statistics
from caffe_nets.layers.blob import Blob
from caffe_nets.layers.normalization import record_statistics

Sources = dict[Node, list[Tensor]]  # the tops of the data layers


@dataclass
class Pass:
    """What one run of a plan leaves."""

    blobs: dict[str, Tensor] = field(default_factory=dict)  # the kept blobs and the net's outputs
    losses: list[tuple[Node, Tensor]] = field(default_factory=list)  # already weighted
    sources: Sources = field(default_factory=dict)  # for a replay
    statistics: Statistics = field(default_factory=list)
    shapes: dict[str, Shape] = field(default_factory=dict)  # of every blob
    injected: list[Tensor] = field(default_factory=list)  # outputs times the diffs that a user wrote for them

    @property
    def objective(self) -> Tensor:
        """What the backward pass starts from."""
        return sum(self.injected, self.loss)

    @property
    def loss(self) -> Tensor:
        return sum((loss for _, loss in self.losses[1:]), self.losses[0][1]) if self.losses else torch.zeros(())


class Plan:
    def __init__(
        self,
        graph: Graph,
        keep: Collection[str] = (),
        dtype: torch.dtype = torch.float32,
        constant_weights: bool = False,
    ) -> None:
        """With `constant_weights`, what is derived from the weights is computed only once."""
        self.graph, self.dtype = graph, dtype
        self.keep = {*keep, *graph.held, *graph.pinned}
        self.steps = fused_steps(graph.nodes, self.keep)
        self.reuse_weights(constant_weights)
        # The memory plan: runs of steps that the backward pass repeats, and what to call ahead of a step, either way.
        self.segments: list[range] = []
        self.make_room: Callable[[int, bool], None] | None = None

    def reuse_weights(self, wanted: bool) -> None:
        """Switch `constant_weights`. Switching it off forgets what was derived."""
        for step in self.steps:
            if isinstance(step, Chain) and step.constant_weights != wanted:
                step.constant_weights, step.constant, step.prepacked = wanted, None, None

    @contextmanager
    def with_constant_weights(self) -> Iterator[None]:
        self.reuse_weights(True)
        try:
            yield
        finally:
            self.reuse_weights(False)

    def read_sources(self) -> Sources:
        """Run the data layers alone."""
        return {node: self._tops(node, node.run([])) for node in self.graph.nodes if node.is_source}

    def run(self, sources: Sources | None = None) -> Pass:
        result = self.compute(sources)
        record_statistics(result.statistics)
        return result

    def compute(self, sources: Sources | None = None) -> Pass:
        """A pass that leaves BatchNorm's statistics to be recorded."""
        result, context = Pass(sources=dict(sources or {})), self.graph.context
        live: dict[str, Tensor] = {}
        context.statistics, at = result.statistics, 0
        try:
            for segment in self.segments if torch.is_grad_enabled() else ():
                self._run(range(at, segment.start), live, result)
                self._run_to_repeat(segment, live, result)
                at = segment.stop
            self._run(range(at, len(self.steps)), live, result)
        finally:
            context.statistics = None
        for name, top in live.items():
            result.blobs[name] = top
            unweighted = top.requires_grad and not self.graph.loss_weights[name]
            if unweighted and (share := _times_written_diff(top, context.blobs[name])) is not None:
                result.injected.append(share)
        return result

    def _run_to_repeat(self, segment: range, live: dict[str, Tensor], result: Pass) -> None:
        read = (name for at in segment for name in self.steps[at].nodes[0].bottoms)
        names, results = [name for name in dict.fromkeys(read) if name in live], [result]

        def run(*inputs: Tensor) -> dict[str, Tensor]:
            inner = dict(zip(names, inputs))
            if results:
                self._run(segment, inner, results.pop())
                return inner
            try:
                with self.graph.context.replay():
                    self._run(segment, inner, Pass())
            finally:  # PyTorch breaks off the repeat once it has all that it needs
                if self.make_room:
                    self.make_room(segment[-1], True)
            return inner

        live.update(recomputed(run, *[live.pop(name) for name in names]))

    def _run(self, positions: range, live: dict[str, Tensor], result: Pass) -> None:
        for at in positions:
            if self.make_room:
                self.make_room(at, False)
            self._step(at, live, result)

    def _step(self, at: int, live: dict[str, Tensor], result: Pass) -> None:
        step = self.steps[at]
        first, last = step.nodes[0], step.nodes[-1]
        if isinstance(step, Bottleneck):  # its slices need not reuse each other's freed memory
            step.pre_slice_hook = partial(self.make_room, at, True) if self.make_room else None
        if (tops := result.sources.get(first)) is None:
            made = step.run([self._prepared(live.pop(name), first, slot) for slot, name in enumerate(first.bottoms)])
            tops = self._tops(last, made)
        if first.is_source:
            result.sources[first] = tops
        for node in step.nodes:
            result.shapes.update(zip(node.tops, cycle(tuple(top.shape) for top in tops)))
        if isinstance(step, Bottleneck):
            result.shapes.update({name: first.top_shapes[0] for node in step.widen.nodes for name in node.tops})
        for name, top, weight in zip(last.tops, tops, last.loss_weights):
            live[name] = top
            if name in self.keep:
                result.blobs[name] = top
            if weight:
                share = _times_written_diff(top, self.graph.context.blobs[name])
                result.losses.append((last, top.float().sum() * weight if share is None else share))
            if (make_room := self.make_room) and top.grad_fn:
                top.register_hook(lambda _: make_room(at, True))

    def _tops(self, node: Node, made: Sequence[Tensor | None]) -> list[Tensor]:
        context = self.graph.context
        return [context.blobs[name].read(context.device) if top is None else top for name, top in zip(node.tops, made)]

    def _prepared(self, bottom: Tensor, node: Node, slot: int) -> Tensor:
        if bottom.requires_grad and not node.propagate[slot]:
            bottom = bottom.detach()
        if node.layer.precision is Precision.ANY:
            return bottom
        return bottom.to(self.dtype if node.layer.precision is Precision.REDUCED else torch.float32)


def _times_written_diff(top: Tensor, blob: Blob) -> Tensor | None:
    """In Caffe a top's diff is its loss weight, and programs write it to change that or to inject a gradient."""
    diff = blob.written_diff()
    return None if diff is None or diff.shape != top.shape else (top * diff.to(top.device, copy=True)).sum()
