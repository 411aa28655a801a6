"""Feature extractors.

Layers are named after timm's parameters, or for Darknet's nets as import_darknet names them, so that
trained weights load by name.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from caffe_nets.builders.backbones import darknet, inverted_residual, mobilefacenet, resnet, vgg
from caffe_nets.data.preprocessing import DARKNET, IMAGENET, Preprocessing
from caffe_nets.errors import UserError, nearest
from caffe_nets.netspec import NetSpec, Top

Features = dict[int, Top]  # the last map at each stride


@dataclass(frozen=True)
class Backbone:
    build: Callable[[NetSpec, Top, float], Features]  # given the net, the image and lr_mult
    imagenet: str = ""  # where its weights are
    preprocessing: Preprocessing = IMAGENET
    rate: float = 1  # on lr_mult, for a net that has no BatchNorm to steady it


BACKBONES = {
    "mobilenet_v2": Backbone(inverted_residual.mobilenet_v2, "hf://timm/mobilenetv2_100.ra_in1k"),
    "efficientnet_b0": Backbone(inverted_residual.efficientnet_b0, "hf://timm/efficientnet_b0.ra_in1k"),
    "resnet18": Backbone(partial(resnet.resnet, depths=(2, 2, 2, 2), bottleneck=False), "hf://timm/resnet18.a1_in1k"),
    "resnet50": Backbone(partial(resnet.resnet, depths=(3, 4, 6, 3), bottleneck=True), "hf://timm/resnet50.a1_in1k"),
    "vgg16": Backbone(vgg.vgg16, "hf://timm/vgg16.tv_in1k", rate=0.2),
    "mobilefacenet": Backbone(mobilefacenet.mobilefacenet, preprocessing=Preprocessing(1 / 128, (127.5,) * 3)),
    "darknet19": Backbone(darknet.darknet19, preprocessing=DARKNET),
    "darknet53": Backbone(darknet.darknet53, preprocessing=DARKNET),
    "darknet_tiny": Backbone(darknet.darknet_tiny, preprocessing=DARKNET),
}


def find_backbone(name: str) -> Backbone:
    if name not in BACKBONES:
        raise UserError(f"There is no backbone '{name}'. {nearest(name, BACKBONES)}")
    return BACKBONES[name]
