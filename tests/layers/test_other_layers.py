"""What cannot be compared value by value with BVLC Caffe: chance, errors and users' own layers."""

import cv2
import h5py
import numpy as np
import pytest
from support.file_cases import image_list
from support.layer_cases import Draw
from support.tools import assert_close, command, input_layer, net_of, run_layer, write

import caffe
from caffe_nets.errors import UserError
from caffe_nets.proto.text import read_net


def test_dropout_keeps_the_mean_and_draws_a_new_mask_each_pass():
    layer = 'layer { type: "Dropout" bottom: "x" top: "y" dropout_param { dropout_ratio: 0.25 } }'
    net = net_of("force_backward: true " + input_layer(x=[100, 200]) + layer, caffe.TRAIN)
    first, second = (net.forward(x=np.ones((100, 200)))["y"].copy() for _ in range(2))
    assert_close(np.unique(second), [0, 4 / 3])
    assert second.mean() == pytest.approx(1, abs=0.03)
    assert (first != second).mean() == pytest.approx(2 * 0.25 * 0.75, abs=0.03)
    assert_close(net.backward(y=np.ones((100, 200)))["x"], second)


def test_stochastic_pooling_draws_in_proportion():
    layer = 'layer { type: "Pooling" bottom: "x" top: "y" pooling_param { pool: STOCHASTIC kernel_size: 2 } }'
    x = np.broadcast_to([[0, 1], [3, 0]], (5000, 1, 2, 2))
    drawn, expected = (net_of(input_layer(x=x.shape) + layer, phase).forward(x=x)["y"] for phase in (0, 1))
    assert set(np.unique(drawn)) == {1, 3}
    assert drawn.mean() == pytest.approx(2.5, abs=0.08)
    assert (expected == 2.5).all()


def test_filter_drops_items_and_their_gradients():
    net = run_layer('type: "Filter"', x=np.arange(6).reshape(3, 2), keep=np.array([1, 0, 2]))
    assert net.blobs["top"].data.tolist() == [[0, 1], [4, 5]]
    assert net.backward(top=np.ones((2, 2)))["x"].tolist() == [[1, 1], [0, 0], [1, 1]]


@pytest.mark.parametrize("layer_type", ["SoftmaxWithLoss", "Accuracy", "HingeLoss", "MultinomialLogisticLoss"])
@pytest.mark.parametrize("label", [3, -1, np.nan])
def test_a_label_out_of_range_names_the_layer(layer_type, label):
    with pytest.raises(UserError, match=rf"layer 'layer' \({layer_type}\): label {label} is outside 0 to 2"):
        run_layer(f'type: "{layer_type}"', x=np.ones((2, 3)), y=np.array([0, label]))


def test_training_crops_and_mirrors_cover_every_choice_and_shuffling_every_image():
    source = image_list(Draw(0), count=4, size=(3, 3))
    net = net_of(
        f'layer {{ type: "ImageData" top: "x" top: "y" image_data_param {{ source: "{source}" batch_size: 4 shuffle: true }}'
        " transform_param { crop_size: 2 mirror: true } }",
        caffe.TRAIN,
    )
    images = [cv2.imread(f"image {index}.png").transpose(2, 0, 1) for index in range(4)]
    choices = {
        image[:, top : top + 2, left : left + 2][..., ::step].tobytes(): index
        for index, image in enumerate(images)
        for top, left, step in [(t, x, s) for t in (0, 1) for x in (0, 1) for s in (1, -1)]
    }
    epochs = [[crop.astype(np.uint8).tobytes() for crop in net.forward()["x"]] for _ in range(150)]
    orders = {tuple(choices[crop] for crop in epoch) for epoch in epochs}
    assert {crop for epoch in epochs for crop in epoch} == set(choices)
    assert len(orders) > 12
    assert all(sorted(order) == [0, 1, 2, 3] for order in orders)


def test_shuffled_hdf5_gives_each_row_once_per_epoch():
    for name, rows in (("a.h5", range(5)), ("b b.h5", range(5, 12))):
        with h5py.File(name, "w") as file:
            file["x"] = np.array(rows, float)
    write("list.txt", "a.h5\r\nb b.h5\r\n")
    net = net_of(
        'layer { type: "HDF5Data" top: "x" hdf5_data_param { source: "list.txt" batch_size: 12 shuffle: true } }'
    )
    first, second = (net.forward()["x"].tolist() for _ in range(2))
    assert sorted(first) == sorted(second) == list(range(12))
    assert first != second


def test_video_frames_come_in_order_until_they_end():
    video = cv2.VideoWriter("clip.avi", cv2.VideoWriter.fourcc(*"MJPG"), 5, (32, 16))
    for level in (0, 80, 160, 240):
        video.write(np.full((16, 32, 3), level, np.uint8))
    video.release()
    source = 'video_data_param { video_type: VIDEO video_file: "clip.avi" } data_param { batch_size: 2 }'
    net = net_of(
        f'layer {{ type: "VideoData" top: "x" {source} transform_param {{ resize_param {{ width: 8 height: 4 }} }} }}'
    )
    assert_close([net.forward()["x"].mean((1, 2, 3)) for _ in range(2)], [[0, 80], [160, 240]], 0.02)
    with pytest.raises(UserError, match="no more frames"):
        net.forward()


OWN_LAYER = """
from caffe_nets.layers import Layer, register
from caffe_nets.proto import pb

@register()
class Offset(Layer):
    def setup(self, shape):
        self.learn(shape[1:], pb.FillerParameter(value=float(self.param.python_param.param_str)))

    def forward(self, x):
        return x + self.weight(0)
"""


def test_one_decorator_adds_a_layer_type_that_trains():
    write("own_layers.py", OWN_LAYER)
    net = """
        layer { type: "DummyData" top: "x" top: "goal" dummy_data_param { shape { dim: 2 dim: 3 } } }
        layer { name: "own" type: "Offset" bottom: "x" top: "y" python_param { param_str: "2" } }
        layer { type: "EuclideanLoss" bottom: "y" bottom: "goal" top: "loss" }"""
    write("solver.prototxt", f'net_param {{ {net} }} base_lr: 0.5 lr_policy: "fixed" max_iter: 1 display: 1')
    log = command("caffe", "train", "-solver", "solver.prototxt", "-layers", "own_layers").stderr
    assert "iters), loss = 6\n" in log
    assert "Iteration 1, loss = 1.5\n" in log


def test_reading_a_file_does_not_run_its_python_layers(tmp_path):
    write("noisy_layer.py", "open('ran', 'w').close()")
    write(
        "net.prototxt",
        'layer { name: "p" type: "Python" top: "x" python_param { module: "noisy_layer" layer: "Absent" } }',
    )
    assert len(read_net("net.prototxt").layer) == 1
    assert not (tmp_path / "ran").exists()
    with pytest.raises(UserError, match=r"layer 'p'.*no class 'Absent'"):
        caffe.Net("net.prototxt", caffe.TEST)
    assert (tmp_path / "ran").exists()


def test_a_huge_blob_is_refused_before_it_is_allocated():
    layer = 'layer { name: "fc" type: "InnerProduct" bottom: "x" top: "y" inner_product_param { num_output: 1000000 } }'
    with pytest.raises(UserError, match=r"layer 'fc'.*over the limit"):
        net_of(input_layer(x=[1, 1000000]) + layer)


@pytest.mark.parametrize("kind", ["Eltwise", "Concat"])
def test_maps_that_rounding_has_parted_are_explained(kind):
    with pytest.raises(UserError, match=r"1 x 2 x 8 x 6 and 1 x 2 x 7 x 6 .* multiples of the net's largest stride"):
        run_layer(f'type: "{kind}"', a=np.zeros((1, 2, 8, 6)), b=np.zeros((1, 2, 7, 6)))
