import json

import pytest

from tests.support import check_only
from trajspec_conformance.adapters.function import FunctionAdapter
from trajspec_conformance.adapters.reference import ReferenceAdapter
from trajspec_conformance.check.suite import PROFILE
from trajspec_conformance.manager.profile import realistic_sessions
from trajspec_conformance.render.check_files import as_json
from trajspec_conformance.render.check_terminal import show

SAMPLED = 4260


def report_of(adapter, **options):
    """A check with nothing in it but the profile."""
    return check_only(adapter, [PROFILE], **options)


def report_of_function(to_rows, supports=("branches",), **options):
    return report_of(FunctionAdapter(to_rows, name="made-up", supports=supports), **options)


def row_per_call(calls):
    return [
        {
            "tokens": call["prompt_ids"] + call["output_ids"],
            "loss_mask": [1] * len(call["output_ids"]),
            "rollout_log_probs": call["output_log_probs"],
        }
        for call in calls
    ]


def realistic_turns():
    return [one.turn for session in realistic_sessions() for one in session if one.op == "record_turn"]


def test_the_sessions_are_those_that_the_page_describes():
    assert len(list(realistic_sessions())) == 5
    assert len(realistic_turns()) == 27
    assert sum(len(turn.output_ids) for turn in realistic_turns()) == SAMPLED


def test_the_cap_falls_inside_the_last_reply_after_a_longer_served_prompt():
    def with_a_preamble(calls, max_sample_tokens):
        served = [call | {"prompt_ids": [7] * 9 + call["prompt_ids"]} for call in calls]
        for call in served if max_sample_tokens else ():
            room = max(max_sample_tokens - len(call["prompt_ids"]), 0)
            call.update(output_ids=call["output_ids"][:room], output_log_probs=call["output_log_probs"][:room])
        rows = row_per_call([call for call in served if call["output_ids"]])
        return {"samples": rows, "served_prompts": [call["prompt_ids"] for call in served]}

    assert report_of_function(with_a_preamble).profile.behaviours["cut"] == "drops part of the last reply, 2 rows"


def test_the_reference_loses_what_its_rules_say():
    report = report_of(ReferenceAdapter())
    assert report.ok
    assert report.profile.behaviours == {
        "drift": "drops the drifted reply, 1 row",
        "rewrite": "drops the rewritten reply, 1 row",
        "retry": "trains all, 2 rows",
        "branch": "trains all, 2 rows",
        "sub-agent": "trains all, 2 rows",
        "cut": "drops part of the last reply, 1 row",
    }
    # The stripped reply of 400 stays, because the reply after it is over the threshold.
    realigned, rewritten = 160 + 110 + 1100 + 250, 180
    assert report.profile.trained_share == pytest.approx(1 - (realigned + rewritten) / SAMPLED)


def test_a_row_per_call_trains_everything_and_repeats_every_prompt():
    profile = report_of_function(row_per_call).profile
    exported = sum(len(turn.prompt_ids) + len(turn.output_ids) for turn in realistic_turns())
    assert (profile.trained_share, profile.exported_per_trained) == (1, exported / SAMPLED)
    assert profile.behaviours["retry"] == "trains all, 4 rows"


def test_every_dropped_reply_is_named():
    profile = report_of_function(lambda calls: row_per_call(calls[-1:])).profile
    assert profile.behaviours["sub-agent"] == "drops the first reply and the sub-agent's reply, 1 row"


def test_a_token_trained_twice_counts_once_and_fails_the_check():
    report = report_of_function(lambda calls: row_per_call(calls[:1] + calls))
    assert report.profile.trained_share == 1
    assert report.profile.behaviours["branch"] == "trains all, 4 rows, breaks once"
    assert "once" in [failure.finding.rule for failure in report.failures]


def test_exporting_nothing_has_no_ratio():
    profile = report_of_function(lambda calls: []).profile
    assert (profile.trained_share, profile.exported_per_trained) == (0, None)
    assert profile.behaviours["drift"] == "exports nothing"


@pytest.mark.parametrize("fault", [lambda: 1 / 0, lambda: [{"tokens": [], "loss_mask": [1], "rollout_log_probs": []}]])
def test_one_unsound_answer_withholds_the_figures_and_fails_the_check(fault):
    def to_rows(calls):
        return fault() if any(len(call["output_ids"]) > 1000 for call in calls) else row_per_call(calls)

    report = report_of_function(to_rows)
    assert not report.ok
    assert (report.profile.trained_share, report.profile.exported_per_trained) == (None, None)


def test_nothing_undeclared_is_sent():
    profile = report_of_function(row_per_call, supports=()).profile
    assert [name for name, outcome in profile.behaviours.items() if outcome == "unsupported"] == [
        "branch",
        "sub-agent",
        "cut",
    ]
    assert "no sound answer" not in profile.behaviours.values()
    assert profile.trained_share == 1


def test_served_prompts_are_what_counts():
    def to_rows(calls):
        served = [call | {"prompt_ids": [0, *call["prompt_ids"]]} for call in calls]
        return {"samples": row_per_call(served), "served_prompts": [call["prompt_ids"] for call in served]}

    assert report_of_function(to_rows).profile.trained_share == 1


def test_it_stands_in_the_json_and_in_the_terminal(capsys):
    report = report_of(ReferenceAdapter())
    assert json.loads(as_json(report))["profile"]["behaviours"]["retry"] == "trains all, 2 rows"
    show(report, [])
    assert "trains 57.7% of the tokens sampled" in capsys.readouterr().out
