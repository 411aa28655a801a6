"""linknet: one encoder, with a decoder for masks and another for which classes an image has."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from caffe_nets.augment.masks import stretched
from caffe_nets.builders.augmentation import MILD_DISTORTION
from caffe_nets.builders.backbones import Features
from caffe_nets.builders.blocks import FIXED, MOVING_AVERAGE_FRACTION, batch_norm, conv, logit, relu
from caffe_nets.builders.options import Options
from caffe_nets.builders.registry import Heads, Task, builder
from caffe_nets.data.held_out import read_apart
from caffe_nets.data.images import BadImageError
from caffe_nets.data.mask_truth import HALF
from caffe_nets.errors import UserError
from caffe_nets.netspec import L, NetSpec, P, Top
from caffe_nets.proto import pb
from caffe_nets.readers.masks.files import BACKGROUND, IGNORE, MaskReader, value_text
from caffe_nets.readers.masks.legends import FOREGROUND, MAX_CLASSES, find_reader
from caffe_nets.readers.masks.sets import MaskedImage, has_shapes, read_masked
from caffe_nets.synthetic.masks import write_synthetic_masks

_MASK_ENCODINGS = ("binary", "index", "colour")
_USUAL_IMAGES = 1000  # when there is no data yet
_SURVEYED = 40  # images with masks
_TEST_BATCH = 4
_LEAST_WIDTH = 16  # of a decoder stage
_ATTENTION_STRIDE = 4  # image labels say too little to place an edge more finely
_HEAD_RATE = 5
_ZOOM = 0.4
_HE: dict[str, Any] = {"weight_filler": {"type": "msra"}}


@dataclass(frozen=True)
class LinkNetOptions(Options):
    data: tuple[str, ...] = ("data/masks",)
    size: tuple[int, ...] = (256, 256)  # to which whole images are stretched
    learning_rate: float = 2e-3
    classes: tuple[str, ...] = ()  # by default, the data's; a single name stands for all that is marked
    mask_encoding: str = ""  # binary, index or colour; by default, found from their pixels
    supervision: str = ""  # "masks", or "labels" for image labels alone; by default, masks where the data has them
    least_pixels: int = 0  # an image has a class if its mask has more than this many
    classifier: bool = True
    cap: float | None = None  # on each pixel's loss
    cap_after: float = 0.4  # the share of the schedule that passes before the cap applies
    gamma: float = 0  # of the focal loss; 0 is cross-entropy
    dice_weight: float = 3
    crop: int | None = None  # train on squares of this side, cut from the image at `size`
    focus: float = 0.5  # this share of the clean images gives its turn to a marked one
    flips: str = "horizontal"  # or "both", or "none"
    prediction: str = "parallel"  # or "sequential"
    threshold: float = 0.5
    class_threshold: float = 0.5

    @classmethod
    def from_values(cls, values: dict[str, Any]) -> Self:
        """Release 0.2 stored `mask_encoding` as `encoding`. No text encoding has one of its values as a name."""
        if values.get("encoding") in _MASK_ENCODINGS:
            values = values | {"encoding": "", "mask_encoding": values["encoding"]}
        return super().from_values(values)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_positive("cap", "crop")
        self.require_choice("flips", "horizontal", "both", "none")
        self.require_choice("prediction", "parallel", "sequential")
        if self.mask_encoding:
            self.require_choice("mask_encoding", *_MASK_ENCODINGS)
        if self.supervision:
            self.require_choice("supervision", "masks", "labels")
        limits = dict.fromkeys(("cap_after", "focus", "threshold", "class_threshold"), 1)
        for name, most in (limits | {"gamma": 10, "dice_weight": 1000, "least_pixels": 10**9}).items():
            if not 0 <= getattr(self, name) <= most:
                raise UserError(f"{name} must be from 0 to {most:,}, not {getattr(self, name)}.")
        if not self.data:
            raise UserError("data cannot be empty.")
        if len(set(self.classes) - {"", BACKGROUND, IGNORE}) < len(self.classes) or len(self.classes) > MAX_CLASSES:
            raise UserError(f"classes takes up to {MAX_CLASSES} different names, and not {BACKGROUND} or {IGNORE}.")
        if self.crop and (self.crop % self.size_multiple or self.crop > min(self.size)):
            raise UserError(f"crop must be a multiple of {self.size_multiple} that fits in size, not {self.crop}.")
        if self.supervision == "labels" and (self.crop or self.cap or not self.classifier):
            raise UserError("Image labels alone need whole images and the classifier: remove crop, cap and classifier.")
        if self.prediction == "sequential" and not self.classifier:
            raise UserError("Sequential prediction needs the classifier.")

    @property
    def rule(self) -> str:
        return "otsu" if self.supervision == "labels" else self.prediction if self.classifier else "mask_alone"


class MaskTask(Task):
    options_type = LinkNetOptions
    write_synthetic = staticmethod(write_synthetic_masks)

    def __init__(self, options: LinkNetOptions) -> None:
        present = self.find_data(options)
        splits, diagnostics = read_apart(present, read_masked, options.read_options)
        train, supervision = splits["train"], options.supervision
        self.classes, self.legend = list(options.classes) or [FOREGROUND], None
        if present:
            reader = find_reader(
                tuple(present), options.classes, options.mask_encoding, options.least_pixels, options.read_options
            )
            self.classes = list(reader.classes)
            self.legend = reader.legend if any(item.masks for item in train) else None
            supervision = _supervision(options, train, reader)
            counts = f"There are {len(train):,} images to train and {len(splits['val']):,} to test."
            self.notes += [f"{counts} {_in_words(reader, supervision, has_shapes(train))}", *diagnostics.messages]
            self.notes += _doubts(reader, train, options.size) if supervision == "masks" else []
        elif options.mask_encoding:
            raise UserError("mask_encoding needs the data to be there, since the masks' values go into the net.")
        if options.batch == 1 and options.classifier and supervision != "labels":
            self.notes.append("The classifier's BatchNorm learns nothing from batches of one image.")
        self.training_images = [item.file for item in train]
        self.set_test_phase(len(splits["val"]), len(present) < len(options.data))
        iters = options.iters_for(len(train) or _USUAL_IMAGES)
        self.options = replace(options, classes=tuple(self.classes), supervision=supervision or "masks", iters=iters)

    @property
    def decoding(self) -> dict[str, Any]:
        names = ("threshold", "class_threshold", "least_pixels")
        return {name: getattr(self.options, name) for name in names}

    def _input(self, net: NetSpec, tops: Sequence[str], transform: dict[str, Any], **more: Any) -> Top:
        options = self.options
        layer = L.MaskData(
            ntop=len(tops),
            source=options.data,
            class_name=self.classes,
            width=options.size[0],
            height=options.size[1],
            least_pixels=options.least_pixels,
            transform_param=self.preprocessing.transform_param() | transform,
            **({"legend": self.legend} if self.legend else {}),
            **more,
        )
        net.update(dict(zip(tops, layer)))
        return net.data

    def train_input(self, net: NetSpec) -> Top:
        options, with_masks = self.options, self.options.supervision == "masks"
        transform = {"mirror": options.flips != "none", "distort_param": MILD_DISTORTION}
        return self._input(
            net,
            ["data", "label", *["true_mask"] * with_masks],
            transform | ({"crop_size": options.crop} if options.crop else {}),
            split="train",
            batch_size=options.batch,
            focus=options.focus,
            zoom=_ZOOM * with_masks,  # without a mask, nothing says whether a window still shows the class
            flip=options.flips == "both",
        )

    def test_input(self, net: NetSpec) -> Top:
        return self._input(net, ["data", "label", "true_mask", "index"], {}, split="val", batch_size=_TEST_BATCH)

    def add_losses(self, net: NetSpec, heads: Heads) -> None:
        options, with_masks = self.options, self.options.supervision == "masks"
        weight = 0.5 if with_masks and options.classifier else 1
        if with_masks:
            cap = {"cap": options.cap, "warmup_batches": round(options.cap_after * options.iters)}
            terms = {"gamma": options.gamma, "dice_weight": options.dice_weight} | (cap if options.cap else {})
            net.mask_loss = L.MaskLoss(heads["mask"], net.true_mask, loss_weight=weight, **terms)
        else:  # it is here so that snapshots have its fixed weights
            net.unused_mask = L.Silence(heads["mask"], ntop=0)
        if options.classifier:
            mean = {"normalization": P.Loss.VALID}
            net.class_loss = L.SigmoidCrossEntropyLoss(
                heads["presence"], net.label, loss_param=mean, loss_weight=weight
            )
        else:
            net.unused_label = L.Silence(net.label, ntop=0)

    def add_outputs(self, net: NetSpec, heads: Heads) -> None:
        if self.options.supervision == "masks":
            net.mask = L.Sigmoid(heads["mask"])
        if "presence" in heads:
            net.presence = L.Sigmoid(heads["presence"])

    def add_scoring(self, net: NetSpec, heads: Heads) -> None:
        self.add_outputs(net, heads)
        bottoms = [net[name] for name in ("mask", "label", "true_mask", "index", "presence") if name in net]
        net.score = L.MaskScore(*bottoms, ntop=0, prediction=self.options.rule.upper(), **self.decoding)


def _supervision(options: LinkNetOptions, train: list[MaskedImage], reader: MaskReader) -> str:
    """What the training images allow."""
    where, bare = ", ".join(options.data), [item for item in train if item.name]
    if not any(item.masks for item in train):
        if not bare:
            raise UserError(
                f"No training image in {where} is marked. Move some with their masks into its split, or pool "
                "the splits with --train-data."
            )
        if len(reader.classes) == 1 and len(bare) == len(train):
            raise UserError(f"Every training image in {where} is of one class. Put clean ones in a folder named good.")
        if not options.supervision:
            return "labels"
    if bare and options.supervision != "labels":
        raise UserError(f"{bare[0].file} has no mask. To learn from image labels alone, set supervision to labels.")
    return options.supervision or "masks"


def _in_words(reader: MaskReader, supervision: str, from_shapes: bool) -> str:
    legend = reader.legend
    words = f"The net learns {', '.join(reader.classes)} from "
    if supervision == "labels":
        return words + "image labels alone."
    if from_shapes:
        return words + "polygons and other shapes."
    entries = ", ".join(f"{value_text(entry.value, legend.encoding)} is {entry.name}" for entry in legend.entry[:30])
    return (
        words + f"{pb.MaskLegend.Encoding.Name(legend.encoding).lower()} masks, where {entries or 'white is marked'}."
    )


def _doubts(reader: MaskReader, train: list[MaskedImage], size: Sequence[int]) -> list[str]:
    """What some of the masks show, once they are stretched to the input."""
    items, kept, shares = [item for item in train if item.masks], [], []
    for item in items[:: len(items) // _SURVEYED + 1]:
        with suppress(BadImageError):  # training names it
            for cover in reader.truth(item).cover.values():
                shares.append((cover >= HALF).mean())
                kept.append((stretched(cover[..., None], (size[0], size[1])) >= HALF).mean() / shares[-1])
    doubts = []
    if kept and (thin := (np.array(kept) < 0.5).mean()) > 0.2:
        doubts.append(f"{thin:.0%} of the marks are too thin to show at {size[0]}x{size[1]}. Raise size, and set crop.")
    if shares and reader.legend.encoding == pb.MaskLegend.BINARY and np.median(shares) > 0.75:
        doubts.append(f"White covers about {np.median(shares):.0%} of a mask. If black is the mark, invert them.")
    return doubts


def _channels(top: Top) -> int:
    while "num_output" not in top.fn.params:
        top = top.fn.inputs[0]
    return int(top.fn.params["num_output"])


def bilinear(net: NetSpec, name: str, bottom: Top, channels: int, factor: int = 2) -> Top:
    """Enlargement by an even factor, as a fixed Deconvolution."""
    shape = {"num_output": channels, "group": channels, "kernel_size": 2 * factor, "stride": factor, "pad": factor // 2}
    weights = {"bias_term": False, "weight_filler": {"type": "bilinear"}}
    net[name] = top = L.Deconvolution(bottom, convolution_param=shape | weights, param=FIXED)
    return top


def _unit(net: NetSpec, name: str, bottom: Top, channels: int, kernel: int) -> Top:
    x = conv(net, name, bottom, channels, kernel, bias_term=False, **_HE)
    return relu(net, name, batch_norm(net, f"{name}_bn", x))


def _decoder(net: NetSpec, features: Features, finest: int) -> tuple[Top, int]:
    """LinkNet's stages: narrow, enlarge, widen, and add the encoder's map. Returns the last map and its stride."""
    deepest, *finer = sorted((stride for stride in features if stride >= finest), reverse=True)
    x, channels = features[deepest], _channels(features[deepest])
    for stride in finer:
        name, narrow, channels = f"link{stride}", max(channels // 4, _LEAST_WIDTH), _channels(features[stride])
        x = _unit(net, f"{name}_mix", _unit(net, f"{name}_narrow", x, narrow, 1), narrow, 3)
        x = conv(net, f"{name}_widen", bilinear(net, f"{name}_up", x, narrow), channels, bias_term=False, **_HE)
        # A trained encoder's values are several times a new decoder's, and would drown them.
        net[f"{name}_encoded"] = L.BatchNorm(features[stride], moving_average_fraction=MOVING_AVERAGE_FRACTION)
        net[name] = L.Eltwise(x, net[f"{name}_encoded"])
        x = batch_norm(net, f"{name}_bn", net[name])
    return _unit(net, "decoded", x, _LEAST_WIDTH * finer[-1] // 2, 3), finer[-1]


def _mask_head(net: NetSpec, name: str, decoded: Top, classes: int) -> Top:
    """It starts at a probability of 0.01, and learns fast, since a sharp mask needs large logits."""
    noise, start = {"type": "gaussian", "std": 0.1}, {"value": logit(0.01)}
    return conv(net, name, decoded, classes, lr_mult=_HEAD_RATE, weight_filler=noise, bias_filler=start)


def _classifier(net: NetSpec, deepest: Top, classes: int, window: int | None) -> Top:
    """A net that learns from crops judges each window of their size, and the image has what any window has."""
    extent = {"kernel_size": window} if window else {"global_pooling": True}
    net.class_mean = L.Pooling(deepest, pool=P.Pooling.AVE, **extent)
    net.class_max = L.Pooling(deepest, pool=P.Pooling.MAX, **extent)
    net.class_features = L.Concat(net.class_mean, net.class_max)
    x = conv(net, "class_linear", batch_norm(net, "class_bn", net.class_features), classes, **_HE)
    if window:
        net.class_best = x = L.Pooling(x, pool=P.Pooling.MAX, global_pooling=True)
    net.class_logits = L.Flatten(x)
    return net.class_logits


def _attention(net: NetSpec, decoded: Top, stride: int, classes: int, positions: int) -> Heads:
    """The class logit is sum(U) / (sum(sig(M)) + 1e-5), where U = sig(M) C and C has a logit at each position."""
    net.attention = L.Sigmoid(_mask_head(net, "attention_logits", decoded, classes))
    votes = conv(net, "votes", decoded, classes, **_HE)
    net.evidence = L.Eltwise(net.attention, votes, operation=P.Eltwise.PROD)
    mask = bilinear(net, "mask", net.evidence, classes, stride)
    net.evidence_mean = L.Pooling(net.evidence, pool=P.Pooling.AVE, global_pooling=True)
    net.attention_mean = L.Pooling(net.attention, pool=P.Pooling.AVE, global_pooling=True)
    net.attention_inverse = L.Power(net.attention_mean, shift=1e-5 / positions, power=-1)
    net.class_ratio = L.Eltwise(net.evidence_mean, net.attention_inverse, operation=P.Eltwise.PROD)
    net.class_logits = L.Flatten(net.class_ratio)
    return {"mask": mask, "presence": net.class_logits}


@builder(MaskTask)
def linknet(net: NetSpec, image: Top, options: LinkNetOptions) -> Heads:
    """Masks of defects or objects, learned from masks that may be partly wrong or from image labels alone."""
    features, classes = options.features(net, image), len(options.classes)
    if options.supervision == "labels":
        decoded, stride = _decoder(net, features, _ATTENTION_STRIDE)
        return _attention(net, decoded, stride, classes, math.prod(options.size) // stride**2)
    decoded, stride = _decoder(net, features, 2)
    coarse = _mask_head(net, "mask_head", decoded, classes)
    heads = {"mask": bilinear(net, "mask_logits", coarse, classes, stride)}
    if options.classifier:
        deepest = max(features)
        heads["presence"] = _classifier(net, features[deepest], classes, options.crop and options.crop // deepest)
    return heads
