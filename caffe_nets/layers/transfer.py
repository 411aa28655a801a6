"""Bringing batches to the net's device."""

import functools
from collections import deque
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

_AHEAD = 12  # uploads that may wait for the GPU, which bounds the memory that they hold: about three batches


class _Uploads:
    """Copies from pinned memory on a stream of their own, so that they overlap with the steps before."""

    def __init__(self, device: torch.device) -> None:
        self.device, self.stream = device, torch.cuda.Stream(device)
        self.waiting: deque[torch.cuda.Event] = deque()

    def __call__(self, pinned: Tensor) -> Tensor:
        if len(self.waiting) >= _AHEAD:
            self.waiting.popleft().synchronize()
        with torch.cuda.stream(self.stream):
            tensor = pinned.to(self.device, non_blocking=True)
        compute = torch.cuda.current_stream(self.device)
        compute.wait_stream(self.stream)
        tensor.record_stream(compute)
        self.waiting.append(compute.record_event())
        return tensor


_uploads = functools.cache(_Uploads)


def upload(arrays: np.ndarray | Sequence[np.ndarray], device: torch.device) -> Tensor:
    """An array, or several stacked, as float32 on the device. Bytes are widened only once they are there."""
    kind = torch.uint8 if np.asarray(arrays[:1]).dtype == np.uint8 else torch.float32
    host = torch.empty((len(arrays), *np.shape(arrays[0])), dtype=kind, pin_memory=device.type == "cuda")
    if isinstance(arrays, np.ndarray):
        host.numpy()[...] = arrays
    else:
        np.stack(arrays, out=host.numpy())
    return (host if device.type == "cpu" else _uploads(device)(host)).float()
