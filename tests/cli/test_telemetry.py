"""Telemetry is disabled before ONNX Runtime or the hub client loads, unless the user has set their variables."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.solvers import small_solver
from support.tools import BIN, REPOSITORY, input_layer, net_of, write

VARIABLES = ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY")
# The process exits before the library loads, so these tests never enable telemetry or use the network.
IMPORT_HOOK = f"""
import json, os, sys

class ImportHook:
    def find_spec(self, name, *_):
        if name in ("onnxruntime", "huggingface_hub"):
            with open("imported.json", "w") as file:
                json.dump([name, [os.environ.get(variable) for variable in {VARIABLES}]], file)
            os._exit(0)

sys.meta_path.insert(0, ImportHook())
"""
EXPORT_FLAGS = ("--model", "net.prototxt", "--weights", "net.caffemodel", "--to", "onnx", "--out", "out")
API_EXPORT = (
    "from caffe_nets import api; api.export(model='net.prototxt', weights='net.caffemodel', to='onnx', out='out')"
)


def run_until_import(*command, **variables):
    """Return the first of the two libraries that `command` imports, and the values of VARIABLES at that time."""
    write("hook/sitecustomize.py", IMPORT_HOOK)
    environment = {name: value for name, value in os.environ.items() if name not in VARIABLES}
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(Path("hook").resolve()), os.getenv("PYTHONPATH")]))
    process = subprocess.run(command, env=environment | variables, capture_output=True, text=True, timeout=600)
    assert Path("imported.json").exists(), process.stderr
    return json.loads(Path("imported.json").read_text())


@pytest.mark.parametrize(
    "command",
    [
        (BIN / "caffe-nets", "export", *EXPORT_FLAGS),
        (sys.executable, REPOSITORY / "tools/export.py", *EXPORT_FLAGS),
        (sys.executable, "-c", API_EXPORT),
    ],
    ids=["command", "script", "api"],
)
def test_export_disables_telemetry(command):
    net_of(input_layer(x=(1, 3, 4, 4)) + 'layer { name: "y" type: "ReLU" bottom: "x" top: "y" }').save("net.caffemodel")
    assert run_until_import(*command) == ["onnxruntime", ["1", "1"]]


@pytest.mark.parametrize(
    "command",
    [
        (BIN / "caffe", "train", "-solver", "solver.prototxt"),
        (sys.executable, "-c", "import caffe; caffe.get_solver('solver.prototxt').step(1)"),
    ],
    ids=["command", "pycaffe"],
)
def test_weight_download_disables_telemetry(command):
    small_solver('max_iter: 1 weights: "hf://timm/net"')
    assert run_until_import(*command) == ["huggingface_hub", ["1", "1"]]


def test_user_values_are_kept():
    command = (sys.executable, "-c", "import caffe_nets, onnxruntime")
    assert run_until_import(*command, **dict.fromkeys(VARIABLES, "0")) == ["onnxruntime", ["0", "0"]]


def test_libraries_still_use_these_variables():
    import onnxruntime
    from huggingface_hub import constants

    assert "ORT_DISABLE_TELEMETRY=1" in Path(onnxruntime.__file__).with_name("Privacy.md").read_text()
    assert '"HF_HUB_DISABLE_TELEMETRY"' in Path(constants.__file__).read_text()
