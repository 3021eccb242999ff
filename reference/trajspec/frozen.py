"""Immutable JSON. Objects keep their key order, which chat templates read, and ignore it when compared."""

from collections.abc import ItemsView, Iterator, Mapping
from typing import TYPE_CHECKING, TypeAlias, TypeVar, overload

if TYPE_CHECKING:
    Json: TypeAlias = "bool | int | float | str | tuple[Json, ...] | JsonObject | None"
else:
    Json = object  # Libraries that read annotations cannot follow a recursive alias.

Value = TypeVar("Value")
Default = TypeVar("Default")


class FrozenMap(Mapping[str, Value]):
    """A hashable mapping that copies what it is given."""

    __slots__ = ("_items",)

    def __init__(self, items: Mapping[str, Value]) -> None:
        self._items = dict(items)

    def __getitem__(self, key: str) -> Value:
        return self._items[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    @overload
    def get(self, key: str, /) -> Value | None: ...
    @overload
    def get(self, key: str, default: Default, /) -> Value | Default: ...
    def get(self, key: str, default: Default | None = None, /) -> Value | Default | None:
        return self._items.get(key, default)

    def items(self) -> ItemsView[str, Value]:
        return self._items.items()

    def __len__(self) -> int:
        return len(self._items)

    def __or__(self, other: Mapping[str, Value]) -> dict[str, Value]:
        return self._items | dict(other)

    def __eq__(self, other: object) -> bool:
        return self is other or self._items == getattr(other, "_items", other)

    def __hash__(self) -> int:
        return hash(frozenset(self._items.items()))

    def __repr__(self) -> str:
        return repr(self._items)


class JsonObject(FrozenMap[Json]):
    """A message, or metadata. It copies its values to any depth."""

    __slots__ = ()

    def __init__(self, items: object = FrozenMap({})) -> None:
        if not isinstance(items, (dict, Mapping)):
            raise TypeError(f"expected a JSON object, got {type(items).__name__}")
        self._items = {}
        for key, item in items.items():
            if not isinstance(key, str):
                raise TypeError("expected a JSON object, got a key that is not a string")
            self._items[key] = freeze(item)


def freeze(value: object) -> Json:
    """A deep, immutable copy of a JSON value."""
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, (list, tuple)):
        return tuple(map(freeze, value))
    return freeze_object(value)


def freeze_object(value: object) -> JsonObject:
    return value if type(value) is JsonObject else JsonObject(value)
