import json
import re
from pathlib import Path

import cv2
import numpy as np
import pytest
from support import opencv4, probes
from support.tools import assert_close, assert_same_results, command, write

import caffe
from caffe_nets.builders import make_net
from caffe_nets.convert.darknet import Translation
from caffe_nets.convert.darknet_files import read_cfg
from caffe_nets.convert.import_darknet import import_darknet
from caffe_nets.engine.graph import Graph
from caffe_nets.engine.solver import Solver
from caffe_nets.errors import UserError
from caffe_nets.layers.base import Context
from caffe_nets.proto import catalog
from caffe_nets.proto.text import read_net


def resized(cfg, width, height):
    return write(
        "net.cfg", re.sub(r"height=\d+", f"height={height}", re.sub(r"width=\d+", f"width={width}", cfg.read_text()))
    )


def random_weights(cfg, convolutions=None, old_header=False):
    """Of sizes that keep the maps from growing or dying away."""
    rng, parts = np.random.default_rng(0), []
    layers = Graph(Translation(read_cfg(cfg), None).net.to_proto(), Context(), cfg).layers
    names = {layer.name for layer in layers}
    for layer in [layer for layer in layers if re.fullmatch(r"conv\d+", layer.name)][:convolutions]:
        shape = layer.blobs[0].shape
        ranges = [(-0.1, 0.1), (0.8, 1.2), (-0.1, 0.1), (0.8, 1.2)][: 4 if f"{layer.name}_bn" in names else 1]
        parts += [rng.uniform(*limits, shape[0]).astype("f4") for limits in ranges]
        parts.append((rng.random(shape, "f4") - 0.5) * np.float32(4 / np.sqrt(np.prod(shape[1:]))))
    header = np.array([0, 1, 0, 0] if old_header else [0, 2, 0, 0, 0], "i4")
    Path("net.weights").write_bytes(b"".join(part.tobytes() for part in [header, *parts]))
    return "net.weights"


def assert_as_in_opencv(cfg, weights):
    translation = import_darknet(cfg, weights, Path("out"))
    assert {layer.type for layer in read_net("out/deploy.prototxt").layer} <= catalog.CAFFE_1_0
    data = np.random.default_rng(0).random((1, *translation.shape), np.float32)
    np.savez("inputs.npz", data=data)
    ours = probes.infer("out/deploy.prototxt", "out/deploy.caffemodel", "inputs.npz")
    convolutions = [index for index, section in enumerate(read_cfg(cfg)[1:]) if section.kind == "convolutional"]
    layers = [f"conv_{convolutions[int(name[4:]) - 1]}" for name in ours]
    for name, theirs in zip(ours, opencv4.run_net("darknet", [cfg, weights], data, layers)):
        assert_close(ours[name], theirs, 2e-4, name)
    return ours


@pytest.mark.parametrize("name", ["yolov2", "yolov3-tiny", "yolov2-tiny"])
def test_random_weights_give_what_opencv_and_bvlc_caffe_give(bvlc, shared, name):
    cfg = resized(shared / f"darknet/{name}.cfg", 96, 64)
    ours = assert_as_in_opencv(cfg, random_weights(cfg, old_header=name == "yolov2"))
    assert_same_results(ours, bvlc.call(probes.infer, "out/deploy.prototxt", "out/deploy.caffemodel", "inputs.npz"))


def test_the_layers_of_later_darknets():
    def conv(filters, activation, extra=""):
        return (
            f"[convolutional]\nbatch_normalize=1\nfilters={filters}\nsize=3\npad=1\nactivation={activation}\n{extra}\n"
        )

    layers = [
        conv(8, "mish"),
        "[route]\nlayers=-1\ngroups=2\ngroup_id=1\n",
        conv(8, "swish", "groups=2"),
        "[maxpool]\nsize=3\nstride=2\n",
    ]
    layers += [
        "[avgpool]\n",
        conv(8, "logistic"),
        "[scale_channels]\nfrom=-3\n",
        "[maxpool]\nsize=5\nstride=1\n",
        conv(4, "linear").replace("batch_normalize=1", ""),
    ]
    cfg = write("net.cfg", "[net]\nwidth=16\nheight=12\nchannels=3\n" + "".join(layers))
    assert_as_in_opencv(cfg, random_weights(cfg))


def test_yolo_fastest_finds_the_dog_bicycle_and_car(shared):
    cfg, weights, names, photo = (
        str(shared / "darknet" / name)
        for name in ("yolo-fastest-1.1.cfg", "yolo-fastest-1.1.weights", "coco.names", "dog.jpg")
    )
    assert_as_in_opencv(cfg, weights)
    assert "--force" in command("import_darknet.py", cfg, weights, "--out", "out", ok=False).stderr
    command("import_darknet.py", cfg, weights, "--out", "out", "--names", names, "--force")
    [result] = json.loads(command("predict.py", "out", photo, "--json").stdout)["results"]
    assert {"dog", "bicycle", "car"} <= {item["class"] for item in result["detections"]}

    labels, scores, boxes = opencv4.detect_objects(cfg, weights, cv2.imread(photo), (320, 320), 0.4, 0.45)
    assert len(labels) >= 3
    ours = np.array([item["box"] for item in result["detections"]])
    for label, score, (x, y, width, height) in zip(labels, scores, boxes):
        closest = result["detections"][np.abs(ours - [x, y, x + width, y + height]).max(1).argmin()]
        np.testing.assert_allclose(closest["box"], [x, y, x + width, y + height], atol=3)
        assert (closest["class"], closest["score"]) == (
            Path(names).read_text().split("\n")[label],
            pytest.approx(score, abs=0.02),
        )


@pytest.mark.parametrize(
    ("name", "net", "options", "convolutions", "fresh"),
    [
        ("yolov3-tiny", "yolov3", {"backbone": "darknet_tiny"}, None, "conv10, conv13"),
        ("yolov3-tiny", "yolov3", {"backbone": "darknet_tiny"}, 7, None),
        pytest.param("yolov2", "yolov2", {}, None, "conv23", marks=pytest.mark.slow),
        pytest.param("yolov3", "yolov3", {}, None, "conv59, conv67, conv75", marks=pytest.mark.slow),
    ],
)
def test_an_import_initialises_a_generated_net_with_a_fresh_head(
    shared, faces, logged, name, net, options, convolutions, fresh
):
    cfg = resized(shared / f"darknet/{name}.cfg", 64, 64)
    assert import_darknet(cfg, random_weights(cfg, convolutions), Path("out")).whole == (convolutions is None)
    files = make_net(net, data=str(faces), size=64, batch=2, weights="out/deploy.caffemodel", **options).files
    solver = Solver.read(files.solver)
    assert [line.rpartition(": ")[2] for line in logged if "start afresh" in line] == [fresh] * bool(fresh)

    # The two nets are the same up to their heads.
    solver.net.save("start.caffemodel")
    imported, generated = (
        caffe.Net("out/deploy.prototxt", "out/deploy.caffemodel", 1),
        caffe.Net(files.deploy, "start.caffemodel", 1),
    )
    last = f"conv{convolutions or int(fresh.rpartition('conv')[2]) - 1}"
    data = np.random.default_rng(0).random((1, 3, 64, 64))
    assert_close(generated.forward([last], data=data)[last], imported.forward([last], data=data)[last], 2e-3)
    solver.step(1)


def test_mistakes_name_the_place(shared):
    cfg = resized(shared / "darknet/yolov3-tiny.cfg", 64, 64)
    text, data = Path(cfg).read_text(), Path(random_weights(cfg, 3)).read_bytes()
    for changed, weights, message in [
        (text, data[:-8], r"ends inside the layer at net.cfg:\d+"),
        (text.partition("[maxpool]")[0], data, "values more than"),
        (text, b"<html>" * 10, "not a Darknet .weights"),
        (text.replace("[maxpool]", "[maxpol]"), data, r"net.cfg:\d+: \[maxpol\].*'maxpool'"),
        (text.replace("filters=16", "filters=x"), data, "filters must be numbers"),
        (text.replace("leaky", "gelu"), data, "activation 'gelu'"),
    ]:
        Path("net.weights").write_bytes(weights)
        with pytest.raises(UserError, match=message):
            import_darknet(write("net.cfg", changed), "net.weights", Path("out"))
    assert not Path("out").exists()


@pytest.mark.parametrize("old_header", [False, True])
def test_trained_weights_that_end_between_two_layers_are_refused(old_header):
    cfg = write(
        "net.cfg",
        "[net]\nwidth=8\nheight=8\nchannels=3\n" + "[convolutional]\nfilters=2\nsize=1\nactivation=linear\n" * 2,
    )
    weights = Path(random_weights(cfg, convolutions=1, old_header=old_header))
    assert not import_darknet(cfg, weights, Path("backbone")).whole
    data = weights.read_bytes()
    weights.write_bytes(data[:12] + (64_000).to_bytes(4, "little") + data[16:])
    with pytest.raises(UserError, match="64,000 training images"):
        import_darknet(cfg, weights, Path("out"))
