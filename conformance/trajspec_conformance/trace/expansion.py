"""A limit on what `extends` may stand for. A short line can repeat a long call, so it is counted before it is built."""

from trajspec_conformance.trace.codec import Malformed
from trajspec_conformance.trace.operations import DropSession, GetTrajectory, Operation, RecordTurn, Reset, SessionKey

MAX_SESSION_TOKENS = 2**27
MAX_LIVE_TOKENS = 2**29
TOKENS_PER_MESSAGE = 8


class Expansion:
    """`all_at_once` is for a caller that holds every live session expanded, and not only the one that ends."""

    def __init__(self, *, all_at_once: bool) -> None:
        self._all_at_once = all_at_once
        self._sessions: dict[SessionKey, int] = {}
        self._total = 0

    def count(self, operation: Operation) -> None:
        if isinstance(operation, Reset):
            self._total -= sum(self._sessions.pop(key) for key in [*self._sessions] if key[0] == operation.manager)
        elif isinstance(operation, (GetTrajectory, DropSession)):
            self._total -= self._sessions.pop(operation.key, 0)
        elif isinstance(operation, RecordTurn) and operation.extends:
            size = operation.extends.tokens + operation.extends.messages * TOKENS_PER_MESSAGE
            self._sessions[operation.key] = self._sessions.get(operation.key, 0) + size
            self._total += size
            if self._sessions[operation.key] > MAX_SESSION_TOKENS:
                raise Malformed(f"extends: the session expands past the limit of {MAX_SESSION_TOKENS:,} tokens")
            if self._all_at_once and self._total > MAX_LIVE_TOKENS:
                raise Malformed(f"extends: the live sessions expand past the limit of {MAX_LIVE_TOKENS:,} tokens")
