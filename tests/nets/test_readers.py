"""ocr and plate_recognition: their data layer, their options, and reading with them."""

import json
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from support import opencv4, probes
from support.recipes import tiny_net
from support.tools import assert_close, command, write

import caffe
from caffe_nets.augment.warp import corners_of, moved, onto
from caffe_nets.builders import make_net
from caffe_nets.data import fonts
from caffe_nets.data.detections import Detections
from caffe_nets.data.images import write_image
from caffe_nets.data.read_options import ReadOptions
from caffe_nets.data.sample import Objects
from caffe_nets.engine.solver import Solver
from caffe_nets.errors import UserError
from caffe_nets.evaluation import text
from caffe_nets.evaluation.families import Request
from caffe_nets.evaluation.reader import Reader
from caffe_nets.proto.text import read_net
from caffe_nets.readers.text.plate_numbers import PLATE_ALPHABET
from caffe_nets.synthetic import drawn_plates

COLOURS = {"B": (255, 0, 0), "G": (0, 255, 0), "R": (0, 0, 255)}

# A reader of coloured bars, whose one convolution is written by hand so that its answers are known.
BAR_READER = """
layer { name: "data" type: "TextData" top: "data" transform_param { mean_value: 128 } text_data_param {
  source: "data" split: "val" alphabet: "BGR" width: 192 height: 16 keep_shape: true plates: %s } }
layer { name: "scores" type: "Convolution" bottom: "data" top: "scores" convolution_param {
  num_output: 4 kernel_h: 16 kernel_w: 4 stride: 4 } }
layer { name: "text" type: "CTCOutput" bottom: "scores" top: "text" }
"""


def bars(letters):
    image = np.full((16, 24 * len(letters), 3), 255, np.uint8)
    for number, letter in enumerate(letters):
        image[:, 24 * number + 6 : 24 * number + 18] = COLOURS[letter]
    return image


def bar_reader(plates=False):
    files = make_net("ocr", name="bars").files
    write(files.test, BAR_READER % str(plates).lower())
    first = 'layer { name: "data" type: "Input" top: "data" input_param { shape { dim: [1, 3, 16, 192] } } }\nlayer {'
    net = caffe.Net(write("bars.prototxt", first + BAR_READER.split("layer {", 2)[2]), caffe.TEST)
    net.params["scores"][0].data[:3] = (np.eye(3) - 1 / 3)[:, :, None, None] / 64
    net.params["scores"][1].data[3] = 80
    net.save(str(files.imported_weights))
    return files


def photo_of(letters, quad):
    crop = bars(letters)
    matrix = np.linalg.inv(onto(np.float32(quad), crop.shape[1::-1]))
    return cv2.warpPerspective(crop, matrix, (400, 400), borderValue=(128, 128, 128))


def trained(name, **options):
    files = tiny_net(name, **options).files
    solver = Solver.read(files.solver)
    solver.solve()
    return files, solver.snapshots.newest()


def test_lines_of_any_width_are_read_whole():
    reader, rng = Reader(bar_reader()), np.random.default_rng(0)
    for length in (1, 7, 8, 9, 14, 31, 200):
        letters = "".join(rng.choice(list("BGR"), length))
        assert reader.read(bars(letters))[0].text == letters


def test_quadrilaterals_are_read_from_their_first_corner_and_flat_ones_as_nothing():
    quad = np.array([[40, 100], [360, 190], [350, 235], [30, 135]])
    reader, photo = Reader(bar_reader()), photo_of("RGGBR", quad)
    readings = reader.read(photo, [quad, np.zeros((4, 2)), np.roll(quad, 2, 0), quad * np.nan, quad + 5000])
    assert [reading.text for reading in readings] == ["RGGBR", "", "RBGGR", "", ""]
    assert readings[0].confidence > 0.9 and reader.read(photo, []) == []


def test_evaluation_counts_the_edits():
    for name, letters in (("a", "RGB" * 5), ("b", "RG")):
        write_image(f"data/{name}.png", bars(letters))
    write("data/all.txt", f"a.png {'RGB' * 5}\nb.png RBG é\n")
    report = text.evaluate(Request(bar_reader(), split="all"))
    assert [report.result[key] for key in ("cer", "word_accuracy", "accuracy")] == [3 / 20, 1 / 3, 1 / 2]
    report.save(Path("report"))
    assert Path("report/worst_readings.png").exists()


def test_from_a_photo_to_the_text_through_the_usual_detector(monkeypatch, logged):
    quad = moved(corners_of((0, 0, 240, 40)), np.array([[1, 0, 60], [0.2, 1, 100], [0, 0, 1]]))
    files, photo = bar_reader(plates=True), photo_of("BRRG", quad)
    assert "corners" not in text.predictor(Request(files)).look(photo)[0]["texts"][0]
    assert "train plate_detection here" in logged[-1]

    quads = np.float32([quad, quad + 150, quad - 50])
    boxes = Objects.of(np.hstack([quads.min(1), quads.max(1)]))
    found = Detections(Objects(**vars(boxes) | {"landmarks": quads}), np.array([0.9, 0.5, 0.1]))
    monkeypatch.setattr(
        text,
        "Detector",
        lambda files: SimpleNamespace(
            weights=files.name, sources=[], read_options=ReadOptions(), detect=lambda *_: found
        ),
    )
    write("runs/plate_detection/plate_detection_iter_1.caffemodel", "")
    predictor = text.predictor(Request(files))
    assert [own["text"] for own in predictor.look(photo)[0]["texts"]] == ["BRRG", ""]
    assert predictor.describe(predictor.look(bars("GB"))[0]) == "GB (1.00)"

    write_image("data/a.png", photo)
    write("data/a.txt", ",".join(map(str, quad.ravel())) + ",BRRG\n0,0,40,0,40,10,0,10,RR\n")
    result = text.evaluate(Request(files, split="all")).result["photo_to_text"]
    assert [result[key] for key in ("accuracy", "count", "missed", "extra")] == [0.5, 2, 1, 1]


def test_plates_are_also_scored_by_length_and_province():
    groups = text._groups([("皖A12345",) * 2, ("皖A54321",) * 2, ("皖BD12345", "粤BD12345")])
    scores = {name: (own["accuracy"], own["count"]) for name, own in groups.items()}
    assert scores == {"7 characters": (1, 2), "8 characters": (0, 1), "from 皖": (1, 2), "not from 皖": (0, 1)}


def test_predict_writes_the_text_and_a_picture():
    bar_reader()
    write_image("线.png", bars("GRB"))
    [result] = json.loads(command("predict.py", "bars", "线.png", "--json").stdout)["results"]
    assert result["texts"][0]["text"] == "GRB" and Path(result["picture"]).exists()


def test_packed_rows_show_their_labels_for_any_number_of_workers(monkeypatch):
    rng, lines = np.random.default_rng(0), []
    for number in range(20):
        write_image(f"data/train/{number}.png", bars(letters := "".join(rng.choice(list("BGR"), rng.integers(1, 5)))))
        lines.append(f"{number}.png\t{letters}\n")
    write("data/train/labels.txt", "".join(lines))
    files, batches = make_net("ocr", data="data", size="192x32", batch=8).files, []
    for workers in "03":
        monkeypatch.setenv("CAFFE_NETS_WORKERS", workers)
        caffe.set_random_seed(1)
        net = caffe.Net(str(files.train), caffe.TRAIN)
        net.run_forward(0, 0)
        batches.append((net.blobs["data"].data.copy(), net.blobs["label"].data.copy()))
    np.testing.assert_equal(*batches)
    for image, label in zip(*batches[0]):
        middle = image[:, 16]
        colours = np.where(np.ptp(middle, axis=0) > 0.4, middle.argmax(0), -1)
        starts = np.flatnonzero(np.diff(colours, prepend=-1))
        assert [colour for colour in colours[starts] if colour >= 0] == label[label >= 0].tolist()
    assert (batches[0][1] >= 0).sum() > 8 * 2.5


def test_the_lstm_reads_each_item_of_a_batch_alone_as_in_bvlc_caffe(bvlc):
    files, weights = trained("ocr")
    images = np.random.default_rng(0).normal(size=(3, 3, 32, 128))
    np.savez("three.npz", data=images)
    np.savez("last.npz", data=images[2:])
    three = bvlc.call(probes.infer, str(files.deploy), str(weights), "three.npz")["scores"]
    assert_close(probes.infer(str(files.deploy), str(weights), "last.npz")["scores"], three[:, 2:])


@pytest.mark.parametrize("name", ["ocr", "plate_recognition"])
def test_opencv_reads_the_net_without_an_lstm(name):
    files, weights = trained(name, lstm=False)
    np.savez("wide.npz", data=(image := np.random.default_rng(0).normal(size=(1, 3, 32, 200)).astype(np.float32)))
    expected = opencv4.run_caffe_net(files.deploy, weights, image)
    assert_close(probes.infer(str(files.deploy), str(weights), "wide.npz")["scores"], expected, 1e-3)


def test_chinese_plates_get_drawn_ones_and_a_message_where_there_is_no_font(monkeypatch):
    monkeypatch.setattr(fonts, "system_fonts", list)
    write_image("data/train/皖AO1234.png", bars("R"))
    generated = make_net("plate_recognition", data="data")
    assert any("Training will need a font" in note for note in generated.notes)
    assert read_net(generated.files.train).layer[0].text_data_param.alphabet == PLATE_ALPHABET + "O"
    solver = Solver.read(generated.files.solver)  # as --memory builds it, on a machine that may not be the one to train
    with pytest.raises(UserError, match="fonts-noto-cjk"):
        solver.step(1)
    assert make_net("plate_recognition", name="all", data="data", drawn_plates=1, batch=8, memory="4GB").options.memory
    monkeypatch.setattr(drawn_plates, "fonts_for", lambda *_: [fonts.bundled("DejaVuSans")])
    net = caffe.Net(str(generated.files.train), caffe.TRAIN)
    net.run_forward(0, 0)
    real = (net.blobs["label"].data[:, 2] == len(PLATE_ALPHABET)).sum()
    assert 5 <= real <= 21  # of 32


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("ocr", {"alphabet": "AB"}, "'C' in data/train/a.png"),
        ("ocr", {"alphabet": "ABCA"}, "one character twice"),
        ("ocr", {"size": "16x16"}, "need more than the net's 4 steps"),
        ("ocr", {"size": "32x128"}, "WIDTHxHEIGHT"),
        ("ocr", {"backbone": "resnet18"}, "backbone is text_cnn"),
        ("plate_recognition", {"drawn_plates": 2}, "from 0 to 1"),
        ("plate_recognition", {"drawn_plates": 0.5, "alphabet": "ABC"}, "Drawn plates need"),
    ],
)
def test_bad_options(name, options, message):
    write_image("data/train/a.png", bars("R"))
    write("data/train/a.gt.txt", "ABBC")
    with pytest.raises(UserError, match=message):
        make_net(name, data="data", **options)
