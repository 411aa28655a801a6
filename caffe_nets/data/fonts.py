"""Finding fonts that have the characters to be drawn."""

import functools
import re
from collections.abc import Sequence
from pathlib import Path

from caffe_nets.errors import UserError

_MOST = 6  # fonts that are taken from the system
_UNLIKE_SIGNS = re.compile("serif|song|sun|ming|kai|thin|light|unifont", re.IGNORECASE)


def bundled(name: str) -> str:
    """One of the DejaVu fonts that come with matplotlib, and so are the same on every machine."""
    import matplotlib  # slow to import, and every net imports this module

    return str(Path(matplotlib.get_data_path(), "fonts", "ttf", f"{name}.ttf"))


@functools.cache
def system_fonts() -> list[str]:
    from matplotlib.font_manager import findSystemFonts

    return sorted(findSystemFonts())


@functools.lru_cache(maxsize=2**16)
def _has(font: str, character: str) -> bool:
    from matplotlib.ft2font import FT2Font

    try:
        face = FT2Font(font)
    except (OSError, RuntimeError):
        return False
    return face.scalable and face.get_char_index(ord(character)) != 0


def covers(font: str, text: str) -> bool:
    return all(_has(font, character) for character in text)


def check_font(font: str, text: str = " ") -> str:
    if not Path(font).is_file():
        raise UserError(f"There is no font file {font}.")
    if lacking := [character for character in text if not _has(font, character)]:
        raise UserError(f"{font} is not a TrueType or OpenType font with the character '{lacking[0]}'.")
    return font


def fonts_for(text: str, given: Sequence[str] = ()) -> list[str]:
    """Those given, which must have every character; or else such fonts of the system, plain ones if there are any."""
    if given:
        return [check_font(font, text) for font in given]
    found = [font for font in system_fonts() if covers(font, text) and "lastresort" not in font.lower()]
    return ([font for font in found if not _UNLIKE_SIGNS.search(Path(font).name)] or found)[:_MOST]
