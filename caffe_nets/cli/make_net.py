"""Write a net's train, test and deploy prototxts, its net.yaml and its solver.

example:
  %(prog)s centernet_face --data data/widerface --size 320 --batch 16 --iters 2000
"""

import argparse
import shlex

from caffe_nets import api
from caffe_nets.builders.backbones import BACKBONES
from caffe_nets.cli.common import add_read_arguments, get_read_arguments, positive, warn
from caffe_nets.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("net", nargs="?", metavar="NET")
    parser.add_argument("--list", action="store_true", help="list the nets")
    parser.add_argument("--data", action="append", metavar="DIR", help="a data set; may be repeated")
    add_read_arguments(parser)
    parser.add_argument("--name", help="what the files and runs are called (default: NET)")
    parser.add_argument("--out", default=".", metavar="DIR", help="where prototxt/, solvers/ and runs/ go")
    parser.add_argument("--size", metavar="N|WxH", help="the input size")
    parser.add_argument("--batch", type=positive, metavar="N")
    parser.add_argument(
        "--iters", type=positive, metavar="N", help="the whole schedule is scaled to this (default: by the data)"
    )
    parser.add_argument(
        "--intensity-range",
        type=int,
        nargs=2,
        metavar=("LOW", "HIGH"),
        help="the values of 16-bit images that map to 0 and 255 (default: from the training images)",
    )
    parser.add_argument("--backbone", metavar="B", help=", ".join(BACKBONES))
    start = parser.add_mutually_exclusive_group()
    start.add_argument("--weights", metavar="F", help="start from these weights")
    start.add_argument("--no-pretrained", action="store_true", help="start from random weights, not ImageNet's")
    parser.add_argument(
        "--memory", metavar="SIZE", help="the most that training may use; picks a batch if none is given"
    )
    parser.add_argument("--target", choices=("caffe-nets", "bvlc"), help="bvlc: for BVLC Caffe with the plug-in")
    parser.add_argument("--config", metavar="FILE.yaml", help="options as in net.yaml; flags override them")
    parser.add_argument("--force", action="store_true", help="replace files that were edited by hand")


def run(arguments: argparse.Namespace) -> None:
    from caffe_nets.builders import builders

    if arguments.list:
        for builder in builders.values():
            print(f"{builder.name:20}{builder.summary}")
        return
    if not arguments.net:
        raise UserError(f"Name a net: {', '.join(builders)}.")
    flags = ("data", "size", "batch", "iters", "backbone", "weights", "memory", "target", "config", "intensity_range")
    options = {flag: value for flag in flags if (value := getattr(arguments, flag)) is not None}
    options |= get_read_arguments(arguments)
    if arguments.no_pretrained:
        options |= {"pretrained": False, "weights": ""}
    generated = api.make_net(arguments.net, arguments.out, arguments.name, arguments.force, **options)
    for note in generated.notes:
        warn(note)
    files = generated.files
    for path in (*generated.messages, files.description):
        print(f"Wrote {path}")
    if generated.options.target == "bvlc":
        from caffe_nets.bridge.project import train_command

        print(f"Wrote {files.initial_weights}\nTrain with: {train_command(files)}")
        print("Add -gpu 0 to that for a GPU.")
    else:
        print(f"Train with: caffe train -solver {shlex.quote(str(files.solver))}")
