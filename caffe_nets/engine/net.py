"""A net with its weights and blobs, which runs whole or in part and keeps every value."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch

from caffe_nets.engine import runtime, weight_files
from caffe_nets.engine.contract_recorder import ContractRecorder
from caffe_nets.engine.graph import Graph
from caffe_nets.engine.node import UNNAMED
from caffe_nets.engine.parameters import counterparts, create_parameters, distinct_parameters
from caffe_nets.engine.plan import Pass, Plan, Sources
from caffe_nets.engine.replay import Replay
from caffe_nets.engine.tape import Tape, seed_gradient
from caffe_nets.files import PathLike
from caffe_nets.layers.base import Context
from caffe_nets.layers.weights import Parameter, Weights
from caffe_nets.proto import pb
from caffe_nets.proto.text import read_net


class Net:
    def __init__(
        self,
        param: pb.NetParameter,
        origin: str = "the net",
        device: torch.device | None = None,
        seed: tuple[int, ...] | None = None,
        donor: Net | None = None,
    ) -> None:
        """`param` is upgraded and has its state set. Layers named as in `donor` share its weights."""
        self.name, self.origin = param.name, origin
        self.contract_recorder: ContractRecorder | None = None  # set by the solver of a generated net
        self.context = Context(param.state.phase, device or runtime.default_device(), seed or (runtime.new_seed(),))
        runtime.prepare(self.context.device.type)
        self.graph = Graph(param, self.context, origin)
        self.nodes = self.graph.nodes
        create_parameters(self.nodes, donor.nodes if donor else [], param.force_backward)
        self.parameters: list[Parameter] = distinct_parameters(self.nodes)
        self.graph.mark_gradients(param.force_backward)

        self.loss_weights, every_blob = self.graph.loss_weights, self.context.blobs
        for name, shape in self.graph.shapes.items():
            every_blob[name].reshape(*shape)
            seed_gradient(every_blob[name], self.loss_weights[name])
            if value := self.graph.held.get(name):
                every_blob[name].write(torch.full(shape, value))
        self.blobs = OrderedDict((n, every_blob[n]) for n in self.graph.shapes if not n.startswith(UNNAMED))
        self.params: OrderedDict[str, Weights] = OrderedDict((x.name, x.blobs) for x in self.graph.layers if x.blobs)

        self._tape = Tape()
        self._inference = None if any(node.needs_backward for node in self.nodes) else Plan(self.graph, every_blob)
        self._replay: Replay | None = None

    @classmethod
    def read(
        cls,
        path: PathLike,
        phase: int = pb.TEST,
        level: int = 0,
        stages: Sequence[str] = (),
        device: torch.device | None = None,
    ) -> Net:
        return cls(read_net(path, phase, level, stages), str(path), device)

    @property
    def inputs(self) -> list[str]:
        return list(self.graph.inputs)

    @property
    def outputs(self) -> list[str]:
        return list(self.graph.outputs)

    def copy_from(self, source: PathLike, skip_mismatched: bool = False) -> list[str]:
        """Load weights by layer name from a caffemodel, HDF5 or safetensors file, or an hf:// URL.

        Returns the names of the layers that the source does not have.
        """
        self._weights_changed()
        with self.synchronised():
            missing_layers = weight_files.load(self.nodes, source, self.origin, skip_mismatched)
        if self.contract_recorder:
            self.contract_recorder.inherit_weights(source)
        return missing_layers

    def save(self, path: PathLike, with_diff: bool = False) -> None:
        with self.synchronised():
            weight_files.save_binary(self.name, self.nodes, path, with_diff, self._build_contract())

    def save_hdf5(self, path: PathLike, with_diff: bool = False) -> None:
        with self.synchronised():
            weight_files.save_hdf5(self.nodes, path, with_diff, self._build_contract())

    def _build_contract(self) -> pb.Contract | None:
        return self.contract_recorder.build_contract() if self.contract_recorder else None

    def share_with(self, other: Net) -> None:
        """Use the weights of the other net's layers of the same names, on its device."""
        if self.context.device != other.context.device:
            self.to(other.context.device)
        for blob, donor in counterparts(self.nodes, other.nodes):
            blob.parameter.borrow(donor.parameter)

    def to(self, device: torch.device) -> None:
        self._drop_replay(finish=True)
        self._weights_changed()
        runtime.prepare(device.type)
        with self.synchronised():
            for parameter in self.parameters:
                parameter.to(device)
        for layer in self.graph.layers:
            layer.carried = [tensor.to(device) for tensor in layer.carried]
        self.context.device = device

    @contextmanager
    def synchronised(self) -> Iterator[None]:
        """Take in what users wrote into views of the weights, and show them the result afterwards."""
        self.take_in_weights()
        try:
            yield
        finally:
            self.show_weights()

    def take_in_weights(self) -> None:
        for parameter in self.parameters:
            parameter.pull()

    def show_weights(self) -> None:
        for parameter in self.parameters:
            parameter.push()

    def clear_param_diffs(self) -> None:
        with self.synchronised():
            for parameter in self.parameters:
                parameter.grad.zero_()

    def reshape(self) -> None:
        """Carry the shapes of the input blobs through the net."""
        blobs = self.context.blobs
        for node in self.nodes:
            shapes = node.reshape([blobs[name].shape for name in node.bottoms])
            for slot, (name, shape) in enumerate(zip(node.tops, shapes)):
                if slot not in node.layer.held_tops:
                    blobs[name].reshape(*shape)
                seed_gradient(blobs[name], self.loss_weights[name])

    def run_forward(self, start: int = 0, end: int | None = None) -> float:
        """Run the layers at positions `start` to `end` inclusive, and return their weighted loss."""
        nodes = self.nodes[start : None if end is None else end + 1]
        whole = len(nodes) == len(self.nodes)
        self._drop_replay(finish=not whole)
        with self.synchronised():
            if not (whole and self._inference):
                return self._tape.forward(nodes, self.context.blobs)
            self._inference.reuse_weights(all(parameter.private for parameter in self.parameters))
            with torch.no_grad():
                result = self._inference.run()
        for name, tensor in result.blobs.items():
            self.context.blobs[name].write(tensor)
        return float(result.loss)

    def run_backward(self, start: int | None = None, end: int = 0) -> None:
        """From position `start` down to `end`. Blob diffs are replaced, and weight diffs added to."""
        if self._replay:  # layers that ran in place need values that the blobs do not show
            self._tape = self._replay.run(with_diffs=True)
        self._drop_replay()
        with self.synchronised():
            self._tape.backward(self.nodes[end : None if start is None else start + 1], self.context.blobs)

    def run_plan(self, plan: Plan, sources: Sources | None = None) -> Pass:
        """One fast pass, which the blobs do not show until it is adopted."""
        self.forget_last_pass()
        return plan.run(sources)

    def forget_last_pass(self) -> None:
        self._drop_replay()
        self._tape.records.clear()

    def adopt(self, result: Pass, with_gradients: bool = False) -> None:
        """Show the last planned pass in the blobs. Call it before the weights change."""
        self._replay = Replay(self.graph, result, with_gradients)

    def _weights_changed(self) -> None:
        if self._inference:
            self._inference.reuse_weights(False)

    def _drop_replay(self, finish: bool = False) -> None:
        if self._replay:
            if finish:
                self._replay.finish()
            self._replay.abandon()
            self._replay = None
