"""ctpn's files, pages and commands."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from support import opencv4, probes
from support.recipes import recipe, tiny_net
from support.tools import assert_close, command, write

import caffe
from caffe_nets.augment.warp import corners_of
from caffe_nets.builders import builders, make_net
from caffe_nets.data.fonts import bundled
from caffe_nets.data.images import write_image
from caffe_nets.data.strips import Strip
from caffe_nets.engine.solver import Solver
from caffe_nets.errors import UserError
from caffe_nets.evaluation.families import Request
from caffe_nets.evaluation.model import Model
from caffe_nets.evaluation.text_lines import LineDetector, evaluate, predictor
from caffe_nets.layers.base import Context
from caffe_nets.layers.loaded import normalise
from caffe_nets.layers.page_data import PageData
from caffe_nets.metrics.text import character_error_rate
from caffe_nets.pictures.strips import ORANGE, draw_read_page
from caffe_nets.proto import pb
from caffe_nets.proto.text import read_net
from caffe_nets.readers.detection.quads import read_quad_file
from caffe_nets.readers.detection.sets import read_sets
from caffe_nets.synthetic.documents import write_documents

HEADS = ("scores", "vertical", "sides")
LIGHT = {"backbone": "darknet_tiny", "size": 64, "page_size": "96x64", "channels": [44, 8]}


def random_weights(files):
    caffe.Net(str(files.deploy), caffe.TEST).save("random.caffemodel")
    return "random.caffemodel"


def data_layer(path, phase):
    layer = PageData(read_net(path).layer[0], Context(phase))
    layer.setup()
    return layer


def test_the_papers_page_has_31500_anchors():
    files = make_net("ctpn", page_size="808x1023").files
    net = caffe.Net(str(files.deploy), caffe.TEST)
    assert [net.blobs[name].data.shape for name in HEADS] == [(1, n, 63, 50) for n in (10, 20, 20)]
    assert [net.params[name][0].data.shape for name in ("lstm_backward", "fc")] == [(512, 512), (512, 256)]


@pytest.mark.parametrize("shape", [(1, 64), (2, 112)])
def test_stock_layers_turn_the_rows_as_training_does_at_any_height_and_batch(bvlc, shape):
    files = make_net("ctpn", **LIGHT).files
    weights, test = random_weights(files), read_net(files.test)
    images = list(np.random.default_rng(0).integers(0, 256, (*shape, 96, 3), np.uint8))
    data = normalise(images, test.layer[0].transform_param, Context().device).numpy()
    net = caffe.Net(str(files.deploy), weights, caffe.TEST)
    for name, blobs in net.params.items():  # statistics that let the image through
        if len(blobs) == 3 and blobs[2].data.size == 1:
            net.params[name][1].data[...] = blobs[2].data[...] = 1
    net.save(weights)
    net.blobs["data"].reshape(*data.shape)
    deployed = net.forward(data=data)
    assert deployed["vertical"].std((2, 3)).min() > 0
    for name, head in zip(HEADS, Model(test, "test", weights, data.shape, HEADS)(images)):
        assert_close(deployed[name], head, name=name)
    np.savez("inputs.npz", data=data)
    bvlc.compare(probes.infer, str(files.deploy), weights, "inputs.npz")


def test_without_the_lstm_opencv_runs_it_at_any_size():
    files = make_net("ctpn", lstm=False, channels=[8, 8]).files
    net = caffe.Net(str(files.deploy), caffe.TEST)
    net.params["window_bn"][1].data[...] = net.params["window_bn"][2].data[...] = 1
    net.save("w.caffemodel")
    data = np.random.default_rng(0).standard_normal((1, 3, 47, 70), np.float32)
    net.blobs["data"].reshape(*data.shape)
    [expected] = opencv4.run_caffe_net(files.deploy, "w.caffemodel", data, ["vertical"])
    assert_close(net.forward(data=data)["vertical"], expected, 1e-3)
    assert net.blobs["vertical"].data.shape[2:] == (2, 4)


def test_strips_lie_on_their_text_in_every_crop():
    for split in ("train", "val"):
        image = np.full((400, 600, 3), 255, np.uint8)
        image[100:160, 50:500] = 0
        image[0, 0] -= split == "val"  # identical pixels would be one group
        write_image(f"x/{split}/a.png", image)
        write(
            f"x/{split}/gt_a.txt", "\ufeff50,100,500,100,500,160,50,160,one, two\r\n50,250,500,250,500,300,50,300,###"
        )
    files = make_net("ctpn", data="x", size=160, page_size="300x200", rotation=10).files
    layer, learned, ignored = data_layer(files.train, pb.TRAIN), 0, 0
    for seed in range(20):
        image, slots, _ = item = layer.load(0, (seed,))
        assert np.array_equal(image, layer.load(0, (seed,))[0])
        ignored += (slots[..., Strip.SCORE] == 0).sum()
        for x, top, bottom, left, right, _ in slots[slots[..., Strip.SCORE] > 0].astype(int):
            if left + 6 < x < right - 6 and 4 < top < bottom < 155:
                column, learned = image[:, x, 1], learned + 1
                assert column[top + 3 : bottom - 1].max() < 60 < min(column[top - 3], column[bottom + 4])
                assert (layer.pictured(*item) == ORANGE).all(2).any()
    assert learned > 50 and ignored > 50
    image, lines, _ = data_layer(files.test, pb.TEST).load(0, (0,))
    assert image.shape == (208, 300, 3) and lines[:, :3].tolist() == [[1, 25, 50], [0, 25, 125]]


def test_scene_text_gets_the_oriented_mode_and_receipts_the_upright(shared):
    scenes, receipts = (make_net("ctpn", data=str(shared / name)).options for name in ("icdar2015", "sroie"))
    assert (scenes.mode, receipts.mode) == ("O", "H")
    assert scenes.page_size[0] > scenes.page_size[1] and receipts.page_size[0] < receipts.page_size[1]


@pytest.mark.parametrize("texts", [("Latin,a, b", "None,###"), ('0,"a, b"', '1,"###"'), ('"a, b"', '"###"')])
def test_unreadable_regions_as_mlt_and_rctw_mark_them(texts):
    lines = read_quad_file(Path(write("a.txt", "\n".join(f"0,0,9,0,9,9,0,9,{text}" for text in texts))))
    assert lines.texts.tolist() == ["a, b", ""] and lines.difficult.tolist() == [False, True]


def test_labels_that_miss_their_pages_are_remarked_on():
    for split in ("train", "val"):
        write_image(f"x/{split}/a.jpg", np.full((60, 90, 3), 255 if split == "train" else 200, np.uint8))
        write(f"x/{split}/a.txt", "5,5,50,5,50,20,5,20,in\n5,70,50,70,50,85,5,85,out")
    assert any("wholly outside" in note for note in make_net("ctpn", data="x").notes)


def test_pages_of_any_shape_and_blank_ones():
    files = tiny_net("ctpn", **LIGHT).files
    for label in sorted(Path("data/train").glob("*.txt")):
        label.write_text("")
    solver = Solver.read(files.solver)
    solver.solve()
    assert 0 < solver.smoothed_loss < 1
    for size, shape in ((None, (1, 1)), (None, (5, 3000)), (0, (900, 7)), (200, (50, 70))):
        result, picture = predictor(Request(files, size=size, threshold=0)).look(np.zeros((*shape, 3), np.uint8))
        assert picture.shape[:2] == shape and json.dumps(result, allow_nan=False)
    with pytest.raises(UserError, match="give --detector ctpn"):
        evaluate(Request(files, detector=files))
    with pytest.raises(UserError, match="no lines of text to train on"):
        tiny_net("ctpn", **LIGHT)


@pytest.mark.parametrize(("height", "warnings"), [(8, 1), (16, 0)])
def test_a_page_that_is_scaled_down_too_far_is_remarked_on_once(monkeypatch, logged, height, warnings):
    files = make_net("ctpn", **LIGHT).files
    found = corners_of((0, 0, 9, height))[None], np.ones(1)
    monkeypatch.setattr("caffe_nets.evaluation.text_lines.find_lines", lambda *_: found)
    detector = LineDetector(files, random_weights(files), long_side=64)
    for _ in range(2):
        detector(np.zeros((640, 100, 3), np.uint8))
    assert sum("--size, such as 128" in line for line in logged) == warnings


@pytest.mark.parametrize(
    ("width", "height", "input_height"), [(160, 192, 64), (160, 640, 320), (40, 320, 320), (160, 4096, 1024)]
)
def test_an_elongated_page_is_fitted_by_its_short_side(monkeypatch, width, height, input_height):
    files = make_net("ctpn", **LIGHT | {"page_size": "80x64"}).files

    def find_lines(heads, options):
        assert 16 * heads[0].shape[-2] == input_height
        return corners_of((0, 0, 9, input_height / 2))[None], np.ones(1)

    monkeypatch.setattr("caffe_nets.evaluation.text_lines.find_lines", find_lines)
    quads, _ = LineDetector(files, random_weights(files))(np.zeros((height, width, 3), np.uint8))
    assert quads[0, :, 1].max() == pytest.approx(height / 2)


def test_what_is_read_is_drawn_beside_the_page():
    quads = np.array([corners_of(box) for box in ((10, 10, 90, 30), (-20, 50, 300, 90), (200, 200, 210, 210))])
    picture = draw_read_page(np.full((60, 100, 3), 200, np.uint8), quads, ["a long line of text", "", "off"])
    rows, columns = np.nonzero(picture[:, 100:, 0] < 255)
    assert (
        (picture[13:28, 13:88] == 200).all()
        and set(rows) <= {*range(10, 30)}
        and 10 <= min(columns) < max(columns) < 90
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"backbone": "resnet18", "page_size": "808x1024"}, "use 800 or 816"),
        ({"size": 16}, "from 32 to"),
        ({"mode": "V"}, "mode is H or O"),
        ({"negative_iou": 0.8}, "at most positive_iou"),
        ({"line_threshold": 90}, "from 0 to 1"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(UserError, match=message):
        make_net("ctpn", **options)


def test_documents_are_made_of_the_users_materials():
    write("my texts/é.TXT", "\ufeffçà, мир\r\n### \U0010fffd λόγος\r\n")
    write_image("paper/dark.PNG", np.full((50, 70, 3), (90, 20, 20), np.uint8))
    flags = ["--corpus", "my texts", "--fonts", bundled("DejaVuSerif"), "--backgrounds", "paper", "--size", "300x200"]
    assert "1 words are left out" in command("make_data.py", "ctpn", "--out", "x", "--count", 4, *flags).stderr
    [splits] = read_sets(["x"], ("train", "val", "test"))
    assert [len(data.entries) for data in splits.values()] == [4, 1, 1]
    for sample in (entry.load() for entry in splits["train"].entries):
        assert set(" ".join(sample.objects.texts).split()) <= {"çà,", "мир", "λόγος"}
        ink, inside = sample.image[..., 2] > 100, np.zeros((200, 300), np.uint8)
        cv2.fillPoly(inside, list(sample.objects.corners.astype(np.int32)), 1)
        assert ink[inside > 0].mean() > 0.05 and ink[inside == 0].sum() < 5


@pytest.mark.parametrize(
    ("kind", "content", "message"),
    [
        ("corpus", b" \n", "no words"),
        ("corpus", "café".encode("latin-1"), "given:1: not UTF-8"),
        ("corpus", "\U0010fffd".encode(), "Give --fonts"),
        ("fonts", b"text", "not a TrueType"),
        ("backgrounds", b"text", "does not decode"),
    ],
)
def test_bad_materials_write_nothing(kind, content, message):
    Path("given").write_bytes(content)
    with pytest.raises(UserError, match=message):
        write_documents(Path("x"), 2, **{kind: ["given"]})
    assert not Path("x").exists()


@pytest.mark.slow
def test_a_page_is_read_in_order():
    builders["ocr"].task.write_synthetic(Path("data"), 100, 1)
    for name in ("ocr", "ctpn"):
        options = {key: value for key, value in recipe(name, "learn").items() if key not in ("count", "scores")}
        files = make_net(name, data="data", **options).files
        (solver := Solver.read(files.solver)).solve()
    during_training = solver.test_all()[0].outputs["f_measure"][0]
    assert evaluate(Request(files)).result["f_measure"] == pytest.approx(during_training, abs=0.03)

    entry = read_sets(["data"])[0]["val"].entries[0]
    [page] = json.loads(command("predict.py", "ocr", entry.path, "--detector", "ctpn", "--json").stdout)["results"]
    assert len(page["texts"]) == len(LineDetector(files)(entry.load().image)[0])
    assert character_error_rate([(page["text"], "\n".join(entry.objects.texts))]) < 0.3
    result = json.loads(command("evaluate.py", "ocr", "--detector", "ctpn", "--json").stdout)
    assert result["photo_to_text"]["missed"] < 0.3 * result["photo_to_text"]["count"]
