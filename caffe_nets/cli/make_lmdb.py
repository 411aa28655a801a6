"""Write a data set as an LMDB of Datum or AnnotatedDatum records, or as HDF5 files.

SOURCE is one of:
  a folder with one folder of images per class
  a file of `image label` lines
  a file of `image annotation` lines, with Pascal VOC XML or `label xmin ymin xmax ymax` text files
  a folder in Pascal VOC, COCO, YOLO or WIDER FACE format
  MNIST's *-images-idx3-ubyte[.gz], with its labels beside it

examples:
  %(prog)s train.txt --root images/ --resize 256 --shuffle --out train_lmdb --mean mean.binaryproto
  %(prog)s data/widerface --split train --out face_lmdb --label-map labelmap.prototxt
"""

import argparse
from pathlib import Path

from caffe_nets import api
from caffe_nets.cli.common import add_label_arguments, get_read_arguments, picked, warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path, metavar="SOURCE")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a folder that does not exist yet")
    parser.add_argument("--format", choices=("lmdb", "hdf5"), default="lmdb")
    parser.add_argument("--root", type=Path, metavar="DIR", help="what a list's paths start from (default: here)")
    parser.add_argument("--split", choices=("train", "val", "test"), default="train", help="of a folder with boxes")
    parser.add_argument("--resize", metavar="N|WxH")
    parser.add_argument("--gray", action="store_true", help="one channel")
    parser.add_argument(
        "--encoded", action=argparse.BooleanOptionalAction, help="store image files, not pixels (default: with boxes)"
    )
    parser.add_argument(
        "--shuffle", action=argparse.BooleanOptionalAction, help="Caffe reads in stored order (default: for folders)"
    )
    parser.add_argument("--mean", type=Path, metavar="FILE", help="also write the mean image, as a .binaryproto")
    parser.add_argument("--label-map", type=Path, metavar="FILE", help="followed if it exists, else written")
    parser.add_argument(
        "--intensity-range", type=int, nargs=2, metavar=("LOW", "HIGH"), help="the 16-bit values that map to 0 and 255"
    )
    add_label_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    flags = "source out format root split resize gray encoded shuffle mean label_map intensity_range"
    written = api.make_lmdb(**picked(arguments, flags), **get_read_arguments(arguments))
    for note in written.notes:
        warn(note)
    print(f"Wrote {written.images:,} of {written.listed:,} images to {arguments.out}")
    if arguments.mean:
        print(f"Wrote {arguments.mean}; the channel means are {' '.join(f'{x:.2f}' for x in written.channel_means)}")
    if written.label_map:
        print(f"Wrote the classes' numbers to {written.label_map}; give it as --label-map for the other splits.")
