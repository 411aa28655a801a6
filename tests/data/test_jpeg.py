"""Decoding a JPEG at less than its size."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from caffe_nets.augment.chain import Chain
from caffe_nets.data.dataset import Entry
from caffe_nets.data.images import decode_image, encode_image
from caffe_nets.data.jpeg import upright_size
from caffe_nets.data.sample import Objects
from caffe_nets.proto import pb


def with_orientation(jpeg, orientation, order):
    fields = ((42, 2), (8, 4), (1, 2), (0x112, 2), (3, 2), (1, 4), (orientation, 2), (0, 6))
    exif = b"Exif\0\0" + {"little": b"II", "big": b"MM"}[order] + b"".join(v.to_bytes(n, order) for v, n in fields)
    return jpeg[:2] + b"\xff\xe1" + (len(exif) + 2).to_bytes(2) + exif + jpeg[2:]


def lit_box(image):
    x, y, width, height = cv2.boundingRect((image[..., 0] > 127).astype(np.uint8))
    return [x, y, x + width, y + height]


def entry_of(size, orientation=1, order="little"):
    image = np.zeros((size[1], size[0], 3), np.uint8)
    image[64:160, 96:304] = 255
    Path("a.jpg").write_bytes(data := with_orientation(encode_image(image, ".jpg"), orientation, order))
    return Entry(Path("a.jpg"), Objects.of(lit_box(decode_image(data, "a"))))


@pytest.mark.parametrize("order", ["little", "big"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_labels_stay_exact_at_every_size_and_orientation(orientation, order):
    scene = entry_of((400, 240), orientation, order).opened()
    for zoom, factor in {2: 1, 0.6: 1, 0.5: 2, 0.2: 4, 0.01: 8}.items():
        sample = scene.decoded(zoom)
        assert tuple(factor * side for side in sample.size) == scene.size
        assert sample.objects.boxes.tolist() == [lit_box(sample.image)]


def test_only_a_factor_of_both_sides_is_used():
    assert [entry_of(size).opened().decoded(0.1).size for size in ((402, 240), (400, 241))] == [(201, 120), (400, 241)]


def test_labels_in_fractions_or_for_another_size():
    entry = entry_of((400, 240))
    for scale, change in (((1 / 400, 1 / 240), {"in_fractions": True}), ((2, 2), {"stated_size": (800, 480)})):
        sample = replace(entry, objects=entry.objects.moved(np.array(scale), 0), **change).opened().decoded(0.25)
        np.testing.assert_allclose(sample.objects.boxes, [lit_box(sample.image)], atol=1e-3)


def test_crops_of_a_reduced_image_have_their_boxes_and_placement():
    entry, transform = entry_of((800, 480)), pb.TransformationParameter(resize_param={"width": 96, "height": 64})
    chain = Chain(transform, [0], anchor_sampler=pb.DataAnchorSampler(scale=[16, 32]))
    for seed in range(20):
        sample, placement = chain(entry.opened(), np.random.default_rng(seed))
        np.testing.assert_allclose(sample.objects.boxes, [lit_box(sample.image)], atol=1)
        placed = entry.objects.moved(placement.scale, placement.offset).clipped(96, 64)
        np.testing.assert_allclose(sample.objects.boxes, placed.boxes, atol=1e-3)


def test_the_header_gives_opencvs_size(shared):
    for path in [*shared.glob("kangaroo/**/*.jpg"), *shared.glob("sroie/img/*"), *sorted(shared.glob("ccpd/*"))[:2]]:
        assert upright_size(data := path.read_bytes()) == decode_image(data, path).shape[1::-1]


def test_a_cut_header_or_another_format_has_no_size():
    image = np.zeros((8, 16, 3), np.uint8)
    data = with_orientation(encode_image(image, ".jpg"), 6, "big")
    assert {upright_size(data[:length]) for length in range(len(data))} == {None, (8, 16)}
    assert upright_size(encode_image(image, ".png")) is None


def test_the_decoder_complains_of_a_truncated_file_only_once(capfd):
    whole = encode_image(np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8), ".jpg")
    first, second, _ = (decode_image(whole[: len(whole) // 2], "cut.jpg") for _ in range(3))
    assert capfd.readouterr().err.count("JPEG") <= 1
    assert np.array_equal(first, second) and not np.shares_memory(first, second)
