"""Which items evaluate.py scores."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path

from caffe_nets.data.diagnostics import Diagnostics
from caffe_nets.data.folder import has_files
from caffe_nets.data.groups import SampleRecord
from caffe_nets.data.leaks import exclude_samples, has_plates, plates_in, without_copies, without_plates
from caffe_nets.data.read_options import ReadOptions
from caffe_nets.data.sample_keys import get_recorded_splits
from caffe_nets.data.splits import SampleSet
from caffe_nets.files import PathLike


def split_to_score(roots: Sequence[PathLike], asked: str | None, own: Sequence[PathLike]) -> str | None:
    """For a net that was generated for the folders `own`: by default their validation split. None for other data."""
    return asked or ("val" if resolved(roots) & resolved(own) else None)


def among_own(roots: Sequence[PathLike], own: Sequence[PathLike]) -> tuple[list[PathLike], list[bool]]:
    """The folders to split together, and which of them are `roots`: a net's own folder keeps the role that it had."""
    given = resolved(roots)
    beside = [root for root in own if has_files(root) and Path(root).resolve() not in given]
    every = [*dict.fromkeys(roots), *beside * bool(given & resolved(own))]
    return every, [Path(root).resolve() in given for root in every]


def named_for_scoring[T: SampleRecord](items: list[T]) -> tuple[list[T], str]:
    """Of other data: what it names for validation, or else for testing, or else all of it."""
    for split in ("val", "test"):
        if named := [item for item in items if item.split == split]:
            return named, split
    return items, "all"


def resolved(roots: Sequence[PathLike]) -> set[Path]:
    return {Path(root).resolve() for root in roots}


def sets_to_score[P: SampleSet](
    roots: Sequence[PathLike],
    asked: str | None,
    own: Sequence[PathLike],
    read_whole: Callable[[Path], P],
    read_split: Callable[[Sequence[PathLike], str], list[P]],
    options: ReadOptions,
) -> tuple[list[P], str]:
    """The labelled items of each folder to score a net on, and the name of their split.

    `asked` is evaluate.py's flag, which may be "all". In other folders, a plate that was trained on does not count, nor
    by default a copy, person or source video from training. If there is nothing else, the split is called "train".
    """
    if (split := split_to_score(roots, asked, own)) and split != "all":
        every, wanted = among_own(roots, own)
        sets = list(compress(read_split(every, split), wanted))
        if split != "train" and not resolved(roots) & resolved(own):
            sets = [_as_named(read_whole(Path(root)), split) or data for root, data in zip(dict.fromkeys(roots), sets)]
    else:
        sets = [read_whole(Path(root)) for root in roots]
    unseen_only = not split
    if not split:
        entries, names = zip(*(named_for_scoring(data.entries) for data in sets))
        sets, split = [replace(data, entries=x) for data, x in zip(sets, entries)], " and ".join(dict.fromkeys(names))
    if options.membership.training_keys:
        if asked in ("train", "all") or resolved(roots) <= resolved(own):  # the splitter has applied the record
            return sets, split
        unseen = [_exclude_trained_samples(data, options) for data in sets]
        has_unseen = any(data.entries for data in unseen) or not any(data.entries for data in sets)
        return (unseen, split) if has_unseen or asked else (sets, "train")
    plates = any(map(has_plates, sets)) and resolved(roots) != resolved(own) and split != "train"
    if plates and (absent := [root for root in own if not has_files(root)]):
        warning = f"{absent[0]} is gone, so plates that the net was trained on may be among these."
        sets[0] = replace(sets[0], diagnostics=Diagnostics.merge([sets[0].diagnostics]))
        sets[0].diagnostics.add_warning(warning)
    elif (plates or unseen_only) and (present := list(filter(has_files, own))):
        trained = read_split(present, "train")
        numbers = plates_in(trained)
        sets = [without_plates(data, numbers, "the net was trained on, and are not scored") for data in sets]
        if unseen_only and any(data.entries for data in sets):
            fresh = [without_copies(data, [item for part in trained for item in part.entries]) for data in sets]
            sets, split = (fresh, split) if any(data.entries for data in fresh) else (sets, "train")
    return sets, split


def _exclude_trained_samples[P: SampleSet](data: P, options: ReadOptions) -> P:
    recorded_splits = get_recorded_splits(data.entries, options)
    reason = "are copies of ones that the net was trained on, or of the same person, plate or source video"
    excluded = [split == "train" for split in recorded_splits]
    return exclude_samples(data, excluded, f"{reason}, and are not scored without --split all")


def _as_named[P: SampleSet](data: P, split: str) -> P | None:
    """split_version 1 pools a set that has no training split, but for scoring it keeps its splits."""
    named = [item for item in data.entries if item.split == split]
    return replace(data, entries=named) if named and all(x.split in ("val", "test") for x in data.entries) else None
