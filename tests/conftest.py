import logging
import os
from pathlib import Path

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests run in parallel processes

import pytest
import torch
from support.bvlc import Bvlc
from support.plugin import Plugin
from support.tools import REPOSITORY, SHARED

from caffe_nets.log import log
from caffe_nets.synthetic.faces import write_synthetic_faces


def pytest_addoption(parser):
    parser.addoption("--rehearse-gpu", action="store_true", help="run the tests that take gpu_device on the CPU")


def pytest_runtest_setup(item):
    is_rehearsed = item.config.getoption("--rehearse-gpu") and "gpu_device" in item.fixturenames
    if item.get_closest_marker("gpu") and not (torch.cuda.is_available() or is_rehearsed):
        pytest.skip("needs a GPU")


@pytest.fixture
def gpu_device():
    return torch.device("cuda", 0) if torch.cuda.is_available() else torch.device("cpu")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and os.environ.get("CI") and not item.get_closest_marker("gpu"):
        report.outcome, report.longrepr = "failed", f"In CI only GPU tests may skip: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend("")  # for Python layers that a test writes


@pytest.fixture(scope="session")
def bvlc():
    home = Path(os.environ.get("BVLC_CAFFE", REPOSITORY / ".cache/bvlc-caffe"))
    if not (home / "bin/caffe").exists():
        pytest.skip("BVLC Caffe is not installed; `make test` installs it where micromamba is on the PATH")
    with Bvlc(home) as oracle:
        yield oracle


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip(f"the public sample files are not at {SHARED}")
    return SHARED


@pytest.fixture(scope="session")
def faces(tmp_path_factory):
    """A small synthetic set in WIDER FACE's layout. Tests that change it take a copy."""
    folder = tmp_path_factory.mktemp("faces")
    write_synthetic_faces(folder, 24)
    return folder


@pytest.fixture
def logged():
    """The messages logged in this process."""
    messages = []
    handler = logging.Handler()
    handler.emit = lambda record: messages.append(record.getMessage())
    log.addHandler(handler)
    yield messages
    log.removeHandler(handler)


@pytest.fixture(scope="session")
def plugin(bvlc):
    return Plugin(bvlc)
