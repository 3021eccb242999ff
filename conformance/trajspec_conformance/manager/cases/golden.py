"""The golden cases: the specification's examples, and the `.cases` files beside this one."""

from functools import cache
from pathlib import Path

from trajspec import Rule
from trajspec_conformance.manager.blame import RANKING
from trajspec_conformance.manager.oracle import Oracle
from trajspec_conformance.spec_text import examples
from trajspec_conformance.trace.case import Case
from trajspec_conformance.trace.editing import expecting
from trajspec_conformance.trace.notation.sessions import parse_cases
from trajspec_conformance.trace.operations import Operation


@cache
def golden_cases() -> list[Case]:
    files = [path.read_text(encoding="utf-8") for path in sorted(Path(__file__).parent.glob("*.cases"))]
    cases = (case for text in (*examples("case"), *files) for case in parse_cases(text))
    return sorted(cases, key=lambda case: RANKING.place_of(case, _leans_on(case)))


def with_whole_answers(case: Case) -> list[Operation]:
    """Its author states what the case is about, and the reference fills in the rest."""
    oracle = Oracle()
    return [expecting(operation, oracle.follow(operation).answer) for operation in case.operations]


def _leans_on(case: Case) -> set[str]:
    oracle = Oracle()
    rules = {rule for operation in case.operations for rule in oracle.follow(operation).suspects}
    stated = {name for operation in case.operations for name in operation.spelled_out}
    if "max_sample_tokens" in stated:
        rules.add(Rule.CUT_TRUNCATES)
    if "turn.ill_formed" in stated and case.rules[0] != Rule.FLAG_ILL_FORMED:
        rules.add(RANKING.order[-1])  # An implementation without the field crashes, and its own cases should say so.
    return rules
