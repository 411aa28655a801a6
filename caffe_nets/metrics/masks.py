"""From a net's maps to the pixels of each class, and the scores of those."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from caffe_nets.proto import pb

Rule = pb.MaskScoreParameter

FULL, UNKNOWN = 100, 255  # true masks are bytes: the percentage of a pixel that is covered, or this
EROSION = 0.01  # the square's side, as a share of the square root of the image's area
POINTING_TOLERANCE = 0.02  # as a share of the image's longer side


@dataclass(frozen=True)
class Answer:
    masks: np.ndarray  # classes x height x width, true or false
    present: np.ndarray  # by class
    strengths: np.ndarray  # like `masks`, and highest where the net is surest


def otsu_region(strengths: np.ndarray) -> np.ndarray:
    """Negative values speak against the class, so they count as 0 and cannot draw the threshold below it."""
    if (top := strengths.max()) <= 0:
        return np.zeros(strengths.shape, bool)
    levels = np.rint(strengths.clip(0) / top * 255).astype(np.uint8)
    region = cv2.threshold(levels, 0, 1, cv2.THRESH_BINARY | cv2.THRESH_OTSU)[1]
    side = max(round(EROSION * strengths.size**0.5), 1)
    return cv2.erode(region, np.ones((side, side), np.uint8)) > 0


def _areas(masks: np.ndarray) -> np.ndarray:
    """Many times faster than a sum."""
    return np.array([np.count_nonzero(mask) for mask in masks], int)


def decode(maps: np.ndarray, presence: np.ndarray | None, rule: pb.MaskScoreParameter) -> Answer:
    """Of one image, from the net's `mask` and `presence`."""
    if presence is None or rule.prediction == Rule.MASK_ALONE:
        masks = maps > rule.threshold
    elif rule.prediction == Rule.PARALLEL:
        masks = (maps := maps * presence[:, None, None]) > rule.threshold**2
    elif rule.prediction == Rule.SEQUENTIAL:
        masks = (maps > rule.threshold) & (presence > rule.class_threshold)[:, None, None]
    else:
        present, masks = presence > rule.class_threshold, np.zeros(maps.shape, bool)
        for number in np.flatnonzero(present):
            masks[number] = otsu_region(maps[number])
        return Answer(masks, present, maps)
    present = _areas(masks) > rule.least_pixels
    masks[~present] = False
    return Answer(masks, present, maps)


def marked(cover: np.ndarray) -> np.ndarray:
    return (cover >= FULL / 2) & (cover != UNKNOWN)


@dataclass(frozen=True)
class Outcome:
    """Of one image. Each field has a value per class."""

    labelled: np.ndarray
    present: np.ndarray  # says the net
    true: np.ndarray  # pixels
    found: np.ndarray
    overlap: np.ndarray
    pointed: np.ndarray  # whether the strongest pixel is on or near the true mask
    chance: np.ndarray  # that a random pixel is

    @classmethod
    def of(cls, answer: Answer, cover: np.ndarray, labelled: np.ndarray) -> "Outcome":
        true, found = marked(cover), answer.masks & (cover != UNKNOWN)
        areas = [_areas(masks) for masks in (true, found, true & found)]
        pointed, chance = np.zeros((2, len(true)))
        for number in np.flatnonzero(areas[0]):
            near = near_mask(true[number])
            pointed[number], chance[number] = near.flat[answer.strengths[number].argmax()], near.mean()
        return cls(labelled > 0, answer.present, areas[0], areas[1], areas[2], pointed, chance)

    @property
    def dice(self) -> float:
        """Over all of its classes; 1 where nothing is marked and nothing found."""
        total = (self.true + self.found).sum()
        return float(2 * self.overlap.sum() / total) if total else 1


def near_mask(mask: np.ndarray) -> np.ndarray:
    distances = cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return distances <= POINTING_TOLERANCE * max(mask.shape)


def mask_scores(outcomes: Sequence[Outcome], only: int | None = None) -> dict[str, float]:
    """Of all classes, or `only` one. A score that has nothing to count is left out.

    `dice`, `iou` and `pointing` are means over each true mask: one class in one image that has it. The pooled scores
    add up a class's pixels over all images, clean ones too, and are then averaged over the classes.
    """
    classes = slice(None) if only is None else slice(only, only + 1)
    columns = zip(*(vars(outcome).values() for outcome in outcomes))
    labelled, present, true, found, overlap, pointed, chance = (np.array(own)[:, classes] for own in columns)
    shown, clean = labelled & (true > 0), ~labelled.any(1)
    both, total = overlap[shown], (true + found)[shown]
    all_both, all_total = (pixels.sum(0)[shown.any(0)] for pixels in (overlap, true + found))
    values = {
        "dice": 2 * both / total,
        "iou": both / (total - both),
        "pooled_dice": 2 * all_both / all_total,
        "pooled_iou": all_both / (all_total - all_both),
        "image_accuracy": (present == labelled).all(1),
        "false_alarms": present[clean].any(1),
        "misses": ~present[~clean].any(1),
        "pointing": pointed[shown],
        "pointing_chance": chance[shown],
    }
    return {name: float(own.mean()) for name, own in values.items() if own.size}
