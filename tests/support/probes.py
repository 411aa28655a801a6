"""pycaffe programs that run unchanged under BVLC Caffe (Python 3.8) and here. Each returns named arrays.

Run as a script, this file serves them, each in a forked process because Caffe aborts on errors.
"""

import ctypes
import json
import os
import runpy
import sys
import traceback
from pathlib import Path

import numpy as np

import caffe


def _state(net, prefix="", diffs=True):
    blobs = list(net.blobs.items())
    blobs += [(f"{name}[{index}]", blob) for name, own in net.params.items() for index, blob in enumerate(own)]
    state = {f"{prefix}{name} data": blob.data.copy() for name, blob in blobs}
    if diffs:
        state.update({f"{prefix}{name} diff": blob.diff.copy() for name, blob in blobs})
    return state


def _weights(net):
    return {f"{name}[{i}]": blob.data.copy() for name, own in net.params.items() for i, blob in enumerate(own)}


def _names(net):
    return {"layers": list(net._layer_names), "blobs": list(net.blobs), "outputs": net.outputs or [""]}


def _randomise(net, rng):
    for layer in net.layers:
        for blob in layer.blobs:
            blob.data[...] = rng.uniform(0.5 if layer.type == "BatchNorm" else -1, 1, blob.data.shape)


def differentiate(prototxt, phase, inputs_file):
    """Two forward passes with random weights, then a backward pass from random gradients."""
    net, rng = caffe.Net(prototxt, phase), np.random.RandomState(0)
    _randomise(net, rng)
    for name, array in np.load(inputs_file).items():
        (net.params[name][0] if name in net.params else net.blobs[name]).data[...] = array
    net.forward()
    net.forward()
    for name in net.outputs:
        net.blobs[name].diff[...] = rng.uniform(0.5, 1.5, net.blobs[name].data.shape)
    net.backward()
    return {**_names(net), **_state(net)}


def structure(prototxt, phase, level=0, stages=None):
    net = caffe.Net(prototxt, phase, level=level, stages=stages)
    shapes = [f"{name} {tuple(blob.shape)}" for name, blob in net.blobs.items()]
    shapes += [f"{name} {[tuple(blob.shape) for blob in own]}" for name, own in net.params.items()]
    return {**_names(net), "shapes": shapes, "loss weights": list(net.blob_loss_weights.values())}


def batches(prototxt, phase, count):
    net, seen = caffe.Net(prototxt, phase), {}
    for index in range(count):
        net.forward()
        seen.update(_state(net, f"{index} ", diffs=False))
    return seen


def infer(prototxt, weights, inputs_file):
    net = caffe.Net(prototxt, weights, caffe.TEST)
    for name, array in np.load(inputs_file).items():
        net.blobs[name].reshape(*array.shape)
        net.blobs[name].data[...] = array
    outputs = net.forward()
    return {name: outputs[name].copy() for name in sorted(outputs)}


def initial_weights(prototxt):
    return _weights(caffe.Net(prototxt, caffe.TRAIN))


def train(solver_file, steps, resume=None, snapshot=False):
    solver = caffe.get_solver(solver_file)
    _randomise(solver.net, np.random.RandomState(0))
    if resume:
        solver.restore(resume)
    solver.step(steps)
    if snapshot:
        solver.snapshot()
    return {"iter": solver.iter, **_state(solver.net)}


def schema_fields():
    messages = caffe.proto.caffe_pb2.DESCRIPTOR.message_types_by_name
    return {name: np.array([field.name for field in message.fields]) for name, message in messages.items()}


def finite_differences(prototxt, inputs_file, library, step=0.01):
    """The gradients by the first input and the last layer's weights, and given a step their measured slopes."""
    if library:
        ctypes.CDLL(library)
    net = caffe.Net(prototxt, caffe.TRAIN)
    inputs = np.load(inputs_file)
    for name, array in inputs.items():
        net.blobs[name].data[...] = array

    blobs = {"": net.blobs[inputs.files[0]], **{f" {i}": blob for i, blob in enumerate(net.layers[-1].blobs)}}
    net.forward()
    results = {"loss": net.blobs["top"].data.sum() * net.blob_loss_weights["top"]}
    net.backward()
    results.update({"gradient" + name: blob.diff.copy() for name, blob in blobs.items()})
    for name, blob in blobs.items() if step else ():
        values, slopes = blob.data.reshape(-1), np.zeros(blob.count)
        for at, value in enumerate(values.copy()):
            for sign in (1, -1):
                values[at] = value + sign * step
                net.forward()
                slopes[at] += sign * net.blobs["top"].data.sum(dtype=float) * net.blob_loss_weights["top"] / (2 * step)
            values[at] = value
        results["slope" + name] = slopes.reshape(blob.data.shape)
    return results


def script(path):
    """A program that leaves its results in a dict named `results`."""
    return runpy.run_path(path)["results"]


def _serve(job):
    log = os.open(Path(job["scratch"], "log"), os.O_WRONLY | os.O_CREAT)
    os.dup2(log, 1)
    os.dup2(log, 2)
    os.chdir(job["folder"])
    sys.path.insert(0, job["folder"])
    result = globals()[job["probe"]](*job["arguments"])
    np.savez(Path(job["scratch"], "result.npz"), **result)


if __name__ == "__main__":
    assert hasattr(caffe, "_caffe"), "this is not BVLC's pycaffe"
    for line in sys.stdin:
        if os.fork() == 0:
            try:
                _serve(json.loads(line))
                os._exit(0)
            except BaseException:
                print(traceback.format_exc(), flush=True)
                os._exit(1)
        print(os.wait()[1], flush=True)
