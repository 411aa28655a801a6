"""The slow, faithful way through a net: layer by layer, each with its own autograd graph."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from caffe_nets.engine.node import Node
from caffe_nets.layers.blob import Blob

Blobs = Mapping[str, Blob]


def seed_gradient(blob: Blob, loss_weight: float) -> None:
    """As in Caffe, a top's loss weight is its diff."""
    if loss_weight and blob.gradient.is_blank:
        blob.gradient.write(torch.full(blob.shape, loss_weight))


class Tape:
    """Remembers each layer's last pass, so that a backward pass can start and end anywhere."""

    def __init__(self) -> None:
        self.records: dict[Node, tuple[list[Tensor], list[Tensor]]] = {}

    def forward(self, nodes: Sequence[Node], blobs: Blobs, sources: Mapping[Node, list[Tensor]] | None = None) -> float:
        """Returns the weighted loss. `sources` gives the tops of layers that are not to be run."""
        loss = 0.0
        for node in nodes:
            self.records.pop(node, None)
        for node in nodes:
            tops = sources[node] if sources and node in sources else self._run(node, blobs)
            for name, top, weight in zip(node.tops, tops, node.loss_weights):
                blobs[name].write(top)
                if weight:
                    seed_gradient(blobs[name], weight)
                    loss += weight * float(top.detach().sum())
        return loss

    def _run(self, node: Node, blobs: Blobs) -> list[Tensor]:
        device = node.layer.context.device
        bottoms = [blobs[name].read(device).detach().requires_grad_(p) for name, p in zip(node.bottoms, node.propagate)]
        with torch.set_grad_enabled(node.needs_backward):
            tops = [blobs[name].read(device) if top is None else top for name, top in zip(node.tops, node.run(bottoms))]
        if node.needs_backward:
            self.records[node] = bottoms, tops
        return tops

    def _is_current(self, node: Node, blobs: Blobs) -> bool:
        """False if the layer has not run, or a user has since written into one of its bottoms."""
        if node not in self.records:
            return False
        seen = zip(node.bottoms, self.records[node][0])
        exposed = [
            (blobs[name], x) for name, x in seen if blobs[name].values.array is not None and name not in node.tops
        ]
        return all(torch.equal(blob.read(x.device), x) for blob, x in exposed)

    def backward(self, nodes: Sequence[Node], blobs: Blobs) -> None:
        """Blob diffs are replaced, and weight diffs added to."""
        for node in (node for node in reversed(nodes) if node.needs_backward):
            context = node.layer.context
            if not self._is_current(node, blobs):
                with context.replay():
                    self._run(node, blobs)
            bottoms, tops = self.records[node]
            live = [(top, blobs[name]) for name, top in zip(node.tops, tops) if top.requires_grad]
            seeds = [blob.gradient.read(blob.shape, context.device) for _, blob in live]
            with torch.enable_grad():
                torch.autograd.backward([top for top, _ in live], seeds, retain_graph=True)
            for name, bottom in zip(node.bottoms, bottoms):
                if bottom.requires_grad:
                    blobs[name].gradient.write(torch.zeros_like(bottom) if bottom.grad is None else bottom.grad)
                    bottom.grad = None
