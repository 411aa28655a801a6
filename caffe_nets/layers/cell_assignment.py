"""Giving each cell of a map to one of its image's boxes, with fixed shapes."""

from torch import Tensor

from caffe_nets.errors import require
from caffe_nets.layers.base import Shape, at_hand, show
from caffe_nets.layers.detection_data import Column

FAR = 1e4


def check_labels(labels: Shape, images: int) -> None:
    fits = len(labels) == 3 and labels[0] == images and labels[2] >= Column.LANDMARKS
    require(fits, f"needs DetectionData's labels for {images} images, not {show(labels)}")


def without_padding(labels: Tensor) -> Tensor:
    """On the CPU, less the rows that every image pads. A GPU would have to be waited for to know."""
    return labels[:, : max(int((labels[..., Column.CLASS] >= 0).sum(1).max()), 1)] if at_hand(labels) else labels


def per_cell(per_box: Tensor, owner: Tensor) -> Tensor:
    """N x boxes x values, as N x values x H x W."""
    index = owner.flatten(1)[:, None].expand(-1, per_box.shape[2], -1)
    return per_box.mT.gather(2, index).unflatten(2, owner.shape[1:])
