"""cuda_layers/nearest_box as the operator caffe_nets::nearest_box."""

import ctypes

import torch
from torch import Tensor

from caffe_nets.kernels.launch import launch
from caffe_nets.kernels.operators import define_operator


class _Arguments(ctypes.Structure):
    """NearestBoxArguments of nearest_box.h."""

    _fields_ = (
        *((name, ctypes.c_void_p) for name in ("column_costs", "row_costs", "box_counts", "costs", "owners")),
        *((name, ctypes.c_longlong) for name in ("items", "boxes", "rows", "columns")),
        ("max_cost", ctypes.c_float),
    )


def _allocate_outputs(column_costs: Tensor, row_costs: Tensor, *_: object) -> tuple[Tensor, Tensor]:
    shape = (len(row_costs), row_costs.shape[2], column_costs.shape[2])
    return row_costs.new_empty(shape, dtype=torch.float32), row_costs.new_empty(shape, dtype=torch.int64)


def _run(column_costs: Tensor, row_costs: Tensor, box_counts: Tensor, max_cost: float) -> tuple[Tensor, Tensor]:
    inputs = (column_costs.float().contiguous(), row_costs.float().contiguous(), box_counts.long().contiguous())
    costs, owners = _allocate_outputs(column_costs, row_costs)
    pointers = (tensor.data_ptr() for tensor in (*inputs, costs, owners))
    arguments = _Arguments(*pointers, costs.numel(), row_costs.shape[1], *costs.shape[1:], max_cost)
    launch("nearest_box", arguments, costs.numel(), costs.device)
    return costs, owners


define_operator("nearest_box", _run, _allocate_outputs)


def find_nearest_box(
    column_costs: Tensor, row_costs: Tensor, present: Tensor, max_cost: float
) -> tuple[Tensor, Tensor]:
    """Return, per cell, the minimum of column_costs[n, box, x] + row_costs[n, box, y] and the box that gives it.

    Costs are not negative, and the minimum is at most `max_cost`. Only boxes that are `present` (N x boxes) count.
    Shapes are static, but the search ends at each image's last present box, so the padding adds nothing to it.
    """
    positions = torch.arange(1, present.shape[1] + 1, device=present.device)
    box_counts = (present * positions).amax(1)
    column_costs = column_costs.masked_fill(~present[..., None], max_cost)
    return torch.ops.caffe_nets.nearest_box(column_costs, row_costs, box_counts, max_cost)
