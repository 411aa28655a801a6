"""Long jobs that take up where they were stopped."""

import json
from pathlib import Path
from typing import Any

import yaml

from caffe_nets.data.folder import has_files
from caffe_nets.engine.snapshots import Snapshots
from caffe_nets.errors import UserError
from caffe_nets.files import write_bytes
from caffe_nets.project import NetFiles
from caffe_nets.proto.text import read_solver
from caffe_nets.runs.training import LATEST, train
from caffe_nets.yaml_files import read_yaml


def claim(folder: Path, settings: dict[str, Any]) -> None:
    """Take a new or empty folder, or one that was started with the same settings."""
    file = folder / "settings.yaml"
    plain = json.loads(json.dumps(settings, default=lambda path: str(Path(path).resolve())))
    if not has_files(folder):
        write_bytes(file, yaml.safe_dump(plain, sort_keys=False, allow_unicode=True).encode())
    if not file.is_file() or not isinstance(before := read_yaml(file), dict):
        raise UserError(f"{folder} is not empty. Choose a new folder, so that nothing is overwritten.")
    for name, value in plain.items():
        if before.get(name) != value:
            raise UserError(f"{folder} was started with {name} {before.get(name)}, not {value}. Choose a new folder.")


def train_to_the_end(files: NetFiles) -> None:
    param = read_solver(files.solver)
    if Path(Snapshots(param, files.solver).paths(param.max_iter)[0]).exists():
        return
    if (reached := train(param, files.solver, LATEST).iter) < param.max_iter:
        raise UserError(f"{files.name} was stopped at iteration {reached}. The same command goes on from there.")
