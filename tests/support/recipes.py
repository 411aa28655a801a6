"""The options with which the registry-wide tests generate each net. recipes/NAME.yaml overrides the defaults."""

from pathlib import Path

import yaml

from caffe_nets.builders import builders, make_net
from support.tools import REPOSITORY


def recipe(name, kind):
    path = REPOSITORY / "tests/nets/recipes" / f"{name}.yaml"
    return yaml.safe_load(path.read_text()).get(kind, {}) if path.exists() else {}


def tiny_net(name, **options):
    """Generated, with its synthetic data, at a size that trains in a moment."""
    side = max(builders[name].task.options_type.size_multiple, 64)
    usual = {"count": 8, "size": f"{2 * side}x{side}", "batch": 2, "iters": 2, "pretrained": False}
    options = usual | recipe(name, "tiny") | options
    count = options.pop("count")
    if not Path("data").exists():
        builders[name].task.write_synthetic(Path("data"), count, 1)
    return make_net(name, data="data", **options)
