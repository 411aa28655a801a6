"""A Darknet net as Caffe 1.0 layers. Its convolutions are named conv1, conv2, and so on."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from caffe_nets.builders import blocks
from caffe_nets.builders.backbones.darknet import next_name
from caffe_nets.convert.darknet_files import Section, WeightStream
from caffe_nets.errors import UserError, nearest
from caffe_nets.limits import MAX_BLOB_COUNT, MAX_CFG_FACTOR, MAX_CFG_NUMBER
from caffe_nets.log import log
from caffe_nets.netspec import L, NetSpec, P, Top
from caffe_nets.proto.blobs import show

_EPS = 1e-6  # Darknet's


def _logistic(net: NetSpec, name: str, x: Top) -> Top:
    net[f"{name}_sigmoid"] = top = L.Sigmoid(x)
    return top


def _mish(net: NetSpec, name: str, x: Top) -> Top:
    net[f"{name}_softplus"] = L.BNLL(x)
    net[f"{name}_tanh"] = L.TanH(net[f"{name}_softplus"])
    net[f"{name}_mish"] = top = L.Eltwise(x, net[f"{name}_tanh"], operation=P.Eltwise.PROD)
    return top


_ACTIVATIONS: dict[str, blocks.Activation] = {
    "linear": blocks.linear,
    "leaky": blocks.leaky,
    "relu": blocks.relu,
    "swish": blocks.swish,
    "logistic": _logistic,
    "mish": _mish,
}
# Options that change what a layer computes in ways that are not translated, with their harmless values.
_UNSUPPORTED = {
    "antialiasing": "0",
    "share_index": "",
    "binary": "0",
    "xnor": "0",
    "maxpool_depth": "0",
    "flipped": "0",
}
_UNSUPPORTED |= {"weights_type": "none", "new_coords": "0", "tree": "", "reverse": "0", "flatten": "0", "coords": "4"}
_UNSUPPORTED |= {"stride_x": "", "stride_y": "", "scale_wh": "0"}


@dataclass(frozen=True)
class Map:
    top: Top
    channels: int
    height: int
    width: int


def _check_size(section: Section, *shape: int) -> None:
    if min(shape) < 1:
        raise section.refuse("leaves nothing of its input")
    if math.prod(shape) > MAX_BLOB_COUNT or max(shape) > MAX_CFG_NUMBER:
        raise section.refuse(
            f"makes a blob of {show(shape)}, which is over the limit of {MAX_BLOB_COUNT:,} values, or of "
            f"{MAX_CFG_NUMBER:,} along one axis"
        )


class Translation:
    """With weights for only the first layers, such as a backbone's, the net ends where they do."""

    def __init__(self, sections: list[Section], stream: WeightStream | None) -> None:
        settings, *layers = sections
        self.stream, self.net = stream, NetSpec()
        self.shape = [
            settings.integer(key, default, least=1)
            for key, default in (("channels", 3), ("height", None), ("width", None))
        ]
        _check_size(settings, *self.shape)
        self.net.data = L.Input(shape={"dim": [1, *self.shape]})
        self.maps: list[Map] = []
        self.weights: dict[str, list[np.ndarray]] = {}
        self.detectors: list[tuple[Section, Map]] = []
        self.whole, x = True, Map(self.net.data, *self.shape)
        for section in layers:
            if section.kind in ("convolutional", "conv") and stream and not len(stream.values):
                self._end_at(section, stream)
                break
            if section.kind not in _KINDS:
                raise section.refuse(
                    f"is not a layer that can be imported. {nearest(section.kind, _KINDS)}".rstrip(".")
                )
            for key, harmless in _UNSUPPORTED.items():
                if section.values.get(key, harmless) != harmless:
                    raise section.refuse(f"has {key}={section.values[key]}, which cannot be imported")
            x = _KINDS[section.kind](self, section, x, f"{section.kind}{len(self.maps)}")
            _check_size(section, x.channels, x.height, x.width)
            self.maps.append(x)
        if stream and len(stream.values):
            raise UserError(
                f"{stream.path} has {len(stream.values):,} values more than the .cfg needs, so it is another net's."
            )

    def _end_at(self, section: Section, stream: WeightStream) -> None:
        """Weights that stop between two layers are a backbone's, or a file that has lost its end."""
        ends = f"{stream.path} ends before the layer at {section.where}"
        if stream.images_seen:
            raise UserError(
                f"{ends}, but its header counts {stream.images_seen:,} training images, so it held a whole net. It is "
                "cut short, or for another .cfg. To import a backbone, extract it with `darknet partial`."
            )
        log.warning(f"{ends}, and so does the imported net. Unless these are a backbone's weights, they are cut short.")
        self.whole = False

    def _activate(self, section: Section, name: str, top: Top, default: str) -> Top:
        kind = section.values.get("activation", default)
        if kind not in _ACTIVATIONS:
            raise section.refuse(f"has the activation '{kind}'; known are {', '.join(_ACTIVATIONS)}")
        return _ACTIVATIONS[kind](self.net, name, top)

    def _earlier(self, section: Section, key: str) -> list[Map]:
        indices = section.integers(key)
        if not indices or not all(-len(self.maps) <= index < len(self.maps) for index in indices):
            raise section.refuse(f"{key} must name earlier layers")
        return [self.maps[index] for index in indices]

    def convolutional(self, section: Section, x: Map, name: str) -> Map:
        name, normalised = next_name(self.net), section.integer("batch_normalize", 0)
        filters, kernel, stride, groups, dilation = (
            section.integer(key, 1, 1) for key in ("filters", "size", "stride", "groups", "dilation")
        )
        if x.channels % groups or filters % groups:
            raise section.refuse(f"groups must divide its {x.channels} channels and its filters")
        _check_size(section, filters, x.channels // groups, kernel, kernel)
        pad = dilation * (kernel // 2 if section.integer("pad", 0) else section.integer("padding", 0))
        geometry: dict[str, Any] = {"pad": pad, "group": groups, "dilation": dilation, "bias_term": not normalised}
        top = blocks.conv(self.net, name, x.top, filters, kernel, stride, **geometry)
        if normalised:
            top = blocks.batch_norm(self.net, f"{name}_bn", top, eps=_EPS)
        if self.stream:
            bias, *norm = (self.stream.take((filters,), section) for _ in range(4 if normalised else 1))
            self.weights[name] = [
                self.stream.take((filters, x.channels // groups, kernel, kernel), section),
                *[bias] * (not norm),
            ]
            if norm:
                self.weights |= {f"{name}_bn": [*norm[1:], np.ones(1)], f"{name}_bn_scale": [norm[0], bias]}
        size = ((side + 2 * pad - dilation * (kernel - 1) - 1) // stride + 1 for side in (x.height, x.width))
        return Map(self._activate(section, name, top, "logistic"), filters, *size)

    def maxpool(self, section: Section, x: Map, name: str) -> Map:
        stride = section.integer("stride", 1, 1)
        kernel = section.integer("size", stride, 1)
        if section.integer("padding", kernel - 1) != kernel - 1 or 1 < stride != kernel != 3:
            raise section.refuse("has a size, stride and padding that cannot be imported")
        if kernel == 3 and stride > 1:  # Caffe's padded pooling would round up: pool everywhere, then pick
            self.net[name] = top = L.Pooling(x.top, kernel_size=3, pad=1)
            top = blocks.conv(self.net, f"{name}_picked", top, x.channels, 1, stride, group=x.channels, **blocks.ONES)
            self.weights[f"{name}_picked"] = [np.ones((x.channels, 1, 1, 1))]
        elif kernel > 2 and stride > 1:
            raise section.refuse("has a size and stride that cannot be imported")
        else:
            top = blocks.max_pool(self.net, name, x.top, kernel, stride)
        return Map(top, x.channels, -(-x.height // stride), -(-x.width // stride))

    def avgpool(self, section: Section, x: Map, name: str) -> Map:
        self.net[name] = L.Pooling(x.top, pool=P.Pooling.AVE, global_pooling=True)
        return Map(self.net[name], x.channels, 1, 1)

    def route(self, section: Section, x: Map, name: str) -> Map:
        parts, groups = self._earlier(section, "layers"), section.integer("groups", 1, 1, MAX_CFG_FACTOR)
        chosen = section.integer("group_id", 0)
        if (
            len({(part.height, part.width) for part in parts}) > 1
            or chosen >= groups
            or any(p.channels % groups for p in parts)
        ):
            raise section.refuse("joins maps that do not fit. Are the width and height multiples of 32?")
        for index, part in enumerate(parts if groups > 1 else ()):
            pieces = list(L.Slice(part.top, ntop=groups))
            self.net.update({f"{name}_{index}_{n}": piece for n, piece in enumerate(pieces)})
            parts[index] = replace(part, top=pieces.pop(chosen), channels=part.channels // groups)
            self.net[f"{name}_{index}_unused"] = L.Silence(*pieces, ntop=0)
        if len(parts) > 1:
            self.net[name] = L.Concat(*(part.top for part in parts))
        return replace(
            parts[0], top=self.net[name] if len(parts) > 1 else parts[0].top, channels=sum(p.channels for p in parts)
        )

    def shortcut(self, section: Section, x: Map, name: str) -> Map:
        others = self._earlier(section, "from")
        if any(replace(other, top=x.top) != x for other in others):
            raise section.refuse("adds maps of different shapes, which cannot be imported")
        self.net[name] = L.Eltwise(x.top, *(other.top for other in others))
        return replace(x, top=self._activate(section, name, self.net[name], "linear"))

    def scale_channels(self, section: Section, x: Map, name: str) -> Map:
        scaled = self._earlier(section, "from")[0]
        if (x.channels, x.height, x.width) != (scaled.channels, 1, 1):
            raise section.refuse("needs one value per channel")
        self.net[f"{name}_gate"] = L.Flatten(x.top)
        self.net[name] = L.Scale(scaled.top, self.net[f"{name}_gate"], axis=0)
        return replace(scaled, top=self._activate(section, name, self.net[name], "linear"))

    def upsample(self, section: Section, x: Map, name: str) -> Map:
        factor = section.integer("stride", 2, 1, MAX_CFG_FACTOR)
        self.weights[name] = [np.broadcast_to((section.numbers("scale") or [1])[0], (x.channels, 1, factor, factor))]
        return Map(
            blocks.upsample(self.net, name, x.top, x.channels, factor), x.channels, x.height * factor, x.width * factor
        )

    def reorg(self, section: Section, x: Map, name: str) -> Map:
        stride = section.integer("stride", 2, 2, MAX_CFG_FACTOR)
        if x.channels % stride**2 or x.height % stride or x.width % stride:
            raise section.refuse("has a stride that does not divide its input")
        top = blocks.reorg(self.net, name, x.top, (x.channels, x.height, x.width), stride)
        return Map(top, x.channels * stride**2, x.height // stride, x.width // stride)

    def softmax(self, section: Section, x: Map, name: str) -> Map:
        if (x.height, x.width, section.integer("groups", 1)) != (1, 1, 1):
            raise section.refuse("can be imported only over the channels of a 1 x 1 map")
        self.net[name] = L.Softmax(x.top)
        return replace(x, top=self.net[name])

    def detector(self, section: Section, x: Map, name: str) -> Map:
        """The deploy file ends at the raw head."""
        self.detectors.append((section, x))
        return x

    def nothing(self, section: Section, x: Map, name: str) -> Map:
        return x


_KINDS: dict[str, Callable[[Translation, Section, Map, str], Map]] = {
    **{kind: getattr(Translation, kind) for kind in ("convolutional", "maxpool", "avgpool", "route", "shortcut")},
    **{kind: getattr(Translation, kind) for kind in ("scale_channels", "upsample", "reorg", "softmax")},
    "conv": Translation.convolutional,
    **dict.fromkeys(("yolo", "region"), Translation.detector),
    **dict.fromkeys(("dropout", "cost"), Translation.nothing),
}
