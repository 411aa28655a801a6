"""The processes that train one net together through torch.distributed, each on its own batches."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from caffe_nets.errors import UserError


class Replicas:
    """Outside a process group there is one, and each method leaves its argument as it is."""

    def __init__(self) -> None:
        joined = dist.is_available() and dist.is_initialized()
        self.rank, self.count = (dist.get_rank(), dist.get_world_size()) if joined else (0, 1)
        self.is_first = self.rank == 0  # which alone tests and writes snapshots

    def _together(self, collective: Callable[..., Any], *arguments: Any) -> None:
        try:
            if self.count > 1:
                collective(*arguments)
        except RuntimeError as error:
            raise UserError(f"Another of the training processes has stopped: {str(error).splitlines()[0]}") from None

    def average(self, values: Tensor) -> Tensor:
        self._together(dist.all_reduce, values)
        return values.div_(self.count) if self.count > 1 else values

    def copy_first(self, values: Tensor) -> None:
        self._together(dist.broadcast, values, 0)

    def most(self, numbers: Sequence[int]) -> list[int]:
        """On the CPU, so that no GPU is waited for."""
        if self.count == 1:
            return list(numbers)
        self._together(dist.all_reduce, values := torch.tensor(numbers, dtype=torch.int64), dist.ReduceOp.MAX)
        return values.tolist()

    def gathered(self, values: Tensor) -> list[Tensor]:
        copies = [values.clone() for _ in range(self.count)]
        self._together(dist.all_gather, copies, values.contiguous())
        return copies
