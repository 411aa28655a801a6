"""A trained net, fed with images in place of its data layer."""

from collections.abc import Sequence

import numpy as np
import torch

from caffe_nets.data.dataset import Entry
from caffe_nets.data.images import read_image
from caffe_nets.data.preprocessing import validate_intensity_range
from caffe_nets.data.sample import Sample
from caffe_nets.engine.net import Net
from caffe_nets.engine.plan import Plan
from caffe_nets.engine.runtime import best_device
from caffe_nets.engine.wiring import fed_with_images
from caffe_nets.errors import UserError
from caffe_nets.files import PathLike
from caffe_nets.layers.base import to_numpy
from caffe_nets.layers.loaded import normalise
from caffe_nets.proto import pb


class Model:
    """All of a net that follows from the first top of its first layer, which images replace."""

    def __init__(
        self, net: pb.NetParameter, origin: PathLike, weights: PathLike, shape: Sequence[int], outputs: Sequence[str]
    ) -> None:
        """`shape` is that of one batch. Later ones may differ from it as far as the layers allow."""
        self.input, self.outputs, self.transform = net.layer[0].top[0], outputs, net.layer[0].transform_param
        self.intensity_range = validate_intensity_range(self.transform.intensity_range)
        fed = fed_with_images(net, shape)
        available = {name for layer in fed.layer for name in layer.top}
        if absent := [name for name in outputs if name not in available]:
            raise UserError(f"{origin} has no blob '{absent[0]}' that follows from the image alone.")
        self.net = Net(fed, str(origin), best_device())
        if missing := self.net.copy_from(weights):
            raise UserError(f"{weights} has no weights for layer '{missing[0]}' of {origin}.")
        self.plan = Plan(self.net.graph, keep=outputs, constant_weights=True)

    def read_image(self, path: PathLike) -> np.ndarray:
        """Decode `path` to 8-bit BGR with the net's intensity range."""
        return read_image(path, intensity_range=self.intensity_range)

    def load_sample(self, entry: Entry) -> Sample:
        return entry.load(self.intensity_range)

    def __call__(self, images: Sequence[np.ndarray]) -> list[np.ndarray]:
        """The outputs for BGR images of one size, normalised as the first layer's transform_param says."""
        self.net.blobs[self.input].write(normalise(images, self.transform, self.net.context.device))
        with torch.no_grad():
            blobs = self.net.run_plan(self.plan).blobs
        return [to_numpy(blobs[name]) for name in self.outputs]
