"""A small gateway that follows the specification, written without the lifecycle's model. It has no deviation.

Each decision is a method, so that a fault is a subclass that overrides one.
"""

import asyncio
import json
import uuid
from collections import defaultdict
from contextlib import asynccontextmanager, suppress

import aiohttp
from aiohttp import web
from attrs import define, field

from trajspec_conformance import EVERYTHING, Capabilities
from trajspec_conformance.adapters.reference import ReferenceManager
from trajspec_conformance.lifecycle.protocol import serving

FIXED = {"skip_special_tokens": False, "spaces_between_special_tokens": False, "no_stop_trim": True}


@define
class Session:
    opened: bool = False
    closed: bool = False
    defaults: dict = field(factory=dict)
    budget: int = 0
    admitted: int = 0
    handlers: set = field(factory=set)


class SoundGateway:
    default_timeout = 5

    def __init__(self, site, max_turns_per_sid=None, **options):
        self.site, self.cap, self.manager = site, max_turns_per_sid, ReferenceManager(**options)
        self.loop = asyncio.get_running_loop()
        self.sessions = defaultdict(Session)
        self.app = web.Application()
        self.app.router.add_post("/v1/chat/completions", self.handle)

    def open_session(self, sid, sampling_defaults=None, max_context_tokens=0):
        session = self.sessions[sid]
        if session.closed:
            return
        if session.opened:
            raise ValueError(f"{sid} is open")
        session.opened, session.defaults, session.budget = True, dict(sampling_defaults or {}), max_context_tokens

    async def finish_session(self, sid, wait_timeout=None, **request):
        return self.export(sid, request) if await self.close(sid, wait_timeout) else []

    async def drop_session(self, sid, wait_timeout=None):
        if await self.close(sid, wait_timeout):
            self.manager.drop_session(sid)

    async def close(self, sid, timeout):
        """Whether this call is the one that decides the session."""
        session = self.sessions[sid]
        if session.closed:
            return False
        session.closed = True
        waiting = self.wait(session.handlers, self.default_timeout if timeout is None else timeout)
        await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(waiting, self.loop))
        return True

    async def wait(self, handlers, timeout):
        if handlers:
            _, late = await asyncio.wait(handlers, timeout=timeout)
            await self.give_up(late)

    async def give_up(self, handlers):
        for handler in handlers:
            handler.cancel()
        await asyncio.gather(*handlers, return_exceptions=True)

    def export(self, sid, request):
        samples = self.manager.get_trajectory(sid, **request, max_sample_tokens=self.sessions[sid].budget)
        return [sample | {"response": self.response_text(sample)} for sample in samples]

    def response_text(self, sample):
        return self.site.tokenizer.decode(sample["tokens"][-sample["response_length"] :])

    def admit(self, session):
        if session.closed:
            raise web.HTTPServiceUnavailable
        if self.cap is not None and session.admitted >= self.cap:
            raise web.HTTPTooManyRequests
        session.opened, session.admitted = True, session.admitted + 1

    async def handle(self, request):
        body, sid = await request.json(), request.headers.get("Authorization", "Bearer default").removeprefix("Bearer ")
        session = self.sessions[sid]
        self.admit(session)
        session.handlers.add(handler := asyncio.current_task())
        handler.add_done_callback(session.handlers.discard)
        prompt = self.render(body["messages"])
        turn = {"prompt_ids": prompt, "output_ids": [], "finish_reason": "length"}
        if self.has_room(session, prompt):
            turn |= await self.generate(sid, prompt, self.sampling_params(session, body, prompt))
        reply = {"role": "assistant", "content": self.site.tokenizer.decode(turn["output_ids"]).strip()}
        return await self.deliver(
            request, body, sid, {"turn": turn, "prompt_messages": body["messages"], "response_message": reply}
        )

    def render(self, messages):
        return self.site.tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_dict=False)

    def has_room(self, session, prompt):
        return not session.budget or len(prompt) < session.budget

    def sampling_params(self, session, body, prompt):
        params = FIXED | {"max_new_tokens": 4096} | session.defaults
        limits = [params["max_new_tokens"], *([body["max_tokens"]] if "max_tokens" in body else [])]
        limits += [session.budget - len(prompt)] if session.budget else []
        asked = {name: body[name] for name in ("temperature", "top_p", "top_k", "stop") if name in body}
        return params | asked | {"max_new_tokens": min(limits)}

    def new_rid(self):
        return uuid.uuid4().hex

    async def generate(self, sid, prompt, params):
        rid, headers = self.new_rid(), {} if sid == "default" else {"X-SMG-Routing-Key": sid}
        body = {"rid": rid, "input_ids": prompt, "sampling_params": params, "return_logprob": True}
        try:
            meta = json.loads(await self.post("generate", body, headers, 900))["meta_info"]
        except (asyncio.CancelledError, aiohttp.ClientConnectionError):
            await self.abort(rid)
            raise
        logprobs, output = ([step[part] for step in meta["output_token_logprobs"]] for part in (0, 1))
        return {"output_ids": output, "output_log_probs": logprobs, "finish_reason": meta["finish_reason"]["type"]}

    async def abort(self, rid):
        with suppress(aiohttp.ClientError):
            await self.post("abort_request", {"rid": rid}, {}, 5)

    async def post(self, path, body, headers, patience):
        url, timeout = f"{self.site.backend_url}/{path}", aiohttp.ClientTimeout(sock_read=patience)
        async with aiohttp.request("POST", url, json=body, headers=headers, timeout=timeout) as response:
            response.raise_for_status()
            return await response.read()

    async def deliver(self, request, body, sid, call):
        response = web.StreamResponse(
            headers={"Content-Type": "text/event-stream" if body.get("stream") else "application/json"}
        )
        with suppress(ConnectionError):
            await response.prepare(request)
            await response.write(self.spell(call, body.get("stream")).encode())
            self.record(sid, call)
        return response

    def spell(self, call, stream):
        turn = call["turn"]
        ending = "length" if turn["finish_reason"] == "length" else "stop"
        choice = {"delta" if stream else "message": call["response_message"], "finish_reason": ending}
        usage = {"prompt_tokens": len(turn["prompt_ids"]), "completion_tokens": len(turn["output_ids"])}
        text = json.dumps({"choices": [choice], "usage": usage})
        return f"data: {text}\n\ndata: [DONE]\n\n" if stream else text

    def record(self, sid, call):
        self.manager.record_turn(sid, **call)


class Adapter:
    dialect = "openai"

    def __init__(self, gateway_type=SoundGateway, known_deviations=()):
        supports = EVERYTHING | {"threads", "held_replies"}
        self.capabilities = Capabilities(
            name=gateway_type.__name__, layer="gateway", supports=supports, known_deviations=known_deviations
        )
        self.gateway_type = gateway_type

    @asynccontextmanager
    async def serve(self, site, **options):
        gateway = self.gateway_type(site, **options)
        async with serving(gateway.app, site):
            yield gateway
