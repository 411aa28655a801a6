"""The solver that generated nets train with."""

import math
from typing import Any

from caffe_nets.builders.registry import Task
from caffe_nets.project import NetFiles
from caffe_nets.proto import pb

_REFERENCE_BATCH = 16
_LEAST_TEST_INTERVAL, _USUAL_TEST_INTERVAL = 100, 2000
# A test image costs about half a training image, so tests add a tenth to a run.
_TRAINED_PER_TESTED = 5


def _interval(iters: int, at_most: int, least: int) -> int:
    """A divisor of `iters`, so that the last step is one of them."""
    return next(iters // n for n in range(at_most, 0, -1) if n == 1 or (iters % n == 0 and iters // n >= least))


def adam(files: NetFiles, iters: int, seed: int, **schedule: Any) -> pb.SolverParameter:
    """What all generated solvers share: the rule, the snapshots, the device and the precision."""
    return pb.SolverParameter(
        train_net=files.train.as_posix(),
        type="Adam",
        momentum2=0.99,
        max_iter=iters,
        snapshot=min(max(iters // 4, 1), 5000),
        snapshot_prefix=files.snapshot_prefix.as_posix(),
        archive_earlier_run=True,
        solver_mode=pb.SolverParameter.GPU,
        precision=pb.SolverParameter.MIXED,
        random_seed=seed,
        **schedule,
    )


def adam_with_cosine(files: NetFiles, task: Task) -> pb.SolverParameter:
    options, iters = task.options, task.options.iters or 1
    rate = options.learning_rate * math.sqrt(options.batch / _REFERENCE_BATCH)
    solver = adam(
        files,
        iters,
        options.seed,
        momentum=0.9,
        base_lr=float(f"{rate:.3g}"),
        lr_policy="cosine",
        final_lr=float(f"{rate / 100:.3g}"),
        warmup_iter=min(iters // 20, 1000),
        display=min(max(iters // 40, 1), 100),
        average_loss=min(max(iters // 40, 1), 100),
    )
    if options.memory:
        solver.memory = options.memory
    if options.initial_weights:
        solver.weights.append(options.initial_weights)
    if options.weights:
        solver.skip_mismatched_weights = True
    if task.has_test_data:
        solver.test_net.append(files.test.as_posix())
        solver.test_whole_set, solver.test_initialization = True, False
        larger = max((getattr(options, "test_size", 0) or 0) ** 2 / math.prod(options.size), 1)
        least = math.ceil(_TRAINED_PER_TESTED * larger * task.test_items / options.batch) or _USUAL_TEST_INTERVAL
        solver.test_interval = _interval(iters, at_most=10, least=max(least, _LEAST_TEST_INTERVAL))
    return solver
