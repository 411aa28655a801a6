"""Building the plug-in, and running real BVLC Caffe with it."""

import fcntl
import os
import re
import subprocess

from support.tools import REPOSITORY


def cmake(folder, *definitions):
    """Configure and build in .cache/FOLDER, once for all the test processes."""
    build = REPOSITORY / ".cache" / folder
    build.mkdir(parents=True, exist_ok=True)
    output = ""
    with (build / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for words in (["-S", REPOSITORY, "-B", build, *definitions], ["--build", build]):
            result = subprocess.run(["cmake", *words], capture_output=True, text=True)
            assert result.returncode == 0, result.stdout + result.stderr
            output += result.stdout
    return build, output


class Plugin:
    def __init__(self, bvlc):
        self.bvlc = bvlc
        self.build, self.configured = cmake("plugin", f"-DCAFFE_ROOT={bvlc.home}")
        self.library = str(self.build / "libcaffe_nets_layers.so")

    def start(self, *words, **environment):
        environment = os.environ | {"LD_PRELOAD": self.library, "OPENBLAS_NUM_THREADS": "1"} | environment
        words = [self.bvlc.home / "bin/caffe", *map(str, words)]
        return subprocess.Popen(words, stderr=subprocess.PIPE, text=True, env=environment, start_new_session=True)

    def run(self, *words, ok=True, **environment):
        process = self.start(*words, **environment)
        log = process.communicate(timeout=600)[1]
        assert (process.returncode == 0) == ok, log[-3000:]
        return log

    def train(self, files, **options):
        return self.run("train", "-solver", files.solver, "-weights", files.initial_weights, **options)


def logged_losses(log):
    return [float(loss) for loss in re.findall(r"Iteration \d+ \(.*\), loss = (\S+)", log)]


def logged_scores(log):
    return {name: float(value) for name, value in re.findall(r"Test net output #\d+: (\S+) = (\S+)", log)}
