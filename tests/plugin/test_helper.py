"""The life of the helper process."""

import os
import signal
import time
from pathlib import Path

import pytest
from support.tools import write

from caffe_nets.bridge.dialect import rewrite_net
from caffe_nets.proto.text import read_net

NET = """
layer { name: "data" type: "DummyData" top: "x" top: "y" dummy_data_param { shape { dim: [4, 3] } } }
layer { name: "fc" type: "InnerProduct" bottom: "x" top: "fc" inner_product_param { num_output: 3 } }
layer { name: "loss" type: "SmoothL1Loss" bottom: "fc" bottom: "y" }
"""


@pytest.fixture(autouse=True)
def endless_solver():
    write("net.prototxt", rewrite_net(read_net(write("net.prototxt", NET)), None))
    write(
        "solver.prototxt",
        'net: "net.prototxt" base_lr: 0.1 lr_policy: "fixed" max_iter: 1000000000 display: 1000000 snapshot_prefix: "run"',
    )


def training(plugin, **environment):
    """Caffe once it has taken a step, and its helper's folder in /proc."""
    caffe = plugin.start("train", "-solver", "solver.prototxt", **environment)
    assert any("Iteration 0 (" in line for line in caffe.stderr)
    parents = ((path.parent, path.read_text().rpartition(")")[2].split()[1]) for path in _readable_stats())
    return caffe, next(folder for folder, parent in parents if parent == str(caffe.pid))


def _readable_stats():
    return [
        path for path in Path("/proc").glob("[0-9]*/stat") if b"caffe_nets.bridge" in _read(path.with_name("cmdline"))
    ]


def _read(path):
    try:
        return path.read_bytes()
    except OSError:  # the process has ended
        return b""


def ends(folder):
    deadline = time.time() + 20
    while _read(folder / "cmdline") and time.time() < deadline:
        time.sleep(0.02)
    return not _read(folder / "cmdline")


def test_it_ignores_caffes_environment_and_ends_after_a_kill(plugin):
    write("poisoned/numpy.py", "raise SystemExit('the wrong Python path was used')")
    caffe, helper = training(plugin, PYTHONPATH="poisoned")
    assert b"LD_PRELOAD" not in _read(helper / "environ") and b"libcaffe" not in _read(helper / "maps")
    caffe.kill()
    caffe.communicate()
    assert ends(helper)


def test_ctrl_c_gives_a_snapshot(plugin):
    caffe, helper = training(plugin)
    os.killpg(caffe.pid, signal.SIGINT)
    assert "Optimization stopped early" in caffe.communicate()[1] and caffe.returncode == 0
    assert list(Path().glob("run_iter_*.solverstate")) and ends(helper)


def test_its_death_stops_caffe(plugin):
    caffe, helper = training(plugin)
    os.kill(int(helper.name), signal.SIGKILL)
    assert "got signal 9" in caffe.communicate()[1] and caffe.returncode


def test_a_python_that_is_absent_or_lacks_the_package_is_named(plugin):
    for python, message in (
        ("absent/python", "Cannot start 'absent/python'"),
        (plugin.bvlc.home / "bin/python", "stopped"),
    ):
        assert message in plugin.run("train", "-solver", "solver.prototxt", ok=False, CAFFE_NETS_PYTHON=str(python))
