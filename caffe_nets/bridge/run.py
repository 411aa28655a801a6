"""The run of the `caffe train` process that started this helper: its prefix lock, its record, and earlier snapshots."""

import argparse
from pathlib import Path

import psutil

from caffe_nets import __version__
from caffe_nets.data.membership import Membership
from caffe_nets.engine.contract import (
    CONTRACT_NAME,
    FILE_FIELDS,
    find_contract,
    parse_net,
    require_same_contract,
)
from caffe_nets.engine.contract_recorder import create_recorder
from caffe_nets.engine.snapshots import Snapshots
from caffe_nets.engine.state_files import read_state, weights_of
from caffe_nets.files import PathLike, checksum, read_bytes
from caffe_nets.project import BEST, RECORD, NetFiles
from caffe_nets.proto import pb
from caffe_nets.proto.text import read_solver
from caffe_nets.runs.record import is_foreign_path
from caffe_nets.runs.sources import VERSIONS, keep_sources


def get_backup_directory(snapshots: Snapshots) -> Path:
    """Return the directory for copies of the existing snapshots, which is named by their content."""
    checksums = " ".join(checksum(read_bytes(path)) for path in sorted(snapshots.existing()))
    return snapshots.folder / f"earlier_{checksum(checksums.encode())}"


class CaffeRun:
    def __init__(self, solver_file: PathLike, resume_file: str | None, weights: str) -> None:
        self.solver_file = solver_file
        self.resume_file = resume_file
        solver = read_solver(solver_file)
        self.snapshots = Snapshots(solver, solver_file)
        self.writes_snapshots = bool(solver.snapshot or solver.snapshot_after_train)
        self.recorder = create_recorder(solver, filter(None, weights.split(",")))

    def start(self) -> None:
        """Move the earlier run aside and write the record. Call it at the first training pass, before any snapshot."""
        snapshots = self.snapshots
        iteration = self._check_resumed_state(self.resume_file) if self.resume_file else 0
        record = Path(snapshots.prefix + RECORD)
        can_record = not is_foreign_path(record)
        snapshots.supersede(iteration, self.resume_file)
        earlier_paths = list(snapshots.superseded)
        if can_record and not snapshots.is_own(self.resume_file):
            earlier_paths.append(record)
            if (record / "best.json").exists():
                earlier_paths.append(Path(snapshots.prefix + BEST))
        if snapshots.superseded:
            backup = get_backup_directory(snapshots)
            if backup.is_dir() and not (backup / record.name).exists():  # make_net.py has copied these snapshots
                snapshots.archive_directory = backup
        contract = self._build_contract()
        snapshots.move_aside(earlier_paths)
        if can_record and contract:
            files = NetFiles(Path(), "run", record)
            sources = {VERSIONS: f"caffe-nets: {__version__}\nruntime: BVLC Caffe\n".encode()}
            sources["solver.prototxt"] = read_bytes(self.solver_file)
            sources |= {getattr(files, name).name: getattr(contract, name) for name in FILE_FIELDS}
            sources[CONTRACT_NAME] = contract.SerializeToString()
            keep_sources(sources, record, iteration)

    def _build_contract(self) -> pb.Contract | None:
        if not self.recorder:
            return None
        self.recorder.read_samples(parse_net(self.recorder.contract.train, self.solver_file).layer, Membership())
        return self.recorder.build_contract()

    def _check_resumed_state(self, state_file: str) -> int:
        """Return the iteration of `state_file`. Raise UserError if its weights have another contract than the net."""
        state, _ = read_state(state_file)
        weights = weights_of(state, state_file)
        if self.recorder and (recorded := find_contract(weights, self.recorder.contract, self.snapshots.folder)):
            require_same_contract(recorded, self.recorder.contract, weights)
            self.recorder.inherit_contract(recorded)
        return state.iter


def find_caffe_run() -> CaffeRun | None:
    """Return the run of the nearest ancestor process that is `caffe train`, or None, as under `caffe test`."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    for flag in ("solver", "snapshot", "weights"):
        parser.add_argument(f"-{flag}", f"--{flag}")
    for process in psutil.Process().parents()[:2]:  # CAFFE_NETS_PYTHON may be a script that does not exec
        try:
            arguments, others = parser.parse_known_args(process.cmdline()[1:])
        except (psutil.Error, argparse.ArgumentError):
            continue
        if arguments.solver and "train" in others:
            return CaffeRun(arguments.solver, arguments.snapshot or None, arguments.weights or "")
    return None
