"""The structure of a net: its layers, the shapes between them, and where gradients are needed."""

from caffe_nets.engine.aliasing import check_aliasing
from caffe_nets.engine.node import UNNAMED, Node, check_type, new_node
from caffe_nets.engine.wiring import selected_layers, with_splits
from caffe_nets.errors import UserError
from caffe_nets.layers.base import Context, Shape
from caffe_nets.proto import pb


class Graph:
    """Building one allocates no weights. It does open the data of data layers, and set up Python layers."""

    def __init__(self, net: pb.NetParameter, context: Context, origin: str) -> None:
        self.origin, self.context = origin, context
        layers = selected_layers(net, origin)
        for layer in layers:
            check_type(layer, origin)
        check_aliasing(layers, context.phase, origin)

        self.nodes: list[Node] = []
        self.shapes: dict[str, Shape] = {}
        unread: set[str] = set()
        for position, param in enumerate(with_splits(layers, origin)):
            node = new_node(param, context, position, origin)
            self._check_tops(node)
            bottoms = [self.shapes[name] for name in node.bottoms]
            node.setup(bottoms)
            self.shapes.update(zip(node.tops, node.reshape(bottoms)))
            self.nodes.append(node)
            unread = unread.difference(node.bottoms).union(node.tops)
        self.outputs = sorted(name for name in unread if not name.startswith(UNNAMED))
        self.inputs = [name for node in self.nodes if node.layer.type == "Input" for name in node.tops]
        self.layers = [node.layer for node in self.nodes]
        self.loss_weights = {name: w for node in self.nodes for name, w in zip(node.tops, node.loss_weights)}
        # Blobs whose memory a layer or a user relies on from one pass to the next.
        self.held = {node.tops[i]: value for node in self.nodes for i, value in node.layer.held_tops.items()}
        self.pinned = {name for node in self.nodes if node.layer.uses_blobs for name in node.bottoms + node.tops}
        context.batch_size = (*next(iter(self.shapes.values()), ()), 1)[0]

    def _check_tops(self, node: Node) -> None:
        for slot, top in enumerate(node.tops):
            if (top in self.shapes and node.bottoms[slot : slot + 1] != [top]) or top in node.tops[:slot]:
                raise UserError(
                    f"{self.origin}: layer '{node.layer.name}' writes '{top}', which already exists. Give the top "
                    "another name; a layer can run in place only on a blob that no earlier layer has read."
                )

    def mark_gradients(self, force: bool) -> None:
        """A gradient is needed between learned blobs and losses; with force_backward, everywhere."""
        learning: set[str] = set()
        for node in self.nodes:
            layer = node.layer
            allowed = layer.param.propagate_down or [name in learning for name in node.bottoms]
            free = node.gradient_free
            node.propagate = [slot not in free and (force or wanted) for slot, wanted in enumerate(allowed)]
            learns = any(blob.parameter.tensor.requires_grad for blob in layer.blobs)
            node.needs_backward = learns or any(node.propagate)
            learning.difference_update(node.tops)
            learning.update(node.tops if node.needs_backward else ())
        if force:
            return
        under_loss: set[str] = set()
        for node in reversed(self.nodes):
            node.needs_backward &= any(node.loss_weights) or not under_loss.isdisjoint(node.tops)
            node.propagate = [node.needs_backward and wanted for wanted in node.propagate]
            under_loss.difference_update(node.tops)
            under_loss.update(name for name, wanted in zip(node.bottoms, node.propagate) if wanted)
