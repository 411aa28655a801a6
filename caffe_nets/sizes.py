"""Amounts of memory, as users write them and as the log shows them."""

import re

from caffe_nets.errors import UserError


def parse_bytes(text: str) -> int:
    """A GB is 10^9 bytes and a GiB 2^30, so "16GB" fits a card that is sold as one of 16 GB."""
    found = re.fullmatch(r"\s*(\d{1,9}(?:\.\d{1,9})?)\s*([MGT])(i?)B?\s*", text, re.IGNORECASE)
    if not found or not float(found[1]):
        raise UserError(f"An amount of memory is written as 16GB, 7.5GiB or 800MB, not '{text}'.")
    return int(float(found[1]) * (1024 if found[3] else 1000) ** (2 + "MGT".index(found[2].upper())))


def show_bytes(count: float) -> str:
    return f"{count / 1e9:.2f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"
