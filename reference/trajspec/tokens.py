"""Sequences of token ids, with the operations that the rules use: concatenation, slicing and "is a prefix of".

Every prompt repeats its session so far. So ids are packed into blocks of one size, and a sequence that is made from the
beginning of another shares that one's blocks. No rule depends on this.
"""

from array import array
from collections.abc import Iterable, Iterator
from typing import Self

WIDTH = 8
BLOCK = 1024 * WIDTH


class Tokens:
    """An immutable sequence of ids, each below 2**64."""

    __slots__ = ("_blocks",)

    def __init__(self, packed: bytes = b"", after: tuple[bytes, ...] = ()) -> None:
        if type(packed) is not bytes:
            raise TypeError("Tokens takes packed bytes; use Tokens.of(ids)")
        own = [packed] if len(packed) < BLOCK else [packed[at : at + BLOCK] for at in range(0, len(packed) + 1, BLOCK)]
        self._blocks = (*after, *own)

    @property
    def blocks(self) -> tuple[bytes, ...]:
        """All are full but the last, which may be empty."""
        return self._blocks

    @classmethod
    def of(cls, ids: Iterable[int]) -> Self:
        return ids if isinstance(ids, cls) else cls(array("Q", list(ids)).tobytes())

    def is_prefix_of(self, other: "Tokens") -> bool:
        last = len(self._blocks) - 1
        return self._blocks[:last] == other._blocks[:last] and other._blocks[last].startswith(self._blocks[last])

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(self._blocks[-1] + bytes(other), after=self._blocks[:-1])

    def __getitem__(self, span: "slice[int | None, int | None, None]") -> "Tokens":
        if not isinstance(span, slice) or span.step is not None:
            raise TypeError("Tokens takes a slice without a step; use list(tokens) for anything else")
        start, stop, _ = span.indices(len(self))
        (first, skipped), (last, kept) = divmod(start * WIDTH, BLOCK), divmod(max(start, stop) * WIDTH, BLOCK)
        whole, end = self._blocks[first:last], self._blocks[last][:kept]
        return Tokens(b"".join((*whole, end))[skipped:]) if skipped else Tokens(end, after=whole)

    def __len__(self) -> int:
        return ((len(self._blocks) - 1) * BLOCK + len(self._blocks[-1])) // WIDTH

    def __iter__(self) -> Iterator[int]:
        return iter(array("Q", bytes(self)))

    def __bytes__(self) -> bytes:
        return b"".join(self._blocks)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tokens) and self._blocks == other._blocks

    def __hash__(self) -> int:
        return hash(self._blocks)

    def __repr__(self) -> str:
        return f"Tokens.of({list(self)})"
