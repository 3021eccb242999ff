"""The messages and the prompt that a schedule's request and output stand for."""

import re
from collections.abc import Sequence

from attrs import asdict

from trajspec import JsonObject, Tokens
from trajspec_conformance.trace.answers import RoundTrip
from trajspec_conformance.trace.builders import record
from trajspec_conformance.trace.characters import decode, render
from trajspec_conformance.trace.operations import RecordTurn
from trajspec_conformance.trace.schedule import Request

TOOL_CALL = "<tool_call><function={}></function></tool_call>"


def history(request: Request) -> tuple[JsonObject, ...]:
    return tuple(JsonObject(asdict(message)) for message in request.messages)


def prompt(request: Request) -> Tokens:
    return Tokens.of(render(history(request), request.tools))


def reply(request: Request, output: Tokens) -> JsonObject:
    text = decode(output).strip()
    if (called := re.fullmatch(TOOL_CALL.format("([^>]+)"), text)) and called[1] in request.tools:
        call = {"type": "function", "function": {"name": called[1], "arguments": {}}}
        return JsonObject({"role": "assistant", "content": "", "tool_calls": [call]})
    return JsonObject({"role": "assistant", "content": text})


def calls_of(trips: Sequence[RoundTrip]) -> list[RecordTurn]:
    """The turns of a `converse`. They have no reply message, so no chain of them is clean and a loss breaks no law."""
    return [record([], None, trip.prompt_ids, list(trip.output_ids)) for trip in trips]
