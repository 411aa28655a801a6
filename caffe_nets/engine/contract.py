"""The contract of a generated net's weights: the files that it was trained with, and the samples it was trained on.

A solver embeds the contract in every weight file that it writes. Weights from BVLC Caffe or from release 0.2 have
none, so theirs is read from the run record whose training net matches the layer parameters stored in the weights.
"""

import re
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError, Message

from caffe_nets.engine.weight_files import read_contract, read_layer_params, resolve_weight_file
from caffe_nets.errors import UserError
from caffe_nets.files import PathLike, decode_text, is_file, read_bytes
from caffe_nets.project import RECORD, NetFiles
from caffe_nets.proto import catalog, pb
from caffe_nets.proto.bridged import BRIDGE
from caffe_nets.proto.text import parse, to_text
from caffe_nets.proto.upgrade import upgrade_net

CONTRACT_NAME = "contract.binaryproto"  # in the record of a BVLC Caffe run
FILE_FIELDS = ("train", "test", "deploy", "description")  # attributes of both NetFiles and pb.Contract

# By layer name and field name, the values that determine how weights are fed and decoded.
type Signature = dict[tuple[str, str], Any]

_INPUT_FIELDS = {"class_name", "alphabet", "label", "legend", "width", "height", "size", "page", "keep_shape", "margin"}
_INPUT_FIELDS |= {"frames", "frame_step", "roll_axis"}
_DECODING_FIELDS = {"anchor", "anchor_height", "head", "level", "stride"}
_AUGMENTATION_FIELDS = {"mirror", "crop_size", "noise_param", "emit_constraint", "distort_param", "expand_param"}
_RESIZE_FIELDS = ("resize_mode", "width", "height", "pad_value")
_SNAPSHOT_NAME = re.compile(r"(.*)_(?:iter_(\d+)|best)\.caffemodel(?:\.h5)?")
_RESUMED_NAME = re.compile(r"from_iter_(\d+)(?:_(\d+))?")


def capture_contract(solver: pb.SolverParameter) -> pb.Contract | None:
    """Read the files of the net that `solver` trains. Return None unless a net.yaml is beside its training net."""
    train_path = solver.train_net or solver.net
    files = NetFiles(Path(), "run", Path(train_path).parent)
    if not (is_file(train_path) and is_file(files.description)):
        return None
    test_path = next(iter(solver.test_net), files.test)
    return _read_files(
        {"train": train_path, "test": test_path, "deploy": files.deploy, "description": files.description}
    )


def _read_files(paths: dict[str, PathLike]) -> pb.Contract:
    contract = pb.Contract()
    for field, path in paths.items():
        if is_file(path):
            setattr(contract, field, read_bytes(path))
    return contract


def parse_net(content: bytes, origin: PathLike) -> pb.NetParameter:
    return upgrade_net(parse(decode_text(content, origin, "replace"), pb.NetParameter(), origin), str(origin))


def iter_param_messages(layer: pb.LayerParameter) -> Iterator[tuple[str, Any]]:
    """Yield the name and the value of each `*_param` message that `layer` sets."""
    return ((field.name, value) for field, value in layer.ListFields() if field.name.endswith("_param"))


def get_source_lists(layers: Iterable[pb.LayerParameter]) -> list[Any]:
    """Return the mutable `source` fields of the generated data layers among `layers`."""
    messages = (message for layer in layers for _, message in iter_param_messages(layer))
    return [message.source for message in messages if {"source", "split"} <= set(message.DESCRIPTOR.fields_by_name)]


def compute_signature(layers: Iterable[pb.LayerParameter]) -> Signature:
    """Return the classes, preprocessing, anchors and split version in `layers`, without any training settings."""
    signature: Signature = {}
    for layer in (layer for layer in layers if layer.type not in catalog.CAFFE_1_0):
        included = _DECODING_FIELDS if layer.bottom else _INPUT_FIELDS
        if get_source_lists([layer]):
            signature[layer.name, "split_version"] = layer.read_param.split_version
        for message_name, message in iter_param_messages(layer):
            for field, value in message.ListFields():
                if field.name == "resize_param":
                    signature |= {(layer.name, name): _to_plain(getattr(value, name)) for name in _RESIZE_FIELDS}
                elif message_name in ("transform_param", "prior_box_param"):
                    if field.name not in _AUGMENTATION_FIELDS:
                        signature[layer.name, field.name] = _to_plain(value)
                elif field.name in included:
                    signature[layer.name, field.name] = _to_plain(value)
    return signature


def _to_plain(value: Any) -> Any:
    return value if isinstance(value, Message | str | bytes | int | float) else list(value)


def list_changed_fields(recorded: Signature, current: Signature) -> list[str]:
    return sorted({key[1] for key in recorded.keys() | current.keys() if recorded.get(key) != current.get(key)})


def compare_contracts(recorded: pb.Contract, current: pb.Contract) -> list[str]:
    """Return the names of the signature fields that differ between the training nets, or between the test nets."""
    changed: set[str] = set()
    for contents in ((recorded.train, current.train), (recorded.test, current.test)):
        if all(contents) and contents[0] != contents[1]:
            signatures = [compute_signature(parse_net(content, "the recorded net").layer) for content in contents]
            changed.update(list_changed_fields(*signatures))
    return sorted(changed)


def require_same_contract(recorded: pb.Contract, current: pb.Contract, weights: PathLike) -> None:
    """Raise UserError if training cannot be resumed from `weights` with the nets of `current`."""
    if changed_fields := compare_contracts(recorded, current):
        raise UserError(
            f"Cannot resume: {', '.join(changed_fields)} changed since {weights} was trained. Restore the net's files "
            f"from the run's record (PREFIX{RECORD}/), or fine-tune the changed net with -weights."
        )


def require_known_side_effects(
    recorded: pb.Contract, current: pb.Contract, weights: PathLike, fields: Iterable[str]
) -> None:
    """Raise UserError if a net among `fields` of `recorded` runs code or writes a file that `current` does not name."""
    for field in fields:
        effects = _list_side_effects(getattr(recorded, field), weights)
        if effects and (unknown := effects - _list_side_effects(getattr(current, field), "the net")):
            raise UserError(
                f"{weights} was trained with {min(unknown)}, which {field}.prototxt lacks. Code is run and files are "
                "written only if the net's own files name them. Restore that layer."
            )


def _list_side_effects(content: bytes, origin: PathLike) -> set[str]:
    effects = set()
    for layer in parse_net(content, origin).layer:
        python_param = layer.python_param
        save_param = layer.detection_output_param.save_output_param
        if layer.type in ("Python", BRIDGE):  # a nested Bridge becomes any type when it is read again
            effects.add(f"the Python layer {python_param.module}.{python_param.layer}({python_param.param_str})")
        if layer.type == "HDF5Output":
            effects.add(f"an HDF5Output layer that writes {layer.hdf5_output_param.file_name}")
        if save_param.output_directory:
            effects.add(f"save_output_param {{ {' '.join(to_text(save_param).splitlines())} }}")
    return effects


def find_contract(weights: PathLike, current: pb.Contract, run_directory: Path | None = None) -> pb.Contract | None:
    """Return the contract of `weights`, or None if nothing is recorded.

    Records are searched beside `weights` and in `run_directory`. Raises UserError if there is none and the layer
    parameters in `weights` contradict `current`, the net's present files.
    """
    weights = resolve_weight_file(weights)
    if not is_file(weights):
        return None
    if contract := read_contract(weights):
        return contract
    contract = _find_unembedded_contract(weights, current, run_directory)
    if contract and not contract.membership.training_keys:
        contract.membership.legacy_mtime = Path(weights).stat().st_mtime
    return contract


def _find_unembedded_contract(
    weights: PathLike, current: pb.Contract, run_directory: Path | None
) -> pb.Contract | None:
    sibling_records, other_records = _list_records(Path(weights), run_directory)
    layers = read_layer_params(weights)
    if not (sources := list(map(list, get_source_lists(layers)))):  # HDF5, or saved from a deploy net
        return _read_record(sibling_records[0]) if sibling_records else None
    signature = compute_signature(layers)
    match = None
    for record in (*sibling_records, *other_records):
        with suppress(UserError):
            contract = _read_record(record)
            recorded_layers = parse_net(contract.train, record).layer
            if compute_signature(recorded_layers) == signature:
                if list(map(list, get_source_lists(recorded_layers))) == sources:
                    return contract
                match = match or contract
    if match is None and current.train:
        nets = (parse_net(content, "the net") for content in (current.train, current.test))
        differences = [list_changed_fields(signature, compute_signature(net.layer)) for net in nets]
        if differences[0] == ["split_version"]:
            return _restore_read_params(current, layers)
        if all(differences):
            raise UserError(
                f"{weights} was trained with other values of {', '.join(differences[0])} than the net has now, and its "
                f"run has no record (PREFIX{RECORD}/). Generate the net as it was, or train it again."
            )
    return match


def _restore_read_params(current: pb.Contract, stored_layers: Sequence[pb.LayerParameter]) -> pb.Contract:
    """Return `current` with the split settings of the data layer among `stored_layers`."""
    read_param = next(layer.read_param for layer in stored_layers if get_source_lists([layer]))
    contract = pb.Contract(deploy=current.deploy, description=current.description)
    for field in ("train", "test"):
        net = parse_net(getattr(current, field), "the net")
        for layer in net.layer:
            if layer.HasField("read_param"):
                layer.read_param.CopyFrom(read_param)
        setattr(contract, field, to_text(net).encode())
    return contract


def _list_records(weights: Path, run_directory: Path | None) -> tuple[list[Path], list[Path]]:
    """Return the record directories that the name of `weights` points to, latest first, and all others nearby."""
    directory = weights.resolve().parent
    sibling_records = []
    if name := _SNAPSHOT_NAME.fullmatch(weights.resolve().name):
        record = directory / f"{name[1]}{RECORD}"
        resumed = {
            (int(match[1]), int(match[2] or 1)): path
            for path in record.glob("from_iter_*")
            if (match := _RESUMED_NAME.fullmatch(path.name)) and (not name[2] or int(match[1]) < int(name[2]))
        }
        sibling_records = [*(resumed[key] for key in sorted(resumed, reverse=True)), record]
    other_records: list[Path] = []
    for parent in (directory.parent if directory.name.startswith("earlier_") else directory, run_directory):
        for pattern in (f"*{RECORD}", f"earlier_*/*{RECORD}") if parent else ():
            for record in sorted(Path(parent or "").glob(pattern), reverse=True):
                other_records += [record, *sorted(record.glob("from_iter_*"))]
    return list(filter(_is_record, sibling_records)), list(filter(_is_record, dict.fromkeys(other_records)))


def _is_record(directory: Path) -> bool:
    files = NetFiles(Path(), "run", directory)
    return is_file(files.train) and is_file(files.description)


def _read_record(directory: Path) -> pb.Contract:
    if is_file(directory / CONTRACT_NAME):
        with suppress(DecodeError):
            return pb.Contract.FromString(read_bytes(directory / CONTRACT_NAME))
    return read_current_contract(NetFiles(Path(), "run", directory))


def read_current_contract(files: NetFiles) -> pb.Contract:
    return _read_files({field: getattr(files, field) for field in FILE_FIELDS})


class ExtractedFiles:
    """A temporary directory with the files of a contract. It is deleted when this object is."""

    def __init__(self, contract: pb.Contract, fields: Sequence[str] = FILE_FIELDS) -> None:
        directory = Path(tempfile.mkdtemp(prefix="caffe-nets-recorded-"))
        weakref.finalize(self, shutil.rmtree, directory, ignore_errors=True)
        files = NetFiles(Path(), "run", directory)
        self.paths: dict[str, Path] = {field: getattr(files, field) for field in fields if contract.HasField(field)}
        for field, path in self.paths.items():
            path.write_bytes(getattr(contract, field))
