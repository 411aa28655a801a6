"""Matching SSD's priors to boxes, for a whole batch at once and with fixed shapes.

Boxes are rows, and each belongs to a group: an image, or one class of an image. A box of no area matches nothing.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from caffe_nets.layers.base import at_hand

NO_OVERLAP = 1e-6

_PAIRS_AT_ONCE = {"cpu": 2**19, "cuda": 2**23}
# Where a wait for the GPU is the only way to know that more are needed, a box tries this many priors and no more.
_CHOICES, _ROUNDS = 8, 16


def _iou(boxes: Tensor, priors: Tensor) -> Tensor:
    """Of R x 4 boxes, and P x 4 or R x P x 4 priors."""
    own, theirs = boxes[:, None].unbind(-1), priors.unbind(-1)
    width, height = (
        (torch.minimum(own[k + 2], theirs[k + 2]) - torch.maximum(own[k], theirs[k])).clamp(min=0) for k in (0, 1)
    )
    areas = [(x[2] - x[0]).clamp(min=0) * (x[3] - x[1]).clamp(min=0) for x in (own, theirs)]
    return (shared := width * height) / (areas[0] + areas[1] - shared).clamp(min=1e-30)


@dataclass(frozen=True)
class Matching:
    boxes: Tensor
    groups: Tensor  # of each box
    group_count: int
    priors: Tensor  # P x 4, or one such set per group

    def _overlaps(self) -> Iterator[tuple[Tensor, Tensor]]:
        """The numbers of a few rows at a time, with their overlaps with every prior."""
        step = max(_PAIRS_AT_ONCE[self.boxes.device.type] // self.priors.shape[-2], 1)
        for rows in torch.arange(len(self.boxes), device=self.boxes.device).split(step):
            yield rows, _iou(self.boxes[rows], self.priors if self.priors.ndim == 2 else self.priors[self.groups[rows]])

    def best_boxes(self) -> tuple[Tensor, Tensor]:
        """For each group and prior, the highest overlap and the first box that has it."""
        # The bits of a float that is not negative order as it does, so one maximum finds both.
        keys = self.groups.new_zeros(self.group_count, self.priors.shape[-2])
        for rows, overlaps in self._overlaps():
            ranked = (overlaps.view(torch.int32).long() << 31) + (len(self.boxes) - 1 - rows[:, None])
            keys.scatter_reduce_(0, self.groups[rows, None].expand_as(ranked), ranked, "amax")
        return (keys >> 31).int().view(torch.float32), len(self.boxes) - 1 - (keys & (2**31 - 1))

    def own_priors(self, choices: int = _CHOICES) -> Tensor:
        """For each group and prior, the box that takes it or -1, when every box gets a prior, best pair first.

        Each box asks for its best prior, and one that is outbid asks for its next. That ends in the same pairs.
        """
        count, rows = self.priors.shape[-2], torch.arange(len(self.boxes), device=self.boxes.device)
        values, places = (torch.cat(parts) for parts in zip(*(_best(x, choices) for _, x in self._overlaps())))
        places, turn, rounds = places + self.groups[:, None] * count, torch.zeros_like(rows), 0
        while True:
            value, place = (x.gather(1, turn.clamp(max=choices - 1)[:, None])[:, 0] for x in (values, places))
            asks = (turn < choices) & (value > NO_OVERLAP)
            bids = ((value.view(torch.int32).long() << 31) + (len(rows) - rows)) * asks
            highest = rows.new_zeros(self.group_count * count).scatter_reduce(0, place, bids, "amax")
            outbid, rounds = asks & (bids < highest[place]), rounds + 1
            if not outbid.any() if at_hand(outbid) else rounds == _ROUNDS:
                break
            turn = turn + outbid
        if at_hand(turn) and (turn == choices).any():
            return self.own_priors(4 * choices)
        return torch.where(highest > 0, len(rows) - (highest & (2**31 - 1)), -1).view(-1, count)


def _best(overlaps: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Each row's highest values and their places. Of equal ones, the earlier comes first."""
    found = []
    for _ in range(count):
        found.append(best := overlaps.max(1, keepdim=True))
        overlaps.scatter_(1, best.indices, 0)
    return torch.cat([best.values for best in found], 1), torch.cat([best.indices for best in found], 1)
