"""Choosing the window, x1, y1, x2, y2 in source pixels, that becomes a training image."""

from collections.abc import Sequence

import numpy as np

from caffe_nets.data.boxes import area, intersection, iou
from caffe_nets.data.sample import Objects, Scene
from caffe_nets.proto import pb


def whole(sample: Scene) -> np.ndarray:
    return np.array([0, 0, *sample.size], float)


def emitted(objects: Objects, window: np.ndarray, rule: pb.EmitConstraint | None) -> Objects:
    """The objects that count as being in the window."""
    covered = intersection(objects.boxes, window[None])[:, 0] / np.maximum(area(objects.boxes), 1e-30)
    if rule is None:
        return objects[covered > 0]
    if rule.emit_type == pb.EmitConstraint.MIN_OVERLAP:
        return objects[covered > rule.emit_overlap]
    centres = (objects.boxes[:, :2] + objects.boxes[:, 2:]) / 2
    return objects[((centres >= window[:2]) & (centres <= window[2:])).all(1)]


def expand(window: np.ndarray, options: pb.ExpansionParameter, rng: np.random.Generator) -> np.ndarray:
    """SSD's zoom-out: a larger window with this one anywhere in it."""
    if rng.random() >= options.prob or options.max_expand_ratio <= 1:
        return window
    size = window[2:] - window[:2]
    canvas = np.floor(size * rng.uniform(1, options.max_expand_ratio))
    corner = window[:2] - np.floor(rng.uniform(0, 1, 2) * (canvas - size))
    return np.hstack([corner, corner + canvas])


def batch_sample(
    window: np.ndarray, boxes: np.ndarray, samplers: Sequence[pb.BatchSampler], rng: np.random.Generator
) -> np.ndarray:
    """SSD's crop: each sampler offers the draws that meet its constraint, and one offer is taken."""
    extent = window[2:] - window[:2]
    size = np.tile(extent, 2)
    offers = [np.zeros((0, 4))]
    for sampler in samplers:
        if sampler.use_original_image:
            draws = _draw_crops(sampler.sampler, sampler.max_trials, rng) * size + np.tile(window[:2], 2)
            limit = sampler.max_sample if sampler.HasField("max_sample") else None
            offers.append(draws[_satisfied(draws, boxes, sampler.sample_constraint)][:limit])
    crops = np.vstack(offers)
    return crops[rng.integers(len(crops))] if len(crops) else window


def _draw_crops(sampler: pb.Sampler, count: int, rng: np.random.Generator) -> np.ndarray:
    scale = rng.uniform(sampler.min_scale, sampler.max_scale, count)
    aspect = rng.uniform(sampler.min_aspect_ratio, sampler.max_aspect_ratio, count).clip(scale**2, scale**-2)
    size = np.stack([scale * np.sqrt(aspect), scale / np.sqrt(aspect)], 1)
    corner = rng.random((count, 2)) * (1 - size)
    return np.hstack([corner, corner + size])


def _satisfied(crops: np.ndarray, boxes: np.ndarray, constraint: pb.SampleConstraint) -> np.ndarray:
    """Which crops have one box that meets every bound."""
    if not constraint.ListFields():
        return np.ones(len(crops), bool)
    shared = intersection(crops, boxes)
    crop_areas = area(crops)[:, None]
    box_areas = np.maximum(area(boxes), 1e-30)
    measures = {
        "jaccard_overlap": iou(crops, boxes),
        "sample_coverage": shared / crop_areas,
        "object_coverage": shared / box_areas,
    }
    meets = np.ones(shared.shape, bool)
    for field, bound in constraint.ListFields():
        side, measure = field.name.split("_", 1)
        meets &= measures[measure] >= bound - 1e-6 if side == "min" else measures[measure] <= bound + 1e-6
    return np.asarray(meets.any(1))


def data_anchor_sample(
    sample: Scene, size: tuple[int, int], options: pb.DataAnchorSampler, rng: np.random.Generator
) -> np.ndarray:
    """PyramidBox's crop: pick a box, and zoom so that in an output of `size` it is near one of the scales.

    The scale is drawn from the smallest up to the first above the box's own size, and the box's new
    size from half to twice that scale. A box is never enlarged more than twice, nor past the output.
    """
    image, output = np.array(sample.size, float), np.array(size, float)
    boxes = sample.objects.boxes[~sample.objects.difficult]
    if len(boxes):
        box = boxes[rng.integers(len(boxes))]
        side = float(np.sqrt(area(box[None])[0]))
        last = min(int(np.searchsorted(options.scale, side, side="right")), len(options.scale) - 1)
        scale = options.scale[rng.integers(last + 1)]
        zoom = rng.uniform(min(scale / 2, 2 * side), min(2 * scale, 2 * side)) / side
        zoom = min(zoom, *(output / (box[2:] - box[:2])))
    else:
        box, zoom = np.tile(rng.uniform(0, image), 2), 2 ** rng.uniform(-1, 1)
    extent = output / max(zoom, (output / image).min() / options.max_window)
    # Along each axis the window holds the whole image if it can, else it stays inside and holds the box.
    low = np.where(extent >= image, image - extent, np.maximum(box[2:] - extent, 0))
    high = np.where(extent >= image, 0, np.minimum(box[:2], image - extent))
    corner = low + rng.random(2) * (high - low)
    return np.hstack([corner, corner + extent])
