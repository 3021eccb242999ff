"""A verdict names the laws that it could not judge, and a loss can be given a budget."""

import json

import pytest

from tests.faults import harmless
from tests.faults.wrappers import Variant, exports
from tests.support import blamed, check_only
from trajspec_conformance import CannotJudge, FunctionAdapter, state_machine
from trajspec_conformance.adapters.registry import load_adapter
from trajspec_conformance.check.suite import PROFILE
from trajspec_conformance.check.waivers import Waiver
from trajspec_conformance.manager.cases.golden import golden_cases
from trajspec_conformance.manager.inputs.pairs import QUESTION, REPLY
from trajspec_conformance.trace.builders import export, record
from trajspec_conformance.trace.case import Case

LAW_CASES = [case for case in golden_cases() if case.name.startswith("law-")]


def takes_each_id(calls, *, reward, group_index, rollout_id, index):
    base = {"group_index": group_index, "rollout_id": rollout_id, "index": index}
    return harmless.masks_truncated_turns(calls, reward, base)


def makes_up_its_own(calls):
    return [row | {"reward": 5, "group_index": 0} for row in harmless.row_per_call(calls)]


@pytest.mark.parametrize(
    ("name", "not_judged"),
    [
        ("tests.faults.harmless:masks_truncated_turns", ()),
        ("tests.check.test_what_is_judged:takes_each_id", ()),
        ("tests.check.test_what_is_judged:makes_up_its_own", ("attributed", "rewarded")),
        ("tests.faults.harmless:without_logprobs", ("attributed", "logprobs", "rewarded")),
    ],
)
def test_a_function_is_judged_on_what_it_asks_for(name, not_judged):
    report = check_only(load_adapter(name), LAW_CASES)
    assert (report.ok, report.not_judged) == (True, not_judged)


def test_logprobs_that_were_given_once_have_to_be_given_always():
    def only_in_short_sessions(calls):
        return harmless.without_logprobs(calls) if calls[1:] else harmless.row_per_call(calls)

    (case,) = (case for case in golden_cases() if case.name == "law-sessions-do-not-mix")
    assert blamed(check_only(FunctionAdapter(only_in_short_sessions, name="some"), [case]).failures) == ["faithful"]


def test_a_reward_that_is_left_out_now_and_then_fails_or_is_named():
    def only_positive(calls, reward):
        return [row | ({"reward": reward} if reward > 0 else {}) for row in harmless.row_per_call(calls)]

    adapter, turn = FunctionAdapter(only_positive, name="some"), record([QUESTION], REPLY, [1], [2])
    rewards = [[turn, export(reward=reward)] for reward in (-1.0, 1.0)]
    report = check_only(adapter, [Case("late", operations=[*rewards[0], *rewards[1]])])
    assert report.ok and "rewarded" in report.not_judged
    assert blamed(check_only(adapter, [Case("early", operations=[*rewards[1], *rewards[0]])]).failures) == ["rewarded"]


def test_a_removed_sample_does_not_match_the_reference():
    removes_all_but_the_last = Variant(
        exports(lambda rows, _: [row | {"remove_sample": row is not rows[-1]} for row in rows])
    )
    assert blamed(check_only(removes_all_but_the_last, LAW_CASES).failures) == ["export.status-completed"]


def test_a_waived_cap_does_not_switch_off_the_other_laws():
    def trains_all_past_the_cap(calls, max_sample_tokens):
        rows = harmless.without_logprobs(calls)
        return [row | {"loss_mask": [1] * len(row["tokens"])} if max_sample_tokens else row for row in rows]

    case = Case("cut", operations=[record([QUESTION], REPLY, [1], [2]), export(max_sample_tokens=1)])
    report = check_only(
        FunctionAdapter(trains_all_past_the_cap, name="all"), [case], waivers=[Waiver("shape", "no cap")]
    )
    assert blamed(report.failures) == ["faithful"]


def test_the_machine_refuses_a_budget_that_it_cannot_judge():
    with pytest.raises(TypeError, match="max_loss"):
        state_machine("reference", max_loss=0.1)


@pytest.mark.parametrize(("max_loss", "failures"), [(None, []), (0.43, []), (0.42, ["max-loss"])])
def test_the_loss_budget_is_held_against_the_profile(max_loss, failures):
    assert blamed(check_only(Variant(), [PROFILE], "laws", max_loss=max_loss).failures) == failures


def test_a_budget_has_to_be_a_share():
    with pytest.raises(CannotJudge, match="expected a share"):
        check_only(Variant(), [PROFILE], max_loss=5)


@pytest.mark.slow
def test_the_command_names_what_it_did_not_judge_and_fails_past_the_budget(run_trajspec, tmp_path):
    result = run_trajspec(
        "check", "tests.faults.harmless:retries_dropped", "--max-loss", "0.01", "--json", "report.json"
    )
    report = json.loads((tmp_path / "report.json").read_text())
    assert (result.returncode, [one["kind"] for one in report["failures"]]) == (1, ["loss"])
    assert result.stdout.endswith("; not judged: attributed, rewarded\n") and report["not_judged"] == [
        "attributed",
        "rewarded",
    ]
