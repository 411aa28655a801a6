"""The connection to Caffe: requests and replies on a socket, and their floats in shared memory."""

import math
import mmap
import os
import select
import threading
from collections.abc import Sequence

import numpy as np

from caffe_nets.proto.blobs import Shape

_SOCKET, _MEMORY = 3, 4


class Channel:
    """This process ends as soon as Caffe's end of the socket closes, whatever it is doing then."""

    def __init__(self) -> None:
        self._requests = os.fdopen(_SOCKET, "rb")
        self._floats = np.zeros(0, np.float32)
        threading.Thread(target=self._end_with_caffe, daemon=True).start()

    @staticmethod
    def _end_with_caffe() -> None:
        watch = select.poll()
        watch.register(_SOCKET, select.POLLRDHUP)
        watch.poll()
        os._exit(0)

    def _read(self, size: int) -> bytes:
        if len(data := self._requests.read(size)) < size:
            os._exit(0)
        return data

    def receive(self) -> tuple[list[int], bytes]:
        words, size = np.frombuffer(self._read(16), np.int64).tolist()
        return np.frombuffer(self._read(8 * words), np.int64).tolist(), self._read(size)

    def reply(self, shapes: Sequence[Shape]) -> None:
        words = [word for shape in shapes for word in (len(shape), *shape)]
        os.write(_SOCKET, np.array([len(words), *words], np.int64).tobytes())

    def arrays(self, shapes: Sequence[Shape]) -> list[np.ndarray]:
        """Views of the shared memory, one after the other from its start."""
        ends = np.cumsum([0, *map(math.prod, shapes)]).tolist()
        if ends[-1] > len(self._floats):
            os.ftruncate(_MEMORY, max(os.fstat(_MEMORY).st_size, 4 * ends[-1]))
            self._floats = np.frombuffer(mmap.mmap(_MEMORY, 4 * ends[-1]), np.float32)
        return [self._floats[start:end].reshape(shape) for start, end, shape in zip(ends, ends[1:], shapes)]


def shapes_in(words: Sequence[int]) -> list[Shape]:
    """A shape is its number of axes, then their sizes."""
    shapes, at = [], 0
    while at < len(words):
        shapes.append(tuple(words[at + 1 : at + 1 + words[at]]))
        at += 1 + words[at]
    return shapes
