import csv
import json
import re
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest
from support.solvers import small_solver
from support.tools import command, write

from caffe_nets import api
from caffe_nets.errors import UserError
from caffe_nets.runs.logs import MAX_SERIES, History, read_log

LOG = """\
I0101 00:00:00.000000 1 solver.cpp:330] Iteration 0, Testing net (#0)
I0101 00:00:00.000000 1 solver.cpp:397]     Test net output #0: =a$b$ = 0.25
I0101 00:00:00.000000 1 solver.cpp:397]     Test net output #1: =a$b$ = 0.5
I0101 00:00:00.000000 1 solver.cpp:330] Iteration 0, Testing net (#1)
I0101 00:00:00.000000 1 solver.cpp:397]     Test score #0: 1e-05
I0101 00:00:00.000000 1 solver.cpp:218] Iteration 0 (-nan iter/s, 0.1s/10 iters), loss = 2.5
I0101 00:00:00.000000 1 solver.cpp:237]     Train net output #0: box = 4 (* 0.5 = 2 loss)
I0101 00:00:00.000000 1 solver.cpp:218] Iteration 10, loss = -nan
I0101 00:00:00.000000 1 sgd_solver.cpp:105] Iteration 10, lr = 0.01
I0101 00:00:00.000000 1 solver.cpp:218] Iteration 20, loss = 1"""


def test_bvlc_caffes_own_log(bvlc):
    small_solver("max_iter: 20 display: 5 test_iter: 1 test_interval: 10 solver_mode: CPU")
    words = [bvlc.home / "bin/caffe", "train", "-solver", "solver.prototxt"]
    log = subprocess.run(words, capture_output=True, text=True, check=True).stderr
    printed = command("plot_log.py", write("caffe.INFO", log), "--json", "--csv", "figures.csv").stdout
    found = json.loads(printed)["caffe.INFO"]
    assert found["solver loss"]["iterations"] == [0, 5, 10, 15, 20]
    assert found["test accuracy"] == {
        "iterations": [0, 10, 20],
        "values": [float(value) for value in re.findall(r"accuracy = (\S+)", log)],
    }
    rows = list(csv.DictReader(Path("figures.csv").read_text("utf-8-sig").splitlines()))
    assert [row["solver lr"] for row in rows] == ["0.01"] * 4 + [""]
    assert cv2.imread("curves.png").std() > 10


@pytest.mark.parametrize("saved", [LOG.encode(), b"\xef\xbb\xbf\xff\n" + LOG.replace("\n", "\r\n").encode()])
def test_older_lines_several_tests_and_a_last_line_cut_short(saved):
    Path("a.log").write_bytes(saved)
    [history] = api.plot_log("a.log", "a.svg").values()
    assert {name: series["values"] for name, series in history.as_dict().items()} == {
        "test =a$b$": [0.25],
        "test =a$b$[1]": [0.5],
        "test 1 score #0": [1e-5],
        "solver loss": [2.5, None],
        "train box": [4],
        "solver lr": [0.01],
    }
    assert ">=a$b$<" in Path("a.svg").read_text()


def test_what_is_no_log_is_refused():
    Path("wide.log").write_text(LOG, "utf-16")
    for name, message in (
        ("wide.log", "not UTF-16"),
        ("absent.log", "Cannot read absent.log"),
        ("net", "no prototxt/net"),
    ):
        with pytest.raises(UserError, match=message):
            api.plot_log(name)
    with pytest.raises(UserError, match=r"ends in \.png"):
        api.plot_log(write("a.log", LOG), "a.log")
    assert read_log("a.log").series


def test_only_the_last_course_of_a_run_that_goes_back_is_kept():
    rng, history, expected, at = np.random.default_rng(0), History(), {}, 0
    for value in range(500):
        at = int(rng.integers(at + 1)) if rng.random() < 0.05 else at + 1
        expected = {k: v for k, v in expected.items() if k < at} | {at: value}
        history.add(f"Iteration {at}, loss = {value}")
    assert dict(zip(*vars(history.series["solver", "loss"]).values())) == expected
    for element in range(1000):
        history.add(f"Train net output #{element}: map = 1")
    history.add("Train net output #1000: next = 1")
    assert len(history.series) == 3 + MAX_SERIES and ("train", "next") in history.series


def test_by_default_no_picture_is_replaced():
    small_solver()
    write("a.log", "Iteration 0, Testing net\nTrain net output #0: loss = 1\n")
    for tool, source, name in (("plot_log.py", "a.log", "curves"), ("draw_net.py", "net.prototxt", "net")):
        write(f"{name}.png", "mine")
        assert f"Wrote {name}_2.png" in command(tool, source).stderr
        assert Path(f"{name}.png").read_text() == "mine" and cv2.imread(f"{name}_2.png").std() > 10
