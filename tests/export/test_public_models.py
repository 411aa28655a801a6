"""Other people's trained models, and their prototxts with random weights."""

import re
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from support import opencv4
from support.exports import Device, assert_same_blobs, assert_same_detections, decoded
from support.tools import assert_close, write

from caffe_nets.convert.import_darknet import import_darknet
from caffe_nets.data.preprocessing import Preprocessing
from caffe_nets.engine.net import Net
from caffe_nets.evaluation.detector import Detector
from caffe_nets.export import export
from caffe_nets.project import NetFiles
from caffe_nets.proto import pb
from caffe_nets.proto.text import read_net

SSDS = [
    ("yufacedetectnet/*", "widerface/WIDER_val/images/*/*", Preprocessing(1)),
    pytest.param(
        "plate_ssd/*", "ccpd/*.jpg", Preprocessing(1 / 58, (103.5, 116.3, 123.7), True), marks=pytest.mark.slow
    ),
]


def model(shared, pattern):
    [weights] = shared.glob(f"models/{pattern}.caffemodel")
    return {"model": str(weights).replace("_iter_10000", "")[:-10] + "prototxt", "weights": str(weights), "out": "out"}


@pytest.mark.parametrize(("pattern", "photos", "preprocessing"), SSDS)
def test_an_ssd_in_onnx_or_cut_at_its_heads_finds_what_opencv_finds(bvlc, shared, pattern, photos, preprocessing):
    arguments, photos = model(shared, pattern) | {"preprocessing": preprocessing}, sorted(shared.glob(photos))[:4]
    export(to="onnx", dynamic_batch=True, **arguments)
    device = Device("out", "model")
    batch = np.vstack([device.prepared(cv2.imread(photo))[0] for photo in photos])
    [rows] = (values[0, 0] for values in device.in_onnx_runtime({next(iter(device.inputs)): batch}).values())
    # The SSD fork truncates the sizes of priors, and OpenCV does not.
    truncated = re.sub(r"(m(?:in|ax)_size: *\d+)\.\d+", r"\1", Path(arguments["model"]).read_text())
    theirs = opencv4.run_caffe_net(write("opencv.prototxt", truncated), arguments["weights"], batch)[0, 0]
    theirs = theirs[theirs[:, 2] > 0.1]
    assert len(theirs) >= len(photos)
    assert_same_detections(rows[rows[:, 2] > 0.1], theirs)

    best = int(theirs[theirs[:, 2].argmax(), 0])
    framed = cv2.resize(cv2.imread(photos[best]), batch.shape[:1:-1])
    cv2.imwrite("photo.png", framed)
    about = export(to="caffe", end="heads", image="photo.png", **arguments).description
    found = decoded(about, Device("out").in_bvlc(bvlc))
    found = found[found[:, 1] > 0.1, 1:] / (1, *batch.shape[:1:-1] * 2)
    assert_same_detections(found, theirs[theirs[:, 0] == best, 2:])


@pytest.mark.slow
@pytest.mark.parametrize(
    "pattern", ["lenet/*", "mobilefacenet/*", "mtcnn/det1", "mtcnn/det2", "rfb_320/*", "yolov3_nano_voc/*"]
)
def test_a_public_model_gives_what_opencv_makes_of_the_original(bvlc, shared, pattern):
    arguments = model(shared, pattern) | {"image": shared / "darknet/dog.jpg"}
    about = export(to="caffe", **arguments).description
    export(to="onnx", dynamic_batch=True, **arguments)
    device = Device("out")
    if "yolo" in pattern:
        assert about["rewritten"] == {"Upsample": 1}
        wanted = device.in_bvlc(bvlc)  # OpenCV has no Upsample
    else:
        [data] = device.inputs.values()
        writers = {top: layer.name for layer in read_net(arguments["model"]).layer for top in layer.top}
        layers = [writers[name] for name in device.outputs]
        wanted = device.name_outputs(opencv4.run_caffe_net(arguments["model"], arguments["weights"], data, layers))
    assert_same_blobs(device.in_opencv(), wanted)
    assert_same_blobs(Device("out", "model").in_onnx_runtime(), wanted)


@pytest.mark.slow
def test_an_imported_darknet_detector_finds_the_dog_in_onnx(shared):
    [weights] = shared.glob("darknet/*astest*.weights")
    import_darknet(weights.with_suffix(".cfg"), weights, Path("fastest"))
    export("fastest", to="onnx", out="out", end="nms", threshold=0.3, feed="bgr")
    device, photo = Device("out", "model"), cv2.imread(shared / "darknet/dog.jpg")
    data, _, _ = device.prepared(photo := cv2.resize(photo, device.inputs["data"].shape[:1:-1]))
    rows, wanted = (
        device.in_onnx_runtime({"data": data})["detections"][0],
        Detector(NetFiles.find("fastest")).detect(photo),
    )
    assert 16 in rows[:, 0]
    assert_close(rows[rows[:, 0] >= 0], wanted[wanted.scores > 0.3].to_rows())


def random_weights(prototxt, path):
    """Which keep the values of a deep net in range."""
    net, rng = Net(prototxt), torch.Generator().manual_seed(0)
    for layer in net.graph.layers:
        for blob in layer.blobs:
            values = blob.tensor.data
            if layer.type in ("BatchNorm", "Scale", "Normalize"):
                values.uniform_(0.1 if layer.type == "Scale" else 0.5, 1, generator=rng)
            else:
                values.normal_(0, values[0].numel() ** -0.5 if values.ndim > 1 else 0.1, generator=rng)
    net.save(path)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "BVLC__caffe/cifar10_full",
        "KaimingHe__deep-residual-networks/ResNet-50-deploy",
        "chuanqi305__MobileNet-SSD/deploy",
        "forresti__SqueezeNet/SqueezeNet_v1.1__deploy",
        "shicai__MobileNet-Caffe/mobilenet_v2_deploy",
    ],
)
def test_a_public_deploy_file(shared, name):
    path = shared / f"prototxts/{name}.prototxt"
    random_weights(read_net(path, pb.TEST), "random.caffemodel")
    for to in ("caffe", "onnx"):
        export(model=path, weights="random.caffemodel", to=to, out="out", end="heads")
    wanted = Device("out").in_opencv()
    assert_same_blobs(Device("out", "model").in_onnx_runtime(), wanted)
