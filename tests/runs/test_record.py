"""What a run leaves beside its snapshots."""

import errno
import json
import os
import re
import signal
from pathlib import Path

import cv2
import numpy as np
import pytest
from support.recipes import tiny_net
from support.solvers import NET, assert_identical, small_solver, weights_of
from support.tools import write

import caffe
from caffe_nets.data.images import write_image
from caffe_nets.engine.solver import Solver
from caffe_nets.errors import UserError
from caffe_nets.layers.detection_data import DetectionData
from caffe_nets.log import progress, set_glog_level
from caffe_nets.proto.text import read_solver
from caffe_nets.runs import training
from caffe_nets.runs.logs import read_log
from caffe_nets.runs.training import train

TESTED = "random_seed: 1 display: 1 test_iter: 5 test_interval: 2 snapshot: 2 archive_earlier_run: true"
WITHOUT_ACCURACY = NET.rpartition('layer { name: "accuracy"')[0]


def run(iterations, settings=TESTED, resume=None, **options):
    file = small_solver(f"max_iter: {iterations} {settings}", **options)
    return train(read_solver(file), file, resume)


def best():
    return json.loads(Path("run_run/best.json").read_text())


@pytest.mark.parametrize(
    ("net", "score", "pick"), [(NET, "accuracy", np.argmax), (WITHOUT_ACCURACY, "loss", np.argmin)]
)
def test_the_best_weights_are_those_of_the_best_test(net, score, pick):
    run(24, f"{TESTED} test_compute_loss: true test_initialization: false", net=net, rate=3)
    series = read_log("run_run/train.log").series["test", score]
    at = series.iterations[pick(series.values)]
    assert at != 24, "this rate should make the last test a worse one"
    assert (best()["iteration"], best()["score"]) == (at, score)
    assert Path("run_best.caffemodel").read_bytes() == Path(f"run_iter_{at}.caffemodel").read_bytes()


def test_a_resumed_run_has_the_curves_and_best_weights_of_an_unbroken_one():
    run(24, rate=3)
    whole, noted, weights = read_log("run_run/train.log"), best(), Path("run_best.caffemodel").read_bytes()
    run(12, rate=3)
    assert len(list(Path().glob("earlier_*/*"))) == 2 * 12 + 2
    run(22, resume="run_iter_8.solverstate", rate=3)
    run(24, resume="latest", rate=3)
    assert read_log("run_run/train.log").series["test", "accuracy"] == whole.series["test", "accuracy"]
    assert read_log("run_run/train.log").series["solver", "lr"] == whole.series["solver", "lr"]
    assert (best(), Path("run_best.caffemodel").read_bytes()) == (noted, weights)
    kept = (read_solver(f"run_run/{folder}/solver.prototxt") for folder in (".", "from_iter_8", "from_iter_22"))
    assert [solver.max_iter for solver in kept] == [12, 22, 24]
    assert Path("run_run/train.prototxt").read_text() == NET
    assert re.search(r"PyTorch: 2\..*seed: 1", Path("run_run/versions.txt").read_text(), re.DOTALL)


def test_another_test_starts_another_best_and_loses_neither():
    run(4)
    earlier = Path("run_best.caffemodel").read_bytes()
    run(6, resume="latest", net=WITHOUT_ACCURACY)
    assert best()["score"] == "loss"
    assert next(Path().glob("earlier_*/run_best.caffemodel")).read_bytes() == earlier
    assert json.loads(next(Path().glob("earlier_*/best.json")).read_text())["score"] == "accuracy"


@pytest.mark.parametrize("mine", ["run_run", "run_run/train.log"])
def test_what_a_user_keeps_under_the_records_name_is_left_alone(mine, logged):
    write(mine, "mine")
    run(2)
    assert run(4, resume="latest").iter == 4
    assert Path(mine).read_text() == "mine" and not list(Path().glob("earlier_*"))
    assert any("not recorded, because run_run is taken" in line for line in logged)


def test_a_users_own_best_weights_stay_until_the_name_is_needed_and_are_never_replaced():
    write("run_best.caffemodel", "first")
    run(2, "")
    assert Path("run_best.caffemodel").read_text() == "first"
    run(4, resume="latest")
    write("run_best.caffemodel", "second")
    run(40, resume="latest", rate=1)
    assert {path.read_text() for path in Path().glob("earlier_*/run_best.*")} == {"first", "second"}


def test_resuming_keeps_the_sources_again_only_when_they_have_changed():
    run(2, "")
    settings = 'snapshot: 2 random_seed: 1 weights: "run_iter_2.caffemodel"'
    run(4, settings)
    for rate in (0.01, 0.5, 0.5, 0.01):
        run(4, settings, "latest", rate=rate)
    kept = {path.parent.name: read_solver(path).base_lr for path in Path("run_run").glob("*/solver.prototxt")}
    assert kept == pytest.approx({"from_iter_4": 0.5, "from_iter_4_2": 0.01})


@pytest.mark.parametrize("prefix", ["./run", "a b/", ".", "new/../ü.v1[2]"])
def test_running_a_finished_job_again_changes_no_snapshot(prefix):
    param = read_solver(file := small_solver(f"max_iter: 2 {TESTED} snapshot_format: HDF5"))
    param.snapshot_prefix = prefix
    listings = []
    for _ in range(2):
        train(param, file, "latest")
        listings.append({path: path.stat().st_ino for path in Path().rglob("*.*.h5")})
    assert listings[0] == listings[1] and len(listings[0]) == 3


def test_a_net_that_is_written_in_its_solver_is_kept_there():
    file = small_solver("max_iter: 1")
    write(file, Path(file).read_text().replace('net: "net.prototxt"', f"net_param {{ {NET} }}"))
    train(read_solver(file), file)
    assert [path.name for path in Path("run_run").glob("*.prototxt")] == ["solver.prototxt"]


def test_a_disk_that_is_full_for_a_while_ends_no_run(monkeypatch, logged):
    def full_once(descriptor):
        if any("Testing net" in line for line in logged) and not any("No space" in line for line in logged):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full_once)
    run(4, "test_iter: 5 test_interval: 2 test_initialization: false")
    assert "Cannot write run_best.caffemodel: No space left on device. Training goes on." in logged
    assert best()["iteration"] == 4


def test_sigterm_during_a_test_takes_a_snapshot(monkeypatch):
    test_all = Solver.test_all
    monkeypatch.setattr(Solver, "test_all", lambda self: (signal.raise_signal(signal.SIGTERM), test_all(self)))
    with pytest.raises(SystemExit):
        run(9, "test_iter: 1 test_interval: 3 test_initialization: false snapshot_after_train: false")
    assert Path("run_iter_3.solverstate").exists()


def test_the_time_left_counts_from_where_a_run_resumes(monkeypatch):
    run(4, "")
    opened = []
    monkeypatch.setattr(training, "progress", lambda *given: opened.append(given[:3]) or progress(*given))
    run(6, "", "latest")
    assert opened == [(6, "iter", 4)]


def test_a_run_that_cannot_start_leaves_the_last_record_and_one_that_fails_says_why():
    run(2)
    log = Path("run_run/train.log").read_text()
    with pytest.raises(UserError):
        run(2, net=NET.replace("list.txt", "absent.txt"))
    with pytest.raises(UserError):
        run(4, resume="absent.solverstate")
    assert Path("run_run/train.log").read_text() == log and not list(Path().glob("earlier_*"))
    with pytest.raises(UserError):
        run(50, rate=1e38)
    assert "Lower base_lr" in Path("run_run/train.log").read_text().splitlines()[-1]


@pytest.mark.parametrize("settings", ["record_run: false", "snapshot_after_train: false"])
def test_no_record_where_none_is_wanted(settings):
    run(2, settings)
    assert not Path("run_run").exists()


def test_a_quiet_terminal_still_gives_a_whole_log(capsys):
    set_glog_level(2)
    try:
        run(2)
    finally:
        set_glog_level(0)
    assert not capsys.readouterr().err
    assert read_log("run_run/train.log").series["solver", "loss"].iterations == [0, 1, 2]


def test_recording_changes_no_weight_and_a_picture_that_fails_ends_nothing(logged, monkeypatch):
    files = tiny_net("centernet_face", size=32, test_size=32).files
    plain = caffe.get_solver(files.solver)
    plain.solve()
    assert_identical(weights_of(train(read_solver(files.solver), files.solver).net), weights_of(plain.net))
    monkeypatch.setattr(DetectionData, "pictured", lambda *_: 1 / 0)
    assert train(read_solver(files.solver), files.solver).iter == 2
    assert "Cannot draw the batch: division by zero" in logged


def test_a_stock_classifier_is_pictured_with_right_answers_in_green():
    for number in range(4):
        write_image(f"{number}.png", np.full((8, 8, 3), 200 * (number % 2), np.uint8))
    write("images.txt", "".join(f"{number}.png {number % 2}\n" for number in range(4)))
    net = """
    layer { name: "data" type: "ImageData" top: "data" top: "label" transform_param { scale: 0.01 mean_value: 100 }
            image_data_param { source: "images.txt" batch_size: 2 is_color: false } }
    layer { name: "fc" type: "InnerProduct" bottom: "data" top: "fc" inner_product_param { num_output: 2 } }
    layer { name: "loss" type: "SoftmaxWithLoss" bottom: "fc" bottom: "label" top: "loss" }
    layer { name: "accuracy" type: "Accuracy" bottom: "fc" bottom: "label" top: "accuracy" }"""

    def green_over_red():
        _, green, red = cv2.imread("run_run/predictions.jpg").astype(int).transpose(2, 0, 1)
        return (green - red > 40).any(), (red - green > 60).any()

    run(2, net=net)
    assert green_over_red() == (True, False) and Path("run_run/batch.jpg").exists()
    run(2, net=net, rate=0)
    assert green_over_red() == (True, True)
