"""Reading and writing files, with errors that name them and no half-written results."""

import glob
import hashlib
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from caffe_nets.errors import UserError
from caffe_nets.limits import (
    MAX_FILE_BYTES,
)

PathLike = str | os.PathLike[str]


def several(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    """Where a program may give one path or a list."""
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else list(map(Path, paths))


def is_file(path: PathLike) -> bool:
    """Also for a name out of a user's list, which may be longer than any path."""
    return os.path.isfile(path)  # noqa: PTH113


def get_cache_directory() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "caffe-nets")  # noqa: PTH111


def read_bytes(path: PathLike, limit: int = MAX_FILE_BYTES) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 - Path doubles the time for a label file
            if (size := os.fstat(file.fileno()).st_size) > limit:
                raise UserError(f"{path}: {size:,} bytes is over the limit of {limit:,} for this kind of file.")
            return file.readall()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError:
        raise UserError(f"Cannot read {str(path)[:200]!r}: no file can have that name.") from None


def decode_text(data: bytes, origin: PathLike, errors: str = "strict") -> str:
    try:
        return data.decode("utf-8-sig", errors).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UserError(f"{origin}:{line}: not UTF-8 text. If it is text, save it as UTF-8.") from None


def read_text(path: PathLike, limit: int = MAX_FILE_BYTES, errors: str = "strict") -> str:
    return decode_text(read_bytes(path, limit), path, errors)


def escape_unprintable(text: str) -> str:
    """Replace surrogates, which stand for the non-UTF-8 bytes of a file name, and control characters but newline."""

    def escape_character(match: re.Match[str]) -> str:
        code = ord(match[0])
        return f"\\x{code & 0xFF:02x}" if code < 0x100 or 0xDC80 <= code <= 0xDCFF else f"\\u{code:04x}"

    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f\ud800-\udfff\ufffe\uffff]", escape_character, text)


def is_hidden(name: str) -> bool:
    """True for .DS_Store, ._* and the like."""
    return name.startswith(".")


def free_name(wanted: PathLike) -> Path:
    """That path, or if it is taken the first of NAME_2, NAME_3 and so on that is not."""
    path = Path(wanted)
    names = (path.with_stem(path.stem + f"_{n}" * (n > 1)) for n in count(1))
    return next(name for name in names if not os.path.lexists(name))


def _scratch(target: Path) -> Path:
    return target.with_name(f".{target.name}.{os.getpid()}.partial")


def remove_abandoned(folder: Path, prefix: str) -> None:
    """The scratch files that killed processes left while they wrote a file whose name starts so."""
    import psutil

    for path in folder.glob(f".{glob.escape(prefix)}*.partial"):
        if (writer := path.stem.rpartition(".")[2]).isdecimal() and not psutil.pid_exists(int(writer)):
            path.unlink(missing_ok=True)


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that takes the name `path` only once it is complete and on disk."""
    target = Path(path)
    scratch = _scratch(target)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from None


@contextmanager
def atomic_folder(path: PathLike) -> Iterator[Path]:
    """Yield a scratch folder that takes the name `path`, which must be free, only once it is complete."""
    if Path(path).exists():
        raise UserError(f"{path} already exists. Remove it, or choose another name.")
    scratch = _scratch(Path(path))
    try:
        scratch.mkdir(parents=True)
        yield scratch
        scratch.rename(path)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def write_bytes(path: PathLike, data: bytes) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(data)


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]
