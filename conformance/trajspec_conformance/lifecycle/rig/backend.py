"""A stand-in for sglang's server that holds each generation until the schedule says how it ends.

It follows sglang 0.5.15.post1. A generation also stops in two other ways: on an abort that names it, and when its
caller hangs up. sglang notices the latter within 4 seconds, and this one at once.
"""

import asyncio
import json
from collections.abc import Callable, Iterable
from uuid import uuid4

from aiohttp import web
from attrs import define

from trajspec_conformance.trace import Line
from trajspec_conformance.trace.schedule import PARTIAL_OUTPUT

FINISH_DETAILS: dict[str, Line] = {
    "stop": {"matched": 4},
    "length": {"length": 1},
    "abort": {"message": "Aborted", "status_code": None, "err_type": None},
}
MAX_REQUEST_BYTES = 2**29


@define
class _Generation:
    id: str
    rid: str
    caller: object  # The address of its connection. None once that is lost in a way that only the caller notices.
    ending: asyncio.Future[Line]
    running: bool = True


class Backend:
    def __init__(self, report: Callable[[Line], None], decode: Callable[[Iterable[int]], str]) -> None:
        self.line: Line = {}  # The line being played. A generation belongs to the request that it names.
        self._report, self._decode = report, decode
        self._generations: list[_Generation] = []

    def app(self) -> web.Application:
        app = web.Application(client_max_size=MAX_REQUEST_BYTES)
        app.add_routes([web.post("/generate", self.generate), web.post("/abort_request", self._abort)])
        app.add_routes(
            [web.get("/health", healthy), web.get("/health_generate", healthy), web.get("/v1/models", list_models)]
        )
        return app

    def end(self, line: Line) -> None:
        """Carry out a `generate` or a `fail`."""
        for generation in self._running():
            if generation.id == line["id"] and not generation.ending.done():
                generation.ending.set_result(line)

    def named_by(self, abort: Line) -> list[str]:
        """The requests whose running generations an abort with this body would stop."""
        return [generation.id for generation in self._named(abort)]

    def is_generating_for(self, request: str) -> bool:
        return any(generation.id == request for generation in self._running())

    def notice_hang_ups(self, has_hung_up: Callable[[object], bool]) -> None:
        """Without waiting for the event loop to hear of them."""
        for generation in self._running():
            if has_hung_up(generation.caller):
                self._stop(generation)

    async def generate(self, request: web.Request) -> web.Response:
        body = await request.json()
        rid = str(body.get("rid") or uuid4().hex)
        if any(generation.rid == rid for generation in self._running()):
            return _error(400, "this request id is in use")
        caller = request.get_extra_info("peername")
        generation = _Generation(self.line.get("id", "?"), rid, caller, asyncio.get_running_loop().create_future())
        self._generations.append(generation)
        asked = {name: body.get(name) for name in ("input_ids", "sampling_params")}
        asked["other_fields"] = {name: body[name] for name in body if name not in (*asked, "rid")}
        routing_key = request.headers.get("X-SMG-Routing-Key")
        self._report({"event": "generation", "id": generation.id, **asked, "routing_key": routing_key})

        try:
            line = await generation.ending
        except asyncio.CancelledError:
            self._stop(generation)
            raise
        if line["op"] == "fail" and line.get("status", 500) is None:
            generation.caller = None
            return _cut(request)
        generation.running = False
        if line["op"] == "fail":
            return _error(line.get("status", 500), "scripted")
        if not body.get("stream"):
            return web.json_response(self._answer(rid, body, line))
        # Each chunk of a stream holds all the output so far.
        chunks = [self._answer(rid, body, line, up_to) for up_to in range(1, len(line["output_ids"]))[:2]]
        events = (*map(json.dumps, [*chunks, self._answer(rid, body, line)]), "[DONE]")
        return web.Response(text="".join(f"data: {one}\n\n" for one in events), content_type="text/event-stream")

    async def _abort(self, request: web.Request) -> web.Response:
        for generation in self._named(await request.json()):
            self._stop(generation)
        if self.line.get("aborts") == "ignored":
            await asyncio.Event().wait()
        return _cut(request) if self.line.get("aborts") == "cut" else web.Response()

    def _running(self) -> list[_Generation]:
        return [generation for generation in self._generations if generation.running]

    def _named(self, abort: Line) -> list[_Generation]:
        """The server passes on only the whole id of a generation. Its scheduler then takes that as a prefix."""
        running, rid = self._running(), abort.get("rid")
        if abort.get("abort_all"):
            return running
        is_known = any(generation.rid == rid for generation in running)
        return [generation for generation in running if is_known and generation.rid.startswith(str(rid))]

    def _stop(self, generation: _Generation) -> None:
        if generation.running:
            generation.running = False
            self._report({"event": "abort", "id": generation.id})
        if not generation.ending.done():
            generation.ending.set_result({"op": "generate"} | PARTIAL_OUTPUT)

    def _answer(self, rid: str, body: Line, line: Line, up_to: int | None = None) -> Line:
        tokens, reason = line["output_ids"][:up_to], line.get("finish_reason", "stop")
        meta: Line = {"id": rid, "finish_reason": None if up_to else {"type": reason, **FINISH_DETAILS[reason]}}
        meta |= {"prompt_tokens": len(body.get("input_ids") or ()), "completion_tokens": len(tokens)}
        if body.get("return_logprob"):
            meta["output_token_logprobs"] = [
                (*pair, None) for pair in zip(line["output_log_probs"][:up_to], tokens, strict=True)
            ]
        return {"text": self._decode(tokens), "output_ids": tokens, "meta_info": meta}


async def healthy(_: web.Request) -> web.Response:
    return web.Response(text="OK")


async def list_models(_: web.Request) -> web.Response:
    return web.json_response({"object": "list", "data": [{"id": "unknown", "object": "model", "owned_by": "local"}]})


def _error(status: int, message: str) -> web.Response:
    return web.json_response({"error": {"message": message}}, status=status)


def _cut(request: web.Request) -> web.Response:
    if request.transport:
        request.transport.close()
    return web.Response()
