"""Faults that hang on a value in their own source, and branches that no input reaches. All are made up."""

import ast
import json
import re

import pytest

from tests.faults.harmless import row_per_call
from tests.support import blamed, check_only
from trajspec_conformance import FunctionAdapter
from trajspec_conformance.check.suite import Sweep
from trajspec_conformance.manager.cases.literals import token_ids
from trajspec_conformance.manager.inputs.hints import Hints
from trajspec_conformance.wire.literals import keys_written_by, limits_of, literals_of

SOURCE = '''
"""A docstring."""
import re
from elsewhere import EOS

CHUNK, MOST = 4096, 2**5
STAMP = re.compile("at [0-9]{4}")

class Manager:
    def __init__(self, depth: "Annotation" = 1 << 9):
        self.most_turns = depth

    def export(self, row, turns):
        logger.warning("for people %d", 77)
        if len(turns) > self.most_turns or row[CHUNK:] == [7, 8] or row[-1] == EOS or STAMP.match(row["key"]):
            raise ValueError("also for people")
        row["mine"] = -0.25
'''
NAMESPACE = {"EOS": 151_645, "CHUNK": 4096, "MOST": 32, "STAMP": re.compile("at [0-9]{4}")}

FAULTY = """
import re
from tests.faults.wrappers import Variant, calls, exports, messages, samples

def fault(value, request=None):
    {BODY}

adapter = Variant({WRAPPER}(fault))
"""
BEHIND_A_VALUE_THAT_IS_WORKED_OUT = """if [*value["tokens"][:1]] == [int("".join(map(str, range(9, 2, -1))))]:
        return {"status": "odd"}
    return {}"""
HIDDEN = {
    "a key that is ignored": (
        "messages",
        'return {key: item for key, item in value.items() if key != "x-trace"}',
        "match.different-branches",
    ),
    "a pattern that is masked": (
        "messages",
        'return value | {"content": re.sub(r"cch=[0-9a-f]{5};", "", text)} '
        'if isinstance(text := value.get("content"), str) else value',
        "match.different-branches",
    ),
    "a pattern that is replaced": (
        "messages",
        'return value | {"content": re.sub(r"[0-9]{4}-[0-9]{2}", "?", text)} '
        'if isinstance(text := value.get("content"), str) else value',
        "match.different-branches",
    ),
    "a key with one value": (
        "calls",
        'value["turn"]["ill_formed"] = value["turn"].get("ill_formed", False) '
        'or (value.get("metadata") or {}).get("origin") == "critic"',
        "flag.ill-formed",
    ),
    "a pair of token ids": (
        "samples",
        'return {"tokens": [*value["tokens"][:-1], 0]} if list(value["tokens"][-2:]) == [77001, 77002] else {}',
        "export.layout",
    ),
    "a size": (
        "samples",
        'return {"reward": 0.5} if len(value["tokens"]) > 200_000 else {}',
        "export.whole-reward",
    ),
}


def test_the_literals_are_those_that_decide_something():
    found = literals_of(ast.parse(SOURCE), NAMESPACE)
    examples = [one for one in found if isinstance(one, str) and re.fullmatch("at [0-9]{4}", one)]
    others = {4096, 32, 512, (4096, 32), (7, 8), 7, 8, -1, "key", "mine", -0.25, 151_645, "at [0-9]{4}"}
    assert len(examples) == 2 and set(found) == {*others, *examples}


def test_limits_are_followed_through_names():
    assert {512, 4096} <= set(limits_of(ast.parse(SOURCE), NAMESPACE)) and 32 not in limits_of(
        ast.parse(SOURCE), NAMESPACE
    )


def test_odd_numbers_cost_nothing():
    source = f"total = {' + '.join(['128'] * 60)}; huge = 10**100; print(huge); x = huge"
    assert literals_of(ast.parse(source), {"huge": 10**5000}) == [7680]


def test_the_keys_that_it_writes_itself():
    assert list(keys_written_by(ast.parse(SOURCE + 'merged = {**given, "count": 1}'))) == ["mine", "count"]


@pytest.fixture
def report_of(run_trajspec, tmp_path):
    def report(wrapper, body, *options):
        (tmp_path / "mine.py").write_text(FAULTY.replace("{BODY}", body).replace("{WRAPPER}", wrapper))
        run_trajspec("check", "mine:adapter", "--fail-fast", "--json", "report.json", *options)
        return json.loads((tmp_path / "report.json").read_text())

    return report


@pytest.mark.slow
@pytest.mark.parametrize(("wrapper", "body", "rule"), HIDDEN.values(), ids=HIDDEN)
def test_a_fault_is_found_by_its_own_literals(report_of, wrapper, body, rule):
    (failure,) = report_of(wrapper, body)["failures"]
    assert failure["rule"] == rule and sum(line["op"] == "record_turn" for line in failure["trace"]) <= 3


@pytest.mark.slow
def test_a_key_that_it_adds_itself_raises_no_alarm(report_of):
    body = 'return {"metadata": {**value["metadata"], "bonus": 1}} if value["metadata"].get("graded") else {}'
    assert report_of("samples", body)["ok"]


@pytest.mark.slow
def test_a_branch_that_never_ran_is_listed_and_a_corpus_reaches_it(report_of, tmp_path):
    report = report_of("samples", BEHIND_A_VALUE_THAT_IS_WORKED_OUT)
    mine = [(one["line"], one["text"]) for one in report["never_ran"] if one["file"].endswith("mine.py")]
    assert report["ok"] and mine == [(7, 'return {"status": "odd"}')]

    turn = {"prompt_ids": [9876543], "output_ids": [1], "finish_reason": "stop"}
    call = {"op": "record_turn", "sid": "s", "prompt_messages": [{}], "response_message": None, "turn": turn}
    (tmp_path / "run.jsonl").write_text(json.dumps(call))
    assert [
        one["case"]
        for one in report_of("samples", BEHIND_A_VALUE_THAT_IS_WORKED_OUT, "--corpus", "run.jsonl")["failures"]
    ] == ["corpus"]


def test_a_stop_token_that_is_in_no_source_ends_a_reply_that_is_continued():
    pad, end = 151_643, 151_645

    def replaces_the_stop_token(calls):
        rows = row_per_call(calls)
        for row in rows[:-1]:
            row["tokens"][-1] = end if row["tokens"][-1] == pad else row["tokens"][-1]
        return rows

    adapter = FunctionAdapter(replaces_the_stop_token, name="made-up")
    report = check_only(adapter, [Sweep("ids", traces=lambda: token_ids(Hints(capabilities=adapter.capabilities)))])
    assert blamed(report.failures) == ["faithful"]
