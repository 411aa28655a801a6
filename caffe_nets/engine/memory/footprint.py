"""The bytes that a plan's pass holds at each step, from shapes alone."""

import math
from dataclasses import dataclass, field

import numpy as np

from caffe_nets.engine.fusion import Bottleneck, Chain, Step
from caffe_nets.engine.memory.habits import arithmetic, habit_of, rectifies
from caffe_nets.engine.plan import Plan
from caffe_nets.layers.base import Precision, Shape
from caffe_nets.layers.convolution import Convolution
from caffe_nets.proto import pb

_LONGEST_SEGMENT = 48  # steps


@dataclass(eq=False)
class Value:
    """A tensor. The tops of a Split are all its bottom."""

    shape: Shape
    item: int  # bytes per value
    born: int
    readers: list[int] = field(default_factory=list)
    keepers: list[int] = field(default_factory=list)  # the steps whose backward passes need it
    lasts: bool = False  # for the whole pass
    has_gradient: bool = False

    @property
    def size(self) -> int:
        return math.prod(self.shape) * self.item


@dataclass
class Demand:
    """Of one step, in bytes."""

    inputs: list[Value]
    outputs: list[Value]
    kept: float = 0  # beside its inputs and outputs
    forward: float = 0  # scratch
    backward: float = 0
    cost: float = 0  # the time of its forward pass, as bytes moved
    keeps_only_inputs: bool = False  # then a repeat that ends with it can stop short of it
    repeatable: bool = False

    @property
    def allocations(self) -> tuple[list[float], list[float]]:
        """Forward and backward, as blocks of up to its largest blob."""
        block = max((value.size for value in self.inputs + self.outputs), default=0) or 1
        made = sum(value.size for value in self.outputs) + self.kept + self.forward
        forward, backward = ([block] * int(total // block) + [total % block] for total in (made, self.backward))
        return forward, backward


@dataclass(frozen=True)
class Segment:
    """Steps of which only the inputs are kept, and that the backward pass repeats."""

    steps: range
    saving: float  # while later steps run
    extra: float  # while its own do
    cost: float


class Footprint:
    def __init__(self, plan: Plan, learning: bool) -> None:
        self.plan, self.learning = plan, learning
        self.demands: list[Demand] = []
        named: dict[str, Value] = {}
        for at, step in enumerate(plan.steps):
            last = step.nodes[-1]
            self.demands.append(demand := self._demand(at, step, [named.pop(n) for n in step.nodes[0].bottoms]))
            named.update(zip(last.tops, demand.outputs or demand.inputs * len(last.tops)))
            for name in plan.keep.intersection(last.tops):
                named[name].lasts = True
        for value in named.values():
            value.lasts = True
        self.usage = self._timeline()

    def _demand(self, at: int, step: Step, inputs: list[Value]) -> Demand:
        first, last = step.nodes[0], step.nodes[-1]
        layer, habit, learns = first.layer, habit_of(step), self.learning and last.needs_backward
        usual = {Precision.FULL: 4, Precision.REDUCED: self.plan.dtype.itemsize}.get(layer.precision)
        item = usual or max((value.item for value in inputs), default=4)
        shapes = [] if layer.type == "Split" else last.top_shapes
        outputs = [Value(shape, item, at, lasts=first.is_source) for shape in shapes]
        demand = Demand(inputs, outputs, repeatable=bool(first.bottoms and last.tops) and layer.pure)
        largest = max((math.prod(value.shape) * item for value in inputs + outputs), default=0)
        made = sum(value.size for value in outputs)

        casts = [value for value in inputs if usual not in (None, value.item)]
        copied = sum(math.prod(value.shape) * item for value in casts)
        demand.forward = demand.backward = habit.scratch * largest if inputs else 0
        demand.forward += copied * (not (learns and habit.keeps_bottoms))
        for value, wanted in zip(inputs, first.propagate):
            value.readers.append(at)
            value.has_gradient |= learns and wanted
            if learns and habit.keeps_bottoms and value not in casts:
                value.keepers.append(at)
            demand.backward += learns * wanted * value.size * bool(outputs) * (1 + item / value.item * (value in casts))
        for value in outputs if learns and (habit.keeps_tops or rectifies(step)) else ():
            value.keepers.append(at)
        demand.kept = learns * (habit.keeps_more * largest + habit.keeps_bottoms * copied)
        if rectifies(step):
            demand.backward = max(demand.backward, made)
        self._add_particulars(step, demand, item, learns)
        demand.backward *= learns
        demand.cost += habit.passes * (made + sum(value.size for value in inputs)) * bool(outputs) + arithmetic(step)
        demand.cost += 2 * made * rectifies(step)
        plain = isinstance(step, Chain) and step.conv is not None and not (step.norm or step.relu)
        demand.keeps_only_inputs = plain or not outputs
        return demand

    def _add_particulars(self, step: Step, demand: Demand, item: int, learns: bool) -> None:
        layer, made = step.nodes[0].layer, sum(value.size for value in demand.outputs)
        if isinstance(step, Bottleneck):
            wide = step.nodes[0].top_shapes[0]
            part = math.prod(wide[1:]) * step.images * item
            demand.forward += max(made, part)
            demand.backward += 3 * part + demand.inputs[0].size
            demand.cost += 4 * math.prod(wide) * item
        elif isinstance(layer, Convolution) and layer.groups > 1 and max(layer.stride) > 1 and item < 4:
            demand.backward += demand.inputs[0].size * (layer.context.device.type == "cpu" and not layer.transposed)
        elif layer.type == "Pooling" and layer.param.pooling_param.pool == pb.PoolingParameter.MAX:
            demand.kept += learns * made / item * 8  # where each maximum was

    def _timeline(self) -> np.ndarray:
        """For each step, the most that is held while it runs either way."""
        count = len(self.demands)
        end = 2 * count - 1  # step k runs forward at time k, and backward at end - k
        change = np.zeros(end + 2)

        def hold(size: float, first: int, last: int) -> None:
            change[first] += size
            change[last + 1] -= size

        for at, demand in enumerate(self.demands):
            hold(demand.kept, at, end - at)
            hold(demand.forward, at, at)
            hold(demand.backward, end - at, end - at)
            for value in demand.outputs:
                last = end if value.lasts else end - min(value.keepers) if value.keepers else max([at, *value.readers])
                hold(value.size, at, last)
                if value.has_gradient:
                    hold(value.size, end - max(value.readers) + 1, end - at)
        held = change.cumsum()[: end + 1]
        return np.maximum(held[:count], held[::-1][:count])

    def segments_from(self, start: int) -> list[Segment]:
        """Those that start at this step and save anything."""
        found, cost, dropped, extra = [], 0.0, 0.0, 0.0
        inner: list[Value] = []  # made inside, and still to be read
        outer: set[Value] = set()
        for at in range(start, min(start + _LONGEST_SEGMENT, len(self.demands))):
            demand = self.demands[at]
            if not demand.repeatable:
                break
            for value in set(demand.inputs) - outer:
                if value.born < start:
                    outer.add(value)
                    extra += value.size * (not value.lasts and min(value.keepers, default=math.inf) > start)
            inner += [value for value in demand.outputs if value.keepers and not value.lasts]
            dropped += demand.kept + sum(value.size for value in inner if max([0, *value.readers]) <= at)
            inner = [value for value in inner if max([0, *value.readers]) > at]
            # What it hands on is dropped only where no later step keeps it, and is otherwise held twice in the repeat.
            twice = sum(value.size for value in inner if value.has_gradient and min(value.keepers) > at)
            if dropped > extra:
                paid = cost + demand.cost * (not demand.keeps_only_inputs)
                found.append(Segment(range(start, at + 1), dropped - extra, extra + twice, paid))
            cost += demand.cost
        return found
