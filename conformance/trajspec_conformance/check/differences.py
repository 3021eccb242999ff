"""Judging one version of an implementation by another: whatever a caller can see has to be the same."""

import json
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from attrs import evolve

from trajspec_conformance.check.finding import Finding, Judgement
from trajspec_conformance.trace.answers import Answer, Row
from trajspec_conformance.trace.encoding import to_plain
from trajspec_conformance.trace.operations import Operation, Reset
from trajspec_conformance.trace.plain import brief, dumps
from trajspec_conformance.wire.compared import ComparedAnswer
from trajspec_conformance.words import shared_length

UNCHANGED, FAILED_ALIKE = "unchanged", "failed-alike"
OPEN_ENDED = ("metadata", "other_fields")
OF_THE_ROWS = ("samples", "tokens", "loss_mask", "response_length")
MISSING = "<missing>"


class Difference(NamedTuple):
    path: tuple[str | int, ...]
    earlier: object
    current: object

    @property
    def open_ended_key(self) -> str | None:
        """The key of a sample's metadata, or its further field, in which it lies."""
        after = [self.path[at + 1 :] for at, step in enumerate(self.path) if step in OPEN_ENDED]
        return str(after[0][0]) if after and after[0] else None


class DifferenceJudge:
    """After one difference the two are in different states, so it says no more until the next reset."""

    def __init__(self, unsteady: Collection[str], totals: Counter[str] | None = None) -> None:
        self._unsteady, self._totals = unsteady, Counter[str]() if totals is None else totals
        self._have_parted = False
        self.exercised: Counter[str] = Counter()

    def judge(self, operation: Operation, answer: Answer | None) -> Judgement:
        assert isinstance(answer, ComparedAnswer)
        self._have_parted &= not isinstance(operation, Reset)
        earlier, current = answer.earlier, answer.current
        found = (one for one in differences(earlier, current) if one.open_ended_key not in self._unsteady)
        if self._have_parted or (first := next(found, None)) is None:
            self.exercised[UNCHANGED] += bool(current.samples or any(one.samples for one in current.seen or ()))
            self._totals[FAILED_ALIKE] += current.error is not None and not _is_refusal(operation, current)
            return Judgement((), earlier)
        self._have_parted = True
        return Judgement([_finding(first, earlier, current)], earlier)


def differences(earlier: Answer, current: Answer) -> Iterator[Difference]:
    if earlier != current:
        yield from _between(_as_seen(earlier), _as_seen(current), ())


def _as_seen(answer: Answer) -> Any:
    """Of an error only its type counts, since its text names lines and ports. A gateway's events have no order."""
    events = answer.seen and tuple(sorted(answer.seen, key=lambda one: (one.id, one.event)))
    plain = json.loads(
        dumps(to_plain(evolve(answer, seen=events, logged=None, broke_off=answer.broke_off and "early")))
    )
    for holder in (plain, *(plain["seen"] or ())):
        holder["error"] = holder.get("error") and holder["error"].partition("\n")[0].partition(":")[0]
        for row in holder.get("samples") or ():
            row.setdefault("other_fields", {})
    return {"error": plain["error"]} | plain


def _between(earlier: object, current: object, path: tuple[str | int, ...]) -> Iterator[Difference]:
    if earlier == current or (earlier != earlier and current != current):
        return
    if isinstance(earlier, Mapping) and isinstance(current, Mapping):
        for key in {**earlier, **current}:
            yield from _between(earlier.get(key, MISSING), current.get(key, MISSING), (*path, key))
    elif isinstance(earlier, list) and isinstance(current, list) and len(earlier) == len(current):
        for at, pair in enumerate(zip(earlier, current, strict=True)):
            yield from _between(*pair, (*path, at))
    else:
        yield Difference(path, earlier, current)


def _finding(difference: Difference, earlier: Answer, current: Answer) -> Finding:
    path, before, now = difference
    names = [step for step in path if isinstance(step, str)]
    field = names[names.index("samples") + 1 :][:1] or ["samples"] if "samples" in names else names[:2][-1:]
    place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).lstrip(".")
    if path[-1] == "samples" and isinstance(before, list) and isinstance(now, list):
        place, before, now = f"the number of {place}", len(before), len(now)
    elif path == ("error",):
        before, now = earlier.error, current.error
    elif isinstance(before, str) and isinstance(now, str) and (skipped := shared_length(before, now) - 60) > 0:
        before, now = f"...{before[skipped:]}", f"...{now[skipped:]}"
    message = f"{place} was {brief(before, 300)}, and is now {brief(now, 300)}"
    rule = f"{UNCHANGED}.{'samples' if field[0] in OF_THE_ROWS else field[0]}"
    return Finding(rule, "difference", message, frozenset(), *_first_rows_to_differ(earlier, current))


def _first_rows_to_differ(earlier: Answer, current: Answer) -> tuple[Row | None, Row | None]:
    sides = [[*(one.samples or ()), None] for one in (earlier, current)]
    shown = [[row and (row.tokens, row.loss_mask) for row in rows] for rows in sides]
    at = next((at for at, (one, other) in enumerate(zip(*shown, strict=False)) if one != other), None)
    return (None, None) if at is None else (sides[0][at], sides[1][at])


def _is_refusal(operation: Operation, answer: Answer) -> bool:
    return answer.rejected and not getattr(operation, "valid", False)
