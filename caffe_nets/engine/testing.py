"""Running a test net over its data, and the log lines for a net's outputs."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import torch

from caffe_nets.engine.graph import Graph
from caffe_nets.engine.net import Net
from caffe_nets.engine.plan import Pass, Plan
from caffe_nets.errors import UserError
from caffe_nets.layers.base import Judge, Layer, MetricLayer, to_numpy
from caffe_nets.layers.loaded import LoadedData
from caffe_nets.metrics.voc import average_precisions

MAX_LOGGED_VALUES = 1000  # per output


@dataclass(frozen=True)
class Headline:
    """The one figure by which two tests of a net are compared."""

    name: str
    value: float
    lower_is_better: bool = False


@dataclass
class Scores:
    outputs: dict[str, np.ndarray] = field(default_factory=dict)
    loss: float = 0
    by_class: dict[int, float] = field(default_factory=dict)
    headline: Headline | None = None


def judged_blobs(graph: Graph) -> list[str]:
    """A net's answers and their labels."""
    return [name for node in graph.nodes if isinstance(node.layer, Judge) for name in node.bottoms]


def _headline(graph: Graph, scores: Scores, by_layer: dict[Layer, dict[str, np.ndarray]]) -> Headline | None:
    """That of the first layer that judges, or else the loss. Accuracies before the last are of auxiliary heads."""
    accuracies = [node for node in reversed(graph.nodes) if node.layer.type == "Accuracy"]
    for node in sorted(accuracies, key=lambda node: node.layer.param.accuracy_param.top_k) + graph.nodes:
        if isinstance(judge := node.layer, Judge):
            figures = by_layer.get(judge) or {name: scores.outputs.get(name, np.zeros(0)) for name in node.tops[:1]}
            name = judge.headline if judge.headline in figures else next(iter(figures), "")
            if name and figures[name].size == 1:
                return Headline(name, figures[name].item(), judge.lower_is_better)
    return Headline("loss", scores.loss, True) if any(graph.loss_weights.values()) else None


def whole_set_batches(graph: Graph) -> int:
    """How many batches cover the net's data once."""
    for layer in graph.layers:
        if isinstance(layer, LoadedData):
            exact = layer.count % layer.batch_size == 0
            if not exact and not any(isinstance(other, MetricLayer) for other in graph.layers):
                raise UserError(f"{graph.origin}: test_whole_set needs a batch_size that divides {layer.count}.")
            return -(-layer.count // layer.batch_size)
    raise UserError(f"{graph.origin}: test_whole_set needs a data layer that reads images. Give test_iter.")


def metric_scores(layers: Iterable[MetricLayer]) -> dict[str, np.ndarray]:
    return {name: np.array([value]) for layer in layers for name, value in layer.scores().items()}


def run_test(
    net: Net,
    batches: int,
    ap_version: str | None = None,
    after_batch: Callable[[int, Pass], bool] = lambda index, result: True,
    inspectable: bool = False,
    plan: Plan | None = None,
) -> Scores | None:
    """The mean of each output, or with `ap_version` the mAP of its rows, and what metric layers report.

    Returns None if `after_batch` returns False. If `inspectable`, the blobs then show the last batch.
    """
    plan, scores = plan or Plan(net.graph), Scores()
    metrics = [layer for layer in net.graph.layers if isinstance(layer, MetricLayer)]
    for layer in metrics:
        layer.reset()
    rows: dict[str, list[np.ndarray]] = {name: [] for name in net.outputs}
    result = None
    with torch.no_grad(), net.synchronised(), plan.with_constant_weights():
        for index in range(batches):
            result = net.run_plan(plan)
            scores.loss += float(result.loss) / batches
            for name in net.outputs:
                values = to_numpy(result.blobs[name]).astype(float).ravel()
                if ap_version:
                    rows[name].append(values)
                elif scores.outputs.setdefault(name, np.zeros_like(values)).shape == values.shape:
                    scores.outputs[name] += values / batches
                else:  # rows of detections have no mean
                    scores.outputs[name] = np.zeros(0)
            if not after_batch(index, result):
                return None
    if result and inspectable:
        net.adopt(result)
    for name, parts in rows.items() if ap_version and batches else ():
        if any(part.size % 5 for part in parts):
            raise UserError(f"{net.origin}: eval_type 'detection' needs DetectionEvaluate's rows, but '{name}' is not.")
        scores.by_class = average_precisions(np.concatenate(parts).reshape(-1, 5), str(ap_version))
        scores.outputs[name] = np.array([np.mean(list(scores.by_class.values()))])
    by_layer: dict[Layer, dict[str, np.ndarray]] = {layer: metric_scores([layer]) for layer in metrics}
    for figures in by_layer.values():
        scores.outputs |= figures
    scores.headline = _headline(net.graph, scores, by_layer)
    return scores


def output_lines(outputs: Mapping[str, np.ndarray], loss_weights: Mapping[str, float]) -> Iterator[str]:
    """`name = value` for each element, with its share of the loss if it has one."""
    for name, values in outputs.items():
        weight = loss_weights.get(name, 0)
        for value in values.ravel()[:MAX_LOGGED_VALUES].tolist():
            yield f"{name} = {value:g}" + f" (* {weight:g} = {weight * value:g} loss)" * bool(weight)
