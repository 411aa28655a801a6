"""What evaluate.py scores when it is pointed at a net's own data in another way."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from support.tools import write

from caffe_nets.builders import builders, make_net
from caffe_nets.data.held_out import read_apart, read_to_score
from caffe_nets.data.images import BadImageError, write_image
from caffe_nets.data.loader import Loader
from caffe_nets.errors import UserError
from caffe_nets.readers.clips import read_videos
from caffe_nets.readers.detection.sets import read_for_scoring, read_split


def test_one_of_a_detectors_own_folders_keeps_its_role():
    for seed, name in enumerate(("train", "val")):
        for number in range(10):
            image = np.random.default_rng([seed, number]).integers(0, 255, (20, 20, 3), np.uint8)
            write_image(f"x/{name}/{name}{number}.png", image)
            write(f"x/{name}/{name}{number}.txt", "0 0.5 0.5 0.4 0.4")
    own = ["x/train", "x/val"]
    whole = read_split(own, "val").entries
    assert len(read_for_scoring(["x/val"], None, own)[0].entries) == len(whole) >= 10
    with pytest.raises(UserError, match="no 'val' images"):
        read_for_scoring(["x/train"], None, own)
    shutil.copytree("x/train", "copy")
    assert read_for_scoring(["copy"], None, own)[1] == "train"
    shutil.copytree("x/val", "copy/more")
    data, _ = read_for_scoring(["copy"], None, own)
    assert len(data.entries) == len(whole) and "copies of ones that the net was trained on" in data.warnings[-1]
    assert len(read_for_scoring(["copy"], "all", own)[0].entries) == 2 * len(whole)


def test_a_folder_of_val_and_test_alone_is_scored_by_those_names():
    for name, count in (("val", 3), ("test", 5)):
        for number in range(count):
            write_image(f"x/{name}/{number}.png", np.full((20, 20, 3), 10 * count + number, np.uint8))
            write(f"x/{name}/{number}.txt", "0 0.5 0.5 0.4 0.4")
    assert [len(read_for_scoring(["x"], split, ["other"])[0].entries) for split in ("val", "test")] == [3, 5]


def test_videos_that_were_trained_on_are_called_so():
    builders["action"].task.write_synthetic(Path("x"), 8, 1)
    assert read_to_score(["x/train"], read_videos, None, ["x"])[1] == "train"
    own = ["x/train", "x/val"]
    assert read_to_score(["x/val"], read_videos, None, own)[0] == read_apart(own, read_videos)[0]["val"]


def test_one_bad_file_that_many_samples_share_is_skipped():
    def load(index, seed):
        if index < 20:
            raise BadImageError("page.jpg does not decode.")
        return index

    assert Loader(load, 100, 100, workers=0).batch(0) == [20] * 20 + list(range(20, 100))


@pytest.mark.parametrize("name", builders)
def test_every_net_takes_a_small_batch_and_size(name):
    assert make_net(name, size=128, batch=4).options.batch == 4
