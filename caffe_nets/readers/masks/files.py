"""Decoding masks, and turning their pixels into classes by a legend."""

import io
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from caffe_nets.data.image_headers import read_image_size
from caffe_nets.data.images import BadImageError, check_pixels, read_image, read_image_bytes
from caffe_nets.data.mask_truth import HALF, Truth
from caffe_nets.data.preprocessing import IntensityRange
from caffe_nets.errors import UserError, nearest
from caffe_nets.proto import pb
from caffe_nets.readers.detection.shapes import IGNORE_LABEL, Annotation
from caffe_nets.readers.masks.sets import MaskedImage, MaskFile, is_lossy
from caffe_nets.readers.masks.shapes import rasterize_annotation

BACKGROUND, IGNORE = "background", "ignore"  # in a legend, in place of a class's name
FAINT = 32  # grey levels below this are indices, not cover

_PILLOW_ERRORS = (OSError, ValueError, SyntaxError, EOFError, TypeError, struct.error, Image.DecompressionBombError)
_ORIENTATION = 0x0112
_COLOUR_TOLERANCE = 40  # in each channel, for masks that were smoothed or saved as JPEG
_SHAPE_TOLERANCE = 0.02


@dataclass(frozen=True)
class Pixels:
    """A mask as it is stored."""

    levels: np.ndarray  # grey, or with a palette its indices, or RGB
    palette: np.ndarray | None = None  # only one that is not all grey

    @property
    def rgb(self) -> np.ndarray:
        if self.palette is not None:
            return np.asarray(self.palette[self.levels])
        return self.levels if self.levels.ndim == 3 else np.dstack([self.levels.astype(np.uint8)] * 3)

    @property
    def coloured(self) -> bool:
        return self.palette is not None or self.levels.ndim == 3


def read_pixels(path: Path, orientation: int = 1) -> Pixels:
    """Turned upright by its own EXIF orientation, or else by this one."""
    data = read_image_bytes(path)
    if size := read_image_size(data):
        check_pixels(size, path)
        if Image.MAX_IMAGE_PIXELS:  # Pillow refuses images of over twice this
            check_pixels(size, path, 2 * Image.MAX_IMAGE_PIXELS)
    try:
        image: Image.Image = Image.open(io.BytesIO(data))
        image.load()
        if orientation != 1:
            image.getexif().setdefault(_ORIENTATION, orientation)
        ImageOps.exif_transpose(image, in_place=True)
    except _PILLOW_ERRORS:
        raise BadImageError(f"{path} does not decode as a mask.") from None
    if image.mode == "P":
        palette, given = np.zeros((256, 3), np.uint8), np.reshape(image.getpalette() or [], (-1, 3))
        palette[: len(given)] = given
        indices = np.asarray(image)
        if not palette.any():  # saved before it was given one
            return Pixels(indices)
        return Pixels(indices, palette) if np.ptp(palette, axis=1).any() else Pixels(cv2.LUT(indices, palette[:, 0]))
    if image.mode == "L":
        return Pixels(np.asarray(image))
    if image.mode[0] in "IF":
        levels = np.nan_to_num(np.asarray(image)).clip(0, 2**16 - 1)
        if not ((levels > 255) & (levels < 2**16 - 1)).any():  # 65,535 beside small indices is what 255 is in a byte
            levels = levels.clip(0, 255)
        scale = 1 / 257 if levels.max() >= 2**15 else 255 if image.mode == "F" and levels.max() <= 1 else 1
        levels = np.rint(levels * float(scale))
        return Pixels(levels.astype(np.uint8 if levels.max() < 256 else np.uint16))
    rgba = np.asarray(image.convert("RGBA"))
    rgb, alpha = np.ascontiguousarray(rgba[..., :3]), np.ascontiguousarray(rgba[..., 3])
    if alpha.min() < 255:
        rgb = cv2.multiply(rgb, cv2.merge([alpha] * 3), scale=1 / 255)
        if not rgb.any():  # painted in black on a clear layer
            return Pixels(alpha)
    return Pixels(np.ascontiguousarray(rgb[..., 0]) if (rgb == rgb[..., :1]).all() else rgb)


def _read_orientation(path: Path) -> int:
    """Return the EXIF orientation, or 1 (upright) for an image that OpenCV decodes and Pillow cannot open."""
    try:
        with Image.open(path) as image:
            return image.getexif().get(_ORIENTATION, 1)
    except _PILLOW_ERRORS:
        return 1


def _fitted(path: Path, image: Path, size: tuple[int, int]) -> Pixels:
    """A mask may have been drawn before its photo's EXIF turn, or at another scale."""

    def fits(pixels: Pixels) -> bool:
        height, width = pixels.levels.shape[:2]
        return abs(width * size[1] / (height * size[0]) - 1) <= _SHAPE_TOLERANCE

    if not fits(pixels := read_pixels(path)):
        turned = read_pixels(path, _read_orientation(image))
        if not fits(turned):
            stated = "{1} x {0}".format(*pixels.levels.shape)
            raise BadImageError(f"{path} is {stated}, but {image} is {size[0]} x {size[1]}. Save them at one size.")
        pixels = turned
    if pixels.levels.shape[1::-1] == size:
        return pixels
    return Pixels(cv2.resize(pixels.levels, size, interpolation=cv2.INTER_NEAREST_EXACT), pixels.palette)


def _read_size(image: Path) -> tuple[int, int]:
    height, width, _ = read_image(image).shape
    return width, height


def _rasterize(annotation: Annotation, image: Path, size: tuple[int, int]) -> list[tuple[str, np.ndarray]]:
    """Return each label with its plane of `size`. The shapes may have been drawn on the image at another scale."""
    width, height = annotation.size or size
    if abs(width * size[1] / (height * size[0]) - 1) > _SHAPE_TOLERANCE:
        raise BadImageError(f"{annotation.label_file} states {width} x {height}, but {image} is {size[0]} x {size[1]}.")
    return [
        (
            IGNORE if label == IGNORE_LABEL else label,
            cv2.resize(mask * np.uint8(255), size, interpolation=cv2.INTER_NEAREST_EXACT),
        )
        for label, mask in rasterize_annotation(annotation, (width, height)).items()
    ]


def value_text(value: int, encoding: int) -> str:
    return f"#{value:06x}" if encoding == pb.MaskLegend.COLOUR else str(value)


def _unknown(path: Path, value: int, encoding: int) -> UserError:
    return UserError(
        f"{path} has pixels of {value_text(value, encoding)}, which stands for none of the net's classes. Name it in "
        "the data's classes.txt, and generate the net again."
    )


def _cover(path: Path, pixels: Pixels) -> np.ndarray:
    if pixels.coloured:
        return np.asarray((pixels.rgb.max(2) > _COLOUR_TOLERANCE) * np.uint8(255))
    if (top := int(pixels.levels.max())) > 255:
        raise _unknown(path, top, pb.MaskLegend.BINARY)
    if 0 < top < FAINT and not is_lossy(path):
        if top == 1:
            return pixels.levels * np.uint8(255)
        if (pixels.levels == top).sum() > FAINT:
            raise _unknown(path, top, pb.MaskLegend.BINARY)
    return pixels.levels


def _by_index(path: Path, pixels: Pixels, legend: pb.MaskLegend) -> list[tuple[str, np.ndarray]]:
    if pixels.levels.ndim == 3:
        raise UserError(f"{path} is in colour, but the net's masks hold indices. Save it like the others.")
    names = {entry.value: entry.name for entry in legend.entry}
    values = np.flatnonzero(np.bincount(pixels.levels.ravel())).tolist()
    if unknown := [value for value in values if value not in names]:
        raise _unknown(path, unknown[0], legend.encoding)
    return [(names[value], (pixels.levels == value) * np.uint8(255)) for value in values]


def _by_colour(path: Path, pixels: Pixels, legend: pb.MaskLegend) -> list[tuple[str, np.ndarray]]:
    """Blends along the edges are ignored."""
    rgb, colours = pixels.rgb, np.array([list(entry.value.to_bytes(3)) for entry in legend.entry])
    apart = np.abs(colours[:, None] - colours).max(2)
    slack = (apart[apart > 0].min(initial=2 * _COLOUR_TOLERANCE + 1) - 1) // 2
    planes = [cv2.inRange(rgb, colour - slack, colour + slack) for colour in colours.astype(float)]
    rest = ~np.bitwise_or.reduce(np.asarray(planes, np.uint8))
    if (wide := cv2.erode(rest, np.ones((7, 7), np.uint8))).any():
        raise _unknown(path, int.from_bytes(rgb[wide > 0][0].tobytes()), legend.encoding)
    return [*((entry.name, plane) for entry, plane in zip(legend.entry, planes)), (IGNORE, rest)]


@dataclass(frozen=True)
class MaskReader:
    classes: Sequence[str]
    legend: pb.MaskLegend
    least_pixels: int = 0

    def number(self, name: str, path: Path) -> int:
        """A single class stands for all that is marked."""
        if len(self.classes) == 1:
            return 0
        if name not in self.classes:
            hint = nearest(name, self.classes) if name else "A binary mask takes its class from its folder."
            raise UserError(f"{path} is of class '{name}', which the net lacks. Rename it, or generate again. {hint}")
        return list(self.classes).index(name)

    def read(self, item: MaskedImage, intensity_range: IntensityRange = ()) -> tuple[np.ndarray, Truth]:
        image = read_image(item.file, intensity_range=intensity_range)
        return image, self.truth(item, (image.shape[1], image.shape[0]))

    def _decode_planes(self, mask: MaskFile, pixels: Pixels) -> list[tuple[str, np.ndarray]]:
        if self.legend.encoding == pb.MaskLegend.BINARY:
            cover = _cover(mask.path, pixels)
            return [(mask.name, cover)] * bool(cover.max() >= HALF)
        decode = _by_index if self.legend.encoding == pb.MaskLegend.INDEX else _by_colour
        return [pair for pair in decode(mask.path, pixels, self.legend) if pair[0] != BACKGROUND]

    def truth(self, item: MaskedImage, size: tuple[int, int] | None = None) -> Truth:
        """At the image's width and height; without them, only `present` is of use."""
        present = np.zeros(len(self.classes), bool)
        if item.name:  # nobody has said where
            present[self.number(item.name, item.file)] = True
            return Truth({}, np.full((size or (1, 1))[::-1], 255, np.uint8), present)
        planes: dict[int, np.ndarray] = {}
        for mask in item.masks:
            if mask.annotation:
                size = size or mask.annotation.size or _read_size(item.file)
                named = _rasterize(mask.annotation, item.file, size)
            else:
                pixels = _fitted(mask.path, item.file, size) if size else read_pixels(mask.path)
                size = size or (pixels.levels.shape[1], pixels.levels.shape[0])
                named = self._decode_planes(mask, pixels)
            for name, plane in (pair for pair in named if pair[1].any()):
                number = -1 if name == IGNORE else self.number(name, mask.path)
                planes[number] = np.maximum(planes[number], plane) if number in planes else plane
        ignored = planes.pop(-1, None)
        for number, plane in planes.items():
            present[number] = np.count_nonzero(plane >= HALF) > self.least_pixels
        return Truth(planes, ignored, present)
