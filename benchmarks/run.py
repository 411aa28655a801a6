"""Run caffe-nets beside BVLC Caffe, PyTorch and OpenCV 4, and print a table of the ratios and their targets."""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

import torch
import workloads
from report import Report
from runtimes import BVLC, describe_cpu, kill_processes
from suite import Settings, Suite

from caffe_nets.log import set_glog_level

WIDER_TRAINING_IMAGES = 12_880
GPU_COMPARISONS = ["centernet_face", "yolov3", "losses", "memory"]
CPU_COMPARISONS = ["centernet_face", "yolov3", "stock", "inference", "start_up", "losses", "memory"]


def add_data_argument(parser: argparse.ArgumentParser) -> None:
    help_text = "a directory in WIDER FACE's layout that has every listed image, in place of synthetic photos"
    parser.add_argument("--data", type=lambda text: Path(text).resolve(), help=help_text)


def write_default_data() -> Path:
    return workloads.write_photos(Path("photos").resolve(), WIDER_TRAINING_IMAGES)


@contextmanager
def open_report(gpu: bool) -> Iterator[Report]:
    """Work in a temporary directory. However the work ends, stop its processes and print the table."""
    report = Report()
    set_glog_level(2)
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        try:
            yield report
        finally:
            kill_processes()
            hardware = f"{torch.cuda.get_device_name()} and {describe_cpu()}" if gpu else describe_cpu()
            print(f"\n{hardware}; PyTorch {torch.__version__}, Python {sys.version.split()[0]}\n")
            print(report.format_table())
    sys.exit(report.has_failures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CPU_COMPARISONS)
    parser.add_argument("--gpu", action="store_true", help="on GPU 0, without BVLC Caffe and OpenCV")
    add_data_argument(parser)
    parser.add_argument("--rounds", type=int, default=Settings.rounds)
    parser.add_argument("--no-compiled", action="store_true", help="leave out torch.compile, which takes minutes")
    parser.add_argument("--memory", default=Settings.memory, help="the budget")
    parser.add_argument("--memory-batch", type=int, default=Settings.memory_batch, help="the batch to fit in it")
    arguments = parser.parse_args()
    if not arguments.gpu and not (BVLC / "bin/caffe").exists():
        sys.exit(f"BVLC Caffe is not in {BVLC}. Run `make bvlc`, or set BVLC_CAFFE.")
    styles = ["tuned"] if arguments.gpu else ["plain", "tuned"]
    if not arguments.no_compiled:
        styles.append("compiled")
    with open_report(arguments.gpu) as report:
        settings = Settings(
            gpu=arguments.gpu,
            data=arguments.data or write_default_data(),
            styles=styles,
            with_bvlc=not arguments.gpu,
            rounds=arguments.rounds,
            memory=arguments.memory,
            memory_batch=arguments.memory_batch,
        )
        suite = Suite(settings, report)
        names = arguments.only or (GPU_COMPARISONS if arguments.gpu else CPU_COMPARISONS)
        for name, comparison in suite.create_comparisons(names).items():
            suite.run_together({name: comparison})


if __name__ == "__main__":
    main()
