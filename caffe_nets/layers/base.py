"""What a layer type provides, and the registry of types."""

import enum
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor
from torch._subclasses import FakeTensor

from caffe_nets.data.sample import MatchingRule
from caffe_nets.errors import require
from caffe_nets.kernels.random import uniform
from caffe_nets.layers.blob import Blob
from caffe_nets.layers.weights import Weight, Weights
from caffe_nets.proto import catalog, pb
from caffe_nets.proto.blobs import Shape, show

MANY = 2**31
CPU = torch.device("cpu")


class Precision(enum.Enum):
    """What a layer's bottoms may be under mixed precision."""

    FULL = enum.auto()  # always float32
    ANY = enum.auto()  # as they come
    REDUCED = enum.auto()  # cast down, because that is where the speed is


Statistics = list[tuple["Layer", Tensor, Tensor]]  # BatchNorm layers, each with a batch's mean and variance


@dataclass
class Context:
    """What the layers of one net share."""

    phase: int = pb.TEST
    device: torch.device = CPU
    seed: tuple[int, ...] = (0,)
    # While set, a layer repeats its last pass: the same result, and no state changes.
    replaying: bool = False
    batch_size: int = 1  # of the first top of the net, for layers whose bottoms do not show it
    loss_scale: float | Tensor = 1  # by which gradients are multiplied during a float16 backward pass
    replica: int = 0  # which of the processes that train this net together, each on its own batches
    replicas: int = 1
    statistics: Statistics | None = None  # while set, they are gathered here to be recorded together
    traced_batch: Tensor | None = None  # while a step is being traced, it stands for every layer's batch_number
    blobs: defaultdict[str, Blob] = field(default_factory=lambda: defaultdict(Blob))  # the tops, by name
    class_names: Sequence[str] = ()  # for pictures, where the data layer knows them
    matching_rules: Sequence[MatchingRule] = ()  # by image index, where the data layer knows them

    def class_name(self, label: float) -> str:
        return self.class_names[int(label)] if 0 <= label < len(self.class_names) else f"{label:g}"

    @contextmanager
    def replay(self) -> Iterator[None]:
        before, self.replaying = self.replaying, True
        try:
            yield
        finally:
            self.replaying = before


class Layer:
    """A layer type: a shape rule, learned blobs and a forward pass. Autograd supplies the backward pass.

    `forward` must not write into its bottoms, even when the prototxt runs the layer in place.
    """

    bottom_count: ClassVar[tuple[int, int]] = (1, 1)  # least and most
    top_count: ClassVar[tuple[int, int]] = (1, 1)
    precision: ClassVar[Precision] = Precision.FULL
    is_loss: ClassVar[bool] = False  # the first top is implied, and has a loss_weight of 1
    gradient_free: ClassVar[Sequence[int]] = ()  # bottoms that take no gradient, such as labels
    uses_blobs: ClassVar[bool] = False  # it works on the net's own Blobs, which must therefore stay as they are
    independent_items: ClassVar[bool] = False  # of a data layer: two half batches are the same as a whole one
    stateful: ClassVar[bool] = False  # `passes` and `carried` are saved in solver states

    def __init__(self, param: pb.LayerParameter, context: Context, position: int = 0) -> None:
        self.param, self.context, self.position = param, context, position
        self.name, self.type = param.name, param.type
        self.training = (param.phase if param.HasField("phase") else context.phase) == pb.TRAIN
        self.blobs = Weights()
        self.passes = 0  # finished so far
        self.carried: list[Tensor] = []  # from one pass to the next
        self.started_from: list[Tensor] = []  # what the last pass was handed by the one before
        self.held_tops: dict[int, float] = {}  # tops that the user fills, with their first value

    def setup(self, *bottoms: Any) -> None:
        """Given the bottoms' shapes, check the options and declare the learned blobs."""

    def shapes(self, *bottoms: Any) -> list[Shape]:
        """The tops' shapes. Called again whenever the bottoms' shapes change."""
        return [bottoms[0]]

    def forward(self, *bottoms: Any) -> Tensor | Sequence[Tensor | None]:
        """The tops, with None for any in `held_tops`."""
        raise NotImplementedError

    def learn(self, shape: Sequence[int], filler: pb.FillerParameter | None = None) -> None:
        self.blobs.append(Weight(tuple(shape), filler))

    def weight(self, index: int, like: Tensor | None = None) -> Tensor:
        tensor = self.blobs[index].tensor
        return tensor if like is None else tensor.to(like.dtype)

    def bias(self, like: Tensor | None = None) -> Tensor | None:
        """The second blob, if there is one."""
        return self.weight(1, like) if len(self.blobs) > 1 else None

    @property
    def seed(self) -> tuple[int, ...]:
        return tuple(self.param.seed) or (*self.context.seed, self.position + 1)

    @property
    def batch_number(self) -> int:
        """Of this pass, counting those of all replicas."""
        return (self.passes - self.context.replaying) * self.context.replicas + self.context.replica

    @property
    def pure(self) -> bool:
        """Whether `forward` may be repeated or traced: it keeps no state and draws no numbers but through this class.

        A user's own layer type must say so itself, with `pure = True`.
        """
        return type(self).__module__.startswith("caffe_nets.") and not self.uses_blobs

    @property
    def mode(self) -> Hashable:
        """Whatever else changes from pass to pass and alters what `forward` computes."""
        return None

    def generator(self) -> torch.Generator:
        """For data layers: random numbers that depend only on the seed, the layer and the number of the pass."""
        return seeded_generator((*self.seed, self.batch_number + 1))

    def uniform(self, shape: Sequence[int]) -> Tensor:
        """The same for other layers, from 0 to below 1, in a form that can be traced."""
        number = self.batch_number if self.context.traced_batch is None else self.context.traced_batch
        return uniform(shape, _condensed(self.seed) >> 1, number, self.context.device)


def _condensed(seed: Sequence[int]) -> int:
    return int(np.random.SeedSequence(seed).generate_state(1)[0])


def seeded_generator(seed: Sequence[int]) -> torch.Generator:
    return torch.Generator().manual_seed(_condensed(seed))


def at_hand(tensor: Tensor) -> bool:
    """Whether its values can be read for free: it is neither on a GPU nor a stand-in in a trace."""
    return tensor.is_cpu and not isinstance(tensor, FakeTensor)


class Judge(Layer):
    """A layer that compares a net's answers with their labels."""

    headline = ""  # the score by which weights are compared; by default its first
    lower_is_better = False

    def pictured(self, images: list[np.ndarray], *bottoms: Any) -> list[np.ndarray]:
        """A batch's BGR images with the net's answers drawn on them, given the bottoms as arrays."""
        return images


class MetricLayer(Judge):
    """A layer with no tops that gathers a whole test run and scores it."""

    top_count = (0, 0)

    def shapes(self, *bottoms: Any) -> list[Shape]:
        return []

    def reset(self) -> None:
        raise NotImplementedError

    def scores(self) -> dict[str, float]:
        raise NotImplementedError


registry: dict[str, type[Layer]] = {}


def register[LayerType: type[Layer]](*names: str) -> Callable[[LayerType], LayerType]:
    """Make a class the layer type of these names, or of its own, in prototxts and in NetSpec."""

    def add(layer_type: LayerType) -> LayerType:
        for name in names or (layer_type.__name__,):
            registry[name] = layer_type
            catalog.declare_layer_type(name)
        return layer_type

    return add


def canonical_axis(axis: int, shape: Shape) -> int:
    require(-len(shape) <= axis < len(shape), f"a bottom of {show(shape)} has no axis {axis}")
    return axis % len(shape)


def image_shape(shape: Shape) -> tuple[int, int, int, int]:
    require(len(shape) == 4, f"the bottom must be N x C x H x W, not {show(shape)}")
    return shape[0], shape[1], shape[2], shape[3]


def same_shapes(*shapes: Shape) -> Shape:
    require(len(set(shapes)) == 1, f"the bottoms' shapes differ: {' and '.join(map(show, shapes))}")
    return shapes[0]


def to_numpy(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy()
