"""The memory plan: the same results with less, an honest prediction, and refusal in good time."""

import itertools
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from support.recipes import tiny_net
from support.solvers import NET, assert_identical, small_solver, weights_of
from support.tools import BIN, assert_close, assert_same_results, command, write

from caffe_nets.builders import builders, make_net
from caffe_nets.data.images import encode_image, read_image
from caffe_nets.data.loader import Loader
from caffe_nets.engine import fusion
from caffe_nets.engine.memory import estimate, meters
from caffe_nets.engine.memory.footprint import Footprint
from caffe_nets.engine.memory.recomputation import Recomputation
from caffe_nets.engine.memory.splitting import can_split
from caffe_nets.engine.solver import Solver
from caffe_nets.errors import UserError
from caffe_nets.kernels.random import uniform
from caffe_nets.layers.base import CPU, Layer, registry
from caffe_nets.project import read_options
from caffe_nets.proto import pb
from caffe_nets.proto.text import read_solver
from caffe_nets.sizes import parse_bytes

DROPOUT_NET = NET.replace('type: "TanH"', 'type: "Dropout"')
QUICK = ("centernet_face", "action")


def recompute_all_that_helps(solver):
    choice = Recomputation(Footprint(solver.plan, learning=True))
    solver.plan.segments = [segment.steps for segment in choice.within(choice.least_peak())]
    assert solver.plan.segments


def trained(solver, steps=3):
    solver.param.display, solver.param.snapshot, solver.param.test_interval = 1, 0, 0
    return [solver.step(1) or solver.smoothed_loss for _ in range(steps)], weights_of(solver.net)


@pytest.mark.parametrize("name", [pytest.param(n, marks=() if n in QUICK else pytest.mark.slow) for n in builders])
def test_recomputation_leaves_losses_weights_and_statistics_unchanged(name):
    files = tiny_net(name, iters=3).files
    plain, frugal = Solver.read(files.solver), Solver.read(files.solver)
    recompute_all_that_helps(frugal)
    (losses, weights), (same_losses, same_weights) = trained(plain), trained(frugal)
    assert losses == same_losses
    assert_identical(weights, same_weights)


def test_any_segment_may_be_recomputed_with_the_same_dropout_mask():
    path = small_solver("random_seed: 1 iter_size: 2", net=DROPOUT_NET)
    losses, weights = trained(Solver.read(path))
    for start, stop in itertools.combinations(range(2, len(Solver.read(path).plan.steps) + 1), 2):
        solver = Solver.read(path)
        solver.plan.segments = [range(start, stop)]
        same_losses, same_weights = trained(solver)
        assert losses == same_losses
        assert_identical(weights, same_weights)


def test_statistics_from_the_bottom_and_sliced_bottlenecks_match_the_layers(faces, monkeypatch):
    monkeypatch.setitem(fusion._SLICE_VALUES, "cpu", 1)
    monkeypatch.setattr(fusion, "_PIXELS_PER_CHANNEL", 1)
    param = read_solver(make_net("centernet_face", data=str(faces), size=96, batch=5).files.solver)
    param.precision = param.FLOAT32
    fused, plain = Solver(param), Solver(param)
    assert sum(isinstance(step, fusion.Bottleneck) for step in fused.plan.steps) >= 2
    loss = plain.net.run_forward()
    plain.net.run_backward()
    result = fused.gradients.add(1, 0)
    assert_close(result.loss.item(), loss)
    assert_close(fused.updater.grads, plain.updater.grads, 2e-2)  # a rounding can flip a ReLU
    assert_same_results(weights_of(fused.net), weights_of(plain.net), 1e-2)  # some means are all but zero
    fused.net.adopt(result)
    assert_close(fused.net.blobs["blocks_1_0_conv_pw"].data, plain.net.blobs["blocks_1_0_conv_pw"].data, 1e-3)


def test_no_choice_of_segments_is_cheaper_than_the_planners():
    footprint = Footprint(Solver.read(small_solver(net=DROPOUT_NET)).plan, learning=True)
    planner = Recomputation(footprint)

    def choices(start):
        if start >= len(footprint.usage):
            return [[]]
        own = [[segment, *rest] for segment in footprint.segments_from(start) for rest in choices(segment.steps.stop)]
        return choices(start + 1) + own

    every = [(planner.peak(segments), planner.overhead(segments)) for segments in choices(0)]
    assert len({peak for peak, _ in every}) > 2
    for limit in {peak + 8 for peak, _ in every}:
        chosen = planner.within(limit)
        assert planner.peak(chosen) <= limit
        assert planner.overhead(chosen) <= min(cost for peak, cost in every if peak <= limit - 8) + 1e-12
    assert planner.within(min(every)[0] - 1) is None


@pytest.fixture
def steady(monkeypatch):
    """As if this process held nothing but the pass."""
    monkeypatch.setattr(meters, "in_use", lambda device: 0)
    monkeypatch.setattr(meters, "Ceiling", lambda *_: None)
    monkeypatch.setattr(estimate, "_LIBRARIES", 0)
    monkeypatch.setattr(estimate, "_WORKER", 0)


def face_solver(faces, batch, memory="", **settings):
    param = read_solver(
        make_net("centernet_face", data=str(faces), size=256, batch=batch, pretrained=False).files.solver
    )
    for field in ("test_net", "test_whole_set"):
        param.ClearField(field)
    param.MergeFrom(pb.SolverParameter(memory=memory, precision="FLOAT32", **settings))
    return Solver(param, "solver.prototxt")


def test_recomputation_comes_first_then_splitting_then_refusal(faces, steady, logged):
    assert not face_solver(faces, 32, "4GB").plan.segments
    frugal = face_solver(faces, 32, "1.2GB")
    assert frugal.plan.segments and frugal.updater.parts == 1 and frugal.assembly.peak <= 1.2e9
    assert re.search(r"Memory plan: a peak of 1\.1\d GB within the budget of 1.20 GB.* recomputed", logged[-1])

    split = face_solver(faces, 32, "400MB")
    assert split.updater.parts == 2 and split.net.blobs["data"].num == 16
    assert any("is split, as by iter_size, into 2 of 16" in line for line in logged)

    with pytest.raises(UserError, match=r"solver.prototxt: a batch of 31 needs .* A batch of \d+ would fit") as refused:
        face_solver(faces, 31, "400MB")
    most = int(re.findall(r"\d+", str(refused.value))[-1])
    assert 16 <= most < 31 and face_solver(faces, most, "400MB").updater.parts == 1
    with pytest.raises(UserError, match="No batch would fit"):
        face_solver(faces, 32, "20MB")


def test_without_a_budget_what_does_not_fit_is_refused_at_the_first_step(faces, steady, monkeypatch):
    monkeypatch.setattr(meters, "free", lambda device: 10**8)
    solver = face_solver(faces, 32)
    with pytest.raises(UserError, match="the 100 MB that is free"):
        solver.step(1)


def test_a_split_batch_trains_as_the_whole_one_and_resumes_as_either(steady, monkeypatch):
    net = re.sub(r'layer \{ name: "norm".*\n', "", NET)
    whole = Solver.read(small_solver("random_seed: 1", net=net))
    with monkeypatch.context() as patch:
        patch.setattr(estimate.Estimate, "segments_within", lambda self, budget: [] if self.batch <= 2 else None)
        patch.setattr(estimate.Estimate, "largest_batch", lambda *_: 2)
        split = Solver.read("solver.prototxt")
    assert split.updater.parts == 2
    whole.step(3), split.step(3), split.snapshot()
    resumed = Solver.read("solver.prototxt")
    resumed.restore("run_iter_3.solverstate")
    for solver in (whole, split, resumed):
        solver.step(3)
        assert_same_results(weights_of(solver.net), weights_of(whole.net), 1e-5)


def test_memory_picks_the_batch_and_scales_the_rate(steady):
    small, large = (make_net("centernet_face", size=256, memory=memory, name=memory) for memory in ("500MB", "2GB"))
    batches = [read_options(made.files.description)["batch"] for made in (small, large)]
    rates = [read_solver(made.files.solver).base_lr for made in (small, large)]
    assert batches[1] > 3 * batches[0] and rates[1] / rates[0] == pytest.approx((batches[1] / batches[0]) ** 0.5, 0.01)
    assert read_solver(large.files.solver).memory == "2GB" and f"the batch is {batches[1]}" in large.notes[-1]
    with pytest.raises(UserError, match="would fit"):
        make_net("centernet_face", size=256, memory="500MB", batch=97)


@pytest.mark.parametrize(("text", "count"), [("16GB", 16e9), ("1.5 gib", 1.5 * 2**30), ("800M", 8e8)])
def test_amounts(text, count):
    assert parse_bytes(text) == count


@pytest.mark.parametrize("text", ["16", "0GB", "-1GB", "lots", "1e3GB"])
def test_a_wrong_amount_is_refused(text):
    with pytest.raises(UserError, match=r"solver\.prototxt: An amount of memory is written as 16GB"):
        Solver.read(small_solver(f'memory: "{text}"'))


@pytest.mark.parametrize(("capacity", "kept"), [(100 * 48, 100), (90 * 48, 0)])
def test_decoded_images_are_kept_only_if_they_all_fit(tmp_path, capacity, kept):
    for index in range(100):
        (tmp_path / f"{index}.png").write_bytes(encode_image(np.full((4, 4, 3), index, np.uint8), ".png"))
    loader = Loader(lambda index, seed: read_image(f"{index}.png"), 100, 100, workers=0, cache=capacity)
    first, second = loader.batch(0), loader.batch(1)
    assert sum(a is b for a, b in zip(first, second)) == kept
    assert [image[0, 0, 0] for image in second] == list(range(100)) and read_image("0.png").flags.writeable


def test_traceable_random_numbers_are_uniform_and_independent():
    draws = torch.stack([uniform((2**16,), seed, number, CPU) for seed in (0, 1, 2**31 - 1) for number in range(4)])
    assert draws.min() >= 0 and draws.max() < 1
    assert (draws.histc(16, 0, 1) / draws.numel() * 16 - 1).abs().max() < 0.02
    shifted = torch.cat([draws, draws[:2].roll(1, 1), draws[:2].roll(256, 1)])
    assert (shifted.corrcoef() - torch.eye(len(shifted))).abs().max() < 0.02


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("centernet_face", {"size": 320, "batch": 48, "memory": "1.5GB"}),
        ("centernet_face", {"size": 320, "batch": 16}),
        ("efficientdet", {"size": 256, "batch": 16, "memory": "1.5GB"}),
        ("ssd", {"size": 300, "batch": 4, "memory": "2GB"}),
        ("yolov3", {"size": 256, "batch": 16, "backbone": "resnet18", "memory": "1.6GB"}),
    ],
)
def test_the_measured_peak_is_near_the_predicted_one_and_within_the_budget(name, options):
    # The budget is added afterwards, since generating would count what this process has grown to.
    solver = tiny_net(name, iters=3, **options | {"memory": ""}).files.solver
    write(solver, solver.read_text() + f'memory: "{options.get("memory", "")}"')
    # A budget must also hold while the curves are drawn, as they are once a minute in a longer run.
    plot_interval = 0 if "memory" in options else 3600
    program = f"from caffe_nets.cli import caffe; from caffe_nets.runs import record; record._SECONDS_BETWEEN_PLOTS = {plot_interval}; caffe.main()"
    words = [BIN / "python", "-c", program, "train", "-solver", solver]
    process = subprocess.Popen(words, stderr=subprocess.PIPE, text=True)
    log, measured = "", 0
    for line in process.stderr:  # not the count that wait4 gives, which starts from this process's own
        found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
        log, measured = log + line, 1024 * int(found[1]) if found else measured
    assert not process.wait(), log
    predicted = parse_bytes(re.search(r"a peak of (\S+ \S+)", log)[1])
    print(name, predicted, measured)
    assert measured <= parse_bytes(options.get("memory", "1TB")) and abs(predicted / measured - 1) < 0.15


def test_the_flag_overrides_the_solver():
    result = command(
        "caffe", "train", "-solver", small_solver('max_iter: 1 memory: "9GB"'), "-memory", "50MB", ok=False
    )
    assert "more than the budget of 50 MB" in result.stderr and "Iteration" not in result.stderr


def test_a_users_layer_is_neither_repeated_nor_traced_unless_it_is_pure(monkeypatch):
    class Noisy(Layer):
        def forward(self, x):
            return (x * torch.rand_like(x)).tanh()

    monkeypatch.setitem(registry, "Noisy", Noisy)
    for Noisy.pure in (Layer.pure, True):
        solver = Solver.read(small_solver("compile: ALWAYS", net=NET.replace('"TanH"', '"Noisy"')))
        [at] = [at for at, step in enumerate(solver.plan.steps) if step.nodes[0].layer.type == "Noisy"]
        assert (
            bool(Footprint(solver.plan, True).segments_from(at)) == solver.gradients.may_compile == (Noisy.pure is True)
        )


@pytest.mark.parametrize(
    "layer",
    [
        'type: "Slice" top: "y" top: "z" slice_param { axis: 0 }',
        'type: "Reshape" top: "y" reshape_param { shape { dim: [4, -1] } }',
        'type: "Softmax" top: "y" softmax_param { axis: 0 }',
        'type: "Power" top: "y" loss_weight: 1',
        'type: "SoftmaxWithLoss" bottom: "label" top: "y" loss_param { normalization: NONE }',
    ],
)
def test_a_batch_is_not_split_where_that_would_change_what_is_learned(layer):
    assert can_split(Solver.read(small_solver()).net.graph)
    assert not can_split(Solver.read(small_solver(net=f'{NET} layer {{ name: "it" bottom: "c" {layer} }}')).net.graph)
