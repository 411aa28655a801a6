"""Run the GPU tests and benchmarks in one short visit to a GPU, and end with one table.

The tests run in parallel while the benchmarks compile. The timings follow one at a time, on the idle machine.
"""

import argparse
import os
import signal
import subprocess
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import torch
from report import Report, Row
from run import GPU_COMPARISONS, add_data_argument, open_report, write_default_data
from runtimes import REPOSITORY, start_process
from suite import Settings, Suite

_TEST_RESULTS = "tests.xml"
_TEST_LOG = "tests.log"
_BYTES_PER_TEST_PROCESS = 2e9  # of the GPU
_BYTES_TO_OVERLAP = 60e9  # of the GPU, for the workers of every comparison beside the tests


class TimeLimitExceeded(BaseException):
    """Not an Exception, which would be recorded as the failure of one check."""


def raise_time_limit(*_: Any) -> None:
    raise TimeLimitExceeded


def start_tests(process_count: int, rehearse: bool) -> subprocess.Popen[str]:
    words: list[Any] = [sys.executable, "-m", "pytest", "-q", "-m", "gpu", "--tb=short", "--durations=8"]
    words += ["-n", process_count, "--dist", "load", "--maxschedchunk", 1, "--junitxml", Path(_TEST_RESULTS).resolve()]
    if rehearse:
        words.append("--rehearse-gpu")
    with Path(_TEST_LOG).open("w") as log:
        return start_process(words, cwd=REPOSITORY, stdout=log, stderr=subprocess.STDOUT)


def report_tests(tests: subprocess.Popen[str], report: Report) -> None:
    """Wait for the tests, and add a row for each of their files."""
    status = tests.wait()
    print(Path(_TEST_LOG).read_text(), file=sys.stderr)
    with report.record_failure("Tests"):
        outcomes: dict[str, Counter[str]] = defaultdict(Counter)
        for case in ElementTree.parse(_TEST_RESULTS).iter("testcase"):
            tags = {child.tag for child in case}
            outcome = "failed" if tags & {"failure", "error"} else "skipped" if "skipped" in tags else "passed"
            outcomes[(case.get("classname") or case.get("name", "")).replace(".", "/") + ".py"][outcome] += 1
        for path, counts in sorted(outcomes.items()):
            result = ", ".join(f"{count} {outcome}" for outcome, count in sorted(counts.items()))
            if counts["passed"] or counts["failed"]:
                report.add_requirement(path, result, not counts["failed"])
            else:
                report.add_row(Row(path, result))
        if status and not any(counts["failed"] for counts in outcomes.values()):
            raise RuntimeError(f"pytest ended with status {status}")


def run_checks(report: Report, data: Path | None, rehearse: bool) -> None:
    gpu_bytes = _BYTES_TO_OVERLAP if rehearse else torch.cuda.mem_get_info()[0]
    process_count = min(len(os.sched_getaffinity(0)) * 3 // 4, int(gpu_bytes / _BYTES_PER_TEST_PROCESS))
    tests = start_tests(max(process_count, 1), rehearse)
    settings = Settings(gpu=not rehearse, data=data or write_default_data(), styles=["tuned"], with_bvlc=False)
    if rehearse:
        settings.shape = (64, 2)
        settings.memory = "3GB"
        settings.memory_batch = 12
    else:
        settings.styles.append("compiled")
    suite = Suite(settings, report)
    comparisons = suite.create_comparisons(GPU_COMPARISONS)
    if gpu_bytes >= _BYTES_TO_OVERLAP:
        suite.run_together(comparisons, lambda: report_tests(tests, report))
        return
    report_tests(tests, report)
    for name, comparison in comparisons.items():
        suite.run_together({name: comparison})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_argument(parser)
    parser.add_argument("--timeout", type=int, default=0, help="seconds after which it stops and prints the table")
    parser.add_argument("--rehearse", action="store_true", help="run the same steps on the CPU, at small sizes")
    arguments = parser.parse_args()
    if not (arguments.rehearse or torch.cuda.is_available()):
        sys.exit("PyTorch sees no GPU. --rehearse runs the same steps on the CPU.")
    started = time.perf_counter()
    with open_report(gpu=not arguments.rehearse) as report:
        signal.signal(signal.SIGALRM, raise_time_limit)
        signal.alarm(arguments.timeout)
        try:
            run_checks(report, arguments.data, arguments.rehearse)
        except TimeLimitExceeded:
            report.add_requirement("The remaining checks", f"not run in {arguments.timeout} s", passed=False)
        signal.alarm(0)
        report.add_row(Row("Total time", f"{time.perf_counter() - started:.0f} s"))


if __name__ == "__main__":
    main()
