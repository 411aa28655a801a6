"""CenterGrid's targets and decoding.

Each level has a stride, one scalar anchor A and a band of box sizes. A cell describes a point as (the cell's
centre - the point) / A: two corners in the box head, and five points in the landmark head.
"""

import torch
from torch import Tensor

from caffe_nets.errors import require
from caffe_nets.kernels.nearest_box import find_nearest_box
from caffe_nets.layers.base import Layer, Shape, image_shape, register, show
from caffe_nets.layers.cell_assignment import FAR, check_labels, per_cell, without_padding
from caffe_nets.layers.decoding import Decoder, cell_centres
from caffe_nets.layers.detection_data import Column
from caffe_nets.proto import pb

IGNORED = -1


def _check_levels(levels: list[pb.CenterGridLevel]) -> None:
    require(
        levels and all(level.stride and level.anchor > 0 for level in levels), "a level needs a stride and an anchor"
    )


@register()
class CenterGridTarget(Layer):
    """Bottoms: DetectionData's labels, and one level's scores for their shape.

    Tops: each cell's class (0 is the background, and -1 is ignored), the box target and its weight, and
    optionally the landmark target and its weight. A cell goes to the smallest box of the band that covers
    it; failing that, it is ignored if any other box does.
    """

    bottom_count, top_count = (2, 2), (3, 5)
    gradient_free = (0, 1)

    def shapes(self, labels: Shape, scores: Shape) -> list[Shape]:
        count, _, *cells = image_shape(scores)
        check_labels(labels, count)
        _check_levels(list(self.param.centergrid_param.level))
        require(
            len(self.param.centergrid_param.level) == 1 and len(self.param.top) != 4, "takes one level, and 3 or 5 tops"
        )
        points = labels[2] - Column.LANDMARKS
        return [(count, channels, *cells) for channels in (1, 4, 4, points, points)][: len(self.param.top)]

    def forward(self, labels: Tensor, scores: Tensor) -> list[Tensor]:
        [level], labels = self.param.centergrid_param.level, without_padding(labels)
        near, far = labels[..., Column.BOX : Column.BOX + 4].chunk(2, -1)
        longer = (far - near).amax(-1).floor()
        in_band = (longer >= level.min_size) & (longer < level.max_size) & (labels[..., Column.DIFFICULT] == 0)

        def outside(axis: int, cells: int) -> Tensor:
            index = torch.arange(cells, device=labels.device)
            first, stop = ((edge[..., axis, None] / level.stride).floor() for edge in (near, far))
            return FAR * ((index < first) | (index >= stop))

        rank = torch.where(in_band, longer / (longer + level.anchor), 2)  # below 1 in the band
        across, down = outside(0, scores.shape[3]) + rank[..., None], outside(1, scores.shape[2])
        best, owner = find_nearest_box(across, down, labels[..., Column.CLASS] >= 0, FAR)
        own, best = per_cell(labels, owner), best[:, None]
        positive = (best < 1).float()
        classes = torch.where(best < 1, own[:, Column.CLASS, None] + 1, IGNORED * (best < FAR))

        def target(points: Tensor, weight: Tensor) -> list[Tensor]:
            centres = (cell_centres(scores) * level.stride).repeat(points.shape[1] // 2, 1, 1)
            return [(centres - points) / level.anchor * weight, weight.expand_as(points)]

        tops = [classes, *target(own[:, Column.BOX : Column.BOX + 4], positive)]
        if len(self.param.top) > len(tops):
            tops += target(own[:, Column.LANDMARKS :], positive * own[:, Column.HAS_LANDMARKS, None])
        return tops


@register()
class CenterGridOutput(Decoder):
    """Bottoms, for each level in turn: logits with the background first, the box head, and optionally landmarks."""

    def check(self, *bottoms: Shape) -> int:
        levels = list(self.param.centergrid_param.level)
        _check_levels(levels)
        require(len(bottoms) in (2 * len(levels), 3 * len(levels)), "needs two or three bottoms per level")
        self.heads = len(bottoms) // len(levels)
        for at, shape in enumerate(map(image_shape, bottoms)):
            channels = 4 if at % self.heads == 1 else bottoms[at % self.heads][1]
            require(
                shape[1:] == (channels, *bottoms[at - at % self.heads][2:]), f"a head of {show(shape)} does not fit"
            )
        return bottoms[2][1] if self.heads == 3 else 0

    def candidates(self, *bottoms: Tensor) -> tuple[Tensor, Tensor]:
        scores, geometry = [], []
        for at, level in enumerate(self.param.centergrid_param.level):
            logits, *heads = bottoms[at * self.heads : (at + 1) * self.heads]
            offsets = torch.cat(heads, 1).unflatten(1, (-1, 2))
            points = cell_centres(logits) * level.stride - level.anchor * offsets
            has_area = (points[:, 1] > points[:, 0]).all(1, keepdim=True)
            scores.append((logits.softmax(1)[:, 1:] * has_area).flatten(2))
            geometry.append(points.flatten(1, 2).flatten(2))
        return torch.cat(scores, 2), torch.cat(geometry, 2)
