"""Starting each runtime in a process of its own, and reading its measurements. Uses the standard library only."""

import json
import os
import platform
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parents[1]
BVLC = Path(os.environ.get("BVLC_CAFFE", REPOSITORY / ".cache/bvlc-caffe")).resolve()
OPENCV4 = Path(os.environ.get("OPENCV4", REPOSITORY / ".cache/opencv4")).resolve()
OUR_CAFFE = Path(sys.executable).with_name("caffe")
_PLUGIN = REPOSITORY / ".cache/plugin"
_LOG_TAIL = 3000  # characters of a failed process's log

Measurement = dict[str, float]  # `seconds` per step, and where known `start_up` in seconds and `peak` in bytes

_process_groups: list[subprocess.Popen[str]] = []


class RuntimeFailedError(Exception):
    """A measured process ended with an error."""


def start_process(words: list[Any], **options: Any) -> subprocess.Popen[str]:
    """Start a process group that `kill_processes` will end."""
    process = subprocess.Popen([str(word) for word in words], text=True, start_new_session=True, **options)
    _process_groups.append(process)
    return process


def kill_process(process: subprocess.Popen[str]) -> None:
    """End `process` and its children, such as data loader workers."""
    if process.poll() is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def kill_processes() -> None:
    for process in _process_groups:
        kill_process(process)


def read_resident_peak(process: int | str = "self") -> int:
    """Return 0 once the process has ended. getrusage's count would start from that of the parent."""
    match = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return 1024 * int(match[1]) if match else 0


def describe_cpu() -> str:
    """Return the CPU's model, the usable core count, and the instruction sets that decide the speed of training."""
    information = Path("/proc/cpuinfo").read_text()
    model = re.search(r"model name\s*: (.*)", information)
    names = {"avx2": "AVX2", "avx512f": "AVX-512", "avx512_bf16": "AVX-512 BF16", "amx_bf16": "AMX", "asimd": "NEON"}
    flags = set(information.split())
    instruction_sets = ", ".join(name for flag, name in names.items() if flag in flags)
    return f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()} ({instruction_sets})"


class Worker:
    """A job of jobs.py. It warms up and compiles at once, and then is idle except during `measure`."""

    def __init__(self, job: str, python: Path | str = sys.executable, **arguments: Any) -> None:
        self.job = job
        self.log = tempfile.TemporaryFile("w+")  # noqa: SIM115
        words = [python, Path(__file__).with_name("jobs.py"), job, json.dumps(arguments, default=str)]
        self.process = start_process(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self.log)
        self.is_ready = False

    def wait_until_ready(self) -> None:
        """Also returns if the job has failed, which `measure` then reports."""
        if not self.is_ready:
            assert self.process.stdout
            self.process.stdout.readline()
            self.is_ready = True

    def measure(self, name: str = "step") -> Measurement:
        self.wait_until_ready()
        assert self.process.stdin and self.process.stdout
        with suppress(BrokenPipeError):
            os.write(self.process.stdin.fileno(), f"{name}\n".encode())
        reply = self.process.stdout.readline()
        if not reply:
            self.log.seek(0)
            raise RuntimeFailedError(f"{self.job} failed:\n{self.log.read()[-_LOG_TAIL:]}")
        return dict(json.loads(reply))

    def close(self) -> None:
        kill_process(self.process)
        self.log.close()


def time_caffe_train(program: Path, solver: Path, warm_up: int, *flags: Any, **environment: str) -> Measurement:
    """Run `caffe train`, and read the times from its log lines, of which the first `warm_up` are left out."""
    started = time.perf_counter()
    words = [program, "train", "-solver", solver, *flags]
    process = start_process(words, stderr=subprocess.PIPE, env=os.environ | environment)
    log = ""
    step_times = []
    start_up = 0.0
    for line in process.stderr or ():
        log += line
        if match := re.search(r"iter/s, (\S+)s/(\d+) iters", line):
            step_times.append(float(match[1]) / int(match[2]))
            start_up = start_up or time.perf_counter() - started
    if process.wait():
        raise RuntimeFailedError(f"{program} train -solver {solver} failed:\n{log[-_LOG_TAIL:]}")
    return {"seconds": statistics.median(step_times[warm_up:] or step_times), "start_up": start_up}


def build_plugin() -> str:
    """Return the path of the plug-in for BVLC Caffe."""
    for words in (["-S", REPOSITORY, "-B", _PLUGIN, f"-DCAFFE_ROOT={BVLC}"], ["--build", _PLUGIN]):
        subprocess.run(["cmake", *map(str, words)], stdout=subprocess.DEVNULL, check=True)
    return str(_PLUGIN / "libcaffe_nets_layers.so")
