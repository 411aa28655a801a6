"""The flags that say how anyone's deploy file takes its images."""

import argparse
import math

from caffe_nets.data.preprocessing import Preprocessing


def _number(text: str) -> float:
    above, _, below = text.partition("/")
    try:
        if math.isfinite(value := float(above) / float(below or 1)):
            return value
    except (ValueError, ZeroDivisionError):
        pass
    raise argparse.ArgumentTypeError(f"'{text}' is not a number such as 0.017 or 1/128")


def _mean(text: str) -> tuple[float, ...]:
    if len(values := tuple(map(_number, text.split(",")))) not in (1, 3):
        raise argparse.ArgumentTypeError("a mean is one number, or three such as 104,117,123")
    return values


def add_preprocessing_arguments(group: argparse._ActionsContainer) -> None:
    group.add_argument("--mean", type=_mean, metavar="M[,M,M]", help="taken from pixels of 0 to 255 (default: 0)")
    group.add_argument("--scale", type=_number, metavar="S", help="which are then multiplied by this (default: 1)")
    group.add_argument(
        "--channels", type=str.lower, choices=("bgr", "rgb"), help="of the input and the mean (default: bgr)"
    )


def stated_preprocessing(arguments: argparse.Namespace) -> Preprocessing | None:
    """None if no flag was given."""
    if arguments.mean is arguments.scale is arguments.channels is None:
        return None
    rgb, scale = arguments.channels == "rgb", 1 if arguments.scale is None else arguments.scale
    return Preprocessing(scale, (arguments.mean or ())[:: -1 if rgb else 1], rgb)
