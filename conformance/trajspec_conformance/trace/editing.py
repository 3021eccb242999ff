"""Copies of an operation with other fields. These keep track of which fields its line leaves out."""

from collections.abc import Hashable, Mapping
from functools import cache
from typing import Any, TypeVar, cast

import attrs

from trajspec_conformance.trace.answers import NOTHING_SAID, Answer
from trajspec_conformance.trace.operations import Operation, RecordTurn

AnyOperation = TypeVar("AnyOperation", bound=Operation)

NESTED = ("turn", "base_sample", "gateway")
"""The fields that hold a record, whose own fields may be left out too."""


def defaults(record: object) -> Mapping[str, object]:
    """Of those fields of a record, or of a kind of record, that may be left out."""
    return _defaults(cast("Hashable", record if isinstance(record, type) else type(record)))


@cache
def _defaults(kind: Any) -> Mapping[str, object]:
    given = ((one.name, one.default) for one in attrs.fields(kind) if one.default is not attrs.NOTHING)
    return {name: default.factory() if hasattr(default, "factory") else default for name, default in given}


def changed(operation: AnyOperation, **fields: Any) -> AnyOperation:
    """Each of these fields is then written, even at its default. A nested record takes a mapping of its own changes."""
    names = set(fields)
    for name in NESTED:
        if isinstance(changes := fields.get(name), Mapping):
            fields[name] = attrs.evolve(getattr(operation, name), **changes)
            names.update(f"{name}.{inner}" for inner in changes)
    return attrs.evolve(operation, spelled_out=operation.spelled_out | names, **fields) if fields else operation


def is_set(operation: Operation, name: str) -> bool:
    """Whether it has such an optional field, with a value other than the default."""
    optional = defaults(operation)
    return name in optional and getattr(operation, name) != optional[name]


def without(operation: AnyOperation, *names: str) -> AnyOperation:
    """With these optional fields left out, as far as it has them."""
    optional = defaults(operation)
    stated = [name for name in names if name in optional and (name in operation.spelled_out or is_set(operation, name))]
    if not stated:
        return operation
    others = frozenset(name for name in operation.spelled_out if name.partition(".")[0] not in stated)
    changes: dict[str, Any] = {name: optional[name] for name in stated}
    return attrs.evolve(operation, spelled_out=others, **changes)


def without_in_turn(call: RecordTurn, *names: str) -> RecordTurn:
    """With these fields of its turn left out. Each has the default None."""
    stated: dict[str, Any] = {
        name: None for name in names if f"turn.{name}" in call.spelled_out or getattr(call.turn, name) is not None
    }
    if not stated:
        return call
    others = call.spelled_out.difference(f"turn.{name}" for name in stated)
    return attrs.evolve(call, turn=attrs.evolve(call.turn, **stated), spelled_out=others)


def expecting(operation: AnyOperation, answer: Answer | None) -> AnyOperation:
    """An answer that says nothing is no claim."""
    claim = None if answer == NOTHING_SAID else answer
    return operation if claim is operation.expect else attrs.evolve(operation, expect=claim)
