"""A solver's whole peak: what the process holds anyway, and a pass of its training net or of a test net."""

import importlib
import math
import sys
from collections.abc import Sequence

from caffe_nets.data.loader import default_workers
from caffe_nets.engine.fusion import Bottleneck
from caffe_nets.engine.memory import meters
from caffe_nets.engine.memory.footprint import Footprint, Segment
from caffe_nets.engine.memory.recomputation import Recomputation
from caffe_nets.engine.parameters import distinct_parameters
from caffe_nets.engine.plan import Plan
from caffe_nets.garbage_collection import pause_garbage_collection
from caffe_nets.layers.blob import MAX_BLOB_COUNT
from caffe_nets.layers.loaded import LoadedData

_STACKED, _GAPS = 1.1, 1.2  # what an allocator holds over what is in use, without recomputation and with it
_LIBRARIES = 70e6  # code and caches that PyTorch brings in during the first step
_GPU_SCRATCH = 500e6  # cuDNN's workspaces, and the chunks in which targets and moments are computed
_WORKER = 10e6  # a loader's thread, with a photo in hand
_BATCHES_HELD = 4  # as bytes: those loaded ahead, this one, and its stacked copy


class Estimate:
    def __init__(self, plan: Plan, tests: Sequence[Plan]) -> None:
        self.plan, graph = plan, plan.graph
        self.on_cpu = graph.context.device.type == "cpu"
        self.batch = graph.context.batch_size
        self.footprint, self.test_footprints = Footprint(plan, True), [Footprint(test, False) for test in tests]
        self.recomputation = Recomputation(self.footprint)
        loaders = [layer for p in (plan, *tests) for layer in p.graph.layers if isinstance(layer, LoadedData)]
        self.growth = max((x.growth for x in graph.layers if isinstance(x, LoadedData)), default=1)
        self.scale = _GAPS * self.growth
        sizes = [parameter.tensor.numel() for parameter in distinct_parameters(graph.nodes)]
        self.weights = 4 * sum(sizes)

        # Reduced copies of the weights are kept for the backward pass, and each gradient exists in several forms.
        self.beside_pass = sum(sizes) * (plan.dtype.itemsize % 4) + 12 * max(sizes, default=0)
        # A test folds BatchNorm into a copy of the weights, which oneDNN lays out in another.
        self.testing = max((_GAPS * test.usage.max() + 2 * self.weights for test in self.test_footprints), default=0)
        queued = [_BATCHES_HELD * x.batch_size * x.first[0].nbytes * x.growth for x in loaders]
        self.queued, self._loading = sum(queued[:1]), sum(queued[1:]) + len(loaders) * default_workers() * _WORKER
        self.measure(any(isinstance(step, Bottleneck) for step in plan.steps))

    def measure(self, repeats: bool) -> None:
        if repeats and "torch._dynamo" not in sys.modules:  # checkpoints import it, which takes memory too
            with pause_garbage_collection():
                importlib.import_module("torch._dynamo")
        self.in_use = meters.in_use(self.plan.graph.context.device)
        self.fixed = self.in_use + (_LIBRARIES + self._loading if self.on_cpu else _GPU_SCRATCH)

    def training(self, segments: list[Segment]) -> float:
        scale = self.scale if segments else _STACKED * self.growth
        return scale * self.recomputation.peak(segments) + self.beside_pass

    def peak(self, segments: list[Segment]) -> float:
        training = self.training(segments)
        # A CUDA graph keeps its memory while a test runs.
        return self.fixed + self.queued + (max(training, self.testing) if self.on_cpu else training + self.testing)

    @property
    def with_every_blob(self) -> float:
        """A bound on the peak of a pass layer by layer, as reading an inner blob causes."""
        shapes = (shape for node in self.plan.graph.nodes for shape in node.top_shapes)
        return self.peak([]) + 2 * 4 * sum(map(math.prod, shapes))

    def _room(self, budget: float) -> float:
        """For all that grows with the training batch."""
        if self.fixed + self.testing > budget:
            return 0
        return budget - self.fixed - self.beside_pass - self.testing * (not self.on_cpu)

    def segments_within(self, budget: float) -> list[Segment] | None:
        if self.peak([]) <= budget:
            return []
        self.measure(repeats=True)
        segments = self.recomputation.within((self._room(budget) - self.queued) / self.scale)
        return None if segments is None or self.peak(segments) > budget else segments

    def largest_batch(self, budget: float, most_overhead: float = math.inf) -> int:
        """Taking the pass to grow in proportion to its batch."""
        self.measure(repeats=True)
        needed = self.scale * self.recomputation.least_peak(most_overhead) + self.queued
        largest_blob = max(map(math.prod, self.plan.graph.shapes.values()))
        return max(int(self.batch * min(self._room(budget) / needed, MAX_BLOB_COUNT / largest_blob)), 0)
