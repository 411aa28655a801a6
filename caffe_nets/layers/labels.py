"""Class labels, which Caffe stores as floats."""

from dataclasses import dataclass

import torch
from torch import Tensor

from caffe_nets.errors import LayerError
from caffe_nets.layers.base import at_hand


@dataclass(frozen=True)
class Labels:
    index: Tensor  # always within range
    counted: Tensor  # False where the label is ignored
    fault: Tensor | None  # on a GPU: whether any label was out of range

    @classmethod
    def of(cls, values: Tensor, classes: int, ignore: int | None = None) -> "Labels":
        """On the CPU a label out of range is an error. A GPU is not made to wait for the answer."""
        index = values.detach().long()
        counted = torch.ones_like(index, dtype=torch.bool) if ignore is None else index != ignore
        inside = index.clamp(0, classes - 1)
        wrong = counted & (inside != index)
        if at_hand(values) and wrong.any():
            raise LayerError(
                f"label {values[wrong][0].item():g} is outside 0 to {classes - 1}. Labels count from 0, and "
                "the number of classes must exceed the largest"
            )
        return cls(inside, counted, None if at_hand(values) else wrong.any())

    def checked(self, result: Tensor) -> Tensor:
        """The result, or NaN if a label was out of range, which the solver reports."""
        return result if self.fault is None else result.masked_fill(self.fault, torch.nan)
