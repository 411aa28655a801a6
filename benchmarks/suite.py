"""The comparisons of caffe-nets with its peers, and their targets.

A comparison is a generator. It starts its workers and yields them; when it is resumed they are ready and the machine is
idle, and it takes its measurements one at a time. So the compilations of several comparisons can overlap.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
import workloads
from report import Report, Row
from runtimes import BVLC, OPENCV4, OUR_CAFFE, Measurement, Worker, build_plugin, time_caffe_train
from torch_training import select_dtype

from caffe_nets.engine.net import Net
from caffe_nets.proto.text import read_solver, to_text
from caffe_nets.sizes import parse_bytes, show_bytes

Comparison = Iterator[list[Worker]]
Entrants = dict[str, Callable[[], Measurement]]

OURS = "caffe-nets"
BVLC_CAFFE = "BVLC Caffe"
_POLL_SECONDS = 0.02

# By whether there is a GPU, and by net: the input's side and the batch.
_SHAPES = {
    False: {"centernet_face": (320, 8), "yolov3": (256, 4)},
    True: {"centernet_face": (640, 32), "yolov3": (416, 16)},
}
# By whether there is a GPU, the net and the measurement: the least ratio to each peer.
_TARGETS: dict[tuple[bool, str, str], dict[str, float]] = {
    (False, "centernet_face", "step"): {BVLC_CAFFE: 10, "tuned PyTorch": 1.5, "compiled PyTorch": 1.5},
    (False, "centernet_face", "end_to_end"): {"tuned PyTorch": 2, "compiled PyTorch": 2},
    (False, "yolov3", "step"): {BVLC_CAFFE: 4.5, "tuned PyTorch": 1},
    (True, "centernet_face", "step"): {"compiled PyTorch": 1.5},
    (True, "centernet_face", "end_to_end"): {"compiled PyTorch": 2},
    (True, "yolov3", "end_to_end"): {"tuned PyTorch": 2, "compiled PyTorch": 1.2},
}


@dataclass
class Settings:
    gpu: bool
    data: Path
    styles: list[str]  # of the PyTorch peer
    with_bvlc: bool
    rounds: int = 2
    memory: str = "16GB"
    memory_batch: int = 0  # 0 means 192 in a 16-bit precision, and 96 in float32
    shape: tuple[int, int] | None = None  # in place of each net's usual side and batch


@contextmanager
def track_gpu_usage() -> Iterator[list[int]]:
    """Yield a list of samples of how many more bytes of the card are in use than before, by the driver's count."""
    free_before = torch.cuda.mem_get_info()[0]
    samples = [0]
    finished = threading.Event()

    def poll() -> None:
        while not finished.wait(_POLL_SECONDS):
            samples.append(free_before - torch.cuda.mem_get_info()[0])

    thread = threading.Thread(target=poll)
    thread.start()
    try:
        yield samples
    finally:
        finished.set()
        thread.join()


class Suite:
    def __init__(self, settings: Settings, report: Report) -> None:
        self.settings = settings
        self.report = report
        self.gpu = settings.gpu
        # On a GPU the warm-up also uses up the 32 batches that the peer's loader has prefetched.
        self.timing: dict[str, Any] = {"gpu": True, "samples": 5, "warm_up": 2, "steps": 20}
        if not self.gpu:
            self.timing = {"gpu": False, "samples": 5, "warm_up": 3}

    def run_race(self, title: str, batch: int, entrants: Entrants, targets: dict[str, float], unit: str) -> None:
        """The entrants take turns, and the best round of each counts. Ratios are those of the first to each other."""
        key = "start_up" if unit == "s" else "seconds"
        best: dict[str, float] = {}
        for round_index in range(self.settings.rounds):
            for name, measure in entrants.items():
                is_repeatable = name in best and name != BVLC_CAFFE and not (self.gpu and "caffe train" in name)
                if round_index == 0 or is_repeatable:
                    with self.report.record_failure(f"{title}: {name}"):
                        best[name] = min(measure()[key], best.get(name, float("inf")))
        reference = best.get(next(iter(entrants)))
        for name, seconds in best.items():
            result = f"{seconds:.2f} s" if unit == "s" else f"{batch / seconds:,.1f} {unit}"
            if reference is None or name.startswith(OURS):
                self.report.add_row(Row(f"{title}: {name}", result))
            else:
                self.report.add_ratio(f"{title}: {name}", result, seconds / reference, targets.get(name))

    def write_solver(self, net: str, size: int, batch: int) -> Path:
        """On a GPU the step is compiled at once, as a long run's would be, and it logs every 20 steps."""
        path = workloads.generated(net, self.settings.data, size, batch, 160 if self.gpu else 10, net).solver
        if self.gpu:
            solver = read_solver(path)
            solver.display = 20
            solver.compile = solver.ALWAYS
            path.write_text(to_text(solver))
        return path

    def time_our_command(self, solver: Path) -> Measurement:
        return time_caffe_train(OUR_CAFFE, solver, 3, *(["-gpu", 0] if self.gpu else []))

    def compare_training(self, net: str) -> Comparison:
        size, batch = self.settings.shape or _SHAPES[self.gpu][net]
        data = self.settings.data
        solver = self.write_solver(net, size, batch)
        workers = {OURS: Worker("solver", solver_file=solver, **self.timing)}
        for style in self.settings.styles:
            arguments: dict[str, Any] = {"net": net, "style": style, "data": data, "size": size, "batch": batch}
            workers[f"{style} PyTorch"] = Worker("pytorch", **arguments, **self.timing)
        yield list(workers.values())

        step: Entrants = {name: partial(worker.measure, "step") for name, worker in workers.items()}
        end_to_end: Entrants = {name: partial(worker.measure, "end_to_end") for name, worker in workers.items()}
        if net == "centernet_face":
            end_to_end[f"{OURS}, caffe train"] = partial(self.time_our_command, solver)
        if self.settings.with_bvlc:
            stock = workloads.without_data(workloads.generated(net, data, size, batch, 3, "stock"), batch, 3)
            step[BVLC_CAFFE] = partial(time_caffe_train, BVLC / "bin/caffe", stock, 1)
            files = workloads.generated(net, data, size, batch, 3, "bvlc", target="bvlc")
            words = (BVLC / "bin/caffe", files.solver, 1, "-weights", files.initial_weights)
            end_to_end[BVLC_CAFFE] = partial(time_caffe_train, *words, LD_PRELOAD=build_plugin())
        for name, title, entrants in (("step", "step alone", step), ("end_to_end", "with loading", end_to_end)):
            targets = _TARGETS.get((self.gpu, net, name), {})
            self.run_race(f"{net}, {batch} x {size}, {title}", batch, entrants, targets, "images/s")

    def compare_stock_solvers(self) -> Comparison:
        yield []
        detector = workloads.generated("centernet_face", self.settings.data, 320, 8, 1, "stock")
        writers: dict[str, Callable[[int], Path]] = {
            "centernet_face's heads, 8 x 320": partial(workloads.without_data, detector, 8),
            "classifier, 8 x 224": partial(workloads.stock_classifier, 224, 8),
        }
        for title, write_solver in writers.items():
            entrants: Entrants = {
                OURS: partial(lambda write: self.time_our_command(write(10)), write_solver),
                BVLC_CAFFE: partial(lambda write: time_caffe_train(BVLC / "bin/caffe", write(4), 1), write_solver),
            }
            self.run_race(f"Stock float32 MobileNetV2, {title}", 8, entrants, {BVLC_CAFFE: 8}, "images/s")

    def compare_inference(self) -> Comparison:
        files = workloads.generated("centernet_face", self.settings.data, 640, 1, 1, "deployed")
        net = Net.read(files.deploy)
        for layer in net.graph.layers:
            if layer.type == "BatchNorm":
                layer.blobs[1].data = 1
                layer.blobs[2].data = 1
        net.save("deployed.caffemodel")
        arguments = {"deploy": files.deploy, "weights": "deployed.caffemodel", "size": 640}
        start = partial(Worker, "inference", **arguments, gpu=False, samples=20, warm_up=3)
        workers = {OURS: start(runtime=OURS), "OpenCV 4": start(python=OPENCV4 / "bin/python", runtime="opencv")}
        yield list(workers.values())
        entrants: Entrants = {name: worker.measure for name, worker in workers.items()}
        self.run_race("centernet_face at 640, float32 inference", 1, entrants, {"OpenCV 4": 1.5}, "images/s")

    def compare_start_up(self) -> Comparison:
        def time_peer(data: Path) -> Measurement:
            worker = Worker("pytorch_start_up", data=data, size=320, batch=8, gpu=self.gpu)
            try:
                return worker.measure()
            finally:
                worker.close()

        yield []
        for count in (10_000, 100_000):
            data = workloads.write_photos(Path(f"photos_{count}").resolve(), count)
            solver = workloads.generated("centernet_face", data, 320, 8, 1, "started").solver
            entrants: Entrants = {
                OURS: partial(self.time_our_command, solver),
                "tuned PyTorch": partial(time_peer, data),
            }
            self.run_race(f"Time to the first step, {count:,} images", 8, entrants, {}, "s")

    def compare_losses(self) -> Comparison:
        worker = Worker("losses", **self.timing)
        yield [worker]
        for loss in ("FocalLoss", "YoloLoss"):
            entrants: Entrants = {
                OURS: partial(worker.measure, f"{loss} {OURS}"),
                "eager PyTorch": partial(worker.measure, f"{loss} PyTorch"),
            }
            targets: dict[str, float] = {"eager PyTorch": 5} if self.gpu else {}
            self.run_race(f"{loss}, forward and backward", 1, entrants, targets, "calls/s")

    def compare_memory(self) -> Comparison:
        """The peer's largest batch is extrapolated from two peaks, so that it need not run out of memory."""
        settings = self.settings
        budget = parse_bytes(settings.memory)
        dtype = select_dtype(torch.device("cuda" if self.gpu else "cpu"))
        batch = settings.memory_batch or 384 // dtype.itemsize
        small_batch = max(batch // 24, 1)
        large_batch = 3 * small_batch
        generate = partial(workloads.generated, "centernet_face", settings.data, 640)
        solvers = [
            generate(large_batch, 4, "unlimited").solver,
            generate(batch, 4, "limited", memory=settings.memory).solver,
        ]
        workers = [Worker("solver_memory", solver_file=solver, gpu=self.gpu) for solver in solvers]
        workers += [
            Worker("pytorch_memory", data=settings.data, batch=n, gpu=self.gpu) for n in (small_batch, large_batch)
        ]
        yield workers

        unlimited, limited, small, large = map(self.measure_peak, workers)
        peak = limited["total_peak"]
        context = peak - limited["peak"]  # which the peer needs too
        peer_bytes_per_image = (large["peak"] - small["peak"]) / (large_batch - small_batch)
        peer_batch = int(large_batch + (budget - context - large["peak"]) / peer_bytes_per_image)
        slowdown = (limited["seconds"] / batch) / (unlimited["seconds"] / large_batch)

        title = f"centernet_face at 640 in {show_bytes(budget)}"
        report = self.report
        report.add_requirement(f"{title}: measured peak", show_bytes(peak), peak <= budget, "within the budget")
        is_accurate = abs(limited["predicted"] / peak - 1) <= 0.15
        report.add_requirement(f"{title}: predicted peak", show_bytes(limited["predicted"]), is_accurate, "within 15%")
        report.add_row(Row(f"{title}: one batch of {OURS}", f"{limited['batch']} images"))
        report.add_ratio(f"{title}: tuned PyTorch", f"{peer_batch} images", limited["batch"] / peer_batch, 3)
        report.add_row(
            Row(f"{title}: time per image, over a batch of {large_batch} without a budget", f"{slowdown:.2f}x")
        )

    def measure_peak(self, worker: Worker) -> Measurement:
        """Add `total_peak`, which on a GPU includes the CUDA context and all else that PyTorch does not count."""
        try:
            if not self.gpu:
                result = worker.measure()
                return result | {"total_peak": result["peak"]}
            with track_gpu_usage() as samples:
                result = worker.measure()
            return result | {"total_peak": max(samples)}
        finally:
            worker.close()

    def run_together(
        self, comparisons: dict[str, Comparison], wait_for_others: Callable[[], None] | None = None
    ) -> None:
        """Prepare all `comparisons` at once. Time them in turn, after `wait_for_others` has returned."""
        started: dict[str, list[Worker]] = {}
        for name, comparison in comparisons.items():
            with self.report.record_failure(name):
                started[name] = next(comparison)
        for workers in started.values():
            for worker in workers:
                worker.wait_until_ready()
        if wait_for_others:
            wait_for_others()
        for name, workers in started.items():
            with self.report.record_failure(name):
                next(comparisons[name], None)
            for worker in workers:
                worker.close()

    def create_comparisons(self, names: list[str]) -> dict[str, Comparison]:
        factories: dict[str, Callable[[], Comparison]] = {
            "centernet_face": partial(self.compare_training, "centernet_face"),
            "yolov3": partial(self.compare_training, "yolov3"),
            "stock": self.compare_stock_solvers,
            "inference": self.compare_inference,
            "start_up": self.compare_start_up,
            "losses": self.compare_losses,
            "memory": self.compare_memory,
        }
        return {name: factories[name]() for name in names}
