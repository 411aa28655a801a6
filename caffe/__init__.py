"""pycaffe's names, mapped onto caffe_nets. PyTorch is imported only when a net is to be run."""

import importlib
from typing import Any

from caffe_nets import log as _log
from caffe_nets.netspec import L as layers
from caffe_nets.netspec import NetSpec, to_proto
from caffe_nets.netspec import P as params
from caffe_nets.proto import catalog as _catalog
from caffe_nets.proto.caffe_pb2 import TEST, TRAIN

__version__ = "1.0.0"  # of the API

_SOLVERS = ("SGDSolver", "NesterovSolver", "AdaGradSolver", "RMSPropSolver", "AdaDeltaSolver", "AdamSolver")
_SETTINGS = ("set_mode_cpu", "set_mode_gpu", "set_device", "set_random_seed")
_HOMES = {
    "Net": "caffe.pycaffe",
    "Layer": "caffe.pycaffe",
    "Classifier": "caffe.classifier",
    **dict.fromkeys(("Solver", "get_solver", *_SOLVERS), "caffe.solvers"),
    **dict.fromkeys(_SETTINGS, "caffe_nets.engine.runtime"),
}
_MODULES = ("io", "proto", "net_spec", "coord_map", "pycaffe", "classifier")

__all__ = ["TEST", "TRAIN", "NetSpec", "init_log", "layer_type_list", "layers", "log", "params", "to_proto"]
__all__ += [*_HOMES, "io"]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f"caffe.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'caffe' has no attribute '{name}'")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES, *_MODULES})


def layer_type_list() -> list[str]:
    return sorted(_catalog.known_types)


def init_log(level: int = 0, stderr: bool = True) -> None:
    _log.set_glog_level(level)


def log(message: str) -> None:
    _log.log.info(message)
