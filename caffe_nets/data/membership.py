"""The record of which samples given weights were trained on, and which were held out, as sets of hashed keys."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from caffe_nets.errors import UserError
from caffe_nets.proto import pb

_HASH_TYPE = np.dtype("<u8")


@dataclass(frozen=True)
class Membership:
    """See pb.Membership for the fields, and sample_keys.py for the keys. It is false if it records nothing."""

    training_keys: bytes = b""
    held_out_keys: bytes = b""
    sources: tuple[str, ...] = ()
    legacy_mtime: float = 0
    keeps_validation: bool = False

    def __bool__(self) -> bool:
        return bool(self.training_keys or self.legacy_mtime)

    @classmethod
    def from_keys(cls, training_keys: Iterable[bytes], held_out_keys: Iterable[bytes]) -> Membership:
        return cls(_sort_hashes(map(_hash_key, training_keys)), _sort_hashes(map(_hash_key, held_out_keys)))

    @classmethod
    def from_proto(cls, message: pb.Membership) -> Membership:
        keys = (message.training_keys, message.held_out_keys)
        if any(len(hashes) % _HASH_TYPE.itemsize for hashes in keys):
            raise UserError("The weights' record of their training samples is damaged. Copy the file again.")
        return cls(*keys, tuple(message.source), message.legacy_mtime, message.keeps_validation)

    def to_proto(self) -> pb.Membership:
        return pb.Membership(
            training_keys=self.training_keys or None,
            held_out_keys=self.held_out_keys or None,
            source=self.sources,
            legacy_mtime=self.legacy_mtime or None,
            keeps_validation=self.keeps_validation,
        )

    @cached_property
    def _hashes_by_split(self) -> dict[str, np.ndarray]:
        keys = {"train": self.training_keys, "val": self.held_out_keys}
        return {split: np.frombuffer(hashes, _HASH_TYPE) for split, hashes in keys.items()}

    def find_split(self, key: bytes) -> str | None:
        """Return "train" if a training sample had `key`, else "val" if a held-out sample had it, else None."""
        value = np.frombuffer(_hash_key(key), _HASH_TYPE)[0]
        for split, hashes in self._hashes_by_split.items():
            if (index := hashes.searchsorted(value)) < len(hashes) and hashes[index] == value:
                return split
        return None

    def merge_keys(self, other: Membership) -> Membership:
        return replace(
            self,
            training_keys=_sort_hashes([self.training_keys, other.training_keys]),
            held_out_keys=_sort_hashes([self.held_out_keys, other.held_out_keys]),
            legacy_mtime=self.legacy_mtime or other.legacy_mtime,
        )


EMPTY_MEMBERSHIP = Membership()


def _hash_key(key: bytes) -> bytes:
    return hashlib.sha256(key).digest()[: _HASH_TYPE.itemsize]


def _sort_hashes(parts: Iterable[bytes]) -> bytes:
    return np.unique(np.frombuffer(b"".join(parts), _HASH_TYPE)).tobytes()
