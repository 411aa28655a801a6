"""The layers that turn heads into answers, and what they compute on the way."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from caffe_nets.export.flow import tops_of
from caffe_nets.export.trimming import copied
from caffe_nets.layers import registry
from caffe_nets.layers.base import Context, Layer
from caffe_nets.layers.box_coding import decode, split_priors
from caffe_nets.layers.decoding import Decoder
from caffe_nets.layers.ssd import DetectionOutput
from caffe_nets.proto import pb


def is_detector(param: pb.LayerParameter) -> bool:
    return issubclass(registry.get(param.type, Layer), Decoder | DetectionOutput)


def is_decoder(param: pb.LayerParameter) -> bool:
    return is_detector(param) or param.type == "CTCOutput"


def options_of(layer: Layer) -> Any:
    """Those that hold a detector's confidence_threshold and keep_top_k."""
    return layer.param.detection_output_param if isinstance(layer, DetectionOutput) else layer.param.decode_param


def candidate_names(layer: Layer) -> tuple[str, str]:
    return f"{layer.param.top[0]}_boxes", f"{layer.param.top[0]}_scores"


def candidates(layer: Any, bottoms: list[Tensor]) -> tuple[Tensor, Tensor]:
    """For P places, before any threshold: N x P x (corners, then points), and N x classes x P scores."""
    if isinstance(layer, Decoder):
        scores, geometry = layer.candidates(*bottoms)
        return geometry.mT, scores
    options, count = options_of(layer), len(bottoms[0])
    priors, variances = split_priors(bottoms[2], options.variance_encoded_in_target)
    boxes = decode(bottoms[0].reshape(count, -1, 4), priors, variances, options.code_type)
    return boxes, bottoms[1].reshape(count, layer.priors, -1).mT


def selected(layer: Any, boxes: Tensor, scores: Tensor) -> Tensor:
    """The top that the layer would give for these candidates."""
    if isinstance(layer, Decoder):
        return layer.select(scores, boxes.mT)
    param = copied(layer.param)  # against priors of zero, CORNER coding leaves boxes as they are
    param.detection_output_param.MergeFrom(
        pb.DetectionOutputParameter(code_type="CORNER", variance_encoded_in_target=True)
    )
    (plain := DetectionOutput(param, Context())).setup()
    return tops_of(plain, [boxes, scores.mT, torch.zeros(1, 2, boxes[0].numel())])[0]


def found(layer: Layer, top: np.ndarray) -> np.ndarray:
    """Rows of image, class, score and geometry, without the padding."""
    if isinstance(layer, Decoder):
        top = np.concatenate([np.indices((*top.shape[:2], 1))[0], top], 2)
    rows = top.reshape(-1, top.shape[-1])
    return rows[rows[:, 1] >= 0]
