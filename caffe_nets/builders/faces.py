"""What the two face detectors share: WIDER FACE by default, data-anchor crops, and landmarks."""

from dataclasses import dataclass, replace
from typing import Any

from caffe_nets.builders.detection import LANDMARKS, DetectionTask, DetectorOptions
from caffe_nets.netspec import NetSpec, Top
from caffe_nets.synthetic.faces import write_synthetic_faces


@dataclass(frozen=True)
class FaceOptions(DetectorOptions):
    data: tuple[str, ...] = ("data/widerface",)
    size: tuple[int, ...] = (640, 640)
    learning_rate: float = 2e-3
    backbone_rate: float = 0.5
    crops: str = "anchor"
    landmarks: bool | None = None  # by default, if the data has them


class FaceTask(DetectionTask):
    usual_class, usual_images = "face", 12_880

    write_synthetic = staticmethod(write_synthetic_faces)

    def __init__(self, options: FaceOptions) -> None:
        super().__init__(options)
        if options.landmarks is None:
            self.options = replace(self.options, landmarks=self.data.has_landmarks(LANDMARKS))

    def train_input(self, net: NetSpec, **more: Any) -> Top:
        return super().train_input(net, landmarks=LANDMARKS * self.options.landmarks)
