"""What face_recognition and reid share: looking at the data, the data layers, the losses and scoring."""

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from caffe_nets.builders import augmentation
from caffe_nets.builders.blocks import batch_norm
from caffe_nets.builders.options import Options
from caffe_nets.builders.registry import Heads, Task
from caffe_nets.errors import UserError, nearest
from caffe_nets.netspec import L, NetSpec, Top
from caffe_nets.proto import pb
from caffe_nets.readers.people.identities import NOBODY, read_people
from caffe_nets.readers.people.trials import make_trial

EMBEDDING = "embedding"  # the deploy file's output

_CLASSIFIERS = ("softmax", "cosface", "arcface")
_LOSSES = ("triplet", "center", *_CLASSIFIERS)
_TEST_BATCH = 16


@dataclass(frozen=True)
class IdentityOptions(Options):
    batch: int = 64
    backbone_rate: float = 1
    photos_per_person: int | None = None  # in a batch; by default 4, or fewer where the batch needs that
    least_photos: int = 2  # people with fewer are not trained on
    held_out: float = 0.2  # of the people, where the data names no others to score on
    embedding: int = 128  # its length
    losses: tuple[str, ...] = ("cosface", "triplet")  # summed
    mining: str = "semi_hard"  # or "batch_hard", or "all"
    triplet_margin: float = 0.2
    triplet_weight: float = 1
    center_weight: float = 0.01
    cosine_scale: float | None = None  # by default, from the number of people
    cosface_margin: float = 0.35
    arcface_margin: float = 0.5  # radians
    erase: float = 0  # the chance of random erasing
    people: int | None = None  # the classifier's size; by default, the data's

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_positive("photos_per_person", "least_photos", "embedding", "people", "cosine_scale")
        self.require_positive("triplet_weight", "center_weight")
        self.require_choice("mining", "semi_hard", "batch_hard", "all")
        limits = {"held_out": 0.9, "erase": 1, "triplet_margin": 4, "cosface_margin": 2, "arcface_margin": 1.57}
        for name, most in limits.items():
            if not 0 <= getattr(self, name) <= most:
                raise UserError(f"{name} must be from 0 to {most}, not {getattr(self, name)}.")
        if not self.data or not self.losses:
            raise UserError("data and losses cannot be empty.")
        if unknown := [name for name in self.losses if name not in _LOSSES]:
            raise UserError(f"There is no loss '{unknown[0]}'. {nearest(unknown[0], _LOSSES)}")
        if sum(name in _CLASSIFIERS for name in self.losses) > 1:
            raise UserError(f"losses can have only one of {', '.join(_CLASSIFIERS)}.")
        each = self.each
        if self.batch % each or self.batch < 2 * each:
            raise UserError(
                f"A batch holds two or more people with photos_per_person ({each}) photos each: for {self.batch}, "
                f"use {max(-(-self.batch // each), 2) * each}."
            )
        if each < 2 and "triplet" in self.losses:
            raise UserError("The triplet loss needs a photos_per_person of 2 or more.")

    @property
    def each(self) -> int:
        fitting = (each for each in (4, 3, 2) if self.batch % each == 0 and self.batch >= 2 * each)
        return self.photos_per_person or next(fitting, 2)


def embed(net: NetSpec, name: str, bottom: Top, length: int) -> Top:
    """A projection whose values have a fixed mean and variance over the batch, so that no loss can shrink it."""
    net[name] = L.InnerProduct(bottom, num_output=length, bias_term=False, weight_filler={"type": "xavier"})
    return batch_norm(net, f"{name}_bn", net[name], lr_mult=0)


class IdentityTask(Task):
    reid: ClassVar[bool]
    usual_people: ClassVar[int]  # when there is no data yet
    usual_photos: ClassVar[int]
    jitter: ClassVar[dict[str, float]]

    def __init__(self, options: IdentityOptions) -> None:
        self.options, self.classes, self.has_test_data = options, [], bool(options.held_out)
        self.find_data(options)
        people, photos = (self.usual_people, self.usual_photos) if self.notes else self._survey()
        people, losses = options.people or people, options.losses
        if set(losses) == {"center"}:
            losses += ("softmax",)
            self.notes.append("The centre loss keeps no two people apart, so softmax is added, as in its paper.")
        # Twice AdaCos's fixed scale, which leaves room for the margin: 20 for 1,000 people and 32 for 100,000.
        scale = options.cosine_scale or max(round(2 * math.sqrt(2) * math.log(people)), 10)
        self.options = replace(
            options, people=people, losses=losses, cosine_scale=scale, iters=options.iters_for(photos)
        )

    def _survey(self) -> tuple[int, int]:
        """How many people and photos there are to train on."""
        data = read_people(pb.IdentityDataParameter(**self.reading()), self.options.read_options)
        train, val = data.for_training(), data.splits()["val"]
        self.training_images = [photo.path for photos in train.values() for photo in photos]
        photos, others = sum(map(len, train.values())), len({photo.person for photo in val} - {NOBODY})
        if (self.options.people or len(train)) < len(train):
            raise UserError(f"people is {self.options.people}, but the data has {len(train):,} to train on.")
        self.notes.append(
            f"{data.origin} has {len(train):,} people in {photos:,} photos to train on, and {others:,} "
            f"others in {len(val):,} to test on{f', from {data.pairs_file}' * bool(data.pairs)}."
        )
        self.notes += data.warnings
        if not self.reid and not data.aligned:
            self.notes.append("There is no file of landmarks, so the photos are taken as faces that are aligned.")
        try:
            self.test_items, self.has_test_data = len(val), bool(make_trial(data, val))
        except UserError as error:
            self.has_test_data = False
            self.notes.append(f"{error} The solver has no test phase.")
        return len(train), photos

    def reading(self) -> dict[str, Any]:
        """The options that decide which photos there are, and who is in which split."""
        options = self.options
        common = {"source": options.data, "held_out": options.held_out, "least_photos": options.least_photos}
        return common | dict(zip(("width", "height"), options.size)) | ({"reid": True} if self.reid else {})

    def train_input(self, net: NetSpec) -> Top:
        options = self.options
        augmented = {"mirror": True, "distort_param": augmentation.MILD_DISTORTION}
        net.data, net.label = L.IdentityData(
            ntop=2,
            split="train",
            batch_size=options.batch,
            photos_per_person=options.each,
            most_people=0 if set(options.losses) == {"triplet"} else options.people,
            jitter=self.jitter,
            erase_prob=options.erase,
            transform_param=self.preprocessing.transform_param() | augmented,
            **self.reading(),
        )
        return net.data

    def test_input(self, net: NetSpec) -> Top:
        transform = self.preprocessing.transform_param()
        net.data, net.label = L.IdentityData(
            ntop=2, split="val", batch_size=_TEST_BATCH, transform_param=transform, **self.reading()
        )
        return net.data

    def add_losses(self, net: NetSpec, heads: Heads) -> None:
        """On the embedding, or if it has parts, the mean of each one's own losses."""
        parts = {f"{name}_": top for name, top in heads.items() if name != EMBEDDING} or {"": heads[EMBEDDING]}
        if "" not in parts:
            net.unused_embedding = L.Silence(heads[EMBEDDING], ntop=0)
        for prefix, part in parts.items():
            for loss in dict.fromkeys(self.options.losses):
                self._add_loss(net, prefix + loss, loss, part, 1 / len(parts))

    def _add_loss(self, net: NetSpec, name: str, loss: str, part: Top, share: float) -> None:
        options = self.options
        if loss == "triplet":
            mining = {"mining": options.mining.upper(), "margin": options.triplet_margin, "squared": not self.reid}
            top = L.TripletLoss(part, net.label, loss_weight=share * options.triplet_weight, **mining)
        elif loss == "center":  # centres lie several units apart, which Adam's usual steps would not cover
            rate = {"lr_mult": 20, "decay_mult": 0}
            weight = share * options.center_weight
            top = L.CenterLoss(part, net.label, num_output=options.people, param=rate, loss_weight=weight)
        else:
            if loss == "softmax":
                noise = {"type": "gaussian", "std": 0.01}
                logits = L.InnerProduct(part, num_output=options.people, bias_term=False, weight_filler=noise)
            else:
                margin = {"cosine_margin": options.cosface_margin}
                margin = margin if loss == "cosface" else {"angular_margin": options.arcface_margin}
                logits = L.CosineProduct(
                    part, net.label, num_output=options.people, scale=options.cosine_scale, **margin
                )
            net[f"{name}_logits"] = logits
            top = L.SoftmaxWithLoss(logits, net.label, loss_weight=share)
        net[f"{name}_loss"] = top

    def add_scoring(self, net: NetSpec, heads: Heads) -> None:
        net.score = L.IdentityScore(heads[EMBEDDING], net.label, ntop=0, reid=self.reid)

    @property
    def described(self) -> dict[str, Any]:
        return {"output": EMBEDDING, "compare_by": "cosine"}
