"""Writing a data set as a database, with its mean and its label map."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from caffe_nets.builders.options import parse_size
from caffe_nets.convert.databases import DatabaseWriter
from caffe_nets.convert.sources import Source, read_source
from caffe_nets.data.intensity import estimate_intensity_range
from caffe_nets.data.label_map import label_map_text, read_label_map
from caffe_nets.data.preprocessing import validate_intensity_range
from caffe_nets.data.read_options import ReadOptions
from caffe_nets.errors import UserError
from caffe_nets.files import PathLike, write_bytes
from caffe_nets.proto.blobs import to_blob


@dataclass(frozen=True)
class Written:
    images: int
    listed: int
    channel_means: list[float]  # with a mean file
    label_map: Path | None  # if one was written
    notes: list[str]


def _require_no_intensity_range(data: Source, source: PathLike) -> None:
    """The estimate is not applied, because each split's database would get a different one, and none stores it."""
    estimate, _ = estimate_intensity_range(item.image for item in data.items if isinstance(item.image, Path))
    if estimate:
        raise UserError(
            f"A database has 8-bit pixels, and the 16-bit images of {source} have values from {estimate[0]} to "
            f"{estimate[1]}. Give --intensity-range {estimate[0]} {estimate[1]}, and the same range for every split."
        )


def make_lmdb(
    source: PathLike,
    out: PathLike,
    *,
    format: str = "lmdb",
    root: PathLike | None = None,
    split: str = "train",
    resize: int | str | None = None,
    gray: bool = False,
    encoded: bool | None = None,
    shuffle: bool | None = None,
    mean: PathLike | None = None,
    label_map: PathLike | None = None,
    intensity_range: Sequence[int] | None = None,
    **label_options: Any,
) -> Written:
    """By default, images with boxes are stored encoded, and those of a folder shuffled.

    `intensity_range` has the 16-bit values that map to 0 and 255. `label_options`, such as `encoding`, are those of
    `make_net`.
    """
    if format not in ("lmdb", "hdf5"):
        raise UserError(f"format is lmdb or hdf5, not {format!r}.")
    if mean and Path(mean).exists():
        raise UserError(f"{mean} already exists. Remove it, or choose another name.")
    given = read_label_map(Path(label_map)) if label_map and Path(label_map).exists() else None
    options = ReadOptions().override_label_options(label_options, own_sources=[source])
    data = read_source(Path(source), Path(root) if root else None, split, given, options)
    if not (bounds := validate_intensity_range(intensity_range or ())):
        _require_no_intensity_range(data, source)
    if Path(source).is_dir() if shuffle is None else shuffle:
        data.items = [data.items[index] for index in np.random.default_rng(0).permutation(len(data.items))]
    size = parse_size(str(resize)) if resize else None
    writer = DatabaseWriter(data, size, gray, data.has_boxes if encoded is None else encoded, bool(mean), bounds)
    (writer.write_hdf5 if format == "hdf5" else writer.write_lmdb)(Path(out))
    if mean:
        write_bytes(mean, to_blob(writer.mean).SerializeToString())
    if new_map := Path(label_map or Path(out, "labelmap.prototxt")) if data.classes and given is None else None:
        write_bytes(new_map, label_map_text(data.classes).encode())
    dropped = [f"{writer.dropped_boxes:,} boxes have no area inside their image and are left out."]
    means = writer.mean.mean((0, 2, 3)).tolist() if mean else []
    return Written(
        writer.written, len(data.items), means, new_map, data.warnings + dropped * bool(writer.dropped_boxes)
    )
