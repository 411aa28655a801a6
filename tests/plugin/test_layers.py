"""The plug-in's layers through real pycaffe."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
from support import probes
from support.bvlc import Refused
from support.plugin import cmake
from support.tools import assert_same_results, input_layer, write

from caffe_nets.bridge.dialect import rewrite_net
from caffe_nets.proto.text import read_net

rng = np.random.default_rng(0)
LOGITS = rng.normal(0, 1.5, (2, 3, 2, 3))
HEAD = rng.normal(0, 0.5, (2, 14, 2, 3))
BOXES = np.array([[[0, 0, 3, 2, 21, 19, 0], [1, 0, 20, 9, 46, 30, 0]], [[1, 0, 5, 12, 18, 29, 0], [-1] * 7]])
ANCHORS = "anchor: [14, 16, 28, 22, 60, 60] head { stride: 16 mask: [0, 1] }"

CASES = {
    "heat map": (
        'type: "FocalLoss" loss_weight: 2.5',
        {"x": LOGITS, "y": np.minimum(rng.random(LOGITS.shape) * 1.3, 1), "w": rng.random(LOGITS.shape)},
    ),
    "sigmoid": (
        'type: "FocalLoss" focal_loss_param { form: SIGMOID alpha: 0.25 gamma: 1.5 } loss_param { normalization: FULL ignore_label: -1 }',
        {"x": LOGITS, "y": rng.integers(-1, 2, LOGITS.shape)},
    ),
    "softmax": (
        'type: "FocalLoss" focal_loss_param { form: SOFTMAX axis: -3 } loss_param { normalize: false }',
        {"x": LOGITS, "y": rng.integers(0, 3, (2, 1, 2, 3))},
    ),
    "yolov3": (
        f'type: "YoloLoss" loss_weight: 0.5 yolo_loss_param {{ {ANCHORS} class_weight: [1, 3] ignore_threshold: 1 }}',
        {"x": HEAD, "y": BOXES},
    ),
    "giou": (
        f'type: "YoloLoss" yolo_loss_param {{ {ANCHORS} box_loss: GIOU ignore_threshold: 1 coord_scale: 2 }} loss_param {{ normalization: VALID }}',
        {"x": HEAD, "y": BOXES},
    ),
    "region": (
        f'type: "YoloLoss" yolo_loss_param {{ {ANCHORS} form: REGION object_scale: 5 ignore_threshold: 1 warmup_batches: 100000 }}',
        {"x": HEAD, "y": BOXES},
    ),
    "a bridged loss": ('type: "SmoothL1Loss" loss_weight: 3', {"x": LOGITS, "y": LOGITS[::-1]}),
    "a bridged layer that learns": (
        'type: "Normalize" loss_weight: 1 norm_param { across_spatial: false channel_shared: false scale_filler { type: "gaussian" } }',
        {"x": LOGITS},
    ),
}


def rewritten(layer, arrays):
    bottoms = " ".join(f'bottom: "{name}"' for name in arrays)
    inputs = input_layer(**{name: array.shape for name, array in arrays.items()})
    write("plain.prototxt", f'force_backward: true {inputs} layer {{ name: "it" top: "top" {bottoms} {layer} }}')
    np.savez("inputs.npz", **arrays)
    return write("net.prototxt", rewrite_net(read_net("plain.prototxt"), (1, 1)))


@pytest.mark.parametrize("case", CASES)
def test_gradients_pass_a_finite_difference_check_and_match_the_engine(plugin, case):
    """GIoU has kinks where two edges meet, which a longer step would cross."""
    net = rewritten(*CASES[case])
    theirs = plugin.bvlc.call(
        probes.finite_differences, net, "inputs.npz", plugin.library, 1e-3 if case == "giou" else 1e-2
    )
    for name in [name for name in theirs if name.startswith("gradient")]:
        assert np.abs(theirs[name]).max() > 0.01
        np.testing.assert_allclose(theirs[name], theirs.pop(name.replace("gradient", "slope")), rtol=0.01, atol=2e-3)
    ours = probes.finite_differences(net, "inputs.npz", None, step=0)
    assert_same_results(ours, {name: theirs[name] for name in ours})


@pytest.mark.parametrize("case", ["heat map", "yolov3", "a bridged loss"])
def test_propagate_down_false_leaves_the_diff_alone(plugin, case):
    layer, arrays = CASES[case]
    rewritten(layer + " propagate_down: false" * len(arrays), arrays)
    net = read_net("plain.prototxt")
    net.force_backward = False
    theirs = plugin.bvlc.call(
        probes.finite_differences, write("net.prototxt", rewrite_net(net, None)), "inputs.npz", plugin.library, 0
    )
    assert theirs["loss"] > 0 and not theirs["gradient"].any()


@pytest.mark.parametrize(
    ("layer", "arrays", "message"),
    [
        ('type: "FocalLoss"', {"x": LOGITS, "y": LOGITS[:, :1]}, "need 36 targets"),
        ('type: "FocalLoss"', {"x": LOGITS, "y": LOGITS * 0 + 2}, "a label is out of range"),
        (f'type: "YoloLoss" yolo_loss_param {{ {ANCHORS} }}', {"x": LOGITS, "y": BOXES}, r"is not 2 anchors x \(5"),
        ('type: "YoloLoss"', {"x": HEAD, "y": BOXES}, "anchor needs pairs"),
        ('type: "Permute" permute_param { order: 7 }', {"x": HEAD}, r"helper.cpp.*layer 'it' \(Permute\)"),
    ],
)
def test_mistakes_reach_caffes_log(plugin, layer, arrays, message):
    with pytest.raises(Refused, match=message):
        plugin.bvlc.call(probes.finite_differences, rewritten(layer, arrays), "inputs.npz", plugin.library)


def test_the_build_sees_that_this_caffe_is_cpu_only(plugin):
    assert "for a CPU-only Caffe" in plugin.configured


@pytest.mark.skipif(not shutil.which("nvcc") or sys.platform != "linux", reason="needs nvcc")
def test_the_gpu_variant_compiles(bvlc):
    headers = next((bvlc.home / "cuda-headers/targets").glob("*/include"))
    flags = [f"-DCMAKE_{language}_FLAGS=-isystem {headers}" for language in ("CXX", "CUDA")]
    build, _ = cmake("plugin-gpu", f"-DCAFFE_ROOT={bvlc.home}", "-DCAFFE_GPU=ON", *flags)
    symbols = subprocess.run(["nm", "-C", build / "libcaffe_nets_layers.so"], capture_output=True, text=True).stdout
    assert all(name in symbols for name in ("KernelLoss::Backward_gpu", "focal_loss_kernel", "yolo_loss_kernel"))


@pytest.mark.gpu
def test_the_kernels_that_nvcc_builds_match_the_cpu_loops():
    if not shutil.which("nvcc"):
        pytest.skip("needs nvcc")
    result = subprocess.run(["ctest", "-V", "--test-dir", cmake("kernels")[0]], capture_output=True, text=True)
    assert result.returncode == 0 and "Passed" in result.stdout, result.stdout
