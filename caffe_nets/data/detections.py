"""What a detector found in one image."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from caffe_nets.data.boxes import by_score, nms
from caffe_nets.data.sample import Objects, Placement


@dataclass(frozen=True)
class Detections:
    """As a blob, rows of class, score, x1, y1, x2, y2 and landmark pairs, padded with rows of -1."""

    objects: Objects
    scores: np.ndarray

    @classmethod
    def from_rows(cls, rows: np.ndarray) -> Detections:
        rows = rows[rows[:, 0] >= 0]
        points = rows[:, 6:].reshape(len(rows), (rows.shape[1] - 6) // 2, 2)
        difficult, texts = np.zeros(len(rows), bool), np.full(len(rows), "", object)
        return cls(Objects(rows[:, 2:6], rows[:, 0].astype(int), difficult, points, texts), rows[:, 1])

    def to_rows(self) -> np.ndarray:
        return np.column_stack([self.objects.classes, self.scores, self.objects.boxes, self.objects.flat_landmarks])

    def __getitem__(self, which: np.ndarray | np.bool_) -> Detections:
        return Detections(self.objects[which], self.scores[which])

    @property
    def scored_boxes(self) -> np.ndarray:
        return np.column_stack([self.objects.boxes, self.scores])

    def to_source(self, placement: Placement) -> Detections:
        return replace(self, objects=self.objects.moved(1 / placement.scale, -placement.offset / placement.scale))

    def to_image(self, placement: Placement, width: float, height: float) -> Detections:
        """Map from the net's input to the source image of `width` x `height` pixels, and clip to it."""
        return self.to_source(placement).clipped(width, height)

    def clipped(self, width: float, height: float) -> Detections:
        """Cut to an image of this size, less those of which nothing is left."""
        boxes = self.objects.boxes.clip(0, (width, height) * 2)
        return replace(self, objects=replace(self.objects, boxes=boxes))[(boxes[:, 2:] > boxes[:, :2]).all(1)]

    def suppressed(self, threshold: float, keep: int) -> Detections:
        """The best `keep` that survive NMS within their class."""
        groups = (np.flatnonzero(self.objects.classes == label) for label in np.unique(self.objects.classes))
        survivors = [
            group[nms(self.objects.boxes[group], self.scores[group], threshold, keep=keep)] for group in groups
        ]
        kept = np.concatenate([np.zeros(0, int), *survivors])
        return self[kept[by_score(self.scores[kept])[:keep]]]
