"""Telling pairs of one person from pairs of two: LFW's accuracy, the ROC, and true accepts at fixed false accepts."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from caffe_nets.errors import UserError

FALSE_ACCEPT_RATES = (0.1, 0.01, 0.001)


def unit(embeddings: np.ndarray) -> np.ndarray:
    if not np.isfinite(embeddings).all():
        raise UserError("The net's embeddings are not finite numbers. Its weights are damaged, or training diverged.")
    rows = embeddings.reshape(len(embeddings), -1)
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-12))


def accepted(similarity: np.ndarray, same: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Falling thresholds between all the similarities, and how many matched and mismatched pairs are above each."""
    values = np.unique(similarity)[::-1].astype(float)
    thresholds = np.hstack([values[0] + 1e-6, (values[:-1] + values[1:]) / 2, values[-1] - 1e-6])
    true, false = (kind.sum() - np.searchsorted(np.sort(similarity[kind]), thresholds) for kind in (same, ~same))
    return thresholds, true, false


def best_threshold(similarity: np.ndarray, same: np.ndarray) -> float:
    thresholds, true, false = accepted(similarity, same)
    return float(thresholds[np.argmax(true * false[-1] - false * true[-1])])


@dataclass(frozen=True)
class Verification:
    places: np.ndarray  # of each pair's first photo in the trial
    similarity: np.ndarray
    same: np.ndarray
    folds: np.ndarray

    @classmethod
    def of(cls, embeddings: np.ndarray, marks: np.ndarray) -> Self:
        """Given rising rows of `Trial.marks`, of which some may be missing. Only whole pairs count."""
        place, person, _, fold = marks.T
        first = np.flatnonzero((place[:-1] % 2 == 0) & (np.diff(place) == 1))
        same, rows = person[first] == person[first + 1], unit(embeddings)
        if len(set(same)) < 2 or len(set(fold[first])) < 2:
            raise UserError("Too few photos can be used: scoring takes matched and mismatched pairs, in two folds.")
        return cls(place[first], np.einsum("ij,ij->i", rows[first], rows[first + 1]), same, fold[first])

    def fold_accuracies(self) -> list[float]:
        """Each at the threshold that is best for the other folds. Both kinds of pair weigh the same, as in LFW."""
        accuracies = []
        for own in (self.folds == fold for fold in np.unique(self.folds)):
            threshold = best_threshold(self.similarity[~own], self.same[~own])
            right, same = (self.similarity[own] >= threshold) == self.same[own], self.same[own]
            accuracies.append(float(np.mean([right[same == kind].mean() for kind in set(same)])))
        return accuracies

    def roc(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Thresholds, with the rates of true and of false accepts."""
        thresholds, true, false = accepted(self.similarity, self.same)
        return thresholds, true / true[-1], false / false[-1]

    def scores(self) -> dict[str, Any]:
        """A rate of false accepts that is less than one pair is not measured."""
        accuracies, (thresholds, true, false) = self.fold_accuracies(), self.roc()
        mismatched = int((~self.same).sum())
        at = {rate: np.flatnonzero(false <= rate)[-1] for rate in FALSE_ACCEPT_RATES if rate * mismatched >= 1}
        return {
            "accuracy": float(np.mean(accuracies)),
            "standard_error": float(np.std(accuracies, ddof=1) / np.sqrt(len(accuracies))),
            "auc": float(np.diff(false) @ (true[:-1] + true[1:]) / 2),
            "tar_at_far": {str(rate): float(true[index]) for rate, index in at.items()},
            "threshold": best_threshold(self.similarity, self.same),
            "threshold_at_far": {str(rate): float(thresholds[index]) for rate, index in at.items()},
            "folds": accuracies,
            "matched": int(self.same.sum()),
            "mismatched": mismatched,
        }
