"""The traced step, which a GPU compiles and replays, must do what the eager one does."""

import pytest
import torch
from support.recipes import tiny_net
from support.solvers import NET, small_solver, weights_of
from support.tools import assert_close, assert_same_results, write

from caffe_nets.builders import builders
from caffe_nets.engine import gradients
from caffe_nets.engine.solver import Solver
from caffe_nets.engine.tracing import TracedStep
from caffe_nets.proto import pb
from caffe_nets.proto.text import read_net, read_solver

QUICK = ("centernet_face", "yolov3")
STATEFUL = NET.replace('type: "TanH"', 'type: "Dropout"').replace(
    'layer { name: "b" type: "InnerProduct" bottom: "a_out"',
    """layer { name: "steps" type: "Reshape" bottom: "a_out" top: "steps" reshape_param { shape { dim: [2, 2, 3] } } }
    layer { name: "keep" type: "DummyData" top: "keep" dummy_data_param { shape { dim: [2, 2] } data_filler { value: 1 } } }
    layer { name: "lstm" type: "LSTM" bottom: "steps" bottom: "keep" top: "lstm" recurrent_param { num_output: 3 weight_filler { type: "xavier" } } }
    layer { name: "rows" type: "Reshape" bottom: "lstm" top: "rows" reshape_param { shape { dim: [4, 3] } } }
    layer { name: "b" type: "InnerProduct" bottom: "rows" """,
)


@pytest.fixture
def uncompiled(monkeypatch):
    """The traced graph is run as it is, which takes no compiler."""
    monkeypatch.setattr(torch, "compile", lambda graph, **_: graph)


def solver_of(path, when, device=None, **settings):
    param = read_solver(path)
    param.MergeFrom(pb.SolverParameter(compile=when, snapshot=0, **settings))
    return Solver(param, device=device)


@pytest.mark.parametrize("name", [pytest.param(n, marks=() if n in QUICK else pytest.mark.slow) for n in builders])
def test_each_nets_step_traces_as_one_graph_with_the_same_gradients(name):
    files = tiny_net(name, **{"backbone": "darknet_tiny"} if name == "yolov3" else {}).files
    eager, traced = (solver_of(files.solver, "NEVER", precision="FLOAT32") for _ in range(2))
    loss = eager.gradients.add(1, 0).loss
    sources = traced.plan.read_sources()
    if any(layer.type == "CTCLoss" for layer in read_net(files.train).layer):
        with pytest.raises(Exception, match=r"(?i)ctc|fake|data.dependent|scalar"):  # PyTorch's CTC needs its lengths
            TracedStep(traced.plan, sources)
        return
    step = TracedStep(traced.plan, sources)
    assert_close(step.commit(sources, step.evaluate(sources)).loss, loss.item())
    assert_close(traced.updater.grads, eager.updater.grads, 1e-3)
    assert_same_results(weights_of(traced.net), weights_of(eager.net))


def assert_trains_the_same(device=None, tolerance=1e-5, **settings):
    path = small_solver("random_seed: 1 iter_size: 2 momentum: 0.9", net=STATEFUL)
    eager, compiled = (solver_of(path, when, device, **settings) for when in ("NEVER", "ALWAYS"))
    compiled.plan.segments = [range(2, 5)]
    for _ in range(3):
        eager.step(2), compiled.step(2)
        assert_same_results(weights_of(compiled.net), weights_of(eager.net), tolerance)
        for name in ("loss", "lstm", "a_out"):
            assert_close(compiled.net.blobs[name].data, eager.net.blobs[name].data, tolerance, name)
    assert len(compiled.gradients.compiled) == 1


@pytest.mark.parametrize(("precision", "tolerance"), [("FLOAT32", 1e-5), ("FLOAT16", 1e-2)])
def test_masks_state_statistics_and_recomputation_carry_over(uncompiled, precision, tolerance):
    assert_trains_the_same(precision=precision, tolerance=tolerance)


@pytest.mark.slow
def test_the_compiler_takes_the_trace():
    assert_trains_the_same(tolerance=1e-4)


@pytest.mark.gpu
@pytest.mark.parametrize(("precision", "tolerance"), [("FLOAT32", 1e-4), ("FLOAT16", 3e-2)])
def test_a_cuda_graph_trains_the_same(precision, tolerance):
    assert_trains_the_same(torch.device("cuda", 0), tolerance, precision=precision)


@pytest.mark.gpu
@pytest.mark.parametrize("when", ["NEVER", "ALWAYS"])
@pytest.mark.parametrize("name", ["centernet_face", "yolov3", "ssd"])
def test_a_gpu_is_not_waited_for_between_log_lines(name, when):
    path = tiny_net(name, iters=1000, backbone="mobilenet_v2").files.solver
    solver = solver_of(path, when, torch.device("cuda", 0), precision="FLOAT16", display=0)
    solver.inspectable = False
    solver.step(18)
    assert bool(solver.gradients.compiled) == (when == "ALWAYS")
    torch.cuda.set_sync_debug_mode("error")
    try:
        for _ in range(5):
            solver._iterate(1)
    finally:
        torch.cuda.set_sync_debug_mode("default")


def test_a_net_that_cannot_be_traced_still_trains(uncompiled, logged):
    output = (
        'layer { name: "out" type: "HDF5Output" bottom: "c" bottom: "label" hdf5_output_param { file_name: "out.h5" } }'
    )
    path = small_solver("random_seed: 1", net=NET + output)
    eager, tried = solver_of(path, "NEVER"), solver_of(path, "ALWAYS")
    eager.step(4), tried.step(4)
    assert sum("runs uncompiled" in line for line in logged) == 1
    assert_same_results(weights_of(tried.net), weights_of(eager.net), 0)


def test_each_size_of_input_has_its_own_trace(uncompiled):
    net = """layer { name: "x" type: "Input" top: "x" input_param { shape { dim: [2, 3] } } }
    layer { name: "y" type: "InnerProduct" bottom: "x" top: "y" loss_weight: 1 inner_product_param { num_output: 1 bias_term: false } }"""
    write("own.prototxt", net)
    solver = solver_of(write("s.prototxt", 'net: "own.prototxt" base_lr: 1 lr_policy: "fixed"'), "ALWAYS")
    for rows in (2, 2, 5, 5, 2):
        solver.net.blobs["x"].reshape(rows, 3)
        solver.net.blobs["x"].data[...] = rows
        solver.step(1)
    assert len(solver.gradients.compiled) == 2 and solver.net.params["y"][0].data.tolist() == [[-62] * 3]


@pytest.mark.parametrize(("max_iter", "compiles"), [(20, False), (10**9, True)])
def test_a_run_too_short_to_repay_it_is_not_compiled(uncompiled, max_iter, compiles):
    solver = solver_of(small_solver(f"max_iter: {max_iter}"), "AUTO")
    solver.gradients.may_compile = True  # as on a GPU
    solver.step(2 * gradients._WARM_UP + 2)
    assert bool(solver.gradients.compiled) == compiles


def test_a_plan_that_fills_the_memory_is_not_compiled(uncompiled):
    solver = solver_of(small_solver("max_iter: 1000000000"), "AUTO")
    solver.gradients.may_compile, solver.gradients.spare_passes = True, 0.1
    solver.step(2 * gradients._WARM_UP + 2)
    assert not solver.gradients.compiled
