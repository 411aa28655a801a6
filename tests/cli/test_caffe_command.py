import os
import pty
import random
import re
import resource
import signal
import subprocess
import termios
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from support.recipes import tiny_net
from support.solvers import assert_identical, small_solver, weights_of
from support.tools import BIN, command, input_layer, write

import caffe
from caffe_nets.engine.snapshots import Snapshots
from caffe_nets.engine.solver import Solver
from caffe_nets.engine.weight_files import read_weights
from caffe_nets.proto.text import read_solver
from caffe_nets.runs.logs import read_log


def start_training(*flags, settings=""):
    solver = small_solver(f"max_iter: 100000000 display: 50 random_seed: 1 momentum: 0.9 {settings}")
    process = subprocess.Popen([BIN / "caffe", "train", "-solver", solver, *flags], stderr=subprocess.PIPE, text=True)
    wait_for(process, "lr = ")
    return process


def wait_for(process, text):
    assert any(text in line for line in process.stderr), f"it ended before logging {text}"


def iterations():
    return sorted(int(path.stem.rpartition("_")[2]) for path in Path().glob("run_iter_*.solverstate"))


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 0), (signal.SIGTERM, 143)])
def test_sighup_snapshots_and_a_stopped_run_resumes_exactly(number, status):
    with start_training() as process:
        process.send_signal(signal.SIGHUP)
        wait_for(process, "Snapshotting solver state")
        wait_for(process, "lr = ")
        process.send_signal(number)
        assert "Optimization stopped early." in process.stderr.read()
    assert process.returncode == status
    first, second = iterations()

    end = second + 5
    small_solver(f"max_iter: {end} random_seed: 1 momentum: 0.9")
    command("caffe", "train", "-solver", "solver.prototxt", "-snapshot", f"run_iter_{first}.solverstate")
    unbroken = caffe.get_solver("solver.prototxt")
    unbroken.step(end)
    assert_identical(weights_of(caffe.Net("net.prototxt", f"run_iter_{end}.caffemodel", 0)), weights_of(unbroken.net))


def test_the_effects_of_signals_can_be_swapped():
    with start_training("-sigint_effect", "none", "--sighup_effect=stop") as process:
        process.send_signal(signal.SIGINT)
        for _ in range(5):
            wait_for(process, "lr = ")
        process.send_signal(signal.SIGHUP)
        wait_for(process, "stopped early")
    assert len(iterations()) == 1


def processes_here():
    """Those that were started in this test's folder."""
    others = (process for process in psutil.process_iter(["cwd"]) if process.pid != os.getpid())
    return [process for process in others if process.info["cwd"] == str(Path.cwd())]


@pytest.mark.slow
def test_twenty_kills_at_random_moments_each_leave_a_snapshot_that_resumes():
    """Much of this run is spent writing files. The end is that of a run that was never stopped."""
    files = tiny_net("centernet_face", iters=400, size=32, count=12, test_size=32).files
    param, rng = read_solver(files.solver), random.Random(0)
    param.snapshot, param.test_interval, param.display = 2, 4, 1
    words = [BIN / "caffe", "train", "-solver", write(files.solver, param), "-snapshot", "latest"]
    snapshots, reached, cut_short = Snapshots(param), 0, 0
    for kill in range(20):
        with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
            wait_for(process, f"status from {snapshots.paths(reached)[1]}" if reached else "Iteration 2 ")
            wait_for(process, ("Snapshotting to", "Testing net", "Recording")[kill % 3])  # the first run is past that
            time.sleep(rng.uniform(0, (0.04, 0.2, 0.5)[kill % 3]))
            process.kill()
        assert not processes_here()
        cut_short += any(files.runs.glob(".*.partial"))
        before, reached = reached, snapshots.existing()[snapshots.newest("solverstate")]
        assert reached >= before
        for path in files.runs.glob("*.caffemodel"):
            assert read_weights(path)
        for path, iteration in snapshots.existing().items():  # to spare the disk
            if iteration < reached:
                path.unlink()
    print(f"{cut_short} kills came while a file was written; iteration {reached} was reached")

    resumed, unbroken = (Solver.read(files.solver) for _ in range(2))
    with resumed.snapshots.lock_prefix():  # as the next run does, which removes a killed run's temporary files
        pass
    assert not list(files.runs.glob(".*"))
    resumed.restore(snapshots.paths(reached)[1])
    unbroken.param.snapshot = unbroken.param.display = unbroken.param.test_interval = 0
    unbroken.step(reached)
    assert_identical(weights_of(resumed.net), weights_of(unbroken.net))
    assert read_log(files.results("run") / "train.log").series["solver", "loss"].iterations[:reached] == [
        *range(reached)
    ]


def test_a_terminal_gets_a_progress_bar_with_the_time_left():
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    shown = b""
    with subprocess.Popen(
        [BIN / "caffe", "train", "-solver", small_solver("max_iter: 900 display: 300")], stderr=theirs
    ):
        os.close(theirs)
        with suppress(OSError):  # the end of a terminal's output
            while chunk := os.read(ours, 65536):
                shown += chunk
    os.close(ours)
    assert re.search(rb"\d+/900 \[\d\d:\d\d<\d\d:\d\d.*loss", shown)


def test_time_device_query_and_glogs_flags():
    small_solver()
    log = command(
        "caffe", "--logtostderr=1", "time", "-model", "net.prototxt", "-iterations=2", "-log_dir", "logs"
    ).stderr
    assert float(re.search(r"Average Backward pass: (\S+) ms", log)[1]) > 0
    assert re.search(r"conv\tbackward: \S+ ms", log)
    assert Path("logs/caffe.INFO").read_text() == log
    assert "Querying GPUs" in command("caffe", "device_query").stderr


def test_debug_info_shows_every_blob():
    log = command("caffe", "train", "-solver", small_solver("max_iter: 1 display: 1 debug_info: true")).stderr
    assert float(re.search(r"Layer a, top blob a data: \S+; diff: (\S+)", log)[1]) > 0
    assert float(re.search(r"Layer a, param blob 0 data: \S+; diff: (\S+)", log)[1]) > 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["train"], "needs -solver"),
        (["train", "-solver", "absent"], "Cannot read absent"),
        (["train", "-solver", "s", "-weights", "w", "-snapshot", "x"], "not both"),
        (["device_query", "-gpu", "99"], "There is no GPU 99"),
    ],
)
def test_mistakes(words, message):
    assert message in command("caffe", *words, ok=False).stderr


def test_ctrl_c_saves_a_snapshot_when_it_has_also_ended_the_reader_of_the_log():
    with start_training() as process:
        process.stderr.close()
        process.send_signal(signal.SIGINT)
    assert len(iterations()) == 1


def test_running_out_of_memory_is_one_message():
    write("net.prototxt", input_layer(x=[2000, 1000, 1000]) + 'layer { type: "ReLU" bottom: "x" top: "y" }')

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (4 * 2**30,) * 2)

    assert "out of memory" in command("caffe", "time", "-model", "net.prototxt", ok=False, preexec_fn=cap).stderr
