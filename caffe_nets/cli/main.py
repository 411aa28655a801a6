"""Generate, train, evaluate and export Caffe models. Training itself is the `caffe` command.

example:
  caffe-nets make-net centernet_face --data data/widerface
"""

import importlib
import sys
from collections.abc import Sequence

from caffe_nets import __version__
from caffe_nets.cli.common import new_parser
from caffe_nets.exits import reporting_errors

COMMANDS = {
    "make-net": "write a net's prototxts and solver",
    "make-data": "write a synthetic data set for a net",
    "check-data": "report on a data set and its problems",
    "make-lmdb": "write an LMDB, HDF5 files or a mean file",
    "import-darknet": "turn a Darknet net into a Caffe one",
    "evaluate": "score a trained net on labelled images",
    "predict": "run a trained net on images or video",
    "export": "write a checked Caffe or ONNX model for a device",
    "checkout": "build retail scenes, and run and score the checkout experiments",
    "plot-log": "draw the curves of a training log",
    "draw-net": "draw a net, and tabulate its shapes and costs",
    "eval-widerface": "score a face detector on WIDER FACE",
    "demo": "train and score a face detector on synthetic data",
}


def run(command: str, arguments: Sequence[str] | None = None, prog: str | None = None) -> None:
    """Each command is a module with `add_arguments` and `run`."""
    module = importlib.import_module(f"caffe_nets.cli.{command.replace('-', '_')}")
    parser = new_parser(prog or sys.argv[0], module.__doc__)
    module.add_arguments(parser)
    reporting_errors(lambda: module.run(parser.parse_args(arguments)))


def main() -> None:
    parser = new_parser("caffe-nets", __doc__)
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    command = parser.parse_args(sys.argv[1:2]).command
    run(command, sys.argv[2:], f"caffe-nets {command}")
