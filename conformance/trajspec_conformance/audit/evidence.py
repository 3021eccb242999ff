"""Where two messages, or two sequences of tokens, part."""

from collections.abc import Iterator
from itertools import islice, zip_longest

from attrs import define, frozen
from msgspec import UNSET

from trajspec import JsonObject, TurnRecord
from trajspec_conformance.trace.plain import SPACED, dumps
from trajspec_conformance.trace.prefixes import common_prefix_length
from trajspec_conformance.words import shared_length

MOST_FIELDS = 4
CHARACTERS_BEFORE, CHARACTERS_AFTER = 30, 60
TOKENS_BEFORE, TOKENS_AFTER = 6, 12


@frozen
class FieldDifference:
    """The end of what both values begin with, and how each goes on. None: the field is absent."""

    field: str
    same: str
    was: str | None
    now: str | None


@define
class Divergence:
    """The last tokens in common, then what the earlier turn held at `position` and what the later prompt does."""

    position: int
    same: list[int]
    was: list[int]
    now: list[int]
    text: dict[str, str] | None = None  # The same three, decoded.


def divergence(earlier: TurnRecord, later: TurnRecord) -> Divergence | None:
    held, prompt = earlier.tokens, later.prompt_ids
    at = common_prefix_length(held, prompt)
    if at == len(held):
        return None
    before, after = slice(max(at - TOKENS_BEFORE, 0), at), slice(at, at + TOKENS_AFTER)
    return Divergence(at, list(held[before]), list(held[after]), list(prompt[after]))


def field_differences(was: JsonObject | None, now: JsonObject | None) -> list[FieldDifference]:
    return list(islice(_differences("message", was, now), MOST_FIELDS))


def _differences(path: str, was: object, now: object) -> Iterator[FieldDifference]:
    if was == now:
        return
    if isinstance(was, JsonObject) and isinstance(now, JsonObject):
        for key in dict.fromkeys([*was, *now]):
            yield from _differences(f"{path}.{key}", was.get(key, UNSET), now.get(key, UNSET))
    elif isinstance(was, tuple) and isinstance(now, tuple):
        for at, (one, other) in enumerate(zip_longest(was, now, fillvalue=UNSET)):
            yield from _differences(f"{path}[{at}]", one, other)
    else:
        texts = [None if one is UNSET else dumps(one, SPACED, ensure_ascii=False) for one in (was, now)]
        before, after = (text or "" for text in texts)
        same = before[: shared_length(before, after)]
        old, new = (text and clipped(text[len(same) :], CHARACTERS_AFTER) for text in texts)
        yield FieldDifference(path.removeprefix("message."), clipped(same[::-1], CHARACTERS_BEFORE)[::-1], old, new)


def clipped(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}…"
