"""Writing a command's output files without replacing any file that caffe-nets did not write, or that was edited since.

Each output directory has a hidden, append-only manifest with one line per written file: a digest of its name and a
digest of its content. The line is appended before the file gets its name, so a kill leaves no unlisted output.

Where a function is given `root`, the manifest is in that ancestor directory. That keeps it out of a tree whose every
file another program parses.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from caffe_nets.errors import UserError
from caffe_nets.files import PathLike, atomic, checksum

MANIFEST_NAME = ".caffe-nets-outputs"

# By manifest path: its version, and its content digests by name digest. Writing N files reads the manifest once.
_manifest_cache: dict[Path, tuple[tuple[int, int, int], dict[str, set[str]]]] = {}


def _get_version(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_mtime_ns


def _get_manifest_path(path: Path, root: Path | None) -> Path:
    return (root or path.parent).absolute() / MANIFEST_NAME


def _hash_name(path: Path, root: Path | None) -> str:
    return checksum(os.fsencode(path.relative_to(root) if root else path.name))


def _hash_content(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _get_listed_digests(path: Path, root: Path | None) -> set[str]:
    """Return the digests of every content that was written to `path`."""
    manifest = _get_manifest_path(path, root)
    try:
        version = _get_version(manifest.stat())
        if manifest not in _manifest_cache or _manifest_cache[manifest][0] != version:
            digests: dict[str, set[str]] = {}
            for line in manifest.read_text(encoding="ascii", errors="replace").splitlines():
                name_digest, _, content_digest = line.partition(" ")
                digests.setdefault(name_digest, set()).add(content_digest)
            _manifest_cache[manifest] = version, digests
    except OSError:
        return set()
    return _manifest_cache[manifest][1].get(_hash_name(path, root), set())


def _append_to_manifest(path: Path, content_digest: str, root: Path | None) -> None:
    if content_digest in _get_listed_digests(path, root):
        return
    manifest = _get_manifest_path(path, root)
    line = f"\n{_hash_name(path, root)} {content_digest}".encode()  # the leading newline ends a truncated last line
    with manifest.open("ab") as file:
        file.write(line)
    if manifest in _manifest_cache:
        (_, cached_size, _), digests = _manifest_cache[manifest]
        if (status := manifest.stat()).st_size == cached_size + len(line):  # no other process appended
            digests.setdefault(_hash_name(path, root), set()).add(content_digest)
            _manifest_cache[manifest] = _get_version(status), digests


def is_unmodified_output(path: Path, root: Path | None = None) -> bool:
    """Return whether `path` is a regular file with content that caffe-nets wrote under that name."""
    with suppress(OSError):
        digests = _get_listed_digests(path, root)
        return bool(digests) and path.is_file() and not path.is_symlink() and _hash_content(path) in digests
    return False


def is_unlisted_file(path: Path, root: Path | None = None) -> bool:
    """Return whether `path` is a regular file whose name is not in the manifest."""
    return os.path.isfile(path) and not path.is_symlink() and not _get_listed_digests(path, root)  # noqa: PTH113


def require_replaceable(*paths: PathLike, root: Path | None = None) -> None:
    """Raise UserError unless each of `paths` is absent or an unmodified output."""
    for path in map(Path, paths):
        if os.path.lexists(path) and not is_unmodified_output(path, root):
            reason = "was modified after it was written" if _get_listed_digests(path, root) else "is not a known output"
            raise UserError(f"{path} exists and {reason}, so it is not replaced. Move it, or choose another --out.")


def register_legacy_outputs(paths: Iterable[Path], root: Path | None = None) -> None:
    """List those of `paths` that the manifest does not name. The caller has identified them as release 0.2's output."""
    for path in (path for path in paths if is_unlisted_file(path, root)):
        with suppress(OSError):  # the write that follows reports an unwritable directory
            _append_to_manifest(path, _hash_content(path), root)


@contextmanager
def atomic_output(path: PathLike, force: bool = False, root: Path | None = None) -> Iterator[Path]:
    """As `files.atomic`, but raise UserError if `path` is not replaceable and `force` is false."""
    if not force:
        require_replaceable(path, root=root)
    with atomic(path) as temporary_path:
        yield temporary_path
        _append_to_manifest(Path(path), _hash_content(temporary_path), root)


def write_output(path: PathLike, data: bytes, root: Path | None = None) -> None:
    with atomic_output(path, root=root) as temporary_path:
        temporary_path.write_bytes(data)


def remove_output(path: Path, root: Path | None = None) -> None:
    """Delete `path` if it is an unmodified output. Any other file stays."""
    if is_unmodified_output(path, root):
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise UserError(f"Cannot remove {path}: {error.strerror}.") from None
