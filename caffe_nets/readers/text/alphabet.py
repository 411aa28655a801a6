"""Text as class numbers. A character is one Unicode code point, in composed form."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import pairwise

from caffe_nets.errors import UserError
from caffe_nets.files import PathLike


def tidied(text: str) -> str:
    """As a reader can see it: accents composed, and one space for each run of white space or control codes."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", unicodedata.normalize("NFC", text)).split())


def steps_needed(text: str) -> int:
    """By CTC, which puts a blank between equal neighbours."""
    return len(text) + sum(a == b for a, b in pairwise(text))


def check_known(alphabet: str, texts: Iterable[tuple[str, PathLike]]) -> None:
    """`texts` are those to train on, each with its image."""
    known = set(alphabet)
    if unknown := {character: path for text, path in texts for character in text if character not in known}:
        listed = ", ".join(f"{character!r} in {path}" for character, path in list(unknown.items())[:10])
        raise UserError(
            f"The data has {len(unknown):,} characters that the alphabet does not: {listed}. Add them to the option "
            "`alphabet`, or leave it out, and generate the net again."
        )


class Alphabet:
    def __init__(self, characters: str) -> None:
        self.characters = characters
        self._numbers = {character: number for number, character in enumerate(characters)}

    def encode(self, text: str) -> list[int]:
        """A character that it lacks gets a number beyond the blank's, which no reading has."""
        return [self._numbers.get(character, len(self.characters) + 1) for character in text]

    def decode(self, numbers: Iterable[int]) -> str:
        return "".join(self.characters[number] for number in numbers)
