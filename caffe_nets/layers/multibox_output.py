"""Between DetectionData's padded rows and SSD's layers."""

import torch
from torch import Tensor

from caffe_nets.layers.base import Layer, Precision, Shape, image_shape, register
from caffe_nets.layers.box_coding import decode, split_priors
from caffe_nets.layers.cell_assignment import check_labels
from caffe_nets.layers.decoding import Decoder
from caffe_nets.layers.detection_data import Column
from caffe_nets.layers.ssd import prior_count


@register()
class MultiBoxLabels(Layer):
    """Bottoms: DetectionData's labels and images. The top is AnnotatedData's labels, padded with image -1.

    Classes move up by one, since SSD's 0 is the background.
    """

    bottom_count = (2, 2)
    gradient_free = (0, 1)
    precision = Precision.ANY

    def shapes(self, labels: Shape, images: Shape) -> list[Shape]:
        check_labels(labels, image_shape(images)[0])
        return [(1, 1, labels[0] * labels[1], 8)]

    def forward(self, labels: Tensor, images: Tensor) -> Tensor:
        label = labels[..., Column.CLASS]
        image = torch.where(label >= 0, torch.arange(len(labels), device=labels.device)[:, None], -1.0)
        corners = [labels[..., Column.BOX + k] / images.shape[3 - k % 2] for k in range(4)]
        rows = [image, label + 1, torch.zeros_like(label), *corners, labels[..., Column.DIFFICULT]]
        return torch.stack(rows, -1).view(1, 1, -1, 8)


@register()
class MultiBoxOutput(Decoder):
    """Bottoms: loc, conf as logits, priors and the images. multibox_loss_param says how they were trained."""

    bottom_count = (4, 4)

    def check(self, *bottoms: Shape) -> int:
        options = self.param.multibox_loss_param
        columns = options.num_classes - options.background_column_absent
        self.priors = prior_count(bottoms[0], bottoms[1], bottoms[2], columns, share_location=True)
        return 0

    def candidates(self, *bottoms: Tensor) -> tuple[Tensor, Tensor]:
        (loc, conf, prior_blob, images), options = bottoms, self.param.multibox_loss_param
        logits = conf.reshape(len(conf), self.priors, -1)
        scores = logits.softmax(2) if options.conf_loss_type == options.SOFTMAX else logits.sigmoid()
        priors, variances = split_priors(prior_blob, options.encode_variance_in_target)
        boxes = decode(loc.reshape(len(loc), -1, 4), priors, variances, options.code_type)
        pixels = boxes * boxes.new_tensor(images.shape[:1:-1] * 2)
        return scores[..., 1 - options.background_column_absent :].mT, pixels.mT
