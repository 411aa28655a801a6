"""Loader processes give exactly what threads give, and their failures change nothing but the speed."""

import gc
import os
import signal
import subprocess
import sys

import numpy as np
import psutil
import pytest
from support.recipes import tiny_net

from caffe_nets.builders import builders
from caffe_nets.data import sample_process
from caffe_nets.data.images import BadImageError
from caffe_nets.data.loader import Loader
from caffe_nets.engine.solver import Solver
from caffe_nets.errors import UserError
from caffe_nets.layers import loaded
from caffe_nets.log import log

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="loader processes need Linux")


def load_arrays(index, seed):
    rng = np.random.default_rng(seed)
    image = rng.integers(256, size=(rng.integers(1, 400), 301, 3), dtype=np.uint8)
    return image[:, ::-1], rng.random((index % 3, 4)), np.array(index), rng.random(3) > 0.5, np.array(os.getpid())


def create_loaders(load):
    return [Loader(load, 50, 7, seed=(3,), shuffle=True, skip=2, workers=3, use_processes=x) for x in (True, False)]


def assert_same_samples(actual, expected):
    assert len(actual) == len(expected)
    for actual_sample, expected_sample in zip(actual, expected):
        for actual_array, expected_array in zip(actual_sample[:4], expected_sample[:4], strict=True):
            np.testing.assert_array_equal(actual_array, np.asarray(expected_array), strict=True)


def get_process_ids(batch):
    return {int(sample[-1]) for sample in batch}


def test_processes_give_the_same_batches_and_end_with_their_loader():
    forked, threaded = create_loaders(load_arrays)
    process_ids = set()
    for number in (0, 1, 2, 20, 21, 0):
        assert_same_samples(forked.batch(number), threaded.batch(number))
        process_ids |= get_process_ids(forked.batch(number))
    assert len(process_ids) == 3 and os.getpid() not in process_ids
    processes = [psutil.Process(process_id) for process_id in process_ids]
    for pool in forked._pools:
        pool.shutdown()
    del forked
    gc.collect()
    assert not any(process.is_running() for process in processes)


def test_bad_images_warnings_and_errors_reach_the_parent(logged):
    def load(index, seed):
        if index == 4:
            raise BadImageError("4.jpg does not decode.")
        if index == 9:
            log.warning("9.jpg is truncated.")
        if seed[-2] == 3:
            raise UserError("The labels have gone.")
        return load_arrays(index, seed)

    forked, threaded = create_loaders(load)
    batches = [forked.batch(number) for number in range(15)]
    assert "9.jpg is truncated." in logged and sum("4.jpg" in message for message in logged) == 1
    for number, batch in enumerate(batches):
        assert_same_samples(batch, threaded.batch(number))
    with pytest.raises(UserError, match="The labels have gone"):
        forked.batch(23)


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGSTOP])
def test_a_thread_replaces_a_process_that_dies_or_hangs(signal_number, monkeypatch, logged):
    monkeypatch.setattr(sample_process, "TIMEOUT_SECONDS", 1)
    forked, threaded = create_loaders(load_arrays)
    os.kill(forked._processes[0].process_id, signal_number)
    for number in range(5):
        assert_same_samples(forked.batch(number), threaded.batch(number))
    assert any("stopped responding" in message for message in logged)


def test_a_suspension_longer_than_the_timeout_keeps_the_process():
    program = """
import os, signal, time
from caffe_nets.data import sample_process

def load(position):
    time.sleep(0.05)
    os.kill(os.getppid(), signal.SIGSTOP)
    time.sleep(3.2)
    os.kill(os.getppid(), signal.SIGCONT)
    time.sleep(0.1)
    return (position,)

sample_process.TIMEOUT_SECONDS = 3
assert sample_process.SampleProcess(load).load_samples([7]) == [(7,)]
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_processes_end_when_their_parent_is_killed():
    program = """
import numpy as np
from caffe_nets.data.loader import Loader
loader = Loader(lambda index, seed: (np.zeros(1),), 9, 3, workers=3, use_processes=True)
print(len(loader.batch(0)), flush=True)
input()
"""
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == b"3\n"
        children = psutil.Process(parent.pid).children()
        parent.kill()
    _, alive = psutil.wait_procs(children, timeout=10)
    assert len(children) == 3 and all(child.status() == psutil.STATUS_ZOMBIE for child in alive)


@pytest.mark.parametrize("name", [pytest.param(n, marks=() if n == "yolov3" else pytest.mark.slow) for n in builders])
def test_each_nets_data_layers_give_the_same_tops(name, monkeypatch):
    monkeypatch.setattr(loaded, "_THREADED_FROM_VALUES", 0)
    solver_file = tiny_net(name, **{"backbone": "darknet_tiny"} if name == "yolov3" else {}).files.solver

    def read_tops():
        plan = Solver.read(solver_file).plan
        return [top for _ in range(5) for tops in plan.read_sources().values() for top in tops]

    expected = read_tops()
    monkeypatch.setattr(loaded.LoadedData, "should_use_processes", lambda layer: not layer.has_sample_cache)
    monkeypatch.setattr(Loader, "_load_first_readable", reject_loading_in_a_thread(Loader._load_first_readable))
    for actual_top, expected_top in zip(read_tops(), expected, strict=True):
        np.testing.assert_array_equal(actual_top, expected_top)


def reject_loading_in_a_thread(load):
    def checked_load(loader, position):
        assert not loader._processes, "a process failed to load a sample"
        return load(loader, position)

    return checked_load
