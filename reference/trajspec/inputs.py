"""What callers hand in. Building one of these values checks each field and copies it."""

from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import TypeVar, cast

from attrs import Attribute, field, frozen

from trajspec.frozen import Json, JsonObject, freeze, freeze_object
from trajspec.tokens import Tokens

Value = TypeVar("Value")


class InvalidInput(ValueError):
    """An argument outside the model's domain. No state has changed."""

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(field, problem)
        self.field = field

    def __str__(self) -> str:
        return ": ".join(self.args)


def require(name: str, value: Value, *kinds: type) -> Value:
    if type(value) not in kinds:
        raise InvalidInput(name, f"expected {' or '.join(kind.__name__ for kind in kinds)}, got {type(value).__name__}")
    return value


def _naming_failures(_: type, fields: "list[Attribute[object]]") -> "list[Attribute[object]]":
    """Make every converter of a class fail with `InvalidInput`, naming its field."""

    def convert(name: str, converter: object, value: object) -> object:
        try:
            return cast("Callable[[object], object]", converter)(value)
        except (TypeError, OverflowError, RecursionError) as error:
            raise InvalidInput(name, str(error)) from None

    return [one.evolve(converter=one.converter and partial(convert, one.name, one.converter)) for one in fields]


def _tokens(ids: Iterable[int]) -> Tokens:
    return Tokens.of(ids)


def _floats(numbers: Iterable[float]) -> tuple[float, ...]:
    return tuple(array("d", list(numbers)))


def _messages(messages: Sequence[Mapping[str, object]]) -> tuple[JsonObject, ...]:
    return tuple(map(freeze_object, messages))


def _object_or_null(value: Mapping[str, object] | None) -> JsonObject | None:
    return None if value is None else freeze_object(value)


@frozen(field_transformer=_naming_failures)
class TurnRecord:
    """One generation, as the inference server saw it."""

    prompt_ids: Tokens = field(converter=_tokens)
    output_ids: Tokens = field(converter=_tokens)
    finish_reason: str
    output_log_probs: tuple[float, ...] = field(default=(), converter=_floats)
    ill_formed: bool = False

    def __attrs_post_init__(self) -> None:
        require("finish_reason", self.finish_reason, str)
        require("ill_formed", self.ill_formed, bool)

    @property
    def tokens(self) -> Tokens:
        return self.prompt_ids + self.output_ids


@frozen(kw_only=True, field_transformer=_naming_failures)
class Call:
    """The arguments of `record_turn`: a generation, the history that asked for it, and the reply it became."""

    turn: TurnRecord
    prompt_messages: tuple[JsonObject, ...] = field(converter=_messages)
    response_message: JsonObject | None = field(converter=_object_or_null)
    metadata: JsonObject | None = field(default=None, converter=_object_or_null)

    def __attrs_post_init__(self) -> None:
        require("turn", self.turn, TurnRecord)


@frozen(kw_only=True, field_transformer=_naming_failures)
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


@frozen(kw_only=True, field_transformer=_naming_failures)
class ExportRequest:
    """The arguments of `get_trajectory`."""

    base_sample: BaseSample
    reward: float = 0.0
    extra_metadata: JsonObject | None = field(default=None, converter=_object_or_null)
    max_sample_tokens: int = 0

    def __attrs_post_init__(self) -> None:
        require("base_sample", self.base_sample, BaseSample)
        require("reward", self.reward, float, int)
        if require("max_sample_tokens", self.max_sample_tokens, int) < 0:
            raise InvalidInput("max_sample_tokens", "must not be negative")
