"""Connectionist temporal classification: its loss, its decoding, and the score of a test net.

Scores are logits, as steps x N x classes, or as a convolution gives them: N x classes x 1 x steps.
Labels are N rows of class numbers, padded with -1 or the blank.
"""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from caffe_nets.errors import require
from caffe_nets.layers.base import Context, Layer, MetricLayer, Shape, register, show, to_numpy
from caffe_nets.layers.labels import Labels
from caffe_nets.layers.transfer import upload
from caffe_nets.metrics.ctc import best_path
from caffe_nets.metrics.text import accuracy, character_error_rate
from caffe_nets.pictures.text import captioned

PADDING = -1


def by_step(scores: Tensor) -> Tensor:
    return scores if scores.ndim == 3 else scores[:, :, 0].permute(2, 0, 1)


def spelt(row: np.ndarray, context: Context) -> str:
    """A character that the alphabet lacks is shown as unknown."""
    letters, numbers = context.class_names, row[row != PADDING].astype(int)
    return "".join(letters[n] if 0 <= n < len(letters) else "\N{REPLACEMENT CHARACTER}" for n in numbers)


class CTCLayer(Layer):
    def sizes(self, scores: Shape) -> tuple[int, int]:
        """Steps and batch."""
        fits = len(scores) == 3 or (len(scores) == 4 and scores[2] == 1)
        require(fits, f"needs steps x N x classes or N x classes x 1 x steps, not {show(scores)}")
        steps, batch, self.classes = scores if len(scores) == 3 else (scores[3], *scores[:2])
        blank = self.param.ctc_param.blank
        require(-self.classes <= blank < self.classes, f"blank is {blank}, but there are {self.classes} classes")
        self.blank = blank % self.classes
        return steps, batch


@register()
class CTCLoss(CTCLayer):
    """The mean over the batch of -log p(label). A label that needs more steps than there are adds nothing."""

    bottom_count, is_loss, gradient_free = (2, 2), True, (1,)

    def shapes(self, scores: Shape, labels: Shape) -> list[Shape]:
        _, batch = self.sizes(scores)
        require(labels[:1] == (batch,), f"needs a row of labels for each of {batch} items, not {show(labels)}")
        return [()]

    def forward(self, scores: Tensor, labels: Tensor) -> Tensor:
        log_p = by_step(scores).log_softmax(2)
        steps, batch, _ = log_p.shape
        rows = Labels.of(labels.reshape(batch, -1), self.classes, ignore=PADDING)
        present = rows.counted & (rows.index != self.blank)
        targets = rows.index.gather(1, (~present).byte().argsort(dim=1, stable=True))
        total = F.ctc_loss(
            log_p, targets, torch.full((batch,), steps), present.sum(1), self.blank, "sum", zero_infinity=True
        )
        return rows.checked(total / batch)


@register()
class CTCOutput(CTCLayer):
    """Tops: the best path's labels, N x steps; and optionally the probability of each row's weakest character."""

    top_count, gradient_free = (1, 2), (0,)

    def shapes(self, scores: Shape) -> list[Shape]:
        steps, batch = self.sizes(scores)
        tops: list[Shape] = [(batch, steps), (batch,)]
        return tops[: len(self.param.top)]

    def forward(self, scores: Tensor) -> list[Tensor]:
        items = to_numpy(by_step(scores).softmax(2)).swapaxes(0, 1)
        rows, confidences = np.full(items.shape[:2], PADDING), np.zeros(len(items))
        for number, probabilities in enumerate(items):
            labels, confidences[number] = best_path(probabilities, self.blank)
            rows[number, : len(labels)] = labels
        return [upload(array, scores.device) for array in (rows, confidences)][: len(self.param.top)]


@register()
class TextScore(MetricLayer):
    """Bottoms: CTCOutput's labels, and TextData's second and third tops. A line that is seen twice counts once."""

    bottom_count, gradient_free = (3, 3), (0, 1, 2)

    def setup(self, read: Shape, true: Shape, index: Shape) -> None:
        fits = len(read) == len(true) == 2 and read[0] == true[0] == math.prod(index)
        require(fits, "needs CTCOutput's labels, and TextData's second and third tops")
        self.reset()

    def reset(self) -> None:
        self.lines: dict[int, tuple[list[float], list[float]]] = {}

    def forward(self, read: Tensor, true: Tensor, index: Tensor) -> list[Tensor]:
        for ours, theirs, number in zip(*map(to_numpy, (read, true, index.flatten()))):
            self.lines[int(number)] = ours[ours != PADDING].tolist(), theirs[theirs != PADDING].tolist()
        return []

    def scores(self) -> dict[str, float]:
        pairs = list(self.lines.values())
        return {"accuracy": accuracy(pairs), "cer": character_error_rate(pairs)}

    def pictured(self, images: list[np.ndarray], *bottoms: np.ndarray) -> list[np.ndarray]:
        read, true = ([spelt(row, self.context) for row in rows] for rows in bottoms[:2])
        return [captioned(image, ours, ours == theirs) for image, ours, theirs in zip(images, read, true)]
