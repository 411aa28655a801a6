"""Caffe's update rules, applied to all the weights at once."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor

from caffe_nets.errors import UserError, nearest
from caffe_nets.layers.weights import Parameter
from caffe_nets.proto import pb

Settings = pb.SolverParameter

_ALIGNMENT = 64  # values; cuDNN and oneDNN want aligned weights
_CPU_CHUNK = 2**18  # values; a rule's several passes then stay in the cache


# Each rule turns the gradient g, in place, into the step that is subtracted from the weights.
def _sgd(s: Settings, rate: float, t: int, g: Tensor, h: Tensor) -> None:
    g.copy_(h.mul_(s.momentum).add_(g, alpha=rate))


def _nesterov(s: Settings, rate: float, t: int, g: Tensor, h: Tensor) -> None:
    h.mul_(s.momentum).add_(g.mul_(rate))
    g.add_(h, alpha=s.momentum)


def _adagrad(s: Settings, rate: float, t: int, g: Tensor, h: Tensor) -> None:
    g.div_(h.addcmul_(g, g).sqrt().add_(s.delta)).mul_(rate)


def _rmsprop(s: Settings, rate: float, t: int, g: Tensor, h: Tensor) -> None:
    h.mul_(s.rms_decay).addcmul_(g, g, value=1 - s.rms_decay)
    g.div_(h.sqrt().add_(s.delta)).mul_(rate)


def _adadelta(s: Settings, rate: float, t: int, g: Tensor, h: Tensor, q: Tensor) -> None:
    h.mul_(s.momentum).addcmul_(g, g, value=1 - s.momentum)
    g.mul_((q + s.delta).div_(h + s.delta).sqrt_())
    q.mul_(s.momentum).addcmul_(g, g, value=1 - s.momentum)
    g.mul_(rate)


def _adam(s: Settings, rate: float, t: int, g: Tensor, m: Tensor, v: Tensor) -> None:
    m.lerp_(g, 1 - s.momentum)
    v.mul_(s.momentum2).addcmul_(g, g, value=1 - s.momentum2)
    correction = math.sqrt(1 - s.momentum2 ** (t + 1)) / (1 - s.momentum ** (t + 1))
    torch.div(m, torch.sqrt(v, out=g).add_(s.delta), out=g).mul_(rate * correction)


@dataclass(frozen=True)
class Rule:
    apply: Callable[..., None]
    histories: int = 1
    takes_momentum: bool = True


RULES = {
    "SGD": Rule(_sgd),
    "Nesterov": Rule(_nesterov),
    "AdaGrad": Rule(_adagrad, takes_momentum=False),
    "RMSProp": Rule(_rmsprop, takes_momentum=False),
    "AdaDelta": Rule(_adadelta, histories=2),
    "Adam": Rule(_adam, histories=2),
}


def check_settings(solver: Settings, origin: str) -> None:
    if solver.type not in RULES:
        raise UserError(f"{origin}: unknown solver type '{solver.type}'. {nearest(solver.type, RULES)}")
    if solver.momentum and not RULES[solver.type].takes_momentum:
        raise UserError(f"{origin}: {solver.type} takes no momentum.")
    if solver.regularization_type not in ("L1", "L2"):
        raise UserError(f"{origin}: regularization_type must be L1 or L2, not '{solver.regularization_type}'.")
    for field in {"Adam": ("momentum", "momentum2"), "RMSProp": ("rms_decay",)}.get(solver.type, ()):
        if not 0 <= getattr(solver, field) < 1:
            raise UserError(f"{origin}: {field} must be at least 0 and below 1.")


class Updater:
    """Moves the weights, gradients and histories into flat buffers, grouped by their multipliers."""

    def __init__(self, solver: Settings, parameters: list[Parameter], device: torch.device, parts: int = 1) -> None:
        """`parts` is into how many each batch has been split."""
        self.parts = parts
        self.solver, self.rule, self.parameters = solver, RULES[solver.type], parameters
        groups: dict[tuple[float, float], list[Parameter]] = {}
        for parameter in parameters:
            groups.setdefault((parameter.lr_mult, parameter.decay_mult), []).append(parameter)
        self.places: dict[Parameter, slice] = {}
        self.spans: list[tuple[slice, float, float]] = []
        end = 0
        for (lr_mult, decay_mult), members in groups.items():
            start = end
            for parameter in members:
                self.places[parameter] = slice(end, end + parameter.tensor.numel())
                end += -(-parameter.tensor.numel() // _ALIGNMENT) * _ALIGNMENT
            chunk = _CPU_CHUNK if device.type == "cpu" else 2**40
            self.spans += [(slice(at, min(at + chunk, end)), lr_mult, decay_mult) for at in range(start, end, chunk)]
        self.weights, self.grads, *self.histories = (
            torch.zeros(end, device=device) for _ in range(2 + self.rule.histories)
        )
        for parameter, place in self.places.items():
            parameter.move_into(self.weights[place], self.grads[place])
        self._homes = [(parameter, self.weights[place]) for parameter, place in self.places.items()]

    @property
    def passes(self) -> int:
        """Per update."""
        return self.solver.iter_size * self.parts

    def history(self) -> list[Tensor]:
        """Views in the order of a solver state."""
        return [flat[self.places[p]].view(p.tensor.shape) for flat in self.histories for p in self.parameters]

    def apply(self, rate: float, iteration: int, accept: Tensor | None = None) -> None:
        """Afterwards the gradients hold the step that was taken, as Caffe's do. If not `accept`, there is none."""
        # Weights that the net has since borrowed from another no longer live in the flat buffer.
        borrowed = [(p.tensor.data.view(-1), home) for p, home in self._homes if p.tensor.data_ptr() != home.data_ptr()]
        for values, home in borrowed:
            home.copy_(values)
        solver = self.solver
        if solver.clip_gradients >= 0:
            # Summed in chunks, since one long float32 sum on the CPU loses digits.
            norm = torch.stack([self.grads[span].norm() for span, _, _ in self.spans]).norm() if self.spans else 0
            self.grads.mul_(
                torch.where(torch.as_tensor(norm > solver.clip_gradients), solver.clip_gradients / (norm + 1e-30), 1)
            )
        for span, lr_mult, decay_mult in self.spans:
            weights, grads = self.weights[span], self.grads[span]
            if not lr_mult:
                grads.zero_()
                continue
            if self.passes > 1:
                grads.div_(self.passes)
            if decay := solver.weight_decay * decay_mult:
                grads.add_(weights if solver.regularization_type == "L2" else weights.sign(), alpha=decay)
            histories = [flat[span] for flat in self.histories]
            before = [] if accept is None else [history.clone() for history in histories]
            self.rule.apply(solver, rate * lr_mult, iteration, grads, *histories)
            if accept is not None:
                grads.masked_fill_(~accept, 0)
                for history, old in zip(histories, before):
                    torch.where(accept, history, old, out=history)
            weights.sub_(grads)
        for values, home in borrowed:
            values.copy_(home)

    def weights_are_finite(self) -> bool:
        return all(parameter.tensor.isfinite().all() for parameter in self.parameters)

    @contextmanager
    def preserved(self) -> Iterator[None]:
        """Afterwards the blobs that are not learned, such as BatchNorm's statistics, are as before."""
        fixed = [(p.tensor.data, p.tensor.data.clone()) for p in self.parameters if not p.lr_mult]
        try:
            yield
        finally:
            for values, before in fixed:
                values.copy_(before)
