"""caffe.Classifier."""

from collections.abc import Sequence

import numpy as np

from caffe import io
from caffe.pycaffe import Net
from caffe_nets.files import PathLike
from caffe_nets.proto import pb


class Classifier(Net):
    """A deploy net that scales images to `image_dims`, crops them to its input, and preprocesses them."""

    def __init__(
        self,
        model_file: PathLike,
        pretrained_file: PathLike,
        image_dims: Sequence[int] | None = None,
        mean: np.ndarray | None = None,
        input_scale: float | None = None,
        raw_scale: float | None = None,
        channel_swap: Sequence[int] | None = None,
    ) -> None:
        super().__init__(model_file, pb.TEST, weights=pretrained_file)
        name = self.inputs[0]
        self.crop_dims = np.array(self.blobs[name].shape[2:])
        self.image_dims = self.crop_dims if image_dims is None else image_dims
        self.transformer = io.Transformer({name: self.blobs[name].shape})
        self.transformer.set_transpose(name, (2, 0, 1))
        settings = {"mean": mean, "input_scale": input_scale, "raw_scale": raw_scale, "channel_swap": channel_swap}
        for setting, value in settings.items():
            if value is not None:
                getattr(self.transformer, f"set_{setting}")(name, value)

    def predict(self, inputs: Sequence[np.ndarray], oversample: bool = True) -> np.ndarray:
        """Images x classes: the mean over ten crops, or without `oversample` the centre crop's."""
        name, centre = self.inputs[0], 4
        crops = []
        for image in inputs:
            ten = io.oversample([io.resize_image(image, list(self.image_dims))], self.crop_dims.tolist())
            crops += [self.transformer.preprocess(name, crop) for crop in (ten if oversample else [ten[centre]])]
        scores = self.forward_all(None, **{name: np.array(crops)})[self.outputs[0]]
        return scores.reshape(len(inputs), 10, -1).mean(1) if oversample else scores
