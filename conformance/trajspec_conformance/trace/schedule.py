"""What a trace asks of a gateway. Each line is one move of the schedule, after which everything comes to rest."""

from typing import Annotated, Literal

from attrs import field, frozen
from msgspec import Meta

from trajspec import BaseSample, JsonObject
from trajspec_conformance.trace import Line
from trajspec_conformance.trace.answers import Count, ToolCall
from trajspec_conformance.trace.operations import Operation, SessionOperation

Seconds = Annotated[float, Meta(ge=0, le=100_000, multiple_of=0.25)]
Character = Annotated[int, Meta(ge=1, le=0xD7FF)]
Name = Annotated[str, Meta(pattern=r"\A[!-~]+\Z")]
"""Fit for an HTTP header."""
OPTIONAL_PARAMS = ("temperature", "top_p", "top_k", "stop")
PARTIAL_OUTPUT: Line = {"output_ids": tuple(b"so far"), "output_log_probs": (-0.5,) * 6, "finish_reason": "abort"}
"""What the backend answers for a generation that is aborted."""
GO_ON = "Go on."
REFUSED_BY_ROUTER = 404
"""The status of an `abort` that went to the router, and has stopped nothing."""


def _check_limit(name: str, params: JsonObject) -> None:
    if type(params.get("max_new_tokens", 0)) is not int:
        raise ValueError(f"{name}.max_new_tokens: expected an integer")


@frozen(kw_only=True, slots=False)
class GatewayOperation(SessionOperation):
    sid: Name = "default"
    manager: Literal[0] = 0


@frozen(kw_only=True)
class Open(GatewayOperation):
    op = "open"

    sampling_defaults: JsonObject | None = None
    max_context_tokens: Count = 0

    def __attrs_post_init__(self) -> None:
        _check_limit("sampling_defaults", self.sampling_defaults or JsonObject())


@frozen(kw_only=True)
class Message:
    role: Literal["user", "assistant"]
    content: str


@frozen(kw_only=True)
class Request(GatewayOperation):
    op = "request"

    id: str
    messages: Annotated[tuple[Message, ...], Meta(min_length=1)]
    stream: bool = False
    sampling: JsonObject = field(factory=JsonObject)
    tools: tuple[str, ...] = ()
    spelling: Literal["plain", "second", "third", "redundant"] = "plain"

    def __attrs_post_init__(self) -> None:
        _check_limit("sampling", self.sampling)
        if self.sampling.keys() - {"max_new_tokens", *OPTIONAL_PARAMS} or not self.sampling.get("stop", True):
            raise ValueError(f"sampling: expected max_new_tokens, {', '.join(OPTIONAL_PARAMS)}; and no empty stop")


@frozen(kw_only=True)
class Generate(GatewayOperation):
    op = "generate"

    id: str
    output_ids: tuple[Character, ...]
    output_log_probs: tuple[float, ...]
    finish_reason: Literal["stop", "length", "abort"] = "stop"
    held: bool = False

    def __attrs_post_init__(self) -> None:
        if len(self.output_ids) != len(self.output_log_probs):
            raise ValueError("output_log_probs: expected one for each output token")


@frozen(kw_only=True)
class Fail(GatewayOperation):
    op = "fail"

    id: str
    status: Annotated[int, Meta(ge=400, le=599)] | None = 500


@frozen(kw_only=True)
class Deliver(GatewayOperation):
    op = "deliver"

    id: str


@frozen(kw_only=True)
class Disconnect(GatewayOperation):
    op = "disconnect"

    id: str


@frozen(kw_only=True, slots=False)
class Close(GatewayOperation):
    """Ends a session, once its requests are over or the wait has timed out."""

    id: str
    wait_timeout: Seconds | None = None


@frozen(kw_only=True)
class Drop(Close):
    op = "drop"


@frozen(kw_only=True)
class Finish(Close):
    op = "finish"
    exports = True

    base_sample: BaseSample
    reward: float = 0.0
    extra_metadata: JsonObject | None = None


@frozen(kw_only=True)
class Advance(GatewayOperation):
    op = "advance"

    seconds: Seconds
    aborts: Literal["answered", "cut", "ignored"] = "answered"


@frozen(kw_only=True)
class Utterance:
    """What the model says in one turn. `user` comes before it, unless the client has a tool's result to send."""

    user: str = GO_ON
    reasoning: str = ""
    text: str = ""
    tool_calls: tuple[ToolCall, ...] = ()


@frozen(kw_only=True)
class Converse(GatewayOperation):
    """A whole session with a gateway of its own, in which the client sends each reply back."""

    op = "converse"
    exports = True

    turns: Annotated[tuple[Utterance, ...], Meta(min_length=1)]
    tools: tuple[JsonObject, ...] = ()
    stream: bool = False
    client: Literal["echoes", "adds-defaults", "trims-lines"] = "echoes"


SCHEDULE: dict[str, type[Operation]] = {
    kind.op: kind for kind in (Open, Request, Generate, Fail, Deliver, Disconnect, Finish, Drop, Advance, Converse)
}
