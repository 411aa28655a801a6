"""Images and boxes that a data set has more than once."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from caffe_nets.checking.contents import Item
from caffe_nets.data.copies import copies
from caffe_nets.data.diagnostics import Diagnostics
from caffe_nets.data.survey import Look

DUPLICATE, LEAK, LOOK_ALIKE, BOX_TWICE = "duplicate", "in two splits", "alike in two splits", "duplicate box"

Placed = Sequence[tuple[str, Item]]  # each with its split, the training split's first

_LEAST_CORRELATION = 0.998  # of two thumbnails
_LEAST_CONTRAST = 8  # grey levels of deviation; blank pages all look alike
_MOST_PAIRS = 2 * 10**9  # that are compared, which takes about a minute
_BLOCK = 2**24  # pairs at a time


def repeats(placed: Placed, looks: Mapping[int, Look], unit: str, diagnostics: Diagnostics) -> None:
    """Files with the same bytes. Each is named beside the first of them."""
    readable = (at for at in range(len(placed)) if at not in looks or looks[at].size)
    leaks, duplicates = [], []
    for first, *others in copies(readable, lambda at, count: placed[at][1].source.first_bytes(count)):
        home, original = placed[first]
        for split, item in (placed[at] for at in others):
            same = f"It has the same bytes as {original.source.path}"
            same += " (though other labels)" * (sorted(item.labels) != sorted(original.labels))
            if home == "train" != split:
                leaks.append((item.source.path, f"{same}, which is trained on. That flatters the {split} score."))
            else:
                duplicates.append((item.source.path, f"{same}."))
    found = (
        (LEAK, leaks, f"held-out {unit} are copies of training ones"),
        (DUPLICATE, duplicates, f"{unit} are copies of others"),
    )
    for kind, files, description in found:
        if files:
            diagnostics.add_warning(f"{len(files):,} {description}, such as {files[0][0]}.", kind, files)


def look_alikes(placed: Placed, looks: Mapping[int, Look], diagnostics: Diagnostics) -> None:
    """Held-out images that are a training image saved again or resized, or the next frame of its video."""
    greys = {at: look.thumbnail.mean(2).ravel() for at, look in looks.items() if look.thumbnail is not None}
    usable = [at for at, grey in greys.items() if grey.std() >= _LEAST_CONTRAST]
    train, held = ([at for at in usable if (placed[at][0] == "train") == side] for side in (True, False))
    if len(train) * len(held) > _MOST_PAIRS:
        diagnostics.add_warning("The set is too large to be searched for similar images; exact copies are found.")
        return
    found = []
    for at, twin in _nearest(greys, held, train) if train else ():
        source, original = placed[at][1].source, placed[twin][1].source
        if source.first_bytes(-1) != original.first_bytes(-1):
            found.append((source.path, f"It looks the same as {original.path}, which is trained on."))
    if found:
        summary = f"{len(found):,} held-out images look like training ones, such as {found[0][0]}."
        diagnostics.add_warning(summary, LOOK_ALIKE, found)


def _nearest(greys: Mapping[int, np.ndarray], held: list[int], train: list[int]) -> Iterator[tuple[int, int]]:
    def unit_rows(places: list[int]) -> np.ndarray:
        rows = np.array([greys[at] - greys[at].mean() for at in places], np.float32)
        return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))

    learned, step = unit_rows(train), _BLOCK // len(train) + 1
    for places in (held[start : start + step] for start in range(0, len(held), step)):
        correlations = unit_rows(places) @ learned.T
        for at, best, correlation in zip(places, correlations.argmax(1), correlations.max(1)):
            if correlation >= _LEAST_CORRELATION:
                yield at, train[best]


def repeated_boxes(placed: Placed, looks: Mapping[int, Look], diagnostics: Diagnostics) -> None:
    found = []
    for at, objects in ((at, look.objects) for at, look in looks.items() if len(look.objects) > 1):
        if extra := len(objects) - len(set(zip(objects.classes.tolist(), map(bytes, objects.boxes.copy())))):
            found.append((placed[at][1].labelled_in, f"Boxes that repeat another exactly: {extra:,}."))
    if found:
        diagnostics.add_warning(f"{len(found):,} images have a box twice, such as {found[0][0]}.", BOX_TWICE, found)
