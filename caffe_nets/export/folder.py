"""Putting an export into its folder, where it replaces nothing but an earlier export that nobody has changed."""

import fcntl
import json
import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from caffe_nets.errors import UserError
from caffe_nets.files import atomic, checksum, read_bytes

_LINE_WIDTH = 110


def _text(value: Any, indent: str = "") -> str:
    """JSON, with whatever is short or flat on one line."""
    # A surrogate from a non-UTF-8 file name becomes a JSON escape.
    short = json.dumps(value, ensure_ascii=False, default=str).encode(errors="backslashreplace").decode()
    inner = indent + "  "
    if len(short) <= _LINE_WIDTH - len(indent) or not isinstance(value, dict | list):
        return short
    if isinstance(value, dict):
        lines = [f"{inner}{_text(str(key))}: {_text(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if len(short) < 16 * len(value):
        return short
    return "[\n" + ",\n".join(inner + _text(item, inner) for item in value) + f"\n{indent}]"


def _own_checksum(description: dict[str, Any]) -> str:
    return checksum(_text({key: value for key, value in description.items() if key != "checksum"}).encode())


@dataclass(frozen=True)
class Folder:
    path: Path
    stem: str  # of the description and of the folder of reference files
    models: Sequence[str]  # the last is the one that a user opens first
    sources: Sequence[Path]

    @property
    def description(self) -> str:
        return f"{self.stem}.json"

    def reference(self, name: str) -> str:
        return f"{self.stem}_reference/{name}"

    def replaceable(self, names: Sequence[str] = ()) -> list[Path]:
        """The files of an earlier export, the last model first. Refuses if any other file is in the way."""
        if self.path.exists() and not self.path.is_dir():
            raise UserError(f"{self.path} is a file. --out names a folder.")
        listed, own = self._listed(), []
        for name in dict.fromkeys([*self.models[::-1], *(listed or ()), *names, self.description]):
            if not os.path.lexists(path := self.path / name):
                continue
            if path.exists() and any(source.exists() and path.samefile(source) for source in self.sources):
                raise UserError(f"{path} is what is being exported. Choose another --out.")
            if name == self.description and listed is not None:
                continue
            if not (listed and path.is_file() and listed.get(name) == checksum(read_bytes(path))):
                raise UserError(f"{path} is not from an export, or was changed since. Move it, or use another --out.")
            own.append(path)
        return own

    def _listed(self) -> dict[str, str] | None:
        """The checksums in the description that is there, if it is as it was written."""
        with suppress(UserError, ValueError, TypeError, KeyError, AttributeError, RecursionError):
            content = json.loads(read_bytes(self.path / self.description))
            if content["checksum"] == _own_checksum(content):
                files = content["files"].items()
                return {n: c for n, c in files if n in self.models or n == self.reference(Path(n).name)}
        return None

    def write(self, files: dict[str, bytes], description: dict[str, Any]) -> dict[str, Any]:
        """Returns the description as written. Stopped at any point, the folder never has files of two exports.

        The new files are complete on disk before the old ones go. The last model is the first to go and the last to
        come, so where it is, the rest is too.
        """
        description = json.loads(_text(description | {"files": {name: checksum(data) for name, data in files.items()}}))
        description["checksum"] = _own_checksum(description)
        files = {self.models[-1]: b""} | files | {self.description: f"{_text(description)}\n".encode()}
        self.path.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:  # it ends in reverse order
            stack.callback(os.close, lock := os.open(self.path, os.O_RDONLY))
            fcntl.flock(lock, fcntl.LOCK_EX)
            earlier = self.replaceable(list(files))
            for name, data in files.items():
                stack.enter_context(atomic(self.path / name)).write_bytes(data)
            for path in earlier:
                path.unlink()
        return description
