"""One clock for everything in a gateway: its event loops, the `time` module, and the waits of its threads.

While a move is played, the standard library's functions are replaced by those below. They act differently only on the
stage's own thread and on the threads that are started from it.
"""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache, partial
from math import ceil
from types import SimpleNamespace
from typing import Any

from trajspec_conformance.lifecycle.rig.references import Place, places_of
from trajspec_conformance.lifecycle.rig.threads import Job, Threads, settling

READINGS = ("monotonic", "perf_counter", "time", "monotonic_ns", "perf_counter_ns", "time_ns")
REAL = SimpleNamespace(
    **{name: getattr(time, name) for name in (*READINGS, "sleep")},
    wait=threading.Condition.wait,
    notify=threading.Condition.notify,
    start=threading.Thread.start,
    submit=ThreadPoolExecutor.submit,
)


class Clock:
    def __init__(self) -> None:
        # Near the real one, in case the two meet; and whole, as aiohttp rounds its long timeouts up to whole seconds.
        self.now = float(ceil(REAL.monotonic()))
        self._to_wall_clock = ceil(REAL.time() - self.now)
        self.threads = Threads()

    def read(self, name: str) -> float:
        seconds = self.now + (self._to_wall_clock if name.startswith("time") else 0)
        return round(seconds * 1e9) if name.endswith("_ns") else seconds

    @contextmanager
    def in_force(self) -> Iterator[None]:
        places = [*_METHODS, *_time_functions_in_modules(len(sys.modules))]
        for holder, name, _, replacement in places:
            setattr(holder, name, replacement)
        try:
            with _acting_for(self, None):
                yield
        finally:
            for holder, name, real, _ in places:
                setattr(holder, name, real)


class _ThisThread(threading.local):
    clock: Clock | None = None
    job: Job | None = None  # None on the stage's own thread.


_this_thread = _ThisThread()


def _clock() -> Clock | None:
    clock = _this_thread.clock
    return None if clock is None or clock.threads.are_let_go else clock


@contextmanager
def _acting_for(clock: Clock | None, job: Job | None) -> Iterator[None]:
    before = _this_thread.clock, _this_thread.job
    _this_thread.clock, _this_thread.job = clock, job
    try:
        yield
    finally:
        _this_thread.clock, _this_thread.job = before


def _run_as(clock: Clock, job: Job, call: Callable[[], object]) -> None:
    with clock.threads.running(job), _acting_for(clock, job):
        call()


def _read(name: str) -> Any:
    return clock.read(name) if (clock := _clock()) else getattr(REAL, name)()


def _sleep(seconds: float) -> None:
    if _clock() and _this_thread.job:
        with (never_notified := threading.Condition()):
            _wait(never_notified, seconds)
    else:
        REAL.sleep(seconds)


def _wait(condition: threading.Condition, timeout: float | None = None) -> bool:
    if (clock := _clock()) and (job := _this_thread.job):
        return clock.threads.wait(job, condition, clock.now, timeout)
    return bool(REAL.wait(condition, timeout))


def _notify(condition: threading.Condition, n: int = 1) -> None:
    if clock := _clock():
        clock.threads.notify(condition, n)
    else:
        REAL.notify(condition, n)


def _start(thread: threading.Thread) -> None:
    if clock := _clock():
        thread.run = partial(_run_as, clock, clock.threads.add(), thread.run)  # type: ignore[method-assign]
    with _acting_for(None, None):  # To wait for a thread to start is no rest.
        REAL.start(thread)


def _submit(pool: ThreadPoolExecutor, function: Any, /, *arguments: Any, **options: Any) -> Any:
    if not (clock := _clock()):
        return REAL.submit(pool, function, *arguments, **options)
    future, job = Future[Any](), clock.threads.add(pool)
    try:
        with _acting_for(None, None):  # A thread of the pool is a job only while it works on a call.
            REAL.submit(pool, _run_as, clock, job, partial(settling, future, partial(function, *arguments, **options)))
    except RuntimeError:
        clock.threads.forget(job)
        raise
    return future


_METHODS: list[Place] = [
    (threading.Condition, "wait", REAL.wait, _wait),
    (threading.Condition, "notify", REAL.notify, _notify),
    (threading.Thread, "start", REAL.start, _start),
    (ThreadPoolExecutor, "submit", REAL.submit, _submit),
]
_REPLACEMENTS = {id(getattr(REAL, name)): partial(_read, name) for name in READINGS} | {id(REAL.sleep): partial(_sleep)}
"""Like the functions that they replace, these do not become methods in a class."""


@lru_cache(maxsize=1)
def _time_functions_in_modules(count_of_modules: int) -> list[Place]:
    return list(places_of(_REPLACEMENTS, time))
