"""Programs that run unchanged under an earlier release and under the working tree, using only documented interfaces.

As a script, this file runs under the earlier release. It writes one project directory per net, with the files that
the release stores and `expected.json`, the results that the release computes from them.
"""

import json
import os
import re
import shutil
import sys
from contextlib import chdir
from pathlib import Path

import numpy as np

import caffe
from caffe_nets import api
from caffe_nets.proto import pb

DEFAULT_OPTIONS = {"count": 24, "size": "128x64", "batch": 2, "iters": 2, "pretrained": False}
# The nets of commit 4b7726f. These options are independent of tests/nets/recipes, which follows the working tree.
NET_OPTIONS = {
    "action": {"size": "64x32", "frames": 3, "width": 16},
    "centergrid_face": {},
    "centernet_face": {},
    "ctpn": {"count": 6, "page_size": "128x96", "backbone": "mobilenet_v2", "channels": [24, 8]},
    "efficientdet": {"size": "256x128"},
    "face_attributes": {"size": 64},
    "face_recognition": {"count": 48, "size": "48x64", "batch": 8},
    "linknet": {"batch": 4},
    "ocr": {"count": 6, "size": "128x32"},
    "plate_detection": {},
    "plate_recognition": {"size": "128x32"},
    "reid": {"count": 48, "size": "64x96", "batch": 8},
    "retail_checkout": {},
    "ssd": {"backbone": "mobilenet_v2"},
    "yolov2": {"backbone": "mobilenet_v2"},
    "yolov3": {"backbone": "darknet_tiny"},
}
WIDER_FACE_NETS = ("centergrid_face", "centernet_face")  # that format always names its splits
DETECTORS = (*WIDER_FACE_NETS, "efficientdet", "plate_detection", "ssd", "yolov2", "yolov3")
EXPORT_FORMATS = ("caffe", "onnx")
UNSPLIT = "unsplit"  # the name of a net whose data names no validation split, and of its data directory
MAX_BATCH_COUNT = 24  # enough to cover any validation split here

CLASSIFIER_NET = """
layer { name: "data" type: "Data" top: "data" top: "label" data_param { source: "datums" backend: LMDB batch_size: 4 }
        transform_param { mean_file: "mean.binaryproto" scale: 0.01 } }
layer { name: "fc" type: "InnerProduct" bottom: "data" top: "fc" inner_product_param { num_output: 2 weight_filler { type: "xavier" } } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "fc" bottom: "label" top: "loss" }
"""
CLASSIFIER_SOLVER = """
net: "classifier.prototxt" base_lr: 0.01 lr_policy: "fixed" momentum: 0.9 max_iter: 4 snapshot: 2 random_seed: 1
solver_mode: CPU snapshot_prefix: "{snapshot_format}" snapshot_format: {snapshot_format}
"""


def get_snapshot_path(name, iteration, suffix):
    return Path(f"runs/{name}/{name}_iter_{iteration}.{suffix}")


def compute_sample_means(name):
    """Return the sorted means of the distinct images that the test net loads, which identify the validation split."""
    text = Path(f"prototxt/{name}/test.prototxt").read_text(encoding="utf-8")
    data_layer = re.search(r"^layer \{.*?^\}", text, re.MULTILINE | re.DOTALL)[0]
    Path("data_layer.prototxt").write_text(data_layer, encoding="utf-8")
    net = caffe.Net("data_layer.prototxt", caffe.TEST)
    images = (image for _ in range(MAX_BATCH_COUNT) for image in net.forward()["data"])
    return sorted({float(np.ascontiguousarray(image).mean(dtype=float)) for image in images})


def compute_outputs(prototxt, weights):
    """Return about 200 evenly spaced values of each output blob, for a fixed random input."""
    net = caffe.Net(str(prototxt), str(weights), caffe.TEST)
    data = np.random.default_rng(0).standard_normal(tuple(net.blobs["data"].shape), np.float32)
    return {name: blob.ravel()[:: blob.size // 200 + 1].tolist() for name, blob in net.forward(data=data).items()}


def predict_sample(name):
    """Return the net's predictions for one file of its data."""
    paths = sorted(path for path in Path("data").rglob("*") if path.suffix in (".jpg", ".png", ".mp4", ".avi"))
    sample = next(path for path in paths if "mask" not in str(path))
    threshold = 0.0 if name in DETECTORS else None  # a barely trained detector has only low scores
    [result] = api.predict(name, sample, threshold=threshold, out="predictions")["results"]
    return result


def restore_solver_state(solver_file, state_file):
    """Restore `state_file`, and return the iteration and the norm of each history blob that the solver then saves."""
    solver = caffe.get_solver(str(solver_file))
    solver.restore(str(state_file))
    Path(state_file).unlink()
    solver.snapshot()
    return summarize_solver_state(state_file)


def summarize_solver_state(state_file):
    state = pb.SolverState.FromString(Path(state_file).read_bytes())
    return {"iter": state.iter, "history": [float(np.linalg.norm(blob.data)) for blob in state.history]}


def read_detection_lmdb():
    """Return the mean pixel value and the labels of the first batch of the LMDB of annotated images."""
    Path("annotated.prototxt").write_text(
        'layer { name: "data" type: "AnnotatedData" top: "data" top: "label" '
        'data_param { source: "annotated" backend: LMDB batch_size: 4 } '
        "transform_param { resize_param { width: 64 height: 64 } } }"
    )
    blobs = caffe.Net("annotated.prototxt", caffe.TEST).forward()
    return {"mean": float(blobs["data"].mean(dtype=float)), "labels": blobs["label"].ravel().tolist()}


def read_classifier_weights(weights):
    return caffe.Net("classifier.prototxt", str(weights), caffe.TEST).params["fc"][0].data.ravel().tolist()


def write_unsplit_data():
    """Copy the data without its validation and test splits, so that the release has to hold out samples by hash."""
    pattern = re.compile(r"(^|[_.])(val|valid|test|query|gallery)($|[_.\d])")
    shutil.copytree("data", UNSPLIT, ignore=lambda _, names: [name for name in names if pattern.search(name)])


def write_net_project(name):
    options = DEFAULT_OPTIONS | NET_OPTIONS[name]
    api.make_data(name, "data", options.pop("count"))
    files = api.make_net(name, data="data", **options).files
    files.solver.write_text(re.sub(r"(?m)^snapshot: \d+", "snapshot: 1", files.solver.read_text()))
    if name == "centernet_face":  # its initial scores are all below the default confidence_threshold
        files.test.write_text(
            re.sub(r"confidence_threshold: \S+", "confidence_threshold: 0.001", files.test.read_text())
        )
    weights = api.train(name)
    nets = [name]
    if name not in WIDER_FACE_NETS:
        write_unsplit_data()
        api.make_net(name, name=UNSPLIT, data=UNSPLIT, **options)
        nets.append(UNSPLIT)
    return {
        "sample_means": {net: compute_sample_means(net) for net in nets},
        "outputs": compute_outputs(f"prototxt/{name}/deploy.prototxt", weights),
        "scores": api.evaluate(name).result,
        "predictions": predict_sample(name),
        "exports": {to: api.export(name, to=to, out=f"{to}_export").description for to in EXPORT_FORMATS},
        "solver_state": summarize_solver_state(get_snapshot_path(name, 1, "solverstate")),
    }


def write_lmdb_project():
    api.make_data("yolov3", "data", 8)
    api.make_lmdb("data", "annotated")
    for index, path in enumerate(sorted(Path("data").rglob("*.jpg"))):
        Path(f"classes/{index % 2}").mkdir(parents=True, exist_ok=True)
        shutil.copy(path, f"classes/{index % 2}")
    api.make_lmdb("classes", "datums", resize=8, mean="mean.binaryproto")
    Path("classifier.prototxt").write_text(CLASSIFIER_NET)
    expected = {"annotated": read_detection_lmdb()}
    for snapshot_format in ("BINARYPROTO", "HDF5"):
        solver_file = Path(f"{snapshot_format}.prototxt")
        solver_file.write_text(CLASSIFIER_SOLVER.format(snapshot_format=snapshot_format))
        expected[snapshot_format] = read_classifier_weights(api.train(solver_file))
    return expected


def get_loaded_module_paths():
    """Return the files from which this process has loaded the project's Python modules."""
    modules = (module for name, module in sys.modules.items() if name.split(".")[0] in ("caffe", "caffe_nets"))
    return sorted(os.fspath(module.__file__) for module in modules)


def main():
    for name in [*NET_OPTIONS, "lmdb"]:
        Path(name).mkdir()
        with chdir(name):
            expected = write_lmdb_project() if name == "lmdb" else write_net_project(name)
            Path("expected.json").write_text(json.dumps(expected))
    Path("modules.json").write_text(json.dumps(get_loaded_module_paths()))


if __name__ == "__main__":
    main()
