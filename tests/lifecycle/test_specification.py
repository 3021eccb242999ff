"""The chapter, the model and the golden schedules name the same rules, and each schedule is right."""

import json
import re
from pathlib import Path

import pytest
from attrs import fields_dict
from jsonschema import Draft202012Validator

from tests.tools.schema import schema
from trajspec import lifecycle
from trajspec.lifecycle import Rule
from trajspec_conformance.lifecycle.cases.golden import golden_cases
from trajspec_conformance.lifecycle.deviations import DEVIATIONS
from trajspec_conformance.lifecycle.judge import RuleJudge
from trajspec_conformance.lifecycle.laws import LAWS
from trajspec_conformance.lifecycle.oracle import specified_world
from trajspec_conformance.manager.cases import golden as of_manager
from trajspec_conformance.spec_text import chapters, rule_texts
from trajspec_conformance.trace.encoding import request_line, trace_line
from trajspec_conformance.trace.notation.schedules import move, parse_schedules, write_move
from trajspec_conformance.trace.operations import GatewaySettings
from trajspec_conformance.trace.plain import dumps
from trajspec_conformance.trace.schedule import SCHEDULE

CHAPTER = "09-lifecycle.md"
SECTIONS = {*map(str, Rule), *LAWS, *DEVIATIONS}
CASES = {case.name: case for case in golden_cases()}
MOVES = [operation for case in CASES.values() for operation in case.operations]


def as_recording(operations):
    judge = RuleJudge(None)
    return [finding for one in operations for finding in judge.judge(one, one.expect).findings]


def test_the_chapter_states_exactly_the_rules_laws_and_deviations():
    assert sorted(re.findall(r"^### `(.+)`$", chapters()[CHAPTER], re.MULTILINE)) == sorted(SECTIONS)
    assert {rule_texts()[name].chapter for name in SECTIONS} == {CHAPTER}


def test_the_model_mentions_exactly_the_rules():
    code = "".join(path.read_text("utf-8") for path in Path(lifecycle.__file__).parent.glob("*.py"))
    assert set(re.findall(r"\bRule\.([A-Z_]+)", code)) == set(Rule.__members__)


def test_the_cases_name_exactly_those_and_each_rule_is_blamed_by_one():
    assert {rule for case in CASES.values() for rule in case.rules} == SECTIONS
    assert set(Rule) <= {case.rules[0] for case in CASES.values()}
    assert len(CASES) == len(golden_cases()) and not CASES.keys() & {case.name for case in of_manager.golden_cases()}


@pytest.mark.parametrize("name", sorted(SECTIONS))
def test_a_section_has_a_sentence_a_statement_an_example_and_its_source(name):
    section = rule_texts()[name]
    assert section.sentence.endswith(".") and ". " not in section.sentence
    _, statement, *_, source = section.text.split("\n\n")
    (example,) = re.findall(r"^```schedule\n(.*?)^```", section.text, re.MULTILINE | re.DOTALL)
    assert statement.startswith("```text\n" if name in DEVIATIONS else "```lean\n")
    assert name in parse_schedules(example)[0].rules
    assert re.match(r"slime: `common\.py` \d+", source)
    assert (name in LAWS) == ("Proof:" in section.text)


@pytest.mark.parametrize("name", CASES)
def test_the_model_gives_what_the_case_states_by_the_rules_it_names(name):
    case = CASES[name]
    assert as_recording(case.operations) == []
    applied = {rule for rules in specified_world(case.operations).applied.values() for rule in rules}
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
    assert as_recording(spoiled.operations)


@pytest.mark.parametrize("body", ["finish f wait=1", "finish f\n  return f eror=1", "reset cancels=true"])
def test_a_misspelt_field_is_refused(body):
    with pytest.raises(ValueError, match="no field is called"):
        parse_schedules(f"case name rule\n{body}")


CONVERSE = move('converse turns=[{"text":"ok","tool_calls":[{"name":"f","arguments":{}}]}]')


def test_the_chapter_defines_every_field_and_the_schema_accepts_every_move():
    rows = dict(re.findall(r"^\| `(\w+)` \| (.*) \|$", chapters()[CHAPTER], re.MULTILINE))
    for name, kind in (SCHEDULE | {"reset": GatewaySettings}).items():
        assert fields_dict(kind).keys() - {"sid", "manager", "expect", "spelled_out"} <= set(
            re.findall(r"`(\w+)`", rows[name])
        )
    one_of_each, validator = (
        {one.op: json.loads(dumps(trace_line(one))) for one in (*MOVES, CONVERSE)},
        Draft202012Validator(schema()),
    )
    assert one_of_each.keys() == {"reset", *SCHEDULE} and all(map(validator.is_valid, one_of_each.values()))


def test_a_report_writes_a_schedule_as_it_is_read():
    assert [request_line(move(write_move(one))) for one in MOVES] == [*map(request_line, MOVES)]
