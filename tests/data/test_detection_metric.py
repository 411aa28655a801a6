import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from caffe_nets.data.detections import Detections
from caffe_nets.data.sample import Objects
from caffe_nets.metrics.coco import coco_scores
from caffe_nets.metrics.detection import best_threshold, class_curves, judge, mean_ap

A, B, HARD, ELSEWHERE = [0, 0, 50, 50], [100, 0, 150, 50], [0, 100, 50, 150], [200, 200, 250, 250]


def judged(rows, boxes, classes, difficult):
    true = replace(Objects.of(boxes), classes=np.array(classes, int), difficult=np.array(difficult, bool))
    return judge(Detections.from_rows(np.array(rows, float).reshape(-1, 6)), true)


def test_a_worked_example():
    rows = [[0, 0.6, *B], [0, 0.9, *A], [0, 0.8, *A], [0, 0.85, *HARD], [2, 0.2, *A], [0, 0.1, *ELSEWHERE]]
    images = [judged(rows, [A, B, HARD], [0, 0, 0], [0, 0, 1]), judged([], [A], [1], [0]), judged([], [], [], [])]
    curves = class_curves(images)
    assert list(curves) == [0, 1]  # class 2 has no objects
    assert mean_ap(curves) == pytest.approx(((1 + 2 / 3) / 2 + 0) / 2)
    assert mean_ap(curves, eleven_point=True) == pytest.approx((6 + 5 * 2 / 3) / 11 / 2)
    best = best_threshold(images)
    assert (best.threshold, best.precision, best.recall) == pytest.approx((0.4, 2 / 3, 2 / 3))
    coco = coco_scores(images, 3)
    assert (coco["ap50"], coco["ap_small"]) == (pytest.approx((51 + 50 * 2 / 3) / 101 / 2), None)


def test_our_ap_agrees_with_pycocotools_on_random_detections():
    rng, images = np.random.default_rng(0), []
    for _ in range(200):
        boxes, classes = np.array([A, B, HARD]), rng.integers(0, 2, 3)
        rows = np.column_stack([classes, rng.random(3), boxes + rng.normal(0, 8, (3, 4))])
        images.append(judged(rows, boxes, classes, [0, 0, 0]))
    assert mean_ap(class_curves(images)) == pytest.approx(coco_scores(images, 2)["ap50"], abs=0.01)


def test_coco_ap_for_1000_classes_stays_within_200_mb():
    rng = np.random.default_rng(0)

    def draw_objects(count):
        corners = rng.uniform(0, 300, (count, 2))
        return replace(Objects.of(np.hstack([corners, corners + 50])), classes=rng.integers(0, 1000, count))

    images = [judge(Detections(draw_objects(10), rng.random(10)), draw_objects(1)) for _ in range(100)]
    tracemalloc.start()
    try:
        coco_scores(images, 1000)
        assert tracemalloc.get_traced_memory()[1] < 200e6
    finally:
        tracemalloc.stop()
