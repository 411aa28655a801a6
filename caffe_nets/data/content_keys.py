"""Keys of an image's encoded pixels, which do not depend on its name, location or metadata."""

import hashlib
import os
import struct
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from io import BytesIO
from pathlib import Path

from caffe_nets.data import jpeg
from caffe_nets.data.file_cache import compute_cached

# An image or video file, an encoded image from a database, or the frames of a video.
Content = Path | bytes | tuple[Path, ...]

KEY_LENGTH = 16
JPEG_SUFFIXES = (".jpg", ".jpeg")

_TAIL_BYTES = 1024
_READ_FLAGS = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_PNG_START = b"\x89PNG"
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_TIFF_OFFSET_TAGS = {273: 279, 324: 325}  # strip and tile offsets, to their byte counts
_METADATA_SUFFIXES = (*JPEG_SUFFIXES, ".png", ".tif", ".tiff", ".webp")
_MAX_IMAGE_BYTES = 2**30


def compute_signature(content: Content) -> bytes:
    """Hash the last kilobyte of the pixel data. Copies share a signature; so, rarely, do distinct images."""
    if isinstance(content, tuple):
        return compute_signature(content[len(content) // 2])
    if isinstance(content, bytes):
        return _hash_bytes(_strip_metadata(content)[-_TAIL_BYTES:])
    return _hash_file_tail(content) or _hash_stripped_tail(content) or _hash_bytes(bytes(content))


def compute_digest(content: Content) -> bytes:
    """Hash all of the pixel data. Only copies share a digest."""
    if isinstance(content, tuple):
        return _hash_bytes(b"".join(map(compute_digest, content)))
    if isinstance(content, bytes):
        return _hash_bytes(_strip_metadata(content))
    return _hash_stripped_file(content) or _hash_bytes(bytes(content))


def compute_signatures(contents: Iterable[Content]) -> list[bytes]:
    """Return `compute_signature` of each of `contents`. Those that require reading a whole file are cached."""
    keys = [(_hash_file_tail(x) or x) if isinstance(x, Path) else compute_signature(x) for x in contents]
    return _replace_paths(keys, _hash_stripped_tail)


def compute_digests(contents: Iterable[Content]) -> list[bytes]:
    """Return `compute_digest` of each of `contents`. Those of files are cached."""
    return _replace_paths([x if isinstance(x, Path) else compute_digest(x) for x in contents], _hash_stripped_file)


def _replace_paths(keys: Sequence[bytes | Path], hash_file: Callable[[Path], bytes]) -> list[bytes]:
    """Return `keys` with each path replaced by its hash. An unreadable file is keyed by its path."""
    hashes = iter(compute_cached(hash_file, [key for key in keys if not isinstance(key, bytes)]))
    return [key if isinstance(key, bytes) else next(hashes) or _hash_bytes(bytes(key)) for key in keys]


def _hash_file_tail(path: Path) -> bytes:
    """Return the signature from one short read, or b"" if the file's end may hold metadata or is unreadable."""
    try:
        descriptor = os.open(str(path), _READ_FLAGS)
        try:
            size = os.lseek(descriptor, 0, os.SEEK_END)
            tail = os.pread(descriptor, _TAIL_BYTES, size - _TAIL_BYTES if size > _TAIL_BYTES else 0)
        finally:
            os.close(descriptor)
    except OSError:
        return b""
    if jpeg.is_scan_tail(tail) or not _has_metadata(path, size):
        return _hash_bytes(tail)
    return _hash_bytes(_strip_metadata(tail)) if size <= _TAIL_BYTES else b""


def _hash_stripped_tail(path: Path) -> bytes:
    try:
        return compute_signature(path.read_bytes()) if path.is_file() else b""
    except OSError:
        return b""


def _hash_stripped_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            if _has_metadata(path, os.fstat(file.fileno()).st_size):
                return compute_digest(file.read())
            return hashlib.file_digest(file, "sha256").digest()[:KEY_LENGTH]
    except OSError:
        return b""


def _hash_bytes(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:KEY_LENGTH]


def _has_metadata(path: Path, size: int) -> bool:
    return size <= _MAX_IMAGE_BYTES and path.suffix.lower() in _METADATA_SUFFIXES


def _strip_metadata(data: bytes) -> bytes:
    """Return the parts of an image file that encode pixels; all of `data` if its format is unknown or invalid."""
    if data.startswith(jpeg.START):
        return jpeg.strip_metadata(data)
    if data.startswith(_PNG_START):
        return b"".join(_iter_png_pixel_chunks(data)) or data
    if data.startswith(b"RIFF") and data.startswith(b"WEBP", 8):
        return b"".join(_iter_webp_pixel_chunks(data)) or data
    if data.startswith(_TIFF_STARTS):
        return _read_tiff_strips(data) or data
    return data


def _iter_png_pixel_chunks(data: bytes) -> Iterator[bytes]:
    offset = 8
    while offset + 12 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, offset)
        if kind in (b"IHDR", b"PLTE", b"tRNS", b"IDAT"):
            yield data[offset + 8 : offset + 8 + length]
        offset += length + 12


def _iter_webp_pixel_chunks(data: bytes) -> Iterator[bytes]:
    offset = 12
    while offset + 8 <= len(data):
        kind, length = struct.unpack_from("<4sI", data, offset)
        if kind in (b"VP8 ", b"VP8L", b"ALPH", b"ANMF"):
            yield data[offset + 8 : offset + 8 + length]
        offset += 8 + length + length % 2


def _read_tiff_strips(data: bytes) -> bytes:
    from PIL.TiffImagePlugin import TiffImageFile  # only TIFF data sets pay for this import

    try:
        with warnings.catch_warnings(action="ignore"):
            tags = TiffImageFile(BytesIO(data)).tag_v2
            spans = {
                span
                for offsets, counts in _TIFF_OFFSET_TAGS.items()
                for span in zip(tags.get(offsets, ()), tags.get(counts, ()))
            }
        if sum(count for _, count in spans) > len(data):
            return b""
        return b"".join(data[offset : offset + count] for offset, count in sorted(spans))
    except (SyntaxError, OSError, ValueError, TypeError, OverflowError):
        return b""
