"""efficientdet: EfficientDet-D0."""

from dataclasses import dataclass
from typing import Any

from caffe_nets.builders.blocks import conv_bn, depthwise, head, linear, logit, max_pool, swish
from caffe_nets.builders.detection import DetectorOptions
from caffe_nets.builders.multibox import MultiBoxTask
from caffe_nets.builders.necks import bifpn
from caffe_nets.builders.registry import Heads, builder
from caffe_nets.netspec import NetSpec, Top

STRIDES = (8, 16, 32, 64, 128)
_OCTAVE = (1, 2 ** (1 / 3), 2 ** (2 / 3))
_ANCHORS = 9  # three sizes, each square, wide and tall


@dataclass(frozen=True)
class EfficientDetOptions(DetectorOptions):
    size: tuple[int, ...] = (512, 512)
    backbone: str = "efficientnet_b0"
    learning_rate: float = 2e-3
    channels: int = 64
    bifpn_repeats: int = 3
    head_repeats: int = 3
    anchor_scale: float = 4  # the smallest anchor of a level, in strides

    size_multiple = 128

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_positive("channels", "bifpn_repeats", "head_repeats", "anchor_scale")


class EfficientDetTask(MultiBoxTask):
    options_type = EfficientDetOptions
    letterbox = True

    def priors(self) -> list[dict[str, Any]]:
        sizes = ([max(round(self.options.anchor_scale * stride * step), 1) for step in _OCTAVE] for stride in STRIDES)
        return [{"min_size": own, "aspect_ratio": 2, "step": stride} for own, stride in zip(sizes, STRIDES)]

    def loss_options(self) -> dict[str, Any]:
        focal = {"focal": {"gamma": 1.5, "alpha": 0.25}, "neg_overlap": 0.4, "loc_weight": 0.5}
        return super().loss_options() | focal | {"conf_loss_type": "LOGISTIC", "background_column_absent": True}


@builder(EfficientDetTask)
def efficientdet(net: NetSpec, image: Top, options: EfficientDetOptions) -> Heads:
    """Boxes of any classes: EfficientDet-D0, with a weighted BiFPN and heads shared between its levels."""
    features, width = options.features(net, image), options.channels
    levels = {stride: conv_bn(net, f"p{stride}", features[stride], width, act=linear) for stride in STRIDES[:3]}
    levels[64] = max_pool(net, "p64", conv_bn(net, "p64_narrow", features[32], width, act=linear), kernel=3)
    levels[128] = max_pool(net, "p128", levels[64], kernel=3)
    for repeat in range(options.bifpn_repeats):
        levels = bifpn(net, f"bifpn{repeat}", levels, width)

    heads = {}
    for level, stride in enumerate(STRIDES):
        for kind, values, bias in (("loc", 4, 0), ("conf", len(options.classes), logit(0.01))):
            name, x = f"{kind}{level}", levels[stride]
            for depth in range(options.head_repeats):  # the levels share convolutions, but not BatchNorm
                at, share = f"{name}_{depth}", f"{kind}_{depth}"
                x = conv_bn(net, at, depthwise(net, at, x, width, share), width, act=swish, share=share)
            heads[name] = head(
                net, name, depthwise(net, name, x, width, kind), _ANCHORS * values, bias=[bias], share=kind
            )
    return heads
