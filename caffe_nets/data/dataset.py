"""Labelled images that have not been decoded yet."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np

from caffe_nets.data import copies, jpeg
from caffe_nets.data.content_keys import Content
from caffe_nets.data.diagnostics import Diagnostics
from caffe_nets.data.images import decode_image, read_image_bytes
from caffe_nets.data.lmdb_records import Records
from caffe_nets.data.preprocessing import IntensityRange
from caffe_nets.data.sample import MatchingRule, Objects, Sample, Scene, check_box_count
from caffe_nets.data.survey import BAD_EXIF, CLIPPED, DARK, FRACTIONS, MISSTATED, OUTSIDE, TRUNCATED, Look, survey
from caffe_nets.files import PathLike

_MIN_PLATE_NUMBER_LENGTH = 4
_SAME_SHAPE = 0.02
_THUMBNAIL = 16  # pixels a side
_DARK = 17  # 8-bit level
_SLACK = 1  # pixels that a box may reach outside its image unremarked, as counting from 1 and rounding make it


@dataclass(frozen=True)
class Entry:
    path: Path
    objects: Objects
    split: str | None = None  # where the data set names one
    stated_size: tuple[float, float] | None = None  # width and height, according to the labels
    in_fractions: bool = False  # of the image, not pixels
    record: tuple[Records, int] | None = None  # where the image is in an LMDB, and `path` only a name
    label_file: Path | None = None  # where the image has one of its own
    reversed_boxes: int = 0  # how many had their corners put in order
    groups: tuple[str, ...] = ()  # plate numbers, or the key of a checkout scene
    matching_rule: MatchingRule = "plain"

    def __post_init__(self) -> None:
        check_box_count(len(self.objects.boxes), self.label_file or self.path)

    @property
    def file(self) -> Path:
        return self.path

    @property
    def content(self) -> Content:
        return self.record[0].image_bytes(self.record[1]) if self.record else self.path

    @property
    def labelled_in(self) -> Path:
        """The file to name for a fault in its labels."""
        return self.label_file or self.path

    def load(self, intensity_range: IntensityRange = ()) -> Sample:
        """Upright and BGR, with the boxes in pixels and cut to the image."""
        if self.record:
            image = self.record[0].colour_image(self.record[1])
            return Sample(image, self._in_pixels(self.objects, image.shape[1::-1]))
        return self._decoded(read_image_bytes(self.path), intensity_range)

    def opened(self, intensity_range: IntensityRange = ()) -> Scene:
        """As `load`, but a JPEG is left undecoded until it is known how much of its detail is wanted."""
        if self.record:
            return self.load()
        data = read_image_bytes(self.path)
        size = self._plain_jpeg_size(data)
        if size:
            return _Jpeg(self, data, size, self._in_pixels(self.objects, size))
        return self._decoded(data, intensity_range)

    def _plain_jpeg_size(self, data: bytes) -> tuple[int, int] | None:
        """None unless it is a JPEG whose labels need no fitting."""
        size = jpeg.upright_size(data)
        return size if self.stated_size in (None, (0, 0), size) else None

    def look(self) -> Look:
        """What `load` would give and would put right, from decoding as little as shows that it decodes."""
        data = b"" if self.record else read_image_bytes(self.path)
        if size := self._plain_jpeg_size(data):
            factor = next(k for k in jpeg.DECODE_FLAGS if k == 1 or min(size) >= 2 * k * _THUMBNAIL)
            image, objects = decode_image(data, self.path, jpeg.DECODE_FLAGS[factor]), self.objects
        if not size or image.shape[1] != -(-size[0] // factor):  # OpenCV reads a damaged EXIF block another way
            image = self.record[0].colour_image(self.record[1]) if self.record else _decode_normalized(data, self.path)
            size, objects = (image.shape[1], image.shape[0]), fitted(self.objects, self.stated_size, image, data)
        objects = objects.moved(np.array(size), np.zeros(2)) if self.in_fractions else objects
        thumbnail = cv2.resize(image, (_THUMBNAIL, _THUMBNAIL), interpolation=cv2.INTER_AREA)
        look = Look(size, objects.clipped(*size), thumbnail)

        shown, stated = f"{size[0]} x {size[1]}", self.stated_size
        if jpeg.is_cut_short(data):
            look.faults.append((TRUNCATED, self.path, "The JPEG is truncated. What it has lost decodes as grey."))
        if jpeg.has_damaged_exif(data):
            message = f"Its EXIF orientation is invalid, and it is read as {shown}. A viewer may turn it another way."
            look.faults.append((BAD_EXIF, self.path, message))
        if thumbnail.max() < _DARK and 0 < image.max() < _DARK:
            message = "It is nearly black: every value is below 17 of 255."
            look.faults.append((DARK, self.path, message))
        as_given = objects is self.objects
        if stated and all(stated) and stated != size and (as_given or stated != size[::-1]):  # or else EXIF turned both
            fate = "taken as they are" if as_given else "scaled to it"
            message = f"It states {stated[0]:g} x {stated[1]:g}, but the image is {shown}. Its boxes are {fate}."
            look.faults.append((MISSTATED, self.labelled_in, message))
        if len(objects) and self.objects.boxes.max() <= 1 and not self.in_fractions:
            message = "Its boxes all lie in the first pixel. If they are fractions of the image, give them in pixels."
            look.faults.append((FRACTIONS, self.labelled_in, message))
        reaching = ((objects.boxes < -_SLACK) | (objects.boxes > np.tile(size, 2) + _SLACK)).any(1)
        kept = objects[reaching].clipped(*size) if reaching.any() else ()
        for kind, count, fate in (
            (CLIPPED, len(kept), "reach outside it, of which only the part inside is used"),
            (OUTSIDE, len(objects) - len(look.objects), "lie wholly outside it, and show nothing"),
        ):
            if count:
                look.faults.append((kind, self.labelled_in, f"The image is {shown}. Boxes that {fate}: {count:,}."))
        return look

    def _decoded(self, data: bytes, intensity_range: IntensityRange) -> Sample:
        image = decode_image(data, self.path, intensity_range=intensity_range)
        return Sample(image, self._in_pixels(fitted(self.objects, self.stated_size, image, data), image.shape[1::-1]))

    def _in_pixels(self, objects: Objects, size: Sequence[int]) -> Objects:
        return (objects.moved(np.array(size), np.zeros(2)) if self.in_fractions else objects).clipped(*size)

    def first_bytes(self, count: int) -> bytes:
        """With the length of the whole, enough to tell images apart."""
        return self.record[0].image_bytes(self.record[1]) if self.record else copies.first_bytes(self.path, count)


@dataclass(frozen=True)
class _Jpeg:
    entry: Entry
    data: bytes
    size: tuple[int, int]
    objects: Objects

    def decoded(self, zoom: float) -> Sample:
        factor = jpeg.reduction(self.size, zoom)
        image = decode_image(self.data, self.entry.path, jpeg.DECODE_FLAGS[factor])
        if image.shape[1] * factor != self.size[0]:  # OpenCV reads a damaged EXIF block another way
            return self.entry.load()
        return Sample(image, self.objects.moved(np.full(2, 1 / factor), np.zeros(2)))


def _decode_normalized(data: bytes, path: Path) -> np.ndarray:
    """Decode for inspection without a net: a 16-bit image is scaled from its own minimum and maximum."""
    image = decode_image(data, path, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    if image.dtype != np.uint16:
        return image if image.dtype == np.uint8 else decode_image(data, path)
    return cv2.normalize(image, np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)


def fitted(objects: Objects, stated_size: tuple[float, float] | None, image: np.ndarray, data: bytes) -> Objects:
    """Labels made on an image of the stated size, moved as the image has been since: turned, or scaled."""
    if not stated_size or not all(1 <= side < 2**31 for side in stated_size) or stated_size == image.shape[1::-1]:
        return objects
    zoom = np.divide(image.shape[1::-1], stated_size)
    if abs(zoom[0] / zoom[1] - 1) < _SAME_SHAPE:
        return objects.moved(zoom, np.zeros(2))
    return _turned_upright(objects, image, data) if stated_size == image.shape[:2] else objects


def _turned_upright(objects: Objects, image: np.ndarray, data: bytes) -> Objects:
    """Labels whose stated size is that of the file before its EXIF rotation, turned as the image was."""
    flags = cv2.IMREAD_COLOR if image.shape[2] == 3 else cv2.IMREAD_GRAYSCALE
    stored = decode_image(data, "the image", flags | cv2.IMREAD_IGNORE_ORIENTATION).swapaxes(0, 1)
    upright = decode_image(data, "the image", flags)  # `image` may have another intensity range
    for across, down in ((-1, 1), (1, -1), (1, 1), (-1, -1)):
        if np.array_equal(stored[::down, ::across], upright):
            turned = objects.transposed()
            turned = turned.mirrored(image.shape[1]) if across < 0 else turned
            return turned.transposed().mirrored(image.shape[0]).transposed() if down < 0 else turned
    return objects


@dataclass
class Dataset:
    entries: list[Entry]
    classes: list[str]
    format: str
    diagnostics: Diagnostics = field(default_factory=Diagnostics)
    has_plate_numbers: bool = False  # the objects' texts tell cars apart, so none may be in two splits

    @property
    def warnings(self) -> list[str]:
        return self.diagnostics.messages

    def group_by_plate_number(self) -> None:
        """Set each entry's `groups` to its normalized plate numbers, if the texts are plate numbers."""
        if self.has_plate_numbers:
            self.entries = [replace(entry, groups=_get_plate_numbers(entry.objects)) for entry in self.entries]

    def has_learnable_boxes(self) -> bool:
        return any(not entry.objects.difficult.all() for entry in self.entries)

    def has_landmarks(self, count: int) -> bool:
        """Whether any object is labelled with this many points."""
        points = (entry.objects.landmarks for entry in self.entries)
        return any(own.shape[1] == count and np.isfinite(own).any() for own in points)

    def drop_empty_boxes(self, origin: PathLike) -> None:
        """And warn of them, and of those that were put in order."""
        empty, turned = [], [(e.labelled_in, e.reversed_boxes) for e in self.entries if e.reversed_boxes]
        arrays = [entry.objects.boxes for entry in self.entries]
        boxes = np.concatenate([np.zeros((0, 4), np.float32), *arrays])
        entry_indices = np.repeat(np.arange(len(arrays)), np.fromiter(map(len, arrays), int))
        for index in np.unique(entry_indices[~(boxes[:, 2:] > boxes[:, :2]).all(1)]).tolist():
            entry = self.entries[index]
            has_area = (entry.objects.boxes[:, 2:] > entry.objects.boxes[:, :2]).all(1)
            empty.append((entry.labelled_in, int((~has_area).sum())))
            self.entries[index] = replace(entry, objects=entry.objects[has_area])
        for kind, found, fault in (
            ("box without area", empty, "have no area and are left out"),
            ("reversed box", turned, "have their corners reversed and are put in order"),
        ):
            if found:
                summary = f"{sum(count for _, count in found):,} boxes in {origin} {fault}, such as in {found[0][0]}."
                each = [(file, f"Boxes that {fault}: {count:,}.") for file, count in found]
                self.diagnostics.add_warning(summary, kind, each)

    def survey(self, count: int) -> tuple[list[tuple[tuple[int, int], Objects]], Diagnostics]:
        """The sizes and objects of about this many images spread through the set, and what is odd about them."""
        looks, diagnostics = survey(self.entries, count)
        return [(look.size, look.objects) for look in looks.values() if look.size], diagnostics


def _get_plate_numbers(objects: Objects) -> tuple[str, ...]:
    """Spaces and punctuation are removed. A text such as `plate` or `0` is a placeholder, not a number."""
    texts = {"".join(filter(str.isalnum, text)).upper() for text in objects.texts}
    return tuple(sorted(text for text in texts if len(text) >= _MIN_PLATE_NUMBER_LENGTH and not text.isalpha()))
