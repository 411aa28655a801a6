"""The log, in glog's format, which Caffe's log parsers expect."""

import logging
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from tqdm import tqdm

log = logging.getLogger("caffe_nets")

GLOG_LEVELS = (logging.INFO, logging.WARNING, logging.ERROR, logging.CRITICAL)


class _ProgressBar(tqdm):
    """tqdm's default lock is also a multiprocessing semaphore, which starts a tracker process that outlives a kill."""

    _lock = threading.RLock()


class GlogFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = f"{datetime.fromtimestamp(record.created):%m%d %H:%M:%S.%f}"
        place = f"{record.filename}:{record.lineno}"
        return f"{record.levelname[0]}{time} {record.process:5d} {place}] {record.getMessage()}"


class _Console(logging.Handler):
    """Writes to standard error as it is at the time, above any progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        # Ctrl-C also ends a `tee` that we write to, and a hang-up the terminal. The snapshot must still be saved.
        with suppress(OSError):
            if sys.stderr.isatty():
                _ProgressBar.write(self.format(record), file=sys.stderr)
            else:
                print(self.format(record), file=sys.stderr, flush=True)


def set_glog_level(level: int) -> None:
    """0 shows everything, 1 warnings, 2 errors."""
    for handler in _glog_handlers:
        handler.setLevel(GLOG_LEVELS[min(max(level, 0), 3)])


@contextmanager
def listening(handler: logging.Handler) -> Iterator[None]:
    """It hears everything, whatever the level."""
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)


_console = _Console()
_console.setFormatter(GlogFormatter())
_glog_handlers: list[logging.Handler] = [_console]
log.addHandler(_console)
log.setLevel(logging.INFO)
log.propagate = False
_level = os.environ.get("GLOG_minloglevel", "")
set_glog_level(int(_level) if _level.isdigit() else 0)


def progress(total: int | None, unit: str, done: int = 0, shown: bool = True) -> tqdm:
    """A bar with the time left, shown only on a terminal."""
    hidden = None if shown else True
    return _ProgressBar(
        total=total, initial=done, unit=unit, disable=hidden, leave=False, dynamic_ncols=True, smoothing=0.05
    )


def log_to_folder(folder: str) -> None:
    """Also write the log to a new file, with the link caffe.INFO to it, as glog does."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    name = f"caffe.log.INFO.{datetime.now():%Y%m%d-%H%M%S}.{os.getpid()}"
    handler = logging.FileHandler(Path(folder, name), encoding="utf-8", errors="backslashreplace")
    handler.setFormatter(GlogFormatter())
    handler.setLevel(_console.level)
    _glog_handlers.append(handler)
    log.addHandler(handler)
    link = Path(folder, "caffe.INFO")
    with suppress(OSError):  # the link is a convenience, and a real file of that name is left alone
        if link.is_symlink():
            link.unlink()
        link.symlink_to(name)
