"""Finding the file that names the classes of a directory of YOLO labels."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from caffe_nets.data.folder import Folder, shared_start
from caffe_nets.data.label_text import read_label_head, read_label_text
from caffe_nets.data.lists import numbered_lines
from caffe_nets.data.split_names import SPLITS
from caffe_nets.errors import UserError
from caffe_nets.limits import MAX_YAML_BYTES
from caffe_nets.readers.detection.label_files import AmbiguousLabelsError
from caffe_nets.yaml_files import parse_yaml

_YAML_SUFFIXES = (".yaml", ".yml")
_DEFAULT_YAML_STEMS = ("data", "dataset")


@dataclass(frozen=True, eq=False)
class NamesFile:
    path: Path
    names: list[str]
    settings: dict[str, Any] = field(default_factory=dict)  # the content of a YAML file


class NamesFinder:
    """`find_names` and `find_settings` take a label directory. Two candidates of equal rank must agree."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._options = folder.options
        fold_case = str if self._options.is_legacy else str.lower
        self._list_paths = [
            path
            for path in folder.files
            if fold_case(path.suffix) in (".names", ".labels") or fold_case(path.name) == "classes.txt"
        ]
        self._lists_by_directory = defaultdict(list)
        for path in self._list_paths:
            self._lists_by_directory[path.parent].append(path)
        self._yaml_paths = folder.with_suffix(*_YAML_SUFFIXES)
        self._parsed_lists: dict[Path, NamesFile] = {}

    def find_names(self, directory: Path) -> list[str] | None:
        """Return None if there is no names file. Raise UserError if the only ones have no names."""
        names = self._select_names(directory)
        if not names and not self._options.is_legacy and (path := self._find_nameless_file(directory)):
            raise UserError(
                f"{path} names no classes. List them in it, give --names-file FILE, or remove it to use the class "
                "indices as names."
            )
        return names

    def _find_nameless_file(self, directory: Path) -> Path | None:
        yaml_paths = (path for path in self._yaml_paths if path.stem in _DEFAULT_YAML_STEMS or path in self._yaml_files)
        candidates = [*self._list_paths, *(path for path in yaml_paths if self._is_above(path, directory))]
        if self._parent_yaml_path.is_file() and not read_label_head(self._parent_yaml_path, "").strip():
            candidates.append(self._parent_yaml_path)
        return next(iter(self._find_nearest(candidates, directory)), None)

    def _select_names(self, directory: Path) -> list[str] | None:
        if self._requested_file:
            return self._requested_file.names
        yaml_file = self._find_yaml(directory)
        if self._options.is_legacy and yaml_file:
            return yaml_file.names
        list_paths = self._lists_by_directory.get(directory) or self._find_nearest(self._list_paths, directory)
        list_file = self._select(map(self._read_list, list_paths))
        if not (yaml_file and list_file):
            return selected.names if (selected := yaml_file or list_file) else None
        yaml_applies, list_applies = (self._is_above(file.path, directory) for file in (yaml_file, list_file))
        if yaml_applies != list_applies:
            return (yaml_file if yaml_applies else list_file).names
        if not yaml_file.names:
            return list_file.names
        if any(first != second for first, second in zip(yaml_file.names, list_file.names)):
            raise _build_conflict_error(yaml_file, list_file)
        return yaml_file.names

    def find_settings(self, directory: Path) -> dict[str, Any]:
        """Return the YAML content that states the splits and `kpt_shape`."""
        if self._requested_file and self._requested_file.settings:
            return self._requested_file.settings
        try:
            yaml_file = self._find_yaml(directory)
        except AmbiguousLabelsError:
            if self._requested_file:
                return {}
            raise
        return yaml_file.settings if yaml_file else {}

    def _find_yaml(self, directory: Path) -> NamesFile | None:
        if self._options.is_legacy:
            return next(iter(self._yaml_files.values()), None)
        paths = [
            path
            for path, file in self._yaml_files.items()
            if self._is_above(path, directory) or self._describes_data(file)
        ]
        paths = self._find_nearest(paths, directory)
        paths = [path for path in paths if path.stem in _DEFAULT_YAML_STEMS] or paths
        return self._select(self._yaml_files[path] for path in paths)

    def _is_above(self, path: Path, directory: Path) -> bool:
        """Return whether `path` is in `directory`, or in one of its ancestors up to the root."""
        return path != self._parent_yaml_path and directory.is_relative_to(path.parent)

    def _find_nearest(self, paths: list[Path], directory: Path) -> list[Path]:
        def rank_path(path: Path) -> tuple[int, bool]:
            is_ancestor = self._is_above(path, directory) and not self._options.is_legacy
            return shared_start(path.parent.parts, directory.parts), is_ancestor

        ranks = list(map(rank_path, paths))
        best_rank = max(ranks, default=None)
        return [path for path, rank in zip(paths, ranks) if rank == best_rank]

    def _select(self, candidates: Iterable[NamesFile]) -> NamesFile | None:
        remaining = iter(candidates)
        first = next(remaining, None)
        for other in remaining:
            if first and other.names != first.names and not self._options.is_legacy:
                raise _build_conflict_error(first, other)
        return first

    def _describes_data(self, file: NamesFile) -> bool:
        """Return whether a YAML file outside a label directory's ancestors has a split path in this data set."""
        values = [value for split in SPLITS if (value := file.settings.get(split))]
        sources = [source for value in values for source in (value if isinstance(value, list) else [value])]
        paths = [Path(f"{file.settings.get('path') or '.'}/{source}".replace("\\", "/")) for source in sources]
        if self._folder.root.resolve().name in {part for path in paths for part in path.parts} or not paths:
            return True
        if file.path == self._parent_yaml_path:
            return False
        return any(self._folder.root.joinpath(*path.parts[-count:]).exists() for path in paths for count in (1, 2))

    @cached_property
    def _parent_yaml_path(self) -> Path:
        """Where the YAML file is if the root is one split's directory."""
        return self._folder.root.resolve().parent / "data.yaml"

    @cached_property
    def _yaml_files(self) -> dict[Path, NamesFile]:
        files = {}
        for path in self._yaml_paths:
            # Another tool's YAML file, such as YOLOv5's opt.yaml, may have tags that the safe loader rejects.
            is_candidate = path.stem in _DEFAULT_YAML_STEMS or "names" in read_label_head(path, self._options.encoding)
            if is_candidate and (file := self._read_yaml(path)):
                files[path] = file
                if self._options.is_legacy:
                    break
        if not files and self._parent_yaml_path.is_file() and (file := self._read_yaml(self._parent_yaml_path)):
            files[file.path] = file
        return files

    @cached_property
    def _requested_file(self) -> NamesFile | None:
        if not self._options.names_file:
            return None
        path = Path(self._options.names_file)
        file = self._read_yaml(path) if path.suffix.lower() in _YAML_SUFFIXES else self._read_list(path)
        if not (file and file.names):
            raise UserError(f"{path}, given to --names-file, names no classes.")
        return file

    def _read_list(self, path: Path) -> NamesFile:
        if path not in self._parsed_lists:
            self._parsed_lists[path] = NamesFile(
                path, [line for _, line in numbered_lines(path, self._options.encoding)]
            )
        return self._parsed_lists[path]

    def _read_yaml(self, path: Path) -> NamesFile | None:
        text = read_label_text(path, self._options.encoding, MAX_YAML_BYTES)
        content = parse_yaml(text, path)
        names = content.get("names") if isinstance(content, dict) else None
        if isinstance(names, dict):
            by_index = {str(index): name for index, name in names.items()}
            names = [by_index.get(str(index)) for index in range(len(names))]
        if not isinstance(names, list):
            return None
        if not all(isinstance(name, str | int) and not isinstance(name, bool) for name in names):
            raise UserError(f"{path}: `names` must number its names from 0. Put a name such as no or on in quotes.")
        if not self._options.is_legacy and any(isinstance(name, int) for name in names):
            # YAML reads 010 as the octal number 8. BaseLoader constructs only strings.
            literals = yaml.load(text, yaml.BaseLoader).get("names", names)
            is_mapping = isinstance(literals, dict)
            names = [literals.get(str(index), name) for index, name in enumerate(names)] if is_mapping else literals
        return NamesFile(path, [str(name).strip() for name in names], content)


def _build_conflict_error(first: NamesFile, second: NamesFile) -> AmbiguousLabelsError:
    return AmbiguousLabelsError(
        f"{first.path} and {second.path} name the classes differently. Select one with --names-file FILE."
    )
