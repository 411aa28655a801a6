"""Building an ONNX graph node by node."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor

from caffe_nets import __version__
from caffe_nets.errors import require
from caffe_nets.export.flow import unused
from caffe_nets.layers.base import Shape, to_numpy

OPSET, _IR_VERSION = 13, 7  # old enough for the toolchains of edge chips
FLOAT, INT64 = TensorProto.FLOAT, TensorProto.INT64
BATCH = "batch"


class OnnxGraph:
    """Calling it adds a node. An operand is a value's name, or else a constant: int64 if whole, otherwise float32."""

    def __init__(self, shapes: dict[str, Shape], doubled: dict[str, Shape], known: dict[str, Tensor]) -> None:
        """`doubled` has the shapes at twice the batch, or the same ones if the batch is fixed."""
        self.shapes, self.doubled, self.known = dict(shapes), dict(doubled), known
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[str, np.ndarray] = {}
        self.taken, self.node_names = set(shapes), set[str]()
        self.scope = ""  # the layer that is being converted

    def __call__(self, operator: str, *operands: Any, **attributes: Any) -> str:
        return self.several(1, operator, *operands, **attributes)[0]

    def several(self, count: int, operator: str, *operands: Any, **attributes: Any) -> list[str]:
        inputs = [x if isinstance(x, str) else self.constant(x) for x in operands]
        outputs = [unused(f"{self.scope}/{operator}_output", self.taken) for _ in range(count)]
        name = unused(f"{self.scope}/{operator}", self.node_names)
        self.nodes.append(helper.make_node(operator, inputs, outputs, name, **attributes))
        return outputs

    def constant(self, values: Any, name: str | None = None) -> str:
        array = to_numpy(values) if isinstance(values, Tensor) else np.asarray(values)
        name = name or unused(f"{self.scope}/constant", self.taken)
        self.constants[name] = array.astype(np.int64 if array.dtype.kind in "iu" else np.float32, copy=False)
        return name

    def name(self, value: str, name: str, since: int) -> None:
        """Give a blob's name to a value. One that no node from `since` on has made is copied."""
        if not any(value in node.output for node in self.nodes[since:]):
            value = self("Identity", value)
        for node in self.nodes[since:]:
            node.input[:], node.output[:] = (
                [name if n == value else n for n in ns] for ns in (node.input, node.output)
            )

    def declare(self, name: str, shape: Shape, like: str, axis: int = 0, unit: int = 1) -> None:
        """The shape of a value that is no blob of the net. Its `axis` is `unit` times the first axis of `like`."""
        for table in (self.shapes, self.doubled):
            table[name] = (*shape[:axis], unit * table[like][0], *shape[axis + 1 :])

    def dims(self, name: str) -> list[int]:
        """With -1 where the size depends on the batch."""
        return [a if a == b else -1 for a, b in zip(self.shapes[name], self.doubled[name])]

    def reshape(self, x: str, dims: Sequence[int]) -> str:
        require(list(dims).count(-1) <= 1, "more than one of its axes would depend on the batch")
        return self("Reshape", x, np.array(dims, np.int64))

    def part(self, x: str, axis: int, start: int, stop: int) -> str:
        return self("Slice", x, [start], [stop], [axis])

    def affine(self, x: str, scale: float, shift: float = 0) -> str:
        x = x if scale == 1 else self("Mul", x, float(scale))
        return self("Add", x, float(shift)) if shift else x

    def interface(self, name: str, batch: int) -> list[int | str]:
        """A blob's shape as the model states it. `batch` is the first axis of the first input."""
        pairs = zip(self.shapes[name], self.doubled[name])
        return [a if a == b else BATCH if (a, b) == (batch, 2 * batch) else f"{name}_items" for a, b in pairs]

    def model(self, name: str, inputs: Sequence[str], outputs: Sequence[str]) -> onnx.ModelProto:
        """Only what the outputs need."""
        wanted, nodes = set(outputs), []
        for node in reversed(self.nodes):
            if not wanted.isdisjoint(node.output):
                nodes.append(node)
                wanted.update(node.input)
        batch = (*self.shapes[inputs[0]], 1)[0]
        ends = [
            [helper.make_tensor_value_info(n, FLOAT, self.interface(n, batch)) for n in names if n in wanted]
            for names in (inputs, outputs)
        ]
        constants = [numpy_helper.from_array(array, n) for n, array in self.constants.items() if n in wanted]
        return helper.make_model(
            helper.make_graph(nodes[::-1], name, ends[0], ends[1], constants),
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=_IR_VERSION,
            producer_name="caffe-nets",
            producer_version=__version__,
        )
