"""Group keys. Samples that share one show the same image, person, plate or video, and must be in one split."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import Protocol

from caffe_nets.data.content_keys import Content, compute_digests, compute_signatures
from caffe_nets.data.diagnostics import Diagnostics
from caffe_nets.data.groups_file import read_listed_groups
from caffe_nets.data.pixel_keys import compute_pixel_keys
from caffe_nets.data.read_options import ReadOptions

_AUGMENTED_MARK = ".rf."  # Roboflow names each augmented export SOURCE.rf.HASH.jpg


class SampleRecord(Protocol):
    """What the splitter requires of a sample, in any task."""

    @property
    def file(self) -> Path: ...

    @property
    def content(self) -> Content: ...

    @property
    def split(self) -> str | None:
        """The split that its labels or directories state."""

    @property
    def groups(self) -> tuple[str, ...]:
        """The people, plate numbers or source video that its labels state."""


def get_group_keys(
    samples: Sequence[SampleRecord], groups_file: str, diagnostics: Diagnostics, encoding: str = ""
) -> list[tuple[str, ...]]:
    """Return each sample's keys from its labels, its file name and `groups_file`. No image is opened."""
    keys = []
    for sample in samples:
        sample_keys = tuple(f"label:{group}" for group in groups) if (groups := sample.groups) else ()
        if _AUGMENTED_MARK in (name := sample.file.name):
            # In a directory per person or class, every directory may have its own 1_jpg.rf.HASH.jpg.
            label = getattr(sample, "person", "") or getattr(sample, "name", "")
            sample_keys += (f"source:{label}/{name.rpartition(_AUGMENTED_MARK)[0]}",)
        keys.append(sample_keys)
    if groups_file:
        listed = read_listed_groups((sample.file for sample in samples), Path(groups_file), encoding, diagnostics)
        keys = [(*sample_keys, *(f"listed:{x}" for x in groups)) for sample_keys, groups in zip(keys, listed)]
    return keys


def compute_content_keys(
    samples: Sequence[SampleRecord], needs_digest: Callable[[list[int]], bool] = bool
) -> list[bytes]:
    """Return a key per sample that is equal for identical pixel data.

    It is the signature, unless distinct images share that. `needs_digest` receives the indices of the samples with one
    signature; if it returns False, they keep it and their files are not read in full.
    """
    keys = compute_signatures(sample.content for sample in samples)
    if len(set(keys)) == len(keys):
        return keys
    indices_by_key = defaultdict(list)
    for index, key in enumerate(keys):
        indices_by_key[key].append(index)
    collisions = [indices for indices in indices_by_key.values() if len(indices) > 1 and needs_digest(indices)]
    digests = iter(compute_digests(samples[index].content for indices in collisions for index in indices))
    for indices in collisions:
        colliding_digests = list(islice(digests, len(indices)))
        if len(set(colliding_digests)) > 1:
            for index, digest in zip(indices, colliding_digests):
                keys[index] = digest
    return keys


def compute_all_keys(
    samples: Sequence[SampleRecord],
    options: ReadOptions,
    diagnostics: Diagnostics,
    needs_comparison: Callable[[list[int]], bool],
) -> list[tuple[str | bytes, ...]]:
    """Return each sample's group keys, its content key and its pixel keys.

    `needs_comparison` receives the indices of samples that could be copies, and returns whether that matters.
    """
    group_keys = get_group_keys(samples, options.groups_file, diagnostics, options.encoding)
    content_keys = compute_content_keys(samples, needs_comparison)
    keys: list[tuple[str | bytes, ...]] = [(*groups, key) for groups, key in zip(group_keys, content_keys)]
    for index, pixel_keys in compute_pixel_keys((sample.content for sample in samples), needs_comparison).items():
        keys[index] += pixel_keys
    return keys
