"""One gateway, with a backend, clients and a trainer of its own: make a move, let all rest, and say what was seen."""

import asyncio
import socket
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from copy import deepcopy
from typing import Any

from attrs import evolve

from trajspec_conformance.errors import CannotJudge, describe
from trajspec_conformance.lifecycle.protocol import GatewayAdapter, Site, serving
from trajspec_conformance.lifecycle.rig.backend import Backend
from trajspec_conformance.lifecycle.rig.clients.client import Client, Question, Reply
from trajspec_conformance.lifecycle.rig.complaints import Complaints
from trajspec_conformance.lifecycle.rig.network import LOOPBACK
from trajspec_conformance.lifecycle.rig.router import Router
from trajspec_conformance.lifecycle.rig.stage import Stage
from trajspec_conformance.lifecycle.tokenizer import Tokenizer
from trajspec_conformance.trace import Line
from trajspec_conformance.trace.arguments import arguments_of
from trajspec_conformance.trace.live_sessions import Address
from trajspec_conformance.trace.schedule import REFUSED_BY_ROUTER
from trajspec_conformance.wire.side_effects import SideEffects

USUAL_LIMIT = 32_000
"""On new tokens, for a client that has to name one."""


class Rig:
    def __init__(self, adapter: GatewayAdapter, client: Client, tokenizer: Tokenizer, *, threads: bool) -> None:
        self.client, self.tokenizer = client, tokenizer
        self.replies: dict[str, Reply] = {}  # By request.
        self._adapter, self._stage = adapter, Stage()
        self._trainer = self._stage.trainer if threads else self._stage.server
        self._answer: Line = {"seen": []}
        self._backend = Backend(self._report, tokenizer.decode)
        self._exits = AsyncExitStack()
        self._side_effects = SideEffects()
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._streams: set[str] = set()
        self._holds: dict[str, asyncio.Event] = {}
        self._no_limit = USUAL_LIMIT
        self._complaints = Complaints()
        self._its_own_tasks: set[asyncio.Task[Any]] = set()  # The gateway ends these itself.

    def start(self, settings: Line, options: Line) -> None:
        with self._stage.clock.in_force():
            self._stage.run(self._start(settings, options))
        self._its_own_tasks = self._stage.tasks()

    def play(self, line: Line) -> Line:
        if line["op"] == "request":
            given = {name: line[name] for name in line.keys() & {"sid", "messages", "stream", "sampling", "spelling"}}
            return self.ask(line["id"], Question(**given, tools=[{"name": name} for name in line.get("tools", ())]))
        with self._move(line):
            match line["op"]:
                case "generate" | "fail":
                    self._backend.end(line)
                case "deliver" if line["id"] in self._holds:
                    self._holds[line["id"]].set()
                case "disconnect" if line["id"] in self._tasks:
                    self._tasks[line["id"]].cancel()
                case "open" | "finish" | "drop":
                    limit = (line.get("sampling_defaults") or {}).get("max_new_tokens", 0)
                    self._no_limit = max(self._no_limit, limit)
                    self._tasks[f"call {len(self._tasks)}"] = self._trainer.create_task(self._call(line))
                case "advance":
                    self._stage.advance(line["seconds"])
                case name if name not in ("reset", "deliver", "disconnect"):
                    raise CannotJudge(f"{name!r} is not an operation of a gateway")
        return self._answer

    def ask(self, name: str, question: Question) -> Line:
        """The move `request`."""
        with self._move({"id": name}):
            self._streams |= {name} if question.stream else set()
            asking = self._request(name, evolve(question, no_limit=self._no_limit))
            self._tasks[name] = self._stage.server.create_task(asking)
        return self._answer

    def wait_for_anything(self) -> Line:
        """The answer to the latest move, given a little real time if that is still empty."""
        with self._stage.clock.in_force():
            self._stage.wait_until(lambda: self._answer["seen"])
        return self._answer

    def close(self) -> None:
        self._answer = {"seen": []}
        # The verdict is in. What will not shut down loses its sockets all the same.
        with self._stage.clock.in_force(), self._complaints.listening(), suppress(Exception):
            self._stage.cancel_tasks(but=self._its_own_tasks)
            self._stage.clock.threads.hurry()
            with suppress(Exception, asyncio.CancelledError):
                self._stage.run(self._exits.aclose())
            self._stage.cancel_tasks()
        self._stage.close()

    async def _start(self, settings: Line, options: Line) -> None:
        options = options | {name: settings[name] for name in settings.keys() & {"max_turns_per_sid"}}
        front, router, worker = (self._stage.network.listen() for _ in range(3))
        self._url, self._router = _url(front), Router(self._backend, _url(worker), self._complaints.add)
        site = Site(
            listener=front,
            backend_url=_url(router),
            worker_url=_url(worker),
            tokenizer=self.tokenizer,
            handler_cancellation=settings.get("handler_cancellation", True),
            before_reply=self._hold,
        )
        for listener, app in ((router, self._router.app()), (worker, self._backend.app())):
            behind = evolve(site, listener=listener, handler_cancellation=True, before_reply=lambda: asyncio.sleep(0))
            await self._exits.enter_async_context(serving(app, behind))
        self._gateway = await self._exits.enter_async_context(self._adapter.serve(site, **options))

    @contextmanager
    def _move(self, line: Line) -> Iterator[None]:
        self._backend.line, self._answer = line, {"seen": []}
        with self._stage.clock.in_force(), self._complaints.listening():
            yield
            self._stage.settle()
        if complaint := self._complaints.take():
            self._answer["logged"] = complaint
        for request in self._router.take_lost_aborts():
            self._report({"event": "abort", "id": request, "status": REFUSED_BY_ROUTER})
        for task in [task for task in self._tasks.values() if task.done() and not task.cancelled()]:
            task.result()

    def _report(self, event: Line) -> None:
        self._answer["seen"].append(event)

    async def _hold(self) -> None:
        line = self._backend.line
        if line.get("held") and line["id"] in self._streams:
            await self._holds.setdefault(line["id"], asyncio.Event()).wait()

    async def _request(self, name: str, question: Question) -> None:
        reply = self.replies[name] = await self.client.ask(self._url, question)
        self._report({"event": "reply", "id": name} | reply.as_seen())

    async def _call(self, line: Line) -> None:
        sid, arguments = line.get("sid", "default"), arguments_of(line)
        self._side_effects.watch(Address(line["op"], (0, sid)), arguments, deepcopy(arguments))
        samples = []
        try:
            if line["op"] == "open":
                return self._gateway.open_session(sid, **arguments)
            if line["op"] == "finish":
                samples = list(await self._gateway.finish_session(sid, **arguments))
            else:
                await self._gateway.drop_session(sid, **arguments)
        except CannotJudge:
            raise
        except (Exception, asyncio.CancelledError) as error:
            if line["op"] == "open":
                return self._answer.update(rejected=True)
            return self._report({"event": "return", "id": line["id"], "error": describe(error)})
        self._backend.notice_hang_ups(self._stage.network.has_hung_up)
        self._answer |= self._side_effects.after(Address("get_trajectory", (0, sid)), {"samples": samples})
        return self._report({"event": "return", "id": line["id"], "samples": samples})


def _url(listener: socket.socket) -> str:
    return f"http://{LOOPBACK}:{listener.getsockname()[1]}"
