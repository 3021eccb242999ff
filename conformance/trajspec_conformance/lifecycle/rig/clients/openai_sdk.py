"""OpenAI's Chat Completions, through the `openai` package."""

import json
from collections.abc import Sequence
from typing import Any

import openai
from openai.lib.streaming.chat import ChatCompletionStreamState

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
        said |= reply.other_fields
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
            _read(_joined([chunk async for chunk in response.parse()]), reply)
        else:
            _read(response.parse(), reply)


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


def _joined(chunks: Sequence[Any]) -> Any:
    """As by `chat.completions.stream`, which passes over whatever does not call itself a chunk."""
    if not (proper := [one for one in chunks if one.object == "chat.completion.chunk"]):
        raise ValueError("it has no event whose object is chat.completion.chunk")
    state = ChatCompletionStreamState[Any]()
    for chunk in proper:
        state.handle_chunk(chunk)
    return state.current_completion_snapshot


def _read(completion: Any, reply: Reply) -> None:
    message, reply.finish_reason = completion.choices[0].message, completion.choices[0].finish_reason
    reply.role, reply.text = message.role, message.content or ""
    reply.other_fields = {name: value for name, value in (message.model_extra or {}).items() if value}
    reply.reasoning = reply.other_fields.get("reasoning_content") or reply.other_fields.get("reasoning") or ""
    for call in message.tool_calls or ():
        text = call.function.arguments or ""
        reply.tool_calls.append(ToolCall(call.id, call.function.name, json.loads(text or "{}"), text))
    if completion.usage:
        reply.prompt_tokens, reply.output_tokens = completion.usage.prompt_tokens, completion.usage.completion_tokens


def _as_sent(call: ToolCall) -> Line:
    arguments = call.as_received or json.dumps(call.arguments)
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}}
