"""Pictures of what a net is given, and of what it answers."""

import numpy as np

from caffe_nets.engine.graph import Graph
from caffe_nets.engine.plan import Pass
from caffe_nets.layers.base import Judge, to_numpy
from caffe_nets.layers.loaded import LoadedData
from caffe_nets.pictures.sheets import as_tile

SHOWN = 16


def _loaded(graph: Graph) -> LoadedData | None:
    return next((layer for layer in graph.layers if isinstance(layer, LoadedData) and layer.repeatable), None)


def labelled_items(graph: Graph) -> list[np.ndarray]:
    """The next that training will see, after augmentation."""
    if not (data := _loaded(graph)):
        return []
    first = data.batch_number
    batches = range(first, first - (-min(SHOWN, 4 * data.count) // data.batch_size))
    items = [item for number in batches for item in data.loader.batch(number)][:SHOWN]
    return [as_tile(data.pictured(data.viewed(image), *labels)) for image, *labels in items]


def answers(graph: Graph, index: int, batches: int, result: Pass) -> list[np.ndarray]:
    """Of a test's batch that has just run, if it is one of a few that are spread over the test."""
    judges = [node for node in graph.nodes if isinstance(node.layer, Judge)]
    if not (judges and (data := _loaded(graph))):
        return []
    wanted = min(-(-SHOWN // data.batch_size), batches)
    if index not in (batches * k // wanted for k in range(wanted)):
        return []
    images = [data.viewed(item[0]) for item in data.loader.batch(data.passes - 1)]
    for node in judges:
        assert isinstance(node.layer, Judge)
        images = node.layer.pictured(images, *(to_numpy(result.blobs[name]) for name in node.bottoms))
    return [as_tile(image) for image in images[: min(SHOWN, data.count)]]
