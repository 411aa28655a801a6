"""LSTM and RNN. Sequences are T x N x ..., and a second bottom is 0 where one starts."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from caffe_nets.errors import require
from caffe_nets.layers.base import Layer, Shape, at_hand, register, show

State = list[Tensor]


def _lstm_unit(cell: Tensor, gates: Tensor, keep: Tensor) -> tuple[Tensor, Tensor]:
    """The next cell and output. Caffe's gates are in the order input, forget, output, candidate."""
    size = cell.shape[-1]
    admit, forget, emit = gates[..., : 3 * size].sigmoid().chunk(3, -1)
    cell = keep * forget * cell + admit * gates[..., 3 * size :].tanh()
    return cell, emit * cell.tanh()


class Recurrent(Layer):
    bottom_count, top_count = (2, 5), (1, 3)
    gradient_free = (1,)
    stateful = True
    gates: int  # rows of the weights per output
    states: int

    def setup(self, x: Shape, *others: Shape) -> None:
        options = self.param.recurrent_param
        self.size = options.num_output
        self.exposed = self.states if options.expose_hidden else 0
        require(self.size, "needs a num_output above 0")
        require(len(others) - self.exposed in (1, 2), f"needs {2 + self.exposed} bottoms, or one more if static")
        require(len(self.param.top) == 1 + self.exposed, f"needs {1 + self.exposed} tops")
        self.has_static = len(others) - self.exposed == 2
        rows = self.gates * self.size
        self.learn((rows, math.prod(x[2:])), options.weight_filler)
        self.learn((rows,), options.bias_filler)
        if self.has_static:
            self.learn((rows, math.prod(others[1][1:])), options.weight_filler)
        self.learn((rows, self.size), options.weight_filler)

    def shapes(self, x: Shape, keep: Shape, *others: Shape) -> list[Shape]:
        require(len(x) >= 2 and keep == x[:2], f"needs T x N x ... and T x N, not {show(x)} and {show(keep)}")
        require(math.prod(x[2:]) == self.blobs[0].shape[1], f"its weights do not fit {show(x)}")
        require(not self.has_static or others[0][:1] == x[1:2], "the static bottom needs one item per sequence")
        state = (1, x[1], self.size)
        require(set(others[self.has_static :]) <= {state}, f"each hidden state must be {show(state)}")
        return [(*x[:2], self.size), *[state] * self.exposed]

    def forward(self, x: Tensor, keep: Tensor, *others: Tensor) -> list[Tensor]:
        inputs, weights = x.reshape(*x.shape[:2], -1), self.weight(0)
        if self.has_static:
            static = others[0].reshape(1, x.shape[1], -1).expand(len(x), -1, -1)
            inputs, weights = torch.cat([inputs, static], 2), torch.cat([weights, self.weight(2)], 1)
        # As in Caffe, no gradient passes through the state at either end.
        if self.exposed:
            state = [tensor[0].detach() for tensor in others[self.has_static :]]
        elif self.context.replaying and self.started_from:
            state = self.started_from
        elif self.carried and len(self.carried[0]) == x.shape[1]:
            state = self.carried
        else:
            state = [x.new_zeros(x.shape[1], self.size)] * self.states
        self.started_from = state

        hidden, state = self.unroll(inputs, weights, keep.detach()[..., None], state)
        if not self.context.replaying:
            self.carried = [tensor.detach() for tensor in state]
        return [self.emit(hidden), *(tensor.detach()[None] for tensor in state[: self.exposed])]

    @property
    def recurrence(self) -> Tensor:
        return self.weight(2 + self.has_static)

    def unroll(self, inputs: Tensor, weights: Tensor, keep: Tensor, state: State) -> tuple[Tensor, State]:
        """The hidden state of every step, and the last state."""
        recurrence, outputs = self.recurrence.T, []
        for now, carry in zip(F.linear(inputs, weights, self.weight(1)), keep):
            state = self.advance(torch.addmm(now, carry * state[0], recurrence), state, carry)
            outputs.append(state[0])
        return torch.stack(outputs), state

    def advance(self, gates: Tensor, state: State, keep: Tensor) -> State:
        raise NotImplementedError

    def emit(self, hidden: Tensor) -> Tensor:
        return hidden


@register()
class LSTM(Recurrent):
    gates, states = 4, 2

    def unroll(self, inputs: Tensor, weights: Tensor, keep: Tensor, state: State) -> tuple[Tensor, State]:
        """PyTorch's fused LSTM serves where no sequence starts midway, which a GPU is not asked."""
        if not (at_hand(keep) and len(keep) > 1 and (keep[1:] == 1).all()):
            return super().unroll(inputs, weights, keep, state)
        # Its gates are in the order input, forget, candidate, output.
        learned = [
            x.unflatten(0, (4, -1))[[0, 1, 3, 2]].flatten(0, 1) for x in (weights, self.recurrence, self.weight(1))
        ]
        start, learning = [(x * keep[0])[None] for x in state], torch.is_grad_enabled()
        hidden, *last = torch.lstm(
            inputs, start, [*learned, torch.zeros_like(learned[2])], True, 1, 0, learning, False, False
        )
        return hidden, [x[0] for x in last]

    def advance(self, gates: Tensor, state: State, keep: Tensor) -> State:
        cell, hidden = _lstm_unit(state[1], gates, keep)
        return [hidden, cell]


@register()
class RNN(Recurrent):
    gates, states = 1, 1

    def setup(self, x: Shape, *others: Shape) -> None:
        super().setup(x, *others)
        self.learn((self.size, self.size), self.param.recurrent_param.weight_filler)
        self.learn((self.size,), self.param.recurrent_param.bias_filler)

    def advance(self, gates: Tensor, state: State, keep: Tensor) -> State:
        return [gates.tanh()]

    def emit(self, hidden: Tensor) -> Tensor:
        return F.linear(hidden, self.weight(-2), self.weight(-1)).tanh()


@register()
class LSTMUnit(Layer):
    bottom_count, top_count = (3, 3), (2, 2)
    gradient_free = (2,)

    def shapes(self, cell: Shape, gates: Shape, keep: Shape) -> list[Shape]:
        fits = len(cell) == 3 and gates == (1, cell[1], 4 * cell[2]) and keep == cell[:2]
        require(fits, "needs bottoms of 1 x N x H, 1 x N x 4H and 1 x N")
        return [cell, cell]

    def forward(self, cell: Tensor, gates: Tensor, keep: Tensor) -> tuple[Tensor, Tensor]:
        return _lstm_unit(cell, gates, keep.detach()[..., None])
