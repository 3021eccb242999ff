"""A failure is blamed on what it needs, and shown with no more than that. The faults are made up."""

import json
from math import nan

import pytest

from tests.faults.catalogue import clips_reward, drift, requesting, stops_after
from tests.faults.wrappers import Variant, around, exports
from tests.support import check
from trajspec import Drift
from trajspec_conformance.check.shrink import shrink
from trajspec_conformance.check.waivers import Waiver
from trajspec_conformance.trace.builders import export, message, record, reset
from trajspec_conformance.trace.case import Case
from trajspec_conformance.trace.editing import changed
from trajspec_conformance.trace.operations import RecordTurn


def only_failure(adapter, **options):
    (failure,) = check(adapter, fail_fast=True, **options).failures
    calls = [one for one in failure.witness if isinstance(one, RecordTurn)]
    return failure, len(calls), max((len(call.turn.tokens) for call in calls), default=0)


def forks_after_a_long_tail(earlier, later, _, right):
    return Drift.FORK if right is Drift.REALIGN and len(later.prompt_ids) > len(earlier.tokens) + 4 * 8 else right


def takes_no_reward(original, sid, *, base_sample, extra_metadata=None, max_sample_tokens=0):
    return original(sid, base_sample=base_sample, extra_metadata=extra_metadata, max_sample_tokens=max_sample_tokens)


refuses_a_reward = Variant(around("get_trajectory", takes_no_reward))


@pytest.mark.slow
def test_a_cap_that_is_rounded_down():
    def rounded(request):
        cap = request.get("max_sample_tokens", 0)
        return request | {"max_sample_tokens": cap - cap % 100} if cap > 300 else request

    failure, turns, tokens = only_failure(Variant(requesting(rounded)))
    assert (failure.finding.rule, turns) == ("cut.truncates", 1) and tokens <= 2 * 301


@pytest.mark.slow
def test_a_fault_that_needs_five_turns():
    failure, turns, _ = only_failure(Variant(exports(lambda rows, _: rows[:4])))
    assert turns == 5 and "number of samples is 4" in failure.finding.message


@pytest.mark.slow
def test_a_fork_in_the_drift_rule_is_found_and_passes_once_it_is_waived():
    fork = Variant(drift(forks_after_a_long_tail))
    failure, turns, tokens = only_failure(fork)
    assert (failure.finding.rule, turns) == ("drift.short-reply-realigns", 2) and tokens <= 2 * 36
    assert check(fork, waivers=[Waiver("drift.short-reply-realigns", "ours")]).failures == ()


def test_a_golden_case_is_shrunk_in_its_tokens_and_with_its_threshold():
    def forks_after_a_long_reply(earlier, _, threshold, right):
        return Drift.FORK if right is Drift.REALIGN and len(earlier.output_ids) > 2 * threshold else right

    _, turns, tokens = only_failure(Variant(drift(forks_after_a_long_reply)))
    assert turns == 2 and tokens <= 2 * 6


def test_a_witness_keeps_nothing_that_the_failure_does_not_need():
    reply = message("assistant", "a", reasoning_content="hm")
    first = record([message("user", "q")], reply, [1, 2], [3], turn={"output_log_probs": [nan]}, metadata={"k": 1})
    second = record([message("user", "other")], reply, [4], [5], sid="t")
    case = Case("made-up", operations=(reset(), second, first, export(reward=1e30, max_sample_tokens=9)))
    failure, turns, tokens = only_failure(clips_reward, cases=[case])
    start, call, request = failure.witness
    assert (turns, tokens, start.fork_threshold_tokens, request.max_sample_tokens) == (1, 2, None, 0)
    assert not call.metadata and "reasoning_content" not in call.response_message


@pytest.mark.slow
def test_a_fault_that_needs_many_turns_is_shown_with_short_ones():
    _, turns, tokens = only_failure(Variant(stops_after(200)))
    assert (turns, tokens) == (201, 2)


def test_a_copy_with_nan_is_no_smaller_trace():
    tried = []
    trace = [record([message("user", "q")], None, [1], [2], turn={"output_log_probs": [nan]})]
    shrink(trace, [lambda operations: iter([[changed(one, turn={}) for one in operations]])], tried.append)
    assert tried == []


def test_a_refused_argument_is_named_with_the_way_round_it():
    failure, _, _ = only_failure(refuses_a_reward)
    assert failure.finding.rule == "export.whole-reward" and "--without reward" in failure.needs[0]


@pytest.mark.slow
def test_without_leaves_the_argument_out(run_trajspec):
    result = run_trajspec(
        "check", "tests.check.test_blame:refuses_a_reward", "--without", "reward", "--without", "literals"
    )
    assert result.returncode == 0 and "not checked: export.whole-reward" in result.stdout


def test_a_flaky_manager_is_called_nondeterministic(run_trajspec, tmp_path):
    assert run_trajspec("check", "tests.check.misbehaving:flaky", "--json", "report.json").returncode == 1
    failures = json.loads((tmp_path / "report.json").read_text())["failures"]
    assert [(one["rule"], one["kind"]) for one in failures] == [("nondeterministic", "nondeterministic")]
