"""Scores of one answer per item."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def class_scores(found: np.ndarray, true: np.ndarray, names: Sequence[str]) -> dict[str, Any]:
    """`majority` is the accuracy of always giving the commonest class. The confusion matrix has a row per true one."""
    confusion = np.zeros((len(names), len(names)), int)
    np.add.at(confusion, (true.astype(int), found.astype(int)), 1)
    counts = confusion.sum(1).tolist()
    recalls = {name: right / n for name, right, n in zip(names, confusion.diagonal().tolist(), counts) if n}
    return {
        "accuracy": int(confusion.trace()) / len(true),
        "majority": max(counts) / len(true),
        "mean_class_accuracy": sum(recalls.values()) / len(recalls),
        "classes": recalls,
        "confusion": confusion.tolist(),
        "count": len(true),
    }
