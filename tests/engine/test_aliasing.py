"""In-place layers on blobs that share memory in BVLC Caffe: the same forward values, or a UserError."""

import numpy as np
import pytest
from support import probes
from support.tools import assert_close, assert_same_results, input_layer, net_of, write

import caffe
from caffe_nets import api
from caffe_nets.errors import UserError

VIEWS = {"Split": "", "Flatten": "", "Concat": "", "Slice": "", "Reshape": "reshape_param { shape { dim: 0 dim: -1 } }"}
SHIFT = "power_param { scale: 2 shift: 1 }"


def format_layer(name, kind, bottom, *tops, options=""):
    top_fields = " ".join(f'top: "{top}"' for top in tops)
    return f'layer {{ name: "{name}" type: "{kind}" bottom: "{bottom}" {top_fields} {options} }}\n'


def generate_body(rng, in_place_types):
    """Return the prototxt of random layers that follow the blob "first"."""
    text = ""
    blobs, unread = ["first"], ["first"]
    for index in range(rng.integers(3, 9)):
        name, choice = f"layer{index}", rng.random()
        if choice < 0.35:
            bottom = rng.choice(unread)
            kind = rng.choice(in_place_types)
            text += format_layer(name, kind, bottom, bottom, options=SHIFT if kind == "Power" else "")
            continue
        bottom = rng.choice(blobs)
        kind = rng.choice(list(VIEWS)) if choice < 0.75 else "Power"
        tops = [name, f"{name}_second"] if kind == "Split" and rng.random() < 0.5 else [name]
        text += format_layer(name, kind, bottom, *tops, options=VIEWS.get(kind, SHIFT))
        blobs += tops
        unread = [blob for blob in unread if blob != bottom] + tops
    return text


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 8))])
def test_random_nets_are_refused_exactly_when_bvlc_caffe_differs(bvlc, seed, monkeypatch):
    rng = np.random.default_rng(seed)
    data = rng.normal(size=(2, 3)).astype(np.float32)
    np.savez("inputs.npz", data=data)
    net_of(input_layer(data=(2, 3))).save("net.caffemodel")
    refused_count = 0
    for _ in range(40):
        text = input_layer(data=(2, 3)) + format_layer("first", "Power", "data", "first")
        text += generate_body(rng, ["Power", "TanH", "Dropout"])
        expected = bvlc.call(probes.infer, write("net.prototxt", text), "net.caffemodel", "inputs.npz")
        try:
            actual = net_of(text).forward(data=data)
        except UserError as error:
            assert "runs in place" in str(error)
            refused_count += 1
            with monkeypatch.context() as patch:
                patch.setattr("caffe_nets.engine.graph.check_aliasing", lambda *_: None)
                unchecked = net_of(text).forward(data=data)
            assert any(not np.allclose(unchecked[name], expected[name]) for name in expected), text
        else:
            for name in expected:
                assert_close(actual[name], expected[name], name=text)
    assert 0 < refused_count < 40


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 4))])
def test_accepted_random_nets_match_bvlc_caffe_in_the_solver_and_in_exports(bvlc, seed):
    rng = np.random.default_rng(seed)
    np.savez("inputs.npz", data=rng.normal(size=(1, 3, 4, 4)).astype(np.float32))
    linear = 'inner_product_param { num_output: 3 weight_filler { type: "gaussian" std: 0.01 } }'
    stem = format_layer("first", "InnerProduct", "data", "first", options=linear)
    constant = 'layer { name: "data" type: "DummyData" top: "data" dummy_data_param { shape { dim: 2 dim: 3 } data_filler { value: 0.5 } } }'
    write(
        "solver.prototxt", 'train_net: "train.prototxt" base_lr: 0.001 lr_policy: "fixed" solver_mode: CPU display: 0'
    )
    accepted_count = 0
    for _ in range(12):
        body = stem + generate_body(rng, ["Power", "Dropout"])
        try:
            net = net_of(input_layer(data=(1, 3, 4, 4)) + body)
        except UserError:
            continue
        accepted_count += 1
        net.save("net.caffemodel")
        expected = bvlc.call(probes.infer, "net.prototxt", "net.caffemodel", "inputs.npz")
        api.export(model="net.prototxt", weights="net.caffemodel", to="caffe", out="out")
        actual = bvlc.call(probes.infer, "out/deploy.prototxt", "out/deploy.caffemodel", "inputs.npz")
        assert_same_results(actual, expected)

        # Only the first step's losses are compared, since BVLC Caffe's gradient of an in-place Power is wrong.
        losses = "".join(
            format_layer(f"{name}_loss", "Reduction", name, f"{name}_loss", options="loss_weight: 1")
            for name in net.outputs
        )
        write("train.prototxt", constant + body.replace('"Dropout"', '"Power"') + losses)
        try:
            actual = probes.train("solver.prototxt", 1)
        except UserError as error:
            assert "runs in place" in str(error)
            continue
        expected = bvlc.call(probes.train, "solver.prototxt", 1)
        for name in expected:
            if name.endswith("_loss data"):
                assert_close(actual[name], expected[name], name=f"{name} of {body}")
    assert accepted_count


def test_a_solver_refuses_an_overwritten_alias():
    layers = [
        ("a", "Power", "data", "a"),
        ("f", "Flatten", "a", "f"),
        ("r", "Dropout", "f", "f"),
        ("out", "Power", "a", "out"),
    ]
    net_of(
        input_layer(data=(1, 2)) + "".join(format_layer(*layer) for layer in layers)
    )  # Dropout is the identity in TEST
    with pytest.raises(UserError, match=r"'r' runs in place on 'f'.*'a'.*'out' reads"):
        caffe.get_solver(write("solver.prototxt", 'train_net: "net.prototxt" base_lr: 0.1 lr_policy: "fixed"'))


def test_an_in_place_layer_on_a_parameter_is_refused():
    text = 'layer { name: "p" type: "Parameter" top: "p" parameter_param { shape { dim: 2 } } }'
    with pytest.raises(UserError, match="weights of a Parameter layer"):
        net_of(text + format_layer("r", "ReLU", "p", "p"))
