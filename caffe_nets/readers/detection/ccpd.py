"""Reading CCPD, whose file names are its labels: area-tilt-box-corners-characters-brightness-blur.jpg."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from caffe_nets.data.dataset import Dataset, Entry
from caffe_nets.data.diagnostics import NO_LABEL
from caffe_nets.data.folder import Folder
from caffe_nets.data.sample import Objects
from caffe_nets.data.split_lists import read_split_lists
from caffe_nets.errors import UserError

PLATE = "plate"  # the class

# What the numbers in a name stand for. The number after a table's last stands for no character.
PROVINCES = "皖沪津渝冀晋蒙辽吉黑苏浙京闽赣鲁豫鄂湘粤桂琼川贵云藏陕甘青宁新警学"
LETTERS = "ABCDEFGHJKLMNPQRSTUVWXYZ"
LETTERS_AND_DIGITS = LETTERS + "0123456789"

_POINT = "-?[0-9]{1,6}[&,]-?[0-9]{1,6}"
_NAME = re.compile(
    rf"-(?P<points>{_POINT}_{_POINT}-{_POINT}(?:_{_POINT}){{3}})-(?P<characters>[0-9]{{1,3}}(?:_[0-9]{{1,3}})+)"
)
_COORDINATE = re.compile("(?:(?<![0-9])-)?[0-9]+")  # a hyphen after a digit parts two fields
_WITHOUT_PLATES = "ccpd_np"  # the folder of cars that have none


def plate_named(path: Path) -> Objects | None:
    """The box, the corners clockwise from the top left, and the text, if the name is of CCPD's kind."""
    if not (found := _NAME.search(path.stem)):
        return None
    numbers = [int(number) for number in found["characters"].split("_")]
    tables = [PROVINCES, LETTERS, *[LETTERS_AND_DIGITS] * (len(numbers) - 2)]
    if len(numbers) not in (7, 8) or any(number > len(table) for number, table in zip(numbers, tables)):
        raise UserError(
            f"{path}: '{found['characters']}' is not a CCPD plate, which is 7 or 8 numbers: a province up to "
            f"{len(PROVINCES)}, a letter up to {len(LETTERS)}, and the rest up to {len(LETTERS_AND_DIGITS)}. Rename it."
        )
    text = "".join(table[number : number + 1] for number, table in zip(numbers, tables))
    points = np.array(_COORDINATE.findall(found["points"]), np.float32).reshape(6, 2)
    corners = points[None, [4, 5, 2, 3]]  # the name starts at the bottom right
    return replace(Objects.of(points[:2]), landmarks=corners, texts=np.array([text], object))


def read_ccpd(folder: Folder) -> Dataset | None:
    if not (named := {image for image in folder.images if _NAME.search(image.stem)}):
        return None
    data, listed, others = (
        Dataset([], [PLATE], "CCPD", folder.options.create_diagnostics(), has_plate_numbers=True),
        _listed_splits(folder),
        [],
    )
    for image in folder.images:
        if image in named or image.parent.name.lower() == _WITHOUT_PLATES:
            with data.diagnostics.catch_label_errors(image):
                objects = plate_named(image) or Objects.of([])
                data.entries.append(Entry(image, objects, listed.get(image) or folder.split_of(image)))
        else:
            others.append(image)
    if others:
        remedy = f"To use one as background, put it in a folder named {_WITHOUT_PLATES}."
        summary = f"{len(others):,} images are not named as CCPD's are and are left out, such as {others[0]}. {remedy}"
        data.diagnostics.add_warning(summary, NO_LABEL, others, f"It is not named as CCPD's images are. {remedy}")
    return data


def _listed_splits(folder: Folder) -> dict[Path, str]:
    """From lists such as splits/train.txt. An image that is in two is not trained on."""
    lists = {path: split for path in folder.with_suffix(".txt") if (split := folder.options.parse_split(path.stem))}
    return read_split_lists(folder, dict(sorted(lists.items(), key=lambda item: item[1] != "train")))
