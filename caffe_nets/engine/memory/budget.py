"""Fitting a solver into its memory: recomputing first, then splitting the batch, and else refusing."""

import math
from dataclasses import dataclass

from caffe_nets import allocator
from caffe_nets.engine.memory import meters
from caffe_nets.engine.memory.estimate import Estimate
from caffe_nets.engine.memory.footprint import Segment
from caffe_nets.engine.memory.splitting import can_split
from caffe_nets.engine.runtime import dtype_name
from caffe_nets.layers.base import CPU
from caffe_nets.layers.loaded import LoadedData
from caffe_nets.layers.normalization import BatchNorm
from caffe_nets.sizes import show_bytes

USABLE, _TRIMMED_AT = 0.96, 0.98  # of a budget; the rest covers what estimates miss
_LEAST_NORMALISED = 8  # BatchNorm is not given batches below this by splitting
_LEEWAY = 1.08  # over the predicted peak, before freed memory is given back
_WORTH_COMPACTING = 250e6  # bytes of a pass
_STATE_COPIES = 6  # of the weights, while the two histories of a solver state are read


@dataclass
class Budget:
    size: int
    stated: bool  # by the user, and not just what is free

    @classmethod
    def of_what_is_free(cls, estimate: Estimate) -> "Budget":
        return cls(estimate.in_use + meters.free(estimate.plan.graph.context.device), stated=False)

    def __str__(self) -> str:
        return f"the {'budget of ' * self.stated}{show_bytes(self.size)}{' that is free' * (not self.stated)}"

    def _floor(self, estimate: Estimate) -> float:
        """What any batch needs. A run that starts must also be able to resume."""
        resuming = _STATE_COPIES * estimate.weights * (self.stated and estimate.on_cpu)
        return estimate.fixed + max(estimate.testing, estimate.beside_pass, resuming)

    def segments(self, estimate: Estimate) -> list[Segment] | None:
        return estimate.segments_within(USABLE * self.size) if self._floor(estimate) < self.size else None

    def largest_batch(self, estimate: Estimate, most_overhead: float = math.inf) -> int:
        return estimate.largest_batch(USABLE * self.size, most_overhead) if self._floor(estimate) < self.size else 0

    def parts(self, estimate: Estimate) -> int | None:
        """Into how many equal parts to split the batch, if it can be."""
        graph, batch = estimate.plan.graph, estimate.batch
        if not can_split(graph):
            return None
        normalises = any(isinstance(layer, BatchNorm) and not layer.frozen for layer in graph.layers)
        sizes = range(min(self.largest_batch(estimate), batch - 1), _LEAST_NORMALISED - 1 if normalises else 0, -1)
        return next((batch // size for size in sizes if batch % size == 0), None)

    def refusal(self, estimate: Estimate) -> str:
        least = estimate.peak(estimate.recomputation.within(estimate.recomputation.least_peak()) or [])
        needed = show_bytes(max(least / USABLE, self._floor(estimate)))
        most = min(self.largest_batch(estimate), estimate.batch - 1)
        remedy = f"A batch of {most} would fit" if most else "No batch would fit: use a smaller input or net"
        return f"a batch of {estimate.batch} needs {needed} even with recomputation, more than {self}. {remedy}."

    def enforce(self, estimate: Estimate, segments: list[Segment]) -> str:
        """Apply the plan, and describe it."""
        plan, peak, device = estimate.plan, estimate.peak(segments), estimate.plan.graph.context.device
        plan.segments = [segment.steps for segment in segments]
        loaders = [layer for layer in plan.graph.layers if isinstance(layer, LoadedData)]
        for layer in () if estimate.on_cpu else loaders:  # a CPU's own step takes far longer than decoding
            layer.cache = meters.free(CPU) / 2 / len(loaders)
        if estimate.on_cpu:
            if peak - estimate.in_use > _WORTH_COMPACTING:
                allocator.seed_small_holes(peak - estimate.in_use)
            allocator.reserve(min(2 * peak, self.size) - estimate.in_use)  # for a heap that does not stay compact
            if self.stated or 2 * peak > self.size:
                self._hold(estimate, min(_TRIMMED_AT * self.size, _LEEWAY * peak if self.stated else math.inf))
        elif self.stated:
            meters.cap_gpu(device, self.size)
        repeated, overhead = sum(map(len, plan.segments)), estimate.recomputation.overhead(segments)
        work = f"{repeated} are recomputed in {len(segments)} segments, for about {overhead:.0%} more time"
        return (
            f"Memory plan: a peak of {show_bytes(peak)} within {self}, for a batch of {estimate.batch} in "
            f"{dtype_name(plan.dtype)}. {len(plan.graph.nodes)} layers run as {len(plan.steps)} steps, "
            f"of which {work if segments else 'none is recomputed'}."
        )

    @staticmethod
    def _hold(estimate: Estimate, limit: float) -> None:
        for footprint in (estimate.footprint, *estimate.test_footprints):
            footprint.plan.make_room = meters.Ceiling(
                limit, [demand.allocations for demand in footprint.demands], estimate.growth
            )
