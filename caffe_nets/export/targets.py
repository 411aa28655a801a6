"""What differs between Caffe's format and ONNX: the rewrites, the files, and the runtime that checks them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from caffe_nets.errors import UserError, nearest
from caffe_nets.export import caffe_files, decoders, onnx_files, sequences, stock
from caffe_nets.export.check import Runner, choosers
from caffe_nets.export.flow import Flow, weights_of
from caffe_nets.export.onnx_graph import OPSET
from caffe_nets.layers import registry
from caffe_nets.proto.bridged import is_stock
from caffe_nets.sizes import show_bytes

MAX_WEIGHT_BYTES = 2 * 10**9  # both formats are one protobuf message


@dataclass(frozen=True)
class Built:
    files: dict[str, bytes]
    inputs: dict[str, dict[str, Any]]  # by name, what the description says of each
    outputs: dict[str, dict[str, Any]]
    run: Runner  # gives the outputs and the watched blobs


def _check_size(flow: Flow) -> None:
    if (size := sum(4 * values.numel() for x in flow.layers for values in weights_of(x))) > MAX_WEIGHT_BYTES:
        raise UserError(f"The export of {flow.origin} would have {show_bytes(size)} of weights; the limit is 2 GB.")


@dataclass(frozen=True)
class CaffeTarget:
    unroll: bool
    keep: Sequence[str]

    stem, models, runtime = "deploy", (caffe_files.CAFFEMODEL, caffe_files.PROTOTXT), "the built-in engine"

    def __post_init__(self) -> None:
        for name in self.keep:
            if name not in registry:
                raise UserError(f"--keep takes a layer type, and there is no '{name}'. {nearest(name, registry)}")

    def prepare(self, flow: Flow) -> dict[str, Any]:
        """Rewrites the flow. Returns what the description says of that."""
        rewritten = stock.to_stock(flow, registry.keys() - set(self.keep))
        rewritten += ["LSTM"] * (sequences.unroll(flow) if self.unroll else 0)
        outside = {layer.name: layer.type for layer in flow.layers if not is_stock(layer.param)}
        return {"rewritten": Counter(rewritten), "outside_caffe_1_0": outside}

    def build(self, flow: Flow, name: str, outputs: Sequence[str], watched: Sequence[str]) -> Built:
        _check_size(flow)
        net = caffe_files.as_net(flow, name, watched)
        files, read_back = caffe_files.written(flow, net)
        writers = {top: layer.name for layer in net.layer for top in layer.top}
        return Built(
            files,
            {blob: {"shape": flow.shapes[blob]} for blob in flow.inputs},
            {blob: {"shape": flow.shapes[blob], "layer": writers[blob]} for blob in outputs},
            partial(caffe_files.run_layers, read_back, {*outputs, *watched}),
        )

    def notes(self, flow: Flow, decoding: dict[str, Any] | None) -> list[str]:
        types, notes = {layer.type for layer in flow.layers}, []
        if "LSTM" in types:
            notes.append(
                "OpenCV and many edge toolchains do not read Caffe's LSTM. --unroll writes it as plain layers."
            )
        if "DetectionOutput" in types and decoding and "type" in decoding:
            notes.append("--heads ends the net before SSD's own layers, and describes the priors in deploy.json.")
        return notes


@dataclass(frozen=True)
class OnnxTarget:
    dynamic_batch: bool

    stem, models, runtime = "model", (onnx_files.MODEL,), "ONNX Runtime"

    def prepare(self, flow: Flow) -> dict[str, Any]:
        sequences.require_whole_sequences(flow)
        stock.to_stock(flow, ("Axpy", "Swish"))
        stock.permute_slices(flow)
        return {"opset": OPSET}

    def build(self, flow: Flow, name: str, outputs: Sequence[str], watched: Sequence[str]) -> Built:
        _check_size(flow)
        model = onnx_files.as_model(flow, name, outputs, self.dynamic_batch)
        inputs, ends = (
            {blob: {"shape": shape} for blob, shape in onnx_files.interface(values).items()}
            for values in (model.graph.input, model.graph.output)
        )
        data, inner = model.SerializeToString(), [n for x in choosers(flow) for n in decoders.candidate_names(x)]
        return Built({onnx_files.MODEL: data}, inputs, ends, onnx_files.runner(data, [*watched, *inner]))

    def notes(self, flow: Flow, decoding: dict[str, Any] | None) -> list[str]:
        return []


Target = CaffeTarget | OnnxTarget
