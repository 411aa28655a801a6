"""Generated nets under the real binary."""

import math
from pathlib import Path

import numpy as np
import pytest
from support import probes
from support.plugin import logged_losses, logged_scores
from support.recipes import tiny_net
from support.tools import command, write

from caffe_nets.bridge.dialect import rewrite_solver
from caffe_nets.builders import builders, make_net
from caffe_nets.engine.schedule import Schedule, annealed
from caffe_nets.engine.snapshots import Snapshots
from caffe_nets.engine.solver import Solver
from caffe_nets.engine.weight_files import read_weights
from caffe_nets.evaluation.trained_net import load_trained_net, newest_weights
from caffe_nets.proto import bridged, pb
from caffe_nets.proto.text import read_net, read_solver

IN_CI = ("centernet_face", "yolov3", "ssd")
EVERY_NET = [pytest.param(name, marks=() if name in IN_CI else pytest.mark.slow) for name in builders]


def light(name):
    """Nets whose own backbone would take BVLC Caffe minutes."""
    return {"backbone": "mobilenet_v2"} if name in ("ssd", "yolov2", "yolov3") else {}


@pytest.mark.parametrize("name", EVERY_NET)
def test_each_net_trains_there_from_the_loss_that_it_has_here(plugin, name):
    files = tiny_net(name, target="bvlc", iters=3, **light(name)).files
    log = plugin.train(files)
    theirs = logged_losses(log)
    assert len(theirs) == 3 and all(map(math.isfinite, theirs))
    trained = newest_weights(files)
    assert trained.name == f"{name}_iter_3.caffemodel"
    before, after = dict(read_weights(files.initial_weights)), dict(read_weights(trained))
    first = next(iter(before))
    assert not np.array_equal(before[first][0], after[first][0]), "the gradient did not reach the first layer"

    solver = Solver.read(files.solver)
    solver.copy_from(files.initial_weights)
    solver.step(1)
    if not any(layer.type == "Dropout" for layer in read_net(files.train).layer):
        assert solver.smoothed_loss == pytest.approx(theirs[0], rel=1e-3)
    solver.copy_from(trained)
    assert logged_scores(log).keys() == solver.test_all()[0].outputs.keys() != set()


def losses_here(files, frozen=False):
    solver = Solver.read(files.solver)
    solver.copy_from(files.initial_weights)
    solver.param.snapshot, solver.param.base_lr = 0, solver.param.base_lr * (not frozen)
    return np.array([solver.step(1) or solver.smoothed_loss for _ in range(10)])


@pytest.mark.parametrize("name", ["centernet_face", "yolov3"])
def test_the_first_ten_losses_are_the_same(plugin, name):
    """At a rate such as a warm-up starts with. At the full rate, rounding alone parts any two runs by more."""
    options = {"size": 128, "batch": 4, "pretrained": True, "learning_rate": 1e-4, **light(name)}
    files = tiny_net(name, target="bvlc", iters=10, **options).files
    theirs = logged_losses(plugin.train(files))
    ours = losses_here(files)
    print(np.abs(ours / theirs - 1).max())
    np.testing.assert_allclose(ours, theirs, rtol=1e-3)
    assert np.abs(losses_here(files, frozen=True) / ours - 1).max() > 3e-3, "the updates hardly matter"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["centernet_face", "yolov3"])
def test_weights_move_both_ways_and_score_the_same(plugin, name):
    options = {"size": 128, "batch": 8, "count": 100, "pretrained": True, **light(name)}
    files = tiny_net(name, iters=160, **options).files
    Solver.read(files.solver).solve()
    ours = newest_weights(files)
    files = tiny_net(name, iters=8, target="bvlc", weights=str(ours), learning_rate=1e-4, **options).files
    plugin.train(files)
    assert newest_weights(files).name.endswith("_8.caffemodel")
    assert len(list(files.runs.glob("earlier_*/*_160.*"))) == 2
    solver = Solver.read(files.solver)
    solver.copy_from(newest_weights(files))
    batches = solver.test_batches[0]
    theirs = logged_scores(
        plugin.run("test", "-model", files.test, "-weights", newest_weights(files), "-iterations", batches)
    )
    assert max(theirs.values()) > 0.2, "too low a score to compare"
    assert {k: v[0] for k, v in solver.test_all()[0].outputs.items()} == pytest.approx(theirs, abs=1e-3)


def test_rewritten_files_read_back_as_the_same_layers_and_give_the_same_data():
    plain, rewritten = (tiny_net("ssd", target=target, **light("ssd")).messages for target in ("caffe-nets", "bvlc"))
    assert list(plain) == list(rewritten)
    write("plain.prototxt", plain[Path("prototxt/ssd/train.prototxt")])
    original = plain[Path("solvers/ssd.prototxt")]
    original.train_net = "plain.prototxt"
    solvers = [Solver(original), Solver.read("solvers/ssd.prototxt")]
    for solver in solvers:
        solver.net.run_forward(0, 0)
    assert [list(solver.net.blobs) for solver in solvers] == [list(solvers[0].net.blobs)] * 2
    assert [layer.type for layer in solvers[0].net.graph.layers] == [
        layer.type for layer in solvers[1].net.graph.layers
    ]
    np.testing.assert_array_equal(*(solver.net.blobs["data"].data for solver in solvers))


def test_the_table_of_newer_fields_is_what_bvlc_caffe_lacks(bvlc):
    for name, theirs in bvlc.call(probes.schema_fields).items():
        if name in pb.DESCRIPTOR.message_types_by_name and name not in ("SolverState", "V0LayerParameter"):
            last = bridged._LAST_STOCK_FIELD.get(name, math.inf)
            stock = {field.name for field in getattr(pb, name).DESCRIPTOR.fields if field.number <= last}
            assert stock <= set(theirs.tolist()), name


def test_the_staircase_follows_the_cosine():
    solver = read_solver(make_net("centernet_face", iters=5000).files.solver)
    schedule = Schedule(rewrite_solver(solver, None)[0], "")
    assert max(abs(schedule.rate(t, float) / annealed(solver, t, 0) - 1) for t in range(5000)) < 0.1


def test_the_command_and_the_limits_are_printed_before_the_data_is_there():
    result = command("make_net.py", "centernet_face", "--target", "bvlc", "--no-pretrained")
    paths = "-solver solvers/centernet_face.prototxt -weights prototxt/centernet_face/initial.caffemodel"
    assert "LD_PRELOAD=" in result.stdout and f"caffe train {paths}\n" in result.stdout
    assert all(words in result.stderr for words in ("no warm-up", "not exact", "once the data is there"))
    assert dict(read_weights("prototxt/centernet_face/initial.caffemodel"))["heatmap"][1] < -4


def test_every_earlier_snapshot_is_kept():
    first, second = (Path(f"runs/yolov3/yolov3_iter_{n}.caffemodel") for n in (2, 4))
    write(first, "same")
    for content in ("one run", "the next"):
        write(second, content)
        make_net("yolov3", backbone="darknet_tiny", target="bvlc")
    assert {path.read_text() for path in second.parent.glob(f"earlier_*/{second.name}")} == {"one run", "the next"}


def test_a_second_run_archives_the_first_with_its_record(plugin):
    files = tiny_net("yolov3", target="bvlc", backbone="darknet_tiny", size=64).files
    plugin.train(files)
    first_weights = newest_weights(files).read_bytes()
    first_test_net = files.test.read_bytes()
    with Snapshots(read_solver(files.solver)).lock_prefix():
        assert "Another training run" in plugin.train(files, ok=False)
    plugin.train(files)
    [archived] = files.runs.glob("earlier_*/*_iter_2.caffemodel")
    assert archived.read_bytes() == first_weights
    assert (archived.parent / "yolov3_run/test.prototxt").exists()

    tiny_net("yolov3", target="bvlc", backbone="darknet_tiny", size=96, iters=4)
    assert load_trained_net(files).contract.test == first_test_net
    resume = ("train", "-solver", files.solver, "-snapshot", f"{files.snapshot_prefix}_iter_2.solverstate")
    assert "Cannot resume" in plugin.run(*resume, ok=False)
    tiny_net("yolov3", target="bvlc", backbone="darknet_tiny", size=64, iters=4)
    plugin.run(*resume)
    assert {path.stem for path in files.runs.glob("*.caffemodel")} >= {"yolov3_iter_2", "yolov3_iter_4"}
