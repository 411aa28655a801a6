"""Each layer type as standard ONNX operators. A converter takes the graph, the layer and its bottoms' names."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from caffe_nets.errors import require
from caffe_nets.export.flow import weights_of
from caffe_nets.export.folding import repeats_pixels
from caffe_nets.export.onnx_graph import FLOAT, INT64, OnnxGraph
from caffe_nets.layers.pooling import Method, Windows

Converter = Callable[..., str | list[str]]
converters: dict[str, Converter] = {}


def converts(*types: str) -> Callable[[Converter], None]:
    return lambda function: converters.update(dict.fromkeys(types, function))


_PLAIN = {"Sigmoid": "Sigmoid", "TanH": "Tanh", "AbsVal": "Abs", "BNLL": "Softplus"}


@converts(*_PLAIN)
def _plain(g: OnnxGraph, layer: Any, x: str) -> str:
    return g(_PLAIN[layer.type], x)


@converts("ReLU")
def _relu(g: OnnxGraph, layer: Any, x: str) -> str:
    slope = layer.param.relu_param.negative_slope
    return g("LeakyRelu", x, alpha=slope) if slope else g("Relu", x)


@converts("ReLU6")
def _relu6(g: OnnxGraph, layer: Any, x: str) -> str:
    slope = layer.param.relu6_param.negative_slope or layer.param.relu_param.negative_slope
    return g("Min", g("LeakyRelu", x, alpha=slope), 6.0) if slope else g("Clip", x, 0.0, 6.0)


@converts("Clip")
def _clip(g: OnnxGraph, layer: Any, x: str) -> str:
    return g("Clip", x, layer.param.clip_param.min, layer.param.clip_param.max)


def _along_channels(g: OnnxGraph, layer: Any, x: str) -> torch.Tensor:
    return weights_of(layer)[0].expand(g.shapes[x][1]).reshape(-1, *[1] * (len(g.shapes[x]) - 2))


@converts("PReLU")
def _prelu(g: OnnxGraph, layer: Any, x: str) -> str:
    return g("PRelu", x, _along_channels(g, layer, x))


@converts("ELU")
def _elu(g: OnnxGraph, layer: Any, x: str) -> str:
    return g("Elu", x, alpha=float(layer.param.elu_param.alpha))


@converts("Threshold")
def _threshold(g: OnnxGraph, layer: Any, x: str) -> str:
    return g("Cast", g("Greater", x, float(layer.param.threshold_param.threshold)), to=FLOAT)


@converts("Power")
def _power(g: OnnxGraph, layer: Any, x: str) -> str:
    options = layer.param.power_param
    x = g.affine(x, options.scale, options.shift)
    return x if options.power == 1 else g("Pow", x, float(options.power))


@converts("Exp")
def _exp(g: OnnxGraph, layer: Any, x: str) -> str:
    options = layer.param.exp_param
    return g("Exp", g.affine(x, options.scale * layer.log_of_base, options.shift * layer.log_of_base))


@converts("Log")
def _log(g: OnnxGraph, layer: Any, x: str) -> str:
    options = layer.param.log_param
    return g.affine(g("Log", g.affine(x, options.scale, options.shift)), 1 / layer.log_of_base)


@converts("Softmax")
def _softmax(g: OnnxGraph, layer: Any, x: str) -> str:
    return g("Softmax", x, axis=layer.param.softmax_param.axis % len(g.shapes[x]))


@converts("Eltwise")
def _eltwise(g: OnnxGraph, layer: Any, *bottoms: str) -> str:
    options = layer.param.eltwise_param
    operator = {options.PROD: "Mul", options.SUM: "Add", options.MAX: "Max"}[options.operation]
    terms = [g.affine(x, coeff) for x, coeff in zip(bottoms, options.coeff or [1] * len(bottoms))]
    return functools.reduce(lambda a, b: g(operator, a, b), terms)


@converts("Scale", "Bias")
def _broadcasting(g: OnnxGraph, layer: Any, x: str, operand: str | None = None) -> str:
    rank = len(g.shapes[x])
    operands: list[Any] = [
        w.reshape(*[1] * (rank - len(layer.aligned)), *layer.aligned) if rank else w for w in weights_of(layer)
    ]
    if operand is not None:
        dims = g.dims(operand)
        operands.insert(
            0, g.reshape(operand, dims + [1] * extra) if (extra := len(layer.aligned) - len(dims)) else operand
        )
    for operator, values in zip(("Mul", "Add") if layer.type == "Scale" else ("Add",), operands):
        x = g(operator, x, values)
    return x


@converts("BatchNorm")
def _batch_norm(g: OnnxGraph, layer: Any, x: str) -> str:
    """Those with stored statistics and two axes or more have been folded by now."""
    require(layer.frozen, "it normalises by each batch's own statistics. Remove `use_global_stats: false`")
    mean, variance = layer.stored()
    return g("Mul", g("Sub", x, mean), (variance + layer.eps).rsqrt())


@converts("Reduction")
def _reduction(g: OnnxGraph, layer: Any, x: str) -> str:
    options, rank = layer.param.reduction_param, len(g.shapes[x])
    axes = list(range(options.axis % rank, rank))
    if options.operation == options.MEAN:
        return g.affine(g("ReduceMean", x, axes=axes, keepdims=0), options.coeff)
    if options.operation != options.SUM:
        x = g("Abs", x) if options.operation == options.ASUM else g("Mul", x, x)
    return g.affine(g("ReduceSum", x, axes, keepdims=0), options.coeff)


@converts("ArgMax")
def _argmax(g: OnnxGraph, layer: Any, x: str) -> str:
    options = layer.param.argmax_param
    rows, axis = (x, options.axis % len(g.shapes[x])) if options.HasField("axis") else (g("Flatten", x), 1)
    if options.top_k == 1:
        values, index = g("ReduceMax", rows, axes=[axis]), g("ArgMax", rows, axis=axis, select_last_index=1)
    else:  # of equal scores Caffe puts the later first, and TopK the earlier
        count = g.dims(x)[axis] if options.HasField("axis") else math.prod(g.shapes[x][1:])
        values, index = g.several(2, "TopK", _backwards(g, rows, axis, count), [options.top_k], axis=axis)
        index = g("Sub", count - 1, index)
    index = g("Cast", index, to=FLOAT)
    if options.HasField("axis"):
        return values if options.out_max_val else index
    return _as_top(g, layer, g("Concat", index, values, axis=1) if options.out_max_val else index)


@converts("Convolution", "Deconvolution", "DepthwiseConvolution", "ConvolutionDepthwise", "Im2col")
def _convolution(g: OnnxGraph, layer: Any, *bottoms: str) -> list[str]:
    require(layer.axis == 1, "ONNX convolves only with the channels on axis 1")
    if repeats_pixels(layer):
        return [_nearest(g, x, *layer.stride) for x in bottoms]
    if layer.type == "Im2col":  # each channel through a bank of single taps
        taps, groups = math.prod(layer.kernel), layer.channels
        weights = [torch.eye(taps).repeat(groups, 1).reshape(-1, 1, *layer.kernel)]
    else:
        weights, groups = weights_of(layer), layer.groups
    after = list(layer.pad)
    if layer.type != "Deconvolution":  # Caffe gives one value for a map that is a little smaller than the kernel
        after = [max(p, span - n - p) for p, span, n in zip(layer.pad, layer.span, g.shapes[bottoms[0]][2:])]
    geometry = {"kernel_shape": layer.kernel, "strides": layer.stride, "dilations": layer.dilation}
    operator = "ConvTranspose" if layer.type == "Deconvolution" else "Conv"
    names = [g.constant(values) for values in weights]
    return [g(operator, x, *names, group=groups, pads=[*layer.pad, *after], **geometry) for x in bottoms]


@converts("InnerProduct")
def _inner_product(g: OnnxGraph, layer: Any, x: str) -> str:
    (weight, *bias), dims = weights_of(layer), g.dims(x)
    weight = weight.T if layer.param.inner_product_param.transpose else weight
    if layer.axis == 1:
        return g("Gemm", x if len(dims) == 2 else g("Flatten", x), weight, *bias, transB=1)
    rows = x if len(dims) == layer.axis + 1 else g.reshape(x, [*dims[: layer.axis], layer.inputs])
    product = g("MatMul", rows, weight.T)
    return g("Add", product, *bias) if bias else product


@converts("Embed")
def _embed(g: OnnxGraph, layer: Any, x: str) -> str:
    return g("Gather", sum(weights_of(layer)), g("Cast", x, to=INT64))


def _pooled(g: OnnxGraph, x: str, windows: Windows, method: int) -> str:
    """Rounding up is spelt as padding after the map, on which runtimes agree; on ceil_mode they do not."""
    require(method != Method.STOCHASTIC, "ONNX has no stochastic pooling")
    if windows.kernel == windows.size and not any(windows.pad):
        return g("GlobalMaxPool" if method == Method.MAX else "GlobalAveragePool", x)
    after = [max((c - 1) * s + k - n - p, 0) for c, (n, k, s, p) in zip(windows.counts, windows.axes)]
    require(all(a < k for a, k in zip(after, windows.kernel)), "its last window lies wholly beyond the map")
    geometry = {"kernel_shape": windows.kernel, "strides": windows.stride}
    if method == Method.MAX:
        return g("MaxPool", x, pads=[*windows.pad, *after], **geometry)
    # Caffe's divisor counts the declared padding, but not the overhang beyond it.
    counted = [min(a, p) for a, p in zip(after, windows.pad)]
    if any(windows.pad):
        x = g("Pad", x, [0, 0, *windows.pad, 0, 0, *counted])
    return g("AveragePool", x, pads=[0, 0, *(a - c for a, c in zip(after, counted))], count_include_pad=0, **geometry)


@converts("Pooling")
def _pooling(g: OnnxGraph, layer: Any, x: str) -> str:
    require(len(layer.param.top) == 1, "ONNX numbers the places of the maxima in another way")
    return _pooled(g, x, layer.windows, layer.param.pooling_param.pool)


@converts("SPP")
def _pyramid(g: OnnxGraph, layer: Any, x: str) -> str:
    levels = [_pooled(g, x, windows, layer.param.spp_param.pool) for windows in layer.levels]
    return levels[0] if len(levels) == 1 else g("Concat", *(g("Flatten", level) for level in levels), axis=1)


@converts("LRN")
def _lrn(g: OnnxGraph, layer: Any, x: str) -> str:
    options = layer.param.lrn_param
    size, alpha, beta = options.local_size, float(options.alpha), float(options.beta)
    if options.norm_region == options.ACROSS_CHANNELS:
        return g("LRN", x, size=size, alpha=alpha, beta=beta, bias=float(options.k))
    mean = _pooled(g, g("Mul", x, x), Windows(g.shapes[x][2:], (size,) * 2, (1, 1), (size // 2,) * 2), Method.AVE)
    return g("Mul", x, g("Pow", g.affine(mean, alpha, 1), -beta))


@converts("MVN")
def _mvn(g: OnnxGraph, layer: Any, x: str) -> str:
    options = layer.param.mvn_param
    axes = list(range(1 if options.across_channels else 2, len(g.shapes[x])))
    if not axes:
        return g("Mul", x, 0.0)
    centred = g("Sub", x, g("ReduceMean", x, axes=axes))
    if not options.normalize_variance:
        return centred
    deviation = g("Sqrt", g("ReduceMean", g("Mul", centred, centred), axes=axes))
    return g("Div", centred, g.affine(deviation, 1, options.eps))


@converts("Normalize")
def _normalize(g: OnnxGraph, layer: Any, x: str) -> str:
    options = layer.param.norm_param
    squares = g("ReduceSum", g("Mul", x, x), list(range(1, len(g.shapes[x]) if options.across_spatial else 2)))
    return g("Mul", g("Div", x, g("Sqrt", g.affine(squares, 1, options.eps))), _along_channels(g, layer, x)[None])


def _as_top(g: OnnxGraph, layer: Any, x: str) -> str:
    return g.reshape(x, g.dims(layer.param.top[0]))


converts("Reshape", "Flatten")(_as_top)


@converts("Permute", "Transpose")
def _permute(g: OnnxGraph, layer: Any, x: str) -> str:
    return g("Transpose", x, perm=layer.order)


def _backwards(g: OnnxGraph, x: str, axis: int, count: int) -> str:
    """OpenCV 4 misreads a Slice with a negative step."""
    require(count > 0, "it works along the batch, which must therefore be fixed")
    return g("Gather", x, np.arange(count - 1, -1, -1), axis=axis)


@converts("Reverse")
def _reverse(g: OnnxGraph, layer: Any, x: str) -> str:
    axis = layer.param.reverse_param.axis % len(g.shapes[x])
    return _backwards(g, x, axis, g.dims(x)[axis])


@converts("Concat")
def _concat(g: OnnxGraph, layer: Any, *bottoms: str) -> str:
    return g("Concat", *bottoms, axis=layer.axis)


@converts("Slice")
def _slice(g: OnnxGraph, layer: Any, x: str) -> list[str]:
    require(g.dims(x)[layer.axis] != -1, "it cuts along the batch, which must therefore be fixed")
    return g.several(len(layer.sizes), "Split", x, layer.sizes, axis=layer.axis)


@converts("Crop")
def _crop(g: OnnxGraph, layer: Any, x: str, reference: str) -> str:
    cuts = [(c.start, c.stop, axis) for axis, c in enumerate(layer.region) if c.stop - c.start < g.shapes[x][axis]]
    return g("Slice", x, *map(list, zip(*cuts))) if cuts else x


@converts("Tile")
def _tile(g: OnnxGraph, layer: Any, x: str) -> str:
    return g("Tile", x, layer.repeats)


def _moved(g: OnnxGraph, layer: Any, x: str, dims: list[int], order: list[int]) -> str:
    return _as_top(g, layer, g("Transpose", g.reshape(x, [g.dims(x)[0], *dims]), perm=order))


@converts("ShuffleChannel")
def _shuffle(g: OnnxGraph, layer: Any, x: str) -> str:
    groups, (_, channels, height, width) = layer.param.shuffle_channel_param.group, g.shapes[x]
    return _moved(g, layer, x, [groups, channels // groups, height * width], [0, 2, 1, 3])


@converts("Reorg")
def _reorg(g: OnnxGraph, layer: Any, x: str) -> str:
    stride, (_, channels, height, width) = layer.param.reorg_param.stride, g.shapes[x]
    if layer.param.reorg_param.reverse:
        return _moved(g, layer, x, [stride, stride, channels // stride**2 * height, width], [0, 3, 1, 4, 2])
    return _moved(g, layer, x, [channels // stride**2 * height, stride, width, stride], [0, 2, 4, 1, 3])


def _nearest(g: OnnxGraph, x: str, down: int, across: int) -> str:
    options = {"mode": "nearest", "coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    return g("Resize", x, "", np.array([1, 1, down, across], float), **options)


@converts("Upsample")
def _upsample(g: OnnxGraph, layer: Any, x: str) -> str:
    return _nearest(g, x, *[layer.param.upsample_param.scale] * 2)


@converts("Interp")
def _interp(g: OnnxGraph, layer: Any, x: str, reference: str | None = None) -> str:
    options, sizes = layer.param.interp_param, g.dims(layer.param.top[0])
    wanted = g("Concat", g.part(g("Shape", x), 0, 0, 1), sizes[1:], axis=0) if sizes[0] == -1 else sizes
    if options.pad_beg or options.pad_end:
        x = g("Slice", x, [-options.pad_beg] * 2, [size + options.pad_end for size in g.shapes[x][2:]], [2, 3])
    return g("Resize", x, "", "", wanted, mode="linear", coordinate_transformation_mode="align_corners")


@converts("LSTM", "RNN")
def _recurrent(g: OnnxGraph, layer: Any, x: str, keep: str) -> str:
    """Over one whole sequence, as has been checked."""
    (weight, bias, recurrence, *emission), dims = weights_of(layer), g.dims(x)
    order = [0, 2, 1, 3] if layer.type == "LSTM" else [0]  # ONNX has the output gate before the forget gate
    weight, bias, recurrence = (
        w.unflatten(0, (len(order), -1))[order].flatten(0, 1)[None] for w in (weight, bias, recurrence)
    )
    x = x if len(dims) == 3 else g.reshape(x, [*dims[:2], weight.shape[2]])
    steps = g(layer.type, x, weight, recurrence, torch.cat([bias, torch.zeros_like(bias)], 1), hidden_size=layer.size)
    hidden = g("Squeeze", steps, [1])
    return g("Tanh", g("Add", g("MatMul", hidden, emission[0].T), emission[1])) if emission else hidden
