"""A float32 net computes in IEEE float32, whatever precision the program has asked PyTorch for."""

import subprocess
import sys

import pytest
from support.tools import input_layer, write

REQUESTS = [
    "torch.backends.fp32_precision = 'tf32'",
    "torch.backends.cudnn.conv.fp32_precision = 'tf32'; torch.backends.mkldnn.conv.fp32_precision = 'bf16'",
    "torch.set_float32_matmul_precision('medium')",
]
NET = (
    input_layer(x=(8, 64, 16, 16))
    + """
layer { name: "conv" type: "Convolution" bottom: "x" top: "conv"
        convolution_param { num_output: 64 kernel_size: 3 bias_term: false weight_filler { type: "xavier" } } }
layer { name: "linear" type: "InnerProduct" bottom: "conv" top: "linear"
        inner_product_param { num_output: 64 bias_term: false weight_filler { type: "xavier" } } }
"""
)
PROGRAM = """
import sys, caffe, torch
if sys.argv[1] == "cuda":
    caffe.set_mode_gpu()
backends = torch.backends
for request in sys.argv[2:]:
    exec(request)
    net = caffe.Net("net.prototxt", caffe.TEST)
    operators = [backends.cuda.matmul, backends.cudnn.conv, backends.cudnn.rnn, backends.mkldnn.matmul, backends.mkldnn.conv]
    assert {operator.fp32_precision for operator in operators} == {"ieee"}, request
    assert not backends.cudnn.allow_tf32 and not backends.cuda.matmul.allow_tf32
    x = torch.randn(8, 64, 16, 16)
    actual = torch.tensor(net.forward(x=x.numpy())["linear"])
    conv, linear = (torch.tensor(net.params[name][0].data).double() for name in ("conv", "linear"))
    expected = torch.conv2d(x.double(), conv).flatten(1) @ linear.T
    assert (actual - expected).norm() / expected.norm() < 2e-5, request  # TF32 gives 3e-4
"""


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_reduced_precision_requests_do_not_reach_a_net(device):
    write("net.prototxt", NET)
    result = subprocess.run([sys.executable, "-c", PROGRAM, device, *REQUESTS], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
