import numpy as np
import pytest
from support.tools import assert_close, input_layer, net_of

from caffe_nets.data.boxes import iou

CELLS = (24, 32)
LAYERS = """
layer { name: "targets" type: "CenterNetTarget" bottom: "label" bottom: "heatmap" top: "goal" top: "weight" top: "target"
        centernet_target_param { size_power: 0.5 } }
layer { name: "box_loss" type: "CenterNetBoxLoss" bottom: "box" bottom: "target" top: "box_loss" }
layer { name: "point_loss" type: "CenterNetLandmarkLoss" bottom: "points" bottom: "target" top: "point_loss" }
layer { name: "decoded_loss" type: "CenterNetLandmarkLoss" bottom: ["points", "target", "box"] top: "decoded_loss" }
layer { name: "found" type: "CenterNetOutput" bottom: "heatmap" bottom: "box" bottom: "points" top: "found"
        decode_param { %s } }
"""


def centernet(boxes, decoding="", difficult=0):
    """One image with these boxes, each with landmarks, and one with none."""
    shapes = {name: [2, channels, *CELLS] for name, channels in {"heatmap": 1, "box": 4, "points": 10}.items()}
    net = net_of("force_backward: true " + input_layer(label=[2, len(boxes) + 3, 17], **shapes) + LAYERS % decoding)
    net.blobs["label"].data[...] = -1
    for row, box in zip(net.blobs["label"].data[0], boxes):
        row[:] = [0, difficult, *box, 1, *np.linspace(box[:2], box[2:], 5).ravel()]
    net.forward()
    return net


def random_boxes(seed, count):
    rng = np.random.default_rng(seed)
    centres = (rng.permutation(np.argwhere(np.ones(CELLS[::-1])))[:count] + rng.uniform(0.1, 0.9, (count, 2))) * 4
    sizes = rng.uniform(4, 40, (count, 2))
    return np.hstack([centres - sizes / 2, centres + sizes / 2])


@pytest.mark.parametrize("count", [1, 5, 300])
def test_every_box_has_its_own_peak_and_a_share_that_grows_with_its_size(count):
    boxes = random_boxes(count, count)
    net = centernet(boxes)
    goal, target = net.blobs["goal"].data[:, 0], net.blobs["target"].data
    x, y = ((boxes[:, :2] + boxes[:, 2:]) / 8).astype(int).T
    importance = ((boxes[:, 2:] - boxes[:, :2]).prod(1) / 256) ** 0.25
    assert (goal[0, y, x] == 1).all()
    assert (goal == 1).sum() == count
    assert goal[1].max() < 1e-9
    assert_close(target[0, 3:5, y, x] * 4, boxes[:, 2:] - boxes[:, :2])
    assert_close(net.blobs["weight"].data[0, 0, y, x], importance)
    assert_close(target[:, 0].sum((1, 2)), [importance.sum(), 0])


@pytest.mark.parametrize("decoding", ["nms_threshold: 0.95", "peaks_only: true"])
def test_heads_that_match_the_targets_have_no_loss_and_decode_to_the_boxes(decoding):
    boxes = random_boxes(0, 4)
    net = centernet(boxes, decoding + " confidence_threshold: 0.5")
    target, cells = net.blobs["target"].data, np.stack(np.meshgrid(*map(np.arange, CELLS[::-1]))) + 0.5
    size = target[:, 3:5]
    net.blobs["heatmap"].data[...] = net.blobs["goal"].data * 10 - 5
    net.blobs["box"].data[...] = np.hstack([4 * (target[:, 1:3] - cells) / size, np.log(size)])
    net.blobs["points"].data[...] = 4 * (target[:, 6:] - np.tile(cells, (5, 1, 1))) / np.tile(size, (1, 5, 1, 1))
    outputs = net.forward()
    assert abs(outputs["box_loss"]) + outputs["point_loss"] + outputs["decoded_loss"] < 1e-5
    found = outputs["found"][0, :4]
    assert (outputs["found"][..., 0] >= 0).sum() == 4
    assert_close(found[iou(boxes, found[:, 2:6]).argmax(1), 2:], np.delete(net.blobs["label"].data[0, :4, 2:], 4, 1))


def test_with_the_box_head_the_landmark_loss_is_the_error_of_the_decoded_points():
    net, rng = centernet([[8, 8, 44, 24]]), np.random.default_rng(0)
    box, offsets, weights = net.blobs["box"].data, net.blobs["points"].data, net.blobs["target"].data[0, 0].copy()
    box[...], offsets[...] = rng.normal(size=box.shape), rng.normal(size=offsets.shape)
    true, errors = np.linspace([8, 8], [44, 24], 5), np.zeros(CELLS)
    for y, x in np.argwhere(weights):
        decoded = 4 * (np.array([x, y]) + 0.5 + offsets[0, :, y, x].reshape(5, 2) * np.exp(box[0, 2:, y, x]) / 4)
        errors[y, x] = np.abs(decoded - true).mean() / (np.sqrt(36 * 16) / 4)
    assert net.forward()["decoded_loss"] == pytest.approx(np.average(errors, weights=weights), rel=1e-5)


def test_the_box_loss_is_distance_iou():
    net = centernet([[8.5, 9, 11.5, 12]])
    cells = np.argwhere(net.blobs["target"].data[0, 0])
    true, losses = np.array([[8.5, 9, 11.5, 12]]), []
    for row, column in cells:  # a head of zeros describes the cell itself
        guess = np.array([[column, row, column + 1, row + 1]]) * 4.0
        hull = np.maximum(guess, true)[0, 2:] - np.minimum(guess, true)[0, :2]
        apart = (guess - true).reshape(2, 2).mean(0)
        losses.append(1 - iou(guess, true)[0, 0] + (apart**2).sum() / (hull**2).sum())
    assert net.blobs["box_loss"].data == pytest.approx(net.blobs["target"].data[0, 0][tuple(cells.T)] @ losses)


@pytest.mark.parametrize("boxes", [[], [[20, 20, 60, 60]]], ids=["none", "only difficult"])
def test_nothing_to_learn_gives_zero_loss_and_finite_gradients(boxes):
    net = centernet(np.array(boxes), difficult=1)
    assert net.blobs["box_loss"].data == net.blobs["point_loss"].data == 0
    assert not net.backward()["box"].any()
    assert net.blobs["weight"].data[0, 0, 10, 10] == (not boxes)
