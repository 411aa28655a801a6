"""Run a trained net on images, folders or videos, and write JSON results and drawn pictures.

examples:
  %(prog)s yolov3 photo.jpg more_photos/ clip.mp4 --out found
  %(prog)s face_attributes group_photo.jpg --detector centernet_face
"""

import argparse
import json
import sys
from pathlib import Path

from caffe_nets import api
from caffe_nets.cli.common import add_model_arguments, picked
from caffe_nets.project import NetFiles


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT")
    parser.add_argument(
        "--threshold", type=float, metavar="S", help="default: 0.3 for most detectors; evaluate.py suggests one"
    )
    parser.add_argument("--detector", metavar="NET", help="the net that finds the faces or plates in whole photos")
    parser.add_argument("--gallery", type=Path, metavar="DIR", help="a folder per person, whose names faces are given")
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: runs/NAME/NAME_predictions")


def run(arguments: argparse.Namespace) -> None:
    out = arguments.out or NetFiles.find(arguments.net).results("predictions")
    options = picked(arguments, "net inputs weights size threshold detector gallery")
    found = api.predict(**options, out=out, say=None if arguments.json else print)
    if arguments.json:
        print(json.dumps(found))
    print(f"Wrote predictions.json and pictures to {out}", file=sys.stderr)
