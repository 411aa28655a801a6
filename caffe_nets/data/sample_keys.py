"""The keys by which a Membership identifies samples.

A sample is identified by its pixel data, which survives moves and metadata edits; or else by its path inside a source,
which survives re-encoding. Its group keys extend the record to new images of the same person, plate or video.
"""

import os
import re
from collections.abc import Sequence
from functools import cache
from itertools import chain
from pathlib import Path

from caffe_nets.data.content_keys import compute_digest, compute_signature
from caffe_nets.data.diagnostics import Diagnostics
from caffe_nets.data.groups import SampleRecord, compute_content_keys, get_group_keys
from caffe_nets.data.membership import Membership
from caffe_nets.data.read_options import ReadOptions
from caffe_nets.errors import UserError

_NUMBERED_GROUP = re.compile(r"(label|listed):[a-z]?\d+")  # such as 0001, or ORL's s12


def get_recorded_splits(samples: Sequence[SampleRecord], options: ReadOptions) -> list[str | None]:
    """Return per sample, by `options.membership`: "train" if it or its group was trained on, "val", or None."""
    membership = options.membership
    if not membership.training_keys:
        return [None] * len(samples)
    splits: list[str | None] = []
    group_keys = _encode_group_keys(samples, options)
    for sample, groups, path_key in zip(samples, group_keys, _compute_path_keys(samples, membership.sources)):
        group_splits = set(map(membership.find_split, groups))
        splits.append(
            ("train" if "train" in group_splits else None)
            or membership.find_split(compute_signature(sample.content))
            or membership.find_split(compute_digest(sample.content))
            or (membership.find_split(path_key) if path_key else None)
            or ("val" if "val" in group_splits else None)
        )
    return splits


def record_samples(
    training: Sequence[SampleRecord], held_out: Sequence[SampleRecord], options: ReadOptions
) -> Membership:
    """Return `options.membership` with these samples added. One that was trained on is not added as held out."""
    membership = options.membership
    earlier_splits = get_recorded_splits(held_out, options)
    samples = [*training, *(sample for sample, split in zip(held_out, earlier_splits) if split != "train")]
    path_keys = _compute_path_keys(samples, membership.sources)
    columns = zip(compute_content_keys(samples), path_keys, _encode_group_keys(samples, options))
    keys = [(content, path, *groups) if path else (content, *groups) for content, path, groups in columns]
    count = len(training)
    added = Membership.from_keys(chain.from_iterable(keys[:count]), chain.from_iterable(keys[count:]))
    return membership.merge_keys(added)


def _encode_group_keys(samples: Sequence[SampleRecord], options: ReadOptions) -> list[list[bytes]]:
    try:
        group_keys = get_group_keys(samples, options.groups_file, Diagnostics(), options.encoding)
    except UserError:  # the groups file describes data that is gone; the splitter reports it for data that it reads
        group_keys = get_group_keys(samples, "", Diagnostics())
    encoded = []
    for keys, path_key in zip(group_keys, _compute_path_keys(samples, options.membership.sources)):
        # Person 0001 of one data set is not person 0001 of another, so a number is qualified by its source's name.
        sample_keys = [key.encode(errors="surrogateescape") for key in keys if not _NUMBERED_GROUP.fullmatch(key)]
        if path_key:
            source = path_key.partition(b"/")[0]
            sample_keys += [b"%s:%s" % (source, key.encode()) for key in keys if _NUMBERED_GROUP.fullmatch(key)]
        encoded.append(sample_keys)
    return encoded


def _compute_path_keys(samples: Sequence[SampleRecord], sources: Sequence[str]) -> list[bytes | None]:
    """Return each sample's source name and relative path, without its suffix; None if it is outside `sources`."""
    roots: dict[Path, str] = {}
    for source in map(_get_absolute_path, map(Path, sources)):
        root = source.parent if source.is_file() else source  # a list of faces
        roots |= {root: root.name, root.resolve(): root.name}

    @cache
    def get_prefix(directory: Path) -> str | None:
        for path in (_get_absolute_path(directory), directory.resolve()):
            if root := next((parent for parent in (path, *path.parents) if parent in roots), None):
                return f"path:{roots[root]}/{path.relative_to(root).as_posix()}/"
        return None

    files = (sample.file for sample in samples)
    return [os.fsencode(prefix + file.stem) if (prefix := get_prefix(file.parent)) else None for file in files]


def _get_absolute_path(path: Path) -> Path:
    """Normalize `path` without resolving symbolic links."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def is_modified_after(sample: SampleRecord, mtime: float) -> bool:
    try:
        return sample.file.stat().st_mtime > mtime
    except OSError:  # a database record
        return False
