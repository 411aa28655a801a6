"""The files and versions that a run used."""

import platform
from pathlib import Path

import cv2
import numpy as np
import torch
from google import protobuf

from caffe_nets import __version__
from caffe_nets.engine.runtime import device_name, dtype_name
from caffe_nets.engine.solver import Solver
from caffe_nets.files import free_name, read_bytes, write_bytes
from caffe_nets.project import NetFiles

VERSIONS = "versions.txt"  # written first, so that it marks a folder as a record


def sources_of(solver: Solver, solver_text: str) -> dict[str, bytes]:
    """By the names under which they are kept."""
    beside = NetFiles(Path(), "run", Path(solver.net.origin).parent)
    tests = [beside.test.with_stem("test" + f"_{n}" * bool(n)) for n in range(len(solver.test_nets))]
    origins = {
        path.name: Path(net.origin)
        for path, net in zip([beside.train, *tests], solver.nets)
        if net.origin != solver.origin  # or it is written in the solver
    }
    if beside.description.is_file():
        origins |= {path.name: path for path in (beside.deploy, beside.description)}
    files = {name: read_bytes(origin) for name, origin in origins.items() if origin.is_file()}
    return {VERSIONS: _versions(solver).encode(), "solver.prototxt": solver_text.encode(), **files}


def keep_sources(sources: dict[str, bytes], folder: Path, iteration: int) -> None:
    """Those of a resumed run go into a folder of their own, if they differ from the last."""
    marks = [*folder.glob(VERSIONS), *folder.glob(f"from_iter_*/{VERSIONS}")]
    if marks:
        last = max(marks, key=lambda path: path.stat().st_mtime_ns).parent
        if all((last / name).is_file() and read_bytes(last / name) == content for name, content in sources.items()):
            return
        folder = free_name(folder / f"from_iter_{iteration}")
    for name, content in sources.items():
        write_bytes(folder / name, content)


def _versions(solver: Solver) -> str:
    facts = {
        "caffe-nets": __version__,
        "Python": platform.python_version(),
        "PyTorch": torch.__version__,
        "CUDA": torch.version.cuda or "none",
        "NumPy": np.__version__,
        "OpenCV": cv2.__version__,
        "protobuf": protobuf.__version__,
        "system": f"{platform.system()} {platform.release()} {platform.machine()}",
        "device": device_name(solver.device),
        "processes": solver.replicas.count,
        "activations": dtype_name(solver.dtype),
        "seed": solver.seed,
    }
    return "".join(f"{name}: {value}\n" for name, value in facts.items())
