import pytest
from support import probes
from support.tools import write

from caffe import NetSpec
from caffe import layers as L
from caffe import params as P
from caffe_nets.netspec import NetSpecError
from caffe_nets.proto import pb, text

START = "import caffe\nfrom caffe import layers as L, params as P\nn = caffe.NetSpec()\n"
SCRIPTS = {
    "named": """
n.data, n.label = L.Data(batch_size=8, backend=P.Data.LMDB, source="db", transform_param=dict(scale=1 / 255, mean_value=[1, 2]),
                         include=dict(phase=caffe.TRAIN), ntop=2)
n.conv = L.Convolution(n.data, kernel_size=5, num_output=20, weight_filler=dict(type="xavier"), param=[dict(lr_mult=1), dict()])
n.relu = L.ReLU(n.conv, in_place=True)
n["pool/1"] = L.Pooling(n.relu, kernel_size=2, stride=2, pool=P.Pooling.AVE, name="renamed")
n.up = L.Deconvolution(n["pool/1"], convolution_param=dict(num_output=2, kernel_size=[2, 3]))
n.loss = L.SoftmaxWithLoss(n.up, n.label, loss_weight=0.5, loss_param=dict(ignore_label=255), propagate_down=[True, False])
net = n.to_proto()
""",
    "anonymous": """
data, label = L.DummyData(shape=[dict(dim=[2, 3]), dict(dim=[2])], ntop=2)
left, right = L.Slice(L.ReLU(L.InnerProduct(data, num_output=4), in_place=True), ntop=2, slice_point=1)
unused = L.TanH(left)
net = caffe.to_proto(L.Accuracy(L.Concat(L.ReLU(right), left, left), label), L.Sigmoid(data))
""",
    "two names and no tops": """
n.first = n.second = L.Input(shape=dict(dim=[1]))
n.quiet = L.Silence(L.Power(n.first, power=2), ntop=0)
n.again = L.Python(n.second, module="m", layer="l", param_str="{'a': 1}")
n.first = L.Eltwise(n.again, n.again, operation=P.Eltwise.MAX)
net = n.to_proto()
""",
    "coord_map": """
from caffe.coord_map import crop
n.data = L.Input(shape=dict(dim=[1, 3, 50, 50]))
n.conv = L.ReLU(L.Convolution(n.data, num_output=2, kernel_size=3, pad=20), in_place=True)
n.pool = L.Pooling(n.conv, kernel_size=2, stride=2)
n.deep = L.Pooling(L.Convolution(n.pool, num_output=2, kernel_size=5), kernel_size=2, stride=2)
n.up = L.Deconvolution(n.deep, convolution_param=dict(num_output=2, kernel_size=4, stride=2))
n.sum = L.Eltwise(n.up, crop(L.Convolution(n.pool, num_output=2, kernel_size=1), n.up))
n.score = crop(L.Deconvolution(n.sum, convolution_param=dict(num_output=2, kernel_size=4, stride=2)), n.data)
net = n.to_proto()
""",
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script_gives_the_same_net_as_under_pycaffe(bvlc, name):
    # pycaffe's coord_map passes floats where today's protobuf wants integers.
    patch = "caffe.coord_map.np = type('np', (), dict(vars(__import__('numpy')), round=staticmethod(lambda x: x.round().astype(int))))\n"
    body = SCRIPTS[name].replace("import crop\n", "import crop\nif hasattr(caffe, '_caffe'): " + patch)
    write("script.py", START + body + "results = {'text': str(net)}")
    ours, theirs = probes.script("script.py"), bvlc.call(probes.script, "script.py")
    parsed = [text.parse(str(result["text"]), pb.NetParameter(), name) for result in (ours, theirs)]
    assert parsed[0] == parsed[1]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: L.Convolutoin, "Did you mean 'Convolution'"),
        (lambda: L.Convolution(num_outputs=3), "Did you mean 'num_output'"),
        (lambda: L.Data(transfrom_param={}), "Did you mean 'transform_param'"),
        (lambda: L.Convolution(weight_filler={"typ": "xavier"}), "Did you mean 'type'"),
        (lambda: L.Convolution(num_output="3"), "num_output cannot be '3'"),
        (lambda: P.Pooling.AVG, "Did you mean 'AVE'"),
        (lambda: P.Poolng, "Did you mean 'Pooling'"),
    ],
)
def test_a_mistake_fails_at_once(mistake, message):
    with pytest.raises(NetSpecError, match=message):
        mistake()


def test_depth_is_no_limit():
    net, top = NetSpec(), L.Input()
    for _ in range(5000):
        top = L.ReLU(top)
    net.out = top
    assert len(net.to_proto().layer) == 5001
