"""Score a trained net on labelled images, and picture its worst mistakes.

examples:
  %(prog)s yolov3
  %(prog)s yolov3 --data data/other_photos --split all --json
  %(prog)s face_recognition --data lfw --pairs pairs.txt --landmarks lfw_landmark.txt
  %(prog)s --model face.prototxt --weights face.caffemodel --data lfw --mean 127.5 --scale 1/128 --channels rgb
"""

import argparse
import json
import sys
from pathlib import Path

from caffe_nets import api
from caffe_nets.cli.common import add_label_arguments, add_model_arguments, get_read_arguments, picked
from caffe_nets.cli.preprocessing import add_preprocessing_arguments, stated_preprocessing
from caffe_nets.errors import UserError
from caffe_nets.project import NetFiles


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser, nargs="?")
    parser.add_argument(
        "--data", action="append", default=[], metavar="DIR", help="default: what the net was generated for"
    )
    parser.add_argument(
        "--split", choices=("val", "test", "train", "all"), help="default: val; all of a new folder that names no split"
    )
    parser.add_argument("--detector", metavar="NET", help="the net that finds the faces or plates in whole photos")
    parser.add_argument(
        "--threshold", type=float, metavar="S", help="for retail_checkout (default: the best on validation images)"
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: runs/NAME/NAME_evaluation")
    add_label_arguments(parser)
    group = parser.add_argument_group("embeddings of faces and people")
    group.add_argument("--pairs", metavar="F", help="in LFW's format (default: the data's pairs.txt, or else drawn)")
    group.add_argument(
        "--landmarks", action="append", default=[], metavar="F", help="default: the data's *landmark*.txt"
    )
    group.add_argument("--flip", action="store_true", help="add each mirror image's embedding")
    group = parser.add_argument_group("anyone's embedding, in place of NET")
    group.add_argument("--model", type=Path, metavar="F", help="its deploy prototxt; needs --weights and --data")
    add_preprocessing_arguments(group)
    group.add_argument("--blob", metavar="NAME", help="the embedding (default: the last layer's top)")


def run(arguments: argparse.Namespace) -> None:
    if bool(arguments.net) == bool(arguments.model):
        raise UserError("Name a net, or give --model for an embedding in a deploy file, but not both.")
    from caffe_nets.evaluation.families import save_report
    from caffe_nets.evaluation.output_files import prepare_report_directory

    options = picked(arguments, "weights data split detector pairs landmarks flip") | get_read_arguments(arguments)
    if arguments.model:
        _refuse(arguments, "size threshold label_format label_path names_file yolo_rows annotator", "a NET")
        if not (arguments.weights and arguments.data):
            raise UserError("--model needs --weights and --data.")
        options |= {"preprocessing": stated_preprocessing(arguments), "blob": arguments.blob}
        out = arguments.out or Path("runs", f"{arguments.model.stem}_evaluation")
        prepare_report_directory(out)
        report = api.evaluate_embedding(arguments.model, **options)
    else:
        _refuse(arguments, "mean scale channels blob", "--model")
        out = arguments.out or NetFiles.find(arguments.net).results("evaluation")
        prepare_report_directory(out)
        report = api.evaluate(arguments.net, **options, **picked(arguments, "size threshold"))
    print(json.dumps(report.result) if arguments.json else report.describe())
    save_report(report, out)
    print(f"Wrote the results and pictures to {out}", file=sys.stderr)


def _refuse(arguments: argparse.Namespace, flags: str, purpose: str) -> None:
    for flag, value in picked(arguments, flags).items():
        if value is not None:
            raise UserError(f"--{flag.replace('_', '-')} is only for {purpose}.")
