"""Building the contract that a run saves with its weights."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from caffe_nets.data.groups import SampleRecord
from caffe_nets.data.membership import Membership
from caffe_nets.data.read_options import ReadOptions
from caffe_nets.data.sample_keys import record_samples
from caffe_nets.engine.contract import capture_contract, get_source_lists, iter_param_messages, parse_net
from caffe_nets.engine.weight_files import read_contract, resolve_weight_file
from caffe_nets.files import PathLike, is_file
from caffe_nets.proto import pb
from caffe_nets.readers.membership import DATASET_LAYER_TYPES, read_layer_splits


class ContractRecorder:
    """Samples are hashed at the first save, so that they do not delay the first iteration."""

    def __init__(self, contract: pb.Contract) -> None:
        self.contract = contract
        self.membership = Membership()
        # Per data layer: its sources, its samples by split, and its options.
        self._pending: list[tuple[tuple[str, ...], Mapping[str, Sequence[SampleRecord]], ReadOptions]] = []

    def inherit_contract(self, contract: pb.Contract) -> None:
        """Count the training samples of `contract` as trained on."""
        self.membership = self.membership.merge_keys(Membership.from_proto(contract.membership))

    def inherit_weights(self, weights: PathLike) -> None:
        weights = resolve_weight_file(weights)
        if is_file(weights) and (contract := read_contract(weights)):
            self.inherit_contract(contract)

    def get_split_constraint(self) -> Membership:
        """Return the inherited record in the form that the run's data layers apply to their splits."""
        if not self.membership:
            return Membership()
        source_lists = get_source_lists(parse_net(self.contract.train, "the training net").layer)
        sources = tuple(source for sources in source_lists for source in sources)
        return replace(self.membership, sources=sources, keeps_validation=True)

    def read_samples(self, layers: Iterable[pb.LayerParameter], constraint: Membership) -> None:
        """List the samples of the training net's `layers`. Inside `shared_readings()` it reuses their reading."""
        for layer in (layer for layer in layers if layer.type in DATASET_LAYER_TYPES):
            options = replace(ReadOptions.from_layer(layer), membership=constraint)
            splits = read_layer_splits(layer, Path(), options)
            param = getattr(layer, DATASET_LAYER_TYPES[layer.type])
            by_role: dict[str, list[SampleRecord]] = {"train": [], "val": []}
            for name, samples in splits.items():
                by_role["train" if param.split in (name, "all") else "val"] += samples
            self._pending.append((tuple(param.source), by_role, options))
            if options.groups_file:  # it may be edited or unreadable by the first save
                self.build_contract()

    def build_contract(self) -> pb.Contract:
        while self._pending:
            sources, splits, options = self._pending[-1]
            options = replace(options, membership=replace(self.membership, sources=sources))
            self.membership = record_samples(splits["train"], splits["val"], options)
            self._pending.pop()
        self.contract.membership.CopyFrom(
            Membership(self.membership.training_keys, self.membership.held_out_keys).to_proto()
        )
        return self.contract


def create_recorder(
    solver: pb.SolverParameter, weight_sources: Iterable[PathLike], resumed_contract: pb.Contract | None = None
) -> ContractRecorder | None:
    """Return the recorder of a run that starts from `weight_sources`, or None unless its net is a generated one."""
    if not (contract := capture_contract(solver)):
        return None
    recorder = ContractRecorder(contract)
    for source in weight_sources:
        recorder.inherit_weights(source)
    if resumed_contract:
        recorder.inherit_contract(resumed_contract)
    return recorder


def attach_membership(layers: Iterable[pb.LayerParameter], membership: Membership) -> None:
    """Set `read_param.membership` in each of `layers` that reads a source. Call it before they are set up."""
    for layer in layers if membership else ():
        if any("source" in message.DESCRIPTOR.fields_by_name for _, message in iter_param_messages(layer)):
            layer.read_param.membership.CopyFrom(membership.to_proto())


def detach_membership(layers: Iterable[pb.LayerParameter]) -> None:
    """Undo `attach_membership` after setup, because a caffemodel stores its layers' parameters."""
    for layer in layers:
        if layer.read_param.HasField("membership"):
            layer.read_param.ClearField("membership")
            if not layer.read_param.ListFields():
                layer.ClearField("read_param")
