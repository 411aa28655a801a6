"""Data sets with a folder per class: ROOT/CLASS/ITEM, or ROOT/SPLIT/CLASS/ITEM."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from caffe_nets.data.diagnostics import NO_LABEL, Diagnostics
from caffe_nets.data.read_options import DEFAULT_READ_OPTIONS, ReadOptions
from caffe_nets.data.resolver import normalize_name


@dataclass(frozen=True)
class Member:
    path: Path
    name: str  # of its class
    split: str | None  # "train", "val" or "test", where a folder says so


def class_name(text: str) -> str:
    """A file name need not be UTF-8."""
    return normalize_name(text.encode(errors="surrogateescape").decode(errors="backslashreplace"))


def by_class(
    root: Path, items: Iterable[Path], options: ReadOptions = DEFAULT_READ_OPTIONS
) -> tuple[list[Member], Diagnostics]:
    """The class and split of each item, and warnings about those that have none.

    Items are files or folders at any depth under `root`, such as `Folder(root).images`. A folder that only wraps
    the others, as unpacking an archive leaves, is looked through.
    """
    parts = {item: item.relative_to(root).parts for item in items}
    while True:
        tops = {own[0] for own in parts.values() if len(own) > 1}
        deep = {own[0] for own in parts.values() if len(own) > 2}
        splits = {name: split for name in deep if (split := options.parse_split(name))}
        if 2 * len(splits) < len(tops):  # `weight_training` among many others is a class
            splits = {}
        if splits or len(tops) != 1 or not deep:
            break
        parts = {item: own[1:] for item, own in parts.items()}

    members, strays, level = [], [], int(bool(splits))
    for item, own in parts.items():
        if len(own) > level + 1 and (not splits or own[0] in splits):
            members.append(Member(item, class_name(own[level]), splits.get(own[0])))
        else:
            strays.append(item)
    where = "a class's folder" + " inside a split's" * level
    diagnostics = Diagnostics()
    diagnostics.add_excluded(f"not in {where}", NO_LABEL, strays)
    return members, diagnostics
