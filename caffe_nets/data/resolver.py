"""The image resolver: finding the image that a label refers to, by index lookups."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from caffe_nets.data.read_options import ReadOptions
from caffe_nets.data.split_names import GENERIC_WORDS
from caffe_nets.errors import UserError
from caffe_nets.files import PathLike, is_file

_ROLE_NAMES = GENERIC_WORDS | {"jpegimages"}  # directories that state a file's role, and not which sample it is


def normalize_name(name: str) -> str:
    """Return NFC: macOS stores file names decomposed, and editors write label files composed."""
    return unicodedata.normalize("NFC", name)


def normalize_path(path: PathLike) -> str:
    return normalize_name(os.path.normpath(path))


@dataclass(frozen=True)
class _Directory:
    names: tuple[str, ...]  # below the root
    scope: tuple[str, ...]  # `names` without role names: images/video0 and labels/video0 have one scope
    split: str | None


class ImageResolver:
    """An exact path has priority over a convention. A missing image is None, and two equal candidates are an error."""

    def __init__(self, root: Path, images: Sequence[Path], files: Sequence[Path], options: ReadOptions) -> None:
        self._root = root
        self._files = files
        self._options = options
        self._directories: dict[str, _Directory] = {}
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        self._by_scope: dict[tuple[str, tuple[str, ...]], list[Path]] = defaultdict(list)
        self._by_directory_name: dict[str, dict[str, list[Path]]] = {}  # per stem, built at first use
        for image in images:
            stem = normalize_name(image.name.rpartition(".")[0])
            self._by_stem[stem].append(image)
            self._by_scope[stem, self._get_directory(image).scope].append(image)
        self._images = images
        self._suffixes = {f".{suffix}".lower() for suffix in {image.name.rpartition(".")[2] for image in images}}
        self._splits = {directory.split for directory in self._directories.values()}
        self._scope_names = {name for directory in self._directories.values() for name in directory.scope}

    def has_stem(self, stem: str) -> bool:
        return normalize_name(stem) in self._by_stem

    def find_by_stem(self, stem: str, label_file: Path, split: str | None = None) -> Path | None:
        """Return the image of a label file that states no path, such as labels/video0/STEM.txt."""
        stem = normalize_name(stem)
        if stem not in self._by_stem:
            return None
        directory = self._get_directory(label_file)
        split = split or directory.split
        if not (candidates := self._by_scope.get((stem, directory.scope))):
            required = [n for n in directory.scope if n in self._scope_names and not self._options.parse_split(n)]
            candidates = [
                image
                for image in self._get_candidates(stem, required)
                if not self._has_other_split(image, split)
                and (self._get_directory(image).scope, label_file.name) not in self._scoped_files
            ]
        return self._select_candidate(candidates, directory, split, label_file)

    def find_by_paths(self, names: Sequence[str], label_file: Path, split: str | None = None) -> list[Path | None]:
        """Return the image for each path that `label_file` states.

        A path is relative to `label_file` or to the root. Failing that, it may be a bare name or from another machine,
        and matches by its last components an image that no other path of `names` matches.
        """
        paths = {name: Path(name.replace("\\", "/")) for name in names}
        images = {path: self._find_exact(path, label_file) for path in paths.values()}
        claimed = set(images.values())
        inferred = {
            path: self._find_by_ending(path, label_file, split, claimed) for path, image in images.items() if not image
        }
        match_counts = Counter(inferred.values())
        images |= {path: image for path, image in inferred.items() if match_counts[image] == 1}
        return [images[paths[name]] for name in names]

    def _find_exact(self, path: Path, label_file: Path) -> Path | None:
        candidates = (label_file.parent / path, self._root / path)
        for candidate in candidates:
            if image := self._by_path.get(normalize_path(candidate)):
                return image
        return next(filter(is_file, candidates), None)  # outside the root, or absolute

    def _find_by_ending(
        self, path: Path, label_file: Path, split: str | None, claimed: Collection[Path | None]
    ) -> Path | None:
        stem = normalize_name(path.stem)
        if stem not in self._by_stem:
            return None
        names = tuple(map(normalize_name, path.parts[:-1]))
        scope = _get_scope(names)
        label_directory = self._get_directory(label_file)
        required = [name for name in scope[-1:] if name in self._scope_names]
        # Another extension matches only if the whole set was converted; otherwise it is a mask or a preview.
        suffix = path.suffix.lower() if path.suffix.lower() in self._suffixes else None

        def filter_candidates(images: Sequence[Path]) -> list[Path]:
            return [image for image in images if suffix in (None, image.suffix.lower()) and image not in claimed]

        candidates = filter_candidates(self._by_scope.get((stem, label_directory.scope + scope), ()))
        if not candidates:
            required = required or [
                name
                for name in label_directory.scope
                if name in self._get_name_index(stem) and not self._options.parse_split(name)
            ]
            candidates = filter_candidates(self._get_candidates(stem, required))
            if stated_split := self._options.parse_split(*scope[-1:]):
                candidates = [image for image in candidates if self._get_directory(image).split in (None, stated_split)]
            else:
                candidates = [image for image in candidates if not self._has_other_split(image, split)]
            if scope and scope[-1] not in self._scope_names and (len(candidates) > 1 or any(claimed)):
                # The stated directory is missing, and not renamed: an image in another one is a different sample.
                candidates = [image for image in candidates if not self._has_named_scope(image)]
        if len(candidates) > 1:
            lengths = [_count_common_suffix(names, self._get_directory(image).names) for image in candidates]
            longest = max(lengths)
            candidates = [image for image, length in zip(candidates, lengths) if length == longest]
        return self._select_candidate(candidates, label_directory, split, f"'{path}' in {label_file}")

    def _select_candidate(
        self, candidates: Sequence[Path], label_directory: _Directory, split: str | None, label: object
    ) -> Path | None:
        if len(candidates) < 2:
            return next(iter(candidates), None)

        def rank_candidate(image: Path) -> tuple[bool, int, bool]:
            directory = self._get_directory(image)
            common_count = len(set(directory.names) & set(label_directory.names))
            return directory.split == split, common_count, directory.names == label_directory.names

        best, second = sorted(candidates, key=rank_candidate, reverse=True)[:2]
        if rank_candidate(best) == rank_candidate(second) and not self._options.is_legacy:
            raise UserError(f"{label} could be about {best} or {second}. Remove or rename one of them.")
        return best

    def _has_named_scope(self, image: Path) -> bool:
        return not all(map(self._options.parse_split, self._get_directory(image).scope[-1:]))

    def _has_other_split(self, image: Path, split: str | None) -> bool:
        """Return whether `image` is in another split's directory, although `split` has an image directory."""
        if self._options.is_legacy or split is None or split not in self._splits:
            return False
        return self._get_directory(image).split not in (None, split)

    def _get_candidates(self, stem: str, required_names: Sequence[str]) -> list[Path]:
        """Return the images of `stem` whose paths contain all of `required_names`."""
        if not required_names:
            return self._by_stem[stem]
        index = self._get_name_index(stem)
        images = min((index.get(name, []) for name in required_names), key=len)
        return [image for image in images if set(required_names) <= set(self._get_directory(image).scope)]

    def _get_name_index(self, stem: str) -> dict[str, list[Path]]:
        if stem not in self._by_directory_name:
            index = self._by_directory_name[stem] = {}
            for image in self._by_stem[stem]:
                for name in set(self._get_directory(image).scope):
                    index.setdefault(name, []).append(image)
        return self._by_directory_name[stem]

    def _get_directory(self, file: Path) -> _Directory:
        key = str(file).rpartition(os.sep)[0]
        if key not in self._directories:
            names = tuple(map(normalize_name, Path(os.path.relpath(file.parent, self._root)).parts))
            self._directories[key] = _Directory(names, _get_scope(names), self._options.parse_split(*names))
        return self._directories[key]

    @cached_property
    def _by_path(self) -> dict[str, Path]:
        return {normalize_path(image): image for image in self._images}

    @cached_property
    def _scoped_files(self) -> set[tuple[tuple[str, ...], str]]:
        return {(self._get_directory(file).scope, file.name) for file in self._files}


def _get_scope(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for name in names if not _ROLE_NAMES.issuperset(re.split("[_ -]", name.lower())))


def _count_common_suffix(first: Sequence[str], second: Sequence[str]) -> int:
    pairs = zip(reversed(first), reversed(second))
    return next((index for index, (a, b) in enumerate(pairs) if a != b), min(len(first), len(second)))
