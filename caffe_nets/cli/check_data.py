"""Report a data set's format, counts, class balance and box sizes, and every problem with its file.

The exit status is 1 if a problem would stop training.

examples:
  %(prog)s my_photos
  %(prog)s data/ccpd --net plate_recognition --json
"""

import argparse
import json
import sys

from caffe_nets import api
from caffe_nets.cli.common import add_read_arguments, get_read_arguments

_SHOWN = 50  # problems of one kind


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", nargs="*", metavar="DIR", help="several are checked as one set, as for make_net.py")
    add_read_arguments(parser)
    parser.add_argument("--list", action="store_true", help="list every sample, with its split, boxes and classes")
    parser.add_argument("--net", help="read it as this net does, or `products` (default: found from the files)")
    parser.add_argument("--quick", action="store_true", help="read all labels, but open only a sample of the images")
    parser.add_argument("--all", action="store_true", help=f"list every problem, not {_SHOWN} of each kind")
    parser.add_argument("--json", action="store_true", help="print one JSON object, with every problem")


def run(arguments: argparse.Namespace) -> None:
    report = api.check_data(
        arguments.data, arguments.net, arguments.quick, list_samples=arguments.list, **get_read_arguments(arguments)
    )
    print(json.dumps(report.result) if arguments.json else report.describe(None if arguments.all else _SHOWN))
    if report.errors:
        sys.exit(1)
