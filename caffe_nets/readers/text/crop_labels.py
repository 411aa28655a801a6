"""The labels of images that are each one line of text: lists, Tesseract's files, and plates named by their number."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from caffe_nets.data.dataset import Dataset, Entry
from caffe_nets.data.diagnostics import NO_IMAGE, NO_LABEL, Diagnostics
from caffe_nets.data.folder import IMAGE_SUFFIXES, Folder
from caffe_nets.data.label_text import read_label_text
from caffe_nets.data.lists import numbered_lines
from caffe_nets.data.sample import Objects
from caffe_nets.errors import UserError
from caffe_nets.readers.text.plate_numbers import is_chinese_plate

_SUFFIX = "|".join(map(re.escape, IMAGE_SUFFIXES))
_LINE = re.compile(rf'"?(?P<image>[^\t"]+?(?:{_SUFFIX}))"?(?: *(?P<mark>[\t,;])|\s|$)(?P<text>.*)', re.IGNORECASE)
_CORNERS = re.compile(r"(?: ?-?[0-9]+,){7} ?-?[0-9]+")  # ICDAR's coords.txt lies beside its list of words
_QUOTED = re.compile(r'"((?:[^"]|["\\]")*)"')
_TWO_COLUMNS = "a list has two columns, the image and its text. Remove others, and quote a text that has the separator."
_SAMPLED = 20  # lines that are looked at to tell a list from another file
_GROUND_TRUTH = ".gt.txt"

Labelled = tuple[Path, str, str | None]  # an image, its text, and the split that its label names


def read_crop_labels(folder: Folder) -> Dataset | None:
    """Each entry has one object, the whole image, with no corners."""
    data = Dataset([], [], "line crops", folder.options.create_diagnostics())
    absent: list[tuple[Path, str]] = []  # a label file, and how it names the image
    labels = [*_beside_images(folder, absent, data.diagnostics), *_listed(folder, absent, data.diagnostics)]
    if not (labels := labels or list(_named(folder))):
        if absent or data.warnings:
            such = f", such as {absent[0][1]}" if absent else ""
            raise UserError(f"None of the listed images is in {folder.root}{such}.")
        return None
    entries: dict[Path, Entry] = {}
    everything = Objects.of([0, 0, 1, 1])
    for image, text, split in labels:
        first = entries.get(image)
        with data.diagnostics.catch_label_errors(image):
            if first and first.objects.texts[0] != text:
                raise UserError(f"{image} is labelled both '{first.objects.texts[0]}' and '{text}'. Remove one label.")
        if not first or (first.split in (None, "train") and split):  # what is held out anywhere is not trained on
            objects = replace(everything, texts=np.array([text], object))
            entries[image] = Entry(image, objects, split or folder.split_of(image), in_fractions=True)
    data.entries = list(entries.values())
    if absent:
        summary = f"{len(absent):,} listed images are not there, such as {absent[0][1]}."
        data.diagnostics.add_warning(summary, NO_IMAGE, [(file, f"There is no {name}.") for file, name in absent])
    if unlabelled := [image for image in folder.images if image not in entries]:
        summary = f"{len(unlabelled):,} images have no text and are left out, such as {unlabelled[0]}."
        data.diagnostics.add_warning(summary, NO_LABEL, unlabelled, "It has no text, and is left out.")
    return data


def _beside_images(folder: Folder, absent: list[tuple[Path, str]], diagnostics: Diagnostics) -> Iterator[Labelled]:
    for file in (file for file in folder.files if file.name.lower().endswith(_GROUND_TRUTH)):
        with diagnostics.catch_label_errors(file):
            if image := folder.resolver.find_by_stem(file.name[: -len(_GROUND_TRUTH)], file):
                yield image, read_label_text(file, folder.options.encoding).strip(), None
            else:
                absent.append((file, f"image for {file}"))


def _named(folder: Folder) -> Iterator[Labelled]:
    for image in folder.images:
        if is_chinese_plate(number := re.split(r"[-_ (]", image.stem)[0].upper()):
            yield image, number, None


def _listed(folder: Folder, absent: list[tuple[Path, str]], diagnostics: Diagnostics) -> Iterator[Labelled]:
    files = folder.get_label_files(".txt", ".csv", ".tsv")
    for file in (file for file in files if _is_list(file, folder.options.encoding)):
        split, rows = folder.options.parse_split(*re.findall("[A-Za-z]+", file.stem)) or folder.split_of(file), []
        with diagnostics.catch_label_errors(file):
            rows = list(_rows(file, folder.options.encoding, diagnostics))
        with diagnostics.catch_label_errors(file):
            images = folder.resolver.find_by_paths([name for _, name, _ in rows], file, split)
            for (location, name, text), image in zip(rows, images):
                if image:
                    yield image, text, split
                else:
                    absent.append((file, f"'{name}' ({location})"))


def _is_list(file: Path, encoding: str) -> bool:
    lines = [
        line
        for line in read_label_text(file, encoding, errors="replace").split("\n", _SAMPLED)[:_SAMPLED]
        if line.strip(" \t,;")
    ]
    texts = [found["text"].strip() for line in lines if (found := _LINE.fullmatch(line.strip()))]
    return 2 * len(texts) >= len(lines) and any(text and not _CORNERS.fullmatch(text) for text in texts)


def _rows(file: Path, encoding: str, diagnostics: Diagnostics) -> Iterator[tuple[str, str, str]]:
    """The place, the image and the text. A title or a header may come first."""
    started = False
    for number, line in numbered_lines(file, encoding):
        place, found = f"{file}:{number}", _LINE.fullmatch(line)
        if not line.strip(",; "):  # a spreadsheet's empty row
            continue
        with diagnostics.catch_label_errors(file):
            if not found and started:
                raise UserError(f"{place}: expected an image, a tab, and its text, not '{line[:100]}'.")
            if found:
                started = True
                yield place, found["image"], _text(found, place)
            elif len(re.split("[\t,;]", line.strip(",;"))) > 2:
                raise UserError(f"{place}: {_TWO_COLUMNS}")


def _text(row: re.Match[str], place: str) -> str:
    """CSV may quote any text. Elsewhere quotation marks are its own, unless one is doubled or the image has them."""
    rest, mark = row["text"].strip(), row["mark"]
    is_csv = mark in (",", ";")
    rest = rest.rstrip(mark) if is_csv else rest
    if (quoted := _QUOTED.fullmatch(rest)) and (is_csv or '""' in rest or row[0].startswith('"')):
        return re.sub(r'["\\]"', '"', quoted[1])
    if (mark or "\t") in rest:
        raise UserError(f"{place}: {_TWO_COLUMNS}")
    return rest
