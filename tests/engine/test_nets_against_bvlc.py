"""How layers are wired together, against BVLC Caffe."""

from pathlib import Path

import numpy as np
import pytest
from support import probes
from support.bvlc import Refused
from support.layer_cases import Draw
from support.tools import assert_close, input_layer, net_of, write

from caffe_nets.errors import UserError
from caffe_nets.layers.fillers import FILLERS
from caffe_nets.netspec import L, NetSpec
from caffe_nets.proto import pb


def random_graph(d):
    """Branches, joins, in-place layers, shared and frozen weights, side losses and blocked gradients."""
    net = NetSpec()
    net.data = L.Input(shape={"dim": [3, 4]})
    tops = [net.data]
    for index in range(d.int(3, 9)):
        a, b = d.pick(*tops), d.pick(*tops)
        param = d.pick([], [{"name": "shared"}], [{"lr_mult": 0}, {"lr_mult": 0}])
        top = net[f"ip{index}"] = L.InnerProduct(a, num_output=4, param=param)
        if d.flag():
            top = net[f"relu{index}"] = L.ReLU(top, in_place=True)
        if d.flag():
            top = net[f"sum{index}"] = L.Eltwise(top, b, **d.some(loss_weight=0.5))
        tops.append(top)
    blocked = {"propagate_down": [True, False]} if d.flag() else {}
    net.last = L.InnerProduct(tops[-1], num_output=4)
    net.loss = L.EuclideanLoss(net.last, d.pick(*tops), loss_weight=d.pick(1, 3), **blocked)
    param = net.to_proto()
    param.force_backward = d.int(0, 2) == 0
    return param


@pytest.mark.parametrize("seed", range(25))
def test_random_graphs(bvlc, seed):
    d = Draw(seed)
    np.savez("inputs.npz", data=d.values([3, 4]))
    bvlc.compare(probes.differentiate, write("net.prototxt", random_graph(d)), 0, "inputs.npz")


RULES = input_layer(x=[1, 2]) + "".join(
    f'layer {{ name: "r{index}" type: "ReLU" bottom: "x" top: "r{index}" {rule} }}'
    for index, rule in enumerate(
        [
            "include { phase: TRAIN }",
            'include { stage: "a" stage: "b" } include { min_level: 2 }',
            'exclude { not_stage: "a" max_level: 0 }',
            'exclude { phase: TEST stage: "b" }',
            'include { stage: "from_file" }',
        ]
    )
)


@pytest.mark.parametrize("stages", [[], ["a"], ["a", "b"]])
@pytest.mark.parametrize(("phase", "level"), [(0, 0), (1, 0), (1, 2)])
def test_phases_levels_and_stages(bvlc, phase, level, stages):
    bvlc.compare(probes.structure, write("net.prototxt", 'state { stage: "from_file" }' + RULES), phase, level, stages)


V1 = """
input: "data" input_dim: 2 input_dim: 3 input_dim: 5 input_dim: 5
layers { name: "conv" type: CONVOLUTION bottom: "data" top: "conv" blobs_lr: 0 blobs_lr: 2 weight_decay: 1
         convolution_param { num_output: 2 kernel_size: 3 } }
layers { name: "relu" type: RELU bottom: "conv" top: "conv" }
layers { name: "a" type: INNER_PRODUCT bottom: "conv" top: "a" param: "w" param: "b" inner_product_param { num_output: 4 } }
layers { name: "b" type: INNER_PRODUCT bottom: "conv" top: "b" param: "w" inner_product_param { num_output: 4 } }
layers { name: "loss" type: EUCLIDEAN_LOSS bottom: "a" bottom: "b" top: "loss" loss_weight: 2 }
"""


def test_v1_text_and_binary(bvlc):
    d, model = Draw(0), pb.NetParameter()
    np.savez("inputs.npz", data=d.values([2, 3, 5, 5]))
    bvlc.compare(probes.differentiate, write("net.prototxt", V1), 0, "inputs.npz")
    for name, shapes in {"conv": [(2, 3, 3, 3), (1, 1, 1, 2)], "a": [(1, 1, 4, 18), (1, 1, 1, 4)]}.items():
        layer = model.layers.add(name=name, type="CONVOLUTION" if name == "conv" else "INNER_PRODUCT")
        for shape in shapes:
            layer.blobs.add(**dict(zip(("num", "channels", "height", "width"), shape)), data=d.values(shape).ravel())
    Path("old.caffemodel").write_bytes(model.SerializeToString())
    bvlc.compare(probes.infer, "net.prototxt", "old.caffemodel", "inputs.npz")


@pytest.mark.parametrize("filler", FILLERS)
def test_fillers_draw_from_the_same_distribution(bvlc, filler):
    variants = {
        "constant": [{"value": 3}],
        "uniform": [{"min": -1, "max": 3}],
        "gaussian": [{"mean": 1, "std": 2}, {"sparse": 30}],
        "xavier": [{"variance_norm": norm} for norm in range(3)],
        "msra": [{"variance_norm": norm} for norm in range(3)],
        "positive_unitball": [{}],
        "bilinear": [{}] * 6,
    }
    net = NetSpec()
    net.data = L.Input(shape={"dim": [1, 120, 8, 8]})
    for index, options in enumerate(variants[filler]):
        kernel = 2 + index if filler == "bilinear" else 5
        filling = {"type": filler, **options}
        net[f"c{index}"] = L.Convolution(
            net.data, num_output=60, kernel_size=kernel, bias_term=False, weight_filler=filling
        )
    write("net.prototxt", net.to_proto())
    ours = probes.initial_weights("net.prototxt")
    for name, theirs in bvlc.call(probes.initial_weights, "net.prototxt").items():
        if filler in ("constant", "bilinear"):
            assert_close(ours[name], theirs)
        levels = [0.02, 0.1, 0.2, 0.4, 0.6, 0.8, 0.9, 0.98]
        assert_close(np.quantile(ours[name], levels), np.quantile(theirs, levels), 0.03)


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        ('layer { name: "r" type: "ReLU" bottom: "dat" top: "r" }', "reads 'dat'.*Did you mean 'data'"),
        ('layer { name: "r" type: "Relu" bottom: "data" top: "r" }', "net.prototxt:2: .*Did you mean 'ReLU'"),
        ('layer { name: "r" type: "ReLU" relu_param { slope: 1 } }', "net.prototxt:2: .*'negative_slope'"),
        ('layer { type: "Pooling" pooling_param { pool: AVG } }', "net.prototxt:2: .*Did you mean 'AVE'"),
        ('layer { name: "e" type: "Eltwise" bottom: "data" top: "e" }', "layer 'e'.*at least 2 bottoms, not 1"),
        ('layer { name: "c" type: "Convolution" bottom: "data" top: "c" }', "layer 'c'.*kernel_size"),
        ('layer { name: "n" type: "BatchNorm" bottom: "data" top: "n" param {} }', "layer 'n'.*lr_mult: 0"),
        ('layers { name: "r" type: RELU }', "cannot be mixed"),
        (
            'layer { name: "p" type: "Pooling" bottom: "data" top: "p" pooling_param { kernel_size: 2 stride: 2 } }'
            'layer { name: "e" type: "Eltwise" bottom: "data" bottom: "p" top: "e" }',
            "1 x 2 x 5 x 5 and 1 x 2 x 3 x 3",
        ),
        (
            'layer { name: "a" type: "TanH" bottom: "data" top: "a" }'
            'layer { name: "b" type: "ReLU" bottom: "data" top: "data" }',
            "layer 'b' writes 'data', which already exists",
        ),
    ],
)
def test_what_caffe_aborts_on_is_explained(bvlc, layers, message):
    with pytest.raises(UserError, match=message):
        net_of(input_layer(data=[1, 2, 5, 5]) + layers)
    with pytest.raises(Refused):
        bvlc.call(probes.structure, "net.prototxt", 1)
