"""draw_net.py."""

import json
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
import torch
from support.solvers import NET, small_solver
from support.tools import command, input_layer, net_of, write
from torch.utils.flop_counter import FlopCounterMode

import caffe
from caffe_nets import api
from caffe_nets.builders import builders, make_net
from caffe_nets.errors import UserError
from caffe_nets.pictures.nets import Row, lanes_of

MIXED = (
    input_layer(data=(2, 4, 9, 7), cont=(2, 6), static=(6, 5))
    + """
layer { name: "a" type: "Convolution" bottom: "data" top: "a" convolution_param { num_output: 6 group: 2 kernel_size: 3 stride: 2 } }
layer { name: "b" type: "Deconvolution" bottom: "a" top: "b" convolution_param { num_output: 6 group: 3 kernel_size: 2 stride: 2 } }
layer { name: "c" type: "InnerProduct" bottom: "b" top: "c" inner_product_param { num_output: 3 axis: 2 } }
layer { name: "d" type: "RNN" bottom: "c" bottom: "cont" top: "d" recurrent_param { num_output: 4 } }"""
)


def test_flops_are_those_that_pytorch_counts():
    net = net_of(MIXED.rpartition("layer {")[0])
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        for node in net.nodes[1:]:
            node.run([torch.zeros(net.graph.shapes[node.bottoms[0]])])
    assert api.draw_net("net.prototxt").result["flops"] == counter.get_total_flops() > 0


@pytest.mark.parametrize(("kind", "each_step"), [("RNN", 4 * 3 + 4 * 4 + 4 * 4), ("LSTM", 16 * 3 + 16 * 4)])
def test_recurrent_layers_by_hand(kind, each_step):
    net = MIXED.replace("RNN", kind)
    assert api.draw_net(write("net.prototxt", net)).layers[-1].multiply_adds == 2 * 6 * each_step
    static = api.draw_net(write("net.prototxt", net.replace('bottom: "cont"', 'bottom: "cont" bottom: "static"')))
    assert static.layers[-1].multiply_adds == 2 * 6 * each_step + 6 * 5 * (16 if kind == "LSTM" else 4)


@pytest.mark.parametrize("file", ["models__bvlc_alexnet__deploy", "rc__models__bvlc_alexnet__deploy"])
def test_the_published_figures_of_alexnet(shared, file):
    result = api.draw_net(shared / f"prototxts/BVLC__caffe/{file}.prototxt", inputs={"data": (1, 3, 227, 227)}).result
    assert (result["parameters"], round(result["multiply_adds"] / 1e6)) == (60_965_224, 724)


@pytest.mark.slow
def test_every_public_net_is_tabulated(shared):
    listed = [line.split("\t")[:2] for line in (shared / "prototxts/INDEX.tsv").read_text().splitlines()]
    nets = [name for name, kind in listed if kind in ("net", "V1 net") and "template" not in name]
    results = []
    for path in (shared / "prototxts" / name for name in nets):
        try:
            results.append(api.draw_net(path, phase="TRAIN" if "TRAIN" in path.read_text() else "TEST"))
        except UserError as error:  # another fork's
            assert "unknown field" in str(error) or "another fork" in str(error)
    assert len(results) > 80
    for costs in results:
        starts_with_input = costs.layers[0].param.type == "Input"
        assert costs.result["flops"] > 0 if starts_with_input else costs.result["complete"] or costs.notes


def test_shared_weights_count_once_and_memory_is_that_of_the_blobs():
    small_solver()
    net, result = caffe.Net("net.prototxt", caffe.TEST), api.draw_net("net.prototxt").result
    assert result["parameters"] == sum(parameter.tensor.numel() for parameter in net.parameters)
    assert result["blob_bytes"] == sum(blob.data.nbytes for name, blob in net.blobs.items() if "_split_" not in name)
    assert result["peak_blob_bytes"] == 4 * (4 * 32 + 4 + 4 * 16)  # data, label and conv


def test_python_layers_are_not_run_and_absent_data_is_no_obstacle():
    write("mine.py", "open('ran', 'w')")
    python = 'layer { name: "<b>$x$" type: "Python" bottom: "c" top: "p" python_param { module: "mine" layer: "L" } }'
    write("net.prototxt", NET + python)
    shown = command("draw_net.py", "net.prototxt", "--out", "net.svg")
    assert "At least 0 parameters" in shown.stdout and "list.txt" in shown.stderr
    assert any("<b>$x$" in text for text in ElementTree.parse("net.svg").getroot().itertext())
    given = ("--input", "data=4x2x4x4", "--input", "label=4", "--input", "p=4x1")
    result = json.loads(command("draw_net.py", "net.prototxt", *given, "--json").stdout)
    assert result["complete"] and result["layers"][1]["shapes"] == [[4, 4, 2, 2]]
    assert cv2.imread("net.png").std() > 10 and not Path("ran").exists()
    with pytest.raises(UserError, match="Did you mean 'data'"):
        api.draw_net("net.prototxt", inputs={"dta": (1,)})


@pytest.mark.parametrize("name", builders)
def test_each_net_has_its_costs_before_there_is_data(name):
    make_net(name)
    result = api.draw_net(name).result
    assert result["complete"] and result["flops"] > result["parameters"] > 0


def test_no_wire_runs_through_another_rows_dot():
    rng = np.random.default_rng(0)
    rows = [
        Row([], sorted({int(x) for x in rng.integers(max(at - 9, 0), at, 2)}) if at else [], "") for at in range(300)
    ]
    lanes = lanes_of(rows)
    for at, row in enumerate(rows):
        assert all(lanes[source] not in lanes[source + 1 : at] for source in row.sources)
