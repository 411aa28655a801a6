"""The steps of an export, from the source's files to the checked ones."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal, get_args

import torch

from caffe_nets.builders.options import parse_size
from caffe_nets.data.preprocessing import Preprocessing
from caffe_nets.errors import UserError
from caffe_nets.export import decoders, description, ending, folding, sequences
from caffe_nets.export.check import Check
from caffe_nets.export.flow import Flow
from caffe_nets.export.folder import Folder
from caffe_nets.export.samples import samples, takes_images
from caffe_nets.export.source import Source, foreign, generated
from caffe_nets.export.targets import Built, CaffeTarget, OnnxTarget, Target
from caffe_nets.files import PathLike
from caffe_nets.project import NetFiles

End = Literal["heads", "decoded", "nms"]


@dataclass(frozen=True)
class Exported:
    folder: Path
    files: list[Path]  # the model's, then the description
    description: dict[str, Any]  # as in that file
    notes: list[str]

    @property
    def difference(self) -> float:
        """The largest difference from the source, relative to the largest value of the same blob."""
        return float(self.description["check"]["difference"])

    @property
    def result(self) -> dict[str, Any]:
        """For --json."""
        paths = {"out": str(self.folder), "written": list(map(str, self.files))}
        return {"difference": self.difference, **paths, **self.description, "notes": self.notes}

    def describe(self) -> str:
        about, lines = self.description, [f"Wrote {', '.join(path.name for path in self.files)} to {self.folder}"]
        for kind in ("input", "output"):
            lines += [f"  {kind:6} {x['name']}: {' x '.join(map(str, x['shape']))}" for x in about[f"{kind}s"]]
        outside = Counter(about.get("outside_caffe_1_0", {}).values())
        for counts, title in ((about.get("rewritten"), "Rewritten in stock layers"), (outside, "Outside Caffe 1.0")):
            if counts:
                lines.append(f"{title}: {', '.join(f'{count} {kind}' for kind, count in counts.items())}")
        check = about["check"]
        found = f", and {check['detections']:,} detections agree" if check.get("detections") else ""
        lines.append(
            f"Checked in {check['runtime']} on {check['input']} and a second input: it differs from the source by "
            f"{self.difference:.1e} (limit {check['tolerance']:g}){found}."
        )
        return "\n".join(lines)


def export(
    net: PathLike | None = None,
    *,
    to: Literal["caffe", "onnx"],
    out: PathLike,
    model: PathLike | None = None,
    weights: PathLike | None = None,
    size: int | str | tuple[int, int] | None = None,
    outputs: Sequence[str] = (),
    end: End | None = None,
    threshold: float | None = None,
    preprocessing: Preprocessing | None = None,
    fold_input: bool = False,
    feed: Literal["bgr", "rgb"] | None = None,
    dynamic_batch: bool = False,
    unroll: bool = False,
    keep: Sequence[str] = (),
    image: PathLike | None = None,
    tolerance: float = 1e-4,
) -> Exported:
    """Write a trained net for a device, having checked it against its source. A UserError leaves nothing behind.

    Args:
        net: A generated net's name, or the folder that has its net.yaml.
        to: "caffe" for deploy.prototxt and deploy.caffemodel, or "onnx" for model.onnx.
        out: The folder. Only an earlier, unchanged export in it is replaced.
        model: Any deploy or training prototxt, in place of `net`. It needs `weights`.
        weights: By default, the net's last snapshot.
        size: N, "WxH" or (width, height), in place of the file's own.
        outputs: The blobs to end at, in place of the file's own.
        end: "heads" leaves decoding to the device. For ONNX, "decoded" gives every box with its scores, or a reader's
            labels, and "nms" the detections. By default a net ends at its heads, and a `model` where its file does.
        threshold: The lowest score of a detection, in place of the file's own.
        preprocessing: That of a `model`, whose deploy file cannot state it.
        fold_input: Take pixels from 0 to 255, and normalise them inside.
        feed: The order of those pixels' channels, if it is not the net's own. It implies `fold_input`.
        dynamic_batch: For ONNX, take any number of images.
        unroll: For Caffe, write each LSTM as plain layers, step by step.
        keep: For Caffe, the types from other forks that are not to be rewritten.
        image: The photo to check on, which becomes the reference input. By default, one of the net's validation data.
        tolerance: The largest difference allowed, relative to the largest value of each output.
    """
    choices = {
        "to": (to, "caffe", "onnx"),
        "end": (end or "nms", *get_args(End)),
        "feed": (feed or "bgr", "bgr", "rgb"),
    }
    for name, (value, *allowed) in choices.items():
        if value not in allowed:
            raise UserError(f"`{name}` is one of {', '.join(allowed)}, not {value!r}.")
    if not (0 < tolerance < 0.1 and 0 <= (threshold or 0) < 1):
        raise UserError("--tolerance must be above 0 and below 0.1, and --threshold from 0 to below 1.")
    target = _target(to, end, dynamic_batch, unroll, keep)
    outputs = [outputs] if isinstance(outputs, str) else outputs
    source = _source(net, model, weights, size, outputs, preprocessing, to == "onnx")
    folder = Folder(Path(out), target.stem, target.models, [source.model, source.weights, Path(image or source.model)])
    folder.replaceable()
    with torch.no_grad():
        original = source.load()
        flow = Flow(original, source.outputs)
        decoding, ends = ending.apply(flow, source, end, threshold, to == "onnx")
        raw_order = _raw_order(flow, source, fold_input, feed)
        trials, shown = samples(source, flow, Path(image) if image else None, raw_order)
        markers, check = sequences.marker_inputs(flow), Check(original, flow, trials, tolerance)
        del original
        folding.inline_constants(flow)
        changes = {"folded_layers": folding.fold_affine(flow)} | target.prepare(flow)
        if raw_order and source.preprocessing:
            swap = flow.shapes[flow.inputs[0]][1] == 3 and (raw_order == "rgb") != source.preprocessing.rgb
            if added := folding.fold_input(flow, source.preprocessing, swap):
                source.notes.append(f"The first layer pads or is no plain convolution, so '{added}' normalises.")
        build = partial(target.build, flow, source.name, ends, check.names)
        built = build()
        results = check.run(built.run, dynamic_batch)
        if check.detections == 0:
            _check_without_threshold(check, build, dynamic_batch)
            source.notes.append("It found nothing in the check's inputs, so NMS was checked with no score threshold.")
    if dropped := [name for name in markers if name not in built.inputs]:
        source.notes.append(f"Each call is one whole sequence, so there is no input '{dropped[0]}'.")
    files, interface = description.reference(folder, built, trials[0], results)
    about = description.whole(source, flow, interface, raw_order, decoding)
    about |= changes | {"check": {"runtime": target.runtime, "input": shown, **check.summary()}}
    about = folder.write(built.files | files, about)
    paths = [folder.path / name for name in (*target.models[::-1], folder.description)]
    return Exported(folder.path, paths, about, source.notes + check.notes + target.notes(flow, decoding))


def _target(to: str, end: str | None, dynamic_batch: bool, unroll: bool, keep: Sequence[str]) -> Target:
    if to == "onnx":
        if unroll or keep:
            raise UserError("--unroll and --keep are only for --to caffe.")
        return OnnxTarget(dynamic_batch)
    if dynamic_batch or end in ("decoded", "nms"):
        raise UserError("--decode, --nms and --dynamic-batch are only for --to onnx.")
    return CaffeTarget(unroll, keep)


def _source(
    net: PathLike | None,
    model: PathLike | None,
    weights: PathLike | None,
    size: Any,
    outputs: Sequence[str],
    preprocessing: Preprocessing | None,
    for_onnx: bool,
) -> Source:
    if bool(net) == bool(model):
        raise UserError("Name a net, or give --model and --weights, but not both.")
    if size is not None:
        size = parse_size("x".join(map(str, size)) if isinstance(size, tuple | list) else str(size))
    if net:
        if preprocessing:
            raise UserError("--mean, --scale and --channels are only for --model; a net's are in its net.yaml.")
        return generated(NetFiles.find(str(net)), weights, size, outputs, for_onnx)
    if not (model and weights):
        raise UserError("--model needs --weights.")
    return foreign(Path(model), Path(weights), size, outputs, preprocessing)


def _raw_order(flow: Flow, source: Source, fold_input: bool, feed: str | None) -> str | None:
    """The channel order of the pixels that the export takes, or None if it takes them normalised."""
    shape, own = flow.shapes[flow.inputs[0]], source.preprocessing
    if own and takes_images(shape) and shape[1] < len(set(own.mean_bgr)):
        raise UserError(f"{source.origin} takes grey images, so its mean is one number.")
    if not (fold_input or feed):
        return None
    if not takes_images(shape):
        raise UserError(f"--fold-input is for a net whose first input is a grey or colour image, unlike {flow.origin}.")
    if not own:
        raise UserError(f"{source.origin} does not state its preprocessing. Give --mean, --scale or --channels.")
    return feed or ("rgb" if own.rgb else "bgr")


def _check_without_threshold(check: Check, build: Callable[[], Built], dynamic_batch: bool) -> None:
    for layer in check.flow.layers:
        if decoders.is_detector(layer.param):
            decoders.options_of(layer).confidence_threshold = -1
    check.run(build().run, dynamic_batch)
