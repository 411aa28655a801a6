"""Time the same pycaffe calls on stock float32 nets, small and large, here and in BVLC Caffe."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from runtimes import BVLC

from caffe_nets.builders.backbones import BACKBONES
from caffe_nets.netspec import L, NetSpec, Top
from caffe_nets.proto.text import to_text

_RANDOM = {"type": "xavier"}
# Runs under both, so in Python 3.8. Prints the median milliseconds of each call.
_PROGRAM = """
import json, sys, time
import numpy as np
import caffe

def median(call):
    call(), call()
    times, start = [], time.perf_counter()
    while len(times) < 3 or time.perf_counter() - start < 1:
        before = time.perf_counter()
        call()
        times.append(1000 * (time.perf_counter() - before))
    return float(np.median(times))

results = {}
for name in sys.argv[1:]:
    solver, net = caffe.get_solver(name + ".solver"), caffe.Net(name + ".deploy", caffe.TEST)
    net.share_with(solver.net)
    for own in (solver.net, net):
        own.blobs["data"].data[...] = np.random.rand(*own.blobs["data"].data.shape)
    results[name] = {"solver.step(1)": median(lambda: solver.step(1))}
    results[name]["forward, backward"] = median(lambda: (solver.net.forward(), solver.net.backward()))
    results[name]["forward, batch 1"] = median(net.forward)
print(json.dumps(results))
"""


def lenet(net: NetSpec, batch: int) -> Top:
    x = net.data = L.Input(shape={"dim": [batch, 1, 28, 28]})
    for channels in (20, 50):
        x = L.Pooling(
            L.Convolution(x, num_output=channels, kernel_size=5, weight_filler=_RANDOM), kernel_size=2, stride=2
        )
    return L.ReLU(L.InnerProduct(x, num_output=500, weight_filler=_RANDOM), in_place=True)


def lstm(net: NetSpec, batch: int) -> Top:
    net.data = L.Input(shape={"dim": [50, batch, 128]})
    net.keep = L.DummyData(shape={"dim": [50, batch]}, data_filler={"value": 1})
    return L.LSTM(net.data, net.keep, recurrent_param={"num_output": 256, "weight_filler": _RANDOM})


def backbone(name: str) -> Callable[[NetSpec, int], Top]:
    def build(net: NetSpec, batch: int) -> Top:
        net.data = L.Input(shape={"dim": [batch, 3, 224, 224]})
        return BACKBONES[name].build(net, net.data, 1)[32]

    return build


# With the batch that each trains on.
NETS = {"lenet": (lenet, 64), "lstm": (lstm, 16)} | {name: (backbone(name), 4) for name in ("mobilenet_v2", "resnet18")}


def write_files(folder: Path) -> None:
    for name, (build, batch) in NETS.items():
        train, deploy = NetSpec(), NetSpec()
        train.loss = L.Reduction(L.Power(build(train, batch), power=2), operation="MEAN", loss_weight=1)
        deploy.out = build(deploy, 1)
        (folder / f"{name}.train").write_text(to_text(train.to_proto()))
        (folder / f"{name}.deploy").write_text(to_text(deploy.to_proto()))
        (folder / f"{name}.solver").write_text(f'net: "{name}.train" base_lr: 1e-4 momentum: 0.9 lr_policy: "fixed"')


def main() -> None:
    bvlc = BVLC / "bin/python"
    if not bvlc.exists():
        sys.exit(f"There is no {bvlc}. Run `make bvlc`, or set BVLC_CAFFE.")
    with tempfile.TemporaryDirectory() as scratch:
        write_files(Path(scratch))
        runs = ([python, "-I", "-c", _PROGRAM, *NETS] for python in (str(bvlc), sys.executable))
        theirs, ours = (
            json.loads(subprocess.run(run, cwd=scratch, capture_output=True, check=True).stdout) for run in runs
        )
    print(f"{'milliseconds':36}{'BVLC Caffe':>12}{'caffe-nets':>12}")
    for name, calls in ours.items():
        for call, time in calls.items():
            print(f"{name:16}{call:20}{theirs[name][call]:12.2f}{time:12.2f}{theirs[name][call] / time:8.1f}x")


if __name__ == "__main__":
    main()
