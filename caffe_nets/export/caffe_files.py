"""Writing a flow as a prototxt and a caffemodel, and running such files."""

import tempfile
from collections.abc import Collection
from pathlib import Path

import numpy as np
import torch

from caffe_nets.engine.net import Net
from caffe_nets.export.flow import Flow, single_names, unused, weights_of
from caffe_nets.export.trimming import cleaned, copied
from caffe_nets.layers.base import CPU, Layer, to_numpy
from caffe_nets.log import log
from caffe_nets.proto import pb
from caffe_nets.proto.blobs import to_blob, write_net
from caffe_nets.proto.text import to_text

Arrays = dict[str, np.ndarray]
PROTOTXT, CAFFEMODEL = "deploy.prototxt", "deploy.caffemodel"
_IN_PLACE = ("ReLU", "PReLU", "ELU", "Sigmoid", "TanH", "Scale")
_OWN_MEMORY = ("Convolution", "Deconvolution", "InnerProduct", "Eltwise", *_IN_PLACE)  # Reshape's top is its bottom


def as_net(flow: Flow, name: str, visible: Collection[str]) -> pb.NetParameter:
    """With distinct layer names, and activations in place again where they were and their bottom is not `visible`."""
    uses, writers, renamed = flow.uses(), flow.writers(), dict[str, str]()
    hidden = flow.in_place.difference(visible)
    for layer in reversed(flow.layers):
        if layer.type in _IN_PLACE and len(layer.param.bottom) == 1:
            [bottom] = layer.param.bottom
            if bottom in hidden and uses[bottom] == 1 and writers[bottom].type in _OWN_MEMORY:
                renamed[bottom] = renamed.get(layer.param.top[0], layer.param.top[0])
    net, taken = pb.NetParameter(name=name), set[str]()
    for layer in flow.layers:
        param = cleaned(layer.param)
        del param.param[:]
        param.name = unused(param.name or param.top[0], taken)
        param.bottom[:], param.top[:] = ([renamed.get(n, n) for n in names] for names in (param.bottom, param.top))
        net.layer.append(param)
    if spare := [top for top in writers if not uses[top]]:  # of a layer that has other tops
        net.layer.add(name=unused("unused", taken), type="Silence", bottom=spare)
    return net


def written(flow: Flow, net: pb.NetParameter) -> tuple[dict[str, bytes], Net]:
    """The files, of which the prototxt comes last, and the net that is read back from them."""

    def with_blobs(layer: Layer, param: pb.LayerParameter) -> pb.LayerParameter:
        (stored := copied(param)).blobs.extend(to_blob(to_numpy(values)) for values in weights_of(layer))
        return stored

    with tempfile.TemporaryDirectory() as folder:
        weights, model = Path(folder, CAFFEMODEL), Path(folder, PROTOTXT)
        write_net(weights, net.name, map(with_blobs, flow.layers, net.layer))
        model.write_bytes(to_text(net).encode())
        read_back = Net.read(model, device=CPU)
        log.addFilter(quiet := lambda record: folder not in record.getMessage())  # the user never sees that folder
        try:
            read_back.copy_from(weights)
        finally:
            log.removeFilter(quiet)
        return {path.name: path.read_bytes() for path in (weights, model)}, read_back


def run_layers(net: Net, names: Collection[str], inputs: Arrays, jitter: bool = False) -> Arrays:
    """The blobs of these names, as a Flow has them. Nothing is fused, so it shares no fault with a fold.

    With `jitter`, what weights compute is off by a last bit or so, as it is in any other runtime.
    """
    rng = torch.Generator().manual_seed(0)
    live: dict[str, torch.Tensor] = {}
    results = {}
    for node, renamed in zip(net.nodes, single_names(net.nodes)):
        node.layer.carried = []
        made = node.run([live.pop(name) for name in node.bottoms])
        for top, name, values in zip(node.tops, renamed, made):
            if values is None:
                values = torch.from_numpy(inputs[top]) if top in inputs else net.context.blobs[top].read(CPU)
            elif jitter and node.layer.blobs:
                values = values * (1 + torch.finfo().eps * torch.randint(-1, 2, values.shape, generator=rng))
            live[top] = values
            if name in names:
                results[name] = to_numpy(values)
    return results
