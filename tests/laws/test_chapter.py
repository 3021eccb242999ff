"""Chapter 7 states the laws that the suite judges."""

from trajspec_conformance.manager.laws import LAWS
from trajspec_conformance.spec_text import examples, rule_texts
from trajspec_conformance.trace.notation.sessions import parse_cases


def test_the_chapter_states_exactly_the_laws_that_are_judged():
    stated = {name for name, text in rule_texts().items() if text.chapter == "07-laws.md"}
    assert {name for name in stated if not name.startswith("theorem.")} == set(LAWS)


def test_each_law_has_an_example():
    cases = [case for text in examples("case") for case in parse_cases(text) if case.name.startswith("law-")]
    assert {rule for case in cases for rule in case.rules} >= set(LAWS)
