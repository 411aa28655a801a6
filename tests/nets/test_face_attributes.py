import json
import math
import re
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from support import opencv4, probes
from support.recipes import tiny_net
from support.tools import assert_close, command, net_of, run_layer, write

import caffe
from caffe_nets.augment.warp import moved
from caffe_nets.builders import make_net
from caffe_nets.data.face_labels import CAMERA, POINTS, head_rotation
from caffe_nets.data.images import write_image
from caffe_nets.engine.solver import Solver
from caffe_nets.errors import UserError
from caffe_nets.evaluation.attributes import FaceReader, evaluate
from caffe_nets.evaluation.families import Request
from caffe_nets.evaluation.trained_net import newest_weights
from caffe_nets.metrics.attributes import angle_errors, landmark_errors
from caffe_nets.metrics.classification import class_scores
from caffe_nets.proto.text import read_net
from caffe_nets.synthetic.heads import FEATURES, write_synthetic_heads

COORDINATES = ",".join(f"{point}_{axis}" for point in POINTS for axis in "xy")


def trained(name="face_attributes", **options):
    files = tiny_net(name, **options).files
    solver = Solver.read(files.solver)
    solver.param.snapshot = 0
    solver.solve()
    return files, solver


def distance_loss(found, labels, smoothing):
    terms = [
        math.sqrt(sum((float(a) - float(b)) ** 2 for a, b in zip(point, label[:-1])) + smoothing**2) - smoothing
        for face, own in zip(found, labels)
        for point, label in zip(face.reshape(len(own), -1), own)
        if label[-1]
    ]
    return sum(terms) / max(len(terms), 1)


def class_loss(scores, labels):
    terms = [math.log(sum(map(math.exp, row))) - row[int(n)] for row, n in zip(scores.tolist(), labels) if n >= 0]
    return sum(terms) / max(len(terms), 1)


@pytest.mark.parametrize("share", [0, 0.5, 1])
@pytest.mark.parametrize(("points", "axes"), [(5, 2), (1, 1)])
def test_the_loss_and_its_gradient_agree_with_a_float64_loop(points, axes, share):
    rng = np.random.default_rng(0)
    found, labels = rng.normal(size=(6, points * axes)), rng.normal(size=(6, points, axes + 1))
    labels[..., -1] = rng.random((6, points)) < share
    found[0] = labels[0, :, :-1].ravel()  # where a plain distance has no gradient
    net = run_layer('type: "AttributeLoss" attribute_loss_param { smoothing: 0.25 }', found=found, labels=labels)
    assert net.blobs["top"].data == pytest.approx(distance_loss(found, labels, 0.25), abs=1e-6)
    steps = 1e-6 * np.eye(found.size).reshape(-1, *found.shape)
    slopes = [distance_loss(found + step, labels, 0.25) - distance_loss(found - step, labels, 0.25) for step in steps]
    assert_close(net.backward()["found"], np.reshape(slopes, found.shape) / 2e-6)


def test_the_loss_compiles_whole():
    found, labels = torch.rand(3, 10), torch.ones(3, 5, 3)
    layer = run_layer('type: "AttributeLoss"', found=found.numpy(), labels=labels.numpy()).graph.layers[-1]
    assert torch.compile(layer.forward, fullgraph=True, backend="eager")(found, labels) == layer.forward(found, labels)


def test_each_loss_of_the_generated_net_masks_what_is_missing():
    net = caffe.Net(str(tiny_net("face_attributes", count=48, batch=48, size=32).files.train), caffe.TRAIN)
    losses = net.forward()
    assert len(losses) == 7
    for name in (key.removesuffix("_loss") for key in losses):
        labels = net.blobs[f"{name}_label"].data
        if labels.ndim == 1:
            expected, known = class_loss(net.blobs[f"{name}_scores"].data, labels), labels >= 0
        else:
            expected = distance_loss(net.blobs[name].data, labels, 0.005 if name == "landmarks" else 1)
            known = labels[..., -1]
        assert 0.7 < known.mean() < 1, name
        assert losses[f"{name}_loss"] == pytest.approx(expected, rel=1e-4), name


def data_layer(phase, more):
    labels = ("landmarks", "yaw", "pitch", "roll", "pose")
    tops, asked = (" ".join(f'{key}: "{name}"' for name in labels) for key in ("top", "label"))
    options = f'source: "data" split: "all" size: 96 batch_size: 24 {asked} {more}'
    mirror = "transform_param { mirror: true }" * (phase == caffe.TRAIN)
    layer = f'name: "data" type: "AttributeData" top: "data" {tops} attribute_data_param {{ {options} }} {mirror}'
    return {name: array.copy() for name, array in net_of(f"layer {{ {layer} }}", phase).forward().items()}


def test_training_crops_show_what_their_labels_say():
    write_synthetic_heads(Path("data"), 48)
    Path("data/train.csv").unlink()  # which has gaps
    batch = data_layer(caffe.TRAIN, "aligned_share: 0.5 jitter { rotation: 60 zoom: 0.1 shift: 0.05 }")
    angles = np.hstack([batch[name][..., 0] for name in ("yaw", "pitch", "roll")])
    assert abs(angles[:, 2]).max() > 40
    assert batch["pose"].tolist() == np.searchsorted([-33, -11, 11, 33], -angles[:, 0]).tolist()
    red_mouths = 0
    for image, labels, own in zip(batch["data"], batch["landmarks"], angles):
        points, model = (x - x.mean(0) for x in (labels[:, :2], FEATURES @ head_rotation(own, CAMERA)[:2].T))
        assert_close(points / np.linalg.norm(points), model / np.linalg.norm(model), 2e-3)
        x, y = (96 * (0.8 * labels[3, :2] + 0.2 * labels[4, :2])).astype(int)
        red_mouths += image[2, y, x] > 1.8 * image[1, y, x]
    assert red_mouths >= 20  # the nose hides a few


def test_a_test_crop_owes_nothing_to_the_landmarks():
    write_image("data/a.png", np.random.default_rng(0).integers(0, 256, (96, 96, 3), np.uint8))
    write(
        "data/faces.csv",
        f"image,{COORDINATES}\na.png,10,10,30,10,20,20,10,30,30,30\na.png,50,40,90,45,70,60,55,80,85,80",
    )
    batch = data_layer(caffe.TEST, "aligned_share: 1")
    assert (batch["data"] == cv2.imread("data/a.png").transpose(2, 0, 1)).all()
    assert_close(batch["landmarks"][1, 0], [50 / 96, 40 / 96, 1])


def test_the_metrics_on_cases_worked_by_hand():
    true = np.tile([[0.0, 0], [50, 0], [25, 20], [10, 40], [40, 40]], (4, 1, 1))
    found = true + np.array([3, 4])
    found[1, 2], true[1, 2], true[2, 0], true[3, 1] = 1000, np.nan, np.nan, 0
    np.testing.assert_allclose(landmark_errors(found, true), [0.1, 0.1, np.nan, np.nan])
    np.testing.assert_allclose(angle_errors(np.array([179, 5, 1]), np.array([-179, -5, np.nan])), [2, 10, np.nan])
    scores = class_scores(np.array([0, 0, 1, 0]), np.array([0, 0, 0, 1]), "abc")
    assert [scores[key] for key in ("accuracy", "majority", "mean_class_accuracy")] == [0.5, 0.75, pytest.approx(1 / 3)]
    assert scores["confusion"] == [[2, 1, 0], [1, 0, 0], [0, 0, 0]]


def test_the_solver_evaluate_and_opencv_agree():
    files, solver = trained(count=20, refine=False)
    result, logged = evaluate(Request(files)).result, solver.test_all()[0].outputs
    assert len(logged) == 7 and result["protocol"]["faces"] == 5
    assert {key: result[key] for key in logged} == pytest.approx({k: v[0] for k, v in logged.items()}, rel=1e-3)

    np.savez("inputs.npz", data=(data := np.random.default_rng(0).normal(size=(2, 3, 64, 64)).astype(np.float32)))
    ours = probes.infer(str(files.deploy), weights := str(newest_weights(files)), "inputs.npz")
    for name, theirs in zip(ours, opencv4.run_caffe_net(files.deploy, weights, data, list(ours)), strict=True):
        assert_close(ours[name], theirs, name=name)


def test_the_second_pass_answers_in_the_images_own_pixels_and_angles():
    reader = FaceReader(trained(labels=["landmarks", "roll"])[0])
    tilted = 0.5 + 0.2 * FEATURES[:, :2] @ head_rotation([0, 0, 30], CAMERA)[:2, :2].T
    reader.model = lambda crops: [tilted.reshape(1, 10), np.array([[30.0]])]  # each look finds 30 degrees more
    [first], [second] = reader.read([np.zeros((200, 100, 3), np.uint8)], [None])
    assert_close(first.labels["landmarks"], 200 * tilted - (50, 0))
    assert_close(moved(second.labels["landmarks"], second.frame), tilted)
    across = second.labels["landmarks"][1] - second.labels["landmarks"][0]
    assert [first.labels["roll"], second.labels["roll"], np.degrees(np.arctan2(*across[::-1]))] == pytest.approx(
        [30, 60, 60]
    )


def test_the_heads_are_those_that_the_data_can_teach(shared):
    deploy = read_net(make_net("face_attributes", data=str(shared / "mtfl")).files.deploy)
    read = {bottom for layer in deploy.layer for bottom in layer.bottom}
    assert {layer.top[0] for layer in deploy.layer} - read == {"landmarks", "gender", "glasses", "pose"}
    with pytest.raises(UserError, match=r"No training face .* has yaw"):
        make_net("face_attributes", data=str(shared / "mtfl"), labels=["yaw"])


@pytest.mark.parametrize(
    ("options", "message"),
    [({"size": "96x64"}, "square"), ({"labels": ["glases"]}, "Did you mean 'glasses'"), ({"roll_axis": "z"}, "camera")],
)
def test_bad_options(options, message):
    with pytest.raises(UserError, match=message):
        make_net("face_attributes", **options)


def test_data_without_landmarks():
    write_synthetic_heads(Path("data"), 8)
    for path in Path("data").glob("*.csv"):
        write(path, re.sub(r"(?m)^([^,]*)(?:,[^,\n]*){10}(,[^,\n]*).*", r"\1\2", path.read_text()))
    assert list(evaluate(Request(trained()[0])).result) == ["gender_accuracy", "gender", "protocol"]


@pytest.mark.slow
def test_predict_on_crops_and_on_photos():
    trained()
    crop = json.loads(command("predict.py", "face_attributes", "data/images/val_00000.jpg", "--json").stdout)
    [face] = crop["results"][0]["faces"]
    assert np.shape(face["landmarks"]) == (5, 2) and face["gender"] in ("male", "female") and "yaw" in face
    assert "without --detector" in command("predict.py", "face_attributes", "data", "--threshold", 1, ok=False).stderr

    Path("data").rename("heads")
    trained("centernet_face")
    photo = next(Path("data/WIDER_val").rglob("*.jpg"))
    boxes = json.loads(command("predict.py", "centernet_face", photo, "--threshold", 0, "--json").stdout)
    words = ["predict.py", "face_attributes", photo, "--detector", "centernet_face", "--threshold"]
    [result] = json.loads(command(*words, 0, "--json").stdout)["results"]
    assert [f["box"] for f in result["faces"]] == [d["box"] for d in boxes["results"][0]["detections"]] != []
    assert "no face" in command(*words, 1).stdout
