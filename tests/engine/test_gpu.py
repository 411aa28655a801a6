"""The GPU must give what the CPU gives."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from support import probes
from support.layer_cases import CASES, Draw
from support.recipes import tiny_net
from support.solvers import RULES, small_solver
from support.tools import assert_close, assert_same_results, write

import caffe
from caffe_nets import api
from caffe_nets.builders import builders, make_net
from caffe_nets.engine.solver import Solver
from caffe_nets.kernels.focal_loss import focal_loss
from caffe_nets.proto import pb
from caffe_nets.proto.text import read_solver
from caffe_nets.runs.training import train

pytestmark = pytest.mark.gpu


def compare_devices(probe, *arguments):
    caffe.set_mode_gpu()
    try:
        on_gpu = probe(*arguments)
    finally:
        caffe.set_mode_cpu()
    assert_same_results(on_gpu, probe(*arguments))


@pytest.mark.parametrize("layer_type", CASES)
def test_layers(layer_type, gpu_device):
    for seed in range(8):
        case = CASES[layer_type](Draw(seed))
        net, arrays = case.net(layer_type)
        np.savez("inputs.npz", **arrays)
        compare_devices(probes.differentiate, write("net.prototxt", net), case.phase or seed % 2, "inputs.npz")


@pytest.mark.parametrize("rule", RULES)
def test_solvers(rule, gpu_device):
    compare_devices(probes.train, small_solver(f'type: "{rule}" {RULES[rule]} clip_gradients: 1'), 20)


@pytest.mark.parametrize("precision", ["FLOAT32", "MIXED", "FLOAT16"])
def test_centernet_face_learns(faces, precision):
    param = read_solver(make_net("centernet_face", data=str(faces), size=128, iters=300, pretrained=False).files.solver)
    param.MergeFrom(pb.SolverParameter(precision=precision))
    solver = Solver(param, device=torch.device("cuda", 0))
    solver.solve()
    assert solver.test_all()[0].outputs["ap_hard"] > 0.5


@pytest.mark.parametrize("name", builders)
def test_each_nets_loss_and_gradients_match_the_cpu(name, gpu_device):
    param = read_solver(tiny_net(name).files.solver)
    param.precision = param.FLOAT32
    actual, expected = (Solver(param, device=device) for device in (gpu_device, torch.device("cpu")))
    losses = [solver.gradients.add(1, 0).loss.item() for solver in (actual, expected)]
    assert_close(*losses, 1e-3)
    # BatchNorm over a few values amplifies rounding, and a ReLU near zero can then switch.
    assert (actual.updater.grads.cpu() - expected.updater.grads).norm() < 0.05 * expected.updater.grads.norm()


@pytest.mark.parametrize("name", builders)
def test_each_net_trains_resumes_and_is_evaluated(name, gpu_device, logged):
    files = tiny_net(name, iters=4).files
    param = read_solver(files.solver)
    param.snapshot = 2
    solver = train(param, files.solver, device=gpu_device)
    assert solver.net.context.device == gpu_device and 0 < solver.smoothed_loss < np.inf
    assert train(param, files.solver, solver.snapshots.paths(2)[1], gpu_device).iter == 4
    assert not [message for message in logged if "Cannot draw" in message]
    report = api.evaluate(name)
    assert report.describe() and json.dumps(report.result, allow_nan=False)


def test_a_loss_launches_from_a_thread_that_has_not_used_cuda():
    logits = torch.randn(2, 1, 8, 8, device="cuda")
    arguments = (logits, torch.rand_like(logits), None, pb.FocalLossParameter())
    expected = focal_loss(*arguments)[0].item()
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(focal_loss, *arguments).result()[0].item() == expected
