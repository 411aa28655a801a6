"""Real BVLC Caffe, as an oracle."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from support import probes
from support.tools import assert_same_results


class Refused(Exception):
    """BVLC Caffe aborted."""


class Bvlc:
    def __init__(self, home):
        self.home = home

    def __enter__(self):
        # -I keeps this project's own `caffe` package off its path.
        words = [self.home / "bin/python", "-I", probes.__file__]
        environment = os.environ | {"GLOG_minloglevel": "2", "OPENBLAS_NUM_THREADS": "1"}
        self.server = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment)
        return self

    def __exit__(self, *_):
        self.server.communicate()

    def call(self, probe, *arguments):
        """The result of a function of probes.py under real pycaffe, in the current folder."""
        with tempfile.TemporaryDirectory() as scratch:
            job = {"probe": probe.__name__, "arguments": arguments, "folder": str(Path.cwd()), "scratch": scratch}
            print(json.dumps(job, default=str), file=self.server.stdin, flush=True)
            if self.server.stdout.readline().strip() != "0":
                raise Refused(Path(scratch, "log").read_text()[-2000:])
            with np.load(Path(scratch, "result.npz")) as result:
                return dict(result)

    def compare(self, probe, *arguments, tolerance=1e-4):
        """Run the same pycaffe program there and here."""
        theirs = self.call(probe, *arguments)
        assert theirs
        assert_same_results(probe(*arguments), theirs, tolerance)

    def run(self, program, *words):
        result = subprocess.run([self.home / "bin" / program, *map(str, words)], capture_output=True, text=True)
        assert result.returncode == 0, result.stderr[-2000:]
        return result.stderr
