"""Running a loss of cuda_layers/: its CPU loop from the built library, or its kernel through NVRTC."""

import ctypes
import functools
import importlib.util
from pathlib import Path
from typing import Any

import torch

from caffe_nets.errors import UserError

THREADS_PER_BLOCK = 256


def launch(name: str, arguments: ctypes.Structure, items: int, device: torch.device) -> None:
    """Call NAME_cpu(&arguments), or queue NAME_kernel(arguments) with one thread per item."""
    if device.type == "cpu":
        getattr(_cpu_library(), f"{name}_cpu")(ctypes.byref(arguments))
    elif items:
        if not importlib.util.find_spec("cuda"):
            raise UserError("The CUDA losses need cuda-bindings, of the CUDA version that PyTorch was built for.")
        from cuda.bindings import driver

        with torch.cuda.device(device):
            device_index = torch.cuda.current_device()
            # A context is current per thread, and autograd's thread launches the losses that are recomputed.
            _check_status(driver.cuCtxSetCurrent(_get_primary_context(device_index)))
            kernel = _load_kernel(name, device_index)
            stream = driver.CUstream(torch.cuda.current_stream().cuda_stream)
            pointers = (ctypes.c_void_p * 1)(ctypes.addressof(arguments))
            grid = (-(-items // THREADS_PER_BLOCK), 1, 1)
            block = (THREADS_PER_BLOCK, 1, 1)
            _check_status(driver.cuLaunchKernel(kernel, *grid, *block, 0, stream, ctypes.addressof(pointers), 0))


def _installed() -> Path:
    """The folder that CMakeLists.txt installs."""
    spec = importlib.util.find_spec("caffe_nets_kernels")
    for folder in (spec and spec.submodule_search_locations) or ():
        if Path(folder, "caffe_nets_cpu.so").exists():
            return Path(folder)
    raise UserError("The compiled losses are missing. Run `make install` or `pip install .` in the checkout.")


@functools.cache
def _cpu_library() -> ctypes.CDLL:
    return ctypes.CDLL(str(_installed() / "caffe_nets_cpu.so"))


def _check_status(result: tuple[Any, ...]) -> Any:
    """Return the value of a CUDA call, whose `result` starts with its status."""
    if int(result[0]):
        raise RuntimeError(f"CUDA call failed: {result[0]!r}")
    return result[-1]


def compile_kernel(name: str, capability: tuple[int, int]) -> bytes:
    """Compile NAME/NAME.cu for a compute `capability`, without a GPU.

    Returns a cubin if NVRTC supports that capability. Otherwise returns PTX for the highest supported capability
    below it, which the driver compiles when it loads the module.
    """
    from cuda.bindings import nvrtc

    architecture = 10 * capability[0] + capability[1]
    supported = _check_status(nvrtc.nvrtcGetSupportedArchs())
    virtual_architecture = max((number for number in supported if number < architecture), default=None)
    if architecture in supported or virtual_architecture is None:
        target = f"sm_{architecture}"
        get_size, get_image = nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN
    else:
        target = f"compute_{virtual_architecture}"
        get_size, get_image = nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX

    source = _installed() / name / f"{name}.cu"
    program = _check_status(nvrtc.nvrtcCreateProgram(source.read_bytes(), source.name.encode(), 0, [], []))
    try:
        options = [f"--gpu-architecture={target}".encode(), b"--include-path=" + bytes(source.parent)]
        if int(nvrtc.nvrtcCompileProgram(program, len(options), options)[0]):
            log_buffer = bytes(_check_status(nvrtc.nvrtcGetProgramLogSize(program)))
            nvrtc.nvrtcGetProgramLog(program, log_buffer)
            reason = log_buffer.rstrip(b"\0\n").decode()
            raise UserError(
                f"This PyTorch's NVRTC cannot compile {name} for compute capability "
                f"{capability[0]}.{capability[1]}: {reason}"
            )
        image = bytes(_check_status(get_size(program)))
        _check_status(get_image(program, image))
        return image
    finally:
        nvrtc.nvrtcDestroyProgram(program)


@functools.cache
def _get_primary_context(device_index: int) -> Any:
    """Return the CUDA context that PyTorch uses on that device."""
    from cuda.bindings import driver

    device = _check_status(driver.cuDeviceGet(device_index))
    return _check_status(driver.cuDevicePrimaryCtxRetain(device))


@functools.cache
def _load_kernel(name: str, device_index: int) -> Any:
    from cuda.bindings import driver

    image = compile_kernel(name, torch.cuda.get_device_capability(device_index))
    module = _check_status(driver.cuModuleLoadData(image))
    return _check_status(driver.cuModuleGetFunction(module, f"{name}_kernel".encode()))
