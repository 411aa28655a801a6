"""The output files of evaluate, eval_widerface and predict, and identifying those that release 0.2 wrote."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from caffe_nets.data.images import encode_image
from caffe_nets.data.videos import VideoWriter
from caffe_nets.errors import UserError
from caffe_nets.files import read_bytes
from caffe_nets.outputs import (
    atomic_output,
    is_unlisted_file,
    register_legacy_outputs,
    require_replaceable,
    write_output,
)

RESULT_NAME = "result.json"
PREDICTIONS_NAME = "predictions.json"
_LEGACY_PLOT_PATTERNS = ("worst_*.png", "false_alarms.png", "precision_recall.png", "roc.png", "cmc.png")


def write_output_image(path: Path, image: np.ndarray) -> None:
    write_output(path, encode_image(image, path.suffix))


@contextmanager
def open_output_video(path: Path, frame_rate: float) -> Iterator[VideoWriter]:
    """Yield a writer for `path`. The frames written before an exception are kept."""
    require_replaceable(path)
    encoded_path = path.with_name(f".{path.stem}.{os.getpid()}{path.suffix}")  # the suffix selects the container
    try:
        with VideoWriter(encoded_path, frame_rate) as writer:
            yield writer
    finally:
        try:
            if encoded_path.exists():
                with atomic_output(path) as temporary_path:
                    encoded_path.replace(temporary_path)
        finally:
            with suppress(OSError):
                encoded_path.unlink()


def _read_legacy_json(path: Path, indent: int | None) -> dict[str, Any]:
    """Return the object in `path` if the file is unlisted and formatted exactly as release 0.2 wrote it, or else {}."""
    with suppress(UserError, ValueError, RecursionError):
        if is_unlisted_file(path):
            content = json.loads(data := read_bytes(path))
            if isinstance(content, dict) and json.dumps(content, indent=indent).encode() == data:
                return content
    return {}


def prepare_report_directory(directory: Path) -> None:
    """Raise UserError if result.json in `directory` is not replaceable. Call it before the evaluation starts."""
    protocol = _read_legacy_json(directory / RESULT_NAME, indent=2).get("protocol")
    if isinstance(protocol, dict) and "summary" in protocol:
        patterns = list(_LEGACY_PLOT_PATTERNS)
        if {"images_in_ground_truth", "weights"} <= protocol.keys():  # eval_widerface of a model
            patterns.append("predictions/*/*.txt")
        register_legacy_outputs(
            (path for pattern in [*patterns, RESULT_NAME] for path in directory.glob(pattern)), directory
        )
    require_replaceable(directory / RESULT_NAME)


def write_result(directory: Path, result: dict[str, Any]) -> None:
    prepare_report_directory(directory)
    write_output(directory / RESULT_NAME, json.dumps(result, indent=2).encode())


def prepare_prediction_directory(directory: Path, image_paths: list[Path]) -> None:
    """Raise UserError if predictions.json in `directory`, or any of `image_paths`, is not replaceable."""
    content = _read_legacy_json(directory / PREDICTIONS_NAME, indent=None)
    results = content.get("results")
    if "weights" in content and isinstance(results, list) and all(_is_prediction(result) for result in results):
        register_legacy_outputs([*directory.rglob("*.detected.*"), directory / PREDICTIONS_NAME])
    require_replaceable(directory / PREDICTIONS_NAME, *image_paths)


def _is_prediction(result: object) -> bool:
    return isinstance(result, dict) and {"file", "picture"} <= result.keys()
