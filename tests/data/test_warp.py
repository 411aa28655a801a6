"""Crops through a matrix: the pixels and the points must go to the same place."""

import cv2
import numpy as np
import pytest

from caffe_nets.augment.warp import corners_of, jitter, moved, onto, warp
from caffe_nets.proto import pb

WILD = pb.JitterParameter(rotation=40, zoom=0.3, shift=0.1, corner=0.05)


def noise(height, width, channels=3):
    return np.random.default_rng(0).integers(0, 256, (height, width, channels), np.uint8)


@pytest.mark.parametrize("seed", range(40))
def test_a_spot_lands_where_its_point_is_moved(seed):
    rng = np.random.default_rng(seed)
    size, zoom = tuple(rng.integers(40, 64, 2).tolist()), np.exp(rng.uniform(-0.7, 2))
    centre = rng.uniform(0.4, 0.7, 2) * size * zoom  # so that some crops leave the image
    box = np.hstack([centre - np.multiply(size, zoom / 2), centre + np.multiply(size, zoom / 2)])
    point = centre + rng.uniform(-4, 4, 2) * zoom
    y, x = np.indices((int(80 * zoom), int(80 * zoom))) + 0.5
    image = 255 * np.exp(-((x - point[0]) ** 2 + (y - point[1]) ** 2) / (2 * (2 * zoom) ** 2))
    matrix = jitter(size, WILD, rng) @ onto(corners_of(box), size)
    crop = warp(image.round().astype(np.uint8)[..., None], matrix, size, [0])[..., 0].astype(float)
    found = [(crop * (grid + 0.5)).sum() / crop.sum() for grid in np.indices(crop.shape)[::-1]]
    np.testing.assert_allclose(found, moved(point, matrix), atol=0.1)
    np.testing.assert_allclose(moved(moved(point, matrix), np.linalg.inv(matrix)), point, atol=1e-6)


def test_whole_pixels_are_copied_exactly():
    image = noise(20, 30)
    assert np.array_equal(warp(image, onto(corners_of((3, 4, 13, 9)), (10, 5)), (10, 5)), image[4:9, 3:13])
    assert np.array_equal(warp(image, onto(corners_of((30, 0, 0, 20)), (30, 20)), (30, 20)), image[:, ::-1])
    turned = onto(np.roll(corners_of((0, 0, 30, 20)), -1, 0), (20, 30))
    assert np.array_equal(warp(image, turned, (20, 30)), np.rot90(image))


@pytest.mark.parametrize(("size", "how"), [((96, 64), cv2.INTER_LINEAR), ((12, 8), cv2.INTER_AREA)])
def test_a_whole_image_is_resized_as_by_opencv(size, how):
    image = noise(32, 48)
    crop = warp(image, onto(corners_of((0, 0, 48, 32)), size), size)
    assert np.abs(crop.astype(int) - cv2.resize(image, size, interpolation=how)).max() <= 1


def test_shrinking_skips_no_pixels():
    image = noise(400, 400)
    assert warp(image, onto(corners_of((50, 30, 370, 350)), (32, 32)), (32, 32)).std() < image.std() / 8


@pytest.mark.parametrize("box", [(50, 50, 58, 58), (-900, -900, -100, -100), (100, -400, 900, 400)])
def test_a_crop_beyond_the_image_has_the_fill_or_the_edge(box):
    image, matrix = np.full((20, 30, 3), 200, np.uint8), onto(corners_of(box), (8, 8))
    assert (warp(image, matrix, (8, 8), (1, 2, 3)) == (1, 2, 3)).all()
    assert (warp(image, matrix, (8, 8)) == 200).all()
    assert warp(image[..., :1], matrix, (8, 8), [5]).shape == (8, 8, 1)


def test_jitter_keeps_to_its_limits_and_to_the_shape():
    size, rng = (60, 40), np.random.default_rng(0)
    np.testing.assert_allclose(jitter(size, pb.JitterParameter(), rng), np.eye(3), atol=1e-6)
    matrices = np.array([jitter(size, pb.JitterParameter(rotation=20, zoom=0.5, shift=0.1), rng) for _ in range(300)])
    np.testing.assert_allclose(matrices[:, 0, :2], matrices[:, 1, 1::-1] * (1, -1), atol=1e-4)
    turns = matrices[:, 0, 0] + 1j * matrices[:, 1, 0]
    shifts = np.array([moved(np.array([30, 20]), back) - (30, 20) for back in np.linalg.inv(matrices)])
    for values, limit in ((np.angle(turns, deg=True), 20), (np.log(abs(turns)), np.log(1.5)), (shifts, 4)):
        np.testing.assert_allclose([values.min(), values.max()], [-limit, limit], rtol=0.05)
        assert abs(values).max() <= limit * 1.001
