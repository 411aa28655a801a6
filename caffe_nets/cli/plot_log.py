"""Draw the loss, scores and learning rate in training logs, ours or BVLC Caffe's.

examples:
  %(prog)s yolov3
  %(prog)s first.log second.log --out compared.png
  %(prog)s caffe.INFO --csv curves.csv
"""

import argparse
import json
import re
import sys
from pathlib import Path

from caffe_nets import api
from caffe_nets.errors import UserError
from caffe_nets.files import free_name, read_bytes
from caffe_nets.outputs import is_unlisted_file, register_legacy_outputs, require_replaceable, write_output

_LEGACY_CSV_PATTERN = re.compile(
    rb'\xef\xbb\xbfiteration(,"?(train|test\S*|solver) [^,\r\n]*)+\r\n([-+.,0-9einfa]+\r\n)+'
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("logs", nargs="+", metavar="LOG|NET", help="several are drawn together")
    parser.add_argument("--out", metavar="F", help=".png, .svg or .pdf (default: curves.png, or the next free name)")
    parser.add_argument("--csv", type=Path, metavar="F", help="also write one log's figures as a table")
    parser.add_argument("--json", action="store_true", help="print the figures as one JSON object")


def _is_legacy_csv(path: Path) -> bool:
    """Return whether `path` is a table that release 0.2, which kept no manifest, wrote for --csv."""
    return is_unlisted_file(path) and bool(_LEGACY_CSV_PATTERN.fullmatch(read_bytes(path)))


def run(arguments: argparse.Namespace) -> None:
    if arguments.csv and (len(arguments.logs) > 1 or arguments.csv.suffix.lower() != ".csv"):
        raise UserError("--csv takes one log, and a name that ends in .csv.")
    if arguments.csv:
        if _is_legacy_csv(arguments.csv):
            register_legacy_outputs([arguments.csv])
        require_replaceable(arguments.csv)
    histories = api.plot_log(arguments.logs, out := arguments.out or free_name("curves.png"))
    if arguments.csv:
        write_output(arguments.csv, next(iter(histories.values())).as_csv().encode("utf-8-sig", "backslashreplace"))
    if arguments.json:
        print(json.dumps({log: history.as_dict() for log, history in histories.items()}))
    print(f"Wrote {out}", file=sys.stderr)
