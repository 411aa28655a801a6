"""The collector through which readers report warnings and label errors."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from caffe_nets.errors import UserError
from caffe_nets.files import PathLike

BAD_LABEL = "bad label"
NO_IMAGE = "label without image"
NO_LABEL = "image without label"
NOT_READ = "file not read"
HELD_BACK = "not trained on"
UNUSABLE = "cannot train"


class NoLabelsError(UserError):
    """A directory has no file in a reader's formats, as opposed to an invalid one."""


@dataclass(frozen=True)
class Problem:
    kind: str
    file: str
    message: str
    severity: str = "warning"  # or "error", where training would stop


@dataclass(frozen=True)
class DatasetWarning:
    summary: str  # one line, for the log
    kind: str = ""  # empty for an informational note
    problems: tuple[Problem, ...] = ()  # one per file, for check_data.py


@dataclass(eq=False)
class Diagnostics:
    """The warnings of one read. With an `error_sink`, label errors are recorded instead of raised."""

    warnings: list[DatasetWarning] = field(default_factory=list)
    error_sink: Diagnostics | None = None  # keeps the errors even if the reader later raises

    @classmethod
    def merge(cls, collectors: Iterable[Diagnostics]) -> Diagnostics:
        """Return a new collector with the distinct warnings of `collectors`, in order."""
        return cls(list(dict.fromkeys(warning for collector in collectors for warning in collector.warnings)))

    @property
    def messages(self) -> list[str]:
        return [warning.summary for warning in self.warnings]

    @property
    def problems(self) -> list[Problem]:
        return [problem for warning in self.warnings for problem in warning.problems]

    def add_warning(
        self,
        summary: str,
        kind: str = "",
        files: Iterable[PathLike | tuple[PathLike, str]] = (),
        file_message: str = "",
    ) -> None:
        """Each of `files` is a (path, message) pair, or a path whose message is `file_message` or else `summary`."""
        pairs = (file if isinstance(file, tuple) else (file, file_message or summary) for file in files)
        problems = tuple(Problem(kind, str(file), message) for file, message in pairs)
        self.warnings.append(DatasetWarning(summary, kind, problems))

    def add_excluded(self, reason: str, kind: str, files: Sequence[PathLike]) -> None:
        """Add one warning that `files` are excluded, unless there are none."""
        if files:
            prefix = f"Left out, as {reason}"
            self.add_warning(f"{prefix}: {len(files):,} such as {files[0]}.", kind, files, f"{prefix}.")

    def add_error(self, error: UserError, file: PathLike, kind: str = BAD_LABEL) -> None:
        self.warnings.append(DatasetWarning(str(error), kind, (Problem(kind, str(file), str(error), "error"),)))

    def extend(self, other: Diagnostics) -> None:
        self.warnings += other.warnings

    @contextmanager
    def catch_label_errors(self, file: PathLike) -> Iterator[None]:
        """Wrap the parsing of one label file or row. With an `error_sink`, a UserError ends only this block."""
        try:
            yield
        except UserError as error:
            self.handle_label_error(error, file)

    def handle_label_error(self, error: UserError, file: PathLike) -> None:
        """Raise `error`, or record it if there is an `error_sink`."""
        if self.error_sink is None:
            raise error
        self.add_error(error, file)
        self.error_sink.add_error(error, file)
