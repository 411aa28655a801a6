"""Lines of text, their strips and the anchors that match them, drawn on pages."""

from collections.abc import Sequence

import cv2
import numpy as np

from caffe_nets.data.sample import bounds
from caffe_nets.data.strips import Strip, boxes_of
from caffe_nets.metrics.text_lines import Page
from caffe_nets.pictures.text import caption

GREEN, RED, BLUE, ORANGE, GREY = (0, 170, 0), (0, 0, 255), (255, 110, 0), (0, 140, 255), (140, 140, 140)

Colour = tuple[int, int, int]


def draw_quads(image: np.ndarray, groups: Sequence[tuple[np.ndarray, Colour]]) -> np.ndarray:
    """Each group of quadrilaterals in its colour, the last on top."""
    picture, width = image.copy(), max(round(max(image.shape[:2]) / 900), 1)
    for quads, colour in groups:
        cv2.polylines(picture, list(np.rint(quads).astype(np.int32)), True, colour, width, cv2.LINE_AA)
    return picture


def draw_judged(image: np.ndarray, page: Page) -> np.ndarray:
    """Right detections in green, wrong ones in red, missed lines in blue, and what is ignored in grey."""
    ignored = np.vstack([page.true[page.ignored], page.found[~page.right & ~page.wrong]])
    found = [(page.found[page.right], GREEN), (page.found[page.wrong], RED)]
    return draw_quads(image, [(ignored, GREY), (page.true[page.missed], BLUE), *found])


def draw_read_page(image: np.ndarray, quads: np.ndarray, texts: Sequence[str]) -> np.ndarray:
    """The page, and beside it each text in its line's place: above a line, it would hide the one before."""
    sheet = np.full_like(image, 255)
    for quad, (left, top, right, bottom), text in zip(quads, bounds(quads).clip(0).astype(int).tolist(), texts):
        strip = caption(text, size=int(np.clip(0.7 * np.linalg.norm(quad[3] - quad[0]), 8, 256)))
        size = max(min(strip.shape[1], right - left), 1), len(strip)
        place = sheet[max((top + bottom - size[1]) // 2, 0) :, left:][: size[1], : size[0]]
        strip = cv2.resize(strip, size, interpolation=cv2.INTER_AREA)
        strip = strip[: len(place), : place.shape[1]]
        np.minimum(place, strip, out=place)
    return np.hstack([draw_quads(image, [(quads, GREEN)]), sheet])


def draw_strips(image: np.ndarray, quads: np.ndarray, strips: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """Quadrilaterals in green, over strips in blue (grey if ignored), with each anchor as an orange upright bar.

    `anchors` has rows of x, top and bottom. Those of one column are set side by side.
    """
    shaded, learned = image.copy(), strips[:, Strip.SCORE] > 0
    for (left, top, right, bottom), own in zip(np.rint(boxes_of(strips)).astype(int).tolist(), learned):
        cv2.rectangle(shaded, (left + 1, top), (right - 2, bottom), BLUE if own else GREY, cv2.FILLED)
    picture = cv2.addWeighted(image, 0.7, shaded, 0.3, 0)
    order = np.lexsort(anchors.T[::-1])
    sorted_anchors = anchors[order].round().astype(int).tolist()
    for number, (x, top, bottom) in enumerate(sorted_anchors):
        at = x + 4 * (number % 3 - 1)
        cv2.line(picture, (at, top), (at, bottom), ORANGE)
    return draw_quads(picture, [(quads, GREEN)])
