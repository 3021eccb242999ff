"""A limit on what `extends` may stand for. A short line can repeat a long call, so it is counted before it is built."""

from attrs import define

from trajspec_conformance.trace.decoding import Malformed
from trajspec_conformance.trace.extends import TOKENS_PER_MESSAGE
from trajspec_conformance.trace.live_sessions import LiveSessions
from trajspec_conformance.trace.operations import Operation, RecordTurn

MAX_SESSION_TOKENS = 2**27
MAX_LIVE_TOKENS = 2**29


@define
class _Size:
    tokens: int = 0


class Expansion:
    """`all_at_once` is for a caller that holds every live session expanded, and not only the one that ends."""

    def __init__(self, *, all_at_once: bool) -> None:
        self._all_at_once = all_at_once
        self._sessions = LiveSessions(_Size)
        self._total = 0

    def count(self, operation: Operation) -> None:
        self._total -= sum(ended.tokens for ended in self._sessions.end(operation))
        if isinstance(operation, RecordTurn) and operation.extends:
            added = operation.extends.tokens + operation.extends.messages * TOKENS_PER_MESSAGE
            session = self._sessions[operation.key]
            session.tokens += added
            self._total += added
            if session.tokens > MAX_SESSION_TOKENS:
                raise Malformed(f"extends: the session expands past the limit of {MAX_SESSION_TOKENS:,} tokens")
            if self._all_at_once and self._total > MAX_LIVE_TOKENS:
                raise Malformed(f"extends: the live sessions expand past the limit of {MAX_LIVE_TOKENS:,} tokens")
