"""SSD's three ways to write a box relative to a prior. Boxes are x1, y1, x2, y2 along the last axis."""

import torch
from torch import Tensor

from caffe_nets.proto import pb

Code = pb.PriorBoxParameter
MAX_LOG_GROWTH = 30  # keeps an untrained head from overflowing


def centre_and_size(boxes: Tensor) -> tuple[Tensor, Tensor]:
    return (boxes[..., :2] + boxes[..., 2:]) / 2, boxes[..., 2:] - boxes[..., :2]


def encode(boxes: Tensor, priors: Tensor, variances: Tensor, code: int) -> Tensor:
    (centre, size), (prior_centre, prior_size) = centre_and_size(boxes), centre_and_size(priors)
    if code == Code.CENTER_SIZE:
        return torch.cat([(centre - prior_centre) / prior_size, (size / prior_size).log()], -1) / variances
    return (boxes - priors) / (prior_size.tile(2) if code == Code.CORNER_SIZE else 1) / variances


def decode(offsets: Tensor, priors: Tensor, variances: Tensor, code: int) -> Tensor:
    (prior_centre, prior_size), offsets = centre_and_size(priors), offsets * variances
    if code == Code.CENTER_SIZE:
        centre = prior_centre + offsets[..., :2] * prior_size
        half = offsets[..., 2:].clamp(max=MAX_LOG_GROWTH).exp() * prior_size / 2
        return torch.cat([centre - half, centre + half], -1)
    return priors + offsets * (prior_size.tile(2) if code == Code.CORNER_SIZE else 1)


def split_priors(blob: Tensor, variance_in_target: bool) -> tuple[Tensor, Tensor]:
    """The boxes and variances of PriorBox's top."""
    priors, variances = blob[0].reshape(2, -1, 4)
    return priors, torch.ones_like(variances) if variance_in_target else variances
