"""Files as people save them, through every reader, and weights that have lost their end."""

import io
import os
import shutil
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import data_sets
from support.data_sets import LAYOUTS, scene, xml
from support.solvers import small_solver
from support.tools import write

import caffe
from caffe_nets.checking import check_data
from caffe_nets.convert.import_darknet import import_darknet
from caffe_nets.convert.sources import read_source
from caffe_nets.data.copies import fingerprint, first_bytes
from caffe_nets.data.images import read_image
from caffe_nets.data.videos import Video, VideoWriter
from caffe_nets.errors import UserError
from caffe_nets.proto import pb
from caffe_nets.readers.detection.sets import read_split


def label_files():
    return [path for path in Path("set").rglob("*") if path.suffix in (".txt", ".csv", ".xml", ".json", ".yaml")]


def windows():
    for path in label_files():
        text = path.read_text()
        if path.suffix in (".txt", ".csv", ".json"):
            text = text.replace("/", "\\" * (1 + (path.suffix == ".json")))
        path.write_bytes(("\ufeff" + text + "\n").replace("\n", "\r\n\r\n").encode())


def macos():
    """As unpacked from its archives: with side files, and accents stored apart from their letters."""
    for path in sorted(Path("set").rglob("*"), reverse=True):
        write(path.with_name(f"._{path.name}"), "\0\5\26\7")
        write(path.with_name(".DS_Store"), "\0\0\0\1Bud1")
        if path.is_file():
            write("set/__MACOSX" / path.relative_to("set"), "\0\5\26\7")
        path.rename(path.with_name(unicodedata.normalize("NFD", path.name)))


@pytest.mark.parametrize("saved", [windows, macos])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_same_result_as_a_clean_set(layout, saved):
    layout()
    clean = check_data("set", LAYOUTS[layout][0]).result
    saved()
    assert check_data("set", LAYOUTS[layout][0]).result == clean


@pytest.mark.parametrize(
    ("mode", "kind"),
    [("L", "JPEG"), ("CMYK", "JPEG"), ("P", "PNG"), ("LA", "PNG"), ("RGBA", "PNG"), ("I;16", "PNG"), ("I;16", "TIFF"), ("CMYK", "TIFF"), ("P", "BMP"), ("RGB", "WEBP"), ("P", "GIF")],
)  # fmt: skip
def test_images_that_pillow_saves(mode, kind):
    """Whatever the suffix says."""
    picture = Image.fromarray(scene(0)[..., ::-1])
    wanted = picture.convert("L" if mode[0] in "LI" else mode)
    saved = Image.fromarray(np.asarray(wanted).astype(np.uint16) * 257) if mode == "I;16" else picture.convert(mode)
    saved.save(data := io.BytesIO(), kind, quality=98) if kind in ("JPEG", "WEBP") else saved.save(
        data := io.BytesIO(), kind
    )
    Path("a.jpg").write_bytes(data.getvalue())
    assert np.abs(read_image("a.jpg")[..., ::-1].astype(int) - wanted.convert("RGB")).mean() < 4


def test_voc_as_labelling_tools_write_it():
    part = "<part><name>head</name><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>2</xmax><ymax>2</ymax></bndbox></part>"
    text = xml((" cat\n", ["10.5", " 10 ", "4e1", 30]), size=(0, 0)).replace("<bndbox>", part + "<bndbox>")
    write(data_sets.voc(), text.replace("<size>", "<filename>old.jpg</filename><path>C:\\old.jpg</path><size>"))
    data = read_split(["set"], "train")
    assert (data.classes, data.entries[0].load().objects.boxes.tolist()) == (["cat", "dog"], [[10.5, 10, 40, 30]])
    write("set/train/a.xml", xml(("cat", [1, 1, "1e39", 5])))
    with pytest.raises(UserError, match=r"a\.xml: <xmax> must be a number"):
        read_split(["set"], "train")


def test_every_cut_of_an_xml_file_is_one_message():
    whole = Path(file := data_sets.voc()).read_text()
    for length in range(0, len(whole), 7):
        write(file, whole[:length])
        with pytest.raises(UserError, match=r"a\.xml is not valid XML"):
            read_split(["set"], "train")


def test_a_reversed_yolo_box_is_counted():
    write(data_sets.yolo(), "0 0.5 0.5 -0.25 0.5")
    data = read_split(["set"], "train")
    assert data.entries[0].load().objects.boxes.tolist() == [[24, 12, 40, 36]] and "reversed" in data.warnings[0]


@pytest.mark.parametrize(
    "layout", [data_sets.coco, data_sets.widerface, data_sets.crops, data_sets.mtfl, data_sets.face_table]
)
def test_a_listed_name_that_is_longer_than_any_path(layout):
    file = Path(layout())
    write(file, file.read_text().replace("a.JPG", "a" * 300 + ".JPG"))
    assert "label without image" in {problem.kind for problem in check_data("set").problems}


def test_every_cut_of_a_coco_file_that_names_an_image_is_refused():
    whole = Path(file := data_sets.coco()).read_text()
    for length in range(whole.index("train/"), len(whole), 5):
        write(file, whole[:length])
        with pytest.raises(UserError, match=r"train\.json:1: not valid JSON"):
            read_split(["set"], "train")


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        ("30, 20]", "30, 1e39]", "bad label"),
        ('"cat"', "null", "bad label"),
        ("[10, 10, 30", "[40, 10, -30", "reversed box"),
        ('"image_id": 1', '"image_id": 7', "label without image"),
    ],
)
def test_faults_in_a_coco_file(old, new, kind):
    file = Path(data_sets.coco())
    write(file, file.read_text().replace(old, new))
    assert {problem.kind for problem in check_data("set").problems} == {kind}


def test_a_class_number_of_thousands_of_digits():
    write("a.txt", "9" * 5000 + " 10 20 30 40")
    with pytest.raises(UserError, match=r"a\.txt:1: expected a class number"):
        read_source(Path(write("list.txt", "a.jpg a.txt")), None, "train", None)


def test_a_video_whose_name_is_not_utf_8():
    with VideoWriter(Path("a.avi")) as writer:
        writer.write(scene(0))
    name = os.fsdecode(b"caf\xe9.avi")
    shutil.move("a.avi", name)
    assert Video(Path(name)).clip(1, 1, 0)[0].shape == (48, 64, 3)


def test_the_keys_of_automatic_splits_do_not_change():
    Path("a").write_bytes(data := bytes(range(256)) * 99)
    assert first_bytes(Path("a"), 2**14) == data[: 2**14] + b"25344"
    assert fingerprint(Path("a")).hex()[:16] == "3b45b47b64b42f82"


def test_our_caffemodel_is_refused_when_it_is_cut_between_two_layers():
    """Protobuf takes such a file for a whole, smaller net."""
    (net := caffe.get_solver(small_solver()).net).save("whole")
    data = Path("whole").read_bytes()
    for layer in pb.NetParameter.FromString(data).layer:
        Path("cut").write_bytes(data[: data.index(own := layer.SerializeToString()) + len(own)])
        assert pb.NetParameter.FromString(Path("cut").read_bytes()).layer[-1] == layer
        with pytest.raises(UserError, match="cut is cut short"):
            net.copy_from("cut")


def test_another_programs_caffemodel_that_is_cut_between_two_layers(logged):
    (solver := caffe.get_solver(small_solver())).snapshot()
    whole = pb.NetParameter.FromString(Path("run_iter_0.caffemodel").read_bytes())
    assert whole.name == "small"
    for layers in (whole.layer[:5], [*whole.layer[:7], {"name": "a_out_a_out_0_split"}]):
        Path("run_iter_0.caffemodel").write_bytes(pb.NetParameter(layer=layers).SerializeToString())
        with pytest.raises(UserError, match="It is cut short, or from another net"):
            solver.restore("run_iter_0.solverstate")
        assert "Unless it is meant as a backbone, it is cut short" in logged[-1]


def test_a_renamed_head_is_no_cut_and_weights_that_are_nan_are_remarked_on(logged):
    net = caffe.get_solver(small_solver()).net
    net.params["conv"][0].data[0] = np.nan
    net.save("weights")
    write("net.prototxt", Path("net.prototxt").read_text().replace('name: "c"', 'name: "new"'))
    caffe.Net("net.prototxt", "weights", caffe.TEST)
    assert "NaN or infinite" in "".join(logged) and not any("cut short" in line for line in logged)


def test_a_cfg_value_that_is_left_empty_is_not_taken_for_the_default():
    write("a.cfg", "[net]\nwidth=8\nheight=8\n[convolutional]\nfilters=\n")
    with pytest.raises(UserError, match=r"a\.cfg:4: .* needs filters"):
        import_darknet("a.cfg", None, Path("out"))


def test_darknet_weights_that_are_cut_between_two_layers():
    head = "[convolutional]\nfilters=6\nactivation=linear\n[yolo]\nmask=0\nanchors=4,4\nclasses=1\n"
    write("a.cfg", f"[net]\nwidth=8\nheight=8\n[convolutional]\n{head}{head}")
    whole = np.array([0, 2, 0, 64, 0], "i4").tobytes() + np.ones(4 + 12 + 42, "f4").tobytes()
    for length in range(len(whole)):
        Path("a.weights").write_bytes(whole[:length])
        with pytest.raises(UserError, match=r"a\.weights.*cut short"):
            import_darknet("a.cfg", "a.weights", Path("out"))
