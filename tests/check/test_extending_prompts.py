"""An implementation that builds each prompt from the last can ask for no other kind."""

import json
import sys
from itertools import pairwise

import pytest

from tests.faults.harmless import row_per_call
from tests.support import blamed, check, check_only, in_process
from trajspec_conformance import EVERYTHING, Capabilities, FunctionAdapter
from trajspec_conformance.adapters.reference import ReferenceAdapter
from trajspec_conformance.check.suite import PROFILE
from trajspec_conformance.manager.filter import ManagerFilter
from trajspec_conformance.manager.laws import LAWS
from trajspec_conformance.trace.builders import export, message, record, reset
from trajspec_conformance.trace.editing import changed
from trajspec_conformance.wire.compared import Compared

ONLY_EXTENDING = "only_extending_prompts"
PROGRAM = """
import json, sys

sessions = {}
for request in map(json.loads, sys.stdin):
    key, answer = (request.get("manager", 0), request.get("sid")), {}
    if request["op"] == "hello":
        answer = {"version": 1, "capabilities": {"name": "appender", "level": "laws", "supports": sys.argv[1:]}}
    elif request["op"] == "reset":
        sessions = {other: row for other, row in sessions.items() if other[0] != key[0]}
    elif request["op"] == "record_turn":
        turn, row = request["turn"], sessions.setdefault(key, {"tokens": [], "loss_mask": []})
        added = turn["prompt_ids"][len(row["tokens"]) :]
        row["tokens"] += added + turn["output_ids"]
        row["loss_mask"] += [0] * len(added) + [1] * len(turn["output_ids"])
    else:
        answer = {"samples": [sessions.pop(key)] if key in sessions else []}
    print(json.dumps(answer), flush=True)
"""


def appends(calls, reward, base_sample):
    """It never compares a prompt with the tokens that it has."""
    tokens, mask, logprobs = [], [], []
    for call in calls:
        added = call["prompt_ids"][len(tokens) :]
        tokens += added + call["output_ids"]
        mask += [0] * len(added) + [1] * len(call["output_ids"])
        logprobs += [0.0] * len(added) + call["output_log_probs"]
    ids = {name: base_sample[name] for name in ("group_index", "rollout_id")}
    return [{"tokens": tokens, "loss_mask": mask, "rollout_log_probs": logprobs, "reward": reward, **ids}]


def forgets_to_mask_the_third_prompt(calls, reward, base_sample):
    (row,) = appends(calls, reward, base_sample)
    for before, call in list(pairwise(calls))[1:2]:
        for at in range(len(before["prompt_ids"]) + len(before["output_ids"]), len(call["prompt_ids"])):
            row["loss_mask"][at] = 1
    return [row]


def adapter_of(to_rows, *supports):
    return FunctionAdapter(to_rows, name="appender", supports=supports)


def turn(prompt, output, sid="s"):
    return record([message("user", "q")], message("assistant", "x"), prompt, output, sid=sid)


def is_sent(*operations, supports=EVERYTHING | {ONLY_EXTENDING}):
    asked = ManagerFilter(Capabilities(name="any", supports=supports))
    return [one.operation is not None for one in asked.apply([reset(), *operations])][1:]


def test_a_sound_one_passes_and_is_held_to_every_law():
    report = check(adapter_of(appends, ONLY_EXTENDING))
    assert (report.ok, report.not_judged) == (True, ())
    assert all(report.exercised[law] for law in LAWS)
    assert "diverging_prompts" in report.unsupported


def test_without_the_declaration_it_gets_drift_and_fails():
    report = check(adapter_of(appends), fail_fast=True)
    assert blamed(report.failures) == ["faithful"]
    assert "diverging_prompts" not in report.unsupported


def test_a_faulty_one_is_caught():
    report = check(adapter_of(forgets_to_mask_the_third_prompt, ONLY_EXTENDING), fail_fast=True)
    assert blamed(report.failures) == ["faithful"]


@pytest.mark.parametrize(
    ("prompt", "sent"),
    [([1, 2, 10, 3], True), ([1, 2, 10], True), ([1, 2], False), ([1, 2, 11, 3], False), ([9, 2, 10, 3], False)],
)
def test_a_prompt_has_to_begin_with_the_last_prompt_and_output(prompt, sent):
    calls = turn([1, 2], [10]), turn(prompt, [20])
    assert is_sent(*calls) == [True, sent]
    assert is_sent(*calls, supports=EVERYTHING) == [True, True]


def test_nothing_is_built_on_a_call_that_was_held_back_or_is_invalid():
    first, invalid = turn([1], [10]), changed(turn([1, 10], [20]), turn={"output_log_probs": [-0.5, -0.5]})
    assert is_sent(first, turn([2], [20]), turn([2, 20], [30]), turn([1, 10], [40])) == [True, False, False, True]
    assert all(is_sent(first, invalid, turn([1, 10, 3], [30])))


def test_each_session_starts_anew():
    assert all(is_sent(turn([1], [10]), turn([2], [20], "other"), export(sid="s"), turn([3], [30])))


def test_the_profile_claims_nothing_about_sessions_that_were_not_sent():
    def cuts(calls, max_sample_tokens):
        return [row for row in row_per_call(calls) if not 0 < max_sample_tokens < len(row["tokens"])]

    profile = check_only(adapter_of(cuts, ONLY_EXTENDING, "branches"), [PROFILE]).profile
    assert [name for name, outcome in profile.behaviours.items() if outcome != "unsupported"] == ["cut"]
    assert (profile.trained_share, profile.exported_per_trained) == (None, None)


def test_at_level_exact_the_rules_out_of_reach_are_named():
    adapter = ReferenceAdapter()
    adapter.capabilities = Capabilities(name="extending", supports=EVERYTHING | {ONLY_EXTENDING})
    report = check(adapter)
    assert report.ok, blamed(report.failures)
    assert "drift.early-forks" in report.unsupported["diverging_prompts"]
    assert [rule for rule in report.exercised if rule.startswith("drift.")] == ["drift.clean-extends"]


@pytest.mark.parametrize("order", [1, -1])
def test_two_versions_get_only_extending_prompts_if_either_asks(order):
    one, other = [in_process(adapter_of(appends, *supports)) for supports in ([ONLY_EXTENDING], [])][::order]
    assert ONLY_EXTENDING in Compared(one, other, "earlier").capabilities.supports


def test_a_gateway_cannot_declare_it():
    with pytest.raises(ValueError, match=ONLY_EXTENDING):
        Capabilities(name="gateway", layer="gateway", supports={ONLY_EXTENDING})


def test_a_program_can_declare_it_and_the_user_can_overrule_that(run_trajspec, tmp_path):
    (tmp_path / "appender.py").write_text(PROGRAM)
    command = "check", "--command", f"{sys.executable} appender.py {ONLY_EXTENDING}", "--fail-fast"
    result = run_trajspec(*command, "--json", "report.json")
    assert result.returncode == 0 and "diverging_prompts" in result.stdout
    unsupported = json.loads((tmp_path / "report.json").read_text())["unsupported"]
    assert "diverging_prompts" in [one["capability"] for one in unsupported]
    assert "FAIL faithful" in run_trajspec(*command, "--without", ONLY_EXTENDING).stdout
