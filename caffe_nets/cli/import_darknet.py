"""Turn a Darknet .cfg and .weights into deploy.prototxt and deploy.caffemodel, in Caffe 1.0 layers.

The input is RGB divided by 255. Weights of a backbone alone give a net that ends where they do.

examples:
  %(prog)s yolov3-tiny.cfg yolov3-tiny.weights --names coco.names --out models/tiny
  %(prog)s yolov3.cfg darknet53.conv.74 --out models/darknet53
"""

import argparse
import shlex
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("cfg", metavar="CFG")
    parser.add_argument("weights", nargs="?", metavar="WEIGHTS", help="without them, only the prototxts are written")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--names", metavar="FILE", help="the classes, one per line")
    parser.add_argument("--force", action="store_true", help="replace an earlier import")


def run(arguments: argparse.Namespace) -> None:
    from caffe_nets.convert.import_darknet import import_darknet

    translation = import_darknet(arguments.cfg, arguments.weights, arguments.out, arguments.names, arguments.force)
    part = "" if translation.whole else ", which is as far as the weights go,"
    print(f"Wrote {len(translation.maps)} Darknet layers{part} to {arguments.out}")
    if arguments.weights and (arguments.out / "test.prototxt").exists():
        print(f"Try it with: caffe-nets predict {shlex.quote(str(arguments.out))} PHOTO")
