"""Looking inside a net whose training goes wrong."""

from collections.abc import Iterator

import numpy as np

from caffe_nets.engine.net import Net
from caffe_nets.layers.blob import Blob
from caffe_nets.layers.weights import Weight


def first_blob_not_finite(net: Net) -> str | None:
    return next((name for name, blob in net.blobs.items() if not np.isfinite(blob.data).all()), None)


def magnitudes(net: Net) -> Iterator[str]:
    """The lines of `debug_info`: the mean absolute data and diff of every blob."""

    def mean(values: np.ndarray) -> str:
        return f"{np.abs(values).sum() / max(values.size, 1):g}"

    def line(layer: str, title: str, blob: Blob | Weight) -> str:
        return f"Layer {layer}, {title} data: {mean(blob.data)}; diff: {mean(blob.diff)}"

    for layer in net.graph.layers:
        yield from (line(layer.name, f"top blob {name}", net.blobs[name]) for name in layer.param.top)
        yield from (line(layer.name, f"param blob {index}", blob) for index, blob in enumerate(layer.blobs))
