"""How a photo is brought to the input's size, as prediction does it, and the same in words."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from caffe_nets.augment.chain import Chain, Resize
from caffe_nets.augment.face_frames import BOX_MARGIN, given_frame, in_pixels
from caffe_nets.augment.lines import whole
from caffe_nets.augment.pages import PageFraming
from caffe_nets.augment.resample import Size, pad
from caffe_nets.augment.warp import warp
from caffe_nets.layers.detection_data import Framing
from caffe_nets.layers.text_data import framing_of
from caffe_nets.proto import pb

_USUAL_INTERPOLATION = "bilinear; where both sides shrink to under half, the mean of each area (OpenCV's INTER_AREA)"
_AVERAGING = ("ClipData", "DetectionData", "IdentityData", "MaskData")  # Caffe's own data layers are always bilinear


@dataclass(frozen=True)
class Fitting:
    mode: str
    meaning: str
    apply: Callable[[np.ndarray], np.ndarray]  # to a BGR photo
    fill_bgr: tuple[float, ...] = ()
    facts: dict[str, Any] = field(default_factory=dict)

    def described(self, rgb: bool) -> dict[str, Any]:
        words = {"resize": self.mode, "meaning": self.meaning, "interpolation": _USUAL_INTERPOLATION} | self.facts
        fill = np.resize(self.fill_bgr, 3).round().astype(int).tolist()[:: -1 if rgb else 1]
        return words | ({"pad": fill} if self.fill_bgr else {})


def fitting(data: pb.LayerParameter | None, size: Size) -> Fitting:
    """`data` is the test net's data layer."""
    data = data or pb.LayerParameter()
    if data.type == "PageData" or data.detection_data_param.HasField("long_side"):
        return _top_left(size, Framing(data).fill)
    if data.type == "TextData":
        return _line(data, size)
    if data.type == "AttributeData":
        return _face(size, tuple(data.transform_param.mean_value) or (0,))
    if data.type == "IdentityData":
        cut = "cut out the person's box and stretch it; turn, zoom and shift a face so that its five points lie nearest"
        return replace(_resized(data, size), meaning=f"{cut} to details.align_to, with black beyond the photo")
    return (_centre_crop if all(crop_of(data)) else _resized)(data, size)


def crop_of(data: pb.LayerParameter) -> Size:
    transform = data.transform_param
    return transform.crop_size or transform.crop_w, transform.crop_size or transform.crop_h


def size_before_crop(data: pb.LayerParameter) -> Size | None:
    """A database does not state it."""
    resize, listed, memory = data.transform_param.resize_param, data.image_data_param, data.memory_data_param
    stated = (resize.width, resize.height), (listed.new_width, listed.new_height), (memory.width, memory.height)
    return next((pair for pair in stated if all(pair)), None)


def _top_left(size: Size, fill: tuple[float, ...]) -> Fitting:
    def apply(image: np.ndarray) -> np.ndarray:
        scaled, _ = (page := PageFraming(size, fill)).scaled(image, page.zoom(image.shape[1::-1]))
        return pad(scaled, np.zeros(2, int), size, fill)

    meaning = "scale to fit, keeping the shape and rounding to the nearest pixel, and pad right and below"
    return Fitting("fit_top_left", meaning, apply, fill)


def _line(data: pb.LayerParameter, size: Size) -> Fitting:
    line = replace(framing_of(data), size=size)

    def apply(image: np.ndarray) -> np.ndarray:
        return line.padded(line.cut(image, whole(image), min(line.width_of(whole(image)), size[0])))

    meaning = (
        "lay the text's four corners onto those of the input, moved in by margin pixels, which show what is around"
    )
    if line.keep_shape:
        meaning += (
            "; but keep its shape, at a width of at least half the height, and pad on the right. Squeeze a line that "
            "is wider than the input, or read it in overlapping windows"
        )
    facts = {"margin": round(line.margin * size[1], 3)}
    return Fitting("fit_height" if line.keep_shape else "stretch", meaning, apply, line.fill * line.keep_shape, facts)


def _face(size: Size, fill: tuple[float, ...]) -> Fitting:
    meaning = (
        f"cut out a square around the middle of the face's box, of {BOX_MARGIN} times its longer side, or with no box "
        "the smallest one around the photo; pad beyond the photo"
    )
    return Fitting("square", meaning, lambda x: warp(x, in_pixels(given_frame(x, None), size[0]), size, fill), fill)


def _resized(data: pb.LayerParameter, size: Size) -> Fitting:
    transform = pb.TransformationParameter(resize_param=data.transform_param.resize_param)
    resize = transform.resize_param
    resize.width, resize.height = size
    resize.interp_mode[:] = resize.interp_mode[:1] or [Resize.LINEAR] * (data.type not in _AVERAGING)
    if resize.resize_mode == Resize.FIT_SMALL_SIZE and not all(crop_of(data)):  # the input has one shape
        resize.resize_mode = Resize.WARP
    facts = {"interpolation": Resize.Interp_mode.Name(resize.interp_mode[0]).lower()} if resize.interp_mode else {}

    def apply(image: np.ndarray) -> np.ndarray:
        return Chain(transform, (0,)).resized(image, np.random.default_rng(0))

    if resize.resize_mode == Resize.WARP:
        return Fitting("stretch", "scale each side to the input's", apply, (), facts)
    if resize.resize_mode == Resize.FIT_SMALL_SIZE:
        return Fitting("cover", "scale to cover, keeping the shape and rounding down", apply, (), facts)
    meaning = "scale to fit, keeping the shape and rounding down, and pad on both sides, any odd pixel right or below"
    if resize.pad_mode != Resize.CONSTANT:
        facts["pad_mode"] = Resize.Pad_mode.Name(resize.pad_mode).lower()
    return Fitting("fit_centre", meaning, apply, tuple(resize.pad_value) or (0,), facts)


def _centre_crop(data: pb.LayerParameter, size: Size) -> Fitting:
    stated = size_before_crop(data)
    before = _resized(data, tuple(np.maximum(stated or size, size).tolist()))

    def apply(image: np.ndarray) -> np.ndarray:
        image = before.apply(image)
        left, top = np.subtract(image.shape[1::-1], size) // 2
        return image[top : top + size[1], left : left + size[0]]

    first = "bring it to {}x{} ({})".format(*stated, before.mode) if stated else "size it as the training images were"
    return replace(before, mode="centre_crop", meaning=f"{first}, then cut the input out of its middle", apply=apply)
