"""Sequences of token ids, with the operations that the rules use: concatenation, slicing and "is a prefix of"."""

from array import array
from collections.abc import Iterable, Iterator
from typing import Self

WIDTH = 8


class Tokens:
    """An immutable sequence of ids, each below 2**64. Packed, as every prompt repeats its session so far."""

    __slots__ = ("_packed",)

    def __init__(self, packed: bytes = b"") -> None:
        if type(packed) is not bytes:
            raise TypeError("Tokens takes packed bytes; use Tokens.of(ids)")
        self._packed = packed

    @classmethod
    def of(cls, ids: Iterable[int]) -> Self:
        return ids if isinstance(ids, cls) else cls(array("Q", list(ids)).tobytes())

    def is_prefix_of(self, other: "Tokens") -> bool:
        return other._packed.startswith(self._packed)

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(self._packed + other._packed)

    def __getitem__(self, span: "slice[int | None, int | None, None]") -> "Tokens":
        if not isinstance(span, slice) or span.step is not None:
            raise TypeError("Tokens takes a slice without a step; use list(tokens) for anything else")
        start, stop, _ = span.indices(len(self))
        return Tokens(self._packed[start * WIDTH : stop * WIDTH])

    def __len__(self) -> int:
        return len(self._packed) // WIDTH

    def __iter__(self) -> Iterator[int]:
        return iter(array("Q", self._packed))

    def __bytes__(self) -> bytes:
        return self._packed

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tokens) and self._packed == other._packed

    def __hash__(self) -> int:
        return hash(self._packed)

    def __repr__(self) -> str:
        return f"Tokens.of({list(self)})"
