"""What an implementation says back. Any of it may be wrong, and what is unset was not claimed."""

from functools import cached_property
from typing import Annotated, Literal

from attrs import frozen
from msgspec import UNSET, Meta, UnsetType

from trajspec import Json, JsonObject, Tokens

FLAGS = ("truncated", "use_tool", "ill_formed")
"""The keys that the metadata of every sample has."""


Count = Annotated[int, Meta(ge=0)]
CallNumber = Annotated[int, Meta(ge=1)]


@frozen(kw_only=True)
class RowExtends:
    """The sample begins with so many tokens of a call of its session.

    Its mask and its logprobs begin with those of the last `response` of these tokens, in which it trains `trains`.
    """

    turn: CallNumber
    tokens: Count
    response: Count = 0
    trains: tuple[CallNumber, ...] = ()


@frozen(kw_only=True)
class Row:
    """A sample as some implementation exported it."""

    tokens: Tokens
    loss_mask: tuple[int | float | bool, ...]
    rollout_log_probs: tuple[float, ...] | UnsetType | None = UNSET
    channels: JsonObject | UnsetType | None = UNSET
    remove_sample: bool | UnsetType | None = UNSET
    response_length: int | UnsetType = UNSET
    index: "Json | UnsetType" = UNSET
    group_index: "Json | UnsetType" = UNSET
    rollout_id: "Json | UnsetType" = UNSET
    prompt: "Json | UnsetType" = UNSET
    label: "Json | UnsetType" = UNSET
    reward: "Json | UnsetType" = UNSET
    status: "Json | UnsetType" = UNSET
    metadata: JsonObject | UnsetType | None = UNSET
    response: "Json | UnsetType" = UNSET
    other_fields: JsonObject | UnsetType = UNSET  # No rule reads them. Two versions are compared in them.
    extends: RowExtends | UnsetType = UNSET  # Set only while a file is read. Everything else gets whole samples.

    @property
    def is_withheld(self) -> bool:
        """It is marked as not to be trained, whatever its mask says."""
        return bool(self.remove_sample) or (isinstance(self.status, str) and self.status.lower() == "aborted")

    @cached_property
    def mask_bytes(self) -> bytes | None:
        """None if the mask holds anything but 0 and 1."""
        try:
            packed = bytes(self.loss_mask)  # type: ignore[arg-type]
        except (TypeError, ValueError):
            packed = bytes(int(item) if item in (0, 1) else 2 for item in self.loss_mask)
        return None if packed.translate(None, b"\0\1") else packed

    @property
    def response_start(self) -> int:
        return len(self.tokens) - len(self.loss_mask)


@frozen(kw_only=True)
class TreeNode:
    parent: int | None
    role: Json
    message: JsonObject | None
    turn_index: int | None
    metadata: JsonObject | UnsetType = UNSET


@frozen
class ToolCall:
    name: str
    arguments: JsonObject


@frozen(kw_only=True)
class RoundTrip:
    """One turn of a `converse`: what the backend was asked and what it answered, and what the client got."""

    prompt: str = ""
    output: str = ""
    prompt_ids: Tokens
    output_ids: Tokens
    reasoning: str = ""
    text: str = ""
    tool_calls: tuple[ToolCall, ...] = ()


@frozen
class Seen:
    """Something that a gateway did: to its backend, to a client, or to the caller of a finish or a drop."""

    event: Literal["generation", "abort", "reply", "return"]
    id: str
    input_ids: Tokens | UnsetType | None = UNSET
    sampling_params: JsonObject | UnsetType | None = UNSET
    routing_key: "Json | UnsetType" = UNSET
    status: int | UnsetType | None = UNSET
    stream: "Json | UnsetType" = UNSET
    text: "Json | UnsetType" = UNSET
    tool_calls: "Json | UnsetType" = UNSET
    finish_reason: "Json | UnsetType" = UNSET
    prompt_tokens: "Json | UnsetType" = UNSET
    output_tokens: "Json | UnsetType" = UNSET
    samples: tuple[Row, ...] | UnsetType = UNSET
    error: str | UnsetType = UNSET
    other_fields: JsonObject | UnsetType = UNSET  # Of a generation's request. No rule reads them.


@frozen(kw_only=True)
class Answer:
    """The answer to any operation, and the `expect` of its line."""

    rejected: bool = False
    samples: tuple[Row, ...] | None = None
    served_prompts: tuple[Tokens, ...] | None = None
    has_session: bool | None = None
    turn_count: int | None = None
    nodes: tuple[TreeNode, ...] | None = None
    seen: tuple[Seen, ...] | None = None
    round_trips: tuple[RoundTrip, ...] | None = None
    broke_off: str | None = None  # Why a `converse` did not reach its end.
    logged: str | None = None  # An error inside a gateway. It explains a finding, and is never one.
    side_effects: tuple[str, ...] = ()
    error: str | None = None
    halted: Literal["crash", "hang"] | None = None  # The process died, or ran out of time or memory.


NOTHING_SAID = Answer()
"""The answer `{}`, which most operations get."""


@frozen(kw_only=True)
class MalformedAnswer(Answer):
    """Stands for something that an implementation said, and that is no answer. Its `error` says why."""
