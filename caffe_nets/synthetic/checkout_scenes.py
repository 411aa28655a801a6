"""Checkout scenes: cut-outs of products, laid on an empty table at RPC's three levels of clutter."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from caffe_nets.data.folder import Folder
from caffe_nets.data.images import read_image, write_image
from caffe_nets.data.intensity import require_full_range
from caffe_nets.data.loader import each_once
from caffe_nets.data.read_options import ReadOptions
from caffe_nets.data.sample import Objects, Sample
from caffe_nets.errors import UserError
from caffe_nets.files import PathLike, atomic_folder
from caffe_nets.readers.detection.coco import CocoEntry, write_coco
from caffe_nets.readers.products import VIEWS, box_of, cut_all, read_products
from caffe_nets.synthetic.checkout_light import Light

# The least and most products, and the least and most items.
LEVELS = {"easy": ((3, 5), (3, 10)), "medium": ((5, 8), (10, 15)), "hard": ((8, 10), (15, 20))}

_TABLE = 225  # grey, without a photo of one
_ZOOM = 1.15  # each item is up to this much larger or smaller
_RELATIVE_SIZES = (0.4, 1.7)  # of a product, to the median one
_TRIES, _SHRINKINGS = 40, 12


@dataclass(frozen=True)
class SceneOptions:
    size: tuple[int, int] = (512, 512)
    item_size: float = 0.24  # the median product's longer side, over the scene's shorter one
    max_hidden: float = 0.5  # every item has less than this share under others; 0 for none
    levels: Sequence[str] = tuple(LEVELS)  # taken in turn
    table: Path | None = None  # a photo of the empty table, or a folder of them
    views: int = VIEWS

    def __post_init__(self) -> None:
        if not 64 <= min(self.size) <= max(self.size) <= 4096:
            raise UserError(f"The sides of a scene are from 64 to 4096 pixels, not {self.size[0]}x{self.size[1]}.")
        if not 0.05 <= self.item_size <= 0.5:
            raise UserError(f"The item size is a share of the scene from 0.05 to 0.5, not {self.item_size}.")
        if not 0 <= self.max_hidden <= 0.9:
            raise UserError(f"The hidden share of an item is from 0 to 0.9, not {self.max_hidden}.")
        if not self.levels or set(self.levels) - set(LEVELS):
            raise UserError(f"The levels are {', '.join(LEVELS)}, not '{', '.join(self.levels)}'.")


def _shrunk(image: np.ndarray, zoom: float) -> np.ndarray:
    size = np.rint(np.multiply(image.shape[1::-1], zoom)).clip(1).astype(int).tolist()
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA) if zoom < 1 else image


def _cropped(item: np.ndarray) -> np.ndarray:
    left, top, right, bottom = box_of(item[..., 3])
    return item[top:bottom, left:right] if right else item


def _turned(item: np.ndarray, side: float, angle: float) -> np.ndarray:
    """With its longer side, before the turn, at `side`."""
    height, width = item.shape[:2]
    matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), angle, side / max(height, width))
    extent = np.ceil(np.abs(matrix[:, :2]) @ (width, height)).astype(int) + 2
    matrix[:, 2] += (extent - (width, height)) / 2
    return _cropped(cv2.warpAffine(item, matrix, extent.tolist()))


def _tables(options: SceneOptions) -> list[np.ndarray]:
    if options.table is None:
        return [np.full((*options.size[::-1], 3), _TABLE, np.uint8)]

    def read(path: Path) -> np.ndarray:
        require_full_range(path)  # a range estimated from a plain table would amplify its noise
        return cv2.resize(read_image(path), options.size, interpolation=cv2.INTER_AREA)

    if not options.table.is_dir():
        return [read(options.table)]
    if not (paths := Folder(options.table).images):
        raise UserError(f"There are no photos of the empty table in {options.table}.")
    return [photo for _, photo in each_once(paths[:: len(paths) // 100 + 1], read)]


def _basket(level: str, products: int, rng: np.random.Generator) -> np.ndarray:
    """The class of each item, from the bottom of the pile up."""
    kinds, (least, most) = LEVELS[level]
    chosen = rng.choice(products, min(int(rng.integers(*kinds, endpoint=True)), products), replace=False)
    count = rng.integers(max(least, len(chosen)), most, endpoint=True)
    return rng.permutation(np.hstack([chosen, rng.choice(chosen, count - len(chosen))]))


class _Pile:
    """Which item shows at each pixel, counted from 1, and how much of each is hidden."""

    def __init__(self, size: tuple[int, int], max_hidden: float) -> None:
        self.owners, self.max_hidden = np.zeros(size[::-1], np.uint8), max_hidden
        self.areas, self.hidden = np.zeros(0, int), np.zeros(0, int)

    def place(self, mask: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
        """The top left corner of a random place that is wholly on the table and hides no item too much."""
        room = np.subtract(self.owners.shape, mask.shape)[::-1] + 1
        for x, y in rng.integers(room, size=(_TRIES, 2)) if room.min() > 0 and mask.any() else ():
            window = self.owners[y : y + mask.shape[0], x : x + mask.shape[1]]
            hidden = self.hidden + np.bincount(window[mask], minlength=len(self.areas) + 1)[1:]
            if ((hidden < self.max_hidden * self.areas) | (hidden == 0)).all():
                self.areas, self.hidden = np.append(self.areas, mask.sum()), np.append(hidden, 0)
                window[mask] = len(self.areas)
                return np.array([x, y])
        return None


class SceneMaker:
    def __init__(self, frames: Iterable[tuple[int, np.ndarray]], classes: Sequence[str], options: SceneOptions) -> None:
        """`frames` are whole BGRA photos with their classes. Products keep the relative sizes that they have there."""
        self.classes, self.options, self.tables = list(classes), options, _tables(options)
        usual, cut = options.item_size * min(options.size), []
        for label, frame in frames:
            # Times its alpha, so that resampling brings in no background.
            item = cv2.cvtColor(_cropped(frame), cv2.COLOR_RGBA2mRGBA)
            side = max(item.shape[:2])
            cut.append((label, _shrunk(item, usual * _RELATIVE_SIZES[1] * _ZOOM / side), side / max(frame.shape[:2])))
        median = np.median([share for *_, share in cut])
        self.views: list[list[tuple[np.ndarray, float]]] = [[] for _ in classes]  # each with its side in a scene
        for label, item, share in cut:
            wanted = usual * float(np.clip(share / median, *_RELATIVE_SIZES))
            self.views[label].append((_shrunk(item, wanted * _ZOOM / max(item.shape[:2])), wanted))

    @classmethod
    def read(cls, products: PathLike, options: SceneOptions, encoding: str = "") -> Self:
        photos, classes = read_products(products, options.views, options=ReadOptions(encoding=encoding))
        return cls(((photo.label, frame) for photo, frame in cut_all(photos, classes)), classes, options)

    def scene(self, level: str, rng: np.random.Generator, lit: bool = False) -> Sample:
        """A box is that of the whole item, hidden parts too."""
        labels, boxes = _basket(level, len(self.classes), rng), []
        canvas = self.tables[rng.integers(len(self.tables))].astype(np.float32)
        pile = _Pile(self.options.size, self.options.max_hidden)
        light = Light(self.options.size, rng.spawn(1)[0]) if lit else None
        for label in labels:
            item, corner = self._lay(label, pile, rng)
            colours, alpha = item[..., :3].astype(np.float32), item[..., 3].astype(np.float32) / 255
            if light:
                light.cast_shadow(canvas, alpha, corner)
                colours = light.shaded(colours)
            left, top, right, bottom = box = np.hstack([corner, corner + alpha.shape[::-1]])
            canvas[top:bottom, left:right] = colours + canvas[top:bottom, left:right] * (1 - alpha[..., None])
            boxes.append(box)
        image = (light.photographed(canvas) if light else canvas).round().clip(0, 255).astype(np.uint8)
        return Sample(image, replace(Objects.of(boxes), classes=labels))

    def _lay(self, label: int, pile: _Pile, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """An item for which there is no room is made smaller."""
        for attempt in range(_SHRINKINGS):
            view, side = self.views[label][rng.integers(len(self.views[label]))]
            item = _turned(view, side * _ZOOM ** rng.uniform(-1, 1) * 0.9**attempt, rng.uniform(0, 360))
            if (corner := pile.place(item[..., 3] > 127, rng)) is not None:
                return item, corner
        raise UserError(f"There is no room on the table for {self.classes[label]}. Lower --item-size, or raise --size.")

    def write(self, out: PathLike, count: int, seed: int = 1, lit: bool = False) -> None:
        """Images and instances.json, in a new folder. Its name is part of the seed, so `train` and `val` differ."""
        levels, stream = self.options.levels, zlib.crc32(bytes(Path(Path(out).name)))

        def drawn(index: int) -> Sample:
            return self.scene(levels[index % len(levels)], np.random.default_rng([seed, stream, index]), lit)

        with atomic_folder(out) as scratch:
            entries = []
            for index, sample in each_once(range(count), drawn):
                level, path = levels[index % len(levels)], Path("images", f"{index:06d}.jpg")
                write_image(scratch / path, sample.image)
                entries.append(CocoEntry(path, sample.objects, stated_size=sample.size, level=level))
            write_coco(scratch / "instances.json", entries, self.classes)
