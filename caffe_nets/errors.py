"""The errors that users can cause, and help in wording them."""

import difflib
from collections.abc import Iterable


class UserError(RuntimeError):
    """A mistake in the user's files or arguments. Commands print the message alone."""


class LayerError(UserError):
    """A mistake in one layer. The net adds the file and the layer's name."""


def nearest(name: str, known: Iterable[str]) -> str:
    """A sentence that suggests the closest known name, or lists them when none is close."""
    by_lower = {candidate.lower(): candidate for candidate in known}
    if close := difflib.get_close_matches(name.lower(), by_lower, n=1, cutoff=0.5):
        return f"Did you mean '{by_lower[close[0]]}'?"
    names = sorted(by_lower.values())
    return f"Known: {', '.join(names[:100])}{', ...' * (len(names) > 100)}." if names else ""


def require(condition: object, message: str) -> None:
    """Refuse a layer's options or bottoms."""
    if not condition:
        raise LayerError(message)
