"""Starting and joining the processes that train together: one per GPU of `-gpu`, or those that torchrun starts."""

import ctypes
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from pathlib import Path

import torch
import torch.distributed as dist

from caffe_nets.log import set_glog_level

_RENDEZVOUS = "CAFFE_NETS_RENDEZVOUS"  # a file through which one machine's processes connect without a port
_PR_SET_PDEATHSIG = 1
_GRACE = 60  # seconds, in which a snapshot that is being written can be finished
_TIMEOUT = timedelta(hours=12)  # the others wait while the first one tests


@contextmanager
def together(count: int) -> Iterator[int]:
    """Yields this process's number on its machine. Unless a launcher has started them, it starts the others."""
    with ExitStack() as stack:
        if "RANK" not in os.environ or "WORLD_SIZE" not in os.environ:
            if count <= 1:
                yield 0
                return
            stack.enter_context(_others(count))
        rank, local = int(os.environ["RANK"]), int(os.environ.get("LOCAL_RANK", "0"))
        if rank:
            set_glog_level(2)
        if rank and _RENDEZVOUS in os.environ and sys.platform == "linux":
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        world_size = int(os.environ["WORLD_SIZE"])
        store = None  # a launcher's rendezvous is read from the environment
        if _RENDEZVOUS in os.environ:  # not a file:// URL, which PyTorch does not unquote
            store = dist.FileStore(os.environ[_RENDEZVOUS], world_size)
            store.set_timeout(_TIMEOUT)
        backend = "cpu:gloo,cuda:nccl" if torch.cuda.is_available() and dist.is_nccl_available() else "gloo"
        dist.init_process_group(backend, timeout=_TIMEOUT, world_size=world_size, rank=rank, store=store)
        yield local
        dist.destroy_process_group()


@contextmanager
def _others(count: int) -> Iterator[None]:
    """They are in sessions of their own, so that Ctrl-C reaches this process alone, which then asks them to stop."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update({"WORLD_SIZE": str(count), "LOCAL_WORLD_SIZE": str(count), "RANK": "0", "LOCAL_RANK": "0"})
        os.environ[_RENDEZVOUS] = str(Path(folder, "rendezvous"))
        if sys.platform == "linux":
            os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
        words = [sys.executable, *sys.orig_argv[1:]]
        others = [
            subprocess.Popen(words, env=os.environ | {"RANK": str(k), "LOCAL_RANK": str(k)}, start_new_session=True)
            for k in range(1, count)
        ]
        finished = threading.Event()
        for process in others:
            threading.Thread(target=_end_if_it_fails, args=(process, finished), daemon=True).start()
        try:
            yield
            for process in others:
                process.wait()
        finally:
            finished.set()
            for process in others:
                process.kill()


def _end_if_it_fails(process: subprocess.Popen, finished: threading.Event) -> None:
    """An exchange through gloo notices by itself, and is given time to. Joining and NCCL would wait for hours."""
    if (status := process.wait()) not in (0, 128 + signal.SIGTERM) and not finished.wait(
        _GRACE * dist.is_initialized()
    ):
        print(
            f"Error: Another of the training processes has stopped, with status {status}.", file=sys.stderr, flush=True
        )
        os._exit(1)
