"""From typed operations and answers to lines."""

from collections.abc import Collection, Iterable
from functools import cache, partial
from typing import Any

import attrs
import msgspec

from trajspec import JsonObject
from trajspec_conformance.trace import Line
from trajspec_conformance.trace.compaction import Compactor
from trajspec_conformance.trace.editing import NESTED, defaults
from trajspec_conformance.trace.live_sessions import LiveSessions
from trajspec_conformance.trace.operations import NEVER_SENT, Operation, RecordTurn
from trajspec_conformance.trace.plain import dumps, nearer_to_json


def to_plain(value: object) -> Any:
    """Any of the model's or the trace's values as dicts, sequences and scalars. Unset fields are left out."""
    return msgspec.to_builtins(value, enc_hook=nearer_to_json)


def request_line(operation: Operation) -> Line:
    """Without its `expect`. Tokens and messages stay the model's values, which `dumps` writes."""
    line = {"op": operation.op} | _stated(operation, operation.spelled_out | {"version"})
    for name in ("messages", "turns"):  # Of a schedule, where they are records.
        if name in line:
            line[name] = to_plain(line[name])
    return line


def trace_line(operation: Operation) -> Line:
    return request_line(operation) | _expect(operation)


def as_json_lines(lines: Iterable[Line]) -> str:
    return "".join(dumps(line) + "\n" for line in lines)


class CompactEncoder:
    """Gives the lines of one trace, in order, with `extends` wherever that saves `least_saving` tokens.

    The choice depends on the calls alone, and not on the form in which they were once read.
    """

    def __init__(self, least_saving: int) -> None:
        self._sessions = LiveSessions(partial(Compactor[JsonObject], _spelled_alike, least_saving))

    def request_line(self, operation: Operation) -> Line:
        self._sessions.end(operation)
        line = request_line(operation)
        if not isinstance(operation, RecordTurn):
            return line
        history, turn = operation.prompt_messages, operation.turn
        compactor = self._sessions[operation.key]
        if extends := compactor.extends(history, operation.response_message, turn.prompt_ids, turn.output_ids):
            line |= {"extends": attrs.asdict(extends), "prompt_messages": history[extends.messages :]}
            line["turn"]["prompt_ids"] = turn.prompt_ids[extends.tokens :]
        return line

    def trace_line(self, operation: Operation) -> Line:
        return self.request_line(operation) | _expect(operation)


class WholeEncoder:
    """Gives the text of each request without `extends`. A history repeats the one before, whose text is kept."""

    def __init__(self) -> None:
        self._texts = LiveSessions[dict[int, tuple[JsonObject, str]]](dict)  # By `id`, with the message kept alive.

    def request_text(self, operation: Operation) -> str:
        self._texts.end(operation)
        line = request_line(operation)
        if not isinstance(operation, RecordTurn):
            return dumps(line)
        known, history = self._texts[operation.key], line.pop("prompt_messages")
        texts = [(known.get(id(one)) or known.setdefault(id(one), (one, dumps(one))))[1] for one in history]
        return f'{dumps(line)[:-1]},"prompt_messages":[{",".join(texts)}]}}'


def _stated(record: Any, spelled_out: Collection[str], prefix: str = "") -> Line:
    line = {}
    for name, default in _fields(record.__class__):
        value = getattr(record, name)
        if default is attrs.NOTHING or prefix + name in spelled_out or value != default:
            line[name] = _stated(value, spelled_out, f"{name}.") if name in NESTED and value else value
    return line


@cache
def _fields(kind: Any) -> list[tuple[str, object]]:
    """Those that an implementation is sent, each with its default."""
    names = (one.name for one in attrs.fields(kind) if one.name not in NEVER_SENT)
    return [(name, defaults(kind).get(name, attrs.NOTHING)) for name in names]


def _expect(operation: Operation) -> Line:
    return {} if operation.expect is None else {"expect": to_plain(_stated(operation.expect, ()))}


def _spelled_alike(one: JsonObject, other: JsonObject) -> bool:
    """Stricter than `==`: the order of keys has to survive, and so does 1.0 beside 1."""
    return repr(one) == repr(other)
