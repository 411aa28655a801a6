"""WiderFaceEvaluate: the benchmark's AP as a test net's result."""

import numpy as np
from torch import Tensor

from caffe_nets.data.detections import Detections
from caffe_nets.data.read_options import ReadOptions
from caffe_nets.data.sample import Placement
from caffe_nets.errors import require
from caffe_nets.layers.base import Shape, register, to_numpy
from caffe_nets.layers.detection_score import DetectionJudge
from caffe_nets.log import log
from caffe_nets.metrics.widerface import widerface_curves
from caffe_nets.readers.detection.sets import read_split
from caffe_nets.readers.detection.widerface_benchmark import image_key, truth_for


@register()
class WiderFaceEvaluate(DetectionJudge):
    """Bottoms: detections, and DetectionData's third top. An image that is seen twice counts once."""

    bottom_count = (2, 2)
    gradient_free = (0, 1)
    headline = "ap_hard"

    def setup(self, detections: Shape, info: Shape) -> None:
        require(len(detections) == 3 and info == (detections[0], 7), "needs detections and DetectionData's third top")
        source = self.param.widerface_evaluate_param.source
        entries = read_split([source], "val", options=ReadOptions.from_layer(self.param)).entries
        self.keys = [image_key(entry.path) for entry in entries]
        self.truth, self.listed = truth_for(entries, source)
        self.reset()

    def reset(self) -> None:
        self.predictions: dict[str, np.ndarray] = {}

    def forward(self, detections: Tensor, info: Tensor) -> list[Tensor]:
        for rows, about in zip(to_numpy(detections), to_numpy(info)):
            placement = Placement(about[1:3], about[3:5])
            found = Detections.from_rows(rows).to_image(placement, *np.rint(about[5:7] / placement.scale))
            self.predictions[self.keys[int(about[0])]] = found.scored_boxes
        return []

    def scores(self) -> dict[str, float]:
        seen = {key: faces for key, faces in self.truth.items() if key in self.predictions}
        if len(seen) < self.listed:
            log.warning(f"AP is on {len(seen):,} of the {self.listed:,} validation images.")
        curves = widerface_curves(self.predictions, seen) if seen else {}
        return {f"ap_{subset}": curve.envelope_area() for subset, curve in curves.items()}
