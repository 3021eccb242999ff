"""What a trace asks of a manager."""

from typing import Annotated, ClassVar

from attrs import frozen
from msgspec import Meta

from trajspec import Call, ExportRequest
from trajspec_conformance.trace import DEFAULT_RECURSION_LIMIT, MAX_RECURSION_LIMIT
from trajspec_conformance.trace.answers import Answer, CallNumber, Count
from trajspec_conformance.trace.live_sessions import SessionKey

NEVER_SENT = ("expect", "spelled_out", "extends", "without_messages", "copied")
"""The fields of an operation that are not arguments of the implementation."""


@frozen(kw_only=True, slots=False)
class Operation:
    """A line of a trace.

    To leave an argument out tests the implementation's own default, and to pass the default does not. So a field that
    has its default is left out of the line, unless `spelled_out` names it: as "reward", or as "turn.ill_formed".
    """

    op: ClassVar[str]
    exports: ClassVar[bool] = False

    manager: int = 0
    expect: Answer | None = None
    spelled_out: frozenset[str] = frozenset()

    @property
    def key(self) -> SessionKey:
        return self.manager, ""


@frozen(kw_only=True)
class GatewaySettings:
    handler_cancellation: bool = True
    max_turns_per_sid: Count | None = None


@frozen(kw_only=True)
class Reset(Operation):
    """Replace one instance with a fresh manager; or, with `gateway`, start a schedule on a fresh gateway."""

    op = "reset"

    version: int = 1
    fork_threshold_tokens: int | None = None
    recursion_limit: Annotated[int, Meta(ge=DEFAULT_RECURSION_LIMIT, le=MAX_RECURSION_LIMIT)] = DEFAULT_RECURSION_LIMIT
    gateway: GatewaySettings | None = None


@frozen(kw_only=True, slots=False)
class SessionOperation(Operation):
    sid: str

    @property
    def key(self) -> SessionKey:
        return self.manager, self.sid


@frozen(kw_only=True)
class Extends:
    """The call begins as the `turn`-th call of its session did, for so many messages and tokens."""

    turn: CallNumber
    messages: Count
    tokens: Count


@frozen(kw_only=True)
class RecordTurn(Call, SessionOperation):
    op = "record_turn"

    # These two are set only while a file is read. Everything else gets whole calls.
    extends: Extends | None = None
    without_messages: bool = False
    copied: bool = False  # Another file of the same run has this very call.

    @property
    def miscounts_logprobs(self) -> bool:
        return len(self.turn.output_log_probs) not in (0, len(self.turn.output_ids))

    @property
    def valid(self) -> bool:
        """Whether every implementation has to accept it."""
        return bool(self.prompt_messages) and not self.miscounts_logprobs


@frozen(kw_only=True)
class GetTrajectory(ExportRequest, SessionOperation):
    op = "get_trajectory"
    exports = True


@frozen(kw_only=True)
class DropSession(SessionOperation):
    op = "drop_session"


@frozen(kw_only=True)
class Status(SessionOperation):
    op = "status"


@frozen(kw_only=True)
class Tree(SessionOperation):
    op = "tree"


@frozen(kw_only=True)
class Unrecorded(Operation):
    """What a recorder could not write: the rest of one session, which ends here, or else any lines at all."""

    op = "unrecorded"

    reason: str
    sid: str | None = None

    @property
    def key(self) -> SessionKey:
        return self.manager, self.sid or ""

    @property
    def in_words(self) -> str:
        what = "calls are missing from the recording" if self.sid is None else "the rest of it is not in the recording"
        return f"{what}: {self.reason}"


OPERATIONS: dict[str, type[Operation]] = {
    kind.op: kind for kind in (Reset, RecordTurn, GetTrajectory, DropSession, Status, Tree, Unrecorded)
}
