"""Names for the values in a message that JSON cannot hold, such as images. Two get the same name if they are equal."""

from contextlib import suppress
from hashlib import sha256
from itertools import count
from typing import Any

_NUMBERS = count(1)


class OpaqueNames:
    """For one session, as only its messages are compared with one another."""

    def __init__(self) -> None:
        self._without_content: list[tuple[object, str]] = []
        # By `id`, with the value kept alive: those of this call, and those of the one before, which it mostly repeats.
        self._now: dict[int, tuple[object, str]] = {}
        self._before: dict[int, tuple[object, str]] = {}

    def next_call(self) -> None:
        self._now, self._before = {}, self._now

    def name(self, value: Any) -> str:
        if id(value) not in self._now:
            self._now[id(value)] = self._before.get(id(value)) or (
                value,
                _by_content(value) or self._by_equality(value),
            )
        return f"<{type(value).__name__} {self._now[id(value)][1]}>"

    def _by_equality(self, value: object) -> str:
        name = next((name for known, name in self._without_content if known is value or _are_equal(known, value)), None)
        if name is None:
            self._without_content.append((value, name := f"#{next(_NUMBERS)}"))
        return name


def _by_content(value: Any) -> str | None:
    if not isinstance(value, (bytes, bytearray)) and not hasattr(value, "tobytes"):
        return None
    layout = [getattr(value, name, None) for name in ("shape", "dtype", "size", "mode")]
    palette = value.getpalette() if hasattr(value, "getpalette") else None
    content = value.tobytes() if hasattr(value, "tobytes") else value
    return sha256(repr([layout, palette]).encode() + content).hexdigest()[:16]


def _are_equal(one: object, other: object) -> bool:
    with suppress(Exception):  # Tensors give a tensor, which has no truth.
        return type(one) is type(other) and bool(one == other)
    return False
