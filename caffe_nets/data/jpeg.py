"""What a JPEG's markers say, and decoding it at a half, a quarter or an eighth of its size, which is far quicker."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

import cv2

DECODE_FLAGS = {
    8: cv2.IMREAD_REDUCED_COLOR_8,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    1: cv2.IMREAD_COLOR,
}

START, END = b"\xff\xd8", b"\xff\xd9"

_FRAMES = (0xC0, 0xC1, 0xC2)  # the markers of baseline, extended and progressive images
_EXIF, _SCAN = 0xE1, 0xDA
_METADATA_MARKERS = frozenset((*range(0xE0, 0xF0), 0xFE))  # APP0 to APP15, and COM
_MARKER_IN_SCAN = re.compile(b"\xff[^\x00\xd0-\xd7]")  # not a stuffed byte or a restart marker
_EXIF_START = b"Exif\0\0"
_ORIENTATION_TAG, _SHORT = 0x0112, 3


def reduction(size: tuple[int, int], zoom: float) -> int:
    """The most by which to shrink an image that is wanted at `zoom`. It divides both sides, so labels scale exactly."""
    return next(k for k in DECODE_FLAGS if k == 1 or (k * zoom <= 1 and size[0] % k == size[1] % k == 0))


def _segments(data: bytes) -> Iterator[tuple[int, int, int]]:
    """The marker, start and end of each, up to and with the first scan's header."""
    at, marker = 2, 0
    while data.startswith(START) and marker != _SCAN and at + 9 <= len(data) and data[at] == 0xFF:
        marker, end = data[at + 1], at + 2 + int.from_bytes(data[at + 2 : at + 4])
        yield marker, at, end
        at = end


def strip_metadata(data: bytes) -> bytes:
    """Return `data` without application segments, comments and anything after the end marker."""
    segments: list[bytes] = []
    for marker, start, end in _segments(data):
        if marker == _SCAN:
            image_end = data.find(END, end)
            return b"".join(segments) + data[start : image_end + len(END) if image_end >= 0 else None]
        if marker not in _METADATA_MARKERS:
            segments.append(data[start:end])
    return data


def is_scan_tail(tail: bytes) -> bool:
    """Return whether `tail`, the last bytes of a file, is only entropy-coded data and the end marker."""
    return tail.endswith(END) and not _MARKER_IN_SCAN.search(tail, 0, len(tail) - len(END))


def is_cut_short(data: bytes) -> bool:
    """A thumbnail in the header has an end marker of its own, and phones append videos after the real one."""
    return any(marker == _SCAN and data.rfind(END, end) < 0 for marker, _, end in _segments(data))


def upright_size(data: bytes) -> tuple[int, int] | None:
    """Width and height once EXIF has turned it, from the header. None unless it is a JPEG of the usual kinds."""
    turned = False
    for marker, at, end in _segments(data):
        if marker in _FRAMES:
            height, width = int.from_bytes(data[at + 5 : at + 7]), int.from_bytes(data[at + 7 : at + 9])
            return None if not (width and height) else (height, width) if turned else (width, height)
        if marker == _EXIF and data.startswith(_EXIF_START, at + 4):
            turned = any(x.tag == _ORIENTATION_TAG and 5 <= x.short <= 8 for x in _fields(data[at + 10 : end]))
    return None


def has_orientation(data: bytes) -> bool:
    """Return whether EXIF rotates or mirrors the stored pixels."""
    return any(field.short != 1 for field in _find_orientation_fields(data))


def has_damaged_exif(data: bytes) -> bool:
    """Programs disagree on which way up such a photo is."""
    return any(not (field.kind == _SHORT and 1 <= field.short <= 8) for field in _find_orientation_fields(data))


def _find_orientation_fields(data: bytes) -> Iterator["_Field"]:
    blocks = (data[at + 4 : end] for marker, at, end in _segments(data) if marker == _EXIF)
    fields = (field for block in blocks if block.startswith(_EXIF_START) for field in _fields(block[6:]))
    return (field for field in fields if field.tag == _ORIENTATION_TAG)


class _Field(NamedTuple):
    tag: int
    kind: int
    short: int  # its value, if that is of 16 bits


def _fields(tiff: bytes) -> Iterator[_Field]:
    order: Literal["little", "big"] = "little" if tiff.startswith(b"II") else "big"

    def number(at: int, length: int = 2) -> int:
        return int.from_bytes(tiff[at : at + length], order)

    table = number(4, 4)
    for at in range(table + 2, min(table + 2 + 12 * number(table), len(tiff)), 12):
        yield _Field(number(at), number(at + 2), number(at + 8))
