"""Draw a net, and tabulate its shapes, parameters, FLOPs and memory. It needs no weights and runs no Python layer.

examples:
  %(prog)s centernet_face
  %(prog)s deploy.prototxt --input data=1x3x480x640 --out net.svg
  %(prog)s train_val.prototxt --phase TRAIN --json
"""

import argparse
import json
import re
import sys

from caffe_nets import api
from caffe_nets.cli.common import warn
from caffe_nets.files import free_name


def _blob_shape(text: str) -> tuple[str, tuple[int, ...]]:
    if not (found := re.fullmatch(r"(.+)=([1-9]\d{0,9}(?:[xX,][1-9]\d{0,9})*)", text)):
        raise argparse.ArgumentTypeError(f"'{text}' is not a blob and its shape, such as data=1x3x224x224")
    return found[1], tuple(map(int, re.split("[xX,]", found[2])))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("net", metavar="NET|PROTOTXT")
    parser.add_argument("--out", metavar="F", help=".png, .svg or .pdf (default: net.png, or the next free name)")
    parser.add_argument("--phase", choices=("TEST", "TRAIN"), default="TEST", help="of a NET, TEST is its deploy file")
    parser.add_argument("--stage", action="append", default=[], metavar="NAME", help="for the net's include rules")
    shape = "of an input, or of the top of a data or Python layer; may be repeated"
    parser.add_argument("--input", type=_blob_shape, action="append", default=[], metavar="BLOB=NxCxHxW", help=shape)
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(arguments: argparse.Namespace) -> None:
    from caffe_nets.evaluation.net_table import as_text

    out = arguments.out or free_name("net.png")
    costs = api.draw_net(arguments.net, out, arguments.phase, dict(arguments.input), arguments.stage)
    print(json.dumps(costs.result) if arguments.json else as_text(costs))
    for note in costs.notes:
        warn(f"{note} Give the shapes of its tops with --input.")
    print(f"Wrote {out}", file=sys.stderr)
