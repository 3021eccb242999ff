"""Plain text that is safe to show, whatever users or their programs put in it."""

import re
from collections.abc import Sequence

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """With control characters spelled out, so that they cannot drive a terminal or break an XML file."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def elided(items: Sequence[str], most: int, gap: str = "... {} more ...") -> list[str]:
    """The first and last items, and a count of those between."""
    if len(items) <= most + 1:
        return list(items)
    return [*items[: most // 2], gap.format(len(items) - most), *items[len(items) - (most - most // 2) :]]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
