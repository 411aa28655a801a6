"""Moving per-channel arithmetic into the weights beside it."""

from typing import Any

import torch
from torch import Tensor

from caffe_nets.data.preprocessing import Preprocessing
from caffe_nets.engine.fusion import folded
from caffe_nets.export.flow import Flow, unused, value_bottoms, weights_of
from caffe_nets.export.trimming import copied
from caffe_nets.layers.base import Layer
from caffe_nets.layers.convolution import Convolution
from caffe_nets.proto import pb

Affine = tuple[Tensor, Tensor, Tensor]  # (x - the first) x the second + the third, per channel


def repeats_pixels(layer: Any) -> bool:
    """Whether it is nearest-neighbour enlargement, spelt as a Deconvolution."""
    if layer.type != "Deconvolution" or layer.bias() is not None:
        return False
    geometry = layer.kernel == layer.span == layer.stride and layer.pad == (0, 0)
    return geometry and layer.groups == layer.channels == layer.outputs and bool((layer.weight(0) == 1).all())


def inline_constants(flow: Flow) -> None:
    """A Scale or Bias whose second bottom follows from Parameter layers alone takes it as its own weights."""
    known = flow.constants(from_shapes=False)
    for layer in list(flow.layers):
        bottoms = layer.param.bottom
        if layer.type in ("Scale", "Bias") and bottoms[0] not in known and bottoms[-1] in known:
            param, weights = copied(layer.param), [known[bottoms[1]], *weights_of(layer)]
            options = param.scale_param if layer.type == "Scale" else param.bias_param
            if not weights[0].ndim and len(shape := flow.shapes[bottoms[0]]) > 1:  # few toolchains take a scalar
                options.axis, weights = 1, [values.expand(shape[1]) for values in weights]
            options.num_axes = weights[0].ndim
            del param.bottom[1]
            flow.replace(layer, [flow.new(param, weights)])
    flow.prune()


def fold_affine(flow: Flow) -> int:
    """Folds each BatchNorm, Scale, Bias and linear Power into the layer before it. Returns how many went.

    A BatchNorm that follows no such layer becomes a Scale.
    """
    uses, count = flow.uses(), len(flow.layers)
    layers: list[Layer] = []
    hosts: dict[str, int] = {}  # by top, the place of a layer whose weights can take a fold
    for layer in flow.layers:
        affine, param = _affine(flow, layer), layer.param
        if affine and uses[param.bottom[0]] == 1 and (at := hosts.get(param.bottom[0])) is not None:
            layers[at], hosts[param.top[0]] = _absorbed(flow, layers[at], affine, param.top[0]), at
            continue
        if affine and layer.type == "BatchNorm":
            layer = _scale(flow, layer.name, param.bottom[0], param.top[0], affine)
        if _is_host(layer) or (affine and layer.type == "Scale" and layer.per_channel):
            hosts[param.top[0]] = len(layers)
        layers.append(layer)
    flow.layers = layers
    return count - len(layers)


def _affine(flow: Flow, layer: Any) -> Affine | None:
    if len(layer.param.bottom) != 1 or len(shape := flow.shapes[layer.param.bottom[0]]) < 2:
        return None
    zeros, power = torch.zeros(shape[1], dtype=torch.float64), layer.param.power_param
    if layer.type == "BatchNorm" and layer.frozen:
        mean, variance = (values.double() for values in layer.stored())
        return mean, (variance + layer.eps).rsqrt(), zeros
    if layer.type == "Power" and power.power == 1 and power.scale:
        return zeros, zeros + power.scale, zeros + power.shift
    if layer.type in ("Scale", "Bias"):
        spanned = {axis for axis, size in enumerate(layer.aligned, len(shape) - len(layer.aligned)) if size > 1}
        if spanned <= {1}:
            own = [zeros + values.flatten() for values in weights_of(layer)]
            factor, shift = [*own, zeros][:2] if layer.type == "Scale" else (zeros + 1, own[0])
            return zeros, factor, shift
    return None


def _is_host(layer: Any) -> bool:
    linear = isinstance(layer, Convolution) or layer.type == "InnerProduct"
    return linear and layer.axis == 1 and len(layer.param.top) == 1 and not repeats_pixels(layer)


def _scale(flow: Flow, name: str, bottom: str, top: str, affine: Affine) -> Layer:
    param = pb.LayerParameter(name=name, type="Scale", bottom=[bottom], top=[top], scale_param={"bias_term": True})
    return flow.new(param, folded(torch.ones_like(affine[1]), None, *affine))


def _absorbed(flow: Flow, host: Any, affine: Affine, top: str) -> Layer:
    weight, bias = weights_of(host)[0].double(), None if host.bias() is None else weights_of(host)[1].double()
    if host.type == "Deconvolution":  # its weights are inputs x a group's outputs
        by_output = weight.unflatten(0, (host.groups, -1)).transpose(1, 2)
        rows, bias = folded(by_output.flatten(0, 1), bias, *affine)
        weight = rows.reshape(by_output.shape).transpose(1, 2)
    elif host.param.inner_product_param.transpose:
        rows, bias = folded(weight.T, bias, *affine)
        weight = rows.T
    else:
        weight, bias = folded(weight, bias, *affine)
    param = _with_bias(host)
    param.top[0] = top
    return flow.new(param, [weight, bias])


def _with_bias(layer: Layer) -> pb.LayerParameter:
    param = copied(layer.param)
    if layer.type == "Scale":
        param.scale_param.bias_term = True
    else:
        (param.inner_product_param if layer.type == "InnerProduct" else param.convolution_param).ClearField("bias_term")
    return param


def per_channel(preprocessing: Preprocessing, channels: int) -> list[float]:
    """The mean, in the order of the net's input."""
    mean = list(preprocessing.mean_bgr or [0.0])[:: -1 if preprocessing.rgb else 1]
    return mean if len(mean) == channels else mean[:1] * channels


def fold_input(flow: Flow, preprocessing: Preprocessing, swap: bool) -> str | None:
    """Makes the first input take pixels as they are, with `swap` in the other order. Returns any layer added.

    A convolution pads the normalised image with zeros, which no bias on raw pixels can imitate. There, and before
    any other kind of layer, the normalisation is a layer of its own.
    """
    image = flow.inputs[0]
    channels, readers = flow.shapes[image][1], [layer for layer in flow.layers if image in value_bottoms(layer)]
    mean = torch.tensor(per_channel(preprocessing, channels), dtype=torch.float64)

    def on_pixels(weight: Tensor, bias: Tensor | int) -> list[Tensor]:
        weight = weight.double() * preprocessing.scale
        return [weight.flip(1) if swap else weight, bias - weight.sum((2, 3)) @ mean]

    plain = all(_is_host(x) and x.type == "Convolution" and x.groups == 1 for x in readers)
    if plain and not (mean.any() and any(any(layer.pad) for layer in readers)):
        for layer in readers:
            weight, bias = [*weights_of(layer), 0][:2]
            flow.replace(layer, [flow.new(_with_bias(layer), on_pixels(weight, bias))])  # type: ignore[arg-type]
        return None
    name = unused(f"{image}_normalised", flow.taken)
    if swap:
        options = {"num_output": channels, "kernel_size": [1]}
        param = pb.LayerParameter(name=name, type="Convolution", bottom=[image], top=[name], convolution_param=options)
        added = flow.new(param, on_pixels(torch.eye(channels)[:, :, None, None], 0))
    else:
        added = _scale(flow, name, image, name, (mean, torch.full_like(mean, preprocessing.scale), 0 * mean))
    for layer in readers:
        layer.param.bottom[:] = [name if bottom == image else bottom for bottom in layer.param.bottom]
    flow.replace(first := flow.writers()[image], [first, added])
    return name
