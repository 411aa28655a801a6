"""Cutting a net file down to what inference needs."""

from collections.abc import Iterable, Sequence

from caffe_nets.engine.wiring import fed_with_images
from caffe_nets.errors import UserError, nearest
from caffe_nets.layers import registry
from caffe_nets.layers.base import Layer, MetricLayer
from caffe_nets.proto import catalog, pb
from caffe_nets.proto.bridged import newer_fields

_TRAINING_FIELDS = ("loss_weight", "propagate_down", "include", "exclude", "phase", "transform_param", "seed")
_SCORING_TYPES = ("Accuracy", "DetectionEvaluate", "HDF5Output")
_INSIDE_LOSSES = {"SoftmaxWithLoss": "Softmax", "SigmoidCrossEntropyLoss": "Sigmoid"}


def copied(layer: pb.LayerParameter) -> pb.LayerParameter:
    copy = pb.LayerParameter()
    copy.CopyFrom(layer)
    return copy


def cleaned(layer: pb.LayerParameter) -> pb.LayerParameter:
    """A copy without fillers, rules, side effects, or options of other forks that its type does not read."""
    layer = copied(layer)
    stray = set(newer_fields(layer)) - {catalog.options_field(layer.type)} if layer.type in catalog.CAFFE_1_0 else ()
    for name in (*_TRAINING_FIELDS, *stray):
        layer.ClearField(name)
    for field, options in layer.ListFields():
        if field.name.endswith("_param"):
            for inner, value in options.ListFields():
                if isinstance(value, pb.FillerParameter) or inner.name == "save_output_param":
                    options.ClearField(inner.name)
    return layer


def unread(layers: Sequence[pb.LayerParameter]) -> list[str]:
    """The outputs, in the order in which they are written."""
    names: list[str] = []
    for layer in layers:
        names = [name for name in names if name not in layer.bottom] + list(layer.top)
    return names


def needed_for(
    layers: Sequence[pb.LayerParameter], outputs: Iterable[str], given: Iterable[str] = ()
) -> list[pb.LayerParameter]:
    """The layers that make these blobs from those that are `given`."""
    wanted, known, kept = set(outputs), set(given), []
    for layer in reversed(layers):
        if not (wanted - known).isdisjoint(layer.top):
            kept.append(layer)
            wanted = wanted.difference(layer.top).union(layer.bottom)
    return kept[::-1]


def check_outputs(layers: Sequence[pb.LayerParameter], outputs: Sequence[str], origin: str) -> None:
    names = {top for layer in layers for top in layer.top}
    for name in outputs:
        if name not in names:
            raise UserError(f"{origin} has no blob '{name}' that follows from its input. {nearest(name, names)}")


def with_single_inputs(layers: Sequence[pb.LayerParameter], origin: str) -> list[pb.LayerParameter]:
    """One Input layer for each input, named after it."""
    result = []
    for layer in layers:
        shapes = list(layer.input_param.shape)
        if layer.type != "Input":
            result.append(layer)
        elif len(shapes) in (1, len(layer.top)):
            pairs = zip(layer.top, shapes * len(layer.top))
            result += [pb.LayerParameter(name=n, type="Input", top=[n], input_param={"shape": [s]}) for n, s in pairs]
        else:
            raise UserError(f"{origin}: layer '{layer.name}' (Input) needs one shape, or one per top.")
    return result


def is_for_training(layer: pb.LayerParameter) -> bool:
    kind = registry.get(layer.type, Layer)
    return kind.is_loss or issubclass(kind, MetricLayer) or layer.type in _SCORING_TYPES


def as_deployed(layers: Sequence[pb.LayerParameter], shape: Sequence[int]) -> list[pb.LayerParameter]:
    """A training net with an Input for its data layer, and the probabilities that its losses compute inside."""
    losses = [layer for layer in layers if layer.type in _INSIDE_LOSSES and layer.bottom]
    taken = {name for layer in layers for name in (layer.name, *layer.top)}
    alone = len(losses) == 1 and "prob" not in taken
    net = pb.NetParameter(layer=[layer for layer in layers if not is_for_training(layer)])
    for name, loss in {"prob" if alone else f"{loss.bottom[0]}_prob": loss for loss in losses}.items():
        if name not in taken:
            added = net.layer.add(name=name, type=_INSIDE_LOSSES[loss.type], bottom=loss.bottom[:1], top=[name])
            if loss.HasField("softmax_param"):
                added.softmax_param.CopyFrom(loss.softmax_param)
    for layer in net.layer:
        if layer.HasField("batch_norm_param"):
            layer.batch_norm_param.ClearField("use_global_stats")
    return list(fed_with_images(net, shape).layer)
