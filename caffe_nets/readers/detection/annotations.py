"""The boxes of one image, from a Pascal VOC XML file or from SSD's text lines."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from caffe_nets.data.diagnostics import NoLabelsError
from caffe_nets.data.label_text import read_xml
from caffe_nets.data.lists import box_lines
from caffe_nets.data.sample import check_box_count
from caffe_nets.errors import UserError
from caffe_nets.limits import MAX_ANNOTATION_BYTES


class ForeignFileError(NoLabelsError):
    """An XML file of some other kind."""


@dataclass(frozen=True)
class Annotation:
    names: list[str]
    boxes: np.ndarray
    difficult: np.ndarray
    stated_size: tuple[float, float] | None = None  # width and height
    stated_name: str = ""  # of the image


def read_annotation(path: Path, encoding: str = "") -> Annotation:
    return _read_voc(path, encoding) if path.suffix.lower() == ".xml" else _read_lines(path, encoding)


def _number(text: str | None, where: str) -> float:
    try:
        if abs(value := float(text or "")) < 2**31:
            return value
    except ValueError:
        pass
    raise UserError(f"{where} must be a number, not '{(text or '')[:50]}'.")


def _read_voc(path: Path, encoding: str) -> Annotation:
    root = read_xml(path, encoding, MAX_ANNOTATION_BYTES)
    if root.tag != "annotation":
        raise ForeignFileError(f"{path} is not a Pascal VOC file: it starts with <{root.tag}>, not <annotation>.")
    objects = root.findall("object")  # direct children only: a <part> has a name and a box too
    check_box_count(len(objects), path)
    names = [item.findtext("name", "").strip() for item in objects]
    if not all(names):
        raise UserError(f"{path}: an <object> has no <name>.")
    stated_name = root.findtext("filename", "").strip().replace("\\", "/")
    corners = ("xmin", "ymin", "xmax", "ymax")
    boxes = [[_number(item.findtext(f"bndbox/{tag}"), f"{path}: <{tag}>") for tag in corners] for item in objects]
    difficult = np.array([item.findtext("difficult", "").strip().lower() in ("1", "true") for item in objects], bool)
    width, height = (
        _number(root.findtext(f"size/{tag}", "").strip() or "0", f"{path}: <{tag}>") for tag in ("width", "height")
    )
    return Annotation(
        names,
        np.array(boxes, float).reshape(-1, 4),
        difficult,
        (width, height) if width and height else None,
        stated_name,
    )


def _read_lines(path: Path, encoding: str) -> Annotation:
    """`label xmin ymin xmax ymax`, in pixels."""
    names, boxes = [], []
    for number, text in box_lines(path, encoding):
        name, *corners = text.split()
        if len(corners) != 4 or not (name.isdecimal() and len(name) < 10):
            raise UserError(f"{path}:{number}: expected a class number and xmin ymin xmax ymax, not '{text[:100]}'.")
        names.append(name)
        boxes.append([_number(corner, f"{path}:{number}: a corner") for corner in corners])
        if max(boxes[-1]) <= 1 and any(corner % 1 for corner in boxes[-1]):
            raise UserError(f"{path}:{number}: these look like YOLO's fractions, but corners in pixels are needed.")
    return Annotation(names, np.array(boxes, float).reshape(-1, 4), np.zeros(len(names), bool))
