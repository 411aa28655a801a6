"""Caffe's losses."""

import math
from typing import ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor

from caffe_nets.errors import require
from caffe_nets.layers.base import Layer, Shape, canonical_axis, register, show
from caffe_nets.layers.labels import Labels
from caffe_nets.proto import pb
from caffe_nets.proto.blobs import read_blob

Mode = pb.LossParameter

_LOG_FLT_MIN = math.log(torch.finfo(torch.float32).tiny)
_SMALLEST_PROBABILITY = 1e-20


def with_value(x: Tensor, value: Tensor) -> Tensor:
    """`value`, with the gradient of x. Caffe clamps some values that it reports, but not their gradients."""
    return value.detach() + (x - x.detach())


def class_axis(axis: int, scores: Shape, labels: Shape) -> int:
    """The class axis, having checked that there is one label per position."""
    axis = canonical_axis(axis, scores)
    positions = math.prod(scores[:axis]) * math.prod(scores[axis + 1 :])
    require(math.prod(labels) == positions, f"scores of {show(scores)} need {positions} labels, not {show(labels)}")
    return axis


def by_position(scores: Tensor, axis: int) -> Tensor:
    """Scores as outer x classes x inner."""
    return scores.reshape(math.prod(scores.shape[:axis]), scores.shape[axis], math.prod(scores.shape[axis + 1 :]))


class Loss(Layer):
    bottom_count = (2, 2)
    is_loss = True
    gradient_free: ClassVar[tuple[int, ...]] = (1,)
    default_normalization = Mode.VALID

    def shapes(self, *bottoms: Shape) -> list[Shape]:
        """By default, the bottoms hold as many values as each other."""
        same = bottoms[0] and len({(shape[:1], math.prod(shape)) for shape in bottoms}) == 1
        require(same, f"the bottoms' sizes differ: {' and '.join(map(show, bottoms))}")
        return [()]

    @property
    def ignore_label(self) -> int | None:
        options = self.param.loss_param
        return options.ignore_label if options.HasField("ignore_label") else None

    def normalized(self, total: Tensor, *, batch: int, full: int, valid: Tensor | int) -> Tensor:
        options, mode = self.param.loss_param, self.default_normalization
        if options.HasField("normalization"):
            mode = options.normalization
        elif options.HasField("normalize"):
            mode = Mode.VALID if options.normalize else Mode.BATCH_SIZE
        divisor = {Mode.FULL: full, Mode.VALID: valid, Mode.BATCH_SIZE: batch, Mode.NONE: 1}[mode]
        return total / (divisor.clamp(min=1) if isinstance(divisor, Tensor) else max(divisor, 1))


@register()
class SoftmaxWithLoss(Loss):
    top_count = (1, 2)

    def shapes(self, *bottoms: Shape) -> list[Shape]:
        self.axis = class_axis(self.param.softmax_param.axis, *bottoms[:2])
        return [(), bottoms[0]][: len(self.param.top)]

    def forward(self, scores: Tensor, truth: Tensor, *others: Tensor) -> list[Tensor]:
        logs = by_position(scores, self.axis).log_softmax(1)
        labels = Labels.of(truth.reshape(len(logs), 1, logs.shape[2]), logs.shape[1], self.ignore_label)
        total = -torch.where(labels.counted, self.gains(logs, labels.index, *others), 0).sum()
        loss = self.normalized(total, batch=len(logs), full=truth.numel(), valid=labels.counted.sum())
        probabilities = [logs.detach().exp().reshape(scores.shape)] if len(self.param.top) > 1 else []
        return [labels.checked(loss), *probabilities]

    def gains(self, logs: Tensor, index: Tensor, *others: Tensor) -> Tensor:
        right = logs.gather(1, index)
        return with_value(right, right.clamp(min=_LOG_FLT_MIN))


@register()
class InfogainLoss(SoftmaxWithLoss):
    """A softmax loss in which row `label` of a matrix weighs the log-probability of every class."""

    bottom_count = (2, 3)
    gradient_free = (1, 2)

    def setup(self, *bottoms: Shape) -> None:
        source = self.param.infogain_loss_param.source
        require(len(bottoms) == 3 or source, "needs its matrix, as a third bottom or as infogain_loss_param.source")
        if len(bottoms) == 2:
            self.matrix = torch.from_numpy(read_blob(source))

    def shapes(self, *bottoms: Shape) -> list[Shape]:
        self.axis = class_axis(self.param.infogain_loss_param.axis, *bottoms[:2])
        classes = bottoms[0][self.axis]
        matrix = bottoms[2] if len(bottoms) == 3 else self.matrix.shape
        require(math.prod(matrix) == classes**2, f"the matrix must be {classes} x {classes}, not {show(matrix)}")
        return [(), bottoms[0]][: len(self.param.top)]

    def gains(self, logs: Tensor, index: Tensor, *others: Tensor) -> Tensor:
        matrix = (others[0].detach() if others else self.matrix.to(logs.device)).reshape(logs.shape[1], -1)
        logs = with_value(logs, logs.clamp(min=math.log(_SMALLEST_PROBABILITY)))
        return (matrix[index[:, 0]].transpose(1, 2) * logs).sum(1, keepdim=True)


class PerItemLoss(Loss):
    """Takes one label for each item of the batch."""

    def shapes(self, *bottoms: Shape) -> list[Shape]:
        scores, labels = bottoms
        require(scores and math.prod(labels) == scores[0], f"needs one label per item of {show(scores)}")
        return [()]

    def forward(self, scores: Tensor, truth: Tensor) -> Tensor:
        rows = scores.reshape(len(scores), -1)
        labels = Labels.of(truth.reshape(-1, 1), rows.shape[1])
        return labels.checked(self.terms(rows, labels.index).sum() / len(rows))

    def terms(self, rows: Tensor, index: Tensor) -> Tensor:
        raise NotImplementedError


@register()
class MultinomialLogisticLoss(PerItemLoss):
    def terms(self, rows: Tensor, index: Tensor) -> Tensor:
        right = rows.gather(1, index)
        return -with_value(right, right.clamp(min=_SMALLEST_PROBABILITY)).log()


@register()
class HingeLoss(PerItemLoss):
    def terms(self, rows: Tensor, index: Tensor) -> Tensor:
        margins = (1 + rows * torch.ones_like(rows).scatter(1, index, -1)).relu()
        return margins.square() if self.param.hinge_loss_param.norm == pb.HingeLossParameter.L2 else margins


@register()
class SigmoidCrossEntropyLoss(Loss):
    default_normalization = Mode.BATCH_SIZE

    def forward(self, logits: Tensor, truth: Tensor) -> Tensor:
        targets = truth.detach().reshape(logits.shape)
        terms = F.binary_cross_entropy_with_logits(logits, targets, reduction="none")
        valid: Tensor | int = terms.numel()
        if self.ignore_label is not None:
            counted = targets.long() != self.ignore_label
            terms, valid = torch.where(counted, terms, 0), counted.sum()
        return self.normalized(terms.sum(), batch=len(logits), full=terms.numel(), valid=valid)


@register()
class EuclideanLoss(Loss):
    gradient_free = ()

    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        return (a - b.reshape(a.shape)).square().sum() / (2 * len(a))


@register()
class SmoothL1Loss(Loss):
    """An optional third bottom weighs the differences."""

    bottom_count = (2, 3)
    gradient_free = (2,)

    def forward(self, a: Tensor, b: Tensor, weights: Tensor | None = None) -> Tensor:
        error = a - b.reshape(a.shape)
        if weights is not None:  # the SSD fork weighs the difference, but not again its gradient
            error = with_value(error, error * weights.reshape(a.shape))
        return F.smooth_l1_loss(error, torch.zeros_like(error), reduction="sum") / len(a)


@register()
class ContrastiveLoss(Loss):
    bottom_count = (3, 3)
    gradient_free = (2,)

    def shapes(self, *bottoms: Shape) -> list[Shape]:
        require(bottoms[0][:1] == (math.prod(bottoms[2]),), "needs one similarity label per pair")
        return super().shapes(*bottoms[:2])

    def forward(self, a: Tensor, b: Tensor, similar: Tensor) -> Tensor:
        options = self.param.contrastive_loss_param
        squared = (a - b.reshape(a.shape)).reshape(len(a), -1).square().sum(1)
        if options.legacy_version:
            apart = (options.margin - squared).relu()
        else:  # Caffe adds 1e-4 to the distance by which it divides the gradient
            distance = squared.detach().sqrt()
            short = (options.margin - distance).relu()
            apart = with_value(-short / (distance + 1e-4) * squared, short.square())
        return torch.where(similar.flatten().long() != 0, squared, apart).sum() / (2 * len(a))
