"""Waivers: rules that a user's implementation breaks on purpose."""

import tomllib
from pathlib import Path

from attrs import frozen

from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.trace.decoding import convert


@frozen
class Waiver:
    rule: str
    reason: str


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
