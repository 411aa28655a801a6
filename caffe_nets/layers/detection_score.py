"""DetectionScore: mAP, and the error of any corners, as a test net's result."""

import numpy as np
from torch import Tensor

from caffe_nets.data.detections import Detections
from caffe_nets.data.sample import Placement
from caffe_nets.errors import require
from caffe_nets.layers.base import MetricLayer, Shape, register, to_numpy
from caffe_nets.layers.cell_assignment import check_labels
from caffe_nets.layers.detection_data import objects_of
from caffe_nets.metrics.corners import corner_scores
from caffe_nets.metrics.detection import Judged, class_curves, judge, mean_ap
from caffe_nets.pictures.objects import USUAL_THRESHOLD, draw_detections


class DetectionJudge(MetricLayer):
    """Its first bottom is detections."""

    def pictured(self, images: list[np.ndarray], *bottoms: np.ndarray) -> list[np.ndarray]:
        found = (Detections.from_rows(rows[rows[:, 1] >= USUAL_THRESHOLD]) for rows in bottoms[0])
        return [draw_detections(image, own, self.context.class_names) for image, own in zip(images, found)]


@register()
class DetectionScore(DetectionJudge):
    """Bottoms: detections, and DetectionData's second and third tops. An image that is seen twice counts once."""

    bottom_count = (3, 3)
    gradient_free = (0, 1, 2)

    def setup(self, detections: Shape, labels: Shape, info: Shape) -> None:
        require(
            len(detections) == 3 and info == (detections[0], 7),
            "needs detections, labels and DetectionData's third top",
        )
        check_labels(labels, detections[0])
        self.reset()

    def reset(self) -> None:
        self.images: dict[int, Judged] = {}

    def forward(self, detections: Tensor, labels: Tensor, info: Tensor) -> list[Tensor]:
        for rows, truth, about in zip(*map(to_numpy, (detections, labels, info))):
            index = int(about[0])
            scale, offset = about[1:3], about[3:5]
            true = objects_of(truth).moved(1 / scale, -offset / scale)
            found = Detections.from_rows(rows).to_image(Placement(scale, offset), *np.rint(about[5:7] / scale))
            rules = self.context.matching_rules
            self.images[index] = judge(found, true, rules[index] if index < len(rules) else "plain")
        return []

    def scores(self) -> dict[str, float]:
        images = list(self.images.values())
        corners = corner_scores(images)
        return {"map50": mean_ap(class_curves(images))} | ({"corner_error": corners["mean"]} if corners else {})
