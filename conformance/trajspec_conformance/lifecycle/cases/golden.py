"""The golden schedules: the specification's examples, and those of `lifecycle.schedules`."""

from functools import cache
from pathlib import Path

from trajspec_conformance.lifecycle.blame import OF_ONE_FIELD, RANKING
from trajspec_conformance.lifecycle.oracle import specified_world
from trajspec_conformance.spec_text import examples
from trajspec_conformance.trace.case import Case
from trajspec_conformance.trace.notation.schedules import parse_schedules


@cache
def golden_cases() -> list[Case]:
    texts = (*examples("schedule"), Path(__file__).with_name("lifecycle.schedules").read_text(encoding="utf-8"))
    cases = (case for text in texts for case in parse_schedules(text))
    return sorted(cases, key=lambda case: RANKING.place_of(case, _leans_on(case)))


def _leans_on(case: Case) -> set[str]:
    applied = {rule for rules in specified_world(case.operations).applied.values() for rule in rules}
    return (applied - OF_ONE_FIELD).union(case.rules)
