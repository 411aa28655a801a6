"""Where a generated net's files are, and reading its net.yaml."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from caffe_nets.errors import UserError, nearest
from caffe_nets.files import PathLike
from caffe_nets.yaml_files import read_yaml

FORMAT = 2  # of net.yaml; format 1 has no split_version, and means 1
RECORD, BEST = "_run", "_best.caffemodel"  # what follows a snapshot_prefix
LOG = "train.log"  # in the record


@dataclass(frozen=True)
class NetFiles:
    root: Path
    name: str
    elsewhere: Path | None = None  # the folder of an imported net

    def __post_init__(self) -> None:
        if not self.elsewhere and not re.fullmatch(r"\w[\w.+-]*", self.name):
            raise UserError(f"A net's name is made of letters, digits, '_', '-' and '.', unlike '{self.name}'.")

    @classmethod
    def find(cls, net: PathLike) -> "NetFiles":
        """By name in the current folder, or by the path of the folder that has its net.yaml."""
        if (folder := Path(net)).joinpath("net.yaml").is_file():
            folder = folder.resolve()
            return (
                cls(folder.parent.parent, folder.name)
                if folder.parent.name == "prototxt"
                else cls(Path(), folder.name, folder)
            )
        net, known = str(net), [path.parent.name for path in Path("prototxt").glob("*/net.yaml")]
        if net not in known:
            raise UserError(
                f"There is no prototxt/{net}/net.yaml here. {nearest(net, known) or 'Run make_net.py first.'}"
            )
        return cls(Path(), net)

    @property
    def folder(self) -> Path:
        return self.elsewhere or self.root / "prototxt" / self.name

    train = property(lambda self: self.folder / "train.prototxt")
    test = property(lambda self: self.folder / "test.prototxt")
    deploy = property(lambda self: self.folder / "deploy.prototxt")
    description = property(lambda self: self.folder / "net.yaml")
    imported_weights = property(lambda self: self.folder / "deploy.caffemodel")
    initial_weights = property(lambda self: self.folder / "initial.caffemodel")
    solver = property(lambda self: self.root / "solvers" / f"{self.name}.prototxt")
    runs = property(lambda self: self.root / "runs" / self.name)
    snapshot_prefix = property(lambda self: self.runs / self.name)

    def results(self, kind: str) -> Path:
        return self.runs / f"{self.name}_{kind}"


def names_a_file(name: PathLike) -> bool:
    """Or else a net, by name or by folder. What is neither is taken for a file if it has a suffix."""
    is_net = any(Path(folder, name, "net.yaml").is_file() for folder in (".", "prototxt"))
    return Path(name).is_file() or (not is_net and bool(Path(name).suffix))


def read_options(path: PathLike) -> dict[str, Any]:
    """The options in a net.yaml, or in a YAML file of options alone."""
    content = read_yaml(path) or {}
    if isinstance(content, dict) and "format" in content:
        if (stored_format := content["format"]) not in range(1, FORMAT + 1):
            raise UserError(
                f"{path} is of format {content['format']}; this release reads 1 to {FORMAT}. Upgrade caffe-nets."
            )
        content = content.get("options")
        if stored_format == 1 and isinstance(content, dict):
            content = {"split_version": 1} | content
    if not isinstance(content, dict):
        raise UserError(f"{path} must hold `name: value` lines of options.")
    return content
