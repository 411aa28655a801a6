"""Making glibc's malloc reuse the memory of freed tensors, which is several times faster than faulting in more.

On other systems none of this does anything.
"""

import ctypes
import functools
import mmap
import os
import platform
import sys
from collections.abc import Sequence

_M_MXFAST, _M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_MMAP_MAX = 1, -1, -3, -4
_PR_SET_THP_DISABLE = 41
_PR_GET_THP_DISABLE = 42
_NO_THREAD_CACHE = "glibc.malloc.tcache_count=0"
_PIECE = 2**28

_seeded = False
_libc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
if _libc:
    _libc.malloc.argtypes, _libc.malloc.restype = [ctypes.c_size_t], ctypes.c_void_p
    _libc.prctl.argtypes = [ctypes.c_int, *[ctypes.c_ulong] * 4]
    _libc.free.argtypes = [ctypes.c_void_p]
    _libc.mincore.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_char_p]
    _libc.madvise.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]


def _ours_to_tune() -> bool:
    return bool(_libc) and "MALLOC_MMAP_THRESHOLD_" not in os.environ


def restart_without_thread_cache() -> None:
    """Replace this process by one whose heap can stay compact. The setting is read only when a program starts."""
    if _ours_to_tune() and "tcache_count" not in (others := os.environ.get("GLIBC_TUNABLES", "")):
        os.environ["GLIBC_TUNABLES"] = f"{others}:{_NO_THREAD_CACHE}".lstrip(":")
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])


@functools.cache
def keep_freed_memory() -> None:
    if not (_libc and _ours_to_tune()):
        return
    for option in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
        _libc.mallopt(option, 2**31 - 1)


def seed_small_holes(size: float) -> None:
    """Give the small objects of a pass of `size` bytes holes of their own, low in the heap.

    Otherwise they settle in the crumbs that aligning a tensor leaves at its ends. Freed tensors then cannot merge,
    and the heap grows to twice what is in use.
    """
    global _seeded
    if _seeded or not (_libc and _NO_THREAD_CACHE in os.environ.get("GLIBC_TUNABLES", "")):
        return
    _seeded = True
    _libc.mallopt(_M_MXFAST, 0)
    each = int(min(max(size / 25_000, 50_000), 300_000))
    sizes = [2**20] * 192 + [small for small in range(24, 121, 16) for _ in range(each)]
    for block in list(map(_libc.malloc, sizes))[::2]:
        _libc.free(block)


def reserve(size: float) -> None:
    """Extend the heap by this much, in huge pages, which become resident only when they are used."""
    if not (_libc and _ours_to_tune()):
        return
    _libc.mallopt(_M_TRIM_THRESHOLD, -1)
    if size > 2**31:  # or a tensor over the threshold would be mapped beside a heap that has room for it
        _libc.mallopt(_M_MMAP_MAX, 0)
    blocks = [_libc.malloc(_PIECE) for _ in range(round(size / _PIECE))]
    for block in filter(None, blocks):
        _libc.madvise(block - block % mmap.PAGESIZE, _PIECE + mmap.PAGESIZE, mmap.MADV_HUGEPAGE)
        _libc.free(block)


def growth(sizes: Sequence[int]) -> int:
    """By how much resident memory would rise if blocks of these sizes were allocated now, and written."""
    if not _libc:
        return sum(sizes)
    # malloc writes a header for each block. With huge pages that alone would make the blocks resident.
    was_disabled = _libc.prctl(_PR_GET_THP_DISABLE, 0, 0, 0, 0)
    if not was_disabled:
        _libc.prctl(_PR_SET_THP_DISABLE, 1, 0, 0, 0)
    blocks = [(_libc.malloc(size + mmap.PAGESIZE), size) for size in sizes]
    absent = 0
    for block, size in blocks:
        pages = ctypes.create_string_buffer(size // mmap.PAGESIZE + 1)
        if block:
            _libc.mincore(block - block % mmap.PAGESIZE, size, pages)
        absent += pages.raw.count(0)
        _libc.free(block)
    if not was_disabled:
        _libc.prctl(_PR_SET_THP_DISABLE, 0, 0, 0, 0)
    return absent * mmap.PAGESIZE


def release() -> None:
    """Give freed memory back to the system."""
    if _libc:
        _libc.malloc_trim(0)
