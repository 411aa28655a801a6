"""Write a trained net for a device, as a folded Caffe pair or as ONNX, and check it against its source.

examples:
  %(prog)s yolov3 --to caffe --out device/yolov3
  %(prog)s yolov3 --to onnx --nms --fold-input --size 640x384 --out device/yolov3
  %(prog)s --model ssd.prototxt --weights ssd.caffemodel --mean 127.5 --scale 1/127.5 --to onnx --out device/ssd
"""

import argparse
import json

from caffe_nets import api
from caffe_nets.cli.common import picked, warn
from caffe_nets.cli.preprocessing import add_preprocessing_arguments, stated_preprocessing

_PASSED_ON = "to out model weights size outputs end threshold fold_input feed dynamic_batch unroll keep image tolerance"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("net", nargs="?", metavar="NET", help="its name, or the folder that has its net.yaml")
    add("--to", type=str.lower, choices=("caffe", "onnx"), required=True)
    add("--out", required=True, metavar="DIR", help="only an earlier export in it is replaced")
    add("--weights", metavar="F", help="default: the net's last snapshot")
    add("--size", metavar="N|WxH", help="of the input (default: the deploy file's)")
    add("--fold-input", action="store_true", help="take pixels from 0 to 255, and normalise them inside")
    add("--feed", type=str.lower, choices=("bgr", "rgb"), help="the same, with the channels in this order")
    add("--image", metavar="F", help="the photo to check on, and the reference input (default: a validation image)")
    add("--tolerance", type=float, default=1e-4, metavar="T", help="relative to each output's range (default: 1e-4)")
    add("--json", action="store_true", help="print one JSON object")

    group = parser.add_argument_group("where it ends (default: NET at its heads, --model where the file does)")
    one = group.add_mutually_exclusive_group()
    for flag, end, meaning in (
        ("--heads", "heads", "at the raw heads, which the device decodes"),
        ("--decode", "decoded", "ONNX: at every box with its scores, or at a reader's labels"),
        ("--nms", "nms", "ONNX: at the detections"),
    ):
        one.add_argument(flag, dest="end", action="store_const", const=end, help=meaning)
    group.add_argument("--output", dest="outputs", action="append", default=[], metavar="BLOB", help="may be repeated")
    group.add_argument("--threshold", type=float, metavar="S", help="a detection's lowest score (default: the file's)")

    add = parser.add_argument_group("for one format").add_argument
    add("--dynamic-batch", action="store_true", help="ONNX: take any number of images")
    add("--unroll", action="store_true", help="Caffe: write each LSTM as plain layers, step by step")
    add("--keep", action="append", default=[], metavar="TYPE", help="Caffe: do not rewrite this fork's layer type")

    group = parser.add_argument_group("anyone's net, in place of NET")
    group.add_argument("--model", metavar="F", help="its deploy or training prototxt; needs --weights")
    add_preprocessing_arguments(group)


def run(arguments: argparse.Namespace) -> None:
    exported = api.export(arguments.net, preprocessing=stated_preprocessing(arguments), **picked(arguments, _PASSED_ON))
    print(json.dumps(exported.result) if arguments.json else exported.describe())
    for note in exported.notes:
        warn(note)
