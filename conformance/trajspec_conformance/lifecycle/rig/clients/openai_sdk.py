"""OpenAI's Chat Completions, through the `openai` package."""

import json
from collections.abc import Sequence
from typing import Any

import openai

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

LIMIT_NAMES = {"plain": "max_tokens", "third": "max_output_tokens"}


class SdkClient(Client):
    sdk = openai

    def __init__(self) -> None:
        http = openai.DefaultAsyncHttpxClient(**DIRECTLY)
        self._client = openai.AsyncOpenAI(api_key="unused", http_client=http, **ONE_ATTEMPT)

    def echo(self, reply: Reply, results: Sequence[str]) -> list[Line]:
        said: Line = {"role": "assistant", "content": reply.text or (None if reply.tool_calls else "")}
        said |= {"reasoning_content": reply.reasoning} if reply.reasoning else {}
        said |= {"tool_calls": list(map(_as_sent, reply.tool_calls))} if reply.tool_calls else {}
        pairs = zip(reply.tool_calls, results, strict=True)
        return [said, *({"role": "tool", "tool_call_id": call.id, "content": result} for call, result in pairs)]

    async def _exchange(self, url: str, question: Question, reply: Reply) -> None:
        self._client.base_url = f"{url}/v1"
        headers, body = _spelled(question)
        arguments: Line = {"model": MODEL, "messages": question.spelled_messages}
        if question.tools:
            arguments["tools"] = [{"type": "function", "function": tool} for tool in question.tools]
        if question.stream:
            arguments |= {"stream": True, "stream_options": {"include_usage": True}}
        create = self._client.chat.completions.with_raw_response.create
        response: Any = await create(**arguments, extra_headers=headers, extra_body=body)
        reply.begin(response.http_response)
        if question.stream:
            _read([chunk async for chunk in response.parse()], "delta", reply)
        else:
            _read([response.parse()], "message", reply)


def _spelled(question: Question) -> tuple[Line, Line]:
    """Headers, and further fields of the body."""
    spelling, sid, body = question.spelling, question.sid, dict(question.sampling)
    headers: Line = {"Authorization": openai.Omit() if sid == "default" else f"Bearer {sid}"}
    if "max_new_tokens" in body:
        body[LIMIT_NAMES.get(spelling, "max_completion_tokens")] = body.pop("max_new_tokens")
        body |= {"max_tokens": 1} if spelling == "redundant" else {}
    if spelling == "second":
        headers = SOMEBODY_ELSE | ({"Accept": "text/event-stream"} if question.stream else {})
        body |= {"metadata": {"session_id": sid}, "user": "somebody", "stream": openai.Omit()}
    elif spelling == "third":
        headers = {"Authorization": openai.Omit()}
        body |= {"metadata": {}, "user": sid, "stream": question.stream}
    elif spelling == "redundant":
        body |= {"padding": PADDING, "stream": question.stream}
        body |= {} if sid == "default" else {"metadata": {"session_id": "somebody"}}
    return headers, body


def _read(objects: Sequence[Any], part_name: str, reply: Reply) -> None:
    """A whole completion, or the chunks of one."""
    choices = [choice for one in objects for choice in one.choices or ()]
    if not choices:
        raise ValueError("it has no choice")
    parts = [part for choice in choices if (part := getattr(choice, part_name))]
    reply.text = "".join(part.content or "" for part in parts)
    reply.reasoning = "".join(getattr(part, "reasoning_content", None) or "" for part in parts)
    reply.finish_reason = next((one.finish_reason for one in reversed(choices) if one.finish_reason), None)
    for usage in filter(None, (one.usage for one in objects)):
        reply.prompt_tokens, reply.output_tokens = usage.prompt_tokens, usage.completion_tokens

    pieces_by_call: dict[int, list[Any]] = {}
    for position, piece in enumerate(piece for part in parts for piece in part.tool_calls or ()):
        if (index := piece.index if part_name == "delta" else position) is None:
            raise ValueError("a piece of a tool call has no index")
        pieces_by_call.setdefault(index, []).append(piece)
    reply.tool_calls = list(map(_joined, pieces_by_call.values()))


def _joined(pieces: Sequence[Any]) -> ToolCall:
    functions = [piece.function for piece in pieces if piece.function]
    text = "".join(function.arguments or "" for function in functions)
    name = "".join(function.name or "" for function in functions)
    return ToolCall(next((piece.id for piece in pieces if piece.id), ""), name, json.loads(text or "{}"), text)


def _as_sent(call: ToolCall) -> Line:
    arguments = call.as_received or json.dumps(call.arguments)
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}}
