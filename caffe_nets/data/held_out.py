"""Reading and splitting the data sets whose reader returns a list of samples: faces, masks and videos."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path

from caffe_nets.data.diagnostics import Diagnostics
from caffe_nets.data.groups import SampleRecord
from caffe_nets.data.read_options import DEFAULT_READ_OPTIONS, ReadOptions
from caffe_nets.data.scored import sets_to_score
from caffe_nets.data.split_names import SPLITS
from caffe_nets.data.splits import SampleList, assign_splits
from caffe_nets.errors import UserError
from caffe_nets.files import PathLike

type Reader[T] = Callable[[Path, ReadOptions], tuple[list[T], Diagnostics]]


def _read_source[T: SampleRecord](root: PathLike, read: Reader[T], options: ReadOptions) -> SampleList[T]:
    if not Path(root).exists():
        raise UserError(f"There is no {root}. Put the data there, or generate the net with --data DIR.")
    return SampleList(*read(Path(root), options))


def _read_splits[T: SampleRecord](
    roots: Sequence[PathLike], read: Reader[T], options: ReadOptions
) -> dict[str, list[SampleList[T]]]:
    """Return, for each split, the samples of each root."""
    assigned = assign_splits({Path(root): _read_source(root, read, options) for root in roots}, options)
    return {split: [splits[split] for splits in assigned.values()] for split in SPLITS}


def _concatenate_lists[T: SampleRecord](parts: list[SampleList[T]]) -> SampleList[T]:
    samples = [sample for part in parts for sample in part.entries]
    return SampleList(samples, Diagnostics.merge(part.diagnostics for part in parts))


def read_apart[T: SampleRecord](
    roots: Sequence[PathLike], read: Reader[T], options: ReadOptions = DEFAULT_READ_OPTIONS
) -> tuple[dict[str, list[T]], Diagnostics]:
    splits = {split: _concatenate_lists(parts) for split, parts in _read_splits(roots, read, options).items()}
    return {split: data.entries for split, data in splits.items()}, splits["train"].diagnostics


def _read_split[T: SampleRecord](
    roots: Sequence[PathLike], split: str, read: Reader[T], options: ReadOptions
) -> list[SampleList[T]]:
    if split == "all":
        return [_read_source(root, read, options) for root in dict.fromkeys(map(Path, roots))]
    return _read_splits(roots, read, options).get(split, [])


def read_one_split[T: SampleRecord](
    roots: Sequence[PathLike], read: Reader[T], split: str, options: ReadOptions = DEFAULT_READ_OPTIONS
) -> tuple[list[T], list[str]]:
    """Return the samples of `split`, which may be "all", and the warning messages."""
    data = _concatenate_lists(_read_split(roots, split, read, options))
    return _require_samples(data, split, roots), data.diagnostics.messages


def read_to_score[T: SampleRecord](
    roots: Sequence[PathLike],
    read: Reader[T],
    asked: str | None,
    own: Sequence[PathLike],
    options: ReadOptions = DEFAULT_READ_OPTIONS,
) -> tuple[list[T], str, list[str]]:
    """For a net that was generated for the directories `own`: the samples, their split's name, and warning messages."""
    read_source = functools.partial(_read_source, read=read, options=options)
    read_split = functools.partial(_read_split, read=read, options=options)
    parts, split = sets_to_score(list(dict.fromkeys(map(Path, roots))), asked, own, read_source, read_split, options)
    data = _concatenate_lists(parts)
    return _require_samples(data, split, roots), split, data.diagnostics.messages


def _require_samples[T: SampleRecord](data: SampleList[T], split: str, roots: Sequence[PathLike]) -> list[T]:
    if not data.entries:
        message = f"There is no '{split}' data in {', '.join(map(str, roots))}."
        raise UserError(" ".join([message, *data.diagnostics.messages]))
    return data.entries
