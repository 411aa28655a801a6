"""What a net's input is made of: pixels from 0 to 255, less a mean, times one scale."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from caffe_nets.errors import UserError

MAX_16_BIT = 2**16 - 1

# The two values of a 16-bit image that map to 0 and 255. If it is empty, the high byte is used.
IntensityRange = tuple[int, ...]


def validate_intensity_range(values: Iterable[int]) -> IntensityRange:
    bounds = tuple(values)
    if bounds and not (len(bounds) == 2 and 0 <= bounds[0] < bounds[1] <= MAX_16_BIT):
        raise UserError(f"intensity_range must be LOW and HIGH with 0 <= LOW < HIGH <= 65535, not {list(bounds)}.")
    return bounds


@dataclass(frozen=True)
class Preprocessing:
    scale: float
    mean_bgr: tuple[float, ...] = ()
    rgb: bool = False
    intensity_range: IntensityRange = ()

    def transform_param(self) -> dict[str, Any]:
        fields: dict[str, Any] = {"scale": self.scale, "mean_value": self.mean_bgr}
        if self.rgb:
            fields["rgb"] = True
        return fields | self.describe_intensity_range()

    def describe_intensity_range(self) -> dict[str, Any]:
        return {"intensity_range": list(self.intensity_range)} if self.intensity_range else {}

    def described(self) -> dict[str, Any]:
        """For net.yaml."""
        mean = list(self.mean_bgr or (0, 0, 0))[:: -1 if self.rgb else 1]
        fields = {"channel_order": "RGB" if self.rgb else "BGR", "subtract": mean, "then_multiply": self.scale}
        return self.describe_intensity_range() | fields


# Caffe has one scale for all channels, so this is near one over each of ImageNet's deviations.
IMAGENET = Preprocessing(0.017, (103.53, 116.28, 123.675))
IMAGENET_STD_BGR = (57.375, 57.12, 58.395)
DARKNET = Preprocessing(1 / 255, rgb=True)
