"""Several processes on loopback, through gloo."""

import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
import torch
from support.solvers import NET, assert_identical, small_solver
from support.tools import BIN, assert_same_results, command, write

from caffe_nets.engine.solver import Solver
from caffe_nets.engine.weight_files import read_weights

NO_NORM = re.sub(r'layer \{ name: "norm".*\n', "", NET)
SETTINGS = 'type: "Adam" momentum: 0.9 delta: 1e-4 random_seed: 3 display: 2 snapshot: 4 '
TWO = 'import torch; from caffe_nets.cli import caffe, caffe_commands as c; c._gpus = lambda _: [torch.device("cpu")] * 2; torch.cuda.set_device = id; caffe.main()'


def weights(iteration, folder="."):
    stored = read_weights(Path(folder, f"run_iter_{iteration}.caffemodel"))
    return {f"{name}[{index}]": blob for name, blobs in stored for index, blob in blobs.items()}


@contextmanager
def start_two(*words):
    """Run `caffe train -gpu 0,1` with the CPU as both devices. Neither process outlives a failed test."""
    words = [sys.executable, "-c", TWO, "train", "-solver", "solver.prototxt", *words]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()  # the second process has a parent-death signal


def find_second_trainer(process):
    """Other children include multiprocessing's resource tracker."""
    [trainer] = (child for child in psutil.Process(process.pid).children() if "-solver" in child.cmdline())
    return trainer


def train_two(*words):
    with start_two(*words) as process:
        log = process.communicate(timeout=300)[1]
    assert process.returncode == 0, log
    return log


def joined(steps, logged):
    write("joined.prototxt", NO_NORM.replace("batch_size: 4", "batch_size: 8"))
    write(
        "one/solver.prototxt",
        Path("solver.prototxt").read_text().replace("net.prototxt", "joined.prototxt").replace('"run"', '"one/run"'),
    )
    Solver.read("one/solver.prototxt").solve()
    return weights(steps, "one"), [float(x) for x in re.findall(r", loss = (\S+)", "\n".join(logged))]


def test_two_processes_match_one_on_the_joined_batch(logged, tmp_path, monkeypatch):
    temporary_directory = tmp_path / "a b%20é?#"  # holds the rendezvous file
    temporary_directory.mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary_directory))
    small_solver(SETTINGS + "max_iter: 8 test_iter: 1 test_interval: 4", net=NO_NORM)
    log = train_two()
    wanted, losses = joined(8, logged)
    assert_same_results(weights(8), wanted, 1e-5)
    assert [float(x) for x in re.findall(r", loss = (\S+)", log)] == pytest.approx(losses, rel=1e-4)
    assert log.count("Snapshotting solver state") == 2 and log.count("Testing net") == 3

    write("solver.prototxt", Path("solver.prototxt").read_text() + " iter_size: 2")  # on one device again
    Solver.read("solver.prototxt").solve("run_iter_4.solverstate")
    assert_same_results(weights(8), wanted, 1e-5)


@pytest.mark.slow
def test_torchrun(logged):
    small_solver(SETTINGS + "max_iter: 4 clip_gradients: 1", net=NO_NORM)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    where = ["--master-addr", "127.0.0.1", "--master-port", port, "--nproc-per-node", 2]
    command("torchrun", *where, "--no-python", BIN / "caffe", "train", "-solver", "solver.prototxt")
    assert_same_results(weights(4), joined(4, logged)[0], 1e-5)


def test_ctrl_c_stops_both_and_they_resume_exactly():
    stateful = NET.replace('type: "TanH"', 'type: "Dropout"').replace("batch_size: 4", "batch_size: 4 shuffle: true")
    small_solver(SETTINGS.replace("snapshot: 4", "") + "max_iter: 1000000", net=stateful, rate=1e-4)
    with start_two() as process:
        assert any("Iteration 6 " in line for line in process.stderr)
        other = find_second_trainer(process)
        process.send_signal(signal.SIGINT)
        log = process.communicate(timeout=60)[1]
    assert "stopped early" in log and process.returncode == 0 and not other.is_running()
    [state] = Path().glob("*.solverstate")
    end = int(re.search(r"\d+", state.name)[0]) + 3
    write("solver.prototxt", Path("solver.prototxt").read_text().replace("1000000", str(end)))
    train_two("-snapshot", str(state))
    resumed = weights(end)
    train_two()
    assert_identical(resumed, weights(end))


@pytest.mark.slow
@pytest.mark.parametrize("victim", [0, 1])
def test_when_one_is_killed_the_other_ends(victim):
    small_solver("max_iter: 100000000 display: 1", rate=1e-4)
    with start_two() as process:
        assert any("Iteration 3 " in line for line in process.stderr)
        [process, find_second_trainer(process)][victim].kill()
        log = process.communicate(timeout=60)[1]  # which ends only once both have closed it
    assert process.returncode and "Traceback" not in log
    assert not victim or "Another of the training processes has stopped" in log


@pytest.mark.gpu
def test_two_gpus_match_one_on_the_joined_batch(logged):
    if torch.cuda.device_count() < 2:
        pytest.skip("needs two GPUs")
    command("caffe", "train", "-solver", small_solver(SETTINGS + "max_iter: 8", net=NO_NORM), "-gpu", "0,1")
    assert_same_results(weights(8), joined(8, logged)[0], 1e-4)


def test_a_process_that_dies_before_joining_ends_the_run():
    small_solver("max_iter: 1")
    dying = "import os; os.environ.get('RANK') and os.kill(os.getpid(), 9); " + TWO
    result = subprocess.run(
        [sys.executable, "-c", dying, "train", "-solver", "solver.prototxt"], capture_output=True, timeout=120
    )
    assert result.returncode == 1 and b"has stopped, with status -9" in result.stderr
