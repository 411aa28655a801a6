"""What evaluate.py and predict.py ask of each family of nets, and finding a net's family."""

import importlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from caffe_nets.data.read_options import ReadOptions
from caffe_nets.errors import UserError
from caffe_nets.evaluation.output_files import write_output_image, write_result
from caffe_nets.evaluation.prediction import Predictor
from caffe_nets.files import PathLike
from caffe_nets.outputs import remove_output
from caffe_nets.pictures.sheets import contact_sheet
from caffe_nets.project import NetFiles
from caffe_nets.proto import pb
from caffe_nets.proto.text import read_net

# The module of this package, by the type of the test net's data layer.
_FAMILIES = {
    "AttributeData": "attributes",
    "ClipData": "action",
    "DetectionData": "detection",
    "IdentityData": "identity",
    "MaskData": "masks",
    "PageData": "text_lines",
    "TextData": "text",
}
# Or, where nets share their data layer, by a layer that only one family has.
_BY_SCORE = {"CheckoutScore": "checkout"}


@dataclass(frozen=True)
class Request:
    files: NetFiles
    weights: PathLike | None = None  # by default, the last snapshot
    data: Sequence[PathLike] = ()
    split: str | None = None
    size: int | None = None  # the long side at which a detector sees images
    threshold: float | None = None
    detector: NetFiles | None = None  # finds the faces or plates in whole photos
    gallery: Path | None = None
    label_options: Mapping[str, Any] = field(default_factory=dict)  # for `data`, or else for the net's own data

    def get_read_options(self, stored: ReadOptions, own_sources: Iterable[PathLike]) -> ReadOptions:
        return stored.override_label_options(self.label_options, self.data, own_sources)

    def __post_init__(self) -> None:
        """Both nets receive one decoded image, so `detector` must not need another intensity range."""
        detector_range = _read_intensity_range(self.detector) if self.detector else []
        if self.detector and detector_range and detector_range != _read_intensity_range(self.files):
            flag = "--intensity-range " + " ".join(map(str, detector_range))
            raise UserError(
                f"The detector {self.detector.name} scales 16-bit images by another intensity_range than "
                f"{self.files.name}. Generate and train both with {flag}."
            )


def _read_intensity_range(files: NetFiles) -> list[int]:
    return [
        value for layer in read_net(files.test, pb.TEST).layer[:1] for value in layer.transform_param.intensity_range
    ]


class Report(Protocol):
    @property
    def result(self) -> dict[str, Any]:
        """For --json. Its first value is the headline figure."""

    def describe(self) -> str: ...

    def save(self, folder: Path) -> None:
        """Write its pictures."""


class Family(Protocol):
    def evaluate(self, request: Request) -> Report: ...

    def predictor(self, request: Request) -> Predictor: ...


def save_report(report: Report, folder: Path) -> None:
    write_result(folder, report.result)
    report.save(folder)


def save_mistakes(path: Path, tiles: Sequence[np.ndarray], columns: int, gap: int = 4) -> None:
    """With none, an earlier result's picture must not stay."""
    if tiles:
        write_output_image(path, contact_sheet(tiles, columns, gap))
    else:
        remove_output(path)


def family_of(files: NetFiles) -> Family:
    kinds = [layer.type for layer in read_net(files.test, pb.TEST).layer]
    if not kinds or kinds[0] not in _FAMILIES:
        raise UserError(f"{files.test} must start with one of these layers: {', '.join(_FAMILIES)}.")
    name = next((_BY_SCORE[kind] for kind in kinds if kind in _BY_SCORE), _FAMILIES[kinds[0]])
    return importlib.import_module(f"caffe_nets.evaluation.{name}")
