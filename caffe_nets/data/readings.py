"""Letting the layers that start together share one reading of their data."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from caffe_nets.garbage_collection import pause_garbage_collection

_results: ContextVar[dict[Any, Any]] = ContextVar("readings")


@contextmanager
def shared_readings() -> Iterator[None]:
    """Inside, a `shared` function runs once for the same arguments. Nothing outlasts the block, so nothing is stale."""
    token = _results.set(_results.get({}))  # a block within another shares that one's
    try:
        yield
    finally:
        _results.reset(token)


def shared[**P, T](read: Callable[P, T]) -> Callable[P, T]:
    """For a function of hashable arguments whose callers leave its result as it is."""

    @functools.wraps(read)
    def once(*args: P.args, **kwargs: P.kwargs) -> T:
        results, key = _results.get({}), (read, args, *kwargs.items())
        if key not in results:
            with pause_garbage_collection():
                results[key] = read(*args, **kwargs)
        result: T = results[key]
        return result

    return once
