"""Generate, train and score, through the commands."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from support import opencv4, probes
from support.tools import assert_close, assert_same_results, command, write

from caffe_nets.builders import make_net
from caffe_nets.cli.main import COMMANDS
from caffe_nets.data.boxes import iou
from caffe_nets.data.images import read_image
from caffe_nets.engine.solver import Solver
from caffe_nets.engine.testing import run_test
from caffe_nets.evaluation.detector import Detector
from caffe_nets.evaluation.widerface import score_detector
from caffe_nets.project import NetFiles
from caffe_nets.readers.detection.widerface import read_widerface
from caffe_nets.synthetic.faces import write_synthetic_faces

SUBSETS = ("easy", "medium", "hard")


def test_the_three_commands(bvlc):
    """One short run serves every check that needs trained weights."""
    write_synthetic_faces(Path("data/widerface"), 100, landmarks=True)
    command("make_net.py", "centernet_face", "--size", "96", "--batch", 16, "--iters", 250, "--no-pretrained")
    log = command("caffe", "train", "-solver", "solvers/centernet_face.prototxt").stderr
    result = json.loads(command("eval_widerface.py", "--json").stdout)
    assert result["hard"] > 0.5
    assert (result["protocol"]["long_side"], result["protocol"]["images"]) == (320, 25)
    logged = {name: float(value) for name, value in re.findall(r"Test net output #\d: ap_(\w+) = (\S+)", log)}
    assert logged == pytest.approx({subset: result[subset] for subset in SUBSETS}, abs=1e-4)

    written = Path("runs/centernet_face/centernet_face_widerface")
    again = command("caffe-nets", "eval-widerface", "--predictions", written / "predictions", "--json")
    assert json.loads(again.stdout)["hard"] == pytest.approx(result["hard"], abs=2e-3)
    assert cv2.imread(written / "precision_recall.png").std() > 10

    detector = Detector(NetFiles.find("centernet_face"))
    check_protocols(detector, result["hard"])
    check_landmarks(detector)
    check_other_runtimes(bvlc, "prototxt/centernet_face/deploy.prototxt", str(detector.weights))


def check_protocols(detector, plain):
    peaks = Detector(NetFiles.find("centernet_face"), peaks_only=True)
    for report in (score_detector(detector, flip=True, scales=(1, 0.7), long_side=0), score_detector(peaks)):
        assert plain != report.scores["hard"] > plain / 2
    image = read_image(next(Path("data").rglob("val_*.jpg")))
    first, _, third = (detector.detect(image, side).to_rows() for side in (320, 200, 320))
    np.testing.assert_array_equal(first, third)


def check_landmarks(detector):
    errors = []
    for entry in read_widerface("data/widerface", "train").entries[:10]:
        found, true = detector.detect(read_image(entry.path), flip=True).objects, entry.objects
        overlaps = iou(true.boxes, found.boxes)
        distances = np.linalg.norm(found.landmarks[overlaps.argmax(1)] - true.landmarks, axis=2).mean(1)
        errors += list((distances / (true.boxes[:, 2] - true.boxes[:, 0]))[overlaps.max(1) > 0.5])
    assert np.median(errors) < 0.2  # of the face's width; with left and right confused it is above 0.3


def check_other_runtimes(bvlc, deploy, weights):
    data = np.random.default_rng(0).normal(size=(2, 3, 96, 160)).astype(np.float32)
    np.savez("inputs.npz", data=data)
    ours = probes.infer(deploy, weights, "inputs.npz")
    assert_same_results(ours, bvlc.call(probes.infer, deploy, weights, "inputs.npz"))
    for name, theirs in zip(ours, opencv4.run_caffe_net(deploy, weights, data, list(ours))):
        assert_close(ours[name], theirs)


def test_real_images_train_and_a_partial_set_says_so(shared):
    options = ["--data", shared / "widerface", "--size", "64x96", "--batch", 4, "--iters", 2, "--no-pretrained"]
    notes = command("caffe-nets", "make-net", "centernet_face", "--out", "there", "--name", "tiny", *options).stderr
    assert "3,000 of the 3,048 images" in notes
    assert "AP is on 32 of the 3,226" in command("caffe", "train", "--solver=there/solvers/tiny.prototxt").stderr
    printed = command("eval_widerface.py", "--net", "there/prototxt/tiny", "--size", 128, "--flip").stdout
    assert re.search(
        "only 32 of the 3,226 validation images, .*iter_2.caffemodel, long side 128, one scale, with flip", printed
    )


def test_each_mistake_gives_one_message(faces):
    def message(*words):
        return command(*words, ok=False).stderr.splitlines()[-1]

    train = ("caffe", "train", "-solver", make_net("centernet_face", size=64, batch=2, pretrained=False).files.solver)
    assert "No WIDER FACE 'train' data in data/widerface" in message(*train)
    assert "There is no snapshot" in message("eval_widerface.py")
    shutil.copytree(faces, "data/widerface")
    solver = Path("solvers/centernet_face.prototxt")
    write(solver, re.sub(r"base_lr: \S+", "base_lr: 1e38", solver.read_text()))
    assert re.search(r"loss of layer '\w+' is (nan|inf) at iteration \d.*Lower base_lr", message(*train))
    listing = Path("data/widerface/wider_face_split/wider_face_train_bbx_gt.txt")
    write(listing, listing.read_text().replace(" 0 0 0 0 0 0", " oops", 1))
    assert "bbx_gt.txt:3: expected x y width height" in message(*train)


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example(name):
    assert f"caffe-nets {name} " in command("caffe-nets", name, "--help").stdout.partition("example")[2]


def test_help_netspec_generating_and_scoring_files_do_not_import_pytorch():
    modules = "caffe, caffe.proto.caffe_pb2, caffe_nets.builders, caffe_nets.evaluation.widerface, caffe_nets.cli.caffe"
    commands = ", ".join(f"caffe_nets.cli.{name.replace('-', '_')}" for name in COMMANDS)
    program = f"import sys, {modules}, {commands}; caffe.layers.ReLU(); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.slow
def test_the_demo_learns_and_draws():
    printed = command("caffe-nets", "demo", "--out", "demo").stdout
    assert float(re.search(r"hard +AP (\S+)", printed)[1]) > 0.9
    assert cv2.imread("demo/detections.png") is not None


def test_a_users_own_faces_from_another_folder_and_fine_tuning_from_the_same_net(faces, logged, monkeypatch):
    shutil.copytree(faces, "mine", ignore=shutil.ignore_patterns("eval_tools"))
    options = {"name": "widerface", "data": "mine", "size": 32, "test_size": 64, "batch": 2, "iters": 1}
    Solver.read(make_net("centernet_face", pretrained=False, **options).files.solver).solve()
    again = make_net("centernet_face", weights="runs/widerface/widerface_iter_1.caffemodel", **options | {"iters": 2})
    for _ in range(2):
        solver = Solver.read(again.files.solver)
        solver.solve()
    assert list(run_test(solver.test_nets[0], 2).outputs) == ["ap_all"]
    assert "AP is on 2 of the 6 validation images." in logged

    monkeypatch.chdir("mine")
    files = NetFiles.find("../prototxt/widerface")
    for _ in range(2):
        report = score_detector(Detector(files))
        report.save(files.results("widerface"))
        assert len(list(files.results("widerface").glob("predictions/*/*"))) == report.protocol["images"]
        next(Path().glob("WIDER_val/images/*/*")).unlink()
    assert list(report.scores) == ["all"]
    assert "widerface_iter_2.caffemodel" in report.protocol["summary"]
