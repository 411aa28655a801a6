"""face_attributes: one backbone, with a small head for each kind of label."""

from dataclasses import dataclass, replace
from typing import Any

from caffe_nets.augment.face_frames import BOX_MARGIN, LANDMARK_MARGIN
from caffe_nets.builders.augmentation import MILD_DISTORTION
from caffe_nets.builders.blocks import conv_bn
from caffe_nets.builders.options import Options
from caffe_nets.builders.registry import Heads, Task, builder
from caffe_nets.data.face_labels import ANGLES, CLASSES, LABELS, POINTS, labelled
from caffe_nets.data.held_out import read_apart
from caffe_nets.errors import UserError, nearest
from caffe_nets.netspec import L, NetSpec, P, Top
from caffe_nets.readers.people.attribute_lists import read_faces
from caffe_nets.synthetic.heads import write_synthetic_heads

_MTFL_FACES, _MTFL_LABELS = 10_000, ("landmarks", *CLASSES)  # when there is no data yet
_TEST_BATCH = 32
_ALIGNED_SHARE = 0.75
_WEIGHTS = {"landmarks": 40, **dict.fromkeys(CLASSES, 0.5), **dict.fromkeys(ANGLES, 0.03)}
_SMOOTHING = {"landmarks": 0.005, **dict.fromkeys(ANGLES, 1)}
_SMALL_START = {"weight_filler": {"type": "gaussian", "std": 0.01}}


@dataclass(frozen=True)
class AttributeOptions(Options):
    data: tuple[str, ...] = ("data/mtfl",)
    size: tuple[int, ...] = (96, 96)
    batch: int = 32
    epochs: int = 30
    learning_rate: float = 2e-3
    backbone_rate: float = 0.5
    labels: tuple[str, ...] = ()  # the heads; by default, whatever the data has
    rotation: float = 25  # training crops are turned by up to this many degrees
    roll_axis: str = "camera"  # or "head", for angles as in 300W-LP
    refine: bool = True  # evaluate.py and predict.py look again, through a frame around the net's own landmarks

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_choice("roll_axis", "camera", "head")
        if not self.data or self.size[0] != self.size[1] or not 0 <= self.rotation <= 180:
            raise UserError("face_attributes needs data, a square size, and a rotation from 0 to 180.")
        for name in self.labels:
            if name not in LABELS:
                raise UserError(f"There is no label '{name}'. {nearest(name, LABELS)}")


class AttributeTask(Task):
    options_type = AttributeOptions
    write_synthetic = staticmethod(write_synthetic_heads)

    def __init__(self, options: AttributeOptions) -> None:
        present = self.find_data(options)
        splits, diagnostics = read_apart(present, read_faces, options.read_options)
        found = labelled(splits["train"]) if present else options.labels or _MTFL_LABELS
        if absent := [name for name in options.labels if name not in found] or ["any label"] * (not found):
            raise UserError(
                " ".join([f"No training face in {', '.join(present)} has {absent[0]}.", *diagnostics.messages])
            )
        labels = tuple(name for name in LABELS if name in (options.labels or found))
        if present:
            counts = f"{len(splits['train']):,} faces to train and {len(splits['val']):,} to test"
            self.notes += [f"There are {counts}. The net learns {', '.join(labels)}.", *diagnostics.messages]
        self.classes = []
        self.training_images = [face.file for face in splits["train"]]
        self.set_test_phase(len(splits["val"]), len(present) < len(options.data))
        self.options = replace(options, labels=labels, iters=options.iters_for(len(splits["train"]) or _MTFL_FACES))

    @property
    def described(self) -> dict[str, Any]:
        meanings = {
            "landmarks": f"x, y in fractions of the input: {', '.join(POINTS)}",
            **{name: list(words) for name, words in CLASSES.items()},
            "yaw": "degrees, positive with the nose to the picture's left",
            "pitch": "degrees, positive with the nose up",
            "roll": "degrees, positive clockwise",
        }
        return {
            "outputs": {name: meanings[name] for name in self.options.labels},
            "frame": {"box_margin": BOX_MARGIN, "landmark_margin": LANDMARK_MARGIN},
        }

    def _input(self, net: NetSpec, extra_tops: list[str], transform: dict[str, Any], **more: Any) -> Top:
        options = self.options
        names = ["data", *(f"{name}_label" for name in options.labels), *extra_tops]
        tops = L.AttributeData(
            ntop=len(names),
            source=options.data,
            size=options.size[0],
            label=options.labels,
            roll_axis=options.roll_axis.upper(),
            transform_param=self.preprocessing.transform_param() | transform,
            **more,
        )
        net.update(dict(zip(names, tops)))
        return net.data

    def train_input(self, net: NetSpec) -> Top:
        options = self.options
        return self._input(
            net,
            [],
            {"mirror": True, "distort_param": MILD_DISTORTION, "noise_param": {"prob": 0.1, "decolorize": True}},
            split="train",
            batch_size=options.batch,
            jitter={"rotation": options.rotation, "zoom": 0.25, "shift": 0.1},
            aligned_share=_ALIGNED_SHARE,
        )

    def test_input(self, net: NetSpec) -> Top:
        refine = self.options.refine and "landmarks" in self.options.labels
        return self._input(net, ["index"], {}, split="val", batch_size=_TEST_BATCH, refine=refine)

    def add_losses(self, net: NetSpec, heads: Heads) -> None:
        for name, head in heads.items():
            bottoms, weight = (head, net[f"{name}_label"]), _WEIGHTS[name]
            if name in CLASSES:
                net[f"{name}_loss"] = L.SoftmaxWithLoss(*bottoms, loss_param={"ignore_label": -1}, loss_weight=weight)
            else:
                net[f"{name}_loss"] = L.AttributeLoss(*bottoms, smoothing=_SMOOTHING[name], loss_weight=weight)

    def add_outputs(self, net: NetSpec, heads: Heads) -> None:
        for name in CLASSES:
            if name in heads:
                net[name] = L.Softmax(heads[name])

    def add_scoring(self, net: NetSpec, heads: Heads) -> None:
        self.add_outputs(net, heads)
        for name in heads:
            score = f"{name}_accuracy" if name in CLASSES else f"{name.removesuffix('s')}_error"
            net[score] = L.AttributeScore(net[name], net[f"{name}_label"], net.index, ntop=0)


@builder(AttributeTask)
def face_attributes(net: NetSpec, image: Top, options: AttributeOptions) -> Heads:
    """Five landmarks, gender, glasses and head angle of a cropped face."""
    features, heads = options.features(net, image), {}
    # Where things are needs the maps' layout. What they are does not.
    if set(options.labels) - CLASSES.keys():
        net.fine_flat = L.Flatten(conv_bn(net, "fine", features[16], 32))
        net.coarse_flat = L.Flatten(conv_bn(net, "coarse", features[32], 128))
        net.layout = L.Concat(net.fine_flat, net.coarse_flat)
    if set(options.labels) & CLASSES.keys():
        net.looks = L.Pooling(conv_bn(net, "wide", features[32], 256), pool=P.Pooling.AVE, global_pooling=True)
    for name in options.labels:
        if name == "landmarks":  # scaled down, so that one step of Adam moves a point by a pixel, not by a face
            net.landmark_offsets = L.InnerProduct(net.layout, num_output=2 * len(POINTS), **_SMALL_START)
            net.landmarks = heads[name] = L.Power(net.landmark_offsets, scale=0.01, shift=0.5)
        elif name in ANGLES:
            net[name] = heads[name] = L.InnerProduct(net.layout, num_output=1, **_SMALL_START)
        else:
            net[f"{name}_scores"] = heads[name] = L.InnerProduct(
                net.looks, num_output=len(CLASSES[name]), **_SMALL_START
            )
    return heads
