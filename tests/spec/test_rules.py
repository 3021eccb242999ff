"""The specification, the model and the golden cases name the same rules."""

import re
from collections import Counter
from pathlib import Path

import pytest

import trajspec
from trajspec import Rule
from trajspec_conformance.manager.cases.golden import golden_cases
from trajspec_conformance.manager.laws import LAWS
from trajspec_conformance.manager.suite import ManagerSuite
from trajspec_conformance.spec_text import chapters, rule_texts
from trajspec_conformance.trace.notation.sessions import parse_cases

RULES = {rule.value for rule in Rule}
SECTIONS = RULES | ManagerSuite.deviations
MANAGER_CHAPTERS = re.compile(r"0[1-68]-")
SLIME_LINES = re.compile(r"slime: `trajectory\.py` \d+")


def test_the_manager_chapters_state_exactly_the_rules_and_deviations():
    assert {text.id for text in rule_texts().values() if MANAGER_CHAPTERS.match(text.chapter)} == SECTIONS


def test_no_id_has_two_sections():
    headings = Counter(re.findall(r"^### `(.+)`$", "\n".join(chapters().values()), re.MULTILINE))
    assert {name: headings[name] for name in SECTIONS} == dict.fromkeys(SECTIONS, 1)


def test_the_model_mentions_exactly_the_rules():
    files = [path for path in Path(trajspec.__file__).parent.glob("*.py") if path.name != "rules.py"]
    mentioned = {name for path in files for name in re.findall(r"\bRule\.([A-Z_]+)", path.read_text(encoding="utf-8"))}
    assert mentioned == set(Rule.__members__)


def test_the_cases_name_exactly_the_rules_laws_and_deviations():
    assert {rule for case in golden_cases() for rule in case.rules} == SECTIONS | set(LAWS)


def test_every_rule_is_the_one_blamed_by_some_case():
    assert RULES - {case.rules[0] for case in golden_cases()} == set()


def test_the_text_cites_no_rule_that_does_not_exist():
    families = "|".join({rule.partition(".")[0] for rule in RULES})
    cited = set(re.findall(rf"`((?:{families})\.[a-z-]+)`", "\n".join(chapters().values())))
    assert cited - rule_texts().keys() == set()


@pytest.mark.parametrize("name", sorted(SECTIONS))
def test_a_section_has_a_sentence_a_statement_an_example_and_its_source(name):
    section = rule_texts()[name]
    assert section.sentence.endswith(".") and ". " not in section.sentence and "```" not in section.sentence
    _, statement, *_, source = section.text.split("\n\n")
    assert statement.startswith("```lean\n" if name in RULES else "```text\n")
    examples = re.findall(r"^```case\n(.*?)^```", section.text, re.MULTILINE | re.DOTALL)
    assert examples and all(name in case.rules for text in examples for case in parse_cases(text))
    assert SLIME_LINES.match(source)
