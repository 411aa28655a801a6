"""What users bring, through every net's training, scoring and prediction."""

import json
import math
from pathlib import Path

import pytest
from support.data_sets import scene
from support.recipes import tiny_net
from support.tools import write

from caffe_nets.builders import builders, make_net
from caffe_nets.checking.kinds import KINDS
from caffe_nets.data.read_options import ReadOptions
from caffe_nets.engine.solver import Solver
from caffe_nets.errors import UserError
from caffe_nets.evaluation.families import Request, family_of


@pytest.mark.slow
@pytest.mark.parametrize("name", builders)
def test_a_file_that_does_not_decode_is_named_and_sizes_a_b_a_give_one_result(name, logged):
    light = {"backbone": "mobilenet_v2"} if KINDS[name].name == "boxes" else {}
    files = tiny_net(name, count=24, **light).files
    splits = KINDS[name].read((Path("data"),), ReadOptions()).splits
    bad = [write(splits[split][-1].source.path, "<html>") for split in ("train", "val")]
    solver = Solver.read(files.solver)
    solver.step(1)
    solver.net.save(weights := "weights.caffemodel")
    assert math.isfinite(solver.smoothed_loss)
    report = family_of(files).evaluate(Request(files, weights=weights))
    assert json.dumps(report.result, allow_nan=False) and any(bad[1] in line for line in logged)
    if KINDS[name].unit == "images":
        look = (
            family_of(files)
            .predictor(Request(files, weights=weights, threshold=0 if KINDS[name].name == "boxes" else None))
            .look
        )
        _, first, _, third = (look(scene(size[0], size))[0] for size in ((64, 64), (90, 70), (50, 130), (90, 70)))
        assert first == third


@pytest.mark.parametrize("name", [name for name in builders if builders[name].task.options_type.size_multiple > 1])
def test_an_odd_size_is_refused_with_those_that_work(name):
    with pytest.raises(UserError, match=r"for 257, use 256 or \d+"):
        make_net(name, size=257)
