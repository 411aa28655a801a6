"""Settings of the whole process: the device, the seed, the precision and the allocator."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch

from caffe_nets import allocator
from caffe_nets.errors import UserError
from caffe_nets.files import get_cache_directory
from caffe_nets.layers.base import CPU
from caffe_nets.log import log
from caffe_nets.proto import pb


@dataclass
class _Defaults:
    use_gpu: bool | None = None  # None until a program has chosen
    gpu: int = 0
    seed: int | None = None
    seeds_drawn: int = 0


_defaults = _Defaults()


def set_mode_cpu() -> None:
    _defaults.use_gpu = False


def set_mode_gpu() -> None:
    """Without a GPU this warns, and nets run on the CPU."""
    _defaults.use_gpu = True
    gpu_if_present(0)


def set_device(index: int) -> None:
    _defaults.gpu = gpu(index).index if torch.cuda.is_available() else 0


def set_random_seed(seed: int) -> None:
    """Makes the nets and solvers that are built from now on repeatable."""
    _defaults.seed, _defaults.seeds_drawn = seed, 0


def new_seed() -> int:
    if _defaults.seed is None:
        return secrets.randbits(32)
    _defaults.seeds_drawn += 1
    return _defaults.seed % 2**32 + ((_defaults.seeds_drawn - 1) << 32)


def gpu(index: int) -> torch.device:
    if not 0 <= index < (count := torch.cuda.device_count()):
        raise UserError(f"There is no GPU {index}: PyTorch {torch.__version__} sees {count}.")
    return torch.device("cuda", index)


def gpu_if_present(index: int) -> torch.device:
    if torch.cuda.is_available():
        return gpu(index)
    log.warning("PyTorch sees no GPU, so the CPU is used.")
    return CPU


def gpu_was_chosen() -> bool:
    return bool(_defaults.use_gpu) and torch.cuda.is_available()


def best_device() -> torch.device:
    return gpu(0) if torch.cuda.is_available() else CPU


def default_device(solver: pb.SolverParameter | None = None) -> torch.device:
    """What the program chose; failing that, what the solver file says in so many words."""
    if _defaults.use_gpu is None and solver and solver.HasField("solver_mode") and solver.solver_mode == solver.GPU:
        return gpu_if_present(solver.device_id)
    return gpu(_defaults.gpu) if gpu_was_chosen() else CPU


def training_dtype(precision: int, device: torch.device) -> torch.dtype:
    Solver = pb.SolverParameter
    if precision != Solver.MIXED:
        fixed = {Solver.FLOAT32: torch.float32, Solver.BFLOAT16: torch.bfloat16, Solver.FLOAT16: torch.float16}
        return fixed[precision]  # type: ignore[index]
    if device.type == "cpu":
        return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
    major = torch.cuda.get_device_capability(device)[0]
    return torch.bfloat16 if major >= 8 else torch.float16 if major == 7 else torch.float32


@contextmanager
def tuned_kernels(wanted: bool) -> Iterator[None]:
    """Let cuDNN time its algorithms, which pays only where shapes repeat, as they do in training."""
    before = torch.backends.cudnn.benchmark
    torch.backends.cudnn.benchmark = before or wanted
    try:
        yield
    finally:
        torch.backends.cudnn.benchmark = before


def _require_ieee_float32() -> None:
    """Disable TF32 and bfloat16 arithmetic on float32 tensors, whatever the program has set before.

    An operator's own setting overrides the global one. PyTorch's older flags are set too, because reading them
    raises an error when they disagree with the per-operator settings.
    """
    backends: Any = torch.backends
    torch.set_float32_matmul_precision("highest")
    backends.cudnn.allow_tf32 = False
    for operator in (backends.cudnn.conv, backends.cudnn.rnn, backends.mkldnn.conv, backends.mkldnn.rnn):
        operator.fp32_precision = "ieee"


def prepare(device_type: str) -> None:
    _require_ieee_float32()
    if device_type == "cuda":
        # By default compiled steps are kept among temporary files, which a restart clears.
        cache = get_cache_directory() / "compiled"
        os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", str(cache))
    else:
        allocator.keep_freed_memory()


def device_name(device: torch.device) -> str:
    return "the CPU" if device.type == "cpu" else f"GPU {device.index} ({torch.cuda.get_device_name(device)})"


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")
