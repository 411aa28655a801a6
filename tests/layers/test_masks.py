"""The capped loss, the ways to decode masks, and their scores."""

import numpy as np
import pytest
from scipy.ndimage import binary_erosion
from scipy.special import expit
from support.tools import assert_close, input_layer, net_of, run_layer

import caffe
from caffe_nets.metrics.masks import Answer, Outcome, Rule, decode, mask_scores, otsu_region

RNG = np.random.default_rng(0)
LOGITS = RNG.normal(0, 3, (2, 2, 5, 6)).astype(np.float32)
MASKS = RNG.choice([0, 0, 30, 100, 255], LOGITS.shape).astype(np.float32)
KNOWN, TARGETS = MASKS != 255, MASKS / 100


def loss_and_gradient(options, logits=LOGITS, masks=MASKS):
    net = run_layer(f'type: "MaskLoss" mask_loss_param {{ {options} }}', logits=logits, masks=masks)
    net.backward()
    return float(net.blobs["top"].data), net.blobs["logits"].diff.copy()


@pytest.mark.parametrize("gamma", [0, 0.5, 2])
def test_a_pixel_above_the_cap_counts_as_the_cap_and_teaches_nothing(gamma):
    terms = (np.logaddexp(0, LOGITS) - TARGETS * LOGITS) * np.abs(expit(LOGITS) - TARGETS) ** gamma
    (plain, free), (capped, gradient) = (loss_and_gradient(f"gamma: {gamma} {cap}") for cap in ("", "cap: 1.5"))
    assert (plain, capped) == pytest.approx((terms[KNOWN].mean(), np.minimum(terms, 1.5)[KNOWN].mean()), rel=1e-5)
    assert (terms > 1.5)[KNOWN].any() and not free[~KNOWN].any()
    assert_close(gradient, free * (terms <= 1.5))


def test_the_dice_term_leaves_out_capped_pixels_too():
    trusted = KNOWN & (np.logaddexp(0, LOGITS) - TARGETS * LOGITS <= 1.5)
    (without, _), (loss, gradient) = (loss_and_gradient(f"cap: 1.5 dice_weight: {weight}") for weight in (0, 2))
    chances, targets = expit(LOGITS) * trusted, TARGETS * trusted
    dice = (2 * (chances * targets).sum((2, 3)) + 10) / ((chances + targets).sum((2, 3)) + 10)
    assert loss - without == pytest.approx(2 * (1 - dice).mean(), rel=1e-4)
    assert np.array_equal(gradient != 0, trusted)


def test_extremes_stay_finite():
    for masks in (MASKS, np.full_like(MASKS, 255), np.zeros_like(MASKS)):
        loss, gradient = loss_and_gradient("gamma: 0.5 dice_weight: 1", LOGITS * 1e4, masks)
        assert np.isfinite(loss) and np.isfinite(gradient).all()


def test_the_cap_waits_for_the_warm_up():
    layer = 'name: "loss" type: "MaskLoss" bottom: ["x", "y"] top: "loss" mask_loss_param { cap: 1 warmup_batches: 2 }'
    net = net_of(f"{input_layer(x=LOGITS.shape, y=MASKS.shape)} layer {{ {layer} }}", caffe.TRAIN)
    losses = [float(net.forward(x=LOGITS, y=MASKS)["loss"]) for _ in range(3)]
    assert losses == pytest.approx([loss_and_gradient(cap)[0] for cap in ("", "", "cap: 1")])


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ({"prediction": "PARALLEL"}, [[0, 1, 1, 1], [0, 0, 0, 1]]),
        ({"prediction": "SEQUENTIAL"}, [[0, 0, 1, 1], [0, 0, 0, 0]]),
        ({"prediction": "MASK_ALONE"}, [[0, 0, 1, 1], [0, 0, 1, 1]]),
        ({"prediction": "PARALLEL", "least_pixels": 1}, [[0, 1, 1, 1], [0, 0, 0, 0]]),
    ],
)
def test_predictions(rule, expected):
    answer = decode(np.tile([0.2, 0.4, 0.6, 0.9], (2, 1, 1)), np.array([0.9, 0.3]), Rule(**rule))
    assert answer.masks[:, 0].tolist() == expected and answer.present.tolist() == list(map(any, expected))


def test_otsu_then_erosion_by_a_hundredth_of_the_size():
    region = np.zeros((300, 300), bool)
    region[100:140, 60:200] = region[20, 20:80] = True
    strengths = np.random.default_rng(1).normal(0.1, 0.05, region.shape) + 2 * region
    strengths[200:] = -9
    assert np.array_equal(otsu_region(strengths), binary_erosion(region, np.ones((3, 3))))
    assert not otsu_region(-np.abs(strengths)).any()
    answer = decode(np.array([strengths] * 2), np.array([0.6, 0.4]), Rule(prediction="OTSU"))
    assert answer.masks.sum((1, 2)).tolist() == [38 * 138, 0]


def test_a_worked_example_of_the_scores():
    def outcome(found, true):
        masks, cover = np.array([[found]], bool), np.array([[true]])
        return Outcome.of(Answer(masks, masks.any((1, 2)), masks), cover, (cover == 100).any((1, 2)))

    half, missed = outcome([1, 1, 1, 0], [100, 0, 255, 100]), outcome([0, 0, 0, 0], [0, 40, 0, 100])
    clean, alarm = outcome([0] * 4, [0] * 4), outcome([0, 1, 1, 1], [0] * 4)
    expected = {"dice": 1 / 4, "iou": 1 / 6, "pooled_dice": 2 / 8, "pooled_iou": 1 / 7, "image_accuracy": 3 / 5}
    expected |= {"false_alarms": 1 / 3, "misses": 1 / 2, "pointing": 1 / 2, "pointing_chance": 3 / 8}
    assert mask_scores([half, missed, clean, clean, alarm]) == pytest.approx(expected)
    assert mask_scores([clean]) == {"image_accuracy": 1, "false_alarms": 0}
