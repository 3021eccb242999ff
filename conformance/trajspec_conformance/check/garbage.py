"""Keeping the garbage collector from scanning a run again and again."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def rare_garbage_scans() -> Iterator[None]:
    """Traces are many small objects without cycles. To freeze and thaw makes them old without a scan."""
    before, is_ours = gc.get_threshold(), not gc.get_freeze_count()
    gc.set_threshold(100_000)
    if is_ours:
        gc.freeze()
    try:
        yield
    finally:
        if is_ours:
            gc.freeze()
            gc.unfreeze()
        gc.set_threshold(*before)
