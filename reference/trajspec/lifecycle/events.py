"""What can happen to a gateway, and what it does in return. Requests, finishes and drops are named by an `id`."""

from typing import Literal

from attrs import field, frozen

from trajspec.fields import InvalidInput, as_floats, as_messages, as_tokens, naming_failures
from trajspec.frozen import JsonObject, freeze_object
from trajspec.inputs import Call, ExportRequest
from trajspec.samples import Sample
from trajspec.tokens import Tokens


@frozen(field_transformer=naming_failures)
class Open:
    sid: str
    sampling_defaults: JsonObject = field(factory=JsonObject, converter=freeze_object)
    max_context_tokens: int = 0

    def __attrs_post_init__(self) -> None:
        if self.max_context_tokens < 0:
            raise InvalidInput("max_context_tokens", "must not be negative")


@frozen(field_transformer=naming_failures)
class Arrive:
    """A request, with the prompt that its messages render to."""

    id: str
    sid: str
    messages: tuple[JsonObject, ...] = field(converter=as_messages)
    prompt_ids: Tokens = field(converter=as_tokens)
    sampling: JsonObject = field(factory=JsonObject, converter=freeze_object)


@frozen(field_transformer=naming_failures)
class Generate:
    """The backend answers. `reply` is the message that its output parses to."""

    id: str
    output_ids: Tokens = field(converter=as_tokens)
    output_log_probs: tuple[float, ...] = field(converter=as_floats)
    finish_reason: str
    reply: JsonObject = field(converter=freeze_object)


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
