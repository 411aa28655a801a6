"""face_recognition and reid, from their data to evaluate.py and predict.py."""

import json
import math
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from support import opencv4, probes
from support.recipes import tiny_net
from support.tools import assert_close, net_of, write

import caffe
from caffe_nets.augment.align import framed
from caffe_nets.builders import make_net
from caffe_nets.cli.main import run
from caffe_nets.data.detections import Detections
from caffe_nets.data.diagnostics import Diagnostics
from caffe_nets.data.images import read_image, write_image
from caffe_nets.data.preprocessing import Preprocessing
from caffe_nets.data.sample import Objects
from caffe_nets.engine.solver import Solver
from caffe_nets.errors import UserError
from caffe_nets.evaluation.detector import Detector
from caffe_nets.evaluation.embedder import Embedder, Finder
from caffe_nets.evaluation.families import Request
from caffe_nets.evaluation.identity import Choices, evaluate
from caffe_nets.proto.text import read_net
from caffe_nets.readers.people.face_lists import read_landmarks
from caffe_nets.synthetic.people import write_synthetic_portraits


def flat_people(counts):
    """Each photo is one grey: ten times its person, and its own number."""
    for person, count in enumerate(counts):
        for number in range(count):
            write_image(f"data/p{person}/{number}.png", np.full((4, 4), 10 * person + number, np.uint8))


def batches(count, more="", side=4, first=0):
    options = f'source: "data" width: {side} height: {side} batch_size: 9 photos_per_person: 3 held_out: 0 {more}'
    caffe.set_random_seed(1)
    net = net_of(f'layer {{ type: "IdentityData" top: "x" top: "y" identity_data_param {{ {options} }} }}', caffe.TRAIN)
    net.layers[0].passes = first
    return np.array([[net.forward()["x"][:, 0, 0, 0].copy(), net.blobs["y"].data.copy()] for _ in range(count)], int)


def test_a_batch_is_distinct_people_by_distinct_photos():
    flat_people(counts := [2, 3, 5, 9, 4, 1])
    greys, labels = batches(60).swapaxes(0, 1)
    assert (greys // 10 == labels).all() and len(np.unique(greys)) == sum(counts) - 1
    for batch in greys.reshape(-1, 3, 3):
        assert len(set(batch[:, 0] // 10)) == 3 and (batch // 10 == batch[:, :1] // 10).all()
        assert all(len(set(own)) == min(counts[own[0] // 10], 3) for own in batch)
    assert len(np.unique(greys, axis=0)) > 50


def test_batches_are_the_same_for_any_workers_and_after_resuming(monkeypatch):
    flat_people([4] * 6)
    monkeypatch.setenv("CAFFE_NETS_WORKERS", "0")
    whole = batches(8, "erase_prob: 0.5", side=64)
    monkeypatch.setenv("CAFFE_NETS_WORKERS", "3")
    np.testing.assert_array_equal(batches(3, "erase_prob: 0.5", side=64, first=5), whole[5:])


def test_a_damaged_photo_is_named_once_however_often_it_is_drawn(logged):
    flat_people([3] * 4)
    write("data/p1/2.png", "not a photo")
    greys, labels = batches(40).swapaxes(0, 1)
    assert (greys // 10 == labels).all() and sum("2.png does not decode" in line for line in logged) == 1
    with pytest.raises(UserError, match="4 people, and the net room for 3"):
        batches(1, "most_people: 3")


@pytest.mark.parametrize(
    ("net", "options", "message"),
    [
        ("face_recognition", {"batch": 30, "photos_per_person": 4}, "for 30, use 32"),
        ("face_recognition", {"losses": ["tripplet"]}, "Did you mean 'triplet'"),
        ("face_recognition", {"losses": ["cosface", "arcface"]}, "only one of"),
        ("face_recognition", {"photos_per_person": 1}, "triplet loss needs"),
        ("face_recognition", {"arcface_margin": 28}, "from 0 to 1.57"),
        ("reid", {"size": "128x256", "stripes": 3}, "multiple of 96: for 256, use 288"),
    ],
)
def test_bad_options(net, options, message):
    with pytest.raises(UserError, match=message):
        make_net(net, **options)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("net", "options", "outputs"),
    [
        ("face_recognition", {"backbone": "mobilefacenet", "losses": ["arcface", "center", "triplet"]}, 3),
        ("face_recognition", {"backbone": "resnet18", "losses": "center"}, 2),
        ("face_recognition", {"losses": "triplet", "mining": "all"}, 1),
        ("reid", {}, 12),
        ("reid", {"backbone": "mobilefacenet", "stripes": 1, "losses": "cosface"}, 1),
    ],
)
def test_variants_train_and_their_deploy_files_agree_in_bvlc_caffe_and_opencv(bvlc, net, options, outputs):
    files = tiny_net(net, **options).files
    solver = Solver.read(files.solver)
    solver.solve()
    assert math.isfinite(solver.smoothed_loss) and len(solver.net.outputs) == outputs
    weights, shape = str(solver.snapshots.newest()), read_net(files.deploy).layer[0].input_param.shape[0].dim
    np.savez("inputs.npz", data=(image := np.random.default_rng(0).random(shape, np.float32)))
    bvlc.compare(probes.infer, str(files.deploy), weights, "inputs.npz")
    theirs = opencv4.run_caffe_net(files.deploy, weights, image)
    assert_close(theirs.ravel(), probes.infer(str(files.deploy), weights, "inputs.npz")["embedding"][0], 1e-3)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Trained on people 1 to 4, with 5 and 6 for validation."""
    root = tmp_path_factory.mktemp("trained")
    write_synthetic_portraits(root / "data", 24)
    options = {"size": 64, "batch": 8, "iters": 2, "pretrained": False}
    files = make_net("face_recognition", root, data=str(root / "data"), **options).files
    (solver := Solver.read(files.solver)).solve()
    return files, solver


def test_the_solver_and_evaluate_give_one_score(trained):
    files, solver = trained
    result = evaluate(Request(files)).result
    assert result["protocol"]["people"] == 2 and result["protocol"]["people_trained_on"] == 0
    assert_close(solver.test_all()[0].outputs["auc"][0], result["auc"], 5e-3)


def test_pairs_of_people_who_were_trained_on_are_not_scored_silently(trained, logged):
    files, solver = trained
    lines = [
        f"person_000{n} 1 {k}\nperson_000{n} {k} person_000{n - 1 + 2 * (n % 2)} 1" for n in (1, 5, 6) for k in (2, 3)
    ]
    choices = Choices(write("pairs.txt", "\n".join(lines)))
    solver.net.save_hdf5("silent.h5")  # which does not record its people
    for weights in (None, "silent.h5"):
        report = evaluate(Request(files, weights), choices)
        assert "2 of the 4 people, such as 'person 0001', were trained on" in report.describe()
        assert report.result["matched"] == report.result["mismatched"] == 4
        assert any("do not say whom" in line for line in logged) == bool(weights)
    report = evaluate(Request(files, split="all"), choices)
    assert "NOT A FAIR SCORE" in report.describe() and report.result["protocol"]["people_trained_on"] == 2
    shutil.copytree(files.root / "data/train", "copy")
    with pytest.raises(UserError, match=r"too little to score.* 4 of the 4 people"):
        evaluate(Request(files, data=["copy"]))


def printed(capsys, tool, *words):
    run(tool, [*map(str, words), "--json", "--out", "out"])
    return json.loads(capsys.readouterr().out)


def test_predict_compares_with_the_first_photo_or_names_from_a_gallery(trained, capsys):
    files, _ = trained
    people = files.root / "data/val"
    ann, other = people / "person_0005/1.jpg", people / "person_0006/1.jpg"
    copy = shutil.copy(ann, "copy.jpg")
    results = printed(capsys, "predict", files.folder, ann, copy, other, "--threshold", 0.99999)["results"]
    same, different = (result["faces"][0] for result in results)
    assert (same["match"], different["match"], different["name"]) == (True, False, None)
    assert_close(different["similarity"], np.dot(same["embedding"], different["embedding"]), 1e-3)
    shutil.copytree(people / "person_0006", "gallery/Bob")
    shutil.copy(ann, "gallery/Ann Lee.JPG")
    results = printed(capsys, "predict", files.folder, copy, other, "--gallery", "gallery")["results"]
    assert [[near["name"] for near in r["faces"][0]["nearest"]] for r in results] == [
        ["Ann Lee", "Bob"],
        ["Bob", "Ann Lee"],
    ]


class Found:
    """Stands in for a detector."""

    classes = ("face",)

    def __init__(self, boxes, points):
        self.objects = replace(Objects.of(boxes), landmarks=points)

    find = Detector.find

    def detect(self, image, long_side=None):
        return Detections(self.objects, np.ones(len(self.objects)))


def test_a_detectors_landmarks_align_as_a_lists_do(trained):
    data = trained[0].root / "data"
    parts, points = next(read_landmarks(data / "landmarks.txt", Diagnostics()))
    image = read_image(data.joinpath(*parts).with_suffix(".jpg"))
    both = Found([[0, 0, 20, 20], [30, 30, 100, 110]], np.stack([points / 8, points + 0.5]))
    np.testing.assert_array_equal(Finder((64, 64), both, False).main(image), framed(image, points + 0.5, (64, 64)))
    assert Finder((64, 64), Found([], np.zeros((0, 5, 2))), False).main(image) is None


def mobilefacenet(shared):
    model = shared / "models/mobilefacenet/mobilefacenet-v0"
    files = ["--model", f"{model}.prototxt", "--weights", f"{model}.caffemodel"]
    return [*files, "--mean", "127.5", "--scale", "1/128", "--channels", "rgb"]


def test_a_published_model_tells_real_people_apart(shared, capsys):
    result = printed(capsys, "evaluate", *mobilefacenet(shared), "--data", shared / "orl")
    assert result["accuracy"] > 0.9 and result["protocol"]["people_trained_on"] is None
    assert Path("out/roc.png").exists()


def test_a_models_mean_scale_and_channel_order_are_applied(trained):
    files, solver = trained
    image, weights = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8), solver.snapshots.newest()
    data = cv2.dnn.blobFromImage(image, 0.02, mean=(10, 100, 200), swapRB=True)
    expected = opencv4.run_caffe_net(files.deploy, weights, data)
    embedder = Embedder.of_deploy(files.deploy, weights, Preprocessing(0.02, (200, 100, 10), rgb=True), None)
    assert_close(embedder([image]), expected / np.linalg.norm(expected), 1e-3)
