"""Layers that are a learned matrix or table."""

import math

import torch.nn.functional as F
from torch import Tensor

from caffe_nets.errors import require
from caffe_nets.layers.base import Layer, Precision, Shape, canonical_axis, register, show
from caffe_nets.layers.labels import Labels


@register()
class InnerProduct(Layer):
    precision = Precision.REDUCED

    def setup(self, shape: Shape) -> None:
        options = self.param.inner_product_param
        require(options.num_output, "needs a num_output above 0")
        self.axis = canonical_axis(options.axis, shape)
        self.inputs = math.prod(shape[self.axis :])
        matrix = (options.num_output, self.inputs)
        self.learn(matrix[::-1] if options.transpose else matrix, options.weight_filler)
        if options.bias_term:
            self.learn((options.num_output,), options.bias_filler)

    def shapes(self, shape: Shape) -> list[Shape]:
        fits = len(shape) > self.axis and math.prod(shape[self.axis :]) == self.inputs
        require(fits, f"its weights take {self.inputs} values per item, but the bottom is now {show(shape)}")
        return [(*shape[: self.axis], self.param.inner_product_param.num_output)]

    def forward(self, x: Tensor) -> Tensor:
        weight = self.weight(0, x)
        matrix = weight.T if self.param.inner_product_param.transpose else weight
        return F.linear(x.flatten(self.axis), matrix, self.bias(x))


@register()
class Embed(Layer):
    gradient_free = (0,)

    def setup(self, shape: Shape) -> None:
        options = self.param.embed_param
        require(options.num_output and options.input_dim, "needs a num_output and an input_dim above 0")
        self.learn((options.input_dim, options.num_output), options.weight_filler)
        if options.bias_term:
            self.learn((options.num_output,), options.bias_filler)

    def shapes(self, shape: Shape) -> list[Shape]:
        return [(*shape, self.param.embed_param.num_output)]

    def forward(self, x: Tensor) -> Tensor:
        labels = Labels.of(x, self.param.embed_param.input_dim)
        rows = labels.checked(F.embedding(labels.index, self.weight(0)))
        return rows if (bias := self.bias()) is None else rows + bias


@register()
class Parameter(Layer):
    bottom_count = (0, 0)

    def setup(self) -> None:
        self.learn(self.param.parameter_param.shape.dim)

    def shapes(self) -> list[Shape]:
        return [self.blobs[0].shape]

    def forward(self) -> Tensor:
        return self.weight(0).clone()
