"""The reference against what slime really answered."""

import json

import pytest

from tests.audit.support import FIRST, export
from tests.conftest import ROOT

DATA = ROOT / "tests" / "data"


def test_the_reference_gives_slimes_answers(run_trajspec):
    result = run_trajspec("replay", *DATA.glob("random.jsonl*"), DATA / "sessions")
    assert result.returncode == 0, result.stdout


def test_the_cut_deviation_is_named_and_nothing_else(run_trajspec):
    result = run_trajspec("replay", *DATA.glob("cut-deviation.jsonl*"))
    assert result.returncode == 1
    assert result.stdout.splitlines()[-1].endswith("1 file; cut-leaves-empty-sample: 14")


def test_an_implementation_is_held_to_what_the_trace_expects(run_trajspec):
    assert run_trajspec("replay", DATA / "sessions", "--impl", "reference").returncode == 0
    result = run_trajspec("replay", DATA / "sessions", "--impl", "tests.faults.catalogue:never_merges")
    assert result.returncode == 1
    assert "strip-eos-openai" in result.stdout


def test_a_trace_that_the_implementation_cannot_take_is_not_a_pass(run_trajspec):
    result = run_trajspec("replay", DATA / "sessions", "--impl", "agentcore")
    assert result.returncode == 2
    assert "skipped" in result.stderr


@pytest.mark.parametrize(("expect", "status"), [({}, 2), ({"expect": {}}, 2), ({"expect": {"samples": []}}, 1)])
def test_only_what_is_claimed_is_checked(run_trajspec, expect, status):
    lines = [FIRST, export(**expect)]
    assert run_trajspec("replay", "-", input="\n".join(map(json.dumps, lines))).returncode == status
