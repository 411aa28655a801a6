"""The fused path must compute what the layers compute one by one, and leave no blob stale."""

import numpy as np
import pytest
import torch
from support.solvers import NET, assert_identical, small_solver, weights_of
from support.tools import assert_close, assert_same_results, input_layer, net_of

import caffe
from caffe_nets.builders import make_net
from caffe_nets.engine.net import Net
from caffe_nets.engine.plan import Plan
from caffe_nets.kernels.convolution import convolution
from caffe_nets.proto.text import read_net

DROPOUT_NET = NET.replace('type: "TanH"', 'type: "Dropout"')


def gradients(net):
    return np.concatenate([parameter.grad.numpy().ravel() for parameter in net.parameters])


def face_net(faces, backbone):
    files = make_net("centernet_face", data=str(faces), size=64, batch=4, backbone=backbone).files
    return Net(read_net(files.train, caffe.TRAIN), seed=(1,))


@pytest.mark.parametrize("backbone", ["mobilenet_v2", "efficientnet_b0"])
def test_fused_training_gives_the_same_loss_gradients_and_statistics(faces, backbone):
    plain, fused = face_net(faces, backbone), face_net(faces, backbone)
    loss = plain.run_forward()
    plain.run_backward()
    plan = Plan(fused.graph)
    result = fused.run_plan(plan)
    result.loss.backward()
    assert len(plan.steps) < 0.7 * len(fused.nodes)
    assert_close(result.loss.item(), loss)
    assert_close(gradients(fused), gradients(plain), 2e-2)  # a rounding can flip a ReLU
    assert_same_results(weights_of(fused), weights_of(plain), 1e-3)


def test_folded_inference_keeps_every_blob_and_sees_new_weights():
    net = net_of(
        input_layer(x=[2, 3, 5, 5])
        + """
        layer { name: "conv" type: "Convolution" bottom: "x" top: "conv" convolution_param { num_output: 4 kernel_size: 3 } }
        layer { name: "norm" type: "BatchNorm" bottom: "conv" top: "conv" }
        layer { name: "scale" type: "Scale" bottom: "conv" top: "scale" scale_param { bias_term: true } }
        layer { name: "relu" type: "ReLU" bottom: "scale" top: "relu" }"""
    )
    rng = np.random.default_rng(0)
    for _ in range(2):
        for name, blobs in net.params.items():
            for blob in blobs:
                blob.data[...] = rng.uniform(0.5 if name == "norm" else -1, 1, blob.shape)
        net.forward(x=rng.normal(size=(2, 3, 5, 5)))
        fused = {name: blob.data.copy() for name, blob in net.blobs.items()}
        net.forward(start="conv")
        for name, blob in net.blobs.items():
            assert_close(fused[name], blob.data, 1e-5, name)


@pytest.mark.parametrize(("kernel", "size"), [(3, (8, 8)), (3, (7, 10)), (5, (9, 6))])
def test_the_16_bit_route_for_strided_depthwise_gradients(kernel, size):
    torch.manual_seed(0)
    x, weight, found = torch.randn(2, 8, *size).bfloat16(), torch.randn(8, 1, kernel, kernel).bfloat16(), []
    for dtype in (torch.bfloat16, torch.float32):
        leaves = [tensor.detach().to(dtype).requires_grad_() for tensor in (x, weight)]
        convolution(*leaves, None, (2, 2), (kernel // 2,) * 2, (1, 1), 8).float().square().sum().backward()
        found.append([leaf.grad.float().numpy() for leaf in leaves])
    for reduced, full in zip(*found):
        assert_close(reduced, full, 2e-2)


@pytest.mark.parametrize("precision", ["MIXED", "BFLOAT16", "FLOAT16"])
def test_reduced_precision_follows_float32(precision):
    results = []
    for chosen in ("FLOAT32", precision):
        solver = caffe.get_solver(small_solver(f"precision: {chosen} random_seed: 1", rate=0.05))
        before = solver.net.params["a"][0].data.copy()
        solver.step(5)
        results.append(solver.net.params["a"][0].data - before)
    assert_close(results[1], results[0], 0.05)


def test_a_float16_overflow_skips_the_update_and_lowers_the_scale():
    solver = caffe.get_solver(small_solver("precision: FLOAT16 random_seed: 1"))
    solver.loss_scale.value, before = 2.0**30, solver.net.params["a"][0].data.copy()
    solver.step(1)
    np.testing.assert_array_equal(solver.net.params["a"][0].data, before)
    solver.step(30)
    assert solver.loss_scale.value < 2**20
    assert 0 < np.abs(solver.net.params["a"][0].data - before).max() < 1


def test_inner_blobs_after_a_step_are_those_of_that_step():
    solver, by_hand = (caffe.get_solver(small_solver("random_seed: 1", net=DROPOUT_NET, rate=0.1)) for _ in range(2))
    held = solver.net.blobs["a_out"].data[1:]
    by_hand.step(2)
    by_hand.net.forward()
    by_hand.net.backward()
    solver.step(3)
    assert_close(held, by_hand.net.blobs["a_out"].data[1:])
    for name, blob in by_hand.net.blobs.items():
        assert_close(solver.net.blobs[name].data, blob.data, name=name)
        assert_close(solver.net.blobs[name].diff, blob.diff, name=name)


def test_looking_at_blobs_does_not_change_the_run():
    watched, alone = (caffe.get_solver(small_solver("random_seed: 1 momentum: 0.9", net=DROPOUT_NET)) for _ in range(2))
    for _ in range(6):
        watched.step(1)
        assert watched.net.blobs["conv"].data.any()
        assert watched.net.blobs["conv"].diff.any()
    alone.step(6)
    assert_identical(weights_of(watched.net), weights_of(alone.net))


@pytest.mark.parametrize("size", [(1, 1), (1, 4), (5, 1), (2, 2)])
def test_weights_that_meet_only_padding_get_no_gradient_in_16_bits(size):
    x, found = torch.ones(2, 128, *size), []
    for dtype in (torch.bfloat16, torch.float32):
        weight = torch.ones(128, 128, 3, 3, dtype=dtype, requires_grad=True)
        torch.full((2**21,), torch.nan)  # freed at once, for the gradient to be allocated in
        convolution(x.to(dtype), weight, None, (2, 2), (1, 1), (1, 1), 1).sum().backward()
        found.append(weight.grad.float().numpy())
    assert_close(*found)


def test_a_large_tops_bias_gradient():
    x, weight, bias = (torch.randn(shape, requires_grad=True) for shape in ((2, 3, 128, 128), (64, 3, 1, 1), (64,)))
    ours = convolution(x, weight, bias, (1, 1), (0, 0), (1, 1), 1).relu_()
    assert "Biased" in ours.grad_fn.next_functions[0][0].name()
    theirs = torch.conv2d(x, weight, bias).relu()
    for own, other in zip(*(torch.autograd.grad(y.square().sum(), (x, weight, bias)) for y in (ours, theirs))):
        assert_close(own, other)
