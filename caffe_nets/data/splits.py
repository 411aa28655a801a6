"""The splitter: assigning the samples of any task to training, validation and testing."""

import hashlib
import math
import sys
from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Protocol

from caffe_nets.data.dataset import Dataset
from caffe_nets.data.diagnostics import HELD_BACK, Diagnostics
from caffe_nets.data.groups import SampleRecord, compute_all_keys
from caffe_nets.data.legacy_splits import get_legacy_draw_key, get_legacy_group_keys
from caffe_nets.data.read_options import ReadOptions
from caffe_nets.data.sample_keys import get_recorded_splits, is_modified_after
from caffe_nets.data.split_names import SPLITS

Splits = dict[str, Dataset]


class SampleSet(Protocol):
    """A dataclass with the samples of one source, such as Dataset or SampleList."""

    __dataclass_fields__: ClassVar[dict[str, Any]]
    entries: list[Any]
    diagnostics: Diagnostics


@dataclass
class SampleList[T: SampleRecord]:
    entries: list[T]
    diagnostics: Diagnostics = field(default_factory=Diagnostics)


@dataclass(frozen=True)
class HoldOutRule:
    """How many groups to hold out of a source that states no validation split."""

    fraction: float = 0.2
    min_group_size: int = 1  # in samples; smaller groups do not count towards the limits below
    min_group_count: int = 1  # on either side
    max_group_count: int = sys.maxsize  # held out


DEFAULT_HOLD_OUT_RULE = HoldOutRule()


def _hash_to_unit_interval(key: bytes) -> float:
    return int.from_bytes(hashlib.sha256(key).digest()[:8]) / 2**64


def get_stated_splits(samples: Sequence[SampleRecord], options: ReadOptions) -> list[str | None]:
    """Return the split of each sample: by `train_data` and `val_data`, or else as its reader found it."""
    if not (options.train_data or options.val_data):
        return [sample.split for sample in samples]
    get_split = cache(options.get_explicit_split)
    return [get_split(sample.file.parent) or sample.split for sample in samples]


def assign_splits[S: SampleSet](
    sources: Mapping[Path, S],
    options: ReadOptions,
    presplit_roots: Collection[Path] = (),
    rule: HoldOutRule = DEFAULT_HOLD_OUT_RULE,
) -> dict[Path, dict[str, S]]:
    """Return every split of every source, such that no group key is in two splits.

    Stated splits are kept. A source with no validation samples uses its test split, or else holds out whole groups by
    a hash of their keys, as `rule` specifies, unless it is in `presplit_roots`.
    """
    roots = list(sources)
    diagnostics = {root: Diagnostics.merge([source.diagnostics]) for root, source in sources.items()}
    default_splits = _get_default_splits(roots, options)
    samples: list[SampleRecord] = []
    splits: list[str | None] = []  # None for an excluded sample
    indices: dict[Path, range] = {}
    for root, source in sources.items():
        indices[root] = range(len(samples), len(samples) + len(source.entries))
        samples += source.entries
        if (explicit_split := options.get_explicit_split(root)) and root.is_file():  # a list of faces
            splits += [explicit_split] * len(source.entries)
        else:
            default_split = default_splits.get(root, "train")
            splits += [split or default_split for split in get_stated_splits(source.entries, options)]

    has_explicit_validation = "val" in splits and any(
        Path(path).resolve().is_relative_to(root.resolve()) for path in options.val_data for root in roots
    )
    automatic_roots = (
        [] if default_splits or has_explicit_validation else [r for r in sources if r not in presplit_roots]
    )
    drawn_roots = []
    for root in automatic_roots:
        stated = {splits[index] for index in indices[root]}
        if stated and "train" not in stated and options.is_legacy:
            diagnostics[root].add_warning(f"{root} names no training split, so its splits are pooled and redrawn.")
            splits[indices[root].start : indices[root].stop] = ["train"] * len(indices[root])
            stated = {"train"}
        if stated == {"train"} and rule.fraction:
            message = f"{root} names no validation split, so about {rule.fraction:.0%} of it is held out."
            diagnostics[root].add_warning(message)
            drawn_roots.append(root)
    if samples and "train" not in splits and automatic_roots:
        diagnostics[automatic_roots[0]].add_warning(
            f"{automatic_roots[0]} states only held-out splits. Name what to train on with --train-data."
        )

    if drawn_roots or len(set(splits)) > 1 or (samples and options.membership):
        drawn_ranges = [indices[root] for root in drawn_roots]
        keys = _get_keys(samples, splits, drawn_ranges, options, diagnostics[next(iter(sources))])
        if options.is_legacy:
            draws = {i: _hash_to_unit_interval(get_legacy_draw_key(samples[i])) for span in drawn_ranges for i in span}
        else:
            draws = _draw_groups({index: keys[index] for span in drawn_ranges for index in span})
            _pin_training_groups(draws, keys, splits)
        for span in drawn_ranges:
            for index in _select_validation({index: draws[index] for index in span}, rule, options):
                splits[index] = "val"
        if options.membership:
            drawn = {index for span in drawn_ranges for index in span}
            splits = _apply_membership(samples, splits, drawn, options, diagnostics[next(iter(sources))])
        for index in _find_leaks(keys, splits, options):
            splits[index] = None

    assigned = {}
    for root, source in sources.items():
        members: dict[str | None, list[SampleRecord]] = {split: [] for split in (*SPLITS, None)}
        for index in indices[root]:
            members[splits[index]].append(samples[index])
        if files := [sample.file for sample in members[None]]:
            reason = "Excluded, because the same image, person, plate, video or group is held out"
            diagnostics[root].add_warning(
                f"{reason}: {len(files):,} such as {files[0]}.", HELD_BACK, files, f"{reason}."
            )
        if root in automatic_roots and members["test"] and not members["val"]:
            diagnostics[root].add_warning(f"{root} has no validation split, so its test split is used as one.")
            members["val"] = members["test"]
        assigned[root] = {
            split: replace(source, entries=members[split], diagnostics=diagnostics[root]) for split in SPLITS
        }
    return assigned


def _apply_membership(
    samples: Sequence[SampleRecord],
    splits: list[str | None],
    drawn: Collection[int],
    options: ReadOptions,
    diagnostics: Diagnostics,
) -> list[str | None]:
    """Return `splits` with every sample that `options.membership` shows as trained on moved to "train".

    Of the `drawn` indices, one that it shows as held out stays in "val".
    """
    membership = options.membership
    indices = [index for index, split in enumerate(splits) if index in drawn or split != "train"]
    recorded_splits = get_recorded_splits([samples[index] for index in indices], options)
    recorded = dict(zip(indices, recorded_splits))
    if membership.legacy_mtime:  # its split is a hash of each file's bytes, so a modified file may have changed sides
        modified = [index for index in drawn if is_modified_after(samples[index], membership.legacy_mtime)]
        if len(modified) < len(drawn):
            recorded |= dict.fromkeys(modified, "train")
        elif drawn:
            diagnostics.add_warning(
                "Every image is newer than the weights, which are from release 0.2 and do not record their training "
                "images. Copying the images keeps their split; editing them does not, and needs a new training run."
            )
    result = list(splits)
    for index, split in recorded.items():
        if split == "train" or (split and index in drawn):
            result[index] = split
    if membership.keeps_validation and set(result) == {"train"} != set(splits):
        diagnostics.add_warning(
            "The starting weights were trained on every held-out sample, so test scores measure training data, and "
            "evaluate.py needs other --data."
        )
        return splits
    moved = [index for index in indices if splits[index] != "train" == result[index]]
    is_exhausted = set(result) == {"train"}
    if files := [samples[index].file for index in moved if is_exhausted or index not in drawn]:
        reason = "Not held out, because the weights were trained on the same image, person, plate, video or group"
        diagnostics.add_warning(f"{reason}: {len(files):,} such as {files[0]}.", HELD_BACK, files, f"{reason}.")
    return result


def _get_default_splits(roots: Sequence[Path], options: ReadOptions) -> dict[Path, str]:
    """Return the held-out roots where the roots themselves are the splits, as in `--data x/train --data x/valid`."""
    names = {root: None if options.get_explicit_split(root) else options.parse_split(root.name) for root in roots}
    held_out = {root: name for root, name in names.items() if name in ("val", "test") and name}
    if len(held_out) == len(roots):
        return {}
    return held_out if "val" in held_out.values() else dict.fromkeys(held_out, "val")


def _get_keys(
    samples: Sequence[SampleRecord],
    splits: Sequence[str | None],
    drawn_ranges: Sequence[range],
    options: ReadOptions,
    diagnostics: Diagnostics,
) -> list[tuple[str | bytes, ...]]:
    """Return all group keys of each sample."""
    if options.is_legacy:
        return [get_legacy_group_keys(sample) for sample in samples]

    def needs_comparison(indices: list[int]) -> bool:
        return bool(drawn_ranges) or len({splits[index] for index in indices}) > 1

    return compute_all_keys(samples, options, diagnostics, needs_comparison)


def _draw_groups(keys: Mapping[int, tuple[str | bytes, ...]]) -> dict[int, float]:
    """Return a number in [0, 1) per sample index, equal for samples that are connected by shared keys.

    It is the hash of the component's smallest key. Named keys sort first, so adding a photo does not move its person.
    """
    parents: dict[bytes, bytes] = {}

    def find_root(key: bytes) -> bytes:
        while (parent := parents.setdefault(key, key)) != key:
            parents[key] = parents[parent]
            key = parent
        return key

    first_keys = {}
    for index, sample_keys in keys.items():
        roots = [
            find_root(b"0" + key.encode(errors="surrogateescape") if isinstance(key, str) else b"1" + key)
            for key in sample_keys
        ]
        first_keys[index] = min(roots)
        parents.update(dict.fromkeys(roots, first_keys[index]))
    return {index: _hash_to_unit_interval(find_root(key)) for index, key in first_keys.items()}


def _pin_training_groups(
    draws: dict[int, float], keys: Sequence[tuple[Hashable, ...]], splits: Sequence[str | None]
) -> None:
    """Set `draws` to infinity for a group that another source states as training data, or that has most samples."""
    if not draws:
        return
    stated_indices = (index for index, split in enumerate(splits) if split == "train" and index not in draws)
    stated_keys = {key for index in stated_indices for key in keys[index]}
    pinned = {draw for index, draw in draws.items() if not stated_keys.isdisjoint(keys[index])}
    pinned.update(draw for draw, count in Counter(draws.values()).most_common(1) if 2 * count > len(draws))
    draws.update({index: math.inf for index, draw in draws.items() if draw in pinned})


def _select_validation(draws: Mapping[int, float], rule: HoldOutRule, options: ReadOptions) -> list[int]:
    """Return the indices to hold out: none if there are too few groups for `rule`."""
    group_draws = sorted(draw for draw, count in Counter(draws.values()).items() if count >= rule.min_group_size)
    if len(group_draws) < 2 * rule.min_group_count:
        return []
    count = sum(draw < rule.fraction for draw in group_draws)
    if options.is_legacy and rule == DEFAULT_HOLD_OUT_RULE and count == len(group_draws):
        count = 1
    count = min(max(count, rule.min_group_count), len(group_draws) - rule.min_group_count, rule.max_group_count)
    return [index for index, draw in draws.items() if draw <= group_draws[count - 1]]


def _find_leaks(keys: Sequence[tuple[Hashable, ...]], splits: Sequence[str | None], options: ReadOptions) -> list[int]:
    """Return the indices of the samples that share a key with a later split, in the order of SPLITS."""
    leaks: set[int] = set()
    held_out_keys: set[Hashable] = set()
    for split in reversed(SPLITS):
        members = [index for index, sample_split in enumerate(splits) if sample_split == split]
        if held_out_keys and (split == "train" or not options.is_legacy):
            leaks.update(index for index in members if not held_out_keys.isdisjoint(keys[index]))
        if split != "train":
            held_out_keys.update(key for index in members for key in keys[index])
    return sorted(leaks)
