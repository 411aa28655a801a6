"""Between NumPy arrays and the BlobProto and Datum messages."""

import math
from collections.abc import Iterable
from itertools import chain

import numpy as np
from google.protobuf.message import DecodeError, Message

from caffe_nets import limits
from caffe_nets.errors import UserError
from caffe_nets.files import PathLike, atomic, read_bytes
from caffe_nets.limits import MAX_AXES, MAX_BLOB_COUNT
from caffe_nets.proto import pb

Shape = tuple[int, ...]

UNFINISHED = "(cut short)"  # see `write_net`


def show(shape: Shape) -> str:
    return " x ".join(map(str, shape)) or "scalar"


def decode[M: Message](data: bytes, message: M, origin: PathLike, kind: str) -> M:
    try:
        message.ParseFromString(data)
    except DecodeError:
        raise UserError(f"{origin} is not a {kind}, or is cut short or damaged.") from None
    return message


def check_message_size(path: PathLike, byte_count: int) -> None:
    """Raise UserError if a protobuf file of `byte_count` bytes could not be read back."""
    if byte_count > limits.MAX_FILE_BYTES:
        raise UserError(
            f"Cannot write {path}: it would exceed protobuf's limit of {limits.MAX_FILE_BYTES:,} bytes, and could not "
            "be read back. Use HDF5: `snapshot_format: HDF5` in a solver, or Net.save_hdf5."
        )


def write_messages(path: PathLike, parts: Iterable[Message]) -> None:
    """They read back as one message, which never has to be in memory whole."""
    with atomic(path) as scratch, scratch.open("wb") as file:
        for part in parts:
            file.write(part.SerializeToString())
            check_message_size(path, file.tell())


def write_net(
    path: PathLike, name: str, layers: Iterable[pb.LayerParameter], contract: pb.Contract | None = None
) -> None:
    """A caffemodel that shows if it has lost its end.

    One that is cut between two layers is a valid, smaller net. But of a field that is given twice every parser keeps
    the last, so the file starts with the name UNFINISHED and ends with its own.
    """
    parts = (pb.NetParameter(layer=[layer]) for layer in layers)
    header: list[Message] = [pb.NetParameter(name=UNFINISHED), pb.StoredContract(contract=contract)]
    write_messages(path, chain(header, parts, [pb.NetParameter(name=name)]))


def has_legacy_shape(blob: pb.BlobProto) -> bool:
    return any(blob.HasField(name) for name in ("num", "channels", "height", "width"))


def to_array(blob: pb.BlobProto, diff: bool = False, origin: PathLike = "BlobProto") -> np.ndarray:
    legacy = (blob.num, blob.channels, blob.height, blob.width)
    shape = legacy if has_legacy_shape(blob) else tuple(blob.shape.dim)
    values = (blob.double_diff or blob.diff) if diff else (blob.double_data or blob.data)
    if len(shape) > MAX_AXES:
        raise UserError(f"{origin}: a blob has {len(shape):,} axes, which is over the limit of {MAX_AXES}.")
    if len(values) != math.prod(shape) or min(shape, default=0) < 0 or math.prod(filter(None, shape)) > MAX_BLOB_COUNT:
        raise UserError(f"{origin}: a blob of shape {show(shape)} holds {len(values)} values; it is damaged.")
    return np.array(values, dtype=np.float32).reshape(shape)


def to_blob(data: np.ndarray, diff: np.ndarray | None = None) -> pb.BlobProto:
    blob = pb.BlobProto()
    if data.shape:  # Caffe writes no shape for a scalar, and OpenCV cannot read an empty one
        blob.shape.dim.extend(data.shape)
    # A packed float field is the array's own bytes, and parsing those is far faster than extend().
    packed = pb.PackedFloats(data=data.astype("<f4", copy=False).tobytes())
    if diff is not None:
        packed.diff = diff.astype("<f4", copy=False).tobytes()
    blob.MergeFromString(packed.SerializeToString())
    return blob


def read_blob(path: PathLike) -> np.ndarray:
    """A .binaryproto file, such as a mean image."""
    return to_array(decode(read_bytes(path), pb.BlobProto(), path, "binaryproto file"), origin=path)


def datum_to_array(datum: pb.Datum) -> np.ndarray:
    """The CHW values of a Datum that is not encoded."""
    shape = (datum.channels, datum.height, datum.width)
    values = np.frombuffer(datum.data, np.uint8) if datum.data else np.array(datum.float_data, np.float32)
    if values.size != math.prod(shape) or min(shape) < 1:
        raise UserError(f"a Datum of shape {show(shape)} holds {values.size} values")
    return values.reshape(shape)


def array_to_datum(array: np.ndarray, label: int | None = None) -> pb.Datum:
    if array.ndim != 3:
        raise ValueError(f"A Datum holds channels x height x width, not {show(array.shape)}.")
    datum = pb.Datum(channels=array.shape[0], height=array.shape[1], width=array.shape[2])
    if label is not None:
        datum.label = label
    if array.dtype == np.uint8:
        datum.data = array.tobytes()
    else:
        datum.float_data.extend(array.astype(float).ravel().tolist())
    return datum
