"""Where an export ends: at the heads, at every decoded box, or at the detections."""

from typing import Any

from caffe_nets.errors import UserError
from caffe_nets.export import decoders, formulas
from caffe_nets.export.flow import Flow
from caffe_nets.export.source import Source
from caffe_nets.layers.decoding import Decoder

MOST_CANDIDATES = 3840  # the largest TopK that TensorRT takes
_ON_THE_DEVICE = ("levels", "formulas")  # of a decoder's description


def apply(
    flow: Flow, source: Source, end: str | None, threshold: float | None, for_onnx: bool
) -> tuple[dict[str, Any] | None, list[str]]:
    """Cuts the flow. Returns what is left to do with the outputs, and their names."""
    heads = source.heads
    layer = next((x for x in flow.layers if decoders.is_decoder(x.param) and x.param.top[0] in flow.outputs), None)
    detects = layer is not None and decoders.is_detector(layer.param)
    if layer is None and end in ("decoded", "nms"):
        raise UserError(f"{flow.origin} has no decoder of boxes or characters. Leave out --decode and --nms.")
    if threshold is not None and not detects:
        raise UserError(f"--threshold is only for detectors of boxes, and {flow.origin} does not end in one.")
    if layer is None:
        inside = source.score and formulas.inside_score(source.score)
        return inside if inside and set(inside["heads"].values()) <= set(flow.outputs) else None, flow.outputs
    if threshold is not None:
        decoders.options_of(layer).confidence_threshold = threshold
    end = end or ("nms" if heads is None else "heads")
    if end == "nms" and for_onnx and isinstance(layer, Decoder):
        layer.param.decode_param.top_k = min(layer.param.decode_param.top_k, MOST_CANDIDATES)
    decoding, others = formulas.described(flow, layer), [name for name in flow.outputs if name not in layer.param.top]
    if end == "heads":
        if not (heads or decoding):
            raise flow.refusal(layer, "its heads are not in SSD's usual layout. Name the blobs to end at with --output")
        flow.outputs = heads or [*others, *formulas.heads_of(decoding or {})]
        flow.prune()
        return decoding, flow.outputs
    meanings = _meanings(layer, end, for_onnx)
    left = {key: value for key, value in (decoding or {}).items() if key not in _ON_THE_DEVICE}
    return left | {"outputs": meanings}, [*others, *meanings]


def _meanings(layer: Any, end: str, for_onnx: bool) -> dict[str, str]:
    top, ours = layer.param.top[0], isinstance(layer, Decoder)
    corners = (
        "x1, y1, x2, y2" + (", then x, y of any points, in pixels" if ours else ", in fractions") + " of the input"
    )
    if not decoders.is_detector(layer.param):
        return {top: "N x steps: the numbers of the text's classes, padded with -1"}
    if end == "decoded":
        return dict(zip(decoders.candidate_names(layer), (f"N x places x ({corners})", "N x classes x places")))
    rows = f"N x rows x (class, score, {corners})" if ours else f"1 x 1 x rows x (image, class, score, {corners})"
    return {top: rows + ", best first and padded with -1" * (ours or for_onnx)}
