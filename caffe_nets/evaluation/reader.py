"""A trained text reader, applied to quadrilaterals of any image."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch

from caffe_nets.augment.lines import is_convex, whole
from caffe_nets.errors import UserError
from caffe_nets.evaluation.model import Model
from caffe_nets.evaluation.trained_net import load_trained_net
from caffe_nets.files import PathLike
from caffe_nets.layers.ctc import by_step
from caffe_nets.layers.text_data import framing_of
from caffe_nets.metrics.ctc import best_path, stitched
from caffe_nets.project import NetFiles
from caffe_nets.proto import pb
from caffe_nets.proto.text import read_net
from caffe_nets.readers.text.alphabet import Alphabet

_BATCH = 16  # windows


@dataclass(frozen=True)
class Reading:
    text: str
    confidence: float  # the probability of its weakest character; 0 for no text


class Reader:
    """A net's test.prototxt, fed with crops in place of its data layer."""

    def __init__(self, files: NetFiles, weights: PathLike | None = None) -> None:
        files = load_trained_net(files, weights)
        self.weights = files.weights
        test = read_net(files.test, pb.TEST)
        data = next((layer for layer in test.layer[:1] if layer.type == "TextData"), None)
        output = next((layer for layer in test.layer if layer.type == "CTCOutput"), None)
        if data is None or output is None:
            raise UserError(f"{files.test} is not a text reader: it needs TextData and CTCOutput.")
        self.framing, self.plates = framing_of(data), data.text_data_param.plates
        self.read_options = files.get_read_options(data)
        self.sources = [files.root / source for source in data.text_data_param.source]
        self.alphabet = Alphabet(data.text_data_param.alphabet)
        self.model = Model(test, files.test, self.weights, [1, 3, *self.framing.size[::-1]], output.bottom[:1])
        steps, classes = self._probabilities([np.zeros((*self.framing.size[::-1], 3), np.uint8)])[0].shape
        self.blank = len(self.alphabet.characters)
        if classes != self.blank + 1 or output.ctc_param.blank % classes != self.blank:
            raise UserError(f"{files.test} must score the {self.blank} characters of its alphabet, and then the blank.")
        # Windows share a third of their width.
        self.hop_steps = steps - max(steps // 3, 1)
        self.hop = max(round(self.hop_steps * self.framing.size[0] / steps), 1)

    def read(self, image: np.ndarray, quads: Iterable[np.ndarray] | None = None) -> list[Reading]:
        """The text in each quadrilateral of a BGR image, or in the whole image.

        A quadrilateral is four x, y points, clockwise from the text's top left. One that is flat or folded reads as
        no text. A line that is wider than the net's input is read through overlapping windows.
        """
        lines = [self._windows(image, quad) for quad in ([whole(image)] if quads is None else quads)]
        outputs = iter(self._probabilities([window for windows in lines for window in windows]))
        return [self._decoded(list(islice(outputs, len(windows)))) for windows in lines]

    def _windows(self, image: np.ndarray, quad: np.ndarray) -> list[np.ndarray]:
        if not is_convex(quad := np.asarray(quad, np.float32).reshape(4, 2)):
            return []
        crop, width = self.framing.cut(image, quad, self.framing.width_of(quad)), self.framing.size[0]
        starts = range(0, max(crop.shape[1] - width, 0) + self.hop, self.hop)
        return [self.framing.padded(crop[:, start : start + width]) for start in starts]

    def _probabilities(self, windows: list[np.ndarray]) -> list[np.ndarray]:
        """Steps x classes for each."""
        batches = (self.model(windows[start : start + _BATCH])[0] for start in range(0, len(windows), _BATCH))
        return [item for scores in batches for item in by_step(torch.tensor(scores)).softmax(2).numpy().swapaxes(0, 1)]

    def _decoded(self, windows: list[np.ndarray]) -> Reading:
        if not windows:
            return Reading("", 0)
        labels, confidence = best_path(stitched(windows, self.hop_steps, self.blank), self.blank)
        return Reading(" ".join(self.alphabet.decode(labels).split()), confidence)
