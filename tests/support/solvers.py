"""A small net and solver, with every kind of learned blob."""

import h5py
import numpy as np

from support.tools import write

NET = """
name: "small"
layer { name: "data" type: "HDF5Data" top: "data" top: "label" hdf5_data_param { source: "list.txt" batch_size: 4 } }
layer { name: "conv" type: "Convolution" bottom: "data" top: "conv" param { lr_mult: 0.5 decay_mult: 2 }
        convolution_param { num_output: 4 kernel_size: 3 bias_term: false weight_filler { type: "xavier" } } }
layer { name: "norm" type: "BatchNorm" bottom: "conv" top: "conv" }
layer { name: "scale" type: "Scale" bottom: "conv" top: "conv" scale_param { bias_term: true } }
layer { name: "relu" type: "ReLU" bottom: "conv" top: "conv" relu_param { negative_slope: 0.1 } }
layer { name: "a" type: "InnerProduct" bottom: "conv" top: "a" param { lr_mult: 1 } param { lr_mult: 0 }
        inner_product_param { num_output: 3 weight_filler { type: "xavier" } } }
layer { name: "a_out" type: "TanH" bottom: "a" top: "a_out" }
layer { name: "b" type: "InnerProduct" bottom: "a_out" top: "b" param { name: "twice" } param { lr_mult: 2 decay_mult: 0 }
        inner_product_param { num_output: 3 weight_filler { type: "xavier" } } }
layer { name: "c" type: "InnerProduct" bottom: "b" top: "c" param { name: "twice" } inner_product_param { num_output: 3 } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "c" bottom: "label" top: "loss" }
layer { name: "extra" type: "EuclideanLoss" bottom: "a_out" bottom: "b" top: "extra" loss_weight: 0.1 }
layer { name: "accuracy" type: "Accuracy" bottom: "c" bottom: "label" top: "accuracy" include { phase: TEST } }
"""

RULES = {
    "SGD": "momentum: 0.9",
    "Nesterov": "momentum: 0.9",
    "AdaGrad": "delta: 1e-4",
    "RMSProp": "rms_decay: 0.95 delta: 1e-4",
    "AdaDelta": "momentum: 0.9 delta: 1e-4",
    "Adam": "momentum: 0.8 momentum2: 0.99 delta: 1e-4",
}


def small_solver(settings="", policy='lr_policy: "fixed"', net=NET, rate=0.01):
    """Writes the data, the net and the solver into the current folder. The data repeats every five batches."""
    rng = np.random.default_rng(0)
    with h5py.File("data.h5", "w") as file:
        file["data"], file["label"] = rng.normal(size=(20, 2, 4, 4)), rng.integers(0, 3, 20).astype(float)
    write("list.txt", "data.h5\n")
    write("net.prototxt", net)
    return write("solver.prototxt", f'net: "net.prototxt" base_lr: {rate} snapshot_prefix: "run" {policy} {settings}')


def weights_of(net):
    return {f"{name}[{i}]": blob.data.copy() for name, blobs in net.params.items() for i, blob in enumerate(blobs)}


def assert_identical(ours, theirs):
    assert list(ours) == list(theirs)
    for name in ours:
        np.testing.assert_array_equal(ours[name], theirs[name], name)
