"""Photos of single products, and their cut-outs."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from caffe_nets.augment.resample import fit_long_side
from caffe_nets.data.class_folders import by_class, class_name
from caffe_nets.data.dataset import Entry
from caffe_nets.data.folder import Folder
from caffe_nets.data.images import BadImageError, read_image, write_image
from caffe_nets.data.intensity import estimate_intensity_range
from caffe_nets.data.loader import each_once
from caffe_nets.data.preprocessing import IntensityRange
from caffe_nets.data.read_options import DEFAULT_READ_OPTIONS, ReadOptions
from caffe_nets.data.sample import Objects
from caffe_nets.errors import UserError
from caffe_nets.files import PathLike, atomic_folder
from caffe_nets.log import log
from caffe_nets.readers.detection.coco import read_coco, write_coco
from caffe_nets.readers.matting import remove_background

VIEWS = 32  # photos of one product that are used; RPC has 160 or more

_LONG_SIDE = 800  # at which photos are cut
_MASK_ENDING = re.compile(r"[._ -]mask$", re.IGNORECASE)
_MASK_FOLDERS = {"mask", "masks"}
_LEAST_PIXELS = 16

Warn = Callable[[str], None]


@dataclass(frozen=True)
class Photo:
    entry: Entry  # with the product's box, if that is labelled
    label: int
    mask: Path | None = None

    def cut(self, intensity_range: IntensityRange = ()) -> np.ndarray:
        """The whole photo as BGRA, opaque on the product."""
        sample, path = self.entry.load(intensity_range), self.entry.path
        given = self._given_mask(sample.size)
        image, placement = fit_long_side(sample.image, min(max(sample.size), _LONG_SIDE), 1, [0])
        if given is not None:
            alpha = cv2.resize(given, image.shape[1::-1], interpolation=cv2.INTER_AREA)
        else:
            boxes = sample.objects.moved(placement.scale, placement.offset).boxes
            if (found := remove_background(image, next(iter(boxes), None))) is None:
                raise BadImageError(f"The background of {path} is not plain. Give it a mask, {path.stem}_mask.png.")
            alpha = found.astype(np.uint8) * 255
        if np.count_nonzero(alpha > 127) < _LEAST_PIXELS:
            raise BadImageError(f"No product stands out in {self.mask or path}. A mask is white on the product.")
        return np.dstack([image, alpha])

    def _given_mask(self, size: tuple[int, int]) -> np.ndarray | None:
        if self.mask:
            mask = read_image(self.mask, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH).max(2)
            if abs(mask.shape[1] / mask.shape[0] * size[1] / size[0] - 1) > 0.02:
                sizes = f"{mask.shape[1]}x{mask.shape[0]}, but its photo is {size[0]}x{size[1]}"
                raise BadImageError(f"{self.mask} is {sizes}. Save it at the photo's size.")
            alpha = _alpha_of(self.mask)
            return cv2.convertScaleAbs(mask, alpha=255 / max(int(mask.max()), 1)) if alpha is None else alpha
        return _alpha_of(self.entry.path)


def _alpha_of(path: Path) -> np.ndarray | None:
    """Unless all of the image is opaque."""
    if path.suffix.lower() in (".jpg", ".jpeg") or (image := read_image(path, cv2.IMREAD_UNCHANGED)).shape[2] != 4:
        return None
    alpha = cv2.convertScaleAbs(image[..., 3], alpha=1 / 257 if image.dtype == np.uint16 else 1)
    return alpha if alpha.min() < 128 else None


def box_of(alpha: np.ndarray) -> np.ndarray:
    x, y, width, height = cv2.boundingRect((alpha > 127).astype(np.uint8))
    return np.array([x, y, x + width, y + height])


def read_products(
    root: PathLike, views: int = VIEWS, warn: Warn = log.warning, options: ReadOptions = DEFAULT_READ_OPTIONS
) -> tuple[list[Photo], list[str]]:
    """Up to `views` photos of each product, evenly spread over those that it has, and the products' names.

    The names come from COCO JSON, or from a folder per product, or else each file is a product.
    """
    if not Path(root).is_dir():
        raise UserError(f"There is no folder {root}. Give one with photos of single products.")
    folder = Folder(Path(root), options)
    masks, images = {}, []
    for path in folder.images:
        *folders, _ = path.relative_to(folder.root).parts
        key = (
            *(name for name in folders if name.lower() not in {*_MASK_FOLDERS, "images"}),
            _MASK_ENDING.sub("", path.stem),
        )
        if _MASK_FOLDERS.intersection(map(str.lower, folders)):
            masks[key] = path
        else:
            images.append((key, path))
    plain = {key for key, path in images if key[-1] == path.stem}  # `face_mask.jpg` alone is a product
    masks |= {key: path for key, path in images if key[-1] != path.stem and key in plain}
    mask_of = {path: masks.get(key) for key, path in images if masks.get(key) != path}

    by_name = defaultdict(list)
    for name, entry in _labelled(folder, warn) or _named(folder.root, list(mask_of), warn):
        by_name[name].append(entry)
    if not by_name:
        raise UserError(f"There are no photos of products in {root}.")
    photos = [
        Photo(entries[at], label, mask_of.get(entries[at].path))
        for label, entries in enumerate(by_name.values())
        for at in np.linspace(0, len(entries), min(views, len(entries)), endpoint=False).astype(int)
    ]
    return photos, list(by_name)


def _labelled(folder: Folder, warn: Warn) -> list[tuple[str, Entry]]:
    """RPC's folder also has its checkout photos, which are for validation and testing."""
    if (data := read_coco(folder)) is None:
        return []
    training = [entry for entry in data.entries if entry.split in (None, "train")]
    singles = sorted((entry for entry in training if len(entry.objects) == 1), key=lambda e: e.objects.classes[0])
    if not singles:
        raise UserError(" ".join([f"No training image in {folder.root} has exactly one box.", *data.warnings]))
    others = len(training) - len(singles)
    for warning in data.warnings + [f"{others:,} images do not have exactly one box, and are left out."] * bool(others):
        warn(warning)
    return [(data.classes[entry.objects.classes[0]], entry) for entry in singles]


def _named(root: Path, images: list[Path], warn: Warn) -> list[tuple[str, Entry]]:
    if len({path.parent for path in images}) == 1:
        return [(class_name(path.stem), Entry(path, Objects.of([]))) for path in images]
    members, diagnostics = by_class(root, images)
    for warning in diagnostics.messages:
        warn(warning)
    return [(x.name, Entry(x.path, Objects.of([]))) for x in members if x.split in (None, "train")]


def cut_all(photos: list[Photo], classes: list[str]) -> Iterator[tuple[Photo, np.ndarray]]:
    """A photo that cannot be cut is named and skipped, but a product must keep one."""
    missing = set(range(len(classes)))
    intensity_range, _ = estimate_intensity_range(photo.entry.path for photo in photos)
    for photo, frame in each_once(photos, partial(Photo.cut, intensity_range=intensity_range)):
        missing.discard(photo.label)
        yield photo, frame
    if missing:
        names = ", ".join(classes[label] for label in sorted(missing))
        raise UserError(f"No photo could be cut out for: {names}. Give them masks or other photos, or remove them.")


def write_cut_outs(products: PathLike, out: PathLike, views: int = VIEWS, encoding: str = "") -> list[str]:
    """Each photo as a PNG that is clear around the product, with its box as COCO JSON. Returns the products' names.

    The clear pixels keep their colour, so the folder is also a detection set of the photos as they were.
    """
    (photos, classes), entries = read_products(products, views, options=ReadOptions(encoding=encoding)), []
    with atomic_folder(out) as scratch:
        for number, (photo, frame) in enumerate(cut_all(photos, classes)):
            path = Path("images", f"{number:05d}_{class_name(photo.entry.path.stem)[:60]}.png")
            write_image(scratch / path, frame)
            objects = replace(Objects.of(box_of(frame[..., 3])), classes=np.array([photo.label]))
            entries.append(Entry(path, objects, stated_size=frame.shape[1::-1]))
        write_coco(scratch / "instances.json", entries, classes)
    return classes
