"""`replay --impl` gives one verdict for a trace, whatever its form, and passes nothing that it has not judged."""

import json

import pytest

from tests.audit.support import CLEAN, DATA, FIRST, export, run, said, sample, turn
from trajspec_conformance.manager.laws import LAWS
from trajspec_conformance.trace.encoding import as_json_lines

TOOL_RESULT = {"role": "tool", "content": "7", "tool_call_id": "c"}
ANSWERED = export(sample([1, 2, 10, 11, 3, 20], [1, 1, 0, 1]))
EXTENDS = {"extends": {"turn": 1, "messages": 2, "tokens": 4}}
JOINS_CALLS = """
from trajspec_conformance import FunctionAdapter

def to_rows(calls):
    for call in calls:
        assert all(message.keys() == {"role", "content"} for message in call["prompt_messages"])
        assert call["prompt_messages"][0] == calls[0]["prompt_messages"][0] and call["output_log_probs"]
    tokens = calls[-1]["prompt_ids"] + calls[-1]["output_ids"]
    mask, logprobs = [0] * len(tokens), [0.0] * len(tokens)
    for call in calls:
        output = slice(len(call["prompt_ids"]), len(call["prompt_ids"]) + len(call["output_ids"]))
        mask[output], logprobs[output] = [1] * len(call["output_ids"]), call["output_log_probs"]
    start = len(calls[0]["prompt_ids"])
    return [{"tokens": tokens, "loss_mask": mask[start:], "rollout_log_probs": logprobs[start:]}]

adapter = FunctionAdapter(to_rows, name="joins", supports=())
never_exports = FunctionAdapter(lambda calls: 1 / 0, name="never", supports=())
"""


@pytest.fixture
def replay(run_trajspec, tmp_path):
    (tmp_path / "joins.py").write_text(JOINS_CALLS)

    def status_and_text(lines, impl="joins:adapter"):
        result = run_trajspec("replay", "-", "--impl", impl, input="\n".join(map(json.dumps, lines)))
        return result.returncode, result.stdout + result.stderr

    return status_and_text


SECOND_CALLS = {
    "odd_messages": (
        CLEAN | {"prompt_messages": [said("u1"), said("a1"), TOOL_RESULT]},
        turn("", "a2", [3], [20], **EXTENDS) | {"prompt_messages": [TOOL_RESULT]},
    ),
    "missing_logprobs": (
        turn("u1 a1 u2", "a2", [1, 2, 10, 11, 3], [20], logprobs=[]),
        turn("u2", "a2", [3], [20], logprobs=[], **EXTENDS),
    ),
    "branches": (
        turn("u9", "a2", [1, 2, 10, 11, 3], [20]),
        turn("u9", "a2", [3], [20], extends={"turn": 1, "messages": 0, "tokens": 4}),
    ),
}


@pytest.mark.parametrize("capability", SECOND_CALLS)
def test_a_compact_call_needs_the_capabilities_of_its_plain_form(replay, capability):
    plain, compact = (replay([FIRST, second, ANSWERED]) for second in SECOND_CALLS[capability])
    assert plain == compact and plain[0] == 2 and capability in plain[1]


def test_both_forms_pass_where_both_can_be_sent(replay):
    assert replay([FIRST, CLEAN, ANSWERED]) == (
        0,
        "PASS 1 answer in 1 file; not judged: rewarded, attributed, isolated\n",
    )
    assert replay([FIRST, turn("u2", "a2", [3], [20], **EXTENDS), ANSWERED]) == (
        0,
        "PASS 1 answer in 1 file; not judged: rewarded, attributed, isolated\n",
    )


@pytest.mark.parametrize(
    ("impl", "threshold", "status"),
    [("joins:adapter", 1024, 0), ("joins:adapter", 1023, 2), ("agentcore", -1, 0), ("agentcore", 1024, 2)],
)
def test_thresholds_are_compared_as_they_act(replay, impl, threshold, status):
    assert replay([{"op": "reset", "fork_threshold_tokens": threshold}, FIRST, CLEAN, ANSWERED], impl)[0] == status


@pytest.mark.parametrize("rest", [[], [SECOND_CALLS["branches"][0], ANSWERED]], ids=["no export", "export skipped"])
def test_empty_answers_are_no_pass(replay, rest):
    assert replay([FIRST | {"expect": {}}, *rest], "joins:never_exports")[0] == 2


def test_a_status_is_no_pass_for_exports_that_were_skipped(replay):
    status = {"op": "status", "sid": "s", "expect": {"turn_count": 1}}
    assert replay([FIRST, status], "tests.faults.late:takes_no_tool_calls_or_branches")[0] == 0
    skipped = [SECOND_CALLS["branches"][0], ANSWERED]
    assert replay([FIRST, status, *skipped], "tests.faults.late:takes_no_tool_calls_or_branches")[0] == 2


def test_the_export_of_a_session_without_turns_is_no_pass_for_one_that_was_skipped(replay):
    skipped = [FIRST, SECOND_CALLS["branches"][0], ANSWERED]
    assert replay([*skipped, export(sid="other", expect={"samples": []})], "joins:never_exports")[0] == 2


def test_at_level_laws_another_policy_passes(tmp_path):
    (path := tmp_path / "trace.jsonl").write_text(
        as_json_lines([FIRST, CLEAN, export(sample([1, 2, 10, 11], [1, 1]), sample([1, 2, 10, 11, 3, 20], [1]))])
    )
    assert [run("replay", path, "--level", level).status for level in ("laws", "exact")] == [0, 1]


def test_a_verdict_says_if_it_judged_no_export(replay):
    status = {"op": "status", "sid": "s", "expect": {"turn_count": 1}}
    assert replay([FIRST, status], "reference") == (
        0,
        f"PASS 1 answer in 1 file, no export judged; not judged: {', '.join(LAWS)}\n",
    )


def test_a_tree_view_that_fails_its_probe_is_skipped_as_in_a_check(replay):
    view = {"op": "tree", "sid": "s", "expect": {"nodes": []}}
    status, text = replay([view, FIRST, CLEAN, ANSWERED], "tests.faults.late:tree_is_elsewhere")
    assert (status, text.splitlines()[-1].partition(";")[0]) == (0, "PASS 1 answer in 1 file, 1 line skipped")


def test_a_session_that_cannot_be_sent_spoils_no_other_and_is_named_in_the_verdict(replay):
    branching = [line | {"sid": "t"} for line in (FIRST, SECOND_CALLS["branches"][0], ANSWERED)]
    status, text = replay([*branching, FIRST, CLEAN, ANSWERED])
    assert (status, text.splitlines()[-1].partition(";")[0]) == (0, "PASS 1 answer in 1 file, 2 lines skipped")
    assert replay([*branching, FIRST, CLEAN, ANSWERED], "joins:never_exports")[0] == 1


def test_a_huge_value_in_a_mask_breaks_shape(run_trajspec):
    result = run_trajspec("replay", DATA / "unsafe" / "shape--huge-mask-value.jsonl")
    assert (result.returncode, result.stderr) == (1, "") and ": shape (law)" in result.stdout
    assert max(map(len, result.stdout.splitlines())) < 300


def test_a_halted_process_is_read_under_either_name(run_trajspec):
    for name in ("halted", "lost"):
        lines = [FIRST, export(expect={"error": "no answer", name: "hang"})]
        assert "(hang)" in run_trajspec("replay", "-", input="\n".join(map(json.dumps, lines))).stdout
