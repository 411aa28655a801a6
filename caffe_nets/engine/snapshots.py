"""Snapshot files: their names, and never losing an earlier one."""

import fcntl
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path

from caffe_nets.errors import UserError
from caffe_nets.files import PathLike, remove_abandoned
from caffe_nets.log import log
from caffe_nets.proto import pb


class Snapshots:
    """The files PREFIX_iter_N.caffemodel and .solverstate of one solver."""

    def __init__(self, solver: pb.SolverParameter, solver_file: PathLike | None = None) -> None:
        self.hdf5, self.archives = solver.snapshot_format == solver.HDF5, solver.archive_earlier_run
        stem = Path(solver_file or "solver").with_suffix("")
        prefix = solver.snapshot_prefix or str(stem)
        # Caffe 1.0 takes a prefix that ends in a slash literally, and its users' scripts expect those names.
        self.prefix = str(Path(prefix, stem.name)) if Path(prefix).is_dir() and prefix[-1] != "/" else prefix
        self.folder = Path(self.prefix + "_").parent
        self.superseded: list[Path] = []  # to be moved aside once there is something to take their place
        self._written: set[int] = set()
        self.archive_directory: Path | None = None
        self._lock_path = self.folder / f".{Path(self.prefix + '_').name}lock"
        self._is_locked = False

    def paths(self, iteration: int) -> tuple[str, str]:
        """The weights and the state."""
        start, end = f"{self.prefix}_iter_{iteration}", ".h5" * self.hdf5
        return f"{start}.caffemodel{end}", f"{start}.solverstate{end}"

    def existing(self) -> dict[Path, int]:
        """The files of this prefix, with their iterations."""
        pattern = re.compile(re.escape(Path(self.prefix + "_").name) + r"iter_(\d+)\.(caffemodel|solverstate)(\.h5)?")
        files = self.folder.iterdir() if self.folder.is_dir() else ()
        return {path: int(found[1]) for path in files if (found := pattern.fullmatch(path.name))}

    def newest(self, kind: str = "caffemodel") -> Path | None:
        """Unless each run moves the last one aside, a longer run's snapshots may still be there."""
        found = ((path, n) for path, n in self.existing().items() if f".{kind}" in path.suffixes[-2:])
        weights = {path: (0 if self.archives else path.stat().st_mtime, n) for path, n in found}
        return max(weights, key=weights.__getitem__, default=None)

    def prepare(self) -> None:
        """Find out now, and not hours later, whether snapshots can be written."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UserError(f"Cannot make the snapshot folder {self.folder}: {error.strerror}.") from None
        if not os.access(self.folder, os.W_OK):
            raise UserError(f"Cannot write snapshots to {self.folder}. Change snapshot_prefix.")
        remove_abandoned(self.folder, Path(self.prefix + "_").name)

    def require_unlocked(self) -> None:
        """Raise UserError if a live run has locked this prefix. It creates no file."""
        with suppress(OSError), self._lock_path.open("rb") as file:
            self._acquire_lock(file.fileno(), fcntl.LOCK_SH)

    @contextmanager
    def lock_prefix(self) -> Iterator[None]:
        """Exclude other runs from this prefix. It is reentrant, and the kernel unlocks when the process dies."""
        if self._is_locked:
            yield
            return
        self.prepare()
        descriptor = self._open_lock_file()
        self._is_locked = True
        try:
            yield
        finally:
            self._is_locked = False
            with suppress(OSError):
                self._lock_path.unlink()
            os.close(descriptor)

    def _open_lock_file(self) -> int:
        while True:
            with ExitStack() as cleanup:
                try:
                    descriptor = os.open(self._lock_path, os.O_RDWR | os.O_CREAT, 0o666)
                except OSError as error:
                    raise UserError(f"Cannot write {self._lock_path}: {error.strerror}.") from None
                cleanup.callback(os.close, descriptor)
                try:
                    self._acquire_lock(descriptor, fcntl.LOCK_EX)
                except OSError as error:
                    log.warning(f"{self.folder} does not support locks ({error.strerror}). Start only one run in it.")
                with suppress(FileNotFoundError):  # the previous holder unlinks the file before it unlocks
                    if os.path.samestat(os.fstat(descriptor), self._lock_path.stat()):
                        cleanup.pop_all()
                        return descriptor

    def _acquire_lock(self, descriptor: int, operation: int) -> None:
        try:
            fcntl.flock(descriptor, operation | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(
                f"Another training run is using snapshot_prefix '{self.prefix}'. Wait for it or stop it, or use "
                "another snapshot_prefix (make_net.py --name)."
            ) from None

    def is_own(self, snapshot: str | None) -> bool:
        return snapshot is not None and Path(snapshot).resolve() in {path.resolve() for path in self.existing()}

    def supersede(self, iteration: int, resumed_from: str | None) -> None:
        """Mark the files that are not part of the run that goes on from here."""
        same_run = self.is_own(resumed_from)
        others = {path: n for path, n in self.existing().items() if n not in self._written}
        self.superseded = [path for path, n in others.items() if not same_run or n > iteration]

    def claim(self, iteration: int) -> tuple[str, str]:
        """The paths for this iteration, cleared of any other run's files."""
        if iteration not in self._written:
            in_the_way, self.superseded = {*self.superseded, *map(Path, self.paths(iteration))}, []
            self.move_aside(in_the_way)
            self._written.add(iteration)
        return self.paths(iteration)

    def move_aside(self, paths: Iterable[Path]) -> None:
        """Those that exist, into one folder for the whole run."""
        if not (files := [path for path in paths if path.exists()]):
            return
        try:
            if self.archive_directory is None:
                stamp = f"earlier_{datetime.now():%Y%m%d_%H%M%S}"
                names = (self.folder / (stamp + f"_{n}" * (n > 1)) for n in count(1))
                self.archive_directory = next(folder for folder in names if not folder.exists())
                self.archive_directory.mkdir()
            for path in files:
                path.rename(self.archive_directory / path.name)
        except OSError as error:
            raise UserError(
                f"Cannot move an earlier run's snapshots aside in {self.folder}: {error.strerror}."
            ) from None
        log.warning(f"Moved {len(files)} files of an earlier run to {self.archive_directory}")
