import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import probes
from support.solvers import RULES, small_solver
from support.tools import assert_close, assert_same_results, command

EXTRAS = ["weight_decay: 0.01", 'weight_decay: 0.01 regularization_type: "L1" iter_size: 2 clip_gradients: 0.5']
POLICIES = [
    '"step" gamma: 0.5 stepsize: 6',
    '"exp" gamma: 0.9',
    '"inv" gamma: 0.1 power: 0.75',
    '"multistep" gamma: 0.3 stepvalue: 4 stepvalue: 4 stepvalue: 11',
    '"poly" power: 2 max_iter: 30',
    '"sigmoid" gamma: -0.5 stepsize: 8',
]


@pytest.mark.parametrize("extras", EXTRAS)
@pytest.mark.parametrize("rule", RULES)
def test_twenty_steps_leave_the_same_weights_updates_and_blobs(bvlc, rule, extras):
    bvlc.compare(probes.train, small_solver(f'type: "{rule}" {RULES[rule]} {extras}'), 20)


@pytest.mark.parametrize("policy", POLICIES)
def test_learning_rate_policies(bvlc, policy):
    bvlc.compare(probes.train, small_solver("momentum: 0.5", f"lr_policy: {policy}"), 20)


def test_the_old_solver_type_field(bvlc):
    bvlc.compare(probes.train, small_solver("solver_type: ADAGRAD delta: 1e-4"), 3)


@pytest.mark.parametrize("file_format", ["BINARYPROTO", "HDF5"])
@pytest.mark.parametrize("rule", RULES)
def test_a_snapshot_of_either_continues_in_the_other(bvlc, rule, file_format):
    settings = f'type: "{rule}" {RULES[rule]} snapshot_format: {file_format} snapshot_diff: true'
    solver = small_solver(settings, 'lr_policy: "multistep" gamma: 0.5 stepvalue: 4 stepvalue: 15')
    state = "run_iter_10.solverstate" + ".h5" * (file_format == "HDF5")
    unbroken = bvlc.call(probes.train, solver, 20)

    bvlc.call(probes.train, solver, 10, None, True)
    assert_same_results(probes.train(solver, 10, state), unbroken)
    for path in Path().glob("run_iter*"):
        path.unlink()
    probes.train(solver, 10, None, True)
    assert_same_results(bvlc.call(probes.train, solver, 10, state), unbroken)


def log_lines(log, first):
    """From the line with `first` on: the text of the lines that parsers read, and the numbers in them."""
    wanted = re.compile(r"Iteration|net output|Snapshotting|Optimization|Solving|Policy|Test loss|Batch|Loss:|^\w+ = ")
    lines = [re.fullmatch(r"[IWE]\d{4} \d\d:\d\d:\d\d\.\d{6} +\d+ \S+:\d+\] (.*)", line) for line in log.splitlines()]
    texts = [re.sub(r"\(\S+ iter/s, \S+s/", "(", line[1]) for line in lines if line]
    texts = [text for text in texts[next(i for i, text in enumerate(texts) if first in text) :] if wanted.search(text)]
    number = r"(?<== )[-\d.e]+|(?<=[lL]oss: )[-\d.e]+"
    return [re.sub(number, "#", text) for text in texts], np.array(re.findall(number, "\n".join(texts)), float)


def test_train_and_test_commands_log_what_caffe_logs(bvlc):
    tests = "test_iter: 3 test_iter: 2 test_interval: 4 test_compute_loss: true"
    solver = small_solver(f"{tests} max_iter: 8 display: 2 average_loss: 3 snapshot: 5 momentum: 0.9")
    probes.train(solver, 1, None, True)
    shutil.move("run_iter_1.caffemodel", "start.caffemodel")
    runs = {
        "Solving": ["train", "--solver=solver.prototxt", "-weights", "start.caffemodel"],
        "Running for": ["test", "-model=net.prototxt", "--weights", "start.caffemodel", "-iterations", 3],
    }
    for first, words in runs.items():
        their_text, their_numbers = log_lines(bvlc.run("caffe", *words), first)
        our_text, our_numbers = log_lines(command("caffe", *words).stderr, first)
        assert our_text == their_text
        # Caffe's last tests run with BatchNorm statistics that have moved on from the last snapshot's.
        compared = -12 if first == "Solving" else None
        assert_close(our_numbers[:compared], their_numbers[:compared])
