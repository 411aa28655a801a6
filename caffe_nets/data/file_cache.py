"""A persistent cache of values that are costly to compute from a file, such as a hash of its decoded pixels."""

import os
import sqlite3
import struct
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from itertools import batched
from pathlib import Path

from caffe_nets.data.loader import default_workers
from caffe_nets.files import get_cache_directory
from caffe_nets.log import progress

_DATABASE_NAME = "file_values_1.sqlite3"  # renumber it when the result of a cached function changes
_SCHEMA = "CREATE TABLE IF NOT EXISTS cache (kind, path, version, value, PRIMARY KEY (kind, path)) WITHOUT ROWID"
_SELECT = "SELECT path, version, value FROM cache WHERE kind = ? AND path IN ({})"
_MIN_AGE_NS = 2 * 10**9  # a younger file could change again within the resolution of its timestamps
_CHUNK_SIZE = 16
_QUERY_SIZE = 500


def compute_cached(function: Callable[[Path], bytes], paths: Sequence[Path]) -> list[bytes]:
    """Return `function` of each of `paths`, calling it in threads for the files that are new or have changed.

    `function` must depend only on the file's contents, and return b"" if it cannot read them, which is not stored.
    The results are the same if the cache cannot be used.
    """
    if not paths:
        return []
    working_directory = os.fsencode(Path.cwd())
    names = [os.path.join(working_directory, os.fsencode(path)) for path in paths]  # noqa: PTH118
    stored = _load_rows(function.__name__, names)
    max_ctime = time.time_ns() - _MIN_AGE_NS
    values = [b""] * len(paths)
    misses: dict[object, list[int]] = {}  # the indices of each file, including its hard links
    new_versions = {}
    for index, name in enumerate(names):
        try:
            status = os.stat(name)  # noqa: PTH116
        except OSError:
            misses.setdefault(name, []).append(index)
            continue
        version = struct.pack("<Qdd", status.st_size, status.st_mtime, status.st_ctime)
        if (row := stored.get(name)) and row[0] == version:
            values[index] = row[1]
            continue
        is_linked = status.st_nlink > 1 and status.st_ino
        misses.setdefault((status.st_dev, status.st_ino, version) if is_linked else name, []).append(index)
        if status.st_ctime_ns <= max_ctime:
            new_versions[index] = version
    for indices, value in zip(misses.values(), _map_in_threads(function, [paths[x[0]] for x in misses.values()])):
        for index in indices:
            values[index] = value
    if rows := [(function.__name__, names[i], version, values[i]) for i, version in new_versions.items() if values[i]]:
        with suppress(sqlite3.Error, OSError), _open_database() as database:
            database.executemany("REPLACE INTO cache VALUES (?, ?, ?, ?)", rows)
    return values


def _map_in_threads(function: Callable[[Path], bytes], paths: Sequence[Path]) -> list[bytes]:
    values: list[bytes] = []
    if paths:
        with ThreadPoolExecutor(default_workers() or 1) as pool, progress(len(paths), "file") as bar:
            for chunk_values in pool.map(lambda chunk: list(map(function, chunk)), batched(paths, _CHUNK_SIZE)):
                values += chunk_values
                bar.update(len(chunk_values))
    return values


def _load_rows(function_name: str, names: Sequence[bytes]) -> dict[bytes, tuple[bytes, bytes]]:
    """Return the stored version and value of each of `names` that has them."""
    rows = {}
    with suppress(sqlite3.Error, OSError), _open_database() as database:
        for chunk in batched(names, _QUERY_SIZE):
            query = _SELECT.format(",".join("?" * len(chunk)))
            for name, version, value in database.execute(query, (function_name, *chunk)):
                rows[name] = (version, value)
    return rows


@contextmanager
def _open_database() -> Iterator[sqlite3.Connection]:
    directory = get_cache_directory()
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    with closing(sqlite3.connect(directory / _DATABASE_NAME, timeout=2)) as database, database:
        database.execute(_SCHEMA)
        yield database
