"""The package as users install it, each way into a new environment outside the checkout."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from support.tools import REPOSITORY

from caffe_nets import __version__

pytestmark = pytest.mark.slow

CLEAN = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "VIRTUAL_ENV"))}


def run(*words):
    result = subprocess.run(list(map(str, words)), capture_output=True, text=True, env=CLEAN)
    assert result.returncode == 0, result.stderr[-3000:]
    return result.stdout


def check_the_main_job(name):
    programs = Path("env/bin").resolve()
    assert run(programs / "caffe-nets", "--version").strip() == __version__
    assert Path(next(programs.parent.glob("lib/*/site-packages")), f"caffe_nets-{__version__}.dist-info").is_dir()
    run(programs / "caffe-nets", "make-data", "centernet_face", "--out", f"{name}_data", "--count", 8)
    options = ("--data", f"{name}_data", "--name", name, "--size", 64, "--batch", 2, "--iters", 2, "--no-pretrained")
    run(programs / "caffe-nets", "make-net", "centernet_face", *options)
    run(programs / "caffe", "train", "-solver", f"solvers/{name}.prototxt")
    assert Path(f"runs/{name}/{name}_run/curves.png").exists()
    assert 0 <= json.loads(run(programs / "caffe-nets", "eval-widerface", "--net", name, "--json"))["hard"] <= 1
    run(programs / "caffe-nets", "export", name, "--to", "onnx", "--out", f"{name}_onnx")
    program = "import caffe, caffe_nets.kernels.launch as k; print(caffe.__file__, k._installed(), sep='\\n')"
    places = run(programs / "python", "-c", program).splitlines()
    assert [Path(place).is_relative_to(programs.parent) for place in places] == [True] * 2


def test_a_wheel_and_then_a_git_address():
    """pip resolves every dependency itself."""
    run(sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", "dist", REPOSITORY)
    [wheel] = Path("dist").glob("*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert any(name.endswith("LICENSE") for name in names) and not any("tests/" in name for name in names)

    run(sys.executable, "-m", "venv", "env")
    pip = ("env/bin/python", "-m", "pip", "-q")
    run(*pip, "install", "--no-compile", wheel)
    check_the_main_job("wheel")
    run(*pip, "uninstall", "-y", "caffe-nets")
    run(*pip, "install", f"git+{REPOSITORY.as_uri()}")
    check_the_main_job("git")
