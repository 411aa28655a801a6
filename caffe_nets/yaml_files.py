"""Reading YAML within limits."""

from typing import Any

import yaml

from caffe_nets.errors import UserError
from caffe_nets.files import PathLike, read_text
from caffe_nets.limits import MAX_YAML_BYTES, MAX_YAML_DEPTH, MAX_YAML_EXPANSION

_YAML_NODE_BYTES = 8  # what a value counts for beside its text


def read_yaml(path: PathLike) -> Any:
    return parse_yaml(read_text(path, MAX_YAML_BYTES), path)


def parse_yaml(text: str, path: PathLike) -> Any:
    try:
        loader = yaml.SafeLoader(text)
        if (root := loader.get_single_node()) is None:
            return None
        _check_expansion(root, path)
        return loader.construct_document(root)
    except RecursionError:
        raise UserError(f"{path} is nested more deeply than the limit of {MAX_YAML_DEPTH} levels.") from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, OverflowError) as error:  # from `!!bool x` too
        line = f":{mark.line + 1}" if (mark := getattr(error, "problem_mark", None)) else ""
        raise UserError(f"{path}{line}: not valid YAML: {getattr(error, 'problem', 'it cannot be read')}.") from None


def _check_expansion(root: Any, path: PathLike) -> None:
    """Aliases of aliases let a few lines stand for gigabytes, or for a list that holds itself."""
    waiting, size = [([root], 0)], 0
    while waiting:
        nodes, depth = waiting.pop()
        if depth > MAX_YAML_DEPTH:
            raise RecursionError
        for node in nodes:
            size += _YAML_NODE_BYTES + len(node.value) * (node.id == "scalar")
            if node.id != "scalar":
                waiting += [(inner, depth + 1) for inner in (node.value if node.id == "mapping" else [node.value])]
        if size + len(waiting) * _YAML_NODE_BYTES > MAX_YAML_EXPANSION:
            raise UserError(f"{path}: its aliases expand to over the limit of {MAX_YAML_EXPANSION:,} bytes.")
