"""One seeded data set, in every label format and layout and with decoy files, reads back the same or is an error."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support.label_formats import (
    CLASS_NAMES,
    WRITERS,
    LabelledImage,
    relabel_images,
    write_file,
    write_json,
    write_random_image,
)

from caffe_nets import api
from caffe_nets.data.read_options import ReadOptions
from caffe_nets.errors import UserError
from caffe_nets.readers.masks.legends import find_reader
from caffe_nets.readers.masks.sets import read_masked

ROOT = Path("dataset")
SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 6))]
# The path of an image, from its split and its index within that split. Names repeat between splits and cameras.
LAYOUTS = {
    "flat": lambda split, index: f"{len(split)}_{index} é.jpg",
    "images": lambda split, index: f"images/{len(split)}_.{index}.jpg",
    "cameras": lambda split, index: f"images/camera{len(split)}/{index}.jpg",
    "split": lambda split, index: f"{split}/{index}.jpg",
    "split_images": lambda split, index: f"{split}/images/{index}.jpg",
    "images_split": lambda split, index: f"images/{split}/{index}.jpg",
}
SPLIT_SIZES = {"train": 7, "val": 3, "test": 2}
ENCODINGS = {"utf-8": {}, "utf-8-sig": {}, "utf-16": {}, "gbk": {"encoding": "gbk"}}  # with the flags that each needs


def write_images(layout, seed):
    rng = np.random.default_rng(seed)
    images = []
    for split, count in SPLIT_SIZES.items():
        for index in range(count):
            size = tuple(rng.integers(60, 120, 2).tolist())
            objects = []
            for _ in range(0 if index == 4 else rng.integers(1, 4)):
                corner = rng.integers(0, 30, 2)
                box = (*corner.tolist(), *(corner + rng.integers(8, 30, 2)).tolist())
                objects.append((CLASS_NAMES[rng.integers(len(CLASS_NAMES))], box))
            path = ROOT / LAYOUTS[layout](split, index)
            write_random_image(path, size, rng)
            images.append(LabelledImage(path, split if "split" in layout else None, size, objects))
    return images


def read_samples(**flags):
    """Return each image's split and objects, as training receives them. Raise UserError if training would."""
    report = api.check_data(ROOT, "ssd", list_samples=True, **flags)
    if report.errors:
        raise UserError(report.problems[0].message)
    return {
        Path(sample["path"]): (
            sample["split"],
            sorted(zip(sample["classes"], (tuple(map(round, box)) for box in sample["boxes"]))),
        )
        for sample in report.result["samples"]
    }


def assert_round_trip(samples, images, label_format):
    expected = relabel_images(images, "text") if label_format.startswith("icdar") else images
    assert {path: objects for path, (_, objects) in samples.items()} == {x.path: sorted(x.objects) for x in expected}
    assert all(samples[image.path][0] == image.split for image in images if image.split)


def add_unrelated_files(images, label_format, rng):
    write_file(ROOT / "README.txt", "Collected in 2026.\n1, 2, 3 and 4 are cameras.\n")
    write_file(ROOT / ".idea/workspace.xml", "<project/>")
    write_file(ROOT / "project.xml", "<project><annotations-enabled/></project>")
    write_file(ROOT / "hyp.yaml", "lr0: 0.01\n")
    write_json(ROOT / "notes.json", {"categories": [{"id": 0, "name": "other"}], "info": {"year": 2026}})
    write_file(ROOT / "__MACOSX" / images[0].path.with_suffix(".txt").name, "\0\5\26\7")
    write_file(images[0].path.with_name(f"._{images[0].path.stem}.json"), "\0\5\26\7")


def add_other_names_files(images, label_format, rng):
    write_file(ROOT / "coco128.yaml", "train: images/train2017\nnames: [person, bicycle, car, bus]\n")
    write_file(ROOT / "darknet/data/coco.names", "person\nbicycle\ncar\nbus\n")
    write_file(ROOT.parent / "data.yaml", "train: other/images\nnames: [person, bicycle, car, bus]\n")


def add_prediction_images(images, label_format, rng):
    for image in images[::2]:
        write_random_image(image.path.with_suffix(".detected.jpg"), image.size, rng)


def add_preview_images(images, label_format, rng):
    for image in images[:3]:
        write_random_image(ROOT / "previews" / image.path.name, image.size, rng)


def add_outdated_labels(images, label_format, rng):
    """Copy an earlier version of the label files to backup/."""
    label_files = [path for path in ROOT.rglob("*.*") if path.is_file() and path.suffix != ".jpg"]
    contents = {path: path.read_bytes() for path in label_files}
    WRITERS[label_format](ROOT, [replace(x, objects=[("cat", (1, 2, 30, 40))]) for x in images], "utf-8")
    for path, content in contents.items():
        (backup := ROOT / "backup" / path.relative_to(ROOT)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, backup)
        path.write_bytes(content)


def add_outdated_format(images, label_format, rng):
    """Add an earlier version of the labels in another format."""
    outdated = [replace(x, objects=[("cat", (1, 2, 30, 40))] * len(x.objects)) for x in images]
    WRITERS["labelme" if label_format == "voc" else "voc"](ROOT, outdated, "utf-8")


HARMLESS_DECOYS = [add_unrelated_files, add_other_names_files, add_prediction_images]
AMBIGUOUS_DECOYS = [add_preview_images, add_outdated_labels, add_outdated_format]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_format_gives_the_same_samples_and_splits(layout, seed):
    results = []
    for index, (label_format, write_labels) in enumerate(WRITERS.items()):
        shutil.rmtree(ROOT, ignore_errors=True)
        images = write_images(layout, seed)
        encoding = list(ENCODINGS)[(seed + index + len(layout)) % len(ENCODINGS)]
        write_labels(ROOT, images, encoding)
        for add_decoys in HARMLESS_DECOYS:
            add_decoys(images, label_format, np.random.default_rng(seed))
        flags = ENCODINGS[encoding] | ({"yolo_rows": "keypoints"} if label_format == "yolo_landmarks" else {})
        samples = read_samples(**flags)
        assert_round_trip(samples, images, label_format)
        results.append({path: split for path, (split, _) in samples.items()})
    assert all(splits == results[0] for splits in results)  # also where they are drawn


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("add_decoys", AMBIGUOUS_DECOYS)
@pytest.mark.parametrize("label_format", WRITERS)
def test_ambiguous_decoys_change_nothing_or_are_an_error(label_format, add_decoys, seed):
    for layout in LAYOUTS:
        shutil.rmtree(ROOT, ignore_errors=True)
        images = write_images(layout, seed)
        WRITERS[label_format](ROOT, images, "utf-8")
        add_decoys(images, label_format, np.random.default_rng(seed))
        try:
            samples = read_samples()
        except UserError as error:
            assert " --" in str(error) or "Remove or rename" in str(error), layout
        else:
            assert_round_trip(samples, images, label_format)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("label_format", ["coco", "yolo_polygons", "labelme", "cvat", "label_studio"])
def test_every_polygon_format_gives_the_same_masks(label_format, layout, seed):
    images = [replace(image, objects=image.objects[:1]) for image in write_images(layout, seed)]
    WRITERS[label_format](ROOT, images, "utf-8")
    for add_decoys in HARMLESS_DECOYS:
        add_decoys(images, label_format, np.random.default_rng(seed))
    items = {item.file: item for item in read_masked(ROOT, ReadOptions())[0]}
    reader = find_reader((ROOT,))
    assert {path: item.split for path, item in items.items()} == {image.path: image.split for image in images}
    outline = int(label_format == "labelme")  # its rasterizer includes the right and bottom edges
    for image in images:
        planes = reader.read(items[image.path])[1].cover
        assert [reader.classes[index] for index in planes] == [name for name, _ in image.objects]
        for plane, (_, (x1, y1, x2, y2)) in zip(planes.values(), image.objects):
            expected = np.zeros(image.size[::-1], np.uint8)
            expected[y1 : y2 + outline, x1 : x2 + outline] = 255
            np.testing.assert_array_equal(plane, expected)
