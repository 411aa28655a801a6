"""What an export refuses, and what it leaves on the disk."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from support.exports import Device, assert_same_blobs
from support.tools import input_layer, net_of, write

import caffe
from caffe_nets.data.preprocessing import Preprocessing
from caffe_nets.errors import UserError
from caffe_nets.export import export, folding, onnx_decoders
from caffe_nets.proto.blobs import to_blob

BODY = """
    layer { name: "conv" type: "Convolution" bottom: "data" top: "conv"
            convolution_param { num_output: 4 kernel_size: 3 weight_filler { type: "xavier" } } }
    layer { name: "scale" type: "Scale" bottom: "conv" top: "conv" scale_param { filler { value: 2 } } }
    layer { name: "fc" type: "InnerProduct" bottom: "conv" top: "fc"
            inner_product_param { num_output: 3 weight_filler { type: "xavier" } } }
"""
SSD = """
    layer { name: "loc" type: "Convolution" bottom: "data" top: "loc"
            convolution_param { num_output: 4 kernel_size: 1 weight_filler { type: "xavier" } } }
    layer { name: "conf" type: "Convolution" bottom: "data" top: "conf"
            convolution_param { num_output: 3 kernel_size: 1 weight_filler { type: "xavier" } } }
    layer { name: "priors" type: "PriorBox" bottom: "loc" bottom: "data" top: "priors" prior_box_param { min_size: 4 } }
    layer { name: "found" type: "DetectionOutput" bottom: "loc" bottom: "conf" bottom: "priors" top: "found"
            detection_output_param { num_classes: 3 confidence_threshold: 99 nms_param { nms_threshold: 0.3 } } }
"""


def saved(layers=BODY, fill=None):
    net = net_of(input_layer(data=(1, 3, 8, 8)) + layers)
    if fill is not None:
        net.params["conv"][0].data[...] = fill
    net.save("net.caffemodel")
    return {"model": "net.prototxt", "weights": "net.caffemodel", "out": "out"}


def on_disk():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def refused(message, **arguments):
    before = on_disk()
    with pytest.raises(UserError, match=message):
        export(**arguments)
    assert on_disk() == before


@pytest.mark.parametrize("to", ["caffe", "onnx"])
def test_a_mismatch_is_an_error_even_behind_a_saturated_softmax(monkeypatch, to):
    certain = """layer { name: "far" type: "Bias" bottom: "fc" top: "fc" }
                 layer { name: "prob" type: "Softmax" bottom: "fc" top: "prob" }"""
    net = net_of(input_layer(data=(1, 3, 8, 8)) + BODY + certain)
    net.params["far"][0].data[0] = 50
    net.save("net.caffemodel")
    arguments = {"model": "net.prototxt", "weights": "net.caffemodel", "to": to}
    export(out="out", **arguments)
    right = folding.folded
    monkeypatch.setattr(folding, "folded", lambda weight, *rest: right(weight * 1.05, *rest))
    for out in ("out", "new/folder"):
        refused("does not match net.prototxt, so nothing was written: 'fc' differs by", out=out, **arguments)


@pytest.mark.parametrize(("fill", "message"), [(0, "same outputs for different inputs"), (np.nan, "NaN or infinity")])
def test_a_check_that_would_prove_nothing_is_an_error(fill, message):
    refused(message, to="onnx", **saved(fill=fill))


def test_a_net_with_constant_outputs_is_checked_inside(monkeypatch):
    arguments = saved(BODY.replace('num_output: 3 weight_filler { type: "xavier" }', "num_output: 3"))
    exported = export(to="onnx", **arguments)
    assert "hardly depend" in exported.notes[0] and "conv" in exported.description["check"]["differences"]
    monkeypatch.setattr(folding, "folded", lambda weight, bias, *rest: (weight, bias))
    refused("'conv' differs by", to="onnx", **arguments)


def test_probabilities_that_are_all_tiny_are_no_mismatch():
    unlikely = """layer { name: "low" type: "Power" bottom: "fc" top: "low" power_param { shift: -14 } }
                  layer { name: "p" type: "Sigmoid" bottom: "low" top: "p" }"""
    assert set(export(to="onnx", **saved(BODY + unlikely)).description["check"]["differences"]) == {"p", "low"}


def test_peaks_that_tie_are_no_mismatch_but_other_peaks_are(monkeypatch):
    heads = "".join(
        f"""layer {{ name: "{name}" type: "Convolution" bottom: "data" top: "{name}" convolution_param {{
                     num_output: {count} kernel_size: 1 weight_filler {{ type: "gaussian" std: {std} }} }} }}"""
        for name, count, std in (("heat", 1, "STD"), ("box", 4, 0.3), ("classes", 5, "STD"))
    )
    heads += """layer { name: "found" type: "ProductOutput" bottom: "heat" bottom: "box" bottom: "classes" top: "found"
                        decode_param { stride: 1 } }"""
    export(to="onnx", end="decoded", **saved(heads.replace("STD", "1e-7")))
    monkeypatch.setattr(onnx_decoders, "_peaks", lambda g, x: g("Sign", x))
    refused("'found_scores' differs by", to="onnx", end="decoded", **saved(heads.replace("STD", "0.3")))


@pytest.mark.parametrize("view", ["Split", "Flatten"])
@pytest.mark.parametrize("to", ["caffe", "onnx"])
def test_a_blob_that_bvlc_caffe_overwrites_through_an_alias_is_refused(view, to):
    arguments = saved()
    body = Path("net.prototxt").read_text()
    layers = f"""layer {{ name: "view" type: "{view}" bottom: "fc" top: "view" }}
                 layer {{ name: "squash" type: "TanH" bottom: "view" top: "view" }}"""
    write("net.prototxt", body + layers)
    refused("'squash' runs in place.*that output", to=to, outputs=["fc"], **arguments)
    write("net.prototxt", body + layers + 'layer { name: "copy" type: "Power" bottom: "fc" top: "copy" }')
    refused("'squash' runs in place.*'copy' reads", to=to, outputs=["copy"], **arguments)


def test_nms_is_checked_even_when_nothing_is_found(monkeypatch):
    exported = export(to="onnx", **(arguments := saved(SSD)))
    assert exported.description["check"]["detections"] > 10 and "found nothing" in exported.notes[0]
    assert (Device("out", "model").in_onnx_runtime()["found"] == -1).all()
    monkeypatch.setattr(onnx_decoders, "_surviving", lambda g, corners, ranks, *rest: ranks)
    refused(r"'found' has \d+ detections for", to="onnx", **arguments)


def test_only_an_unchanged_export_is_replaced():
    arguments = saved()
    write("out/notes.txt", "mine")
    for to in ("caffe", "onnx", "caffe"):
        export(to=to, outputs=["conv"] * (not Path("out/deploy.json").exists()), **arguments)
    assert {path.name for path in Path("out/deploy_reference").iterdir()} == {"data.bin", "fc.bin", "image.png"}
    assert Path("out/notes.txt").read_text() == "mine" and Path("out/model.onnx").exists()
    own = {"model": "out/deploy.prototxt", "weights": "out/deploy.caffemodel"}
    refused("is what is being exported", to="caffe", out="out", **own)
    for name in ("deploy.prototxt", "deploy.caffemodel", "deploy.json", "deploy_reference/fc.bin"):
        original = (path := Path("out", name)).read_bytes()
        path.write_bytes(original.replace(b"fc", b"FC") + b" ")
        refused("is not from an export, or was changed since", to="caffe", **arguments)
        path.write_bytes(original)
    write("theirs/model.json", "{}")
    refused("theirs/model.json is not from an export", to="onnx", **arguments | {"out": "theirs"})
    refused("is a file", to="onnx", **arguments | {"out": "out/notes.txt"})


def test_stopped_at_any_step_the_folder_has_one_export_or_no_prototxt(monkeypatch):
    states = []

    def watching(action):
        def act(path, *rest, **options):
            states.append({p.name: p.read_bytes() for p in Path("out").rglob("[!.]*.*")})
            return action(path, *rest, **options)

        return act

    export(to="caffe", **saved())
    arguments = saved(BODY.replace("num_output: 3", "num_output: 5"))
    for name in ("replace", "unlink"):
        monkeypatch.setattr(Path, name, watching(getattr(Path, name)))
    export(to="caffe", **arguments)
    monkeypatch.undo()
    old, new = states[0], states[-1]
    assert old["deploy.prototxt"] != new["deploy.prototxt"] and len(states) > 10
    for state in states:
        assert state in (old, new) or "deploy.prototxt" not in state
        assert state.items() <= old.items() or state.items() <= new.items()


def test_a_training_net_loses_its_data_and_losses_and_keeps_its_mean_image(bvlc):
    saved()
    mean = np.random.default_rng(0).uniform(0, 255, (1, 3, 12, 12))
    text = """layer { name: "data" type: "Data" top: "data" top: "label" include { phase: TRAIN }
                      transform_param { crop_size: 8 scale: 0.01 mean_file: "mean.binaryproto" } }"""
    text += BODY + 'layer { name: "accuracy" type: "Accuracy" bottom: "fc" bottom: "label" top: "accuracy" }'
    text += 'layer { name: "loss" type: "SoftmaxWithLoss" bottom: "fc" bottom: "label" top: "loss" }'
    arguments = {"model": write("train_val.prototxt", text), "weights": "net.caffemodel", "to": "caffe", "out": "out"}
    refused("mean.binaryproto.* --mean can stand in", **arguments)
    Path("mean.binaryproto").write_bytes(to_blob(mean).SerializeToString())
    export(fold_input=True, **arguments)
    device = Device("out")
    data = (device.inputs["data"] - mean[..., 2:10, 2:10]) * 0.01
    scores = np.exp(caffe.Net("net.prototxt", "net.caffemodel", caffe.TEST).forward(data=data)["fc"])
    assert_same_blobs(device.in_bvlc(bvlc), {"prob": scores / scores.sum()})


def test_a_training_nets_crop_and_scale_survive_a_given_mean():
    saved()
    cv2.imwrite("photo.png", np.random.default_rng(0).integers(0, 255, (41, 50, 3), np.uint8))
    write("list.txt", "photo.png 0\n")
    text = """layer { name: "data" type: "ImageData" top: "data" top: "label"
                      image_data_param { source: "list.txt" batch_size: 1 new_width: 13 new_height: 10 }
                      transform_param { crop_size: 8 scale: 0.01 mean_value: 100 } }"""
    model = write("train_val.prototxt", text + BODY)
    options = {"to": "onnx", "out": "out", "image": "photo.png", "preprocessing": Preprocessing(1, (100,))}
    steps = export(model=model, weights="net.caffemodel", **options).description["preprocessing"]
    assert (steps["resize"], steps["then_multiply"]) == ("centre_crop", 0.01) and "13x10" in steps["meaning"]
    (net := caffe.Net(model, "net.caffemodel", caffe.TEST)).forward()
    assert_same_blobs(Device("out", "model").inputs, {"data": net.blobs["data"].data})


def test_an_exported_caffemodel_that_is_cut_between_layers_is_refused():
    export(to="caffe", **saved())
    data = Path("out/deploy.caffemodel").read_bytes()
    Path("cut.caffemodel").write_bytes(data[: data.rindex(b"\n\x03net")])
    with pytest.raises(UserError, match="is cut short, after 3 layers"):
        caffe.Net("out/deploy.prototxt", "cut.caffemodel", caffe.TEST)


def test_users_names_stay_text_and_inside_the_folder():
    name = '../é \\"x\\"'
    about = export(to="onnx", **saved(BODY.replace('top: "fc"', f'top: "{name}"'))).description
    assert about == json.loads(Path("out/model.json").read_text(encoding="utf-8"))
    assert list(Device("out", "model").in_onnx_runtime()) == ['../é "x"']


PYTHON = 'layer { name: "mine" type: "Python" bottom: "fc" top: "mine" python_param { module: "m" layer: "L" } }'
FILTER = 'layer { name: "cell" type: "BatchReindex" bottom: "fc" bottom: "index" top: "picked" }'
MIXING = 'layer { name: "mix" type: "Softmax" bottom: "fc" top: "mix" softmax_param { axis: 0 } }'


@pytest.mark.parametrize(
    ("more", "options", "message"),
    [
        (PYTHON, {}, "layer 'mine' is Python code.* --output fc"),
        (input_layer(index=(1,)) + FILTER, {}, r"no ONNX form of layer 'cell' \(BatchReindex\)"),
        (MIXING, {"dynamic_batch": True}, "leave out --dynamic-batch"),
        (BODY.replace('"conv"', '"conv2"').replace('"fc"', '"fc2"'), {}, "no weights for layer 'conv2'"),
        ("", {"size": 16}, r"does not work at 16x16: layer 'fc' \(InnerProduct\) is for 8x8"),
        ("", {"size": "big"}, "WIDTHxHEIGHT"),
        ("", {"outputs": ["fc7"]}, "Did you mean 'fc'"),
        ("", {"outputs": ["data"]}, "must compute outputs"),
        ("", {"fold_input": True}, "does not state its preprocessing"),
        ("", {"end": "nms"}, "no decoder of boxes"),
        ("", {"threshold": 0.5}, "only for detectors"),
        ("", {"unroll": True}, "only for --to caffe"),
        ("", {"to": "caffe", "dynamic_batch": True}, "only for --to onnx"),
        ("", {"to": "caffe", "keep": ["Relu"]}, "Did you mean 'ReLU'"),
        ("", {"to": "tflite"}, "one of caffe, onnx"),
        ("", {"weights": None}, "needs --weights"),
        ("", {"weights": "net.prototxt"}, "not a caffemodel"),
        ("", {"image": "net.prototxt"}, "does not decode"),
        ("", {"net": "ssd"}, "but not both"),
        ("", {"net": "ssd", "model": None, "preprocessing": Preprocessing(1)}, "only for --model"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(more, options, message):
    arguments = saved()
    write("net.prototxt", Path("net.prototxt").read_text() + more)
    refused(message, **{"to": "onnx"} | arguments | options)
