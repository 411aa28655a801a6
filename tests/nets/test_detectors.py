"""Facts about the detectors' structure, and their commands."""

import json
import math
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from support.tools import assert_close, command, input_layer, net_of

import caffe
from caffe_nets.builders import builders, make_net
from caffe_nets.builders.anchors import fit_anchors
from caffe_nets.builders.backbones import BACKBONES
from caffe_nets.builders.blocks import l2_normalize, reorg
from caffe_nets.builders.detection import DetectionTask
from caffe_nets.engine.graph import Graph
from caffe_nets.engine.net import Net
from caffe_nets.engine.solver import Solver
from caffe_nets.errors import UserError
from caffe_nets.layers.base import Context
from caffe_nets.netspec import L, NetSpec
from caffe_nets.proto.text import read_net
from caffe_nets.synthetic.shapes import write_synthetic_shapes

DETECTORS = [name for name, builder in builders.items() if issubclass(builder.task, DetectionTask)]


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    write_synthetic_shapes(folder := tmp_path_factory.mktemp("shapes"), 12)
    return str(folder)


def graph_of(path, phase=caffe.TEST):
    return Graph(read_net(path, phase), Context(phase), str(path))


def test_yolov2_with_one_class_has_the_published_number_of_values():
    blobs = [
        (layer.type, blob.count) for layer in graph_of(make_net("yolov2").files.deploy).layers for blob in layer.blobs
    ]
    assert sum(count for kind, count in blobs if (kind, count) != ("BatchNorm", 1)) == 50_578_686


@pytest.mark.parametrize(
    ("size", "priors", "sizes"),
    [(300, 8732, [30, 60, 111, 162, 213, 264]), (512, 24564, [35, 76, 153, 230, 307, 384, 460])],
)
def test_ssd_has_the_papers_priors(shapes, size, priors, sizes):
    graph = graph_of(make_net("ssd", data=shapes, size=size).files.train, caffe.TRAIN)
    assert graph.shapes["priors"] == (1, 2, 4 * priors)
    assert [layer.param.prior_box_param.min_size[0] for layer in graph.layers if layer.type == "PriorBox"] == sizes


def test_efficientdet_is_d0_and_shares_its_heads():
    net = caffe.Net(make_net("efficientdet", size=128, classes=list(map(str, range(90)))).files.deploy, caffe.TEST)
    assert sum(p.tensor.numel() for p in net.parameters if p.lr_mult) == pytest.approx(3.9e6, rel=0.03)
    assert net.params["conf0"][0].parameter is net.params["conf4"][0].parameter
    assert net.params["loc0_1_bn_scale"][0].parameter is not net.params["loc1_1_bn_scale"][0].parameter


@pytest.mark.parametrize("backbone", BACKBONES)
@pytest.mark.parametrize("name", DETECTORS)
def test_every_detector_takes_every_backbone_and_a_rectangle(shapes, name, backbone):
    files = make_net(name, data=shapes, size="256x128", backbone=backbone).files
    assert graph_of(files.deploy).shapes["data"] == (1, 3, 128, 256)
    assert any(graph_of(files.train, caffe.TRAIN).loss_weights.values())


@pytest.mark.parametrize(
    "backbone",
    [
        name if "18" in name else pytest.param(name, marks=pytest.mark.slow)
        for name in BACKBONES
        if BACKBONES[name].imagenet
    ],
)
def test_imagenet_weights_fill_the_whole_backbone(backbone):
    spec = NetSpec()
    BACKBONES[backbone].build(spec, L.Input(shape={"dim": [1, 3, 32, 32]}), 1)
    try:
        assert Net(spec.to_proto()).copy_from(BACKBONES[backbone].imagenet) == []
    except UserError as error:
        assert "Cannot download" in str(error)
        pytest.skip(str(error))


def test_the_stock_forms_of_reorg_and_normalize():
    spec, x = NetSpec(), np.random.default_rng(0).normal(size=(2, 8, 6, 4))
    spec.x = L.Input(shape={"dim": x.shape})
    for name, shape in (("stock", x.shape[1:]), ("fork", None)):
        reorg(spec, name, spec.x, shape)
    l2_normalize(spec, "unit", spec.x, 8, length=20)
    outputs = net_of(spec.to_proto()).forward(x=x)
    assert_close(outputs["stock"], outputs["fork"], 0)
    assert_close(outputs["unit"], 20 * x / np.linalg.norm(x, axis=1, keepdims=True))


def test_anchors_follow_the_boxes():
    sizes = np.repeat([[10, 30], [200, 100]], 50, axis=0)
    small, large = fit_anchors(sizes, 2)
    assert_close([small / (10, 30), large / (200, 100)], np.full((2, 2), 2**-0.2), 0.05)


def test_multi_scale_batches_take_each_size_in_turn(shapes):
    net = caffe.Net(
        make_net("yolov3", data=shapes, size="256x128", batch=2, backbone="darknet_tiny").files.train, caffe.TRAIN
    )
    sizes = [net.forward(end="data")["data"].shape[2:] for _ in range(6)]
    assert sorted(sizes[:3]) == sorted(sizes[3:]) == [(96, 192), (128, 256), (160, 288)]


@pytest.mark.parametrize("name", DETECTORS)
def test_a_batch_of_background_has_a_finite_loss(shapes, name):
    solver = Solver.read(make_net(name, data=shapes, size=128, batch=2, backbone="darknet_tiny").files.solver)
    for entry in solver.net.graph.layers[0].entries:
        entry.objects.boxes[...] = -5  # outside the image
    solver.step(2)
    assert math.isfinite(solver.smoothed_loss)
    assert solver.updater.weights_are_finite()


def test_the_schedule_follows_the_data(shapes):
    assert "max_iter: 800\n" in make_net("ssd", data=shapes).files.solver.read_text()
    assert "max_iter: 1200\n" in make_net("ssd", data=shapes, batch=1).files.solver.read_text()


def test_focal_multibox_loss_with_gamma_0_is_the_loss_over_all_priors():
    rng, results = np.random.default_rng(0), []
    arrays = {
        "loc": rng.normal(size=(1, 8)),
        "conf": rng.normal(size=(1, 6)),
        "label": np.array([[[[0, 2, 0, 0, 0, 0.4, 0.5, 0]]]]),
    }
    arrays["priors"] = np.array([[[0, 0, 0.5, 0.5, 0.5, 0.5, 1, 1], [0.1] * 8]])
    for kind in ("SOFTMAX", "LOGISTIC"):
        for options in ("mining_type: NONE", "focal { gamma: 0 }"):
            layer = f'layer {{ type: "MultiBoxLoss" bottom: ["loc", "conf", "priors", "label"] top: "loss" multibox_loss_param {{ num_classes: 3 conf_loss_type: {kind} {options} }} }}'
            results.append(
                net_of(input_layer(**{name: x.shape for name, x in arrays.items()}) + layer).forward(**arrays)["loss"]
            )
    assert_close(results[1::2], results[::2])


def test_train_evaluate_and_predict():
    write_synthetic_shapes(Path("shapes"), 120)
    command(
        "make_net.py",
        "yolov3",
        "--data",
        "shapes",
        "--backbone",
        "mobilenet_v2",
        "--size",
        128,
        "--batch",
        8,
        "--iters",
        400,
    )
    log = command("caffe", "train", "-solver", "solvers/yolov3.prototxt").stderr
    result = json.loads(command("evaluate.py", "yolov3", "--json").stdout)
    assert result["map50"] > 0.5
    assert result["map50"] == pytest.approx(float(log.rpartition("map50 = ")[2].split()[0]), abs=0.02)
    assert result["coco"]["ap50"] == pytest.approx(result["map50"], abs=0.03)
    assert list(result["classes"]) == ["box", "disc", "triangle"]
    assert {path.name for path in Path("runs/yolov3/yolov3_evaluation").iterdir()} >= {
        "result.json",
        "precision_recall.png",
        "worst_misses.png",
    }

    photo = cv2.imread("shapes/val/val_00000.jpg")
    Path("in/deep").mkdir(parents=True)
    cv2.imwrite("in/a.png", photo)
    cv2.imwrite("in/a.jpg", cv2.resize(photo, None, fx=3, fy=3))
    shutil.copy("in/a.png", "in/deep/a.png")
    video = cv2.VideoWriter("clip.avi", cv2.VideoWriter.fourcc(*"MJPG"), 5, photo.shape[1::-1])
    for _ in range(2):
        video.write(photo)
    video.release()
    for _ in range(2):  # its own pictures are not taken for inputs
        results = json.loads(
            command("predict.py", "yolov3", "in", "clip.avi", "--out", "in", "--threshold", 0.1, "--json").stdout
        )["results"]
    assert [result.get("frame") for result in results] == [None, None, None, 0, 1]
    assert len({result["picture"] for result in results}) == 4
    large, small = (np.array(result["detections"][0]["box"]) for result in results[:2])
    np.testing.assert_allclose(large, 3 * small, atol=12)
    np.testing.assert_array_equal(cv2.imread("in/a.png"), photo)
