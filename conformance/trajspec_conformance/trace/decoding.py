"""From JSON to typed operations and answers."""

import re
from collections.abc import Iterable
from math import nan
from typing import Any, TypeVar

import msgspec

from trajspec import JsonObject, Tokens, freeze, freeze_object
from trajspec_conformance.trace import MAX_NESTING, VERSIONS, Line
from trajspec_conformance.trace.answers import NOTHING_SAID, Answer
from trajspec_conformance.trace.editing import NESTED, defaults
from trajspec_conformance.trace.operations import NEVER_SENT, OPERATIONS, Operation

Value = TypeVar("Value")


class Malformed(ValueError):
    """JSON that is not a line of a trace. The message starts with the field."""


def decode_operation(line: object) -> Operation:
    """One line by itself, and so with its `extends` still to be resolved."""
    if not isinstance(line, dict):
        raise Malformed(f"expected a JSON object, got {type(line).__name__}")
    name = line.get("op")
    kinds = OPERATIONS if isinstance(name, str) and name in OPERATIONS else every_operation()
    if not isinstance(name, str) or name not in kinds:
        raise Malformed(f"op: expected one of {', '.join(kinds)}, got {name!r:.60}")
    if name == "reset" and line.get("version", 1) not in VERSIONS:
        raise Malformed(f"version: is {line['version']!r:.20}, but this trajspec reads versions up to {VERSIONS[-1]}")
    stated = [field for field in defaults(kinds[name]) if field in line and field not in NEVER_SENT]
    stated += [f"{field}.{inner}" for field in NESTED if isinstance(line.get(field), dict) for inner in line[field]]
    return convert(
        line | _implied(line) | {"spelled_out": stated, "expect": _migrated(line.get("expect"))}, kinds[name]
    )


def decode_answer(plain: object) -> Answer:
    return NOTHING_SAID if plain == {} else convert(_migrated(plain), Answer)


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


def _implied(line: Line) -> Line:
    """What the typed operation holds, where a line may say nothing."""
    if line["op"] == "record_turn":
        if line.get("prompt_messages") is None and line.get("response_message") is None:
            return {"prompt_messages": [], "response_message": None, "without_messages": True}
        return {"without_messages": False}
    return {"reward": nan} if line["op"] == "get_trajectory" and line.get("reward", 0) is None else {}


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
