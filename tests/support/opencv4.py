"""OpenCV 4 as an oracle. It runs in its own environment, because OpenCV 5 has no Caffe or Darknet importer.

Each function skips the calling test if that environment is not installed.
"""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest

from support import opencv4_probes
from support.tools import REPOSITORY

PYTHON = Path(os.environ.get("OPENCV4", REPOSITORY / ".cache/opencv4")).absolute() / "bin/python"


def _call_probe(probe, inputs, **arguments):
    if not PYTHON.exists():
        pytest.skip("OpenCV 4 is not installed; run `make opencv4`")
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "arguments.json").write_text(json.dumps(arguments, default=str))
        np.savez(Path(directory, "inputs.npz"), **inputs)
        command = [PYTHON, "-I", opencv4_probes.__file__, probe.__name__, directory]
        process = subprocess.run(command, capture_output=True, text=True, timeout=600)
        assert process.returncode == 0, process.stderr[-2000:]
        with np.load(Path(directory, "outputs.npz")) as outputs:
            return list(outputs.values())


def run_net(framework, files, inputs, layers=None, use_winograd=True):
    """Run one forward pass.

    Args:
        framework: "caffe", "darknet" or "onnx".
        files: The paths that the framework's importer takes, such as a prototxt and a caffemodel.
        inputs: The input blob, or a dict of blobs by name.
        layers: The names of the layers whose outputs to return, as a list. By default, the last layer's one output.
        use_winograd: Whether convolutions may use the Winograd algorithm, which is less exact.
    """
    named_inputs = inputs if isinstance(inputs, dict) else {"": inputs}
    blobs = {name: np.ascontiguousarray(blob, np.float32) for name, blob in named_inputs.items()}
    arguments = {"framework": framework, "files": files, "layers": list(layers or ()), "use_winograd": use_winograd}
    outputs = _call_probe(opencv4_probes.run_net, blobs, **arguments)
    return outputs if layers else outputs[0]


def run_caffe_net(prototxt, weights, inputs, layers=None):
    return run_net("caffe", [prototxt, weights], inputs, layers)


def detect_objects(cfg, weights, image, size, score_threshold, nms_threshold):
    """Return the class indices, scores and boxes (x, y, width, height) that a Darknet model finds in a BGR image."""
    thresholds = {"score_threshold": score_threshold, "nms_threshold": nms_threshold}
    return _call_probe(
        opencv4_probes.detect_objects, {"image": image}, cfg=cfg, weights=weights, size=size, **thresholds
    )
