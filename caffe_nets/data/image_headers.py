"""Reading an image's size from its header, for every format that OpenCV decodes.

OpenCV selects a decoder by the file's signature, whatever its suffix, and has no function that reads only the size.
Pillow is no substitute: it raises on large sizes, and on some headers that OpenCV accepts.
"""

import re
import struct
from collections.abc import Callable

type Size = tuple[int, int]  # width, height

_JPEG_MARKER = re.compile(rb"\xff[\x02-\xcf\xd9-\xfe]")  # all but padding, and markers that have no length
_JPEG_FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_JPEG_2000_CODESTREAM = b"\xff\x4f\xff\x51"
_NETPBM_NUMBER = rb"(?:\s|#[^\r\n]*+)*+(\d++)"
_TIFF_WIDTH_TAG = 256
_TIFF_HEIGHT_TAG = 257
_TIFF_INTEGER_CODES = {1: "B", 3: "H", 4: "I", 6: "b", 8: "h", 9: "i", 16: "Q", 17: "q"}  # for struct, by field type


def read_image_size(data: bytes) -> Size | None:
    """Return the stored size, before any EXIF rotation, or None if the format is unknown or the header is corrupt."""
    for signature, parse_size in _PARSERS.items():
        if re.match(signature, data, re.DOTALL):
            try:
                return parse_size(data)
            except (struct.error, LookupError, ValueError, OverflowError):
                return None
    return None


def _search_integers(pattern: bytes, data: bytes) -> list[int]:
    match = re.search(pattern, data)
    if match is None:
        raise ValueError(f"the header does not match {pattern!r}")
    return list(map(int, match.groups()))


def _parse_jpeg_size(data: bytes) -> Size | None:
    offset = 2
    while match := _JPEG_MARKER.search(data, offset):  # like libjpeg, skip stray bytes between segments
        offset = match.end()
        if data[offset - 1] in _JPEG_FRAME_MARKERS:
            height, width = struct.unpack_from(">HH", data, offset + 3)
            return width, height
        offset += struct.unpack_from(">H", data, offset)[0]
    return None


def _parse_bmp_size(data: bytes) -> Size:
    [header_length] = struct.unpack_from("<I", data, 14)
    width, height = struct.unpack_from("<HH" if header_length == 12 else "<ii", data, 18)
    return abs(width), abs(height)  # a negative height means that rows are stored from the top


def _parse_netpbm_size(data: bytes) -> Size:
    width, height = _search_integers(rb"\AP." + _NETPBM_NUMBER * 2, data)
    return width, height


def _parse_pam_size(data: bytes) -> Size:
    [width] = _search_integers(rb"[\r\n][ \t]*WIDTH\s+(\d+)", data)
    [height] = _search_integers(rb"[\r\n][ \t]*HEIGHT\s+(\d+)", data)
    return width, height


def _parse_tiff_size(data: bytes) -> Size:
    """Parse the first image file directory of a TIFF or BigTIFF file."""
    byte_order = "<" if data.startswith(b"II") else ">"
    is_bigtiff = b"+" in data[2:4]
    offset_format = byte_order + ("Q" if is_bigtiff else "I")
    count_format = byte_order + ("Q" if is_bigtiff else "H")
    offset_length = struct.calcsize(offset_format)
    [directory_offset] = struct.unpack_from(offset_format, data, offset_length)
    [entry_count] = struct.unpack_from(count_format, data, directory_offset)
    values: dict[int, int] = {}
    for index in range(entry_count):
        offset = directory_offset + struct.calcsize(count_format) + index * (4 + 2 * offset_length)
        tag, field_type = struct.unpack_from(byte_order + "HH", data, offset)
        if tag in (_TIFF_WIDTH_TAG, _TIFF_HEIGHT_TAG):
            value_format = byte_order + _TIFF_INTEGER_CODES[field_type]
            offset += 4 + offset_length
            if struct.calcsize(value_format) > offset_length:  # the entry holds the value's offset
                [offset] = struct.unpack_from(offset_format, data, offset)
            values.setdefault(tag, struct.unpack_from(value_format, data, offset)[0])  # libtiff ignores duplicates
    return values[_TIFF_WIDTH_TAG], values[_TIFF_HEIGHT_TAG]


def _parse_webp_size(data: bytes) -> Size:
    chunk_type = data[12:16]
    if chunk_type == b"VP8X":
        return int.from_bytes(data[24:27], "little") + 1, int.from_bytes(data[27:30], "little") + 1
    if chunk_type == b"VP8L":
        [bits] = struct.unpack_from("<I", data, 21)
        return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    width, height = struct.unpack_from("<HH", data, 26)
    return width & 0x3FFF, height & 0x3FFF


def _parse_avif_size(data: bytes) -> Size:
    """Return the largest of the `ispe` properties, since tiles and thumbnails have their own."""
    sizes = (struct.unpack_from(">II", data, match.end()) for match in re.finditer(rb"\0\0\0\x14ispe\0{4}", data))
    return max(sizes, key=lambda size: size[0] * size[1])


def _parse_jpeg_2000_size(data: bytes) -> Size:
    offset = 0 if data.startswith(_JPEG_2000_CODESTREAM) else data.index(b"jp2c" + _JPEG_2000_CODESTREAM) + 4
    right, bottom, left, top = struct.unpack_from(">4I", data, offset + 8)
    return right - left, bottom - top


def _parse_radiance_size(data: bytes) -> Size:
    height, width = _search_integers(rb"\n-Y\s*(\d+)\s*\+X\s*(\d+)", data)
    return width, height


_PARSERS: dict[bytes, Callable[[bytes], Size | None]] = {  # by a regular expression for the signature
    rb"\xff\xd8\xff": _parse_jpeg_size,
    rb"\x89PNG.{8}IHDR": lambda data: struct.unpack_from(">II", data, 16),
    rb"BM": _parse_bmp_size,
    rb"P[1-6Ff]\s": _parse_netpbm_size,
    rb"P7\s": _parse_pam_size,
    rb"II[*+]\0|MM\0[*+]": _parse_tiff_size,
    rb"RIFF.{4}WEBPVP8[ LX]": _parse_webp_size,
    rb"GIF8[79]a": lambda data: struct.unpack_from("<HH", data, 6),
    rb".{4}ftyp": _parse_avif_size,
    rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51": _parse_jpeg_2000_size,
    rb"#\?(RGBE|RADIANCE)": _parse_radiance_size,
    rb"\x59\xa6\x6a\x95": lambda data: struct.unpack_from(">II", data, 4),  # Sun raster
}
