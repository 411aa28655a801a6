"""CenterNet's targets, box and landmark losses, and decoding.

Every cell of the box head describes one box as (dx, dy, ln w, ln h), and every cell of the landmark head
its points as (dx, dy). Sizes are in cells. Offsets are from the cell's centre, in quarters of the box's
width and height, so that they mean the same for objects of every size.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from caffe_nets.errors import require
from caffe_nets.kernels.nearest_box import find_nearest_box
from caffe_nets.layers.base import Layer, Shape, image_shape, register, show
from caffe_nets.layers.cell_assignment import FAR, check_labels, per_cell, without_padding
from caffe_nets.layers.decoding import Decoder, cell_centres
from caffe_nets.layers.detection_data import Column
from caffe_nets.layers.losses import Loss

OFFSET_UNIT = 0.25
MAX_LOG_SIZE = 8  # keeps an untrained head from overflowing
MIN_SIGMA = 0.4  # cells
MIN_SIDE = 3  # pixels; smaller boxes are treated as difficult
REGION = 0.1  # cells where a box's Gaussian is above this learn the box

# Channels of the box target.
_WEIGHT, _CENTRE, _SIZE, _HAS_LANDMARKS, _POINTS = 0, slice(1, 3), slice(3, 5), 5, slice(6, None)


def _decode(box: Tensor) -> tuple[Tensor, Tensor]:
    """Centres and sizes in cells."""
    size = box[:, 2:].clamp(-MAX_LOG_SIZE, MAX_LOG_SIZE).exp()
    return cell_centres(box) + box[:, :2] * size * OFFSET_UNIT, size


@register()
class CenterNetTarget(Layer):
    """Bottoms: DetectionData's labels, and the heat map for its shape.

    Tops: the heat map's target and weight, for FocalLoss, and the target of the other two losses. Each box
    is an elliptical Gaussian, 1 in the cell of its centre, and each cell belongs to the highest one.
    """

    bottom_count, top_count = (2, 2), (3, 3)
    gradient_free = (0, 1)

    def shapes(self, labels: Shape, heatmap: Shape) -> list[Shape]:
        count, _, height, width = image_shape(heatmap)
        options = self.param.centernet_target_param
        require(options.stride and options.sigma > 0, "stride and sigma must be above 0")
        check_labels(labels, count)
        return [heatmap, heatmap, (count, labels[2] - 1, height, width)]

    def forward(self, labels: Tensor, heatmap: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        options = self.param.centernet_target_param
        labels = without_padding(labels)
        present = labels[..., Column.CLASS] >= 0
        near, far = (labels[..., Column.BOX : Column.BOX + 4] / options.stride).chunk(2, -1)
        centre, size = (near + far) / 2, (far - near).clamp(min=1e-3)
        side = size.prod(-1).sqrt()
        learned = present & (labels[..., Column.DIFFICULT] == 0) & (side * options.stride >= MIN_SIDE)
        sigma = (size * options.sigma).clamp(min=MIN_SIGMA)

        def squared_distance(axis: int, cells: int) -> Tensor:
            index, at = torch.arange(cells, device=labels.device), centre[..., axis, None]
            squares = ((index + 0.5 - at) / sigma[..., axis, None]).square()
            return squares.masked_fill(index == at.floor().clamp(0, cells - 1), 0)

        count, classes, height, width = heatmap.shape
        distance, owner = find_nearest_box(squared_distance(0, width), squared_distance(1, height), present, FAR)
        gaussian, owner = (-distance.clamp(max=100) / 2).exp().flatten(1), owner.flatten(1)
        importance = learned * (side / 4).pow(options.size_power)
        cell_importance, cell_learned = importance.gather(1, owner), learned.gather(1, owner)

        region = gaussian * (gaussian > REGION)
        share = region / torch.zeros_like(side).scatter_add(1, owner, region).gather(1, owner).clamp(min=REGION)
        weight = torch.where((gaussian == 1) | ((region > 0) & ~cell_learned), cell_importance, 1)
        label = labels[..., Column.CLASS].gather(1, owner)
        is_class = label[:, None] == torch.arange(classes, device=labels.device)[:, None]

        points = labels[..., Column.LANDMARKS :] / options.stride
        per_box = torch.cat([centre, size, labels[..., Column.HAS_LANDMARKS, None].clamp(min=0), points], -1)
        return (
            (gaussian[:, None] * is_class).view(heatmap.shape),
            torch.where(is_class, weight[:, None], 1).view(heatmap.shape),
            torch.cat(
                [
                    (share * cell_importance).view(count, 1, height, width),
                    per_cell(per_box, owner.view(count, height, width)),
                ],
                1,
            ),
        )


class _RegionLoss(Loss):
    """A weighted mean over the cells around each centre. Bottoms: a head, and CenterNetTarget's third top."""

    def channels(self, target: Shape) -> int:
        raise NotImplementedError

    def shapes(self, *bottoms: Shape) -> list[Shape]:
        head, target = map(image_shape, bottoms)
        wanted = (target[0], self.channels(target), *target[2:])
        require(head == wanted, f"the head must be {show(wanted)}, not {show(head)}")
        return [()]

    def mean(self, errors: Tensor, weights: Tensor) -> Tensor:
        total = (errors * weights).sum()
        return self.normalized(total, batch=len(weights), full=weights.numel(), valid=weights.sum())


@register()
class CenterNetBoxLoss(_RegionLoss):
    """The distance-IoU loss."""

    def channels(self, target: Shape) -> int:
        return 4

    def forward(self, box: Tensor, target: Tensor) -> Tensor:
        (centre, size), true_size = _decode(box.contiguous()), target[:, _SIZE]
        apart, reach = (centre - target[:, _CENTRE]).abs(), (size + true_size) / 2
        overlap = torch.minimum(reach - apart, torch.minimum(size, true_size)).clamp(min=0)
        hull = torch.maximum(reach + apart, torch.maximum(size, true_size))
        shared, own, true = (sides[:, 0] * sides[:, 1] for sides in (overlap, size, true_size))
        errors = 1 - shared / (own + true - shared) + apart.square().sum(1) / hull.square().sum(1)
        return self.mean(errors, target[:, _WEIGHT])


@register()
class CenterNetLandmarkLoss(_RegionLoss):
    """The mean absolute error of the offsets, for the boxes that have landmarks.

    Given the box head as a third bottom, the error is that of the points as they are decoded, in one unit across and
    down. The points then take on neither the error of the box nor the noise of its label.
    """

    bottom_count = (2, 3)

    def shapes(self, *bottoms: Shape) -> list[Shape]:
        count, _, *cells = image_shape(bottoms[0])
        require(all(box == (count, 4, *cells) for box in bottoms[2:]), f"the box head does not fit {show(bottoms[0])}")
        return super().shapes(*bottoms[:2])

    def channels(self, target: Shape) -> int:
        return target[1] - _POINTS.start

    def forward(self, offsets: Tensor, target: Tensor, box: Tensor | None = None) -> Tensor:
        points = target[:, _POINTS].unflatten(1, (-1, 2)) - cell_centres(target)
        offsets, true_size = offsets.unflatten(1, (-1, 2)), target[:, None, _SIZE]
        if box is None:
            apart = offsets - points / (true_size * OFFSET_UNIT)
        else:
            apart = (offsets * _decode(box)[1][:, None] - points / OFFSET_UNIT) / true_size.prod(2, True).sqrt()
        errors = apart.abs().mean((1, 2))
        return self.mean(errors, target[:, _WEIGHT] * target[:, _HAS_LANDMARKS])


@register()
class CenterNetOutput(Decoder):
    """Bottoms: the heat map's logits, the box head, and optionally the landmark head."""

    bottom_count = (2, 3)
    finds_peaks = True

    def check(self, *bottoms: Shape) -> int:
        (count, _, *cells), box, *landmarks = map(image_shape, bottoms)
        require(box == (count, 4, *cells), f"a box head of {show(box)} does not fit {show(bottoms[0])}")
        fits = all(shape[2:] == box[2:] and shape[1] % 2 == 0 for shape in landmarks)
        require(fits, f"the landmark head does not fit {show(bottoms[0])}")
        return sum(shape[1] for shape in landmarks)

    def candidates(self, *bottoms: Tensor) -> tuple[Tensor, Tensor]:
        (heatmap, box, *landmarks), options = bottoms, self.param.decode_param
        scores = heatmap.sigmoid()
        if options.peaks_only:
            scores = scores * (heatmap == F.max_pool2d(heatmap, 3, 1, 1))
        centre, size = _decode(box)
        points = [cell_centres(box) + x.unflatten(1, (-1, 2)) * size[:, None] * OFFSET_UNIT for x in landmarks]
        places = [centre - size / 2, centre + size / 2, *(x.flatten(1, 2) for x in points)]
        return scores.flatten(2), torch.cat(places, 1).flatten(2) * options.stride
