"""caffe.io: images as floats, preprocessing, and conversions to and from Caffe's messages."""

from collections.abc import Sequence

import cv2
import numpy as np

from caffe_nets.data.images import read_image
from caffe_nets.files import PathLike
from caffe_nets.proto import blobs, caffe_pb2
from caffe_nets.proto.blobs import array_to_datum, show


def blobproto_to_array(blob: caffe_pb2.BlobProto, return_diff: bool = False) -> np.ndarray:
    return blobs.to_array(blob, return_diff).astype(float)


def array_to_blobproto(arr: np.ndarray, diff: np.ndarray | None = None) -> caffe_pb2.BlobProto:
    return blobs.to_blob(arr, diff)


def arraylist_to_blobprotovector_str(arraylist: Sequence[np.ndarray]) -> bytes:
    return caffe_pb2.BlobProtoVector(blobs=map(blobs.to_blob, arraylist)).SerializeToString()


def blobprotovector_str_to_arraylist(data: bytes) -> list[np.ndarray]:
    return [blobproto_to_array(blob) for blob in caffe_pb2.BlobProtoVector.FromString(data).blobs]


def datum_to_array(datum: caffe_pb2.Datum) -> np.ndarray:
    return blobs.datum_to_array(datum).astype(np.uint8 if datum.data else float)


def load_image(filename: PathLike, color: bool = True) -> np.ndarray:
    """Height x width x RGB from 0 to 1; without `color`, one channel of luminance."""
    image = read_image(filename, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    rgb = image[..., ::-1].astype(np.float32) / (np.iinfo(image.dtype).max if image.dtype.kind == "u" else 1)
    return rgb if color else rgb @ np.array([[0.2125], [0.7154], [0.0721]], np.float32)


def resize_image(im: np.ndarray, new_dims: Sequence[int], interp_order: int = 1) -> np.ndarray:
    """As pycaffe resizes with today's scikit-image, which smooths grey and colour images before shrinking them."""
    from scipy import ndimage

    image = np.asarray(im, float)
    zoom = np.append(np.divide(new_dims[:2], image.shape[:2]), 1)
    if image.shape[2] not in (1, 3):
        return np.asarray(ndimage.zoom(image, zoom, order=interp_order), np.float32)
    smooth = ndimage.gaussian_filter(image, ((1 / zoom - 1) / 2).clip(0), mode="mirror")
    resized = ndimage.zoom(smooth, zoom, order=interp_order, mode="mirror", grid_mode=True)
    return np.asarray(resized.clip(image.min(), image.max()), np.float32)


def oversample(images: Sequence[np.ndarray], crop_dims: Sequence[int]) -> np.ndarray:
    """Ten crops per image: the four corners and the centre, then their mirror images."""
    (height, width), crops = crop_dims, []
    for image in images:
        down, across = image.shape[0] - height, image.shape[1] - width
        corners = [(0, 0), (0, across), (down, 0), (down, across), (down // 2, across // 2)]
        five = [image[top : top + height, left : left + width] for top, left in corners]
        crops += five + [crop[:, ::-1] for crop in five]
    return np.array(crops, np.float32)


class Transformer:
    """Turns images into a net's inputs: resize, transpose, swap channels, raw scale, mean, input scale."""

    def __init__(self, inputs: dict[str, Sequence[int]]) -> None:
        self.inputs = inputs
        self.transpose: dict[str, Sequence[int]] = {}
        self.channel_swap: dict[str, Sequence[int]] = {}
        self.raw_scale: dict[str, float] = {}
        self.mean: dict[str, np.ndarray] = {}
        self.input_scale: dict[str, float] = {}

    def _item_shape(self, name: str) -> tuple[int, ...]:
        if name not in self.inputs:
            raise ValueError(f"'{name}' is not one of the inputs {list(self.inputs)}.")
        return tuple(self.inputs[name])[1:]

    def set_transpose(self, in_: str, order: Sequence[int]) -> None:
        if len(order) != len(self._item_shape(in_)):
            raise ValueError(f"The order needs one entry per axis of {show(self._item_shape(in_))}.")
        self.transpose[in_] = order

    def set_channel_swap(self, in_: str, order: Sequence[int]) -> None:
        if len(order) != self._item_shape(in_)[0]:
            raise ValueError(f"The order needs one entry per channel of {show(self._item_shape(in_))}.")
        self.channel_swap[in_] = order

    def set_raw_scale(self, in_: str, scale: float) -> None:
        self._item_shape(in_)
        self.raw_scale[in_] = scale

    def set_input_scale(self, in_: str, scale: float) -> None:
        self._item_shape(in_)
        self.input_scale[in_] = scale

    def set_mean(self, in_: str, mean: np.ndarray) -> None:
        """One value per channel, or an image, which is resized to the input if need be."""
        shape, mean = self._item_shape(in_), np.asarray(mean)
        mean = mean[:, None, None] if mean.ndim == 1 else mean[None] if mean.ndim == 2 else mean
        if mean.ndim != 3 or len(mean) != shape[0]:
            raise ValueError(f"A mean of {show(mean.shape)} does not fit inputs of {show(shape)}.")
        if mean.shape[1:] not in ((1, 1), shape[1:]):
            mean = resize_image(mean.transpose(1, 2, 0), shape[1:]).transpose(2, 0, 1)
        self.mean[in_] = mean

    def preprocess(self, in_: str, data: np.ndarray) -> np.ndarray:
        size, item = self._item_shape(in_)[1:], np.asarray(data, np.float32)
        if item.shape[:2] != size:
            item = resize_image(item, size)
        if in_ in self.transpose:
            item = item.transpose(self.transpose[in_])
        if in_ in self.channel_swap:
            item = item[list(self.channel_swap[in_])]
        centred = item * self.raw_scale.get(in_, 1) - self.mean.get(in_, 0)
        return np.asarray(centred * self.input_scale.get(in_, 1), np.float32)

    def deprocess(self, in_: str, data: np.ndarray) -> np.ndarray:
        """Undo `preprocess`, apart from the resizing."""
        rank = len(self._item_shape(in_))
        item = data.reshape(data.shape[-rank:]) / self.input_scale.get(in_, 1) + self.mean.get(in_, 0)
        item = (item / self.raw_scale.get(in_, 1)).astype(data.dtype)
        if in_ in self.channel_swap:
            item = item[np.argsort(self.channel_swap[in_])]
        return item.transpose(np.argsort(self.transpose[in_])) if in_ in self.transpose else item.squeeze()


__all__ = [
    "Transformer",
    "array_to_blobproto",
    "array_to_datum",
    "arraylist_to_blobprotovector_str",
    "blobproto_to_array",
    "blobprotovector_str_to_arraylist",
    "caffe_pb2",
    "datum_to_array",
    "load_image",
    "oversample",
    "resize_image",
]
