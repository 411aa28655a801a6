"""Reading labelled faces, and keeping their labels right in a turned or mirrored picture."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.tools import write

from caffe_nets.augment.face_frames import MIRROR, aligned_frame, given_frame
from caffe_nets.augment.warp import jitter, moved
from caffe_nets.data.face_labels import ANGLES, CAMERA, HEAD, POINTS, head_rotation, labels_of, moved_labels
from caffe_nets.data.held_out import read_apart, read_one_split, read_to_score
from caffe_nets.errors import UserError
from caffe_nets.proto import pb
from caffe_nets.readers.people.attribute_lists import read_faces
from caffe_nets.synthetic.heads import FEATURES

COORDINATES = ",".join(f"{point}_{axis}" for point in POINTS for axis in "xy")
LINE = "10.5 30.5 20.5 12.5 28.5 11.5 12.5 20.5 30.5 31.5 2 1 1 4"


def images(*names):
    """The reader opens none, but tells copies by their bytes."""
    for name in names:
        write(Path("set", name), name)


def faces_of(text, name="labels.csv"):
    images("a.jpg", "b.jpg")
    write(f"set/{name}", text)
    return read_faces(Path("set"))[0]


def angles_of(labels):
    return np.array([labels[name] for name in ANGLES])


def seen(angles, roll_axis):
    """By SciPy, whose upper-case axes turn with the head."""
    yaw, pitch, roll = angles
    order, turns = ("ZYX", [roll, yaw, -pitch]) if roll_axis == CAMERA else ("XYZ", [-pitch, yaw, roll])
    return Rotation.from_euler(order, turns, degrees=True).apply(FEATURES)[:, :2]


@pytest.mark.parametrize("roll_axis", [CAMERA, HEAD])
def test_the_moved_angles_are_those_of_the_head_that_the_moved_picture_shows(roll_axis):
    rng = np.random.default_rng(0)
    for trial in range(100):
        angles = rng.uniform(-1, 1, 3) * (85, 60, 180)
        labels = labels_of(landmarks=seen(angles, roll_axis), pose=1, gender=1, **dict(zip(ANGLES, angles)))
        np.testing.assert_allclose(
            (FEATURES @ head_rotation(angles, roll_axis).T)[:, :2], labels["landmarks"], atol=1e-9
        )
        matrix = jitter((1, 1), pb.JitterParameter(rotation=180, zoom=1, shift=0.3), rng)
        matrix = (matrix, MIRROR @ matrix, matrix @ MIRROR)[trial % 3]
        after = moved_labels(labels, matrix, roll_axis)
        expected = seen(angles_of(after), roll_axis) * np.hypot(*matrix[0, :2]) + matrix[:2, 2]
        np.testing.assert_allclose(after["landmarks"], expected, atol=1e-4)
        assert (after["pose"], after["gender"]) == (3 if trial % 3 else 1, 1)
        back = moved_labels(after, np.linalg.inv(matrix), roll_axis)
        np.testing.assert_allclose(angles_of(back), angles, atol=1e-2)


@pytest.mark.parametrize("roll_axis", [CAMERA, HEAD])
def test_the_signs_of_the_angles(roll_axis):
    nose, right = np.array([0, 0, -1]), np.array([1, 0, 0])
    assert (head_rotation([30, 0, 0], roll_axis) @ nose)[0] == pytest.approx(-0.5)
    assert (head_rotation([0, 30, 0], roll_axis) @ nose)[1] == pytest.approx(-0.5)
    assert (head_rotation([0, 0, 30], roll_axis) @ right)[1] == pytest.approx(0.5)
    mirrored = moved_labels(labels_of(yaw=10, pitch=20, roll=30), MIRROR, roll_axis)
    np.testing.assert_allclose(angles_of(mirrored), [-10, 20, -30])


def test_a_missing_label_stays_missing_and_spoils_only_what_depends_on_it():
    turn = MIRROR @ np.vstack([cv2.getRotationMatrix2D((0, 0), 20, 1), (0, 0, 1)])
    points = np.ones((5, 2))
    points[0] = np.nan
    after = moved_labels(labels := labels_of(landmarks=points, yaw=10), turn, CAMERA)
    assert np.isnan(after["landmarks"]).any(1).tolist() == [False, True, False, False, False]
    np.testing.assert_allclose([*angles_of(after), after["pose"]], [-10, np.nan, np.nan, np.nan])
    assert np.isnan(angles_of(moved_labels(labels, turn, HEAD))).all()


def test_frames():
    wide = np.zeros((50, 100, 3))
    np.testing.assert_allclose(moved(np.array([[0, 0], [100, 50]]), given_frame(wide, None)), [[0, 0.25], [1, 0.75]])
    np.testing.assert_allclose(moved(np.array([20, 30]), given_frame(wide, np.array([10, 10, 30, 50]))), [0.5, 0.5])
    upright, tilted = 40 * seen([0, 0, 0], CAMERA), 90 * seen([0, 0, 130], CAMERA) + 17
    framed = moved(upright, aligned_frame(upright))
    np.testing.assert_allclose(moved(tilted, aligned_frame(tilted)), framed, atol=1e-9)
    np.testing.assert_allclose(framed[1] - framed[0], [1 / 3, 0], atol=1e-9)
    assert np.isfinite(np.linalg.inv(aligned_frame(np.zeros((5, 2))))).all()


def test_mtfl_as_distributed(shared):
    splits, _ = read_apart([shared / "mtfl"], read_faces)
    assert (len(splits["train"]), len(splits["val"])) == (16, 8)
    assert {face.file.parent.name for face in splits["val"]} == {"AFLW"}
    # The pose classes run from the picture's left to its right, which mirroring relies on.
    points, poses = (
        np.array([face.labels[name] for face in splits["train"] + splits["val"]]) for name in ("landmarks", "pose")
    )
    noses = [moved(own[2], aligned_frame(own))[0] for own in points]
    assert np.corrcoef(noses, poses)[0, 1] > 0.7


def test_an_mtfl_list_as_windows_saves_it():
    images("my photos/é 1.JPG", "my photos/2.jpg")
    write("set/readme.txt", "#image path #x1...x5,y1..y5\n")
    write("set/training.txt", f"\ufeffmy photos\\é 1.JPG {LINE}\r\n\r\n my photos\\2.jpg {'0 ' * 10}-1 1 2 0\r\n ")
    (first, second), warnings = read_faces(Path("set"))
    assert (first.file, first.split, warnings.messages) == (Path("set/my photos/é 1.JPG"), "train", [])
    assert first.labels["landmarks"].tolist() == [[10, 11], [30, 12], [20, 20], [12, 30], [28, 31]]
    assert [first.labels[name] for name in ("gender", "glasses", "pose")] == [1, 1, 3]
    assert [name for name, value in second.labels.items() if np.isfinite(value).any()] == ["glasses"]


@pytest.mark.parametrize(
    "text",
    [
        "image,gender,glasses,pose,yaw\na.jpg,female,yes,left_profile,-12.5\nb.jpg,,,,\n",
        '\ufeffFile Name, GENDER, Glasses, Pose, Yaw\r\n"a.jpg", F, TRUE, Left Profile, \u221212.5\r\n\r\nb.jpg,NA,nan,-1\r\n',
        "My faces;;;;\nimage;gender;glasses;pose;yaw\n;;;;\na.jpg;Female;1;1;-12,5\nb.jpg;;;;\n",
        "yaw\tpose\tglasses\tgender\tpath\n-1.25e1\t1.0\t1.0\tf\tC:\\me\\set\\a.jpg\n\t\t\t\t.\\b.jpg",
    ],
)
def test_a_csv_file_as_people_save_it(text):
    first, second = faces_of(text)
    assert [first.labels[name] for name in ("gender", "glasses", "pose", "yaw")] == [1, 1, 0, -12.5]
    assert (first.file, second.file, first.box) == (Path("set/a.jpg"), Path("set/b.jpg"), None)
    assert all(np.isnan(value).all() for value in second.labels.values())


def test_boxes_and_single_missing_points():
    [face] = faces_of(f"image,face_x,face_y,face_width,face_height,{COORDINATES}\na.jpg,1,2,30,40,5,6,20,6,,,-1,-1,9,")
    assert face.box.tolist() == [1, 2, 31, 42]
    np.testing.assert_equal(face.labels["landmarks"], [[5, 6], [20, 6], *[[np.nan] * 2] * 3])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("image,gender\na.jpg,1", r"labels.csv:2: gender is male, female or empty, not '1'"),
        ("image,glasses\na.jpg,2", "glasses is no, yes"),
        ("image,yaw\na.jpg,1\n\nb.jpg,left", "labels.csv:4: yaw must be a number"),
        ("image,yaw\na.jpg,inf", "yaw must be a number"),
        ("image,yaw\na.jpg,1,5", "more cells"),
        ("image,yaw,Yaw\na.jpg,1,5", "two columns give 'yaw'"),
        ("image,nose_x,nose_y\na.jpg,1,5", "add the columns left_eye_x"),
        ("image,face_x,face_y,face_width,face_height\na.jpg,1,1,0,5", "box needs"),
        ("image,split\na.jpg,spare", "split is train"),
        ("image,yaw\n,1", "names no image"),
        ("picture,yaw\na.jpg,1", "no column named 'image'"),
        ("image,yaw\nc.jpg,1", "1 of the 1 listed images are absent: c.jpg"),
        (f"image,{COORDINATES}\na.jpg{',0.5' * 10}", "fractions"),
        (f"image,{COORDINATES}" + f"\na.jpg,30{',10' * 9}" * 3, "swap the columns"),
        (f"a.jpg {LINE}\nb.jpg 1 2", "training.txt:2: expected"),
        (f"a.jpg {LINE} 1", "training.txt:1: expected"),
        (f"a.jpg {LINE[:-1]}6", "pose is 1 to 5"),
    ],
)
def test_bad_labels_are_refused(text, message):
    with pytest.raises(UserError, match=message):
        faces_of(text, "training.txt" if text.startswith("a.jpg") else "labels.csv")


def test_doubtful_labels_are_remarked_on():
    images("train/1.jpg", "train/2.jpg")
    write("set/all.csv", "image,yaw,glases\n" + "train/1.jpg,0.5,\n" * 10 + "val/2.jpg,1,\n")
    faces, warnings = read_faces(Path("set"))
    assert [face.split for face in faces] == ["train"] * 10
    for words in ("Did you mean 'glasses'", "radians", "1 of the 11 listed images are absent: val/2.jpg"):
        assert words in " ".join(warnings.messages)


def test_no_person_or_file_is_on_both_sides():
    images(*(f"{n}.jpg" for n in range(90)))
    write("set/all.csv", "image,person,yaw\n" + "".join(f"{n}.jpg,p{n // 3},9\n" for n in range(90)))
    splits, _ = read_apart(["set"], read_faces)
    assert {face.group for face in splits["train"]}.isdisjoint(face.group for face in splits["val"])
    assert len(splits["train"]) + len(splits["val"]) == 90 and 6 <= len(splits["val"]) <= 36
    assert len(read_to_score(["set"], read_faces, None, ["absent"])[0]) == 90

    write("set/copy.jpg", "0.jpg")
    write("set/all.csv", "image,person,split\n0.jpg,,val\n1.jpg,ann,test\ncopy.jpg,,train\n2.jpg,ann,\n3.jpg,,train")
    kept, warnings = read_one_split(["set"], read_faces, "train")
    assert [face.file.name for face in kept] == ["3.jpg"] and "2 such as set/copy.jpg" in warnings[0]
