"""Write a labelled synthetic data set, in a real format that NET reads.

examples:
  %(prog)s centernet_face --out data/drawn_faces --count 500
  %(prog)s ctpn --out data/documents --corpus novel.txt --fonts my_fonts --backgrounds paper_scans
"""

import argparse
from pathlib import Path

from caffe_nets.cli.common import positive
from caffe_nets.errors import UserError

_READ_DOCUMENTS = ("ctpn", "ocr")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("net", metavar="NET")
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="a new or empty folder")
    parser.add_argument("--count", type=positive, default=400, metavar="N", help="training images (default: 400)")
    parser.add_argument("--seed", type=positive, default=1, metavar="N")
    group = parser.add_argument_group(
        f"documents, for {' and '.join(_READ_DOCUMENTS)}", "Each PATH is a file or a folder, and may be repeated."
    )
    for flag, about in (
        ("corpus", "UTF-8 text (default: English words and numbers)"),
        ("fonts", "TrueType or OpenType (default: DejaVu and STIX, and the system's for other scripts)"),
        ("backgrounds", "images with no text (default: drawn paper)"),
    ):
        group.add_argument(f"--{flag}", action="extend", nargs="+", type=Path, metavar="PATH", help=about)
    group.add_argument("--size", metavar="WxH", help="of a page (default: 480x640)")


def run(arguments: argparse.Namespace) -> None:
    from caffe_nets.builders import find_builder
    from caffe_nets.builders.options import parse_size

    task = find_builder(arguments.net).task
    if arguments.out.exists() and any(arguments.out.iterdir()):
        raise UserError(f"{arguments.out} is not empty. Choose a new folder, so that no data is overwritten.")
    given = {flag: value for flag in ("corpus", "fonts", "backgrounds", "size") if (value := getattr(arguments, flag))}
    if not given:
        task.write_synthetic(arguments.out, arguments.count, arguments.seed)
    elif arguments.net in _READ_DOCUMENTS:
        from caffe_nets.data.synthetic_documents import write_documents

        size = {"size": parse_size(arguments.size)} if arguments.size else {}
        write_documents(arguments.out, arguments.count, arguments.seed, **given | size)
    else:
        raise UserError(f"--{next(iter(given))} is only for {' and '.join(_READ_DOCUMENTS)}.")
    print(f"Wrote {arguments.count} synthetic training images, and a validation split, to {arguments.out}")
