"""Other ways to be right. Each of these gateways follows the specification, and has no deviation."""

import asyncio
import json
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from time import monotonic

from aiohttp import web

from tests.lifecycle.sound_gateway import SoundGateway
from trajspec.lifecycle import Rule

ABOUT_WAITING = [Rule.CLOSE_WAITS, Rule.CLOSE_TIMEOUT, Rule.CLOSE_DEFAULT_TIMEOUT]
ABOUT_STOPPING = [Rule.CLOSE_TIMEOUT, Rule.BACKEND_LOST, Rule.BACKEND_SILENT, Rule.DISCONNECT_CANCELS]
CALL = re.compile(r"<tool_call><function=(.+?)>(.*?)</function></tool_call>", re.DOTALL)
ARGUMENT = re.compile(r"<parameter=(.+?)>(.*?)</parameter>", re.DOTALL)


class ToolGateway(SoundGateway):
    """It parses reasoning and tool calls, and loses nothing of them."""

    features = SoundGateway.features | {"tools"}

    async def read(self, request):
        body = await request.json()
        for message in body["messages"]:
            message.pop("tool_call_id", None)
            message["content"] = message["content"] or ""
            for call in message.get("tool_calls", ()):
                del call["id"]
                call["function"]["arguments"] = json.loads(call["function"]["arguments"])
        return body

    def parse(self, output):
        reasoning, _, rest = output.removesuffix(self.site.tokenizer.eos_token or "").rpartition("</think>")
        functions = [{"name": name, "arguments": dict(ARGUMENT.findall(inner))} for name, inner in CALL.findall(rest)]
        parts = {
            "reasoning_content": reasoning.removeprefix("<think>"),
            "tool_calls": [{"type": "function", "function": function} for function in functions],
        }
        return super().parse(CALL.sub("", rest)) | {name: part for name, part in parts.items() if part}

    def for_the_client(self, message):
        calls = [
            {"index": at, "id": f"call_{at}", "type": "function", "function": self.spell_function(call["function"])}
            for at, call in enumerate(message.get("tool_calls", ()))
        ]
        return message | ({"tool_calls": calls} if calls else {})

    def spell_function(self, function):
        return function | {"arguments": json.dumps(function["arguments"])}


class AnthropicGateway(SoundGateway):
    """Like the real API, it refuses a request without `max_tokens`."""

    dialect, path = "anthropic", "/v1/messages"

    async def read(self, request):
        body = await request.json()
        if "max_tokens" not in body or "anthropic-version" not in request.headers:
            raise web.HTTPBadRequest
        for message in body["messages"]:
            if not isinstance(message["content"], str):
                message["content"] = "".join(block["text"] for block in message["content"])
        return body | ({"stop": body["stop_sequences"]} if "stop_sequences" in body else {})

    def spell(self, call, body):
        turn, block = call["turn"], {"type": "text", "text": call["response_message"]["content"]}
        ending = {"stop_reason": "max_tokens" if turn["finish_reason"] == "length" else "end_turn"}
        usage = {"input_tokens": len(turn["prompt_ids"]), "output_tokens": len(turn["output_ids"])}
        message = {"type": "message", "role": "assistant", "content": [], "usage": usage}
        if not body.get("stream"):
            return json.dumps(message | ending | {"content": [block]})
        events = [
            {"type": "message_start", "message": message | {"usage": usage | {"output_tokens": 0}}},
            {"type": "ping"},
            {"type": "content_block_start", "index": 0, "content_block": block | {"text": ""}},
            {"type": "content_block_delta", "index": 0, "delta": block | {"type": "text_delta"}},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": ending, "usage": {"output_tokens": usage["output_tokens"]}},
            {"type": "message_stop"},
        ]
        return "".join(map(self.event, events))

    def event(self, data):
        return f"event: {data['type']}\ndata: {json.dumps(data)}\n\n"


class HangsUp(SoundGateway):
    """It sends an abort only where it has no connection left to close."""

    async def abort(self, rid):
        if not asyncio.current_task().cancelling():
            await super().abort(rid)


class AwaitsThePartialOutput(HangsUp):
    """It keeps the connection, aborts, and is done only when the backend has answered there."""

    async def post(self, url, body, headers, patience):
        posting = asyncio.ensure_future(super().post(url, body, headers, patience))
        try:
            return await asyncio.shield(posting)
        except asyncio.CancelledError:
            await SoundGateway.abort(self, body["rid"])
            assert json.loads(await posting)["meta_info"]["finish_reason"]["type"] == "abort"
            raise


class HasNoRouter(SoundGateway):
    async def servers(self):
        return [self.site.worker_url]

    async def post(self, url, body, headers, patience):
        return await super().post(url.replace(self.site.backend_url, self.site.worker_url), body, headers, patience)


class StreamsFromTheBackend(SoundGateway):
    async def post(self, url, body, headers, patience):
        answer = await super().post(url, body | {"stream": True}, headers, patience)
        chunks = [json.loads(line.removeprefix(b"data: ")) for line in answer.split(b"\n\n") if b"{" in line]
        return chunks and self.last_chunk(chunks)

    def last_chunk(self, chunks):
        return json.dumps(chunks[-1])


class WorksInTheBackground(SoundGateway):
    """It has a task and a thread, and waits for both when it shuts down."""

    def __init__(self, site, **options):
        super().__init__(site, **options)
        self.is_running = True
        self.app.cleanup_ctx.append(self.background)

    async def background(self, app):
        stop = asyncio.Event()
        task, thread = asyncio.create_task(stop.wait()), threading.Thread(target=self.flush)
        thread.start()
        yield
        self.is_running = False
        stop.set()
        await task
        thread.join()

    def flush(self):
        while self.is_running:
            time.sleep(30)


class PassesTemplateVariables(SoundGateway):
    def render(self, messages, tools):
        return self.site.tokenizer.apply_chat_template(messages, add_generation_prompt=True, think=True)["input_ids"]


class PollsTheMonotonicClock(SoundGateway):
    def now(self):
        return time.monotonic()

    async def wait(self, handlers, timeout):
        deadline = self.now() + timeout
        while handlers and self.now() < deadline:
            await asyncio.sleep(0.001)
        await self.give_up([*handlers])


class ImportsTheClockByName(PollsTheMonotonicClock):
    def now(self):
        return monotonic()


class TakesTheClockAsAnArgument(PollsTheMonotonicClock):
    def now(self, clock=time.monotonic):
        return clock()


@dataclass
class Stamp:
    at: float = field(default_factory=time.monotonic)


class StampsTheTime(PollsTheMonotonicClock):
    def now(self):
        return Stamp().at


class PollsTheWallClock(PollsTheMonotonicClock):
    def now(self):
        return time.time_ns() / 1e9


class PollsOnAThread(SoundGateway):
    def drain(self, handlers, timeout):
        deadline = time.monotonic() + timeout
        while handlers and time.monotonic() < deadline:
            time.sleep(0.01)

    async def wait(self, handlers, timeout):
        await asyncio.to_thread(self.drain, handlers, timeout)
        await self.give_up([*handlers])


class WaitsForAnEventOnAThread(PollsOnAThread):
    def drain(self, handlers, timeout):
        drained = threading.Event()
        asyncio.run_coroutine_threadsafe(self.watch(handlers, drained), self.loop)
        drained.wait(timeout)

    async def watch(self, handlers, drained):
        with suppress(ValueError):
            await asyncio.wait(handlers)
        drained.set()


class WaitsForAFutureInItsOwnPool(SoundGateway):
    async def wait(self, handlers, timeout):
        waiting = asyncio.run_coroutine_threadsafe(super().wait(handlers, timeout), self.loop)
        pool = ThreadPoolExecutor(1)
        await asyncio.wrap_future(pool.submit(waiting.result))
        pool.shutdown(wait=False)


class SetsATimer(SoundGateway):
    async def wait(self, handlers, timeout):
        if handlers:
            timer = threading.Timer(
                timeout, lambda: asyncio.run_coroutine_threadsafe(self.give_up([*handlers]), self.loop)
            )
            timer.start()
            try:
                await asyncio.wait(handlers)
            finally:
                timer.cancel()
