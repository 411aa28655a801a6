"""The training loop."""

from __future__ import annotations

import enum
import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from itertools import compress
from pathlib import Path
from typing import ClassVar

import torch
from torch import Tensor

from caffe_nets.data.membership import Membership
from caffe_nets.data.readings import shared_readings
from caffe_nets.engine import runtime, solver_state
from caffe_nets.engine.assembly import Assembly, within_memory
from caffe_nets.engine.contract_recorder import create_recorder
from caffe_nets.engine.diagnosis import first_blob_not_finite, magnitudes
from caffe_nets.engine.gradients import Gradients
from caffe_nets.engine.loss_scale import LossScale
from caffe_nets.engine.net import Net
from caffe_nets.engine.node import Node
from caffe_nets.engine.plan import Pass
from caffe_nets.engine.replicas import Replicas
from caffe_nets.engine.schedule import Schedule
from caffe_nets.engine.snapshots import Snapshots
from caffe_nets.engine.testing import Scores, output_lines, run_test, whole_set_batches
from caffe_nets.engine.update import check_settings
from caffe_nets.engine.weight_files import warn_of_empty_statistics
from caffe_nets.errors import UserError, nearest
from caffe_nets.files import PathLike
from caffe_nets.layers.base import Layer, to_numpy
from caffe_nets.log import log
from caffe_nets.metrics.voc import AP_VERSIONS
from caffe_nets.proto import pb
from caffe_nets.proto.text import read_solver

_MAX_UNCHECKED_LOSSES = 200  # on a GPU, how far a run with no log lines may get past a NaN


class DivergenceError(UserError):
    """A loss or a weight is NaN or infinite."""


class Request(enum.Enum):
    """What a signal handler can ask for. It is done at the end of the iteration."""

    STOP = enum.auto()
    SNAPSHOT = enum.auto()


class Solver:
    net_class: ClassVar[type[Net]] = Net

    def __init__(
        self,
        param: pb.SolverParameter,
        file: PathLike | None = None,
        device: torch.device | None = None,
        resumed_contract: pb.Contract | None = None,
    ) -> None:
        """`resumed_contract` is that of the snapshot that will be restored. Its samples keep their splits."""
        self.param, self.origin = param, str(file or "the solver")
        self._check()
        self.schedule, self.snapshots = Schedule(param, self.origin), Snapshots(param, file)
        self.device = device or runtime.default_device(param)
        self.replicas = Replicas()
        [self.seed] = self.replicas.most([param.random_seed if param.random_seed >= 0 else runtime.new_seed()])
        weight_sources = [source.strip() for listed in param.weights for source in listed.split(",")]
        # The net's files are captured before the data is read, since they may be regenerated in the meantime.
        recorder = create_recorder(param, weight_sources, resumed_contract)
        membership = recorder.get_split_constraint() if recorder else Membership()
        assemble = partial(
            Assembly, param, self.origin, self.device, self.seed, net_class=self.net_class, membership=membership
        )
        with shared_readings():
            self.assembly = built = within_memory(assemble, param.memory, self.origin)
            if recorder and self.replicas.is_first:
                recorder.read_samples((layer.param for layer in built.net.graph.layers), membership)
        self.net, self.test_nets, self.updater, self.plan = built.net, built.test_nets, built.updater, built.plan
        self.dtype = self.plan.dtype
        self.loss_scale = LossScale(self.device) if self.dtype == torch.float16 else None
        self.test_batches = list(param.test_iter) or [whole_set_batches(net.graph) for net in self.test_nets]
        for source in weight_sources:
            self.copy_from(source)
        self.net.contract_recorder = recorder
        self.replicas.copy_first(self.updater.weights)

        self.gradients = Gradients(self.net, self.plan, param.compile, built.spare_passes)
        self.iter = 0
        # Whether the nets' blobs can be read after a step or a test, which costs a copy of the weights.
        self.inspectable = True
        self.requests: set[Request] = set()
        self.on_solving: list[Callable[[], None]] = []  # once `solve` has found that it can start
        self.on_start: list[Callable[[], None]] = []
        self.on_gradients_ready: list[Callable[[], None]] = []
        self.on_iteration_end: list[Callable[[], None]] = []
        self.on_test_batch: list[Callable[[int, int, Pass], None]] = []  # given the numbers of the net and the batch
        self.on_tested: list[Callable[[int, Scores], None]] = []
        self.smoothed_loss = math.nan  # as last displayed
        self.last_snapshot: str | None = None
        self._recent: deque[Tensor] = deque(maxlen=param.average_loss)
        self._unchecked: list[tuple[int, list[Node], Tensor]] = []  # iterations, with their losses by layer
        self._last_display = (0, time.perf_counter())
        self._stateful_layers = [layer for net in self.nets for layer in net.graph.layers if layer.stateful]
        # Their `passes` and `carried` at the start of this iteration; None once the weight update has begun.
        self._layer_states: list[tuple[Layer, int, list[Tensor]]] | None = None
        if not self.snapshots.hdf5 and not solver_state.fits_binary_format(self):
            self.snapshots.hdf5 = True
            log.warning("A snapshot of this solver could exceed protobuf's limit of 2 GiB, so it is written as HDF5.")

    @classmethod
    def read(cls, path: PathLike, device: torch.device | None = None) -> Solver:
        return cls(read_solver(path), path, device)

    def _check(self) -> None:
        param = self.param
        check_settings(param, self.origin)
        for field in ("iter_size", "average_loss"):
            if getattr(param, field) < 1:
                raise UserError(f"{self.origin}: {field} must be at least 1.")
        for field, known in (("eval_type", ("classification", "detection")), ("ap_version", AP_VERSIONS)):
            if (value := getattr(param, field)) not in known:
                raise UserError(f"{self.origin}: unknown {field} '{value}'. {nearest(value, known)}")

    @property
    def nets(self) -> list[Net]:
        return [self.net, *self.test_nets]

    def copy_from(self, source: PathLike) -> None:
        """Load weights into the training net, and into any layers that only a test net has."""
        self.net.copy_from(source, self.param.skip_mismatched_weights)
        for net in self.test_nets:
            if not {p.data_mirror for p in net.parameters} <= {p.data_mirror for p in self.net.parameters}:
                net.copy_from(source, self.param.skip_mismatched_weights)

    def restore(self, state_file: PathLike) -> None:
        solver_state.restore(self, state_file)
        self.last_snapshot = str(state_file)

    def save_weights(self, path: PathLike) -> None:
        (self.net.save_hdf5 if self.snapshots.hdf5 else self.net.save)(path, self.param.snapshot_diff)

    def snapshot(self) -> None:
        self._check_losses()
        if not self.updater.weights_are_finite():
            raise self._diverged(f"The weights are no longer finite at iteration {self.iter}")
        with self._lock_prefix():
            self.last_snapshot = solver_state.save(self)

    @property
    def writes_snapshots(self) -> bool:
        return bool(self.param.snapshot or self.param.snapshot_after_train) and self.replicas.is_first

    def _lock_prefix(self, is_needed: bool = True) -> AbstractContextManager[None]:
        return self.snapshots.lock_prefix() if is_needed and self.replicas.is_first else nullcontext()

    @contextmanager
    def _snapshot_on_error(self) -> Iterator[None]:
        """Save the completed iterations if a forward or backward pass raises, as it does when data is unreadable."""
        first_iteration = self.iter
        try:
            yield
        except Exception as error:
            is_unsaved = self.iter > first_iteration and self.last_snapshot != self.snapshots.paths(self.iter)[1]
            is_recoverable = self._layer_states is not None and not isinstance(error, DivergenceError)
            if self.writes_snapshots and is_unsaved and is_recoverable:
                for layer, pass_count, carried in self._layer_states or ():
                    layer.passes = pass_count
                    layer.carried = carried if self.replicas.count == 1 else []  # gathering needs every replica
                try:
                    self.snapshot()
                    log.warning(
                        f"Training stopped at iteration {self.iter}. Resume with -snapshot {self.last_snapshot}"
                    )
                except Exception as snapshot_error:  # the first error is the one to report
                    log.warning(f"Cannot save iteration {self.iter}: {snapshot_error}")
            raise

    def solve(self, resume_file: PathLike | None = None) -> None:
        """Train up to max_iter, then take the last snapshot and run the last test."""
        with self._lock_prefix(self.writes_snapshots):
            self._run_training(resume_file)

    def _run_training(self, resume_file: PathLike | None) -> None:
        param = self.param
        log.info(f"Solving {self.net.name}")
        log.info(f"Learning Rate Policy: {param.lr_policy}")
        if resume_file:
            log.info(f"Restoring previous solver status from {resume_file}")
            self.restore(resume_file)
        if param.archive_earlier_run and self.replicas.is_first:
            self.snapshots.supersede(self.iter, self.last_snapshot)
        warn_of_empty_statistics(self.net.nodes)
        for callback in self.on_solving if not self.assembly.refusal else ():
            callback()

        with self._snapshot_on_error():
            self.step(param.max_iter - self.iter)
        last = Path(self.snapshots.paths(self.iter)[1]).resolve()
        if param.snapshot_after_train and not (self.last_snapshot and Path(self.last_snapshot).resolve() == last):
            self.snapshot()
        if Request.STOP in self._agreed_requests():
            self.requests.clear()
            log.info("Optimization stopped early.")
            return
        if self._due(param.display):
            # Its BatchNorm statistics are not kept, so that the last test scores the weights that were saved.
            with torch.no_grad(), self.net.synchronised(), self.updater.preserved():
                result = self.net.run_plan(self.plan)
            if self.inspectable:
                self.net.adopt(result)
            self._recent.append(self.replicas.average(result.loss.clone()))
            log.info(f"Iteration {self.iter}, loss = {self._smoothed():g}")
        if self._due(param.test_interval):
            self.test_all()
        log.info("Optimization Done.")

    def step(self, iterations: int) -> None:
        if self.assembly.refusal:
            raise UserError(self.assembly.refusal)
        interval = self.param.snapshot
        with self._lock_prefix(interval > 0 and self.iter % interval + iterations >= interval):
            self._run_iterations(iterations)

    def _run_iterations(self, iterations: int) -> None:
        param = self.param
        self._recent.clear()
        self._last_display = (self.iter, time.perf_counter())
        for left in reversed(range(iterations)):
            self._layer_states = [(layer, layer.passes, layer.carried) for layer in self._stateful_layers]
            if self._due(param.test_interval) and (self.iter > 0 or param.test_initialization):
                self.test_all()
            if Request.STOP in self._agreed_requests():
                self._serve_snapshot_request()  # one that came with it, during a test
                break
            self._iterate(left)
            if self._due(param.snapshot):
                self.snapshot()
            self._serve_snapshot_request()
            for callback in self.on_iteration_end:
                callback()
        self._check_losses()

    def _iterate(self, left: int) -> None:
        """`left` iterations follow this one in the same call."""
        param, watched = self.param, self.on_start or self.on_gradients_ready
        display, finite = self._due(param.display), None
        with self.net.synchronised():
            self.updater.grads.zero_()
            self._call(self.on_start)
            with runtime.tuned_kernels(self.dtype != torch.float32):
                result = self._accumulate_gradients(max(left, param.max_iter - self.iter))
            if self.loss_scale:
                finite = self.loss_scale.unscale(self.updater.grads)
            if display or self.device.type == "cpu" or len(self._unchecked) > _MAX_UNCHECKED_LOSSES:
                self._check_losses(result)
            if (not left and self.inspectable) or watched or (display and param.debug_info):
                self.net.adopt(result, with_gradients=True)
            if display:
                self._display(result)
            self._call(self.on_gradients_ready)
            self._layer_states = None
            self._update(finite)

    def _call(self, callbacks: list[Callable[[], None]]) -> None:
        """Inside a synchronised block, so their views of the weights are brought up to date around them."""
        for callback in callbacks:
            self.net.show_weights()
            callback()
            self.net.take_in_weights()

    def _accumulate_gradients(self, iterations_left: int) -> Pass:
        passes, scale, losses = self.updater.passes, self.loss_scale.value if self.loss_scale else 1, []
        for _ in range(passes):
            result = None  # its inputs would otherwise be held through the next pass
            result = self.gradients.add(scale, iterations_left * passes)
            losses.append(torch.stack([part.detach() for _, part in result.losses] or [result.loss]))
        assert result
        by_layer = self.replicas.average(losses[0] if passes == 1 else torch.stack(losses).mean(0))
        self.replicas.average(self.updater.grads)
        if result.losses:
            self._unchecked.append((self.iter, [node for node, _ in result.losses], by_layer))
        self._recent.append(by_layer.sum())
        return result

    def apply_update(self) -> None:
        """Step the weights by the gradients that the net now holds, and count the iteration."""
        with self.net.synchronised():
            self._update()

    def _update(self, accept: Tensor | None = None) -> None:
        rate = self.schedule.rate(self.iter, lambda: float(self._recent[-1]) if self._recent else math.inf)
        if self._due(self.param.display):
            log.info(f"Iteration {self.iter}, lr = {rate:g}")
        self.updater.apply(rate, self.iter, accept)
        self.iter += 1

    def _due(self, interval: int) -> bool:
        return interval > 0 and self.iter % interval == 0

    def _smoothed(self) -> float:
        self.smoothed_loss = float(torch.stack(list(self._recent)).mean())
        return self.smoothed_loss

    def _display(self, result: Pass) -> None:
        loss, (then, started), now = self._smoothed(), self._last_display, time.perf_counter()
        self._last_display = (self.iter, now)
        speed = f"{(self.iter - then) / (now - started):g} iter/s, {now - started:g}s/{self.param.display} iters"
        log.info(f"Iteration {self.iter} ({speed}), loss = {loss:g}")
        outputs = {name: to_numpy(result.blobs[name].float()) for name in self.net.outputs}
        for index, line in enumerate(output_lines(outputs, self.net.loss_weights)):
            log.info(f"    Train net output #{index}: {line}")
        if self.param.debug_info:
            for line in magnitudes(self.net):
                log.info(f"    {line}")

    def _check_losses(self, current: Pass | None = None) -> None:
        pending, self._unchecked = self._unchecked, []
        values = torch.cat([parts for _, _, parts in pending]).tolist() if pending else []
        for (iteration, node), value in zip(((at, node) for at, nodes, _ in pending for node in nodes), values):
            if not math.isfinite(value):
                problem = f"The loss of layer '{node.layer.name}' is {value} at iteration {iteration}"
                if current and iteration == self.iter and self.assembly.has_room_to_inspect:
                    self.net.adopt(current)
                    if blob := first_blob_not_finite(self.net):
                        problem += f"; the first blob that is not finite is '{blob}'"
                raise self._diverged(problem)

    def _diverged(self, problem: str) -> UserError:
        kept = f"The last good snapshot is {self.last_snapshot}." if self.last_snapshot else "No snapshot was written."
        return DivergenceError(f"{problem}. Lower base_lr in {self.origin}, or check the data and labels. {kept}")

    def _agreed_requests(self) -> set[Request]:
        """Those that any of the replicas has had."""
        agreed = set(compress(Request, self.replicas.most([request in self.requests for request in Request])))
        self.requests.update(agreed)
        return agreed

    def _serve_snapshot_request(self) -> None:
        if Request.SNAPSHOT in self._agreed_requests():
            self.requests.discard(Request.SNAPSHOT)
            self.snapshot()

    def test_all(self) -> list[Scores | None]:
        """One result per test net; None where a stop request cut it short."""
        return [self._test(index) for index in range(len(self.test_nets)) if Request.STOP not in self.requests]

    def _test(self, index: int) -> Scores | None:
        param, net = self.param, self.test_nets[index]
        log.info(f"Iteration {self.iter}, Testing net (#{index})")
        net.share_with(self.net)  # which may itself have borrowed weights since
        ap_version = param.ap_version if param.eval_type == "detection" else None
        before = [(layer.passes, layer.carried) for layer in net.graph.layers]
        batches, plan = self.test_batches[index], self.assembly.test_plans[index]

        def after_batch(number: int, result: Pass) -> bool:
            for callback in self.on_test_batch:
                callback(index, number, result)
            return Request.STOP not in self.requests

        scores = run_test(net, batches, ap_version, after_batch, self.inspectable, plan)
        if scores is None:
            for layer, position in zip(net.graph.layers, before):  # a resumed run tests again from the same place
                layer.passes, layer.carried = position
            log.info("Test interrupted.")
            return None
        if param.test_compute_loss:
            log.info(f"Test loss: {scores.loss:g}")
        for label, value in scores.by_class.items() if param.show_per_class_result else ():
            log.info(f"class{label}: {value:g}")
        for number, line in enumerate(output_lines(scores.outputs, net.loss_weights)):
            log.info(f"    Test net output #{number}: {line}")
        for tested in self.on_tested:
            tested(index, scores)
        return scores
