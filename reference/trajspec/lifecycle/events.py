"""What can happen to a gateway, and what it does in return. Requests, finishes and drops are named by an `id`."""

from typing import Literal

from attrs import field, frozen

from trajspec.export import Sample
from trajspec.frozen import JsonObject
from trajspec.inputs import Call, ExportRequest, InvalidInput
from trajspec.tokens import Tokens


@frozen
class Open:
    sid: str
    sampling_defaults: JsonObject = field(factory=JsonObject)
    max_context_tokens: int = 0

    def __attrs_post_init__(self) -> None:
        if self.max_context_tokens < 0:
            raise InvalidInput("max_context_tokens", "must not be negative")


@frozen
class Arrive:
    """A request, with the prompt that its messages render to."""

    id: str
    sid: str
    messages: tuple[JsonObject, ...]
    prompt_ids: Tokens
    sampling: JsonObject = field(factory=JsonObject)


@frozen
class Generate:
    """The backend answers. `reply` is the message that its output parses to."""

    id: str
    output_ids: Tokens
    output_log_probs: tuple[float, ...]
    finish_reason: str
    reply: JsonObject


@frozen
class Fail:
    id: str
    how: Literal["error", "lost", "silent"]


@frozen
class Deliver:
    """The reply is written to the client's connection."""

    id: str


@frozen
class Disconnect:
    id: str


@frozen
class Close:
    """A finish begins; or a drop, if there is nothing to `export` with."""

    id: str
    sid: str
    export: ExportRequest | None
    wait_timeout: float | None = None


@frozen
class TimeOut:
    sid: str


@frozen
class EndWait:
    sid: str


Event = Open | Arrive | Generate | Fail | Deliver | Disconnect | Close | TimeOut | EndWait


@frozen
class Reject:
    """The `Open` raises."""


@frozen
class StartGeneration:
    id: str
    prompt_ids: Tokens
    sampling_params: JsonObject
    routing_key: str | None


@frozen
class Abort:
    id: str


@frozen
class Respond:
    """What the client sees. Without a status, its connection is dropped."""

    id: str
    status: int | None
    call: Call | None = None


@frozen
class Return:
    """A finish or a drop returns its samples, and the response text of each."""

    id: str
    samples: tuple[Sample, ...] = ()
    responses: tuple[str, ...] = ()


Effect = Reject | StartGeneration | Abort | Respond | Return
