"""LabelMe, CVAT, Label Studio, YOLO's row layouts and names, ICDAR 2013, shapes as masks, and encodings."""

import base64
import json
from pathlib import Path

import numpy as np
import pytest
import yaml
from pycocotools import mask as coco_mask
from support import data_sets
from support.label_formats import get_face_points, get_yolo_box, write_file, write_json, write_random_image
from support.tools import command

import caffe
from caffe_nets import api
from caffe_nets.data.images import encode_image
from caffe_nets.data.read_options import ReadOptions
from caffe_nets.errors import UserError
from caffe_nets.readers.detection.sets import read_folder
from caffe_nets.readers.masks.legends import find_reader
from caffe_nets.readers.masks.sets import read_masked

ROOT = Path("set")
SIZE = (200, 100)
FACE_ROW = "0 0.65 0.4 0.3 0.4 0.6 0.3 0.7 0.3 0.65 0.4 0.6 0.5 0.7 0.5"
# An L in an image of 8 x 6, and its encodings by cvat-sdk 2.87 and label-studio-sdk 2.1.
BITMAP = np.zeros((6, 8), bool)
BITMAP[1:4, 2] = BITMAP[3, 2:6] = True
CVAT_MASK = '<mask label="a" rle="0, 1, 3, 1, 3, 4" left="2" top="1" width="4" height="3"/>'
BRUSH_RLE = [0, 0, 0, 192, 57, 27, 254, 39, 0, 143, 255, 13, 128, 71, 255, 134, 192, 47, 255, 228, 112, 0]


def write_images(*names, size=SIZE):
    rng = np.random.default_rng(0)
    for name in names or ["a.jpg"]:
        write_random_image(ROOT / name, size, rng)


def read_objects(**options):
    """Return the (class, box) pairs of each image, by its path below ROOT."""
    data = read_folder(ROOT, options=ReadOptions(**options))
    objects = {str(entry.path.relative_to(ROOT)): entry.load().objects for entry in data.entries}
    return {
        name: [(data.classes[index], box) for index, box in zip(item.classes, item.boxes.round().tolist())]
        for name, item in objects.items()
    }


def read_landmarks(**options):
    return read_folder(ROOT, options=ReadOptions(**options)).entries[0].load().objects.landmarks.round()


def read_masks():
    [item] = read_masked(ROOT, ReadOptions())[0]
    reader = find_reader((ROOT,))
    truth = reader.read(item)[1]
    return {reader.classes[index]: plane > 0 for index, plane in truth.cover.items()}, truth.ignored


def create_shape(shape_type, points, label="a", **fields):
    return {"label": label, "shape_type": shape_type, "points": points, **fields}


def write_labelme(*shapes, name="a.json", image_path="a.jpg", size=SIZE):
    write_json(ROOT / name, {"shapes": shapes, "imagePath": image_path, "imageWidth": size[0], "imageHeight": size[1]})


def write_cvat(shapes, size=SIZE):
    image = f'<image name="a.jpg" width="{size[0]}" height="{size[1]}">{shapes}</image>'
    write_file(ROOT / "annotations.xml", f"<annotations><version>1.1</version>{image}</annotations>")


def create_annotation(*values, size=SIZE, **fields):
    results = [{"id": "x", "original_width": size[0], "original_height": size[1], "value": value} for value in values]
    return {"result": results, **fields}


def write_label_studio(*annotations, url="/data/upload/1/0a1b2c3d-a.jpg"):
    write_json(ROOT / "export.json", [{"annotations": annotations, "data": {"image": url}}])


def write_coco(size=SIZE, **fields):
    images = [{"id": 1, "file_name": "a.jpg", "width": size[0], "height": size[1]}]
    annotations = [{"image_id": 1, "category_id": 3, "bbox": [2, 1, 4, 3], **fields}]
    write_json(ROOT / "a.json", {"images": images, "annotations": annotations, "categories": [{"id": 3, "name": "a"}]})


def test_labelme_shapes_and_groups():
    write_images()
    write_labelme(
        create_shape("rectangle", [[160, 60], [100, 20]]),
        create_shape("circle", [[50, 50], [53, 54]], "b"),
        create_shape("polygon", [[0, 0], [10, 0], [5, 9]], "c", group_id=0),
        create_shape("polygon", [[20, 20], [30, 20], [25, 40]], "c", group_id=0),
        create_shape("point", [[5, 5]], "nose"),
        create_shape("polygon", [[0, 0], [10, 0], [5, 9]], "__ignore__"),
    )
    assert read_objects() == {"a.jpg": [("a", [100, 20, 160, 60]), ("b", [45, 45, 55, 55]), ("c", [0, 0, 30, 40])]}
    assert "2 shapes without a box, such as 'nose'" in read_folder(ROOT).warnings[0]


def test_labelme_labels_are_normalized_and_invalid_json_is_an_error():
    write_images()
    write_labelme(*(create_shape("rectangle", [[1, 2], [30, 40]], label) for label in ("\u00e9", "e\u0301 ")))
    assert read_folder(ROOT).classes == ["\u00e9"]
    write_file(ROOT / "a.json", "// comment\n" + (ROOT / "a.json").read_text())
    with pytest.raises(UserError, match=r"a\.json:1: not valid JSON"):
        read_objects()


def test_labelme_uses_the_stated_path_and_else_the_stem():
    write_images("a.jpg", "b.jpg", "c.jpg", "d.jpg")
    write_labelme(create_shape("rectangle", [[1, 2], [30, 40]]), image_path="b.jpg")
    write_labelme(name="c.json", image_path="D:\\photos\\before_renaming.jpg")
    write_labelme(create_shape("line", [[1, 2], [30, 40]]), name="d.json", image_path="d.jpg")  # not background
    assert read_objects() == {"b.jpg": [("a", [1, 2, 30, 40])], "c.jpg": []}


@pytest.mark.parametrize("label_format", ["coco", "cvat", "label_studio", "labelme"])
def test_a_rotated_box_gives_its_bounds_and_corners(label_format):
    """A box of 80 x 10 at (100, 50), rotated clockwise by 30 degrees."""
    corners = [[67.86, 25.67], [137.14, 65.67], [132.14, 74.33], [62.86, 34.33]]
    write_images()
    if label_format == "coco":
        write_coco(bbox=[60, 45, 80, 10], attributes={"occluded": False, "rotation": 30.0})
    elif label_format == "cvat":
        write_cvat('<box label="a" xtl="60" ytl="45" xbr="140" ybr="55" rotation="30.00"/>')
    elif label_format == "label_studio":
        value = {"x": 33.93, "y": 25.67, "width": 40, "height": 10, "rotation": 30, "rectanglelabels": ["a"]}
        write_label_studio(create_annotation(value))
    else:
        write_labelme(create_shape("oriented_rectangle", corners[::-1]))
    assert read_objects() == {"a.jpg": [("a", [63, 26, 137, 74])]}
    np.testing.assert_array_equal(read_landmarks(), np.round([corners]))


def test_cvat_ellipses_tags_and_tracks():
    write_images()
    write_cvat('<tag label="day"/><ellipse label="a" cx="100" cy="50" rx="40" ry="10" rotation="90"/>')
    assert read_objects() == {"a.jpg": [("a", [90, 10, 110, 90])]}
    write_file(ROOT / "annotations.xml", '<annotations><track id="0" label="a"/></annotations>')
    with pytest.raises(UserError, match=r"CVAT for images 1\.1"):
        read_objects()


def test_label_studio_selects_one_annotation():
    write_images()
    first, second = ({"x": x, "y": 20, "width": 30, "height": 40, "rectanglelabels": ["a"]} for x in (50, 10))
    write_label_studio(create_annotation(first, was_cancelled=True), create_annotation(second))
    assert read_objects() == {"a.jpg": [("a", [20, 20, 80, 60])]}
    write_label_studio(create_annotation(first, ground_truth=True), create_annotation(second))
    assert read_objects() == {"a.jpg": [("a", [100, 20, 160, 60])]}
    write_label_studio(create_annotation(first, completed_by=1), create_annotation(second, completed_by=2))
    with pytest.raises(UserError, match=r"annotators 1, 2.*--annotator"):
        read_objects()
    assert read_objects(annotator="2") == {"a.jpg": [("a", [20, 20, 80, 60])]}


def test_label_studio_merges_the_results_of_a_region_and_reads_json_min():
    write_images()
    box = {"x": 50, "y": 20, "width": 30, "height": 40}
    write_label_studio(create_annotation(box, box | {"labels": ["a"]}, box | {"text": ["word"]}), url="s3://b/a.jpg")
    assert read_folder(ROOT).entries[0].objects.texts.tolist() == ["word"]
    region = box | {"rectanglelabels": ["a"], "original_width": 200, "original_height": 100}
    write_json(ROOT / "export.json", [{"image": "/data/upload/1/a.jpg", "id": 1, "label": [region], "annotator": 1}])
    assert read_objects() == {"a.jpg": [("a", [100, 20, 160, 60])]}


def test_two_uploads_of_one_name_do_not_share_an_image():
    write_images("a.jpg", "b.jpg")
    annotations = [create_annotation({"x": 50, "y": 20, "width": 30, "height": 40, "rectanglelabels": ["a"]})]
    names = ["00000000-a.jpg", "11111111-a.jpg", "22222222-b.jpg"]
    write_json(ROOT / "a.json", [{"annotations": annotations, "data": {"image": f"/data/upload/{x}"}} for x in names])
    assert list(read_objects()) == ["b.jpg"]


@pytest.mark.parametrize("label_format", ["coco", "coco_compressed", "cvat", "label_studio", "labelme"])
def test_a_bitmap_gives_its_mask_and_its_box(label_format):
    size = (8, 6)
    write_images(size=size)
    if label_format == "coco":
        write_coco(size, segmentation={"size": [6, 8], "counts": [13, 3, 5, 1, 5, 1, 5, 1, 14]})
    elif label_format == "coco_compressed":
        counts = coco_mask.encode(np.asfortranarray(BITMAP, np.uint8))["counts"].decode()
        write_coco(size, segmentation={"size": [6, 8], "counts": counts})
    elif label_format == "cvat":
        write_cvat(CVAT_MASK, size)
    elif label_format == "label_studio":
        write_label_studio(create_annotation({"format": "rle", "rle": BRUSH_RLE, "brushlabels": ["a"]}, size=size))
    else:
        encoded = base64.b64encode(encode_image(BITMAP[1:4, 2:6].astype(np.uint8), ".png")).decode()
        write_labelme(create_shape("mask", [[2, 1], [5, 3]], mask=encoded), size=size)
    np.testing.assert_array_equal(read_masks()[0]["a"], BITMAP)
    assert read_objects() == {"a.jpg": [("a", [2, 1, 6, 4])]}


@pytest.mark.parametrize("seed", range(3))
def test_compressed_run_lengths_agree_with_pycocotools(seed):
    write_images()
    expected = np.random.default_rng(seed).random((10, 20)).repeat(10, 0).repeat(10, 1) < 0.3**seed * 0.9
    counts = coco_mask.encode(np.asfortranarray(expected, np.uint8))["counts"].decode()
    write_coco(segmentation={"size": [100, 200], "counts": counts})
    np.testing.assert_array_equal(read_masks()[0]["a"], expected)


@pytest.mark.parametrize("counts", ["12", [5, 5], [-1, 20001], "~~"])
def test_run_lengths_that_do_not_cover_the_image_are_an_error(counts):
    write_images()
    write_coco(segmentation={"size": [100, 200], "counts": counts})
    with pytest.raises(UserError, match=r"a\.json.*run lengths"):
        read_masks()


def test_later_shapes_cover_earlier_ones_and_masks_follow_a_resized_image():
    def create_band(label, left, right):
        return create_shape("polygon", [[left, 0], [right, 0], [right, 49], [left, 49]], label)

    write_images()
    bands = [("a", 0, 49), ("b", 40, 59), ("_background_", 0, 9), ("__ignore__", 90, 99)]
    write_labelme(*(create_band(*band) for band in bands), size=(100, 50))
    masks, ignored = read_masks()
    columns = [np.flatnonzero(mask.all(0))[[0, -1]].tolist() for mask in (masks["a"], masks["b"], ignored)]
    assert columns == [[20, 79], [80, 119], [180, 199]]


def test_yolo_rows_that_fit_two_layouts_name_the_flag():
    write_images()
    write_file(ROOT / "a.txt", FACE_ROW)
    with pytest.raises(UserError, match=r"a\.txt:1: .*--yolo-rows polygon or --yolo-rows keypoints"):
        read_objects()
    assert read_objects(yolo_rows="polygon") == {"a.jpg": [("0", [60, 30, 140, 50])]}
    assert read_objects(yolo_rows="keypoints") == {"a.jpg": [("0", [100, 20, 160, 60])]}
    assert read_landmarks(yolo_rows="keypoints").tolist() == [[[120, 30], [140, 30], [130, 40], [120, 50], [140, 50]]]


@pytest.mark.parametrize("missing", ["-1 -1 " * 5, "0 0 0 " * 5])
def test_missing_yolo_keypoints_state_the_layout(missing):
    write_images()
    box = (0.5, 0.2, 0.8, 0.6)
    points = np.c_[get_face_points(*box), [2] * 5][:, : len(missing.split()) // 5]
    first_row = " ".join(map(str, [0, *get_yolo_box(*box), *points.ravel()]))
    write_file(ROOT / "a.txt", f"{first_row}\n0 .1 .1 .1 .1 {missing}\n0 .2 .2 .1 .1")
    assert read_objects()["a.jpg"][0] == ("0", [100, 20, 160, 60])
    assert np.isfinite(read_landmarks()).all((1, 2)).tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("row", "settings"),
    [("0 .8 .6 .5 .6 .5 .2 .8 .2", ""), ("0 .65 .4 .3 .4 .8 .6 .5 .6 .5 .2 .8 .2", "kpt_shape: [4, 2]")],
)
def test_yolo_corners_start_at_the_top_left(row, settings):
    write_images()
    write_file(ROOT / "a.txt", row)
    write_file(ROOT / "data.yaml", f"names: [plate]\n{settings}")
    assert read_objects() == {"a.jpg": [("plate", [100, 20, 160, 60])]}
    assert read_landmarks().tolist() == [[[100, 20], [160, 20], [160, 60], [100, 60]]]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"set/data.yaml": "names: [helmet]", "set/coco128.yaml": "names: [person]"}, "helmet"),
        ({"set/classes.txt": "helmet", "data.yaml": "train: other/images\nnames: [person]"}, "helmet"),
        ({"set/classes.txt": "helmet", "set/yolov5/data/coco.yaml": "train: train2017\nnames: [person]"}, "helmet"),
        ({"data.yaml": "train: ../set/images\nnames: [helmet]"}, "helmet"),
        ({"data.yaml": "train: other/images\nnames: [person]"}, "0"),
        ({"set/a.yaml": "names: [helmet]", "set/b.yaml": "names: [person]"}, None),
        ({"set/obj.names": "helmet", "set/coco.names": "person"}, None),
        ({"set/data.yaml": "names: [helmet]", "set/labels/classes.txt": "person"}, None),
    ],
)
def test_yolo_class_names(files, expected):
    write_images("images/a.jpg")
    for path, text in (files | {"set/labels/a.txt": "0 .5 .5 .3 .3"}).items():
        write_file(path, text)
    if expected:
        assert read_objects()["images/a.jpg"][0][0] == expected
    else:
        with pytest.raises(UserError, match="--names-file"):
            read_objects()
        assert read_objects(names_file=next(iter(files)))["images/a.jpg"][0][0] == "helmet"


def test_the_conventional_label_directory_has_priority_and_others_need_the_flag():
    write_images("images/a.jpg", "images/b.jpg")
    write_file(ROOT / "labels/a.txt", "0 .5 .5 .3 .3")
    for name in "ab":
        write_file(ROOT / f"backup/{name}.txt", "1 .2 .2 .1 .1")
    expected = {"images/a.jpg": [("0", [70, 35, 130, 65])], "images/b.jpg": []}
    assert read_objects() == expected
    (ROOT / "labels").rename(ROOT / "v2")
    with pytest.raises(UserError, match=r"backup/a\.txt and .*v2/a\.txt.*--label-path"):
        read_objects()
    assert read_objects(label_path=("set/v2",)) == expected


def test_two_formats_must_agree_or_need_the_flag():
    write_images()
    write_labelme(create_shape("rectangle", [[70, 35], [130, 65]]))
    write_file(ROOT / "classes.txt", "a")
    write_file(ROOT / "a.txt", "0 .5 .5 .3 .3")
    assert read_objects() == {"a.jpg": [("a", [70, 35, 130, 65])]}
    write_file(ROOT / "a.txt", "0 .2 .5 .3 .3")
    with pytest.raises(UserError, match="--label-format yolo or --label-format labelme"):
        read_objects()
    assert read_objects(label_format="labelme") == {"a.jpg": [("a", [70, 35, 130, 65])]}


@pytest.mark.parametrize(
    ("row", "text"),
    [
        ('10 8 40 30 "word"', "word"),
        ('10, 8, 40, 30, "1,2,3,4,5"', "1,2,3,4,5"),
        (r'10 8 40 30 "a \"b\" \\"', 'a "b" \\'),
        ('10,8,40,30,"###"', ""),
    ],
)
def test_icdar_2013_rows(row, text):
    write_images("img_1.jpg")
    write_file(ROOT / "gt_img_1.txt", row + "\r\n")
    assert read_objects() == {"img_1.jpg": [("text", [10, 8, 40, 30])]}
    objects = read_folder(ROOT).entries[0].objects
    assert (objects.texts.tolist(), objects.difficult.tolist()) == ([text], [not text])


VOC_XML = "<annotation><object><name>安全帽</name><bndbox><xmin>1</xmin><ymin>2</ymin><xmax>30</xmax><ymax>40</ymax></bndbox></object></annotation>"


@pytest.mark.parametrize(
    ("prefix", "encoding"),
    [
        ('<?xml version="1.0" encoding="GB2312"?>', "gbk"),
        ("<?xml version='1.0' encoding='Shift_JIS'?>", "shift_jis"),
        ("", "utf-16"),
        ("\ufeff", "utf-16-be"),
        ("", "utf-8-sig"),
    ],
)
def test_a_stated_encoding_has_priority_over_the_flag(prefix, encoding):
    write_images()
    write_file(ROOT / "a.xml", prefix + VOC_XML, encoding)
    assert read_objects() == read_objects(encoding="cp1252") == {"a.jpg": [("安全帽", [1, 2, 30, 40])]}


def test_the_encoding_is_stored_and_reaches_the_data_layers_and_evaluation():
    names = [f"{split}/{index}" for split in ("train", "val") for index in range(3)]
    write_images(*(f"{name}.jpg" for name in names))
    for name in names:
        write_file(ROOT / f"{name}.xml", VOC_XML, "gbk")
    flags = ["ssd", "--data", ROOT, "--size", 96, "--batch", 2, "--no-pretrained"]
    assert "--encoding" in command("make_net.py", *flags, ok=False).stderr
    command("make_net.py", *flags, "--encoding", "gbk")
    assert yaml.safe_load(Path("prototxt/ssd/net.yaml").read_text())["options"]["encoding"] == "gbk"
    caffe.Net("prototxt/ssd/train.prototxt", caffe.TRAIN).save("weights.caffemodel")
    assert list(api.evaluate("ssd", weights="weights.caffemodel").result["classes"]) == ["安全帽"]

    write_random_image("other/a.jpg", SIZE, np.random.default_rng(1))
    write_file("other/a.xml", VOC_XML, "big5")
    flags = ["--weights", "weights.caffemodel", "--data", "other", "--encoding", "big5", "--json"]
    assert list(json.loads(command("evaluate.py", "ssd", *flags).stdout)["classes"]) == ["安全帽"]


@pytest.mark.parametrize("name", ["no-such-codec", "rot13", "base64"])
def test_an_unknown_encoding_is_an_error(name):
    with pytest.raises(UserError, match="is not a text encoding"):
        api.make_net("ssd", encoding=name)


def test_linknet_trains_and_is_scored_on_shapes():
    data_sets.cvat()
    generated = api.make_net("linknet", data=ROOT, size=64, batch=2, iters=2, pretrained=False)
    assert generated.description["classes"] == ["cat", "dog"]
    solver = caffe.get_solver(str(generated.files.solver))
    solver.step(1)
    solver.net.save("weights.caffemodel")
    result = api.evaluate("linknet", weights="weights.caffemodel").result
    assert (result["protocol"]["images"], result["protocol"]["clean_images"]) == (2, 0)


def test_the_encoding_option_of_release_0_2_is_the_mask_encoding():
    data_sets.masks()
    options = api.make_net("linknet", data=ROOT, encoding="index").options
    assert (options.encoding, options.mask_encoding) == ("", "index")


@pytest.mark.parametrize("layout", data_sets.LAYOUTS)
@pytest.mark.parametrize(("encoding", "options"), [("utf-16", {}), ("utf-16-le", {"encoding": "utf-16-le"}), ("cp1252", {"encoding": "cp1252"})])  # fmt: skip
def test_every_reader_decodes_a_stated_encoding(layout, encoding, options):
    layout()
    net = data_sets.LAYOUTS[layout][0]
    expected = api.check_data(ROOT, net).result
    for path in ROOT.rglob("*"):
        if path.suffix in (".txt", ".csv", ".xml", ".json", ".yaml"):
            path.write_bytes(path.read_text().encode(encoding))
    assert api.check_data(ROOT, net, **options).result == expected
