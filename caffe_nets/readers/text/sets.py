"""Any folder of labelled text as lines, split by source image, or for plates by their number."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from caffe_nets.augment.lines import is_convex, whole
from caffe_nets.data.dataset import Dataset
from caffe_nets.data.diagnostics import BAD_LABEL, Diagnostics, NoLabelsError
from caffe_nets.data.folder import data_folder
from caffe_nets.data.read_options import DEFAULT_READ_OPTIONS, ReadOptions
from caffe_nets.data.readings import shared
from caffe_nets.data.scored import sets_to_score
from caffe_nets.data.split_names import check_splits
from caffe_nets.data.splits import Splits, assign_splits
from caffe_nets.errors import UserError
from caffe_nets.files import PathLike
from caffe_nets.limits import MAX_CHARACTERS
from caffe_nets.readers.detection.ccpd import read_ccpd
from caffe_nets.readers.detection.quads import read_quads
from caffe_nets.readers.text.alphabet import tidied
from caffe_nets.readers.text.crop_labels import read_crop_labels


@dataclass(frozen=True, eq=False)
class Line:
    path: Path
    text: str
    quad: np.ndarray | None  # clockwise from the text's top left; None where the image is a crop

    def corners(self, image: np.ndarray) -> np.ndarray:
        return whole(image) if self.quad is None else self.quad


@dataclass(frozen=True)
class Lines:
    lines: list[Line]
    format: str
    diagnostics: Diagnostics

    @property
    def warnings(self) -> list[str]:
        return self.diagnostics.messages

    def by_image(self) -> dict[Path, list[Line]]:
        images: dict[Path, list[Line]] = {}
        for line in self.lines:
            images.setdefault(line.path, []).append(line)
        return images


def read_lines(
    roots: Sequence[PathLike], split: str, plates: bool = False, options: ReadOptions = DEFAULT_READ_OPTIONS
) -> Lines:
    """One split of all the folders, which may be empty."""
    return _lines(_one_split(roots, split, plates, options), plates, options)


def _one_split(roots: Sequence[PathLike], split: str, plates: bool, options: ReadOptions) -> list[Dataset]:
    check_splits(split)
    return [splits[split] for splits in read_text_splits(roots, plates, options)]


def read_text_splits(roots: Sequence[PathLike], plates: bool, options: ReadOptions) -> list[Splits]:
    return list(_assigned(tuple(map(Path, roots)), plates, options).values())


def lines_to_score(
    roots: Sequence[PathLike],
    split: str | None,
    own: Sequence[PathLike],
    plates: bool,
    options: ReadOptions = DEFAULT_READ_OPTIONS,
) -> tuple[Lines, str]:
    """For a net that was generated for the folders `own`, with the split's name."""
    sets, split = sets_to_score(
        roots,
        split,
        own,
        partial(_read_folder, plates=plates, options=options),
        partial(_one_split, plates=plates, options=options),
        options,
    )
    if not (found := _lines(sets, plates, options)).lines:
        raise UserError(" ".join([f"There are no '{split}' texts in {', '.join(map(str, roots))}.", *found.warnings]))
    return found, split


@shared
def _assigned(roots: tuple[Path, ...], plates: bool, options: ReadOptions) -> dict[Path, Splits]:
    return assign_splits({root: _read_folder(root, plates, options) for root in roots}, options)


def _read_folder(root: Path, plates: bool, options: ReadOptions) -> Dataset:
    folder = data_folder(root, options)
    if not (data := read_ccpd(folder) or read_quads(folder, plates) or read_crop_labels(folder)):
        raise NoLabelsError(
            f"{root} has {len(folder.images):,} images and no texts that can be read: a list of `image<TAB>text` "
            "lines, a NAME.gt.txt for each image, files of four corners and a text, CCPD's file names, or crops named "
            "by their Chinese plate number."
        )
    data.has_plate_numbers |= plates
    data.group_by_plate_number()
    return data


def _lines(sets: Sequence[Dataset], plates: bool, options: ReadOptions) -> Lines:
    lines, empty, folded = [], [], []
    diagnostics = options.create_diagnostics()
    for data in sets:
        diagnostics.extend(data.diagnostics)
    for entry in (entry for data in sets for entry in data.entries):
        objects = entry.objects[~entry.objects.difficult]
        for quad, label in zip(objects.corners, objects.texts):
            text = "".join(filter(str.isalnum, tidied(label))).upper() if plates else tidied(label)
            if len(text) > MAX_CHARACTERS:
                with diagnostics.catch_label_errors(entry.labelled_in):
                    raise UserError(
                        f"{entry.path} has a text of {len(text):,} characters. The limit is {MAX_CHARACTERS:,}."
                    )
            elif not text:
                empty.append(entry.labelled_in)
            elif entry.in_fractions or is_convex(quad):
                lines.append(Line(entry.path, text, None if entry.in_fractions else quad))
            else:
                folded.append(entry.labelled_in)
    for paths, fault in ((empty, "no text"), (folded, "corners that are flat or folded")):
        if paths:
            summary = f"{len(paths):,} labels have {fault} and are left out, such as in {paths[0]}."
            diagnostics.add_warning(summary, BAD_LABEL, paths, f"A label has {fault}, and is left out.")
    return Lines(lines, " and ".join(dict.fromkeys(data.format for data in sets)), diagnostics)
