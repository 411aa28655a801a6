"""Dynamic loss scaling, which keeps small gradients from vanishing in float16. The host never waits for it."""

import torch
from torch import Tensor

_STEPS_BEFORE_GROWTH = 2000


class LossScale:
    def __init__(self, device: torch.device) -> None:
        self.value = torch.full((), 2.0**12, device=device)
        self.steps_since_overflow = torch.zeros((), dtype=torch.int64, device=device)

    def unscale(self, grads: Tensor) -> Tensor:
        """Bring the gradients to their true size. Returns whether they are finite, without which there is no update."""
        finite = grads.div_(self.value).isfinite().all()
        self.steps_since_overflow = (self.steps_since_overflow + 1) * finite
        growth = 1 + (self.steps_since_overflow % _STEPS_BEFORE_GROWTH == 0)
        self.value = (self.value * torch.where(finite, growth, 0.5)).clamp(2.0**-14, 2.0**24)
        return finite
