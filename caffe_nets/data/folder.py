"""The index of a data set's directory that readers receive: its files, its image resolver and the read options."""

import copy
import os
import sys
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from caffe_nets.data.read_options import DEFAULT_READ_OPTIONS, ReadOptions
from caffe_nets.data.resolver import ImageResolver
from caffe_nets.errors import UserError
from caffe_nets.files import PathLike, is_hidden
from caffe_nets.limits import MAX_FILES

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".pgm", ".ppm", ".tif", ".tiff", ".webp")

_PREDICTION_SUFFIX = ".detected"  # of the stems of the images that predict.py draws
_SKIPPED_FOLDERS = ("SegmentationClass", "SegmentationObject", "__MACOSX")  # VOC's masks have its photos' names


def has_files(root: PathLike) -> bool:
    return Path(root).is_file() or any(not is_hidden(path.name) for path in Path(root).glob("*"))


def shared_start(a: Sequence[str], b: Sequence[str]) -> int:
    """How many first parts two paths have in common."""
    return next((at for at, (x, y) in enumerate(zip(a, b)) if x != y), min(len(a), len(b)))


def data_folder(root: Path, options: ReadOptions) -> "Folder":
    if not root.is_dir():
        raise UserError(f"There is no folder {root}. Put the data there, or give another with --data DIR.")
    return Folder(root, options)


class Folder:
    def __init__(self, root: Path, options: ReadOptions = DEFAULT_READ_OPTIONS) -> None:
        self.root = root
        self.options = options.get_source_options(root)
        self._root_parts = root.parts
        self.files: list[Path] = []
        self._suffixes: list[str] = []  # of `files`, in lower case
        self._splits: dict[str, str | None] = {}  # by directory
        visited = set()
        for parent, folders, names in os.walk(root, followlinks=True):
            if (real := os.path.realpath(parent)) in visited:
                folders.clear()
                continue
            visited.add(real)
            folders[:] = sorted(
                name for name in folders if not is_hidden(name) and not name.startswith(_SKIPPED_FOLDERS)
            )
            names = sorted(name for name in names if not is_hidden(name))
            self.files += map(Path(parent, "_").with_name, names)  # unlike `/`, it does not parse `parent` again
            self._suffixes += (sys.intern(name[name.rfind(".") :].lower()) for name in names)
            if len(self.files) > MAX_FILES:
                raise UserError(f"{root} has more than {MAX_FILES:,} files, which is over the limit.")
        self.images = self.with_suffix(*IMAGE_SUFFIXES)
        if not options.is_legacy:
            self.images = [x for x in self.images if not str(x).rpartition(".")[0].endswith(_PREDICTION_SUFFIX)]

    @cached_property
    def resolver(self) -> ImageResolver:
        return ImageResolver(self.root, self.images, self.files, self.options)

    def restrict_images(self, images: Sequence[Path]) -> "Folder":
        """Return a copy whose resolver finds only `images`."""
        restricted = copy.copy(self)
        restricted.images = list(images)
        vars(restricted).pop("resolver", None)
        return restricted

    def with_suffix(self, *suffixes: str) -> list[Path]:
        return [path for path, suffix in zip(self.files, self._suffixes) if suffix in suffixes]

    def get_label_files(self, *suffixes: str) -> list[Path]:
        """Return the files with one of `suffixes`, restricted to the options' `label_path` entries inside the root."""
        root = self.root.resolve()
        resolved = (Path(path).resolve() for path in self.options.label_path)
        selected = [self.root / path.relative_to(root) for path in resolved if path.is_relative_to(root)]
        files = self.with_suffix(*suffixes)
        return [file for file in files if any(map(file.is_relative_to, selected))] if selected else files

    def split_of(self, path: Path) -> str | None:
        """Return the split that the directories between the root and `path` state."""
        directory = str(path).rpartition(os.sep)[0]
        if directory not in self._splits:
            self._splits[directory] = self._parse_directory_split(path.parts)
        return self._splits[directory]

    def _parse_directory_split(self, parts: tuple[str, ...]) -> str | None:
        if parts[: len(self._root_parts)] != self._root_parts:
            return None
        return self.options.parse_split(*parts[len(self._root_parts) : -1])
