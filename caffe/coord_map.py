"""Aligning two tops of a NetSpec, for the Crop layers of fully convolutional nets."""

from typing import Any

import numpy as np

from caffe_nets.errors import UserError
from caffe_nets.netspec import Function, L, Top

Map = tuple[np.ndarray, np.ndarray]  # a position x of a top is at scale * x + shift

_IN_STEP = frozenset(
    """AbsVal BNLL BatchNorm Bias Clip Dropout ELU Eltwise Exp LRN Log MVN PReLU Power ReLU ReLU6 Scale Sigmoid
    Split Swish TanH Threshold""".split()  # noqa: SIM905
)


def _to_bottom(layer: Function) -> Map | None:
    """Where a layer's top lies on its bottom, if that is defined."""
    params = layer.params
    options = params.get("convolution_param") or params.get("pooling_param") or params.get("crop_param") or params

    def value(name: str, default: int) -> np.ndarray:
        if any(f"{name.removesuffix('_size')}_{side}" in options for side in "hw"):
            return np.array([options.get(f"{name.removesuffix('_size')}_{side}", default) for side in "hw"], float)
        return np.array(options.get(name, default), float, ndmin=1)

    if layer.type_name in _IN_STEP:
        return np.ones(1), np.zeros(1)
    if layer.type_name == "Crop":
        return np.ones(1), value("offset", 0)
    if layer.type_name not in ("Convolution", "Deconvolution", "Pooling", "Im2col"):
        return None
    stride, centre = value("stride", 1), value("dilation", 1) * (value("kernel_size", 1) - 1) / 2 - value("pad", 0)
    return (1 / stride, -centre / stride) if layer.type_name == "Deconvolution" else (stride, centre)


def _ancestors(top: Top) -> dict[Top, Map]:
    maps, frontier = {top: (np.ones(1), np.zeros(1))}, [top]
    for current in frontier:
        if step := _to_bottom(current.fn):
            scale, shift = maps[current]
            for bottom in current.fn.inputs[: 1 if current.fn.type_name == "Crop" else None]:
                if bottom not in maps:
                    maps[bottom] = step[0] * scale, step[0] * shift + step[1]
                    frontier.append(bottom)
    return maps


def coord_map_from_to(top_from: Top, top_to: Top) -> tuple[int, np.ndarray, np.ndarray]:
    """The channel axis, and the scale and shift that take a position on `top_from` to one on `top_to`."""
    ours, theirs = _ancestors(top_from), _ancestors(top_to)
    common = next((top for top in theirs if top in ours), None)
    if common is None:
        raise UserError("The two tops cannot be aligned: no convolutions and poolings lead from one blob to both.")
    (scale, shift), (other_scale, other_shift) = ours[common], theirs[common]
    return 1, scale / other_scale, (shift - other_shift) / other_scale


def crop(top_from: Top, top_to: Top) -> Any:
    """A Crop of `top_from` to the size and place of `top_to`."""
    axis, scale, shift = coord_map_from_to(top_from, top_to)
    if (scale != 1).any() or (shift > 0).any() or (shift % 1).any():
        raise UserError(f"Cropping needs a scale of 1 and a whole, non-negative offset, not {scale} and {-shift}.")
    return L.Crop(top_from, top_to, crop_param={"axis": axis + 1, "offset": (-shift).astype(int).tolist()})
