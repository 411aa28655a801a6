"""From a detector's heads to its detections: the score threshold and NMS that every decoder shares."""

import numpy as np
import torch
from torch import Tensor

from caffe_nets.data.boxes import by_score
from caffe_nets.data.detections import Detections
from caffe_nets.layers.base import MANY, Layer, Shape, to_numpy


def cell_centres(like: Tensor) -> Tensor:
    """2 x H x W, x then y, in cells."""
    rows, columns = (torch.arange(size, device=like.device) + 0.5 for size in like.shape[2:])
    return torch.stack(torch.meshgrid(columns, rows, indexing="xy"))


class Decoder(Layer):
    """The top is N x keep_top_k rows of Detections, in pixels of the input, best first."""

    bottom_count = (1, MANY)
    gradient_free = range(64)
    finds_peaks = False  # whether it can do without NMS

    def check(self, *bottoms: Shape) -> int:
        """Refuse bottoms that do not fit. Returns how many landmark values a detection has."""
        raise NotImplementedError

    def candidates(self, *bottoms: Tensor) -> tuple[Tensor, Tensor]:
        """For P places: scores as N x classes x P, and corners then landmarks as N x values x P."""
        raise NotImplementedError

    def shapes(self, *bottoms: Shape) -> list[Shape]:
        return [(bottoms[0][0], self.param.decode_param.keep_top_k, 6 + self.check(*bottoms))]

    def forward(self, *bottoms: Tensor) -> Tensor:
        return self.select(*self.candidates(*bottoms))

    def select(self, scores: Tensor, geometry: Tensor) -> Tensor:
        """The top, given the candidates. Of equal scores, the earlier comes first."""
        options = self.param.decode_param
        top = np.full((len(scores), options.keep_top_k, 2 + geometry.shape[1]), -1, np.float32)
        for slots, image_scores, places in zip(top, to_numpy(scores.flatten(1)), to_numpy(geometry)):
            index = np.flatnonzero(image_scores > options.confidence_threshold)
            if len(index) > options.top_k:
                index = index[image_scores[index] >= np.partition(image_scores[index], -options.top_k)[-options.top_k]]
            index = index[by_score(image_scores[index])[: options.top_k]]
            label, place = np.divmod(index, places.shape[1])
            rows = np.column_stack([label, image_scores[index], places[:, place].T])
            if not (options.peaks_only and self.finds_peaks):
                rows = Detections.from_rows(rows).suppressed(options.nms_threshold, len(slots)).to_rows()
            slots[: len(rows)] = rows[: len(slots)]
        return torch.from_numpy(top).to(scores.device)
