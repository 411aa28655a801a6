"""Writing a data set as an LMDB or as HDF5 files, with its mean image."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from caffe_nets.convert.sources import Item, Source
from caffe_nets.data.dataset import fitted
from caffe_nets.data.images import decode_image, encode_image, read_image_bytes
from caffe_nets.data.lmdb_records import annotated_datum, write_lmdb
from caffe_nets.data.loader import each_once
from caffe_nets.data.preprocessing import IntensityRange
from caffe_nets.data.sample import Objects
from caffe_nets.errors import UserError
from caffe_nets.files import atomic_folder
from caffe_nets.hdf5_files import open_hdf5
from caffe_nets.proto import pb
from caffe_nets.proto.blobs import array_to_datum, show

_VALUES_PER_HDF5_FILE = 2**27  # 512 MB once a layer has loaded it as floats


@dataclass(frozen=True)
class Prepared:
    item: Item
    image: np.ndarray
    encoded: bytes | None


@dataclass
class DatabaseWriter:
    source: Source
    size: tuple[int, int] | None = None
    grey: bool = False
    encoded: bool = False
    with_mean: bool = False
    intensity_range: IntensityRange = ()

    written: int = 0
    dropped_boxes: int = 0
    _total: np.ndarray | None = None

    @property
    def mean(self) -> np.ndarray:
        """1 x channels x height x width."""
        return (np.asarray(self._total) / self.written).transpose(2, 0, 1)[None]

    def _prepare(self, item: Item) -> Prepared:
        flags, data = cv2.IMREAD_GRAYSCALE if self.grey else cv2.IMREAD_COLOR, None
        if isinstance(item.image, Path):
            image = decode_image(data := read_image_bytes(item.image), item.image, flags, self.intensity_range)
            if isinstance(item.label, Objects):
                scale = np.array(image.shape[1::-1] if item.in_fractions else (1, 1))
                item = replace(item, label=fitted(item.label, item.stated_size, image, data).moved(scale, np.zeros(2)))
        else:
            image = item.image
        if self.size:
            if isinstance(item.label, Objects):
                item = replace(item, label=item.label.moved(np.divide(self.size, image.shape[1::-1]), np.zeros(2)))
            image = np.atleast_3d(cv2.resize(image, self.size))
        if not self.encoded:
            return Prepared(item, image, None)
        # Caffe decodes records as they are stored, so the file's own bytes serve only if they give these pixels.
        if data is None or not np.array_equal(decode_image(data, item.name, cv2.IMREAD_UNCHANGED), image):
            data = encode_image(image, ".jpg" if data and data.startswith(b"\xff\xd8") else ".png")
        return Prepared(item, image, data)

    def _prepared(self, same_size: bool) -> Iterator[Prepared]:
        first = None
        for _, prepared in each_once(self.source.items, self._prepare):
            first = first or prepared
            if (same_size or self.with_mean) and prepared.image.shape != first.image.shape:
                sizes = (f"{x.item.name} is {show(x.image.shape[1::-1])}" for x in (first, prepared))
                raise UserError(f"The images need one size, but {' and '.join(sizes)}. Give --resize.")
            if self.with_mean:
                self._total = prepared.image + (0.0 if self._total is None else self._total)
            self.written += 1
            yield prepared

    def _record(self, prepared: Prepared) -> bytes:
        (height, width, channels), label = prepared.image.shape, prepared.item.label
        if prepared.encoded:
            datum = pb.Datum(channels=channels, height=height, width=width, data=prepared.encoded, encoded=True)
        else:
            datum = array_to_datum(prepared.image.transpose(2, 0, 1))
        if isinstance(label, Objects):
            inside = label.clipped(width, height)
            self.dropped_boxes += len(label) - len(inside)
            return annotated_datum(datum, inside).SerializeToString()
        datum.label = label
        return datum.SerializeToString()

    def write_lmdb(self, path: Path) -> None:
        write_lmdb(path, ((x.item.name, self._record(x)) for x in self._prepared(same_size=False)))

    def write_hdf5(self, folder: Path) -> None:
        """Files with the data sets `data` and `label`, and files.txt, which lists them for HDF5Data."""
        if self.source.has_boxes:
            raise UserError("HDF5 files hold one label per image. Boxes need an LMDB.")
        stream = self._prepared(same_size=True)
        names: list[str] = []
        with atomic_folder(folder) as scratch:
            for first in stream:
                part = [first, *islice(stream, _VALUES_PER_HDF5_FILE // first.image.size)]
                names.append(f"part_{len(names):04d}.h5")
                with open_hdf5(scratch / names[-1], "w") as file:
                    file["data"] = np.stack([x.image.transpose(2, 0, 1) for x in part], dtype=np.float32)
                    file["label"] = np.array([x.item.label for x in part], np.float32)
            (scratch / "files.txt").write_text("".join(f"{folder / name}\n" for name in names), encoding="utf-8")
