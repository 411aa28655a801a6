"""Keys of decoded pixels, which match an image with its lossless copies in any format or compression level."""

import hashlib
import struct
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

import cv2
import numpy as np

from caffe_nets.data import jpeg
from caffe_nets.data.content_keys import JPEG_SUFFIXES, KEY_LENGTH, Content
from caffe_nets.data.file_cache import compute_cached
from caffe_nets.data.folder import IMAGE_SUFFIXES
from caffe_nets.data.image_headers import read_image_size
from caffe_nets.data.images import BadImageError, decode_image, read_image_bytes

_LOSSLESS_SUFFIXES = tuple(suffix for suffix in IMAGE_SUFFIXES if suffix not in JPEG_SUFFIXES)
_HEADER_BYTES = 2**12
_PREFIX = b"\xff" * KEY_LENGTH  # sorts after every content key, so a pixel key never decides a group's split


def compute_pixel_keys(
    contents: Iterable[Content], needs_comparison: Callable[[list[int]], bool]
) -> dict[int, tuple[bytes, ...]]:
    """Return keys, by index, for the image files that could be lossless copies of each other.

    Those are the files of one size among which there is a lossless format, so a set of JPEGs is not opened.
    `needs_comparison` receives their indices; if it returns False, they are not decoded.
    """
    paths = {index: content for index, content in enumerate(contents) if isinstance(content, Path)}
    lossless = {index for index, path in paths.items() if str(path).lower().endswith(_LOSSLESS_SUFFIXES)}
    if not lossless:
        return {}
    paths = {index: path for index, path in paths.items() if str(path).lower().endswith(IMAGE_SUFFIXES)}
    indices_by_size = defaultdict(list)
    for index, size in zip(paths, compute_cached(_read_sorted_size, list(paths.values()))):
        indices_by_size[size].append(index)
    candidates = [
        index
        for size, indices in indices_by_size.items()
        if size and len(indices) > 1 and not lossless.isdisjoint(indices) and needs_comparison(indices)
        for index in indices
    ]
    digests = compute_cached(_hash_decoded_image, [paths[index] for index in candidates])
    return {
        index: tuple(_PREFIX + digest[start : start + KEY_LENGTH] for start in range(0, len(digest), KEY_LENGTH))
        for index, digest in zip(candidates, digests)
    }


def _read_sorted_size(path: Path) -> bytes:
    """Return the shorter and the longer side, which EXIF rotation does not change; empty for an unreadable file."""
    try:
        with path.open("rb") as file:
            size = read_image_size(file.read(_HEADER_BYTES)) or read_image_size(read_image_bytes(path))
        return struct.pack("<2q", *sorted(size)) if size else b""
    except (OSError, BadImageError, struct.error):
        return b""


def _hash_decoded_image(path: Path) -> bytes:
    """Return the hash of the stored pixels; for a JPEG, followed by that of the upright pixels if they may differ."""
    try:
        data = read_image_bytes(path)
        digest = _hash_pixels(decode_image(data, path, cv2.IMREAD_UNCHANGED))
        if jpeg.has_orientation(data):  # some converters apply the orientation, and others discard it
            digest += _hash_pixels(decode_image(data, path))
    except BadImageError:  # the loader reports it
        return b""
    return digest


def _hash_pixels(image: np.ndarray) -> bytes:
    """An opaque alpha channel, and three equal channels in place of one, do not change the hash."""
    channels = list(cv2.split(image))
    if len(channels) == 4 and image.dtype.kind == "u" and channels[3].min() == np.iinfo(image.dtype).max:
        channels.pop()
    if len(channels) == 3 and all(np.array_equal(channels[0], channel) for channel in channels[1:]):
        channels = channels[:1]
    digest = hashlib.sha256(f"{image.shape[:2]} {image.dtype}".encode())
    for channel in channels:
        digest.update(channel.data)
    return digest.digest()[:KEY_LENGTH]
