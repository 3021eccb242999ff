"""Between plain JSON and the typed operations and answers."""

import re
from collections.abc import Iterable
from typing import Any, TypeVar

import msgspec
from attrs import evolve, fields, frozen

from trajspec import JsonObject, Tokens, freeze, freeze_object
from trajspec_conformance.trace import VERSION, Line
from trajspec_conformance.trace.answers import Answer
from trajspec_conformance.trace.extends import EarlierCalls
from trajspec_conformance.trace.operations import OPERATIONS, Operation, RecordTurn

Value = TypeVar("Value")

MAX_NESTING = 100
"""Levels of one message, or of any other free-form value. Comparing or hashing one recurses on them."""


class Malformed(ValueError):
    """JSON that is not a line of a trace. The message starts with the field."""


@frozen
class Entry:
    """A line of a trace: its operation with `extends` resolved, and its `expect`."""

    line: Line
    operation: Operation
    claim: Answer | None


class Decoder:
    """Decodes the lines of one trace, in order."""

    def __init__(self) -> None:
        self._earlier = EarlierCalls()

    def decode(self, line: object) -> Entry:
        return self.resolve(validate(line))

    def resolve(self, entry: Entry) -> Entry:
        self._earlier.follow(entry.line)
        if isinstance(entry.operation, RecordTurn):
            return Entry(entry.line, self._complete(entry.line, entry.operation), entry.claim)
        return entry

    def _complete(self, line: Line, call: RecordTurn) -> RecordTurn:
        try:
            history, prompt = self._earlier.complete(
                line, call.prompt_messages, call.response_message, call.turn.prompt_ids, call.turn.output_ids
            )
        except ValueError as error:
            raise Malformed(str(error)) from None
        if call.extends is None:
            return call
        return evolve(call, prompt_messages=history, turn=evolve(call.turn, prompt_ids=prompt), extends=None)


def every_operation() -> dict[str, type[Operation]]:
    """A gateway's too, which a manager's traces need not wait to import."""
    from trajspec_conformance.trace.schedule import SCHEDULE

    return OPERATIONS | SCHEDULE


def validate(line: object) -> Entry:
    """One line by itself, and so with its `extends` still to be resolved."""
    if not isinstance(line, dict):
        raise Malformed(f"expected a JSON object, got {type(line).__name__}")
    name = line.get("op")
    kinds = OPERATIONS if isinstance(name, str) and name in OPERATIONS else every_operation()
    if not isinstance(name, str) or name not in kinds:
        raise Malformed(f"op: expected one of {', '.join(kinds)}, got {name!r:.60}")
    if name == "reset" and line.get("version", VERSION) != VERSION:
        raise Malformed(f"version: is {line['version']!r:.20}, but this trajspec reads version {VERSION}")
    operation = convert(line, kinds[name])
    claim = None if line.get("expect") is None else convert(line["expect"], Answer, "expect")
    return Entry(line, operation, claim)


def convert(plain: object, kind: type[Value], name: str = "") -> Value:
    """Validate plain JSON into `kind`. `name` is where it stands in its line."""
    try:
        return msgspec.convert(plain, kind, dec_hook=_model_value)
    except ValueError as error:
        problem, *places = re.split(r" - at `\$(.*?)`", str(error))
        path = (name + "".join(reversed(places))).lstrip(".")
        raise Malformed(f"{path}: {problem}" if path else problem) from None


def _model_value(kind: type, plain: Any) -> object:
    if kind is Tokens:
        try:
            return Tokens.of(msgspec.convert(plain, list[int]))
        except (OverflowError, msgspec.ValidationError) as error:
            detail = "an id is negative or too large" if isinstance(error, OverflowError) else str(error)
            raise ValueError(f"expected token ids: {detail.replace(' - at `$', ' at `')}") from None
    _limit_nesting([plain], MAX_NESTING)
    return freeze_object(plain) if kind is JsonObject else freeze(plain)


def _limit_nesting(values: Iterable[object], levels: int) -> None:
    for value in values:
        if isinstance(value, (dict, list)):
            if not levels:
                raise ValueError(f"is nested more than {MAX_NESTING} levels deep")
            _limit_nesting(value.values() if isinstance(value, dict) else value, levels - 1)


def to_plain(value: object) -> Any:
    """Plain JSON for any of the model's or the trace's values. Unset fields are left out."""
    if isinstance(value, Answer):
        said = (one.name for one in fields(Answer) if getattr(value, one.name) is not one.default)
        return {name: to_plain(getattr(value, name)) for name in said}
    return msgspec.to_builtins(value, enc_hook=lambda one: list(one) if isinstance(one, Tokens) else dict(one))
