"""Opening HDF5 files, and reading their arrays within limits."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from caffe_nets.errors import UserError
from caffe_nets.files import PathLike
from caffe_nets.limits import MAX_BLOB_COUNT, MAX_HDF5_EXPANSION

_SMALL_ARRAY_BYTES = 2**20


@contextmanager
def open_hdf5(path: PathLike, mode: str = "r") -> Iterator[Any]:
    import h5py

    try:
        with h5py.File(path, mode) as file:
            yield file
    except UserError:
        raise
    except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:  # h5py's, for one damage or another
        reason = os.strerror(number) if (number := getattr(error, "errno", None)) else error
        raise UserError(f"Cannot {'read' if mode == 'r' else 'write'} {path} as HDF5: {reason}.") from None


def check_hdf5_array(item: Any, path: PathLike, text: bool = False) -> None:
    """Before it is read: a file of 2 KB can declare terabytes that it never wrote."""
    if not hasattr(item, "dtype") or item.shape is None or item.dtype.kind not in "biuf" + "SO" * text:
        raise UserError(f"{path}: '{item.name}' is not an array of numbers.")
    stored = 0 if item.external else item.id.get_storage_size()
    if item.is_virtual and item.size <= MAX_BLOB_COUNT:  # its values are in other files
        return
    if item.nbytes > max(stored * MAX_HDF5_EXPANSION, _SMALL_ARRAY_BYTES):
        raise UserError(
            f"{path}: '{item.name}' declares {item.nbytes:,} bytes and stores {stored:,}, which is over the limit of "
            f"{MAX_HDF5_EXPANSION:,} to 1. It is damaged, or was never filled."
        )


def hdf5_array(item: Any, path: PathLike, dtype: str | None = None, text: bool = False) -> Any:
    check_hdf5_array(item, path, text)
    return (item.astype(dtype) if dtype else item)[...]
