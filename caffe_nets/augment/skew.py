"""Turning and skewing an image whose objects have corners."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from caffe_nets.augment.warp import jitter, moved, warp
from caffe_nets.data.sample import Sample, bounds
from caffe_nets.proto import pb


def skew(sample: Sample, options: pb.JitterParameter, fill: Sequence[float], rng: np.random.Generator) -> Sample:
    """Unchanged where an object lacks corners, since a box alone does not say what it becomes when turned."""
    objects, corners = sample.objects, sample.objects.corners
    if not np.isfinite(corners).all():
        return sample
    matrix = jitter(sample.size, options, rng)
    turned = moved(corners, matrix)
    # Each box keeps its margin around what is visible of the corners.
    limit = sample.size * 2
    boxes = bounds(turned) + objects.boxes - bounds(corners).clip(0, limit)
    objects = replace(objects, boxes=boxes, landmarks=turned).clipped(*sample.size)
    return Sample(warp(sample.image, matrix, sample.size, fill), objects)
