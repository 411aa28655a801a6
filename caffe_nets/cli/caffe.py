"""Caffe's command line. Flags take one dash or two, and a space or '='.

examples:
  caffe train -solver solvers/centernet_face.prototxt
  caffe train -solver solver.prototxt -snapshot runs/net_iter_5000.solverstate
  caffe test -model train_val.prototxt -weights net.caffemodel -iterations 100
  caffe time -model deploy.prototxt -phase TEST
  caffe device_query -gpu 0
"""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence
from typing import Any

from caffe_nets import __version__, allocator
from caffe_nets.cli.common import new_parser, positive
from caffe_nets.errors import UserError
from caffe_nets.exits import reporting_errors
from caffe_nets.garbage_collection import pause_garbage_collection
from caffe_nets.log import log_to_folder, set_glog_level
from caffe_nets.sizes import parse_bytes

_REQUIRED = {"train": ["solver"], "test": ["model", "weights"], "time": ["model"], "device_query": []}
_EFFECTS = ("stop", "snapshot", "none")
_GLOG_SWITCHES = ("logtostderr", "alsologtostderr", "colorlogtostderr")  # the log always goes there


def _listed(text: str) -> list[str]:
    return [item for item in text.split(",") if item]


def _parser() -> argparse.ArgumentParser:
    parser = new_parser("caffe", __doc__)
    parser.add_argument("command", choices=list(_REQUIRED))

    def flag(name: str, help: str, **options: Any) -> None:
        parser.add_argument(f"-{name}", f"--{name}", help=help, **options)

    flag("solver", "train: the solver prototxt", metavar="FILE")
    flag("snapshot", "train: a .solverstate to resume, or 'latest' for the last one, if any", metavar="FILE")
    flag("weights", "train, test: weights to load, separated by commas", type=_listed, default=[], metavar="FILES")
    flag("model", "test, time: the net prototxt", metavar="FILE")
    flag("iterations", "test, time: how many batches (default: 50)", type=positive, metavar="N")
    flag("phase", "time: the phase (default: TRAIN)", choices=("TRAIN", "TEST"), default="TRAIN")
    flag("level", "the net's level", type=int, metavar="N")
    flag("stage", "the net's stages, separated by commas", type=_listed, default=[], metavar="NAMES")
    flag("gpu", "GPU numbers separated by commas, or 'all'", default="", metavar="IDS")
    flag("memory", "train: the most to use, such as 16GB (default: the solver's, or what is free)", metavar="SIZE")
    flag("sigint_effect", "train: on Ctrl-C (default: stop)", choices=_EFFECTS, default="stop")
    flag("sighup_effect", "train: on SIGHUP (default: snapshot)", choices=_EFFECTS, default="snapshot")
    flag("layers", "Python modules that register layer types", type=_listed, default=[], metavar="MODULES")
    flag("log_dir", "also write the log into this folder", default=os.environ.get("GLOG_log_dir"), metavar="DIR")
    flag("minloglevel", "1 hides all but warnings", type=int, metavar="N")
    flag("version", "print the version", action="version", version=f"caffe-nets {__version__}")
    parser.add_argument("-help", action="help", help=argparse.SUPPRESS)
    for name in ("v", "stderrthreshold", "logbufsecs"):
        flag(name, argparse.SUPPRESS)
    return parser


def _run(arguments: argparse.Namespace) -> None:
    for name in _REQUIRED[arguments.command]:
        if not getattr(arguments, name):
            raise UserError(f"caffe {arguments.command} needs -{name} FILE.")
    if arguments.memory:
        parse_bytes(arguments.memory)
    if arguments.minloglevel is not None:
        set_glog_level(arguments.minloglevel)
    if arguments.log_dir:
        log_to_folder(arguments.log_dir)
    sys.path.append(os.curdir)  # last, so that it hides nothing: modules of layers are often beside the net
    for module in arguments.layers:
        try:
            importlib.import_module(module)
        except ModuleNotFoundError as error:
            raise UserError(f"-layers: {error}. Is its folder on PYTHONPATH?") from None
    with pause_garbage_collection():
        commands = importlib.import_module("caffe_nets.cli.caffe_commands")
    getattr(commands, arguments.command)(arguments)


def main(words: Sequence[str] | None = None) -> None:
    given = sys.argv[1:] if words is None else words
    if words is None and given[:1] == ["train"] and "torch" not in sys.modules:
        allocator.restart_without_thread_cache()
    kept = [
        word
        for word in given
        if not (word.startswith("-") and word.lstrip("-").split("=")[0].removeprefix("no") in _GLOG_SWITCHES)
    ]
    reporting_errors(lambda: _run(_parser().parse_args(kept)))
