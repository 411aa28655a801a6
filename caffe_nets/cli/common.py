"""What all commands share."""

import argparse
import sys
from typing import Any

LABEL_FLAGS = ("encoding", "label_format", "label_path", "names_file", "yolo_rows", "annotator")
READ_FLAGS = ("train_data", "val_data", "groups_file", *LABEL_FLAGS)  # fields of ReadOptions


def new_parser(prog: str, doc: str | None) -> argparse.ArgumentParser:
    """A command's docstring is its help: a summary, then an example."""
    summary, _, example = (doc or "").partition("\n\n")
    formatter = argparse.RawDescriptionHelpFormatter
    return argparse.ArgumentParser(
        prog, description=summary, epilog=example, formatter_class=formatter, allow_abbrev=False
    )


def positive(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 2**31:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def add_model_arguments(parser: argparse.ArgumentParser, nargs: str | None = None) -> None:
    parser.add_argument("net", nargs=nargs, metavar="NET", help="its name, or the folder that has its net.yaml")
    parser.add_argument("--weights", metavar="F", help="default: the net's last snapshot")
    parser.add_argument("--size", metavar="N|original", help="long side (default: as in the test net)")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def picked(arguments: argparse.Namespace, names: str) -> dict[str, Any]:
    """The flags of these names, as keyword arguments."""
    return {name: getattr(arguments, name) for name in names.split()}


def add_read_arguments(parser: argparse.ArgumentParser) -> None:
    """Add a flag for each of READ_FLAGS."""
    for flag, split in (("--train-data", "training"), ("--val-data", "validation")):
        description = f"a directory, or a COCO file in the data, all of which is {split} data; may be repeated"
        parser.add_argument(flag, action="append", metavar="PATH", help=description)
    parser.add_argument("--groups-file", metavar="FILE.csv", help="rows of `path,group`; no group is in two splits")
    add_label_arguments(parser)


def add_encoding_argument(parser: argparse._ActionsContainer) -> None:
    description = "of label files with no byte-order mark or XML declaration, such as gbk (default: UTF-8)"
    parser.add_argument("--encoding", metavar="NAME", help=description)


def add_label_arguments(parser: argparse.ArgumentParser) -> None:
    """Add a flag for each of LABEL_FLAGS."""
    group = parser.add_argument_group("where the label files are ambiguous")
    add_encoding_argument(group)
    group.add_argument(
        "--label-format", metavar="F", help="coco, voc, yolo, icdar, labelme, cvat, label-studio, ccpd or lmdb"
    )
    group.add_argument(
        "--label-path",
        action="append",
        metavar="PATH",
        help="read only the labels in this directory or file; may be repeated",
    )
    group.add_argument("--names-file", metavar="FILE", help="YOLO's class names: a YAML file, or one name per line")
    group.add_argument("--yolo-rows", metavar="polygon|keypoints", help="what a YOLO row with more than a box holds")
    group.add_argument("--annotator", metavar="ID", help="whose annotation to use where Label Studio has several")


def get_read_arguments(arguments: argparse.Namespace) -> dict[str, Any]:
    return {flag: value for flag in READ_FLAGS if (value := getattr(arguments, flag, None)) is not None}


def warn(message: str) -> None:
    print(f"Note: {message}", file=sys.stderr)
