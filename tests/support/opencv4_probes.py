"""Runs one function under OpenCV 4, for opencv4.py. Usage: python -I opencv4_probes.py FUNCTION DIRECTORY

DIRECTORY holds the keyword arguments in arguments.json and the input blobs in inputs.npz. The function's arrays are
written to outputs.npz. Pickle is not used, since the two environments may have different NumPy versions.
"""

import json
import sys
from pathlib import Path

import cv2
import numpy as np

IMPORTERS = {"caffe": "readNetFromCaffe", "darknet": "readNetFromDarknet", "onnx": "readNetFromONNX"}


def run_net(inputs, framework, files, layers, use_winograd):
    net = getattr(cv2.dnn, IMPORTERS[framework])(*files)
    net.enableWinograd(use_winograd)
    for name, blob in inputs.items():
        net.setInput(blob, name)
    return net.forward(layers) if layers else [net.forward()]


def detect_objects(inputs, cfg, weights, size, score_threshold, nms_threshold):
    model = cv2.dnn.DetectionModel(weights, cfg)
    model.setInputParams(1 / 255, size, swapRB=True)
    return model.detect(inputs["image"], score_threshold, nms_threshold)


def main(function_name, directory):
    if not cv2.__version__.startswith("4."):
        sys.exit(f"{sys.executable} has OpenCV {cv2.__version__}; expected version 4")
    arguments = json.loads(Path(directory, "arguments.json").read_text())
    with np.load(Path(directory, "inputs.npz")) as inputs:
        outputs = globals()[function_name](dict(inputs), **arguments)
    np.savez(Path(directory, "outputs.npz"), *outputs)


if __name__ == "__main__":
    main(*sys.argv[1:])
