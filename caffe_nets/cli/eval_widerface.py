"""Score a trained face detector, or any detector's prediction files, by the WIDER FACE protocol.

examples:
  %(prog)s
  %(prog)s --size original --flip --scales 0.5 1 1.5
  %(prog)s --predictions results/ --ground-truth data/widerface/eval_tools/ground_truth
"""

import argparse
import json
import sys
from pathlib import Path

from caffe_nets import api
from caffe_nets.cli.common import add_encoding_argument, picked
from caffe_nets.project import NetFiles


def add_arguments(parser: argparse.ArgumentParser) -> None:
    model = parser.add_argument_group("a model")
    model.add_argument("--net", help="its name, or its folder under prototxt/ (default: centernet_face)")
    model.add_argument("--weights", metavar="F", help="default: the net's newest snapshot")
    model.add_argument("--data", metavar="DIR", help="default: the data that the net was generated for")
    model.add_argument("--size", metavar="N|original", help="long side (default: the test net's)")
    model.add_argument("--scales", type=float, nargs="+", metavar="S", help="multiples of that size, merged by NMS")
    model.add_argument("--flip", action="store_true", default=None, help="also run the mirror image")
    model.add_argument("--peaks-only", action="store_true", default=None, help="heat-map maxima in place of NMS")
    add_encoding_argument(model)
    files = parser.add_argument_group("prediction files")
    files.add_argument("--predictions", metavar="DIR", help="a folder or tar archive of EVENT/IMAGE.txt")
    files.add_argument("--ground-truth", metavar="DIR", help="the folder of the .mat files (default: in --data)")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="for the plot and files (a model's default: runs/NAME/NAME_widerface)"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(arguments: argparse.Namespace) -> None:
    from caffe_nets.evaluation.output_files import prepare_report_directory
    from caffe_nets.evaluation.widerface import USUAL_NET

    out = arguments.out
    if not (out or arguments.predictions):
        out = NetFiles.find(arguments.net or USUAL_NET).results("widerface")
    if out:
        prepare_report_directory(out)
    options = picked(arguments, "net weights data size scales flip peaks_only predictions ground_truth encoding")
    report = api.eval_widerface(**options)
    print(json.dumps(report.result) if arguments.json else report.describe())
    if out:
        report.save(out, with_predictions=not arguments.predictions)
        print(f"Wrote the results to {out}", file=sys.stderr)
