"""Whole pycaffe programs, run under BVLC Caffe and here."""

import numpy as np
import pytest
from support import probes
from support.solvers import small_solver
from support.tools import assert_close, input_layer, net_of, write

import caffe
from caffe_nets.data.images import write_image
from caffe_nets.errors import UserError

DEPLOY = """
input: "data" input_shape { dim: 2 dim: 3 dim: 8 dim: 8 } force_backward: true
layer { name: "conv" type: "Convolution" bottom: "data" top: "conv" convolution_param { num_output: 4 kernel_size: 3 } }
layer { name: "relu" type: "ReLU" bottom: "conv" top: "conv" }
layer { name: "pool" type: "Pooling" bottom: "conv" top: "pool" pooling_param { pool: AVE global_pooling: true } }
layer { name: "fc" type: "InnerProduct" bottom: "pool" top: "fc" inner_product_param { num_output: 3 } }
layer { name: "prob" type: "Softmax" bottom: "fc" top: "prob" }
"""
START = """
import caffe, numpy as np
caffe.set_mode_cpu()
if hasattr(caffe, "_caffe"):  # scikit-image has since respelt a keyword that pycaffe uses
    import skimage.io
    imread = skimage.io.imread
    skimage.io.imread = lambda name, as_grey: imread(name, as_gray=as_grey)
rng, results = np.random.RandomState(0), {}
def keep(name, value):
    for key in sorted(value) if isinstance(value, dict) else [None]:
        results[name + str(key)] = np.array(value if key is None else value[key])
def randomise(net):
    for blobs in net.params.values():
        for blob in blobs:
            blob.data[...] = rng.randn(*blob.data.shape) * 0.3
net = caffe.Net("deploy.prototxt", caffe.TEST)
randomise(net)
"""
PROGRAMS = {
    "views": """
data, prob = net.blobs["data"].data, net.blobs["prob"].data
for turn in "ab":
    data.reshape(-1)[:] = rng.randn(data.size)
    net.params["conv"][0].data.flat[::2] = 0.1
    net.forward()
    keep(turn, prob)
blob = net.blobs["conv"]
keep("sizes", [blob.num, blob.channels, blob.height, blob.width, blob.count, len(blob.shape), blob.data.flags.c_contiguous])
keep("names", str([list(net.params), net.inputs, net.outputs, [x.type for x in net.layers], net.top_names["relu"], net.bottom_names["fc"]]))
keep("layer blobs", net.layers[1].blobs[1].data)
""",
    "start and end": """
keep("all", net.forward(blobs=["pool"], data=rng.randn(2, 3, 8, 8)))
net.blobs["pool"].data[0] = 1
keep("from", net.forward(start="fc"))
net.blobs["data"].data[...] *= 2
keep("to", net.forward(end="pool"))
net.blobs["pool"].diff[...] = net.blobs["pool"].data
net.backward(start="pool")
keep("dream", net.blobs["data"].diff)
net.forward()
for turn in "ab":
    keep("back" + turn, net.backward(diffs=["conv"], prob=rng.randn(2, 3)))
    keep("added" + turn, net.params["conv"][0].diff)
net.clear_param_diffs()
net.backward(end="fc")
keep("part", {"fc": net.params["fc"][0].diff, "conv": net.params["conv"][0].diff})
""",
    "reshape and forward_all": """
keep("all", net.forward_all(blobs=["pool"], data=rng.randn(5, 3, 8, 8)))
net.blobs["data"].reshape(3, 3, 11, 6)
net.reshape()
keep("shape", net.blobs["conv"].data.shape)
keep("new", net.forward(data=rng.randn(3, 3, 11, 6)))
""",
    "save, copy and share": """
net.save("a.caffemodel")
net.save_hdf5("a.h5")
copies = [caffe.Net("deploy.prototxt", "a.caffemodel", caffe.TEST), caffe.Net("deploy.prototxt", 1, weights="a.caffemodel")]
copies += [caffe.Net("deploy.prototxt", caffe.TEST) for _ in range(3)]
copies[2].copy_from("a.caffemodel")
copies[3].load_hdf5("a.h5")
copies[4].share_with(net)
net.params["fc"][1].data[...] += [1, 0, 0]
for index, copy in enumerate(copies):
    keep(str(index), copy.forward(data=np.ones((2, 3, 8, 8))))
""",
    "solver": """
solver, seen = caffe.NesterovSolver("solver.prototxt"), []
randomise(solver.net)
solver.add_callback(lambda: seen.append(solver.iter), lambda: seen.append(float(solver.net.params["a"][0].diff.sum())))
solver.step(3)
solver.net.params["a"][0].data[0] = 0
solver.solve()
keep("seen", seen)
keep("test", solver.test_nets[0].forward())
keep("state", [solver.iter, solver.param.max_iter])
""",
    "transformer": """
image = caffe.io.load_image("photo.png")
keep("image", {"colour": image, "grey": caffe.io.load_image("photo.png", color=False)})
transformer = caffe.io.Transformer({"data": net.blobs["data"].data.shape})
transformer.set_transpose("data", (2, 0, 1))
transformer.set_mean("data", np.array([104.0, 117, 123]))
transformer.set_raw_scale("data", 255)
transformer.set_input_scale("data", 0.02)
transformer.set_channel_swap("data", (2, 1, 0))
keep("in", transformer.preprocess("data", image))
keep("out", transformer.deprocess("data", results["inNone"]))
keep("resized", {"up": caffe.io.resize_image(image, (30, 31)), "deep": caffe.io.resize_image(rng.rand(5, 5, 4), (9, 3))})
keep("crops", caffe.io.oversample([image], (7, 8)))
""",
    "classifier": """
net.save("a.caffemodel")
classifier = caffe.Classifier("deploy.prototxt", "a.caffemodel", (11, 12), np.array([9.0, 9, 9]), 0.1, 255, (2, 1, 0))
images = [caffe.io.load_image("photo.png"), rng.rand(11, 12, 3)]
keep("one", classifier.predict(images, oversample=False))
if hasattr(caffe, "_caffe"):  # its own averaging fails on Python 3
    crops = caffe.io.oversample([caffe.io.resize_image(image, (11, 12)) for image in images], (8, 8))
    data = np.array([classifier.transformer.preprocess("data", crop) for crop in crops])
    keep("ten", classifier.forward_all(data=data)["prob"].reshape(2, 10, 3).mean(1))
else:
    keep("ten", classifier.predict(images))
""",
    "converters": """
from caffe.proto import caffe_pb2
array = rng.rand(2, 3, 4).astype("f4")
blob = caffe.io.array_to_blobproto(array, -array)
keep("blob", {"data": caffe.io.blobproto_to_array(blob), "diff": caffe.io.blobproto_to_array(blob, True)})
keep("legacy", caffe.io.blobproto_to_array(caffe_pb2.BlobProto(num=1, channels=1, height=1, width=2, data=[3, 4])))
keep("vector", caffe.io.blobprotovector_str_to_arraylist(caffe.io.arraylist_to_blobprotovector_str([array]))[0])
for kind in ("uint8", "float32"):
    datum = caffe.io.array_to_datum((array * 99).astype(kind), 7)
    keep(kind, {"wire": list(datum.SerializeToString()), "back": caffe.io.datum_to_array(datum)})
""",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(bvlc, name):
    small_solver("momentum: 0.9 max_iter: 7 test_iter: 2 test_interval: 3")
    write("deploy.prototxt", DEPLOY)
    write_image("photo.png", np.random.default_rng(0).integers(0, 256, (20, 13, 3), np.uint8))
    bvlc.compare(probes.script, write("program.py", START + PROGRAMS[name]))


def test_a_view_taken_before_the_weights_moved_still_works():
    """A Python layer keeps a view from its set-up, and the solver then moves its weights, as a GPU would."""
    write(
        "keeper.py",
        """
import caffe
class Keeper(caffe.Layer):
    def setup(self, bottom, top):
        self.blobs.add_blob(1)
        self.value, self.slope = self.blobs[0].data, self.blobs[0].diff
        self.value[...] = 8
    def reshape(self, bottom, top):
        top[0].reshape(1)
    def forward(self, bottom, top):
        top[0].data[...] = self.value ** 2 / 2
    def backward(self, top, propagate_down, bottom):
        self.slope += self.value
""",
    )
    net = 'layer { name: "k" type: "Python" top: "loss" loss_weight: 1 python_param { module: "keeper" layer: "Keeper" } }'
    solver = caffe.get_solver(write("solver.prototxt", f'net_param {{ {net} }} base_lr: 0.5 lr_policy: "fixed"'))
    solver.step(2)
    assert solver.net.params["k"][0].data == 2
    solver.net.params["k"][0].data[...] = 20
    solver.step(1)
    assert (solver.net.params["k"][0].data, solver.net.blobs["loss"].data) == (10, 200)


def test_a_hand_written_loop_equals_step():
    by_hand, stepped = (caffe.get_solver(small_solver('random_seed: 1 type: "Adam" momentum: 0.9')) for _ in range(2))
    for _ in range(3):
        by_hand.net.clear_param_diffs()
        by_hand.net.forward()
        by_hand.net.backward()
        by_hand.apply_update()
    stepped.step(3)
    assert_close(by_hand.net.params["conv"][0].data, stepped.net.params["conv"][0].data)


def test_set_random_seed_repeats_a_run_of_nets():
    small_solver()
    runs = []
    for _ in range(2):
        caffe.set_random_seed(5)
        runs.append([caffe.Net("net.prototxt", caffe.TRAIN).params["conv"][0].data.sum() for _ in range(2)])
    assert runs[0] == runs[1]
    assert runs[0][0] != runs[0][1]


def test_wrong_inputs_are_explained():
    net = net_of(
        input_layer(x=[2, 3])
        + 'layer { name: "fc" type: "InnerProduct" bottom: "x" top: "y" inner_product_param { num_output: 1 } }'
    )
    with pytest.raises(UserError, match="inputs are"):
        net.forward(data=np.zeros((2, 3)))
    with pytest.raises(UserError, match="Reshape the blob"):
        net.forward(x=np.zeros((5, 3)))
    net.blobs["x"].reshape(2, 4)
    with pytest.raises(UserError, match=r"layer 'fc'.*take 3 values"):
        net.forward()
