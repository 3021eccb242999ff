"""Answering a schedule's lines with a Python adapter: make the move, let all come to rest, and say what was seen."""

import asyncio
import socket
from collections.abc import Callable, Collection
from contextlib import AsyncExitStack, suppress
from copy import deepcopy

import aiohttp
from attrs import evolve

from trajspec_conformance.errors import CannotJudge, describe
from trajspec_conformance.lifecycle.protocol import GatewayAdapter, Site, serving
from trajspec_conformance.lifecycle.rig import dialects
from trajspec_conformance.lifecycle.rig.backend import Backend
from trajspec_conformance.lifecycle.rig.network import LOOPBACK
from trajspec_conformance.lifecycle.rig.stage import Stage
from trajspec_conformance.lifecycle.rig.tokenizer import Tokenizer
from trajspec_conformance.trace import Line
from trajspec_conformance.trace.arguments import arguments_of
from trajspec_conformance.trace.live_sessions import Address
from trajspec_conformance.wire.host import Host
from trajspec_conformance.wire.side_effects import SideEffects


class GatewayHost(Host):
    def __init__(self, adapter: GatewayAdapter, options: Line | None = None, without: Collection[str] = ()) -> None:
        super().__init__(adapter, options or {}, without)
        self._adapter = adapter
        self._rig: _Rig | None = None

    def prepare(self, line: Line, text: bytes) -> Callable[[], Line]:
        def call() -> Line:
            if line["op"] == "reset" or self._rig is None:
                self.close()
                self._rig = rig = _Rig(self._adapter, threads="threads" in self.capabilities.supports)
                rig.stage.run(rig.start(line.get("gateway") or {}, self.constructor_options(line)))
            return self._rig.play(line)

        return lambda: self.inspector.observe(call)

    def close(self) -> None:
        rig, self._rig = self._rig, None
        if rig:
            rig.close()


class _Rig:
    """One gateway, with a backend, clients and a trainer of its own."""

    def __init__(self, adapter: GatewayAdapter, *, threads: bool) -> None:
        self.stage = Stage()
        self._adapter, self._dialect = adapter, dialects.DIALECTS[adapter.dialect]
        self._trainer = self.stage.trainer if threads else self.stage.server
        self._answer: Line = {"seen": []}
        self._backend = Backend(self._report)
        self._exits = AsyncExitStack()
        self._side_effects = SideEffects()
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._streams: set[str] = set()
        self._holds: dict[str, asyncio.Event] = {}

    async def start(self, settings: Line, options: Line) -> None:
        options = options | {name: settings[name] for name in settings.keys() & {"max_turns_per_sid"}}
        front, back = self.stage.network.listen(), self.stage.network.listen()
        self._url = _url(front) + self._dialect.path
        site = Site(
            listener=front,
            backend_url=_url(back),
            tokenizer=Tokenizer(),
            handler_cancellation=settings.get("handler_cancellation", True),
            before_reply=self._hold,
        )
        backend_site = evolve(site, listener=back, handler_cancellation=False, before_reply=lambda: asyncio.sleep(0))
        await self._exits.enter_async_context(serving(self._backend.app, backend_site))
        self._gateway = await self._exits.enter_async_context(self._adapter.serve(site, **options))
        connector = aiohttp.TCPConnector(force_close=True, limit=0)
        client = aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout())
        self._client = await self._exits.enter_async_context(client)

    def play(self, line: Line) -> Line:
        self._backend.line, self._answer = line, {"seen": []}
        match line["op"]:
            case "request":
                self._streams |= {line["id"]} if line.get("stream") else set()
                self._tasks[line["id"]] = self.stage.server.create_task(self._request(line))
            case "generate" | "fail":
                self._backend.end(line)
            case "deliver" if line["id"] in self._holds:
                self._holds[line["id"]].set()
            case "disconnect" if line["id"] in self._tasks:
                self._tasks[line["id"]].cancel()
            case "open" | "finish" | "drop":
                self._tasks[f"call {len(self._tasks)}"] = self._trainer.create_task(self._call(line))
            case "advance":
                self.stage.advance(line["seconds"])
            case name if name not in ("reset", "deliver", "disconnect"):
                raise CannotJudge(f"{name!r} is not an operation of a gateway")
        self.stage.settle()
        for name in [name for name, task in self._tasks.items() if task.done() and not task.cancelled()]:
            self._tasks[name].result()
        return self._answer

    def close(self) -> None:
        self.stage.cancel_tasks()
        with suppress(Exception):  # The verdict is in. What will not shut down loses its sockets all the same.
            self.stage.run(self._exits.aclose())
        self.stage.close()

    def _report(self, event: Line) -> None:
        self._answer["seen"].append(event)

    async def _hold(self) -> None:
        line = self._backend.line
        if line.get("held") and line["id"] in self._streams:
            await self._holds.setdefault(line["id"], asyncio.Event()).wait()

    async def _request(self, line: Line) -> None:
        body, headers = dialects.spell(self._dialect, line)
        reply: Line = {"event": "reply", "id": line["id"], "status": None}
        with suppress(aiohttp.ClientError):
            async with self._client.post(self._url, json=body, headers=headers, allow_redirects=False) as response:
                text = (await response.read()).decode(errors="replace")
            reply["status"] = response.status
        if reply["status"] == 200:
            try:
                reply |= dialects.read(self._dialect, text, streamed=response.content_type == "text/event-stream")
            except (ValueError, LookupError, TypeError, AttributeError):
                reply["error"] = f"the body is not a reply of this API: {text[:200]!r}"
        self._report(reply)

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
        self._answer |= self._side_effects.after(Address("get_trajectory", (0, sid)), {"samples": samples})
        return self._report({"event": "return", "id": line["id"], "samples": samples})


def _url(listener: socket.socket) -> str:
    return f"http://{LOOPBACK}:{listener.getsockname()[1]}"
