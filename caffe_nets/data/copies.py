"""Telling which files are copies of each other, reading as little of them as will do."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

SAMPLED_BYTES = 2**14


def _excerpt(path: Path, count: int, middle: bool) -> tuple[bytes, bytes] | None:
    """With the file's length in digits. None if it cannot be read, which the loader will say."""
    try:
        with path.open("rb") as file:
            length = file.seek(0, 2)
            file.seek(max(length - count, 0) // 2 if middle else 0)
            return file.read(count), b"%d" % length
    except OSError:
        return None


# legacy_splits.py draws from these two, so changing either would move the data of nets that are already trained.


def first_bytes(path: Path, count: int) -> bytes:
    """And the length. A count of -1 is the whole file."""
    return b"".join(_excerpt(path, count, False) or [bytes(Path(path.name))])


def fingerprint(path: Path) -> bytes:
    """Of a file's length and its middle."""
    excerpt = _excerpt(path, SAMPLED_BYTES, True)
    return hashlib.sha256(b" ".join(excerpt[::-1]) if excerpt else bytes(path)).digest()


def copies[T](
    items: Iterable[T], start: Callable[[T, int], bytes], matters: Callable[[list[T]], bool] = bool
) -> list[list[T]]:
    """The groups of two or more with the same bytes, less any that fail `matters`. `start` is like `first_bytes`."""
    groups = [list(items)]
    for count in (0, SAMPLED_BYTES, -1):
        alike = defaultdict(list)
        for item in (item for group in groups for item in group):
            alike[hashlib.sha256(start(item, count)).digest()].append(item)
        groups = [group for group in alike.values() if len(group) > 1 and matters(group)]
    return groups
