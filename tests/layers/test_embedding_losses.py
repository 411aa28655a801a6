"""Each loss against plain loops in float64, and its gradient against their finite differences."""

import math
from itertools import permutations

import numpy as np
import pytest
import torch
from support.tools import assert_close, input_layer, net_of, run_layer

from caffe_nets.errors import UserError

BATCHES = {
    "even": [0, 0, 1, 1, 2, 2, 3, 3],
    "uneven": [2, 0, 2, 1, 2, 0, 2],
    "one person": [1, 1, 1],
    "all strangers": [0, 1, 2, 3],
    "one photo": [0],
}


def unit(x):
    return x / np.linalg.norm(x, axis=-1, keepdims=True)


def slopes(function, x, step=1e-6):
    steps = step * np.eye(x.size).reshape(-1, *x.shape)
    return np.reshape([(function(x + own) - function(x - own)) / (2 * step) for own in steps], x.shape)


def triplet(x, labels, mining, margin, squared):
    d = np.linalg.norm(unit(x)[:, None] - unit(x), axis=2) ** (2 if squared else 1)
    valid = [(a, p, n) for a, p, n in permutations(range(len(x)), 3) if labels[a] == labels[p] != labels[n]]
    gaps = []
    if mining == "ALL":
        gaps = [d[a, p] - d[a, n] for a, p, n in valid if d[a, p] - d[a, n] + margin > 0]
    for anchor in {a for a, _, _ in valid} if mining == "BATCH_HARD" else ():
        gaps.append(max(d[a, p] - d[a, n] for a, p, n in valid if a == anchor))
    for pair in {(a, p) for a, p, _ in valid} if mining == "SEMI_HARD" else ():
        negatives = [d[a, n] for a, p, n in valid if (a, p) == pair]
        gaps.append(d[pair] - min([far for far in negatives if far > d[pair]], default=max(negatives)))
    return sum(max(gap + margin, 0) for gap in gaps) / max(len(gaps), 1)


@pytest.mark.parametrize("squared", [True, False])
@pytest.mark.parametrize("mining", ["SEMI_HARD", "BATCH_HARD", "ALL"])
@pytest.mark.parametrize("batch", BATCHES)
def test_triplet_loss(batch, mining, squared):
    labels = np.array(BATCHES[batch])
    for seed, margin in enumerate((0.2, 0.9, 4)):
        x = np.random.default_rng(seed).normal(size=(len(labels), 3))
        options = f"mining: {mining} margin: {margin} squared: {str(squared).lower()}"
        net = run_layer(f'type: "TripletLoss" triplet_loss_param {{ {options} }}', x=x, labels=labels)
        net.backward()

        def reference(x, margin=margin):
            return triplet(x, labels, mining, margin, squared)

        assert_close(net.blobs["top"].data, reference(x))
        assert_close(net.blobs["x"].diff, slopes(reference, x), 1e-3)
        assert (reference(x) > 0) == ("even" in batch)


@pytest.mark.parametrize("mining", ["SEMI_HARD", "BATCH_HARD", "ALL"])
@pytest.mark.parametrize("value", [0, 1])
def test_collapsed_embeddings_cost_the_margin_and_have_a_finite_gradient(mining, value):
    layer = f'type: "TripletLoss" triplet_loss_param {{ mining: {mining} squared: false }}'
    net = run_layer(layer, x=np.full((4, 4), value), labels=np.array([0, 0, 1, 1]))
    assert np.isfinite(net.backward()["x"]).all()
    assert_close(net.blobs["top"].data, 0.2)


def margin_softmax(x, rows, labels, cosine, angular):
    total = 0
    for embedding, label in zip(x, labels):
        logits = unit(rows) @ unit(embedding)
        angle = math.acos(logits[label])
        own = math.cos(angle + angular) if angle + angular < math.pi else logits[label] - angular * math.sin(angular)
        logits[label] = own - cosine
        total += math.log(np.exp(16 * logits).sum()) - 16 * logits[label]
    return total / len(x)


def centre(x, rows, labels):
    return sum(np.square(embedding - rows[label]).sum() / 2 for embedding, label in zip(x, labels)) / len(x)


def with_rows(layers, x, rows, labels):
    net = net_of("force_backward: true " + input_layer(x=x.shape, labels=labels.shape) + layers)
    net.params["layer"][0].data[...] = rows
    net.forward(x=x, labels=labels)
    net.backward()
    return net


def cosine_layers(cosine, angular):
    return f"""
    layer {{ name: "layer" type: "CosineProduct" bottom: "x" bottom: "labels" top: "logits"
            cosine_product_param {{ num_output: 5 scale: 16 cosine_margin: {cosine} angular_margin: {angular} }} }}
    layer {{ name: "loss" type: "SoftmaxWithLoss" bottom: "logits" bottom: "labels" top: "loss" }}"""


CENTRE = 'layer { name: "layer" type: "CenterLoss" bottom: "x" bottom: "labels" top: "loss" center_loss_param { num_output: 5 } }'


@pytest.mark.parametrize("batch", BATCHES)
@pytest.mark.parametrize("margins", [(0, 0), (0.35, 0), (0, 0.5), (0.2, 0.3), None])
def test_cosface_arcface_and_centre_loss(batch, margins):
    labels, rng = np.array(BATCHES[batch]), np.random.default_rng(0)
    x, rows = rng.normal(size=(len(labels), 4)), rng.normal(size=(5, 4))
    x[0] = 0.1 * x[0] - rows[labels[0]]  # so that the angle and its margin pass pi
    net = with_rows(cosine_layers(*margins) if margins else CENTRE, x, rows, labels)

    def reference(x, rows):
        return margin_softmax(x, rows, labels, *margins) if margins else centre(x, rows, labels)

    assert_close(net.blobs["loss"].data, reference(x, rows))
    assert_close(net.blobs["x"].diff, slopes(lambda x: reference(x, rows), x), 1e-3)
    assert_close(net.params["layer"][0].diff, slopes(lambda rows: reference(x, rows), rows), 1e-3)


def test_arcface_has_a_finite_gradient_on_and_opposite_its_class():
    net = with_rows(cosine_layers(0, 0.5), np.eye(5)[:2] * [[1], [-1]], np.eye(5), np.arange(2))
    assert np.isfinite(net.blobs["x"].diff).all() and np.isfinite(net.params["layer"][0].diff).all()


@pytest.mark.parametrize("layers", [CENTRE, cosine_layers(0.35, 0)], ids=["centre", "cosine"])
def test_a_label_with_no_row_is_refused(layers):
    with pytest.raises(UserError, match="label 5 is outside 0 to 4"):
        with_rows(layers, np.ones((2, 4)), np.ones((5, 4)), np.array([0, 5]))


@pytest.mark.slow
@pytest.mark.parametrize("mining", ["SEMI_HARD", "BATCH_HARD", "ALL"])
def test_mining_compiles_as_one_graph(mining):
    x, labels = torch.randn(8, 3, generator=torch.manual_seed(0)), torch.arange(8.0) // 2
    net = run_layer(f'type: "TripletLoss" triplet_loss_param {{ mining: {mining} }}', x=x.numpy(), y=labels.numpy())
    compiled = torch.compile(net.layers[-1].forward, fullgraph=True, backend="aot_eager")
    assert_close(compiled(x.requires_grad_(), labels).item(), net.blobs["top"].data)
