"""Small files that declare or expand to huge things are refused at once, with little memory to spare."""

import json
import resource
import struct
import time
import zlib
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np
import psutil
import pytest
from support import data_sets
from support.recipes import tiny_net
from support.solvers import small_solver
from support.tools import REPOSITORY, input_layer, net_of, write

import caffe
from caffe_nets import limits
from caffe_nets.convert.import_darknet import import_darknet
from caffe_nets.data.images import BadImageError, encode_image, read_image, write_image
from caffe_nets.data.lmdb_records import Records, annotated_datum, write_lmdb
from caffe_nets.data.sample import Objects
from caffe_nets.data.videos import Video, VideoWriter
from caffe_nets.engine.state_files import read_state
from caffe_nets.engine.weight_files import read_weights
from caffe_nets.errors import UserError
from caffe_nets.evaluation.detector import Detector
from caffe_nets.proto import pb, text
from caffe_nets.readers.detection.sets import read_split
from caffe_nets.yaml_files import read_yaml

SPARE = 400 * 2**20
TOO_MANY = limits.MAX_BOXES + 1


@contextmanager
def refused(message, kind=UserError):
    before, start = resource.getrlimit(resource.RLIMIT_AS), time.thread_time()
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + SPARE, before[1]))
    try:
        with pytest.raises(kind, match=message) as caught:
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)
    assert time.thread_time() - start < 3 and len(str(caught.value)) < 2000


def jpeg_declaring(data, side):
    at = data.index(b"\xff\xc0") + 5
    return data[:at] + struct.pack(">HH", side, side) + data[at + 4 :]


def declaring(suffix, side):
    """An image of 17 x 17 whose header says otherwise."""
    data = encode_image(np.zeros((17, 17, 3), np.uint8), suffix)
    if suffix == ".png":
        header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
        return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]
    if suffix == ".tif":
        for tag in (256, 257):
            data = data.replace(struct.pack("<HHIH", tag, 3, 1, 17), struct.pack("<HHIH", tag, 3, 1, side))
        return data
    if suffix == ".bmp":
        return data[:18] + struct.pack("<ii", side, side) + data[26:]
    return jpeg_declaring(data, side) if suffix == ".jpg" else data.replace(b"17 17", b"%d %d" % (side, side))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".bmp", ".ppm", ".tif"])
def test_a_small_file_that_declares_a_huge_image(suffix):
    Path("image").write_bytes(declaring(suffix, 17))
    assert read_image("image").shape == (17, 17, 3)
    Path("image").write_bytes(declaring(suffix, 30_000))
    with refused("image is 30,000 x 30,000, which is over the limit", BadImageError):
        read_image("image")


def test_a_size_that_would_enlarge_an_image_past_the_limit():
    files = tiny_net("centernet_face").files
    caffe.Net(str(files.deploy), caffe.TEST).save("start.caffemodel")
    detector = Detector(files, "start.caffemodel")
    with refused("long side of 50,000"):
        detector.detect(data_sets.scene(0), 50_000)


def test_a_video_of_huge_frames():
    with VideoWriter(Path("a.avi")) as writer:
        writer.write(np.zeros((16, 16, 3), np.uint8))
    data = jpeg_declaring(Path("a.avi").read_bytes(), 8200)
    Path("a.avi").write_bytes(data.replace(struct.pack("<II", 16, 16), struct.pack("<II", 8200, 8200)))
    with refused("a.avi is 8,200 x 8,200, which is over the limit"):
        Video(Path("a.avi")).clip(4, 1, 0)


CROWDED_COCO = {"images": [{"id": 0, "file_name": "train/a.JPG"}], "categories": [{"id": 1, "name": "cat"}]}
CROWDED_COCO["annotations"] = [{"image_id": 0, "category_id": 1, "bbox": [1, 1, 5, 5]}] * TOO_MANY


@pytest.mark.parametrize(
    ("layout", "content"),
    [
        (data_sets.voc, lambda: data_sets.xml(*[("cat", [1, 1, 5, 5])] * TOO_MANY)),
        (data_sets.yolo, lambda: "0 .5 .5 .1 .1\n" * TOO_MANY),
        (data_sets.coco, lambda: json.dumps(CROWDED_COCO)),
        (data_sets.widerface, lambda: f"0--A/a.JPG\n{TOO_MANY}\n" + "1 1 5 5\n" * TOO_MANY),
        (data_sets.quads, lambda: "1,1,5,1,5,5,1,5,a\n" * TOO_MANY),
    ],
    ids=["voc", "yolo", "coco", "widerface", "quads"],
)
def test_too_many_boxes(layout, content):
    write(layout(), content())
    with refused("has 50,001 boxes, which is over the limit"):
        read_split(["set"], "train")


def test_lmdb_records():
    huge = pb.Datum(channels=3, height=2**30, width=2**30, data=b"abc")
    encoded = pb.Datum(data=declaring(".png", 30_000), encoded=True)
    crowded = pb.AnnotatedDatum(datum=huge, annotation_group=[{"annotation": [{}] * TOO_MANY}])
    write_lmdb("db", [(name, x.SerializeToString()) for name, x in zip("abc", (huge, encoded, crowded))])
    records = Records.open("db")
    for index, message in enumerate(["_a of db: .* holds 3 values", "_b of db is 30,000 x 30,000"]):
        with refused(message):
            records.labelled_image(index)
    with refused("_c of db has 50,001 boxes"):
        records.objects(2)


def test_an_lmdb_box_that_is_not_a_number():
    record = annotated_datum(pb.Datum(width=2, height=2), Objects.of([0, 0, np.nan, 1]))
    write_lmdb("db", [("a", record.SerializeToString())])
    with refused("_a of db has a box whose corners are not fractions"):
        Records.open("db").objects(0)


LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("entities", [f'<!ENTITY e0 "ha">{LAUGHS}', '<!ENTITY e10 SYSTEM "classes.txt">'], ids=range(2))
def test_xml_entities(entities, encoding):
    Path(data_sets.voc()).write_text(f"<!DOCTYPE a [{entities}]><annotation>&e10;</annotation>", encoding)
    with refused("a.xml defines XML entities"):
        read_split(["set"], "train")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xml", lambda: "<annotation>" + "<a>" * 100_000, "not valid XML"),
        ("a.xml", lambda: " " * (limits.MAX_ANNOTATION_BYTES + 1), "over the limit"),
        ("a.json", lambda: '{"annotations": ' + "[" * 10**6, "not a COCO file"),
    ],
    ids=range(3),
)
def test_deep_or_huge_labels(name, content, message):
    write_image("set/a.jpg", data_sets.scene(0))
    write(f"set/{name}", content())
    with refused(message):
        read_split(["set"], "train")


def doubling(first, step):
    return f"a0: &a0 {first}\n" + "".join(f"a{n + 1}: &a{n + 1} {step.replace('N', str(n))}\n" for n in range(40))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (doubling("[" + "x" * 99 + "]", "[*aN, *aN]"), "aliases expand"),
        (doubling("{k: " + "x" * 99 + "}", "{<<: [*aN, *aN]}"), "aliases expand"),
        ("a: &a [*a]", "nested more deeply"),
        ("[" * 102 + "]" * 102, "nested more deeply"),
        ("- " * 100_000, "nested more deeply"),
        ("#" * (limits.MAX_YAML_BYTES + 1), "over the limit"),
        ("a: !!bool maybe", "not valid YAML"),
        ("a: !!python/object/apply:os.getcwd []", "not valid YAML"),
    ],
    ids=["lists", "merges", "cycle", "deep", "deeper", "huge", "tag", "python"],
)
def test_yaml(content, message):
    write("a.yaml", content)
    with refused(message):
        read_yaml("a.yaml")


def test_yaml_may_have_ordinary_aliases():
    assert read_yaml(write("a.yaml", "a: &a {x: [1, 2]}\nb: {<<: *a, y: 3}")) == {"a": {"x": [1, 2]}, "b": {"x": [1, 2], "y": 3}}  # fmt: skip


def test_no_prototxt_can_nest_more_deeply_than_the_schema():
    def depth(message):
        return 1 + max((depth(field.message_type) for field in message.fields if field.message_type), default=0)

    assert depth(pb.SolverParameter.DESCRIPTOR) < 10
    write("net", "layer {" * 10**6)
    with refused("net:1: unknown field 'layer'"):
        text.read_net("net")


@pytest.mark.parametrize(
    "layers",
    [
        input_layer(x=[10**6] * 3),
        input_layer(x=[1] * 33),
        input_layer(x=[1, 10**5]) + 'layer { type: "InnerProduct" bottom: "x" top: "y" inner_product_param { num_output: 100000 } }',
        input_layer(x=[1, 10**5]) + 'layer { type: "Tile" bottom: "x" top: "y" tile_param { tiles: 100000 } }',
    ],
    ids=["input", "axes", "weights", "top"],
)  # fmt: skip
def test_shapes_in_a_prototxt(layers):
    net_of(input_layer(x=[1]))
    with refused("over the limit|not a possible shape"):
        net_of(layers)


@pytest.mark.parametrize("dims", [[2**40], [0, 2**62, 2**62], [2**62] * 10**5, [-1, 0]], ids=range(4))
def test_shapes_in_a_caffemodel_or_a_solver_state(dims):
    blob = {"shape": {"dim": dims}}
    Path("weights").write_bytes(pb.NetParameter(layer=[{"name": "a", "blobs": [blob]}]).SerializeToString())
    Path("state").write_bytes(pb.SolverState(iter=1, history=[blob]).SerializeToString())
    for read, file in ((read_weights, "weights"), (read_state, "state")):
        with refused(f"{file}: a blob"):
            read(file)


@pytest.mark.parametrize("name", ["data/a/0", "history/0", "iter", "caffe_nets", "learned_net", "rows"])
def test_hdf5_arrays_that_were_never_written(name):
    with h5py.File("a.h5", "w") as file:
        file.create_dataset(name, (2**15, 2**15), "f4", chunks=(64, 64))
        file.require_group("history")
        file.update({other: [0] for other in ("iter", "current_step") if other != name})
    layer = 'layer { type: "HDF5Data" top: "rows" hdf5_data_param { source: "list" batch_size: 1 } }'
    write("list", "a.h5")
    read = {"data/a/0": read_weights, "rows": lambda _: net_of(layer)}.get(name, read_state)
    with refused("declares 4,294,967,296 bytes and stores 0"):
        read("a.h5")


def test_hdf5_may_be_compressed_as_far_as_gzip_goes():
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("data/a/0", data=np.zeros(2**21, "f4"), chunks=(2**21,), compression=9)
    assert read_weights("a.h5")[0][1][0].shape == (2**21,)


@pytest.mark.parametrize(
    "layers",
    [
        "[convolutional]\nfilters=2000000000",
        "[convolutional]\nfilters=100000\nsize=999\npad=1",
        "[upsample]\nstride=100000",
        "[upsample]\nstride=32\n" * 9,
        "[dropout]\n" + "[route]\nlayers=-1,-1\n" * 60,
        "[dropout]\n[route]\nlayers=-1\ngroups=100000",
        "[reorg]\nstride=1000",
        "[dropout]\n" * 5001,
        "#" * limits.MAX_CFG_BYTES,
    ],
    ids=range(9),
)
def test_sizes_in_a_darknet_cfg(layers):
    write("a.cfg", f"[net]\nwidth=8\nheight=8\n{layers}")
    with refused("a.cfg.*(over the limit|1 to 5,000 layers)"):
        import_darknet("a.cfg", None, Path("out"))


@pytest.mark.parametrize(
    ("kind", "step"), [("HDF5", 997), ("BINARYPROTO", 11), pytest.param("BINARYPROTO", 1, marks=pytest.mark.slow)]
)
def test_no_cut_of_a_snapshot_resumes(kind, step):
    (solver := caffe.get_solver(small_solver(f"snapshot_format: {kind}"))).snapshot()
    weights, state = map(Path, solver.snapshots.paths(0))
    for file in (weights, state):
        whole = file.read_bytes()
        for length in range(0, len(whole), step):
            file.write_bytes(whole[:length])
            with pytest.raises(UserError, match=file.name):
                solver.restore(state)
                pytest.fail(f"{length} of {len(whole)} bytes of {file} were accepted")
        file.write_bytes(whole)


def test_the_manual_states_every_limit():
    page = (REPOSITORY / "docs/your-data.md").read_text().partition("## Limits")[2]
    for name, value in vars(limits).items():
        if name.startswith("MAX_"):
            assert f"{value:,}" in page or f"{value / 2**20:g} MB" in page, name
