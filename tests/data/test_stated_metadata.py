"""Class names, splits, groups, encodings and intensity ranges that small synthetic data sets state."""

import argparse
import json
import os
import shutil

import cv2
import h5py
import numpy as np
import pytest

from caffe_nets import api
from caffe_nets.cli import checkout
from caffe_nets.data.images import read_image, write_image
from caffe_nets.data.split_names import parse_split
from caffe_nets.errors import UserError
from caffe_nets.readers.detection.sets import read_folder, read_sets, read_split
from caffe_nets.readers.products import write_cut_outs
from caffe_nets.synthetic.checkout_scenes import SceneMaker, SceneOptions
from caffe_nets.synthetic.products import PRODUCTS, drawn_products


def write_noise(path, seed):
    write_image(path, np.random.default_rng(seed).integers(0, 255, (24, 32, 3), np.uint8))


def write_yolo_set(root, files):
    for index in range(6):
        write_noise(root / "obj" / f"{index}.jpg", index)
        (root / "obj" / f"{index}.txt").write_text(f"{index % 2} 0.5 0.5 0.5 0.5\n")
    for name, text in files.items():
        (root / name).write_text(text)
    return root


def write_product_photo(path, background, foreground, dtype):
    image = np.full((64, 64, 3), background, dtype)
    image[16:48, 16:48] = foreground
    write_image(path, image)


def get_stems(data):
    return {entry.path.stem for entry in data.entries}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("classes.txt", ""),
        ("obj/classes.txt", "\n"),
        ("obj.names", ""),
        ("data.yaml", ""),
        ("data.yaml", "nc: 2\nnames:\n"),
        ("pets.yaml", "names: []\n"),
    ],
)
def test_names_file_without_names_is_an_error(tmp_path, name, text):
    with pytest.raises(UserError, match=f"{name} names no classes"):
        read_folder(write_yolo_set(tmp_path, {name: text}))


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, ["0", "1"]),
        ({"Classes.TXT": "cat\ndog\n"}, ["cat", "dog"]),
        ({"data.yaml": "", "classes.txt": "cat\ndog\n"}, ["cat", "dog"]),
        ({"data.yaml": "names: [007, 010]"}, ["007", "010"]),
        ({"data.yaml": "names: {1: 010, 0: 1_0}"}, ["1_0", "010"]),
        ({"data.yaml": "names: [cat, dog]", "opt.yaml": "a: !!python/object/apply:pathlib.Path [x]"}, ["cat", "dog"]),
    ],
)
def test_class_names_are_read_as_written(tmp_path, files, expected):
    assert read_folder(write_yolo_set(tmp_path, files)).classes == expected


@pytest.mark.parametrize(
    "settings",
    [
        {"obj.data": "classes = 2\ntrain = data/day.txt\nvalid = data\\night.txt\n"},
        {"data.yaml": "names: [cat, dog]\ntrain: day.txt\nvalid: night.txt\n"},
    ],
)
def test_split_lists_named_in_settings_are_obeyed(tmp_path, settings):
    lists = {"day.txt": "obj/0.jpg\nobj/1.jpg\n", "night.txt": "".join(f"obj/{index}.jpg\n" for index in range(2, 6))}
    (splits,) = read_sets([write_yolo_set(tmp_path, settings | lists)])
    assert (get_stems(splits["train"]), get_stems(splits["val"])) == (set("01"), set("2345"))


def test_compound_directory_names_state_a_split():
    expected = {"TrainImages": "train", "ValImages": "val", "testdata": "test", "imagesVal": "val", "dev": "val"}
    expected |= dict.fromkeys(("interval", "contest", "testtube", "kiosk_dev", "trainers"))
    assert {name: parse_split(name) for name in expected} == expected


def test_person_named_dev_is_not_a_split(tmp_path):
    names = ("Ann", "Bo", "Dev", "Eve", "Flo", "Gus")
    for seed, (name, index) in enumerate((name, index) for name in names for index in range(3)):
        write_noise(tmp_path / name / f"{index}.jpg", seed)
    assert set(api.check_data(tmp_path).result["classes"]) == set(map(str.lower, names))


def test_rendered_scene_is_in_the_split_of_its_original(tmp_path):
    roots = tmp_path / "syn", tmp_path / "render"
    SceneMaker(enumerate(drawn_products()), PRODUCTS, SceneOptions((64, 64), levels=["easy"])).write(roots[0], 30)
    for path in shutil.copytree(*roots).glob("images/*"):
        write_image(path, read_image(path) // 2)
    original, rendered = read_sets(roots)
    assert get_stems(original["val"]) == get_stems(rendered["val"]) != set()
    assert get_stems(original["train"]) == get_stems(rendered["train"])
    assert len(original["train"].entries) + len(original["val"].entries) == 30


def test_widerface_validation_warning_is_not_in_the_training_split(tmp_path):
    for seed, split in enumerate(("train", "val")):
        write_noise(tmp_path / f"WIDER_{split}" / "images" / "event" / "present.jpg", seed)
        rows = "".join(f"event/{stem}.jpg\n1\n2 2 9 9 0 0 0 0 0 0\n" for stem in ("present", "absent"))
        (tmp_path / f"wider_face_{split}_bbx_gt.txt").write_text(rows)
    for split in ("train", "val"):
        (warning,) = read_split([tmp_path], split).warnings
        assert f"wider_face_{split}_bbx_gt.txt" in warning
    problems = api.check_data(tmp_path).problems
    assert sum(problem.kind == "label without image" for problem in problems) == 2


def test_make_net_names_a_path_that_is_not_utf8(tmp_path):
    with pytest.raises(UserError, match=r"caf\\xe9 is not valid UTF-8.*Rename"):
        api.make_net("yolov3", tmp_path, data=[str(tmp_path / os.fsdecode(b"caf\xe9"))])


def test_make_lmdb_requires_and_applies_an_intensity_range(tmp_path):
    write_product_photo(tmp_path / "photos" / "part" / "1.png", 1000, 100, np.uint16)
    with pytest.raises(UserError, match="--intensity-range 100 1000"):
        api.make_lmdb(tmp_path / "photos", tmp_path / "out", format="hdf5")
    api.make_lmdb(tmp_path / "photos", tmp_path / "out", format="hdf5", intensity_range=(0, 1020))
    with h5py.File(tmp_path / "out" / "part_0000.h5") as file:
        assert np.unique(file["data"]).tolist() == [25, 250]


def test_16_bit_product_photos_keep_their_contrast(tmp_path):
    write_product_photo(tmp_path / "products" / "dark.png", 1020, 0, np.uint16)
    write_product_photo(tmp_path / "products" / "grey.png", 1020, 400, np.uint16)
    write_cut_outs(tmp_path / "products", tmp_path / "out")
    image = read_image(tmp_path / "out" / "images" / "00001_grey.png", cv2.IMREAD_COLOR)
    assert np.unique(image).tolist() == [100, 255]
    with pytest.raises(UserError, match="Convert it to 8 bits"):
        SceneMaker.read(tmp_path / "out", SceneOptions(table=tmp_path / "products" / "grey.png"))


@pytest.mark.parametrize("step", [["cut"], ["scenes", "--count", "1", "--size", "64"]])
def test_checkout_reads_labels_in_the_given_encoding(tmp_path, step):
    write_product_photo(tmp_path / "products" / "1.png", 255, 40, np.uint8)
    labels = {
        "images": [{"id": 1, "file_name": "1.png"}],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": [16, 16, 32, 32]}],
        "categories": [{"id": 1, "name": "牛奶"}],
    }
    (tmp_path / "products" / "labels.json").write_text(json.dumps(labels, ensure_ascii=False), "gbk")
    checkout.add_arguments(parser := argparse.ArgumentParser())
    flags = [str(tmp_path / "products"), "--out", str(tmp_path / "out"), "--encoding", "gbk"]
    checkout.run(parser.parse_args([*step, *flags]))
    assert read_folder(tmp_path / "out").classes == ["牛奶"]


def list_paths(root, split, net=None):
    samples = api.check_data(root, net, list_samples=True).result["samples"]
    return {os.path.relpath(sample["path"], root) for sample in samples if sample["split"] == split}


def write_mask_pairs(image_directory, mask_directory, seed):
    for index in range(6):
        write_noise(image_directory / f"{index}.png", seed + index)
        write_image(mask_directory / f"{index}.png", np.tri(24, 32, index, np.uint8))


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("{}.txt", "obj/{}.jpg"),
        ("splits/{}.txt", "{}"),
        ("{}.csv", "{}.jpg,cat"),
        ("{}.csv", '0,"cat, grey","obj/{}.jpg"'),
        ("{}.csv", "cat;{}"),
    ],
)
def test_split_lists_below_the_root_are_obeyed(tmp_path, name, row):
    (tmp_path / "pets" / "splits").mkdir(parents=True)
    stems = {"train": "01", "val": "2345"}
    write_yolo_set(tmp_path / "pets", {name.format(key): "\n".join(map(row.format, stems[key])) for key in stems})
    assert list_paths(tmp_path, "val") == {f"pets/obj/{stem}.jpg" for stem in stems["val"]}


@pytest.mark.parametrize("row", ["{0}", "{0}.png", "images/{0}.png masks/{0}.png"])
def test_split_lists_of_mask_images_are_obeyed(tmp_path, row):
    write_mask_pairs(tmp_path / "images", tmp_path / "masks", 0)
    for split, stems in (("train", "01"), ("val", "2345")):
        (tmp_path / f"{split}.txt").write_text("\n".join(map(row.format, stems)))
    assert list_paths(tmp_path, "val", "linknet") == {f"images/{stem}.png" for stem in "2345"}


@pytest.mark.parametrize(("images", "masks"), [("{}_images", "{}_masks"), ("{}Images", "{}Masks"), ("{}", "{}_gt")])
def test_mask_directory_names_state_a_split(tmp_path, images, masks):
    for seed, split in ((0, "train"), (10, "val")):
        write_mask_pairs(tmp_path / images.format(split), tmp_path / masks.format(split), seed)
    assert list_paths(tmp_path, "val", "linknet") == {f"{images.format('val')}/{index}.png" for index in range(6)}
