"""Average precision from a precision-recall curve."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Curve:
    """Points in order of falling score threshold."""

    precision: np.ndarray
    recall: np.ndarray

    @classmethod
    def from_counts(cls, found: np.ndarray, proposed: np.ndarray, total: int) -> "Curve":
        return cls(found / np.maximum(proposed, 1), found / max(total, 1))

    @classmethod
    def from_ranked(cls, right: np.ndarray, total: int) -> "Curve":
        """From whether each detection is right, best first."""
        return cls.from_counts(right.astype(int).cumsum(), np.arange(1, len(right) + 1), total)

    def envelope_area(self) -> float:
        """Each gain in recall times the best precision at that recall or more (VOC 2010, WIDER FACE)."""
        return float(np.diff(self.recall, prepend=0) @ np.maximum.accumulate(self.precision[::-1])[::-1])

    def plain_area(self) -> float:
        return float(np.diff(self.recall, prepend=0) @ self.precision)

    def eleven_point(self) -> float:
        """VOC 2007."""
        return float(np.mean([self.precision[self.recall >= r / 10].max(initial=0) for r in range(11)]))
