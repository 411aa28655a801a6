"""The settings that every reader receives."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from caffe_nets.data.diagnostics import Diagnostics
from caffe_nets.data.label_text import validate_encoding
from caffe_nets.data.membership import EMPTY_MEMBERSHIP, Membership
from caffe_nets.data.split_names import LEGACY_SPLIT_VERSION, SPLIT_VERSION, parse_split
from caffe_nets.errors import UserError, nearest
from caffe_nets.files import PathLike, several
from caffe_nets.proto import pb

LABEL_FORMATS = ("coco", "voc", "yolo", "icdar", "labelme", "cvat", "label-studio", "ccpd", "lmdb")
YOLO_ROW_LAYOUTS = ("polygon", "keypoints")
LABEL_OPTIONS = ("encoding", "label_format", "label_path", "names_file", "yolo_rows", "annotator")


@dataclass(frozen=True)
class ReadOptions:
    """Hashable, because it is part of the key of cached reads. ReadParameter stores all but the last two fields."""

    split_version: int = SPLIT_VERSION
    train_data: tuple[str, ...] = ()  # directories or COCO files, all of whose samples are training data
    val_data: tuple[str, ...] = ()
    groups_file: str = ""
    membership: Membership = EMPTY_MEMBERSHIP  # of the weights that are scored or trained further
    encoding: str = ""  # of label files that do not state one; by default UTF-8
    label_format: str = ""  # one of LABEL_FORMATS, where a directory has several
    label_path: tuple[str, ...] = ()  # the label directories or files to read, where a directory has several
    names_file: str = ""  # the class names of YOLO labels
    yolo_rows: str = ""  # one of YOLO_ROW_LAYOUTS, for rows with more than a box
    annotator: str = ""  # whose Label Studio annotation is used, where an image has several
    # Sources that the label options above do not describe, each with its own options. See `override_label_options`.
    source_options: tuple[tuple[Path, ReadOptions], ...] = ()
    error_sink: Diagnostics | None = None  # if set, readers record label errors in it and continue

    def __post_init__(self) -> None:
        validate_encoding(self.encoding)
        for name, choices in (("label_format", LABEL_FORMATS), ("yolo_rows", YOLO_ROW_LAYOUTS)):
            if (value := getattr(self, name)) not in ("", *choices):
                raise UserError(f"{name} is {' or '.join(choices)}, not '{value}'.")
        if self.split_version not in (LEGACY_SPLIT_VERSION, SPLIT_VERSION):
            raise UserError(f"split_version is {LEGACY_SPLIT_VERSION} or {SPLIT_VERSION}, not {self.split_version}.")
        if self.is_legacy and (self.train_data or self.val_data or self.groups_file):
            raise UserError(f"train_data, val_data and groups_file require split_version: {SPLIT_VERSION}.")
        if overlap := [path for path in self.train_data if self._source_splits[Path(path).resolve()] != "train"]:
            raise UserError(f"{overlap[0]} is given to both --train-data and --val-data. Remove one.")

    @classmethod
    def from_layer(cls, layer: pb.LayerParameter, root: Path = Path()) -> ReadOptions:
        """Return the options in a data layer's `read_param`, with relative paths joined to `root`."""
        param = layer.read_param
        return cls(
            split_version=param.split_version,
            train_data=tuple(str(root / path) for path in param.train_data),
            val_data=tuple(str(root / path) for path in param.val_data),
            groups_file=param.groups_file and str(root / param.groups_file),
            encoding=param.encoding,
            label_format=param.label_format,
            label_path=tuple(str(root / path) for path in param.label_path),
            names_file=param.names_file and str(root / param.names_file),
            yolo_rows=param.yolo_rows,
            annotator=param.annotator,
            membership=Membership.from_proto(param.membership),
        )

    def to_proto(self) -> pb.ReadParameter:
        return pb.ReadParameter(
            split_version=self.split_version,
            train_data=self.train_data,
            val_data=self.val_data,
            groups_file=self.groups_file or None,
            **{name: value for name in LABEL_OPTIONS if (value := getattr(self, name))},
        )

    def override_label_options(
        self, values: Mapping[str, Any], sources: Iterable[PathLike] = (), own_sources: Iterable[PathLike] = ()
    ) -> ReadOptions:
        """Return the options for reading `sources`, with `values` for some of LABEL_OPTIONS.

        The stored label options describe `own_sources`, so any other source is read with `values` alone.
        """
        if unknown := sorted(values.keys() - LABEL_OPTIONS):
            raise UserError(f"Unknown option '{unknown[0]}'. {nearest(unknown[0], LABEL_OPTIONS)}")
        overrides: dict[str, Any] = {
            name: tuple(map(str, several(value))) if name == "label_path" else str(value)
            for name, value in values.items()
            if value
        }
        own_paths = {Path(source).resolve() for source in own_sources}
        paths = [Path(source).resolve() for source in sources]
        ReadOptions(**overrides).check_label_paths(paths or own_paths)
        other_paths = [path for path in paths if not any(map(path.is_relative_to, own_paths))]
        if not other_paths:
            return replace(self, **overrides)
        defaults = {name: getattr(DEFAULT_READ_OPTIONS, name) for name in LABEL_OPTIONS}
        other_options = replace(self, **(defaults | overrides))
        return replace(self, source_options=tuple((path, other_options) for path in other_paths))

    def get_source_options(self, source: PathLike) -> ReadOptions:
        matches = (options for path, options in self.source_options if path == Path(source).resolve())
        return next(matches, self)

    def check_label_paths(self, sources: Iterable[PathLike]) -> None:
        directories = [Path(source).resolve() for source in sources]
        for path in map(Path, self.label_path):
            if not (path.exists() and any(map(path.resolve().is_relative_to, directories))):
                raise UserError(f"{path}, given to --label-path, must be a directory or a file inside the data.")

    @property
    def is_legacy(self) -> bool:
        return self.split_version == LEGACY_SPLIT_VERSION

    def create_diagnostics(self) -> Diagnostics:
        return Diagnostics(error_sink=self.error_sink)

    def parse_split(self, *names: str) -> str | None:
        return parse_split(*names, version=self.split_version)

    def get_explicit_split(self, path: Path) -> str | None:
        """Return the split of the innermost `train_data` or `val_data` path that is, or contains, `path`."""
        if not self._source_splits:
            return None
        resolved = path.resolve()
        return next(filter(None, map(self._source_splits.get, (resolved, *resolved.parents))), None)

    def add_explicit_sources(self, roots: tuple[str, ...]) -> tuple[str, ...]:
        """Return `roots` and each `train_data` or `val_data` directory that is not inside another source."""
        for source in (*self.train_data, *self.val_data):
            resolved = Path(source).resolve()
            if any(resolved.is_relative_to(Path(root).resolve()) for root in roots):
                if not resolved.exists() and source not in roots:
                    raise UserError(f"{source}, given to --train-data or --val-data, does not exist.")
            elif resolved.suffix.lower() == ".json":
                raise UserError(f"{source} is a label file. Add --data DIR, the directory with it and its images.")
            else:
                roots = (*(root for root in roots if not Path(root).resolve().is_relative_to(resolved)), source)
        return roots

    @cached_property
    def _source_splits(self) -> dict[Path, str]:
        sources = {"train": self.train_data, "val": self.val_data}
        return {Path(path).resolve(): split for split, paths in sources.items() for path in paths}


DEFAULT_READ_OPTIONS = ReadOptions()
