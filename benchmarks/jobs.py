"""One runtime on one workload. A job prepares it, and returns the measurements that the parent may ask for by name.

The process prints one line when it is ready, and then one line of JSON for each name on its standard input.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from runtimes import Measurement, read_resident_peak

STARTED = time.perf_counter()
_HEAP_BYTES = 8e9  # address space in huge pages; it becomes resident only when it is used

Measurements = dict[str, Callable[[], Measurement]]


def time_steps(run: Callable[[int], object], gpu: bool, samples: int, warm_up: int, steps: int = 1) -> Measurement:
    """Return the median time of a step over `samples` calls of `run(steps)`, which follow `warm_up` untimed calls."""
    ends = []
    for _ in range(warm_up + samples):
        run(steps)
        if gpu:
            sys.modules["torch"].cuda.synchronize()
        ends.append(time.perf_counter())
    durations = [end - start for start, end in pairwise(ends[warm_up - 1 :])]
    return {"seconds": statistics.median(durations) / steps, "start_up": ends[0] - STARTED}


def repeat_call(function: Callable[[], object], count: int) -> None:
    for _ in range(count):
        function()


def tune_allocator() -> None:
    """Give a PyTorch peer the allocator settings that a caffe-nets solver gives itself."""
    from caffe_nets import allocator

    allocator.restart_without_thread_cache()
    allocator.keep_freed_memory()
    allocator.seed_small_holes(_HEAP_BYTES / 4)
    allocator.reserve(_HEAP_BYTES)


def prepare_pytorch(net: str, style: str, data: str, size: int, batch: int, **timing: Any) -> Measurements:
    if not timing["gpu"]:
        tune_allocator()
    from torch_training import Trainer

    trainer = Trainer(net, style, Path(data), size, batch, timing["gpu"])
    repeat_call(trainer.step_on_cached_batch, 4)
    return {
        "step": partial(time_steps, partial(repeat_call, trainer.step_on_cached_batch), **timing),
        "end_to_end": partial(time_steps, partial(repeat_call, trainer.step_on_next_batch), **timing),
    }


def prepare_pytorch_start_up(data: str, size: int, batch: int, gpu: bool) -> Measurements:
    from torch_training import Trainer

    trainer = Trainer("centernet_face", "tuned", Path(data), size, batch, gpu)
    result = time_steps(partial(repeat_call, trainer.step_on_next_batch), gpu, samples=1, warm_up=1)
    return {"step": lambda: result}


def prepare_pytorch_memory(data: str, batch: int, gpu: bool) -> Measurements:
    """The allocator keeps its default settings, which give the lowest peak."""
    import torch
    from torch_training import Trainer

    def measure() -> Measurement:
        trainer = Trainer("centernet_face", "tuned", Path(data), 640, batch, gpu)
        torch.backends.cudnn.benchmark = False  # its trial workspaces would count towards the peak
        repeat_call(trainer.step_on_cached_batch if gpu else trainer.step_on_next_batch, 2)
        return {"peak": torch.cuda.max_memory_allocated() if gpu else read_resident_peak()}

    return {"step": measure}


def load_solver(solver_file: str, gpu: bool) -> Any:
    import caffe

    (caffe.set_mode_gpu if gpu else caffe.set_mode_cpu)()
    solver = caffe.get_solver(solver_file)
    solver.param.display = 0
    return solver


def time_without_loading(solver: Any, **timing: Any) -> Measurement:
    """Time `solver.step` on one normalized batch that stays on the device, as the peers' cached batch does."""
    data_layer = solver.net.graph.layers[0]
    tops = data_layer.forward()
    data_layer.forward = lambda: tops
    try:
        return time_steps(solver.step, **timing)
    finally:
        del data_layer.forward


def prepare_solver(solver_file: str, **timing: Any) -> Measurements:
    """With the default process settings of a Python program."""
    solver = load_solver(solver_file, timing["gpu"])
    solver.step(5)
    if solver.param.compile == solver.param.ALWAYS and not solver.gradients.compiled:
        raise RuntimeError(f"{solver_file} asks for a compiled step, but it runs uncompiled.")
    return {
        "step": partial(time_without_loading, solver, **timing),
        "end_to_end": partial(time_steps, solver.step, **timing),
    }


def prepare_solver_memory(solver_file: str, gpu: bool) -> Measurements:
    """Nothing is allocated before the measurement, so that the parent can read the card's usage around it."""
    from caffe_nets import allocator

    allocator.restart_without_thread_cache()
    import torch

    def measure() -> Measurement:
        solver = load_solver(solver_file, gpu)
        solver.inspectable = False  # as in `caffe train`
        result = time_steps(solver.step, gpu, samples=3 if gpu else 1, warm_up=2 if gpu else 1)
        return result | {
            "peak": torch.cuda.max_memory_reserved() if gpu else read_resident_peak(),
            "predicted": solver.assembly.peak,
            "batch": solver.assembly.estimate.batch,
        }

    return {"step": measure}


def prepare_inference(runtime: str, deploy: str, weights: str, size: int, **timing: Any) -> Measurements:
    import numpy as np

    image = np.random.default_rng(0).normal(size=(1, 3, size, size)).astype(np.float32)
    if runtime == "opencv":
        import cv2

        dnn = cv2.dnn.readNet(weights, deploy)

        def forward() -> None:
            dnn.setInput(image)
            dnn.forward(dnn.getUnconnectedOutLayersNames())

    else:
        import caffe

        net = caffe.Net(deploy, weights, caffe.TEST)

        def forward() -> None:
            net.forward(data=image)

    return {"step": partial(time_steps, partial(repeat_call, forward), **timing)}


def prepare_losses(**timing: Any) -> Measurements:
    """Forward and backward, on what a batch of 16 gives: the heat map at 640, and the finest YOLO head at 416."""
    tune_allocator()
    import torch
    import torch_losses

    from caffe_nets.kernels.focal_loss import focal_loss
    from caffe_nets.kernels.yolo_loss import yolo_loss
    from caffe_nets.proto import pb

    # Only while the inputs are created: a default device adds a Python dispatch to every operator that is timed.
    with torch.device("cuda" if timing["gpu"] else "cpu") as device:
        anchors = torch_losses.ANCHORS.to(device)
        logits = torch.randn(16, 1, 160, 160, requires_grad=True)
        head = torch.randn(16, 18, 52, 52, requires_grad=True)
        heat = (torch.rand(logits.shape) ** 8 * 1.01).clamp(max=1)
        boxes = torch.rand(16, 32, 4) * 30 + 5
        boxes[..., :2] *= 11
        corners = (boxes[..., :2] + sign * boxes[..., 2:] / 2 for sign in (-1, 1))
        labels = torch.cat([torch.zeros(16, 32, 2), *corners], 2)
        tables = [anchors.flatten(), torch.arange(6.0, 9), torch.ones(1)]
    giou = pb.YoloLossParameter(box_loss="GIOU")
    losses = {
        "FocalLoss caffe-nets": (logits, lambda: torch.div(*focal_loss(logits, heat, None, pb.FocalLossParameter()))),
        "FocalLoss PyTorch": (logits, lambda: torch_losses.compute_focal_loss(logits, heat)),
        "YoloLoss caffe-nets": (head, lambda: yolo_loss(head, labels, tables, 8, giou, False) / len(head)),
        "YoloLoss PyTorch": (head, lambda: torch_losses.compute_yolo_head_loss(head, boxes, anchors, 2)),
    }

    def measure(inputs: torch.Tensor, compute_loss: Callable[[], torch.Tensor]) -> Measurement:
        return time_steps(partial(repeat_call, lambda: torch.autograd.grad(compute_loss(), inputs)), **timing)

    return {name: partial(measure, *loss) for name, loss in losses.items()}


def main() -> None:
    measurements = globals()[f"prepare_{sys.argv[1]}"](**json.loads(sys.argv[2]))
    print("ready", flush=True)
    for line in sys.stdin:
        print(json.dumps(measurements[line.strip()]()), flush=True)


if __name__ == "__main__":
    main()
