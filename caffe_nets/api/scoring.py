"""Scoring trained nets, and running them on images."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from caffe_nets.data.preprocessing import Preprocessing
from caffe_nets.errors import UserError
from caffe_nets.evaluation import widerface
from caffe_nets.evaluation.families import Report, Request, family_of, save_report
from caffe_nets.evaluation.output_files import PREDICTIONS_NAME, prepare_prediction_directory, prepare_report_directory
from caffe_nets.evaluation.prediction import plan_outputs, refuse_flags
from caffe_nets.files import PathLike, several
from caffe_nets.log import log
from caffe_nets.outputs import write_output
from caffe_nets.project import BEST, NetFiles

if TYPE_CHECKING:
    from caffe_nets.evaluation.identity import Choices

Paths = PathLike | Sequence[PathLike]
SPLITS = ("val", "test", "train", "all")
_MOST_SCALE = 16


def _found(net: PathLike | None) -> NetFiles | None:
    return _load_net(net) if net else None


def _load_net(net: PathLike, weights: PathLike | None = None) -> NetFiles:
    from caffe_nets.evaluation.trained_net import load_trained_net  # imports PyTorch

    return load_trained_net(NetFiles.find(net), weights)


def _check(split: str | None = None, threshold: float | None = None, scales: Sequence[float] | None = None) -> None:
    if split not in (None, *SPLITS):
        raise UserError(f"split is {' or '.join(SPLITS)}, not {split!r}.")
    if not 0 <= (threshold or 0) <= 1:
        raise UserError(f"A threshold is a score from 0 to 1, not {threshold}.")
    if not all(0 < scale <= _MOST_SCALE for scale in scales or ()):
        raise UserError(f"A scale is above 0 and at most {_MOST_SCALE}.")


def _long_side(size: int | str | None) -> int | None:
    """0 keeps each image's own size."""
    if size is None:
        return None
    if not re.fullmatch("original|[0-9]{1,9}", str(size)):
        raise UserError(f"size is a long side in pixels, or 'original', not {size!r}.")
    return 0 if size == "original" else int(size)


def _warn_of_picked(weights: PathLike | None, on_its_own_split: bool) -> None:
    if BEST in Path(weights or "").name and on_its_own_split:
        log.warning(f"{weights} was picked by its score on these images, so this score is optimistic.")


def _check_output_directory(out: PathLike | None) -> None:
    if out:
        prepare_report_directory(Path(out))


def _saved(report: Report, out: PathLike | None) -> Report:
    if out:
        save_report(report, Path(out))
    return report


def _choices(pairs: PathLike | None, landmarks: Paths, flip: bool) -> Choices:
    from caffe_nets.evaluation.identity import Choices

    return Choices(str(pairs) if pairs else None, list(map(str, several(landmarks))), flip)


def evaluate(
    net: PathLike,
    *,
    weights: PathLike | None = None,
    data: Paths | None = None,
    split: str | None = None,
    size: int | str | None = None,
    threshold: float | None = None,
    detector: PathLike | None = None,
    pairs: PathLike | None = None,
    landmarks: Paths = (),
    flip: bool = False,
    out: PathLike | None = None,
    **label_options: Any,
) -> Report:
    """The net's own metrics, as `.result` and `.describe()`. With `out`, they and their pictures are written there.

    `label_options`, such as `encoding`, are those of `make_net`. The stored ones apply only to the net's own data.
    """
    from caffe_nets.evaluation import checkout, identity

    _check(split, threshold)
    _check_output_directory(out)
    size = _long_side(size)
    files = _load_net(net, weights)
    request = Request(
        files, weights, several(data or ()), split, size, threshold, _found(detector), label_options=label_options
    )
    family = family_of(files)
    if family is not checkout:
        refuse_flags(files.name, threshold=threshold)
    _warn_of_picked(weights, not data and split in (None, "val"))
    if family is identity:
        return _saved(identity.evaluate(request, _choices(pairs, landmarks, flip)), out)
    refuse_flags(files.name, pairs=pairs, landmarks=landmarks or None, flip=flip or None)
    return _saved(family.evaluate(request), out)


def evaluate_embedding(
    model: PathLike,
    weights: PathLike,
    data: Paths,
    *,
    preprocessing: Preprocessing | None = None,
    blob: str | None = None,
    encoding: str = "",
    split: str | None = None,
    detector: PathLike | None = None,
    pairs: PathLike | None = None,
    landmarks: Paths = (),
    flip: bool = False,
    out: PathLike | None = None,
) -> Report:
    """As `evaluate`, for anyone's deploy file that embeds faces or people."""
    from caffe_nets.evaluation import identity
    from caffe_nets.evaluation.embedder import Embedder

    _check(split)
    _check_output_directory(out)
    embedder = Embedder.of_deploy(Path(model), weights, preprocessing or Preprocessing(1), blob)
    choices = _choices(pairs, landmarks, flip)
    return _saved(identity.evaluate_model(embedder, several(data), split, choices, _found(detector), encoding), out)


def eval_widerface(
    net: PathLike | None = None,
    *,
    weights: PathLike | None = None,
    data: PathLike | None = None,
    size: int | str | None = None,
    scales: Sequence[float] | None = None,
    flip: bool | None = None,
    peaks_only: bool | None = None,
    predictions: PathLike | None = None,
    ground_truth: PathLike | None = None,
    encoding: str | None = None,
    out: PathLike | None = None,
) -> widerface.Report:
    """The benchmark's AP, as `.scores`, of a face detector (by default centernet_face) or of prediction files."""
    _check(scales=scales)
    _check_output_directory(out)
    size = _long_side(size)
    if predictions:
        refuse_flags(
            "--predictions", net=net, weights=weights, size=size, scales=scales, flip=flip, peaks_only=peaks_only
        )
        refuse_flags("--predictions", encoding=encoding)
        report = widerface.score_predictions(predictions, ground_truth or data or "data/widerface")
    else:
        files = NetFiles.find(net or widerface.USUAL_NET)
        from caffe_nets.evaluation.detector import Detector

        _warn_of_picked(weights, not data)
        detector = Detector(files, weights, peaks_only)
        detector.read_options = detector.read_options.override_label_options(
            {"encoding": encoding}, [data] if data else [], detector.sources
        )
        report = widerface.score_detector(detector, data, size, scales or (1,), bool(flip), ground_truth)
    if out:
        report.save(Path(out), with_predictions=not predictions)
    return report


def predict(
    net: PathLike,
    inputs: Paths,
    *,
    weights: PathLike | None = None,
    size: int | str | None = None,
    threshold: float | None = None,
    detector: PathLike | None = None,
    gallery: PathLike | None = None,
    out: PathLike | None = None,
    say: Callable[[str], None] | None = None,
) -> dict[str, Any]:
    """Run a net on images, folders or videos, and write pictures and predictions.json, whose content is returned.

    `out` is by default runs/NAME/NAME_predictions. `say` is given a line about each image.
    """
    _check(threshold=threshold)
    size = _long_side(size)
    files = NetFiles.find(net)
    results = []
    targets = plan_outputs(several(inputs), out := Path(out or files.results("predictions")))
    prepare_prediction_directory(out, list(targets.values()))
    files = _load_net(net, weights)
    others: dict[str, Any] = {"detector": _found(detector), "gallery": Path(gallery) if gallery else None}
    predictor = family_of(files).predictor(Request(files, weights, size=size, threshold=threshold, **others))
    try:
        for result in predictor.run(targets):
            results.append(result)
            if say and "frame" not in result:
                say(f"{result['file']}: {predictor.describe(result)}")
    finally:  # an error or Ctrl-C late in a long run keeps what was found
        if results:
            write_output(out / PREDICTIONS_NAME, json.dumps(predictor.settings | {"results": results}).encode())
    return predictor.settings | {"results": results}
