"""Anthropic's Messages, through the `anthropic` package."""

from collections.abc import Sequence
from typing import Any

import anthropic

from trajspec_conformance.lifecycle.rig.clients.client import (
    DIRECTLY,
    MODEL,
    ONE_ATTEMPT,
    PADDING,
    SOMEBODY_ELSE,
    Client,
    Question,
    Reply,
    ToolCall,
)
from trajspec_conformance.trace import Line

FINISH_REASONS = {"end_turn": "stop", "stop_sequence": "stop", "max_tokens": "length", "tool_use": "tool_calls"}


class SdkClient(Client):
    sdk = anthropic

    def __init__(self) -> None:
        http = anthropic.DefaultAsyncHttpxClient(**DIRECTLY)
        self._client = anthropic.AsyncAnthropic(auth_token="unused", http_client=http, **ONE_ATTEMPT)

    def echo(self, reply: Reply, results: Sequence[str]) -> list[Line]:
        arguments = {call.id: call.arguments for call in reply.tool_calls}
        blocks = [one | {"input": arguments[one["id"]]} if one["type"] == "tool_use" else one for one in reply.blocks]
        pairs = zip(reply.tool_calls, results, strict=True)
        answers = [{"type": "tool_result", "tool_use_id": call.id, "content": result} for call, result in pairs]
        return [{"role": "assistant", "content": blocks}, *[{"role": "user", "content": answers}] * bool(answers)]

    async def _exchange(self, url: str, question: Question, reply: Reply) -> None:
        self._client.base_url = url
        headers, body = _spelled(question)
        limit = body.pop("max_new_tokens", question.no_limit)
        arguments: Line = {"model": MODEL, "messages": question.spelled_messages, "max_tokens": limit}
        if "stop" in body:
            arguments["stop_sequences"] = body.pop("stop")
        if question.tools:
            arguments["tools"] = list(map(_as_offered, question.tools))
        arguments |= {"extra_headers": headers, "extra_body": body}
        if question.stream:
            async with self._client.messages.stream(**arguments) as stream:
                reply.begin(stream.response)
                if not [event async for event in stream]:
                    raise ValueError("it has no event")
                _read(await stream.get_final_message(), reply)
        else:
            async with self._client.messages.with_streaming_response.create(**arguments) as response:
                reply.begin(response.http_response)
                _read(await response.parse(), reply)


def _spelled(question: Question) -> tuple[Line, Line]:
    """Headers, and further fields of the body."""
    spelling, sid, body = question.spelling, question.sid, dict(question.sampling)
    headers: Line = {"Authorization": anthropic.Omit() if sid == "default" else f"Bearer {sid}"}
    if spelling == "second":
        headers = SOMEBODY_ELSE | {"X-Api-Key": sid} | ({"Accept": "text/event-stream"} if question.stream else {})
        body["stream"] = anthropic.Omit()
    elif spelling == "third":
        headers |= {} if sid == "default" else {"Authorization": f"bearer  {sid}"}
        body["stream"] = question.stream
    elif spelling == "redundant":
        headers |= {} if sid == "default" else {"X-Api-Key": "somebody"}
        body |= {"padding": PADDING, "stream": question.stream}
    return headers, body


def _as_offered(tool: Line) -> Line:
    others = {name: value for name, value in tool.items() if name != "parameters"}
    return others | {"input_schema": tool.get("parameters", {"type": "object"})}


def _read(message: Any, reply: Reply) -> None:
    reply.blocks = [block.to_dict(exclude_none=True, warnings=False) for block in message.content]
    reply.text = "".join(block.text for block in message.content if block.type == "text")
    reply.reasoning = "".join(block.thinking for block in message.content if block.type == "thinking")
    reply.tool_calls = [ToolCall(one.id, one.name, one.input) for one in message.content if one.type == "tool_use"]
    reply.role = message.role
    reply.finish_reason = FINISH_REASONS.get(message.stop_reason, f"the stop_reason {message.stop_reason}")
    if message.usage:
        reply.prompt_tokens, reply.output_tokens = message.usage.input_tokens, message.usage.output_tokens
