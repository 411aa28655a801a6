"""The options that every builder has, and checking the values that users give."""

import contextlib
import dataclasses
import math
import os
import re
import typing
from dataclasses import dataclass
from typing import Any, Self

from caffe_nets.builders.backbones import Features, find_backbone
from caffe_nets.data.preprocessing import validate_intensity_range
from caffe_nets.data.read_options import LABEL_OPTIONS, ReadOptions
from caffe_nets.data.split_names import SPLIT_VERSION
from caffe_nets.errors import UserError, nearest
from caffe_nets.netspec import NetSpec, Top
from caffe_nets.sizes import parse_bytes

_LEAST_ITERS = 800


@dataclass(frozen=True)
class Options:
    data: tuple[str, ...] = ()  # folders
    train_data: tuple[str, ...] = ()  # directories, or COCO files inside `data`, whose samples are all for training
    val_data: tuple[str, ...] = ()  # the same, for validation
    groups_file: str = ""  # CSV rows of `path,group`; a group is never in two splits
    encoding: str = ""  # of label files that do not state one; by default UTF-8
    label_format: str = ""  # one of LABEL_FORMATS, where a directory has several
    label_path: tuple[str, ...] = ()  # the label directories or files to read, where a directory has several
    names_file: str = ""  # the class names of YOLO labels
    yolo_rows: str = ""  # one of YOLO_ROW_LAYOUTS, for rows with more than a box
    annotator: str = ""  # whose Label Studio annotation is used, where an image has several
    split_version: int = SPLIT_VERSION  # 1 keeps the splits of release 0.2
    size: tuple[int, ...] = (224, 224)  # width and height of the input
    batch: int = 16
    iters: int | None = None  # the whole schedule is scaled to this; by default it comes from `epochs`
    epochs: int = 100
    learning_rate: float = 1e-3  # at a batch of 16; scaled by the square root of the batch
    backbone: str = "mobilenet_v2"
    backbone_rate: float = 0.3  # its share of the learning rate, when it starts from trained weights
    pretrained: bool = True  # start the backbone from ImageNet, where it has such weights
    weights: str = ""  # start from this file instead
    intensity_range: tuple[int, ...] = ()  # the 16-bit values that map to 0 and 255; by default, from the data
    seed: int = 1
    memory: str = ""  # the most that training may use, such as 16GB; without a batch, it picks one
    target: str = "caffe-nets"  # or "bvlc", for BVLC Caffe with the plug-in

    paths: typing.ClassVar[tuple[str, ...]] = (
        "data",
        "train_data",
        "val_data",
        "groups_file",
        "label_path",
        "names_file",
        "weights",
    )  # the options that name files
    size_multiple: typing.ClassVar[int] = 32

    def __post_init__(self) -> None:
        self.require_positive("batch", "iters", "epochs", "learning_rate", "backbone_rate")
        self.check_backbone()
        validate_intensity_range(self.intensity_range)
        if self.memory:
            parse_bytes(self.memory)
        self.require_choice("target", "caffe-nets", "bvlc")
        if not 0 <= self.seed < 2**63:
            raise UserError(f"seed must be from 0 to below 2^63, not {self.seed}.")
        multiple = self.size_multiple
        if len(self.size) != 2 or min(self.size) < 1:
            raise UserError("size must be one positive number, or a width and a height such as 640x480.")
        for side in self.size:
            if side % multiple:
                near = " or ".join(str(n * multiple) for n in (side // multiple, side // multiple + 1) if n)
                raise UserError(f"The maps of this net add up only at multiples of {multiple}: for {side}, use {near}.")

    @property
    def read_options(self) -> ReadOptions:
        label_options = {name: getattr(self, name) for name in LABEL_OPTIONS}
        return ReadOptions(self.split_version, self.train_data, self.val_data, self.groups_file, **label_options)

    def check_backbone(self) -> None:
        find_backbone(self.backbone)

    @property
    def initial_weights(self) -> str:
        return self.weights or (find_backbone(self.backbone).imagenet if self.pretrained else "")

    @property
    def backbone_lr_mult(self) -> float:
        return round(find_backbone(self.backbone).rate * (self.backbone_rate if self.initial_weights else 1), 6)

    def iters_for(self, count: int) -> int:
        """The length of the schedule for this many training items."""
        return self.iters or max(int(float(f"{self.epochs * count / self.batch:.2g}")), _LEAST_ITERS)

    def features(self, net: NetSpec, image: Top) -> Features:
        return find_backbone(self.backbone).build(net, image, self.backbone_lr_mult)

    def require_positive(self, *names: str, count: int | None = None) -> None:
        """Unless left to be found from the data."""
        for name in names:
            value = getattr(self, name)
            numbers = value if isinstance(value, tuple) else () if value is None else (value,)
            if not all(0 < number < 2**31 for number in numbers):
                raise UserError(f"{name} must be above 0 and below 2^31, not {value}.")
            if count not in (None, len(numbers)):
                raise UserError(f"{name} needs {count} numbers, not {len(numbers)}.")

    def require_choice(self, name: str, *choices: str) -> None:
        if (value := getattr(self, name)) not in choices:
            raise UserError(f"{name} is {' or '.join(choices)}, not '{value}'.")

    @classmethod
    def from_values(cls, values: dict[str, Any]) -> Self:
        """From what YAML or a command line gives."""
        hints = typing.get_type_hints(cls)
        known = [field.name for field in dataclasses.fields(cls)]
        for name in values:
            if name not in known:
                raise UserError(f"Unknown option '{name}'. {nearest(str(name), known)}")
        if isinstance(values.get("size"), int | str):
            values = values | {"size": parse_size(str(values["size"]))}
        options = cls(**{name: _converted(name, value, hints[name]) for name, value in values.items()})
        sources = options.read_options.add_explicit_sources(options.data if "data" in values else ())
        options.read_options.check_label_paths(sources or options.data)
        return dataclasses.replace(options, data=sources) if sources else options

    def to_values(self) -> dict[str, Any]:
        return {name: list(v) if isinstance(v, tuple) else v for name, v in dataclasses.asdict(self).items()}


def parse_size(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"([1-9]\d{0,4})(?:[xX]([1-9]\d{0,4}))?", text)):
        raise UserError(f"A size is a number or WIDTHxHEIGHT, such as 640 or 640x480, not '{text}'.")
    return int(found[1]), int(found[2] or found[1])


def _converted(name: str, value: Any, kind: Any) -> Any:
    if typing.get_origin(kind) is tuple:
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(_converted(name, item, typing.get_args(kind)[0]) for item in items)
    allowed = typing.get_args(kind) or (kind,)
    value = os.fspath(value) if isinstance(value, os.PathLike) else value
    if float in allowed and type(value) in (int, str, float):  # YAML reads 1e-3 as a string
        with contextlib.suppress(ValueError):
            if math.isfinite(float(value)):
                return value if type(value) is int else float(value)
    elif int in allowed and isinstance(value, str) and re.fullmatch("[0-9]{1,18}", value):
        return int(value)
    elif str in allowed and type(value) is int:  # a class may be named by a number
        return str(value)
    elif type(value) in allowed:
        return value
    raise UserError(f"The option '{name}' takes {allowed[0].__name__} values, not {value!r}.")
