"""How much memory a device has, how much this process uses, and holding it to a limit."""

import os
from collections.abc import Sequence

import psutil
import torch

from caffe_nets import allocator
from caffe_nets.engine.memory import cgroups

Blocks = list[float]  # the sizes of the tensors that a step allocates

_PIECES = 8
_CUDA_OVERHEAD = 600 * 10**6  # the context and the libraries' kernels, which PyTorch's allocator does not count


def _get_mapped_database_bytes(process: psutil.Process) -> int:
    if not psutil.LINUX:
        return 0
    return sum(region.rss for region in process.memory_maps() if region.path.endswith((".mdb", ".mdb (deleted)")))


class ResidentMeter:
    """Resident memory without the pages of mapped LMDBs, which the kernel reclaims on demand."""

    def __init__(self) -> None:
        self._process = psutil.Process()
        # Listing the mappings is too slow for every step, so later growth of file-backed memory counts as an LMDB's.
        self._other_file_bytes: int | None = None
        if database_bytes := _get_mapped_database_bytes(self._process):
            self._other_file_bytes = max(self._process.memory_info().shared - database_bytes, 0)

    def get_used_bytes(self) -> int:
        info = self._process.memory_info()
        if self._other_file_bytes is None:
            return info.rss
        return info.rss - max(info.shared - self._other_file_bytes, 0)


def in_use(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.memory_allocated(device) + _CUDA_OVERHEAD
    allocator.release()
    return ResidentMeter().get_used_bytes()


def free(device: torch.device) -> int:
    """What this process could still take. Processes that train together on one machine share its memory."""
    if device.type == "cuda":
        unused = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + unused
    available = psutil.virtual_memory().available
    if (cgroup_bytes := cgroups.get_available_bytes()) is not None:
        available = min(available, cgroup_bytes)
    return available // int(os.environ.get("LOCAL_WORLD_SIZE", "1"))


def cap_gpu(device: torch.device, budget: int) -> None:
    """PyTorch then gives back cached blocks, and cuDNN picks leaner algorithms, before going over."""
    share = (budget - _CUDA_OVERHEAD) / torch.cuda.get_device_properties(device).total_memory
    torch.cuda.set_per_process_memory_fraction(min(share, 1.0), device)


class Ceiling:
    """Freed tensors stay resident, since reusing them is fast, until the next step could take the process too high."""

    def __init__(self, limit: float, allocations: Sequence[tuple[Blocks, Blocks]], scale: float) -> None:
        self.limit = limit
        self._meter = ResidentMeter()
        self.allocations = [[[int(scale * size) for size in sizes] for sizes in both] for both in allocations]

    def __call__(self, step: int, backward: bool) -> None:
        used = self._meter.get_used_bytes()
        sizes = self.allocations[step][backward] * 2  # an operator may hold a temporary copy of each tensor
        if used + sum(sizes) <= self.limit:
            return
        pieces = [size // _PIECES for size in sizes] * _PIECES  # which would go into other, smaller holes
        if used + max(allocator.growth(sizes), allocator.growth(pieces)) > self.limit:
            allocator.release()
            allocator.reserve(used - self._meter.get_used_bytes())
