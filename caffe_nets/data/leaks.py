"""Excluding from an evaluation set the copies, people, videos and plates that a net was trained on."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress

from caffe_nets.data.dataset import Dataset
from caffe_nets.data.diagnostics import HELD_BACK, Diagnostics
from caffe_nets.data.groups import SampleRecord, compute_all_keys
from caffe_nets.data.read_options import ReadOptions
from caffe_nets.data.splits import SampleSet


def without_copies[S: SampleSet](data: S, trained: Sequence[SampleRecord]) -> S:
    samples = [*data.entries, *trained]
    count = len(data.entries)
    keys = compute_all_keys(samples, ReadOptions(), Diagnostics(), lambda indices: indices[0] < count <= indices[-1])
    trained_keys = {key for sample_keys in keys[count:] for key in sample_keys}
    excluded = [not trained_keys.isdisjoint(sample_keys) for sample_keys in keys[:count]]
    reason = "are copies of ones that the net was trained on, or of the same person or source video"
    return exclude_samples(data, excluded, f"{reason}, and are not scored without --split all")


def has_plates(data: SampleSet) -> bool:
    return isinstance(data, Dataset) and data.has_plate_numbers


def plates_in(sets: Iterable[SampleSet]) -> set[str]:
    return {number for data in sets if has_plates(data) for entry in data.entries for number in entry.groups}


def without_plates[S: SampleSet](data: S, numbers: set[str], why: str) -> S:
    """Return `data` without the images that show one of the plate `numbers`."""
    if not (numbers and has_plates(data)):
        return data
    excluded = [not numbers.isdisjoint(entry.groups) for entry in data.entries]
    return exclude_samples(data, excluded, f"show a plate that {why}")


def exclude_samples[S: SampleSet](data: S, excluded: list[bool], reason: str) -> S:
    if not (files := [sample.file for sample in compress(data.entries, excluded)]):
        return data
    unit = "images" if isinstance(data, Dataset) else "items"
    diagnostics = Diagnostics.merge([data.diagnostics])
    summary = f"{len(files):,} {unit} {reason}, such as {files[0]}."
    diagnostics.add_warning(summary, HELD_BACK, files, f"One of those that {reason}.")
    entries = [entry for entry, is_excluded in zip(data.entries, excluded) if not is_excluded]
    return replace(data, entries=entries, diagnostics=diagnostics)
