"""The data and the Caffe files that the benchmarks run."""

import os
from pathlib import Path

import cv2
import numpy as np

from caffe_nets.builders import make_net
from caffe_nets.builders.backbones import BACKBONES
from caffe_nets.engine.graph import Graph
from caffe_nets.layers.base import Context
from caffe_nets.netspec import L, NetSpec
from caffe_nets.project import NetFiles
from caffe_nets.proto import pb
from caffe_nets.proto.text import read_net, read_solver, to_text
from caffe_nets.synthetic.faces import write_synthetic_faces

_LIST = "wider_face_split/wider_face_train_bbx_gt.txt"
_DRAWN, _WIDTH = 64, 1024


def write_photos(folder: Path, count: int) -> Path:
    """Synthetic JPEGs as wide as WIDER FACE's, in its layout. They are links to a few files."""
    if not (drawn := folder.with_name("drawn")).exists():
        write_synthetic_faces(drawn, _DRAWN)
    photos, lines, rng = (
        folder / "WIDER_train/images/0",
        iter((drawn / _LIST).read_text().splitlines()),
        np.random.default_rng(0),
    )
    photos.mkdir(parents=True)
    labels = []
    for number, name in enumerate(lines):
        boxes = np.array([next(lines).split()[:4] for _ in range(int(next(lines)))], float)
        image = np.asarray(cv2.imread(str(drawn / "WIDER_train/images" / name)))
        zoom = _WIDTH / image.shape[1]
        image = cv2.resize(image, None, fx=zoom, fy=zoom)
        cv2.imwrite(str(photos / f"{number}.jpg"), cv2.add(image, rng.integers(0, 8, image.shape, np.uint8)))
        labels.append(
            f"{len(boxes)}\n" + "".join("{:.0f} {:.0f} {:.0f} {:.0f} 0 0 0 0 0 0\n".format(*b * zoom) for b in boxes)
        )
    for number in range(_DRAWN, count):
        os.link(photos / f"{number % _DRAWN}.jpg", photos / f"{number}.jpg")
    (folder / _LIST).parent.mkdir()
    (folder / _LIST).write_text("".join(f"0/{n}.jpg\n{labels[n % _DRAWN]}" for n in range(max(count, _DRAWN))))
    return folder


def generated(net: str, data: Path, size: int, batch: int, steps: int, name: str, **more: str) -> NetFiles:
    """With a solver that logs every step, and neither tests nor saves."""
    options: dict = {"data": str(data), "size": size, "batch": batch, "iters": steps, "pretrained": False}
    options |= {"scales": [1]} if net == "yolov3" else {"landmarks": False}
    files = make_net(net, name=name, force=True, **options, **more).files
    solver = read_solver(files.solver)
    for field in ("test_net", "test_iter", "test_interval", "test_whole_set", "snapshot", "solver_mode"):
        solver.ClearField(field)
    solver.display, solver.snapshot_after_train = 1, False
    files.solver.write_text(to_text(solver))
    return files


def _stock_solver(net: pb.NetParameter, path: Path, steps: int) -> Path:
    settings: dict = {"momentum": 0.9, "base_lr": 1e-6, "lr_policy": "fixed", "display": 1, "max_iter": steps}
    path.write_text(to_text(pb.SolverParameter(net_param=net, type="Adam", snapshot_after_train=False, **settings)))
    return path


def without_data(files: NetFiles, batch: int, steps: int) -> Path:
    """For BVLC Caffe's step alone: the same body on noise, with a Euclidean loss, which is cheaper, on each head."""
    net = read_net(files.deploy)
    graph = Graph(net, Context(), str(files.deploy))
    noise = {"shape": [{"dim": [batch, *graph.shapes["data"][1:]]}], "data_filler": [{"type": "uniform"}]}
    net.layer[0].CopyFrom(pb.LayerParameter(name="data", type="DummyData", top=["data"], dummy_data_param=noise))
    for head in graph.outputs:
        zero = net.layer.add(name=f"{head}_goal", type="DummyData", top=[f"{head}_goal"])
        zero.dummy_data_param.shape.add(dim=[batch, *graph.shapes[head][1:]])
        net.layer.add(name=f"{head}_loss", type="EuclideanLoss", bottom=[head, zero.name], top=[f"{head}_loss"])
    return _stock_solver(net, files.folder / "stock.prototxt", steps)


def stock_classifier(size: int, batch: int, steps: int) -> Path:
    """MobileNetV2 for 1,000 classes, in Caffe 1.0's own fields and so in float32."""
    net, xavier = NetSpec(), {"type": "xavier"}
    net.data = L.DummyData(shape={"dim": [batch, 3, size, size]}, data_filler={"type": "uniform"})
    net.label = L.DummyData(shape={"dim": [batch]}, data_filler={"type": "uniform", "max": 999})
    wide = L.Convolution(
        BACKBONES["mobilenet_v2"].build(net, net.data, 1)[32], num_output=1280, kernel_size=1, weight_filler=xavier
    )
    pooled = L.Pooling(L.ReLU(wide, in_place=True), pool="AVE", global_pooling=True)
    net.loss = L.SoftmaxWithLoss(L.InnerProduct(pooled, num_output=1000, weight_filler=xavier), net.label)
    return _stock_solver(net.to_proto(), Path("classifier.prototxt"), steps)
