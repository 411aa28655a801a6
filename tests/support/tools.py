import os
import subprocess
import sys
from pathlib import Path

import numpy as np

import caffe
from caffe_nets.proto.text import to_text

REPOSITORY = Path(__file__).resolve().parents[2]
SHARED = Path(os.environ.get("CAFFE_NETS_SAMPLES", REPOSITORY.parent / "shared/data"))
BIN = Path(sys.executable).parent


def write(name, content):
    """Text or a message, to a file whose name is returned."""
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(content if isinstance(content, str) else to_text(content), encoding="utf-8")
    return str(name)


def net_of(content, phase=caffe.TEST):
    return caffe.Net(write("net.prototxt", content), phase)


def input_layer(**shapes):
    tops = " ".join(f'top: "{name}"' for name in shapes)
    dims = " ".join("shape { " + " ".join(f"dim: {size}" for size in shape) + " }" for shape in shapes.values())
    return f'layer {{ name: "input" type: "Input" {tops} input_param {{ {dims} }} }}\n'


def run_layer(layer, **arrays):
    """The net of one layer, given as the text between its braces, after a forward pass on these bottoms."""
    inputs = input_layer(**{name: np.shape(array) for name, array in arrays.items()})
    bottoms = " ".join(f'bottom: "{name}"' for name in arrays)
    net = net_of(f'force_backward: true {inputs} layer {{ name: "layer" top: "top" {bottoms} {layer} }}')
    net.forward(**arrays)
    return net


def assert_close(ours, theirs, tolerance=1e-4, name=""):
    """Relative to the largest expected value."""
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    assert ours.shape == theirs.shape, name
    limit = tolerance * max(np.abs(theirs).max(initial=0), 1e-3)
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=limit, equal_nan=False, err_msg=name)


def assert_same_results(ours, theirs, tolerance=1e-4):
    assert list(ours) == list(theirs)
    for name, expected in theirs.items():
        if np.asarray(expected).dtype.kind == "U":
            assert np.asarray(ours[name]).tolist() == np.asarray(expected).tolist(), name
        else:
            assert_close(ours[name], expected, tolerance, name)


def command(*words, ok=True, **options):
    """Run an installed command, or a script of tools/. A failure must be one without a traceback."""
    first = [sys.executable, REPOSITORY / "tools" / words[0]] if words[0].endswith(".py") else [BIN / words[0]]
    result = subprocess.run([*first, *map(str, words[1:])], capture_output=True, text=True, timeout=600, **options)
    assert (result.returncode == 0) == ok, result.stderr
    assert "Traceback" not in result.stderr, result.stderr
    return result
