"""Comparisons with BVLC Caffe for the layers that read files, write them or run a program."""

from pathlib import Path

import cv2
import h5py
import numpy as np

from caffe_nets.netspec import L, NetSpec
from caffe_nets.proto.blobs import to_blob
from support import probes
from support.tools import assert_close, input_layer, write

FILE_CASES = {}
TEST = 1


def file_case(layer_type):
    return lambda function: FILE_CASES.update({layer_type: function})


def image_list(d, count=5, size=(12, 10)):
    for index in range(count):
        cv2.imwrite(f"image {index}.png", d.labels([*size, 3], 256).astype(np.uint8))
    return write("list.txt", "".join(f"image {index}.png {d.int(0, 9)}\n" for index in range(count)))


def transformation(d, shape):
    Path("mean.binaryproto").write_bytes(to_blob(d.values([1, *shape], 0, 255)).SerializeToString())
    mean = d.pick(
        {}, {"mean_value": 100}, {"mean_value": list(d.values(shape[:1], 0, 255))}, {"mean_file": "mean.binaryproto"}
    )
    return mean | d.some(scale=0.01, crop_size=d.int(1, 7))


def compare_batches(bvlc, tops):
    net = NetSpec()
    net.data, net.label = tops
    bvlc.compare(probes.batches, write("net.prototxt", net.to_proto()), TEST, 4)


@file_case("Data")
def _(bvlc, d):
    grey = d.flag()
    flags = [*["-gray"] * grey, *d.pick([], ["-encoded", "-encode_type=png"])]
    bvlc.run("convert_imageset", *flags, "./", image_list(d), "lmdb")
    transform = transformation(d, [1 if grey else 3, 12, 10])
    compare_batches(bvlc, L.Data(ntop=2, source="lmdb", backend=1, batch_size=d.int(1, 7), transform_param=transform))


@file_case("ImageData")
def _(bvlc, d):
    colour, size = d.flag(), d.pick({}, {"new_height": 24, "new_width": 20})
    transform = transformation(d, [3 if colour else 1, *(size.values() or (12, 10))])
    options = {"source": image_list(d), "root_folder": "./", "is_color": colour, "batch_size": d.int(1, 7)}
    compare_batches(bvlc, L.ImageData(ntop=2, transform_param=transform, **options, **size))


@file_case("HDF5Data")
def _(bvlc, d):
    item = d.shape(d.int(0, 3))
    for index in range(2):
        with h5py.File(f"{index}.h5", "w") as file:
            rows = d.int(1, 6)
            file["data"], file["label"] = d.values([rows, *item]), d.labels([rows], 9).astype(d.pick("f4", "i4"))
    compare_batches(bvlc, L.HDF5Data(ntop=2, source=write("list.txt", "0.h5\n1.h5\n"), batch_size=d.int(1, 7)))


@file_case("HDF5Output")
def _(bvlc, d):
    inputs = {"x": d.values([3, *d.shape(d.int(1, 3))]), "y": d.values([3])}
    np.savez("inputs.npz", **inputs)
    for name, run in (("theirs", bvlc.call), ("ours", lambda probe, *arguments: probe(*arguments))):
        layer = f'layer {{ type: "HDF5Output" bottom: "x" bottom: "y" hdf5_output_param {{ file_name: "{name}.h5" }} }}'
        write("net.prototxt", input_layer(x=inputs["x"].shape, y=[3]) + layer)
        program = "import caffe, numpy\nnet = caffe.Net('net.prototxt', 1)\nnet.forward(**numpy.load('inputs.npz'))"
        run(probes.script, write("program.py", program + "\ndel net\nresults = {}"))
    with h5py.File("ours.h5") as ours, h5py.File("theirs.h5") as theirs:
        assert list(ours) == list(theirs) == ["data", "label"]
        for name in theirs:
            assert_close(ours[name][()], theirs[name][()])


@file_case("MemoryData")
def _(bvlc, d):
    batch, (channels, height, width) = d.int(1, 3), d.shape(3)
    net = NetSpec()
    net.data, net.label = L.MemoryData(ntop=2, batch_size=batch, channels=channels, height=height, width=width)
    write("net.prototxt", net.to_proto())
    program = f"""
import caffe, numpy as np
data = np.random.RandomState(0).rand({3 * batch}, {channels}, {height}, {width}).astype("f4")
net, results = caffe.Net("net.prototxt", caffe.TEST), {{}}
net.set_input_arrays(data, np.arange(len(data), dtype="f4"))
for step in range(5):
    outputs = net.forward()
    results.update({{name + str(step): outputs[name].copy() for name in ("data", "label")}})
"""
    bvlc.compare(probes.script, write("program.py", program))


PYTHON_LAYERS = """
import caffe, numpy as np

class Gain(caffe.Layer):
    def setup(self, bottom, top):
        self.power = float(self.param_str) + self.phase
        self.blobs.add_blob(1)
        self.blobs[0].data[...] = 2

    def reshape(self, bottom, top):
        top[0].reshape(*bottom[0].data.shape)

    def forward(self, bottom, top):
        top[0].data[...] = self.blobs[0].data * bottom[0].data ** self.power

    def backward(self, top, propagate_down, bottom):
        self.blobs[0].diff[...] += (top[0].diff * bottom[0].data ** self.power).sum()
        if propagate_down[0]:
            bottom[0].diff[...] = top[0].diff * self.blobs[0].data * self.power * bottom[0].data ** (self.power - 1)
"""


@file_case("Python")
def _(bvlc, d):
    write("gain_layer.py", PYTHON_LAYERS)
    x, net = d.values(None, 0.5, 2), NetSpec()
    net.x = d.pick(L.Input, L.Parameter)(shape={"dim": list(x.shape)})
    net.y = L.Python(net.x, module="gain_layer", layer="Gain", param_str=str(d.int(1, 3)), loss_weight=1)
    np.savez("inputs.npz", x=x)
    bvlc.compare(probes.differentiate, write("net.prototxt", net.to_proto()), d.int(0, 1), "inputs.npz")
