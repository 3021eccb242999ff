"""The threads that a gateway starts, and whether they are at rest.

A thread is at rest when it has ended, or when it is *parked*: in `time.sleep`, or in `Condition.wait`, on which events,
semaphores, queues and futures are built. A parked thread goes on when it is notified, or when the stage's clock reaches
its deadline. `clock.py` sends those calls here.
"""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from math import inf
from typing import Any

from attrs import define

_wait, _notify = threading.Condition.wait, threading.Condition.notify
HURRIED_SECONDS = 0.001


@define(eq=False)
class Park:
    condition: threading.Condition
    deadline: float
    seconds: float
    was_notified: bool | None = None  # None while it lasts.


@define(eq=False)
class Job:
    """A call in a pool of threads, or a whole thread if it has no `pool`."""

    pool: Any = None
    has_started: bool = False
    is_hurried: bool = False
    park: Park | None = None


class Threads:
    def __init__(self) -> None:
        self._jobs: list[Job] = []
        self._parked: list[Job] = []  # In the order in which they are notified.
        self._lock = threading.RLock()
        self.are_let_go = False

    def add(self, pool: object = None) -> Job:
        with self._lock:
            self._jobs.append(job := Job(pool, has_started=pool is None))
        return job

    @contextmanager
    def running(self, job: Job) -> Iterator[None]:
        job.has_started = True
        try:
            yield
        finally:
            self.forget(job)

    def forget(self, job: Job) -> None:
        with self._lock:
            self._jobs = [other for other in self._jobs if other is not job]

    def busy(self) -> list[Job]:
        """A call that waits for a free thread of its pool is not."""
        with self._lock:
            taken = [job.pool for job in self._jobs if job.has_started]
            going = (job for job in self._jobs if job.has_started or taken.count(job.pool) < job.pool._max_workers)
            return [job for job in going if job.park is None]

    def parks(self) -> list[Park]:
        with self._lock:
            return [job.park for job in self._parked if job.park]

    def wait(self, job: Job, condition: threading.Condition, now: float, seconds: float | None) -> bool:
        """As `Condition.wait`, on the job's own thread."""
        if seconds is not None and seconds <= 0:
            return _wait(condition, 0)
        if seconds is not None and job.is_hurried:
            return _wait(condition, min(seconds, HURRIED_SECONDS))
        park = Park(condition, inf if seconds is None else now + seconds, inf if seconds is None else seconds)
        with self._lock:
            job.park = park
            self._parked.append(job)
        while park.was_notified is None:
            if _wait(condition) and park.was_notified is None and self.are_let_go:
                return True
        return park.was_notified

    def notify(self, condition: threading.Condition, count: int) -> None:
        """As `Condition.notify`."""
        waiting = [park for park in self.parks() if park.condition is condition]
        for park in waiting[:count]:
            self._end(park, was_notified=True)
        _notify(condition, 2**31 if waiting else count)

    def time_out(self, park: Park) -> None:
        with park.condition:
            self._end(park, was_notified=False)
            _notify(park.condition, 2**31)

    def hurry(self) -> None:
        """The threads outside a pool go their own way, and their sleeps are short. So the gateway can join them."""
        for job in [job for job in self._jobs if job.pool is None]:
            job.is_hurried = True
            self.forget(job)
            if (park := job.park) and park.deadline < inf:
                self.time_out(park)

    def let_go(self) -> None:
        """From now on they wait as they would anywhere."""
        self.are_let_go = True
        for park in self.parks():
            if park.deadline < inf:
                self.time_out(park)

    def _end(self, park: Park, *, was_notified: bool) -> None:
        with self._lock:
            for job in [job for job in self._parked if job.park is park]:
                self._parked.remove(job)
                job.park, park.was_notified = None, was_notified


def settling(future: Future[Any], call: Callable[[], object]) -> None:
    """Give `future` the outcome of `call`. Its callbacks have run by the time this returns."""
    if future.set_running_or_notify_cancel():
        try:
            result = call()
        except BaseException as error:
            future.set_exception(error)
        else:
            future.set_result(result)
