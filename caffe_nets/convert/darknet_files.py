"""Reading Darknet's .cfg and .weights files."""

import math
from dataclasses import dataclass, field

import numpy as np

from caffe_nets.data.lists import numbered_lines
from caffe_nets.errors import UserError
from caffe_nets.files import PathLike, read_bytes
from caffe_nets.limits import MAX_CFG_BYTES, MAX_CFG_NUMBER, MAX_CFG_SECTIONS


@dataclass
class Section:
    kind: str
    where: str  # file and line
    values: dict[str, str] = field(default_factory=dict)

    def refuse(self, problem: str) -> UserError:
        return UserError(f"{self.where}: [{self.kind}] {problem}.")

    def numbers(self, key: str) -> list[float]:
        try:
            numbers = [float(part) for part in self.values.get(key, "").split(",") if part]
        except ValueError:
            numbers = [math.nan]
        if not all(abs(number) < 2**31 for number in numbers):
            raise self.refuse(f"{key} must be numbers, not '{self.values[key][:50]}'")
        return numbers

    def integers(self, key: str) -> list[int]:
        return [int(number) for number in self.numbers(key)]

    def integer(self, key: str, default: int | None = None, least: int = 0, most: int = MAX_CFG_NUMBER) -> int:
        value = next(iter(self.integers(key)), None if key in self.values else default)
        if value is None or value < least:
            raise self.refuse(f"needs {key}, of at least {least}")
        if value > most:
            raise self.refuse(f"has {key}={value}, which is over the limit of {most:,}")
        return value


def read_cfg(path: PathLike) -> list[Section]:
    sections: list[Section] = []
    for number, line in numbered_lines(path, None, MAX_CFG_BYTES):
        text = "".join(line.partition("#")[0].partition(";")[0].split())
        if text.startswith("[") and text.endswith("]"):
            sections.append(Section(text[1:-1], f"{path}:{number}"))
        elif "=" in text and sections:
            key, _, value = text.partition("=")
            sections[-1].values.setdefault(key, value)
        elif text:
            raise UserError(f"{path}:{number}: expected [section] or key=value, not '{line[:100]}'.")
    if not sections or sections[0].kind not in ("net", "network") or not 1 < len(sections) <= MAX_CFG_SECTIONS:
        raise UserError(f"{path} is not a Darknet .cfg: [net] must come first, then 1 to {MAX_CFG_SECTIONS:,} layers.")
    return sections


class WeightStream:
    """The floats of a .weights file, which has no names or shapes."""

    def __init__(self, path: PathLike) -> None:
        self.path, data = path, read_bytes(path)
        major, minor = (int.from_bytes(data[at : at + 4], "little") for at in (0, 4))
        start = 20 if 10 * major + minor >= 2 else 16
        if max(major, minor) > 1000 or len(data) <= start or len(data) % 4:
            raise UserError(f"{path} is not a Darknet .weights file, or is cut short.")
        self.values = np.frombuffer(data, "<f4", offset=start)
        self.images_seen = int.from_bytes(data[12:start], "little")  # `darknet partial` sets it to 0

    def take(self, shape: tuple[int, ...], section: Section) -> np.ndarray:
        count = math.prod(shape)
        if count > len(self.values):
            raise UserError(
                f"{self.path} ends inside the layer at {section.where}. It is cut short, or for another .cfg."
            )
        taken, self.values = self.values[:count], self.values[count:]
        if not np.isfinite(taken).all():
            raise UserError(f"{self.path} has values that are not finite, for the layer at {section.where}.")
        return taken.reshape(shape)
