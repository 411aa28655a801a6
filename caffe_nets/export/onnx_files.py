"""Writing a flow as an ONNX model, and running that."""

from collections.abc import Callable, Collection, Sequence

import onnx
import onnxruntime

import caffe_nets.export.onnx_decoders  # noqa: F401 (it adds converters)
from caffe_nets.engine.graph import Graph
from caffe_nets.errors import LayerError, UserError
from caffe_nets.export.caffe_files import Arrays
from caffe_nets.export.flow import Flow
from caffe_nets.export.onnx_graph import FLOAT, OnnxGraph
from caffe_nets.export.onnx_layers import converters
from caffe_nets.layers.base import Context, Shape
from caffe_nets.proto import pb

MODEL = "model.onnx"


def _at_twice_the_batch(flow: Flow) -> dict[str, Shape]:
    """In a file for one image, a Reshape that starts with `dim: 1` is taken to mean the batch."""
    net, single = pb.NetParameter(layer=[layer.param for layer in flow.layers]), flow.shapes[flow.inputs[0]][:1] == (1,)
    for param in net.layer:
        dims = param.reshape_param.shape.dim
        if param.type == "Input" and param.input_param.shape[0].dim:
            param.input_param.shape[0].dim[0] *= 2
        elif single and not param.reshape_param.axis and dims[:1] == [1] and flow.shapes[param.bottom[0]][:1] == (1,):
            dims[0] = 0
    try:
        return Graph(net, Context(), flow.origin).shapes
    except UserError as error:
        raise UserError(f"{error} That is at twice its batch, so it cannot have --dynamic-batch.") from None


def as_model(flow: Flow, name: str, outputs: Sequence[str], dynamic_batch: bool) -> onnx.ModelProto:
    known = flow.constants(from_shapes=True)
    g = OnnxGraph(flow.shapes, _at_twice_the_batch(flow) if dynamic_batch else flow.shapes, known)
    fixed = {blob for blob in known if -1 not in g.dims(blob)}
    computed = [layer for layer in flow.layers if layer.type != "Input" and not fixed.issuperset(layer.param.top)]
    if lacking := [f"'{layer.name}' ({layer.type})" for layer in computed if layer.type not in converters]:
        raise UserError(
            f"{flow.origin}: there is no ONNX form of layer {', '.join(lacking[:10])}. End the net before that with "
            "--output BLOB, or use --to caffe."
        )
    for blob in sorted(fixed):
        g.scope = blob
        if blob in outputs:
            g.name(g.constant(known[blob]), blob, len(g.nodes))
        else:
            g.constant(known[blob], blob)
    for layer in computed:
        g.scope, start = layer.name, len(g.nodes)
        try:
            made = converters[layer.type](g, layer, *layer.param.bottom)
        except LayerError as error:
            raise flow.refusal(layer, error) from None
        for value, top in zip([made] if isinstance(made, str) else made, layer.param.top):
            g.name(value, top, start)
    return g.model(name, flow.inputs, outputs)


def interface(values: Sequence[onnx.ValueInfoProto]) -> dict[str, list[int | str]]:
    return {v.name: [dim.dim_param or dim.dim_value for dim in v.type.tensor_type.shape.dim] for v in values}


def runner(data: bytes, names: Collection[str]) -> Callable[[Arrays], Arrays]:
    """Runs the file's bytes in ONNX Runtime, for its outputs and for those of `names` that its nodes make."""
    onnx.checker.check_model(data, full_check=True)
    model = onnx.load_from_string(data)
    inner = {name for node in model.graph.node for name in node.output} - set(interface(model.graph.output))
    model.graph.output.extend(onnx.helper.make_tensor_value_info(n, FLOAT, None) for n in names if n in inner)
    inputs, outputs = interface(model.graph.input), list(interface(model.graph.output))
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    return lambda fed: dict(zip(outputs, session.run(outputs, {name: fed[name] for name in inputs})))
