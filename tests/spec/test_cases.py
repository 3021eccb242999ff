"""Each golden case is right, is about what it says, and could fail."""

import re
from collections import Counter

import pytest
from attrs import evolve
from msgspec import UNSET

from tests.support import in_process
from trajspec import Rule
from trajspec.rules import READ_THE_THRESHOLD
from trajspec_conformance.adapters.reference import ReferenceAdapter
from trajspec_conformance.manager.cases.golden import golden_cases
from trajspec_conformance.manager.deviations import EMPTY_SAMPLE, STACK_OVERFLOW
from trajspec_conformance.manager.suite import ManagerSuite
from trajspec_conformance.spec_text import chapters
from trajspec_conformance.trace.decoding import decode_answer
from trajspec_conformance.trace.encoding import to_plain

CASES = {case.name: case for case in golden_cases()}
RULE_BROKEN_BY = {EMPTY_SAMPLE: Rule.CUT_EMPTY, STACK_OVERFLOW: Rule.EXPORT_ANY_DEPTH}


FIELDS_OF = {
    Rule.EXPORT_REWARD: ["reward"],
    Rule.EXPORT_STATUS: ["status"],
    Rule.EXPORT_LOGPROBS: ["rollout_log_probs"],
    Rule.EXPORT_ROLLOUT_ID: ["rollout_id"],
    Rule.EXPORT_INHERITED: ["index", "group_index", "prompt", "label"],
    Rule.EXPORT_METADATA: ["metadata"],
    Rule.FLAG_TRUNCATED: ["truncated"],
    Rule.FLAG_USE_TOOL: ["use_tool"],
    Rule.FLAG_ILL_FORMED: ["ill_formed"],
}


def play(operations, level="exact"):
    suite = ManagerSuite(in_process(ReferenceAdapter()), level)
    trial = suite.new_trial().play(operations)
    return trial.play(list(suite.closing(trial.operations)))


def findings_at(trial):
    return [position for position, step in enumerate(trial.steps) if step.findings]


def stated_rules(case):
    """A case may be about where a rule decides nothing, such as a flag that stays false. It then states that field."""
    rows = [to_plain(row) for one in case.operations if one.expect for row in one.expect.samples or ()]
    stated = {name for row in rows for name in (*row, *row.get("metadata", ()))}
    nodes = [node for one in case.operations if one.expect for node in one.expect.nodes or ()]
    of_nodes = {Rule.INTAKE_METADATA for node in nodes if node.metadata is not UNSET}
    return {rule for rule, names in FIELDS_OF.items() if stated.intersection(names)} | of_nodes


@pytest.mark.parametrize("name", CASES)
def test_the_reference_gives_what_the_case_states_by_the_rules_it_names(name):
    case = CASES[name]
    trial = play(case.operations)
    assert findings_at(trial) == [] and len(trial.steps) == len(case.operations)

    applied = trial.judge.exercised
    if "isolated" in case.rules:
        applied += play(case.operations, "laws").judge.exercised
    assert {RULE_BROKEN_BY.get(rule, rule) for rule in case.rules} - applied.keys() - stated_rules(case) == set()
    if READ_THE_THRESHOLD & applied.keys() and Rule.THRESHOLD_DEFAULT not in case.rules:
        assert "fork_threshold_tokens" in case.operations[0].spelled_out, "a wrong default would be blamed on this rule"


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
    operations = list(CASES[name].operations)
    position = next(at for at, one in enumerate(operations) if one.op == operation)
    operations[position] = evolve(operations[position], expect=decode_answer(wrong))
    assert findings_at(play(operations)) == [position]


def test_names_are_unique_and_safe_as_file_names():
    names = Counter(case.name for case in golden_cases())
    assert [name for name in names if names[name] > 1 or not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,79}", name)] == []


def test_every_case_exports_as_not_every_implementation_shows_its_tree():
    assert [name for name, case in CASES.items() if not any(one.exports for one in case.operations)] == []


def test_a_case_outside_the_specification_explains_itself():
    text = "\n".join(chapters().values())
    assert [name for name, case in CASES.items() if case.text not in text and "\n// " not in case.text] == []
