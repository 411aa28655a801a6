"""cuda_layers/yolo_loss as the operator caffe_nets::yolo_loss."""

import ctypes

import torch
from torch import Tensor

from caffe_nets.kernels.launch import launch
from caffe_nets.kernels.operators import define_loss
from caffe_nets.proto import pb

_SCALES = ("ignore_threshold", "object_scale", "noobject_scale", "coord_scale", "class_scale")


class _Arguments(ctypes.Structure):
    """YoloArguments of yolo_loss.h."""

    _fields_ = (
        *((name, ctypes.c_void_p) for name in ("head", "labels", "anchors", "mask", "weights", "losses", "gradient")),
        *((name, ctypes.c_longlong) for name in ("items", "rows", "columns", "classes", "boxes", "label_size")),
        *((name, ctypes.c_longlong) for name in ("anchor_count", "mask_count")),
        *((name, ctypes.c_int) for name in ("region", "iou_box_loss", "rescore", "warm_up")),
        *((name, ctypes.c_float) for name in ("stride", *_SCALES)),
    )


def _run(
    head: Tensor,
    labels: Tensor,
    anchors: Tensor,
    mask: Tensor,
    class_weights: Tensor,
    region: bool,
    iou_box_loss: bool,
    rescore: bool,
    warm_up: bool,
    stride: float,
    ignore_threshold: float,
    object_scale: float,
    noobject_scale: float,
    coord_scale: float,
    class_scale: float,
) -> tuple[Tensor, Tensor]:
    (count, channels, rows, columns), classes = head.shape, len(class_weights)
    if channels != len(mask) * (5 + classes) or len(labels) != count or labels.shape[2] < 6:
        raise ValueError("yolo_loss needs a head and labels that fit its mask and classes")
    inputs = [x.to(head.device, torch.float32).contiguous() for x in (head, labels, anchors, mask, class_weights)]
    items = count * len(mask) * rows * columns
    losses, gradient = (torch.empty(shape, dtype=torch.float32, device=head.device) for shape in ((items,), head.shape))
    arguments = _Arguments(
        *(x.data_ptr() for x in (*inputs, losses, gradient)),
        *(items, rows, columns, classes, *labels.shape[1:], anchors.numel() // 2, len(mask)),
        *(region, iou_box_loss, rescore, warm_up),
        *(stride, ignore_threshold, object_scale, noobject_scale, coord_scale, class_scale),
    )
    launch("yolo_loss", arguments, items, head.device)
    return losses.sum(), gradient


define_loss("yolo_loss", _run, scalars=1)


def yolo_loss(
    head: Tensor, labels: Tensor, tables: list[Tensor], stride: float, options: pb.YoloLossParameter, warm_up: bool
) -> Tensor:
    """The summed loss. `tables` are the anchors, the mask and the class weights."""
    switches = (options.form == options.REGION, options.box_loss == options.GIOU, options.rescore, warm_up)
    scales = (getattr(options, name) for name in _SCALES)
    return torch.ops.caffe_nets.yolo_loss(head, labels, *tables, *switches, stride, *scales)[0]
