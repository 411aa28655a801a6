"""The capped loss of masks, and their scores."""

import math
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from caffe_nets.errors import require
from caffe_nets.layers.base import MetricLayer, Shape, image_shape, register, same_shapes, to_numpy
from caffe_nets.layers.losses import Loss
from caffe_nets.metrics.masks import FULL, UNKNOWN, Answer, Outcome, Rule, decode, marked, mask_scores
from caffe_nets.pictures.masks import draw_masks

_DICE_SMOOTHING = 10  # pixels
_LOGGED = ("dice", "iou", "image_accuracy", "false_alarms")


@register()
class MaskLoss(Loss):
    """Bottoms: logits, and masks as MaskData gives them. A pixel whose loss is above the cap teaches nothing."""

    stateful = True

    def shapes(self, *bottoms: Shape) -> list[Shape]:
        options = self.param.mask_loss_param
        require(options.cap > 0, "cap must be above 0")
        require(min(options.gamma, options.dice_weight) >= 0, "gamma and dice_weight cannot be negative")
        image_shape(same_shapes(*bottoms))
        return [()]

    @property
    def mode(self) -> bool:
        """Whether the cap applies."""
        options = self.param.mask_loss_param
        return math.isfinite(options.cap) and (not self.training or self.batch_number >= options.warmup_batches)

    def forward(self, logits: Tensor, masks: Tensor) -> Tensor:
        options, known = self.param.mask_loss_param, masks != UNKNOWN
        targets = torch.where(known, masks.detach() / FULL, 0)
        terms, chances = F.binary_cross_entropy_with_logits(logits, targets, reduction="none"), logits.sigmoid()
        if options.gamma:  # a power below 1 has no slope at 0
            terms = terms * (chances - targets).abs().clamp(min=1e-6) ** options.gamma
        trusted = known
        if self.mode:
            trusted, terms = known & (terms <= options.cap), terms.clamp(max=options.cap)
        total = torch.where(known, terms, 0).sum()
        loss = self.normalized(total, batch=len(logits), full=terms.numel(), valid=known.sum())
        if not options.dice_weight:
            return loss
        chances, targets = chances * trusted, targets * trusted
        overlap, areas = (chances * targets).sum((2, 3)), (chances + targets).sum((2, 3))
        return loss + options.dice_weight * ((areas - 2 * overlap) / (areas + _DICE_SMOOTHING)).mean()


@register()
class MaskScore(MetricLayer):
    """Bottoms: `mask`, MaskData's labels, masks and indices, and `presence` if the net has it.

    It scores at the size of the input. An image that is seen twice counts once.
    """

    bottom_count = (4, 5)
    gradient_free = (0, 1, 2, 3, 4)

    def setup(self, maps: Shape, labels: Shape, masks: Shape, indices: Shape, presence: Shape | None = None) -> None:
        fits = image_shape(same_shapes(maps, masks))[:2] == labels == (presence or labels) and indices == maps[:1]
        require(fits, "needs the net's mask, then MaskData's labels, masks and indices, then the net's presence")
        alone = self.param.mask_score_param.prediction == Rule.MASK_ALONE
        require(presence or alone, "without the net's presence, prediction must be MASK_ALONE")
        self.reset()

    def reset(self) -> None:
        self.outcomes: dict[float, Outcome] = {}

    def answers(self, maps: np.ndarray, presence: np.ndarray | None = None) -> list[Answer]:
        rule = self.param.mask_score_param
        return [decode(own, None if presence is None else presence[n], rule) for n, own in enumerate(maps)]

    def forward(self, *bottoms: Tensor) -> list[Tensor]:
        maps, labels, masks, indices, *presence = map(to_numpy, bottoms)
        self.outcomes.update(zip(indices.tolist(), map(Outcome.of, self.answers(maps, *presence), masks, labels)))
        return []

    def scores(self) -> dict[str, float]:
        scores = mask_scores(list(self.outcomes.values())) if self.outcomes else {}
        return {name: scores[name] for name in _LOGGED if name in scores}

    def pictured(self, images: list[np.ndarray], *bottoms: Any) -> list[np.ndarray]:
        maps, _, masks, _, *presence = bottoms
        pictures = []
        for image, answer, true in zip(images, self.answers(maps, *presence), marked(masks)):
            captions = [self.context.class_name(n) if own else "" for n, own in enumerate(answer.present)]
            pictures.append(draw_masks(image, answer.masks, captions, true))
        return pictures
