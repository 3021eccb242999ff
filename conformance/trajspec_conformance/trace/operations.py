"""What a trace asks of a manager."""

from typing import Annotated

from attrs import frozen
from msgspec import Meta

from trajspec import Call, ExportRequest
from trajspec_conformance.trace import VERSION

Count = Annotated[int, Meta(ge=0)]
SessionKey = tuple[int, str]


@frozen(kw_only=True)
class GatewaySettings:
    handler_cancellation: bool = True
    max_turns_per_sid: Count | None = None


@frozen(kw_only=True)
class Reset:
    """Replace one instance with a fresh manager; or, with `gateway`, start a schedule on a fresh gateway."""

    version: int = VERSION
    manager: int = 0
    fork_threshold_tokens: int | None = None
    recursion_limit: Annotated[int, Meta(ge=1000, le=100_000)] = 1000
    gateway: GatewaySettings | None = None


@frozen(kw_only=True, slots=False)
class SessionOperation:
    sid: str
    manager: int = 0

    @property
    def key(self) -> SessionKey:
        return self.manager, self.sid


@frozen(kw_only=True)
class Extends:
    """The call begins as the `turn`-th call of its session did, for so many messages and tokens."""

    turn: Annotated[int, Meta(ge=1)]
    messages: Count
    tokens: Count


@frozen(kw_only=True)
class RecordTurn(Call, SessionOperation):
    extends: Extends | None = None

    @property
    def has_logprobs(self) -> bool:
        return len(self.turn.output_log_probs) == len(self.turn.output_ids)

    @property
    def valid(self) -> bool:
        """Whether every implementation has to accept it."""
        return bool(self.prompt_messages) and (self.has_logprobs or not self.turn.output_log_probs)


@frozen(kw_only=True)
class GetTrajectory(ExportRequest, SessionOperation):
    pass


@frozen(kw_only=True)
class DropSession(SessionOperation):
    pass


@frozen(kw_only=True)
class Status(SessionOperation):
    pass


@frozen(kw_only=True)
class Tree(SessionOperation):
    pass


Operation = Reset | SessionOperation

OPERATIONS: dict[str, type[Operation]] = {
    "reset": Reset,
    "record_turn": RecordTurn,
    "get_trajectory": GetTrajectory,
    "drop_session": DropSession,
    "status": Status,
    "tree": Tree,
}
