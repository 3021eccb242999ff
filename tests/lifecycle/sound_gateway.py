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
    dialect, path = "openai", "/v1/chat/completions"
    features = frozenset({"threads", "held_replies"})
    default_timeout = 5

    def __init__(self, site, max_turns_per_sid=None, **options):
        self.site, self.cap, self.manager = site, max_turns_per_sid, ReferenceManager(**options)
        self.loop = asyncio.get_running_loop()
        self.sessions = defaultdict(Session)
        self.app = web.Application()
        self.app.router.add_post(self.path, self.handle)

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
        body, sid = (
            await self.read(request),
            request.headers.get("Authorization", "Bearer default").removeprefix("Bearer "),
        )
        session = self.sessions[sid]
        self.admit(session)
        session.handlers.add(handler := asyncio.current_task())
        handler.add_done_callback(session.handlers.discard)
        prompt = self.render(body["messages"], body.get("tools"))
        turn = {"prompt_ids": prompt, "output_ids": [], "finish_reason": "length"}
        if self.has_room(session, prompt):
            turn |= await self.generate(sid, prompt, self.sampling_params(session, body, prompt))
        reply = self.parse(self.site.tokenizer.decode(turn["output_ids"]))
        return await self.deliver(
            request, body, sid, {"turn": turn, "prompt_messages": body["messages"], "response_message": reply}
        )

    async def read(self, request):
        return await request.json()

    def render(self, messages, tools):
        return self.site.tokenizer.apply_chat_template(
            messages, tools=tools, add_generation_prompt=True, return_dict=False
        )

    def parse(self, output):
        return {"role": "assistant", "content": output.strip()}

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
            meta = json.loads(await self.post(f"{self.site.backend_url}/generate", body, headers, 900))["meta_info"]
        except (asyncio.CancelledError, aiohttp.ClientConnectionError):
            await self.abort(rid)
            raise
        logprobs, output = ([step[part] for step in meta["output_token_logprobs"]] for part in (0, 1))
        return {"output_ids": output, "output_log_probs": logprobs, "finish_reason": meta["finish_reason"]["type"]}

    async def abort(self, rid):
        with suppress(aiohttp.ClientError):
            for url in await self.servers():
                await self.post(f"{url}/abort_request", {"rid": rid}, {}, 5)

    async def servers(self):
        async with aiohttp.request("GET", f"{self.site.backend_url}/workers") as response:
            return [worker["url"] for worker in (await response.json())["workers"]]

    async def post(self, url, body, headers, patience):
        timeout = aiohttp.ClientTimeout(sock_read=patience)
        async with aiohttp.request("POST", url, json=body, headers=headers, timeout=timeout) as response:
            response.raise_for_status()
            return await response.read()

    async def deliver(self, request, body, sid, call):
        response = web.StreamResponse(
            headers={"Content-Type": "text/event-stream" if body.get("stream") else "application/json"}
        )
        with suppress(ConnectionError):
            await response.prepare(request)
            await response.write(self.spell(call, body).encode())
            self.record(sid, call)
        return response

    def spell(self, call, body):
        turn, message = call["turn"], self.for_the_client(call["response_message"])
        ending = "tool_calls" if "tool_calls" in message else "length" if turn["finish_reason"] == "length" else "stop"
        usage = {"prompt_tokens": len(turn["prompt_ids"]), "completion_tokens": len(turn["output_ids"])}
        if not body.get("stream"):
            return json.dumps({"choices": [{"message": message, "finish_reason": ending}], "usage": usage})
        chunks = [{"choices": [{"index": 0, "delta": message, "finish_reason": ending}]}]
        chunks += [{"choices": [], "usage": usage}] if body.get("stream_options", {}).get("include_usage") else []
        chunks = [chunk | {"object": "chat.completion.chunk"} for chunk in chunks]
        return "".join(f"data: {data}\n\n" for data in (*map(json.dumps, chunks), "[DONE]"))

    def for_the_client(self, message):
        return message

    def record(self, sid, call):
        self.manager.record_turn(sid, **call)


class Adapter:
    def __init__(self, gateway_type=SoundGateway, known_deviations=()):
        self.dialect, supports = gateway_type.dialect, EVERYTHING | gateway_type.features
        self.capabilities = Capabilities(
            name=gateway_type.__name__, layer="gateway", supports=supports, known_deviations=known_deviations
        )
        self.gateway_type = gateway_type

    @asynccontextmanager
    async def serve(self, site, **options):
        gateway = self.gateway_type(site, **options)
        async with serving(gateway.app, site):
            yield gateway
