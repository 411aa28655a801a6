"""Every net's exports, in BVLC Caffe, ONNX Runtime and OpenCV 4, against its own deploy and test files."""

import json
import re
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
import torch
from support import probes
from support.exports import Device, assert_same_blobs, assert_same_detections, decoded, text_lines
from support.recipes import tiny_net
from support.tools import assert_close, command, write

from caffe_nets.augment.lines import whole
from caffe_nets.builders import builders
from caffe_nets.engine.solver import Solver
from caffe_nets.errors import UserError
from caffe_nets.evaluation.detector import Detector
from caffe_nets.evaluation.model import Model
from caffe_nets.evaluation.reader import Reader
from caffe_nets.evaluation.trained_net import newest_weights
from caffe_nets.export import export
from caffe_nets.metrics.connector import find_lines
from caffe_nets.proto import catalog, pb
from caffe_nets.proto.text import read_net

WITH_LSTM = {"action", "ctpn", "ocr"}  # OpenCV reads these as Caffe files only when they are unrolled
OPTIONS = {
    "action": {"size": 64},  # OpenCV's depthwise convolution is wrong on a map that is one cell high
    "ctpn": {"channels": [24, 8]},
    "efficientdet": {"size": 256, "batch": 4},  # and it cannot pool a map that is smaller than the kernel
    "yolov2": {"backbone": "mobilenet_v2"},
    "yolov3": {"backbone": "darknet_tiny"},
}


def trained(name, **options):
    """For two steps, from gains, biases and fusion weights that are not all alike."""
    files = tiny_net(name, **OPTIONS.get(name, {}) | options).files
    least = 0.0001 if name == "retail_checkout" else 0.005  # its scores are products of three probabilities
    write(files.test, re.sub(r"confidence_threshold: [\d.]+", f"confidence_threshold: {least}", files.test.read_text()))
    solver, rng = Solver.read(files.solver), torch.Generator().manual_seed(0)
    for layer in solver.net.graph.layers:
        for blob in layer.blobs if layer.type in ("Scale", "Parameter") else ():
            blob.tensor.data += 0.4 * torch.rand(blob.shape, generator=rng) - 0.2
    solver.param.snapshot = 0
    solver.param.ClearField("test_interval")
    solver.solve()
    return files, str(newest_weights(files))


def by_the_test_net(files, weights, device):
    test, image = read_net(files.test, pb.TEST), cv2.imread(device.folder / device.about["reference_image"])
    top = next(layer.top[0] for layer in test.layer if layer.type.endswith("Output"))
    return Model(test, files.test, weights, [1, 3, *image.shape[:2]], [top])([image])[0][0]


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name != "plate_detection")) for name in builders]
)
def test_each_net_gives_the_same_in_every_runtime(bvlc, name):
    files, weights = trained(name)
    exported = export(name, to="caffe", out="out")
    assert exported.description["check"]["input"] == "the first validation image"
    assert not any("is not the same" in note or "overwrites" in note for note in exported.notes)
    device = Device("out")
    types = {layer.type for layer in read_net(device.pair[0]).layer}
    assert types <= catalog.CAFFE_1_0 - {"BatchNorm", "Dropout", "Parameter"}
    np.savez("inputs.npz", **device.inputs)
    source = bvlc.call(probes.infer, files.deploy, weights, "inputs.npz")
    assert_same_blobs(device.outputs, source)
    assert_same_blobs(device.in_bvlc(bvlc), source)

    assert ("LSTM" in types) == (name in WITH_LSTM)
    export(name, to="caffe", out="raw", feed="rgb", unroll=name in WITH_LSTM)
    raw = Device("raw")
    pixels = cv2.imread("raw/deploy_reference/image.png")[..., ::-1]
    assert np.array_equal(raw.inputs["data"].transpose(0, 2, 3, 1).reshape(pixels.shape), pixels)
    assert_same_blobs(raw.in_bvlc(bvlc), source)
    assert_same_blobs(raw.in_opencv(), source)

    export(name, to="onnx", out="out")
    assert {node.domain for node in onnx.load("out/model.onnx").graph.node} == {""}
    assert_same_blobs(Device("out", "model").in_onnx_runtime(), source)
    assert_same_blobs(Device("out", "model").in_opencv(), source)
    assert_same_blobs(Device("out", "model").run_in_installed_opencv(), source)

    decodes = any(layer.type.endswith("Output") for layer in read_net(files.test).layer)
    export(name, to="onnx", out="whole", end="nms" if decodes else None, dynamic_batch=True, fold_input=True)
    batched = Device("whole", "model")
    results = batched.in_onnx_runtime({"data": batched.inputs["data"].repeat(3, 0)})
    if not decodes:
        stacked = 2 if name == "ctpn" else 0  # its pages' maps lie one below another
        assert_same_blobs({n: np.split(values, 3, stacked)[2] for n, values in results.items()}, source)
        return
    [last], wanted = (values[2] for values in results.values()), by_the_test_net(files, weights, device)
    if wanted.ndim == 1:
        assert last.tolist() == wanted.tolist() and decoded(device.about, source) == wanted[wanted >= 0].tolist()
    else:  # an untrained net's scores are close together
        for rows in (last[last[:, 0] >= 0], decoded(device.about, source)):
            assert_same_detections(rows, wanted[wanted[:, 0] >= 0], least=0.9)


def photo_of(size):
    return cv2.resize(cv2.imread(min(path for path in Path("data").rglob("*.*g"))), size)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "sizes"),
    [("centernet_face", [(128, 48), (700, 333)]), ("ssd", [(96, 64), (700, 650)]), ("yolov3", [(97, 64), (701, 650)])],
)
def test_the_description_frames_a_photo_as_prediction_does(name, sizes):
    files, weights = trained(name, backbone="mobilenet_v2")
    export(name, to="caffe", out="out")
    detector, device, seen = Detector(files, weights), Device("out"), []
    detector.model.net.blobs["data"].write = lambda tensor: seen.append(tensor.numpy()) or 1 / 0
    for photo in map(photo_of, sizes):
        with pytest.raises(ZeroDivisionError):
            detector.detect(photo, 128 if name == "centernet_face" else None)
        assert_close(device.prepared(photo)[0], seen[-1], 1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "mode", "margin"), [("ocr", "fit_height", 0), ("plate_recognition", "stretch", 0.08)])
def test_a_readers_reference_is_framed_as_prediction_does(name, mode, margin):
    files, weights = trained(name)
    cv2.imwrite("line.png", photo := photo_of((70, 20)))
    steps = export(name, to="onnx", out="out", image="line.png").description["preprocessing"]
    [window] = Reader(files, weights)._windows(photo, whole(photo))
    assert np.array_equal(cv2.imread("out/model_reference/image.png"), window)
    assert (steps["resize"], steps["margin"]) == (mode, pytest.approx(margin * len(window)))


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["H", "O"])
def test_ctpns_description_is_enough_to_find_its_lines(mode):
    tiny_net("ctpn", backbone="mobilenet_v2", size=64, page_size="128x96", channels=[8, 4], mode=mode)
    Solver.read("solvers/ctpn.prototxt").solve()
    decoding, rng = export("ctpn", to="onnx", out="out").description["decoding"], np.random.default_rng(0)
    heads = [
        rng.normal(mean, spread, (1, depth, 12, 20)) for mean, spread, depth in ((-1, 3, 10), (0, 0.1, 20), (1, 1, 20))
    ]
    theirs, _ = find_lines([x[0] for x in heads], read_net("prototxt/ctpn/test.prototxt").layer[-1].ctpn_param)
    assert len(theirs) > 20
    ours = text_lines(decoding, dict(zip(decoding["heads"].values(), heads)))
    assert_same_detections(ours.reshape(-1, 8), theirs.reshape(-1, 8))


@pytest.mark.slow
def test_edits_to_the_test_net_reach_the_description_only_through_training():
    files, _ = trained("linknet")
    text = files.test.read_text().replace("scale: 0.017", "scale: 0.02").replace("PARALLEL", "SEQUENTIAL")
    write(files.test, text.replace('type: "ReLU"', 'type: "TanH"', 1))
    assert export("linknet", to="caffe", out="out").description["preprocessing"]["then_multiply"] == 0.017
    Solver.read(files.solver).solve()
    exported = export("linknet", to="caffe", out="out")
    decoding, [note] = exported.description["decoding"], exported.notes
    assert exported.description["preprocessing"]["then_multiply"] == 0.02 and "is not the same in deploy" in note
    assert decoding["heads"] == {"mask": "mask", "presence": "presence"}
    assert "mask > threshold, if presence > class_threshold" in decoding["formulas"][1]
    assert export("linknet", to="caffe", out="out", outputs="mask_logits").description["decoding"] is None


@pytest.mark.slow
@pytest.mark.parametrize("name", ["yolov2", "efficientdet"])
def test_another_size_is_the_net_generated_for_it(bvlc, name):
    _, weights = trained(name)
    export(name, to="caffe", out="out", size="128x256")
    device, other = Device("out"), tiny_net(name, force=True, **OPTIONS[name] | {"size": "128x256"}).files
    assert device.inputs["data"].shape == (1, 3, 256, 128)
    ours = device.in_bvlc(bvlc)
    assert_same_blobs(ours, bvlc.call(probes.infer, other.deploy, weights, "inputs.npz"))
    with pytest.raises(UserError, match="use multiples of"):
        export(name, to="caffe", out="out", size=100)


@pytest.mark.slow
def test_ctpn_takes_another_width_in_onnx_only(bvlc):
    _, weights = trained("ctpn")
    with pytest.raises(UserError, match="is for one width"):
        export("ctpn", to="caffe", out="out", size="256x96")
    export("ctpn", to="onnx", out="out", size="256x96")
    assert "Split" not in {node.op_type for node in onnx.load("out/model.onnx").graph.node}
    device, other = Device("out", "model"), tiny_net("ctpn", force=True, **OPTIONS["ctpn"], page_size="256x96").files
    np.savez("inputs.npz", **device.inputs)
    assert_same_blobs(device.in_onnx_runtime(), bvlc.call(probes.infer, other.deploy, weights, "inputs.npz"))


def test_a_reader_from_the_command_line_without_its_data():
    with pytest.raises(UserError, match="There is no snapshot"):
        export(tiny_net("ocr").files.name, to="onnx", out="out")
    trained("ocr")
    Path("data").rename("elsewhere")
    result = json.loads(command("export.py", "ocr", "--to", "onnx", "--out", "out", "--json").stdout)
    assert result["difference"] < 1e-4 and result["check"]["input"] == "a drawn picture"
    assert len(result["classes"]) == result["decoding"]["blank"]
    operators = [node.op_type for node in onnx.load("out/model.onnx").graph.node]
    assert operators.count("LSTM") == 1 and not {"Split", "BatchNormalization", "ReduceSum"} & set(operators)
    with pytest.raises(UserError, match="does not work at 256x32: layer 'steps'"):
        export("ocr", to="onnx", out="out", size=(256, 32))
