"""Names for the values in a message that JSON cannot hold, such as images. Two get the same name if they are equal."""

from contextlib import suppress
from hashlib import sha256
from itertools import count
from typing import Any

_NUMBERS = count(1)


class OpaqueNames:
    """For one session, as only its messages are compared with one another."""

    def __init__(self) -> None:
        self._known: list[tuple[object, str]] = []

    def name(self, value: Any) -> str:
        name = next((name for known, name in self._known if known is value), None) or _by_content(value)
        if name is None:
            name = next((name for known, name in self._known if _are_equal(known, value)), None) or f"#{next(_NUMBERS)}"
            self._known.append((value, name))
        return f"<{type(value).__name__} {name}>"


def _by_content(value: Any) -> str | None:
    if not isinstance(value, (bytes, bytearray)) and not hasattr(value, "tobytes"):
        return None
    layout = repr([getattr(value, name, None) for name in ("shape", "dtype", "size", "mode")])
    return sha256(layout.encode() + (value.tobytes() if hasattr(value, "tobytes") else value)).hexdigest()[:16]


def _are_equal(one: object, other: object) -> bool:
    with suppress(Exception):  # Tensors give a tensor, which has no truth.
        return type(one) is type(other) and bool(one == other)
    return False
