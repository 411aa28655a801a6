"""The counting scores of the RPC benchmark (Wei et al., 2019)."""

from collections.abc import Callable, Sequence

import numpy as np

from caffe_nets.metrics.detection import Judged

USUAL_THRESHOLD = 0.2
_THRESHOLDS = np.arange(1, 100) / 100

Counts = tuple[np.ndarray, np.ndarray]  # predicted and true, as images x classes
Thresholds = float | np.ndarray  # one for all images, or one each


def count_scores(predicted: np.ndarray, true: np.ndarray) -> dict[str, float | None]:
    """Every image counts. A class with no true item is left out of the two means, which are None if all are."""
    errors, present = np.abs(predicted - true), true.any(0)

    def mean_ratio(above: np.ndarray, below: np.ndarray) -> float | None:
        return float(np.mean(above.sum(0)[present] / below.sum(0)[present])) if present.any() else None

    return {
        "cacc": float(np.mean(~errors.any(1))),
        "acd": float(errors.sum() / len(true)),
        "mccd": mean_ratio(errors, true),
        "mciou": mean_ratio(np.minimum(predicted, true), np.maximum(predicted, true)),
    }


def _counter(images: Sequence[Judged], classes: int = 0) -> Callable[[Thresholds], Counts]:
    """Difficult objects are not counted, nor are the detections on them."""
    found = [x.found[x.right | x.wrong] for x in images]
    sides = [x.objects.classes for x in found], [x.true.classes[~x.true.difficult] for x in images]
    owners = [np.repeat(np.arange(len(images)), list(map(len, side))) for side in sides]
    labels, scores = list(map(np.concatenate, sides)), np.concatenate([x.scores for x in found])
    classes = max(classes, *(own.max(initial=0) + 1 for own in labels))

    def table(side: int, kept: np.ndarray | slice) -> np.ndarray:
        cells = owners[side][kept] * classes + labels[side][kept]
        return np.bincount(cells, minlength=len(images) * classes).reshape(-1, classes)

    true = table(1, slice(None))
    return lambda least: (table(0, scores >= np.broadcast_to(least, len(images))[owners[0]]), true)


def counts(images: Sequence[Judged], threshold: Thresholds, classes: int = 0) -> Counts:
    """Of the detections that score at least `threshold`, with room for at least this many classes."""
    return _counter(images, classes)(threshold)


def counting_threshold(images: Sequence[Judged]) -> float:
    """In hundredths: the one with the highest cAcc, then the lowest ACD, and of equals the middle one."""
    if not images:
        return USUAL_THRESHOLD
    errors = (np.abs(np.subtract(*tables)).sum(1) for tables in map(_counter(images), _THRESHOLDS))
    ranks = [(np.count_nonzero(own), own.sum()) for own in errors]
    best = _THRESHOLDS[[rank == min(ranks) for rank in ranks]]
    return float(best[len(best) // 2])


def crossed_thresholds(images: Sequence[Judged], levels: Sequence[str]) -> np.ndarray:
    """For a set with no validation data beside it: each half of the images gets the threshold that suits the other.

    A half is the first or the last images of each level, because RPC has runs of photos of the same items.
    """
    late = np.zeros(len(images), bool)
    for number, level in enumerate(dict.fromkeys(levels)):
        own = np.flatnonzero(np.array(levels) == level)
        late[own[(len(own) + number % 2) // 2 :]] = True
    first, last = (counting_threshold([x for x, at in zip(images, late) if at == side]) for side in (False, True))
    return np.where(late, first, last)
