"""What callers hand in. Building one of these values checks each field and copies it."""

from attrs import field, frozen

from trajspec.fields import InvalidInput, as_floats, as_messages, as_object_or_null, as_tokens, naming_failures, require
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

    def __attrs_post_init__(self) -> None:
        require("finish_reason", self.finish_reason, str)
        require("ill_formed", self.ill_formed, bool)

    @property
    def tokens(self) -> Tokens:
        return self.prompt_ids + self.output_ids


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
