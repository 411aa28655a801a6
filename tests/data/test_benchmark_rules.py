"""Scores follow the rules of the benchmark that the labels are from."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from support.tools import input_layer, net_of, write

from caffe_nets.data.detections import Detections
from caffe_nets.data.sample import Objects
from caffe_nets.metrics.coco import coco_scores
from caffe_nets.metrics.detection import judge
from caffe_nets.readers.detection.coco import read_coco_file, read_coco_results


@pytest.mark.parametrize("seed", range(5))
def test_coco_scores_equal_pycocotools_on_the_same_files(seed):
    rng = np.random.default_rng(seed)
    annotations, results = [], []
    for number in range(1, 80):
        box = np.hstack([rng.integers(0, 200, 2), rng.integers(10, 160, 2)])
        ids = {"image_id": int(rng.integers(12)), "category_id": int(rng.integers(5))}
        area = float(box[2:].prod() * rng.uniform(0.2, 1))
        annotations.append(
            {"id": number, "bbox": box.tolist(), "area": area, "iscrowd": int(rng.random() < 0.1), **ids}
        )
        for _ in range(rng.integers(4)):
            other_class = {"category_id": int(rng.integers(7))} if rng.random() < 0.2 else {}
            results.append(
                {"bbox": (box + rng.integers(-6, 7, 4)).tolist(), "score": round(rng.random(), 1)} | ids | other_class
            )
    content = {
        "info": {},
        "images": [{"id": index, "file_name": f"{index}.jpg"} for index in range(13)],
        "categories": [{"id": index, "name": str(index)} for index in range(7)],
        "annotations": annotations,
    }
    oracle = COCO(write("labels.json", json.dumps(content)))
    evaluation = COCOeval(oracle, oracle.loadRes(write("results.json", json.dumps(results))), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    labels = read_coco_file(Path("labels.json"))
    images = [
        judge(found, entry.objects)
        for found, entry in zip(read_coco_results(Path("results.json"), labels), labels.entries)
    ]
    assert list(coco_scores(images, 7).values()) == pytest.approx(evaluation.stats[:6], abs=1e-9)


def test_a_detection_inside_a_crowd_is_ignored_but_not_inside_a_difficult_object():
    true = Objects.of([0, 0, 100, 100])
    true.difficult[0] = True
    found = Detections(Objects.of([[10, 10, 20, 20], [98, 98, 120, 120]]), np.array([0.9, 0.8]))
    assert judge(found, true, "coco").wrong.tolist() == [False, True]
    assert judge(found, true, "voc").wrong.tolist() == [True, True]


@pytest.mark.parametrize(("label_format", "expected"), [("voc", 1), ("yolo", 0)])
def test_the_test_phase_adds_one_source_pixel_for_voc_labels(label_format, expected):
    """IoU is 4/9 without the devkit's rule, 5/10 with it, and 17/37 if the pixel were one of the input."""
    box = "<bndbox><xmin>1</xmin><ymin>1</ymin><xmax>10</xmax><ymax>10</ymax></bndbox>"
    if label_format == "voc":
        write("data/val/a.xml", f"<annotation><object><name>cat</name>{box}</object></annotation>")
    else:
        write("data/val/a.txt", f"0 {5.5 / 16} {5.5 / 16} {9 / 16} {9 / 16}")
    cv2.imwrite("data/val/a.png", np.zeros((16, 16, 3), np.uint8))
    shutil.copytree("data/val", "data/train")
    cv2.imwrite("data/train/a.png", np.ones((16, 16, 3), np.uint8))
    net = net_of(
        """layer { name: "data" type: "DetectionData" top: "data" top: "label" top: "info"
                   transform_param { resize_param { width: 64 height: 64 } }
                   detection_data_param { source: "data" split: "val" batch_size: 1 } }"""
        + input_layer(found=(1, 1, 6))
        + 'layer { name: "score" type: "DetectionScore" bottom: "found" bottom: "label" bottom: "info" }'
    )
    net.forward(found=np.float32([[[0, 0.9, 4, 4, 20, 40]]]))
    assert net.graph.layers[-1].scores()["map50"] == expected
