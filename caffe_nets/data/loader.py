"""Numbered batches from a data set, prepared ahead by worker threads.

Batch k holds the samples at positions k * size onward of an endless sequence of epochs. A sample's
random numbers depend only on (seed, epoch, index), so the batches are the same for any number of
workers, and resuming needs only k. Decoding and resampling release the GIL, so threads keep up with a
CPU. For a GPU each thread hands its samples to a process.
"""

import functools
import math
import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, cast

import numpy as np

from caffe_nets.data.images import BadImageError, ImageCache, active_cache
from caffe_nets.data.sample_process import SampleProcess
from caffe_nets.errors import UserError
from caffe_nets.log import log, progress

Seed = tuple[int, ...]

MAX_WORKERS = 16
MAX_BAD_FRACTION = 0.05


def default_workers() -> int:
    if (asked := os.environ.get("CAFFE_NETS_WORKERS", "")).isdigit():
        return int(asked)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, MAX_WORKERS)


@functools.lru_cache(maxsize=8)
def shuffled(count: int, seed: Seed, epoch: int) -> np.ndarray:
    return np.random.default_rng([*seed, epoch]).permutation(count)


def too_many_bad(files: int, samples: int, count: int) -> bool:
    """Whether to give up on `count` samples, of which so many do not load, for the fault of so many files."""
    return files > max(MAX_BAD_FRACTION * count, 2) or samples > min(max(count / 2, 2), count - 1)


def each_once[T, U](items: Sequence[U], load: Callable[[U], T]) -> Iterator[tuple[U, T]]:
    """Every item with what it loads as, in order and with a progress bar, apart from images that do not decode."""
    loader = Loader(lambda index, seed: (index, load(items[index])), len(items), batch_size=1, ahead=8, end=len(items))
    with progress(len(items), "image") as bar:
        for number, item in enumerate(items):
            [(index, loaded)] = loader.batch(number)
            if index == number:
                yield item, loaded
            bar.update()


class Loader[T]:
    def __init__(
        self,
        load: Callable[[int, Seed], T] | Sequence[Callable[[int, Seed], T]],
        count: int,
        batch_size: int,
        *,
        seed: Seed = (0,),
        shuffle: bool = False,
        skip: int = 0,
        workers: int | None = None,
        ahead: int = 2,
        end: float = math.inf,
        cache: float = 0,
        use_processes: bool = False,
    ) -> None:
        """`load(index, seed)` makes one sample. With no workers, it runs in the caller's thread.

        Decoded images are kept if they all fit in `cache` bytes.
        Given several ways to load, each batch takes one, and all have a turn before any has another.
        With `use_processes`, for which a sample must be a tuple of arrays, each worker thread has a process.
        """
        self.ways, self.count, self.batch_size = [load] if callable(load) else load, count, batch_size
        self.seed, self.shuffle, self.skip, self.ahead = seed, shuffle, skip, ahead
        self.end = end  # the first batch that will not be asked for
        self.workers = default_workers() if workers is None else workers
        self.cache = ImageCache(count, cache)
        self.bad: set[int] = set()
        self._faults: set[str] = set()  # one for each file, which several samples may share
        self._lock = threading.Lock()
        self._pending: dict[int, list[Future[dict[int, T]]]] = {}
        self._processes: list[SampleProcess] = []
        if use_processes and self.workers:
            # A sample always goes to the same process, so each has its own part of the cache.
            self.cache = ImageCache(math.ceil(count / self.workers), cache / self.workers)
            self._processes = [SampleProcess(self._load_in_process) for _ in range(self.workers)]
            self._pools = [ThreadPoolExecutor(1, "loader") for _ in self._processes]
        else:
            self._pools = [ThreadPoolExecutor(self.workers, "loader")] if self.workers else []

    def batch(self, number: int, stride: int = 1) -> list[T]:
        """The next batches to be asked for are expected `stride` apart."""
        positions = self._positions(number)
        if not self._pools:
            return list(self._load_samples(positions).values())
        upcoming = range(number, number + (1 + self.ahead) * stride, stride)
        self._pending = {k: self._pending.get(k) or self._submit(k) for k in upcoming if k < self.end}
        samples = {position: sample for part in self._pending.pop(number) for position, sample in part.result().items()}
        return [samples[position] for position in positions]

    def _positions(self, number: int) -> range:
        return range(self.skip + number * self.batch_size, self.skip + (number + 1) * self.batch_size)

    def _submit(self, number: int) -> list[Future[dict[int, T]]]:
        positions = self._positions(number)
        if not self._processes:
            share = max(self.batch_size // (4 * self.workers), 1)
            starts = range(0, len(positions), share)
            return [self._pools[0].submit(self._load_samples, positions[start : start + share]) for start in starts]
        by_worker = defaultdict(list)
        for position in positions:
            by_worker[self._get_index(position) % self.workers].append(position)
        return [
            self._pools[worker].submit(self._request_samples, self._processes[worker], assigned)
            for worker, assigned in by_worker.items()
        ]

    def _request_samples(self, process: SampleProcess, positions: list[int]) -> dict[int, T]:
        samples = dict(zip(positions, process.load_samples(positions)))
        missing = [position for position, sample in samples.items() if sample is None]
        return cast(dict[int, T], samples) | self._load_samples(missing)

    def _load_in_process(self, position: int) -> Any:
        active_cache.set(self.cache)
        return self._load_sample(position, self._get_index(position))

    def _load_samples(self, positions: Sequence[int]) -> dict[int, T]:
        token = active_cache.set(self.cache)
        try:
            return {position: self._load_first_readable(position) for position in positions}
        finally:
            active_cache.reset(token)

    def _get_index(self, position: int) -> int:
        epoch, offset = divmod(position, self.count)
        return int(shuffled(self.count, self.seed, epoch)[offset]) if self.shuffle else offset

    def _load_sample(self, position: int, index: int) -> T:
        round_, turn = divmod((position - self.skip) // self.batch_size, len(self.ways))
        load = self.ways[shuffled(len(self.ways), (*self.seed, 0, 1), round_)[turn] if len(self.ways) > 1 else 0]
        return load(index, (*self.seed, position // self.count, index + 1))

    def _load_first_readable(self, position: int) -> T:
        index = self._get_index(position)
        while True:
            try:
                return self._load_sample(position, index)
            except BadImageError as error:
                self._skip(index, error)
                index = (index + 1) % self.count

    def _skip(self, index: int, error: BadImageError) -> None:
        with self._lock:
            self.bad.add(index)
            if str(error) not in self._faults:
                self._faults.add(str(error))
                log.warning("%s It is skipped (%d so far).", error, len(self._faults))
            if too_many_bad(len(self._faults), len(self.bad), self.count):
                if self.count == 1:
                    raise UserError(str(error))
                raise UserError(f"Too many images cannot be read: {len(self.bad)} of {self.count}. {error}")
