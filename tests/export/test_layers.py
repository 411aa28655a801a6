"""Random layers and small nets. Each export checks itself against the engine; here BVLC Caffe checks it too."""

import zlib

import numpy as np
import onnx
import pytest
from support import probes
from support.exports import Device, assert_same_blobs
from support.layer_cases import CASES, Draw
from support.tools import input_layer, net_of

from caffe_nets.data.preprocessing import Preprocessing
from caffe_nets.errors import UserError
from caffe_nets.export import export
from caffe_nets.export.onnx_files import converters
from caffe_nets.proto import catalog, pb
from caffe_nets.proto.text import read_net


def saved(content, seed=0):
    """With random weights, as the arguments that export it."""
    net, rng = net_of(content), np.random.default_rng(seed)
    for layer in net.layers:
        for blob in layer.blobs:
            blob.data[...] = rng.uniform(0.5 if layer.type == "BatchNorm" else -1, 1, blob.data.shape)
    net.save("net.caffemodel")
    return {"model": "net.prototxt", "weights": "net.caffemodel", "out": "out"}


def chain(shape, *layers):
    """Each layer is its type and options. One that starts with ! runs in place, and @ in it is the input."""
    text, top = input_layer(data=shape), "data"
    for number, layer in enumerate(layers):
        kind, _, options = layer.lstrip("!").replace("@", 'bottom: "data"').partition(" ")
        bottom, top = top, top if layer[0] == "!" else f"top{number}"
        text += f'layer {{ name: "{kind}{number}" type: "{kind}" bottom: "{bottom}" top: "{top}" {options} }}\n'
    return text


def types_written():
    return [layer.type for layer in read_net("out/deploy.prototxt").layer[1:]]


def conv(kind="Convolution", more="kernel_size: 3"):
    return f"{kind} convolution_param {{ num_output: 6 {more} }}"


SCALE = "!Scale scale_param { bias_term: true }"
REFUSALS = "axis 1|stochastic|beyond the map|places of the maxima|own statistics|expose_hidden|same outputs|NaN"


@pytest.mark.parametrize("seeds", [range(2), pytest.param(range(2, 24), marks=pytest.mark.slow)], ids=["few", "many"])
@pytest.mark.parametrize("layer_type", sorted(converters.keys() & CASES.keys()))
def test_a_stock_layer_in_onnx_runtime(layer_type, seeds):
    passed = 0
    for seed in seeds:
        net, _ = CASES[layer_type](Draw([seed, zlib.crc32(layer_type.encode())])).net(layer_type)
        for layer in net.layer:
            if layer.type == "Parameter":
                layer.MergeFrom(pb.LayerParameter(type="Input", input_param={"shape": [layer.parameter_param.shape]}))
        try:
            passed += export(to="onnx", **saved(net, seed)).difference <= 1e-4
        except UserError as error:
            assert any(reason in str(error) for reason in REFUSALS.split("|")), f"{error}\n{net}"
    assert passed >= len(seeds) // 8


@pytest.mark.parametrize(
    ("layers", "left"),
    [
        ([conv(), "!BatchNorm", "!Dropout", SCALE, "!ReLU"], ["Convolution", "ReLU"]),
        ([conv(more="kernel_size: 1 bias_term: false"), "BatchNorm", "Bias", "Dropout"], ["Convolution"]),
        ([conv("Deconvolution", "kernel_size: 3 group: 2 stride: 2"), "!BatchNorm", SCALE], ["Deconvolution"]),
        (["InnerProduct inner_product_param { num_output: 5 transpose: true }", "!BatchNorm"], ["InnerProduct"]),
        (["BatchNorm", SCALE, "Power power_param { scale: 2 shift: 1 }", "!PReLU"], ["Scale", "PReLU"]),
        ([conv(), "!ReLU", "BatchNorm", "Scale scale_param { axis: 2 }"], ["Convolution", "ReLU", "Scale", "Scale"]),
    ],
)
def test_what_folds_and_what_does_not(bvlc, layers, left):
    export(to="caffe", **saved(chain((2, 4, 5, 6), *layers)))
    assert types_written() == left
    assert_same_blobs(
        Device("out").in_bvlc(bvlc), bvlc.call(probes.infer, "net.prototxt", "net.caffemodel", "inputs.npz")
    )


def test_a_blob_that_is_read_twice_and_shared_weights_are_not_folded_over(bvlc):
    shared = 'type: "Convolution" bottom: "data" param { name: "w" } convolution_param { num_output: 3 kernel_size: 1 }'
    layers = f"""
        layer {{ name: "a" top: "a" {shared} }} layer {{ name: "a_bn" type: "BatchNorm" bottom: "a" top: "a_bn" }}
        layer {{ name: "b" top: "b" {shared} }} layer {{ name: "b_bn" type: "BatchNorm" bottom: "b" top: "b" }}
        layer {{ name: "sum" type: "Eltwise" bottom: "a" bottom: "a_bn" bottom: "b" top: "sum" }}
        layer {{ name: "cut" type: "Slice" bottom: "sum" top: "x" top: "y" top: "z" }}
        layer {{ name: "quiet" type: "Silence" bottom: "y" }}"""
    export(to="caffe", **saved(input_layer(data=(1, 3, 4, 4)) + layers))
    assert types_written() == ["Convolution", "Scale", "Convolution", "Eltwise", "Slice", "Silence"]
    assert_same_blobs(
        Device("out").in_bvlc(bvlc), bvlc.call(probes.infer, "net.prototxt", "net.caffemodel", "inputs.npz")
    )


@pytest.mark.parametrize("feed", ["bgr", "rgb"])
@pytest.mark.parametrize("rgb", [False, True])
@pytest.mark.parametrize(("pad", "mean"), [(0, (10, 100, 200)), (1, (10, 100, 200)), (1, (0, 0, 0))])
def test_the_folded_input_is_exact_at_the_border_and_in_either_order(bvlc, pad, mean, rgb, feed):
    arguments = saved(chain((1, 3, 6, 5), conv(more=f"kernel_size: 3 pad: {pad}")))
    export(to="caffe", preprocessing=Preprocessing(0.02, mean, rgb), feed=feed, **arguments)
    assert len(types_written()) == 1 + bool(pad and any(mean))
    device = Device("out")
    ours, bgr = device.in_bvlc(bvlc), device.inputs["data"][:, :: -1 if feed == "rgb" else 1]
    np.savez("inputs.npz", data=((bgr - np.reshape(mean, (3, 1, 1))) * 0.02)[:, :: -1 if rgb else 1])
    assert_same_blobs(ours, bvlc.call(probes.infer, "net.prototxt", "net.caffemodel", "inputs.npz"))
    assert device.about["preprocessing"]["channel_order"] == feed.upper()


WIDE = "Power power_param { scale: 40 shift: -20 }"  # reaches past both ends of a ReLU6
FORKS = [
    ["Upsample upsample_param { scale: 3 }"],
    ["DepthwiseConvolution convolution_param { kernel_size: 3 stride: 2 pad: 1 }", "!BatchNorm"],
    ["ConvolutionDepthwise convolution_param { kernel_size: 3 num_output: 8 }"],
    [WIDE, "!ReLU6"],
    [WIDE, "ReLU6 relu6_param { negative_slope: 0.1 }"],
    [WIDE, "Clip clip_param { min: -1 max: 2.5 }"],
    [WIDE, "Swish swish_param { beta: 0.5 }"],
    ["Pooling pooling_param { pool: AVE global_pooling: true }", "Axpy @ @"],
    ["Normalize norm_param { across_spatial: false channel_shared: false eps: 0.5 }"],
    ["Normalize"],
    ["MVN mvn_param { eps: 0.1 }"],
    ["Reorg reorg_param { stride: 2 }"],
    ["ShuffleChannel shuffle_channel_param { group: 2 }"],
    ["Reverse reverse_param { axis: 2 }"],
    ["Pooling pooling_param { kernel_size: 3 stride: 2 round_mode: FLOOR }"],
    ["Pooling pooling_param { pool: AVE kernel_size: 3 stride: 2 pad: 1 round_mode: FLOOR }"],
    ["Interp interp_param { zoom_factor: 3 }"],
    ["Pooling pooling_param { global_pooling: true }", "Interp @"],
]


@pytest.mark.parametrize("layers", FORKS, ids=lambda layers: " ".join(layer.split()[0] for layer in layers))
def test_a_forks_layer_gets_a_stock_form_and_an_onnx_one(bvlc, layers):
    arguments = saved(chain((2, 8, 6, 4), *layers))
    about = export(to="caffe", **arguments).description
    assert about["rewritten"] and not about["outside_caffe_1_0"] and set(types_written()) <= catalog.CAFFE_1_0
    device = Device("out")
    source = net_of(chain((2, 8, 6, 4), *layers))
    source.copy_from("net.caffemodel")
    assert_same_blobs(device.in_bvlc(bvlc), wanted := source.forward(**device.inputs))
    export(to="onnx", dynamic_batch=True, **arguments)
    assert_same_blobs(Device("out", "model").in_onnx_runtime(), wanted)


@pytest.mark.parametrize(
    "layer",
    [
        "Permute permute_param { order: 0 order: 2 order: 1 }",
        "Interp interp_param { height: 5 width: 9 pad_beg: -1 }",
        "Reorg reorg_param { stride: 2 reverse: true }",
    ],
)
def test_a_layer_with_no_stock_form_is_listed(layer):
    arguments, kind = saved(chain((2, 8, 6, 4), layer, "ReLU6")), layer.split()[0]
    exported = export(to="caffe", keep=["ReLU6"], **arguments)
    assert exported.description["outside_caffe_1_0"] == {f"{kind}0": kind, "ReLU61": "ReLU6"}
    assert f"Outside Caffe 1.0: 1 {kind}, 1 ReLU6" in exported.describe()
    assert export(to="onnx", dynamic_batch=True, **arguments).difference < 1e-5


@pytest.mark.parametrize("method", ["MAX", "AVE"])
def test_pooling_rounds_and_divides_as_bvlc_caffe_in_both_onnx_runtimes(bvlc, method):
    for kernel, stride, pad in ((3, 2, 0), (3, 2, 1), (2, 2, 1), (4, 3, 2), (3, 1, 1)):
        options = f"pool: {method} kernel_size: {kernel} stride: {stride} pad: {pad}"
        export(to="onnx", **saved(chain((1, 3, 8, 7), f"Pooling pooling_param {{ {options} }}")))
        device = Device("out", "model")
        np.savez("inputs.npz", **device.inputs)
        wanted = bvlc.call(probes.infer, "net.prototxt", "net.caffemodel", "inputs.npz")
        assert_same_blobs(device.in_onnx_runtime(), wanted)
        assert_same_blobs(device.in_opencv(), wanted)
        assert_same_blobs(device.run_in_installed_opencv(), wanted)


def test_an_lstm_whose_markers_are_an_input(bvlc):
    lstm = 'layer { name: "lstm" type: "LSTM" bottom: "x" bottom: "cont" top: "h" recurrent_param { num_output: 3 } }'
    arguments = saved(input_layer(x=(4, 2, 5), cont=(4, 2)) + lstm)
    export(to="caffe", **arguments)
    wanted = Device("out").in_bvlc(bvlc)
    assert "no input 'cont'" in export(to="caffe", unroll=True, **arguments).notes[0]
    assert_same_blobs(Device("out").in_bvlc(bvlc), wanted)
    export(to="onnx", **arguments)
    assert [value.name for value in onnx.load("out/model.onnx").graph.input] == ["x"]
    assert_same_blobs(Device("out", "model").in_onnx_runtime(), wanted)
