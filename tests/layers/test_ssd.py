"""SSD's loss and evaluation, against plain float64 loops and worked examples."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from support.tools import assert_close, run_layer, write

from caffe_nets.errors import UserError
from caffe_nets.layers.prior_matching import Matching
from caffe_nets.metrics.voc import average_precisions

PRIORS, CLASSES = 60, 4


def overlap(a, b):
    shared = max(min(a[2], b[2]) - max(a[0], b[0]), 0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0)
    return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared)


def reference(loc, conf, priors, labels, mining, logistic, bipartite):
    total, positives = torch.zeros((), dtype=torch.float64), 0
    for image in range(len(loc)):
        rows = [row for row in labels if row[0] == image]
        pairs = sorted(
            (-overlap(prior, row[3:7]), p, b) for p, prior in enumerate(priors) for b, row in enumerate(rows)
        )
        matched, best = {}, {}
        for value, p, b in pairs:
            best.setdefault(p, (-value, b))
            if -value > 1e-6 and p not in matched and b not in matched.values():
                matched[p] = b
        if not bipartite:
            matched = {p: b for p, (value, b) in best.items() if value >= 0.5} | matched

        def class_loss(p, label, image=image):
            z = conf[image, p]
            return (z.exp().log1p().sum() if logistic else z.logsumexp(0)) - z[label]

        box_losses, class_losses = {}, {p: class_loss(p, 0) for p in range(PRIORS)}
        for p, b in matched.items():
            box, prior = rows[b][3:7].reshape(2, 2), priors[p].reshape(2, 2)
            size = prior[1] - prior[0]
            goal = np.hstack([(box.mean(0) - prior.mean(0)) / size / 0.1, np.log((box[1] - box[0]) / size) / 0.2])
            error = (loc[image, p] - torch.from_numpy(goal)).abs()
            box_losses[p] = torch.where(error < 1, error**2 / 2, error - 0.5).sum()
            class_losses[p] = class_loss(p, int(rows[b][1]))
        chosen = list(range(PRIORS))
        if mining == "MAX_NEGATIVE":
            negatives = [p for p in chosen if p not in matched and best.get(p, (0,))[0] < 0.4]
            chosen = [*matched, *sorted(negatives, key=lambda p: -class_losses[p].item())[: 3 * len(matched)]]
        elif mining == "HARD_EXAMPLE":
            chosen = sorted(chosen, key=lambda p: -(class_losses[p] + box_losses.get(p, 0)).item())[: 10 * bool(rows)]
        total = total + sum(class_losses[p] + 2 * box_losses.get(p, 0) for p in chosen)
        positives += sum(p in matched for p in chosen)
    return total / max(positives, 1)


def random_boxes(rng, count):
    corner = rng.uniform(0, 0.6, (count, 2))
    return np.hstack([corner, corner + rng.uniform(0.15, 0.4, (count, 2))]).astype(np.float32).astype(float)


def multibox(options, loc, conf, priors, labels):
    blob = np.stack([priors, np.tile([0.1, 0.1, 0.2, 0.2], (len(priors), 1))]).reshape(1, 2, -1)
    settings = f"num_classes: {CLASSES} code_type: CENTER_SIZE loc_weight: 2 neg_overlap: 0.4 sample_size: 10 {options}"
    heads = {"loc": loc.reshape(len(loc), -1), "conf": conf.reshape(len(loc), -1)}
    return run_layer(
        f'type: "MultiBoxLoss" multibox_loss_param {{ {settings} }}', **heads, priors=blob, labels=labels[None, None]
    )


@pytest.mark.parametrize("boxes", [0, 3, 200])
@pytest.mark.parametrize(("logistic", "bipartite"), [(False, False), (True, True)])
@pytest.mark.parametrize("mining", ["MAX_NEGATIVE", "NONE", "HARD_EXAMPLE"])
def test_multibox_loss(mining, logistic, bipartite, boxes):
    rng = np.random.default_rng(boxes)
    priors, labels = random_boxes(rng, PRIORS), np.zeros((boxes, 8)) if boxes else np.full((1, 8), -1.0)
    if boxes:
        labels[:, 0], labels[:, 1], labels[:, 3:7] = (
            rng.integers(0, 2, boxes),
            rng.integers(1, CLASSES, boxes),
            random_boxes(rng, boxes),
        )
        labels[1, [0, 3, 4, 5, 6]] = labels[0, [0, 3, 4, 5, 6]]  # two boxes that want the same prior
    loc, conf = (torch.tensor(rng.normal(size=(3, PRIORS, n)), requires_grad=True) for n in (4, CLASSES))
    wanted = reference(loc, conf, priors, labels, mining, logistic, bipartite) + 0 * (loc.sum() + conf.sum())
    wanted.backward()

    options = f"mining_type: {mining}" + " conf_loss_type: LOGISTIC" * logistic + " match_type: BIPARTITE" * bipartite
    net = multibox(options, loc.detach().numpy(), conf.detach().numpy(), priors, labels)
    diffs = net.backward()
    assert_close(net.blobs["top"].data, wanted.item())
    assert_close(diffs["loc"], loc.grad.flatten(1))
    assert_close(diffs["conf"], conf.grad.flatten(1))


def test_unshared_locations_equal_shared_ones_for_one_class():
    rng = np.random.default_rng(0)
    priors, labels = random_boxes(rng, PRIORS), np.array([[0, 2, 0, 0.2, 0.2, 0.5, 0.6, 0]])
    loc, conf = rng.normal(size=(1, PRIORS, CLASSES, 4)), rng.normal(size=(1, PRIORS, CLASSES))
    shared = multibox("mining_type: NONE", loc[:, :, 2], conf, priors, labels)
    unshared = multibox("mining_type: NONE share_location: false", loc, conf, priors, labels)
    assert_close(unshared.blobs["top"].data, shared.blobs["top"].data)


@pytest.mark.parametrize(("label", "message"), [(0, "background"), (CLASSES, "outside num_classes")])
def test_multibox_refuses_a_wrong_label(label, message):
    priors, labels = random_boxes(np.random.default_rng(0), 2), np.array([[0, label, 0, 0, 0, 1, 1, 0]])
    with pytest.raises(UserError, match=message):
        multibox("", np.zeros((1, 2, 4)), np.zeros((1, 2, CLASSES)), priors, labels)


def test_detection_evaluate_and_the_three_averages():
    a, b, hard, elsewhere = [0, 0, 0.2, 0.2], [0.5, 0.5, 0.7, 0.7], [0.8, 0.8, 1, 1], [0.3, 0, 0.4, 0.1]
    labels = np.array([[0, 1, 0, *a, 0], [0, 1, 1, *b, 0], [0, 1, 2, *hard, 1], [1, 1, 0, *a, 0]])
    scored = [(0, 0.9, a), (0, 0.8, a), (0, 0.75, hard), (0, 0.7, elsewhere), (0, 0.6, b), (1, 0.5, a)]
    detections = np.array([[image, 1, score, *box] for image, score, box in scored])
    layer = 'type: "DetectionEvaluate" detection_evaluate_param { num_classes: 3 evaluate_difficult_gt: false }'
    rows = run_layer(layer, found=detections[None, None], labels=labels[None, None]).blobs["top"].data[0, 0]
    assert rows[:2].tolist() == [[-1, 1, 3, -1, -1], [-1, 2, 0, -1, -1]]
    assert rows[2:, 3:].tolist() == [[1, 0], [0, 1], [0, 0], [0, 1], [1, 0], [1, 0]]
    expected = {"Integral": (1 + 0.5 + 0.6) / 3, "MaxIntegral": (1 + 0.6 + 0.6) / 3, "11point": (4 + 7 * 0.6) / 11}
    for version, value in expected.items():
        assert average_precisions(rows, version) == pytest.approx({1: value, 2: 0})


def detect(options, score):
    layer = f'type: "DetectionOutput" detection_output_param {{ num_classes: 2 confidence_threshold: 0.5 {options} }}'
    priors = np.array([[[0.25, 0.5, 0.75, 1.5], [1, 1, 1, 1]]])
    return run_layer(layer, loc=np.zeros((2, 4)), conf=np.full((2, 2), score), priors=priors).blobs["top"].data


def test_no_detections_gives_a_row_per_image():
    assert detect("", 0.1)[0, 0].tolist() == [[0, *[-1] * 6], [1, *[-1] * 6]]


def test_result_files():
    write("sizes.txt", "7 100 200\n8 10 20\n")
    write("map.txt", 'item { name: "none" label: 0 } item { name: "18" label: 1 }')
    for kind in ("VOC", "COCO", "ILSVRC"):
        files = 'name_size_file: "sizes.txt" label_map_file: "map.txt" output_directory: "out"'
        detect(f'save_output_param {{ {files} output_format: "{kind}" output_name_prefix: "{kind}" }}', 0.75)
    assert Path("out/VOC18.txt").read_text() == "7 0.75 50 50 150 100\n8 0.75 5 5 15 10\n"
    assert Path("out/ILSVRC.txt").read_text().startswith("7 1 0.75 50 50 150 100\n")
    first = {"image_id": 7, "category_id": 18, "bbox": [50, 50, 100, 50], "score": 0.75}
    assert json.loads(Path("out/COCO.json").read_text())[0] == first


def test_background_images_can_teach_and_difficult_boxes_be_spared():
    priors, heads = np.array([[0, 0, 0.5, 0.5], [0.5, 0.5, 1, 1]]), (np.zeros((1, 2, 4)), np.zeros((1, 2, CLASSES)))
    difficult = np.array([[0, 1, 0, 0, 0, 0.5, 0.5, 1]])
    for options, taught in [("", 0), ("min_negatives: 5", 2), ("min_negatives: 5 spare_difficult: true", 1)]:
        net = multibox(f"use_difficult_gt: false {options}", *heads, priors, difficult)
        assert net.blobs["top"].data == pytest.approx(taught * np.log(CLASSES))


@pytest.mark.parametrize("seed", range(20))
def test_every_box_gets_a_prior_best_pair_first_also_among_ties(seed):
    rng = np.random.default_rng(seed)
    priors, boxes = (np.ceil(random_boxes(rng, count) * 8) / 8 + [0, 0, 0.125, 0.125] for count in (40, 30))
    boxes[:12], groups = boxes[0], rng.integers(0, 1 + seed % 2, 30)
    wanted = np.full((2, 40), -1)
    pairs = ((-np.float32(overlap(prior, box)), p, b) for p, prior in enumerate(priors) for b, box in enumerate(boxes))
    for value, p, b in sorted(pairs):
        if value < 0 and wanted[groups[b], p] < 0 and b not in wanted:
            wanted[groups[b], p] = b
    matching = Matching(torch.tensor(boxes).float(), torch.tensor(groups), 2, torch.tensor(priors).float())
    assert matching.own_priors().tolist() == wanted.tolist()
