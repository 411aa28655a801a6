"""Decoding label files. A byte-order mark or an XML declaration states the encoding; nothing is detected."""

import codecs
import re
from xml.etree import ElementTree

from caffe_nets.errors import UserError
from caffe_nets.files import PathLike, read_bytes
from caffe_nets.limits import MAX_FILE_BYTES

_BYTE_ORDER_MARKS = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
_XML_DECLARATION = re.compile(rb"""\s*<\?xml[^>]*\sencoding\s*=\s*["']([\w.-]+)["']""")
_HEAD_BYTES = 2**16


def validate_encoding(name: str, origin: PathLike = "--encoding") -> None:
    try:
        b"a\0".decode(name or "utf-8", "ignore")
    except (LookupError, ValueError):
        raise UserError(f"{origin}: '{name}' is not a text encoding. Examples are gbk, shift_jis and cp1252.") from None


def read_label_text(path: PathLike, encoding: str, limit: int = MAX_FILE_BYTES, errors: str = "strict") -> str:
    """Return the text with LF line ends. `encoding` applies if there is no byte-order mark; empty means UTF-8."""
    return _decode(read_bytes(path, limit), path, encoding, errors=errors)


def read_label_head(path: PathLike, encoding: str) -> str:
    """Return the start of a file, to test for a format's ASCII keywords. It is empty if the file cannot be read."""
    try:
        with open(path, "rb") as file:  # noqa: PTH123
            return _decode(file.read(_HEAD_BYTES), path, encoding, errors="replace")
    except OSError:
        return ""


def read_xml(path: PathLike, encoding: str, limit: int = MAX_FILE_BYTES) -> ElementTree.Element:
    """Return the root element. `encoding` applies if there is neither a byte-order mark nor a declared encoding."""
    data = read_bytes(path, limit)
    declared = match[1].decode() if (match := _XML_DECLARATION.match(data)) else ""
    validate_encoding(declared, path)
    text = _decode(data, path, encoding, declared)
    if "<!ENTITY" in text:  # a few can expand to gigabytes, and no labelling tool writes them
        raise UserError(f"{path} defines XML entities, which are not read. Remove its <!DOCTYPE>.")
    try:
        return ElementTree.fromstring(text.lstrip())
    except (ElementTree.ParseError, ValueError) as error:
        raise UserError(f"{path} is not valid XML: {error}.") from None


def _decode(data: bytes, path: PathLike, encoding: str, declared: str = "", errors: str = "strict") -> str:
    stated = _BYTE_ORDER_MARKS.get(data[:3]) or _BYTE_ORDER_MARKS.get(data[:2]) or declared
    codec = stated or encoding or "UTF-8"
    try:
        return data.decode(codec, errors).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeError as error:
        line_number = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        remedy = (
            "Its byte-order mark or XML declaration states that encoding; correct that, or save the file as UTF-8."
            if stated
            else "Name its encoding with --encoding, such as --encoding gbk, or save it as UTF-8."
        )
        raise UserError(f"{path}:{line_number}: not {codec} text. {remedy}") from None
