"""Each golden case is right, is about what it says, and could fail."""

import re
from collections import Counter
from copy import deepcopy

import pytest
from attrs import fields_dict

from trajspec import BaseSample, Rule, TurnRecord
from trajspec_conformance.adapters.reference import ReferenceAdapter
from trajspec_conformance.cases.golden import golden_cases
from trajspec_conformance.check.manager_suite import ManagerSuite
from trajspec_conformance.judges.deviations import EMPTY_SAMPLE, STACK_OVERFLOW
from trajspec_conformance.spec_text import chapters
from trajspec_conformance.trace.answers import Row, TreeNode
from trajspec_conformance.trace.operations import OPERATIONS
from trajspec_conformance.wire.implementation import InProcess

CASES = {case.name: case for case in golden_cases()}
READ_THE_THRESHOLD = {Rule.DRIFT_REALIGN, Rule.DRIFT_LONG_REPLY, Rule.REWRITE_SHORT, Rule.REWRITE_LONG}
RULE_BROKEN_BY = {EMPTY_SAMPLE: Rule.CUT_EMPTY, STACK_OVERFLOW: Rule.EXPORT_ANY_DEPTH}


def play(lines, level="exact"):
    suite = ManagerSuite(InProcess(ReferenceAdapter()), level)
    trial = suite.new_trial().play(lines)
    return trial.play(list(suite.closing(trial.lines)))


def unknown_fields(line):
    """A trace's reader ignores these, so a misspelt expectation would check nothing."""
    expect = line.get("expect", {})
    parts = [(line.keys() - {"op", "expect"}, OPERATIONS[line["op"]])]
    parts += [(line.get("turn", ()), TurnRecord), (line.get("base_sample", ()), BaseSample)]
    parts += [(row, Row) for row in expect.get("samples", ())] + [(node, TreeNode) for node in expect.get("nodes", ())]
    return [name for names, kind in parts for name in names if name not in fields_dict(kind)]


@pytest.mark.parametrize("name", CASES)
def test_the_reference_gives_what_the_case_states_by_the_rules_it_names(name):
    case = CASES[name]
    trial = play(case.lines)
    assert trial.findings == [] and len(trial.lines) == len(case.lines)

    applied = trial.judge.exercised
    if "isolated" in case.rules:
        applied += play(case.lines, "laws").judge.exercised
    assert {RULE_BROKEN_BY.get(rule, rule) for rule in case.rules} - applied.keys() == set()
    if READ_THE_THRESHOLD & applied.keys() and Rule.THRESHOLD_DEFAULT not in case.rules:
        assert "fork_threshold_tokens" in case.lines[0], "a wrong default would be blamed on this case's rule"


@pytest.mark.parametrize(
    ("name", "operation", "wrong"),
    [
        ("short-rewrite", "get_trajectory", {"samples": []}),
        ("short-rewrite", "tree", {"nodes": []}),
        ("status-counts-turns", "status", {"turn_count": 9}),
        ("too-few-logprobs-are-rejected", "record_turn", {"rejected": False}),
    ],
)
def test_a_wrong_expectation_is_noticed(name, operation, wrong):
    lines = deepcopy(CASES[name].lines)
    position = next(at for at, line in enumerate(lines) if line["op"] == operation)
    lines[position]["expect"] = wrong
    assert [at for at, _ in play(lines).findings] == [position]


def test_names_are_unique_and_safe_as_file_names():
    names = Counter(case.name for case in golden_cases())
    assert [name for name in names if names[name] > 1 or not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,79}", name)] == []


def test_no_case_has_a_misspelt_field():
    assert unknown_fields({"op": "get_trajectory", "kap": 1, "expect": {"samples": [{"rewad": 1}]}}) == ["kap", "rewad"]
    assert [(name, field) for name in CASES for line in CASES[name].lines for field in unknown_fields(line)] == []


def test_every_case_exports_as_not_every_implementation_shows_its_tree():
    assert [name for name, case in CASES.items() if all(line["op"] != "get_trajectory" for line in case.lines)] == []


def test_a_case_outside_the_specification_explains_itself():
    text = "\n".join(chapters().values())
    assert [name for name, case in CASES.items() if case.text not in text and "\n// " not in case.text] == []
