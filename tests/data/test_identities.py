"""Reading and splitting people. No photo is decoded here, so the files are empty."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from support.tools import write

from caffe_nets.data.read_options import ReadOptions
from caffe_nets.errors import UserError
from caffe_nets.proto import pb
from caffe_nets.readers.people.face_lists import read_pairs
from caffe_nets.readers.people.identities import People
from caffe_nets.readers.people.trials import make_trial

POINTS = "3 4 7 4 5 6 4 8 6 8.5"


def folders(root, names, photos=3):
    for name in names:
        for number in range(1, photos + 1):
            write(f"{root}/{name}/{name}_{number:04d}.JPG", f"{root}/{name}/{number}")


def read(*sources, **options):
    return People(pb.IdentityDataParameter(source=sources or ["data"], **options))


def names(photos):
    return {photo.person for photo in photos}


@pytest.mark.parametrize("count", [4, 5, 9, 100])
def test_a_plain_folder_is_split_by_person_and_gives_balanced_pairs(count):
    folders("data", [f"p{n}" for n in range(count)])
    folders("data", [f"single{n}" for n in range(count)], photos=1)
    people = read()
    train, val = people.for_training(), people.splits()["val"]
    assert len(train) >= max(2, 0.6 * count) or count < 6
    assert names(val).isdisjoint(train) and not any("single" in name for name in train)
    trial = make_trial(people, val)
    pairs = list(zip(trial.photos[::2], trial.photos[1::2]))
    assert all(a != b for a, b in pairs) and set(trial.photos) <= set(val)
    kinds = Counter((fold, a.person == b.person) for fold, (a, b) in zip(trial.groups[::2], pairs))
    assert len(kinds) >= 4 and all(kinds[fold, True] == kinds[fold, False] for fold, _ in kinds)


def test_more_people_and_photos_move_nobody():
    folders("data", [f"p{n}" for n in range(50)])
    before = read().for_training().keys()
    folders("data", [f"p{n}" for n in range(80)], photos=4)
    assert read().for_training().keys() & {f"p{n}" for n in range(50)} == before


def test_a_person_in_two_splits_is_not_trained_on():
    folders("data/train", ["a", "b", "Ann_Lee"])
    folders("data/val", ["c", "ann lee"])
    for people in (read(), read("data/train", "data/val")):
        assert list(people.for_training()) == ["a", "b"] and "'ann lee', are in two splits" in people.warnings[-2]


def test_splits_by_photo_are_redrawn_by_person_only_on_request():
    for split in ("train", "val"):
        folders(f"data/{split}", "abcdef")
    with pytest.raises(UserError, match="--train-data"):
        read().for_training()
    splits = People(read().options, ReadOptions(train_data=("data",))).splits()
    assert names(splits["train"]).isdisjoint(names(splits["val"])) and len(splits["train"] + splits["val"]) == 36


@pytest.mark.parametrize(
    "text",
    [
        "3\t1\nAnn_Lee\t1\t3\nAnn_Lee\t2\tb\t1\nb\t1\t2\nb\t3\tAnn_Lee\t1\ngone\t1\t2\nb\t2\tAnn_Lee\t2\n",
        "\ufeff2 1\r\n\r\nann_lee 1  3\r\nAnn_Lee 2 b 1\r\nb 01 02\r\nb 3 Ann_Lee 1",
        'name,first,second,\n"Ann Lee",1,3,\nAnn Lee,2,b,1\nb,1,2,\nb,3,gone,1\nb,3,Ann Lee,1\n',
    ],
)
def test_the_people_of_listed_pairs_are_not_trained_on(text):
    folders("data", ["Ann_Lee", "b", "c", "d"])
    write("data/Pairs.txt", text)
    people = read()
    trial = make_trial(people, people.splits()["val"])
    assert list(people.for_training()) == ["c", "d"]
    assert [photo.path.stem[-1] for photo in trial.photos] == list("13211231")
    assert trial.groups in ([0] * 4 + [1] * 4, [1] * 4 + [0] * 4)


def test_lfws_own_pairs(shared):
    pairs = read_pairs(shared / "lfw/pairs.txt")
    kinds = Counter((pair.fold, len(set(pair.people))) for pair in pairs)
    assert kinds == {(fold, kind): 300 for fold in range(10) for kind in (1, 2)}


@pytest.mark.parametrize(
    "line",
    [
        f"Zoë B/1.jpg {POINTS}",
        f"C:\\faces\\Zoe\u0308 B\\1.JPG\t{POINTS}\r\n".replace(" ", "\t").replace("\tB", " B"),
        "\ufeffNAME_ID,P1X,P1Y\n" + '"Zoë B/1",' + POINTS.replace(" ", ","),
        "Zoë B/1.png;" + POINTS.replace(" ", ";").replace(".", ","),
        f"1\nlefteye_x lefteye_y\nZoë B/1.jpg 7 {POINTS}\nother/1.jpg{' -1' * 10}\nabsent/1.jpg {POINTS}",
    ],
)
def test_landmark_lists(line):
    for name in ("Zoë B/1.jpg", "other/1.jpg", "__MACOSX/other/1.jpg", "other/._1.jpg"):
        write(f"data/{name}", "")
    write("data/Landmarks.csv", line)
    [photo] = (people := read()).photos
    assert photo.person == "zoë b" and (photo.points - 0.5).ravel().tolist() == list(map(float, POINTS.split()))
    assert people.warnings[0] == f"Left out, as having no landmarks: 1 such as {Path('data/other/1.jpg')}."
    assert people.warnings[1:] == ["1 lines of landmarks name no photo in data."] * ("absent" in line)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("landmarks.txt", f"a/a_0001.jpg {POINTS}\na/a_0002.jpg 1 2", "landmarks.txt:2: expected a photo"),
        ("landmarks.txt", f"a/a_0001.jpg {POINTS.replace('8.5', 'nan')}", "landmarks.txt:1: expected a photo"),
        ("landmarks.txt", f"a/a_0001.jpg {POINTS} 11 12 13 14", "landmarks.txt:1: expected a photo"),
        ("landmarks.txt", "a/a_0001.jpg 107 147 124 103 139 107 111 143 157 161", "do not look like faces"),
        ("landmarks.txt", "a/a_0001.jpg 7 4 3 4 5 6 6 8 4 8", "do not look like faces"),
        ("pairs.txt", "a 1 2\na one b 2", "pairs.txt:2: expected `name 1 2`"),
        ("pairs.txt", "10 300\na 1 2", "has 1 pairs, but its first line says 10 folds of 600"),
        ("pairs.txt", "", "lists no pairs"),
        ("pairs.txt", "a 1 b 1", "has 1 besides those in"),
    ],
)
def test_bad_lists(name, text, message):
    folders("data", "abc")
    write(f"data/{name}", text)
    with pytest.raises(UserError, match=message):
        read().for_training()


def test_market_1501():
    files = {
        "bounding_box_train": ["0002_c1s1_000451_03.jpg", "0002_c2_f0046182.JPG", "Thumbs.db", "cover.jpg"],
        "query": ["0001_c1s1_001051_00.jpg"],
        "bounding_box_test": ["-1_c1s1_000401_03.jpg", "0000_c1s1_000151_01.jpg", "0001_c12s1_000301_00.jpg.jpg"],
        "gt_bbox": ["0001_c2s1_000301_00.jpg"],
    }
    for root in ("data/Market", "duke"):
        for name in (f"{folder}/{name}" for folder in files for name in files[folder]):
            write(f"{root}/{name}", f"{root}/{name}")
    people = read(reid=True)
    assert "cover.jpg" in people.warnings[0] and len(people.splits()["train"]) == 2
    marks = make_trial(people, people.splits()["val"]).marks
    np.testing.assert_array_equal(marks, [[0, 0, 1, 0], [1, 1, 12, 0], [2, 1, 1, 1]])
    assert list(read("data", "duke", reid=True).for_training()) == ["Market/2", "duke/2"]


def test_with_no_cameras_a_query_is_ignored_only_as_itself():
    folders("data", "ab", photos=2)
    marks = make_trial(people := read(reid=True), people.photos).marks
    assert marks[:, 3].tolist() == [1] * 4 + [0] * 4 and set(Counter(marks[:, 2]).values()) == {2}
