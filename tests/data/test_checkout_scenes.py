"""Cut-outs of products, and the scenes made of them."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from pycocotools.coco import COCO
from support.tools import write

from caffe_nets.data.images import write_image
from caffe_nets.errors import UserError
from caffe_nets.readers.detection.coco import level_of
from caffe_nets.readers.detection.sets import read_split
from caffe_nets.readers.products import cut_all, read_products, write_cut_outs
from caffe_nets.synthetic.checkout_scenes import LEVELS, SceneMaker, SceneOptions
from caffe_nets.synthetic.products import PRODUCTS, drawn_products

BOTTLE = next(drawn_products())
SHAPE = BOTTLE[..., 3] > 0
CLUTTER = np.random.default_rng(0).integers(0, 120, (96, 96, 3), np.uint8) * np.uint8([0, 2, 1])


def on(background):
    return np.where(SHAPE[..., None], BOTTLE[..., :3], background).astype(np.uint8)


def cut(root="products"):
    photos, classes = read_products(root)
    return [(classes[photo.label], frame[..., 3] > 127) for photo, frame in cut_all(photos, classes)]


def overlap(a, b=SHAPE):
    return (a & b).sum() / (a | b).sum()


@pytest.mark.parametrize("background", [255, 0, (200, 120, 30), np.linspace(150, 230, 96)[:, None, None]])
def test_a_plain_background_is_removed_and_a_white_label_is_not(background):
    write_image("products/Saft ä.JPG", on(background))
    [(name, mask)] = cut()
    assert name == "Saft ä" and overlap(mask) > 0.9 and mask[45:60, 33:63].all()


@pytest.mark.parametrize(
    ("photo", "mask", "values"),
    [
        ("a.jpg", "a_mask.png", SHAPE * np.uint8(255)),
        ("a.jpg", "masks/a.png", SHAPE * np.uint8(1)),
        ("images/a.jpg", "masks/a.png", SHAPE * np.uint16(1)),
        ("a.jpg", "a-MASK.png", np.dstack([SHAPE * 0, SHAPE * 0, SHAPE * 128]).astype(np.uint8)),
        ("a.png", "a.png", np.dstack([on(CLUTTER), BOTTLE[..., 3]])),
    ],
)
def test_a_mask_or_alpha_is_taken_as_it_is(photo, mask, values):
    write_image(f"products/{photo}", on(CLUTTER))
    write_image(f"products/{mask}", values)
    [(name, found)] = cut()
    assert name == "a" and overlap(found) == 1


def test_a_folder_for_each_product_and_a_limit_on_its_views():
    for name in ("tea/1", "tea/2", "tea/3", "tea/4", "face_mask/face_mask", "__MACOSX/tea/._1"):
        write_image(f"products/shop/{name}.jpg", on(255))
    photos, classes = read_products("products", views=2)
    assert classes == ["face_mask", "tea"] and [x.entry.path.stem for x in photos] == ["face_mask", "1", "3"]


def test_a_product_that_cannot_be_cut_out_is_refused_and_nothing_is_left(logged):
    for name, background in (("a", 255), ("b", 255), ("c", CLUTTER)):
        write_image(f"products/{name}.png", on(background))
    with pytest.raises(UserError, match="No photo could be cut out for: c"):
        write_cut_outs("products", "out")
    assert "c_mask.png" in logged[0] and [path.name for path in Path().iterdir()] == ["products"]


def test_rpcs_single_products_are_cut_within_their_boxes():
    for split, name, background in (("train", "a", 230), ("train", "b", CLUTTER), ("val", "c", 230)):
        photo = on(background)
        photo[10:30, 2:14] = 0  # the turntable's edge
        write_image(f"rpc/{split}2019/{name}.jpg", photo)
    for split, names in (("train", "ab"), ("val", "c")):
        content = {
            "images": [{"id": n, "file_name": f"{x}.jpg", "width": 96, "height": 96} for n, x in enumerate(names)],
            "annotations": [{"image_id": n, "category_id": 2 - n, "bbox": [28, 4, 41, 89]} for n in range(len(names))],
            "categories": [{"id": n, "name": f"{n}_drink"} for n in (1, 2, 3)],
        }
        write(f"rpc/instances_{split}2019.json", json.dumps(content))
    found = cut("rpc")
    assert [name for name, _ in found] == ["1_drink", "2_drink"] and all(overlap(x) > 0.85 for _, x in found)
    write_cut_outs("rpc", "out")
    assert [overlap(again, first) for (_, again), (_, first) in zip(cut("out"), found)] == [1, 1]


def test_white_cartons_in_the_catalogue_stay_whole(shared):
    photos, classes = read_products(shared / "products")
    cartons = [photo for photo in photos if classes[photo.label].startswith(("Arla", "Garant"))]
    assert len(classes) == 81 and len(cartons) > 10
    for photo in cartons:
        points = cv2.findNonZero(photo.cut()[..., 3])
        assert 0.93 * cv2.contourArea(cv2.convexHull(points)) < len(points) < 0.7 * 198**2, photo.entry.path


@pytest.mark.parametrize("level", LEVELS)
def test_the_levels_have_rpcs_numbers_of_products_and_items(level):
    maker = SceneMaker(enumerate(drawn_products()), PRODUCTS, SceneOptions((96, 64)))
    baskets = [maker.scene(level, np.random.default_rng(seed)).objects.classes for seed in range(60)]
    kinds, items = [len(set(x)) for x in baskets], [len(x) for x in baskets]
    expected = {"easy": (3, 5, 3, 10), "medium": (5, 8, 10, 15), "hard": (8, 10, 15, 20)}
    assert (min(kinds), max(kinds), min(items), max(items)) == expected[level]


@pytest.mark.parametrize("max_hidden", [0, 0.2, 0.5])
def test_the_pixels_bear_out_the_boxes_and_the_bound_on_hiding(max_hidden):
    disc = cv2.circle(np.zeros((201, 201), np.uint8), (100, 100), 100, 255, cv2.FILLED)
    frames = [(n, np.dstack([np.full((201, 201, 3), (20 * n, 200 - 20 * n, 0), np.uint8), disc])) for n in range(10)]
    maker, shares = SceneMaker(frames, "0123456789", SceneOptions((320, 256), max_hidden=max_hidden)), []
    for seed in range(12):
        sample = maker.scene("hard", np.random.default_rng(seed))
        labels = sample.objects.classes.tolist()
        assert (sample.objects.clipped(320, 256).boxes == sample.objects.boxes).all()
        for label, (left, top, right, bottom) in zip(labels, sample.objects.boxes.astype(int)):
            if labels.count(label) == 1:
                seen = np.abs(sample.image - np.array([20 * label, 200 - 20 * label, 0])).max(2) < 3
                shares.append(seen[top:bottom, left:right].sum() / (np.pi / 4 * (right - left) * (bottom - top)))
    assert 0.85 - max_hidden < min(shares) < 1.05 - max_hidden  # blended edges have neither item's colour


def test_light_adds_shadows_and_moves_nothing():
    maker = SceneMaker(enumerate(drawn_products()), PRODUCTS, SceneOptions((128, 128)))
    plain, lit = (maker.scene("easy", np.random.default_rng(1), lit) for lit in (False, True))
    assert (plain.objects.boxes == lit.objects.boxes).all()
    table = (plain.image == 225).all(2)
    near = cv2.dilate((~table).astype(np.uint8), np.ones((5, 5))) > 0
    unshadowed = cv2.dilate(lit.image[..., 1] * table, np.ones((11, 11)))
    shade = lit.image[..., 1] / unshadowed.clip(1)
    assert lit.image.mean() < 0.85 * plain.image.mean() and shade[table & near].mean() < shade[~near].mean() - 0.03


def test_scenes_are_coco_with_levels_and_differ_between_folders(monkeypatch):
    write_image("table.png", np.full((30, 30, 3), (0, 90, 0), np.uint8))
    maker = SceneMaker(enumerate(drawn_products()), PRODUCTS, SceneOptions((96, 64), table=Path("table.png")))
    for folder, workers in (("a/train", "0"), ("a/val", "0"), ("b/train", "3")):
        monkeypatch.setenv("CAFFE_NETS_WORKERS", workers)
        maker.write(folder, 4)
    train, val, again = (Path(x, "instances.json").read_text() for x in ("a/train", "a/val", "b/train"))
    assert train == again != val
    entries = read_split(["a"], "val").entries
    assert list(map(level_of, entries)) == ["easy", "medium", "hard", "easy"]
    assert len(COCO("a/val/instances.json").anns) == sum(len(entry.objects) for entry in entries)
    assert np.median(entries[0].load().image, (0, 1)) == pytest.approx([0, 90, 0], abs=4)
    with pytest.raises(UserError, match="already exists"):
        maker.write("a/val", 1)
