"""Auditing a run. This process sorts the lines into sessions, and every core audits some of those."""

import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from itertools import chain, islice
from pathlib import Path
from tempfile import SpooledTemporaryFile

from trajspec_conformance.audit.account import Event, Options
from trajspec_conformance.audit.bundles import Bundle, bundles_of
from trajspec_conformance.audit.loose_ends import LooseEnds
from trajspec_conformance.audit.sessions import Audited, audit_bundle
from trajspec_conformance.errors import CannotJudge

BATCH_BYTES, LEAST_COST = 2**20, 2**12
"""Of the lines that a worker gets at once. A session costs more than a few short lines suggest."""
BATCHES_WITHOUT_WORKERS = 2
SPOOL_BYTES = 2**22

Batch = Sequence[Bundle | Event]


def audit_files(paths: Sequence[Path], options: Options) -> Generator[Event, None, None]:
    """In the order in which sessions end. Those that never do, or that may begin in another file, come last."""

    with SpooledTemporaryFile(SPOOL_BYTES) as spool:
        loose_ends = LooseEnds(spool, options, in_several_files=len(paths) > 1)
        for batch, results in _on_every_core(_batches(bundles_of(paths)), options):
            for item, audited in zip(batch, results, strict=True):
                yield from loose_ends.unless_it_must_wait(item, audited) if isinstance(item, Bundle) else [item]
        yield from loose_ends.events()


def _batches(items: Iterable[Bundle | Event]) -> Iterator[Batch]:
    batch, size = list[Bundle | Event](), 0
    for item in items:
        batch.append(item)
        size += LEAST_COST + (item.size if isinstance(item, Bundle) else 0)
        if size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    yield batch


def _audit_batch(batch: Batch, options: Options) -> list[Audited]:
    return [audit_bundle(item, options) if isinstance(item, Bundle) else Audited() for item in batch]


def _on_every_core(batches: Iterator[Batch], options: Options) -> Iterator[tuple[Batch, list[Audited]]]:
    """In order, and with only a few under way, so that memory does not follow the length of the run."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for batch in islice(batches, BATCHES_WITHOUT_WORKERS if cores > 1 else None):
        yield batch, _audit_batch(batch, options)
    if (following := next(batches, None)) is None:
        return
    others = set(multiprocessing.active_children())
    under_way: deque[tuple[Batch, Future[list[Audited]]]] = deque()
    with ProcessPoolExecutor(cores, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN)) as pool:
        try:
            for batch in chain([following], batches):
                under_way.append((batch, pool.submit(_audit_batch, batch, options)))
                if len(under_way) > cores + 1:
                    oldest, job = under_way.popleft()
                    yield oldest, job.result()
            yield from ((batch, job.result()) for batch, job in under_way)
        except BrokenExecutor:
            raise CannotJudge("a worker process was killed; the machine may be out of memory") from None
        except BaseException:
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()  # Or an error would have to wait for every other batch.
            raise
