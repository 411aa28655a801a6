"""Checks that walk the registry, so that a new builder joins them unasked."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import probes
from support.recipes import recipe, tiny_net
from support.tools import REPOSITORY, command, write

from caffe_nets.builders import builders, make_net, write_defaults
from caffe_nets.engine.solver import Solver
from caffe_nets.errors import UserError
from caffe_nets.evaluation.families import Request, family_of
from caffe_nets.project import read_options
from caffe_nets.proto import catalog
from caffe_nets.proto.text import read_net, read_solver
from caffe_nets.runs.training import train


def files_under(root):
    found = (path for folder in ("prototxt", "solvers") for path in Path(root, folder).rglob("*") if path.is_file())
    return {path.relative_to(root): path.read_text() for path in found}


def test_the_checked_in_files_are_what_the_builders_write():
    write_defaults("fresh")
    for path, text in files_under("fresh").items():
        # Git's copy where there is one, since users generate their own nets over the working files.
        staged = subprocess.run(["git", "show", f":{path}"], cwd=REPOSITORY, capture_output=True, text=True)
        checked_in = (REPOSITORY / path).read_text() if staged.returncode else staged.stdout
        assert checked_in == text, f"{path} is out of date; run `make prototxt` and `git add` it"


@pytest.mark.parametrize("name", builders)
def test_each_net_trains_and_its_deploy_file_gives_the_same_in_bvlc_caffe(bvlc, name, logged):
    files = tiny_net(name).files
    param = read_solver(files.solver)
    param.snapshot = 0
    solver = train(param, files.solver)
    assert solver.smoothed_loss > 0
    assert not [message for message in logged if "Cannot draw" in message]
    recorded = {path.name for path in files.results("run").iterdir()}
    assert recorded >= {"batch.jpg", "predictions.jpg", "curves.png", "best.json", "deploy.prototxt", "net.yaml"}
    assert {layer.type for layer in read_net(files.deploy).layer} <= catalog.CAFFE_1_0
    np.savez(
        "inputs.npz", data=np.random.default_rng(0).random(read_net(files.deploy).layer[0].input_param.shape[0].dim)
    )
    bvlc.compare(probes.infer, str(files.deploy), str(solver.snapshots.newest()), "inputs.npz")
    report = family_of(files).evaluate(Request(files))
    report.save(Path("report"))
    assert report.describe() and json.dumps(report.result, allow_nan=False)


def test_make_data_overwrites_nothing():
    command("make_data.py", "ssd", "--out", "data", "--count", 2)
    assert "is not empty" in command("make_data.py", "ssd", "--out", "data", ok=False).stderr


@pytest.mark.slow
@pytest.mark.parametrize("name", builders)
def test_each_net_learns_its_synthetic_task(name):
    usual = {
        "count": 200,
        "size": 128,
        "batch": 8,
        "iters": 600,
        "backbone": "mobilenet_v2",
        "scores": {"map50": [0.7, 1]},
    }
    options = usual | recipe(name, "learn")
    builders[name].task.write_synthetic(Path("data"), options.pop("count"), 1)
    bounds = options.pop("scores")
    files = make_net(name, data="data", **options).files
    Solver.read(files.solver).solve()
    result = family_of(files).evaluate(Request(files)).result
    print(name, {key: result[key] for key in bounds})
    for key, (least, most) in bounds.items():
        assert least <= result[key] <= most, key


@pytest.mark.parametrize("name", builders)
def test_net_yaml_regenerates_the_same_files(name):
    generated = make_net(name, iters=300, **{"size": recipe(name, "tiny").get("size", "256x128")})
    command("make_net.py", name, "--config", generated.files.description)
    assert files_under(".") == generated.texts


def test_iters_rescales_the_schedule():
    short, long = (read_solver(make_net("centernet_face", iters=n).files.solver) for n in (1000, 8000))
    for field in ("max_iter", "warmup_iter", "snapshot"):
        assert getattr(long, field) == 8 * getattr(short, field)
    assert short.max_iter % short.test_interval == long.max_iter % long.test_interval == 0


def test_an_edited_file_is_replaced_only_by_force():
    files = make_net("centernet_face").files
    files.train.write_bytes(files.train.read_bytes().replace(b"\n", b"\r\n"))  # not an edit
    make_net("centernet_face", batch=3)
    write(files.solver, files.solver.read_text() + "# mine\n")
    before = files_under(".")
    with pytest.raises(UserError, match=r"solvers/centernet_face.prototxt. Use --force"):
        make_net("centernet_face", batch=4)
    assert files_under(".") == before
    make_net("centernet_face", batch=4, force=True)
    assert read_options(files.description)["batch"] == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 300}, "use 288 or 320"),
        ({"size": "big"}, "WIDTHxHEIGHT"),
        ({"neck_chanels": [8]}, "Did you mean 'neck_channels'"),
        ({"batch": "many"}, "'batch' takes int"),
        ({"iters": 0}, "iters must be above 0"),
        ({"backbone": "mobilenetv2"}, "Did you mean 'mobilenet_v2'"),
        ({"name": "../up"}, "name is made of"),
    ],
)
def test_bad_options_write_nothing(options, message):
    with pytest.raises(UserError, match=message):
        make_net("centernet_face", **options)
    assert not list(Path().iterdir())


def test_users_text_stays_text():
    folder = 'a "b"\n} layer { é\\'
    assert read_net(make_net("centernet_face", data=folder).files.train).layer[0].detection_data_param.source == [
        folder
    ]
