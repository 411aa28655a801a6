"""A face's landmarks, classes and head angles, and how they follow a turned or mirrored picture.

Left and right are the picture's. Angles are in degrees: yaw is positive with the nose to the left, pitch with the
nose up, and roll clockwise.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from caffe_nets.data.content_keys import Content
from caffe_nets.data.sample import MIRRORED_ORDER
from caffe_nets.proto import pb

POINTS = ("left_eye", "right_eye", "nose", "left_mouth", "right_mouth")
CLASSES = {
    "gender": ("male", "female"),
    "glasses": ("no", "yes"),
    "pose": ("left_profile", "left", "frontal", "right", "right_profile"),
}
ANGLES = ("yaw", "pitch", "roll")
LABELS = ("landmarks", *CLASSES, *ANGLES)

CAMERA, HEAD = pb.AttributeDataParameter.CAMERA, pb.AttributeDataParameter.HEAD

Labels = dict[str, np.ndarray]  # by name: 5 x 2 landmarks, and single numbers. What is not labelled is NaN.


def labels_of(**known: float | np.ndarray) -> Labels:
    blank = {name: np.full((len(POINTS), 2) if name == "landmarks" else (), np.nan) for name in LABELS}
    return blank | {name: np.asarray(value, float) for name, value in known.items()}


@dataclass(frozen=True)
class Face:
    file: Path
    labels: Labels
    box: np.ndarray | None = None  # x1, y1, x2, y2; without one, the image is a crop of the face
    split: str | None = None
    group: str = ""  # the person

    @property
    def content(self) -> Content:
        return self.file

    @property
    def groups(self) -> tuple[str, ...]:
        return (self.group,) if self.group else ()


def labelled(faces: list[Face]) -> list[str]:
    """The labels that any of the faces has."""
    values = {name: np.array([face.labels[name] for face in faces]) for name in LABELS}
    return [name for name in LABELS if np.isfinite(values[name]).any()]


def wrapped(degrees: np.ndarray) -> np.ndarray:
    return (degrees + 180) % 360 - 180


def _about(axis: int, degrees: float | np.ndarray) -> np.ndarray:
    matrix, (a, b), radians = np.eye(3), ((axis + 1) % 3, (axis + 2) % 3), np.radians(degrees)
    matrix[[a, a, b, b], [a, b, a, b]] = np.cos(radians), -np.sin(radians), np.sin(radians), np.cos(radians)
    return matrix


def head_rotation(angles: np.ndarray, roll_axis: int) -> np.ndarray:
    """From the head's axes to the camera's: x to the right, y down and z away. The nose points along -z."""
    yaw, pitch, roll = _about(1, angles[0]), _about(0, -angles[1]), _about(2, angles[2])
    return roll @ yaw @ pitch if roll_axis == CAMERA else pitch @ yaw @ roll


def _turned(angles: np.ndarray, clockwise: float, roll_axis: int) -> np.ndarray:
    if roll_axis == CAMERA or abs(clockwise) < 1e-3:
        return wrapped(np.add(angles, (0, 0, clockwise)))
    if np.isnan(angles).any():  # each new angle depends on all three
        return np.full(3, np.nan)
    m = _about(2, clockwise) @ head_rotation(angles, HEAD)
    return np.degrees([np.arcsin(m[0, 2].clip(-1, 1)), np.arctan2(m[1, 2], m[2, 2]), np.arctan2(-m[0, 1], m[0, 0])])


def moved_labels(labels: Labels, matrix: np.ndarray, roll_axis: int) -> Labels:
    """After the picture has been through a 3 x 3 matrix that shifts, scales, turns and perhaps mirrors it."""
    points = labels["landmarks"] @ matrix[:2, :2].T + matrix[:2, 2]
    angles, pose = np.array([labels[name] for name in ANGLES]), labels["pose"]
    if matrix[0, 0] * matrix[1, 1] < matrix[0, 1] * matrix[1, 0]:
        points, angles, pose = (
            points[MIRRORED_ORDER[len(POINTS)]],
            angles * (-1, 1, -1),
            len(CLASSES["pose"]) - 1 - pose,
        )
    # Mirroring leaves the downward direction alone, so that shows the turn.
    radians = np.arctan2(-matrix[0, 1], matrix[1, 1])
    angles = _turned(angles, np.degrees(radians), roll_axis)
    return labels | {"landmarks": points, "pose": pose} | dict(zip(ANGLES, angles))
