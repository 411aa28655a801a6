"""Finding out what the values in a data set's masks stand for."""

import itertools
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from caffe_nets.data.held_out import read_one_split
from caffe_nets.data.images import BadImageError
from caffe_nets.data.mask_truth import HALF
from caffe_nets.data.read_options import DEFAULT_READ_OPTIONS, ReadOptions
from caffe_nets.data.readings import shared
from caffe_nets.errors import UserError, nearest
from caffe_nets.files import PathLike
from caffe_nets.proto import pb
from caffe_nets.readers.masks.files import BACKGROUND, FAINT, IGNORE, MaskReader, Pixels, read_pixels, value_text
from caffe_nets.readers.masks.names import Names, names_in
from caffe_nets.readers.masks.sets import MaskFile, hints_at_masks, is_lossy, read_masked
from caffe_nets.readers.masks.shapes import get_class_names

FOREGROUND = "foreground"  # the class of masks that name none
MAX_CLASSES = 254

BINARY, INDEX, COLOUR = pb.MaskLegend.BINARY, pb.MaskLegend.INDEX, pb.MaskLegend.COLOUR

_SURVEYED = 5000  # masks
_FEW_COLOURS = 32  # in a mask whose edges are hard, or all but
_MID_GREYS = slice(56, 208)  # beyond the ringing of a JPEG in black and white
_VOC_BORDER = 0xE0E0C0
_SQUARE = np.ones((3, 3), np.uint8)


def _packed(rgb: np.ndarray) -> np.ndarray:
    return np.asarray(rgb.astype(np.int32) @ np.array([2**16, 2**8, 1], np.int32))


def _solid(levels: np.ndarray) -> np.ndarray:
    """Where a pixel is like all its neighbours."""
    return np.asarray(~np.atleast_3d(cv2.morphologyEx(levels, cv2.MORPH_GRADIENT, _SQUARE)).any(2))


def _is_blend(colour: int, among: np.ndarray) -> bool:
    """Whether it lies between two of the other colours."""
    others = ((among[among != colour, None] >> [16, 8, 0]) & 255) - list(colour.to_bytes(3))
    pairs = itertools.combinations(others, 2)
    return any(a @ b < 0 and np.linalg.norm(np.cross(a, b)) < 2 * np.linalg.norm(a - b) for a, b in pairs)


@dataclass
class _Survey:
    levels: set[int] = field(default_factory=set)  # grey levels and indices
    greys: set[int] = field(default_factory=set)
    colours: Counter[int] = field(default_factory=Counter)  # pixels of each, blends aside
    paints: set[tuple[int, int]] = field(default_factory=set)  # the indices of palettes, each with its colour
    marked: set[str] = field(default_factory=set)  # the folders whose masks are not all empty
    in_colour: Path | None = None  # a mask in RGB
    lossy_colour: Path | None = None
    lossy_grey: Path | None = None  # a JPEG with areas of one middling grey
    between: int = 0  # pixels that are neither 0 nor 255
    solid_between: int = 0
    one_and_full: bool = False  # whether a mask has both 1 and 255

    def add(self, mask: MaskFile, pixels: Pixels) -> None:
        levels, lossy = pixels.levels, is_lossy(mask.path)
        if levels.max() >= (HALF if lossy else 1):
            self.marked.add(mask.name)
        if levels.ndim == 3:
            self.in_colour, self.lossy_colour = mask.path, mask.path if lossy else self.lossy_colour
            if not lossy:
                self._add_colours(mask.path, levels)
        elif lossy:
            counts = np.bincount(levels.ravel(), minlength=256)
            if np.convolve(counts[_MID_GREYS], np.ones(9)).max() > max(counts[_MID_GREYS.start :].sum() / 4, 256):
                self.lossy_grey = mask.path
        else:
            counts = np.bincount(levels.ravel())
            self.levels.update(used := np.flatnonzero(counts).tolist())
            if pixels.palette is None:
                self.greys.update(used)
                self.one_and_full |= {1, 255} <= set(used)
                if between := int(counts[1:255].sum()):
                    self.between += between
                    self.solid_between += int((_solid(levels) & (levels > 0) & (levels < 255)).sum())
            else:
                self.paints.update(zip(used, colours := _packed(pixels.palette[used]).tolist()))
                self.colours.update(dict(zip(colours, counts[used].tolist())))

    def _add_colours(self, path: Path, rgb: np.ndarray) -> None:
        """A colour counts if it fills an area, or is that of a thin line and not of its blended edge."""
        packed, solid = _packed(rgb), _solid(rgb)
        values, counts = np.unique(packed, return_counts=True)
        if len(values) > MAX_CLASSES and solid.mean() < 0.25:
            raise UserError(f"{path} has the name or place of a mask, but looks like a photo. Move or rename it.")
        real = np.isin(values, packed[solid])
        if len(values) > _FEW_COLOURS:
            real |= counts >= (counts.sum() - counts.max()) / 4
        else:
            for at in np.flatnonzero(~real & (counts >= FAINT)):
                real[at] = not _is_blend(int(values[at]), values)
        self.colours.update(dict(zip(values[real].tolist(), counts[real].tolist())))

    def encoding(self, names: Names) -> "pb.MaskLegend.Encoding":
        reordered = len({index for index, _ in self.paints}) < len(self.paints)
        if names.indices.get(0, BACKGROUND) == BACKGROUND:  # a palette that was fitted to the image may end in black
            blacks = {index for index, colour in self.paints if not colour}
            reordered |= bool(blacks - {255}) and 0 not in blacks
        if self.in_colour or reordered or (self.paints and names.colours):
            return COLOUR
        if self.lossy_grey:
            raise UserError(
                f"{self.lossy_grey} is a JPEG with grey areas, whose classes cannot be told apart. Save the masks as "
                "PNG, or set mask_encoding to binary if only the lighter half is marked."
            )
        # Thin lines of a few classes have no solid pixels either.
        soft = sum(FAINT <= level < 255 for level in self.greys) > 2 and self.solid_between < self.between / 2
        soft &= max(self.greys, default=0) >= HALF and sum(0 < index < 255 for index in names.indices) < 2
        two_valued = self.greys <= {0, 1, 255} and not self.one_and_full and 255 not in names.indices
        two_valued &= 1 not in self.greys or max(names.indices, default=1) == 1
        if not self.paints and (soft or two_valued):
            return BINARY
        return COLOUR if names.colours else INDEX

    def values(self, encoding: int, names: Names) -> dict[int, str]:
        """With their names, in the order of the classes."""
        if encoding == INDEX:
            small = min(self.levels - {0}, default=255) < FAINT and max(self.levels) <= 255
            usual = {0: BACKGROUND} | ({255: IGNORE} if small or names.indices else {})
            found, named = self.levels, names.indices
            if names.from_one and max(named) not in found:
                raise UserError(
                    f"{names.path} does not say whether '{named[1]}' is 0 or 1 in the masks. Start it with a line "
                    "`background`, or put each class's index before its name."
                )
        else:
            found = {*self.colours, *(0x010101 * level for level in self.greys & {0, 255})}
            if self.lossy_colour and not names.colours:
                raise UserError(
                    f"{self.lossy_colour} is a JPEG in colour, whose classes cannot be told apart. Save the masks as "
                    "PNG, or list their colours in classes.txt, with lines such as `crack 255 0 0`."
                )
            named = names.colours
            plain = 0 if 0 in found or named else max(self.colours, key=self.colours.__getitem__, default=0)
            usual = {_VOC_BORDER: IGNORE} if _VOC_BORDER in found else {}
            usual |= {plain: BACKGROUND} if plain in found or BACKGROUND not in named.values() else {}
            found = set() if named else found
        return named | {v: usual.get(v, value_text(v, encoding)) for v in sorted({*found, *usual}) if v not in named}


def _is_flat(path: Path) -> bool:
    try:
        levels = read_pixels(path).levels
    except BadImageError:
        return False
    return not is_lossy(path) and _solid(levels).mean() > 0.6 and len(np.unique(levels)) <= 2 * _FEW_COLOURS


def _refuse_unpaired_masks(files: Sequence[Path]) -> None:
    """Masks whose images were not found would else be learned as photos, with their folder as the class."""
    start = len(os.path.commonpath([file.absolute() for file in files]))
    named = {file: hints_at_masks(str(file.absolute())[start:]) and not is_lossy(file) for file in files}
    suspects, others = ([file for file in files if named[file] == own] for own in (True, False))
    if (
        others
        and (mask := next(filter(_is_flat, suspects[:: len(suspects) // 5 + 1]), None))
        and not _is_flat(others[0])
    ):
        raise UserError(
            f"{mask} looks like a mask, but its image is not found. Name the folders images and masks, and give each "
            "mask its image's name. To learn from image labels alone, move the masks away."
        )


@shared
def find_reader(
    roots: tuple[PathLike, ...],
    classes: tuple[str, ...] = (),
    encoding: str = "",
    least_pixels: int = 0,
    options: ReadOptions = DEFAULT_READ_OPTIONS,
) -> MaskReader:
    """For these folders. `classes` and `encoding` are found too, unless given."""
    items = read_one_split(roots, read_masked, "all", options)[0]
    masks = [mask for item in items for mask in item.masks if not mask.annotation]
    annotations = [mask.annotation for item in items for mask in item.masks if mask.annotation]
    survey = _Survey()
    names = names_in(roots, options) if masks or not annotations else Names()
    if not (masks or annotations):
        _refuse_unpaired_masks([item.file for item in items])
    looked_at = masks[:: len(masks) // _SURVEYED + 1]
    for mask in looked_at:
        try:
            survey.add(mask, read_pixels(mask.path))
        except BadImageError:  # the loader will name it
            continue
    legend = pb.MaskLegend(encoding=encoding.upper() or survey.encoding(names))
    if legend.encoding == BINARY:
        empty = {mask.name for mask in looked_at} - survey.marked
        unnamed = names.indices[1] if max(names.indices, default=0) == 1 else FOREGROUND
        found = sorted({mask.name or unnamed for mask in masks if mask.name not in empty})
    else:
        for value, name in survey.values(legend.encoding, names).items():
            legend.entry.add(value=value, name=name)
        found = [entry.name for entry in legend.entry if entry.name not in (BACKGROUND, IGNORE)]
    found += sorted({name for annotation in annotations for name in get_class_names(annotation)})
    found = list(dict.fromkeys([*found, *sorted({item.name for item in items if item.name})]))
    where = ", ".join(map(str, roots))
    if not found or (masks and not survey.marked and not any(item.name for item in items)):
        raise UserError(f"Nothing is marked in {where}: every mask is empty, or every image is in a clean folder.")
    if len(classes or found) > MAX_CLASSES:
        raise UserError(f"{where} has {len(classes or found):,} classes, which is over the limit of {MAX_CLASSES}.")
    if len(classes) > 1 and (absent := [name for name in found if name not in classes]):
        raise UserError(f"{where} has the class '{absent[0]}', which `classes` lacks. {nearest(absent[0], classes)}")
    return MaskReader(classes or tuple(found), legend, least_pixels)
