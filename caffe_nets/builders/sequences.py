"""Recurrent blocks of Caffe 1.0 layers. Sequences are steps x batch x features."""

from typing import Any

from caffe_nets.netspec import L, NetSpec, Top


def sequence_starts(net: NetSpec, name: str, sequence: Top) -> Top:
    """An LSTM's second bottom, 0 at the first step and 1 after it, for any number of steps and any batch."""
    net[f"{name}_sums"] = L.Reduction(sequence, axis=2, propagate_down=[False])
    net[f"{name}_first"], net[f"{name}_rest"] = L.Slice(net[f"{name}_sums"], ntop=2, axis=0, slice_point=1)
    net[f"{name}_zeros"] = L.Power(net[f"{name}_first"], scale=0)
    net[f"{name}_ones"] = L.Power(net[f"{name}_rest"], scale=0, shift=1)
    net[name] = top = L.Concat(net[f"{name}_zeros"], net[f"{name}_ones"], axis=0)
    return top


def lstm(net: NetSpec, name: str, sequence: Top, starts: Top, width: int) -> Top:
    filler: dict[str, Any] = {"type": "xavier"}
    net[name] = top = L.LSTM(sequence, starts, num_output=width, weight_filler=filler)
    return top


def bidirectional_lstm(net: NetSpec, name: str, sequence: Top, width: int, steps: int | None) -> Top:
    """The outputs of both directions, joined. Given the number of steps, it is made of stock layers."""
    starts = sequence_starts(net, f"{name}_starts", sequence)
    forward = lstm(net, f"{name}_forward", sequence, starts, width)
    backward = lstm(net, f"{name}_backward", _reversed(net, f"{name}_reversed", sequence, steps), starts, width)
    net[name] = top = L.Concat(forward, _reversed(net, f"{name}_restored", backward, steps), axis=2)
    return top


def rows_as_sequences(net: NetSpec, name: str, bottom: Top, channels: int, columns: int | None) -> Top:
    """From N x C x H x W to W x (N H) x C. Given W, it is made of stock layers, which leave N and H free."""
    if columns is None:
        net[f"{name}_turned"] = x = L.Permute(bottom, order=[3, 0, 2, 1])
        net[name] = L.Reshape(x, shape={"dim": [0, -1, channels]})
        return net[name]
    x = bottom
    for stage, factor in enumerate(_factors(channels)):
        x = _regrouped(net, f"{name}_inward{stage}", x, [0, 0, -1, 1], factor, source=1, target=3)
    x = _regrouped(net, f"{name}_columns", x, [1, -1, columns, channels], columns, source=2, target=0)
    net[name] = top = L.Reshape(x, shape={"dim": [columns, -1, channels]})
    return top


def sequences_as_rows(net: NetSpec, name: str, sequence: Top, channels: int, columns: int | None) -> Top:
    """Back to 1 x C x (N H) x W. No layer can part N from H while both are free, so a batch's maps stay stacked."""
    if columns is None:
        net[f"{name}_rows"] = x = L.Reshape(sequence, shape={"dim": [0, 1, -1, channels]})
        net[name] = L.Permute(x, order=[1, 3, 2, 0])
        return net[name]
    x = _regrouped(net, f"{name}_columns", sequence, [columns, 1, -1, channels], columns, source=0, target=3)
    for stage, factor in enumerate(_factors(channels)):
        x = _regrouped(net, f"{name}_outward{stage}", x, [0, 0, -1, factor], factor, source=3, target=1)
    net[name] = top = L.Reshape(x, shape={"dim": [0, 0, -1, columns]})
    return top


def _reversed(net: NetSpec, name: str, sequence: Top, steps: int | None) -> Top:
    if steps is None:
        net[name] = L.Reverse(sequence, axis=0)
    else:
        net[name] = L.Concat(*_sliced(net, name, sequence, steps, axis=0)[::-1], axis=0)
    return net[name]


def _regrouped(net: NetSpec, name: str, bottom: Top, shape: list[int], count: int, source: int, target: int) -> Top:
    """Reshaped, cut into `count` parts along one axis, and joined along another."""
    net[f"{name}_shaped"] = x = L.Reshape(bottom, shape={"dim": shape})
    net[name] = top = L.Concat(*_sliced(net, name, x, count, source), axis=target)
    return top


def _sliced(net: NetSpec, name: str, bottom: Top, count: int, axis: int) -> tuple[Top, ...]:
    parts: tuple[Top, ...] = L.Slice(bottom, ntop=count, axis=axis)
    net.update({f"{name}_{number}": part for number, part in enumerate(parts)})
    return parts


def _factors(number: int) -> list[int]:
    """Of at most 8 where it has them, so that 512 channels move in three slices of 8 and not one of 512."""
    if number == 1:
        return []
    factor = next(k for k in (*range(8, 1, -1), *range(9, number + 1)) if number % k == 0)
    return [factor, *_factors(number // factor)]
