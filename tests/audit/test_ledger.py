import json
from collections import Counter
from math import inf, nan

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.audit.support import CLEAN, DATA, FIRST, REALIGNING, REWRITING, audit, export, run, sample, turn
from trajspec import TurnRecord
from trajspec_conformance.audit.what_if import lower_bound
from trajspec_conformance.trace.encoding import as_json_lines

MEASURED = json.loads((DATA / "sessions.json").read_text())
FIGURES = ("sampled", "trained", "lost", "samples", "exported")


def session(lines, *options):
    (only,) = audit(lines, *options).report["sessions"]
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
    assert status == 0
    assert set(report["totals"]["lost"]) == {"rewrite", "realign", "cut", "dropped"}
    assert len(report["totals"]["splits"]) == 8 and "unexplained" not in report["totals"]["splits"]
    for one in report["sessions"]:
        assert len(one["splits"]) == max(one["samples"] - 1, 0)
        for figures in (one, *one["turns"]):
            assert figures["sampled"] == figures["trained"] + sum(figures["lost"].values())
        if one["ending"] != "dropped" and not one["max_sample_tokens"]:
            bound, lossless = one["lower_bound"], one["what_if"]["0"]
            assert lossless["trained"] == bound["trained"] == one["sampled"]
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
    _, text, report = audit([FIRST, REWRITING, export()])
    lost = report["sessions"][0]["turns"][0]
    assert lost["evidence"] == {
        "fields": [{"field": "content", "same": '"1', "was": '"', "now": '!"'}],
        "divergence": None,
    }
    assert "lost 2 of 2 tokens: rewrite, caused by turn 2, although its tokens matched exactly" in text


def test_a_nested_field_is_named_by_its_path():
    reply, restated = ({"role": "assistant", "tool_calls": [{"function": call}]} for call in ({"a": 1}, {"b": 1}))
    later = REWRITING | {"prompt_messages": [*FIRST["prompt_messages"], restated]}
    fields = session([FIRST | {"response_message": reply}, later])["turns"][0]["evidence"]["fields"]
    assert [(one["field"], one["was"], one["now"]) for one in fields] == [
        ("tool_calls[0].function.a", "1", None),
        ("tool_calls[0].function.b", None, "1"),
    ]


def test_a_cut_and_a_drop():
    lines = [FIRST, export(max_sample_tokens=3), FIRST, REALIGNING, {"op": "drop_session", "sid": "s"}]
    assert [one["lost"] for one in audit(lines).report["sessions"]] == [{"cut": 1}, {"dropped": 3}]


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
    status, _, report = audit([FIRST, REALIGNING, export(expect={"samples": []})])
    assert (status, report["totals"]["lost"]) == (0, {"realign": 2, "unexplained": 1})


def test_a_step_that_two_turns_sampled_is_not_an_unexplained_loss():
    retry = turn("u1", "a3", [1, 2], [10, 13])
    reordered = export(sample([1, 2, 10, 13], [1, 1]), sample([1, 2, 10, 12, 3, 20], [0, 0, 0, 1]))
    assert session([FIRST, REALIGNING, retry, reordered])["lost"] == {"realign": 2}


def test_the_right_mask_with_a_wrong_logprob_trains_nothing_there():
    wrong = sample([1, 2, 10, 11], [1, 1]) | {"rollout_log_probs": [-10 / 64, -9.0]}
    found = session([FIRST, export(wrong)])
    assert (found["trained"], found["lost"], found["excess"]) == (1, {"unexplained": 1}, 1)


def test_a_session_without_an_answer_is_exported_by_the_reference():
    status, text, report = audit([FIRST, export(), FIRST, {"op": "reset"}, FIRST | {"manager": 1}, FIRST])
    assert (status, report["totals"]["endings"], report["totals"]["trained"]) == (0, {"unanswered": 1, "live": 3}, 8)
    assert "3 sessions still live at a reset or the end of the file: exported by the reference" in text


def test_ignored_and_rejected_calls_are_listed_apart():
    report = audit([turn("", "a1", [1], [5]), turn("u1", "a1", [1], [5, 6], logprobs=[-1]), FIRST]).report
    assert [(one["reason"], one["line"], one["tokens"]) for one in report["skipped_calls"]] == [
        ("ignored", 1, 1),
        ("rejected", 2, 2),
    ]
    assert [(one["turn"], one["line"]) for one in report["sessions"][0]["turns"]] == [(1, 3)]


def test_an_export_that_raised_is_a_finding_and_leaves_the_session():
    status, _, report = audit([FIRST, export(expect={"error": "KeyError"}), CLEAN, {"op": "drop_session", "sid": "s"}])
    assert (status, report["violations"][0]["line"], report["totals"]["lost"]) == (1, 2, {"dropped": 3})


@pytest.mark.parametrize("value", [nan, inf, -inf])
def test_a_logprob_that_is_not_finite_is_a_finding_about_its_turn(tmp_path, value):
    path = tmp_path / "trace.jsonl"
    path.write_text(as_json_lines([FIRST, turn("u1 a1 u2", "a2", [1, 2, 10, 11, 3], [20], logprobs=[value])]))
    status, _, report = audit(path)
    (found,) = report["non_finite_logprobs"]
    assert (status, report["violations"], found["line"], found["sid"], found["turn"]) == (1, [], 2, "s", 2)
    status, text, _ = run("replay", path)
    assert status == 1 and f"{path}:2: non-finite-logprob" in text and "session 's', turn 2" in text


def test_a_masked_logprob_that_is_not_finite_is_a_finding_too():
    poisoned = sample([1, 2, 10, 11], [0, 1, 1]) | {"rollout_log_probs": [nan, -10 / 64, -11 / 64]}
    assert "sample 0: logprob 0 is nan" in audit([FIRST, export(poisoned)]).report["non_finite_logprobs"][0]["message"]


@pytest.mark.parametrize(("share", "status"), [("0.5", 0), ("0.49", 1), ("5", 2), ("nan", 2)])
def test_the_loss_budget(share, status):
    assert audit([FIRST, export(max_sample_tokens=3)], "--max-loss", share).status == status


@pytest.mark.parametrize("lines", [[], [{"op": "reset"}], [export(expect={"samples": []})], [turn("", "a1", [1], [2])]])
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
    report = audit([FIRST, REALIGNING, export()], "--what-if", "2,1").report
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
    lost = session([FIRST, REALIGNING], "--tokenizer", tmp_path)["turns"][0]
    assert lost["evidence"]["divergence"]["text"] == {"same": "w1 w2 w10", "was": "w11", "now": "<12>w3"}
    assert audit([FIRST], "--tokenizer", tmp_path / "absent.json").status == 2
