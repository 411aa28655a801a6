"""Exact forms, in Caffe 1.0 layers, of layers from other forks."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from caffe_nets.builders import blocks
from caffe_nets.export.flow import Flow, unused, weights_of
from caffe_nets.layers.base import Shape
from caffe_nets.netspec import L, NetSpec, P, Top
from caffe_nets.proto import pb
from caffe_nets.proto.bridged import is_stock


class Rewrite:
    """The layers that stand in for one, as a NetSpec. Weights that are not given are the constant of their filler."""

    def __init__(self, flow: Flow, layer: Any) -> None:
        self.flow, self.layer, self.net = flow, layer, NetSpec()
        self.weights: dict[str, list[Tensor]] = {}
        self.shape: Shape = flow.shapes[layer.param.bottom[0]]
        self.top_shape: Shape = flow.shapes[layer.param.top[0]]
        self.given = {f"given{slot}": name for slot, name in enumerate(layer.param.bottom)}
        self.bottoms = [self.add(name, L.Input()) for name in self.given]

    def add(self, name: str, top: Top, *weights: Tensor) -> Top:
        self.net[name], self.weights[name] = top, list(weights)
        return top

    def apply(self) -> None:
        """The last layer takes on the name and the top of the one that is replaced."""
        params = [param for param in self.net.to_proto().layer if param.type != "Input"]
        names, layers = self.given | {params[-1].top[0]: self.layer.param.top[0]}, []
        for param in params:
            own = self.weights.get(param.name)
            for name in (param.name, *param.top):
                names[name] = names.get(name) or unused(f"{self.layer.name}_{name}", self.flow.taken)
            param.name = self.layer.name if param is params[-1] else names[param.name]
            param.bottom[:], param.top[:] = ([names[n] for n in blobs] for blobs in (param.bottom, param.top))
            layers.append(layer := self.flow.new(param, own or ()))
            for blob in () if own else layer.blobs:
                blob.tensor.fill_(blob.filler.value)
        self.flow.replace(self.layer, layers)


_FORMS: dict[str, Callable[..., Top | None]] = {}  # each returns None where the options have no such form


def _form(*types: str) -> Callable[[Callable[..., Top | None]], None]:
    return lambda function: _FORMS.update(dict.fromkeys(types, function))


def to_stock(flow: Flow, types: Collection[str]) -> list[str]:
    """Of these types, rewrites MVN and what Caffe 1.0 lacks, where there is a form. Returns the type of each."""
    done = []
    for layer in list(flow.layers):
        wanted = layer.type in types and (layer.type == "MVN" or not is_stock(layer.param))
        if wanted and layer.type in _FORMS and len(layer.param.top) == 1:
            rewrite = Rewrite(flow, layer)
            if _FORMS[layer.type](rewrite, *rewrite.bottoms) is not None:
                rewrite.apply()
                done.append(layer.type)
    return done


@_form("Upsample")
def _upsample(r: Rewrite, x: Top) -> Top:
    return blocks.upsample(r.net, "repeat", x, r.shape[1], r.layer.param.upsample_param.scale)


@_form("DepthwiseConvolution", "ConvolutionDepthwise")
def _depthwise(r: Rewrite, x: Top) -> Top:
    options = pb.ConvolutionParameter()
    options.CopyFrom(r.layer.param.convolution_param)
    options.num_output, options.group = r.layer.outputs, r.layer.groups
    return r.add("grouped", L.Convolution(x, convolution_param=options), *weights_of(r.layer))


def _at_most(r: Rewrite, x: Top, room: float, most: float) -> Top:
    """min(x, room), moved so that it ends at `most`."""
    below = r.add("below", L.ReLU(r.add("room", L.Power(x, scale=-1, shift=room))))
    return r.add("capped", L.Power(below, scale=-1, shift=most))


@_form("ReLU6")
def _relu6(r: Rewrite, x: Top) -> Top:
    slope = r.layer.param.relu6_param.negative_slope or r.layer.param.relu_param.negative_slope
    return _at_most(r, r.add("relu", L.ReLU(x, negative_slope=slope) if slope else L.ReLU(x)), 6, 6)


@_form("Clip")
def _clip(r: Rewrite, x: Top) -> Top | None:
    least, most = r.layer.param.clip_param.min, r.layer.param.clip_param.max
    if max(abs(least), abs(most)) > 256:  # sums with a far bound would round the values away
        return None
    above = r.add("above", L.ReLU(r.add("moved", L.Power(x, shift=-least)) if least else x))
    return _at_most(r, above, most - least, most)


@_form("Swish")
def _swish(r: Rewrite, x: Top) -> Top:
    beta = r.layer.param.swish_param.beta
    gate = r.add("gate", L.Sigmoid(x if beta == 1 else r.add("scaled", L.Power(x, scale=beta))))
    return r.add("gated", L.Eltwise(x, gate, operation=P.Eltwise.PROD))


@_form("Axpy")
def _axpy(r: Rewrite, gate: Top, x: Top, y: Top) -> Top:
    return r.add("sum", L.Eltwise(r.add("gated", L.Scale(x, r.add("gate", L.Flatten(gate)), axis=0)), y))


@_form("Normalize")
def _normalize(r: Rewrite, x: Top) -> Top | None:
    options, lengths = r.layer.param.norm_param, weights_of(r.layer)[0].expand(r.shape[1])
    if options.across_spatial:
        squares = r.add("squares", L.Reduction(x, operation=P.Reduction.SUMSQ, axis=1))
        inverse = r.add("inverse", L.Power(squares, power=-0.5, shift=options.eps))
        return r.add("scaled", L.Scale(r.add("unit", L.Scale(x, inverse, axis=0))), lengths)
    if len(r.shape) != 4:
        return None
    r.weights["l2"] = [lengths]
    top = blocks.l2_normalize(r.net, "l2", x, r.shape[1], 1)
    r.net["l2_inverse"].fn.params["shift"] = options.eps
    return top


@_form("MVN")
def _mvn(r: Rewrite, x: Top) -> Top | None:
    """Caffe 1.0 has it, but few toolchains do, and OpenCV's is off in the fourth digit."""
    options = r.layer.param.mvn_param
    if len(r.shape) != 4 or options.across_channels or not options.normalize_variance:
        return None

    def mean(name: str, values: Top) -> Top:
        return r.add(name, L.Pooling(values, pool=P.Pooling.AVE, global_pooling=True))

    def times(name: str, values: Top, factors: Top) -> Top:
        return r.add(name, L.Scale(values, r.add(f"{name}_factors", L.Flatten(factors)), axis=0))

    minus_ones = r.add("minus_ones", L.Power(x, scale=0, shift=-1))
    centred = r.add("centred", L.Eltwise(x, times("minus_mean", minus_ones, mean("mean", x))))
    deviation = r.add("deviation", L.Power(mean("variance", r.add("squares", L.Power(centred, power=2))), power=0.5))
    return times("even", centred, r.add("inverse", L.Power(deviation, power=-1, shift=options.eps)))


@_form("Reorg")
def _reorg(r: Rewrite, x: Top) -> Top | None:
    options = r.layer.param.reorg_param
    return None if options.reverse or options.stride < 2 else blocks.reorg(r.net, "to", x, r.shape[1:], options.stride)


def pieces(r: Rewrite, name: str, x: Top, count: int, axis: int, **options: Any) -> list[Top]:
    if count == 1:
        return [x]
    return [r.add(f"{name}{k}", top) for k, top in enumerate(L.Slice(x, ntop=count, axis=axis, **options))]


@_form("ShuffleChannel")
def _shuffle(r: Rewrite, x: Top) -> Top:
    groups = r.layer.param.shuffle_channel_param.group
    rows = r.add("rows", L.Reshape(x, shape={"dim": [0, 0, 1, -1]}))
    joined = r.add("joined", L.Concat(*pieces(r, "group", rows, groups, 1), axis=2))
    return r.add("shuffled", L.Reshape(joined, shape={"dim": [0, *r.shape[1:]]}))


@_form("Reverse")
def _reverse(r: Rewrite, x: Top) -> Top:
    axis = r.layer.param.reverse_param.axis % len(r.shape)
    return r.add("reversed", L.Concat(*pieces(r, "step", x, r.shape[axis], axis)[::-1], axis=axis))


def _filtered(r: Rewrite, layer_type: Any, x: Top, kernel: Tensor, **geometry: int) -> Top:
    """Each channel on its own, with the same kernel."""
    channels, (height, width) = r.shape[1], kernel.shape
    options = {"num_output": channels, "group": channels, "bias_term": False, "kernel_h": height, "kernel_w": width}
    return r.add("filter", layer_type(x, convolution_param=options | geometry), kernel.expand(channels, 1, -1, -1))


@_form("Pooling")
def _pooling(r: Rewrite, x: Top) -> Top | None:
    """Rounded up, and then less the last row and column if it should have been rounded down."""
    options = pb.PoolingParameter()
    options.CopyFrom(r.layer.param.pooling_param)
    options.ClearField("round_mode")
    pooled, counts = (
        r.add("pooled", L.Pooling(x, pooling_param=options)),
        replace(r.layer.windows, round_up=True).counts,
    )
    if counts == r.top_shape[2:]:
        return pooled
    if any((c - 1) * s >= n + p for c, (n, _, s, p) in zip(counts, r.layer.windows.axes)):  # an empty window
        return None
    corner = torch.zeros([1 + more - fewer for more, fewer in zip(counts, r.top_shape[2:])])
    corner[0, 0] = 1
    return _filtered(r, L.Convolution, pooled, corner)


@_form("Interp")
def _interp(r: Rewrite, x: Top, reference: Top | None = None) -> Top | None:
    """Where a whole number of steps lies between neighbours, or one pixel is spread."""
    options, sizes = r.layer.param.interp_param, list(zip(r.shape[2:], r.top_shape[2:]))
    if (
        options.pad_beg
        or options.pad_end
        or any(old > 1 and (new < old or (new - 1) % (old - 1)) for old, new in sizes)
    ):
        return None
    down, across = zooms = [(new - 1) // (old - 1) if old > 1 else 1 for old, new in sizes]
    ramps = [
        1 - torch.arange(1 - zoom, zoom).abs() / zoom if old > 1 else torch.ones(new)
        for zoom, (old, new) in zip(zooms, sizes)
    ]
    geometry = {"stride_h": down, "stride_w": across, "pad_h": down - 1, "pad_w": across - 1}
    return _filtered(r, L.Deconvolution, x, ramps[0].outer(ramps[1]), **geometry)


def permute_slices(flow: Flow) -> None:
    """The way back, for ONNX: single steps that are sliced off one axis and stacked on the first are a Permute."""
    writers = flow.writers()
    for layer in [layer for layer in flow.layers if layer.type == "Concat" and layer.axis == 0]:
        cut = writers[layer.param.bottom[0]]
        if cut.type == "Slice" and cut.axis and max(cut.sizes) == 1 and list(cut.param.top) == list(layer.param.bottom):
            rewrite = Rewrite(flow, layer)
            rewrite.given["given0"] = cut.param.bottom[0]
            moved = rewrite.add("moved", L.Permute(rewrite.bottoms[0], order=[cut.axis]))
            rewrite.add("stacked", L.Reshape(moved, shape={"dim": [-1, *rewrite.top_shape[1:]]}))
            rewrite.apply()
    flow.prune()
