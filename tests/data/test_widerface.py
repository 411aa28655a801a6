import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from support.tools import write

from caffe_nets.data.images import encode_image, read_image, write_image
from caffe_nets.data.loader import Loader
from caffe_nets.errors import UserError
from caffe_nets.readers.detection.widerface import read_widerface

LIST = "set/wider_face_split/wider_face_train_bbx_gt.txt"
CLEAN = """0--A/a.jpg
2
10 20 30 40 0 0 0 0 0 0
1 2 3 4 0 0 0 1 0 0
0--A/empty.jpg
0
0 0 0 0 0 0 0 0 0 0
1--é b/c d.JPG
1
5 5 6 7 0 0 0 0 0 0
"""
NAMES = ["0--A/a.jpg", "0--A/empty.jpg", "1--é b/c d.JPG"]


def read(text, listing=LIST):
    for name in NAMES:
        write_image(f"set/WIDER_train/images/{name}", np.zeros((8, 8, 3), np.uint8))
    write(listing, text)
    return read_widerface("set", "train")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", " \r\n\r\n").replace("/", "\\"),
        CLEAN.replace("0 0 0 0 0 0 0 0 0 0\n", "").rstrip(),
        CLEAN.replace("10 20 30 40", "40.0\t60  -30 -40"),
    ],
    ids=["clean", "windows", "no row of zeros", "reversed box"],
)
def test_a_list_as_people_save_it(text):
    data = read(text)
    assert [entry.path.name for entry in data.entries] == ["a.jpg", "empty.jpg", "c d.JPG"]
    assert [entry.objects.boxes.tolist() for entry in data.entries] == [
        [[10, 20, 40, 60], [1, 2, 4, 6]],
        [],
        [[5, 5, 11, 12]],
    ]
    assert data.entries[0].objects.difficult.tolist() == [False, True]
    assert ["reversed" in warning for warning in data.warnings] == [True] * ("-30" in text)


def test_absent_images_and_empty_boxes_are_counted():
    data = read(CLEAN.replace("1 2 3 4", "1 2 0 4") + "0--A/gone.jpg\n0\n0--A/lost.jpg\n0\n")
    assert [warning[:20] for warning in data.warnings] == ["2 of the 5 images in", "1 boxes in set/wider"]


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("10 20", "10 x", 3),
        ("10 20", "10 nan", 3),
        ("10 20 ", "", 3),
        ("\n2\n", "\n1\n", 4),
        ("\n2\n", "\n3\n", 5),
        ("\n1\n", "\none\n", 9),
        ("\n1\n", "\n99999\n", 8),
    ],
)
def test_a_bad_line_is_named(old, new, line):
    with pytest.raises(UserError, match=rf"bbx_gt.txt:{line}: "):
        read(CLEAN.replace(old, new))


def test_random_damage_gives_data_or_a_message():
    rng, outcomes = np.random.default_rng(0), set()
    read(CLEAN)
    for _ in range(300):
        damaged = bytearray(CLEAN.encode())
        damaged[rng.integers(len(damaged))] = rng.choice(list(b"\n -.e9#\xff\0"))
        Path(LIST).write_bytes(damaged)
        try:
            outcomes.add(
                all(np.isfinite(entry.objects.boxes).all() for entry in read_widerface("set", "train").entries)
            )
        except UserError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


def test_retinafaces_landmarks():
    marked = "10 20 30 40 " + " ".join(f"{x} 25.5 0.0" for x in range(11, 16)) + " 0.9"
    data = read(f"# 0--A/a.jpg\n{marked}\n1 2 3 4 {'-1.0 ' * 15}0.3\n# 0--A/empty.jpg\n", "set/WIDER_train/label.txt")
    points = data.entries[0].objects.landmarks
    assert data.has_landmarks(5)
    assert points[0].tolist() == [[x, 25.5] for x in range(11, 16)]
    assert np.isnan(points[1]).all()


def test_missing_data_says_what_goes_where():
    with pytest.raises(UserError, match=r"WIDER_train/images.*--data DIR"):
        read_widerface("nowhere", "train")
    read(CLEAN)
    shutil.rmtree("set/WIDER_train/images/0--A")
    shutil.rmtree("set/WIDER_train/images/1--é b")
    with pytest.raises(UserError, match="None of the 3 images"):
        read_widerface("set", "train")


def test_images_of_every_kind_decode_to_three_channels():
    grey = np.tile(np.linspace(0, 255, 64).astype(np.uint8), (64, 1))
    colour = cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)
    files = [
        encode_image(x, ".png") for x in (grey, cv2.cvtColor(grey, cv2.COLOR_GRAY2BGRA), colour.astype(np.uint16) * 257)
    ]
    for data in [*files, encode_image(colour, ".jpg")[:-4]]:
        Path("image").write_bytes(data)
        assert np.abs(read_image("image").astype(int) - colour)[:48].max() <= 3


def test_the_loader_skips_a_few_bad_images_and_refuses_many(logged):
    for index in range(40):
        write_image(f"{index}.png", np.full((2, 2, 3), index, np.uint8))
    write("3.png", "not an image")

    def loader():
        return Loader(lambda index, seed: read_image(f"{index}.png")[0, 0, 0], 40, 5)

    assert loader().batch(0) == [0, 1, 2, 4, 4]
    assert "3.png does not decode" in logged[0]
    for index in range(10):
        write(f"{index}.png", "")
    with pytest.raises(UserError, match="Too many images"):
        loader().batch(0)


def test_a_failing_worker_is_an_error_not_a_hang():
    with pytest.raises(ZeroDivisionError):
        Loader(lambda index, seed: 1 / (index - 3), 10, 5, workers=2).batch(0)
