"""Saving and restoring where a solver has got to."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch

from caffe_nets import limits
from caffe_nets.engine.contract import find_contract, require_same_contract
from caffe_nets.engine.state_files import read_state, weights_of, write_state
from caffe_nets.engine.weight_files import count_blob_bytes, same_but_for_ones
from caffe_nets.errors import UserError
from caffe_nets.files import PathLike
from caffe_nets.layers.base import to_numpy
from caffe_nets.log import log
from caffe_nets.proto import pb
from caffe_nets.proto.blobs import to_array, to_blob

if TYPE_CHECKING:
    from caffe_nets.engine.solver import Solver

_MAX_BLOB_FRACTION = 0.95  # of a snapshot file; the rest is reserved for its other fields


def save(solver: Solver) -> str:
    """The weights go first, so that a state never names weights that are not there. Returns its path."""
    state = _state(solver)
    if not solver.replicas.is_first:
        return solver.snapshots.paths(solver.iter)[1]
    state.learned_net, path = solver.snapshots.claim(solver.iter)
    hdf5 = solver.snapshots.hdf5
    kind = "HDF5" if hdf5 else "binary proto"
    log.info(f"Snapshotting to {kind} file {state.learned_net}")
    solver.save_weights(state.learned_net)
    log.info(f"Snapshotting solver state to {kind} file {path}")
    write_state(path, state, [to_numpy(tensor) for tensor in solver.updater.history()], hdf5)
    return path


def fits_binary_format(solver: Solver) -> bool:
    """Return whether the caffemodel and the solver state both stay under protobuf's size limit."""
    weight_bytes = count_blob_bytes(solver.net.nodes, solver.param.snapshot_diff)
    history_bytes = 4 * sum(tensor.numel() for tensor in solver.updater.history())
    return max(weight_bytes, history_bytes) <= _MAX_BLOB_FRACTION * limits.MAX_FILE_BYTES


def _state(solver: Solver) -> pb.SolverState:
    """Every replica takes part."""
    state = pb.SolverState(iter=solver.iter, seed=solver.seed, solver_type=solver.param.type)
    state.replicas, state.parts = solver.replicas.count, solver.updater.parts
    solver.schedule.save(state)
    if scale := solver.loss_scale:
        state.loss_scale, state.steps_since_overflow = float(scale.value), int(scale.steps_since_overflow)
    for number, net in enumerate(solver.nets):
        for layer in (layer for layer in net.graph.layers if layer.stateful):
            copies = zip(*([tensor] if number else solver.replicas.gathered(tensor) for tensor in layer.carried))
            carried = [to_blob(to_numpy(tensor)) for tensors in copies for tensor in tensors]
            state.layer_state.add(
                net=number, layer=layer.position, name=layer.name, passes=layer.passes, carried=carried
            )
    return state


def restore(solver: Solver, path: PathLike) -> None:
    state, arrays = read_state(path)
    history = solver.updater.history()
    fits = len(arrays) == len(history) and all(same_but_for_ones(a.shape, h.shape) for a, h in zip(arrays, history))
    if not (fits and state.parts and state.replicas) or state.solver_type not in ("", solver.param.type):
        raise UserError(
            f"{path} is {'cut short, or ' * (len(arrays) < len(history))}from another net or solver type than "
            f"{solver.origin}. To start from its weights, give its .caffemodel to -weights."
        )
    if state.learned_net and (recorder := solver.net.contract_recorder):
        weights = weights_of(state, path)
        if recorded := find_contract(weights, recorder.contract, solver.snapshots.folder):
            require_same_contract(recorded, recorder.contract, weights)
            recorder.inherit_contract(recorded)
    if state.learned_net and (missing := solver.net.copy_from(weights := weights_of(state, path))):
        raise UserError(f"{weights} has no weights for layer '{missing[0]}'. It is cut short, or from another net.")
    for tensor, array in zip(history, arrays):
        tensor.copy_(torch.from_numpy(array).reshape(tensor.shape))
    solver.iter = state.iter
    solver.schedule.restore(state)
    if solver.loss_scale and state.loss_scale:
        solver.loss_scale.value.fill_(state.loss_scale)
        solver.loss_scale.steps_since_overflow.fill_(state.steps_since_overflow)
    if state.HasField("seed"):
        solver.seed = state.seed

    saved = {(item.net, item.layer, item.name): item for item in state.layer_state}
    for number, net in enumerate(solver.nets):
        net.context.seed = (solver.seed, number + 1)
        # A pass of the training net may now take more or fewer items, on other GPUs or in other memory.
        then, now = (
            ((1, 1), (1, 1))
            if number
            else ((state.replicas, state.parts), (solver.replicas.count, solver.updater.parts))
        )
        for layer in (layer for layer in net.graph.layers if layer.stateful):
            if not (item := saved.get((number, layer.position, layer.name))):
                # BVLC Caffe saves no positions. An uninterrupted run would have got this far.
                layer.passes, layer.carried = 0 if number else max(state.iter * solver.updater.passes, 0), []
                continue
            layer.passes = item.passes * then[0] * now[1] // (then[1] * now[0])
            share = len(item.carried) // now[0] if then == now else 0
            own = item.carried[share * net.context.replica :][:share]
            layer.carried = [torch.from_numpy(to_array(blob)).to(solver.device) for blob in own]
