"""Losses that bring one person's embeddings together: triplets, margins on the cosine, and centres."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from caffe_nets.errors import require
from caffe_nets.layers.base import Layer, Shape, register, show
from caffe_nets.layers.labels import Labels
from caffe_nets.layers.losses import Loss
from caffe_nets.proto import pb

_FAR = 8.0  # beyond any distance between unit vectors, squared or not
_TINY = 1e-7  # under a root, whose slope at 0 is infinite


def _width(embeddings: Shape, labels: Shape | None = None) -> int:
    require(len(embeddings) > 1, f"embeddings must be N x D, not {show(embeddings)}")
    if labels is not None:
        require(math.prod(labels) == embeddings[0], f"needs {embeddings[0]} labels, not {show(labels)}")
    return math.prod(embeddings[1:])


def _mean_where(values: Tensor, counted: Tensor) -> Tensor:
    return (values * counted).sum() / counted.sum().clamp(min=1)


@register()
class TripletLoss(Loss):
    """The mean of max(0, d(anchor, positive) - d(anchor, negative) + margin) over mined triplets, or 0 with none.

    Each anchor's negatives are sorted once, so memory grows with the square of the batch, not its cube.
    """

    def shapes(self, *bottoms: Shape) -> list[Shape]:
        _width(*bottoms)
        require(0 <= self.param.triplet_loss_param.margin <= 4, "margin must be from 0 to 4")
        return [()]

    def setup(self, *bottoms: Shape) -> None:
        options = self.param.triplet_loss_param
        self.margin, self.squared = options.margin, options.squared
        self.hardest, self.semi_hard = options.mining == options.BATCH_HARD, options.mining == options.SEMI_HARD

    def forward(self, embeddings: Tensor, labels: Tensor) -> Tensor:
        x = F.normalize(embeddings.flatten(1))
        distance = 2 - 2 * x @ x.T
        distance = distance if self.squared else distance.clamp(min=_TINY).sqrt()
        same = labels.reshape(-1, 1) == labels.reshape(1, -1)
        negatives = (~same).sum(1, keepdim=True)
        pairs = same & ~torch.eye(len(x), dtype=torch.bool, device=x.device) & (negatives > 0)
        to_negatives = distance.masked_fill(same, _FAR)
        if self.hardest:
            farthest = distance.masked_fill(~pairs, -_FAR).amax(1)
            return _mean_where((farthest - to_negatives.amin(1) + self.margin).relu(), pairs.any(1))
        rising = to_negatives.sort(1).values
        if self.semi_hard:
            beyond = torch.searchsorted(rising.detach(), distance.detach(), right=True)
            chosen = rising.gather(1, torch.minimum(beyond, negatives - 1).clamp(min=0))
            return _mean_where((distance - chosen + self.margin).relu(), pairs)
        inside = torch.searchsorted(rising.detach(), distance.detach() + self.margin).minimum(negatives) * pairs
        their_sum = F.pad(rising.cumsum(1), (1, 0)).gather(1, inside)
        return (inside * (distance + self.margin) - their_sum).sum() / inside.sum().clamp(min=1)


class _PerClass(Layer):
    """Learns one row per class, as wide as an embedding."""

    gradient_free = (1,)

    def learn_rows(self, classes: int, embeddings: Shape, filler: pb.FillerParameter | None = None) -> None:
        require(classes, "needs a num_output above 0")
        self.classes = classes
        self.learn((classes, _width(embeddings)), filler)

    def check(self, bottoms: tuple[Shape, ...]) -> None:
        width = self.blobs[0].shape[1]
        require(_width(*bottoms) == width, f"its rows have {width} values, but the bottom is now {show(bottoms[0])}")


@register()
class CosineProduct(_PerClass):
    """Logits for SoftmaxWithLoss, from the cosines between embeddings and class rows. Margins need the labels."""

    bottom_count = (1, 2)

    def setup(self, *bottoms: Shape) -> None:
        options = self.param.cosine_product_param
        self.scale, self.margin, self.angle = options.scale, options.cosine_margin, options.angular_margin
        require(self.scale > 0 and self.margin >= 0, "scale must be above 0, and cosine_margin at least 0")
        require(0 <= self.angle <= math.pi / 2, "angular_margin is in radians, from 0 to 1.57")
        self.learn_rows(options.num_output, bottoms[0], pb.FillerParameter(type="gaussian", std=0.01))

    def shapes(self, *bottoms: Shape) -> list[Shape]:
        self.check(bottoms)
        return [(bottoms[0][0], self.classes)]

    def forward(self, embeddings: Tensor, truth: Tensor | None = None) -> Tensor:
        cosines = F.normalize(embeddings.flatten(1)) @ F.normalize(self.weight(0)).T
        if truth is None:
            return self.scale * cosines
        labels = Labels.of(truth.reshape(-1, 1), self.classes)
        own = cosines.gather(1, labels.index)
        if self.angle:
            cos, sin = math.cos(self.angle), math.sin(self.angle)
            turned = own * cos - (1 - own.square()).clamp(min=_TINY).sqrt() * sin
            own = torch.where(own > -cos, turned, own - self.angle * sin)  # past pi, the cosine would rise again
        return labels.checked(self.scale * cosines.scatter(1, labels.index, own - self.margin))


@register()
class CenterLoss(_PerClass):
    """Half the mean squared distance from each embedding to its class's centre, which the solver learns."""

    bottom_count = (2, 2)
    is_loss = True

    def setup(self, *bottoms: Shape) -> None:
        self.learn_rows(self.param.center_loss_param.num_output, bottoms[0])

    def shapes(self, *bottoms: Shape) -> list[Shape]:
        self.check(bottoms)
        return [()]

    def forward(self, embeddings: Tensor, truth: Tensor) -> Tensor:
        labels = Labels.of(truth.flatten(), self.classes)
        offsets = embeddings.flatten(1) - F.embedding(labels.index, self.weight(0))
        return labels.checked(offsets.square().sum() / (2 * len(offsets)))
