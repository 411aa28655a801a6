"""Seeded damage to every file that we parse. A reader gives its result or a UserError, and soon."""

import re
import signal
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from support import data_sets
from support.solvers import NET, small_solver
from support.tools import write

import caffe
from caffe_nets.checking import check_data
from caffe_nets.checking.kinds import KINDS
from caffe_nets.convert.import_darknet import import_darknet
from caffe_nets.convert.sources import read_source
from caffe_nets.data import jpeg
from caffe_nets.data.images import encode_image
from caffe_nets.data.label_map import read_label_map
from caffe_nets.data.lmdb_records import Records, annotated_datum, write_lmdb
from caffe_nets.data.read_options import ReadOptions
from caffe_nets.data.sample import Objects
from caffe_nets.errors import UserError
from caffe_nets.project import read_options
from caffe_nets.proto import text
from caffe_nets.proto.blobs import array_to_datum, decode, read_blob, to_blob
from caffe_nets.readers.detection.widerface_benchmark import read_predictions

NUMBERS = [b"0", b"-1", b"1e39", b"1e400", b"1e-320", b"nan", b"-inf", b"0.5", b"2147483648", b"99999", b"9" * 5000, "²".encode(), b"", b"3"]  # fmt: skip
MARKS = [bytes([byte]) for byte in b"\0\n\r\t ,;:\"'\\/#[]{}<>&*!-.=\xff\x80"]
MARKS += [b"../", b"x" * 300, b"null", b"[]", b"{}", b"!!int ", b"\xef\xbb\xbf", b"\\ud800", b"\\377"]
CFG = """[net]\nwidth=16\nheight=16\nchannels=3
[convolutional]\nbatch_normalize=1\nfilters=4\nsize=3\nstride=1\npad=1\nactivation=leaky
[maxpool]\nsize=2\nstride=2\n[upsample]\nstride=2\n[shortcut]\nfrom=-3\n[reorg]\nstride=2
[route]\nlayers=-1,1\ngroups=2\ngroup_id=1\n[convolutional]\nfilters=6\nsize=1\nactivation=linear
[yolo]\nmask=0\nanchors=10,14\nclasses=1\n"""


def mutated(data, rng):
    for _ in range(rng.integers(1, 4)):
        start = int(rng.integers(len(data) + 1))
        end, new = start, b""
        match int(rng.integers(8)):
            case 0:
                end, new = start + 1, rng.bytes(1)
            case 1:
                end = len(data) if rng.random() < 0.3 else start + int(rng.integers(1, 12))
            case 2:
                new = MARKS[rng.integers(len(MARKS))]
            case 3:
                new = data[(at := rng.integers(len(data) + 1)) : at + rng.integers(60)]
            case way:  # in place of a whole line, word or number, which leaves the syntax alone
                pattern = {4: rb"[^\n]+\n", 5: rb'"[^"\n]*"|\w+'}.get(way, rb"[0-9.]+")
                if found := list(re.finditer(pattern, data)):
                    choices = NUMBERS if way > 5 else [*MARKS[-9:], b"", *(match[0] for match in found[:20])]
                    (start, end), new = found[rng.integers(len(found))].span(), choices[rng.integers(len(choices))]
        data = data[:start] + new + data[end:]
    return data


def data_set(layout):
    """What training refuses, the check must report; and the boxes that it accepts are numbers."""
    net = data_sets.LAYOUTS[layout][0]

    def read(_):
        try:
            KINDS[net].read((Path("set"),), ReadOptions())
            refused = False
        except UserError:
            refused = True
        report = check_data("set", net)
        assert report.errors or not refused
        assert "nan" not in repr(report.box_sizes) and report.describe()
        if report.errors:
            raise UserError("refused")

    return layout(), read


def binary(name, data):
    Path(name).write_bytes(data)
    return name


def weights():
    solver = caffe.get_solver(small_solver())
    solver.net.save("weights")
    return "weights", solver.net.copy_from


def solver_state():
    (solver := caffe.get_solver(small_solver())).snapshot()
    return "run_iter_0.solverstate", solver.restore


def darknet(which):
    write("net.cfg", CFG)
    binary("net.weights", np.array([0, 2, 0, 0, 0], "i4").tobytes() + np.ones(16 + 108 + 6 + 60, "f4").tobytes())

    def read(_):
        import_darknet("net.cfg", "net.weights" if which == "weights" else None, Path("out"), force=True)

    return f"net.{which}", read


def record():
    """One record's bytes, as any of the layers would read them."""
    message = annotated_datum(array_to_datum(np.ones((3, 2, 2), np.uint8)), Objects.of([0, 0, 1, 1]))
    write_lmdb("db", [("a", message.SerializeToString())])
    records = Records.open("db")

    def read(file):
        records._parse = lambda index, message: decode(Path(file).read_bytes(), message, file, "record")
        with suppress(UserError):
            records.labelled_image(0)
        assert records.colour_image(0).shape[2] == 3 and np.isfinite(records.sample(0).objects.boxes).all()

    return binary("record", message.SerializeToString()), read


def jpeg_header():
    exif = b"\xff\xe1\0\x22Exif\0\0II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06" + bytes(7)
    data = encode_image(data_sets.scene(0, (8, 8)), ".jpg")

    def read(file):
        data = Path(file).read_bytes()
        if jpeg.is_cut_short(data) | jpeg.has_damaged_exif(data) | (jpeg.upright_size(data) is None):
            raise UserError("refused")

    return binary("a.jpg", data[:2] + exif + data[2:]), read


def listed(content):
    write("a.txt", "1 10 20 30 40\n")
    return write("list.txt", content), lambda file: read_source(Path(file), None, "train", None)


def annotation_lines():
    file, read = listed("a.jpg a.txt\n")
    return "a.txt", lambda _: read(file)


OLD_NET = """input: "x" input_dim: 1 input_dim: 3 input_dim: 4 input_dim: 4
layers { name: "a" type: CONVOLUTION bottom: "x" top: "a" blobs_lr: 1 param: "w" blob_share_mode: STRICT }
layers { type: DATA data_param { scale: 0.5 crop_size: 3 } }\n"""
BRIDGED = """layer { type: "Bridge" python_param { layer: "Reorg" param_str: "reorg_param { stride: 2 }" } }\n"""
TARGETS = {layout.__name__: partial(data_set, layout) for layout in data_sets.LAYOUTS} | {
    "net": lambda: (write("net", NET[:500].rpartition("\nlayer")[0] + BRIDGED), text.read_net),
    "old net": lambda: (write("net", OLD_NET), text.read_net),
    "solver": lambda: (write("solver", 'net: "a"\nbase_lr: 0.1\nsolver_type: ADAM\nstepvalue: [1, 2]\n'), text.read_solver),
    "label map": lambda: (write("map", 'item { name: "a" label: 1 }\nitem { name: "b" label: 2 }\n'), read_label_map),
    "options": lambda: (write("a.yaml", "format: 1\noptions:\n  size: &a [32, 32]\n  b: *a\n  c: 2001-01-01\n"), read_options),
    "predictions": lambda: (write("found/0--A/a.txt", "a\n2\n1 2 3 4 0.5\n5 6 7 8 0.25\n"), lambda _: read_predictions("found")),
    "image list": partial(listed, "a.jpg 1\nb c.jpg 2\n"),
    "annotated list": partial(listed, "a.jpg a.txt\nb.jpg a.txt\n"),
    "annotation lines": annotation_lines,
    "binaryproto": lambda: (binary("mean", to_blob(np.ones((1, 1, 1, 2))).SerializeToString()), read_blob),
    "caffemodel": weights,
    "solver state": solver_state,
    "cfg": partial(darknet, "cfg"),
    "darknet weights": partial(darknet, "weights"),
    "lmdb record": record,
    "jpeg header": jpeg_header,
}  # fmt: skip


def hung(*_):
    pytest.fail("no answer within 5 s of CPU time")


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seeds", [range(8), pytest.param(range(8, 300), marks=pytest.mark.slow)], ids=["few", "many"])
@pytest.mark.parametrize("name", TARGETS)
def test_damage_gives_a_result_or_a_message(name, seeds):
    file, read = TARGETS[name]()
    read(file)
    whole, refused, before = Path(file).read_bytes(), 0, signal.signal(signal.SIGVTALRM, hung)
    for seed in seeds:
        Path(file).write_bytes(data := mutated(whole, np.random.default_rng(seed)))
        signal.setitimer(signal.ITIMER_VIRTUAL, 5)
        try:
            read(file)
        except UserError:
            refused += 1
        except BaseException as error:
            error.add_note(f"seed {seed}: " + repr(re.sub(rb"(.)\1{20,}", rb"\1...", data)[:700]))
            raise
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    signal.signal(signal.SIGVTALRM, before)
    assert len(seeds) < 100 or 0 < refused < len(seeds), "the damage should be of both kinds"
