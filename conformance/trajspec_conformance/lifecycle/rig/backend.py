"""A stand-in for sglang's server that holds each generation until the schedule says how it ends."""

import asyncio
from collections.abc import Callable

from aiohttp import web
from attrs import define

from trajspec_conformance.trace import Line
from trajspec_conformance.trace.characters import decode

FINISH_DETAILS: dict[str, Line] = {
    "stop": {"matched": 4},
    "length": {"length": 1},
    "abort": {"message": "Aborted", "status_code": None, "err_type": None},
}


@define
class _Generation:
    id: str
    rid: str
    ending: asyncio.Future[Line]
    running: bool = True


class Backend:
    def __init__(self, report: Callable[[Line], None]) -> None:
        self.line: Line = {}  # The line being played. A generation belongs to the request that it names.
        self.app = web.Application()
        self.app.add_routes([web.post("/generate", self._generate), web.post("/abort_request", self._abort)])
        self._report = report
        self._generations: list[_Generation] = []

    def end(self, line: Line) -> None:
        """Carry out a `generate` or a `fail`."""
        for generation in self._generations:
            if generation.id == line["id"] and not generation.ending.done():
                generation.ending.set_result(line)

    async def _generate(self, request: web.Request) -> web.Response:
        body = await request.json()
        ending: asyncio.Future[Line] = asyncio.get_running_loop().create_future()
        generation = _Generation(self.line.get("id", "?"), str(body.get("rid") or ""), ending)
        self._generations.append(generation)
        asked = {name: body.get(name) for name in ("input_ids", "sampling_params")}
        asked["other_fields"] = {name: body[name] for name in body if name not in (*asked, "rid")}
        routing_key = request.headers.get("X-SMG-Routing-Key")
        self._report({"event": "generation", "id": generation.id, **asked, "routing_key": routing_key})

        line = await ending
        if line["op"] == "fail" and line.get("status", 500) is None:
            return _cut(request)  # It generates on, unheard.
        generation.running = False
        if line["op"] == "fail":
            return web.json_response({"error": {"message": "scripted"}}, status=line.get("status", 500))
        tokens, reason = line["output_ids"], line.get("finish_reason", "stop")
        meta: Line = {"id": generation.rid, "finish_reason": {"type": reason, **FINISH_DETAILS[reason]}}
        meta |= {"prompt_tokens": len(body.get("input_ids") or ()), "completion_tokens": len(tokens)}
        if body.get("return_logprob"):
            meta["output_token_logprobs"] = [
                (*pair, None) for pair in zip(line["output_log_probs"], tokens, strict=True)
            ]
        return web.json_response({"text": decode(tokens), "output_ids": tokens, "meta_info": meta})

    async def _abort(self, request: web.Request) -> web.Response:
        body = await request.json()
        for generation in self._generations:
            # sglang takes the id as a prefix.
            named = body.get("abort_all") or (body.get("rid") and generation.rid.startswith(body["rid"]))
            if named and generation.running:
                generation.running = False
                self._report({"event": "abort", "id": generation.id})
        if self.line.get("aborts") == "ignored":
            await asyncio.Event().wait()
        return _cut(request) if self.line.get("aborts") == "cut" else web.Response()


def _cut(request: web.Request) -> web.Response:
    if request.transport:
        request.transport.close()
    return web.Response()
