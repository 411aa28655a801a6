"""The size that is checked against the pixel limit, compared with the size that OpenCV decodes."""

import io
import struct
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from caffe_nets.data import images
from caffe_nets.data.image_headers import read_image_size
from caffe_nets.data.images import BadImageError, decode_image
from caffe_nets.readers.masks.files import read_pixels

SIZE = (70, 45)
PIXELS = np.random.default_rng(0).integers(0, 256, (*SIZE[::-1], 3), np.uint8)


def encode_with_opencv(suffix, pixels=PIXELS):
    if not cv2.haveImageWriter(suffix):
        pytest.skip(f"this build of OpenCV does not write {suffix}")
    return cv2.imencode(suffix, pixels)[1].tobytes()


def encode_with_pillow(image_format, mode="RGB", **options):
    buffer = io.BytesIO()
    Image.fromarray(PIXELS).convert(mode).save(buffer, image_format, **options)
    return buffer.getvalue()


def encode_top_down_bmp():
    data = encode_with_opencv(".bmp")
    return data[:22] + struct.pack("<i", -SIZE[1]) + data[26:]


def encode_jpeg_with_thumbnail():
    thumbnail = encode_with_opencv(".jpg", PIXELS[:8, :8])
    return b"\xff\xd8\xff\xe2" + struct.pack(">H", len(thumbnail) + 2) + thumbnail + encode_with_opencv(".jpg")[2:]


SUFFIXES = [".jpg", ".png", ".bmp", ".ppm", ".pam", ".pfm", ".tif", ".webp", ".gif", ".avif", ".jp2", ".hdr", ".ras"]
ENCODERS = {suffix: lambda suffix=suffix: encode_with_opencv(suffix) for suffix in SUFFIXES} | {
    "progressive JPEG": lambda: encode_with_pillow("JPEG", progressive=True),
    "JPEG with padding": lambda: encode_with_opencv(".jpg").replace(b"\xff\xc0", b"\x00\x07\xff\xff\xff\xc0", 1),
    "JPEG with a thumbnail": encode_jpeg_with_thumbnail,
    "top-down BMP": encode_top_down_bmp,
    "PPM with comments": lambda: encode_with_opencv(".ppm").replace(b"70 45", b"# 1 1\n70 # 2\n45", 1),
    "PBM": lambda: encode_with_pillow("PPM", "1"),
    "float TIFF": lambda: encode_with_opencv(".tif", PIXELS.astype(np.float32)),
    "big-endian TIFF": lambda: encode_with_pillow("TIFF", "I;16B"),
    "BigTIFF": lambda: encode_with_pillow("TIFF", big_tiff=True),
    "lossy WebP": lambda: encode_with_pillow("WEBP"),
    "extended WebP": lambda: encode_with_pillow("WEBP", xmp=b"<x/>"),
    "JPEG 2000 codestream": lambda: encode_with_pillow("JPEG2000", no_jp2=True),
}
each_encoding = pytest.mark.parametrize("encoding", ENCODERS)


@each_encoding
def test_header_size_is_the_decoded_size(encoding):
    data = ENCODERS[encoding]()
    assert read_image_size(data) == decode_image(data, "image", cv2.IMREAD_UNCHANGED).shape[1::-1] == SIZE


@each_encoding
def test_pixel_limit_applies_before_decoding(encoding, monkeypatch):
    data = ENCODERS[encoding]()
    monkeypatch.setattr(images.check_pixels, "__defaults__", (SIZE[0] * SIZE[1] - 1,))
    monkeypatch.delattr(cv2, "imdecode")
    with pytest.raises(BadImageError, match="image is 70 x 45, which is over the limit"):
        decode_image(data, "image")


@each_encoding
def test_truncated_or_corrupt_header_raises_nothing(encoding):
    data = ENCODERS[encoding]()
    for length in range(min(len(data), 300)):
        read_image_size(data[:length])
        read_image_size(data[:length] + b"\xff" + data[length + 1 :])


def test_image_of_unknown_size_is_not_decoded(monkeypatch):
    monkeypatch.delattr(cv2, "imdecode")
    with pytest.raises(BadImageError, match="image does not decode"):
        decode_image(b"an unknown format", "image")


@pytest.mark.parametrize(("side", "limit"), [(17_000, "268,435,456"), (14_000, "178,956,970")])
def test_oversized_mask_error_names_the_limit(side, limit):
    Path("mask.pgm").write_bytes(b"P5 %d %d 255 " % (side, side))
    with pytest.raises(BadImageError, match=f"over the limit of {limit} pixels"):
        read_pixels(Path("mask.pgm"))
