"""Class names that are probably one class, spelt in two ways."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from itertools import combinations

_LONG_WORD = 6  # letters; two shorter words may well differ by one, as boat and goat do
_RARE = 10  # times rarer than its neighbour, such a word is a slip all the same


def _words(name: str) -> tuple[str, ...]:
    plain = unicodedata.normalize("NFKC", name).casefold()
    return tuple(word for word in re.split(r"[\s_./-]+", plain) if word)


def alike(counts: Mapping[str, int], slips: bool = True) -> list[tuple[str, str]]:
    """Each rarer name with its commoner twin: the same but for case and marks, or with `slips` but for one letter."""
    near: dict[object, list[str]] = defaultdict(list)
    for name in sorted(counts, key=lambda name: -counts[name]):
        near["".join(words := _words(name))].append(name)
        # Words that are one slip apart are the same once each may lose a letter.
        for at, word in enumerate(words if slips else ()):
            if word.isalpha() and 3 <= len(word) <= 30:
                for rest in {word, *(word[:cut] + word[cut + 1 :] for cut in range(len(word)))}:
                    near[words[:at], rest, words[at + 1 :]].append(name)
    twins: dict[str, str] = {}
    for key, names in near.items():
        for common, rare in combinations(names[:30], 2):
            if isinstance(key, str) or _is_slip(_words(common), _words(rare), counts[common] >= _RARE * counts[rare]):
                twins.setdefault(rare, common)
    return list(twins.items())


def _is_slip(first: tuple[str, ...], second: tuple[str, ...], rare: bool) -> bool:
    a, b = next(((a, b) for a, b in zip(first, second) if a != b), ("", ""))
    plural, swapped = f"{a}s" == b or f"{b}s" == a, sorted(a) == sorted(b)
    one_letter = len(a) != len(b) or sum(x != y for x, y in zip(a, b)) == 1
    return plural or swapped or (one_letter and (min(len(a), len(b)) >= _LONG_WORD or (rare and len(a) > 3)))
