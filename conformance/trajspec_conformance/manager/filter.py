"""Asking a manager only what it says it can answer."""

from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import pairwise
from math import inf

from attrs import define, evolve

import trajspec
from trajspec import JsonObject, TurnRecord
from trajspec_conformance.check.filter import CapabilityFilter, Filtered
from trajspec_conformance.trace.editing import changed, is_set, without, without_in_turn
from trajspec_conformance.trace.live_sessions import LiveSessions, SessionKey
from trajspec_conformance.trace.operations import DropSession, Operation, RecordTurn, Reset
from trajspec_conformance.wire.capabilities import DIVERGING, ONLY_EXTENDING, TURN_EXTRAS, Capabilities, Level

VIEW_NEEDS = {"status": "session_status", "tree": "tree"}
ARGUMENT_NEEDS = {"max_sample_tokens": "cut", "reward": "reward", "extra_metadata": "metadata"}
PLAIN_ROLES = ("system", "user", "assistant", "tool")


@define
class _Session:
    history: tuple[JsonObject, ...] = ()  # Of the latest call that was sent.
    turn: TurnRecord | None = None  # Of the latest valid one: nothing is built on a turn that may be refused.


class ManagerFilter(CapabilityFilter):
    """Sessions are independent, so what is left out of one spoils the expectations of no other."""

    def __init__(self, capabilities: Capabilities, level: Level = "exact") -> None:
        super().__init__()
        self._capabilities, self._level = capabilities, level
        self._unsupported_arguments = [
            name for name, needed in ARGUMENT_NEEDS.items() if needed not in capabilities.supports
        ]
        self._unsent_in_turn = [*TURN_EXTRAS - capabilities.supports, "prompt_tokens", "completion_tokens"]
        self._sessions = LiveSessions(_Session)
        # These last until a reset: the implementation may still hold a session whose end it was not sent.
        self._lacked_by_instance: dict[int, frozenset[str]] = {}
        self._lacked_by_session: dict[SessionKey, frozenset[str]] = {}

    def filter(self, operation: Operation) -> Filtered:
        if isinstance(operation, Reset):
            return self._reset(operation)
        supports = self._capabilities.supports
        if view := VIEW_NEEDS.get(operation.op):
            if self._level != "exact" or view not in supports:
                return Filtered(None, frozenset({view}))
            return Filtered(operation, self._lacked(operation))

        if missing := self._missing(operation):
            return Filtered(None, self._lacked(operation, missing))
        self._sessions.end(operation)
        if isinstance(operation, RecordTurn):
            session = self._sessions[operation.key]
            session.history = operation.prompt_messages
            session.turn = operation.turn if operation.valid else session.turn
            operation = without_in_turn(operation, *self._unsent_in_turn)
        uncut = ["cut"] if "cut" not in supports and is_set(operation, "max_sample_tokens") else []
        return Filtered(without(operation, *self._unsupported_arguments), self._lacked(operation, uncut))

    def _reset(self, reset: Reset) -> Filtered:
        self._sessions.end(reset)
        self._lacked_by_session = {key: one for key, one in self._lacked_by_session.items() if key[0] != reset.manager}
        version = 2 if TURN_EXTRAS & self._capabilities.supports else 1
        filtered = with_supported_threshold(with_version(reset, version), self._capabilities)
        self._lacked_by_instance[reset.manager] = filtered.lacking
        return filtered

    def _lacked(self, operation: Operation, now: Sequence[str] = ()) -> frozenset[str]:
        earlier = self._lacked_by_session.get(operation.key, frozenset())
        if now:
            earlier = self._lacked_by_session[operation.key] = earlier.union(now)
        return earlier | self._lacked_by_instance[operation.manager]

    def _missing(self, operation: Operation) -> list[str]:
        supports = self._capabilities.supports
        if not isinstance(operation, RecordTurn):
            return ["drop"] if isinstance(operation, DropSession) and "drop" not in supports else []
        if not operation.prompt_messages and self._level != "exact":
            return ["intake"]  # To train such a turn, or not, is a policy. The laws have nothing to say.
        session = self._sessions[operation.key]
        missing = [
            kind
            for kind, occurs in KINDS_OF_CALL.items()
            if kind not in supports and occurs(operation, session.history)
        ]
        if ONLY_EXTENDING in supports and session.turn and _diverges(session.turn, operation.turn):
            missing.append(DIVERGING)
        return missing


def is_declined(session: Iterable[Operation], supports: Collection[str]) -> bool:
    """Whether a call of this one session would be held back for its prompt."""
    turns = (one.turn for one in session if isinstance(one, RecordTurn))
    return ONLY_EXTENDING in supports and any(_diverges(*pair) for pair in pairwise(turns))


def turn_extras_of(operations: Iterable[Operation]) -> set[str]:
    turns = (one.turn for one in operations if isinstance(one, RecordTurn))
    return {name for turn in turns for name in TURN_EXTRAS if getattr(turn, name)}


def with_version(reset: Reset, version: int) -> Reset:
    return reset if reset.version == version else evolve(reset, version=version)


def with_supported_threshold(reset: Reset, capabilities: Capabilities) -> Filtered:
    """Thresholds are compared as they act: null is 1,024, and one below 0 is 0."""
    if "threshold" in capabilities.supports:
        return Filtered(reset)
    fixed = capabilities.fixed_threshold
    asked, used = (trajspec.threshold(trajspec.Manager(one)) for one in (reset.fork_threshold_tokens, fixed))
    return Filtered(changed(reset, fork_threshold_tokens=fixed), frozenset(() if asked == used else {"threshold"}))


def _diverges(before: TurnRecord, turn: TurnRecord) -> bool:
    return not before.tokens.is_prefix_of(turn.prompt_ids)


def _branches(call: RecordTurn, before: Sequence[JsonObject]) -> bool:
    return call.prompt_messages[: len(before)] != before


def _has_odd_message(call: RecordTurn, before: Sequence[JsonObject]) -> bool:
    new = call.prompt_messages[0 if _branches(call, before) else len(before) :]
    reply = call.response_message
    return reply is None or not all(map(_is_plain, (*new, reply))) or reply["role"] != "assistant"


def _is_plain(message: JsonObject) -> bool:
    return len(message) == 2 and message.get("role") in PLAIN_ROLES and isinstance(message.get("content"), str)


def _lacks_logprobs(call: RecordTurn, _: object) -> bool:
    """A logprob above 0, or not finite, is no more usable than none, and may be refused as such."""
    logprobs = call.turn.output_log_probs
    return bool(call.turn.output_ids) and not (logprobs and all(-inf < one <= 0 for one in logprobs))


KINDS_OF_CALL: dict[str, Callable[[RecordTurn, Sequence[JsonObject]], bool]] = {
    "intake": lambda call, _: not call.valid,
    "empty_turns": lambda call, _: not (call.turn.prompt_ids and call.turn.output_ids),
    "missing_logprobs": _lacks_logprobs,
    "branches": _branches,
    "output_mask": lambda call, _: 0 in (call.turn.output_mask or ()),
    "odd_messages": _has_odd_message,
}
"""For each capability, whether a call needs it, given the history of the call before."""
