"""Recurrent layers that are given one whole sequence per call, and LSTM without recurrence."""

from typing import Any

import torch
from torch import Tensor

from caffe_nets.export.flow import Flow, weights_of
from caffe_nets.export.stock import Rewrite, pieces
from caffe_nets.layers.base import Shape
from caffe_nets.layers.recurrent import Recurrent
from caffe_nets.netspec import L, P, Top


def _one_sequence(shape: Shape) -> Tensor:
    return torch.arange(shape[0]).clamp(max=1).float()[:, None].expand(shape)


def _behind_reshapes(writers: dict[str, Any], name: str) -> str:
    while writers[name].type == "Reshape":
        name = writers[name].param.bottom[0]
    return name


def marker_inputs(flow: Flow) -> dict[str, Tensor]:
    """The inputs that say where sequences start, with the values for one that starts at the first step."""
    writers, markers = flow.writers(), {}
    for keep in (layer.param.bottom[1] for layer in flow.layers if isinstance(layer, Recurrent)):
        if writers[name := _behind_reshapes(writers, keep)].type == "Input":
            markers[name] = _one_sequence(flow.shapes[keep]).reshape(flow.shapes[name])
    return markers


def require_whole_sequences(flow: Flow) -> None:
    writers, known, markers = flow.writers(), flow.constants(from_shapes=True), marker_inputs(flow)
    for layer in (layer for layer in flow.layers if isinstance(layer, Recurrent)):
        keep = layer.param.bottom[1]
        if layer.exposed or layer.has_static:
            raise flow.refusal(layer, "expose_hidden and a static bottom can only stay as they are, with --to caffe")
        constant = keep in known and torch.equal(known[keep], _one_sequence(flow.shapes[keep]))
        if not constant and _behind_reshapes(writers, keep) not in markers:
            raise flow.refusal(layer, f"'{keep}' must be an input, or 0 at the first step and 1 after it")


def unroll(flow: Flow) -> int:
    """Each LSTM becomes InnerProduct, Sigmoid, TanH and Eltwise layers for every step. Returns how many did."""
    require_whole_sequences(flow)
    found = [layer for layer in flow.layers if layer.type == "LSTM"]
    for layer in found:
        _unrolled(rewrite := Rewrite(flow, layer))
        rewrite.apply()
    flow.prune()
    return len(found)


def _unrolled(r: Rewrite) -> None:
    (weight, bias, recurrence), size = weights_of(r.layer), r.layer.size

    def product(name: str, *factors: Top) -> Top:
        return r.add(name, L.Eltwise(*factors, operation=P.Eltwise.PROD))

    every = r.add("inputs", L.InnerProduct(r.bottoms[0], num_output=4 * size, axis=2), weight, bias)
    hidden: list[Top] = []
    cells: list[Top] = []
    for step, gates in enumerate(pieces(r, "input", every, r.shape[0], 0)):
        if hidden:
            memory = L.InnerProduct(hidden[-1], num_output=4 * size, axis=2, bias_term=False)
            gates = r.add(f"{step}_gates", L.Eltwise(gates, r.add(f"{step}_memory", memory, recurrence)))
        *switches, candidate = pieces(r, f"{step}_gate", gates, 4, 2)
        admit, forget, emit = (r.add(f"{step}_open{k}", L.Sigmoid(x)) for k, x in enumerate(switches))
        cell = product(f"{step}_new", admit, r.add(f"{step}_candidate", L.TanH(candidate)))
        if cells:
            cell = r.add(f"{step}_cell", L.Eltwise(cell, product(f"{step}_kept", forget, cells[-1])))
        else:  # nothing is forgotten, but a top that no layer reads would be an output
            zero = r.add("0_kept", L.Power(forget, scale=0))
            cell = r.add("0_cell", L.Eltwise(cell, zero))
        cells.append(cell)
        hidden.append(product(f"{step}_hidden", emit, r.add(f"{step}_squashed", L.TanH(cell))))
    r.add("steps", L.Concat(*hidden, axis=0))
