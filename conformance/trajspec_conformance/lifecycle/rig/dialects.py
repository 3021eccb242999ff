"""The client's side of OpenAI's and Anthropic's chat APIs: spelling a request, and reading its reply."""

import json
from collections.abc import Callable, Sequence

from attrs import frozen

from trajspec_conformance.trace import Line

PADDING = 2**21
"""Bytes. More than aiohttp takes by default, and less than an agent's history can grow to."""


@frozen
class Dialect:
    path: str
    spell: Callable[[Line, Line, dict[str, str]], None]  # Completes the body and the headers of a `request` line.
    read: Callable[[Sequence[Line]], Line]  # The JSON objects of a reply, streamed or not, as the fields of a `reply`.


def spell(dialect: Dialect, line: Line) -> tuple[Line, dict[str, str]]:
    spelling = line.get("spelling", "plain")
    line = {"sid": "default", "tools": (), "sampling": {}} | line | {"spelling": spelling}
    body: Line = {"model": "scripted", "messages": line["messages"], **line["sampling"]}
    headers = {"Authorization": f"Bearer {line['sid']}"} if line["sid"] != "default" else {}
    if spelling == "second":
        body["messages"] = [one | {"content": [{"type": "text", "text": one["content"]}]} for one in line["messages"]]
        headers["Authorization"] = "Basic c29tZWJvZHk6"
        headers |= {"Accept": "text/event-stream"} if line.get("stream") else {}
    elif line.get("stream") or spelling != "plain":
        body["stream"] = bool(line.get("stream"))
    if spelling == "redundant":
        body["padding"] = " " * PADDING
    dialect.spell(line, body, headers)
    return body, headers


def read(dialect: Dialect, text: str, *, streamed: bool) -> Line:
    data = (row.removeprefix("data:").strip() for row in text.split("\n") if row.startswith("data:"))
    objects = [json.loads(one) for one in data if one != "[DONE]"] if streamed else [json.loads(text)]
    return dialect.read(objects) | {"stream": streamed}


def _spell_openai(line: Line, body: Line, headers: dict[str, str]) -> None:
    spelling, sid = line["spelling"], line["sid"]
    if "max_new_tokens" in body:
        names = {"plain": "max_tokens", "third": "max_output_tokens"}
        body[names.get(spelling, "max_completion_tokens")] = body.pop("max_new_tokens")
        body |= {"max_tokens": 1} if spelling == "redundant" else {}
    if spelling == "second":
        body |= {"metadata": {"session_id": sid}, "user": "somebody"}
    elif spelling == "third":
        headers.pop("Authorization", None)
        body |= {"metadata": {}, "user": sid}
    elif spelling == "redundant" and headers:
        body["metadata"] = {"session_id": "somebody"}
    if line["tools"]:
        body["tools"] = [{"type": "function", "function": {"name": name}} for name in line["tools"]]


def _read_openai(objects: Sequence[Line]) -> Line:
    choices = [choice for one in objects for choice in one["choices"]]
    text = "".join((choice.get("message") or choice.get("delta") or {}).get("content") or "" for choice in choices)
    usage = objects[-1].get("usage") or {}
    counts = {"prompt_tokens": usage.get("prompt_tokens"), "output_tokens": usage.get("completion_tokens")}
    return {"text": text, "finish_reason": choices[-1]["finish_reason"], **counts}


def _spell_anthropic(line: Line, body: Line, headers: dict[str, str]) -> None:
    for name, wire_name in (("max_new_tokens", "max_tokens"), ("stop", "stop_sequences")):
        if name in body:
            body[wire_name] = body.pop(name)
    if line["spelling"] == "second":
        headers["X-Api-Key"] = line["sid"]
    elif line["spelling"] == "third" and headers:
        headers["Authorization"] = f"bearer  {line['sid']}"
    elif line["spelling"] == "redundant" and headers:
        headers["X-Api-Key"] = "somebody"
    if line["tools"]:
        body["tools"] = [{"name": name, "input_schema": {"type": "object"}} for name in line["tools"]]


def _read_anthropic(objects: Sequence[Line]) -> Line:
    parts = [
        part
        for one in objects
        for part in (one, one.get("message"), one.get("content_block"), one.get("delta"), *one.get("content", ()))
        if part
    ]
    reason = [part["stop_reason"] for part in parts if "stop_reason" in part][-1]
    usage = {name: count for part in parts for name, count in part.get("usage", {}).items()}
    return {
        "text": "".join(part.get("text", "") for part in parts),
        "finish_reason": {"end_turn": "stop", "max_tokens": "length", "tool_use": "tool_calls"}.get(reason, reason),
        "prompt_tokens": usage.get("input_tokens"),
        "output_tokens": usage.get("output_tokens"),
    }


DIALECTS = {
    "openai": Dialect("/v1/chat/completions", _spell_openai, _read_openai),
    "anthropic": Dialect("/v1/messages", _spell_anthropic, _read_anthropic),
}
