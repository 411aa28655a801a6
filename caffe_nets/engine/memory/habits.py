"""What each kind of step keeps for its backward pass, and what else it allocates."""

import math
from dataclasses import dataclass

from caffe_nets.engine.fusion import Bottleneck, Chain, Gate, Step
from caffe_nets.layers.convolution import Convolution
from caffe_nets.proto import pb

_FLOPS_PER_BYTE = 40  # how much arithmetic takes as long as moving a byte


@dataclass(frozen=True)
class Habit:
    """Amounts are multiples of the step's largest blob."""

    keeps_bottoms: bool = False
    keeps_tops: bool = False
    keeps_more: float = 0
    scratch: float = 0  # while it runs, forward or backward
    passes: float = 1  # over its blobs, in the forward pass


_UNKNOWN = Habit(keeps_bottoms=True, keeps_tops=True, keeps_more=2, scratch=3, passes=4)
_MOVES, _BOTTOMS, _TOPS = Habit(), Habit(keeps_bottoms=True), Habit(keeps_tops=True)

_BY_TYPE = {
    **dict.fromkeys("Bias Concat Crop Eltwise Flatten Permute Reshape Silence Slice Split Tile".split(), _MOVES),  # noqa: SIM905
    **dict.fromkeys("ReLU Sigmoid Softmax TanH Exp".split(), _TOPS),  # noqa: SIM905
    **dict.fromkeys("AbsVal Axpy ELU InnerProduct Pooling Power ReLU6 Reduction Swish".split(), _BOTTOMS),  # noqa: SIM905
    **dict.fromkeys(("PReLU", "Scale"), Habit(keeps_bottoms=True, scratch=1)),
    **dict.fromkeys(("LSTM", "RNN"), Habit(keeps_bottoms=True, keeps_tops=True, keeps_more=12, scratch=8, passes=20)),
    "BatchNorm": Habit(keeps_bottoms=True, passes=1.5),
    "CenterNetBoxLoss": Habit(keeps_bottoms=True, keeps_more=8, scratch=4, passes=20),
    "CenterNetTarget": Habit(scratch=8, passes=20),
    "Dropout": Habit(keeps_more=0.5, scratch=4, passes=8),
    "FocalLoss": Habit(keeps_more=1, scratch=3, passes=8),
    "LRN": Habit(keeps_bottoms=True, keeps_more=5, scratch=2, passes=8),
    "MultiBoxLoss": Habit(keeps_bottoms=True, keeps_more=4, scratch=8, passes=40),
    "PriorBox": _MOVES,
    "YoloLoss": Habit(keeps_more=1, scratch=1, passes=8),
}


def habit_of(step: Step) -> Habit:
    layer = step.nodes[0].layer
    if isinstance(step, Bottleneck | Gate) or isinstance(layer, Convolution):
        return _BOTTOMS
    if layer.type == "Eltwise" and layer.param.eltwise_param.operation != pb.EltwiseParameter.SUM:
        return _BOTTOMS
    return _BY_TYPE.get(layer.type, _UNKNOWN)


def rectifies(step: Step) -> bool:
    """A ReLU keeps its top, and makes a masked copy of its gradient."""
    chain = step.filter if isinstance(step, Bottleneck) else step
    return isinstance(chain, Chain) and chain.relu is not None


def arithmetic(step: Step) -> float:
    """The time of its multiplications, as bytes moved."""
    products = (
        node.layer.blobs[0].count * math.prod(node.top_shapes[0]) / max(node.layer.blobs[0].shape[0], 1)
        for node in step.nodes
        if isinstance(node.layer, Convolution) or node.layer.type == "InnerProduct"
    )
    return 2 * sum(products) / _FLOPS_PER_BYTE
