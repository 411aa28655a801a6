"""The inputs on which an export is checked."""

import contextlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from caffe_nets.augment.resample import Size
from caffe_nets.data.images import read_image
from caffe_nets.data.preprocessing import Preprocessing
from caffe_nets.engine.node import new_node
from caffe_nets.errors import UserError
from caffe_nets.export.caffe_files import Arrays
from caffe_nets.export.fitting import fitting
from caffe_nets.export.flow import Flow
from caffe_nets.export.folding import per_channel
from caffe_nets.export.sequences import marker_inputs
from caffe_nets.export.source import Source
from caffe_nets.layers.base import Context, Shape, to_numpy

_UNKNOWN = Preprocessing(1 / 128, (128,))  # keeps most nets' values in their usual range


@dataclass(frozen=True)
class Sample:
    given: Arrays  # to the source
    fed: Arrays  # to the export
    picture: np.ndarray | None  # BGR, with the images of a batch one below another


def takes_images(shape: Shape) -> bool:
    return len(shape) == 4 and shape[1] in (1, 3)


def _drawn(rng: np.random.Generator, size: Size) -> np.ndarray:
    """Clouds with detail at every scale, and some shapes with sharp edges."""
    clouds = sum(cv2.resize(rng.normal(0, 24, (side, side, 3)), size) for side in (2, 4, 8, 16, 32, 64))
    image = np.clip(clouds + rng.uniform(90, 160), 0, 255).astype(np.uint8)
    for _ in range(6):
        centre, axes = rng.integers(0, size).tolist(), (rng.uniform(0.03, 0.2, 2) * min(size) + 1).astype(int).tolist()
        cv2.ellipse(image, centre, axes, rng.uniform(0, 180), 0, 360, rng.uniform(0, 255, 3).tolist(), -1)
    return image


def _validation_images(source: Source, count: int) -> list[np.ndarray]:
    """The first item of the test net's data, which for a clip is its frames one below another."""
    assert source.data
    with contextlib.chdir(source.root):
        node: Any = new_node(source.data, Context(), 0, source.origin)
        node.layer.setup()
    return np.array_split(node.layer.first[0], count)


def samples(source: Source, flow: Flow, photo: Path | None, raw_order: str | None) -> tuple[list[Sample], str]:
    """Two, and what the first one shows. `raw_order` is that of the export's pixels, if it normalises them itself."""
    rng, shape = np.random.default_rng(0), flow.shapes[flow.inputs[0]]
    if not takes_images(shape):
        if photo:
            raise UserError(
                f"--image is for a net whose first input is a grey or colour image, unlike {source.origin}."
            )
        values = [_other_inputs(flow, rng) for _ in range(2)]
        return [Sample(arrays, arrays, None) for arrays in values], "random values"
    size = shape[3], shape[2]
    fit = fitting(source.data, size).apply
    batches, shown = [[_drawn(rng, size) for _ in range(shape[0])] for _ in range(2)], "a drawn picture"
    if photo:
        image = read_image(photo, intensity_range=(source.preprocessing or _UNKNOWN).intensity_range)
        batches[0], shown = [fit(image)] * shape[0], photo.name
    elif source.data and source.heads is not None:
        with contextlib.suppress(UserError):  # the data need not be where a net is exported
            framed = _validation_images(source, shape[0])
            batches[0], shown = [x if x.shape[1::-1] == size else fit(x) for x in framed], "the first validation image"
    preprocessing, result = source.preprocessing or _UNKNOWN, []
    for images in batches:
        if shape[1] == 1:
            images = [cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)[..., None] for image in images]
        bgr = np.stack(images).transpose(0, 3, 1, 2).astype(np.float32)
        mean = np.array(per_channel(preprocessing, shape[1]))[:, None, None]
        normalised = (bgr[:, :: -1 if preprocessing.rgb else 1] - mean) * preprocessing.scale
        others, name = _other_inputs(flow, rng), flow.inputs[0]
        pixels = normalised if raw_order is None else bgr[:, :: -1 if raw_order == "rgb" else 1]
        given, fed = (others | {name: np.array(x, np.float32, order="C")} for x in (normalised, pixels))
        result.append(Sample(given, fed, np.vstack(images)))
    return result, shown


def _other_inputs(flow: Flow, rng: np.random.Generator) -> Arrays:
    arrays: Arrays = {name: rng.uniform(0.1, 1, flow.shapes[name]) for name in flow.inputs}
    for layer in flow.layers:
        if layer.type == "Embed" and (name := layer.param.bottom[0]) in arrays:
            arrays[name] = rng.integers(layer.param.embed_param.input_dim, size=flow.shapes[name])
    arrays |= {name: to_numpy(values) for name, values in marker_inputs(flow).items()}
    return {name: np.array(array, np.float32, order="C") for name, array in arrays.items()}
