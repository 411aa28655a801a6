import os
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from support.solvers import assert_identical, weights_of
from support.tools import assert_close, command, input_layer, net_of

import caffe
from caffe_nets.builders import make_net
from caffe_nets.data.preprocessing import IMAGENET
from caffe_nets.errors import UserError


def conv_net(name="conv", options="num_output: 2", rest=""):
    layer = f'convolution_param {{ kernel_size: 1 weight_filler {{ type: "gaussian" }} {options} }}'
    return net_of(
        input_layer(x=[1, 3, 2, 2])
        + f'layer {{ name: "{name}" type: "Convolution" bottom: "x" top: "y" {layer} }}'
        + rest
    )


NORM = 'layer { name: "norm" type: "BatchNorm" bottom: "y" top: "y" }'


@pytest.mark.parametrize("save", ["save", "save_hdf5"])
def test_round_trip_with_a_slash_in_a_name(save):
    source, target = conv_net("fire/1x1"), conv_net("fire/1x1")
    getattr(source, save)("weights")
    target.copy_from("weights")
    assert_identical(weights_of(target), weights_of(source))


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ({"name": "other"}, "Nothing loads from weights"),
        ({"options": "num_output: 3"}, "blob 0 is 2 x 3 x 1 x 1, but 3 x 3 x 1 x 1.*Rename"),
        ({"options": "num_output: 2 bias_term: false", "rest": NORM}, "BatchNorm folded"),
    ],
)
def test_weights_that_do_not_fit_change_nothing(target, message):
    conv_net().save("weights")
    net = conv_net(**target)
    before = weights_of(net)
    with pytest.raises(UserError, match=message):
        net.copy_from("weights")
    assert_identical(weights_of(net), before)


def test_missing_batch_norm_is_reported(logged):
    conv_net().save("folded")
    conv_net(rest=NORM).save("unfolded")
    caffe.Net("net.prototxt", "folded", caffe.TEST)
    conv_net().copy_from("unfolded")
    for part in ("none of the net's BatchNorm", "stored statistics but has none", "and the net has none"):
        assert any(part in line for line in logged)


def test_every_cut_of_a_caffemodel_is_refused():
    net = conv_net()
    net.save("whole")
    data = Path("whole").read_bytes()
    for length in range(len(data)):
        Path("cut").write_bytes(data[:length])
        with pytest.raises(UserError, match="cut"):
            net.copy_from("cut")


def test_imagenet_weights_compute_what_they_do_in_pytorch():
    """The stem and first block, from timm's tensors on an RGB image with ImageNet's normalisation."""
    try:
        net = caffe.Net(
            make_net("centernet_face", size=32).files.deploy, "hf://timm/mobilenetv2_100.ra_in1k", caffe.TEST
        )
    except UserError as error:
        pytest.skip(str(error))
    tensors = load_file(hf_hub_download("timm/mobilenetv2_100.ra_in1k", "model.safetensors"))
    bgr = np.random.default_rng(0).uniform(0, 255, (1, 3, 32, 32)).astype(np.float32)
    net.forward(data=(bgr - np.array(IMAGENET.mean_bgr)[:, None, None]) * IMAGENET.scale)

    def norm(x, name):
        return F.batch_norm(
            x, *(tensors[f"{name}.{role}"] for role in ("running_mean", "running_var", "weight", "bias"))
        )

    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    x = (torch.from_numpy(bgr).flip(1) / 255 - mean) / deviation
    x = norm(F.conv2d(x, tensors["conv_stem.weight"], None, 2, 1), "bn1").relu()
    x = norm(F.conv2d(x, tensors["blocks.0.0.conv_dw.weight"], None, 1, 1, 1, 32), "blocks.0.0.bn1").relu()
    x = norm(F.conv2d(x, tensors["blocks.0.0.conv_pw.weight"]), "blocks.0.0.bn2")
    assert_close(net.blobs["blocks_0_0_conv_pw"].data, x.numpy())
    assert not [name for name in net.copy_from("hf://timm/mobilenetv2_100.ra_in1k") if name.startswith("blocks")]


def test_offline_the_message_names_no_pretrained(faces):
    solver = make_net("centernet_face", data=str(faces), size=32).files.solver
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(Path("empty").resolve())}
    assert "--no-pretrained" in command("caffe", "train", "-solver", solver, ok=False, env=offline).stderr
