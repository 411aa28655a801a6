"""Training as `caffe train` does it: with a record, a progress bar and signals."""

import importlib
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

from caffe_nets.engine.contract import (
    ExtractedFiles,
    capture_contract,
    compare_contracts,
    find_contract,
    require_known_side_effects,
)
from caffe_nets.engine.runtime import device_name, dtype_name
from caffe_nets.engine.snapshots import Snapshots
from caffe_nets.engine.solver import Request, Solver
from caffe_nets.engine.state_files import read_state, weights_of
from caffe_nets.errors import UserError
from caffe_nets.files import PathLike
from caffe_nets.log import log, progress
from caffe_nets.proto import pb
from caffe_nets.proto.text import read_solver, to_text
from caffe_nets.runs.record import recording

LATEST = "latest"
_REQUESTS = {"stop": {Request.STOP}, "snapshot": {Request.SNAPSHOT}, "none": set()}


def solver_with(
    file: PathLike, resume: PathLike | None, weights: Sequence[str], memory: str | None
) -> pb.SolverParameter:
    """The solver in a file, with what is given in place of its own settings."""
    if weights and resume not in (None, LATEST):
        raise UserError("Give -snapshot to resume or -weights to fine-tune, not both.")
    param = read_solver(file)
    if weights:
        param.weights[:] = weights
    if memory:
        param.memory = memory
    return param


def train(
    param: pb.SolverParameter,
    file: PathLike,
    resume: PathLike | None = None,
    device: torch.device | None = None,
    on_sigint: str = "stop",
    on_sighup: str = "snapshot",
) -> Solver:
    """`resume` is a solver state, or LATEST for the solver's last one, if it has any."""
    snapshots = Snapshots(param, file)
    if param.snapshot or param.snapshot_after_train:
        snapshots.require_unlocked()  # before the data is read; `solve` takes the lock
    if resume == LATEST:
        resume = snapshots.newest("solverstate")
    as_given = to_text(param)
    if resume:
        del param.weights[:]
    if param.memory and param.record_run:  # the record's curves need it, so the memory plan must count it
        importlib.import_module("matplotlib.figure")
    with recording() as record:
        contract, recorded_files = _load_resumed_contract(param, resume, snapshots) if resume else (None, None)
        solver = Solver(param, file, device, contract)
        solver.inspectable = False
        many = f" in each of {solver.replicas.count} processes" * (solver.replicas.count > 1)
        log.info(f"Using {device_name(solver.device)}{many}, with {dtype_name(solver.dtype)} activations.")
        record.follow(solver, as_given)
        with _signals(solver, on_sigint, on_sighup) as received, _progress_bar(solver):
            solver.solve(resume)
        del recorded_files  # the record has copied them
    if signal.SIGTERM in received and solver.iter < param.max_iter:
        sys.exit(128 + signal.SIGTERM)
    return solver


def _load_resumed_contract(
    param: pb.SolverParameter, state_file: PathLike, snapshots: Snapshots
) -> tuple[pb.Contract | None, ExtractedFiles | None]:
    """Return the contract of `state_file`'s weights, and its files if `param`'s nets differ from it.

    In that case `param` is changed to name those files.
    """
    if not (current := capture_contract(param)):
        return None, None
    weights = weights_of(read_state(state_file)[0], state_file)
    recorded = find_contract(weights, current, snapshots.folder)
    if not (recorded and (changed_fields := compare_contracts(recorded, current))):
        return recorded, None
    require_known_side_effects(recorded, current, weights, ("train", "test"))
    log.warning(
        f"Changed since {weights} was trained: {', '.join(changed_fields)}. The run resumes with its recorded nets. "
        "To train the changed net, leave out -snapshot, or fine-tune with -weights."
    )
    files = ExtractedFiles(recorded)
    setattr(param, "train_net" if param.train_net else "net", str(files.paths["train"]))
    if param.test_net and "test" in files.paths:
        param.test_net[0] = str(files.paths["test"])
    return recorded, files


@contextmanager
def _progress_bar(solver: Solver) -> Iterator[None]:
    """It opens once any snapshot is restored, or the time left would count those iterations as done in no time."""

    def start() -> None:
        bar = stack.enter_context(progress(solver.param.max_iter, "iter", solver.iter, solver.replicas.is_first))

        def advance() -> None:
            bar.set_postfix_str(f"loss {solver.smoothed_loss:.4g}" * bool(solver.param.display), refresh=False)
            bar.update()

        solver.on_iteration_end.append(advance)

    with ExitStack() as stack:
        solver.on_solving.append(start)
        yield


@contextmanager
def _signals(solver: Solver, on_sigint: str, on_sighup: str) -> Iterator[list[int]]:
    """SIGTERM takes a snapshot and stops; a second Ctrl-C stops at once. Yields the signals that have come."""
    effects = {signal.SIGINT: _REQUESTS[on_sigint], signal.SIGTERM: {Request.SNAPSHOT, Request.STOP}}
    if hasattr(signal, "SIGHUP"):
        effects[signal.SIGHUP] = _REQUESTS[on_sighup]
    received: list[int] = []

    def handle(number: int, frame: Any) -> None:
        if number == signal.SIGINT and Request.STOP in solver.requests:
            raise KeyboardInterrupt
        received.append(number)
        solver.requests.update(effects[signal.Signals(number)])

    gets_signals = threading.current_thread() is threading.main_thread()
    previous = {number: signal.signal(number, handle) for number in effects if gets_signals}
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
