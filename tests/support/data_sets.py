"""The smallest data set of each format, written into the folder `set`, for tests that then damage it."""

import json
from pathlib import Path

import cv2
import numpy as np

from caffe_nets.data.face_labels import POINTS
from caffe_nets.data.images import write_image
from caffe_nets.data.videos import VideoWriter
from support.tools import write

NAMES = ("a", "é b", "c", "d")
SPLITS = dict(zip(NAMES, ("train", "train", "val", "val")))
FIVE = [(20, 15), (40, 15), (30, 25), (22, 35), (38, 35)]
CCPD = "01-0_0-10&10_50&30-50&30_10&30_10&10_50&10-0_0_{}_24_25_26_27-99-9.jpg"


def scene(seed, size=(64, 48)):
    """Smooth, so that it looks the same at any size."""
    return cv2.resize(np.random.default_rng(seed).integers(0, 255, (6, 8, 3), np.uint8), size)


def photos(pattern):
    for seed, name in enumerate(NAMES):
        write_image("set/" + pattern.format(name=name, split=SPLITS[name]), scene(seed))


def xml(*objects, size=(64, 48)):
    corners = ("xmin", "ymin", "xmax", "ymax")
    items = (
        f"<object><name>{name}</name><bndbox>{''.join(f'<{t}>{v}</{t}>' for t, v in zip(corners, box))}</bndbox></object>\n"
        for name, box in objects
    )
    return f"<annotation><size><width>{size[0]}</width><height>{size[1]}</height></size>\n{''.join(items)}</annotation>"


def _per_image(suffix, content):
    photos("{split}/{name}.JPG")
    return [write(f"set/{SPLITS[name]}/{name}{suffix}", content) for name in NAMES][0]  # noqa: RUF015


# Each returns a label file.


def voc():
    return _per_image(".xml", xml(("cat", [10, 10, 40, 30]), ("dog", [20, 5, 60, 45])))


def yolo():
    write("set/data.yaml", "names: [cat, dog]\ntrain: train\nval: val\n")
    return _per_image(".txt", "0 0.5 0.5 0.25 0.5\n1 0.1 0.1 0.9 0.1 0.5 0.8\n")


def yolo_settings():
    yolo()
    return "set/data.yaml"


def quads():
    return _per_image(".txt", "10,10,50,10,50,20,10,20,TOTAL: 1,50\n10,25,50,25,50,40,10,40,###\n")


def yolo_keypoints():
    return _per_image(".txt", "0 0.5 0.5 0.4 0.5 0.4 0.4 2 0.6 0.4 2 0.5 0.5 1 0.4 0.6 2 0 0 0\n")


def yolo_polygons():
    return _per_image(".txt", "0 0.1 0.1 0.9 0.1 0.5 0.8\n1 0.2 0.2 0.4 0.2 0.4 0.9 0.2 0.9\n")


def icdar_2013():
    return _per_image(".txt", '10 10 50 20 "TOTAL:"\n10, 25, 50, 40, "1,50"\n')


def labelme():
    photos("{split}/{name}.JPG")
    shapes = [
        {"label": "cat", "points": [[10, 10], [40, 30]], "group_id": None, "shape_type": "rectangle"},
        {"label": "dog", "points": [[20, 5], [60, 9.5], [30, 45]], "group_id": 1, "shape_type": "polygon"},
        {"label": "dog", "points": [[20, 20], [25, 20]], "group_id": 1, "shape_type": "circle"},
    ]
    for name in reversed(NAMES):
        content = {"shapes": shapes, "imagePath": f"{name}.JPG", "imageHeight": 48, "imageWidth": 64}
        file = write(f"set/{SPLITS[name]}/{name}.json", json.dumps(content, ensure_ascii=False))
    return file


def cvat():
    photos("images/{split}/{name}.JPG")
    shapes = """<box label="cat" xtl="10" ytl="10" xbr="40" ybr="30" rotation="5" z_order="1"/>
<polygon label="dog" points="20,5;60,9.5;30,45"/>
<mask label="dog" rle="0, 1, 3, 1, 3, 4" left="2" top="1" width="4" height="3"/>"""
    images = (f'<image name="{x}.JPG" subset="{SPLITS[x]}" width="64" height="48">\n{shapes}</image>\n' for x in NAMES)
    return write("set/annotations.xml", f"<annotations><version>1.1</version>\n{''.join(images)}</annotations>")


def label_studio():
    photos("{split}/{name}.JPG")
    values = [
        {"x": 10, "y": 20, "width": 30, "height": 40, "rotation": 5, "rectanglelabels": ["cat"]},
        {"points": [[20, 5], [90, 9.5], [30, 80]], "polygonlabels": ["dog"]},
    ]
    annotations = [{"result": [{"original_width": 64, "original_height": 48, "value": value} for value in values]}]
    tasks = [{"annotations": annotations, "data": {"image": f"/data/upload/1/0123abcd-{x}.JPG"}} for x in NAMES]
    return write("set/project.json", json.dumps(tasks, ensure_ascii=False))


def labelme_masks():
    return labelme()


def cvat_masks():
    return cvat()


def coco_masks():
    photos("{split}/{name}.JPG")
    segmentations = [[[10, 10, 40, 12.5, 30, 30]], {"size": [48, 64], "counts": [1000, 72, 2000]}]
    content = {
        "images": [{"id": n, "file_name": f"{SPLITS[x]}/{x}.JPG", "width": 64, "height": 48} for n, x in enumerate(NAMES)],
        "categories": [{"id": 1, "name": "cat"}],
        "annotations": [{"image_id": n, "category_id": 1, "bbox": [10, 10, 30, 20], "segmentation": segmentations[n % 2]} for n in range(4)],
    }  # fmt: skip
    return write("set/labels.json", json.dumps(content, ensure_ascii=False))


def coco():
    photos("{split}/{name}.JPG")
    for split, names in (("val", NAMES[2:]), ("train", NAMES[:2])):
        content = {
            "images": [{"id": n, "file_name": f"{split}/{x}.JPG", "width": 64, "height": 48} for n, x in enumerate(names)],
            "categories": [{"id": 1, "name": "cat"}],
            "annotations": [{"image_id": n, "category_id": 1, "bbox": [10, 10, 30, 20], "iscrowd": 0} for n in (0, 1)],
        }  # fmt: skip
        file = write(f"set/{split}.json", json.dumps(content, ensure_ascii=False))
    return file


def widerface(block="0--A/{}.JPG\n2\n10 10 30 20 0 0 0 0 0 0\n1 2 9 9 0 0 0 1 0 0\n", listing=None):
    photos("WIDER_{split}/images/0--A/{name}.JPG")
    for split, names in (("val", NAMES[2:]), ("train", NAMES[:2])):
        name = (listing or "set/wider_face_split/wider_face_{}_bbx_gt.txt").format(split)
        file = write(name, "".join(map(block.format, names)))
    return file


def retinaface():
    return widerface("# 0--A/{}.JPG\n10 10 30 20 " + "20 15 0.0 " * 5 + "0.9\n", "set/WIDER_{}/label.txt")


def ccpd():
    for seed, name in enumerate(NAMES):
        write_image(f"set/{name}/{CCPD.format(seed)}", scene(seed))
    return write("set/splits/val.txt", "".join(f"{NAMES[seed]}/{CCPD.format(seed)}\n" for seed in (2, 3)))


def _list(name, header, row):
    photos("{split}/{name}.JPG")
    return write(f"set/{name}", header + "".join(row.format(f"{SPLITS[name]}/{name}.JPG") for name in NAMES))


def crops():
    return _list("labels.txt", "", "{}\tAB 12\n")


def mtfl():
    return _list(
        "faces.txt", "", "{} " + " ".join(str(point[axis]) for axis in (0, 1) for point in FIVE) + " 1 1 2 3\n"
    )


def face_table():
    columns = ",".join(f"{point}_{axis}" for point in POINTS for axis in "xy")
    row = "{}," + ",".join(str(value) for point in FIVE for value in point) + ",female,-12.5\n"
    return _list("faces.csv", f"image,{columns},gender,yaw\n", row)


def people():
    paths = [f"{name}/{name}_{number:04d}.JPG" for name in NAMES for number in (1, 2, 3)]
    for seed, path in enumerate(paths):
        write_image(f"set/{path}", scene(seed))
    points = "\t".join(str(value) for point in FIVE for value in point)
    return write("set/landmarks.txt", "".join(f"{path}\t{points}\n" for path in paths))


def pairs():
    people()
    return write("set/pairs.txt", "2\t1\nc\t1\t2\nc\t1\td\t1\nd\t1\t2\nc\t2\td\t3\n")


def videos():
    for seed, (name, action) in enumerate(zip(NAMES, ("jump", "wave") * 2)):
        with VideoWriter(Path(f"set/{action}/{name}.avi")) as writer:
            for step in range(20):
                writer.write(np.roll(scene(seed), step, 1))
    return write("set/testlist01.txt", "jump/c.avi\nwave/d.avi\n")


def masks():
    photos("{split}/images/{name}.JPG")
    mask = np.zeros((48, 64), np.uint8)
    mask[5:20, 5:30], mask[25:40, 30:60] = 1, 2
    for name in NAMES:
        write_image(f"set/{SPLITS[name]}/masks/{name}.png", mask)
    return write("set/classes.txt", "0 background\n1 crack\n2 stain\n")


# With a net that reads each, its format's name, and how many images it has.
LAYOUTS = {
    voc: ("ssd", "Pascal VOC", 4),
    yolo: ("ssd", "YOLO", 4),
    yolo_settings: ("ssd", "YOLO", 4),
    yolo_keypoints: ("centernet_face", "YOLO", 4),
    coco: ("ssd", "COCO", 4),
    labelme: ("ssd", "LabelMe", 4),
    cvat: ("ssd", "CVAT", 4),
    label_studio: ("ssd", "Label Studio", 4),
    icdar_2013: ("ocr", "quadrilaterals", 4),
    **dict.fromkeys((yolo_polygons, coco_masks, labelme_masks, cvat_masks), ("linknet", "shapes as masks", 4)),
    widerface: ("centernet_face", "WIDER FACE", 4),
    retinaface: ("centernet_face", "WIDER FACE", 4),
    ccpd: ("plate_detection", "CCPD", 4),
    quads: ("ocr", "quadrilaterals", 4),
    crops: ("ocr", "line crops", 4),
    mtfl: ("face_attributes", "lists of faces", 4),
    face_table: ("face_attributes", "lists of faces", 4),
    people: ("face_recognition", "a folder per person, with landmarks", 12),
    pairs: ("face_recognition", "a folder per person, with landmarks, with pairs", 12),
    videos: ("action", "a folder of videos per class", 4),
    masks: ("linknet", "index masks", 4),
}
