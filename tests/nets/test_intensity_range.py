"""10-, 12- and 14-bit values in 16-bit files are scaled by one range that is stored with the net."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml
from support.plugin import logged_losses
from support.recipes import tiny_net
from support.tools import command, write

import caffe
from caffe_nets import api
from caffe_nets.data.images import read_image, write_image
from caffe_nets.data.intensity import estimate_intensity_range
from caffe_nets.errors import UserError
from caffe_nets.proto.text import read_net

OFFSET = 7000  # 8-bit level 0 in the 16-bit copies


def write_16_bit_dataset(low, high):
    rng = np.random.default_rng(0)
    for index in range(10):
        write_image(f"set/{index}.png", cv2.resize(rng.integers(low, high, (6, 6), np.uint16), (200, 100)))
        write(f"set/{index}.txt", "0 .5 .5 .3 .3")
    return sorted(Path("set").glob("*.png"))


def convert_images(directory, convert):
    """Replace the content of each JPEG or PNG image, masks excluded, by the PNG encoding of `convert(image)`."""
    for path in Path(directory).rglob("*"):
        if path.suffix in (".jpg", ".png") and "mask" not in str(path):
            path.write_bytes(cv2.imencode(".png", convert(read_image(path)))[1].tobytes())


@pytest.mark.parametrize(("low", "high"), [(0, 1023), (0, 4095), (0, 16383), (7200, 7900)])
def test_the_estimated_range_is_stored_and_keeps_the_contrast(low, high):
    write_16_bit_dataset(low, high)
    generated = api.make_net("ssd", data="set", size=96, batch=2, pretrained=False)
    stored = yaml.safe_load(generated.files.description.read_text())["preprocessing"]["intensity_range"]
    assert stored == pytest.approx([low, high], abs=(high - low) / 20)
    for path in (generated.files.train, generated.files.test):
        assert read_net(path).layer[0].transform_param.intensity_range == stored
    assert len(np.unique(read_image("set/0.png", intensity_range=tuple(stored)))) > 200
    assert not api.check_data("set").result["problems"]


def test_dead_pixels_do_not_change_the_range():
    paths = write_16_bit_dataset(7200, 7900)
    expected = estimate_intensity_range(paths)[0]
    image = read_image(paths[0], cv2.IMREAD_UNCHANGED)
    image[10, 10] = 65535
    image[20, 20] = 0
    write_image(paths[0], image)
    assert estimate_intensity_range(paths)[0] == expected


def test_full_range_images_have_no_range_and_mixed_bit_depths_are_reported():
    paths = write_16_bit_dataset(0, 65535)
    write_image(paths[3], read_image(paths[3], cv2.IMREAD_UNCHANGED) >> 4)
    intensity_range, notes = estimate_intensity_range(paths)
    assert intensity_range == ()
    assert "1 of 10" in notes[1] and "3.png" in notes[1]
    write_image(paths[4], read_image(paths[4], cv2.IMREAD_UNCHANGED) >> 4)
    with pytest.raises(UserError, match="--intensity-range"):
        api.make_net("ssd", train_data="set")
    assert "--intensity-range" in api.check_data([], train_data="set").problems[0].message


@pytest.mark.parametrize("suffix", [".png", ".tif", ".pgm"])
def test_scaling_is_linear_and_clips_and_defaults_to_the_high_byte(suffix):
    write_image(path := f"a{suffix}", np.array([[0, 1000, 1400, 2020, 65535]], np.uint16))
    assert read_image(path, intensity_range=(1000, 2020))[0, :, 0].tolist() == [0, 0, 100, 255, 255]
    np.testing.assert_array_equal(read_image(path), cv2.imread(path))  # a net stored without a range


@pytest.mark.parametrize("values", [[5], [9, 9], [0, 65536], [-1, 5]])
def test_an_invalid_range_is_rejected(values):
    with pytest.raises(UserError, match="intensity_range must be"):
        api.make_net("ssd", intensity_range=values)


@pytest.mark.parametrize(
    "name",
    [
        "ssd",
        "linknet",
        *(pytest.param(name, marks=pytest.mark.slow) for name in ("ctpn", "ocr", "reid", "face_attributes")),
    ],
)
def test_16_bit_copies_give_the_batches_scores_and_predictions_of_the_8_bit_images(name):
    files = tiny_net(name, intensity_range=[OFFSET, OFFSET + 255 * 4]).files
    convert_images("data", lambda image: image)
    image_path = next(path for path in sorted(Path("data").rglob("*.*g")) if "mask" not in str(path))
    caffe.Net(str(files.train), caffe.TRAIN).save("weights.caffemodel")

    def collect_results():
        solver = caffe.get_solver(str(files.solver))
        nets = (solver.net, *solver.test_nets)
        for net in nets:
            net.forward(end=net._layer_names[0])
        batches = [net.blobs["data"].data.tobytes() for net in nets]
        scores = api.evaluate(name, weights="weights.caffemodel", out="report").result
        pictures = {path.name: path.read_bytes() for path in Path("report").glob("*.png")}
        shutil.rmtree("report")
        [prediction] = api.predict(name, image_path, weights="weights.caffemodel", out="found")["results"]
        picture = Path(prediction["picture"]).read_bytes()
        shutil.rmtree("found")
        return batches, json.dumps(scores), pictures, prediction, picture

    expected = collect_results()
    convert_images("data", lambda image: image.astype(np.uint16) * 4 + OFFSET)
    assert collect_results() == expected


def test_the_range_is_exported_and_a_net_without_one_warns(logged):
    write_16_bit_dataset(0, 4095)
    flags = "--data set --size 96 --batch 2 --no-pretrained --intensity-range 0 4095"
    command("make_net.py", "ssd", *flags.split())
    caffe.Net("prototxt/ssd/train.prototxt", caffe.TRAIN).save("weights.caffemodel")
    command("export.py", "ssd", "--weights", "weights.caffemodel", "--to", "onnx", "--out", "out")
    assert json.loads(Path("out/model.json").read_text())["preprocessing"]["intensity_range"] == [0, 4095]

    test_net = read_net("prototxt/ssd/test.prototxt")
    test_net.layer[0].transform_param.ClearField("intensity_range")
    write("prototxt/ssd/test.prototxt", test_net)
    api.predict("ssd", "set/0.png", weights="weights.caffemodel")
    assert any("--intensity-range" in message for message in logged)


@pytest.mark.slow
def test_the_range_reaches_the_data_layer_in_bvlc_caffe(plugin):
    write_16_bit_dataset(7200, 7900)
    options = {"data": "set", "size": 64, "batch": 2, "iters": 1, "pretrained": False, "target": "bvlc"}
    files = api.make_net("centernet_face", **options).files
    estimated_losses = logged_losses(plugin.train(files))
    files = api.make_net("centernet_face", name="full", intensity_range=[0, 65535], **options).files
    assert logged_losses(plugin.train(files)) != estimated_losses
