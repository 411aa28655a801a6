"""Layers as the plug-in for BVLC Caffe takes them, whose parser refuses every field that it does not know.

Such fields travel as text in python_param.param_str. FocalLoss and YoloLoss are in the plug-in and keep their
types. Any other layer becomes a Bridge, with its own type in `layer` and the Python to start in `module`.
"""

from google.protobuf import text_format
from google.protobuf.message import Message

from caffe_nets.errors import UserError
from caffe_nets.proto import catalog, pb

BRIDGE = "Bridge"
COMPILED = ("FocalLoss", "YoloLoss")

# The last number that Caffe 1.0 has, in the messages that have grown since.
_LAST_STOCK_FIELD = {
    "FillerParameter": 8,
    "LayerParameter": 146,
    "PoolingParameter": 12,
    "SolverParameter": 41,
    "TransformationParameter": 7,
}


def newer_fields(message: Message) -> list[str]:
    """The fields that are set and that Caffe 1.0 cannot parse, for their own sake or for what is inside them."""
    last, found = _LAST_STOCK_FIELD.get(message.DESCRIPTOR.name), []
    for field, value in message.ListFields():
        inner = (value if field.is_repeated else [value]) if field.message_type else []
        if (last and field.number > last) or any(map(newer_fields, inner)):
            found.append(field.name)
    return found


def is_stock(layer: pb.LayerParameter) -> bool:
    return layer.type in catalog.CAFFE_1_0 and not newer_fields(layer)


def wrap(layer: pb.LayerParameter, python: str) -> None:
    moved = pb.LayerParameter()
    moved.CopyFrom(layer)
    newer = newer_fields(layer)
    for field, _ in layer.ListFields():
        (layer if field.name in newer else moved).ClearField(field.name)
    layer.python_param.param_str = text_format.MessageToString(moved, as_one_line=True, as_utf8=True)
    if layer.type not in COMPILED:
        layer.python_param.module, layer.python_param.layer, layer.type = python, layer.type, BRIDGE


def unwrap(layer: pb.LayerParameter, origin: str) -> None:
    """Any other layer stays as it is."""
    if layer.type not in (BRIDGE, *COMPILED):
        return
    if layer.type == BRIDGE:
        layer.type = layer.python_param.layer
    options = layer.python_param.param_str
    layer.ClearField("python_param")
    try:
        text_format.Merge(options, layer)
    except text_format.ParseError as error:
        raise UserError(f"{origin}: layer '{layer.name}': in its param_str, {str(error)[-300:]}") from None
