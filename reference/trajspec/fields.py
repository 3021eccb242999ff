"""How a value takes its fields: each is checked and copied, and a bad one is named."""

from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import TypeVar, cast

from attrs import Attribute

from trajspec.frozen import JsonObject, freeze_object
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


def naming_failures(_: type, fields: "list[Attribute[object]]") -> "list[Attribute[object]]":
    """Make every converter of a class fail with `InvalidInput`, naming its field."""

    def convert(name: str, converter: object, value: object) -> object:
        try:
            return cast("Callable[[object], object]", converter)(value)
        except (TypeError, OverflowError, RecursionError) as error:
            raise InvalidInput(name, str(error)) from None

    return [one.evolve(converter=one.converter and partial(convert, one.name, one.converter)) for one in fields]


def as_tokens(ids: Iterable[int]) -> Tokens:
    return Tokens.of(ids)


def as_floats(numbers: Iterable[float]) -> tuple[float, ...]:
    return tuple(array("d", list(numbers)))


def as_mask_or_null(mask: Iterable[int] | None) -> tuple[int, ...] | None:
    return None if mask is None else tuple(mask)


def as_messages(messages: Sequence[Mapping[str, object]]) -> tuple[JsonObject, ...]:
    given = tuple(messages)
    return (
        cast("tuple[JsonObject, ...]", given) if {*map(type, given)} == {JsonObject} else (*map(freeze_object, given),)
    )


def as_object_or_null(value: Mapping[str, object] | None) -> JsonObject | None:
    return None if value is None else freeze_object(value)
