"""Random uses of each Caffe 1.0 layer that computes, for comparing with BVLC Caffe."""

from dataclasses import dataclass, field

import numpy as np

from caffe_nets.netspec import L, NetSpec

CASES = {}


@dataclass
class Case:
    learned: list  # bottoms that get a gradient
    fixed: list = field(default_factory=list)  # the bottoms after them, which do not
    options: dict = field(default_factory=dict)
    tops: int = 1
    phase: int | None = None  # by default, either
    also_learned: tuple = ()  # positions of bottoms that are in `fixed` only for their order

    def net(self, layer_type):
        """The net, and the values of its bottoms by name."""
        net, arrays, bottoms = NetSpec(), {}, []
        for index, array in enumerate([*self.learned, *self.fixed]):
            name, learned = f"bottom{index}", index < len(self.learned) or index in self.also_learned
            net[name], arrays[name] = (L.Parameter if learned else L.Input)(shape={"dim": array.shape}), array
            # An identity between, since layers that share their bottom's memory cut it off from a Parameter.
            bottoms.append(L.Power(net[name]) if learned else net[name])
        weights = {"loss_weight": [1] * self.tops} if self.learned and not layer_type.endswith("Loss") else {}
        made = getattr(L, layer_type)(*bottoms, ntop=self.tops, name="layer", **weights, **self.options)
        net.update({f"top{index}": top for index, top in enumerate(made if self.tops > 1 else [made])})
        return net.to_proto(), arrays


class Draw:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def int(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def ints(self, count, low, high):
        return [self.int(low, high) for _ in range(count)]

    def float(self, low, high):
        return float(self.rng.uniform(low, high))

    def flag(self):
        return bool(self.int(0, 1))

    def pick(self, *choices):
        return choices[self.int(0, len(choices) - 1)]

    def shape(self, rank=None):
        return self.ints(self.int(2, 4) if rank is None else rank, 2, 5)

    def axis(self, shape):
        return self.int(-len(shape), len(shape) - 1)

    def values(self, shape=None, low=-2, high=2):
        return self.rng.uniform(low, high, self.shape() if shape is None else shape)

    def tied(self, shape=None):
        return self.values(shape).round()

    def labels(self, shape, classes):
        return self.rng.integers(0, classes, shape)

    def some(self, **options):
        return {name: value for name, value in options.items() if self.flag()}


def case(*types):
    return lambda function: CASES.update(dict.fromkeys(types, function))


def sliding(d):
    rank = d.pick(1, 2, 2, 2, 3)
    options = {"kernel_size": d.ints(d.pick(1, rank), 1, 3)}
    options |= d.some(stride=d.ints(d.pick(1, rank), 1, 3), pad=d.ints(d.pick(1, rank), 0, 1), dilation=d.int(1, 2))
    if rank == 2 and d.flag():
        options = {f"{name}_{side}": d.int(1, 2) for name in ("kernel", "stride") for side in "hw"} | {"pad_w": 1}
    return options, d.ints(rank, 5, 8)


@case("Convolution", "Deconvolution")
def _(d):
    options, size = sliding(d)
    groups, leading, count = d.int(1, 3), d.ints(d.pick(1, 1, 2), 1, 2), d.pick(1, 1, 2)
    if d.int(0, 4) == 0:  # the upsampling of generated nets
        options, size = {"kernel_size": 2, "stride": 2}, [4, 6]
    per_group = 1 if "pad" not in options and d.flag() else 2
    options |= {"group": groups, "num_output": groups * per_group, "bias_term": d.flag(), "axis": len(leading)}
    bottoms = [d.values([*leading, groups * per_group, *size]) for _ in range(count)]
    return Case(bottoms, options={"convolution_param": options}, tops=count)


@case("Im2col")
def _(d):
    options, size = sliding(d)
    return Case([d.values([2, 3, *size])], options={"convolution_param": options})


@case("InnerProduct")
def _(d):
    x = d.values()
    return Case(
        [x], options={"num_output": d.int(1, 5), "axis": d.axis(x.shape), "bias_term": d.flag(), "transpose": d.flag()}
    )


@case("Embed")
def _(d):
    options = {"num_output": 3, "input_dim": 6, "bias_term": d.flag(), "loss_weight": 1}
    return Case([], [d.labels(d.shape(), 6)], options)


@case("Pooling")
def _(d):
    method, (height, width) = d.pick("MAX", "AVE"), d.ints(2, 1, 4)
    options = {"kernel_h": height, "kernel_w": width, "pad_h": d.int(0, height - 1), "pad_w": d.int(0, width - 1)}
    options |= {"stride_h": d.int(1, height), "stride_w": d.int(1, width)}
    options = d.pick(
        options,
        options,
        {"kernel_size": 3, "stride": 2},
        {"kernel_size": 3, "stride": 2, "pad": 1},
        {"global_pooling": True},
    )
    x = d.pick(d.tied, d.values)([2, 2, *d.ints(2, 4, 9)])
    return Case(
        [x], options=options | {"pool": {"MAX": 0, "AVE": 1}[method]}, tops=d.int(1, 2) if method == "MAX" else 1
    )


@case("SPP")
def _(d):
    return Case([d.values([2, 2, *d.ints(2, 10, 15)])], options={"pyramid_height": d.int(1, 3), "pool": d.int(0, 1)})


@case("BatchNorm")
def _(d):
    options = d.some(use_global_stats=d.flag(), moving_average_fraction=0.8, eps=0.01)
    return Case([d.values([d.int(3, 5), *d.shape(d.int(1, 3))]) + 3], options=options)


@case("LRN")
def _(d):
    options = d.some(local_size=d.pick(1, 3, 7), alpha=0.3, beta=0.6, k=2, norm_region=1)
    return Case([d.values([2, d.int(1, 8), 7, 8])], options=options)


@case("MVN")
def _(d):
    return Case([d.values(d.shape(4))], options={"normalize_variance": d.flag(), "across_channels": d.flag()})


@case("Softmax")
def _(d):
    x = d.values()
    return Case([x], options={"axis": d.axis(x.shape)})


@case("AbsVal", "BNLL", "Sigmoid", "TanH")
def _(d):
    return Case([d.pick(d.tied, d.values)() * d.pick(1, 20)])


@case("ReLU")
def _(d):
    return Case([d.tied()], options=d.some(negative_slope=d.float(-1, 1)))


@case("PReLU")
def _(d):
    return Case([d.tied()], options={"channel_shared": d.flag()})


@case("ELU")
def _(d):
    return Case([d.values()], options=d.some(alpha=0.4))


@case("Exp", "Log", "Power")
def _(d):
    return Case([d.values(None, 0.5, 2)], options=d.some(scale=d.float(0.5, 2), shift=d.float(0, 1)))


def with_options(layer_type, **more):
    plain = CASES[layer_type]

    def extended(d):
        made = plain(d)
        made.options |= d.some(**{name: d.pick(*choices) for name, choices in more.items()})
        return made

    CASES[layer_type] = extended


with_options("Exp", base=(2, 0.5))
with_options("Log", base=(2, 10))
with_options("Power", power=(2, -1, 0.5, 0))


@case("Threshold")
def _(d):
    return Case([], [d.tied()], d.some(threshold=1))


@case("Dropout")
def _(d):
    return Case([d.values()], options={"dropout_ratio": 0.3}, phase=1)  # training is random; see test_random_layers


@case("Eltwise")
def _(d):
    shape, count, operation = d.shape(), d.int(2, 4), d.int(0, 2)
    options = {"operation": operation} | (d.some(coeff=list(d.values([count]))) if operation == 1 else {})
    return Case([d.tied(shape) for _ in range(count)], options=options)


def broadcasting(d, **options):
    x = d.values()
    axis = d.axis(x.shape)
    count = d.int(0, x.ndim - axis % x.ndim)
    if count and d.flag():
        return Case([x, d.values(x.shape[axis:][:count])], options={"axis": axis, **options})
    return Case([x], options={"axis": axis, "num_axes": d.pick(count, -1), **options})


CASES["Bias"] = broadcasting
CASES["Scale"] = lambda d: broadcasting(d, bias_term=d.flag())


@case("Reduction")
def _(d):
    x = d.values()
    return Case([x], options={"operation": d.int(1, 4), "axis": d.axis(x.shape), "coeff": d.pick(1, -0.5)})


@case("ArgMax")
def _(d):
    x = d.tied()
    return Case([], [x], {"top_k": d.int(1, 2), "out_max_val": d.flag()} | d.some(axis=d.axis(x.shape)))


@case("Split")
def _(d):
    return Case([d.values()], tops=d.int(1, 3))


@case("Silence")
def _(d):
    return Case([d.values(), d.values()], tops=0)


@case("Reshape")
def _(d):
    choices = [
        ([0, -1], 0, -1),
        ([-1, 0, 2], 0, -1),
        ([2, 2], 1, 1),
        ([1], -1, 0),
        ([0, -1, 3], -3, -1),
        ([1, 1], 1, 0),
    ]
    dims, axis, count = d.pick(*choices)
    return Case([d.values([2, 4, 6])], options={"shape": {"dim": dims}, "axis": axis, "num_axes": count})


@case("Flatten")
def _(d):
    return Case([d.values(d.shape(4))], options=d.some(axis=d.pick(0, 2, -3), end_axis=d.pick(2, -2)))


@case("Concat")
def _(d):
    shape = d.shape()
    axis = d.axis(shape)
    parts = [d.values(shape).repeat(d.int(1, 2), axis) for _ in range(d.int(1, 3))]
    return Case(parts, options={d.pick("axis", "concat_dim") if axis >= 0 else "axis": axis})


@case("Slice")
def _(d):
    options = d.pick({}, {"axis": -1}, {"slice_dim": 0}) | d.some(slice_point=[1, d.int(2, 5)])
    return Case([d.values([6, 6, 9])], options=options, tops=3)


@case("Crop")
def _(d):
    axis = d.int(0, 3)
    options = {"axis": axis} | d.some(offset=d.ints(d.pick(1, 4 - axis), 0, 2))
    return Case([d.values([6, 6, 6, 6])], [d.values(d.ints(4, 1, 4))], options)


@case("Tile")
def _(d):
    x = d.values()
    return Case([x], options={"axis": d.axis(x.shape), "tiles": d.int(1, 3)})


@case("BatchReindex")
def _(d):
    x = d.values()
    return Case([x], [d.labels(d.int(1, 7), len(x))])


@case("Filter")
def _(d):
    # All are kept, because Caffe loses a loss_weight when its top changes size; see test_other_layers.
    return Case([d.values([4, *d.shape(2)]), d.values([4, 3])], [d.labels([4, 1], 2) + 1], tops=2)


def recurrent(d, states):
    steps, count, size, exposed = d.int(1, 5), d.int(1, 3), d.int(1, 4), d.flag()
    static = d.flag()
    fixed = [d.labels([steps, count], 4).clip(0, 1), *[d.values([count, 2, 2])] * static]
    fixed += [d.values([1, count, size]) for _ in range(states * exposed)]
    fixed[0][1:] |= d.flag()  # half of the cases have no sequence that starts midway
    options = {"recurrent_param": {"num_output": size, "expose_hidden": exposed}}
    return Case(
        [d.values([steps, count, *d.shape(d.int(1, 2))])],
        fixed,
        options,
        1 + states * exposed,
        also_learned=(2,) * static,
    )


CASES["LSTM"] = lambda d: recurrent(d, states=2)
CASES["RNN"] = lambda d: recurrent(d, states=1)


@case("LSTMUnit")
def _(d):
    return Case([d.values([1, 3, 2]), d.values([1, 3, 8])], [d.labels([1, 3], 2)], tops=2)


def normalisation(d):
    return {"loss_param": d.some(ignore_label=1, normalization=d.int(0, 3), normalize=d.flag())}


def scores_and_labels(d, make):
    scores = make()
    axis = d.int(1, scores.ndim - 1) - d.pick(0, scores.ndim)
    return scores, d.labels(np.delete(scores.shape, axis), scores.shape[axis]), axis


@case("SoftmaxWithLoss")
def _(d):
    scores, labels, axis = scores_and_labels(d, d.values)
    return Case([scores * d.pick(1, 60)], [labels], normalisation(d) | {"softmax_param": {"axis": axis}})


@case("InfogainLoss")
def _(d):
    scores, labels, axis = scores_and_labels(d, d.values)
    return Case(
        [scores],
        [labels, d.values([scores.shape[axis]] * 2, 0, 1)],
        {"axis": axis, "loss_param": d.some(ignore_label=1, normalization=d.int(0, 3))},
    )


@case("Accuracy")
def _(d):
    scores, labels, axis = scores_and_labels(d, d.tied)
    labels.flat[0] = 0
    return Case([], [scores, labels], {"axis": axis, "top_k": d.int(1, 2)} | d.some(ignore_label=1), d.int(1, 2))


@case("MultinomialLogisticLoss")
def _(d):
    return Case([d.values([4, 3, 1, 1], 0.01, 1)], [d.labels([4, 1, 1, 1], 3)])


@case("HingeLoss")
def _(d):
    x = d.values()
    return Case([x], [d.labels(len(x), x[0].size)], {"norm": d.int(1, 2)})


@case("SigmoidCrossEntropyLoss")
def _(d):
    x = d.values() * d.pick(1, 50)
    return Case([x], [d.pick(d.labels(x.shape, 2), d.values(x.shape, 0, 1))], normalisation(d))


@case("EuclideanLoss")
def _(d):
    x = d.values()
    return Case([x, d.values([len(x), x[0].size])])


@case("ContrastiveLoss")
def _(d):
    options = {"margin": d.float(1, 4), "legacy_version": d.flag()}
    return Case([d.values([6, 3]), d.values([6, 3])], [d.labels(6, 2)], options)


@case("Parameter")
def _(d):
    return Case([], options={"shape": {"dim": d.shape()}, "loss_weight": 1})


@case("Input")
def _(d):
    return Case([], options={"shape": [{"dim": d.shape()} for _ in range(d.int(1, 2))]}, tops=2)


@case("DummyData")
def _(d):
    shape = d.pick({"shape": {"dim": d.shape()}}, {"num": [1, 2], "channels": 2, "height": 3, "width": [1, 4]})
    return Case([], options=shape | d.some(data_filler=[{"value": 2}, {"value": -1}][: d.int(1, 2)]), tops=2)
