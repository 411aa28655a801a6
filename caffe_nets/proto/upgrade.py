"""Bringing Caffe's older syntax up to date."""

from caffe_nets.errors import UserError
from caffe_nets.proto import catalog, pb
from caffe_nets.proto.bridged import unwrap

V0_MESSAGE = (
    "this is Caffe's V0 format of 2013 (layers { layer { ... } }), which is not read. Convert it with "
    "BVLC Caffe's upgrade_net_proto_text or upgrade_net_proto_binary."
)
SOLVER_TYPES = ("SGD", "Nesterov", "AdaGrad", "RMSProp", "AdaDelta", "Adam")  # in the old enum's order

_TYPE_BY_V1_NAME = {name.upper(): name for name in catalog.CAFFE_1_0} | {"SOFTMAXLOSS": "SoftmaxWithLoss"}
_V1_PARAM_FIELDS = {
    "param": "name",
    "blob_share_mode": "share_mode",
    "blobs_lr": "lr_mult",
    "weight_decay": "decay_mult",
}


def upgrade_net(net: pb.NetParameter, origin: str) -> pb.NetParameter:
    """A copy with no V1 or bridged layers, no net-level inputs and no transformations in data messages."""
    if net.layers and net.layer:
        raise UserError(f"{origin}: 'layer' and the older 'layers' cannot be mixed. Use 'layer' throughout.")
    if any(layer.HasField("layer") for layer in net.layers):
        raise UserError(f"{origin}: {V0_MESSAGE}")
    upgraded = pb.NetParameter()
    upgraded.CopyFrom(net)
    for field in ("input", "input_shape", "input_dim", "layer", "layers"):
        upgraded.ClearField(field)
    if net.input:
        upgraded.layer.append(_input_layer(net, origin))
    upgraded.layer.extend(net.layer or [_from_v1(layer) for layer in net.layers])
    for layer in upgraded.layer:
        unwrap(layer, origin)
        _move_transformation(layer)
        if layer.type == "BatchNorm" and len(layer.param) == 3:
            for spec in layer.param:
                spec.lr_mult = spec.decay_mult = 0
    return upgraded


def _input_layer(net: pb.NetParameter, origin: str) -> pb.LayerParameter:
    by_dim = [pb.BlobShape(dim=net.input_dim[i : i + 4]) for i in range(0, len(net.input_dim), 4)]
    shapes = [*net.input_shape, *by_dim]
    if len(shapes) != len(net.input) or len(net.input_dim) % 4:
        raise UserError(f"{origin}: each 'input' needs one 'input_shape' or four 'input_dim' lines.")
    return pb.LayerParameter(name="input", type="Input", top=net.input, input_param={"shape": shapes})


def _from_v1(old: pb.V1LayerParameter) -> pb.LayerParameter:
    v1_name = pb.V1LayerParameter.LayerType.Name(old.type)
    layer = pb.LayerParameter(type=_TYPE_BY_V1_NAME.get(v1_name.replace("_", ""), ""))
    for field, value in old.ListFields():
        if field.name in _V1_PARAM_FIELDS:
            for index, item in enumerate(value):
                spec = layer.param[index] if index < len(layer.param) else layer.param.add()
                setattr(spec, _V1_PARAM_FIELDS[field.name], item)
        elif field.name != "type":
            layer.MergeFrom(pb.LayerParameter(**{field.name: value}))
    return layer


def _move_transformation(layer: pb.LayerParameter) -> None:
    for options in (layer.data_param, layer.image_data_param, layer.window_data_param):
        for field, value in options.ListFields():
            if field.name in ("scale", "mean_file", "crop_size", "mirror"):
                setattr(layer.transform_param, field.name, value)
                options.ClearField(field.name)


def upgrade_solver(solver: pb.SolverParameter, origin: str) -> pb.SolverParameter:
    if solver.HasField("solver_type"):
        if solver.HasField("type"):
            raise UserError(f"{origin}: give 'type' or the older 'solver_type', not both.")
        solver.type = SOLVER_TYPES[solver.solver_type]
        solver.ClearField("solver_type")
    return solver
