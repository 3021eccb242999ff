"""How any value becomes JSON: one of the model's, or whatever an implementation or a training process holds."""

import json
from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from typing import Any

from trajspec import JsonObject, Tokens
from trajspec_conformance.trace import MAX_NESTING

SPACED = (", ", ": ")
"""Separators for JSON that a person reads."""


def nearer_to_json(value: Any) -> object:
    """The outermost level of a value that is not JSON. Arrays and tensors count as their numbers."""
    if isinstance(value, JsonObject):
        return value | {}
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, (Tokens, Sequence)):
        return list(value)
    if isinstance(value, (set, frozenset)):
        return sorted(value, key=repr)
    return value.tolist() if hasattr(value, "tolist") else _scalar(value)


def dumps(value: object, separators: tuple[str, str] = (",", ":"), ensure_ascii: bool = True) -> str:
    return json.dumps(value, separators=separators, ensure_ascii=ensure_ascii, default=nearer_to_json, skipkeys=True)


def type_name(value: object) -> str:
    return f"<{type(value).__name__}>"


def snapshot(value: Any, name: Callable[[Any], str] = type_name, above: tuple[int, ...] = ()) -> Any:
    """A deep copy of a free-form value, which is safe to take of anything. It opens no tensor and follows no cycle.

    What JSON cannot hold becomes its `name`.
    """
    if type(value) in (str, int, float, bool) or value is None:
        return value
    if not isinstance(value, (Mapping, list, tuple)):
        return _scalar(value, name)
    if id(value) in above or len(above) >= MAX_NESTING:
        return type_name(value)
    if isinstance(value, Mapping):
        return {str(key): snapshot(item, name, (*above, id(value))) for key, item in value.items()}
    return [snapshot(item, name, (*above, id(value))) for item in value]


def brief(value: object, most: int = 120) -> str:
    """As JSON, which users of every language read, and with escapes, which tell look-alike characters apart."""
    text = dumps(value)
    return text if len(text) <= most else f"{text[: most - 15]}...{text[-12:]}"


def _scalar(value: Any, name: Callable[[Any], str] = type_name) -> object:
    if isinstance(value, Enum):
        return snapshot(value.value)
    if getattr(value, "ndim", None) == 0:
        return snapshot(value.item())
    kind = next((kind for kind in (str, int, float) if isinstance(value, kind)), None)
    return kind(value) if kind else name(value)
