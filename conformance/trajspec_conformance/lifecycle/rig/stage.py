"""Two event loops on one thread, under a clock that moves only when it is told to.

A gateway serves on one thread while the trainer finishes sessions from another. Here the two loops take turns, so a
run is repeatable; yet a loop still sleeps until something wakes it, so code that is not thread-safe stalls as it would.
"""

import asyncio
import selectors
import socket
import time
from collections.abc import Callable, Collection, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context, copy_context
from functools import partial
from typing import Any, TypeVar

from attrs import frozen

from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.lifecycle.rig.clock import REAL, Clock
from trajspec_conformance.lifecycle.rig.network import Network

Value = TypeVar("Value")

NAP_SECONDS = 0.125
MAX_NAPS = 16
"""A sleep so short is polling, not a deadline. On each line a few of them end without any time passing."""
OVERSHOOT_SECONDS = 2**-12
"""So that a deadline which an advance reaches exactly has passed, whether it is compared with < or with <=."""
MOST_THREADS = 64
STUCK_SECONDS, IGNORED_SECONDS = 3, 0.5
"""Real time in which no thread works or comes to rest. After the second, a thread outside a pool is let be."""


@frozen
class _Timer:
    when: float
    is_nap: bool
    fire: Callable[[], object]
    is_off: Callable[[], bool] = lambda: False


class _Loop(asyncio.SelectorEventLoop):
    def __init__(self, stage: "Stage") -> None:
        self.stage, self.selector, self.woken = stage, selectors.DefaultSelector(), False
        super().__init__(self.selector)
        self.set_default_executor(ThreadPoolExecutor(MOST_THREADS))  # The default would depend on the machine.

    def time(self) -> float:
        return self.stage.clock.now

    def call_soon(self, callback: Any, *arguments: Any, context: Context | None = None) -> asyncio.Handle:  # type: ignore[override]
        self.woken |= self.is_running() or not any(loop.is_running() for loop in self.stage.loops)
        return super().call_soon(callback, *arguments, context=context)

    def call_at(  # type: ignore[override]
        self, when: float, callback: Any, *arguments: Any, context: Context | None = None
    ) -> asyncio.TimerHandle:
        handle = asyncio.TimerHandle(when, callback, arguments, self, context := context or copy_context())

        def fire() -> object:
            return self.call_soon(lambda: handle.cancelled() or callback(*arguments), context=context)

        self.stage.timers.append(_Timer(when, when - self.time() <= NAP_SECONDS, fire, handle.cancelled))
        return handle

    async def sock_connect(self, sock: socket.socket, address: Any) -> None:
        self.stage.network.connecting += 1
        try:
            await super().sock_connect(sock, address)
        finally:
            self.stage.network.connecting -= 1
        self.stage.network.watch(sock, address)

    def turn(self) -> bool:
        """Run one iteration, if there is anything to do."""
        if not (self.woken or self.selector.select(0)):
            return False
        self.woken = False
        self.stop()
        self.run_forever()
        return True


class Stage:
    """Use it while its `clock` is in force."""

    def __init__(self) -> None:
        self.clock, self.network = Clock(), Network()
        self.timers: list[_Timer] = []
        self.loops = self.trainer, self.server = _Loop(self), _Loop(self)

    def settle(self) -> None:
        """Run until only the schedule can make anything more happen."""
        for _ in range(MAX_NAPS):
            self._run_until_idle()
            if not self._fire(lambda timer: timer.is_nap):
                return
        self._run_until_idle()

    def wait_until(self, has_happened: Callable[[], object]) -> None:
        """In real time, for work that it cannot see, as on the threads of a tokenizer's native code."""
        quiet = _Quiet()
        while not has_happened() and quiet.seconds() < IGNORED_SECONDS:
            self.server.selector.select(0.01)
            self.settle()

    def advance(self, seconds: float) -> None:
        """However short the naps, the clock stops for them only once in `NAP_SECONDS`."""
        clock, end = self.clock, self.clock.now + seconds + OVERSHOOT_SECONDS
        while clock.now < end:
            stops = (clock.now + NAP_SECONDS if timer.is_nap else timer.when for timer in self._live_timers())
            clock.now = max(clock.now, min([end, *stops]))
            self._run_until_idle()

    def run(self, work: Coroutine[Any, Any, Value]) -> Value:
        """For work on the server's loop that needs no time to pass."""
        task = self.server.create_task(work)
        self.settle()
        if not task.done():
            raise TimeoutError("the gateway waits to start or stop, though nothing else is going on")
        return task.result()

    def tasks(self) -> set[asyncio.Task[Any]]:
        return {task for loop in self.loops for task in asyncio.all_tasks(loop)}

    def cancel_tasks(self, but: Collection[asyncio.Task[Any]] = ()) -> None:
        """A task may catch its cancellation and go on to wait for something else, so it is asked a few times."""
        for _ in range(4):
            if not (left := self.tasks().difference(but)):
                return
            for task in left:
                task.cancel()
            self._run_until_idle()

    def close(self) -> None:
        self.clock.threads.let_go()
        self.network.close()
        for loop in self.loops:
            loop.close()

    def _run_until_idle(self) -> None:
        quiet = _Quiet()
        while True:
            busy = self.clock.threads.busy()  # Before the loops are asked, since a thread's last act is to wake one.
            # The trainer goes first, so a finish that is free to return does so before anything else happens.
            if self.trainer.turn() or self.server.turn() or self._fire(lambda timer: timer.when <= self.clock.now):
                quiet = _Quiet()
                continue
            keys = (key for loop in self.loops for key in loop.selector.get_map().values())
            reading = {key.fd for key in keys if key.events & selectors.EVENT_READ}
            if not busy and not self.network.in_transit(reading):
                return
            REAL.sleep(0.0001)
            if busy and (seconds := quiet.seconds()) > IGNORED_SECONDS:
                for job in (job for job in busy if job.pool is None):
                    self.clock.threads.forget(job)
                if seconds > STUCK_SECONDS:
                    raise CannotJudge(
                        "a thread of the gateway waits for something that a schedule cannot follow, such as a lock or "
                        "a socket; it may sleep, or wait for an event, a condition, a queue.Queue or a future"
                    )

    def _live_timers(self) -> list[_Timer]:
        self.timers = [timer for timer in self.timers if not timer.is_off()]
        threads = self.clock.threads
        parks = (
            _Timer(one.deadline, one.seconds <= NAP_SECONDS, partial(threads.time_out, one)) for one in threads.parks()
        )
        return [*self.timers, *parks]

    def _fire(self, is_due: Callable[[_Timer], bool]) -> bool:
        due = sorted(filter(is_due, self._live_timers()), key=lambda timer: timer.when)
        self.timers = [timer for timer in self.timers if not is_due(timer)]
        for timer in due:
            timer.fire()
        return bool(due)


class _Quiet:
    """How long no other thread has worked, in real time."""

    def __init__(self) -> None:
        self._since, self._work = 0.0, -1.0

    def seconds(self) -> float:
        if (work := time.process_time() - time.thread_time()) > self._work + 0.001:
            self._since, self._work = REAL.monotonic(), work
        return float(REAL.monotonic() - self._since)
