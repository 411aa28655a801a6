"""Recomputing the blobs that a planned pass did not keep, when someone asks for them."""

from collections.abc import Iterator
from contextlib import contextmanager

from caffe_nets.engine.graph import Graph
from caffe_nets.engine.parameters import distinct_parameters
from caffe_nets.engine.plan import Pass
from caffe_nets.engine.tape import Tape
from caffe_nets.layers.blob import Blob


class Replay:
    """Holds a pass's inputs and a copy of its weights. Replaying changes nothing but the stale blobs."""

    def __init__(self, graph: Graph, result: Pass, with_gradients: bool) -> None:
        self.graph, self.blobs = graph, graph.context.blobs
        self.sources = {node: [top.detach() for top in tops] for node, tops in result.sources.items()}
        self.weights = {parameter: parameter.tensor.data.clone() for parameter in distinct_parameters(graph.nodes)}
        computed_diffs = {name for node in graph.nodes for name, p in zip(node.bottoms, node.propagate) if p}
        watched_data = watched_diff = False
        for name, blob in self.blobs.items():
            blob.stale_data = name not in result.blobs
            blob.stale_diff = with_gradients and name in computed_diffs and name not in graph.pinned
            watched_data |= blob.stale_data and blob.values.release()
            watched_diff |= blob.stale_diff and blob.gradient.release()
            if blob.stale_data:
                blob.resize(result.shapes[name])
            else:
                blob.write(result.blobs[name].detach().float())
            blob.refresh = self.run
        if watched_data or watched_diff:  # an array that a user already holds cannot wait to be asked
            self.run(watched_diff)

    def run(self, with_diffs: bool) -> Tape:
        scratch, tape = {name: Blob() for name in self.blobs}, Tape()
        with self._old_weights(), self.graph.context.replay():
            tape.forward(self.graph.nodes, scratch, self.sources)
            if with_diffs:
                for name in self.graph.outputs:
                    if (seed := self.blobs[name].written_diff()) is not None and seed.shape == scratch[name].shape:
                        scratch[name].gradient.write(seed)
                tape.backward(self.graph.nodes, scratch)
        device = self.graph.context.device
        for name, blob in self.blobs.items():
            if blob.stale_data:
                blob.write(scratch[name].read(device))
                blob.stale_data = False
            if blob.stale_diff and with_diffs:
                blob.gradient.write(scratch[name].gradient.read(blob.shape, device))
                blob.stale_diff = False
        return tape

    def finish(self) -> None:
        """Bring every blob up to date."""
        with_diffs = any(blob.stale_diff for blob in self.blobs.values())
        if with_diffs or any(blob.stale_data for blob in self.blobs.values()):
            self.run(with_diffs)

    def abandon(self) -> None:
        for blob in self.blobs.values():
            blob.stale_data, blob.stale_diff, blob.refresh = False, False, None

    @contextmanager
    def _old_weights(self) -> Iterator[None]:
        present = [(parameter.tensor, parameter.tensor.data, parameter.tensor.grad) for parameter in self.weights]
        for parameter, old in self.weights.items():
            parameter.tensor.data, parameter.tensor.grad = old, None
        try:
            yield
        finally:
            for tensor, data, grad in present:
                tensor.data, tensor.grad = data, grad
