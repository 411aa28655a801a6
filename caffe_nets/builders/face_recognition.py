"""face_recognition: an aligned face as a vector, near to those of the same person."""

from dataclasses import dataclass
from typing import Any, ClassVar

from caffe_nets.augment.align import template
from caffe_nets.builders.backbones.mobilefacenet import mobilefacenet
from caffe_nets.builders.blocks import batch_norm, conv_bn
from caffe_nets.builders.identity import EMBEDDING, IdentityOptions, IdentityTask, embed
from caffe_nets.builders.registry import Heads, builder
from caffe_nets.netspec import L, NetSpec, Top
from caffe_nets.synthetic.people import write_synthetic_portraits

_LAST_CHANNELS = 512


@dataclass(frozen=True)
class RecognitionOptions(IdentityOptions):
    data: tuple[str, ...] = ("data/faces",)
    size: tuple[int, ...] = (112, 112)
    epochs: int = 30
    learning_rate: float = 2e-3
    landmarks: tuple[str, ...] = ()  # files of five points per photo; by default, those in the data
    pairs: str = ""  # a file like LFW's pairs.txt; by default, that in the data

    paths: ClassVar = (*IdentityOptions.paths, "landmarks", "pairs")
    size_multiple: ClassVar[int] = 16


class RecognitionTask(IdentityTask):
    options_type = RecognitionOptions
    reid, usual_people, usual_photos = False, 10_575, 494_414  # CASIA-WebFace
    jitter: ClassVar = {"rotation": 5, "zoom": 0.05, "shift": 0.03}

    write_synthetic = staticmethod(write_synthetic_portraits)

    def reading(self) -> dict[str, Any]:
        lists = {"landmarks": self.options.landmarks, "pairs": self.options.pairs}
        return super().reading() | {name: value for name, value in lists.items() if value}

    @property
    def described(self) -> dict[str, Any]:
        """The points are as OpenCV counts, with the first pixel's centre at 0."""
        return super().described | {"align_to": (template(self.options.size) - 0.5).round(2).tolist()}


@builder(RecognitionTask)
def face_recognition(net: NetSpec, image: Top, options: RecognitionOptions) -> Heads:
    """Face embeddings from a folder per person: MobileNetV2 or MobileFaceNet, with triplet and cosine losses."""
    if options.backbone == "mobilefacenet":
        features = mobilefacenet(net, image, options.backbone_lr_mult, to_stride_32=False)
    else:
        features = options.features(net, image)
    width, height = (-(-side // max(features)) for side in options.size)
    x = conv_bn(net, "widen", features[max(features)], _LAST_CHANNELS)
    # In an aligned face each place means something else, so the map is weighted in place of being averaged.
    net.gather = L.Convolution(
        x,
        num_output=_LAST_CHANNELS,
        group=_LAST_CHANNELS,
        kernel_h=height,
        kernel_w=width,
        bias_term=False,
        weight_filler={"type": "xavier"},
    )
    return {EMBEDDING: embed(net, EMBEDDING, batch_norm(net, "gather_bn", net.gather), options.embedding)}
