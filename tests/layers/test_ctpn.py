"""Strips, anchor targets, the connector and the F-measure."""

import itertools

import cv2
import numpy as np
import pytest
import torch
from support.tools import input_layer, net_of, run_layer

from caffe_nets.augment.warp import corners_of
from caffe_nets.builders.ctpn import CtpnOptions
from caffe_nets.data.sample import bounds
from caffe_nets.data.strips import Strip, cut_strips
from caffe_nets.layers.ctpn import match_anchors
from caffe_nets.metrics.connector import connect, find_lines, reading_order
from caffe_nets.metrics.text_lines import judge_lines, line_scores, shared_area
from caffe_nets.proto import pb
from caffe_nets.readers.detection.quads import read_quad_file

HEIGHTS = CtpnOptions.anchor_heights


def settings(**fields):
    return pb.CTPNParameter(anchor_height=HEIGHTS, **fields)


def boxes(*rows):
    return np.reshape([corners_of(row) for row in rows], (-1, 4, 2)).astype(float)


def turned(quads, degrees):
    c, s = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return (quads - 320) @ np.array([[c, s], [-s, c]]) + 320


def page(rng, degrees=0):
    """Rows of two fields, which may be closer than the connector's gap, in reading order."""
    rows = []
    for top in range(130, 500, 45):
        left, middle, right = rng.uniform((90, 200, 420), (140, 330, 540))
        bottom = top + rng.uniform(20, 38)
        rows += [(left, top, middle, bottom), (middle + rng.uniform(18, 50), top, right, bottom)]
    return turned(boxes(*rows), degrees)


def strips_of(quads, ignored=(), columns=40):
    return cut_strips(quads, np.isin(np.arange(len(quads)), ignored), columns)


def slotted(strips, columns=40):
    own = [strips[strips[:, Strip.X] // 16 == column] for column in range(columns)]
    slots = np.full((1, max(map(len, own)) + 2, columns, len(Strip)), -1, np.float32)
    for column, rows in enumerate(own):
        slots[0, : len(rows), column] = rows
    return slots


def in_order(quads):
    return quads[sum(reading_order(quads), [])]  # noqa: RUF017


def test_a_worked_example_of_strips_from_any_first_corner():
    expected = [[8, 10, 30, 14, 40, 0], [24, 10, 30, 14, 56, 1], [40, 10, 30, 14, 60, 1], [56, 10, 30, 24, 60, 1]]
    for first in range(4):
        np.testing.assert_allclose(strips_of(np.roll(boxes((14, 10, 60, 30)), first, 1)), expected)
    assert not len(strips_of(boxes((5, 5, 5, 30), (5, 5, 50, 5), (-50, 0, -1, 20))))


@pytest.mark.parametrize("degrees", [0, 4, -9, 15])
def test_true_strips_give_back_their_lines(degrees):
    for seed in range(5):
        quads = page(np.random.default_rng(seed), degrees)
        strips = np.random.default_rng(seed).permutation(strips_of(quads))
        strips = strips[strips[:, Strip.SCORE] > 0]
        np.testing.assert_allclose(in_order(connect(strips, settings(mode="O"))[0]), quads, atol=1e-6)
        upright = bounds(connect(strips, settings(mode="H"))[0])
        np.testing.assert_allclose(np.sort(upright, 0), np.sort(bounds(quads), 0), atol=1e-6)


def test_a_receipts_strips_give_back_its_lines(shared):
    true = read_quad_file(shared / "sroie/box/000.csv").corners
    strips = strips_of(true)
    found = connect(strips[strips[:, Strip.SCORE] > 0], settings())[0]
    assert line_scores([judge_lines(found, true, np.zeros(len(true), bool))])["f_measure"] == 1


def test_gaps_and_overlaps_part_lines():
    line, fields = strips_of(boxes((0, 0, 320, 20))), strips_of(boxes((0, 0, 96, 20), (112, 0, 208, 20)))
    assert [len(connect(np.delete(line, range(8, 8 + n), 0), settings())[0]) for n in range(4)] == [1, 1, 1, 2]
    assert [len(connect(fields, settings(side_gap=gap))[0]) for gap in (0, 20)] == [2, 1]
    for drop, count in ((5, 1), (7, 2)):
        stepped = line + np.outer(np.arange(20) >= 10, [0, drop, drop, 0, 0, 0])
        assert len(connect(stepped, settings())[0]) == count
    assert connect(line[:0], settings())[0].shape == (0, 4, 2)


def test_targets_are_those_of_a_loop_over_the_anchors():
    strips = strips_of(page(np.random.default_rng(1), 6), ignored=[3], columns=16)
    ours, rows = match_anchors(torch.from_numpy(slotted(strips, 16)), 32, settings()), 32
    positive, negative = np.zeros((2, len(HEIGHTS), rows, 16), bool)
    for column in range(16):
        own, anchors = strips[strips[:, 0] // 16 == column], list(itertools.product(range(len(HEIGHTS)), range(rows)))
        spans = [(16 * row + 8 - HEIGHTS[a] / 2, 16 * row + 8 + HEIGHTS[a] / 2) for a, row in anchors]
        shared = [[max(min(y2, s[2]) - max(y1, s[1]), 0) for s in own] for y1, y2 in spans]
        ious = [[x / (y2 - y1 + s[2] - s[1] - x) for x, s in zip(xs, own)] for xs, (y1, y2) in zip(shared, spans)]
        best = [
            max(range(len(anchors)), key=lambda k: (round(ious[k][n], 5), -abs(sum(spans[k]) - s[1] - s[2])))
            for n, s in enumerate(own)
            if s[5]
        ]
        for k, (a, row) in enumerate(anchors):
            if spans[k][0] >= 0 and spans[k][1] <= 16 * rows:
                positive[a, row, column] = good = k in best or any(x > 0.7 and s[5] for x, s in zip(ious[k], own))
                hidden = any(x > HEIGHTS[a] / 2 and not s[5] for x, s in zip(shared[k], own))
                negative[a, row, column] = not (good or hidden) and max(ious[k], default=0) < 0.3
    assert positive.sum() > 50
    np.testing.assert_array_equal(ours.positive[0], positive)
    np.testing.assert_array_equal(ours.negative[0], negative)


@pytest.mark.parametrize("degrees", [0, -8])
def test_targets_decode_to_their_lines(degrees):
    quads = page(np.random.default_rng(2), degrees)
    matches = match_anchors(torch.from_numpy(slotted(strips_of(quads))), 40, settings())
    heads = [x[0].numpy() for x in (matches.regressed * 20.0 - 10, matches.vertical, matches.sides)]
    np.testing.assert_allclose(in_order(find_lines(heads, settings(mode="O"))[0]), quads, atol=0.01)


def test_each_image_of_a_stack_gets_its_own_sample():
    full, empty = (strips := slotted(strips_of(page(np.random.default_rng(3))))), np.full_like(strips, -1)
    anchors = " ".join(f"anchor_height: {height}" for height in HEIGHTS)
    net = net_of(
        input_layer(strips=(2, *full.shape[1:]), scores=(1, 10, 80, 40))
        + f'layer {{ name: "t" type: "CTPNTarget" bottom: ["strips", "scores"] top: ["l", "v", "s", "w"] ctpn_param {{ {anchors} }} }}'
    )
    first, second = (
        net.forward(strips=np.vstack([full, empty]), scores=np.zeros((1, 10, 80, 40)))["l"][0].copy() for _ in range(2)
    )
    assert [[(half == label).sum() for label in (1, 0)] for half in np.split(first, 2, 1)] == [[150, 150], [0, 300]]
    assert match_anchors(torch.from_numpy(full), 40, settings()).positive[0].numpy()[first[:, :40] == 1].all()
    assert (first != second).any()


def test_the_box_loss_is_a_mean_over_weighted_anchors():
    head, zeros = np.reshape([1, 5, 0.1, 5], (1, 2, 1, 2)), np.zeros((1, 2, 1, 2))
    for weights, expected in ((head < 2, 1 - 1 / 18 + 4.5 * 0.01), (zeros, 0)):
        net = run_layer('type: "CTPNBoxLoss"', head=head, target=zeros, weights=weights)
        assert net.blobs["top"].data == pytest.approx(expected)


def test_shared_areas_are_opencvs():
    rng = np.random.default_rng(0)
    for _ in range(100):
        a, b = (turned(boxes(rng.uniform(200, 300, 4) + np.repeat([0, 110], 2)), rng.uniform(-90, 90))[0] for _ in "ab")
        assert shared_area(a, b) == pytest.approx(cv2.intersectConvexConvex(*np.float32([a, b]))[0], abs=0.5)
        assert shared_area(a, a) == pytest.approx(cv2.contourArea(np.float32(a)), rel=1e-4)


def test_a_worked_f_measure():
    true = boxes((0, 0, 100, 10), (0, 20, 100, 30), (0, 40, 100, 50), (0, 60, 100, 70))
    # Right, its repeat, one of IoU 0.5 exactly, a small one inside the ignored line, and a false alarm.
    found = boxes((0, 0, 90, 10), (0, 0, 100, 10), (0, 20, 50, 30), (0, 60, 10, 70), (0, 80, 100, 90))
    ignored = np.arange(4) == 3
    pages = [judge_lines(found, true, ignored), judge_lines(found[:0], true[:1], ignored[:1])]
    assert line_scores(pages[:1]) == pytest.approx({"f_measure": 2 / 7, "precision": 1 / 4, "recall": 1 / 3})
    assert line_scores(pages)["recall"] == 1 / 4
    assert judge_lines(found, true[:0], ignored[:0]).wrong.all()
