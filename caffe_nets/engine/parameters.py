"""Creating a net's learned blobs, and sharing them within and between nets."""

from collections import Counter
from collections.abc import Iterable, Iterator

import torch

from caffe_nets.engine.node import Node
from caffe_nets.errors import require
from caffe_nets.layers.base import Layer, seeded_generator, show
from caffe_nets.layers.fillers import fill
from caffe_nets.layers.weights import Parameter, Weight
from caffe_nets.proto import pb
from caffe_nets.proto.blobs import to_array

Owners = dict[str, tuple[Weight, pb.ParamSpec]]  # by shared name: its first blob, and what has been stated


def by_occurrence[T](named: Iterable[tuple[str, T]]) -> dict[tuple[str, int], T]:
    """Keyed by name and by how often that name came before, since layer names need not be unique."""
    seen: Counter[str] = Counter()
    keyed = {}
    for name, item in named:
        keyed[name, seen[name]] = item
        seen[name] += 1
    return keyed


def learning_layers(nodes: list[Node]) -> dict[tuple[str, int], Node]:
    return by_occurrence((node.layer.name, node) for node in nodes if node.layer.blobs)


def distinct_parameters(nodes: list[Node]) -> list[Parameter]:
    """In net order, shared ones once: the order of a solver state's history."""
    return list(dict.fromkeys(blob.parameter for node in nodes for blob in node.layer.blobs))


def counterparts(nodes: list[Node], donors: list[Node]) -> Iterator[tuple[Weight, Weight]]:
    """Each blob with the blob of the donor's layer of the same name."""
    offered = learning_layers(donors)
    for key, node in learning_layers(nodes).items():
        if key in offered:
            own, theirs = node.layer.blobs, offered[key].layer.blobs
            shapes = [", ".join(show(blob.shape) for blob in blobs) for blobs in (own, theirs)]
            node.guard(require, shapes[0] == shapes[1], f"its blobs are {shapes[0]}, but {shapes[1]} in the other net")
            yield from zip(own, theirs)


def create_parameters(nodes: list[Node], donors: list[Node], force_backward: bool) -> None:
    owners: Owners = {}
    lent = dict(counterparts(nodes, donors))
    for node in nodes:
        node.guard(_create, node.layer, owners, lent)
    for blob, donor in lent.items():
        blob.parameter.borrow(donor.parameter)
    for parameter in distinct_parameters(nodes):
        parameter.tensor.requires_grad_(force_backward or parameter.lr_mult != 0)


def _create(layer: Layer, owners: Owners, lent: dict[Weight, Weight]) -> None:
    specs, embedded = list(layer.param.param), layer.param.blobs
    require(len(specs) <= len(layer.blobs), f"has {len(specs)} param entries for {len(layer.blobs)} learned blobs")
    require(len(embedded) in (0, len(layer.blobs)), f"has {len(embedded)} blobs written in it, not {len(layer.blobs)}")
    specs += [pb.ParamSpec()] * (len(layer.blobs) - len(specs))
    for index, (blob, spec) in enumerate(zip(layer.blobs, specs)):
        stated = pb.ParamSpec()
        if spec.name in owners:
            owner, stated = owners[spec.name]
            _check_sharing(blob, spec, owner, stated)
            blob.parameter = owner.parameter
        elif spec.name:
            owners[spec.name] = blob, stated
        if not blob.allocated:
            if blob in lent:
                values = lent[blob].tensor.data
            elif embedded:
                values = torch.from_numpy(to_array(embedded[index]))
                require(values.numel() == blob.count, f"blob {index} must be {show(blob.shape)}")
            else:
                values = fill(blob.shape, blob.filler, seeded_generator((*layer.seed, 0, index + 1)))
            blob.parameter = Parameter(values.reshape(blob.shape).data)
        stated.MergeFrom(spec)
        blob.parameter.lr_mult, blob.parameter.decay_mult = stated.lr_mult, stated.decay_mult
        blob.parameter.to(layer.context.device)


def _check_sharing(blob: Weight, spec: pb.ParamSpec, owner: Weight, stated: pb.ParamSpec) -> None:
    fits = blob.count == owner.count if spec.share_mode == spec.PERMISSIVE else blob.shape == owner.shape
    require(fits, f"the shared param '{spec.name}' is {show(blob.shape)} here and {show(owner.shape)} before")
    for field in ("lr_mult", "decay_mult"):
        clash = spec.HasField(field) and stated.HasField(field) and getattr(spec, field) != getattr(stated, field)
        require(not clash, f"the shared param '{spec.name}' has another {field} in an earlier layer")
