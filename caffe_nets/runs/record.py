"""The folder PREFIX_run: the log, the files and versions that were used, curves and pictures."""

import gc
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

import numpy as np

from caffe_nets import allocator
from caffe_nets.data.images import write_image
from caffe_nets.engine.plan import Pass
from caffe_nets.engine.solver import Solver
from caffe_nets.engine.testing import Scores
from caffe_nets.files import is_hidden
from caffe_nets.log import GlogFormatter, listening, log
from caffe_nets.outputs import register_legacy_outputs
from caffe_nets.pictures.sheets import filled_sheet
from caffe_nets.project import LOG, RECORD
from caffe_nets.runs import samples
from caffe_nets.runs.best import Best
from caffe_nets.runs.logs import History, plot_histories
from caffe_nets.runs.sources import VERSIONS, keep_sources, sources_of

_SECONDS_BETWEEN_PLOTS = 60


class Record(logging.Handler):
    """It holds the log back until the run has started, so that a run that cannot start leaves no trace."""

    def __init__(self) -> None:
        super().__init__()
        self.setFormatter(GlogFormatter())
        self.history, self.folder = History(), Path()
        self._held: list[str] | None = []
        self._file: TextIO | None = None
        self._answers: list[np.ndarray] = []
        self._plotted = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        self._write(f"{self.format(record)}\n")

    def _write(self, line: str) -> None:
        if self._file:
            self.history.add(line)
            with suppress(OSError):  # a full disk is reported by the next snapshot
                self._file.write(line)
        elif self._held is not None:
            self._held.append(line)

    def follow(self, solver: Solver, solver_text: str) -> None:
        param = solver.param
        self.solver, self.folder = solver, Path(solver.snapshots.prefix + RECORD)
        wanted = param.record_run and (param.snapshot or param.snapshot_after_train) and solver.replicas.is_first
        if wanted and not is_foreign_path(self.folder):
            solver.on_solving.append(lambda: self._start(sources_of(solver, solver_text)))
            return
        self._held = None
        if wanted:
            log.warning(f"This run is not recorded, because {self.folder} is taken. Rename it, or the snapshot_prefix.")

    def _start(self, sources: dict[str, bytes]) -> None:
        solver = self.solver
        self.best = Best(solver, self.folder / "best.json")
        goes_on = solver.snapshots.is_own(solver.last_snapshot)
        earlier_best = self.best.take_over(goes_on)
        solver.snapshots.move_aside(earlier_best if goes_on else [self.folder, *earlier_best[:1]])  # with its note
        keep_sources(sources, self.folder, solver.iter)
        register_legacy_outputs([self.folder / "curves.png"])
        if (path := self.folder / LOG).exists():
            self.history.add_file(path)
        self._file = path.open("a", buffering=1, encoding="utf-8", errors="backslashreplace")
        for line in ["\n"] * bool(self._file.tell()) + (self._held or []):  # a kill may have cut the last line short
            self._write(line)
        log.info(f"Recording this run in {self.folder}")
        with _optional("the batch"):
            self._save("batch.jpg", samples.labelled_items(solver.net.graph))
        solver.on_test_batch.append(self._see_test_batch)
        solver.on_tested.append(self._tested)
        solver.on_iteration_end.append(self._plot_now_and_then)

    def _see_test_batch(self, net: int, index: int, result: Pass) -> None:
        if not net:
            with _optional("the predictions"):
                graph = self.solver.test_nets[0].graph
                self._answers += samples.answers(graph, index, self.solver.test_batches[0], result)

    def _tested(self, net: int, scores: Scores) -> None:
        if not net:
            if scores.headline:
                self.best.offer(scores.headline)
            with _optional("the predictions"):
                self._save("predictions.jpg", self._answers[: samples.SHOWN])
            self._answers = []

    def _save(self, name: str, tiles: list[np.ndarray]) -> None:
        if tiles:
            write_image(self.folder / name, filled_sheet(tiles))

    def _plot_now_and_then(self) -> None:
        if time.monotonic() - self._plotted > _SECONDS_BETWEEN_PLOTS:
            self._plot()
            if self.solver.param.memory:  # a figure is cyclic, and several would pile up past a budget
                gc.collect()

    def _plot(self) -> None:
        if self.history.series:
            if self.solver.param.memory:  # freed tensors stay resident up to the budget, which leaves no room to draw
                allocator.release()
            with _optional("the curves"):
                plot_histories(self.folder / "curves.png", [("", self.history)])
        self._plotted = time.monotonic()

    def finish(self, error: BaseException | None) -> None:
        if self._file:
            if error:
                self._write(f"Error: {str(error) or type(error).__name__}\n")
            self._plot()
            with suppress(OSError):
                self._file.close()


def is_foreign_path(folder: Path) -> bool:
    """Whether it holds something, and is not a record."""
    if not folder.is_dir():
        return folder.exists()
    return not (folder / VERSIONS).is_file() and not all(is_hidden(path.name) for path in folder.iterdir())


@contextmanager
def recording() -> Iterator[Record]:
    """From before the solver is built, since reading its data has things to say. Then call `follow`."""
    record, ended_by = Record(), None
    with listening(record):
        try:
            yield record
        except BaseException as error:
            ended_by = error
            raise
        finally:
            record.finish(ended_by)


@contextmanager
def _optional(what: str) -> Iterator[None]:
    """No picture is worth ending a run for."""
    try:
        yield
    except Exception as error:
        log.warning(f"Cannot draw {what}: {error}")
