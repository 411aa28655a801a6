"""ssd: SSD300 and SSD512 on VGG16, and the same heads on any other backbone."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from caffe_nets.builders.backbones.vgg import vgg16
from caffe_nets.builders.blocks import conv, conv_bn, head, l2_normalize, logit, max_pool, relu
from caffe_nets.builders.detection import DetectorOptions
from caffe_nets.builders.multibox import MultiBoxTask
from caffe_nets.builders.registry import Heads, builder
from caffe_nets.errors import UserError
from caffe_nets.netspec import NetSpec, Top

_SSD300_STEPS = (8, 16, 32, 64, 100, 300)
_LEAST_PRIOR = 12  # pixels; the finest map has a stride of 8


@dataclass(frozen=True)
class SsdOptions(DetectorOptions):
    size: tuple[int, ...] = (300, 300)
    backbone: str = "vgg16"
    focal: bool = False  # in place of hard-negative mining
    smallest_prior: int | None = None  # pixels; by default the paper's, or less if the objects are small

    size_multiple = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_positive("smallest_prior")
        if min(self.size) < 32:
            raise UserError("SSD needs a size of at least 32.")

    @property
    def ratios(self) -> list[tuple[int, ...]]:
        """Per level, the aspect ratios other than 1. Each comes with its reciprocal."""
        return [(2,), *[(2, 3)] * (4 if min(self.size) >= 512 else 3), (2,), (2,)]

    @property
    def is_ssd300(self) -> bool:
        """The paper's last two layers and steps fit 300 x 300 alone, so not whole images."""
        return self.backbone == "vgg16" and self.size == (300, 300) and not self.test_size

    @property
    def test_multiple(self) -> int:
        return 0 if self.is_ssd300 else 32

    def papers_sizes(self) -> list[int]:
        """The priors' sides on each level, and one more for the last level's larger square."""
        first, second = (7, 15) if len(self.ratios) == 7 else (10, 20)
        step = (90 - second) // (len(self.ratios) - 2)
        return [min(self.size) * percent // 100 for percent in (first, *range(second, 90 + step + 1, step))]


class SsdTask(MultiBoxTask):
    options_type = SsdOptions
    max_expand = 4

    def __init__(self, options: SsdOptions) -> None:
        super().__init__(options)
        if options.smallest_prior is None:
            sides, papers = np.sqrt(self.object_sizes().prod(1)), options.papers_sizes()[0]
            fitted = max(int(np.quantile(sides, 0.25)), _LEAST_PRIOR) if len(sides) else papers
            self.options = replace(self.options, smallest_prior=min(papers, fitted))

    def priors(self) -> list[dict[str, Any]]:
        options, sizes = self.options, self.options.papers_sizes()
        if options.smallest_prior != sizes[0]:
            sizes = [min(options.smallest_prior * 2**n, options.smallest_prior + size) for n, size in enumerate(sizes)]
            sizes[0] = options.smallest_prior
        steps = [{"step": step} for step in _SSD300_STEPS] if options.is_ssd300 else [{}] * len(sizes)
        levels = zip(sizes, sizes[1:], options.ratios, steps)
        return [
            {"min_size": least, "max_size": most, "aspect_ratio": ratios} | step for least, most, ratios, step in levels
        ]

    def loss_options(self) -> dict[str, Any]:
        focal = {"focal": {"gamma": 2, "alpha": 0.25}, "neg_overlap": 0.4}
        return super().loss_options() | (focal if self.options.focal else {"min_negatives": 8})


@builder(SsdTask)
def ssd(net: NetSpec, image: Top, options: SsdOptions) -> Heads:
    """Boxes of any classes: SSD300, SSD512 with --size 512, or MobileNet-SSD with --backbone mobilenet_v2."""
    if options.backbone == "vgg16":
        features = vgg16(net, image, options.backbone_lr_mult, last_pool=False)
        x = conv(net, "fc6", max_pool(net, "pool5", features[16], 3, 1), 1024, 3, pad=6, dilation=6, act=relu)
        maps = [l2_normalize(net, "conv4_3_norm", features[8], 512, length=20), conv(net, "fc7", x, 1024, act=relu)]
    else:
        features = options.features(net, image)
        maps = [features[8], features[16], features[32]]
    while len(maps) < len(options.ratios):
        name, width = f"conv{len(maps) + 4}", 512 if len(maps) == 2 else 256
        if options.backbone == "vgg16":
            shrink: dict[str, Any] = {"stride": 1, "pad": 0} if options.is_ssd300 and len(maps) >= 4 else {"stride": 2}
            x = conv(
                net, f"{name}_2", conv(net, f"{name}_1", maps[-1], width // 2, act=relu), width, 3, act=relu, **shrink
            )
        else:
            x = conv_bn(net, f"{name}_2", conv_bn(net, f"{name}_1", maps[-1], width // 2), width, 3, 2)
        maps.append(x)

    heads, bias = {}, [0, *[logit(0.01)] * len(options.classes)]
    for level, (x, ratios) in enumerate(zip(maps, options.ratios)):
        priors = 2 + 2 * len(ratios)
        heads[f"loc{level}"] = head(net, f"loc{level}", x, 4 * priors, 3)
        heads[f"conf{level}"] = head(net, f"conf{level}", x, len(bias) * priors, 3, bias)
    return heads
