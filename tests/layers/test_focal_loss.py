import numpy as np
import pytest
import torch
import torch.nn.functional as F
from support.tools import assert_close, run_layer

from caffe_nets.errors import UserError
from caffe_nets.kernels import launch
from caffe_nets.kernels.focal_loss import focal_loss
from caffe_nets.kernels.launch import compile_kernel
from caffe_nets.proto import pb

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]
Options = pb.FocalLossParameter


def reference(logits, targets, weights, options):
    """The definitions, in float64. Returns the summed loss and the normaliser."""
    counted = weights * (targets != -1)
    high, low = (options.alpha, 1 - options.alpha) if options.HasField("alpha") else (1.0, 1.0)
    if options.form == Options.SOFTMAX:
        right = F.one_hot(targets.long().clamp(min=0), logits.shape[1]).movedim(-1, 1).bool()
        logs = logits.log_softmax(1)
        log_p, log_q = (logs * right).sum(1), logs.masked_fill(right, -torch.inf).logsumexp(1)
        terms = -(options.gamma * log_q).exp() * log_p * ((targets > 0).double() * (high - low) + low)
        return (terms * counted).sum(), counted.sum()
    log_p, log_q = F.logsigmoid(logits), F.logsigmoid(-logits)
    positive = -high * (options.gamma * log_q).exp() * log_p
    negative = -low * (1 - targets) ** options.beta * (options.gamma * log_p).exp() * log_q
    return (torch.where(targets == 1, positive, negative) * counted).sum(), (counted * (targets == 1)).sum()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("spread", [3, 60, 1e4])
@pytest.mark.parametrize("positives", [True, False])
@pytest.mark.parametrize("settings", [{}, {"gamma": 0.5, "alpha": 0.25, "beta": 3}, {"gamma": 0}])
@pytest.mark.parametrize("form", ["HEATMAP", "SIGMOID", "SOFTMAX"])
def test_value_and_gradient_match_float64_autograd(form, settings, positives, spread, device):
    torch.manual_seed(0)
    options, logits = Options(form=form, **settings), torch.randn(3, 4, 9, 11) * spread
    targets = {
        "HEATMAP": (torch.rand(logits.shape) * (1.2 if positives else 0.99)).clamp(max=1),
        "SIGMOID": torch.randint(1 + positives, logits.shape).float(),
        "SOFTMAX": torch.randint(4 if positives else 1, (3, 9, 11)).float(),
    }[form]
    targets.view(-1)[::7] = -1
    weights = torch.rand(targets.shape)

    exact = logits.double().requires_grad_()
    wanted, wanted_count = reference(exact, targets.double(), weights.double(), options)
    (wanted * 0.5).backward()
    ours = logits.to(device, memory_format=torch.channels_last).requires_grad_()
    loss, count = focal_loss(ours, targets.to(device), weights.to(device), options, ignore_label=-1)
    (loss * 0.5).backward()
    assert loss.item() == pytest.approx(wanted.item(), rel=1e-5)
    assert count.item() == pytest.approx(wanted_count.item(), rel=1e-5)
    np.testing.assert_allclose(ours.grad.cpu(), exact.grad, rtol=1e-4, atol=1e-6)


def test_with_gamma_0_it_is_caffes_softmax_loss():
    rng = np.random.default_rng(0)
    arrays = {"x": rng.normal(size=(2, 5, 3)), "y": rng.integers(0, 5, (2, 3))}
    layers = ('type: "SoftmaxWithLoss"', 'type: "FocalLoss" focal_loss_param { form: SOFTMAX gamma: 0 }')
    plain, focal = (run_layer(layer + " loss_param { ignore_label: 2 }", **arrays) for layer in layers)
    assert_close(focal.blobs["top"].data, plain.blobs["top"].data)
    assert_close(focal.backward()["x"], plain.backward()["x"])


def test_no_positives_divides_by_one():
    net = run_layer('type: "FocalLoss"', x=np.zeros((1, 4)), y=np.zeros((1, 4)))
    assert net.blobs["top"].data == pytest.approx(4 * 0.25 * np.log(2))


@pytest.mark.parametrize(("form", "target"), [("HEATMAP", 1.5), ("SIGMOID", 0.5), ("SOFTMAX", 1), ("SOFTMAX", np.nan)])
def test_a_target_out_of_range_names_the_layer(form, target):
    with pytest.raises(UserError, match=r"layer 'layer'.*a target is not"):
        run_layer(
            f'type: "FocalLoss" focal_loss_param {{ form: {form} }}', x=np.zeros((1, 1)), y=np.full((1, 1), target)
        )


def test_the_operator_is_registered_soundly():
    arguments = (torch.randn(2, 3, requires_grad=True), torch.ones(2, 3), None, 0, 1, 2.0, 4.0, None, None)
    checks = ("test_schema", "test_autograd_registration", "test_faketensor")
    assert set(torch.library.opcheck(torch.ops.caffe_nets.focal_loss, arguments, test_utils=checks).values()) == {
        "SUCCESS"
    }


@pytest.mark.parametrize("capability", [(7, 5), (8, 6), (9, 0), (12, 0)])
@pytest.mark.parametrize("name", ["focal_loss", "yolo_loss", "nearest_box"])
def test_the_kernels_compile_with_nvrtc(name, capability):
    pytest.importorskip("cuda.bindings")
    cubin = compile_kernel(name, capability)
    assert cubin.startswith(b"\x7fELF")
    assert f"{name}_kernel".encode() in cubin


def test_a_gpu_newer_than_nvrtc_gets_ptx():
    pytest.importorskip("cuda.bindings")
    ptx = compile_kernel("focal_loss", (99, 0))
    assert b".entry focal_loss_kernel" in ptx and ptx.endswith(b"\0")


def test_a_gpu_older_than_nvrtc_gets_a_printable_error():
    pytest.importorskip("cuda.bindings")
    with pytest.raises(UserError, match=r"compute capability 2\.0: .*architecture") as error:
        compile_kernel("focal_loss", (2, 0))
    assert str(error.value).isprintable()


@pytest.mark.gpu
def test_the_driver_loads_the_ptx_fallback(monkeypatch):
    from cuda.bindings import nvrtc

    logits, targets = torch.randn(2, 1, 8, 8), torch.rand(2, 1, 8, 8)
    monkeypatch.setattr(nvrtc, "nvrtcGetSupportedArchs", lambda: (0, [75]))
    monkeypatch.setattr(launch, "_load_kernel", launch._load_kernel.__wrapped__)
    actual = focal_loss(logits.cuda(), targets.cuda(), None, Options())[0].item()
    assert actual == pytest.approx(focal_loss(logits, targets, None, Options())[0].item(), rel=1e-5)
