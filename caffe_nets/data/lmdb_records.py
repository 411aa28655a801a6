"""Reading and writing LMDBs, and the Datum and AnnotatedDatum records in them."""

import os
import threading
import weakref
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import ClassVar

import cv2
import lmdb
import numpy as np
from google.protobuf.message import DecodeError
from lmdb import _envid

from caffe_nets.data.images import decode_image
from caffe_nets.data.sample import Objects, Sample, check_box_count
from caffe_nets.errors import UserError
from caffe_nets.files import PathLike, atomic_folder
from caffe_nets.proto import pb
from caffe_nets.proto.blobs import datum_to_array

FIRST_MAP_SIZE = 2**26
_RECORDS_PER_COMMIT = 256
_OPEN_LOCK = threading.Lock()


def _open_read_only(data_file: Path) -> lmdb.Environment:
    """Open `data_file` without registering it, so that the user's own `lmdb.open` works before or after.

    py-lmdb allows one handle per database because closing a second would release the first one's fcntl locks on
    lock.mdb. This handle never opens lock.mdb. py-lmdb has no public option for that case.
    """
    name = str(data_file)
    with _OPEN_LOCK:
        get_keys = _envid.env_keys
        _envid.env_keys = lambda path, subdir: (
            () if not subdir and os.fsdecode(path) == name else get_keys(path, subdir)
        )
        try:
            return lmdb.open(name, subdir=False, readonly=True, lock=False, max_spare_txns=0)
        finally:
            _envid.env_keys = get_keys


class Records:
    """The records of an LMDB, by their place in key order."""

    # A training and a test net on one database share its mapping and its keys.
    _open: ClassVar[weakref.WeakValueDictionary[tuple[int, int, int], "Records"]] = weakref.WeakValueDictionary()

    @classmethod
    def open(cls, path: PathLike) -> "Records":
        folder = Path(path)
        if (folder / "CURRENT").exists():
            raise UserError(f"{path} is a LevelDB, which is not read. Make an LMDB with `caffe-nets make-lmdb`.")
        if not (folder / "data.mdb").is_file():
            raise UserError(f"There is no LMDB at {path}. Make one with `caffe-nets make-lmdb`.")
        status = (folder / "data.mdb").stat()
        key = (status.st_dev, status.st_ino, status.st_mtime_ns)
        return cls._open.get(key) or cls._open.setdefault(key, cls(folder))

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._database = _open_read_only(path / "data.mdb")
            needed = (self._database.info()["last_pgno"] + 1) * self._database.stat()["psize"]
            if (path / "data.mdb").stat().st_size < needed:  # reading it would end in a bus error
                raise UserError(f"The LMDB {path} is cut short. Copy or make it again.")
            with self._database.begin() as reading:
                self._keys = list(reading.cursor().iternext(values=False))
        except lmdb.Error as error:
            raise UserError(f"Cannot read the LMDB {path}: {error}") from None
        if not self._keys:
            raise UserError(f"The LMDB {path} is empty.")

    def __len__(self) -> int:
        return len(self._keys)

    def key(self, index: int) -> str:
        return self._keys[index].decode(errors="replace")

    def _name(self, index: int) -> str:
        return f"Record {self.key(index)} of {self.path}"

    def _begin_transaction(self) -> lmdb.Transaction:
        try:
            return self._database.begin()
        except lmdb.MapResizedError:  # another handle has appended records beyond this mapping
            self._database = _open_read_only(self.path / "data.mdb")
            return self._database.begin()

    def _parse(self, index: int, message: pb.Datum | pb.AnnotatedDatum) -> None:
        try:
            with self._begin_transaction() as reading:
                message.ParseFromString(bytes(reading.get(self._keys[index]) or b""))
        except (DecodeError, lmdb.Error):
            raise UserError(f"{self._name(index)} is damaged, or not a {message.DESCRIPTOR.name}.") from None

    def _image(self, datum: pb.Datum, index: int, flags: int) -> np.ndarray:
        if datum.encoded:
            return decode_image(datum.data, self._name(index), flags)
        try:
            return datum_to_array(datum).transpose(1, 2, 0)
        except UserError as error:
            raise UserError(f"{self._name(index)}: {error}.") from None

    def labelled_image(self, index: int, flags: int = cv2.IMREAD_UNCHANGED) -> tuple[np.ndarray, int]:
        self._parse(index, datum := pb.Datum())
        if not datum.HasField("channels") and not datum.encoded:
            self._parse(index, annotated := pb.AnnotatedDatum())
            if annotated.HasField("datum"):
                raise UserError(f"{self.path} is a detection LMDB, which needs an AnnotatedData layer.")
        return self._image(datum, index, flags), datum.label

    def _annotated(self, index: int) -> pb.AnnotatedDatum:
        self._parse(index, record := pb.AnnotatedDatum())
        if not record.HasField("datum"):
            raise UserError(f"{self.path} is a classification LMDB, with no boxes; it needs a Data layer.")
        return record

    def objects(self, index: int) -> Objects:
        """In fractions of the image."""
        return _objects(self._annotated(index), self._name(index))

    def image_bytes(self, index: int) -> bytes:
        return self._annotated(index).datum.data

    def colour_image(self, index: int) -> np.ndarray:
        flags = cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
        image = np.ascontiguousarray(self._image(self._annotated(index).datum, index, flags))
        return image[..., :1].repeat(3, 2) if image.shape[2] < 3 else image[..., :3]

    def sample(self, index: int, flags: int = cv2.IMREAD_UNCHANGED) -> Sample:
        record = self._annotated(index)
        image = np.ascontiguousarray(self._image(record.datum, index, flags))
        return Sample(image, _objects(record, self._name(index)).moved(np.array(image.shape[1::-1]), np.zeros(2)))


def _objects(record: pb.AnnotatedDatum, name: str) -> Objects:
    check_box_count(sum(len(group.annotation) for group in record.annotation_group), name)
    marked = [(group.group_label, a.bbox) for group in record.annotation_group for a in group.annotation]
    rows = np.array([(c, b.difficult, b.xmin, b.ymin, b.xmax, b.ymax) for c, b in marked]).reshape(-1, 6)
    if not (abs(rows[:, 2:]) < 1e9).all():
        raise UserError(f"{name} has a box whose corners are not fractions of the image. Make the LMDB again.")
    return replace(Objects.of(rows[:, 2:]), classes=rows[:, 0].astype(int), difficult=rows[:, 1] > 0)


def annotated_datum(datum: pb.Datum, objects: Objects) -> pb.AnnotatedDatum:
    record = pb.AnnotatedDatum(datum=datum, type=pb.AnnotatedDatum.BBOX)
    fractions = objects.boxes / np.tile([datum.width, datum.height], 2)
    for label in dict.fromkeys(objects.classes.tolist()):
        group = record.annotation_group.add(group_label=label)
        for instance, index in enumerate(np.flatnonzero(objects.classes == label)):
            corners = dict(zip(("xmin", "ymin", "xmax", "ymax"), fractions[index].tolist()))
            box = pb.NormalizedBBox(**corners, difficult=bool(objects.difficult[index]))
            group.annotation.add(instance_id=instance, bbox=box)
    return record


def write_lmdb(path: PathLike, records: Iterable[tuple[str, bytes]]) -> None:
    """Write named records under convert_imageset's keys. The database appears only once it is complete."""
    keyed = (
        (f"{index:08d}_{name}".encode(errors="surrogateescape")[:511], value)
        for index, (name, value) in enumerate(records)
    )
    try:
        with atomic_folder(path) as scratch, lmdb.open(str(scratch), map_size=FIRST_MAP_SIZE, sync=False) as database:
            while chunk := list(islice(keyed, _RECORDS_PER_COMMIT)):
                _commit(database, chunk)
            database.sync(True)
    except lmdb.Error as error:
        raise UserError(f"Cannot write {path}: {error}") from None


def _commit(database: lmdb.Environment, chunk: list[tuple[bytes, bytes]]) -> None:
    while True:
        try:
            with database.begin(write=True) as writing:
                writing.cursor().putmulti(chunk)
            return
        except lmdb.MapFullError:
            database.set_mapsize(2 * database.info()["map_size"])
