"""The commands as functions. A user's mistake raises UserError. Each is imported when it is first used."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from caffe_nets.api.inspecting import draw_net, plot_log
    from caffe_nets.api.preparing import check_data, make_data, make_net
    from caffe_nets.api.scoring import eval_widerface, evaluate, evaluate_embedding, predict
    from caffe_nets.api.training import train
    from caffe_nets.convert.import_darknet import import_darknet
    from caffe_nets.convert.make_lmdb import make_lmdb
    from caffe_nets.data.preprocessing import Preprocessing
    from caffe_nets.errors import UserError
    from caffe_nets.export import export

_HOMES = {
    "draw_net": "api.inspecting",
    "plot_log": "api.inspecting",
    "make_data": "api.preparing",
    "make_net": "api.preparing",
    "eval_widerface": "api.scoring",
    "evaluate": "api.scoring",
    "evaluate_embedding": "api.scoring",
    "predict": "api.scoring",
    "train": "api.training",
    "check_data": "api.preparing",
    "import_darknet": "convert.import_darknet",
    "make_lmdb": "convert.make_lmdb",
    "Preprocessing": "data.preprocessing",
    "UserError": "errors",
    "export": "export",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(importlib.import_module(f"caffe_nets.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
