"""The Lean model and the Python reference give the same answers, and the same fate to every token."""

import json

import pytest

from tests.lean.answers import first_difference, lean_answers
from tests.lean.traces import edge_traces, recorded_traces, run_check, with_masks_and_channels

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def check(lean_executable, tmp_path_factory):
    return run_check(lean_executable, tmp_path_factory.mktemp("check"))


def _fates_seen(answers):
    fates = (fate for each in answers for answer in each for fate in json.loads(answer).get("fates", ()))
    return {name for fate in fates for name in ("trained", "masked", "rewrite", "realign", "cut") if fate[name]}


def test_the_executable_passes_the_strict_check(check):
    process, report, _ = check
    assert process.returncode == 0, process.stdout + process.stderr
    assert (report["ok"], report["level"], report["stopped_early"]) == (True, "exact", False)
    assert [report[name] for name in ("failures", "known_deviations", "waived", "not_judged")] == [[]] * 4
    # No rule hangs on these two, which look into the source and the memory of a Python implementation.
    assert report["unsupported"] == [{"capability": name, "rules": []} for name in ("literals", "side_effects")]


def test_all_that_the_check_played_has_the_same_answers_and_fates(check, lean_executable):
    _, report, traces = check
    assert sum(map(len, traces)) >= report["operations"] > 10_000
    answers = lean_answers(lean_executable, traces)
    assert _fates_seen(answers) == {"trained", "masked", "rewrite", "realign", "cut"}
    assert (difference := first_difference(traces, answers)) is None, difference


@pytest.mark.parametrize("varied", [list, with_masks_and_channels], ids=["as recorded", "with masks and channels"])
def test_the_recorded_traces_have_the_same_answers_and_fates(lean_executable, varied):
    traces = varied(recorded_traces())
    answers = lean_answers(lean_executable, traces)
    assert _fates_seen(answers) == {"trained", "masked", "rewrite", "realign", "cut"}
    assert (difference := first_difference(traces, answers)) is None, difference


def test_the_edges_of_pythons_values_have_the_same_answers_and_fates(lean_executable):
    traces = edge_traces()
    answers = lean_answers(lean_executable, traces)
    assert _fates_seen(answers) == {"trained", "cut"}
    assert (difference := first_difference(traces, answers)) is None, difference
