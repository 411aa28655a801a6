"""A sample that weights were trained on is never scored as held out, whatever happens to the data or the net."""

import os
import shutil
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from support.recipes import tiny_net
from support.tools import write

from caffe_nets import api
from caffe_nets.builders import builders
from caffe_nets.data.membership import Membership
from caffe_nets.data.read_options import ReadOptions
from caffe_nets.data.sample_keys import get_recorded_splits, record_samples
from caffe_nets.engine.weight_files import read_contract
from caffe_nets.errors import UserError
from caffe_nets.proto import pb
from caffe_nets.proto.text import read_net
from caffe_nets.readers.membership import list_split_members
from caffe_nets.runs import training

BOX = "<bndbox><xmin>10</xmin><ymin>10</ymin><xmax>40</xmax><ymax>40</ymax></bndbox>"


def write_images(numbers, directory="data"):
    for number in numbers:
        write(f"{directory}/{number}.xml", f"<annotation><object><name>cat</name>{BOX}</object></annotation>")
        pixels = np.random.default_rng(number).integers(0, 255, (6, 6, 3), np.uint8)
        cv2.imwrite(f"{directory}/{number}.jpg", cv2.resize(pixels, (64, 64)))


def generate_net(**options):
    defaults = {"data": "data", "backbone": "darknet_tiny", "size": 64, "batch": 2, "iters": 2, "pretrained": False}
    return api.make_net("yolov3", force=True, **defaults | options).files


def list_stems(files, split):
    members = list_split_members(read_net(files.train).layer[0])
    return {member.path.stem for member in members if member.split == split}


def get_scored_stems(**options):
    return {entry.path.stem for entry in api.evaluate("yolov3", **options).entries}


def reencode_images(paths, suffix=None):
    for path in list(paths):
        image = cv2.imread(str(path))
        path.unlink()
        cv2.imwrite(str(path.with_suffix(suffix or path.suffix)), image, [cv2.IMWRITE_JPEG_QUALITY, 70])


def edit_metadata(paths):
    for path in paths:
        data = path.read_bytes()
        path.write_bytes(data[:2] + b"\xff\xfe\x00\x08rating" + data[2:])


@pytest.fixture
def trained_net():
    """Return the net's files, and the file stems of its training and validation images."""
    write_images(range(40))
    files = generate_net()
    api.train(files.solver)
    return files, list_stems(files, "train"), list_stems(files, "val")


def test_the_validation_split_survives_edits_reencoding_and_regeneration(trained_net):
    files, _, expected = trained_net
    edit_metadata(Path("data").glob("*.jpg"))
    assert get_scored_stems() == expected
    reencode_images(Path("data").glob("*.jpg"))
    assert list_stems(files, "val") != expected
    assert get_scored_stems() == expected
    reencode_images(Path("data").glob("*.jpg"), ".png")
    write_images(range(40, 70))
    generate_net(split_version=1)
    assert {stem for stem in get_scored_stems() if int(stem) < 40} == expected


def test_renumbered_images_are_identified_by_their_pixels(trained_net):
    _, _, validation = trained_net
    Path("data").rename("original")
    Path("data").mkdir()
    for path in Path("original").iterdir():
        shutil.copy(path, Path("data", f"{39 - int(path.stem)}{path.suffix}"))
    assert get_scored_stems() == {str(39 - int(stem)) for stem in validation}


def test_a_stated_split_does_not_hold_out_training_images(trained_net, logged):
    _, _, validation = trained_net
    shutil.copytree("data", "staging/val")
    shutil.rmtree("data")
    Path("staging").rename("data")
    write_images(range(40, 44), "data/train")
    assert get_scored_stems() == validation
    assert any("Not held out, because the weights were trained on" in message for message in logged)


def test_other_data_is_checked_against_the_record_when_the_training_data_is_gone(trained_net):
    _, _, validation = trained_net
    Path("data").rename("copy")
    assert get_scored_stems(data="copy") == validation
    assert len(get_scored_stems(data="copy", split="all")) == 40


def test_unrelated_data_with_the_same_paths_is_scored_whole(trained_net):
    write_images(range(100, 110), "other/data")
    for path in list(Path("other/data").iterdir()):
        path.rename(path.with_stem(str(int(path.stem) - 100)))
    assert len(get_scored_stems(data="other/data")) == 10


@pytest.mark.parametrize("is_resumed", [True, False])
def test_further_training_keeps_the_split(trained_net, is_resumed):
    files, training_stems, validation = trained_net
    reencode_images(Path("data").glob("*.jpg"))
    generate_net(iters=4)
    weights = [] if is_resumed else [shutil.copy(f"{files.snapshot_prefix}_iter_2.caffemodel", "start.caffemodel")]
    param = training.solver_with(files.solver, None, weights, None)
    solver = training.train(param, files.solver, "latest" if is_resumed else None)
    layers = [net.graph.layers[0] for net in solver.nets]
    assert [{entry.path.stem for entry in layer.entries} for layer in layers] == [training_stems, validation]
    assert not any(layer.param.read_param.HasField("membership") for layer in layers)
    assert get_scored_stems() == validation


def test_fine_tuning_on_training_images_alone_trains_but_has_no_held_out_score(trained_net, logged):
    files, _, validation = trained_net
    weights = shutil.copy(f"{files.snapshot_prefix}_iter_2.caffemodel", "start.caffemodel")
    for stem in validation:
        for path in list(Path("data").glob(f"{stem}.*")):
            path.unlink()
    api.train(files.solver, weights=weights)
    assert any("trained on every held-out sample" in message for message in logged)
    with pytest.raises(UserError, match="the weights were trained on the same image"):
        api.evaluate("yolov3")


def test_a_new_image_of_a_trained_group_is_not_scored():
    write_images(range(4), "data/train")
    write_images(range(4, 6), "data/val")
    groups_file = Path("groups.csv")
    groups_file.write_text("data/train/0.jpg,相机\n", encoding="gbk")
    api.train(generate_net(groups_file=str(groups_file), encoding="gbk").solver)
    write_images([6], "data/val")
    groups_file.write_text("data/val/6.jpg,相机\n", encoding="gbk")
    assert get_scored_stems() == {"4", "5"}


def test_weights_of_release_0_2_are_not_scored_on_images_modified_since(logged):
    write_images(range(40))
    files = generate_net(split_version=1)
    weights = api.train(files.solver)
    net = pb.NetParameter.FromString(weights.read_bytes())
    net.DiscardUnknownFields()
    weights.write_bytes(net.SerializeToString())
    training_stems, validation = list_stems(files, "train"), list_stems(files, "val")
    edited = [Path(f"data/{stem}.jpg") for stem in training_stems]
    edit_metadata(edited)
    later = (time.time() + 10,) * 2
    for path in edited:
        os.utime(path, later)
    assert list_stems(files, "val") & training_stems
    generate_net()
    assert get_scored_stems() == validation
    for path in Path("data").iterdir():
        os.utime(path, later)
    api.evaluate("yolov3")
    assert any("Every image is newer than the weights" in message for message in logged)


@pytest.mark.slow
@pytest.mark.parametrize("name", builders)
def test_every_task_excludes_a_training_sample_swapped_into_validation(name):
    files = tiny_net(name, iters=1).files
    if name == "ctpn":  # its test split would replace the emptied validation split
        shutil.rmtree("data/test")
    assert read_contract(api.train(files.solver)).membership.training_keys
    expected = api.evaluate(name).result
    members = list_split_members(read_net(files.train).layer[0])
    training_path = next(member.path for member in members if member.split == "train")
    validation = [member for member in members if member.split == "val"]
    validation_path = max(validation, key=lambda member: len(member.group_keys)).path  # not a re-ID distractor
    training_path.rename("swap")
    validation_path.rename(training_path)
    Path("swap").rename(validation_path)
    counts = [
        {key: value for key, value in result["protocol"].items() if isinstance(value, int)}
        for result in (expected, evaluate_or_empty(name))
    ]
    assert sum(counts[1].values()) < sum(counts[0].values())


def evaluate_or_empty(name):
    """A tiny validation split may have nothing left to score."""
    try:
        return api.evaluate(name).result
    except UserError as error:
        if "trained on" not in str(error):
            raise
        return {"protocol": {}}


def test_a_person_number_identifies_nobody_in_another_data_set():
    def create_sample(source, number, person):
        write_images([number], source)
        file = Path(source, f"{number}.jpg")
        return SimpleNamespace(file=file, content=file, split=None, groups=(person,))

    training_samples = [create_sample("market", 0, "0001"), create_sample("market", 1, "ann lee")]
    membership = record_samples(training_samples, [], ReadOptions(membership=Membership(sources=("market",))))
    options = ReadOptions(membership=replace(membership, sources=("market", "duke")))
    samples = [
        create_sample("market", 2, "0001"),
        create_sample("duke", 3, "0001"),
        create_sample("duke", 4, "ann lee"),
    ]
    assert get_recorded_splits(samples, options) == ["train", None, "train"]
