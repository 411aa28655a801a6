"""What comes before training: checking or drawing data, and writing a net's files."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from caffe_nets import builders, checking
from caffe_nets.builders.generate import Generated
from caffe_nets.builders.options import Options, parse_size
from caffe_nets.checking.kinds import BOXES
from caffe_nets.data.diagnostics import UNUSABLE, Problem
from caffe_nets.data.folder import has_files
from caffe_nets.data.readings import shared_readings
from caffe_nets.errors import UserError
from caffe_nets.files import PathLike, several
from caffe_nets.project import read_options

_READ_DOCUMENTS = ("ctpn", "ocr")


def check_data(
    data: PathLike | Sequence[PathLike],
    net: str | None = None,
    quick: bool = False,
    *,
    list_samples: bool = False,
    **read_options: Any,
) -> checking.Report:
    """What a data set holds, and every problem with its file. Nothing is written.

    `data` is a folder, or several as for `make_net`. Its kind is found, unless `net` names the net to read it for.
    With `quick`, all labels are read but only a sample of the images. Raises UserError if there is no data or no
    labels; labels that are there but faulty give problems whose severity is "error". `list_samples` fills the
    report's `samples`. `read_options` are `make_net`'s `train_data`, `val_data`, `groups_file`, `split_version`,
    `encoding`, `label_format`, `label_path`, `names_file`, `yolo_rows` and `annotator`.
    """
    options = Options.from_values({"data": several(data), **read_options})
    with shared_readings():
        report = checking.check_data(options.data, net, quick, options.read_options, list_samples)
        builder = builders.builders.get(report.kind.nets[0])
        if builder and report.kind is not BOXES and not report.errors:  # all that detectors refuse is checked already
            try:
                builder.task(builder.task.options_type.from_values({"data": options.data, **read_options}))
            except UserError as error:
                problem = Problem(UNUSABLE, str(report.data[0]), str(error), "error")
                return replace(report, problems=[problem, *report.problems])
    return report


def make_net(
    net: str,
    out: PathLike = ".",
    name: str | None = None,
    force: bool = False,
    *,
    config: PathLike | None = None,
    **options: Any,
) -> Generated:
    """Write a net's prototxts, net.yaml and solver under `out`. Its `notes` say what a quick data check found.

    `config` is a YAML file of options, or an earlier net.yaml; the keywords override it.
    """
    if config:
        options_type, stored = builders.find_builder(net).task.options_type, read_options(config)
        try:
            options_type.from_values(stored)
        except UserError as error:
            raise UserError(f"{config}: {error}") from None
        options = stored | options
    with shared_readings():
        generated = builders.make_net(net, out, name, force, **options)
        diagnostics = checking.quick_remarks(generated.options.data, net, generated.options.read_options)
    # The check covers every split, so it replaces what the task found in its training images.
    kinds = {warning.kind for warning in diagnostics.warnings}
    replaced = {warning.summary for warning in generated.image_diagnostics.warnings if warning.kind in kinds}
    notes = generated.notes
    notes[:] = [*(note for note in notes if note not in replaced), *diagnostics.messages]
    if present := shlex.join(filter(has_files, generated.options.data)):
        notes.append(f"To list every problem with its file: caffe-nets check-data {present} --net {net}")
    return generated


def make_data(
    net: str,
    out: PathLike,
    count: int = 400,
    seed: int = 1,
    *,
    corpus: PathLike | Sequence[PathLike] = (),
    fonts: PathLike | Sequence[PathLike] = (),
    backgrounds: PathLike | Sequence[PathLike] = (),
    size: int | str | None = None,
) -> None:
    """Write `count` labelled training images and a validation split. The keywords are for nets that read documents."""
    task, out = builders.find_builder(net).task, Path(out)
    if out.is_file() or any(out.glob("*")):
        raise UserError(f"{out} is not empty. Choose a new folder, so that no data is overwritten.")
    if count < 1 or seed < 0:
        raise UserError("count must be above 0, and seed at least 0.")
    paths = {"corpus": corpus, "fonts": fonts, "backgrounds": backgrounds}
    given: dict[str, Any] = {name: several(value) for name, value in paths.items() if value}
    given |= {"size": parse_size(str(size))} if size else {}
    if not given:
        task.write_synthetic(out, count, seed)
    elif net in _READ_DOCUMENTS:
        from caffe_nets.synthetic.documents import write_documents  # which loads Pillow and matplotlib

        write_documents(out, count, seed, **given)
    else:
        raise UserError(f"--{next(iter(given))} is only for {' and '.join(_READ_DOCUMENTS)}.")
