"""Rewriting nets and solvers for an unmodified BVLC Caffe 1.0 with this project's plug-in."""

import bisect
import itertools
import sys

from google.protobuf.message import Message

from caffe_nets.engine.graph import Graph
from caffe_nets.engine.net import Net
from caffe_nets.engine.node import new_node
from caffe_nets.engine.schedule import annealed
from caffe_nets.engine.testing import whole_set_batches
from caffe_nets.engine.wiring import fed_with_images, selected_layers, with_splits
from caffe_nets.layers.base import CPU, Context, Shape
from caffe_nets.proto import pb
from caffe_nets.proto.bridged import COMPILED, is_stock, newer_fields, wrap

_STEP_DOWN = 0.85  # of the rate, in the staircase that stands in for a cosine
_LOWEST_RATE = 1e-3  # as a share of base_lr
_ORIGIN = "the generated net"


def rewrite_net(net: pb.NetParameter, seed: tuple[int, int] | None) -> pb.NetParameter:
    """Given the solver's seed and the net's number, bridged layers draw the random numbers that the engine would."""
    layers = with_splits(selected_layers(net, _ORIGIN), _ORIGIN)
    positions = {layer.name: position for position, layer in enumerate(layers)}
    rewritten = pb.NetParameter()
    rewritten.CopyFrom(net)
    for layer in rewritten.layer:
        node = new_node(layer, Context(), 0, _ORIGIN)
        _drop_cycles(layer)  # the initial weights have them
        # Caffe asks every bottom that depends on a weight for a gradient, and aborts if it is a label.
        if node.gradient_free and not layer.propagate_down:
            layer.propagate_down.extend(slot not in node.gradient_free for slot in range(len(layer.bottom)))
        if is_stock(layer):
            continue
        if node.layer.is_loss:
            layer.top[:], layer.loss_weight[:] = layer.top or [layer.name], node.loss_weights
        if seed and layer.type not in COMPILED and not layer.seed and layer.name in positions:
            layer.seed.extend((*seed, positions[layer.name] + 1))
        wrap(layer, sys.executable)
    return rewritten


def _drop_cycles(message: Message) -> None:
    for described, value in message.ListFields():
        if isinstance(value, pb.FillerParameter):
            value.ClearField("cycle")
        elif described.message_type and not described.is_repeated:
            _drop_cycles(value)


def rewrite_solver(solver: pb.SolverParameter, test: pb.NetParameter | None) -> tuple[pb.SolverParameter, list[str]]:
    """With what Caffe 1.0 will do differently. `test` is the test net, if its data is there to be counted."""
    stock = pb.SolverParameter()
    stock.CopyFrom(solver)
    limits = ["it resumes the weights and the schedule, but not its place in the data, so resuming is not exact"]
    if solver.warmup_iter:
        limits.insert(0, "it has no warm-up")
    if solver.precision != solver.FLOAT32:
        limits.append("it trains in float32, with no memory plan")
    if solver.lr_policy == "cosine":
        stock.lr_policy, stock.gamma = "multistep", _STEP_DOWN
        stock.stepvalue[:] = _staircase(solver)
        limits.append("it follows the cosine in steps")
    if solver.test_whole_set and test:
        stock.test_iter.append(whole_set_batches(Graph(test, Context(pb.TEST), _ORIGIN)))
    elif solver.test_whole_set:
        for name in ("test_net", "test_interval", "test_initialization"):
            stock.ClearField(name)
        limits.append("it must be told the size of the test set, so generate again once the data is there")
    for name in (*newer_fields(stock), "solver_mode"):  # a CPU-only Caffe aborts at solver_mode: GPU
        stock.ClearField(name)
    return stock, limits


def _staircase(solver: pb.SolverParameter) -> list[int]:
    """The iterations at which the cosine comes nearer to the next step than to the last."""
    floor = max(solver.final_lr, solver.base_lr * _LOWEST_RATE)
    rates = (solver.base_lr * _STEP_DOWN ** (k + 0.5) for k in itertools.count())
    return [
        bisect.bisect(range(solver.max_iter), -rate, key=lambda t: -annealed(solver, t, 0))
        for rate in itertools.takewhile(lambda rate: rate > floor, rates)
    ]


def starting_net(solver: pb.SolverParameter, train: pb.NetParameter, image: Shape) -> Net:
    """The layers that follow from the image, filled and loaded as the solver would. This needs no data."""
    net = Net(fed_with_images(train, image), _ORIGIN, CPU, (max(solver.random_seed, 0), 1))
    for source in solver.weights:
        net.copy_from(source, solver.skip_mismatched_weights)
    return net
