"""check_data.py, on clean sets of every kind and on sets with known faults."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from support import data_sets
from support.data_sets import LAYOUTS, scene, xml
from support.tools import command, write

from caffe_nets.api import check_data, make_data
from caffe_nets.builders import builders
from caffe_nets.checking.kinds import KINDS
from caffe_nets.checking.names import alike
from caffe_nets.cli.main import run
from caffe_nets.data.images import encode_image, read_image, write_image
from caffe_nets.data.lmdb_records import annotated_datum, write_lmdb
from caffe_nets.data.sample import Objects
from caffe_nets.errors import UserError
from caffe_nets.proto import pb
from caffe_nets.readers.detection.sets import read_split


def found(report):
    return sorted((problem.kind, Path(problem.file).name) for problem in report.problems)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_clean_set_is_recognised_and_has_no_problems(layout):
    layout()
    is_also_boxes = LAYOUTS[layout][1] == "shapes as masks"  # which is how it is read without a net
    for net in [LAYOUTS[layout][0]] if is_also_boxes else [None, LAYOUTS[layout][0]]:
        report = check_data("set", net)
        assert (report.format, report.images, report.problems) == (*LAYOUTS[layout][1:], [])
        assert list(report.splits) == ["train", "val"] and report.format in report.describe()


@pytest.mark.parametrize("net", builders)
def test_each_nets_synthetic_data_is_found_to_be_of_its_kind(net):
    builders[net].task.write_synthetic(Path("set"), 8, 1)
    report = check_data("set", net)
    assert report.images and not report.errors
    assert {problem.kind for problem in report.problems} <= {"class missing from a split"}
    # Pages of text are for a detector of lines as much as for a reader.
    assert check_data("set", quick=True).kind.name == ("boxes" if net == "ocr" else KINDS[net].name)


def test_the_kangaroo_samples_known_faults(shared):
    result = json.loads(command("check_data.py", shared / "kangaroo", "--json").stdout)
    objects = sum(file.read_text().count("<object>") for file in shared.glob("kangaroo/**/*.xml"))
    assert [result[key] for key in ("format", "images", "boxes", "classes")] == ["Pascal VOC", 15, objects, {"kangaroo": objects}]  # fmt: skip
    problems = [(problem["kind"], Path(problem["file"]).stem) for problem in result["problems"]]
    assert [problem for problem in problems if problem[0] != "damaged EXIF"] == [("truncated", "00090"), ("duplicate", "00033")]  # fmt: skip
    assert len(problems) == 4 and "00007" in result["problems"][-1]["message"]


def test_every_fault_is_named_with_its_file():
    data_sets.voc()
    box = [10, 10, 40, 30]
    labels = {
        "broken1": "<annotation><object>",
        "broken2": xml(("cat", [1, "x", 5, 5])),
        "reversed": xml(("cat", [40, 30, 10, 10])),
        "flat": xml(("cat", [5, 5, 5, 9])),
        "reaching": xml(("cat", [50, 10, 90, 30])),
        "outside": xml(("cat", [70, 10, 90, 30])),
        "twice": xml(("cat", box), ("cat", box)),
        "resized": xml(("cat", box), size=(128, 96)),
        "typo": xml(("Cat", box)),
        "nothing": xml(("background", box)),
        **dict.fromkeys(("cut", "junk", "copy", "orphan"), xml(("cat", box))),
    }
    for seed, (name, content) in enumerate(labels.items(), 10):
        write(f"set/train/{name}.xml", content)
        write_image(f"set/train/{name.replace('orphan', 'bare')}.jpg", scene(seed))
    Path("set/train/cut.jpg").write_bytes(Path("set/train/cut.jpg").read_bytes()[:-40])
    write("set/train/junk.jpg", "<html>")
    shutil.copy("set/train/a.JPG", "set/train/copy.jpg")
    shutil.copy("set/train/flat.jpg", "set/val/c.JPG")
    write_image("set/val/d.JPG", cv2.resize(cv2.imread("set/train/typo.jpg"), (128, 96)))
    write("set/val/d.xml", xml(("bird", box), size=(128, 96)))
    before = {path: path.read_bytes() for path in Path("set").rglob("*.*")}

    report = check_data("set")
    assert found(report) == [
        ("alike in two splits", "d.JPG"),
        ("bad label", "broken1.xml"),
        ("bad label", "broken2.xml"),
        ("box partly outside", "reaching.xml"),
        ("box wholly outside", "outside.xml"),
        ("box without area", "flat.xml"),
        ("class missing from a split", "d.xml"),
        ("class name", "nothing.xml"),
        ("class name", "typo.xml"),
        ("duplicate", "copy.jpg"),
        ("duplicate box", "twice.xml"),
        ("image without label", "bare.jpg"),
        ("label without image", "orphan.xml"),
        ("not trained on", "flat.jpg"),
        ("other size than stated", "resized.xml"),
        ("reversed box", "reversed.xml"),
        ("truncated", "cut.jpg"),
        ("unreadable", "junk.jpg"),
    ]
    assert report.errors == 2 and all(problem.file in report.describe() for problem in report.problems)
    assert before == {path: path.read_bytes() for path in Path("set").rglob("*.*")}
    with pytest.raises(UserError, match=r"broken1\.xml is not valid XML"):
        read_split(["set"], "train")


def test_counts_and_sizes():
    data_sets.voc()
    result = check_data("set").result
    assert result["splits"]["val"] == {"images": 2, "boxes": 4, "classes": {"cat": 2, "dog": 2}}
    assert result["box_sizes"]["counts"] == {"tiny": 0, "small": 4, "medium": 4, "large": 0}
    assert [result["box_sizes"]["height"][key] for key in ("min", "median", "max")] == [20, 30, 40]
    assert result["image_sizes"]["width"]["max"] == 64


@pytest.mark.parametrize(
    ("layout", "old", "new", "images"),
    [
        (data_sets.yolo, "0.25", "wide", 3),
        (data_sets.quads, "10,25", "ten,25", 3),
        (data_sets.coco, "]}", "]", 2),
        (data_sets.widerface, "a.JPG\n2", "a.JPG\n3", 3),
        (data_sets.widerface, "a.JPG\n2", "a.JPG\ntwo", 3),
        (data_sets.retinaface, "a.JPG\n10", "a.JPG\nten", 3),
        (data_sets.crops, "b.JPG\t", "b.JPG\tx\t", 3),
        (data_sets.mtfl, "b.JPG 20", "b.JPG x", 3),
        (data_sets.face_table, "b.JPG,20", "b.JPG,x", 3),
        (data_sets.people, "a_0002.JPG\t20", "a_0002.JPG\tx", 11),
        (data_sets.pairs, "d\t1\t2", "d\tone\t2", 12),
    ],
)
def test_it_goes_on_past_a_bad_label(layout, old, new, images):
    file = Path(layout())
    write(file, file.read_text().replace(old, new))
    report = check_data("set")
    assert (report.images, report.errors, report.problems[0].file) == (images, 1, str(file))
    assert f"{file}:" in report.problems[0].message


@pytest.mark.parametrize("layout", [x for x in LAYOUTS if x not in (data_sets.ccpd, data_sets.videos)])  # fmt: skip
def test_a_label_without_its_image(layout):
    layout()
    min(Path("set").rglob("a*.JPG")).unlink()
    assert [problem.kind for problem in check_data("set").problems] == ["label without image"]


def test_labels_that_are_all_bad_are_all_listed_and_the_status_says_so():
    data_sets.voc()
    for file in Path("set").rglob("*.xml"):
        write(file, "<annotation>")
    result = json.loads(command("check_data.py", "set", "--json", ok=False).stdout)
    assert [problem["kind"] for problem in result["problems"]] == ["bad label"] * 4


def test_too_many_unreadable_images_are_an_error():
    data_sets.voc()
    for file in Path("set/train").glob("*.JPG"):
        write(file, "")
    assert found(check_data("set")) == [("cannot train", "set"), ("unreadable", "a.JPG"), ("unreadable", "é b.JPG")]


def test_a_file_in_place_of_its_folder():
    with pytest.raises(UserError, match="Give the folder"):
        check_data(data_sets.yolo_settings())
    assert check_data(data_sets.face_table()).images == 4


def test_the_test_split_cannot_stop_training():
    data_sets.voc()
    write("set/test/junk.jpg", "junk")
    write("set/test/junk.xml", xml())
    assert found(check_data("set")) == [("unreadable", "junk.jpg")]


def test_wider_face_needs_only_its_training_split_but_ground_truth_that_can_be_read():
    make_data("centernet_face", "set", 4)
    write("set/eval_tools/ground_truth/wider_easy_val.mat", "junk")
    assert [(x.severity, Path(x.file).name) for x in check_data("set").problems] == [("error", "ground_truth")]
    Path("set/WIDER_val").rename("val")
    assert not check_data("set").problems
    Path("val").rename("set/WIDER_val")
    shutil.rmtree("set/WIDER_train")
    assert (report := check_data("set")).errors and list(report.splits) == ["val"]


@pytest.mark.parametrize(
    ("label", "kind"),
    [
        (xml(("cat", [10, 10, 40, 30]), size=(48, 64)), "other size than stated"),  # the image has lost its EXIF
        (xml(("cat", [0.1, 0.1, 0.4, 0.3])), "boxes in fractions"),
    ],
)
def test_labels_that_would_be_misread(label, kind):
    write(data_sets.voc(), label)
    assert found(check_data("set")) == [(kind, "a.xml")]


def test_coco_files_that_were_joined_carelessly():
    content = json.loads((file := Path(data_sets.coco())).read_text())
    write_image("set/train/extra.jpg", scene(9))
    assert found(check_data("set")) == [("image without label", "extra.jpg")]
    content["images"].append({"id": 0, "file_name": "train/extra.jpg"})
    write(file, json.dumps(content))
    assert found(check_data("set")) == [("bad label", "train.json")]
    assert [entry.path.name for entry in read_split(["set"], "train").entries] == ["é b.JPG"]
    content["categories"].append({"id": 1, "name": "dog"})
    write(file, json.dumps(content))
    assert "two categories have the id 1" in check_data("set").problems[0].message


def test_a_damaged_record_stops_training_though_an_image_that_does_not_decode_is_skipped():
    box = Objects.of([0, 0, 1, 1]).relabelled({0: 1})
    datums = (pb.Datum(channels=1, height=2, width=2, data=data) for data in (b"abcd", b"abc", b"efgh"))
    write_lmdb("set/train_lmdb", [("x", annotated_datum(datum, box).SerializeToString()) for datum in datums])
    assert [(problem.severity, problem.kind) for problem in check_data("set").problems] == [("error", "unreadable")]


def test_what_a_net_would_not_be_generated_for_is_an_error():
    data_sets.videos()
    shutil.rmtree("set/wave")
    assert "two classes or more" in check_data("set", "action").problems[0].message
    shutil.rmtree("set")
    write(file := Path(data_sets.crops()), file.read_text().replace("AB 12", "AB 12" * 40))
    assert found(report := check_data("set")) == [("cannot train", "set")] and "128 steps" in report.describe()


def test_videos_that_are_cut_or_do_not_decode():
    data_sets.videos()
    data = Path("set/jump/a.avi").read_bytes()
    Path("set/jump/a.avi").write_bytes(data[: (data.index(b"movi") + data.index(b"idx1")) // 2])
    write("set/jump/junk.mp4", "text")
    assert found(check_data("set")) == [("truncated", "a.avi"), ("unreadable", "junk.mp4")]


def test_lmdbs_and_databases_of_the_wrong_kind():
    data_sets.voc()
    run("make-lmdb", ["set", "--split", "train", "--out", "dbs/train_lmdb", "--no-shuffle"])
    shutil.copy("set/train/a.JPG", "set/val/c.JPG")
    run("make-lmdb", ["set", "--split", "val", "--out", "dbs/val_lmdb", "--no-shuffle"])
    write_lmdb(
        "dbs/plain", [(name, pb.Datum(channels=1, height=1, width=1, data=b"a").SerializeToString()) for name in "ab"]
    )
    write("dbs/level/CURRENT", "MANIFEST")
    report = check_data("dbs")
    assert found(report) == [("bad label", "level"), ("bad label", "plain"), ("not trained on", "00000000_a.JPG")]
    assert (report.format, report.boxes) == ("LMDB", 6)
    assert "is a LevelDB" in report.describe() and "is a classification LMDB" in report.describe()


def test_masks_of_another_shape():
    data_sets.masks()
    write_image("set/train/masks/a.png", np.ones((48, 20), np.uint8))
    assert found(report := check_data("set")) == [("unreadable", "a.png")] and report.classes == {
        "crack": 3,
        "stain": 3,
    }


def test_folders_alone_are_people_or_frames_unless_a_net_is_named():
    for seed in range(24):
        write_image(f"flat/{'wxyz'[seed % 4]}/{seed}.png", scene(seed))
        write_image(f"deep/{'xy'[seed % 2]}/clip{seed % 8}/{seed}.png", scene(seed))
    assert [check_data(root).kind.name for root in ("flat", "deep")] == ["people", "videos"]
    assert [check_data("flat", net).format for net in ("linknet", "products")] == ["a folder per class", "photos of single products"]  # fmt: skip
    for data, net, message in (("flat/x", None, "no labels"), ("gone", None, "no data"), ("flat", "sdd", "'ssd'")):
        with pytest.raises(UserError, match=message):
            check_data(data, net)


def test_a_videos_end_marker_or_a_thumbnails_does_not_mislead():
    data_sets.voc()
    data = encode_image(scene(50), ".jpg")
    Path("set/train/a.JPG").write_bytes(data + b"ftypmp42" * 9)
    Path("set/val/c.JPG").write_bytes(data[:2] + b"\xff\xe2\0\x04\xff\xd9" + encode_image(scene(51), ".jpg")[2:-9])
    assert found(check_data("set")) == [("truncated", "c.JPG")]


def test_names_that_are_probably_one_class():
    counts = {"traffic light": 9, "Traffic_Light": 1, "kangaroo": 2, "kangaro": 1, "cat": 5, "cats": 4, "cta": 1}
    assert dict(alike(counts)) == {"Traffic_Light": "traffic light", "kangaro": "kangaroo", "cats": "cat", "cta": "cat"}
    distinct = [
        "car",
        "cat",
        "boat",
        "goat",
        "horse",
        "house",
        "mouse",
        "class 1",
        "class 2",
        "type a",
        "type b",
        "A+",
        "A",
    ]
    assert not alike(dict.fromkeys(distinct, 5))


@pytest.mark.parametrize("layout", [data_sets.voc, data_sets.crops, data_sets.mtfl, data_sets.masks])
def test_make_net_runs_the_quick_part(layout, capsys):
    layout()
    image = min(Path("set").rglob("a.JPG"))
    image.write_bytes(image.read_bytes()[:-20])
    shutil.copy(image, min(Path("set").rglob("é b.JPG")))
    run("make-net", [LAYOUTS[layout][0], "--data", "set", "--backbone", "mobilenet_v2"][: 3 if layout is data_sets.crops else 5])  # fmt: skip
    notes = capsys.readouterr().err
    assert (
        notes.count("images are cut short") == notes.count("are copies of others") == notes.count("check-data set") == 1
    )


def test_it_does_not_import_pytorch():
    data_sets.voc()
    code = "import sys; from caffe_nets.checking import check_data; check_data('set'); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_ink_on_transparency_is_read_and_a_dark_image_is_reported():
    ink = np.zeros((20, 30, 4), np.uint8)
    ink[5:10, 5:20, 3] = 255
    write_image("ink.png", ink)
    np.testing.assert_array_equal(read_image("ink.png"), np.dstack([255 - ink[..., 3]] * 3))
    for number in range(10):
        pixels = np.random.default_rng(number).integers(0, 256 if number else 16, (20, 30), np.uint8)
        write_image(f"set/{number}.png", pixels)
        write(f"set/{number}.txt", "0 0.5 0.5 0.4 0.4")
    assert [problem for problem in found(check_data("set")) if "alike" not in problem[0]] == [("nearly black", "0.png")]
