"""Looking at logs and at nets."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from caffe_nets.errors import UserError
from caffe_nets.files import PathLike, several
from caffe_nets.project import LOG, RECORD, NetFiles, names_a_file

if TYPE_CHECKING:
    from caffe_nets.engine.costs import NetCosts
    from caffe_nets.runs.logs import History


def plot_log(logs: PathLike | Sequence[PathLike], out: PathLike | None = None) -> dict[str, History]:
    """The figures in log files, or in nets' last runs. With `out`, draw them too."""
    from caffe_nets.runs.logs import plot_histories, read_log

    def file_of(name: PathLike) -> PathLike:
        if (inside := Path(name, LOG)).is_file():
            return inside
        return name if names_a_file(name) else Path(f"{NetFiles.find(name).snapshot_prefix}{RECORD}", LOG)

    histories = {str(name): read_log(file_of(name)) for name in several(logs)}
    if not histories:
        raise UserError("Give at least one log.")
    if out:
        plot_histories(out, [(name * (len(histories) > 1), history) for name, history in histories.items()])
    return histories


def draw_net(
    net: PathLike,
    out: PathLike | None = None,
    phase: str = "TEST",
    inputs: Mapping[str, Sequence[int]] | None = None,
    stages: Sequence[str] = (),
) -> NetCosts:
    """The shapes and costs of a prototxt, or of a net's deploy or training file. With `out`, draw them too."""
    from caffe_nets.engine.costs import net_costs
    from caffe_nets.evaluation.net_table import draw
    from caffe_nets.proto import pb
    from caffe_nets.proto.text import read_net

    if phase not in ("TRAIN", "TEST"):
        raise UserError(f"phase is TRAIN or TEST, not '{phase}'.")
    if not names_a_file(net):
        net = NetFiles.find(net).train if phase == "TRAIN" else NetFiles.find(net).deploy
    shapes = {name: tuple(shape) for name, shape in (inputs or {}).items()}
    costs = net_costs(read_net(net, pb.Phase.Value(phase), stages=stages), str(net), shapes)
    if out:
        draw(costs, out)
    return costs
