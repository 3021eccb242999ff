"""The chapter, the model and the golden schedules name the same rules, and each schedule is right."""

import re
from pathlib import Path

import pytest
from attrs import fields_dict
from jsonschema import Draft202012Validator

from trajspec import lifecycle
from trajspec.lifecycle import Rule
from trajspec_conformance.cases.golden import golden_cases
from trajspec_conformance.lifecycle.cases import golden_schedules, specified
from trajspec_conformance.lifecycle.deviations import DEVIATIONS
from trajspec_conformance.lifecycle.judge import GatewayJudge
from trajspec_conformance.lifecycle.laws import LAWS
from trajspec_conformance.lifecycle.notation import move, parse_schedules, written
from trajspec_conformance.spec_text import chapters, rule_texts
from trajspec_conformance.trace.answers import Row, Seen
from trajspec_conformance.trace.codec import every_operation, validate
from trajspec_conformance.trace.operations import GatewaySettings
from trajspec_conformance.trace.schedule import SCHEDULE
from trajspec_conformance.trace.schema import schema

CHAPTER = "09-lifecycle.md"
SECTIONS = {*map(str, Rule), *LAWS, *DEVIATIONS}
CASES = {case.name: case for case in golden_schedules()}
LINES = [line for case in CASES.values() for line in case.lines]


def as_recording(lines):
    judge = GatewayJudge(None)
    return [finding for entry in map(validate, lines) for finding in judge.judge(entry.operation, entry.claim)]


def test_the_chapter_states_exactly_the_rules_laws_and_deviations():
    assert sorted(re.findall(r"^### `(.+)`$", chapters()[CHAPTER], re.MULTILINE)) == sorted(SECTIONS)
    assert {rule_texts()[name].chapter for name in SECTIONS} == {CHAPTER}


def test_the_model_mentions_exactly_the_rules():
    code = "".join(path.read_text("utf-8") for path in Path(lifecycle.__file__).parent.glob("*.py"))
    assert set(re.findall(r"\bRule\.([A-Z_]+)", code)) == set(Rule.__members__)


def test_the_cases_name_exactly_those_and_each_rule_is_blamed_by_one():
    assert {rule for case in CASES.values() for rule in case.rules} == SECTIONS
    assert set(Rule) <= {case.rules[0] for case in CASES.values()}
    assert len(CASES) == len(golden_schedules()) and not CASES.keys() & {case.name for case in golden_cases()}


@pytest.mark.parametrize("name", sorted(SECTIONS))
def test_a_section_has_a_sentence_a_statement_an_example_and_its_source(name):
    section = rule_texts()[name]
    assert section.sentence.endswith(".") and ". " not in section.sentence
    _, statement, *_, source = section.text.split("\n\n")
    (example,) = re.findall(r"^```schedule\n(.*?)^```", section.text, re.MULTILINE | re.DOTALL)
    assert statement.startswith("```text\n") and name in parse_schedules(example)[0].rules
    assert re.match(r"slime: `common\.py` \d+", source)
    assert (name in LAWS) == ("Proof:" in section.text)


@pytest.mark.parametrize("name", CASES)
def test_the_model_gives_what_the_case_states_by_the_rules_it_names(name):
    case = CASES[name]
    assert as_recording(case.lines) == []
    applied = {rule for rules in specified(case.lines).applied.values() for rule in rules}
    assert set(Rule).intersection(case.rules) <= applied


@pytest.mark.parametrize(
    ("name", "stated", "wrong"),
    [
        ("finish-gives-up", "  abort a\n", ""),
        ("finish-gives-up", "advance 1.75", "advance 2"),
        ("cap-of-zero", "429", "503"),
        ("budget-leaves-room", '"max_new_tokens":3', '"max_new_tokens":4'),
        ("request-overrides-defaults", '"top_k":null', '"top_k":3'),
        ("reply-is-the-output", 'text="o"', 'text="ok"'),
        ("export-is-cut-at-the-budget", "|[ok]", "|[o]k"),
        ("export-is-cut-at-the-budget", 'response="ok"', 'response="okay"'),
        ("second-open-changes-nothing", "  rejected", "  nothing"),
    ],
)
def test_a_wrong_statement_would_be_noticed(name, stated, wrong):
    (spoiled,) = parse_schedules(CASES[name].text.replace(stated, wrong))
    assert as_recording(spoiled.lines)


def test_no_case_misspells_a_field():
    """A trace's reader ignores fields that it does not know."""
    seen = [one for line in LINES for one in line.get("expect", {}).get("seen", ())]
    parts = [(line.keys() - {"op", "expect"}, every_operation()[line["op"]]) for line in LINES]
    parts += [(one, Seen) for one in seen] + [(row, Row) for one in seen for row in one.get("samples", ())]
    assert [name for names, kind in parts for name in names if name not in fields_dict(kind)] == []


def test_the_chapter_defines_every_field_and_the_schema_accepts_every_move():
    rows = dict(re.findall(r"^\| `(\w+)` \| (.*) \|$", chapters()[CHAPTER], re.MULTILINE))
    for name, kind in (SCHEDULE | {"reset": GatewaySettings}).items():
        assert fields_dict(kind).keys() - {"sid", "manager"} <= set(re.findall(r"`(\w+)`", rows[name]))
    one_of_each, validator = {line["op"]: line for line in LINES}, Draft202012Validator(schema())
    assert one_of_each.keys() == {"reset", *SCHEDULE} and all(map(validator.is_valid, one_of_each.values()))


def test_a_report_writes_a_schedule_as_it_is_read():
    bare = [{name: line[name] for name in line if name != "expect"} for line in LINES]
    assert [move(text) for text in written(LINES)] == bare
