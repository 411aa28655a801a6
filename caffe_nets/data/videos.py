"""Reading and writing videos, and choosing the frames of a clip."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from caffe_nets.data.copies import first_bytes
from caffe_nets.data.dataset import Entry
from caffe_nets.data.images import BadImageError, check_pixels, read_image
from caffe_nets.data.preprocessing import IntensityRange
from caffe_nets.data.sample import Objects
from caffe_nets.data.survey import TRUNCATED, Look
from caffe_nets.errors import UserError
from caffe_nets.limits import MAX_FRAME_PIXELS

VIDEO_SUFFIXES = (".mp4", ".avi", ".mov", ".mkv", ".webm", ".m4v", ".mpg", ".mpeg")
USUAL_RATE = 25  # frames a second, where a video states none

_LOST_SHARE = 0.1  # of its stated frames, from which a file counts as cut short; the count is often an estimate


def span_of(frames: int, step: int) -> int:
    return (frames - 1) * step + 1


def spread[T](items: Sequence[T], count: int) -> list[T]:
    """Evenly from the first to the last, with repeats if there are too few."""
    return [items[index] for index in np.linspace(0, len(items) - 1, count).round().astype(int)]


def windows[T](items: Iterable[T], frames: int, step: int) -> Iterator[tuple[range, list[T]]]:
    """Clips that overlap by half and end with the last item, each with the items that it spans."""
    span = span_of(frames, step)
    recent: deque[T] = deque(maxlen=span)
    seen = covered = 0
    for seen, item in enumerate(items, 1):
        recent.append(item)
        if seen >= span and (seen - span) % ((span + 1) // 2) == 0:
            yield range(seen - span, covered := seen), spread(recent, frames)
    if covered < seen:
        yield range(seen - len(recent), seen), spread(recent, frames)


def _for_opencv(path: Path) -> Any:
    """As bytes, since it crashes on a name that is not UTF-8; and absolute, so that FFmpeg takes it for a file."""
    return os.fsencode(path.resolve())


def check_frame_size(capture: cv2.VideoCapture, origin: str | Path) -> None:
    size = int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
    check_pixels(size, origin, MAX_FRAME_PIXELS)


def _decoded(capture: cv2.VideoCapture) -> Iterator[np.ndarray]:
    while (read := capture.read())[0]:
        yield read[1]


@dataclass(frozen=True)
class Video:
    """A video file, or a folder with these images as its frames."""

    path: Path
    images: tuple[Path, ...] = ()

    @contextmanager
    def _opened(self) -> Iterator[cv2.VideoCapture]:
        capture = cv2.VideoCapture(_for_opencv(self.path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
        try:
            check_frame_size(capture, self.path)
            yield capture
        finally:
            capture.release()

    def stated(self) -> tuple[int, float]:
        """A file's number of frames, which may be wrong or 0, and their rate."""
        with self._opened() as capture:
            return max(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0), max(
                capture.get(cv2.CAP_PROP_FPS), 0
            ) or USUAL_RATE

    def frames(self, intensity_range: IntensityRange = ()) -> Iterator[np.ndarray]:
        if self.images:
            yield from (read_image(path, intensity_range=intensity_range) for path in self.images)
            return
        with self._opened() as capture:
            if not (read := capture.read())[0]:
                raise BadImageError(f"{self.path} does not decode as a video.")
            yield read[1]
            yield from _decoded(capture)

    def first_bytes(self, count: int) -> bytes:
        return b"".join(first_bytes(path, count) for path in (spread(self.images, 3) if self.images else [self.path]))

    def look(self) -> Look:
        """At every frame of a folder; of a file at the first, and at one near its end."""
        if self.images:
            looks = [Entry(path, Objects.of([])).look() for path in self.images]
            return Look(looks[0].size, faults=[fault for look in looks for fault in look.faults])
        height, width, _ = next(self.frames()).shape
        look, stated = Look((width, height)), self.stated()[0]
        near_end = int(stated * (1 - _LOST_SHARE))
        with self._opened() as capture:
            capture.set(cv2.CAP_PROP_POS_FRAMES, near_end)
            reaches = capture.grab() and capture.get(cv2.CAP_PROP_POS_FRAMES) > near_end
        if not reaches and (count := sum(1 for _ in self.frames())) < near_end:
            look.faults.append((TRUNCATED, self.path, f"It is truncated: {count:,} of its {stated:,} frames decode."))
        return look

    def clip(self, frames: int, step: int, place: float, intensity_range: IntensityRange = ()) -> list[np.ndarray]:
        """`place` is from 0, for the first clip, to below 1 for the last. A short video is taken whole."""
        span = span_of(frames, step)
        if self.images:
            start = int(place * max(len(self.images) - span + 1, 1))
            paths = spread(self.images[start : start + span], frames)
            return [read_image(path, intensity_range=intensity_range) for path in paths]
        with self._opened() as capture:
            if start := int(place * max(capture.get(cv2.CAP_PROP_FRAME_COUNT) - span + 1, 1)):
                capture.set(cv2.CAP_PROP_POS_FRAMES, start)
            found = list(islice(_decoded(capture), span))
        if not found or (start and len(found) < span):  # the file ends before it says it does
            count = sum(1 for _ in self.frames())
            start = int(place * max(count - span + 1, 1))
            found = list(islice(self.frames(), start, start + span))
        return spread(found, frames)


class VideoWriter:
    """An MP4 or Motion JPEG AVI file, of the size of its first frame."""

    def __init__(self, path: Path, rate: float = USUAL_RATE) -> None:
        self.path, self.rate = path, rate
        self._writer: cv2.VideoWriter | None = None

    def __enter__(self) -> "VideoWriter":
        return self

    def write(self, picture: np.ndarray) -> None:
        if self._writer is None:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            codec = cv2.VideoWriter.fourcc(*("MJPG" if self.path.suffix == ".avi" else "mp4v"))
            self._writer = cv2.VideoWriter(_for_opencv(self.path), codec, self.rate, picture.shape[1::-1])
        if not self._writer.isOpened():
            raise UserError(f"Cannot write {self.path}.")
        self._writer.write(picture)

    def __exit__(self, *_: object) -> None:
        if self._writer is not None:
            self._writer.release()
