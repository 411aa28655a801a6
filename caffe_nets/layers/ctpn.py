"""CTPN's anchor targets, regression loss and score.

With A anchors, `scores` has A logits per cell. `vertical` has the A shifts of the centre, in anchor heights, and then
the A logarithms of the height over the anchor's. `sides` has the A distances from the cell's centre to the line's left
end, and then the A to its right end, in strides.
"""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from caffe_nets.data.strips import STRIDE, Strip
from caffe_nets.errors import require
from caffe_nets.layers.base import (
    Layer,
    MetricLayer,
    Shape,
    at_hand,
    image_shape,
    register,
    same_shapes,
    show,
    to_numpy,
)
from caffe_nets.layers.losses import Loss
from caffe_nets.metrics.connector import find_lines
from caffe_nets.metrics.text_lines import Page, judge_lines, line_scores
from caffe_nets.pictures.strips import draw_judged
from caffe_nets.proto import pb

LINE_VALUES = 9  # of a row of PageData's lines: whether it counts, and four corners

_REGRESSED_IOU = 0.5  # above which an anchor learns its strip's place, even if it does not learn its score
_IGNORED_SHARE = 0.5  # of an anchor, inside an ignored strip
_QUADRATIC_BELOW = 1 / 9


def check_anchors(options: pb.CTPNParameter) -> int:
    require(min(options.anchor_height, default=0) > 0, "needs anchor_height values above 0")
    return len(options.anchor_height)


@dataclass(frozen=True)
class Matches:
    """Per anchor, as N x anchors x rows x columns."""

    positive: Tensor
    negative: Tensor
    regressed: Tensor
    vertical: Tensor  # with twice the anchors, as the heads
    sides: Tensor


def match_anchors(strips: Tensor, rows: int, options: pb.CTPNParameter) -> Matches:
    """`strips` is N x slots x columns x values. An anchor meets only those of its own column."""
    if at_hand(strips):  # a GPU would have to be waited for to know how many slots are in use
        strips = strips[:, : max(int((strips[..., Strip.SCORE] >= 0).sum(1).max()), 1)]
    height = torch.stack([strips.new_full((1, 1), own) for own in options.anchor_height])
    centre = (torch.arange(rows, device=strips.device)[:, None] + 0.5) * STRIDE
    above, below = centre - height / 2, centre + height / 2
    _, top, bottom, _, _, kind = strips[:, :, None, None].unbind(-1)  # N x slots x 1 x 1 x columns

    shared = (torch.minimum(bottom, below) - torch.maximum(top, above)).clamp(min=0)
    iou = shared / (bottom - top + height - shared) * (kind >= 0)
    hidden = ((kind == 0) & (shared > _IGNORED_SHARE * height)).any(1)
    background = (iou.amax(1) < options.negative_iou) & ~hidden
    iou = iou * (kind > 0)
    # An anchor that lies wholly within a strip, or around it, is as good in many rows: the nearest is the best.
    merit = iou - 1e-4 * (top + bottom - 2 * centre).abs() / STRIDE
    is_best = (merit == merit.amax((2, 3), keepdim=True)) & (iou > 0)
    claim, slot = (iou + is_best).max(1)

    own = strips[:, :, None].expand(-1, -1, rows, -1, -1).gather(1, slot[..., None].expand(*slot.shape, len(Strip)))
    x, top, bottom, left, right, _ = own.unbind(-1)
    vertical = [((top + bottom) / 2 - centre) / height, ((bottom - top).clamp(min=1) / height).log()]
    inside = (above >= 0) & (below <= rows * STRIDE)
    positive = inside & (claim > options.positive_iou)
    return Matches(
        positive,
        inside & background & ~positive,
        positive | (inside & (claim > _REGRESSED_IOU)),
        torch.cat(vertical, 1),
        torch.cat([x - left, right - x], 1) / STRIDE,
    )


def _drawn(among: Tensor, draws: Tensor, wanted: Tensor | int, most: int) -> Tensor:
    """Of each image, a random `wanted` of those that are set, or all if there are fewer."""
    values, places = draws.masked_fill(~among, -1).flatten(1).topk(min(most, among[0].numel()))
    taken = (values >= 0) & (torch.arange(values.shape[1], device=draws.device) < wanted)
    return torch.zeros_like(among.flatten(1)).scatter(1, places, taken).view(among.shape)


@register()
class CTPNTarget(Layer):
    """Bottoms: PageData's strips, and `scores` for its shape, in which the images may lie one above the other.

    Tops: the sampled anchors' labels, with -1 for the others; the targets of `vertical` and `sides`; and their weights.
    """

    bottom_count, top_count = (2, 2), (4, 4)
    gradient_free = (0, 1)
    stateful = True

    def shapes(self, strips: Shape, scores: Shape) -> list[Shape]:
        options = self.param.ctpn_param
        count, anchors, rows, columns = image_shape(scores)
        require(anchors == check_anchors(options), f"scores of {show(scores)} do not have a channel per anchor_height")
        require(0 < options.negative_iou <= options.positive_iou < 1, "needs 0 < negative_iou <= positive_iou < 1")
        require(options.samples >= 2, "samples must be at least 2")
        fits = strips[2:] == (columns, len(Strip)) and count in (1, strips[0]) and count * rows % strips[0] == 0
        require(fits, f"needs PageData's strips for scores of {show(scores)}, not {show(strips)}")
        return [scores, *[(count, 2 * anchors, rows, columns)] * 3]

    def forward(self, strips: Tensor, scores: Tensor) -> list[Tensor]:
        options, (count, _, rows, _) = self.param.ctpn_param, scores.shape
        matches = match_anchors(strips, count * rows // len(strips), options)
        draws, half = self.uniform(matches.positive.shape), options.samples // 2
        positive = _drawn(matches.positive, draws, half, half)
        negative = _drawn(matches.negative, draws, options.samples - positive.sum((1, 2, 3))[:, None], options.samples)
        labels, weights = 2.0 * positive + negative - 1, matches.regressed.float().repeat(1, 2, 1, 1)
        tops = (labels, matches.vertical, matches.sides, weights)
        return [top.unflatten(0, (count, -1)).transpose(1, 2).flatten(2, 3) for top in tops]


@register()
class CTPNBoxLoss(Loss):
    """Smooth L1, summed over an anchor's two values, as a weighted mean. Bottoms: a head, its target and weights."""

    bottom_count = (3, 3)
    gradient_free = (1, 2)

    def shapes(self, *bottoms: Shape) -> list[Shape]:
        image_shape(same_shapes(*bottoms))
        return [()]

    def forward(self, head: Tensor, target: Tensor, weights: Tensor) -> Tensor:
        total = (F.smooth_l1_loss(head, target, reduction="none", beta=_QUADRATIC_BELOW) * weights).sum()
        return self.normalized(total, batch=len(head), full=head.numel() // 2, valid=weights.sum() / 2)


def lines_of(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The quadrilaterals in one page's rows of PageData's lines, and which of them are ignored."""
    is_line = rows[:, 0] >= 0
    rows = rows[is_line]
    return rows[:, 1:].reshape(-1, 4, 2), rows[:, 0] == 0


@register()
class CTPNScore(MetricLayer):
    """Bottoms: `scores`, `vertical` and `sides` of one page, and PageData's lines and index. Each page counts once."""

    bottom_count = (5, 5)
    gradient_free = range(5)

    def setup(self, scores: Shape, vertical: Shape, sides: Shape, lines: Shape, index: Shape) -> None:
        anchors, cells = check_anchors(self.param.ctpn_param), image_shape(scores)[2:]
        fits = scores[:2] == (1, anchors) and vertical == sides == (1, 2 * anchors, *cells)
        require(fits, f"needs one page's heads of {anchors}, {2 * anchors} and {2 * anchors} channels")
        require(
            lines[::2] == (1, LINE_VALUES) and index == (1,), "needs the lines and index of one of PageData's pages"
        )
        self.reset()

    def reset(self) -> None:
        self.pages: dict[int, Page] = {}

    def _judged(self, *bottoms: np.ndarray) -> Page:
        *heads, lines, _ = (bottom[0] for bottom in bottoms)
        return judge_lines(find_lines(heads, self.param.ctpn_param)[0], *lines_of(lines))

    def forward(self, *bottoms: Tensor) -> list[Tensor]:
        self.pages[int(bottoms[-1][0])] = self._judged(*map(to_numpy, bottoms))
        return []

    def scores(self) -> dict[str, float]:
        return line_scores(list(self.pages.values()))

    def pictured(self, images: list[np.ndarray], *bottoms: np.ndarray) -> list[np.ndarray]:
        return [draw_judged(images[0], self._judged(*bottoms))]
