"""A net's files as they were when given weights were trained, whatever was regenerated or edited since."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path

from caffe_nets.data.folder import has_files
from caffe_nets.data.membership import Membership
from caffe_nets.data.read_options import LABEL_OPTIONS, ReadOptions
from caffe_nets.engine.contract import (
    FILE_FIELDS,
    ExtractedFiles,
    compare_contracts,
    find_contract,
    get_source_lists,
    iter_param_messages,
    parse_net,
    read_current_contract,
    require_known_side_effects,
)
from caffe_nets.engine.snapshots import Snapshots
from caffe_nets.errors import UserError
from caffe_nets.files import PathLike
from caffe_nets.log import log
from caffe_nets.project import NetFiles
from caffe_nets.proto import pb
from caffe_nets.proto.text import read_solver, to_text

# Fields of test.prototxt that are independent of the weights, so an edit after training takes effect.
_TUNABLE_FIELDS = {
    *("confidence_threshold", "nms_threshold", "top_k", "keep_top_k", "peaks_only"),
    *("strip_threshold", "line_threshold", "max_gap", "min_overlap", "side_gap", "mode"),
    *("prediction", "threshold", "class_threshold", "least_pixels", "refine"),
    *LABEL_OPTIONS,
    *("batch_size", "cache_mb", "weight_filler", "bias_filler", "filler"),
}
_DATA_FIELDS = {  # of the data layer's messages that identify the data by other fields than `source`
    "read_param": ("train_data", "val_data", "groups_file", *LABEL_OPTIONS),
    "identity_data_param": ("source", "landmarks", "pairs"),
}
_TRAINING_FIELDS = ("param", "seed", "propagate_down")


@dataclass(frozen=True)
class TrainedNet(NetFiles):
    """NetFiles whose prototxts and net.yaml have the content that is recorded for `weights`."""

    weights: PathLike = ""
    contract: pb.Contract | None = field(default=None, compare=False, repr=False)
    extracted: ExtractedFiles | None = field(default=None, compare=False, repr=False)  # the files that differ now

    def _get_path(self, name: str, current_path: Path) -> Path:
        return self.extracted.paths.get(name, current_path) if self.extracted else current_path

    train = property(lambda self: self._get_path("train", super().train))
    test = property(lambda self: self._get_path("test", super().test))
    deploy = property(lambda self: self._get_path("deploy", super().deploy))
    description = property(lambda self: self._get_path("description", super().description))

    def get_read_options(self, data_layer: pb.LayerParameter) -> ReadOptions:
        """Return the options of `data_layer`, with the record of the samples that the weights were trained on."""
        recorded = Membership.from_proto(self.contract.membership) if self.contract else Membership()
        sources = tuple(str(self.root / path) for paths in get_source_lists([data_layer]) for path in paths)
        return replace(ReadOptions.from_layer(data_layer, self.root), membership=replace(recorded, sources=sources))


def newest_weights(files: NetFiles) -> Path:
    if files.imported_weights.exists():
        return files.imported_weights
    solver = read_solver(files.solver)
    solver.snapshot_prefix = solver.snapshot_prefix and os.path.join(files.root, solver.snapshot_prefix)  # noqa: PTH118
    snapshots = Snapshots(solver, files.solver)
    if not (weights := snapshots.newest()):
        remedy = f"Run `caffe train -solver {files.solver}`, or give --weights."
        raise UserError(f"There is no snapshot in {snapshots.folder}. {remedy}")
    return weights


def load_trained_net(files: NetFiles, weights: PathLike | None = None) -> TrainedNet:
    """Bind `files` to `weights`, by default the newest snapshot. A TrainedNet of those weights is returned as it is."""
    if isinstance(files, TrainedNet) and weights in (None, files.weights):
        return files
    files = NetFiles(files.root, files.name, files.elsewhere)
    weights = weights or newest_weights(files)
    current = read_current_contract(files)
    if (contract := find_contract(weights, current, files.runs)) is None:
        return TrainedNet(files.root, files.name, files.elsewhere, weights)

    stale = [name for name in FILE_FIELDS if getattr(contract, name) not in (b"", getattr(current, name))]
    recorded = pb.Contract(**{name: getattr(contract, name) for name in stale})
    for name in ("test", "deploy"):
        if name in stale:
            path = getattr(files, name)
            recorded_net = parse_net(getattr(recorded, name), weights)
            try:
                current_net = parse_net(getattr(current, name), path)
            except UserError as error:
                raise UserError(f"{error} Correct the file, or generate the net again with --force.") from None
            if _should_use_current_data(recorded_net, current_net, files.root):
                _replace_sources(recorded_net, current_net)
            setattr(recorded, name, to_text(recorded_net).encode())
            if _strip_tunable_fields(recorded_net) == _strip_tunable_fields(current_net):
                stale.remove(name)
    if paths := [str(getattr(files, name)) for name in stale if name in ("test", "deploy")]:
        changed_fields = compare_contracts(contract, current)
        log.warning(
            f"Changed since {weights} was trained: {', '.join(changed_fields or paths)}. The net is used as it was "
            f"recorded for these weights. Train again to use the files in {files.folder}."
        )
    require_known_side_effects(recorded, current, weights, ("test", "deploy"))
    extracted = ExtractedFiles(recorded, stale) if stale else None
    return TrainedNet(files.root, files.name, files.elsewhere, weights, contract, extracted)


def _should_use_current_data(recorded: pb.NetParameter, current: pb.NetParameter, root: Path) -> bool:
    """Return whether the data of `recorded` is gone, or `current` is another net that reads the same kind of data."""
    if not all(has_files(root / path) for sources in get_source_lists(recorded.layer) for path in sources):
        return True
    return recorded.name != current.name and any(
        (old.type, old.read_param.split_version) == (new.type, new.read_param.split_version)
        for old, new in zip(recorded.layer[:1], current.layer[:1])
    )


def _replace_sources(recorded: pb.NetParameter, current: pb.NetParameter) -> None:
    """Make `recorded` read the data of `current`."""
    for recorded_layer, current_layer in zip(recorded.layer[:1], current.layer[:1]):
        for message_name in {*dict(iter_param_messages(recorded_layer)), "read_param"}:
            target = getattr(recorded_layer, message_name)
            source = getattr(current_layer, message_name)
            names = _DATA_FIELDS.get(message_name, ("source",) if hasattr(target, "source") else ())
            values = {field.name: value for field, value in source.ListFields() if field.name in names}
            if message_name == "read_param" and target.split_version != source.split_version:
                continue
            for name in names:
                target.ClearField(name)
            target.MergeFrom(type(target)(**values))
    for recorded_layer, current_layer in zip(recorded.layer[-1:], current.layer[-1:]):
        if recorded_layer.HasField("widerface_evaluate_param"):
            recorded_layer.widerface_evaluate_param.MergeFrom(current_layer.widerface_evaluate_param)


def _strip_tunable_fields(net: pb.NetParameter) -> pb.NetParameter:
    stripped = pb.NetParameter(layer=net.layer)
    for layer in stripped.layer:
        for name in _TRAINING_FIELDS:
            layer.ClearField(name)
        for message_name, message in iter_param_messages(layer):
            for name in _TUNABLE_FIELDS.intersection(message.DESCRIPTOR.fields_by_name):
                if message_name != "threshold_param":  # an activation
                    message.ClearField(name)
            if not message.ListFields():
                layer.ClearField(message_name)
    return stripped
