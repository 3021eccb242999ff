"""Waivers: rules that a user's implementation breaks on purpose."""

import tomllib
from difflib import get_close_matches
from pathlib import Path

from attrs import frozen

from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.spec_text import rule_texts
from trajspec_conformance.trace.decoding import convert

NON_FINITE, POSITIVE, INVENTED, MISCOUNTED = ABOUT_THE_DATA = (
    "non-finite-logprob",
    "positive-logprob",
    "invented-logprob",
    "miscounted-tokens",
)
"""The findings that are in no chapter of the specification, and can be waived all the same."""


@frozen
class Waiver:
    rule: str
    reason: str


def unknown_name(rule: str) -> str | None:
    """What to say of a waiver that names nothing."""
    known = [*rule_texts(), *ABOUT_THE_DATA]
    hint = "".join(f"; did you mean {near}?" for near in get_close_matches(rule, known, 1))
    return None if rule in known else f"the waiver names no rule{hint}"


def read_waivers(path: Path) -> tuple[Waiver, ...]:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if others := sorted(document.keys() - {"waiver"}):
            raise ValueError(f"unknown key {others[0]!r}")
        waivers = convert(document.get("waiver", []), tuple[Waiver, ...], "waiver")
    except OSError as error:
        raise CannotJudge(f"{path}: {error.strerror}") from None
    except ValueError as error:
        raise CannotJudge(f'{path}: {error}. Each waiver is a [[waiver]] table with a "rule" and a "reason"') from None
    for waiver in waivers:
        if not waiver.reason.strip():
            raise CannotJudge(f"{path}: the waiver of {waiver.rule} gives no reason")
    return waivers
