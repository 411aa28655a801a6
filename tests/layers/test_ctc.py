"""The CTC layers, against a sum over every path."""

from itertools import groupby, product

import numpy as np
import pytest
import torch
from support.tools import assert_close, input_layer, net_of, run_layer

from caffe_nets.errors import UserError
from caffe_nets.metrics.ctc import best_path, stitched
from caffe_nets.readers.text.alphabet import steps_needed


def collapsed(path, blank):
    return [label for label, _ in groupby(path) if label != blank]


def brute_force(scores, labels, blank):
    """The loss and its gradient in float64. A label that no path spells adds nothing."""
    logits = torch.tensor(scores, dtype=torch.float64, requires_grad=True)
    steps, batch, classes = logits.shape
    total = 0 * logits.sum()
    for item, label in enumerate(labels):
        paths = [path for path in product(range(classes), repeat=steps) if collapsed(path, blank) == label]
        assert bool(paths) == (steps_needed(label) <= steps)
        if paths:
            total = total - logits[:, item].softmax(1)[range(steps), torch.tensor(paths)].prod(1).sum().log() / batch
    total.backward()
    return total.item(), logits.grad.numpy()


def padded(labels, padding=-1):
    return np.array([label + [padding] * (8 - len(label)) for label in labels], np.float32)


def loss_and_gradient(scores, rows, blank=-1):
    net = run_layer(f'type: "CTCLoss" ctc_param {{ blank: {blank} }}', scores=scores, labels=rows)
    net.backward()
    return float(net.blobs["top"].data), net.blobs["scores"].diff


@pytest.mark.parametrize("seed", range(12))
def test_the_loss_is_the_sum_over_all_paths(seed):
    rng = np.random.default_rng(seed)
    steps, classes = rng.integers(1, 6), rng.integers(2, 5)
    blank = int(rng.integers(classes))
    labels = [rng.choice(np.delete(range(classes), blank), rng.integers(0, 5)).tolist() for _ in range(4)]
    scores = rng.normal(0, 3, (steps, 4, classes)).astype(np.float32)
    loss, gradient = brute_force(scores, labels, blank)
    ours = loss_and_gradient(scores, padded(labels), blank)
    assert_close(ours[0], loss, 1e-5)
    assert_close(ours[1], gradient)
    as_convolved = loss_and_gradient(scores.transpose(1, 2, 0)[:, :, None], padded(labels, blank), blank)
    assert_close(as_convolved[0], loss, 1e-5)
    assert_close(as_convolved[1][:, :, 0].transpose(2, 0, 1), gradient)


@pytest.mark.parametrize("labels", [[[0, 1, 0, 1, 0], [1]], [[0, 0, 0], [0, 1, 1]], [[0, 0, 0], [1] * 8]])
def test_a_label_that_is_too_long_adds_nothing(labels):
    scores = np.random.default_rng(0).normal(size=(4, 2, 3)).astype(np.float32)
    loss, gradient = loss_and_gradient(scores, padded(labels))
    expected = brute_force(scores, labels, blank=2)
    assert_close(loss, expected[0], 1e-5)
    assert_close(gradient, expected[1])
    assert not gradient[:, 0].any()


@pytest.mark.parametrize(
    ("scores", "rows", "blank", "message"),
    [
        ((4, 1, 3), [[3]], -1, "label 3 is outside 0 to 2"),
        ((4, 1, 3), [[0]], 3, "there are 3 classes"),
        ((4, 2, 3), [[0]], -1, "a row of labels for each of 2"),
        ((1, 3, 2, 4), [[0]], -1, "steps x N x classes"),
    ],
)
def test_bottoms_that_do_not_fit(scores, rows, blank, message):
    with pytest.raises(UserError, match=message):
        loss_and_gradient(np.zeros(scores), padded(rows), blank)


def test_the_output_is_the_best_path_less_repeats_and_blanks():
    scores = np.random.default_rng(0).normal(0, 2, (8, 50, 3))
    rows = run_layer('type: "CTCOutput"', scores=scores).blobs["top"].data
    np.testing.assert_array_equal(rows, padded([collapsed(path, 2) for path in scores.argmax(2).T.tolist()]))


def test_the_confidence_is_the_weakest_characters_peak():
    labels, confidence = best_path(np.array([[0.6, 0.4], [0.9, 0.1], [0.45, 0.55], [0.7, 0.3]]), blank=1)
    assert (labels.tolist(), confidence) == ([0, 0], 0.7)
    assert best_path(np.array([[0.1, 0.9]]), blank=1)[1] == 0


def test_windows_join_to_the_whole_whatever_they_see_at_their_edges():
    whole = np.random.default_rng(0).dirichlet(np.ones(4), 56)
    windows = [whole[start : start + 24].copy() for start in (0, 16, 32)]
    windows[0][-2:] = windows[1][:2] = windows[1][-2:] = windows[2][:2] = [0, 0, 0, 1]
    np.testing.assert_array_equal(stitched(windows, 16, blank=3), whole)


def test_a_character_that_two_windows_place_a_step_apart_is_read_once():
    for place in range(16, 23):
        paths = np.ones((2, 24), int)
        paths[0, place] = paths[1, place + 1 - 16] = 0
        assert best_path(stitched(list(np.eye(2)[paths]), 16, blank=1), 1)[0].tolist() == [0]


def test_the_score_counts_each_line_once():
    layer = 'layer { name: "score" type: "TextScore" bottom: "read" bottom: "true" bottom: "index" }'
    net = net_of(input_layer(read=(3, 8), true=(3, 8), index=(3,)) + layer)
    net.forward(read=padded([[1, 2], [3], [1, 2]]), true=padded([[1, 2], [4, 3, 5], [1, 2]]), index=np.array([0, 1, 0]))
    assert net.graph.layers[-1].scores() == {"accuracy": 0.5, "cer": 0.4}
