import pytest

from tests.faults import harmless
from tests.faults.catalogue import FAULTS, FOUND_LATE, logprobs
from tests.faults.wrappers import Variant, around, calls, exports, samples
from tests.support import blamed, check
from trajspec_conformance import EVERYTHING, FunctionAdapter
from trajspec_conformance.wiring import Target

slow = pytest.mark.slow


@pytest.mark.parametrize("name", [name for name in FAULTS if name not in FOUND_LATE])
def test_fault_is_blamed_on_its_rule(name):
    rule, adapter = FAULTS[name]
    assert blamed(check(adapter, fail_fast=True).failures) == [rule]


@slow
@pytest.mark.parametrize("name", ["trains_shared_turns_again", "realigns_at_the_threshold", "ignores_cap"])
def test_one_cause_is_reported_once_in_a_whole_run(name):
    rule, adapter = FAULTS[name]
    report = check(adapter)
    assert blamed(report.failures) == [rule]
    assert report.failures[0].occurrences > 1


@slow
def test_what_is_unspecified_raises_no_alarm():
    report = check(Target("tests.faults.harmless:everything_unspecified").start())
    assert blamed(report.failures) == []
    assert report.unsupported == {}


@slow
def test_hidden_internals_pass_with_the_tree_unsupported():
    report = check(harmless.hidden_internals)
    assert blamed(report.failures) == []
    assert list(report.unsupported) == ["literals", "tree"]


@slow
@pytest.mark.parametrize("name", harmless.SAFE_POLICIES)
def test_safe_policy_passes_the_laws(name):
    assert blamed(check(harmless.SAFE_POLICIES[name], level="laws").failures) == []


def refuses(*_, **__):
    raise ValueError("no")


def drops_a_sample_after_a_rejection(manager):
    rejected = []

    def record(original, sid, **call):
        rejected.append(sid)
        original(sid, **call)
        rejected.pop()

    around("record_turn", record)(manager)
    exports(lambda rows, _: rows[-1:] if rejected else rows)(manager)


UNSAFE = {
    "exports_nothing": ("complete", FunctionAdapter(lambda calls: [], name="nothing")),
    "last_call_only": ("complete", FunctionAdapter(lambda calls: harmless.row_per_call(calls[-1:]), name="last")),
    "rejects_everything": ("complete", Variant(around("record_turn", refuses))),
    "hides_served_prompts": (
        "faithful",
        FunctionAdapter(lambda calls: harmless.builds_its_own_prompts(calls)["samples"], name="hidden"),
    ),
    "trains_the_template": ("faithful", Variant(samples(lambda row, _: {"loss_mask": [1] * len(row["loss_mask"])}))),
    "wrong_logprobs": ("faithful", Variant(logprobs(lambda value, _: value * 1.001))),
    "keeps_drifted_reply_trained": ("faithful", FAULTS["keeps_drifted_reply_trained"][1]),
    "trains_shared_turns_again": ("once", FAULTS["trains_shared_turns_again"][1]),
    "counts_only_trained_tokens": (
        "shape",
        Variant(samples(lambda row, _: {"response_length": sum(row["loss_mask"])})),
    ),
    "no_mask": ("shape", Variant(samples(lambda *_: {"loss_mask": None}))),
    "ignores_the_cap": ("shape", FAULTS["ignores_cap"][1]),
    "marks_every_sample_removed": ("complete", Variant(samples(lambda *_: {"remove_sample": True}))),
    "keeps_only_the_first_sample": ("final", Variant(exports(lambda rows, _: rows[:1]))),
    "rewards_nothing": ("rewarded", Variant(samples(lambda *_: {"reward": 0.0}))),
    "function_rewards_nothing": (
        "rewarded",
        FunctionAdapter(lambda calls, reward: [row | {"reward": 0} for row in harmless.row_per_call(calls)], name="0"),
    ),
    "a_group_for_each_rollout": ("attributed", Variant(samples(lambda row, _: {"group_index": row["index"]}))),
    "a_rollout_for_each_sample": ("attributed", Variant(samples(lambda row, _: {"rollout_id": sum(row["tokens"])}))),
    "one_rollout_for_a_group": (
        "attributed",
        Variant(samples(lambda row, request: {"rollout_id": request["base_sample"].get("rollout_id", 3)})),
    ),
    "drops_the_logprobs_that_it_promises": ("faithful", Variant(samples(lambda *_: {"rollout_log_probs": None}))),
    "ignores_the_output_mask": (
        "faithful",
        Variant(calls(lambda call: call["turn"].pop("output_mask", None)), supports=EVERYTHING | {"output_mask"}),
    ),
    "drops_the_channels": (
        "faithful",
        Variant(samples(lambda *_: {"channels": {}}), supports=EVERYTHING | {"channels"}),
    ),
    "modifies_input": ("isolated", FAULTS["appends_reply_to_history"][1]),
    "threshold_of_another_instance": ("isolated", FAULTS["latest_threshold_for_all"][1]),
    "remembers_extra_metadata": ("isolated", FAULTS["remembers_extra_metadata"][1]),
    "remembers_a_rejection": ("isolated", Variant(drops_a_sample_after_a_rejection)),
}


@pytest.mark.parametrize("name", UNSAFE)
def test_unsafe_policy_breaks_its_law(name):
    law, adapter = UNSAFE[name]
    assert blamed(check(adapter, level="laws", fail_fast=True).failures) == [law]
