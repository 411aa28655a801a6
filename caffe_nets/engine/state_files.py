"""Reading and writing solver states."""

from itertools import chain
from pathlib import Path

import numpy as np

from caffe_nets.engine.weight_files import is_hdf5
from caffe_nets.errors import UserError
from caffe_nets.files import PathLike, atomic, is_file, read_bytes
from caffe_nets.hdf5_files import hdf5_array, open_hdf5
from caffe_nets.proto import pb
from caffe_nets.proto.blobs import decode, to_array, to_blob, write_messages

_EXTRAS = "caffe_nets"  # in an HDF5 state, the fields that Caffe does not have


def write_state(path: PathLike, state: pb.SolverState, history: list[np.ndarray], hdf5: bool) -> None:
    if not hdf5:
        write_messages(path, chain([state], (pb.SolverState(history=[to_blob(array)]) for array in history)))
        return
    with atomic(path) as scratch, open_hdf5(scratch, "w") as file:
        file["iter"], file["current_step"] = (
            np.array([state.iter], np.int32),
            np.array([state.current_step], np.int32),
        )
        file["learned_net"] = np.array(state.learned_net.encode(), f"S{len(state.learned_net.encode()) + 1}")
        file[_EXTRAS] = np.frombuffer(state.SerializeToString(), np.uint8)
        file.create_group("history").update({str(index): array for index, array in enumerate(history)})


def read_state(path: PathLike) -> tuple[pb.SolverState, list[np.ndarray]]:
    not_a_state = UserError(f"{path} is not a solver state. To start from a model's weights, use -weights.")
    if ".caffemodel" in Path(path).suffixes:
        raise not_a_state
    state = pb.SolverState()
    if is_hdf5(path):
        with open_hdf5(path) as file:
            if "history" not in file:
                raise not_a_state
            decode(hdf5_array(file[_EXTRAS], path).tobytes() if _EXTRAS in file else b"", state, path, "solver state")
            state.iter, state.current_step = (int(hdf5_array(file[x], path).item()) for x in ("iter", "current_step"))
            if "learned_net" in file:
                state.learned_net = hdf5_array(file["learned_net"], path, text=True).item()
            return state, [hdf5_array(file[f"history/{i}"], path, "f4") for i in range(len(file["history"]))]
    if not decode(read_bytes(path), state, path, "solver state").HasField("iter"):
        raise not_a_state
    if not isinstance(state.learned_net, str) or state.iter < 0:
        raise UserError(f"{path} is damaged. Resume from an earlier snapshot, or give its .caffemodel to -weights.")
    return state, [to_array(blob, origin=path) for blob in state.history]


def weights_of(state: pb.SolverState, path: PathLike) -> Path:
    """The file beside the state comes first: a moved run's recorded path may now name another run's weights."""
    beside = Path(path).with_name(Path(state.learned_net).name or "?")
    return beside if is_file(beside) else Path(state.learned_net)
