"""Comparing what was read with what is written."""

from collections.abc import Hashable, Sequence

Text = Sequence[Hashable]  # characters, words or class numbers


def edit_distance(a: Text, b: Text, substitution: int = 1) -> int:
    """The cost of turning one into the other, at 1 for each insertion and deletion."""
    if a == b:
        return 0
    row = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        above, row = row, [i]
        for j, y in enumerate(b):
            row.append(min(above[j] + substitution * (x != y), above[j + 1] + 1, row[j] + 1))
    return row[-1]


def accuracy(pairs: Sequence[tuple[Text, Text]]) -> float:
    """The share of (read, true) pairs that are wholly right."""
    return sum(read == true for read, true in pairs) / max(len(pairs), 1)


def character_error_rate(pairs: Sequence[tuple[Text, Text]]) -> float:
    """All edits over all true characters."""
    return sum(edit_distance(read, true) for read, true in pairs) / max(sum(len(true) for _, true in pairs), 1)


def word_accuracy(pairs: Sequence[tuple[str, str]]) -> float:
    """The share of the true words that are read exactly and in order."""
    words = [(read.split(), true.split()) for read, true in pairs]
    right = sum((len(read) + len(true) - edit_distance(read, true, substitution=2)) // 2 for read, true in words)
    return right / max(sum(len(true) for _, true in words), 1)
