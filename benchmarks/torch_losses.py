"""The peer's targets and losses, in PyTorch's operators. Boxes are centres and sizes, padded with rows of zeros."""

import torch
import torch.nn.functional as F
from torch import Tensor

ANCHORS = torch.tensor([116, 90, 156, 198, 373, 326, 30, 61, 62, 45, 59, 119, 10, 13, 16, 30, 33, 23.0]).view(9, 2)


def compute_focal_loss(logits: Tensor, heat: Tensor) -> Tensor:
    p, positive = logits.sigmoid(), heat == 1
    missed, false = (1 - p) ** 2 * F.logsigmoid(logits), (1 - heat) ** 4 * p**2 * F.logsigmoid(-logits)
    return -torch.where(positive, missed, false).sum() / positive.sum().clamp(min=1)


def _compute_overlaps(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return the IoU, the union and the hull's sides, for centres and sizes along the last axis."""
    lows, highs = ([x[..., :2] + sign * x[..., 2:] / 2 for x in (a, b)] for sign in (-1, 1))
    inner = (torch.minimum(*highs) - torch.maximum(*lows)).clamp(min=0)
    shared = inner[..., 0] * inner[..., 1]
    union = a[..., 2] * a[..., 3] + b[..., 2] * b[..., 3] - shared + 1e-9
    return shared / union, union, torch.maximum(*highs) - torch.minimum(*lows)


def _make_grid(like: Tensor, rows: int, columns: int) -> Tensor:
    return torch.stack(
        torch.meshgrid(*(torch.arange(n, device=like.device) for n in (columns, rows)), indexing="xy"), -1
    )


@torch.no_grad()
def build_centernet_targets(boxes: Tensor, cells: int) -> tuple[Tensor, Tensor, Tensor]:
    """Return the heat map, the box loss's weight and each cell's box, for N x B x 4 `boxes` measured in cells."""
    sigma = (boxes[..., 2:] * 0.17).clamp(min=0.4)
    offsets = (torch.arange(cells, device=boxes.device) - boxes[..., :2, None].floor()) / sigma[..., None]
    squares = offsets.square().masked_fill(boxes[..., 2:, None] == 0, 1e4)
    distance, owner = (squares[:, :, 1, :, None] + squares[:, :, 0, None]).flatten(2).min(1)
    heat = (-distance.clamp(max=100) / 2).exp()
    region = heat * (heat > 0.1)
    totals = torch.zeros_like(boxes[..., 0]).scatter_add(1, owner, region)
    weight = region / totals.gather(1, owner).clamp(min=0.1)
    cell_boxes = boxes.clamp(min=1e-3).gather(1, owner[..., None].expand(-1, -1, 4))
    return heat.unflatten(1, (cells, -1)), weight.unflatten(1, (cells, -1)), cell_boxes.unflatten(1, (cells, -1))


def compute_centernet_loss(heads: list[Tensor], boxes: Tensor) -> Tensor:
    head = heads[0].float().permute(0, 2, 3, 1)
    heat, weight, expected = build_centernet_targets(boxes / 4, head.shape[1])
    size = head[..., 3:].clamp(-8, 8).exp()
    centre = _make_grid(head, *head.shape[1:3]) + 0.5 + head[..., 1:3] * size / 4
    iou, _, hull = _compute_overlaps(torch.cat([centre, size], -1), expected)
    errors = 1 - iou + (centre - expected[..., :2]).square().sum(-1) / hull.square().sum(-1)
    return compute_focal_loss(head[..., 0], heat) + 2 * (errors * weight).sum() / weight.sum().clamp(min=1)


def compute_yolo_head_loss(head: Tensor, boxes: Tensor, anchors: Tensor, level: int) -> Tensor:
    (count, _, rows, columns), stride = head.shape, 32 >> level
    values = head.float().unflatten(1, (3, -1)).permute(0, 1, 3, 4, 2)
    centre = (_make_grid(head, rows, columns) + values[..., :2].sigmoid()) * stride
    size = values[..., 2:4].clamp(-8, 8).exp() * anchors[3 * level : 3 * level + 3, None, None]
    predicted, values = torch.cat([centre, size], -1).flatten(1, 3), values.flatten(1, 3)
    with torch.no_grad():
        ignored = _compute_overlaps(predicted[:, :, None], boxes[:, None])[0].amax(2) > 0.5
        shared = torch.minimum(boxes[:, :, None, 2:], anchors).prod(-1)
        best = (shared / (boxes[:, :, None, 2:].prod(-1) + anchors.prod(-1) - shared)).argmax(2)
        assigned, cell = (best // 3 == level) & (boxes[..., 2] > 0), (boxes[..., :2] / stride).long()
        index = (best % 3 * rows + cell[..., 1]) * columns + cell[..., 0]
        present = torch.zeros_like(values[..., 4]).scatter_add(1, index, assigned.float()).clamp(max=1)
    image = torch.arange(count, device=head.device)[:, None]
    iou, union, hull = _compute_overlaps(predicted[image, index], boxes)
    per_box = 3 * (2 - iou - union / (hull[..., 0] * hull[..., 1])) - F.logsigmoid(values[image, index][..., 5])
    weight = torch.maximum(present, (~ignored).float())
    objectness = F.binary_cross_entropy_with_logits(values[..., 4], present, weight, reduction="sum")
    return ((per_box * assigned).sum() + objectness) / count


def compute_yolo_loss(heads: list[Tensor], boxes: Tensor, anchors: Tensor) -> Tensor:
    return torch.stack([compute_yolo_head_loss(head, boxes, anchors, level) for level, head in enumerate(heads)]).sum()
