"""CVAT's XML format, "CVAT for images 1.1": one file of shapes for a job, a task or a project."""

import re
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from caffe_nets.data.folder import Folder
from caffe_nets.data.images import check_pixels
from caffe_nets.data.label_text import read_label_head
from caffe_nets.data.sample import check_box_count
from caffe_nets.data.split_names import parse_split
from caffe_nets.errors import UserError
from caffe_nets.files import is_file
from caffe_nets.readers.detection.shapes import (
    Annotation,
    Shape,
    ShapeKind,
    Size,
    decode_run_lengths,
    get_box_corners,
    get_ellipse_vertices,
    parse_label,
    parse_points,
    parse_size,
    paste_bitmap,
    rotate_points,
    translate_parse_errors,
)


def find_cvat_files(folder: Folder) -> list[Path]:
    """Return the XML files whose root is <annotations>. One with an image's name is Pascal VOC, and is not opened."""
    files = (file for file in folder.get_label_files(".xml") if not folder.resolver.has_stem(file.stem))
    return [
        file
        for file in files
        if re.match(r"(?:[^<]|<[?!])*<annotations[\s>]", read_label_head(file, folder.options.encoding))
    ]


def parse_cvat(root: Element, file: Path) -> list[Annotation]:
    if root.find("track") is not None:
        raise UserError(f"{file} is in the format 'CVAT for video'. Export it from CVAT as 'CVAT for images 1.1'.")
    task_subset = root.findtext("meta/task/subset") or root.findtext("meta/job/subset") or ""
    annotations = []
    for image in root.findall("image"):
        with translate_parse_errors(f"{file}, image '{image.get('name', '')}',", "CVAT XML"):
            check_box_count(len(image), file)
            subset = image.get("subset", task_subset)
            elements = sorted((x for x in image if x.tag != "tag"), key=lambda x: int(x.get("z_order", 0)))
            shapes = [_parse_shape(element) for element in elements if element.get("outside") != "1"]
            size = parse_size(image.get("width"), image.get("height"))
            name = _get_image_name(image.attrib["name"].replace("\\", "/"), subset, file)
            annotations.append(Annotation(file, name, size, shapes, parse_split(subset)))
    return annotations


def _get_image_name(name: str, subset: str, file: Path) -> str:
    """A project export has its images in images/SUBSET, and a task export in images."""
    candidates = (Path("images", subset, name), Path("images", name))
    return next((str(path) for path in candidates if is_file(file.parent / path)), name)


def _parse_shape(element: Element) -> Shape:
    def get_numbers(*names: str) -> list[float]:
        return [float(element.attrib[name]) for name in names]

    label = parse_label(element.attrib["label"])
    match element.tag:
        case "box":
            kind = ShapeKind.BOX
            points = get_box_corners(*get_numbers("xtl", "ytl", "xbr", "ybr"))
        case "ellipse":
            kind = ShapeKind.POLYGON
            points = get_ellipse_vertices(get_numbers("cx", "cy"), get_numbers("rx", "ry"))
        case "polygon":
            kind = ShapeKind.POLYGON
            points = parse_points([pair.split(",") for pair in element.attrib["points"].split(";")], 3)
        case "mask":
            origin, extent = parse_points([get_numbers("left", "top"), get_numbers("width", "height")])
            draw = partial(_draw_bitmap, element.attrib["rle"], origin, extent)
            return Shape(label, ShapeKind.BITMAP, np.array([origin, origin + extent]), draw)
        case _:
            return Shape(label, ShapeKind.UNSUPPORTED, np.zeros((0, 2)))
    return Shape(label, kind, rotate_points(points, float(element.get("rotation", 0)), points.mean(0)))


def _draw_bitmap(run_lengths: str, origin: np.ndarray, extent: np.ndarray, size: Size) -> np.ndarray:
    width, height = map(int, extent)
    check_pixels((width, height), "A <mask>")
    bitmap = decode_run_lengths([int(length) for length in run_lengths.split(",")], width * height)
    return paste_bitmap(bitmap.reshape(height, width), int(origin[0]), int(origin[1]), size)
