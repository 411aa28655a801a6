"""Reading labelled text, scoring it, and drawing plates."""

import functools
import shutil
from pathlib import Path

import numpy as np
import pytest
from support.tools import write

from caffe_nets.data import fonts
from caffe_nets.data.images import read_image, write_image
from caffe_nets.errors import UserError
from caffe_nets.metrics.text import character_error_rate, edit_distance, word_accuracy
from caffe_nets.readers.text import crop_cache
from caffe_nets.readers.text.plate_numbers import PLATE_ALPHABET, is_chinese_plate
from caffe_nets.readers.text.sets import lines_to_score, read_lines
from caffe_nets.synthetic import drawn_plates
from caffe_nets.synthetic.text import write_synthetic_pages


def crops(*names):
    for number, name in enumerate(names):
        write_image(Path("set", name), np.full((8, 24, 3), number, np.uint8))


def everything(root="set", plates=False):
    return lines_to_score([root], "all", [root], plates)[0]


def texts(root="set", plates=False):
    return {line.path.name: line.text for line in everything(root, plates).lines}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("labels.txt", 'img/a b.png\tCafé, "5"\nimg/c.JPG\t007\n'),
        ("labels.txt", '\ufeffimg\\a b.png Cafe\u0301,  "5"\r\n\r\nimg\\c.JPG 007'),
        ("labels.csv", 'image,text\nimg/a b.png,"Café, ""5"""\n,\nimg/c.JPG,007,\n'),
        ("labels.CSV", 'image;text\n"D:\\old\\img\\a b.png";"Café, ""5"""\n"c.JPG";"007"\n'),
        ("labels.tsv", '"IMG/a b.png"\t"Café, ""5"""\n"img/c.JPG"\t"007\0"\n'),
        ("img/gt.txt", 'a b.png, "Café, \\"5\\""\nc.JPG, "007"\n'),
    ],
    ids=["tabs", "spaces from Windows", "csv", "from another machine", "all quoted", "ICDAR words"],
)
def test_lists_as_people_save_them(name, content):
    crops("img/a b.png", "img/c.JPG", "__MACOSX/img/c.JPG")
    write(f"set/{name}", content)
    write("set/README.txt", "Crops such as\nc.JPG are here.\nThey are small.\n")
    write("set/img/coords.txt", "c.JPG, 0,18,88,0,90,50,2,68\n")
    assert texts() == {"a b.png": 'Café, "5"', "c.JPG": "007"}


def test_texts_beside_images_and_in_plates_names():
    crops("a.png", "b.png")
    write("set/a.gt.txt", "one line\n")
    assert texts() == {"a.png": "one line"}
    assert "1 images have no text" in everything().warnings[0]
    shutil.rmtree("set")
    crops("沪L59323_2.jpg", "粤BD12345.png", "IMG_0001.jpg")
    assert sorted(texts().values()) == ["沪L59323", "粤BD12345"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x/a.png\tone\nnonsense\n", "labels.txt:2: expected an image"),
        ("x/a.png,one,0.9\n", "labels.txt:1: a list has two columns"),
        ("x/a.png\tone\t0.9\n", "labels.txt:1: a list has two columns"),
        ("x/a.png\tone\nx/a.png\ttwo\n", "both 'one' and 'two'"),
        ("a.png\tone\n", "'a.png' in set/labels.txt could be"),
        ("z/a.png\tone\n", "None of the listed images"),
        ("x/a.png\t" + "x" * 1001, "The limit is 1,000"),
        ("", "no texts that can be read"),
    ],
    ids=range(8),
)
def test_faulty_lists(content, message):
    crops("x/a.png", "y/a.png")
    write("set/labels.txt", content)
    with pytest.raises(UserError, match=message):
        texts()


def test_an_absent_image_is_not_taken_for_its_namesake_in_another_split():
    crops("train/1.png", "val/2.png")
    write("set/train.txt", "train/1.png\tone\ntrain/2.png\tlost\n2.png\tlost\n")
    write("set/val.txt", "2.png\ttwo\n")
    train, val = (read_lines(["set"], split) for split in ("train", "val"))
    assert [line.text for line in train.lines + val.lines] == ["one", "two"]
    assert "2 listed images are not there" in train.warnings[0]


def test_the_lines_of_a_page_and_of_its_copy_stay_in_one_split():
    write_synthetic_pages(Path("drawn"), 15)
    for copy in ("a", "b"):
        for file in Path("drawn/train").iterdir():
            Path("set").mkdir(exist_ok=True)
            shutil.copy(file, Path("set", file.stem + copy + file.suffix))
    train, val = ({line.path.stem[:-1] for line in read_lines(["set"], split).lines} for split in ("train", "val"))
    assert train and val and not train & val and len(train | val) == 15


def test_no_plate_is_both_trained_on_and_scored():
    crops("train/1.png", "train/2.png", "val/3.png")
    write("set/labels.txt", "1.png\t皖A·12345\n2.png\t皖a 54321\n3.png\t皖A12345\n")
    assert [line.text for line in read_lines(["set"], "train", plates=True).lines] == ["皖A54321"]
    for number in ("皖A54321", "皖A99999"):
        write_image(f"other/{number}.png", np.zeros((8, 24, 3), np.uint8))
    assert [line.text for line in lines_to_score(["other"], None, ["set"], True)[0].lines] == ["皖A99999"]


def test_unreadable_empty_and_flat_labels_are_left_out():
    crops("a.png")
    box = "0,0,20,0,20,8,0,8"
    write("set/gt_a.txt", f"{box},1,000\n{box},###\n{box},\n0,4,20,4,20,4,0,4,flat\n")
    assert texts() == {"a.png": "1,000"} and len(everything().warnings) == 2


def test_public_samples(shared):
    assert everything(shared / "sroie").lines[0].text == "TAN WOON YANN"
    assert all(name == f"{text}.jpg" for name, text in texts(shared / "plate_crops", True).items())
    numbers = texts(shared / "ccpd", True).values()
    assert len(numbers) == 19 and {len(number) for number in numbers} == {7, 8} and "苏CF" in {n[:3] for n in numbers}


@pytest.mark.parametrize(("limit", "decodes"), [(10**6, 2), (700, 1 + 12), (0, 24)])
def test_the_cache_decodes_each_page_once_and_keeps_to_its_bound(monkeypatch, limit, decodes):
    write_synthetic_pages(Path("set"), 2)
    lines, decoded = read_lines(["set"], "train"), []
    monkeypatch.setattr(crop_cache, "read_image", lambda path, **_: decoded.append(path) or read_image(path))
    cache = crop_cache.CropCache(lines, lambda image, quad: (quad, np.zeros(68, np.uint8)), limit)
    assert all(cache[line][0] is line.quad for line in lines.lines * 2)
    assert len(decoded) == decodes and cache.bytes <= limit


def test_edit_distance_is_its_recursive_definition():
    @functools.cache
    def slow(a, b):
        if not (a and b):
            return len(a + b)
        return min(slow(a[1:], b[1:]) + (a[0] != b[0]), slow(a[1:], b) + 1, slow(a, b[1:]) + 1)

    rng = np.random.default_rng(0)
    for _ in range(200):
        a, b = ("".join(rng.choice(list("abc"), rng.integers(7))) for _ in range(2))
        assert edit_distance(a, b) == slow(a, b)


def test_rates_are_over_the_true_text():
    assert character_error_rate([("kitten", "sitting"), ("", "a")]) == 4 / 8
    assert word_accuracy([("x to be or", "to be nor"), ("b a", "a b")]) == 3 / 5


def test_drawn_plates_have_every_character_and_both_lengths(monkeypatch):
    monkeypatch.setattr(drawn_plates, "printed", lambda *_: 255)  # the machine may have no Chinese font
    drawer, rng = drawn_plates.PlateDrawer(["font"]), np.random.default_rng(0)
    numbers = [drawer(rng)[2] for _ in range(400)]
    assert all(map(is_chinese_plate, numbers))
    assert set("".join(numbers)) == set(PLATE_ALPHABET) and set(map(len, numbers)) == {7, 8}


def test_without_a_chinese_font(monkeypatch, logged):
    latin = fonts.bundled("DejaVuSans")
    monkeypatch.setattr(fonts, "system_fonts", lambda: [latin, write("broken.ttf", "")])
    assert fonts.fonts_for("Aé") == [latin]
    for given, message in (([], "fonts-noto-cjk"), ([latin], "with the character '京'"), (["x.ttf"], "no font file")):
        with pytest.raises(UserError, match=message):
            drawn_plates.PlateDrawer.with_chinese(given)
    drawn_plates.write_synthetic_plates(Path("set"), 4)
    assert "letters and digits only" in logged[0] and all(text.isascii() for text in texts().values())
