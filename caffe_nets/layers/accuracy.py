"""Classification accuracy."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from caffe_nets.errors import require
from caffe_nets.layers.base import Judge, Shape, register
from caffe_nets.layers.labels import Labels
from caffe_nets.layers.losses import by_position, class_axis
from caffe_nets.pictures.text import captioned


@register()
class Accuracy(Judge):
    """The share of labels among the top_k scores, and optionally that share per class."""

    bottom_count, top_count = (2, 2), (1, 2)
    gradient_free = (0, 1)

    def shapes(self, scores: Shape, labels: Shape) -> list[Shape]:
        options = self.param.accuracy_param
        self.axis = class_axis(options.axis, scores, labels)
        require(options.top_k <= scores[self.axis], f"top_k is above the {scores[self.axis]} classes")
        return [(), (scores[self.axis],)][: len(self.param.top)]

    def forward(self, scores: Tensor, truth: Tensor) -> list[Tensor]:
        options = self.param.accuracy_param
        scores = by_position(scores.detach(), self.axis)
        outer, classes, inner = scores.shape
        ignore = options.ignore_label if options.HasField("ignore_label") else None
        labels = Labels.of(truth.reshape(outer, 1, inner), classes, ignore)
        right = scores.gather(1, labels.index)
        later = torch.arange(classes, device=scores.device)[:, None] > labels.index  # and so wins a tie
        ahead = ((scores > right) | ((scores == right) & later)).sum(1, keepdim=True)
        hits = (ahead < options.top_k) & labels.counted & ~right.isnan()
        tops = [labels.checked(hits.sum() / labels.counted.sum().clamp(min=1))]
        if len(self.param.top) > 1:
            index = labels.index.flatten()
            found, total = (
                scores.new_zeros(classes).index_add(0, index, x.flatten().float()) for x in (hits, labels.counted)
            )
            tops.append(found / total.clamp(min=1))
        return tops

    def pictured(self, images: list[np.ndarray], *bottoms: np.ndarray) -> list[np.ndarray]:
        scores, truth = bottoms
        if truth.size != len(images) or self.param.accuracy_param.top_k > 1:
            return images
        return with_classes(images, scores, truth, self.context.class_name)


def with_classes(
    images: list[np.ndarray], scores: np.ndarray, truth: np.ndarray, name: Callable[[float], str]
) -> list[np.ndarray]:
    """Each image over its best class, and the true one where that is another. Below 0 there is no label."""
    pictures = []
    for image, found, true in zip(images, scores.reshape(len(images), -1).argmax(1).tolist(), truth.ravel().tolist()):
        right = None if true < 0 else found == true
        pictures.append(captioned(image, name(found) + (f", not {name(true)}" if right is False else ""), right))
    return pictures
