"""Registering a kernel of cuda_layers/ as a PyTorch operator.

A loss returns its summed loss first and that sum's gradient by its first argument last, both from one pass.
"""

import inspect
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

# Not torch.library.custom_op, whose first call imports the compiler and takes over a second.
_library = torch.library.Library("caffe_nets", "FRAGMENT")


def define_operator(name: str, run: Callable[..., Any], allocate_outputs: Callable[..., Any]) -> None:
    """Register `run` as caffe_nets::NAME. Tracing calls `allocate_outputs`, with the same arguments, in its place."""
    _library.define(name + torch.library.infer_schema(run, mutates_args=()))
    for key, function in (("CPU", run), ("CUDA", run), ("Meta", allocate_outputs)):
        _library.impl(name, function, key)


def define_loss(name: str, run: Callable[..., tuple[Tensor, ...]], scalars: int) -> None:
    """As caffe_nets::NAME. `scalars` is how many results come before the gradient."""
    others = [None] * (len(inspect.signature(run).parameters) - 1)

    def shapes_only(first: Tensor, *_: Any) -> tuple[Tensor, ...]:
        return tuple(first.new_empty(shape, dtype=torch.float32) for shape in [*[()] * scalars, first.shape])

    def keep_gradient(ctx: Any, inputs: Any, output: tuple[Tensor, ...]) -> None:
        ctx.save_for_backward(output[-1])
        ctx.mark_non_differentiable(*output[1:])
        ctx.set_materialize_grads(False)

    def backward(ctx: Any, slope: Tensor | None, *_: Any) -> tuple[Tensor | None, ...]:
        return (None if slope is None else ctx.saved_tensors[0] * slope), *others

    define_operator(name, run, shapes_only)
    torch.library.register_autograd(f"caffe_nets::{name}", backward, setup_context=keep_gradient)
