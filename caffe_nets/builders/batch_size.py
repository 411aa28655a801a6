"""`--memory`: picking the batch that fits, or saying that the given one does not."""

import gc
import itertools
import math
import tempfile
from dataclasses import replace
from pathlib import Path

from caffe_nets.builders.generate import has_data, render
from caffe_nets.builders.options import Options
from caffe_nets.builders.registry import Builder
from caffe_nets.engine.assembly import Assembly
from caffe_nets.engine.memory.budget import Budget
from caffe_nets.engine.memory.estimate import Estimate
from caffe_nets.engine.runtime import best_device
from caffe_nets.errors import UserError
from caffe_nets.project import NetFiles
from caffe_nets.sizes import parse_bytes

_MOST_OVERHEAD = 0.2  # the time that recomputation may add, as the planner counts it
_MARGIN = 0.99  # since the training process will differ a little from this one
_LARGEST = 256  # beyond this, scaling the learning rate with the batch is no longer safe
_STAND_INS = 32  # synthetic images, while there is no data


def fitted_to_memory(builder: Builder, options: Options, files: NetFiles, pick: bool) -> tuple[Options, list[str]]:
    """For this machine's GPU, or else its CPU. Returns the options and notes."""
    budget = Budget(int(_MARGIN * parse_bytes(options.memory)), stated=True)
    with tempfile.TemporaryDirectory() as scratch:
        trial = options
        if not has_data(options):
            builder.task.write_synthetic(Path(scratch), _STAND_INS, 1)
            trial = replace(options, data=(scratch,))
        if not pick:
            estimate = _estimate(builder, trial, files)
            if budget.segments(estimate) is None and not budget.parts(estimate):
                raise UserError(f"--memory {options.memory}: {budget.refusal(estimate)}")
            return options, []
        for attempt in itertools.count():  # an estimate is exact only near its own batch, so it is made again there
            estimate = _estimate(builder, trial, files)
            most = budget.largest_batch(estimate, _MOST_OVERHEAD) * trial.batch // estimate.batch
            if not (better := _rounded(trial, min(most, _LARGEST))):
                raise UserError(f"--memory {options.memory}: {budget.refusal(estimate)}")
            if better == trial or (attempt > 1 and better.batch > trial.batch):
                break
            trial = better
            del estimate
            gc.collect()
    why = "more would fit, but may learn worse" if most > _LARGEST else "the most that fit"
    note = f"For {options.memory}, the batch is {trial.batch} ({why}), and the learning rate is scaled to it."
    return replace(options, batch=trial.batch, iters=_iters(builder, options, trial.batch)), [note]


def _iters(builder: Builder, options: Options, batch: int) -> int | None:
    """None, unless the least number of steps would make the larger batch many times the work."""
    least, share = options.iters_for(1), options.batch / batch
    if options.iters or share >= 1 or (planned := builder.task(options).options.iters * share) >= least:
        return options.iters
    return int(float(f"{max(planned, least * math.sqrt(share)):.2g}"))


def _rounded(options: Options, most: int) -> Options | None:
    """With the largest batch that the net accepts; from 16, a multiple of 8."""
    for batch in (size for size in range(most, 0, -1) if size < 16 or size % 8 == 0):
        try:
            return replace(options, batch=batch)
        except UserError:
            continue
    return None


def _estimate(builder: Builder, options: Options, files: NetFiles) -> Estimate:
    messages = render(builder, options, files).messages
    solver = messages[files.solver]
    solver.train_net_param.CopyFrom(messages[files.train])
    solver.test_net_param.extend([messages[files.test]] * len(solver.test_net))
    for field in ("train_net", "test_net"):
        solver.ClearField(field)
    return Assembly(solver, str(files.solver), best_device()).estimate
