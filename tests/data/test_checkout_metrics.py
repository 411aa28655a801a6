"""The counting scores on examples worked by hand, and on result files."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from support.tools import command, write

from caffe_nets.data.detections import Detections
from caffe_nets.data.sample import Objects
from caffe_nets.errors import UserError
from caffe_nets.evaluation.checkout_scores import describe_scores, score_results
from caffe_nets.metrics.checkout import count_scores, counting_threshold, counts, crossed_thresholds
from caffe_nets.metrics.detection import judge

IDS = {"tea": 7, "jam": 3, "gum": 12}
# Each image's level, its items, and the detections as class, the place of their box, and score.
BASKETS = [
    ("easy", ["tea", "tea", "jam"], [("tea", 0, 0.9), ("tea", 1, 0.8), ("jam", 2, 0.7), ("jam", 5, 0.2)]),
    ("easy", ["tea"], []),
    ("hard", ["tea", "jam", "jam"], [("tea", 0, 0.9), ("tea", 1, 0.6), ("jam", 2, 0.9), ("gum", 4, 0.6)]),
    ("hard", ["jam"], [("jam", 0, 0.8)]),
]


def files(baskets=BASKETS, name="test"):
    def row(image, label, place):
        return {"image_id": image, "category_id": IDS[label], "bbox": [50 * place, 0, 40, 40]}

    items = [row(n, label, at) for n, (_, labels, _) in enumerate(baskets) for at, label in enumerate(labels)]
    labels = {
        "info": {},
        "images": [{"id": n, "file_name": f"{name}{n}.jpg", "level": x[0]} for n, x in enumerate(baskets)],
        "annotations": [item | {"id": n, "area": 1600, "iscrowd": 0} for n, item in enumerate(items, 1)],
        "categories": [{"id": number, "name": label} for label, number in IDS.items()],
        "__raw_Chinese_name_df": [{"sku_name": "茶"}],
    }
    results = [row(n, label, at) | {"score": s} for n, (*_, found) in enumerate(baskets) for label, at, s in found]
    return write(f"{name}_results.json", json.dumps(results)), write(f"{name}.json", json.dumps(labels))


def four(scores):
    return [scores[key] for key in ("cacc", "acd", "mccd", "mciou")]


def test_a_worked_example_with_an_empty_image_and_a_class_that_has_no_truth():
    result = score_results(*files(), threshold=0.5)
    # Tea: true 2 1 1 0, counted 2 0 2 0. Jam: true 1 0 2 1, counted 1 0 1 1. Gum: one false.
    assert four(result) == pytest.approx([2 / 4, 4 / 4, (2 / 4 + 1 / 4) / 2, (3 / 5 + 3 / 4) / 2])
    assert four(result["levels"]["easy"]) == pytest.approx([1 / 2, 1 / 2, (1 / 3 + 0) / 2, (2 / 3 + 1) / 2])
    assert four(result["levels"]["hard"]) == pytest.approx([1 / 2, 3 / 2, (1 + 1 / 3) / 2, (1 / 2 + 2 / 3) / 2])
    assert result["map50"] == pytest.approx(3 / 4)
    assert (result["images"], result["images_without_detections"], result["classes_without_objects"]) == (4, 1, ["gum"])
    assert result["classes"]["tea"] == {"objects": 4, "counted": 4, "miscounted": 2}
    assert "having no objects there: gum" in describe_scores(result)


def test_coco_map_is_what_pycocotools_makes_of_the_same_files():
    results, labels = files()
    reference = COCOeval(truth := COCO(labels), truth.loadRes(results), "bbox")
    reference.evaluate(), reference.accumulate(), reference.summarize()
    assert score_results(results, labels)["coco_map"] == pytest.approx(reference.stats[0])


def test_ids_may_be_floats_or_text():
    row = {"image_id": "1", "category_id": 7.0, "bbox": [0, 0, 40, 40], "score": 1}
    assert score_results(write("rows.json", json.dumps([row])), files()[1], 0.5)["cacc"] == 1 / 4


def test_no_detections_and_a_level_with_no_items():
    result = score_results(*files([("easy", ["tea"], []), ("bare", [], []), ("", ["jam"], [])]))
    assert four(result) == pytest.approx([1 / 3, 2 / 3, 1, 0])
    assert list(result["levels"]) == ["easy", "bare"] and four(result["levels"]["bare"]) == [1, 0, None, None]
    assert json.dumps(result, allow_nan=False) and describe_scores(result)


def test_the_threshold_comes_from_the_validation_files():
    validation = files([("easy", ["tea"], [("tea", 0, 0.9), ("jam", 1, 0.82)])], "val")
    result = score_results(*files(), validation=validation)
    assert result["thresholds"] == [0.87] and result["cacc"] == 0  # 0.5 would have suited the scored images
    with pytest.raises(UserError, match="both scored and in"):
        score_results(*files(), validation=files())


def random_images(rng, count):
    def image():
        true = replace(Objects.of([[0, 0, 9, 9]] * 2), classes=rng.integers(3, size=2))
        rows = np.column_stack([rng.integers(3, size=4), rng.random(4), np.tile([0, 0, 9, 9], (4, 1))])
        return judge(Detections.from_rows(rows), true)

    return [image() for _ in range(count)]


@pytest.mark.parametrize("seed", range(3))
def test_no_image_has_a_say_in_its_own_threshold(seed):
    rng = np.random.default_rng(seed)
    images, levels = random_images(rng, 7), rng.choice(["easy", "hard"], 7).tolist()
    before = crossed_thresholds(images, levels)
    for at in range(7):
        assert crossed_thresholds([*images[:at], *random_images(rng, 1), *images[at + 1 :]], levels)[at] == before[at]
    best = count_scores(*counts(images, counting_threshold(images)))["cacc"]
    assert best == max(count_scores(*counts(images, n / 100))["cacc"] for n in range(1, 100))


def test_a_crowd_is_not_counted_on_either_side():
    true = replace(Objects.of([[0, 0, 9, 9], [20, 0, 29, 9]]), difficult=np.array([False, True]))
    found = Detections(Objects.of(true.boxes), np.ones(2))
    assert [table.tolist() for table in counts([judge(found, true)], 0.5)] == [[[1]], [[1]]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"image_id": 9}, "image_id 9, which is not in test.json"),
        ({"category_id": 0}, "category_id 0, which is not in test.json"),
        ({"score": 90}, "not from 0 to 1"),
        ({"score": float("nan")}, "not from 0 to 1"),
        ({"bbox": [1, 2]}, "not a COCO file of results"),
    ],
)
def test_a_bad_result_is_named(change, message):
    row = {"image_id": 0, "category_id": 7, "bbox": [0, 0, 9, 9], "score": 0.5}
    with pytest.raises(UserError, match=message):
        score_results(write("bad.json", json.dumps([row | change])), files()[1])


def test_the_command_needs_neither_images_nor_pytorch():
    program = "import sys; from caffe_nets.cli.main import main; main(); assert 'torch' not in sys.modules"
    words = [sys.executable, "-c", program, "checkout", "score", *files(), "--threshold", "0.5", "--json"]
    assert json.loads(subprocess.run(words, capture_output=True, check=True).stdout)["cacc"] == 0.5
    assert "must hold images" in command("checkout.py", "score", *files()[::-1], ok=False).stderr


def test_the_command_reads_labels_in_the_stated_encoding():
    results, labels = files()
    content = json.loads(Path(labels).read_text())
    content["categories"][0]["name"] = "可乐"
    Path(labels).write_text(json.dumps(content, ensure_ascii=False), encoding="gbk")
    words = ["checkout.py", "score", results, labels, "--threshold", "0.5", "--json"]
    assert "--encoding" in command(*words, ok=False).stderr
    assert "可乐" in json.loads(command(*words, "--encoding", "gbk").stdout)["classes"]
