"""Errors of landmarks, angles and classes, one face a row. Each is NaN where the face has no such label."""

import numpy as np

from caffe_nets.data.face_labels import wrapped

FAILURE = 0.1  # the landmark error above which a face counts as missed


def landmark_errors(found: np.ndarray, true: np.ndarray) -> np.ndarray:
    """The mean distance of a face's labelled points, over the distance between its eyes."""
    distances = np.linalg.norm(found - true, axis=-1)
    eye_vectors = true[:, 0] - true[:, 1]
    eyes = np.linalg.norm(eye_vectors, axis=-1)
    return np.nansum(distances, 1) / np.where(eyes > 0, eyes * np.isfinite(true).all(2).sum(1), np.nan)


def angle_errors(found: np.ndarray, true: np.ndarray) -> np.ndarray:
    return np.abs(wrapped(found - true))


def hits(found: np.ndarray, true: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(true), np.nan, found == true)


def known_mean(values: np.ndarray) -> np.ndarray:
    """Over the faces that have a value; NaN, with no warning, if none has."""
    counts = np.isfinite(values).sum(0)
    return np.nansum(values, 0) / np.where(counts, counts, np.nan)
