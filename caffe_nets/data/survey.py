"""Looking at a data set's images and videos, all of them or a sample, for what its labels cannot show."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import numpy as np

from caffe_nets.data.diagnostics import Diagnostics
from caffe_nets.data.images import BadImageError
from caffe_nets.data.loader import default_workers
from caffe_nets.data.sample import Objects
from caffe_nets.errors import UserError
from caffe_nets.log import progress

UNREADABLE, TRUNCATED, MISSTATED = "unreadable", "truncated", "other size than stated"
BAD_EXIF, CLIPPED, OUTSIDE = "damaged EXIF", "box partly outside", "box wholly outside"

FRACTIONS, DARK = "boxes in fractions", "nearly black"
_SUMMARIES = {
    UNREADABLE: "cannot be read and are skipped",
    TRUNCATED: "are cut short",
    MISSTATED: "are not of the size that their labels state",
    BAD_EXIF: "have an invalid EXIF orientation",
    CLIPPED: "have boxes that reach outside them",
    OUTSIDE: "have boxes that lie wholly outside them",
    DARK: "are nearly black",
    FRACTIONS: "have boxes that look like fractions, where pixels are needed",
}
_CHUNK = 8


@dataclass
class Look:
    """What one image or video turned out to be."""

    size: tuple[int, int] | None = None  # upright; None if it cannot be read
    objects: Objects = field(default_factory=lambda: Objects.of([]))  # in pixels, cut to the image
    thumbnail: np.ndarray | None = None
    faults: list[tuple[str, Path, str]] = field(default_factory=list)  # the kind, the file and a message
    labels: Sequence[str] = ()  # the classes, where only decoding shows them
    errors: Diagnostics = field(default_factory=Diagnostics)  # what training would stop at


class Source(Protocol):
    @property
    def path(self) -> Path: ...

    def look(self) -> Look: ...

    def first_bytes(self, count: int) -> bytes: ...


def survey(sources: Sequence[Source], count: int = 0, unit: str = "images") -> tuple[dict[int, Look], Diagnostics]:
    """The looks by place, of all or of about `count` spread through the set, and a warning for each kind of fault."""
    places, looks = range(0, len(sources), len(sources) // count + 1 if count else 1), dict[int, Look]()
    chunks = (places[at : at + _CHUNK] for at in range(0, len(places), _CHUNK))
    with ThreadPoolExecutor(default_workers() or 1) as pool, progress(len(places), "file") as bar:
        for seen in pool.map(lambda chunk: {place: _look(sources[place]) for place in chunk}, chunks):
            looks |= seen
            bar.update(len(seen))
    faults = defaultdict(list)
    for kind, file, message in (fault for look in looks.values() for fault in look.faults):
        faults[kind].append((file, message))
    among = f"{len(looks):,} {'sampled ' * (len(looks) < len(sources))}{unit}"
    diagnostics = Diagnostics()
    for kind, files in faults.items():
        diagnostics.add_warning(f"{len(files):,} of {among} {_SUMMARIES[kind]}, such as {files[0][0]}.", kind, files)
    return looks, diagnostics


def _look(source: Source) -> Look:
    try:
        return source.look()
    except BadImageError as error:
        return Look(faults=[(UNREADABLE, source.path, f"{error} It is skipped.")])
    except UserError as error:
        look = Look()
        look.errors.add_error(error, source.path, UNREADABLE)
        return look
