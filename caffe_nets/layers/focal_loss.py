"""FocalLoss, whose maths is in cuda_layers/focal_loss."""

import math

from torch import Tensor

from caffe_nets.errors import LayerError, require
from caffe_nets.kernels.focal_loss import focal_loss
from caffe_nets.layers.base import Shape, at_hand, register, show
from caffe_nets.layers.losses import Loss, class_axis


@register()
class FocalLoss(Loss):
    """Bottoms: logits, targets, and optionally a weight per target.

    VALID normalisation divides by the weight of the positives, or for SOFTMAX of all counted positions.
    """

    bottom_count = (2, 3)
    gradient_free = (1, 2)

    def shapes(self, *bottoms: Shape) -> list[Shape]:
        options = self.param.focal_loss_param
        require(min(options.gamma, options.beta) >= 0, "gamma and beta cannot be negative")
        require(0 <= options.alpha <= 1, "alpha must be from 0 to 1")
        if options.form != options.SOFTMAX:
            return super().shapes(*bottoms)
        class_axis(options.axis, *bottoms[:2])
        require(math.prod(bottoms[-1]) == math.prod(bottoms[1]), f"needs one weight per label of {show(bottoms[1])}")
        return [()]

    def forward(self, logits: Tensor, targets: Tensor, weights: Tensor | None = None) -> Tensor:
        options = self.param.focal_loss_param
        total, valid = focal_loss(logits, targets, weights, options, self.ignore_label)
        if at_hand(total) and total.isnan() and logits.isfinite().all():
            allowed = ("from 0 to 1", "0 or 1", "a class index, counted from 0")[options.form]
            raise LayerError(f"a target is not {allowed}, or a weight is not finite")
        return self.normalized(total, batch=len(logits), full=targets.numel(), valid=valid)
