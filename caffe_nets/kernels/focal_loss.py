"""cuda_layers/focal_loss as the operator caffe_nets::focal_loss."""

import ctypes
import math

import torch
from torch import Tensor

from caffe_nets.kernels.launch import launch
from caffe_nets.kernels.operators import define_loss
from caffe_nets.proto import pb


class _Arguments(ctypes.Structure):
    """FocalArguments of focal_loss.h."""

    _fields_ = (
        *((name, ctypes.c_void_p) for name in ("logits", "targets", "weights")),
        *((name, ctypes.c_void_p) for name in ("losses", "counts", "gradient")),
        *((name, ctypes.c_longlong) for name in ("items", "classes", "inner")),
        *((name, ctypes.c_int) for name in ("form", "has_ignore_label", "ignore_label")),
        *((name, ctypes.c_float) for name in ("gamma", "beta", "positive_weight", "negative_weight")),
    )


def _run(
    logits: Tensor,
    targets: Tensor,
    weights: Tensor | None,
    form: int,
    axis: int,
    gamma: float,
    beta: float,
    alpha: float | None,
    ignore_label: int | None,
) -> tuple[Tensor, Tensor, Tensor]:
    softmax = form == pb.FocalLossParameter.SOFTMAX
    classes, inner = (logits.shape[axis], math.prod(logits.shape[axis + 1 :])) if softmax else (1, 1)
    items = logits.numel() // classes
    for per_item in (targets, weights):
        if per_item is not None and (per_item.numel(), per_item.device) != (items, logits.device):
            raise ValueError(f"focal_loss needs {items} targets and weights, on the device of the logits")
    inputs = [None if x is None else x.float().contiguous() for x in (logits, targets, weights)]
    losses, counts = torch.empty(2, items, dtype=torch.float32, device=logits.device)
    gradient = torch.empty(logits.shape, dtype=torch.float32, device=logits.device)
    arguments = _Arguments(
        *(None if x is None else x.data_ptr() for x in (*inputs, losses, counts, gradient)),
        *(items, classes, inner, form, ignore_label is not None, ignore_label or 0, gamma, beta),
        *((1, 1) if alpha is None else (alpha, 1 - alpha)),
    )
    launch("focal_loss", arguments, items, logits.device)
    return losses.sum(), counts.sum(), gradient


define_loss("focal_loss", _run, scalars=2)


def focal_loss(
    logits: Tensor,
    targets: Tensor,
    weights: Tensor | None,
    options: pb.FocalLossParameter,
    ignore_label: int | None = None,
) -> tuple[Tensor, Tensor]:
    """The summed loss, and the summed weight of the positives (SOFTMAX: of the counted positions)."""
    alpha = options.alpha if options.HasField("alpha") else None
    axis = options.axis % max(logits.ndim, 1)
    loss, count, _ = torch.ops.caffe_nets.focal_loss(
        logits, targets, weights, options.form, axis, options.gamma, options.beta, alpha, ignore_label
    )
    return loss, count
