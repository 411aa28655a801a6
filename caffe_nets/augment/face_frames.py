"""Square frames around a face, as matrices from an image's pixels to fractions of the frame."""

import numpy as np

MIRROR = np.array([[-1, 0, 1], [0, 1, 0], [0, 0, 1]])
BOX_MARGIN = 1.15  # the frame's side, in long sides of a face's box
LANDMARK_MARGIN = 3  # the same in distances between the eyes, or from eyes to mouth if that is longer


def _frame(centre: np.ndarray, side: float, down: np.ndarray | tuple[float, float] = (0, 1)) -> np.ndarray:
    turn = np.array([[down[1], -down[0]], down]) / max(side, 1)
    return np.vstack([np.column_stack([turn, 0.5 - turn @ centre]), (0, 0, 1)])


def given_frame(image: np.ndarray, box: np.ndarray | None) -> np.ndarray:
    """Around the box, or without one the whole image. It knows nothing of the landmarks."""
    if box is None:
        return _frame(np.divide(image.shape[1::-1], 2), max(image.shape[:2]))
    centre = (box[:2] + box[2:]) / 2
    extent = box[2:] - box[:2]
    return _frame(centre, BOX_MARGIN * extent.max())


def aligned_frame(points: np.ndarray) -> np.ndarray:
    """Upright around five landmarks. In profile the eyes are close, so the mouth helps to give size and tilt."""
    eyes, mouth, across = points[:2].mean(0), points[3:].mean(0), points[1] - points[0]
    x, y = mouth - eyes + (-across[1], across[0])
    side, tilt = LANDMARK_MARGIN * max(np.hypot(*across), np.hypot(*(mouth - eyes))), np.arctan2(x, y)
    return _frame((eyes + mouth) / 2, side, (np.sin(tilt), np.cos(tilt)))


def in_pixels(frame: np.ndarray, size: int) -> np.ndarray:
    return np.diag([size, size, 1]) @ frame
