"""The splitter, the image resolver and the migration of splits."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from support.split_cases import VOC_XML, write_split_cases
from support.tools import write

from caffe_nets import api
from caffe_nets.data.content_keys import compute_digest, compute_signature
from caffe_nets.data.images import write_image
from caffe_nets.data.read_options import ReadOptions
from caffe_nets.errors import UserError
from caffe_nets.proto import pb
from caffe_nets.readers.detection.sets import read_sets
from caffe_nets.readers.membership import DATASET_LAYER_TYPES, list_split_members
from caffe_nets.readers.people.identities import People

# The validation samples of write_split_cases(), computed by release 0.2.
LEGACY_VALIDATION = [
    ("DetectionData", "boxes", [14]),
    ("DetectionData", "pooled", [3, 7, 14]),
    ("TextData", "texts", [0, 1, 6, 9, 15, 18]),
    ("AttributeData", "faces", [9, 10, 14, 16]),
    ("MaskData", "masks", [4, 5]),
    ("ClipData", "clips", [1, 3, 5, 14]),
    ("IdentityData", "people", [8, 9]),
]


def write_photo(path):
    write_image(path, np.random.default_rng(list(path.encode())).integers(0, 255, (32, 32, 3), np.uint8))


def write_voc_sample(stem):
    write_photo(f"{stem}.jpg")
    write(f"{stem}.xml", VOC_XML)


def write_coco(path, names):
    images = [{"id": name, "file_name": name} for name in names]
    boxes = [{"image_id": name, "category_id": 1, "bbox": [2, 2, 40, 8]} for name in names]
    write(path, json.dumps({"images": images, "annotations": boxes, "categories": [{"id": 1, "name": "cat"}]}))


def add_jpeg_comment(path):
    data = path.read_bytes()
    path.write_bytes(data[:2] + b"\xff\xfe\x00\x08rating" + data[2:])


def list_paths(root="set", **options):
    [splits] = read_sets([root], options=ReadOptions(**options))
    return [sorted(entry.path.relative_to(root).as_posix() for entry in data.entries) for data in splits.values()]


@pytest.mark.parametrize(("layer_type", "source", "expected"), LEGACY_VALIDATION)
def test_layer_without_read_param_keeps_its_split(layer_type, source, expected):
    write_split_cases()
    layer = pb.LayerParameter(type=layer_type, **{DATASET_LAYER_TYPES[layer_type]: {"source": [source]}})
    members = [member for member in list_split_members(layer) if member.path.stem.isdigit()]
    assert len(members) == 20
    assert sorted(int(member.path.stem) for member in members if member.split == "val") == expected


def test_format_1_config_keeps_split_version_1():
    write("net.yaml", "format: 1\noptions: {batch: 4}")
    assert api.make_net("yolov3", config="net.yaml").options.split_version == 1
    assert api.make_net("yolov3").options.split_version == 2


@pytest.mark.parametrize(
    "names",
    [("instances_train_v2", "instances_val_v2"), ("train", "eval"), ("stuff_train", "val_fixed"), ("训练集", "验证集")],
)
def test_coco_file_names_state_splits(names):
    for index, name in enumerate(names):
        write_photo(f"set/images/{index}.jpg")
        write_photo(f"set/annotations/panoptic/{index}.png")
        write_coco(f"set/annotations/{name}.json", [f"{index}.jpg"])
    assert list_paths() == [["images/0.jpg"], ["images/1.jpg"]]


@pytest.mark.parametrize(
    ("directory", "line"),
    [("set", "JPEGImages/cam/{0}.jpg Annotations/cam/{0}.xml"), ("set/ImageSets/Main", "cam/{0}")],
)
def test_voc_lists_state_splits(directory, line):
    for index in range(8):
        write_photo(f"set/JPEGImages/cam/{index}.jpg")
        write(f"set/Annotations/cam/{index}.xml", VOC_XML)
    write(f"{directory}/train.txt", "\n".join(map(line.format, range(2))))
    write(f"{directory}/val.txt", "\n".join(map(line.format, range(2, 8))))
    assert list(map(len, list_paths())) == [2, 6]


def test_flags_state_splits_and_list_shows_clipped_boxes():
    for name in "ab":
        write_photo(f"set/{name}.jpg")
        write_coco(f"set/{name}.json", [f"{name}.jpg"])
    report = api.check_data("set", list_samples=True, train_data="set/b.json", val_data="set/a.json")
    assert report.result["samples"] == [
        {"path": f"set/{name}.jpg", "split": split, "boxes": [[2, 2, 32, 10]], "classes": ["cat"]}
        for name, split in (("b", "train"), ("a", "val"))
    ]


def test_generated_layers_carry_explicit_sources():
    write_voc_sample("val/1")
    write_voc_sample("night/1")
    generated = api.make_net("ssd", train_data="val", val_data="night")
    members = list_split_members(generated.messages[generated.files.train].layer[0])
    assert [(member.path.parent.name, member.split) for member in members] == [("val", "train"), ("night", "val")]


def test_held_out_splits_are_not_pooled():
    write_voc_sample("set/val/1")
    write_voc_sample("set/test/2")
    with pytest.raises(UserError, match="--train-data"):
        api.make_net("ssd", data="set")


def test_copy_with_other_metadata_is_not_trained_on():
    for stem in ("train/a", "train/b", "val/c"):
        write_voc_sample(f"set/{stem}")
    shutil.copy("set/train/a.jpg", "set/val/c.jpg")
    add_jpeg_comment(Path("set/val/c.jpg"))
    assert list_paths() == [["train/b.jpg"], ["val/c.jpg"]]


def test_groups_stay_in_one_split_and_metadata_moves_nothing():
    for source, index in np.ndindex(12, 3):
        write_voc_sample(f"set/{source}_jpg.rf.{index}")
        write_voc_sample(f"set/site{source}/{index}")
        write_voc_sample(f"set/single{source}{index}.x")
    write("groups.csv", "path,group\n" + "".join(f"set/site{source},{source}\n" for source in range(12)))
    splits = list_paths(groups_file="groups.csv")
    train, val = ({path.split("/")[0].split(".")[0] for path in paths} for paths in splits)
    assert val and train.isdisjoint(val) and sum(map(len, splits)) == 108
    for path in Path("set").rglob("*.jpg"):
        add_jpeg_comment(path)
    assert list_paths(groups_file="groups.csv") == splits


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_content_keys_ignore_trailing_metadata(suffix):
    write_photo(f"a.{suffix}")
    write_photo(f"other.{suffix}")
    original, copy, other = (Path(f"{name}.{suffix}") for name in ("a", "b", "other"))
    copy.write_bytes(original.read_bytes() + b"trailing metadata")
    for compute_key in (compute_signature, compute_digest):
        assert compute_key(original) == compute_key(copy) != compute_key(other)


def test_distinct_images_with_one_signature_are_not_a_group():
    for value, split in enumerate(("train", "val")):
        image = np.zeros((64, 64, 3), np.uint8)
        image[32, 32] = value
        write_image(f"set/{split}/1.bmp", image)
        write(f"set/{split}/1.xml", VOC_XML)
    assert list_paths() == [["train/1.bmp"], ["val/1.bmp"]]


def test_missing_image_is_not_replaced_by_another_of_its_name():
    write_photo("set/images/video0/1.jpg")
    for video in ("video0", "video1"):
        write(f"set/labels/{video}/1.xml", VOC_XML)
    [data] = read_sets(["set"], ("train",))
    assert [entry.label_file for entry in data["train"].entries] == [Path("set/labels/video0/1.xml")]
    assert "1 XML files have no image" in data["train"].warnings[0]


def test_restarted_market_numbers_are_distinct_people():
    for directory in ("bounding_box_train", "bounding_box_test"):
        for person, camera in np.ndindex(4, 2):
            write_photo(f"set/{directory}/{person + 1:04d}_c{camera}.jpg")
    people = People(pb.IdentityDataParameter(source=["set"]))
    assert len(people.for_training()) == 4 and len(people.splits()["test"]) == 8


def test_only_difficult_boxes_is_an_error():
    write_photo("set/1.jpg")
    write("set/1.xml", VOC_XML.replace("<bndbox>", "<difficult>1</difficult><bndbox>"))
    assert api.check_data("set").errors


def test_list_of_stems_with_dots_states_splits():
    for index in range(6):
        write_voc_sample(f"set/images/frame.{index}")
    write("set/val.txt", "frame.0\nimages/frame.1\nframe.2\n")
    assert list_paths()[1] == [f"images/frame.{index}.jpg" for index in range(3)]


@pytest.mark.parametrize(
    "text",
    [
        "set/train/a.jpg,é\nset/val,é\n",
        "set\\train\\a.jpg\tÉ\nset/val/c.jpg\te\u0301\n",
        "Title\nGroup;Note;Path\n1;x, y;set/train/a.jpg\n;;set/train/b.jpg\n1;;set/val/c.jpg\n",
    ],
)
@pytest.mark.parametrize("root", ["set", "link"])
def test_groups_file_as_users_save_it(text, root):
    for stem in ("train/a", "train/b", "val/c"):
        write_voc_sample(f"set/{stem}")
    Path("link").symlink_to("set")
    write("groups.csv", text)
    assert list_paths(root, groups_file="groups.csv") == [["train/b.jpg"], ["val/c.jpg"]]
