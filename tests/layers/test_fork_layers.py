"""Layers that Caffe 1.0 lacks, against OpenCV 4 where it has them and else against their definitions."""

import numpy as np
import pytest
from support import opencv4
from support.tools import assert_close, input_layer, net_of, run_layer, write

RNG = np.random.default_rng(0)
X = RNG.normal(0, 4, (2, 8, 6, 4)).astype(np.float32)


def assert_as_in_opencv(layer, **arrays):
    bottoms = " ".join(f'bottom: "{name}"' for name in arrays)
    inputs = input_layer(**{name: array.shape for name, array in arrays.items()})
    net = net_of(f'{inputs} layer {{ name: "top" top: "top" {bottoms} {layer} }}')
    for blob in net.params.get("top", ()):
        blob.data[...] = np.random.default_rng(0).uniform(0.5, 2, blob.shape)
    net.save("net.caffemodel")
    expected = opencv4.run_caffe_net("net.prototxt", "net.caffemodel", arrays)
    ours = net.forward(**arrays)["top"]
    if "DetectionOutput" in layer:
        expected = expected[:, :, expected[0, 0, :, 2] > 0]
        assert expected.size > 70
        expected = expected[:, :, np.lexsort(expected[0, 0, :, 2::-1].T * [[-1], [1], [1]])]  # as SSD orders them
    assert_close(ours, expected)


@pytest.mark.parametrize(
    "layer",
    [
        'type: "Permute" permute_param { order: [0, 2, 3, 1] }',
        'type: "Normalize" norm_param { across_spatial: false channel_shared: false }',
        'type: "Normalize" norm_param { across_spatial: true channel_shared: true }',
        'type: "ReLU6"',
        'type: "Swish"',
        'type: "ShuffleChannel" shuffle_channel_param { group: 4 }',
        'type: "Interp" interp_param { height: 11 width: 9 }',
        'type: "ConvolutionDepthwise" convolution_param { num_output: 8 group: 8 kernel_size: 3 stride: 2 pad: 1 }',
    ],
)
def test_against_opencv(layer):
    assert_as_in_opencv(layer, x=X)


def test_axpy():
    gate = X[:, :, :1, :1]
    assert_close(run_layer('type: "Axpy"', a=gate, x=X, y=X[::-1]).blobs["top"].data, gate * X + X[::-1])


@pytest.mark.parametrize(
    "options",
    [
        "min_size: 30 max_size: 60 aspect_ratio: [2, 3] flip: true clip: false variance: [0.1, 0.1, 0.2, 0.2]",
        "min_size: [16, 24] aspect_ratio: 2 flip: false clip: true step: 12 offset: 0.3 variance: 0.2",
    ],
)
def test_prior_box_against_opencv(options):
    assert_as_in_opencv(f'type: "PriorBox" prior_box_param {{ {options} }}', x=X, image=np.zeros((2, 3, 90, 70)))


@pytest.mark.parametrize("options", ["code_type: CENTER_SIZE", "code_type: CORNER"])
@pytest.mark.parametrize("share", [True, False])
def test_detection_output_against_opencv(options, share):
    rng, count, classes = np.random.default_rng(1), 200, 4
    corner = rng.uniform(0, 0.6, (count, 2))
    priors = np.stack(
        [np.hstack([corner, corner + rng.uniform(0.2, 0.4, (count, 2))]), np.tile([0.1, 0.1, 0.2, 0.2], (count, 1))]
    )
    settings = f"num_classes: {classes} share_location: {share} background_label_id: 0 confidence_threshold: 0.3"
    assert_as_in_opencv(
        f'type: "DetectionOutput" detection_output_param {{ {options} {settings} keep_top_k: 40 '
        "nms_param { nms_threshold: 0.45 top_k: 100 } }",
        loc=rng.normal(0, 0.3 if "CORNER" in options else 1, (2, count * 4 * (1 if share else classes))),
        conf=rng.random((2, count * classes)),
        priors=priors.reshape(1, 2, -1),
    )


def test_reorg_against_opencvs_darknet_importer():
    write("reorg.cfg", "[net]\nwidth=4\nheight=6\nchannels=8\n\n[reorg]\nstride=2\n")
    ours = run_layer('type: "Reorg" reorg_param { stride: 2 }', x=X).blobs["top"].data
    assert_close(ours, opencv4.run_net("darknet", ["reorg.cfg"], X))
    back = run_layer('type: "Reorg" reorg_param { stride: 2 reverse: true }', x=X).blobs["top"].data
    assert_close(back[0, 1, 2:4, :2], X[0, 1::2, 1, 0].reshape(2, 2))


@pytest.mark.parametrize(
    ("layer", "expected"),
    [
        ('type: "Clip" clip_param { min: -1 max: 2 }', X.clip(-1, 2)),
        ('type: "Swish" swish_param { beta: 0.5 }', X / (1 + np.exp(-0.5 * X))),
        ('type: "Upsample" upsample_param { scale: 3 }', X.repeat(3, 2).repeat(3, 3)),
        ('type: "Transpose" transpose_param { dim: [3, 2, 0, 1] }', X.transpose(3, 2, 0, 1)),
        ('type: "Permute" permute_param { order: 2 }', X.transpose(2, 0, 1, 3)),
        ('type: "Reverse" reverse_param { axis: 1 }', X[:, ::-1]),
        ('type: "Interp" interp_param { shrink_factor: 2 pad_end: -1 }', X[:, :, :5:2, :3:2]),
        (
            'type: "Pooling" pooling_param { kernel_size: 4 stride: 3 round_mode: FLOOR }',
            X[:, :, :4].max((2, 3), keepdims=True),
        ),
        (
            'type: "DepthwiseConvolution" convolution_param { kernel_size: 1 weight_filler { value: 2 } }',
            2 * X,
        ),
    ],
    ids=lambda value: value.split('"')[1] if isinstance(value, str) else "",
)
def test_against_the_definition(layer, expected):
    net = run_layer(layer, x=X)
    assert_close(net.blobs["top"].data, expected)
    assert net.backward(top=np.ones(expected.shape))["x"].any()


def test_smooth_l1():
    net = run_layer(
        'type: "SmoothL1Loss"', a=np.array([[0.5, -3], [9, 1]]), b=np.zeros((2, 2)), w=np.array([[1, 1], [0, 1]])
    )
    assert net.blobs["top"].data == pytest.approx((0.125 + 2.5 + 0.5) / 2)
    assert_close(net.backward()["a"], [[0.25, -0.5], [0, 0.5]])
    assert_close(run_layer('type: "SmoothL1Loss"', a=np.array([[0.5]]), b=np.zeros((1, 1))).backward()["a"], [[0.5]])
