"""Keeping the weights that scored best in a test."""

import hashlib
import json
import math
from contextlib import suppress
from pathlib import Path

from caffe_nets.engine.solver import Solver
from caffe_nets.engine.testing import Headline
from caffe_nets.errors import UserError
from caffe_nets.files import checksum, read_text, write_bytes
from caffe_nets.log import log
from caffe_nets.project import BEST


class Best:
    """PREFIX_best.caffemodel, and a note of its score, against which a resumed run goes on.

    Users give that name to weights of their own too, so a file is replaced only if it is the one that was noted.
    """

    def __init__(self, solver: Solver, note: Path) -> None:
        self.solver, self.note = solver, note
        self.weights = Path(f"{solver.snapshots.prefix}{BEST}{'.h5' * solver.snapshots.hdf5}")
        layers = (layer for net in solver.test_nets[:1] for layer in net.graph.layers)
        test = b"".join(layer.param.SerializeToString(deterministic=True) for layer in layers)
        self.test = checksum(test + str(solver.test_batches[:1]).encode())
        self.value: float | None = None
        self._kept = ""  # the digest of the weights that have that value

    def _digest(self) -> str | None:
        with suppress(OSError), self.weights.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
        return None

    def take_over(self, same_run: bool) -> list[Path]:
        """Go on from the noted best, if this run found it by this test. Otherwise, returns its files."""
        with suppress(UserError, ValueError, KeyError, TypeError):
            noted = json.loads(read_text(self.note))
            if noted["sha256"] == self._digest():
                if not (same_run and noted["test"] == self.test):
                    return [self.weights, self.note]
                self.value, self._kept = float(noted["value"]), noted["sha256"]
        return []

    def offer(self, score: Headline) -> None:
        beaten = self.value is None or (score.value < self.value if score.lower_is_better else score.value > self.value)
        if beaten and self.solver.iter > 0 and math.isfinite(score.value) and self.solver.updater.weights_are_finite():
            try:
                self._keep(score)
            except UserError as error:  # the disk may have room again by the next snapshot
                log.warning(f"{error} Training goes on.")

    def _keep(self, score: Headline) -> None:
        if self._digest() != self._kept:
            self.solver.snapshots.move_aside([self.weights])
        self.solver.save_weights(self.weights)
        self.value, self._kept = score.value, self._digest() or ""
        noted = {"iteration": self.solver.iter, "score": score.name, "value": score.value}
        write_bytes(self.note, json.dumps(noted | {"test": self.test, "sha256": self._kept}, indent=2).encode())
        log.info(f"The best {score.name} so far, {score.value:g}, is kept as {self.weights}")
