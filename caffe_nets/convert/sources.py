"""The data sets from which databases are made, each as a list of items that decode on demand."""

import gzip
import math
import re
import zlib
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from caffe_nets.data.folder import IMAGE_SUFFIXES, Folder
from caffe_nets.data.lists import numbered_lines, read_image_list
from caffe_nets.data.read_options import DEFAULT_READ_OPTIONS, ReadOptions
from caffe_nets.data.sample import Objects
from caffe_nets.errors import UserError, nearest
from caffe_nets.files import is_hidden, read_bytes
from caffe_nets.readers.detection.annotations import Annotation, read_annotation
from caffe_nets.readers.detection.ccpd import read_ccpd
from caffe_nets.readers.detection.quads import quad_files
from caffe_nets.readers.detection.sets import read_split
from caffe_nets.readers.detection.widerface import is_widerface

BACKGROUND = "none_of_the_above"


@dataclass(frozen=True)
class Item:
    name: str
    image: Path | np.ndarray
    label: int | Objects
    stated_size: tuple[float, float] | None = None
    in_fractions: bool = False


@dataclass
class Source:
    items: list[Item]
    classes: dict[str, int] = field(default_factory=dict)  # where they have names
    warnings: list[str] = field(default_factory=list)

    @property
    def has_boxes(self) -> bool:
        return isinstance(self.items[0].label, Objects)


def read_source(
    path: Path,
    root: Path | None,
    split: str,
    classes: dict[str, int] | None,
    options: ReadOptions = DEFAULT_READ_OPTIONS,
) -> Source:
    """`classes` is a label map to follow. Without one, names are numbered in sorted order."""
    if path.is_dir():
        has_labels = is_widerface(path) or any(next(path.rglob(f"*.{kind}"), None) for kind in ("xml", "json"))
        has_labels = (
            has_labels or any(path.rglob("labels")) or bool(read_ccpd(folder := Folder(path)) or quad_files(folder))
        )
        return (_boxes if has_labels else _class_folders)(path, split, classes, options)
    if "idx3" in path.name:
        return _mnist(path)
    lines = numbered_lines(path, options.encoding)
    root = root or Path()
    if lines and lines[0][1].lower().endswith((".xml", ".txt")):
        return _annotated_list(path, lines, root, classes, options)
    return Source([Item(name, root / name, label) for name, label in read_image_list(path, options.encoding)])


def _numbered(found: dict[str, Path], classes: dict[str, int] | None, first: int) -> dict[str, int]:
    """`found` has each name with a file that uses it. A `first` of 1 leaves 0 to the background."""
    if classes is None:
        named = sorted(set(found) - {BACKGROUND, "background"} if first else found)
        classes = {BACKGROUND: 0} if first else {}
        classes |= {name: number for number, name in enumerate(named, first)}
    unusable = [name for name in found if classes.get(name, -1) < first]
    if unusable:
        objects = [name for name, number in classes.items() if number >= first]
        listed = "; ".join(f"'{name}' in {found[name]}. {nearest(name, objects)}" for name in unusable)
        raise UserError(f"Not in the label map, or labelled as its background: {listed}")
    return classes


def _boxes(folder: Path, split: str, classes: dict[str, int] | None, options: ReadOptions) -> Source:
    data = read_split([folder], split, options=options)
    classes = _numbered(dict.fromkeys(data.classes, folder), classes, first=1)
    numbers = {own: classes[name] for own, name in enumerate(data.classes)}
    items = [
        Item(e.path.name, e.path, e.objects.relabelled(numbers), e.stated_size, e.in_fractions) for e in data.entries
    ]
    return Source(items, classes, data.warnings)


def _class_folders(folder: Path, split: str, classes: dict[str, int] | None, options: ReadOptions) -> Source:
    images = [
        path
        for path in sorted(folder.glob("*/*"))
        if path.suffix.lower() in IMAGE_SUFFIXES and not is_hidden(path.name) and not is_hidden(path.parent.name)
    ]
    if not images:
        raise UserError(f"{folder} has neither boxes that can be read nor one folder of images per class.")
    if any(path.with_suffix(".txt").exists() for path in images):
        return _boxes(folder, split, classes, options)
    classes = _numbered({path.parent.name: path for path in images}, classes, first=0)
    return Source([Item(f"{p.parent.name}/{p.name}", p, classes[p.parent.name]) for p in images], classes)


def _annotated_list(
    path: Path, lines: list[tuple[int, str]], root: Path, classes: dict[str, int] | None, options: ReadOptions
) -> Source:
    suffixes = "|".join(map(re.escape, IMAGE_SUFFIXES))
    read: list[tuple[str, Path, Annotation]] = []
    for number, text in lines:
        if not (found := re.fullmatch(rf"(.+?(?:{suffixes}))\s+(\S.*)", text.replace("\\", "/"), re.IGNORECASE)):
            raise UserError(f"{path}:{number}: expected an image and its annotation file, not '{text[:100]}'.")
        read.append((found[1], root / found[2], read_annotation(root / found[2], options.encoding)))
    names = {name: file for _, file, annotation in read for name in annotation.names}
    if all(file.suffix.lower() != ".xml" for _, file, _ in read):  # text files give the numbers themselves
        numbers, classes = _numbered(names, {name: int(name) for name in names}, first=1), classes or {}
    else:
        numbers = classes = _numbered(names, classes, first=1)
    items = []
    for image, _, annotation in read:
        labels = np.array([numbers[name] for name in annotation.names], int)
        objects = replace(Objects.of(annotation.boxes), classes=labels, difficult=annotation.difficult)
        items.append(Item(image, root / image, objects, annotation.stated_size))
    return Source(items, classes)


def _mnist(path: Path) -> Source:
    images = _read_idx(path, axes=3)
    labels = _read_idx(path.with_name(path.name.replace("images", "labels").replace("idx3", "idx1")), axes=1)
    if len(images) != len(labels) or not len(images):
        raise UserError(f"{path} has {len(images)} images and {len(labels)} labels.")
    return Source([Item("", image[..., None], label) for image, label in zip(images, labels.tolist())])


def _read_idx(path: Path, axes: int) -> np.ndarray:
    data, start = read_bytes(path), 4 + 4 * axes
    try:
        data = gzip.decompress(data) if path.suffix == ".gz" else data
    except (OSError, EOFError, zlib.error):
        data = b""
    shape = [int.from_bytes(data[at : at + 4]) for at in range(4, start, 4)]
    if data[:4] != bytes([0, 0, 8, axes]) or len(data) != start + math.prod(shape):
        raise UserError(f"{path} is not a whole MNIST file of bytes.")
    return np.frombuffer(data, np.uint8, offset=start).reshape(shape)
