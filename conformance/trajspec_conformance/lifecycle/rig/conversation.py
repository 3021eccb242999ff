"""The move `converse`: a whole session, in which the client sends each reply back as its SDK got it."""

from collections.abc import Sequence

from attrs import evolve
from jinja2 import TemplateError

from trajspec_conformance.lifecycle.rig.clients.client import Question, Reply, ToolCall
from trajspec_conformance.lifecycle.rig.model_output import output_for
from trajspec_conformance.lifecycle.rig.rig import Rig
from trajspec_conformance.trace import Line
from trajspec_conformance.trace.builders import BASE_SAMPLE, logprobs_for, message
from trajspec_conformance.trace.schedule import GO_ON


class _BrokeOff(Exception):
    def __init__(self, reason: str, unreadable: Line | None = None) -> None:
        self.as_answer: Line = {"broke_off": reason} | ({"seen": [unreadable]} if unreadable else {})


def converse(rig: Rig, line: Line) -> Line:
    sid, tools, trips = line.get("sid", "default"), line.get("tools", ()), list[Line]()
    history: list[Line] = []
    has_results = False
    try:
        rig.play({"op": "open", "sid": sid})
        for number, utterance in enumerate(line["turns"], 1):
            history += [] if has_results else [message("user", utterance.get("user", GO_ON))]
            question = Question(sid=sid, messages=[*history], stream=line.get("stream", False), tools=tools)
            trip, reply = _round_trip(rig, f"turn {number}", question, utterance)
            trips.append(trip)
            calls = [_edited(call, line.get("client", "echoes"), tools) for call in reply.tool_calls]
            results = [f"Result {number}.{at}: done." for at in range(len(calls))]
            history += rig.client.echo(evolve(reply, tool_calls=calls), results)
            has_results = bool(calls)
        rig.play({"op": "finish", "id": "the finish", "sid": sid, "base_sample": dict(BASE_SAMPLE)})
        return {"round_trips": trips, "samples": _event(rig, "return", "the finish does not return")["samples"]}
    except _BrokeOff as reason:
        return {"round_trips": trips} | reason.as_answer


def _round_trip(rig: Rig, name: str, question: Question, utterance: Line) -> tuple[Line, Reply]:
    try:
        output = output_for(rig.tokenizer, utterance, question.tools)
    except (TemplateError, TypeError) as error:
        raise _BrokeOff(f"the chat template refuses {name}: {error}") from None
    rig.ask(name, question)
    prompt_ids = _event(rig, "generation", f"{name} does not reach the backend")["input_ids"] or []
    output_ids = rig.tokenizer.encode(output, add_special_tokens=False)
    sampled = {"output_ids": output_ids, "output_log_probs": logprobs_for(len(prompt_ids), output_ids)}
    rig.play({"op": "generate", "id": name} | sampled)
    got = _event(rig, "reply", f"{name} gets no reply")
    reply = rig.replies[name]
    texts = {"prompt": rig.tokenizer.decode(prompt_ids), "output": rig.tokenizer.decode(output_ids)}
    received = {"reasoning": reply.reasoning, "text": reply.text, "tool_calls": got["tool_calls"]}
    return {"prompt_ids": prompt_ids, "output_ids": output_ids} | texts | received, reply


def _event(rig: Rig, kind: str, otherwise: str) -> Line:
    answer = rig.wait_for_anything()
    seen: list[Line] = answer["seen"]
    for one in seen:
        if one["event"] == "reply" and one["status"] != 200:
            what = f"gets status {one['status']}" if one["status"] else "loses its connection"
            raise _BrokeOff(f"{one['id']} {what}" + (f": {answer['logged']}" if "logged" in answer else ""))
        if one.get("error"):
            raise _BrokeOff(f"{otherwise}: {one['error']}", one if one["event"] == "reply" else None)
        if one["event"] == kind:
            return one
    raise _BrokeOff(otherwise)


def _edited(call: ToolCall, client: str, tools: Sequence[Line]) -> ToolCall:
    """As some agents keep a call in their history."""
    if client == "adds-defaults":
        schemas = (tool.get("parameters", {}).get("properties", {}) for tool in tools if tool["name"] == call.name)
        defaults = {name: one["default"] for name, one in next(schemas, {}).items() if "default" in one}
        return ToolCall(call.id, call.name, call.arguments | defaults | call.arguments)
    if client == "trims-lines":
        return ToolCall(call.id, call.name, {name: _trimmed(value) for name, value in call.arguments.items()})
    return call


def _trimmed(value: object) -> object:
    return "\n".join(map(str.rstrip, value.split("\n"))) if isinstance(value, str) else value
