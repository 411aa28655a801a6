"""Control of Python's cyclic garbage collector."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def pause_garbage_collection() -> Iterator[None]:
    """Wrap code that allocates many long-lived objects, such as a large import or the reading of a data set.

    Every collection would traverse those objects again. On exit they move to the oldest generation.
    """
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():  # unfreeze() would also release what the calling program has frozen
            gc.freeze()
            gc.unfreeze()
        gc.enable()
