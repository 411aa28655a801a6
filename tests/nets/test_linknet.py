import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_masks
from support import opencv4, probes
from support.recipes import tiny_net
from support.tools import assert_close, net_of

import caffe
from caffe_nets.builders import make_net
from caffe_nets.builders.backbones import BACKBONES
from caffe_nets.data.images import read_image, write_image
from caffe_nets.engine.solver import Solver
from caffe_nets.errors import UserError
from caffe_nets.evaluation.families import Request
from caffe_nets.evaluation.masks import Segmenter, evaluate, predictor
from caffe_nets.evaluation.prediction import plan_outputs
from caffe_nets.evaluation.trained_net import newest_weights
from caffe_nets.pictures.objects import CLASS_COLOURS
from caffe_nets.readers.masks.sets import read_masked
from caffe_nets.synthetic.masks import write_synthetic_masks
from caffe_nets.yaml_files import read_yaml


def trained(**options):
    files = tiny_net("linknet", **options).files
    solver = Solver.read(files.solver)
    solver.param.snapshot = 0
    solver.solve()
    return files, solver


def in_class_folders(count):
    """The synthetic set in `masked`, and in `data` without its masks or its images of two classes."""
    write_synthetic_masks(Path("masked"), count, 1)
    for item in read_masked(Path("masked"))[0]:
        if name := (None, "stain", "scratch", "good")[int(item.file.stem[-5:]) % 4]:
            Path("data", item.split, name).mkdir(parents=True, exist_ok=True)
            shutil.copy(item.file, Path("data", item.split, name))


def data_layer(options, transform=""):
    """On images whose green is their mask. One in four is marked."""
    for number in range(8):
        mask = np.zeros((48, 80), np.uint8)
        mask[4:14, 50 + number : 70] = 255 * (number < 2)
        write_image(f"data/{number}.png", np.dstack([mask * 0, mask, mask * 0]))
        write_image(f"data/{number}_mask.png", mask)
    options += ' source: "data" split: "all" class_name: "spot" batch_size: 64 width: 64 height: 64'
    layer = f'name: "d" type: "MaskData" top: ["data", "label", "mask"] seed: 1 mask_data_param {{ {options} }}'
    return net_of(f"layer {{ {layer} transform_param {{ {transform} }} }}", caffe.TRAIN)


def test_masks_and_labels_follow_the_image_through_every_change():
    net = data_layer("zoom: 0.4 flip: true focus: 1", "mirror: true crop_size: 32")
    batch = net.forward()
    assert_close(batch["mask"][:, 0] / 100, batch["data"][:, 1] / 255, 0.006)
    shown = batch["mask"].sum((1, 2, 3))
    assert batch["label"][shown > 200].all() and not batch["label"][shown == 0].any()
    assert 0.7 < batch["label"].mean() < 1
    layer = net.graph.layers[0]
    image, *labels = layer.load(0, (1,))
    assert (layer.pictured(image, *labels) != image).any()


def test_focus_gives_clean_images_turns_to_marked_ones():
    shares = [data_layer(f"focus: {focus}").forward()["label"].mean() for focus in (0, 0.5, 1)]
    assert shares == [0.25, pytest.approx(0.625, abs=0.15), 1]


@pytest.mark.parametrize("options", [{"crop": 64, "cap": 2}, {"supervision": "labels"}, {"classifier": False}])
def test_each_form_deploys_in_opencv_and_bvlc_caffe(bvlc, options):
    files, _ = trained(**options)
    np.savez("inputs.npz", data=(data := np.random.default_rng(0).normal(size=(2, 3, 64, 128)).astype(np.float32)))
    ours = probes.infer(str(files.deploy), weights := str(newest_weights(files)), "inputs.npz")
    assert list(ours) == ["mask", "presence"][: 1 + options.get("classifier", True)]
    assert ours["mask"].shape == (2, 2, 64, 128)
    for name, theirs in zip(ours, opencv4.run_caffe_net(files.deploy, weights, data, list(ours)), strict=True):
        assert_close(ours[name], theirs, name=name)
    bvlc.compare(probes.infer, str(files.deploy), weights, "inputs.npz")


def test_the_predicted_masks_follow_from_opencvs_outputs():
    files, _ = trained(least_pixels=3)
    described, photo = read_yaml(files.description), Path("data/val/images/val_00000.jpg")
    image = read_image(photo)
    prepared = described["preprocessing"]
    data = cv2.dnn.blobFromImage(image, prepared["then_multiply"], (128, 64), prepared["subtract"])
    [maps], [presence] = opencv4.run_caffe_net(files.deploy, newest_weights(files), data, ["mask", "presence"])
    scores = np.array([cv2.resize(own, image.shape[1::-1]) * p for own, p in zip(maps, presence)])
    threshold = float(np.sqrt(np.percentile(scores, 80)))  # the masks are then neither empty nor full
    expected = scores > threshold**2
    assert 0.02 < expected.mean() < 0.98

    [result] = predictor(Request(files, threshold=threshold)).run(plan_outputs([photo], Path("out")))
    assert json.dumps(result) and result["found"] and read_image(result["picture"]).shape == image.shape
    for found in result["found"]:
        mask = coco_masks.decode(found["segmentation"])
        assert mask.sum() == found["pixels"]
        assert (mask == expected[described["classes"].index(found["class"])]).mean() > 0.999
    assert ((np.asarray(Image.open(result["mask"])) > 0) == expected.any(0)).mean() > 0.999
    assert predictor(Request(files, threshold=1)).look(image)[0]["found"] == []


def test_a_class_keeps_its_number_when_others_are_absent(monkeypatch):
    made, image = predictor(Request(trained()[0])), np.zeros((80, 80, 3), np.uint8)
    maps = np.zeros((2, 8, 8), np.float32)
    monkeypatch.setattr(made.segmenter, "outputs", lambda _: (maps, np.ones(2, np.float32)))
    maps[1, :, :4] = 0.8
    result, picture = made.look(image)
    assert [own["class"] for own in result["found"]] == ["stain"] and made.indices[60, [20, 70]].tolist() == [2, 0]
    assert picture[60, 20].tolist() == pytest.approx(0.3 * np.array(CLASS_COLOURS[1]), abs=1)
    maps[0, :, :2], maps[0, :, 2:] = 0.9, 0.6
    made.look(image)
    assert made.indices[60, [5, 30, 70]].tolist() == [1, 2, 1]


def test_the_solver_and_evaluate_agree_at_the_inputs_size():
    write_synthetic_masks(Path("data"), 20, 1)
    for path in Path("data").glob("*/*/*"):
        write_image(path, cv2.resize(cv2.imread(str(path), -1), (128, 64), interpolation=cv2.INTER_NEAREST))
    files, solver = trained(threshold=0.05)
    result, logged = evaluate(Request(files)).result, solver.test_all()[0].outputs
    assert next(iter(logged)) == next(iter(result)) == "dice" and result["dice"] > 0
    assert {key: result[key] for key in logged} == pytest.approx({k: v[0] for k, v in logged.items()}, rel=1e-3)
    assert list(result["predictions"]) == ["parallel", "sequential", "mask_alone"] and result["protocol"]["images"] == 5

    shutil.copytree("data/val", "other")
    Path("other/classes.txt").write_text("background\nstain\nscratch")
    for path in Path("other/masks").iterdir():
        write_image(path, np.array([0, 2, 1], np.uint8)[cv2.imread(str(path), -1)])
    assert evaluate(Request(files, data=["other"])).result["classes"] == result["classes"]


def test_class_folders_alone_train_the_attention():
    in_class_folders(16)
    files, solver = trained()
    assert "prediction: OTSU" in files.test.read_text()
    assert np.abs(solver.net.params["attention_logits"][1].data + 4.6).min() > 1e-4
    result = evaluate(Request(files)).result
    assert next(iter(result)) == "image_accuracy" and "dice" not in result
    assert "pointing" in evaluate(Request(files, data=["masked"])).result
    net = caffe.Net(str(files.deploy), str(newest_weights(files)), caffe.TEST)
    net.forward(data=np.random.default_rng(0).normal(size=(1, 3, 64, 128)))
    attention, votes = (net.blobs[name].data for name in ("attention", "votes"))
    assert_close(net.blobs["class_logits"].data, (attention * votes).sum((2, 3)) / (attention.sum((2, 3)) + 1e-5))
    with pytest.raises(UserError, match="has no mask"):
        make_net("linknet", data="data", supervision="masks")


def test_a_net_that_was_generated_before_its_data_learns_all_that_is_marked():
    files = make_net("linknet", data="data", size=64, batch=4, iters=1, pretrained=False).files
    write_synthetic_masks(Path("data"), 8, 1)
    Solver.read(files.solver).solve()
    assert Segmenter(Request(files)).classes == ["foreground"] and "dice" in evaluate(Request(files)).result


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"crop": 100}, "multiple of 32"),
        ({"cap": 0}, "cap must be above 0"),
        ({"threshold": 2}, "from 0 to 1"),
        ({"supervision": "labels", "crop": 64}, "whole images"),
        ({"classifier": False, "prediction": "sequential"}, "needs the classifier"),
        ({"classes": ["background", "crack"]}, "not background"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(UserError, match=message):
        make_net("linknet", **options)


@pytest.mark.slow
@pytest.mark.parametrize("backbone", BACKBONES)
def test_any_backbone_gives_a_mask_of_the_inputs_size(backbone):
    net = caffe.Net(str(make_net("linknet", backbone=backbone, size="96x64", crop=32).files.deploy), caffe.TEST)
    assert (net.blobs["mask"].data.shape, net.blobs["presence"].data.shape) == ((1, 1, 64, 96), (1, 1))


@pytest.mark.slow
def test_image_labels_alone_point_at_the_defect():
    in_class_folders(240)
    files, _ = trained(size=96, batch=8, iters=200, pretrained=True, learning_rate=0.006)
    result = evaluate(Request(files, data=["masked"])).result
    assert result["pointing"] > 0.5 > 3 * result["pointing_chance"]
