"""Reading and writing a net's weights, which are matched to layers by name."""

import math
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from google.protobuf.message import DecodeError

from caffe_nets.engine.hub import HUB_PREFIX, download_file
from caffe_nets.engine.node import Node
from caffe_nets.engine.parameters import by_occurrence, learning_layers
from caffe_nets.engine.pretrained import is_pretrained, read_pretrained
from caffe_nets.errors import UserError
from caffe_nets.files import PathLike, atomic, read_bytes
from caffe_nets.hdf5_files import hdf5_array, open_hdf5
from caffe_nets.layers.base import Layer, Shape, show, to_numpy
from caffe_nets.layers.normalization import BatchNorm
from caffe_nets.layers.weights import Parameter, Weight
from caffe_nets.log import log
from caffe_nets.proto import pb
from caffe_nets.proto.blobs import UNFINISHED, check_message_size, decode, to_array, to_blob, write_net
from caffe_nets.proto.bridged import unwrap
from caffe_nets.proto.upgrade import V0_MESSAGE

Stored = list[tuple[str, dict[int, np.ndarray]]]  # per layer, its name and its blobs by index

_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_CONTRACT_DATASET = "caffe_nets_contract"
_FOLDING_HINT = "Weights with BatchNorm folded in need the prototxt that was folded with them, and the reverse."


def is_hdf5(path: PathLike) -> bool:
    """Read the signature only: an HDF5 file may exceed the size limit of `read_bytes`."""
    with suppress(OSError, ValueError), Path(path).open("rb") as file:
        return file.seekable() and file.read(len(_HDF5_SIGNATURE)) == _HDF5_SIGNATURE
    return False


def resolve_weight_file(source: PathLike) -> PathLike:
    """Return the cached file if `source` is the hf:// URL of a caffemodel or HDF5 file, or else `source`."""
    if str(source).startswith(HUB_PREFIX) and not is_pretrained(str(source)):
        return download_file(str(source))
    return source


def read_weights(source: PathLike) -> Stored:
    return [(name, blobs) for name, blobs in _read_layers(source) if blobs]


def _read_layers(source: PathLike) -> Stored:
    """With those of a caffemodel that have no blobs."""
    if is_pretrained(str(source)):
        return [(name, dict(enumerate(blobs))) for name, blobs in read_pretrained(str(source)).items()]
    source = resolve_weight_file(source)
    if ".solverstate" in Path(source).suffixes:
        raise UserError(f"{source} is a solver state. Resume it with -snapshot, or give its .caffemodel.")
    if is_hdf5(source):
        return _read_hdf5(source)
    net = decode(read_bytes(source), pb.StoredNet(), source, "caffemodel")
    if net.name == UNFINISHED:
        raise UserError(f"{source} is cut short, after {len(net.layer):,} layers. Copy it again.")
    if any(layer.HasField("layer") for layer in net.layers):
        raise UserError(f"{source}: {V0_MESSAGE}")
    layers: list[pb.StoredNet.Layer | pb.StoredNet.V1Layer] = [*net.layers, *net.layer]
    return [(x.name, {i: to_array(blob, origin=source) for i, blob in enumerate(x.blobs)}) for x in layers]


def _read_hdf5(path: PathLike) -> Stored:
    layers: dict[str, dict[int, np.ndarray]] = {}

    def visit(name: str, item: np.ndarray) -> None:
        layer, _, index = name.rpartition("/")
        if hasattr(item, "dtype") and index.isdecimal():
            layers.setdefault(layer, {})[int(index)] = hdf5_array(item, path, "f4")

    with open_hdf5(path) as file:
        if not hasattr(file.get("data"), "visititems"):
            raise UserError(f"{path} holds no Caffe weights: it has no group 'data'.")
        file["data"].visititems(visit)
    return list(layers.items())


def read_contract(source: PathLike) -> pb.Contract | None:
    """Return the contract embedded in the weight file `source`, if it has one."""
    if is_pretrained(str(source)):
        return None
    if is_hdf5(source):
        with open_hdf5(source) as file:
            data = hdf5_array(file[_CONTRACT_DATASET], source).tobytes() if _CONTRACT_DATASET in file else b""
        return decode(data, pb.Contract(), source, "caffemodel") if data else None
    with suppress(DecodeError):  # loading the weights reports it
        stored = pb.StoredContract.FromString(read_bytes(source))
        if stored.contract.description:
            return pb.Contract.FromString(stored.contract.SerializeToString())  # a copy, which frees the file's bytes
    return None


def read_layer_params(source: PathLike) -> list[pb.LayerParameter]:
    """Return the layers stored in `source`, or none if it is not a binary caffemodel in this schema."""
    if not (is_pretrained(str(source)) or is_hdf5(source)):
        with suppress(DecodeError, UserError):
            net = pb.NetParameter.FromString(read_bytes(source))
            for layer in net.layer:
                del layer.blobs[:]
                unwrap(layer, str(source))
            return list(net.layer) if net.name != UNFINISHED else []
    return []


def same_but_for_ones(a: Shape, b: Shape) -> bool:
    """Older files pad every shape to four axes, and forks disagree on whether a scalar has one."""
    return [size for size in a if size != 1] == [size for size in b if size != 1]


def load(nodes: list[Node], source: PathLike, origin: str, skip_mismatched: bool = False) -> list[str]:
    """Nothing is changed unless every matching layer fits. Returns the layers left as they were."""
    listed, layers = _read_layers(source), learning_layers(nodes)
    stored = by_occurrence((name, blobs) for name, blobs in listed if blobs)
    copies: list[tuple[Weight, np.ndarray]] = []
    filled: set[Parameter] = set()
    mismatched = []
    for key, node in layers.items():
        if key not in stored:
            continue
        blobs, arrays = node.layer.blobs, stored[key]
        about = f"{source}: layer '{key[0]}'"
        # An HDF5 file holds a shared blob only under its first owner.
        absent = [i for i, blob in enumerate(blobs) if i not in arrays and blob.parameter not in filled]
        if absent or max(arrays) >= len(blobs):
            hint = _FOLDING_HINT if "Convolution" in node.layer.type else "Rename the layer to start it afresh."
            raise UserError(f"{about} has {len(arrays)} blobs, but {len(blobs)} in {origin}. {hint}")
        if skip_mismatched and not all(same_but_for_ones(a.shape, blobs[i].shape) for i, a in arrays.items()):
            mismatched.append(key[0])
            continue
        for index, array in arrays.items():
            if not same_but_for_ones(array.shape, blobs[index].shape):
                raise UserError(
                    f"{about}: blob {index} is {show(array.shape)}, but {show(blobs[index].shape)} in {origin}. "
                    "Rename the layer to start it afresh."
                )
            copies.append((blobs[index], array))
            filled.add(blobs[index].parameter)
    if 2 * len(mismatched) > len(layers.keys() & stored.keys()):
        raise UserError(
            f"{source} is for another net than {origin}: most layers, such as '{mismatched[0]}', differ in shape."
        )
    if mismatched:
        log.info(f"These layers have other shapes in {source}, and start afresh: {', '.join(mismatched)}")
    if layers and not copies:
        theirs = f"has layers such as '{next(iter(stored))[0]}'" if stored else "holds no weights"
        raise UserError(f"Nothing loads from {source}: it {theirs}, and {origin} has '{next(iter(layers))[0]}'.")
    for blob, array in copies:
        blob.tensor.data.copy_(torch.from_numpy(array).reshape(blob.shape))
    fresh = [node for node in layers.values() if node.layer.blobs[0].parameter not in filled]
    _report(source, len(layers), fresh, [blobs for key, blobs in stored.items() if key not in layers], nodes)
    if fresh and listed and not is_pretrained(str(source)) and _ends_early(str(listed[-1][0]), nodes, stored):
        log.warning(
            f"{source} ends at layer '{listed[-1][0]}', so the layers of {origin} after that have no weights. Unless "
            "it is meant as a backbone, it is cut short, and the net's results will be wrong."
        )
    if not all(np.isfinite(array).all() for _, array in copies):
        log.warning(f"{source} has weights that are NaN or infinite. It is damaged, or its training diverged.")
    return [node.layer.name for node in fresh]


def _ends_early(last: str, nodes: list[Node], stored: dict[tuple[str, int], dict]) -> bool:
    """Whether a file stops in the middle of the net. Other programs' files have no mark at their end."""
    names, layers = [node.layer.name for node in nodes], learning_layers(nodes)
    # BVLC Caffe saves the Split layers that it adds, named BLOB_LAYER_TOP_split.
    split = last.removesuffix("_split").rpartition("_")[0] if last.endswith("_split") else ""
    places = [at for at, name in enumerate(names) if name == last or split.endswith(f"_{name}")]
    rest = set(nodes[places[-1] + 1 :]) if places else set()
    later = [key for key, node in layers.items() if node in rest]
    return bool(later) and stored.keys().isdisjoint(later) and stored.keys() <= layers.keys()


def _report(source: PathLike, total: int, fresh: list[Node], unused: list[dict], nodes: list[Node]) -> None:
    names = ", ".join(node.layer.name for node in fresh[:6]) + ", ..." * (len(fresh) > 6)
    log.info(f"Loaded {total - len(fresh)} of {total} layers from {source}" + f"; not loaded: {names}" * bool(fresh))
    norms = [node for node in nodes if isinstance(node.layer, BatchNorm)]
    if norms and set(norms) <= set(fresh):
        log.warning(f"{source} has none of the net's BatchNorm layers. {_FOLDING_HINT}")
    elif not norms and any(len(blobs) == 3 and blobs.get(2, np.zeros(0)).size == 1 for blobs in unused):
        log.warning(f"{source} has BatchNorm layers and the net has none. {_FOLDING_HINT}")


def warn_of_empty_statistics(nodes: list[Node]) -> None:
    for layer in (node.layer for node in nodes):
        if isinstance(layer, BatchNorm) and layer.frozen and layer.weight(2).item() == 0:
            log.warning(
                f"BatchNorm layer '{layer.name}' uses stored statistics but has none, so it multiplies by "
                f"{(layer.eps or 1e-30) ** -0.5:.0f}. Load weights that have them, or set use_global_stats: false."
            )
            return


def _values(blob: Weight, diff: bool) -> np.ndarray:
    return to_numpy(blob.parameter.grad if diff else blob.parameter.tensor).reshape(blob.shape)


def count_blob_bytes(nodes: list[Node], with_diff: bool) -> int:
    """Return the size of the blobs in a binary caffemodel, which repeats a shared blob for each layer."""
    return (8 if with_diff else 4) * sum(math.prod(blob.shape) for node in nodes for blob in node.layer.blobs)


def save_binary(
    name: str, nodes: list[Node], path: PathLike, with_diff: bool, contract: pb.Contract | None = None
) -> None:
    check_message_size(path, count_blob_bytes(nodes, with_diff))

    def with_blobs(layer: Layer) -> pb.LayerParameter:
        (saved := pb.LayerParameter()).CopyFrom(layer.param)
        del saved.blobs[:]
        saved.blobs.extend(to_blob(_values(b, False), _values(b, True) if with_diff else None) for b in layer.blobs)
        return saved

    write_net(path, name, (with_blobs(node.layer) for node in nodes), contract)


def save_hdf5(nodes: list[Node], path: PathLike, with_diff: bool, contract: pb.Contract | None = None) -> None:
    if repeated := [name for name, occurrence in learning_layers(nodes) if occurrence]:
        raise UserError(f"Cannot write {path}: HDF5 needs distinct layer names, and '{repeated[0]}' is used twice.")
    written: set[Parameter] = set()
    with atomic(path) as scratch, open_hdf5(scratch, "w") as file:
        file.create_group("data")
        if contract:
            file[_CONTRACT_DATASET] = np.frombuffer(contract.SerializeToString(), np.uint8)
        for layer in (node.layer for node in nodes):
            for index, blob in enumerate(layer.blobs):
                group = file.require_group(f"data/{layer.name}")
                if blob.parameter not in written:
                    group[str(index)] = _values(blob, False)
                    written.add(blob.parameter)
                if with_diff:
                    file[f"diff/{layer.name}/{index}"] = _values(blob, True)
