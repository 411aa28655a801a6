"""Choosing the segments that bring a pass's peak under a limit for the least repeated work."""

import math
from functools import cached_property

import numpy as np

from caffe_nets.engine.memory.footprint import Footprint, Segment

_LEVELS = 2048  # of the bytes saved so far, which are rounded down to one of them
_STEP_TO_FORWARD = 3  # a whole step takes about this many forward passes


class Recomputation:
    def __init__(self, footprint: Footprint) -> None:
        self.footprint, self.usage = footprint, footprint.usage

    @cached_property
    def _choices(self) -> list[list[Segment]]:
        return [self.footprint.segments_from(start) for start in range(len(self.usage))]

    def peak(self, segments: list[Segment]) -> float:
        usage = self.usage.copy()
        for segment in segments:
            usage[segment.steps.start : segment.steps.stop] += segment.extra
            usage[segment.steps.stop :] -= segment.saving
        return float(usage.max())

    def overhead(self, segments: list[Segment]) -> float:
        """The time that they add, as a share of a step."""
        whole = _STEP_TO_FORWARD * sum(demand.cost for demand in self.footprint.demands)
        return sum(segment.cost for segment in segments) / (whole or 1)

    def within(self, limit: float) -> list[Segment] | None:
        """The cheapest segments, or None if none suffice.

        A segment lowers what every later step holds by the same amount. So all that matters of the choices
        before a step is how much they save, and for each such amount the cheapest way to it.
        """
        if self.usage.max() <= limit:
            return []
        if limit <= 0:
            return None
        count, unit = len(self.usage), self.usage.max() / (_LEVELS - 1)
        costs = np.full((count + 1, _LEVELS), np.inf)
        costs[0, 0] = 0
        came_by = np.full((count + 1, _LEVELS), -1)  # an index into `tried`, or -1 for a step on its own
        tried: list[Segment] = []

        def advance(start: int, stop: int, extra: float, gain: int, cost: float, mark: int) -> None:
            least = max(math.ceil((self.usage[start:stop].max() + extra - limit) / unit), 0)
            if least + gain < _LEVELS:
                offered, known = costs[start, least : _LEVELS - gain] + cost, costs[stop, least + gain :]
                came_by[stop, least + gain :][offered < known] = mark
                np.minimum(known, offered, out=known)

        for start in range(count):
            advance(start, start + 1, 0, 0, 0, -1)
            for segment in self._choices[start]:
                advance(start, segment.steps.stop, segment.extra, int(segment.saving / unit), segment.cost, len(tried))
                tried.append(segment)
        at, level, chosen = count, int(costs[count].argmin()), []
        if costs[at, level] == np.inf:
            return None
        while at:
            if came_by[at, level] < 0:
                at -= 1
            else:
                chosen.append(segment := tried[came_by[at, level]])
                at, level = segment.steps.start, level - int(segment.saving / unit)
        return chosen[::-1]

    def least_peak(self, most_overhead: float = math.inf) -> float:
        """The lowest limit that can be met, to within 1%."""
        low, high = 0.0, float(self.usage.max())
        while high - low > 0.01 * high:
            segments = self.within(middle := (low + high) / 2)
            if segments is not None and self.overhead(segments) <= most_overhead:
                high = middle
            else:
                low = middle
        return high
