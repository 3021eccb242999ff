"""The edges of each law, and what its finding says. The session is made up."""

from math import inf

import pytest

from tests.audit.support import CLEAN, FIRST, audit, export, sample, turn

BOTH = sample([1, 2, 10, 11, 3, 20], [1, 1, 0, 1])
APART = [sample([1, 2, 10, 11], [1, 1]), sample([1, 2, 10, 11, 3, 20], [1])]


def violations(*lines):
    return [(one["law"], one["message"]) for one in audit(lines).report["violations"]]


def with_turn(call, **fields):
    return call | {"turn": call["turn"] | fields}


@pytest.mark.parametrize(
    ("row", "said"),
    [
        (sample([1, 2, 10, 12], [1, 1]), "the token differs: position 3 holds 12, where the output had 11 in turn 1"),
        (
            sample([2, 10, 11], [1, 1]),
            "its context differs: position 0 holds 2, where the served prompt had 1 in turn 1",
        ),
        (sample([1, 2, 10, 11, 3, 20], [1, 1, 1, 1]), "that token is from the prompt of turn 2"),
        (sample([1, 2, 10, 11, 3, 20, 9], [1, 1]), "never sampled: turn 2 ends before position 6"),
        (
            BOTH | {"rollout_log_probs": [-10 / 64, -11 / 64, 0, -1.0]},
            "logprob differs: it carries -1.0, where turn 2 had -0.3125",
        ),
    ],
)
def test_faithful_says_what_differs(row, said):
    (law, message), *_ = violations(FIRST, CLEAN, export(row))
    assert law == "faithful" and said in message


def test_a_token_that_its_turn_masks_may_not_be_trained():
    ((law, message),) = violations(with_turn(FIRST, output_mask=[1, 0]), CLEAN, export(BOTH))
    assert law == "faithful" and "the output_mask of turn 1 leaves that token out" in message


def test_a_channel_is_compared_where_turns_have_it_and_some_sample_does():
    calls = with_turn(FIRST, channels={"version": [4, 4]}), CLEAN
    assert violations(*calls, export(BOTH | {"channels": {"version": [4, 4, None, 9], "other": [0] * 4}})) == []
    assert "channel version" in audit([*calls, export(BOTH)]).report["not_judged"]
    assert "it carries none" in violations(*calls, export(APART[0], APART[1] | {"channels": {"version": [9]}}))[0][1]
    assert violations(*calls, export(BOTH | {"channels": {"version": [4, 4]}}))[0][0] == "shape"


def test_logprobs_may_be_left_out_of_all_samples_but_not_of_some_nor_be_empty():
    bare = [row | {"rollout_log_probs": None} for row in APART]
    assert violations(FIRST, CLEAN, export(*bare)) == []
    assert violations(FIRST, CLEAN, export(APART[0], bare[1]))[0][0] == "faithful"
    assert violations(FIRST, CLEAN, export(BOTH | {"rollout_log_probs": []}))[0][0] == "shape"


def test_a_sample_may_not_exceed_the_cap():
    assert violations(FIRST, CLEAN, export(BOTH, max_sample_tokens=6)) == []
    assert violations(FIRST, CLEAN, export(BOTH, max_sample_tokens=5)) == [
        ("shape", "sample 0 has 6 tokens, and the cap is 5")
    ]


@pytest.mark.parametrize(
    ("reasons", "row", "laws"),
    [
        (("stop", "length"), APART[0], []),
        (("stop", "abort"), BOTH | {"status": "aborted"}, []),
        (("length", "stop"), APART[1], []),
        (("length", "stop"), APART[0], ["final"]),
        (("tool_calls", "stop"), APART[1], ["complete"]),
        (("stop", "stop"), BOTH | {"status": "aborted"}, ["complete"]),
    ],
)
def test_which_turns_may_go_untrained(reasons, row, laws):
    calls = [with_turn(call, finish_reason=reason) for call, reason in zip((FIRST, CLEAN), reasons, strict=True)]
    assert [law for law, _ in violations(*calls, export(row))] == laws


def test_of_two_identical_retries_the_last_counts_as_trained():
    assert violations(FIRST, turn("u1", "a2", [1, 2], [10, 11]), export(APART[0])) == []


def test_a_beginning_that_two_retries_share_need_be_trained_only_once():
    rows = sample([1, 2, 10, 12], [1, 1]), sample([1, 2, 10, 11], [1])
    assert violations(turn("u1", "a2", [1, 2], [10, 12]), FIRST, export(*rows)) == []


@pytest.mark.parametrize(
    ("session", "rewards", "holds"),
    [
        (0.1, [0.1, 0.1], True),
        (0.1, [0.05, 0.05], True),
        (0.1, [0, 0.10000000149011612], True),
        (0, [1, -1], True),
        (0.1, [5.300000190734863, -5.199999809265137], True),
        (1, [1e6, -1e6], False),
        (1, [1e30, -1e30], False),
        (0.1, [0, 0], False),
        (0.1, [0.1001, 0.1001], False),
        (1e-12, [0, 0], False),
        (1, [1, inf], False),
        (1, [1, None], False),
        (1, [1, "1"], False),
        (1, [1, 10**400], False),
        (1, [1, ...], False),
        (None, [0, 0], False),
        (..., [5, None], True),
        (..., [5, inf], False),
    ],
)
def test_rewarded(session, rewards, holds):
    def given(reward):
        return {} if reward is ... else {"reward": reward}

    rows = [row | given(reward) for row, reward in zip(APART, rewards, strict=True)]
    assert [law for law, _ in violations(FIRST, CLEAN, export(*rows, **given(session)))] == ["rewarded"] * (not holds)


@pytest.mark.parametrize(
    ("base", "name", "values", "holds"),
    [
        ({"group_index": 0}, "group_index", [0, 0], True),
        ({"group_index": 0}, "group_index", [0, None], False),
        ({"group_index": 0}, "group_index", [1, 1], False),
        ({}, "group_index", [1, 2], False),
        ({"index": 7}, "rollout_id", ["any", "any"], True),
        ({"index": 7}, "rollout_id", [7, 8], False),
        ({"index": 7}, "rollout_id", [None, None], False),
        ({"index": 7, "rollout_id": 0}, "rollout_id", [7, 7], False),
        ({}, "rollout_id", [None, None], True),
    ],
)
def test_attributed(base, name, values, holds):
    rows = [row | {name: value} for row, value in zip(APART, values, strict=True)]
    assert [law for law, _ in violations(FIRST, CLEAN, export(*rows, base_sample=base))] == ["attributed"] * (not holds)
