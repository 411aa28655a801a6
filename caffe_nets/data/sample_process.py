"""A forked process that loads samples for a loader thread, so that augmentation does not contend for the GIL.

It only ever saves time. Samples are deterministic, so whatever the process fails to deliver is loaded again by the
caller, which then raises the error or logs the warning as it would have without a process.
"""

import gc
import json
import logging
import math
import os
import select
import signal
import socket
import struct
import warnings
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NoReturn

import cv2
import numpy as np

from caffe_nets.log import log

Arrays = tuple[np.ndarray, ...]

TIMEOUT_SECONDS = 60.0  # for a reply; a lock that another thread held during the fork would block the process for ever
_POLL_COUNT = 10  # per timeout; a suspension of this process, as by Ctrl-Z, expires only one poll
_LENGTH = struct.Struct("q")
_ALIGNMENT = 16


def _receive_bytes(connection: socket.socket, size: int) -> np.ndarray:
    buffer = np.empty(size, np.uint8)
    received = 0
    while received < size:
        count = connection.recv_into(buffer[received:].data, 0, socket.MSG_WAITALL)
        if not count:
            raise ConnectionError("The other process has ended.")
        received += count
    return buffer


def _send_json(connection: socket.socket, value: object) -> None:
    data = json.dumps(value).encode()
    connection.sendall(_LENGTH.pack(len(data)) + data)


def _receive_json(connection: socket.socket) -> list:
    [size] = _LENGTH.unpack(_receive_bytes(connection, _LENGTH.size).data)
    return list(json.loads(_receive_bytes(connection, size).tobytes()))


def _pad_size(size: int) -> int:
    return -(-size // _ALIGNMENT) * _ALIGNMENT


def _send_samples(connection: socket.socket, samples: list[Arrays | None]) -> None:
    """Send each array's dtype and shape, and then the values of all of them."""
    layouts = [sample and [(array.dtype.str, array.shape) for array in sample] for sample in samples]
    arrays = [array for sample in samples for array in sample or ()]
    _send_json(connection, [sum(_pad_size(array.nbytes) for array in arrays), layouts])
    for array in arrays:
        connection.sendall(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
        connection.sendall(bytes(_pad_size(array.nbytes) - array.nbytes))


def _receive_samples(connection: socket.socket) -> list[Arrays | None]:
    size, layouts = _receive_json(connection)
    buffer = _receive_bytes(connection, size)
    offset = 0

    def take_array(dtype: str, shape: list[int]) -> np.ndarray:
        nonlocal offset
        array = np.frombuffer(buffer, dtype, math.prod(shape), offset).reshape(shape)
        offset += _pad_size(array.nbytes)
        return array

    return [layout and tuple(take_array(*array) for array in layout) for layout in layouts]


def _detach_from_parent(connection: socket.socket) -> None:
    """Drop the parent's signal handlers and descriptors, such as its locks, pipes and its other workers' sockets."""
    gc.freeze()  # the parent's objects, CUDA tensors among them, must not be finalized here
    for number in (signal.SIGINT, signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)  # the parent finishes its step first; this process ends with its socket
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in map(int, os.listdir("/proc/self/fd")):  # noqa: PTH208
        if descriptor not in (null, connection.fileno()):
            os.dup2(null, descriptor)  # not closed, since file objects still refer to these numbers
    cv2.setNumThreads(0)


def _serve_requests(connection: socket.socket, load: Callable[[int], Sequence[object]]) -> NoReturn:
    records: list[logging.LogRecord] = []

    def try_load(position: int) -> Arrays | None:
        records.clear()
        with suppress(Exception):
            sample = tuple(map(np.asarray, load(position)))
            if not records and not any(array.dtype.hasobject for array in sample):
                return sample
        return None

    try:
        _detach_from_parent(connection)
        log.addFilter(lambda record: records.append(record) or False)  # type: ignore[func-returns-value]
        while True:
            _send_samples(connection, [try_load(position) for position in _receive_json(connection)])
    finally:
        os._exit(0)


def _stop_process(process_id: int, connection: socket.socket, parent_id: int) -> None:
    if os.getpid() == parent_id:
        connection.close()
        with suppress(ProcessLookupError, ChildProcessError):
            os.kill(process_id, signal.SIGKILL)
            os.waitpid(process_id, 0)


class SampleProcess:
    """Calls `load(position)` in a copy of this process. It ends with this object, or with this process."""

    def __init__(self, load: Callable[[int], Sequence[object]]) -> None:
        self.connection, child_connection = socket.socketpair()
        with child_connection, warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            self.process_id = os.fork()  # Python warns of the deadlock that TIMEOUT_SECONDS covers
            if not self.process_id:
                _serve_requests(child_connection, load)
        self.stop = weakref.finalize(self, _stop_process, self.process_id, self.connection, os.getpid())

    def load_samples(self, positions: list[int]) -> list[Arrays | None]:
        """Return None for each sample that the caller must load itself. Only one thread may call this."""
        if self.stop.alive:
            with suppress(OSError):
                _send_json(self.connection, positions)
                poller = select.poll()
                poller.register(self.connection, select.POLLIN)
                if any(poller.poll(1000 * TIMEOUT_SECONDS / _POLL_COUNT) for _ in range(_POLL_COUNT)):
                    return _receive_samples(self.connection)
            log.warning("A loader process has stopped responding. A thread loads its samples from now on.")
            self.stop()
        return [None] * len(positions)
