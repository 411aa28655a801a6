"""Decoding and writing images. Every image is turned upright by its EXIF orientation."""

import functools
import hashlib
from contextvars import ContextVar
from pathlib import Path

import cv2
import numpy as np

from caffe_nets.data import jpeg
from caffe_nets.data.image_headers import read_image_size
from caffe_nets.data.preprocessing import MAX_16_BIT, IntensityRange
from caffe_nets.errors import UserError
from caffe_nets.files import PathLike, read_bytes, write_bytes
from caffe_nets.limits import MAX_IMAGE_PIXELS

_JUDGED_AFTER = 64  # images


class BadImageError(UserError):
    """An image that is absent or does not decode. The loader skips a few of these."""


class ImageCache:
    """The decoded images of one data set, if all `count` of them look like fitting in `capacity` bytes."""

    def __init__(self, count: int, capacity: float) -> None:
        self.count, self.capacity, self.used = count, capacity, 0
        self.images: dict[tuple[str, bytes, int], np.ndarray] = {}  # by the name, a digest and the flags

    def decoded(self, data: bytes, origin: PathLike, flags: int) -> np.ndarray:
        key = str(origin), hashlib.sha256(data).digest(), flags
        if (image := self.images.get(key)) is None:
            image = _decode(data, origin, flags)
            if (held := len(self.images)) == _JUDGED_AFTER and self.used / held * self.count > self.capacity:
                self.capacity, self.images = 0, {}
            if self.used + image.nbytes <= self.capacity:
                image.flags.writeable = False
                self.images[key] = image
                self.used += image.nbytes
        return image


active_cache: ContextVar[ImageCache | None] = ContextVar("active_cache", default=None)


def decode_image(
    data: bytes, origin: PathLike, flags: int = cv2.IMREAD_COLOR, intensity_range: IntensityRange = ()
) -> np.ndarray:
    """Height x width x channels, 8-bit BGR or grey. Inside a loader it may be shared, and is then read-only.

    `intensity_range` applies to 16-bit images only.
    """
    if intensity_range:
        return scale_to_8_bits(decode_image(data, origin, flags | cv2.IMREAD_ANYDEPTH), intensity_range, origin)
    if jpeg.is_cut_short(data):
        return _decode_once(data, str(origin), flags).copy()
    cache = active_cache.get()
    return cache.decoded(data, origin, flags) if cache and cache.capacity else _decode(data, origin, flags)


def scale_to_8_bits(image: np.ndarray, intensity_range: IntensityRange, origin: PathLike) -> np.ndarray:
    """Map `intensity_range` of a 16-bit `image` linearly to 0 to 255, with clipping. 8-bit images are unchanged."""
    if image.dtype == np.uint8:
        return image
    if image.dtype != np.uint16:
        raise BadImageError(f"{origin} has {image.dtype} pixels. Save it with unsigned 8-bit or 16-bit pixels.")
    return _build_lookup_table(*intensity_range).take(image) if intensity_range else (image >> 8).astype(np.uint8)


@functools.lru_cache(maxsize=4)
def _build_lookup_table(low: int, high: int) -> np.ndarray:
    return np.rint((np.arange(MAX_16_BIT + 1) - low) * 255 / (high - low)).clip(0, 255).astype(np.uint8)


def check_pixels(size: tuple[int, int], origin: PathLike, limit: int = MAX_IMAGE_PIXELS) -> None:
    if size[0] * size[1] > limit:
        raise BadImageError(f"{origin} is {size[0]:,} x {size[1]:,}, which is over the limit of {limit:,} pixels.")


def _decode(data: bytes, origin: PathLike, flags: int) -> np.ndarray:
    size = read_image_size(data)
    if size is None:  # the pixel limit cannot be checked, so the data must not reach a decoder
        raise BadImageError(f"{origin} does not decode as an image.")
    check_pixels(size, origin)
    # The added marker lets a JPEG that lost its last bytes decode; a whole file ends before it.
    try:
        image = cv2.imdecode(np.frombuffer(data + jpeg.END, np.uint8), flags)
    except cv2.error:
        image = None
    if image is None:
        raise BadImageError(f"{origin} does not decode as an image.")
    if flags & ~cv2.IMREAD_ANYDEPTH == cv2.IMREAD_COLOR and not (image[0].any() or image.any()):
        stored = _decode(data, origin, cv2.IMREAD_UNCHANGED)
        if stored.shape == (*image.shape[:2], 4) and stored.dtype == np.uint8:  # black ink on transparency
            return cv2.cvtColor(255 - stored[..., 3], cv2.COLOR_GRAY2BGR)
    return np.atleast_3d(image)


# For truncated JPEGs, about which the decoder prints a line with no file name every time.
_decode_once = functools.lru_cache(maxsize=8)(_decode)


def read_image_bytes(path: PathLike) -> bytes:
    try:
        return read_bytes(path)
    except UserError as error:
        raise BadImageError(str(error)) from None


def read_image(path: PathLike, flags: int = cv2.IMREAD_COLOR, intensity_range: IntensityRange = ()) -> np.ndarray:
    return decode_image(read_image_bytes(path), path, flags, intensity_range)


def encode_image(image: np.ndarray, suffix: str) -> bytes:
    return cv2.imencode(suffix, image)[1].tobytes()


def write_image(path: PathLike, image: np.ndarray) -> None:
    write_bytes(path, encode_image(image, Path(path).suffix))
