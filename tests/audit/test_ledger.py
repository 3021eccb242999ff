import json
from collections import Counter
from math import inf, nan

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.audit.support import CLEAN, DATA, FIRST, REALIGNING, REWRITING, answered, audit, export, run, sample, turn
from trajspec import TurnRecord
from trajspec_conformance.audit.what_if import lower_bound
from trajspec_conformance.trace.encoding import as_json_lines

MEASURED = json.loads((DATA / "sessions.json").read_text())
FIGURES = ("sampled", "trained", "lost", "samples", "exported")
DROP = {"op": "drop_session", "sid": "s"}


def session(lines, *options):
    (only,) = audit(answered(*lines), *options).report["sessions"]
    return only


@pytest.mark.parametrize("name", MEASURED)
def test_the_figures_are_those_measured_on_slime(name):
    status, _, report = audit(DATA / "sessions" / name)
    assert (status, report["violations"]) == (0, [])
    for figures in (report["totals"], *report["sessions"]):
        assert {key: figures[key] for key in FIGURES} == {key: MEASURED[name][key] for key in FIGURES}


def test_a_folder_is_the_sum_of_its_files_in_order():
    report = audit(DATA / "sessions").report
    assert [one["file"] for one in report["sessions"]] == [str(DATA / "sessions" / name) for name in sorted(MEASURED)]
    assert report["totals"]["lost"] == sum((Counter(one["lost"]) for one in MEASURED.values()), Counter())
    assert report["totals"]["samples_per_rollout"] == sum(one["samples"] for one in MEASURED.values()) / len(MEASURED)


@pytest.mark.parametrize("path", sorted((DATA / "unsafe").iterdir()), ids=lambda path: path.stem)
def test_an_unsafe_export_fails_under_its_law(path):
    status, _, report = audit(path)
    assert status == 1
    assert report["violations"][0]["law"] == path.name.partition("--")[0]


def test_every_loss_and_split_of_slimes_has_a_cause():
    status, _, report = audit(DATA / "random.jsonl.gz", "--what-if", "0")
    # Some of its turns have no logprobs, and slime trains those with zeros.
    assert (status, report["violations"], {one["rule"] for one in report["data_findings"]}) == (
        1,
        [],
        {"invented-logprob"},
    )
    assert set(report["totals"]["lost"]) == {"rewrite", "realign", "cut", "ignored", "rejected"}
    assert len(report["totals"]["splits"]) == 8 and "unexplained" not in report["totals"]["splits"]
    for one in report["sessions"]:
        assert len(one["splits"]) == max(one["samples"] - 1, 0)
        for figures in (one, *one["turns"]):
            assert figures["sampled"] == figures["trained"] + sum(figures["lost"].values())
        if one["ending"] == "exported" and not one["max_sample_tokens"]:
            bound, lossless = one["lower_bound"], one["what_if"]["0"]
            assert lossless["trained"] == bound["trained"] == sum(turn["sampled"] for turn in one["turns"])
            assert bound["samples"] <= lossless["samples"] and bound["exported"] <= lossless["exported"]


def test_a_known_deviation_is_named_and_fails():
    status, text, report = audit(DATA / "cut-deviation.jsonl")
    assert (status, report["violations"]) == (1, [])
    assert {one["rule"] for one in report["known_deviations"]} == {"cut-leaves-empty-sample"}
    assert "KNOWN DEVIATION cut-leaves-empty-sample" in text
    assert "unexplained" not in report["totals"]["lost"] | report["totals"]["splits"]


def test_a_realign_shows_where_the_prompt_diverged():
    lost = session([FIRST, REALIGNING, export()])["turns"][0]
    assert (lost["lost"], lost["caused_by"], lost["tokens_matched"]) == ({"realign": 2}, 2, False)
    assert lost["evidence"]["divergence"] == {
        "position": 3,
        "same": [1, 2, 10],
        "was": [11],
        "now": [12, 3],
        "text": None,
    }


def test_a_rewrite_shows_the_field_and_that_the_tokens_matched():
    _, text, report = audit(answered(FIRST, REWRITING, export()))
    lost = report["sessions"][0]["turns"][0]
    assert lost["evidence"] == {
        "fields": [{"field": "content", "same": '"1', "was": '"', "now": '!"'}],
        "divergence": None,
    }
    assert "lost 2 of 2 tokens: rewrite, caused by turn 2, although its tokens matched exactly" in text


def test_a_nested_field_is_named_by_its_path():
    reply, restated = ({"role": "assistant", "tool_calls": [{"function": call}]} for call in ({"a": 1}, {"b": 1}))
    later = REWRITING | {"prompt_messages": [*FIRST["prompt_messages"], restated]}
    fields = session([FIRST | {"response_message": reply}, later, export()])["turns"][0]["evidence"]["fields"]
    assert [(one["field"], one["was"], one["now"]) for one in fields] == [
        ("tool_calls[0].function.a", "1", None),
        ("tool_calls[0].function.b", None, "1"),
    ]


def test_a_cut_and_a_drop():
    lines = [FIRST, export(max_sample_tokens=3), FIRST, REALIGNING, {"op": "drop_session", "sid": "s"}]
    sessions = audit(answered(*lines)).report["sessions"]
    assert [(one["lost"], one["dropped"]) for one in sessions] == [({"cut": 1}, 0), ({}, 3)]


@pytest.mark.parametrize(
    ("threshold", "later", "cause", "turns"),
    [
        (None, [turn("u1", "a2", [1, 2], [12])], "match.retry-branches", (2, 1)),
        (None, [CLEAN, turn("u1 a1 u3", "a3", [1, 2, 10, 11, 4], [30])], "match.different-branches", (3, 2)),
        (None, [turn("u1 a1 u2", "a2", [7], [20])], "drift.early-forks", (2, 1)),
        (1, [REALIGNING], "drift.long-reply-forks", (2, 1)),
        (2, [REWRITING], "rewrite.long-forks", (2, 1)),
        (0, [REWRITING], "rewrite.off-at-zero", (2, 1)),
        (None, [CLEAN, REWRITING], "rewrite.continued-forks", (3, 1)),
    ],
)
def test_a_split_has_its_cause(threshold, later, cause, turns):
    (split,) = session([{"op": "reset", "fork_threshold_tokens": threshold}, FIRST, *later, export()])["splits"]
    assert (split["sample"], split["cause"], split["turn"], split["other_turn"]) == (1, cause, *turns)
    assert split["evidence"]["divergence" if cause.startswith("drift") else "fields"]


def test_the_recorded_samples_count_where_they_differ():
    kept = session([FIRST, REALIGNING, export(sample([1, 2, 10, 11], [1, 1]), sample([1, 2, 10, 12, 3, 20], [1]))])
    assert (kept["trained"], kept["lost"], kept["matches_reference"]) == (3, {}, False)
    assert [split["cause"] for split in kept["splits"]] == ["unexplained"]


def test_the_reference_explains_only_the_samples_that_it_would_have_made():
    last_alone = sample([1, 2, 10, 12, 3, 20], [1])
    assert session([FIRST, REALIGNING, export(last_alone)])["lost"] == {"unexplained": 2}
    other, its_own = turn("u9", "a9", [9], [90]), sample([9, 90], [0, 1])
    as_slime = sample([1, 2, 10, 12, 3, 20], [0, 0, 0, 1])
    found = session([FIRST, REALIGNING, other, export(as_slime, its_own)])
    assert (found["matches_reference"], found["lost"]) == (False, {"realign": 2})


def test_a_step_that_two_turns_sampled_is_not_an_unexplained_loss():
    retry = turn("u1", "a3", [1, 2], [10, 13])
    reordered = export(sample([1, 2, 10, 13], [1, 1]), sample([1, 2, 10, 12, 3, 20], [0, 0, 0, 1]))
    assert session([FIRST, REALIGNING, retry, reordered])["lost"] == {"realign": 2}


def test_the_right_mask_with_a_wrong_logprob_trains_nothing_there():
    wrong = sample([1, 2, 10, 11], [1, 1]) | {"rollout_log_probs": [-10 / 64, -9.0]}
    found = session([FIRST, export(wrong)])
    assert (found["trained"], found["lost"], found["excess"]) == (1, {"unexplained": 1}, 1)


def test_what_was_not_exported_is_unjudged_and_cannot_hide_a_loss():
    killed = [turn("u1", "a1", [1], [*range(100)], sid="killed"), FIRST | {"manager": 1}, {"op": "reset", "manager": 1}]
    lines = [*answered(FIRST, export(max_sample_tokens=3)), FIRST, export(), *killed]
    status, text, report = audit(lines, "--max-loss", "0.3")
    totals = report["totals"]
    assert (status, totals["sampled"], totals["trained"], totals["unjudged"]) == (1, 2, 1, 104)
    assert totals["endings"] == {"exported": 1, "unanswered": 1, "live": 2}
    assert "104 tokens unjudged" in text.splitlines()[-1] and report["forecast"] is None


def test_a_forecast_is_never_a_pass():
    assert audit([FIRST, REALIGNING]).status == 2
    status, text, report = audit([FIRST, REALIGNING], "--forecast", "--what-if", "0")
    assert (status, report["ok"], report["totals"]["sampled"], report["totals"]["unjudged"]) == (0, None, 0, 3)
    assert (report["forecast"]["lost"], report["forecast"]["what_if"]["0"]["trained"]) == ({"realign": 2}, 3)
    assert text.splitlines()[-1].startswith("FORECAST ") and "PASS" not in text
    assert audit([FIRST, REALIGNING], "--forecast", "--max-loss", "0.5").status == 1


def test_a_forecast_does_not_enter_the_ledger_of_what_was_judged():
    status, text, report = audit([*answered(FIRST, export()), FIRST, REALIGNING], "--forecast", "--max-loss", "0")
    assert (status, report["totals"]["lost"], report["forecast"]["lost"]) == (0, {}, {"realign": 2})
    assert "forecast for 1 unjudged session: the reference would lose 2 of 3 tokens" in text


def test_a_dropped_session_is_no_loss():
    status, text, report = audit([*answered(FIRST, export()), FIRST, DROP, DROP], "--max-loss", "0")
    assert (status, report["totals"]["sessions"], report["totals"]["dropped"]) == (0, 2, 2)
    assert "2 tokens dropped" in text.splitlines()[-1]


def test_ignored_and_rejected_calls_are_lost():
    lines = answered(turn("", "a1", [1], [5]), turn("u1", "a1", [1], [5, 6], logprobs=[-1]), FIRST, export())
    status, _, report = audit(lines, "--max-loss", "0.5")
    assert (status, report["totals"]["sampled"], report["totals"]["lost"]) == (1, 5, {"ignored": 1, "rejected": 2})
    assert [(one["reason"], one["line"]) for one in report["skipped_calls"]] == [("ignored", 1), ("rejected", 2)]
    assert [(one["turn"], one["line"]) for one in report["sessions"][0]["turns"]] == [(1, 3)]


def test_an_export_that_raised_is_a_finding_and_its_session_unjudged():
    status, _, report = audit([FIRST, export(expect={"error": "KeyError"}), CLEAN, DROP])
    assert (status, report["violations"][0]["line"], report["totals"]["unjudged"]) == (1, 2, 3)
    assert (
        audit([FIRST, export(expect={"error": "KeyError"}), *answered(FIRST, export())[1:]]).report["totals"]["trained"]
        == 2
    )


def test_samples_that_cannot_be_read_are_unjudged():
    status, _, report = audit([FIRST, export(sample([1, 2, 10, 11], [1, 2]))])
    assert (status, report["totals"]["sampled"], report["totals"]["unjudged"]) == (1, 0, 2)
    assert "faithful" in report["not_judged"] and "shape" not in report["not_judged"]


def test_the_verdict_counts_the_exports_that_lack_a_laws_field():
    bare = export(sample([1, 2, 10, 11], [1, 1]))
    _, text, report = audit([*answered(FIRST, export(reward=1.0, base_sample={"group_index": 0})), FIRST, bare])
    assert report["not_judged"] == {"attributed": 1, "isolated": 2, "rewarded": 1}
    assert text.endswith("not judged: attributed (in 1 export), isolated, rewarded (in 1 export)\n")


def test_a_waived_finding_shows_and_does_not_fail(tmp_path):
    def waiving(rule):
        (path := tmp_path / "waivers.toml").write_text(f'[[waiver]]\nrule = "{rule}"\nreason = "ours"')
        return audit(DATA / "reported" / "reward-overwritten.jsonl", "--waivers", path)

    status, text, report = waiving("rewarded")
    assert (status, report["violations"], report["waived"][0]["rule"]) == (0, [], "rewarded") and "1 waived" in text
    assert [waiving(rule).status for rule in ("final", "invented-logprob", "rewardd", "unrecorded")] == [1, 1, 2, 2]


@pytest.mark.parametrize("value", [nan, inf, -inf])
def test_a_logprob_that_is_not_finite_is_a_finding_about_its_turn(tmp_path, value):
    path = tmp_path / "trace.jsonl"
    path.write_text(as_json_lines([FIRST, turn("u1 a1 u2", "a2", [1, 2, 10, 11, 3], [20], logprobs=[value])]))
    status, _, report = audit(path)
    (found,) = report["non_finite_logprobs"]
    assert (status, report["violations"], found["line"], found["sid"], found["turn"]) == (1, [], 2, "s", 2)
    status, text, _ = run("replay", path)
    assert status == 1 and f"{path}:2: non-finite-logprob" in text and "session 's', turn 2" in text


@pytest.mark.parametrize(
    ("logprobs", "status"), [([nan, -1.0, -1.0], 0), ([0, 1e-6, 0], 0), ([0, nan, 0], 1), ([0, 0, 2], 1)]
)
def test_a_samples_own_logprobs_count_only_where_it_trains(logprobs, status):
    row = sample([1, 2, 10, 11], [0, 1, 1]) | {"rollout_log_probs": logprobs}
    assert audit([turn("u1", "a1", [1, 2], [10, 11], logprobs=[]), export(row)]).status == status


@pytest.mark.parametrize(("share", "status"), [("0.5", 0), ("0.49", 1), ("5", 2), ("nan", 2)])
def test_the_loss_budget(share, status):
    assert audit(answered(FIRST, export(max_sample_tokens=3)), "--max-loss", share).status == status


@pytest.mark.parametrize(
    "lines", [[], [{"op": "reset"}], [export(expect={"samples": []})], [FIRST, DROP], [turn("", "a1", [1], [2])]]
)
def test_nothing_to_audit_is_not_a_pass(lines):
    status, text, _ = audit(lines)
    assert status == 2 and "nothing to audit" in text


def test_a_gateways_trace_is_refused():
    status, text, _ = audit([{"op": "open", "sid": "s"}])
    assert status == 2 and ":1: op: open belongs to the request lifecycle" in text


def test_a_report_never_overwrites_a_trace(tmp_path):
    (path := tmp_path / "run.jsonl").write_text("precious")
    assert run("audit", "--json", path, DATA / "unsafe").status == 2
    assert path.read_text() == "precious"


def test_a_bad_file_among_many_stops_the_audit(tmp_path):
    (tmp_path / "bad.jsonl").write_text("[]\n")
    status, text, _ = run("audit", DATA / "sessions", tmp_path)
    assert status == 2 and "bad.jsonl:1: expected a JSON object" in text


def test_other_thresholds():
    report = audit(answered(FIRST, REALIGNING, export()), "--what-if", "2,1").report
    assert report["what_if"] == {
        "1": {"trained": 3, "samples": 2, "exported": 10},
        "2": {"trained": 1, "samples": 1, "exported": 6},
    }


TOKEN_LISTS = st.lists(st.integers(0, 1), max_size=4)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.tuples(TOKEN_LISTS, TOKEN_LISTS), max_size=7))
def test_the_lower_bound_is_its_definition(turns):
    sampled = Counter((*prompt, *output[: at + 1]) for prompt, output in turns for at in range(len(output)))
    nodes = {step[:length] for step in sampled for length in range(1, len(step) + 1)}

    def need(node):
        return max(sampled[node], sum(need(child) for child in nodes if child[:-1] == node))

    bound = lower_bound([TurnRecord(prompt, output, "stop") for prompt, output in turns])
    assert (bound.samples, bound.exported) == (need(()), sum(map(need, nodes)))


def test_tokens_are_decoded_and_an_unknown_id_still_shows(tmp_path):
    pytest.importorskip("tokenizers")
    model = {"type": "WordLevel", "vocab": {f"w{token}": token for token in range(12)}, "unk_token": "w0"}
    (tmp_path / "tokenizer.json").write_text(json.dumps({"version": "1.0", "added_tokens": [], "model": model}))
    lost = session([FIRST, REALIGNING, export()], "--tokenizer", tmp_path)["turns"][0]
    assert lost["evidence"]["divergence"]["text"] == {"same": "w1 w2 w10", "was": "w11", "now": "<12>w3"}
    assert audit([FIRST], "--tokenizer", tmp_path / "absent.json").status == 2
