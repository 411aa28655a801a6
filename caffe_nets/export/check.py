"""Running an export against its source.

Values are compared up to the last layers that choose: thresholds, maxima and NMS. There a rounding error can turn a
near tie, so each such layer's result is compared with what the engine makes of the export's own values before it.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

from caffe_nets.engine.net import Net
from caffe_nets.errors import UserError
from caffe_nets.export import decoders
from caffe_nets.export.caffe_files import Arrays, run_layers
from caffe_nets.export.flow import Flow, tops_of, value_bottoms
from caffe_nets.export.samples import Sample
from caffe_nets.layers.base import show, to_numpy
from caffe_nets.layers.convolution import Convolution
from caffe_nets.layers.linear import InnerProduct

Runner = Callable[[Arrays], Arrays]
_TURNED = 0.01  # the share of detections that may differ, since an overlap can lie within rounding of the threshold
_ROUNDING_ROOM = 10  # times what rounding does to the source is no mismatch, up to as many tolerances
_LEAST_PROBABILITY = 0.01  # ONNX Runtime's sigmoid is off by 1e-7 however small its value
_LEAST_RESPONSE = 10  # tolerances by which something must differ between the two inputs


def choosers(flow: Flow) -> list[Any]:
    ends = (layer for layer in flow.layers if layer.param.top[0] in flow.outputs)
    return [layer for layer in ends if layer.type in ("ArgMax", "Threshold") or decoders.is_decoder(layer.param)]


def _watched(flow: Flow) -> list[str]:
    """The blobs that are compared: the outputs, and what goes into layers that would hide a difference."""
    choosing, known = choosers(flow), flow.constants(from_shapes=True)
    last_sigmoids = [layer for layer in flow.layers if layer.type == "Sigmoid" and layer.param.top[0] in flow.outputs]
    hiding = [*choosing, *last_sigmoids, *(layer for layer in flow.layers if layer.type == "Softmax")]
    inner = [name for layer in hiding for name in value_bottoms(layer) if name not in known and name not in flow.inputs]
    chosen = {top for layer in choosing for top in layer.param.top}
    return [name for name in dict.fromkeys([*flow.outputs, *inner]) if name not in chosen]


def _relative(ours: np.ndarray, theirs: np.ndarray, least: float = 1e-30) -> float:
    """The largest difference, over the largest expected value or `least`."""
    return float(np.abs(ours - theirs.astype(float)).max(initial=0) / max(np.abs(theirs).max(initial=0), least))


def _joined(first: np.ndarray, second: np.ndarray, shape: Sequence[int], in_turns: bool) -> np.ndarray:
    """Along the axis on which `shape` is longer. A batch of clips has them in turns: each one's first frame first."""
    axis = next((k for k, (a, b) in enumerate(zip(first.shape, shape)) if b == 2 * a), None)
    if axis is None:
        return second
    return np.stack([first, second], axis + in_turns).reshape(*first.shape[:axis], -1, *first.shape[axis + 1 :])


class Check:
    def __init__(self, source: Net, flow: Flow, samples: list[Sample], tolerance: float) -> None:
        """Runs the source. `flow` is as yet unchanged, and is what will be exported."""
        self.flow, self.samples, self.tolerance = flow, samples, tolerance
        self.differences: dict[str, float] = {}  # the largest so far, by blob
        self.detections: int | None = None  # how many have been compared
        self.names = _watched(flow)
        self.doubts: list[str] = []
        self.probabilities = {layer.param.top[0] for layer in flow.layers if layer.type == "Sigmoid"}
        self.probabilities.update(decoders.candidate_names(layer)[1] for layer in choosers(flow))
        self.looks_inside = not self._responds(source)
        if self.looks_inside:
            weighted = (layer for layer in flow.layers if isinstance(layer, Convolution | InnerProduct))
            self.names += sorted({x.param.bottom[0] for x in weighted}.difference(flow.inputs, self.names))
            if not self._responds(source):
                raise UserError(
                    f"{flow.origin} gives the same outputs for different inputs, so an export cannot be checked and "
                    "none was written. Its weights are dead, or the input needs another --mean and --scale."
                )
        rounded = [run_layers(source, self.names, sample.given, jitter=True) for sample in samples]
        self.limits = {}
        for name in self.names:
            noise = max(_relative(ours[name], theirs[name]) for ours, theirs in zip(rounded, self.expected))
            self.limits[name] = float(np.clip(_ROUNDING_ROOM * noise, tolerance, _ROUNDING_ROOM * tolerance))

    def _responds(self, source: Net) -> bool:
        first, second = self.expected = [run_layers(source, self.names, sample.given) for sample in self.samples]
        for name in self.names:
            if not (np.isfinite(first[name]).all() and np.isfinite(second[name]).all()):
                raise UserError(
                    f"{self.flow.origin} gives NaN or infinity in '{name}', so nothing was exported. The weights are "
                    "damaged or have diverged, or the input needs another --mean and --scale."
                )
        return not first or max(_relative(first[n], second[n]) for n in first) > _LEAST_RESPONSE * self.tolerance

    @property
    def notes(self) -> list[str]:
        notes = list(self.doubts)
        if self.looks_inside:
            notes.append(
                "Its outputs hardly depend on its input, as with untrained or dead weights, so the check compared "
                "the blobs inside it too."
            )
        if max(self.differences.values(), default=0) > self.tolerance:
            notes.append(
                "The difference is over the limit, but rounding alone moves the source's own results about as far, "
                "as after a sigmoid of large logits or in a net that is barely trained. Expect that on a device too."
            )
        return notes

    def run(self, export: Runner, dynamic_batch: bool) -> Arrays:
        """Raises at a mismatch. Returns what the export gives for the first sample."""
        results = [export(sample.fed) for sample in self.samples]
        for sample, ours, theirs in zip(self.samples, results, self.expected):
            self._trial(sample.fed, ours, theirs, "")
        if dynamic_batch:
            first, second = (sample.fed for sample in self.samples)
            joined = partial(_joined, in_turns=self.flow.shapes[self.flow.inputs[0]][:1] != (1,))
            fed = {n: joined(x, second[n], [2 * size for size in x.shape]) for n, x in first.items()}
            ours = export(fed)
            names = [name for name in self.expected[0] if name in self.flow.outputs]
            names += [name for layer in choosers(self.flow) for name in value_bottoms(layer) if name in ours]
            theirs = {n: joined(self.expected[0][n], self.expected[1][n], ours[n].shape) for n in names}
            self._trial(fed, ours, theirs, " That is at twice the batch, so leave out --dynamic-batch.")
        return results[0]

    def summary(self) -> dict[str, Any]:
        rounded = {name: float(f"{value:.2g}") for name, value in self.differences.items()}
        summary = {"difference": max(rounded.values(), default=0), "tolerance": self.tolerance, "differences": rounded}
        return summary | ({"detections": self.detections} if self.detections else {})

    def _trial(self, fed: Arrays, ours: Arrays, theirs: Arrays, remedy: str) -> None:
        for name, values in theirs.items():
            self._compare(name, ours[name], values, remedy)
        given = self.flow.constants(from_shapes=True) | {n: torch.tensor(x) for n, x in (fed | ours).items()}
        for layer in choosers(self.flow):
            top = layer.param.top[0]
            bottoms = [given[n] if n in given else torch.empty(self.flow.shapes[n]) for n in layer.param.bottom]
            names = decoders.candidate_names(layer)
            if names[0] in ours:
                boxes, scores = map(to_numpy, decoders.candidates(layer, bottoms))
                if layer.type == "ProductOutput":  # on a plain table, rounding decides which cell is a peak
                    scores = np.where(to_numpy(layer.ties(*bottoms)) > 0, ours[names[1]], scores)
                for name, values in zip(names, (boxes, scores)):
                    self._compare(name, ours[name], values, remedy)
                if top not in ours:
                    continue
                wanted = decoders.selected(layer, given[names[0]], given[names[1]])
            else:
                wanted = tops_of(layer, bottoms)[0]
            if decoders.is_detector(layer.param):
                self._match(top, decoders.found(layer, ours[top]), decoders.found(layer, to_numpy(wanted)), remedy)
            else:
                self._compare(top, ours[top], to_numpy(wanted), remedy)

    def _compare(self, name: str, ours: np.ndarray, theirs: np.ndarray, remedy: str) -> None:
        if ours.shape != theirs.shape:
            raise self._mismatch(f"'{name}' is {show(ours.shape)}, not {show(theirs.shape)}.{remedy}")
        least = _LEAST_PROBABILITY if name in self.probabilities else 1e-30
        if not (difference := _relative(ours, theirs, least)) <= self.limits.get(name, self.tolerance):
            raise self._mismatch(f"'{name}' differs by {difference:.1e} of its range, over {self.tolerance:g}.{remedy}")
        self.differences[name] = max(self.differences.get(name, 0), difference)

    def _match(self, name: str, ours: np.ndarray, theirs: np.ndarray, remedy: str) -> None:
        """Both are picked from the same candidates, so their rows are equal to the last bit."""
        apart = len(set(map(tuple, ours.tolist())) ^ set(map(tuple, theirs.tolist())))
        if max(apart, abs(len(ours) - len(theirs))) > _TURNED * (len(ours) + len(theirs)):
            raise self._mismatch(f"'{name}' has {len(ours)} detections for {len(theirs)}, and {apart} differ.{remedy}")
        self.detections = (self.detections or 0) + len(theirs)

    def _mismatch(self, problem: str) -> UserError:
        return UserError(f"The export does not match {self.flow.origin}, so nothing was written: {problem}")
