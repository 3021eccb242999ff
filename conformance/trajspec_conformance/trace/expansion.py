"""Limits on what short lines may stand for. A line can repeat a long call, so it is counted before it is built."""

from attrs import define, frozen

from trajspec_conformance.trace.decoding import Malformed
from trajspec_conformance.trace.extends import TOKENS_PER_MESSAGE
from trajspec_conformance.trace.live_sessions import LiveSessions
from trajspec_conformance.trace.operations import Operation, RecordTurn

MAX_ITEMS = 2**26
"""Messages of histories, or entries of masks, in one session. Unlike a token, each takes memory wherever it recurs."""


@frozen
class TokenLimits:
    session: int
    all_live_sessions: int


WHEN_SHARED = TokenLimits(2**32, 2**32)
"""For the audit, which holds one session at a time, and each prefix once."""
WHEN_SPELLED_OUT = TokenLimits(2**28, 2**29)
"""For whoever hands calls to a manager, which keeps each prompt as a list."""


@define
class _Size:
    calls: int = 0
    tokens: int = 0
    items: int = 0


class Expansion:
    def __init__(self, limits: TokenLimits) -> None:
        self._limits, self._sessions, self._live_tokens = limits, LiveSessions(_Size), 0

    def count(self, operation: Operation) -> None:
        ended = self._sessions.end(operation)
        self._live_tokens -= sum(one.tokens for one in ended)
        if isinstance(operation, RecordTurn):
            size, extends = self._sessions[operation.key], operation.extends
            messages = 2 * size.calls if operation.without_messages else extends.messages if extends else 0
            tokens = (extends.tokens if extends else 0) + messages * TOKENS_PER_MESSAGE
            size.calls, size.tokens, size.items = size.calls + 1, size.tokens + tokens, size.items + messages
            self._live_tokens += tokens
            self._require_within(size)
        elif ended and operation.expect:
            rows = [row.extends for row in operation.expect.samples or () if row.extends]
            self._require_within(_Size(tokens=sum(one.tokens for one in rows), items=sum(one.response for one in rows)))

    def _require_within(self, size: _Size) -> None:
        for what, count, limit, unit in (
            ("the session expands", size.tokens, self._limits.session, "tokens"),
            ("the session expands", size.items, MAX_ITEMS, "messages or mask entries"),
            ("the live sessions expand", self._live_tokens, self._limits.all_live_sessions, "tokens"),
        ):
            if count > limit:
                raise Malformed(f"extends: {what} past the limit of {limit:,} {unit}")
