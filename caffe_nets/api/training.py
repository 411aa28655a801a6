"""`caffe train` on one device."""

import os
from collections.abc import Sequence
from pathlib import Path

from caffe_nets.engine import runtime
from caffe_nets.files import PathLike
from caffe_nets.project import NetFiles, names_a_file
from caffe_nets.runs import training


def train(
    net: PathLike,
    *,
    snapshot: PathLike | None = None,
    weights: PathLike | Sequence[PathLike] | None = None,
    memory: str | None = None,
    gpu: int | None = None,
) -> Path | None:
    """Train a net, or from any solver file, and keep a record of the run. Returns the weights of the last snapshot.

    `snapshot` is a solver state to resume, or "latest". Ctrl-C takes a snapshot and raises KeyboardInterrupt.
    """
    file = net if names_a_file(net) else NetFiles.find(net).solver
    given = [weights] if isinstance(weights, str | os.PathLike) else weights or ()  # a Path would spoil hf://
    param = training.solver_with(file, snapshot, list(map(str, given)), memory)
    solver = training.train(param, file, snapshot, None if gpu is None else runtime.gpu(gpu))
    if solver.iter < param.max_iter:
        raise KeyboardInterrupt
    return Path(solver.snapshots.paths(solver.iter)[0]) if solver.last_snapshot else None
