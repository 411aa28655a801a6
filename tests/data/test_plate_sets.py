"""CCPD's names, label files of quadrilaterals, and keeping a plate to one split."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from support.tools import write

from caffe_nets.data.images import write_image
from caffe_nets.errors import UserError
from caffe_nets.readers.detection.ccpd import plate_named
from caffe_nets.readers.detection.quads import read_quad_file
from caffe_nets.readers.detection.sets import read_folder, read_for_scoring, read_sets, read_split

QUAD = "10,20,90,25,88,50,12,45"
CORNERS = [[10, 20], [90, 25], [88, 50], [12, 45]]


def photo(path, seed=0):
    seed = [seed, *str(path).encode()]  # identical pixels would be one group
    write_image(path, np.random.default_rng(seed).integers(0, 255, (64, 96, 3), np.uint8))


def ccpd_name(characters, shot=0):
    return f"01-90_88-10&20_90&50-88&50_12&45_10&20_90&25-{characters}-100-{shot}.jpg"


def ccpd_photo(folder, car, shot=0):
    photo(f"{folder}/{ccpd_name(f'0_0_0_0_0_{24 + car // 10}_{24 + car % 10}', shot)}", seed=100 * shot + car)


def quad_photo(folder, car, shot=0):
    photo(f"{folder}/{car}_{shot}.jpg", seed=100 * shot + car)
    write(f"{folder}/{car}_{shot}.txt", f"{QUAD},{'ab-' if shot else 'AB '}{car:02d}\n")


def cars(data):
    return {int(text[-2:]) for entry in data.entries for text in entry.objects.texts}


@pytest.mark.parametrize(
    ("characters", "text"),
    [
        ("0_0_22_27_27_33_16", "皖AY339S"),
        ("12_23_24_0_7_8_13", "京Z0AHJP"),
        ("30_1_3_25_26_27_28_29", "新BD12345"),
        ("19_1_25_26_27_28_34", "粤B1234"),
    ],
)
def test_a_ccpd_name_gives_box_corners_and_text(characters, text):
    plate = plate_named(Path(ccpd_name(characters)))
    assert (plate.boxes.tolist(), plate.corners.tolist()) == ([[10, 20, 90, 50]], [CORNERS])
    assert plate.texts.tolist() == [text]


def test_every_province_has_its_own_character():
    firsts = [plate_named(Path(ccpd_name(f"{n}_0_0_0_0_0_0"))).texts[0][0] for n in range(31)]
    assert sorted(firsts) == sorted("京津沪渝冀豫云辽黑湘皖鲁新苏浙赣鄂桂甘晋蒙陕吉闽贵粤青藏川宁琼")


def test_a_corner_beyond_the_image_and_a_copys_name():
    plate = plate_named(Path("01-90_88--3,20_90,50-88,50_-3,45_10,-2_90,25-0_0_0_0_0_0_0-100-7 (1).JPG"))
    assert (plate.boxes[0, 0], plate.corners[0, 0, 1], plate.corners[0, 3, 0]) == (-3, -2, -3)


@pytest.mark.parametrize("characters", ["0_0_0_0_0_0", "34_0_0_0_0_0_0", "0_25_0_0_0_0_0", "0_0_0_0_0_0_35"])
def test_a_name_that_spells_no_plate_is_explained(characters):
    photo(f"set/{ccpd_name(characters)}")
    with pytest.raises(UserError, match=f"'{characters}' is not a CCPD plate"):
        read_folder(Path("set"))


def test_the_ccpd_sample(shared):
    data = read_folder(shared / "ccpd")
    assert (data.format, data.classes, len(data.entries)) == ("CCPD", ["plate"], 19)
    assert {len(entry.objects.texts[0]) for entry in data.entries} == {7, 8}
    assert data.entries[0].objects.texts[0] == "苏CFY773"
    for entry in data.entries:
        top_left, top_right, bottom_right, bottom_left = entry.load().objects.corners[0]
        assert top_left[0] < top_right[0] and top_right[1] < bottom_right[1] and bottom_left[0] < bottom_right[0]


def test_ccpds_own_lists_and_its_cars_without_plates():
    for car, subset in enumerate(("ccpd_base", "ccpd_base", "ccpd_blur")):
        ccpd_photo(f"set/{subset}", car)
    for split, path in zip(("train", "val", "test"), sorted(Path("set").glob("*/*"))):
        write(f"set/splits/{split}.txt", f"{path.parent.name}\\{path.name}\r\n")
    photo("set/ccpd_np/1005.jpg")
    photo("set/poster.png")
    [splits] = read_sets(["set"], ("train", "val", "test"))
    assert [cars(data) for data in splits.values()] == [{0}, {1}, {2}]
    assert [len(entry.objects) for entry in splits["train"].entries] == [1, 0]
    assert [warning[:22] for warning in splits["train"].warnings] == ["1 images are not named"]


def test_only_a_plate_net_prefers_the_names_to_other_labels():
    ccpd_photo("set", 1)
    write(next(Path("set").iterdir()).with_suffix(".txt"), "0 0.5 0.5 0.2 0.2")
    assert [read_folder(Path("set"), plates).format for plates in (False, True)] == ["YOLO", "CCPD"]


@pytest.mark.parametrize(
    ("ending", "text"),
    [
        ("", ""),
        (",", ""),
        (",$5,000", "$5,000"),
        (",1,2,3", "1,2,3"),
        (", 皖A 123 ", "皖A 123"),
        (',"NO. 5, ""JALAN"""', 'NO. 5, "JALAN"'),
        (',"SALE"', '"SALE"'),
        (',""OPTIC, 5', '""OPTIC, 5'),
    ],
)
def test_the_text_is_the_rest_of_the_line(ending, text):
    write("a.txt", f"\ufeff{QUAD}{ending}\r\n\r\n,,,,,,,,\r\n{QUAD.replace(',', '.0, ')},###\r\n")
    objects = read_quad_file(Path("a.txt"))
    assert (objects.texts.tolist(), objects.difficult.tolist()) == ([text, ""], [False, True])
    assert (objects.corners.tolist(), objects.boxes.tolist()) == ([CORNERS] * 2, [[10, 20, 90, 50]] * 2)


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        (f"{QUAD},A,B\n{QUAD},###,", ["A,B", ""]),
        (f"{QUAD},A\n{QUAD},B,", ["A", "B,"]),
        (",".join(f'"{field}"' for field in [*QUAD.split(","), "A"]), ["A"]),
        (",".join(f"{float(field):.18e}" for field in QUAD.split(",")), [""]),
    ],
    ids=["padded", "not padded", "all quoted", "savetxt"],
)
def test_files_as_spreadsheets_and_numpy_save_them(content, texts):
    photo("set/a.jpg")
    write("set/a.csv", content)
    [entry] = read_folder(Path("set")).entries
    assert (entry.objects.texts.tolist(), entry.objects.corners[0].tolist()) == (texts, CORNERS)


def test_corners_are_put_clockwise_from_the_first():
    rng = np.random.default_rng(0)
    for _ in range(50):
        angle, flat = rng.uniform(0, 7), np.array([[0, 0], [90, 0], [90, 30], [0, 30]]) + rng.uniform(-5, 5, (4, 2))
        corners = (flat @ [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]).round() + 100
        write("a.txt", ",".join(map(str, corners[[0, *1 + rng.permutation(3)]].flat)))
        assert read_quad_file(Path("a.txt")).corners[0].tolist() == corners.tolist()


@pytest.mark.parametrize(
    "layout",
    [
        {"train": ("train/{}.jpg", "train/{}.txt"), "val": ("val/{}.JPG", "val/gt_{}.TXT")},
        {"train": ("train/img/{}.jpg", "train/box/{}.csv"), "val": ("test/img/{}.jpg", "test/box/{}.csv")},
        {
            "train": ("ch4_training_images/{}.jpg", "ch4_training_localization_transcription_gt/gt_{}.txt"),
            "val": ("ch4_test_images/{}.jpg", "Challenge4_Test_Task1_GT/gt_{}.txt"),
        },
    ],
)
def test_labels_find_their_images(layout):
    for split, (image, label) in layout.items():
        for name, content in {"img é1": f"{QUAD},{split}", "img_2": ""}.items():
            photo("set/" + image.format(name))
            write("set/" + label.format(name), content)
    write("set/__MACOSX/train/._img_2.txt", "junk")
    write("set/key/img_2.json", '{"total": "9.00"}')
    for split, data in read_sets(["set"])[0].items():
        assert (data.format, data.classes) == ("quadrilaterals", ["text"])
        found = {str(entry.path): entry.load().objects.texts.tolist() for entry in data.entries}
        assert found == {"set/" + layout[split][0].format(n): t for n, t in {"img é1": [split], "img_2": []}.items()}
        assert not [warning for warning in data.warnings if "test split" not in warning]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"{QUAD},ok\n10,20,90,25,88,50,12,text", "gt_a.txt:2: expected x1,y1"),
        (f"x1,y1,x2,y2,x3,y3,x4,y4\n{QUAD}", "gt_a.txt:1: expected x1,y1"),
        (f"{QUAD},a".replace(",", "\t"), "gt_a.txt:1: expected x1,y1"),
        (QUAD.replace(",", ";"), "gt_a.txt:1: expected x1,y1"),
        (f"{QUAD}{'9' * 40},far", "gt_a.txt:1: expected x1,y1"),
        ("0.1,0.1,0.5,0.1,0.5,0.2,0.1,0.2,small", "gt_a.txt:1: these look like fractions"),
    ],
    ids=range(6),
)
def test_bad_lines_are_explained(content, message):
    photo("set/a.jpg")
    write("set/gt_a.txt", content)
    with pytest.raises(UserError, match=message):
        read_folder(Path("set"))


def test_the_icdar_and_sroie_samples(shared):
    for name, labels, count in (("icdar2015", "Gts", 6), ("sroie", "box", 2)):
        data = read_folder(shared / name)
        lines = [line for path in (shared / name / labels).iterdir() for line in path.read_text().splitlines()]
        assert (len(data.entries), data.warnings) == (count, [])
        texts = [text or "###" for entry in data.entries for text in entry.objects.texts]
        assert sorted(texts) == sorted(line.split(",", 8)[8].strip() for line in lines)
    assert read_quad_file(shared / "icdar2015/label_with_bom.txt").corners[0, 0].tolist() == [385, 268]


@pytest.mark.parametrize("add", [ccpd_photo, quad_photo])
def test_the_automatic_split_keeps_a_plates_photos_together(add):
    for car in range(30):
        add("set", car)
        add("set", car, shot=1)
    train, val = read_sets(["set"], plates=True)[0].values()
    assert cars(train).isdisjoint(cars(val))
    assert len(train.entries) + len(val.entries) == 60 > len(train.entries) > 30


@pytest.mark.parametrize("roots", [["set"], ["set/train", "set/test"]])
@pytest.mark.parametrize("add", [ccpd_photo, quad_photo])
def test_a_held_out_plate_is_not_trained_on(add, roots):
    for car in range(3):
        add("set/train", car)
        add("set/test", car + 2, shot=1)
    train, val = (read_split(roots, split, plates=True) for split in ("train", "val"))
    assert (cars(train), cars(val)) == ({0, 1}, {2, 3, 4})
    assert any("plate, video or group is held out: 1 such as" in warning for warning in train.warnings)


@pytest.mark.parametrize(("text", "plates"), [("AB123", False), ("plate", True), ("0", True)])
def test_other_texts_may_be_in_both_splits(text, plates):
    for split in ("train", "val"):
        photo(f"set/{split}/{split}.jpg")
        write(f"set/{split}/{split}.txt", f"{QUAD},{text}")
    assert [len(data.entries) for data in read_sets(["set"], plates=plates)[0].values()] == [1, 1]


def test_a_plate_that_was_trained_on_is_not_scored_in_another_folder():
    for car in range(20):
        ccpd_photo("ccpd/val", car)
        ccpd_photo("ccpd/test", car + 10, shot=1)
    trained_on = cars(read_split(["ccpd/val"], "train"))
    for split in (None, "all"):
        data, name = read_for_scoring(["ccpd/test"], split, ["ccpd/val"])
        assert (cars(data), name) == (set(range(10, 30)) - trained_on, "all")
    assert 10 <= len(data.entries) < 20
    assert len(read_for_scoring(["ccpd/val"], "all", ["ccpd/val"])[0].entries) == 20
    shutil.rmtree("ccpd/val")
    assert "ccpd/val is gone" in read_for_scoring(["ccpd/test"], None, ["ccpd/val"])[0].warnings[0]
