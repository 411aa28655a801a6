"""Seeded properties of the augmentations."""

from dataclasses import replace

import numpy as np
import pytest

from caffe_nets.augment.chain import Chain
from caffe_nets.augment.colour import add_noise, distort
from caffe_nets.augment.resample import fit_long_side, mirror
from caffe_nets.augment.windows import batch_sample, data_anchor_sample
from caffe_nets.data.boxes import area, iou
from caffe_nets.data.sample import Objects, Sample
from caffe_nets.proto import pb

ANCHORS = pb.DataAnchorSampler(scale=[16, 32, 64, 128], max_window=100)
SAMPLER = pb.BatchSampler(
    sampler={"min_scale": 0.3, "min_aspect_ratio": 0.5, "max_aspect_ratio": 2},
    sample_constraint={"min_jaccard_overlap": 0.2},
    max_sample=1,
    max_trials=200,
)


def white_box(rng):
    size = rng.integers(150, 400, 2)
    extent = rng.integers(30, 140, 2)
    corner = rng.integers(0, size - extent)
    image = np.zeros((size[1], size[0], 3), np.uint8)
    image[corner[1] : corner[1] + extent[1], corner[0] : corner[0] + extent[0]] = 255
    return Sample(image, Objects.of(np.hstack([corner, corner + extent])))


@pytest.mark.parametrize("mode", ["WARP", "FIT_SMALL_SIZE", "FIT_LARGE_SIZE_AND_PAD", "anchors"])
def test_boxes_stay_on_their_objects(mode):
    resize = {"width": 160, "height": 128, "resize_mode": "WARP" if mode == "anchors" else mode}
    transform = pb.TransformationParameter(resize_param=resize, expand_param={"prob": 0.5, "max_expand_ratio": 2})
    chain, checked = Chain(transform, [0], [SAMPLER], ANCHORS if mode == "anchors" else None), 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        sample, _ = chain(white_box(rng), rng)
        sample = mirror(sample) if seed % 2 else sample
        assert sample.size == (160, 128) or (
            mode == "FIT_SMALL_SIZE" and min(np.subtract(sample.size, (160, 128))) == 0
        )
        lit = np.argwhere(sample.image[..., 0] > 127)[:, ::-1]
        if len(lit):
            np.testing.assert_allclose(sample.objects.boxes[0], [*lit.min(0), *lit.max(0) + 1], atol=1.01)
            checked += 1
    assert checked > 55


def test_data_anchor_sample_follows_pyramidboxs_rule():
    """A face of 40 pixels aims at 16, 32 or 64 alike, from half to twice that, and at most doubles."""
    sample, rng = Sample(np.zeros((300, 500, 3), np.uint8), Objects.of([100, 50, 140, 90])), np.random.default_rng(0)
    windows = np.array([data_anchor_sample(sample, (256, 256), ANCHORS, rng) for _ in range(3000)])
    assert (windows[:, :2] <= [100, 50]).all()
    assert (windows[:, 2:] >= [140, 90]).all()
    sizes = 40 * 256 / np.sqrt(area(windows))
    expected = [8 / 24 / 3, (16 / 24 + 16 / 48) / 3, (32 / 48 + 32 / 48) / 3, 16 / 48 / 3]
    np.testing.assert_allclose(np.histogram(sizes, [8, 16, 32, 64, 80.001])[0] / 3000, expected, atol=0.03)


def test_an_image_without_boxes_is_still_cropped():
    chain = Chain(pb.TransformationParameter(resize_param={"width": 64, "height": 32}), [0], (), ANCHORS)
    sample, _ = chain(Sample(np.full((90, 70, 3), 9, np.uint8), Objects.of([])), np.random.default_rng(0))
    assert (sample.size, len(sample.objects), sample.image.max()) == ((64, 32), 0, 9)


def test_a_batch_sampler_meets_its_constraint_or_leaves_the_window():
    window, rng = np.array([0, 0, 200, 100.0]), np.random.default_rng(0)
    box, speck = np.array([[40, 20, 140, 80.0]]), np.array([[0, 0, 1, 1.0]])
    crops = np.array([batch_sample(window, box, [SAMPLER], rng) for _ in range(100)])
    assert (iou(crops, box) >= 0.2 - 1e-6).all()
    assert len(np.unique(crops, axis=0)) == 100
    assert batch_sample(window, speck, [SAMPLER], rng).tolist() == window.tolist()


def test_mirroring_swaps_left_and_right_landmarks():
    points = np.array([[[2, 2], [6, 3], [4, 4], [3, 6], [5, 7]]], float)
    sample = Sample(np.zeros((8, 10, 3), np.uint8), replace(Objects.of([1, 1, 7, 8]), landmarks=points))
    flipped = mirror(sample).objects
    assert flipped.landmarks[0].tolist() == [[4, 3], [8, 2], [6, 4], [5, 7], [7, 6]]
    assert flipped.boxes.tolist() == [[3, 1, 9, 8]]


def test_fit_long_side_pads_right_and_below():
    image, placement = fit_long_side(np.full((50, 200, 3), 200, np.uint8), 100, 32, [7])
    assert (image.shape, image[24, 99, 0], image[25, 100, 0]) == ((32, 128, 3), 200, 7)
    assert (placement.scale.tolist(), placement.offset.tolist()) == ([0.5, 0.5], [0, 0])


def test_distortions_saturate_and_default_to_nothing():
    image, rng = np.array([[[10, 100, 200]]], np.uint8), np.random.default_rng(0)

    def after(**options):
        return distort(image, pb.DistortionParameter(**options), rng)[0, 0].tolist()

    assert after() == [10, 100, 200]
    assert after(contrast_prob=1, contrast_lower=2, contrast_upper=2) == [20, 200, 255]
    assert after(saturation_prob=1) == [200, 200, 200]
    assert {after(brightness_prob=1, brightness_delta=3)[1] for _ in range(200)} == set(range(97, 104))


@pytest.mark.parametrize("effect", [f.name for f in pb.NoiseParameter.DESCRIPTOR.fields if f.type == f.TYPE_BOOL])
def test_each_noise_changes_the_image_but_not_its_form(effect):
    rng = np.random.default_rng(0)
    image = rng.integers(50, 200, (16, 16, 3), np.uint8)
    noisy = add_noise(image, pb.NoiseParameter(**{effect: True}, saltpepper_param={"fraction": 0.2}), rng)
    assert (noisy.shape, noisy.dtype) == (image.shape, image.dtype)
    assert (noisy != image).any()
