"""How long a net takes, in milliseconds. One untimed pass goes first."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch

from caffe_nets.engine.net import Net
from caffe_nets.engine.plan import Plan


def _timed[T](net: Net, action: Callable[[], T]) -> tuple[T, float]:
    start = time.perf_counter()
    result = action()
    if net.context.device.type == "cuda":
        torch.cuda.synchronize(net.context.device)
    return result, (time.perf_counter() - start) * 1000


def time_plan(net: Net, count: int) -> np.ndarray:
    """Forward and backward for each of `count` fused passes."""
    learns = any(node.needs_backward for node in net.nodes)
    plan, times = Plan(net.graph, constant_weights=not learns), []
    for _ in range(count + 1):
        with torch.set_grad_enabled(learns):
            result, forward = _timed(net, partial(net.run_plan, plan))
            ends = [result.loss] if result.losses else [top.sum() for top in result.blobs.values()]
            live = [end for end in ends if end.requires_grad]
        times.append((forward, _timed(net, partial(torch.autograd.backward, live))[1] if live else 0))
    return np.array(times[1:])


def time_layers(net: Net, count: int) -> np.ndarray:
    """Mean forward and backward for each layer, run on its own."""
    positions = range(len(net.nodes))
    times = np.zeros((count + 1, len(positions), 2))
    for layers in times:
        for at in positions:
            layers[at, 0] = _timed(net, partial(net.run_forward, at, at))[1]
        for at in reversed(positions):
            layers[at, 1] = _timed(net, partial(net.run_backward, at, at))[1]
    return np.asarray(times[1:].mean(0))
