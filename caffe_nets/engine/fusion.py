"""Running several layers as one step: Convolution, BatchNorm, Scale and ReLU; Swish; and inverted bottlenecks."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from caffe_nets.engine.node import Node
from caffe_nets.kernels.convolution import Prepacked
from caffe_nets.kernels.moments import moments
from caffe_nets.layers.activations import ReLU, Sigmoid
from caffe_nets.layers.arithmetic import Eltwise, Scale
from caffe_nets.layers.convolution import Convolution
from caffe_nets.layers.linear import InnerProduct
from caffe_nets.layers.normalization import BatchNorm
from caffe_nets.layers.rearrange import Split
from caffe_nets.proto import pb

# From these, a convolution's batch statistics are cheaper to get from its bottom than from its top.
_WIDENING, _PIXELS_PER_CHANNEL = 3, 1500
_SLICE_VALUES = {"cpu": 2**23, "cuda": 2**28}  # of a bottleneck's wide map


@dataclass
class Chain:
    """A layer, and those that follow it and need no pass over memory or no tensor of their own."""

    nodes: list[Node]
    constant_weights: bool = False
    norm: BatchNorm | None = None
    scale: Scale | None = None
    relu: ReLU | None = None
    constant: tuple[Tensor, Tensor | None] | None = None
    prepacked: Prepacked | None = None

    def __post_init__(self) -> None:
        layer = self.nodes[0].layer
        self.conv = layer if isinstance(layer, Convolution) and layer.foldable and len(layer.param.top) == 1 else None
        if type(layer) is BatchNorm:
            self.norm = layer

    @property
    def widens(self) -> bool:
        if not (self.conv and self.conv.pointwise):
            return False
        pixels = math.prod(self.nodes[0].top_shapes[0]) // self.conv.outputs
        return self.conv.channels <= min(self.conv.outputs / _WIDENING, pixels / _PIXELS_PER_CHANNEL)

    def absorb(self, node: Node) -> bool:
        """Take on the only reader of this chain's only top, if it can be fused. Subclasses never are."""
        first, last, layer = self.nodes[0].layer, self.nodes[-1].layer, node.layer
        if type(layer) is BatchNorm and last is self.conv and (layer.frozen or self.widens):
            self.norm = layer
        elif type(layer) is Scale and last is self.norm and layer.per_channel:
            self.scale = layer
        elif (
            type(layer) is ReLU and not self.relu and (self.conv or self.norm or type(first) in (Eltwise, InnerProduct))
        ):
            self.relu = layer
        else:
            return False
        self.nodes.append(node)
        return True

    def run(self, bottoms: Sequence[Tensor]) -> Sequence[Tensor | None]:
        head = self.nodes[0]
        if not (self.conv or self.norm):
            tops = head.run(bottoms)
            return [self._rectified(tops[0])] if self.relu and tops[0] is not None else tops
        head.adapt(bottoms)
        if self.conv:
            return [self.convolve(bottoms[0], *self.weights(bottoms[0]))]
        return [self._rectified(self.norm.apply(bottoms[0], *self._gain_and_shift()))]  # type: ignore[union-attr]

    def _rectified(self, x: Tensor) -> Tensor:
        return self.relu.forward(x, overwrite=True) if self.relu else x

    def _gain_and_shift(self) -> tuple[Tensor | None, Tensor | None]:
        return (self.scale.weight(0), self.scale.bias()) if self.scale else (None, None)

    def weights(self, x: Tensor) -> tuple[Tensor, Tensor | None]:
        """The weights and bias of one convolution that also normalises."""
        conv, norm = self.conv, self.norm
        assert conv
        if self.constant:
            return self.constant
        weight, bias = conv.weight(0), conv.bias()
        if norm:
            mean, variance = norm.stored() if norm.frozen else _batch_statistics(x, weight, bias, norm)
            gain, shift = self._gain_and_shift()
            factor = (variance + norm.eps).rsqrt() * (1 if gain is None else gain)
            weight, bias = folded(weight, bias, mean, factor, shift)
        if self.constant_weights and (not norm or norm.frozen):
            self.constant = weight, bias
        return weight, bias

    def convolve(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        conv = self.conv
        assert conv
        if self.constant and Prepacked.suits(x, conv.span):
            if not self.prepacked:
                slope = self.relu.param.relu_param.negative_slope if self.relu else None
                self.prepacked = Prepacked(x, weight, bias, (conv.pad, conv.stride, conv.dilation, conv.groups), slope)
            return self.prepacked(x)
        return self._rectified(conv.apply(x, weight, bias))


def folded(
    weight: Tensor, bias: Tensor | None, mean: Tensor, factor: Tensor, shift: Tensor | None
) -> tuple[Tensor, Tensor]:
    """The weights, a row per channel, and the bias that give (top - mean) x factor + shift."""
    bias = (-mean if bias is None else bias - mean) * factor + (0 if shift is None else shift)
    return weight * factor.view(-1, *[1] * (weight.ndim - 1)), bias


def _batch_statistics(x: Tensor, weight: Tensor, bias: Tensor | None, norm: BatchNorm) -> tuple[Tensor, Tensor]:
    """The mean and variance that a 1 x 1 convolution's top would have."""
    (mean, covariance), rows, count = moments(x), weight.flatten(1), x.numel() // x.shape[1]
    mean, variance = rows @ mean + (0 if bias is None else bias), ((rows @ covariance) * rows).sum(1).clamp(min=0)
    norm.record(mean.detach(), variance.detach() * (count / max(count - 1, 1)))
    return mean, variance


@dataclass
class Bottleneck:
    """A widening chain and the depthwise convolution after it, a few images at a time.

    The wide map between them is the largest in such a net. It never exists whole: the backward pass makes each
    slice again, which costs about what writing it to memory and reading it back would.
    """

    widen: Chain
    filter: Chain
    pre_slice_hook: Callable[[], None] | None = None  # called in both passes

    def __post_init__(self) -> None:
        self.nodes = [*self.widen.nodes, *self.filter.nodes]
        wide = self.nodes[0].top_shapes[0]
        self.images = max(_SLICE_VALUES[self.nodes[0].layer.context.device.type] // math.prod(wide[1:]), 1)

    @classmethod
    def of(cls, widen: Chain, filter: Chain) -> "Bottleneck | None":
        if not (widen.widens and filter.conv and filter.conv.groups == filter.conv.channels):
            return None
        joined, first = cls(widen, filter), widen.nodes[0]
        return joined if first.needs_backward and first.top_shapes[0][0] > 2 * joined.images else None

    def run(self, bottoms: Sequence[Tensor]) -> Sequence[Tensor | None]:
        [x] = bottoms
        self.nodes[0].adapt(bottoms)
        first, second = self.widen.weights(x), self.filter.weights(x)  # the second never depends on its bottom

        def both(images: Tensor) -> Tensor:
            if self.pre_slice_hook:
                self.pre_slice_hook()
            return self.filter.convolve(self.widen.convolve(images, *first), *second)

        return [torch.cat([recomputed(both, images) for images in x.split(self.images)])]


def recomputed[T](function: Callable[..., T], *inputs: Tensor) -> T:
    """Calls it, keeping only the inputs for the backward pass, which calls it again."""
    return checkpoint(function, *inputs, use_reentrant=False, preserve_rng_state=False)


@dataclass
class Gate:
    """Swish as Caffe 1.0 must spell it, a Split into a Sigmoid and a product, as one operator."""

    nodes: list[Node]

    @classmethod
    def at(cls, nodes: list[Node], keep: Collection[str]) -> "Gate | None":
        """If the nodes start with one, and nothing else needs the values inside it."""
        if [type(node.layer) for node in nodes] != [Split, Sigmoid, Eltwise]:
            return None
        split, sigmoid, product = nodes
        inner = [*split.tops, *sigmoid.tops]
        wired = len(inner) == 3 and sorted([*sigmoid.bottoms, *product.bottoms]) == sorted(set(inner))
        plain = not any(split.loss_weights + sigmoid.loss_weights) and set(inner).isdisjoint(keep)
        same_flow = {*sigmoid.propagate, *product.propagate} == {split.needs_backward}
        multiplies = product.layer.param.eltwise_param.operation == pb.EltwiseParameter.PROD
        return cls(nodes) if wired and plain and same_flow and multiplies else None

    def run(self, bottoms: Sequence[Tensor]) -> Sequence[Tensor | None]:
        return [F.silu(bottoms[0])]


Step = Chain | Bottleneck | Gate


def fused_steps(nodes: list[Node], keep: Collection[str]) -> list[Step]:
    """The nodes as few steps, with every blob in `keep` still a top of one."""
    steps: list[Step] = []
    open_ends: dict[str, Chain] = {}
    gated: set[Node] = set()
    for position, node in enumerate(nodes):
        leaders = [open_ends.pop(name, None) for name in node.bottoms]
        if gate := Gate.at(nodes[position : position + 3], keep):
            steps.append(gate)
            gated.update(gate.nodes)
        if node in gated:
            continue
        chain = leaders[0] if len(leaders) == 1 else None
        if not (chain and _can_follow(chain.nodes[-1], node, keep) and chain.absorb(node)):
            steps.append(chain := Chain([node]))
        if len(node.tops) == 1:
            open_ends[node.tops[0]] = chain
    for at in reversed(range(len(steps) - 1)):
        first, second = steps[at : at + 2]
        if isinstance(first, Chain) and isinstance(second, Chain) and (joined := Bottleneck.of(first, second)):
            leader, follower = first.nodes[-1], second.nodes[0]
            if leader.tops == follower.bottoms and _can_follow(leader, follower, keep):
                steps[at : at + 2] = [joined]
    return steps


def _can_follow(leader: Node, node: Node, keep: Collection[str]) -> bool:
    """Whether nothing else needs the value that passes between the two."""
    hidden = node.tops == node.bottoms or node.bottoms[0] not in keep
    return hidden and not any(leader.loss_weights) and node.propagate[0] == leader.needs_backward
