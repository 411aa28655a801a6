"""Rejects nets whose results in BVLC Caffe depend on blobs that share memory. Here no two blobs do."""

from collections.abc import Collection, Sequence

from caffe_nets.errors import UserError
from caffe_nets.proto import pb


def _shares_bottom_data(layer: pb.LayerParameter) -> bool:
    """Return whether BVLC Caffe makes the tops of `layer` views of its bottom."""
    if layer.type in ("Concat", "Slice"):
        return len(layer.bottom) == len(layer.top) == 1
    return layer.type in ("Split", "Reshape", "Flatten") and len(layer.bottom) == 1


def _get_value_bottoms(layer: pb.LayerParameter) -> Sequence[str]:
    """Return the bottoms of which `layer` reads the values, and not only the shape."""
    if layer.type in ("Silence", "PriorBox"):
        return []
    return layer.bottom[:1] if layer.type == "Crop" else layer.bottom


def _is_identity(layer: pb.LayerParameter, phase: int) -> bool:
    return layer.type == "Dropout" and (layer.phase if layer.HasField("phase") else phase) == pb.TEST


def check_aliasing(layers: Sequence[pb.LayerParameter], phase: int, origin: str, outputs: Collection[str] = ()) -> None:
    """Raise UserError if an in-place layer overwrites, through an alias, a blob that is read later or is an output.

    `layers` has no implicit Splits yet. `outputs` names the blobs that are read besides the net's own outputs.
    """
    aliases: dict[str, set[str]] = {}  # blobs with the same memory in BVLC Caffe map to the same set
    writers: dict[str, pb.LayerParameter] = {}  # by blob, the layer that overwrote it through an alias
    required = set(outputs)
    parameter_tops: set[str] = set()
    unread: set[str] = set()

    def reject_net(writer: pb.LayerParameter, consequence: str) -> UserError:
        return UserError(
            f"{origin}: layer '{writer.name}' runs in place on '{writer.top[0]}', which in BVLC Caffe shares memory "
            f"with {consequence}. Give '{writer.name}' a top with a new name. To keep BVLC Caffe's values, also use "
            "that top wherever the overwritten values were read."
        )

    for layer in layers:
        if _shares_bottom_data(layer):
            bottom = layer.bottom[0]
            group = aliases.setdefault(bottom, {bottom})
            group.update(layer.top)
            aliases.update(dict.fromkeys(layer.top, group))
            if bottom in writers:
                writers.update(dict.fromkeys(layer.top, writers[bottom]))
        else:
            for top in layer.top:
                if top in layer.bottom and not _is_identity(layer, phase):
                    group = aliases.get(top, {top})
                    if group & parameter_tops:
                        raise reject_net(layer, "the weights of a Parameter layer, so every pass overwrites them")
                    writers.update(dict.fromkeys(group - {top}, layer))
            for bottom in _get_value_bottoms(layer):
                if bottom in writers:
                    raise reject_net(writers[bottom], f"'{bottom}', so it overwrites what layer '{layer.name}' reads")
            if layer.type == "Parameter":
                parameter_tops.update(layer.top)
        unread.difference_update(layer.bottom)
        unread.update(layer.top)
        required.update(top for top, weight in zip(layer.top, layer.loss_weight) if weight)
    for name in sorted((unread | required) & writers.keys()):
        raise reject_net(writers[name], f"'{name}', so it overwrites that output")
