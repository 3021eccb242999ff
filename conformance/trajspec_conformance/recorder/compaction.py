"""Writing `extends`: leaving out of a call what an earlier call of its session already said."""

import marshal
from collections.abc import Sequence
from operator import eq
from typing import NamedTuple

from trajspec import Tokens
from trajspec_conformance.judges.steps import common_prefix_length
from trajspec_conformance.recorder.values import plain
from trajspec_conformance.trace import Line

MOST_KEPT = 16


class _Earlier(NamedTuple):
    number: int
    messages: list[bytes]
    tokens: Tokens
    prompt_length: int


class Compactor:
    """Keeps copies, never the caller's objects, of the latest call on each branch of one session."""

    def __init__(self) -> None:
        self._kept: list[_Earlier] = []
        self._count = 0

    def extends(self, history: Sequence[object], reply: object, prompt: Tokens, output: Tokens) -> Line | None:
        """To be asked once for each `record_turn` line."""
        messages = list(map(_fingerprint, history))
        extends = None
        if self._kept:
            shared = [(common_prefix_length(one.tokens, prompt), one.number, one) for one in self._kept]
            tokens, number, earlier = max(shared)
            equal = [*map(eq, messages, earlier.messages), False]
            extends = {"turn": number, "messages": equal.index(False), "tokens": tokens}
            if tokens >= earlier.prompt_length:
                self._kept.remove(earlier)  # This call says nearly all that it did.
        self._count += 1
        messages += [] if reply is None else [_fingerprint(reply)]
        self._kept = [*self._kept, _Earlier(self._count, messages, prompt + output, len(prompt))][-MOST_KEPT:]
        return extends


def _fingerprint(message: object) -> bytes:
    """Stricter than `==`, as key order has to survive. Version 2 is the last that ignores object identity."""
    try:
        return marshal.dumps(message, 2)  # type: ignore[arg-type]
    except ValueError:
        return marshal.dumps(plain(message), 2)
