"""From JSON to typed operations and answers."""

import json
import re
from collections.abc import Iterable
from typing import Any, TypeVar

import msgspec
from attrs import asdict, evolve

from trajspec import JsonObject, Tokens, freeze, freeze_object
from trajspec_conformance.trace import MAX_NESTING, VERSION
from trajspec_conformance.trace.answers import NOTHING_SAID, Answer
from trajspec_conformance.trace.editing import NESTED, defaults
from trajspec_conformance.trace.extends import EarlierCalls
from trajspec_conformance.trace.live_sessions import LiveSessions
from trajspec_conformance.trace.operations import NEVER_SENT, OPERATIONS, Operation, RecordTurn

Value = TypeVar("Value")


class Malformed(ValueError):
    """JSON that is not a line of a trace. The message starts with the field."""


def parse(text: bytes) -> object:
    """msgspec reads numbers several times as fast, but refuses the NaN and lone surrogates that `json` writes."""
    try:
        return msgspec.json.decode(text)
    except ValueError:
        return json.loads(text.decode(errors="surrogatepass"))


def decode_operation(line: object) -> Operation:
    """One line by itself, and so with its `extends` still to be resolved."""
    if not isinstance(line, dict):
        raise Malformed(f"expected a JSON object, got {type(line).__name__}")
    name = line.get("op")
    kinds = OPERATIONS if isinstance(name, str) and name in OPERATIONS else every_operation()
    if not isinstance(name, str) or name not in kinds:
        raise Malformed(f"op: expected one of {', '.join(kinds)}, got {name!r:.60}")
    if name == "reset" and line.get("version", VERSION) != VERSION:
        raise Malformed(f"version: is {line['version']!r:.20}, but this trajspec reads version {VERSION}")
    stated = [field for field in defaults(kinds[name]) if field in line and field not in NEVER_SENT]
    stated += [f"{field}.{inner}" for field in NESTED if isinstance(line.get(field), dict) for inner in line[field]]
    return convert(line | {"spelled_out": stated, "expect": _migrated(line.get("expect"))}, kinds[name])


def decode_answer(plain: object) -> Answer:
    return NOTHING_SAID if plain == {} else convert(_migrated(plain), Answer)


class Resolver:
    """Makes the calls of one trace whole, in order."""

    def __init__(self) -> None:
        self._sessions = LiveSessions(EarlierCalls)

    def whole(self, operation: Operation) -> Operation:
        self._sessions.end(operation)
        if not isinstance(operation, RecordTurn):
            return operation
        call, earlier = operation, self._sessions[operation.key]
        if call.extends:
            try:
                history, prompt = earlier.whole(call.prompt_messages, call.turn.prompt_ids, **asdict(call.extends))
            except ValueError as error:
                raise Malformed(str(error)) from None
            call = evolve(call, prompt_messages=history, turn=evolve(call.turn, prompt_ids=prompt), extends=None)
        earlier.add(call.prompt_messages, call.response_message, call.turn.prompt_ids, call.turn.output_ids)
        return call


def every_operation() -> dict[str, type[Operation]]:
    """A gateway's too, which a manager's traces need not wait to import."""
    from trajspec_conformance.trace.schedule import SCHEDULE

    return OPERATIONS | SCHEDULE


def convert(plain: object, kind: type[Value], name: str = "") -> Value:
    """Validate plain JSON into `kind`. `name` is where it stands in its line."""
    try:
        return msgspec.convert(plain, kind, dec_hook=_model_value)
    except ValueError as error:
        problem, *places = re.split(r" - at `\$(.*?)`", str(error))
        path = (name + "".join(reversed(places))).lstrip(".")
        raise Malformed(f"{path}: {problem}" if path else problem) from None


def _migrated(answer: object) -> object:
    """A file of version 1 may also say `lost` for `halted`."""
    return {"halted": answer["lost"]} | answer if isinstance(answer, dict) and "lost" in answer else answer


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
