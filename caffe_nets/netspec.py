"""Writing nets in Python, with pycaffe's spelling.

    net = NetSpec()
    net.data = L.Input(shape=dict(dim=[1, 3, 32, 32]))
    net.pool = L.Pooling(net.data, pool=P.Pooling.MAX, kernel_size=2)
    print(net.to_proto())

Unlike pycaffe, a wrong layer type or keyword fails on the line that has it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from google.protobuf.message import Message

from caffe_nets.errors import UserError, nearest
from caffe_nets.proto import catalog, pb
from caffe_nets.proto.catalog import declare_layer_type

__all__ = ["L", "NetSpec", "NetSpecError", "P", "Top", "declare_layer_type", "to_proto"]


class NetSpecError(UserError, AttributeError):
    """A wrong type, keyword or value. pycaffe raises AttributeError for these."""


def assign_proto(message: Message, name: str, value: Any) -> None:
    """Set a field from Python values: dicts become messages, and lists repeated fields."""
    fields = message.DESCRIPTOR.fields_by_name
    if name not in fields:
        raise NetSpecError(f"{message.DESCRIPTOR.name} has no field '{name}'. {nearest(name, fields)}")
    field, target = fields[name], getattr(message, name)
    try:
        if field.is_repeated:
            for item in value if isinstance(value, list | tuple | np.ndarray) else [value]:
                if field.message_type:
                    _fill(target.add(), item)
                else:
                    target.append(item)
        elif field.message_type:
            _fill(target, value)
        else:
            setattr(message, name, value)
    except (TypeError, ValueError) as error:
        raise NetSpecError(f"{message.DESCRIPTOR.name}.{name} cannot be {value!r}: {error}") from None


def _fill(message: Message, value: Any) -> None:
    if isinstance(value, Message):
        message.MergeFrom(value)
    elif isinstance(value, dict):
        for name, item in value.items():
            assign_proto(message, name, item)
    else:
        raise TypeError("it takes a dict")


class Top:
    """One output of a layer."""

    def __init__(self, fn: Function, n: int) -> None:
        self.fn = fn
        self.n = n

    def to_proto(self) -> pb.NetParameter:
        return to_proto(self)


class Function:
    """A layer with its bottoms and options. `params` may be edited until the net is written."""

    def __init__(self, type_name: str, inputs: Iterable[Top], params: dict[str, Any]) -> None:
        self.type_name = type_name
        self.inputs = tuple(inputs)
        self.params = dict(params)
        self.ntop = self.params.pop("ntop", 1)
        self.in_place = self.params.pop("in_place", False)
        self.tops = tuple(Top(self, n) for n in range(self.ntop))
        for index, bottom in enumerate(self.inputs):
            if not isinstance(bottom, Top):
                raise TypeError(f"L.{type_name}: bottom {index} must be a layer's top, not {bottom!r}.")
        self.apply_params(pb.LayerParameter())

    def apply_params(self, layer: pb.LayerParameter) -> None:
        field = catalog.options_field(self.type_name)
        own = getattr(layer, field).DESCRIPTOR.fields_by_name if field else {}
        general = layer.DESCRIPTOR.fields_by_name
        for name, value in self.params.items():
            if field and name in own and not (name.endswith("param") and name in general):
                assign_proto(getattr(layer, field), name, value)
            elif name in general:
                assign_proto(layer, name, value)
            else:
                hint = nearest(name, [*own, *general, "ntop", "in_place"])
                raise NetSpecError(f"L.{self.type_name} has no keyword '{name}'. {hint}")

    def to_proto(self) -> pb.NetParameter:
        return to_proto(self)


def _layer_of(item: Top | Function) -> Function:
    return item.fn if isinstance(item, Top) else item


def _bottoms_first(roots: Iterable[Top | Function]) -> Iterator[Function]:
    """Each needed layer once, after those that feed it. Not recursive: nets can be very deep."""
    done: set[Function] = set()
    stack = [_layer_of(root) for root in reversed(list(roots))]
    while stack:
        layer = stack[-1]
        if waiting := [bottom.fn for bottom in layer.inputs if bottom.fn not in done]:
            stack += reversed(waiting)
        elif stack.pop() not in done:
            done.add(layer)
            yield layer


def _write(roots: Iterable[Top | Function], names: dict[Top | Function, str]) -> pb.NetParameter:
    net = pb.NetParameter()
    unnamed: Counter[str] = Counter()
    blob_names: dict[Top, str] = {}

    def name_of(item: Top | Function) -> str:
        if item not in names:
            type_name = _layer_of(item).type_name
            unnamed[type_name] += 1
            names[item] = f"{type_name}{unnamed[type_name]}"
        return names[item]

    for function in _bottoms_first(roots):
        bottoms = [blob_names[bottom] for bottom in function.inputs]
        tops = bottoms if function.in_place else [name_of(top) for top in function.tops]
        blob_names.update(zip(function.tops, tops))
        name = name_of(function.tops[0] if function.tops else function)
        function.apply_params(net.layer.add(name=name, type=function.type_name, bottom=bottoms, top=tops))
    return net


def to_proto(*tops: Top | Function) -> pb.NetParameter:
    """The net that computes these tops, with automatic names."""
    return _write(tops, {})


class NetSpec:
    """Names tops by assignment, as `net.x = top` or `net["x"] = top`."""

    tops: dict[str, Any]

    def __init__(self) -> None:
        super().__setattr__("tops", {})

    def __setattr__(self, name: str, value: Any) -> None:
        self.tops[name] = value

    def __getattr__(self, name: str) -> Any:
        tops = self.__dict__.get("tops", {})
        if name not in tops:
            raise NetSpecError(f"The net has no top '{name}'. {nearest(name, tops)}")
        return tops[name]

    def __setitem__(self, name: str, value: Any) -> None:
        self.tops[name] = value

    def __getitem__(self, name: str) -> Any:
        return self.tops[name]

    def __delitem__(self, name: str) -> None:
        del self.tops[name]

    def __contains__(self, name: str) -> bool:
        return name in self.tops

    def keys(self) -> list[str]:
        return list(self.tops)

    def values(self) -> list[Any]:
        return list(self.tops.values())

    vals = values

    def update(self, other: NetSpec | dict[str, Any]) -> None:
        self.tops.update(other.tops if isinstance(other, NetSpec) else other)

    def to_proto(self) -> pb.NetParameter:
        for name, top in self.tops.items():
            if not isinstance(top, Top | Function):
                raise NetSpecError(f"'{name}' must be one top, not {top!r}. Unpack a layer with several.")
        return _write(self.tops.values(), {top: name for name, top in self.tops.items()})


class Layers:
    """`L.Type(*bottoms, **options)` gives a top, a tuple of `ntop` tops, or for ntop=0 the layer."""

    def __getattr__(self, type_name: str) -> Callable[..., Any]:
        if type_name not in catalog.known_types:
            raise NetSpecError(
                f"L.{type_name}: {catalog.unknown_type(type_name)} For a type of another fork, first call "
                f"caffe_nets.netspec.declare_layer_type('{type_name}')."
            )

        def make(*bottoms: Top, **params: Any) -> Any:
            function = Function(type_name, bottoms, params)
            return function.tops[0] if function.ntop == 1 else function.tops or function

        return make

    def __dir__(self) -> list[str]:
        return sorted(catalog.known_types)


class _Constants:
    def __init__(self, message_name: str) -> None:
        self._descriptor = pb.DESCRIPTOR.message_types_by_name[message_name]

    def __getattr__(self, name: str) -> Any:
        values = self._descriptor.enum_values_by_name
        if name in self._descriptor.enum_types_by_name:
            return getattr(getattr(pb, self._descriptor.name), name)
        if name not in values:
            raise NetSpecError(f"{self._descriptor.name} has no constant '{name}'. {nearest(name, values)}")
        return values[name].number


class Parameters:
    """`P.Pooling.MAX` is the constant MAX of PoolingParameter."""

    def __getattr__(self, name: str) -> Any:
        messages = pb.DESCRIPTOR.message_types_by_name
        known = [message.removesuffix("Parameter") for message in messages if message.endswith("Parameter")]
        if name not in known:
            raise NetSpecError(f"P.{name}: there is no {name}Parameter. {nearest(name, known)}")
        return _Constants(f"{name}Parameter")


L = Layers()
P = Parameters()
