import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from support.tools import assert_close, write

from caffe_nets.cli.main import run
from caffe_nets.data.images import encode_image, write_image
from caffe_nets.data.readings import shared_readings
from caffe_nets.errors import UserError
from caffe_nets.readers.detection.sets import read_for_scoring, read_sets, read_split

# By split and name: the objects of a 200 x 100 image.
TRUTH = {
    "train": {"a 1": [("cat", [10, 20, 50, 60]), ("dög", [100, 0, 200, 50])], "empty": []},
    "val": {"a 1": [("dög", [20, 10, 40, 90])]},
}
ITEMS = [(split, name, objects) for split, images in TRUTH.items() for name, objects in images.items()]


def read_splits(root):
    return read_sets([root])[0]


def every_image(roots):
    return read_for_scoring(roots, "all", roots)[0]


def photo(path, seed=None):
    seed = list(str(path).encode()) if seed is None else seed  # identical pixels would be one group
    write_image(path, np.random.default_rng(seed).integers(0, 255, (100, 200, 3), np.uint8))


def xml(objects, head=""):
    corners = ("xmin", "ymin", "xmax", "ymax")
    items = (
        f"<object><name>{n}</name><bndbox>{''.join(f'<{t}>{v}</{t}>' for t, v in zip(corners, box))}</bndbox></object>"
        for n, box in objects
    )
    return f"<annotation><filename>stale.jpg</filename>{head}{''.join(items)}</annotation>"


def yolo_lines(objects):
    return "".join(
        f"{int(n != 'cat')} {(a + c) / 400} {(b + d) / 200} {(c - a) / 200} {(d - b) / 100}\r\n"
        for n, (a, b, c, d) in objects
    )


def coco(images):
    boxes = [(i, name, box) for i, objects in enumerate(images.values()) for name, box in objects]
    return json.dumps(
        {
            "images": [
                {"id": i, "file_name": f"{name}.JPG", "width": 200, "height": 100} for i, name in enumerate(images)
            ],
            "categories": [{"id": 0, "name": "animals"}, {"id": 7, "name": "cat"}, {"id": 9, "name": "dög"}],
            "annotations": [
                {"image_id": i, "category_id": 7 if n == "cat" else 9, "bbox": [a, b, c - a, d - b]}
                for i, n, (a, b, c, d) in boxes
            ],
        }
    )


def voc_folders():
    for split, name, objects in ITEMS:
        photo(f"set/{split}_images/{name}.JPG")
        write(f"set/{split}_annots/{name}.xml", xml(objects))


def voc_devkit():
    for split, name, objects in ITEMS:
        for folder, suffix in (("JPEGImages", "jpg"), ("SegmentationClass", "png")):
            photo(f"set/VOC2012/{folder}/{split}{name}.{suffix}")
        write(f"set/VOC2012/Annotations/{split}{name}.xml", xml(objects))
    for split, images in TRUTH.items():
        write(f"set/VOC2012/ImageSets/Main/{split}.txt", "".join(f"{split}{name}\n" for name in images))


def coco_official():
    for split, name, _ in ITEMS:
        photo(f"set/{split}2017/{name}.JPG")
        write(f"set/annotations/instances_{split}2017.json", coco(TRUTH[split]))
        write(f"set/annotations/captions_{split}2017.json", '{"annotations": [{"caption": ""}]}')


def coco_beside_images():
    for split, name, _ in ITEMS:
        photo(f"set/{split.replace('val', 'valid')}/{name}.JPG")
        write(f"set/{split.replace('val', 'valid')}/_annotations.coco.json", "\ufeff" + coco(TRUTH[split]))


def yolo_with_yaml():
    write("set/data.yaml", "names:\n  0: cat\n  1: dög\n")
    for split, name, objects in ITEMS:
        photo(f"set/images/{split}/{name}.png")
        if objects:
            write(f"set/labels/{split}/{name}.txt", yolo_lines(objects))


def darknet_lists():
    write("set/obj.names", "cat\ndög\n")
    for split, name, objects in ITEMS:
        photo(f"set/obj/{split[0]}{name}.jpg")
        write(f"set/obj/{split[0]}{name}.txt", yolo_lines(objects))
        write(f"set/{split}.txt", "".join(f"data\\obj\\{split[0]}{name}.jpg\n" for name in TRUTH[split]))


def lmdbs():
    yolo_with_yaml()
    shutil.move("set", "yolo")
    for split in TRUTH:
        run(
            "make-lmdb",
            [
                "yolo",
                "--split",
                split,
                "--out",
                f"set/{split}_lmdb",
                "--label-map",
                "set/labelmap.prototxt",
                "--no-shuffle",
            ],
        )


@pytest.mark.parametrize(
    "layout", [voc_folders, voc_devkit, coco_official, coco_beside_images, yolo_with_yaml, darknet_lists, lmdbs]
)
def test_every_layout_gives_the_same_objects(layout):
    layout()
    write("set/.DS_Store", "junk")
    write("set/._a 1.xml", "junk")
    for split, data in read_splits("set").items():
        assert data.classes == ["cat", "dög"]
        assert len(data.entries) == len(TRUTH[split])
        for entry, wanted in zip(data.entries, TRUTH[split].values()):
            objects = entry.load().objects
            assert [data.classes[label] for label in objects.classes] == [name for name, _ in wanted]
            assert_close(objects.boxes, np.reshape([box for _, box in wanted], (-1, 4)))
            assert split[0] in entry.path.parent.name + entry.path.name[0]


def unsplit(count, folder="set", name="cat"):
    for index in range(count):
        photo(f"{folder}/{index}.jpg", seed=[index, *folder.encode()])
        write(f"{folder}/{index}.xml", xml([(name, [1, 1, 9, 9])]))


def held_out():
    return {entry.path.stem for entry in read_splits("set")["val"].entries}


def test_the_automatic_split_is_stable_and_keeps_copies_together():
    unsplit(40)
    first = held_out()
    assert 3 <= len(first) <= 14
    unsplit(60)
    for index in range(40):
        for suffix in ("jpg", "xml"):
            shutil.copy(f"set/{index}.{suffix}", f"set/copy{index}.{suffix}")
    assert {name for name in held_out() if name.startswith("copy") or int(name) < 40} == first | {
        f"copy{name}" for name in first
    }


def test_two_images_give_one_of_each():
    unsplit(2)
    assert len(held_out()) == 1


def test_several_folders_join_their_classes_and_unknown_ones_are_named():
    unsplit(5, "one", "zebra")
    unsplit(5, "two", "cta")
    data = every_image(["one", "two"])
    assert data.classes == ["zebra", "cta"]
    assert [entry.objects.classes[0] for entry in data.entries] == [0] * 5 + [1] * 5
    with pytest.raises(UserError, match=r"'cta' in two/\d.jpg. Did you mean 'cat'"):
        read_split(["one", "two"], "train", ["cat", "zebra"])


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_a_label_made_before_exif_rotation_is_turned_with_the_image(orientation):
    image = np.zeros((100, 200, 3), np.uint8)
    image[10:30, 20:80] = 255
    exif, jpeg = (
        b"Exif\0\0II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0" + bytes([orientation, *[0] * 7]),
        encode_image(image, ".jpg"),
    )
    write("set/a.xml", xml([("cat", [20, 10, 80, 30])], "<size><width>200</width><height>100</height></size>"))
    Path("set/a.jpg").write_bytes(jpeg[:2] + b"\xff\xe1" + (len(exif) + 2).to_bytes(2) + exif + jpeg[2:])
    sample = every_image(["set"]).entries[0].load()
    x, y, width, height = cv2.boundingRect((sample.image[..., 0] > 128).astype(np.uint8))
    assert (sample.size, sample.objects.boxes.tolist()) == ((100, 200), [[x, y, x + width, y + height]])


def test_odd_boxes_and_stray_files_are_put_right_and_counted():
    unsplit(3)
    write("set/0.xml", xml([("cat", [50, 60, 10.5, 20]), ("cat", [5, 5, 5, 9]), ("cat", [150, -9, 250, 50])]))
    write("set/orphan.xml", xml([]))
    photo("set/unlabelled.jpg")
    data = every_image(["set"])
    assert data.entries[0].load().objects.boxes.tolist() == [[10.5, 20, 50, 60], [150, 0, 200, 50]]
    assert [warning[:14] for warning in data.warnings] == [
        "1 XML files ha",
        "1 images have ",
        "1 boxes in set",  # with no area
        "1 boxes in set",  # reversed
    ]
    assert read_splits("set")["train"].warnings[4].startswith("set names no validation split")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.txt",
            "0 0.5 0.5 0.1 0.1\n0 10 20 50 60\n",
            r"a.txt:2: expected a class, then x y width height from 0 to 1",
        ),
        ("a.txt", "0 0,5 0,5 0,1 0,1\n", "a.txt:1: "),
        ("a.txt", "1.5 0.5 0.5 0.1 0.1\n", "1.5 is not a class"),
        ("a.json", '{"annotations": [}', "a.json:1: not valid JSON"),
        ("a.json", '{"annotations": [], "images": []}', "'categories' is missing"),
        ("a.json", '{"annotations": ' + "[" * 100_000, "not a COCO file"),
        ("a.json", '// note\n{"annotations": []}', "a.json:1: not valid JSON"),
        ("a.xml", "<html/>", "not a Pascal VOC file"),
        ("notes.md", "", "1 images and no labels"),
    ],
    ids=range(9),
)
def test_bad_labels_are_explained(name, content, message):
    photo("set/a.jpg")
    write(f"set/{name}", content)
    with pytest.raises(UserError, match=message):
        read_splits("set")


def test_the_kangaroo_sample(shared):
    splits = read_splits(shared / "kangaroo")
    sides = {entry.path.stem: split for split, data in splits.items() for entry in data.entries}
    assert (len(sides), sides["00007"]) == (15, sides["00033"])
    assert all(len(entry.load().objects) for data in splits.values() for entry in data.entries)


def sides(root="set"):
    return {
        split: sorted(e.path.relative_to(root).as_posix() for e in data.entries)
        for split, data in read_splits(root).items()
    }


def yolo_pair(stem, line="0 0.5 0.5 0.2 0.2"):
    photo(f"{stem}.jpg")
    write(f"{stem}.txt", line)


def test_an_image_labelled_for_both_splits_is_not_trained_on():
    images = {name: [("cat", [1, 1, 9, 9])] for name in "abc"}
    for name in images:
        photo(f"set/{name}.JPG")
    for file, names in {"annotations": "abc", "train": "abc", "val": "c"}.items():
        write(f"set/{file}.json", coco({name: images[name] for name in names}))
    assert sides() == {"train": ["a.JPG", "b.JPG"], "val": ["c.JPG"]}


@pytest.mark.parametrize(
    ("name", "text"), [("data.yaml", "names: [cat]\ntrain: ../day1\nval: [day2]"), ("val.txt", "/home/me/day2/5.jpg")]
)
def test_splits_that_a_file_states(name, text):
    for day in ("day1", "day2"):
        yolo_pair(f"set/{day}/5")
    write(f"set/{name}", text)
    assert sides() == {"train": ["day1/5.jpg"], "val": ["day2/5.jpg"]}


def test_cvats_image_sets_leave_out_what_they_do_not_list():
    unsplit(3, "set/Annotations")
    for name, listed in {"Train": "0", "Validation": "1", "cat_train": "2 -1"}.items():
        write(f"set/ImageSets/Main/{name}.txt", listed)
    assert sides() == {"train": ["Annotations/0.jpg"], "val": ["Annotations/1.jpg"]}


def test_a_splits_own_folder_is_that_split():
    write("set/data.yaml", "names: [cat]")
    for stem in ("train/a", "train/b", "valid/c", "valid/d"):
        yolo_pair(f"set/{stem}")
        photo(f"set/{stem}.jpg", seed=ord(stem[-1]))
    for roots, split, wanted in [
        (["set/train", "set/valid"], "train", "ab"),
        (["set/train", "set/valid"], "val", "cd"),
    ]:
        assert "".join(entry.path.stem for entry in read_split(roots, split, ["cat"]).entries) == wanted
    data, split = read_for_scoring(["set/valid"], None, ["set/train"], ["cat"])
    assert ([entry.path.stem for entry in data.entries], split) == (["c", "d"], "all")


def test_each_folders_own_class_list_counts_and_a_stray_file_does_not():
    for split, names in {"train": "cat\ndog", "val": "dog\ncat"}.items():
        write(f"set/{split}/classes.txt", names)
        yolo_pair(f"set/{split}/{split}_photo")
    write("set/val/train_photo.txt", "0 0.1 0.1 0.1 0.1")  # left behind when the image moved
    write("set/notes.xml", "<project/>")
    assert [[data.classes[e.objects.classes[0]] for e in data.entries] for data in read_splits("set").values()] == [
        ["cat"],
        ["dog"],
    ]


def test_keypoints_are_not_an_outline_nor_a_test_tube_a_split():
    write("set/data.yaml", "names: [tube]\nkpt_shape: [1, 3]")
    yolo_pair("set/test_tube/a", "0 0.5 0.5 0.2 0.2 0.1 0.1 2")
    [entry] = read_split(["set"], "train").entries
    assert_close(entry.load().objects.boxes, [[80, 40, 120, 60]])
    assert entry.split is None


def test_boxes_follow_an_image_that_was_shrunk_after_labelling():
    photo("set/a.jpg")
    write("set/a.xml", xml([("cat", [400, 200, 800, 400])], "<size><width>800</width><height>400</height></size>"))
    [(_, objects)], diagnostics = every_image(["set"]).survey(10)
    assert (objects.boxes.tolist(), diagnostics.messages[0][:21]) == ([[100, 50, 200, 100]], "1 of 1 images are not")


@pytest.mark.parametrize(
    ("roots", "wanted"),
    [
        (["train", "val", "test"], [(10, 0, 0), (0, 10, 0), (0, 0, 10)]),
        (["photos", "test"], [(10, 0, 0), (0, 10, 0)]),
        (["photos", "train"], None),
        (["val", "test"], None),
        (["test"], None),
    ],
)
def test_folders_are_splits_only_beside_one_to_train_on(roots, wanted):
    for root in roots:
        unsplit(10, root)
    counts = [tuple(len(d.entries) for d in own.values()) for own in read_sets(roots, ("train", "val", "test"))]
    assert counts == wanted or (wanted is None and all(train > val > test == 0 for train, val, test in counts))


def test_a_reading_is_shared_only_inside_the_block():
    unsplit(5)
    with shared_readings():
        first = read_split(["set"], "train").entries[0]
        assert read_split(["set"], "train").entries[0] is first
    write(first.path.with_suffix(".xml"), xml([("cat", [2, 2, 9, 9])]))
    with shared_readings():
        assert read_split(["set"], "train").entries[0].objects.boxes.tolist() == [[2, 2, 9, 9]]
