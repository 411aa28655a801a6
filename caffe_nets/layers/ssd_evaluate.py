"""SSD's DetectionEvaluate."""

import numpy as np
import torch
from torch import Tensor

from caffe_nets.data.boxes import by_score, iou, match
from caffe_nets.data.detections import Detections
from caffe_nets.data.lists import read_name_sizes
from caffe_nets.data.ssd_results import to_pixels
from caffe_nets.errors import require
from caffe_nets.layers.base import Judge, Shape, register, to_numpy
from caffe_nets.pictures.objects import USUAL_THRESHOLD, draw_detections


@register()
class DetectionEvaluate(Judge):
    """Bottoms: detections and labels.

    The top has rows of 5: [-1, class, true boxes, -1, -1] per class, then [image, class, score, right,
    wrong] per detection. A solver with eval_type "detection" turns these into mAP.
    """

    bottom_count = (2, 2)
    gradient_free = (0, 1)
    stateful = True

    def setup(self, *bottoms: Shape) -> None:
        self.options = options = self.param.detection_evaluate_param
        require(options.num_classes, "needs num_classes, counting the background")
        self.labels = [label for label in range(options.num_classes) if label != options.background_label_id]
        self.sizes = read_name_sizes(options.name_size_file) if options.name_size_file else []

    def shapes(self, detections: Shape, labels: Shape) -> list[Shape]:
        require(
            detections[-1:] == (7,) and labels[-1:] == (8,), "needs detections in rows of 7 and labels in rows of 8"
        )
        return [(1, 1, len(self.labels) + detections[-2], 5)]

    def forward(self, detection_blob: Tensor, label_blob: Tensor) -> Tensor:
        detections, truth = to_numpy(detection_blob).reshape(-1, 7), to_numpy(label_blob).reshape(-1, 8)
        counted = (truth[:, 7] == 0) | self.options.evaluate_difficult_gt
        rows = [np.array([[-1, label, (counted & (truth[:, 1] == label)).sum(), -1, -1] for label in self.labels])]
        first_image = (self.passes - self.context.replaying) * self.context.batch_size
        for image, label in np.unique(detections[detections[:, 1] >= 0, :2], axis=0):
            found = detections[(detections[:, :2] == (image, label)).all(1)]
            found = found[by_score(found[:, 2])]
            own = (truth[:, :2] == (image, label)).all(1)
            overlaps = self._overlaps(found[:, 3:], truth[own, 3:7], first_image + int(image))
            closest, first = match(overlaps, self.options.overlap_threshold)
            judged = np.append(counted[own], True)[closest]
            rows.append(np.column_stack([found[:, :3], judged & first, judged & ~first]))
        return torch.from_numpy(np.vstack(rows)).to(detection_blob)[None, None]

    def _overlaps(self, found: np.ndarray, true: np.ndarray, image: int) -> np.ndarray:
        if not self.sizes:
            return iou(found, true)
        _, height, width = self.sizes[image % len(self.sizes)]
        found, true = (to_pixels(boxes, height, width, self.options.resize_param) for boxes in (found, true))
        return iou(found, true, plus=1)

    def pictured(self, images: list[np.ndarray], *bottoms: np.ndarray) -> list[np.ndarray]:
        rows, names = bottoms[0].reshape(-1, 7), [str(label) for label in range(self.options.num_classes)]
        rows = rows[rows[:, 2] >= USUAL_THRESHOLD]
        in_pixels = (rows[rows[:, 0] == n, 1:] * (1, 1, *image.shape[1::-1] * 2) for n, image in enumerate(images))
        return [draw_detections(image, Detections.from_rows(own), names) for image, own in zip(images, in_pixels)]
