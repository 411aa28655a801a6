"""The four commands of `caffe`."""

import argparse
import os

import torch

from caffe_nets.engine import runtime
from caffe_nets.engine.net import Net
from caffe_nets.engine.plan import Pass
from caffe_nets.engine.testing import output_lines, run_test, whole_set_batches
from caffe_nets.engine.timing import time_layers, time_plan
from caffe_nets.engine.weight_files import warn_of_empty_statistics
from caffe_nets.errors import UserError
from caffe_nets.layers.base import CPU, MetricLayer, to_numpy
from caffe_nets.log import log
from caffe_nets.proto import pb
from caffe_nets.runs import training
from caffe_nets.runs.processes import together

_ITERATIONS = 50


def _gpus(flag: str) -> list[torch.device]:
    if flag == "all":
        return [runtime.gpu(index) for index in range(max(torch.cuda.device_count(), 1))]
    numbers = flag.split(",") if flag else []
    if not all(number.strip().isdecimal() for number in numbers):
        raise UserError(f"-gpu takes numbers separated by commas, or 'all', not '{flag}'.")
    if len(set(map(int, numbers))) < len(numbers):
        raise UserError(f"-gpu names a GPU twice: '{flag}'.")
    return [runtime.gpu(int(number)) for number in numbers]


def train(arguments: argparse.Namespace) -> None:
    param = training.solver_with(arguments.solver, arguments.snapshot, arguments.weights, arguments.memory)
    gpus = _gpus(arguments.gpu)
    if arguments.level is not None:
        param.train_state.level = arguments.level
    param.train_state.stage.extend(arguments.stage)
    with together(len(gpus)) as local:
        if not gpus and "LOCAL_RANK" in os.environ and runtime.default_device(param).type == "cuda":
            gpus = _gpus("all")
        if gpus:
            if local >= len(gpus):
                raise UserError(f"There are more processes on this machine than the {len(gpus)} GPUs to use.")
            torch.cuda.set_device(gpus[local])
        device, effects = gpus[local] if gpus else None, (arguments.sigint_effect, arguments.sighup_effect)
        training.train(param, arguments.solver, arguments.snapshot, device, *effects)
    log.info("Optimization Done.")


def _net(arguments: argparse.Namespace, phase: int) -> Net:
    device = next(iter(_gpus(arguments.gpu)), CPU)
    log.info(f"Using {runtime.device_name(device)}.")
    net = Net.read(arguments.model, phase, arguments.level or 0, arguments.stage, device)
    for source in arguments.weights:
        net.copy_from(source)
    return net


def test(arguments: argparse.Namespace) -> None:
    net = _net(arguments, pb.TEST)
    warn_of_empty_statistics(net.nodes)
    scores_whole_set = any(isinstance(layer, MetricLayer) for layer in net.graph.layers)
    batches = arguments.iterations or (whole_set_batches(net.graph) if scores_whole_set else _ITERATIONS)
    log.info(f"Running for {batches} iterations.")

    def report(index: int, result: Pass) -> bool:
        for line in output_lines({name: to_numpy(result.blobs[name]) for name in net.outputs}, {}):
            log.info(f"Batch {index}, {line}")
        return True

    if scores := run_test(net, batches, after_batch=report):
        log.info(f"Loss: {scores.loss:g}")
        for line in output_lines(scores.outputs, net.loss_weights):
            log.info(line)


def time(arguments: argparse.Namespace) -> None:
    net, count = _net(arguments, pb.Phase.Value(arguments.phase)), arguments.iterations or _ITERATIONS
    log.info("*** Benchmark begins ***")
    log.info(f"Testing for {count} iterations.")
    passes = time_plan(net, count)
    for number, (forward, backward) in enumerate(passes, 1):
        log.info(f"Iteration: {number} forward-backward time: {forward + backward:g} ms.")
    log.info("Average time per layer: ")
    for layer, (forward, backward) in zip(net.graph.layers, time_layers(net, count)):
        log.info(f"{layer.name:>10}\tforward: {forward:g} ms.")
        log.info(f"{layer.name:>10}\tbackward: {backward:g} ms.")
    log.info("The layers above ran one by one. The passes below are fused, as in training and testing.")
    forward, backward = passes.mean(0)
    log.info(f"Average Forward pass: {forward:g} ms.")
    log.info(f"Average Backward pass: {backward:g} ms.")
    log.info(f"Average Forward-Backward: {forward + backward:g} ms.")
    log.info(f"Total Time: {passes.sum():g} ms.")
    log.info("*** Benchmark ends ***")


def device_query(arguments: argparse.Namespace) -> None:
    gpus = _gpus(arguments.gpu or "all" * torch.cuda.is_available())
    log.info(f"Querying GPUs {arguments.gpu}")
    if not gpus:
        mixed = runtime.dtype_name(runtime.training_dtype(pb.SolverParameter.MIXED, CPU))
        log.info(f"PyTorch sees no GPU. The CPU runs {torch.get_num_threads()} threads; mixed precision is {mixed}.")
    for device in gpus:
        about = torch.cuda.get_device_properties(device)
        facts = {
            "Device id": device.index,
            "Major revision number": about.major,
            "Minor revision number": about.minor,
            "Name": about.name,
            "Total global memory": about.total_memory,
            "Number of multiprocessors": about.multi_processor_count,
        }
        for name, value in facts.items():
            log.info(f"{name + ':':31}{value}")
