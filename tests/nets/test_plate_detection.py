"""The plate detector's labels, corner error and commands."""

import json
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from support.recipes import tiny_net
from support.tools import assert_close, write

import caffe
from caffe_nets.builders import make_net
from caffe_nets.cli.main import run
from caffe_nets.data.boxes import iou
from caffe_nets.data.detections import Detections
from caffe_nets.data.images import write_image
from caffe_nets.data.sample import Objects, bounds
from caffe_nets.engine.solver import Solver
from caffe_nets.errors import UserError
from caffe_nets.evaluation.families import Request, family_of
from caffe_nets.layers.detection_data import objects_of
from caffe_nets.metrics.corners import corner_scores
from caffe_nets.metrics.detection import judge
from caffe_nets.proto.text import read_net
from caffe_nets.readers.detection.sets import read_split
from caffe_nets.synthetic.plate_scenes import write_synthetic_plate_scenes
from caffe_nets.synthetic.shapes import write_synthetic_shapes

PLATE = np.array([[0, 0], [80, 0], [80, 60], [0, 60]], float)  # with a diagonal of 100


def plates(*corners):
    return replace(Objects.of(bounds(np.array(corners))), landmarks=np.array(corners))


def test_corners_stay_on_the_plate_and_in_order_through_every_augmentation():
    image, corners = np.zeros((480, 640, 3), np.uint8), np.array([[220, 200], [400, 215], [395, 285], [225, 262]])
    cv2.fillConvexPoly(image, corners * 2 - 1, (255, 255, 255), shift=1)
    write_image("data/train/a.jpg", image)
    write("data/train/a.txt", ",".join(map(str, corners.flat)))
    net = caffe.Net(make_net("plate_detection", data="data", size=128, batch=60).files.train, caffe.TRAIN)
    blobs, slopes = net.forward(end="data"), []
    for pixels, rows in zip(blobs["data"], blobs["label"]):
        objects = objects_of(rows)
        if not len(objects) or objects.corners.min() < 1 or objects.corners.max() > 127:
            continue
        [points], lit = objects.corners, np.argwhere(pixels[0] > 0.3)[:, ::-1] + 0.5
        assert np.abs(lit.mean(0) - centroid(points)).max() < 0.5
        assert len(lit) == pytest.approx(cv2.contourArea(points.astype(np.float32), oriented=True), rel=0.2)
        assert points[0, 0] < points[1, 0] and points[1, 1] < points[2, 1]
        assert_close(objects.boxes, bounds(objects.corners))
        slopes.append(np.degrees(np.arctan2(*(points[1] - points[0])[::-1])))
    assert len(slopes) > 30 and min(slopes) < -10 and max(slopes) > 10


def centroid(points):
    moments = cv2.moments(points.astype(np.float32))
    return np.array([moments["m10"], moments["m01"]]) / moments["m00"]


def test_the_corner_error_is_over_the_plates_that_are_found_and_have_corners():
    true = plates(PLATE, 2 * PLATE + 200, PLATE + 500, PLATE + 700, PLATE + 900)
    true.landmarks[2], true.difficult[3] = np.nan, True
    off = np.array([[6, 8], [0, 0], [0, 0], [0, 0]])
    found = plates(PLATE + 9, PLATE + np.array([3, 4]), 2 * PLATE + 200 + off, PLATE + 501, PLATE + 701, PLATE + 2000)
    scores = corner_scores([judge(Detections(found, np.array([0.2, 0.9, 0.8, 0.7, 0.6, 0.5])), true)])
    assert (scores["objects"], scores["mean_pixels"]) == (2, (5 + 2.5) / 2)
    assert scores["mean"] == pytest.approx((5 / 100 + 2.5 / 200) / 2)
    assert corner_scores([judge(Detections(Objects.of(true.boxes), np.ones(5)), true)]) is None


def test_labels_without_corners_give_a_net_without_them():
    write_synthetic_shapes(Path("data"), 4)
    generated = tiny_net("plate_detection")
    assert "The Pascal VOC labels have no corners, so the net gives boxes only." in generated.notes
    assert read_net(generated.files.deploy).layer[-1].name == "box"
    Solver.read(generated.files.solver).solve()
    assert "corner_error" not in family_of(generated.files).evaluate(Request(generated.files)).result
    with pytest.raises(UserError, match="no corners to learn"):
        tiny_net("plate_detection", corners=True)


def test_a_folder_of_boxes_joins_one_of_corners():
    write_synthetic_plate_scenes(Path("corners"), 4)
    write_image("boxes/a.jpg", np.zeros((64, 64, 3), np.uint8))
    write("boxes/a.txt", "0 0.5 0.5 0.5 0.25")
    write("boxes/classes.txt", "plate")
    files = make_net("plate_detection", data=["boxes", "corners"], size=64, batch=5, neck_channels=[8] * 4).files
    blobs = caffe.Net(files.train, caffe.TRAIN).forward(blobs=["label", "heatmap"])
    assert blobs["heatmap"].shape == (5, 1, 16, 16)
    assert sorted(np.isfinite(objects_of(rows).corners).all() for rows in blobs["label"]) == [False] + [True] * 4


@pytest.mark.parametrize(
    ("options", "message"), [({"rotation": 90}, "from 0 to 45"), ({"neck_channels": [8, 8]}, "needs 3 numbers")]
)
def test_bad_options(options, message):
    with pytest.raises(UserError, match=message):
        make_net("plate_detection", **options)


def test_evaluate_and_predict_agree_with_the_solvers_test(logged):
    files = tiny_net("plate_detection", count=24, size=96, iters=80, batch=4, pretrained=True).files
    Solver.read(files.solver).solve()
    run("evaluate", ["plate_detection", "--out", "scores"])
    result = json.loads(Path("scores/result.json").read_text())
    for key in ("map50", "corner_error"):
        [line] = [message for message in logged if f"{key} = " in message]
        assert result[key] == pytest.approx(float(line.rpartition("= ")[2]), rel=0.02)
    assert Path("scores/worst_corners.png").exists()

    run("predict", ["plate_detection", "data/val/images", "--threshold", "0", "--out", "found"])
    results = json.loads(Path("found/predictions.json").read_text())["results"]
    errors = []
    for found, entry in zip(results, read_split(["data"], "val").entries, strict=True):
        boxes, corners = (np.array([item[key] for item in found["detections"]]) for key in ("box", "corners"))
        for true, overlaps in zip(entry.objects.corners, iou(entry.objects.boxes, boxes)):
            errors += [np.linalg.norm(points - true, axis=1).mean() for points in corners[overlaps >= 0.5][:1]]
    assert np.mean(errors) == pytest.approx(result["corners"]["mean_pixels"], abs=0.1)
