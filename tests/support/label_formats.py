"""Writers of one data set in each label format. They share no code with the readers."""

import json
import os
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from urllib.parse import quote
from xml.sax.saxutils import escape, quoteattr

import cv2
import numpy as np

CLASS_NAMES = ["cat", "hard hat", "安全帽", "R&D"]


@dataclass(frozen=True)
class LabelledImage:
    path: Path
    split: str | None
    size: tuple[int, int]
    objects: list[tuple[str, tuple[int, int, int, int]]]  # the class, and x1, y1, x2, y2


def write_file(path, text, encoding="utf-8"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(text.encode(encoding))


def write_json(path, content, encoding="utf-8"):
    write_file(path, json.dumps(content, ensure_ascii=False, indent=1), encoding)


def write_random_image(path, size, rng):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pixels = cv2.resize(rng.integers(0, 255, (6, 6, 3), np.uint8), size)
    Path(path).write_bytes(cv2.imencode(Path(path).suffix, pixels)[1].tobytes())


def get_corners(box):
    x1, y1, x2, y2 = box
    return [[x1, y1], [x2, y1], [x2, y2], [x1, y2]]


def get_label_path(image, directory_name, suffix):
    """Replace the `images` component of the path, if it has one, by `directory_name`."""
    return Path(*(directory_name if part == "images" else part for part in image.path.parts)).with_suffix(suffix)


def group_by_split(images):
    ordered = sorted(images, key=lambda image: image.split or "")
    return {split: list(group) for split, group in groupby(ordered, lambda image: image.split)}


def write_voc(root, images, encoding):
    for image in images:
        objects = "".join(
            f"<object><name>{escape(name)}</name><bndbox><xmin>{x1}</xmin><ymin>{y1}</ymin><xmax>{x2}</xmax><ymax>{y2}</ymax></bndbox></object>"
            for name, (x1, y1, x2, y2) in image.objects
        )
        size = "<size><width>{}</width><height>{}</height></size>".format(*image.size)
        write_file(get_label_path(image, "annotations", ".xml"), f"<annotation>{size}{objects}</annotation>", encoding)


def write_coco(root, images, encoding):
    for split, group in group_by_split(images).items():
        rows = [
            {"image_id": index, "category_id": 5 * CLASS_NAMES.index(name), "bbox": [x1, y1, x2 - x1, y2 - y1], "segmentation": [np.ravel(get_corners((x1, y1, x2, y2))).tolist()]}
            for index, image in enumerate(group)
            for name, (x1, y1, x2, y2) in image.objects
        ]  # fmt: skip
        content = {
            "images": [
                {"id": index, "file_name": str(x.path.relative_to(root)), "width": x.size[0], "height": x.size[1]}
                for index, x in enumerate(group)
            ],
            "annotations": rows,
            "categories": [{"id": 5 * index, "name": name} for index, name in enumerate(CLASS_NAMES)],
        }
        write_json(root / "annotations" / f"instances_{split or 'default'}.json", content, encoding)


def create_yolo_writer(get_values, settings=""):
    """`get_values` maps a box in fractions to the values that follow the class."""

    def write_yolo(root, images, encoding):
        write_file(root / "data.yaml", f"names: {json.dumps(CLASS_NAMES, ensure_ascii=False)}\n{settings}", encoding)
        for image in images:
            rows = (
                [CLASS_NAMES.index(name), *get_values(*np.divide(box, image.size * 2))] for name, box in image.objects
            )
            text = "".join(" ".join(f"{value:.6g}" for value in row) + "\n" for row in rows)
            write_file(get_label_path(image, "labels", ".txt"), text, encoding)

    return write_yolo


def get_yolo_box(x1, y1, x2, y2):
    return [(x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1]


def get_yolo_polygon(x1, y1, x2, y2):
    return [x1, y1, x2, y1, x2, y2, (x1 + x2) / 2, y2, x1, y2]


def get_face_points(x1, y1, x2, y2):
    return np.array([[0.3, 0.3], [0.7, 0.3], [0.5, 0.55], [0.35, 0.8], [0.65, 0.8]]) * (x2 - x1, y2 - y1) + (x1, y1)


def write_labelme(root, images, encoding):
    for image in images:
        path = get_label_path(image, "labels", ".json")
        shapes = [
            {"label": name, "points": get_corners(box), "group_id": None, "shape_type": "polygon"}
            if index % 2 == 0
            else {"label": name, "points": get_corners(box)[1::2], "group_id": None, "shape_type": "rectangle"}
            for index, (name, box) in enumerate(image.objects)
        ]
        image_path = os.path.relpath(image.path, path.parent).replace("/", "\\")
        size = {"imageWidth": image.size[0], "imageHeight": image.size[1]}
        write_json(path, {"version": "5.4.1", "shapes": shapes, "imagePath": image_path, **size}, encoding)


def write_cvat(root, images, encoding):
    elements = []
    for image in images:
        shapes = "".join(
            f'<polygon label={quoteattr(name)} points="{";".join(f"{x},{y}" for x, y in get_corners(box))}"/>'
            if index % 2 == 0
            else '<box label={} xtl="{}" ytl="{}" xbr="{}" ybr="{}"/>'.format(quoteattr(name), *box)
            for index, (name, box) in enumerate(image.objects)
        )
        name = quoteattr(str(image.path.relative_to(root)).removeprefix("images/").removeprefix(f"{image.split}/" * (image.path.parts[1] == "images")))  # fmt: skip
        subset = (image.split or "default") if image.path.parts[1] == "images" else "default"
        elements.append(
            f'<image name={name} subset="{subset}" width="{image.size[0]}" height="{image.size[1]}">{shapes}</image>'
        )
    text = "\n".join(["<annotations><version>1.1</version>", *elements, "</annotations>"])
    write_file(root / "annotations.xml", text, encoding)


def write_label_studio(root, images, encoding):
    tasks = []
    for image in images:
        results = []
        for index, (name, box) in enumerate(image.objects):
            x1, y1, x2, y2 = (100 * np.divide(box, image.size * 2)).tolist()
            value = {"x": x1, "y": y1, "width": x2 - x1, "height": y2 - y1, "rotation": 0, "rectanglelabels": [name]}
            if index % 2 == 0:
                value = {"points": get_corners((x1, y1, x2, y2)), "polygonlabels": [name]}
            size = {"original_width": image.size[0], "original_height": image.size[1]}
            results.append({"id": f"r{index}", "value": value, **size})
        url = "/data/local-files/?d=" + quote(f"exports/{image.path.relative_to(root)}")
        tasks.append({"annotations": [{"completed_by": 1, "result": results}], "data": {"image": url}})
    write_json(root / "project-1-at-2027-01-08.json", tasks, encoding)


def create_icdar_writer(format_row):
    def write_icdar(root, images, encoding):
        for image in images:
            path = get_label_path(image, "labels", ".txt")
            text = "".join(format_row(name, box) + "\r\n" for name, box in image.objects)
            write_file(path.with_name(f"gt_{path.name}"), text, encoding)

    return write_icdar


def relabel_images(images, name):
    return [replace(image, objects=[(name, box) for _, box in image.objects]) for image in images]


WRITERS = {
    "voc": write_voc,
    "coco": write_coco,
    "yolo": create_yolo_writer(get_yolo_box),
    "yolo_polygons": create_yolo_writer(get_yolo_polygon),
    "yolo_corners": create_yolo_writer(lambda *box: np.ravel(get_corners(box))),
    "yolo_landmarks": create_yolo_writer(lambda *box: [*get_yolo_box(*box), *get_face_points(*box).ravel()]),
    "yolo_pose": create_yolo_writer(
        lambda *box: [*get_yolo_box(*box), *np.c_[get_face_points(*box), [2] * 5].ravel()], "kpt_shape: [5, 3]"
    ),
    "labelme": write_labelme,
    "cvat": write_cvat,
    "label_studio": write_label_studio,
    "icdar2013_spaces": create_icdar_writer(lambda name, box: '{} {} {} {} "{}"'.format(*box, name)),
    "icdar2013_commas": create_icdar_writer(lambda name, box: '{}, {}, {}, {}, "{}"'.format(*box, name)),
    "icdar2015": create_icdar_writer(lambda name, box: ",".join([*map(str, np.ravel(get_corners(box))), name])),
}
