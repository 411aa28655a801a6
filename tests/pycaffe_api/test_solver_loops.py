"""Programs that reach into a net between steps, run under BVLC Caffe and here."""

import pytest
from support import probes
from support.solvers import NET, small_solver
from support.tools import assert_close, write

import caffe

LAYERS = """
import caffe, numpy as np

class Feed(caffe.Layer):
    '''Gives what the program hands it, in any batch size.'''
    items = np.ones((1, 3))
    def reshape(self, bottom, top):
        top[0].reshape(*self.items.shape)
    def setup(self, bottom, top):
        pass
    def forward(self, bottom, top):
        top[0].data[...] = self.items

class Placeholder(Feed):
    def forward(self, bottom, top):
        pass

class Centre(caffe.Layer):
    '''A loss that ignores its top's diff, and whose backward pass has an effect of its own.'''
    def setup(self, bottom, top):
        self.centre = 0.0
    def reshape(self, bottom, top):
        top[0].reshape(1)
    def forward(self, bottom, top):
        top[0].data[...] = ((bottom[0].data - self.centre) ** 2).sum() / 2
    def backward(self, top, propagate_down, bottom):
        bottom[0].diff[...] = bottom[0].data - self.centre
        self.centre += 0.1
"""
START = """
import caffe, numpy as np
results = {}
def keep(name, value):
    results[name] = np.array(value)
def new(file="solver.prototxt", seed=0):
    solver, rng = caffe.get_solver(file), np.random.RandomState(seed)
    for name, blobs in solver.net.params.items():
        for blob in blobs if name != "norm" else ():
            blob.data[...] = rng.uniform(-1, 1, blob.data.shape)
    return solver
"""
PROGRAMS = {
    "blobs are those of the step, whatever happens to the weights": """
solver = new()
solver.step(3)
solver.net.params["a"][0].data[...] = solver.net.params["a"][0].data.clip(-0.01, 0.01)
solver.net.clear_param_diffs()
keep("train", solver.net.blobs["b"].data)
keep("diff", solver.net.blobs["conv"].diff)
solver.step(5)
keep("test", solver.test_nets[0].blobs["b"].data)
""",
    "what is written after a step stays": """
solver = new()
solver.step(5)
test = solver.test_nets[0]
test.blobs["a"].data[...] = 0.5
test.forward(start="a_out")
keep("written", test.blobs["a"].data)
keep("result", test.blobs["c"].data)
""",
    "sharing weights between solvers": """
first, second = new(), new(seed=1)
second.net.share_with(first.net)
second.step(2)
first.step(1)
second.test_nets[0].share_with(second.net)
keep("weights", first.net.params["a"][0].data)
second.test_nets[0].forward()
second.test_nets[0].backward()
keep("own diffs", second.net.params["a"][0].diff)
""",
    "a diff is a loss weight": """
solver = new()
solver.net.blobs["loss"].diff[...] = 0.25
solver.step(2)
keep("weights", solver.net.params["a"][0].data)
""",
    "injected gradients": """
solver = new("open.prototxt")
solver.net.blobs["x"].data[...] = 1
for turn in range(2):
    solver.net.blobs["y"].diff[...] = turn + 1
    solver.step(1)
keep("weights", solver.net.params["fc"][0].data)
keep("input", solver.net.blobs["x"].diff)
""",
    "labels edited before backward": """
net = new().net
net.forward()
net.blobs["label"].data[...] = 2
net.backward()
keep("diff", net.params["conv"][0].diff)
""",
    "a python data layer and loss": """
solver = new("Feed.prototxt")
for size in (4, 2, 5):
    solver.net.layers[0].items = np.linspace(0, 1, 3 * size).reshape(size, 3)
    solver.step(1)
    keep("shape%d" % size, list(solver.net.blobs["y"].shape))
    keep("diff%d" % size, solver.net.blobs["h"].diff)
keep("weights", solver.net.params["fc"][0].data)
keep("calls", solver.net.layers[-1].centre)
""",
    "a placeholder layer": """
solver = new("Placeholder.prototxt")
solver.net.blobs["x"].data[...] = 3
solver.step(2)
keep("weights", solver.net.params["fc"][0].data)
""",
}


def write_solvers(settings=""):
    write("loop_layers.py", LAYERS)
    small_solver("momentum: 0.9 test_iter: 1 test_interval: 4", net=NET, rate=0.1)
    body = """
        layer { name: "first" type: "InnerProduct" bottom: "x" top: "h" inner_product_param { num_output: 2 } }
        layer { name: "fc" type: "InnerProduct" bottom: "h" top: "y" inner_product_param { num_output: 2 } }"""
    loss = 'layer { name: "loss" type: "Python" bottom: "y" top: "loss" loss_weight: 1 python_param { module: "loop_layers" layer: "Centre" } }'
    nets = {"open": 'force_backward: true input: "x" input_shape { dim: 2 dim: 3 }' + body}
    for name in ("Feed", "Placeholder"):
        nets[name] = (
            f'layer {{ name: "x" type: "Python" top: "x" python_param {{ module: "loop_layers" layer: "{name}" }} }} {body} {loss}'
        )
    for name, net in nets.items():
        write(f"{name}.prototxt", f'net: "{write(name + ".net", net)}" base_lr: 0.01 lr_policy: "fixed" {settings}')


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(bvlc, name):
    write_solvers()
    bvlc.compare(probes.script, write("program.py", START + PROGRAMS[name]))


def test_a_python_loss_is_not_upset_by_float16s_loss_scale():
    updates = []
    for precision in ("FLOAT32", "FLOAT16"):
        write_solvers(f"precision: {precision}")
        solver = caffe.get_solver("Feed.prototxt")
        solver.net.params["fc"][1].data[...] = 0.5
        solver.step(1)
        updates.append(solver.net.params["fc"][1].diff.copy())
    assert_close(updates[1], updates[0], 1e-2)
    assert updates[0].all()
