"""Other people's prototxts, solvers and trained models."""

import gzip
import re
from pathlib import Path

import cv2
import h5py
import numpy as np
import pytest
from support import opencv4, probes
from support.bvlc import Refused
from support.tools import SHARED, assert_close, assert_same_results, command, write

import caffe
from caffe_nets.data.images import write_image
from caffe_nets.data.lmdb_records import annotated_datum, write_lmdb
from caffe_nets.data.sample import Objects
from caffe_nets.engine.graph import Graph
from caffe_nets.engine.schedule import Schedule
from caffe_nets.engine.update import check_settings
from caffe_nets.errors import UserError
from caffe_nets.layers.base import Context
from caffe_nets.proto import catalog, pb, text
from caffe_nets.proto.blobs import array_to_datum

FILES = sorted(str(path.relative_to(SHARED)) for path in SHARED.glob("prototxts/*/*")) or ["absent"]
# What the files that neither BVLC Caffe nor the SSD fork accepts are refused for.
FOREIGN = r"V0 format|WindowData is not|:\d+: (unknown (field|layer type|value) |field '\w+' is given twice)"


def stand_in_data(net, name):
    """Point the data layers at one made-up item of the size that the net was written for."""
    shape = (
        (3, 32, 32)
        if "cifar" in name
        else (2, 28, 28)
        if "siamese" in name
        else (1, 28, 28)
        if re.search("lenet_|mnist", name) and "google" not in name
        else (3, 320, 320)
    )
    datum = array_to_datum(np.zeros(shape, np.uint8), 0)
    write_lmdb("Data", [("", datum.SerializeToString())])
    write_lmdb("AnnotatedData", [("", annotated_datum(datum, Objects.of([1, 1, 9, 9])).SerializeToString())])
    write_image("image.png", np.zeros((320, 320, 3), np.uint8))
    with h5py.File("data.h5", "w") as file:
        file["data"], file["label"] = np.zeros((2, 4)), np.zeros(2)
    for layer in net.layer:
        if layer.HasField("transform_param"):
            layer.transform_param.ClearField("mean_file")
        if layer.type in ("Data", "AnnotatedData"):
            layer.data_param.MergeFrom(pb.DataParameter(source=layer.type, backend="LMDB", batch_size=2))
        elif layer.type == "ImageData":
            layer.image_data_param.MergeFrom(
                pb.ImageDataParameter(source=write("images.txt", "image.png 0\n"), batch_size=2)
            )
        elif layer.type == "HDF5Data":
            layer.hdf5_data_param.source = write("files.txt", "data.h5\n")
        elif layer.type == "DetectionEvaluate":
            layer.detection_evaluate_param.ClearField("name_size_file")


def load(path, phase):
    """The net with stand-in data and its graph, or None for a file that is no net or needs its own Python code."""
    content = path.read_text(errors="replace")
    if re.search(r"^\s*base_lr", content, re.MULTILINE):
        solver = text.read_solver(path)
        check_settings(solver, path.name)
        assert Schedule(solver, path.name).rate(0, float) > 0
        return None
    if re.match(r"\s*item\b", content):
        assert text.read(path, pb.LabelMap()).item
        return None
    net = text.read_net(path)
    rules = [rule for layer in net.layer for rule in layer.include]
    only = {rule.phase for rule in rules if rule.HasField("phase")}
    net.state.phase = phase = only.pop() if len(only) == 1 and net.layer[0].include else phase
    net.state.stage.extend(next((rule.stage for rule in rules if rule.stage), []))
    assert text.parse(text.to_text(net), pb.NetParameter(), "rewritten") == net
    if not Path("Data").exists():
        stand_in_data(net, path.name)
    return net, Graph(net, Context(phase), str(path))


@pytest.mark.parametrize("phase", [caffe.TEST, pytest.param(caffe.TRAIN, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", FILES)
def test_a_public_file_loads_or_names_what_is_foreign(shared, name, phase):
    try:
        loaded = load(shared / name, phase)
    except UserError as error:
        assert re.search(FOREIGN + "|cannot import" + r"|:\d+: " * ("template" in name), str(error))
        unknown = re.search(r"unknown (?:field|layer type) '(\w+)'", str(error))
        assert (
            not unknown
            or unknown[1] in (shared / name).read_text().split("\n")[int(re.search(r":(\d+):", str(error))[1]) - 1]
        )
    else:
        assert loaded is None or loaded[1].nodes


@pytest.mark.slow
@pytest.mark.parametrize("name", FILES)
def test_a_public_net_has_caffes_blob_names_and_shapes(bvlc, shared, name):
    try:
        loaded = load(shared / name, caffe.TEST)
    except UserError as error:
        if not re.search("V0 format|WindowData", str(error)):
            with pytest.raises(Refused):
                bvlc.call(probes.structure, shared / name, caffe.TEST)
        return
    if loaded and {layer.type for layer in loaded[0].layer} <= catalog.CAFFE_1_0:
        net, graph = loaded
        for layer in net.layer:  # filling large weights would be most of the time
            for options in (layer.convolution_param, layer.inner_product_param):
                if options.HasField("weight_filler"):
                    options.ClearField("weight_filler")
        reads_data = any("Data" in layer.type for layer in net.layer)
        theirs = bvlc.call(
            probes.structure, write("net.prototxt", net) if reads_data else shared / name, net.state.phase
        )
        assert [node.layer.name for node in graph.nodes] == theirs["layers"].tolist()
        ours = [f"{blob} {shape}" for blob, shape in graph.shapes.items() if not blob.startswith("(")]
        assert ours == [shape for shape in theirs["shapes"].tolist() if not shape.startswith("(")][: len(ours)]


def model(shared, pattern):
    [weights] = shared.glob(f"models/{pattern}.caffemodel")
    prototxt = weights.with_suffix(".prototxt")
    return str(prototxt if prototxt.exists() else weights.with_name("lenet.prototxt")), str(weights)


@pytest.mark.parametrize(
    ("pattern", "shape"),
    [
        ("lenet/*", (3, 1, 28, 28)),
        ("mobilefacenet/*", (2, 3, 112, 112)),
        ("mtcnn/det1", (1, 3, 57, 80)),
        ("mtcnn/det2", (5, 3, 24, 24)),
    ],
)
def test_a_public_model_matches_bvlc_caffe(bvlc, shared, pattern, shape):
    prototxt, weights = model(shared, pattern)
    np.savez("inputs.npz", **{text.read_net(prototxt).layer[0].top[0]: np.random.default_rng(0).uniform(-1, 1, shape)})
    assert_same_results(
        *(run(prototxt, weights, "inputs.npz") for run in (probes.infer, lambda *a: bvlc.call(probes.infer, *a)))
    )


@pytest.mark.parametrize(
    ("pattern", "photos", "mean", "scale"),
    [
        ("yufacedetectnet/*", "widerface/WIDER_val/images/*/*", 0, 1),
        ("rfb_320/*", "widerface/WIDER_val/images/*/*", 127, 1 / 128),
        ("plate_ssd/*", "ccpd/*.jpg", 115, 1 / 58),
    ],
)
def test_a_public_model_matches_opencv(shared, pattern, photos, mean, scale):
    prototxt, weights = model(shared, pattern)
    net, found = caffe.Net(prototxt, weights, caffe.TEST), 0
    # The SSD fork truncates the sizes of priors, and OpenCV does not.
    truncated = re.sub(r"(m(?:in|ax)_size: *\d+)\.\d+", r"\1", Path(prototxt).read_text())
    opencv_prototxt = write("opencv.prototxt", truncated)
    last_writers = {top: layer.name for layer in net.graph.layers for top in layer.param.top}
    for photo in sorted(shared.glob(photos))[:4]:
        data = cv2.dnn.blobFromImage(
            cv2.imread(photo), scale, net.blobs[net.inputs[0]].shape[:1:-1], (mean,) * 3, mean > 0
        )
        outputs = net.forward(**{net.inputs[0]: data})
        layers = [last_writers[name] for name in outputs]
        for ours, theirs in zip(outputs.values(), opencv4.run_caffe_net(opencv_prototxt, weights, data, layers)):
            if net.layers[-1].type == "DetectionOutput":  # OpenCV pads its rows
                ours, theirs = (rows[0, 0, rows[0, 0, :, 2] > 0.3] for rows in (ours, theirs))
            assert_close(ours, theirs)
            found += ours.size
    assert found


def test_the_public_yolo_matches_bvlc_caffe_with_deconvolution_for_upsample(bvlc, shared):
    prototxt, weights = model(shared, "yolov3_nano_voc/*")
    stock, ours = text.read_net(prototxt), caffe.Net(prototxt, weights, caffe.TEST)
    for layer in (layer for layer in stock.layer if layer.type == "Upsample"):
        channels = ours.blobs[layer.top[0]].channels
        doubling = {
            "num_output": channels,
            "group": channels,
            "kernel_size": [2],
            "stride": [2],
            "weight_filler": {"value": 1},
        }
        layer.MergeFrom(pb.LayerParameter(name="doubling", type="Deconvolution", convolution_param=doubling))
        layer.ClearField("upsample_param")
    data = cv2.dnn.blobFromImage(cv2.imread(shared / "darknet/dog.jpg"), 1 / 256, (320, 320), swapRB=True)
    np.savez("inputs.npz", **{ours.inputs[0]: data})
    theirs = bvlc.call(probes.infer, write("stock.prototxt", stock), weights, "inputs.npz")
    assert_same_results(ours.forward(**{ours.inputs[0]: data}), theirs)


def test_yufacedetectnets_own_training_net_learns_from_our_lmdb(shared, faces):
    command("make_lmdb.py", faces, "--out", "lmdb")
    net = text.read_net(shared / "models/yufacedetectnet/yufacedetectnet-open-v2.train.prototxt")
    net.layer[0].data_param.MergeFrom(pb.DataParameter(source="lmdb", batch_size=4))
    settings = 'base_lr: 0.0001 momentum: 0.9 lr_policy: "poly" power: 2 max_iter: 40 display: 10 average_loss: 10 random_seed: 1'
    solver = write("solver.prototxt", f'train_net: "{write("train.prototxt", net)}" {settings}')
    log = command("caffe", "train", "-solver", solver, "-weights", model(shared, "yufacedetectnet/*")[1]).stderr
    losses = [float(value) for value in re.findall(r", loss = (\S+)", log)]
    assert losses[-1] < 0.9 * losses[1]


@pytest.mark.parametrize("iterations", [500, pytest.param(None, marks=pytest.mark.slow)])
def test_bvlcs_lenet_solver_reaches_97_percent(shared, iterations):
    """On the last 2,000 test digits, having trained on the first 8,000. In full, only the paths change."""
    for kind, start, size in (("images-idx3", 16, 784), ("labels-idx1", 8, 1)):
        data = gzip.decompress((shared / f"mnist/t10k-{kind}-ubyte.gz").read_bytes())
        for split, first, count in (("train", 0, 8000), ("test", 8000, 2000)):
            header = data[:4] + count.to_bytes(4) + data[8:start]
            Path(f"{split}-{kind}-ubyte").write_bytes(header + data[start + first * size :][: count * size])
    for split in ("train", "test"):
        command("make_lmdb.py", f"{split}-images-idx3-ubyte", "--out", f"mnist_{split}_lmdb")
    for name in ("lenet_solver.prototxt", "lenet_train_test.prototxt"):
        [source] = shared.glob(f"prototxts/BVLC__caffe/{name}")
        write(
            name,
            source.read_text()
            .replace("examples/mnist/", "")
            .replace("max_iter: 10000", f"max_iter: {iterations or 10000}"),
        )
    log = command("caffe", "train", "--solver=lenet_solver.prototxt").stderr
    accuracy = float(re.findall(r"accuracy = (\S+)", log)[-1])
    print("accuracy", accuracy)
    assert accuracy >= (0.93 if iterations else 0.97)
