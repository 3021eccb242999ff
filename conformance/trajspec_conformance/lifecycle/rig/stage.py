"""Two event loops on one thread, under a clock that moves only when it is told to.

A gateway serves on one thread while the trainer finishes sessions from another. Here the two loops take turns, so a
run is repeatable; yet a loop still sleeps until something wakes it, so code that is not thread-safe stalls as it would.
"""

import asyncio
import selectors
import socket
from collections.abc import Callable, Coroutine
from contextvars import Context, copy_context
from typing import Any, TypeVar

from attrs import frozen

from trajspec_conformance.lifecycle.rig.network import Network

Value = TypeVar("Value")

NAP_SECONDS = 0.125
MAX_NAPS = 16
"""A sleep so short is polling, not a deadline. On each line a few of them end without any time passing."""
OVERSHOOT_SECONDS = 2**-12
"""So that a deadline which an advance reaches exactly has passed, whether it is compared with < or with <=."""


@frozen
class _Timer:
    handle: asyncio.TimerHandle
    is_nap: bool
    fire: Callable[[], object]


class _Loop(asyncio.SelectorEventLoop):
    def __init__(self, stage: "Stage") -> None:
        self.stage, self.selector, self.woken = stage, selectors.DefaultSelector(), False
        super().__init__(self.selector)

    def time(self) -> float:
        return self.stage.now

    def call_soon(self, callback: Any, *arguments: Any, context: Context | None = None) -> asyncio.Handle:  # type: ignore[override]
        self.woken |= self.is_running() or not any(loop.is_running() for loop in self.stage.loops)
        return super().call_soon(callback, *arguments, context=context)

    def call_at(  # type: ignore[override]
        self, when: float, callback: Any, *arguments: Any, context: Context | None = None
    ) -> asyncio.TimerHandle:
        handle = asyncio.TimerHandle(when, callback, arguments, self, context := context or copy_context())

        def fire() -> object:
            return self.call_soon(lambda: handle.cancelled() or callback(*arguments), context=context)

        self.stage.timers.append(_Timer(handle, when - self.time() <= NAP_SECONDS, fire))
        return handle

    def run_in_executor(self, executor: Any, func: Any, *arguments: Any) -> asyncio.Future[Any]:  # type: ignore[override]
        self.stage.jobs.append(job := super().run_in_executor(executor, func, *arguments))
        return job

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
    def __init__(self) -> None:
        self.now = 1000.0
        self.network = Network()
        self.timers: list[_Timer] = []
        self.jobs: list[asyncio.Future[Any]] = []
        self.loops = self.trainer, self.server = _Loop(self), _Loop(self)

    def settle(self) -> None:
        """Run until only the schedule can make anything more happen."""
        for _ in range(MAX_NAPS):
            self._run_until_idle()
            if not self._fire(lambda timer: timer.is_nap):
                return
        self._run_until_idle()

    def advance(self, seconds: float) -> None:
        end = self.now + seconds + OVERSHOOT_SECONDS
        while self.now < end:
            self.now = max(
                self.now, min([end, *(one.handle.when() for one in self.timers if not one.handle.cancelled())])
            )
            self._run_until_idle()

    def run(self, work: Coroutine[Any, Any, Value]) -> Value:
        """For work on the server's loop that needs no time to pass."""
        task = self.server.create_task(work)
        self.settle()
        if not task.done():
            raise TimeoutError("the gateway waits to start or stop, though nothing else is going on")
        return task.result()

    def cancel_tasks(self) -> None:
        """A task may catch its cancellation and go on to wait for something else, so it is asked a few times."""
        for _ in range(4):
            for loop in self.loops:
                for task in asyncio.all_tasks(loop):
                    task.cancel()
            self._run_until_idle()

    def close(self) -> None:
        self.network.close()
        for loop in self.loops:
            loop.close()

    def _run_until_idle(self) -> None:
        while True:
            # The trainer goes first, so a finish that is free to return does so before anything else happens.
            if self.trainer.turn() or self.server.turn() or self._fire(lambda timer: timer.handle.when() <= self.now):
                continue
            keys = (key for loop in self.loops for key in loop.selector.get_map().values())
            reading = {key.fd for key in keys if key.events & selectors.EVENT_READ}
            if all(job.done() for job in self.jobs) and not self.network.in_transit(reading):
                return
            self.server.selector.select(0.001)

    def _fire(self, is_due: Callable[[_Timer], bool]) -> bool:
        live = sorted((one for one in self.timers if not one.handle.cancelled()), key=lambda one: one.handle.when())
        self.timers, due = [one for one in live if not is_due(one)], [one for one in live if is_due(one)]
        for timer in due:
            timer.fire()
        return bool(due)
