import errno
import os
from pathlib import Path

import numpy as np
import pytest
from support.solvers import NET, assert_identical, small_solver, weights_of
from support.tools import write

import caffe
from caffe_nets.builders import make_net
from caffe_nets.engine.solver import Solver
from caffe_nets.errors import UserError
from caffe_nets.layers.base import CPU
from caffe_nets.proto.text import read_solver

STATEFUL_NET = (
    NET.replace('type: "TanH"', 'type: "Dropout"').replace("batch_size: 4", "batch_size: 3 shuffle: true")
    + """
    layer { name: "noise" type: "DummyData" top: "noise" top: "keep" dummy_data_param {
            shape { dim: 2 dim: 1 dim: 3 } shape { dim: 2 dim: 1 } data_filler { type: "gaussian" } data_filler { value: 1 } } }
    layer { name: "lstm" type: "LSTM" bottom: "noise" bottom: "keep" top: "lstm" loss_weight: 1
            recurrent_param { num_output: 2 weight_filler { type: "gaussian" } } }"""
)


def assert_resumes_exactly(make_solver, first, second):
    unbroken = make_solver()
    unbroken.step(first)
    unbroken.snapshot()
    unbroken.step(second)
    resumed = make_solver()
    resumed.restore(unbroken.last_snapshot)
    resumed.step(second)
    assert resumed.iter == first + second
    assert_identical(weights_of(resumed.net), weights_of(unbroken.net))
    return unbroken, resumed


@pytest.mark.parametrize(
    "settings",
    [
        'type: "Adam" momentum: 0.9 iter_size: 2 lr_policy: "cosine" max_iter: 20 warmup_iter: 9',
        'snapshot_format: HDF5 momentum: 0.9 lr_policy: "plateau" gamma: 0.5 plateau_winsize: [1, 2, 2] average_loss: 3',
        'precision: FLOAT16 lr_policy: "fixed"',
    ],
)
def test_resuming_is_exact_with_no_seed_given(settings):
    file = small_solver(f"{settings} test_iter: 2 test_interval: 4", policy="", net=STATEFUL_NET)
    unbroken, resumed = assert_resumes_exactly(lambda: caffe.get_solver(file), 7, 9)
    np.testing.assert_array_equal(*(solver.test_nets[0].blobs["loss"].data for solver in (unbroken, resumed)))


def test_resuming_a_generated_net_is_exact_for_any_number_of_workers(faces, monkeypatch):
    files = make_net("centernet_face", data=str(faces), size=64, batch=10, iters=40, pretrained=False).files
    workers = iter("30")

    def make_solver():
        monkeypatch.setenv("CAFFE_NETS_WORKERS", next(workers))
        return Solver.read(files.solver, CPU)

    assert_resumes_exactly(make_solver, 2, 3)


def test_warm_up_then_cosine():
    solver = caffe.get_solver(
        small_solver("max_iter: 100 warmup_iter: 10 final_lr: 0.1", 'lr_policy: "cosine"', rate=1)
    )
    rates = [solver.schedule.rate(iteration, float) for iteration in (0, 50, 100)]
    assert rates == pytest.approx([0.1, 0.55, 0.1])


def test_no_run_overwrites_another_and_a_moved_state_finds_its_own_weights():
    first = caffe.get_solver(small_solver("max_iter: 4 snapshot: 2"))
    first.solve()
    caffe.get_solver("solver.prototxt").solve()
    [earlier] = Path().glob("earlier_*")
    assert len(list(earlier.iterdir())) == len(list(Path().glob("run_iter_*"))) == 4
    resumed = caffe.get_solver("solver.prototxt")
    resumed.restore(earlier / "run_iter_4.solverstate")
    assert_identical(weights_of(resumed.net), weights_of(first.net))


def test_a_generated_solver_moves_a_longer_earlier_run_aside():
    caffe.get_solver(small_solver("max_iter: 6 snapshot: 3")).solve()
    caffe.get_solver(small_solver("max_iter: 2 archive_earlier_run: true")).solve()
    assert sorted(path.name for path in Path().glob("run_*")) == ["run_iter_2.caffemodel", "run_iter_2.solverstate"]
    assert len(list(Path().glob("earlier_*/*"))) == 4


def test_a_nan_loss_names_the_layer_and_keeps_the_last_good_snapshot():
    solver = caffe.get_solver(small_solver("snapshot: 2"))
    solver.step(3)
    solver.net.params["a"][0].data[...] = np.nan
    with pytest.raises(UserError, match=r"layer 'loss' is nan at iteration 3.*'a'.*run_iter_2.solverstate"):
        solver.step(5)
    with pytest.raises(UserError, match="no longer finite"):
        solver.snapshot()
    assert sorted(path.name for path in Path().glob("run_*")) == ["run_iter_2.caffemodel", "run_iter_2.solverstate"]


def test_a_full_disk_leaves_no_half_written_file(monkeypatch):
    solver, before = caffe.get_solver(small_solver()), set(Path().iterdir())

    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(UserError, match=r"Cannot write run_iter_0.caffemodel: No space"):
        solver.snapshot()
    assert set(Path().iterdir()) == before


def test_the_snapshot_folder_is_made_or_refused_before_training():
    param = read_solver(small_solver("max_iter: 1"))
    param.snapshot_prefix = "new/deep/run"
    Solver(param).solve()
    assert Path("new/deep/run_iter_1.caffemodel").exists()
    param.snapshot_prefix = write("a_file", "") + "/run"
    solver = Solver(param)
    with pytest.raises(UserError, match="snapshot folder"):
        solver.solve()
    assert solver.iter == 0


def test_the_wrong_file_for_resuming_points_to_weights():
    caffe.get_solver(small_solver()).snapshot()
    Path("cut.solverstate").write_bytes(Path("run_iter_0.solverstate").read_bytes()[:-9])
    adam = caffe.get_solver(small_solver('type: "Adam"'))
    for file, message in [
        ("run_iter_0.caffemodel", "-weights"),
        ("run_iter_0.solverstate", "another net or solver type.*-weights"),
        ("cut.solverstate", "cut short"),
    ]:
        with pytest.raises(UserError, match=message):
            adam.restore(file)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('type: "adam"', "Did you mean 'Adam'"),
        ('type: "RMSProp" momentum: 0.9', "takes no momentum"),
        ("test_iter: 1", "test_interval"),
        ('train_net: "net.prototxt"', "exactly one"),
        ("max_itr: 3", "solver.prototxt:1: .*'max_iter'"),
        ("layer {}", "looks like a net file"),
    ],
)
def test_mistakes_in_a_solver(settings, message):
    with pytest.raises(UserError, match=message):
        caffe.get_solver(small_solver(settings))


def test_a_run_that_fails_at_once_leaves_the_earlier_run_in_place():
    caffe.get_solver(small_solver("max_iter: 2")).solve()
    with pytest.raises(UserError, match="No snapshot was written"):
        caffe.get_solver(small_solver("max_iter: 9 archive_earlier_run: true", rate=1e38)).solve()
    assert Path("run_iter_2.caffemodel").exists()


def test_the_newest_snapshot_is_the_last_of_the_current_run_whatever_its_date():
    caffe.get_solver(small_solver("max_iter: 12 snapshot: 3")).solve()
    os.utime("run_iter_12.caffemodel", (0, 0))
    resumed = caffe.get_solver(small_solver("max_iter: 7 archive_earlier_run: true"))
    assert resumed.snapshots.newest().name == "run_iter_12.caffemodel"
    resumed.solve("run_iter_6.solverstate")
    assert sorted(set(resumed.snapshots.existing().values())) == [3, 6, 7]
