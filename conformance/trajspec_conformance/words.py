"""Counts, long lists and long texts, as they are shown to a person."""

from collections.abc import Sequence


def elided(items: Sequence[str], most: int) -> list[str]:
    """The first and last items, and a count of those between."""
    if len(items) <= most + 1:
        return list(items)
    return [*items[: most // 2], f"... {len(items) - most} more ...", *items[len(items) - (most - most // 2) :]]


def not_judged(laws: Sequence[str]) -> str:
    """For the end of a verdict's line."""
    return f"; not judged: {', '.join(laws)}" if laws else ""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shared_length(one: str, other: str) -> int:
    """Of the beginning that the two have in common."""
    return next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))
