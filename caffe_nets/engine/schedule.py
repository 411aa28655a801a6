"""Learning-rate policies."""

import math
from collections import deque
from collections.abc import Callable

import numpy as np

from caffe_nets.errors import UserError, nearest
from caffe_nets.log import log
from caffe_nets.proto import pb

# The rate as a multiple of base_lr, from the solver, the iteration and the number of steps down so far.
POLICIES: dict[str, Callable[[pb.SolverParameter, int, int], float]] = {
    "fixed": lambda s, t, k: 1,
    "step": lambda s, t, k: s.gamma**k,
    "multistep": lambda s, t, k: s.gamma**k,
    "plateau": lambda s, t, k: s.gamma**k,
    "exp": lambda s, t, k: s.gamma**t,
    "inv": lambda s, t, k: (1 + s.gamma * t) ** -s.power,
    "poly": lambda s, t, k: max(1 - t / s.max_iter, 0) ** s.power,
    "sigmoid": lambda s, t, k: 1 / (1 + math.exp(min(-s.gamma * (t - s.stepsize), 700))),
    "cosine": lambda s, t, k: (1 + math.cos(math.pi * min(t / s.max_iter, 1))) / 2,
}


def annealed(solver: pb.SolverParameter, iteration: int, steps_down: int) -> float:
    """The policy's rate, before any warm-up."""
    floor = solver.final_lr if solver.lr_policy == "cosine" else 0
    return floor + (solver.base_lr - floor) * POLICIES[solver.lr_policy](solver, iteration, steps_down)


class Schedule:
    def __init__(self, solver: pb.SolverParameter, origin: str) -> None:
        policy = solver.lr_policy
        if policy and policy not in POLICIES:  # a solver that is never stepped needs none
            raise UserError(f"{origin}: unknown lr_policy '{policy}'. {nearest(policy, POLICIES)}")
        if policy in ("inv", "exp", "step", "multistep") and solver.gamma < 0:
            raise UserError(f"{origin}: lr_policy '{policy}' cannot have a negative gamma.")
        needed = {"step": "stepsize", "poly": "max_iter", "cosine": "max_iter"}.get(policy)
        if needed and getattr(solver, needed) <= 0:
            raise UserError(f"{origin}: lr_policy '{policy}' needs a {needed} above 0.")
        self.solver, self.origin = solver, origin
        self.restore(pb.SolverState())

    def restore(self, state: pb.SolverState) -> None:
        self.steps_down, self.lowest_loss, self.last_event = (
            state.current_step,
            state.minimum_loss,
            state.iter_last_event,
        )
        self.recent = deque(state.recent_loss, maxlen=self.solver.average_loss)

    def save(self, state: pb.SolverState) -> None:
        state.current_step = self.steps_down
        if self.solver.lr_policy == "plateau":
            state.minimum_loss, state.iter_last_event = self.lowest_loss, self.last_event
            state.recent_loss.extend(self.recent)

    def rate(self, iteration: int, loss: Callable[[], float]) -> float:
        """Call once per iteration. Only "plateau" asks for the loss, for which a GPU must be waited for."""
        solver, step = self.solver, self.steps_down
        if not solver.lr_policy:
            raise UserError(f'{self.origin} needs an lr_policy, such as "fixed".')
        if solver.lr_policy == "step":
            self.steps_down = iteration // solver.stepsize
        elif solver.lr_policy == "multistep" and step < len(solver.stepvalue) and iteration >= solver.stepvalue[step]:
            self.steps_down += 1
            log.info(f"MultiStep Status: Iteration {iteration}, step = {self.steps_down}")
        elif solver.lr_policy == "plateau":
            self._watch(iteration, loss())
        return annealed(solver, iteration, self.steps_down) * min((iteration + 1) / (solver.warmup_iter or 1), 1)

    def _watch(self, iteration: int, loss: float) -> None:
        self.recent.append(loss)
        smoothed = float(np.float32(np.mean(self.recent)))  # as a solver state would store it
        if smoothed < self.lowest_loss:
            self.lowest_loss, self.last_event = smoothed, iteration
        windows = self.solver.plateau_winsize
        if self.steps_down < len(windows) and iteration >= self.last_event + windows[self.steps_down]:
            self.steps_down, self.last_event = self.steps_down + 1, iteration
            log.info(f"Plateau Status: Iteration {iteration}, step = {self.steps_down}")
