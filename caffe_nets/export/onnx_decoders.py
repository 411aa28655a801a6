"""Decoding and NMS as standard ONNX operators. Every output has a fixed shape, and is padded with -1."""

import math
from typing import Any

import numpy as np
import torch

from caffe_nets.errors import require
from caffe_nets.export.decoders import candidate_names
from caffe_nets.export.onnx_graph import FLOAT, OnnxGraph
from caffe_nets.export.onnx_layers import converts
from caffe_nets.layers import centernet, yolo
from caffe_nets.layers.box_coding import MAX_LOG_GROWTH, Code, centre_and_size, split_priors
from caffe_nets.layers.decoding import cell_centres

_LOWEST = float(np.finfo(np.float32).min)


def _places(g: OnnxGraph, x: str) -> str:
    """N x channels x cells."""
    return g.reshape(x, [0, g.shapes[x][1], math.prod(g.shapes[x][2:])])


def _middles(g: OnnxGraph, x: str, stride: float) -> torch.Tensor:
    """Of a map's cells, in pixels: 1 x 2 x cells."""
    return cell_centres(torch.empty(1, 1, *g.shapes[x][2:])).flatten(1)[None] * stride


def _joined(g: OnnxGraph, parts: list[str], axis: int) -> str:
    return parts[0] if len(parts) == 1 else g("Concat", *parts, axis=axis)


def _corners(g: OnnxGraph, centre: str, half: str) -> list[str]:
    return [g("Sub", centre, half), g("Add", centre, half)]


def _by_place(g: OnnxGraph, x: str) -> str:
    return g("Transpose", x, perm=[0, 2, 1])


def _where_equal(g: OnnxGraph, x: str, largest: str) -> str:
    return g("Cast", g("Equal", x, largest), to=FLOAT)


def _peaks(g: OnnxGraph, x: str) -> str:
    return _where_equal(g, x, g("MaxPool", x, kernel_shape=[3, 3], pads=[1] * 4))


def _heat(g: OnnxGraph, layer: Any, heatmap: str) -> str:
    heat = g("Sigmoid", heatmap)
    return g("Mul", heat, _peaks(g, heatmap)) if layer.param.decode_param.peaks_only else heat


@converts("CenterNetOutput")
def _centernet(g: OnnxGraph, layer: Any, heatmap: str, box: str, points: str | None = None) -> str:
    return _around_centres(g, layer, _heat(g, layer, heatmap), g.shapes[heatmap][1], box, points)


@converts("ProductOutput")
def _products(g: OnnxGraph, layer: Any, heatmap: str, box: str, classes: str) -> str:
    chances = g("Softmax", classes, axis=1)
    scores = g("Mul", _heat(g, layer, heatmap), g("Mul", chances, chances))
    items = g("Mul", _peaks(g, scores), _where_equal(g, scores, g("ReduceMax", scores, axes=[1])))
    return _around_centres(g, layer, g("Mul", scores, items), g.shapes[classes][1], box, None)


def _around_centres(g: OnnxGraph, layer: Any, maps: str, classes: int, box: str, points: str | None) -> str:
    options, limit = layer.param.decode_param, float(centernet.MAX_LOG_SIZE)
    middles, values = _middles(g, box, options.stride), _places(g, box)
    size = g("Exp", g("Clip", g.part(values, 1, 2, 4), -limit, limit))
    unit = g.affine(size, options.stride * centernet.OFFSET_UNIT)
    centre = g("Add", g("Mul", g.part(values, 1, 0, 2), unit), middles)
    geometry, count = _corners(g, centre, g.affine(size, options.stride / 2)), g.shapes[points][1] // 2 if points else 0
    if points:
        offsets = g("Mul", _places(g, points), _joined(g, [unit] * count, 1))
        geometry.append(g("Add", offsets, middles.repeat(1, count, 1)))
    boxes = _by_place(g, _joined(g, geometry, 1))
    return _detections(g, layer, boxes, g.reshape(maps, [0, classes, middles.shape[2]]), classes, middles.shape[2])


@converts("CenterGridOutput")
def _centergrid(g: OnnxGraph, layer: Any, *bottoms: str) -> str:
    levels, count = layer.param.centergrid_param.level, g.shapes[layer.param.top[0]][2] // 2 - 1
    logits, *heads = (_joined(g, [_places(g, x) for x in bottoms[k :: layer.heads]], 2) for k in range(layer.heads))
    middles = [_middles(g, x, level.stride) for x, level in zip(bottoms[:: layer.heads], levels)]
    anchors = torch.cat([torch.full_like(own[:, :1], level.anchor) for own, level in zip(middles, levels)], 2)
    points = g("Sub", torch.cat(middles, 2).repeat(1, count, 1), g("Mul", _joined(g, heads, 1), anchors))
    positive = g("Cast", g("Greater", g.part(points, 1, 2, 4), g.part(points, 1, 0, 2)), to=FLOAT)
    classes = g.shapes[bottoms[0]][1] - 1
    scores = g("Mul", g.part(g("Softmax", logits, axis=1), 1, 1, 1 + classes), g("ReduceMin", positive, axes=[1]))
    return _detections(g, layer, _by_place(g, points), scores, classes, anchors.shape[2])


@converts("YoloOutput")
def _yolo(g: OnnxGraph, layer: Any, *bottoms: str) -> str:
    options, limit = layer.param.yolo_output_param, float(yolo.MAX_LOG_SIZE)
    sizes, width = (
        torch.tensor(list(options.anchor)).view(-1, 2, 1),
        g.shapes[bottoms[0]][1] // len(options.head[0].mask),
    )
    parts, tables = [], []
    for x, head in zip(bottoms, options.head):
        middles, reach = _middles(g, x, head.stride), head.scale_x_y * head.stride
        by_anchor = g.reshape(x, [0, len(head.mask), width, middles.shape[2]])
        parts.append(g.reshape(g("Transpose", by_anchor, perm=[0, 2, 1, 3]), [0, width, -1]))
        ones = torch.ones_like(middles)
        tables += [torch.cat([middles - reach / 2, ones * reach, ones * sizes[k] / 2]) for k in head.mask]
    values, (starts, reaches, halves) = _joined(g, parts, 2), torch.cat(tables, 2)[:, None]
    centre = g("Add", g("Mul", g("Sigmoid", g.part(values, 1, 0, 2)), reaches), starts)
    half = g("Mul", g("Exp", g("Clip", g.part(values, 1, 2, 4), -limit, limit)), halves)
    logits = g.part(values, 1, 5, width)
    classes = g("Softmax", logits, axis=1) if options.softmax else g("Sigmoid", logits)
    scores = g("Mul", classes, g("Sigmoid", g.part(values, 1, 4, 5)))
    return _detections(
        g, layer, _by_place(g, _joined(g, _corners(g, centre, half), 1)), scores, width - 5, starts.shape[2]
    )


def _from_priors(g: OnnxGraph, loc: str, blob: str, variance_in_target: bool, code: int) -> str:
    """N x P x 4, in fractions of the input."""
    require(blob in g.known, "its priors must not depend on the image's values")
    priors, variances = (values[None] for values in split_priors(g.known[blob], variance_in_target))
    (centres, sizes), offsets = centre_and_size(priors), g.reshape(loc, [0, priors.shape[1], 4])
    if code != Code.CENTER_SIZE:
        return g("Add", g("Mul", offsets, variances * (sizes.tile(2) if code == Code.CORNER_SIZE else 1)), priors)
    centre = g("Add", g("Mul", g.part(offsets, 2, 0, 2), variances[..., :2] * sizes), centres)
    growth = g("Clip", g("Mul", g.part(offsets, 2, 2, 4), variances[..., 2:]), _LOWEST, float(MAX_LOG_GROWTH))
    return _joined(g, _corners(g, centre, g("Mul", g("Exp", growth), sizes / 2)), 2)


@converts("MultiBoxOutput")
def _multibox(g: OnnxGraph, layer: Any, loc: str, conf: str, priors: str, image: str) -> str:
    options = layer.param.multibox_loss_param
    boxes = _from_priors(g, loc, priors, options.encode_variance_in_target, options.code_type)
    logits = g.reshape(conf, [0, layer.priors, options.num_classes - options.background_column_absent])
    scores = g("Softmax", logits, axis=2) if options.conf_loss_type == options.SOFTMAX else g("Sigmoid", logits)
    scores = scores if options.background_column_absent else g.part(scores, 2, 1, options.num_classes)
    pixels = g("Mul", boxes, np.array(g.shapes[image][:1:-1] * 2, float))
    return _detections(g, layer, pixels, _by_place(g, scores), options.num_classes - 1, layer.priors)


def _named(g: OnnxGraph, layer: Any, boxes: str, scores: str, shape: tuple[int, int, int]) -> tuple[str, str]:
    """The candidates, under the names that they have as outputs. `shape` is classes, places and values per place."""
    (classes, places, values), names = shape, candidate_names(layer)
    for value, name, dims in zip((boxes, scores), names, ((0, places, values), (0, classes, places))):
        g.name(value, name, since=len(g.nodes) - 1 - next(k for k, n in enumerate(g.nodes[::-1]) if value in n.output))
        g.declare(name, dims, like=layer.param.bottom[0])
    return names


def _rows_at(g: OnnxGraph, rows: str, index: str, width: int) -> str:
    """Of N x P x width, the N x K that `index` names."""
    return g("GatherElements", rows, g("Expand", g("Unsqueeze", index, [2]), [1, 1, width]), axis=1)


def _ranks(g: OnnxGraph, passing: str, count: int) -> str:
    """`count` down to 1 along the last axis, or 0. Unlike scores they never tie, so every runtime keeps the same."""
    return g("Mul", g("Cast", passing, to=FLOAT), np.arange(count, 0, -1.0))


def _surviving(g: OnnxGraph, corners: str, ranks: str, by_class: str, most: int, threshold: float) -> str:
    """The N x K ranks, with 0 for the boxes that NMS drops. `by_class` is N x classes x K."""
    chosen = g("NonMaxSuppression", corners, by_class, [most], [float(threshold)], [0.5])
    places = g("Gather", chosen, [0, 2], axis=1)
    return g("ScatterND", g("Mul", ranks, 0.0), places, g("GatherND", ranks, places))


def _best(g: OnnxGraph, columns: list[str], geometry: str, width: int, ranks: str, count: int) -> str:
    """N x count rows of `width`: the columns, which end with the score, and the geometry."""
    scores, order = g.several(2, "TopK", g("Where", g("Greater", ranks, 0.0), columns[-1], _LOWEST), [count], axis=1)
    rows = g("Concat", *(g("Unsqueeze", column, [2]) for column in columns), geometry, axis=2)
    return g("Where", g("Unsqueeze", g("Greater", scores, _LOWEST), [2]), _rows_at(g, rows, order, width), -1.0)


def _detections(g: OnnxGraph, layer: Any, boxes: str, scores: str, classes: int, places: int) -> str:
    """As Decoder.select."""
    options, top = layer.param.decode_param, layer.param.top[0]
    width, count = g.shapes[top][2], min(options.top_k, classes * places)
    boxes, scores = _named(g, layer, boxes, scores, (classes, places, width - 2))
    best, index = g.several(2, "TopK", g.reshape(scores, [0, classes * places]), [count], axis=1)
    label = g("Div", index, places)
    geometry = _rows_at(g, boxes, g("Sub", index, g("Mul", label, places)), width - 2)
    ranks = _ranks(g, g("Greater", best, float(options.confidence_threshold)), count)
    if not (options.peaks_only and layer.finds_peaks):
        own = g("Cast", g("Equal", g("Unsqueeze", label, [1]), np.arange(classes)[:, None]), to=FLOAT)
        by_class = g("Mul", own, g("Unsqueeze", ranks, [1]))
        ranks = _surviving(g, g.part(geometry, 2, 0, 4), ranks, by_class, options.keep_top_k, options.nms_threshold)
    keep = min(options.keep_top_k, count)
    g.declare(top, (0, keep, width), like=top)
    return _best(g, [g("Cast", label, to=FLOAT), best], geometry, width, ranks, keep)


@converts("DetectionOutput")
def _detection_output(g: OnnxGraph, layer: Any, loc: str, conf: str, priors: str, image: str | None = None) -> str:
    """Each image has keep_top_k rows, best first."""
    options, nms = layer.param.detection_output_param, layer.param.detection_output_param.nms_param
    require(options.share_location and nms.eta == 1, "ONNX's NMS takes neither `share_location: false` nor an eta")
    boxes = _from_priors(g, loc, priors, options.variance_encoded_in_target, options.code_type)
    scores = _by_place(g, g.reshape(conf, [0, layer.priors, options.num_classes]))
    boxes, scores = _named(g, layer, boxes, scores, (options.num_classes, layer.priors, 4))
    labels = [label for label in range(options.num_classes) if label != options.background_label_id]
    count = min(nms.top_k, layer.priors) if nms.HasField("top_k") and nms.top_k >= 0 else layer.priors
    every = len(labels) * count
    keep = min(options.keep_top_k, every) if options.keep_top_k >= 0 else every
    require(keep, "it keeps no detections")
    best, index = g.several(2, "TopK", g("Gather", scores, labels, axis=1), [count], axis=2)
    geometry = _rows_at(g, boxes, g.reshape(index, [0, every]), 4)
    threshold = float(options.confidence_threshold) if options.HasField("confidence_threshold") else _LOWEST
    # For NMS, each class of each image is an image of its own.
    ranks = g.reshape(_ranks(g, g("Greater", best, threshold), count), [-1, count])
    corners = g.reshape(geometry, [-1, count, 4])
    ranks = g.reshape(_surviving(g, corners, ranks, g("Unsqueeze", ranks, [1]), keep, nms.nms_threshold), [-1, every])
    zeros = g("Mul", ranks, 0.0)
    images = g("CumSum", g("Add", zeros, 1.0), 0, exclusive=1)
    columns = [images, g("Add", zeros, np.repeat(labels, count).astype(float)), g.reshape(best, [0, every])]
    g.declare(layer.param.top[0], (1, 1, 0, 7), like=loc, axis=2, unit=keep)
    return g.reshape(_best(g, columns, geometry, 7, ranks, keep), [1, 1, -1, 7])


@converts("CTCOutput")
def _ctc(g: OnnxGraph, layer: Any, scores: str) -> str:
    require(len(layer.param.top) == 1, "only its first top is exported. Remove the second")
    steps, by_step = g.shapes[layer.param.top[0]][1], len(g.shapes[scores]) == 3
    best = g("Cast", g("ArgMax", scores, axis=2 if by_step else 1, keepdims=0), to=FLOAT)
    best = g("Transpose", best, perm=[1, 0]) if by_step else g.reshape(best, [0, steps])
    before = g.part(g("Pad", best, [0, 1, 0, 0], -1.0), 1, 0, steps)
    kept = g("Not", g("Or", g("Equal", best, before), g("Equal", best, float(layer.blank))))
    ranks, order = g.several(2, "TopK", _ranks(g, kept, steps), [steps], axis=1)
    return g("Where", g("Greater", ranks, 0.0), g("GatherElements", best, order, axis=1), -1.0)
