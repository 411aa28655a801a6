"""The one form that every detection reader gives."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, Protocol

import numpy as np

from caffe_nets.errors import UserError
from caffe_nets.limits import MAX_BOXES

# The benchmark whose rules for matching boxes apply to an image's labels.
MatchingRule = Literal["plain", "voc", "coco"]

CORNERS = 4  # so many landmarks are the corners of a plate or a text, clockwise from its own top left

# After mirroring, the left eye is the right eye: the new order of the points, by how many there are.
MIRRORED_ORDER = {0: [], CORNERS: [1, 0, 3, 2], 5: [1, 0, 2, 4, 3]}


def bounds(points: np.ndarray) -> np.ndarray:
    """The boxes around n x points x 2."""
    return np.hstack([points.min(1), points.max(1)])


def count_reversed(boxes: np.ndarray) -> int:
    """Of n x 4 corners as they were labelled, before `Objects.of` puts them in order."""
    return sum(x2 < x1 or y2 < y1 for x1, y1, x2, y2 in boxes.tolist())  # faster than NumPy for one image


def check_box_count(count: int, origin: object) -> None:
    if count > MAX_BOXES:
        raise UserError(
            f"{origin} has {count:,} boxes, which is over the limit of {MAX_BOXES:,} for one image. Cut it into tiles."
        )


@dataclass(frozen=True)
class Placement:
    """Where an image went in the net's input: its point p is at p * scale + offset."""

    scale: np.ndarray
    offset: np.ndarray


@dataclass(frozen=True)
class Objects:
    """The labelled objects of one image, in pixels from its top left corner."""

    boxes: np.ndarray  # (n, 4): x1, y1, x2, y2
    classes: np.ndarray  # (n,)
    difficult: np.ndarray  # (n,) bool: neither learned from nor counted as background
    landmarks: np.ndarray  # (n, points, 2), NaN where not labelled
    texts: np.ndarray  # (n,) of str: what each says, or ""
    areas: np.ndarray | None = None  # (n,): the annotated area in pixels, where it is not that of the box

    @classmethod
    def of(cls, boxes: np.ndarray | list) -> Objects:
        """Plain boxes of class 0, with their corners put in order."""
        boxes = np.array(boxes, np.float32, order="C").reshape(-1, 4)
        count = len(boxes)
        boxes.reshape(count, 2, 2).sort(axis=1)
        points = np.zeros((count, 0, 2), np.float32)
        return cls(boxes, np.zeros(count, int), np.zeros(count, bool), points, np.array([""] * count, object))

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, which: np.ndarray | np.bool_) -> Objects:
        return replace(self, **{name: column[which] for name, column in vars(self).items() if column is not None})

    def moved(self, scale: np.ndarray, offset: np.ndarray) -> Objects:
        """With every point p at p * scale + offset."""
        boxes = (self.boxes.reshape(-1, 2) * scale + offset).reshape(-1, 4)
        areas = None if self.areas is None else self.areas * abs(np.prod(scale))
        return replace(self, boxes=boxes, landmarks=self.landmarks * scale + offset, areas=areas)

    def relabelled(self, numbers: Mapping[int, int]) -> Objects:
        return replace(self, classes=np.array([numbers[label] for label in self.classes.tolist()], int))

    def transposed(self) -> Objects:
        return replace(self, boxes=self.boxes[:, [1, 0, 3, 2]], landmarks=self.landmarks[..., ::-1])

    def mirrored(self, width: float) -> Objects:
        flipped = self.moved(np.array([-1, 1]), np.array([width, 0]))
        order = MIRRORED_ORDER[self.landmarks.shape[1]]
        return replace(self, boxes=flipped.boxes[:, [2, 1, 0, 3]], landmarks=flipped.landmarks[:, order])

    @property
    def flat_landmarks(self) -> np.ndarray:
        return self.landmarks.reshape(len(self), 2 * self.landmarks.shape[1])

    @property
    def corners(self) -> np.ndarray:
        """(n, 4, 2), NaN where not labelled."""
        return self.with_landmarks(CORNERS).landmarks

    def with_landmarks(self, count: int) -> Objects:
        """With room for this many points each. Landmarks of another kind are dropped."""
        if self.landmarks.shape[1] == count:
            return self
        return replace(self, landmarks=np.full((len(self), count, 2), np.nan))

    def clipped(self, width: float, height: float) -> Objects:
        """Cut to the image, less those of which nothing is left."""
        boxes = self.boxes.clip(0, (width, height, width, height))
        return replace(self, boxes=boxes)[(boxes[:, 2:] > boxes[:, :2]).all(1)]


@dataclass(frozen=True)
class Sample:
    image: np.ndarray  # height x width x channels, BGR
    objects: Objects

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.image.shape[1], self.image.shape[0]

    def decoded(self, zoom: float) -> Sample:
        return self


class Scene(Protocol):
    """A sample, or an image that has yet to be decoded: enough to choose a crop from."""

    @property
    def objects(self) -> Objects: ...

    @property
    def size(self) -> tuple[int, int]: ...

    def decoded(self, zoom: float) -> Sample:
        """At its own size, or where that is quicker a smaller one of at least `zoom` times it."""
