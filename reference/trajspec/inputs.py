"""What callers hand in. Building one of these values checks each field and copies it."""

from typing import cast

from attrs import field, frozen

from trajspec.fields import (
    InvalidInput,
    as_floats,
    as_mask_or_null,
    as_messages,
    as_object_or_null,
    as_tokens,
    naming_failures,
    require,
)
from trajspec.frozen import Json, JsonObject, freeze
from trajspec.tokens import Tokens


@frozen(field_transformer=naming_failures)
class TurnRecord:
    """One generation, as the inference server saw it."""

    prompt_ids: Tokens = field(converter=as_tokens)
    output_ids: Tokens = field(converter=as_tokens)
    finish_reason: str
    output_log_probs: tuple[float, ...] = field(default=(), converter=as_floats)
    ill_formed: bool = False
    output_mask: tuple[int | bool, ...] | None = field(default=None, converter=as_mask_or_null)
    channels: JsonObject | None = field(default=None, converter=as_object_or_null)
    # The server's own counts. No rule reads them.
    prompt_tokens: int | None = None
    completion_tokens: int | None = None

    def __attrs_post_init__(self) -> None:
        require("finish_reason", self.finish_reason, str)
        require("ill_formed", self.ill_formed, bool)
        if self.output_mask:
            self._require_one_for_each_output_token("output_mask", self.output_mask)
            if any(item not in (0, 1) for item in self.output_mask):
                raise InvalidInput("output_mask", "expected only 0 and 1")
        if self.channels:
            for name, values in self.channels.items():
                self._require_one_for_each_output_token(f"channels.{name}", values)

    @property
    def tokens(self) -> Tokens:
        return self.prompt_ids + self.output_ids

    @property
    def mask(self) -> tuple[int, ...]:
        """For each output token, 1 if it is meant to be trained."""
        return self.output_mask or (1,) * len(self.output_ids)

    def channel(self, name: str) -> tuple[Json, ...]:
        """A value for each output token, or none at all."""
        return cast("tuple[Json, ...]", self.channels.get(name, ()) if self.channels else ())

    def _require_one_for_each_output_token(self, name: str, values: object) -> None:
        if not isinstance(values, tuple) or len(values) != len(self.output_ids):
            raise InvalidInput(name, f"expected one item for each of the {len(self.output_ids)} output tokens")


@frozen(kw_only=True, field_transformer=naming_failures)
class Call:
    """The arguments of `record_turn`: a generation, the history that asked for it, and the reply it became."""

    turn: TurnRecord
    prompt_messages: tuple[JsonObject, ...] = field(converter=as_messages)
    response_message: JsonObject | None = field(converter=as_object_or_null)
    metadata: JsonObject | None = field(default=None, converter=as_object_or_null)

    def __attrs_post_init__(self) -> None:
        require("turn", self.turn, TurnRecord)


@frozen(kw_only=True, field_transformer=naming_failures)
class BaseSample:
    """The identity that every sample of an export inherits."""

    index: int | str | None = None
    group_index: int | str | None = None
    rollout_id: int | str | None = None
    prompt: Json = field(default="", converter=freeze)
    label: Json = field(default=None, converter=freeze)

    def __attrs_post_init__(self) -> None:
        for name in ("index", "group_index", "rollout_id"):
            require(name, getattr(self, name), int, str, type(None))


@frozen(kw_only=True, field_transformer=naming_failures)
class ExportRequest:
    """The arguments of `get_trajectory`."""

    base_sample: BaseSample
    reward: float = 0.0
    extra_metadata: JsonObject | None = field(default=None, converter=as_object_or_null)
    max_sample_tokens: int = 0

    def __attrs_post_init__(self) -> None:
        require("base_sample", self.base_sample, BaseSample)
        require("reward", self.reward, float, int)
        if require("max_sample_tokens", self.max_sample_tokens, int) < 0:
            raise InvalidInput("max_sample_tokens", "must not be negative")
