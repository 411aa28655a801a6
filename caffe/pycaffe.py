"""caffe.Net and caffe.Layer."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from caffe_nets.engine import net as engine
from caffe_nets.engine import runtime
from caffe_nets.engine.weight_files import warn_of_empty_statistics
from caffe_nets.errors import UserError, nearest
from caffe_nets.files import PathLike
from caffe_nets.layers.blob import Blob
from caffe_nets.layers.inputs import MemoryData
from caffe_nets.layers.python import Python
from caffe_nets.layers.python import UserLayer as Layer
from caffe_nets.proto import pb
from caffe_nets.proto.blobs import show
from caffe_nets.proto.text import read_net

__all__ = ["Layer", "Net"]

Arrays = dict[str, np.ndarray]


class Net(engine.Net):
    """`Net(file, phase, level=0, stages=None, weights=None)`, or the older `Net(file, weights, phase)`."""

    def __init__(self, network_file: PathLike | pb.NetParameter, *arguments: Any, **keywords: Any) -> None:
        self._follows_mode = not isinstance(network_file, pb.NetParameter)
        if isinstance(network_file, pb.NetParameter):  # from a solver, in the engine's form
            super().__init__(network_file, *arguments, **keywords)
        elif arguments and not isinstance(arguments[0], int):
            self._open(network_file, *arguments[1:], **keywords | {"weights": arguments[0]})
        else:
            self._open(network_file, *arguments, **keywords)

    def _open(
        self,
        file: PathLike,
        phase: int = pb.TEST,
        level: int = 0,
        stages: Sequence[str] | None = None,
        weights: PathLike | None = None,
    ) -> None:
        super().__init__(read_net(file, phase, level, stages or ()), str(file))
        if weights:
            self.copy_from(weights)
            warn_of_empty_statistics(self.nodes)

    load_hdf5 = engine.Net.copy_from

    @property
    def layers(self) -> list[Any]:
        """A Python layer appears as the user's own object."""
        return [layer.user if isinstance(layer, Python) else layer for layer in self.graph.layers]

    def share_with(self, other: engine.Net) -> None:
        if isinstance(other, Net):
            other._place()
        super().share_with(other)
        for net in (self, other):  # moving either would end the sharing
            if isinstance(net, Net):
                net._follows_mode = False

    def _bottom_ids(self, position: int) -> list[int]:
        return [self._blob_names.index(name) for name in self.graph.layers[position].param.bottom]

    def _top_ids(self, position: int) -> list[int]:
        return [self._blob_names.index(name) for name in self.graph.layers[position].param.top]

    _inputs = property(lambda self: list(map(self._blob_names.index, self.inputs)))
    _outputs = property(lambda self: list(map(self._blob_names.index, self.outputs)))
    _blob_loss_weights = property(lambda self: list(self.blob_loss_weights.values()))
    _layer_names = property(lambda self: [layer.name for layer in self.graph.layers])
    _blob_names = property(lambda self: list(self.blobs))
    _blobs = property(lambda self: list(self.blobs.values()))
    layer_dict = property(lambda self: OrderedDict(zip(self._layer_names, self.layers)))
    blob_loss_weights = property(lambda self: OrderedDict((name, self.loss_weights[name]) for name in self.blobs))
    top_names = property(lambda self: OrderedDict((x.name, list(x.param.top)) for x in self.graph.layers))
    bottom_names = property(lambda self: OrderedDict((x.name, list(x.param.bottom)) for x in self.graph.layers))

    def _place(self) -> None:
        """Programs often choose the device after building the net."""
        if self._follows_mode and (device := runtime.default_device()) != self.context.device:
            self.to(device)

    def _position(self, name: str) -> int:
        if name not in (names := self._layer_names):
            raise ValueError(f"{self.origin} has no layer '{name}'. {nearest(name, names)}")
        return int(names.index(name))

    def _forward(self, start: int, end: int | None) -> float:
        self._place()
        return self.run_forward(start, end)

    def _backward(self, start: int | None, end: int) -> None:
        self.run_backward(start, end)

    def _targets(self, arrays: Arrays, names: list[str], kind: str) -> Iterator[tuple[Blob, np.ndarray]]:
        if arrays and set(arrays) != set(names):
            raise UserError(f"The net's {kind} are {names}, but {list(arrays)} were given.")
        for name, array in arrays.items():
            blob = self.blobs[name]
            if blob.shape and np.shape(array)[:1] != blob.shape[:1]:
                raise UserError(f"'{name}' is {show(blob.shape)}, not {show(np.shape(array))}. Reshape the blob first.")
            yield blob, array

    def forward(
        self, blobs: Iterable[str] | None = None, start: str | None = None, end: str | None = None, **inputs: np.ndarray
    ) -> Arrays:
        """Returns views of the net's outputs, or of the tops of `end`, and of `blobs`."""
        for blob, array in self._targets(inputs, self.inputs, "inputs"):
            blob.data[...] = array
        last = None if end is None else self._position(end)
        self._forward(0 if start is None else self._position(start), last)
        names = self.outputs if last is None else self.graph.layers[last].param.top
        return {name: self.blobs[name].data for name in (*names, *(blobs or ()))}

    def backward(
        self, diffs: Iterable[str] | None = None, start: str | None = None, end: str | None = None, **seeds: np.ndarray
    ) -> Arrays:
        """Returns the diffs of the net's inputs, or of the blobs at `end`, and of `diffs`."""
        for blob, array in self._targets(seeds, self.outputs, "outputs"):
            blob.diff[...] = array
        last = 0 if end is None else self._position(end)
        self._backward(None if start is None else self._position(start), last)
        names = self.inputs if end is None else [*self.graph.layers[last].param.bottom, *({end} & set(self.blobs))]
        return {name: self.blobs[name].diff for name in (*names, *(diffs or ()))}

    def _batches(self, arrays: Arrays) -> Iterator[Arrays]:
        """In the net's batch size, the last filled up with zeros."""
        size = next(iter(self.blobs.values())).shape[0]
        for first in range(0, len(next(iter(arrays.values()), ())), size):
            parts = {name: np.asarray(array[first : first + size]) for name, array in arrays.items()}
            yield {name: np.pad(x, [(0, size - len(x))] + [(0, 0)] * (x.ndim - 1)) for name, x in parts.items()}

    def forward_all(self, blobs: Iterable[str] | None = None, **inputs: np.ndarray) -> Arrays:
        """Any number of items, in as many batches as it takes."""
        wanted = list(blobs or ())
        results = [_copied(self.forward(wanted, None, None, **batch)) for batch in self._batches(inputs)]
        return _joined(results, inputs)

    def forward_backward_all(
        self, blobs: Iterable[str] | None = None, diffs: Iterable[str] | None = None, **arrays: np.ndarray
    ) -> tuple[Arrays, Arrays]:
        """`arrays` holds the inputs, and optionally the diffs of the outputs."""
        blobs, diffs = list(blobs or ()), list(diffs or ())
        values, gradients = [], []
        for batch in self._batches(arrays):
            inputs, seeds = ({n: batch[n] for n in names if n in batch} for names in (self.inputs, self.outputs))
            values.append(_copied(self.forward(blobs, None, None, **inputs)))
            gradients.append(_copied(self.backward(diffs, None, None, **seeds)))
        return _joined(values, arrays), _joined(gradients, arrays)

    def set_input_arrays(self, data: np.ndarray, labels: np.ndarray) -> None:
        node = self.nodes[0]
        if not isinstance(node.layer, MemoryData):
            raise UserError(f"set_input_arrays needs the first layer of {self.origin} to be MemoryData.")
        node.guard(node.layer.set_arrays, data, labels)

    _set_input_arrays = set_input_arrays


def _copied(arrays: Arrays) -> Arrays:
    return {name: np.array(array, ndmin=1) for name, array in arrays.items()}


def _joined(batches: list[Arrays], inputs: Arrays) -> Arrays:
    if not batches:
        raise UserError("Give the net's inputs as keywords, with at least one item.")
    count = len(next(iter(inputs.values())))
    return {name: np.concatenate([batch[name] for batch in batches])[:count] for name in batches[0]}
