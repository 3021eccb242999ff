"""Made-up traces, most after a fault that was reported in some framework. `tests/data/README.md` lists those."""

import json

import pytest

from tests.audit.support import DATA, audit, run

REPORTED = DATA / "reported"
# The status, the first finding, the tokens trained, those lost, and what the report says.
RESULTS = {
    "abort-trained-as-complete": (0, None, 4, {}, "2 of 4 trained tokens come from an aborted turn"),
    "baseline-counts-rows": (0, None, 4, {}, "the mean reward is 0.5 by rollout, and 0.75 by row"),
    "channel-shifted": (
        1,
        "faithful",
        2,
        {"unexplained": 2},
        "[21,41], where turn 2 had [20]; that is the value of token 21",
    ),
    "logprobs-honestly-absent": (0, None, 4, {}, "not judged: attributed, isolated, logprobs, rewarded"),
    "logprobs-invented-zero": (
        1,
        "invented-logprob",
        4,
        {},
        "2 of 4 trained tokens carry a logprob that no engine gave",
    ),
    "logprobs-positive": (1, "positive-logprob", 2, {}, "logprob 0 is 0.75, logprob 1 is 3.5"),
    "nan-under-mask-0": (0, None, 4, {}, "0 findings"),
    "no-messages-turn-lost": (1, "complete", 2, {"unexplained": 2}, "untrained, from turn 1 on"),
    "nothing-captured": (0, None, 2, {}, "4 sessions, 3 with no call"),
    "output-masked-on-purpose": (0, None, 3, {"masked": 1}, "output_mask leaves them out"),
    "reward-nan": (1, "rewarded", 2, {}, "the reward NaN"),
    "reward-overwritten": (1, "rewarded", 2, {}, "reward is 1.0, and the session's is -0.25"),
    "row-removed": (1, "complete", 0, {"removed": 4}, "marked as not to be trained"),
    "stop-token-doubled": (1, "faithful", 2, {"unexplained": 2}, "position 4 holds 11, where the served prompt had 3"),
    "stop-token-untrained-after-drift": (1, "final", 2, {"unexplained": 2}, "1 token of its 2 went untrained"),
    "stop-trimmed-from-ids-only": (0, None, 2, {"rejected": 2}, "the manager refused the call"),
    "stream-drops-ids": (1, "miscounted-tokens", 4, {}, "turn 1 has 2 ids in its output, and the engine counted 5"),
    "truncated-masked-on-purpose": (0, None, 0, {"truncated": 4}, "1 session ended by length"),
}


@pytest.mark.parametrize("name", RESULTS)
def test_the_audit_says_what_is_wrong(name):
    status, text, report = audit(REPORTED / f"{name}.jsonl")
    first = next((one["rule"] for one in (*report["violations"], *report["data_findings"])), None)
    assert (status, first, report["totals"]["trained"], report["totals"]["lost"]) == RESULTS[name][:4]
    assert RESULTS[name][4] in text


@pytest.mark.parametrize("name", [name for name in RESULTS if RESULTS[name][1] not in (None, "invented-logprob")])
def test_replay_finds_the_same(name):
    status, text, _ = run("replay", REPORTED / f"{name}.jsonl")
    assert status == 1 and f" {RESULTS[name][1]}: 1" in text.splitlines()[-1]


@pytest.mark.parametrize("name", ["logprobs-honestly-absent", "output-masked-on-purpose", "long-tail-after-drift"])
def test_replay_passes_what_the_reference_would_export(name):
    assert run("replay", REPORTED / f"{name}.jsonl").status == 0


def test_an_answer_under_a_misspelt_key_is_not_judged():
    assert audit(REPORTED / "export-without-answer.jsonl").status == 2


def test_a_reward_of_null_is_no_better_than_nan():
    text = (REPORTED / "reward-nan.jsonl").read_text().replace("NaN", "null")
    assert audit([*map(json.loads, text.splitlines())]).report["violations"][0]["law"] == "rewarded"
