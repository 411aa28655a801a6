"""plate_detection: licence plates as peaks of one heat map at stride 8, each with its box and four corners."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from caffe_nets.builders.blocks import head
from caffe_nets.builders.centernet import CenterNetTask, centernet_heads
from caffe_nets.builders.detection import DetectorOptions
from caffe_nets.builders.registry import Heads, builder
from caffe_nets.data.sample import CORNERS
from caffe_nets.errors import UserError
from caffe_nets.netspec import NetSpec, Top
from caffe_nets.readers.detection.ccpd import PLATE
from caffe_nets.synthetic.plate_scenes import write_synthetic_plate_scenes

_MAX_ROTATION = 45
_USUAL_BOX = (72, 28)
_BOX_CORNERS = (-2, -2, 2, -2, 2, 2, -2, 2)  # in the quarters of a box that offsets count in
_SKEW = 0.16  # how far each corner of a crop moves, as a fraction of its shorter side


@dataclass(frozen=True)
class PlateOptions(DetectorOptions):
    data: tuple[str, ...] = ("data/ccpd",)
    size: tuple[int, ...] = (320, 320)
    epochs: int = 30
    learning_rate: float = 2e-3
    backbone_rate: float = 0.5
    crops: str = "anchor"
    crop_scales: tuple[float, ...] = (20, 32, 48, 64)
    neck_channels: tuple[int, ...] = (48, 64, 96)  # at strides 8, 16 and 32; a fourth in front adds stride 4
    corners: bool | None = None  # by default, if the data has them
    rotation: float = 15  # degrees either way, for half of the crops that have corners; 0 also leaves out the skew

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_positive("neck_channels")
        if len(self.neck_channels) not in (3, 4):
            raise UserError(f"neck_channels needs 3 numbers, or 4 to add stride 4, not {len(self.neck_channels)}.")
        if not 0 <= self.rotation <= _MAX_ROTATION:
            raise UserError(f"rotation must be from 0 to {_MAX_ROTATION} degrees, not {self.rotation}.")


class PlateTask(CenterNetTask):
    options_type = PlateOptions
    usual_class, usual_images, usual_test_size = PLATE, 100_000, 512
    plates = True

    write_synthetic = staticmethod(write_synthetic_plate_scenes)

    def __init__(self, options: PlateOptions) -> None:
        super().__init__(options)
        labelled = self.data.has_landmarks(CORNERS) or not self.data.entries  # data yet to come is taken for CCPD
        if options.corners and not labelled:
            raise UserError(f"The {self.data.format} labels have no corners to learn. Leave out the option `corners`.")
        if options.corners is None:
            self.options = replace(self.options, corners=labelled)
            if not labelled:
                self.notes.append(f"The {self.data.format} labels have no corners, so the net gives boxes only.")
        sides, least = np.sqrt(self.object_sizes().prod(1)), min(options.crop_scales) / 2
        if len(sides) and (small := (sides < least).mean()) > 0.05:
            self.notes.append(
                f"In testing, {small:.0%} of the plates are smaller than a square of {least:g} pixels. Raise test_size."
            )

    def train_input(self, net: NetSpec, **more: Any) -> Top:
        if self.options.corners and self.options.rotation:
            more["jitter"] = {"rotation": self.options.rotation, "corner": _SKEW}
        return super().train_input(net, landmarks=CORNERS * self.options.corners, plates=True, **more)

    def test_input(self, net: NetSpec, **more: Any) -> Top:
        return super().test_input(net, landmarks=CORNERS * self.options.corners, plates=True)


@builder(PlateTask)
def plate_detection(net: NetSpec, image: Top, options: PlateOptions) -> Heads:
    """Licence plate boxes, and four corners where the data has them: MobileNetV2 with CenterNet heads."""
    features = options.features(net, image)
    heads, fused = centernet_heads(net, features, options.neck_channels, len(options.classes), _USUAL_BOX)
    if options.corners:
        heads["corners"] = head(net, "corners", fused, 2 * CORNERS, bias=_BOX_CORNERS)
    return heads
