"""From a net file to its list of layers: those of a phase, with Caffe's implicit Splits, or fed with images."""

from collections import defaultdict
from collections.abc import Sequence

from caffe_nets.errors import UserError, nearest
from caffe_nets.proto import pb


def _matches(rule: pb.NetStateRule, state: pb.NetState) -> bool:
    return (
        (not rule.HasField("phase") or rule.phase == state.phase)
        and (not rule.HasField("min_level") or state.level >= rule.min_level)
        and (not rule.HasField("max_level") or state.level <= rule.max_level)
        and set(rule.stage) <= set(state.stage)
        and not set(rule.not_stage) & set(state.stage)
    )


def selected_layers(net: pb.NetParameter, origin: str) -> list[pb.LayerParameter]:
    """Copies of the layers that the net's state admits."""
    layers = []
    for layer in net.layer:
        if layer.include and layer.exclude:
            raise UserError(f"{origin}: layer '{layer.name}' has both include and exclude rules; keep one kind.")
        if any(_matches(rule, net.state) for rule in layer.include or layer.exclude) == bool(layer.include):
            layers.append(pb.LayerParameter())
            layers[-1].CopyFrom(layer)
    if not layers:
        raise UserError(f"{origin} has no layers for the {pb.Phase.Name(net.state.phase)} phase.")
    return layers


def with_splits(layers: list[pb.LayerParameter], origin: str) -> list[pb.LayerParameter]:
    """The layers, rewired so that no top has more than one use, with Caffe's names for the Splits."""
    latest: dict[str, tuple[int, int]] = {}
    readers: dict[tuple[int, int], list[tuple[pb.LayerParameter, int]]] = defaultdict(list)
    for position, layer in enumerate(layers):
        for slot, bottom in enumerate(layer.bottom):
            if bottom not in latest:
                problem = f"layer '{layer.name}' reads '{bottom}', which no earlier layer in this phase writes."
                raise UserError(f"{origin}: {problem} {nearest(bottom, latest)}")
            readers[latest[bottom]].append((layer, slot))
        latest.update({top: (position, slot) for slot, top in enumerate(layer.top)})

    wired = []
    for position, layer in enumerate(layers):
        wired.append(layer)
        for slot, top in enumerate(layer.top):
            weight = layer.loss_weight[slot] if slot < len(layer.loss_weight) else 0
            uses = len(readers[position, slot]) + bool(weight)
            if uses > 1:
                name = f"{top}_{layer.name}_{slot}_split"
                split = pb.LayerParameter(name=name, type="Split", bottom=[top])
                split.top.extend(f"{name}_{use}" for use in range(uses))
                if weight:
                    split.loss_weight.extend([weight, *[0] * (uses - 1)])
                    layer.loss_weight[slot] = 0
                for (reader, bottom_slot), copy in zip(readers[position, slot], split.top[bool(weight) :]):
                    reader.bottom[bottom_slot] = copy
                wired.append(split)
    return wired


def fed_with_images(net: pb.NetParameter, shape: Sequence[int]) -> pb.NetParameter:
    """All of a net that follows from the first top of its first layer, which becomes an Input of this shape."""
    (data, *layers), fed = net.layer, pb.NetParameter(name=net.name)
    fed.layer.add(name=data.name, type="Input", top=data.top[:1]).input_param.shape.add(dim=shape)
    available = {data.top[0]}
    for layer in layers:
        if available.issuperset(layer.bottom) and (layer.bottom or layer.type != data.type):
            fed.layer.append(layer)
            available.update(layer.top)
    return fed
