import json
import tarfile
from pathlib import Path

import numpy as np
import pytest
from support.tools import command, write

from caffe_nets.data.boxes import iou, nms
from caffe_nets.errors import UserError
from caffe_nets.evaluation.widerface import score_predictions
from caffe_nets.metrics.widerface import Faces, widerface_curves
from caffe_nets.readers.detection.widerface_benchmark import read_ground_truth, read_predictions, write_predictions


def test_retinafaces_published_predictions(shared):
    archive = shared / "widerface_predictions_retinaface_mnet.tar.gz"
    with tarfile.open(archive) as file:
        file.extractall("results", filter="data")
    for source in (archive, "results"):
        words = ["--predictions", source, "--ground-truth", shared / "widerface/eval_tools/ground_truth", "--json"]
        result = json.loads(command("eval_widerface.py", *words).stdout)
        assert [round(result[subset], 5) for subset in ("easy", "medium", "hard")] == [0.83262, 0.77010, 0.39536]
        assert (result["protocol"]["iou"], result["protocol"]["images"]) == (0.5, 3226)


def test_a_worked_example():
    big, small, other, nothing = [0, 0, 50, 50], [100, 0, 110, 10], [0, 100, 50, 150], [200, 200, 220, 220]
    truth = {"a": Faces(np.array([big, small, other]), {"easy": np.array([1, 0, 1], bool), "hard": np.ones(3, bool)})}
    rows = np.array([[*other, 0.1], [*big, 0.9], [*small, 0.8], [*big, 0.7], [*nothing, 0.6]])
    scores = {name: curve.envelope_area() for name, curve in widerface_curves({"a": rows}, truth).items()}
    assert scores == pytest.approx({"easy": (1 + 2 / 4) / 2, "hard": (1 + 1 + 3 / 5) / 3})


def test_missing_empty_and_equal_scored_files(faces):
    truth = read_ground_truth(faces)
    perfect = {key: np.column_stack([item.boxes, np.ones(len(item.boxes))]) for key, item in truth.items()}
    write_predictions(Path("all"), perfect)
    assert score_predictions("all", faces).scores == pytest.approx({"easy": 1, "medium": 1, "hard": 1})

    missing, empty, *rest = perfect
    write_predictions(Path("some"), {key: perfect[key] for key in rest})
    write(f"some/{empty}.txt", "")
    write("some/0--Synthetic/._junk.txt", "junk")
    report = score_predictions("some", faces)
    assert report.scores["hard"] == pytest.approx(sum(len(perfect[k]) for k in rest) / sum(map(len, perfect.values())))
    assert report.protocol["missing"] == 1
    assert missing not in report.predictions


@pytest.mark.parametrize(
    ("text", "message"),
    [("a\n2\n1 2 3 4 .5\n", "number of detections"), ("a\n2\n1 2 3 4 .5\n1 2 3 nan 1\n", "a.txt:4: ")],
)
def test_a_bad_prediction_file_is_named(text, message):
    write("results/event/a.txt", text)
    with pytest.raises(UserError, match=message):
        read_predictions("results")


def test_nms_is_greedy_suppression():
    rng = np.random.default_rng(0)
    corners = rng.uniform(0, 50, (300, 2))
    boxes, scores, kept = (
        np.hstack([corners, corners + rng.uniform(5, 30, (300, 2))]),
        rng.normal(size=300).round(1),
        [],
    )
    for index in sorted(range(300), key=lambda index: -scores[index]):
        if not (iou(boxes[[index]], boxes[kept]) > 0.4).any():
            kept.append(index)
    assert nms(boxes, scores, 0.4).tolist() == kept
    for keep in (5, 40, 90):
        assert nms(boxes, scores, 0.4, keep=keep).tolist() == kept[:keep]
    assert nms(boxes[:0], scores[:0], 0.4).tolist() == []
