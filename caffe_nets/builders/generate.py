"""Running a builder, and writing its files without overwriting anyone's edits."""

import contextlib
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml

from caffe_nets.builders.options import Options
from caffe_nets.builders.registry import Builder, Heads, builders, find_builder
from caffe_nets.builders.solvers import adam_with_cosine
from caffe_nets.data.diagnostics import Diagnostics
from caffe_nets.data.folder import has_files
from caffe_nets.data.intensity import estimate_intensity_range
from caffe_nets.data.readings import shared_readings
from caffe_nets.errors import UserError
from caffe_nets.files import PathLike, checksum, escape_unprintable, read_bytes, several, write_bytes
from caffe_nets.netspec import L, NetSpec, Top
from caffe_nets.project import FORMAT, NetFiles
from caffe_nets.proto import pb
from caffe_nets.proto.text import to_text
from caffe_nets.readers.membership import DATASET_LAYER_TYPES


@dataclass(frozen=True)
class Generated:
    files: NetFiles
    options: Options  # with what depends on the data filled in
    messages: dict[Path, Any]  # the prototxts
    description: dict[str, Any]
    notes: list[str]
    image_diagnostics: Diagnostics  # the notes that came from opening a sample of the training images

    @property
    def texts(self) -> dict[Path, str]:
        texts = {path: to_text(message) for path, message in self.messages.items()}
        described = yaml.safe_dump(self.description, sort_keys=False, default_flow_style=None, allow_unicode=True)
        texts[self.files.description] = described
        return {path: _header(text.encode()) + text for path, text in texts.items()}


def make_net(net: str, out: PathLike = ".", name: str | None = None, force: bool = False, **options: Any) -> Generated:
    """Write a net's prototxts, net.yaml and solver under `out`."""
    builder = find_builder(net)
    chosen = builder.task.options_type.from_values(options)
    root = Path()
    # Caffe reads paths from wherever it is started, so only absolute ones are right for another folder.
    if Path(out).resolve() != Path.cwd():
        root = Path(out).resolve()
        chosen = replace(chosen, **{option: _absolute(getattr(chosen, option)) for option in chosen.paths})
    _require_utf8_paths([root, *(path for option in chosen.paths for path in several(getattr(chosen, option)))])
    chosen = _with_safe_weights(chosen, files := NetFiles(root, name or net))
    with shared_readings():
        remarks: list[str] = []
        if chosen.memory and chosen.target != "bvlc":
            from caffe_nets.builders.batch_size import fitted_to_memory  # imports PyTorch

            chosen, remarks = fitted_to_memory(builder, chosen, files, pick="batch" not in options)
        generated = render(builder, chosen, files)
    generated.notes.extend(remarks)
    if edited := [str(path) for path in (*generated.messages, files.description) if not force and _edited(path)]:
        raise UserError(f"Edited by hand, so not replaced: {', '.join(edited)}. Use --force, or another --name.")
    if chosen.target == "bvlc":
        from caffe_nets.bridge.project import retarget  # imports PyTorch

        generated.notes.extend(retarget(files, generated.messages, has_data(chosen), force))
    for path, text in generated.texts.items():
        write_bytes(path, text.encode())
    return generated


def write_defaults(out: PathLike) -> None:
    """Every builder's default files, as they are checked in: generated where there is no data."""
    with tempfile.TemporaryDirectory() as empty, contextlib.chdir(empty):
        made = [render(b, b.task.options_type(), NetFiles(Path(), b.name)) for b in builders.values()]
    for path, text in (item for generated in made for item in generated.texts.items()):
        write_bytes(Path(out, path), text.encode())


def _require_utf8_paths(paths: list[PathLike]) -> None:
    for path in map(str, paths):
        try:
            path.encode()
        except UnicodeEncodeError:
            raise UserError(
                f"The path {escape_unprintable(path)} is not valid UTF-8, so a prototxt cannot store it. Rename the "
                "file or directory."
            ) from None


def _absolute(paths: Any) -> Any:
    if isinstance(paths, tuple):
        return tuple(map(_absolute, paths))
    return str(Path(paths).resolve()) if paths and "://" not in paths else paths


def has_data(options: Options) -> bool:
    return all(map(has_files, options.data))


def _with_safe_weights(options: Options, files: NetFiles) -> Options:
    """Training moves a net's earlier snapshots aside, so to start from one of them it takes a copy."""
    source = Path(options.weights)
    if not source.is_file() or source.resolve().parent != files.runs.resolve():
        return options
    data = read_bytes(source)
    copy = files.runs / "start" / checksum(data) / source.name
    write_bytes(copy, data)
    return replace(options, weights=copy.as_posix())


def render(builder: Builder, given: Options, files: NetFiles) -> Generated:
    task = builder.task(given)
    if not given.intensity_range:
        intensity_range, range_notes = estimate_intensity_range(task.training_images)
        task.options = replace(task.options, intensity_range=intensity_range)
        task.notes += range_notes
    options = task.options
    if given.weights and "://" not in given.weights and not Path(given.weights).exists():
        task.notes.append(f"There is no file {given.weights} yet.")

    if given.pretrained and not given.initial_weights:
        task.notes.append(
            f"{given.backbone} has no ImageNet weights to download, so it starts from random ones. With few images, "
            "give --weights, or another --backbone such as mobilenet_v2."
        )

    def prototxt(start: Callable[[NetSpec], Top], finish: Callable[[NetSpec, Heads], None]) -> pb.NetParameter:
        net = NetSpec()
        finish(net, builder.body(net, start(net), options))
        param = net.to_proto()
        param.name = files.name
        for layer in param.layer:
            if layer.type in DATASET_LAYER_TYPES or layer.type == "WiderFaceEvaluate":
                layer.read_param.CopyFrom(options.read_options.to_proto())
        for layer in param.layer if start is deploy_input else ():
            if layer.convolution_param.bias_filler.cycle:  # Caffe lacks the field, and a deployed net is not filled
                layer.convolution_param.ClearField("bias_filler")
        return param

    def deploy_input(net: NetSpec) -> Top:
        net.data = L.Input(shape={"dim": task.deploy_shape})
        return net.data

    description = {
        "format": FORMAT,
        "net": builder.name,
        "options": given.to_values(),
        "from_data": {k: v for k, v in options.to_values().items() if given.to_values()[k] != v and k != "classes"},
        "classes": task.classes,
        "preprocessing": task.preprocessing.described(),
        **task.described,
    }
    messages = {
        files.train: prototxt(task.train_input, task.add_losses),
        files.test: prototxt(task.test_input, task.add_scoring),
        files.deploy: prototxt(deploy_input, task.add_outputs),
        files.solver: adam_with_cosine(files, task),
    }
    return Generated(files, options, messages, description, task.notes, task.image_diagnostics)


def _header(body: bytes) -> str:
    return f"# Generated by caffe-nets, which will not replace it once edited. Checksum {checksum(body)}\n"


def _edited(path: Path) -> bool:
    if not path.exists():
        return False
    header, _, body = read_bytes(path).replace(b"\r\n", b"\n").partition(b"\n")
    return header + b"\n" != _header(body).encode()
