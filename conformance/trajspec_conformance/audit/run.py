"""Auditing many files, one on each core. A worker's results wait on disk, so that no process holds a file's worth."""

import multiprocessing
import os
import pickle
import signal
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from trajspec_conformance.audit.account import Event, Options
from trajspec_conformance.audit.sessions import audit_file
from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.trace.reader import STANDARD_INPUT


@contextmanager
def auditing(paths: Sequence[Path], options: Options) -> Iterator[Iterator[Iterator[Event]]]:
    """Yields the events of each file, in the order of `paths`."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    workers = min(len(paths), cores or 1)
    if workers < 2 or STANDARD_INPUT in paths:
        yield (audit_file(path, options) for path in paths)
        return
    quiet = signal.SIGINT, signal.SIG_IGN
    with (
        TemporaryDirectory() as folder,
        ProcessPoolExecutor(workers, initializer=signal.signal, initargs=quiet) as pool,
    ):
        others = set(multiprocessing.active_children())
        try:
            jobs = [pool.submit(_spool, path, options, Path(folder, str(at))) for at, path in enumerate(paths)]
            yield (_unspool(job.result()) for job in jobs)
        except BrokenExecutor:
            raise CannotJudge("a worker process was killed; the machine may be out of memory") from None
        finally:
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()  # Or an error would have to wait for every other file.


def _spool(path: Path, options: Options, spool: Path) -> Path:
    with spool.open("wb") as stream:
        for event in audit_file(path, options):
            pickle.dump(event, stream)
    return spool


def _unspool(spool: Path) -> Iterator[Event]:
    with spool.open("rb") as stream:
        while stream.peek(1):
            yield pickle.load(stream)
    spool.unlink()
