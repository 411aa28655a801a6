from pathlib import Path

import cv2
import numpy as np
import pytest
from support import probes
from support.file_cases import image_list
from support.layer_cases import Draw
from support.tools import assert_close, assert_same_results, command, net_of, write

from caffe_nets.cli.main import run
from caffe_nets.convert.sources import read_source
from caffe_nets.data import lmdb_records
from caffe_nets.data.images import encode_image, write_image
from caffe_nets.data.label_map import read_label_map
from caffe_nets.data.lmdb_records import Records, write_lmdb
from caffe_nets.errors import UserError
from caffe_nets.proto.blobs import read_blob


def make(*words):
    run("make-lmdb", list(map(str, words)))


def data_layer(source, kind="Data", extra=""):
    options = f'data_param {{ source: "{source}" batch_size: 5 backend: LMDB }}'
    return f'layer {{ name: "data" type: "{kind}" top: "data" top: "label" {options} {extra} }}'


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ([], []),
        (["--resize", "20x24"], ["-resize_width=20", "-resize_height=24"]),
        (["--gray"], ["-gray"]),
        (["--encoded"], []),
    ],
)
def test_records_and_mean_are_those_of_caffes_own_tools(bvlc, ours, theirs):
    source = image_list(Draw(0))
    command("make_lmdb.py", source, "--out", "ours", "--mean", "ours.mean", *ours)
    bvlc.run("convert_imageset", *theirs, "./", source, "theirs")
    bvlc.run("compute_image_mean", "theirs", "theirs.mean")
    read = [bvlc.call(probes.batches, write("net.prototxt", data_layer(name)), 1, 1) for name in ("ours", "theirs")]
    assert_same_results(*read)
    assert_close(read_blob("ours.mean"), read_blob("theirs.mean"))


def test_hdf5_files_from_class_folders_load_in_caffe(bvlc):
    for index, name in enumerate(["dog/a.png", "cat/b.PNG", "cat/._b.png", "dog/c.png"]):
        write_image(f"pets/{name}", np.full((4, 6, 3), index, np.uint8))
    make("pets", "--out", "h5", "--format", "hdf5", "--no-shuffle")
    layer = (
        'layer { type: "HDF5Data" top: "data" top: "label" hdf5_data_param { source: "h5/files.txt" batch_size: 3 } }'
    )
    read = bvlc.call(probes.batches, write("net.prototxt", layer), 1, 1)
    assert (read["0 data data"][:, 0, 0, 0].tolist(), read["0 label data"].tolist()) == ([1, 0, 3], [0, 1, 1])
    assert read_label_map("h5/labelmap.prototxt") == {"cat": 0, "dog": 1}


def voc(name="cat", corners=(10, 5, 30.5, 15), size=""):
    box = "".join(f"<{tag}>{value}</{tag}>" for tag, value in zip(("xmin", "ymin", "xmax", "ymax"), corners))
    part = f"<part><name>head</name><bndbox>{box}</bndbox></part>"
    return f"<annotation>{size}<object>{part}<name> {name} </name><difficult>1</difficult><bndbox>{box}</bndbox></object></annotation>"


def annotated(*annotations):
    for index, text in enumerate(annotations):
        write_image(f"photo {index}.jpg", np.zeros((20, 40, 3), np.uint8))
        write(f"boxes {index}.xml", text)
    return write("list.txt", "".join(f"photo {index}.jpg boxes {index}.xml\n" for index in range(len(annotations))))


def test_voc_boxes_come_out_of_annotated_data():
    make(annotated(voc("dog"), "<annotation/>", voc(corners=(50, 15, 20, -5))), "--out", "lmdb")
    labels = net_of(data_layer("lmdb", "AnnotatedData")).forward()["label"][0, 0]
    assert_close(labels[:2], [[0, 2, 0, 0.25, 0.25, 0.7625, 0.75, 1], [2, 1, 0, 0.5, 0, 1, 0.75, 1]])
    assert labels[:, 0].tolist() == [0, 2, 3]


def test_a_label_made_before_exif_rotation_lands_on_its_object():
    image = np.zeros((20, 40, 3), np.uint8)
    image[5:15, 10:30] = 255
    exif = b"Exif\0\0II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0"
    jpeg = encode_image(image, ".jpg")
    source = annotated(voc(size="<size><width>40</width><height>20</height></size>"), voc(corners=(5, 10, 15, 30)))
    for index in range(2):
        Path(f"photo {index}.jpg").write_bytes(jpeg[:2] + b"\xff\xe1" + (len(exif) + 2).to_bytes(2) + exif + jpeg[2:])
    assert cv2.imread("photo 0.jpg").shape == (40, 20, 3)
    make(source, "--out", "lmdb")
    for sample in map(Records.open("lmdb").sample, range(2)):
        left, top, right, bottom = sample.objects.boxes[0].round().astype(int)
        assert sample.image[top:bottom, left:right].mean() > 240


@pytest.mark.parametrize(
    ("annotation", "message"),
    [
        (voc("cta"), "'cta' in boxes 0.xml. Did you mean 'cat'"),
        (voc("sky"), "background"),
        (voc(corners="a123"), "<xmin>"),
        ("<a", "XML"),
    ],
)
def test_bad_annotations_leave_no_database(annotation, message):
    write("map.txt", 'item { name: "sky" label: 0 } item { name: "cat" label: 1 }')
    with pytest.raises(SystemExit, match=message):
        make(annotated(annotation), "--out", "lmdb", "--label-map", "map.txt")
    assert not list(Path().glob("*lmdb*"))


def test_the_map_grows_and_an_existing_or_unfinished_database_is_safe(monkeypatch):
    monkeypatch.setattr(lmdb_records, "FIRST_MAP_SIZE", 2**16)
    write_lmdb("lmdb", (("x", bytes(5000)) for _ in range(600)))
    assert len(Records.open("lmdb")) == 600
    with pytest.raises(UserError, match="already exists"):
        write_lmdb("lmdb", [])
    with pytest.raises(ZeroDivisionError):
        write_lmdb("other", (("x", bytes(1 // (300 - index))) for index in range(600)))
    assert [path.name for path in Path().iterdir()] == ["lmdb"]


def test_the_wrong_kind_of_database_is_named():
    make(annotated(voc()), "--out", "boxes")
    make(image_list(Draw(0), size=(90, 90)), "--out", "labels")
    write("level/CURRENT", "")
    write("cut/data.mdb", "")
    Path("cut/data.mdb").write_bytes(Path("labels/data.mdb").read_bytes()[:30000])
    for source, kind, message in [
        ("labels", "AnnotatedData", "classification LMDB"),
        ("boxes", "Data", "detection LMDB"),
        ("level", "Data", "LevelDB"),
        ("cut", "Data", "cut short"),
        ("absent", "Data", "no LMDB at absent"),
    ]:
        with pytest.raises(UserError, match=f"layer 'data'.*{message}"):
            net_of(data_layer(source, kind))


def test_a_folder_of_ccpd_names_is_read_as_boxes():
    command("make_data.py", "plate_detection", "--out", "plates", "--count", 4)
    assert read_source(Path("plates"), None, "train", None).has_boxes


def test_a_database_that_inherits_the_lock_file_of_an_open_one_is_read():
    for name in ("old", "new"):
        lmdb_records.write_lmdb(name, [(name, b"")])
    old = lmdb_records.Records.open("old")
    Path("old/lock.mdb").replace("new/lock.mdb")  # as when a deleted file's inode is used again
    assert (old.key(0), lmdb_records.Records.open("new").key(0)) == ("00000000_old", "00000000_new")
