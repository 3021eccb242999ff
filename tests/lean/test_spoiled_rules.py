"""Spoiling one rule of the Lean model breaks a proof, or the tie."""

import re
import shutil
import tomllib
from pathlib import Path

import pytest

from tests.lean.answers import first_difference, lean_answers
from tests.lean.project import PROJECT, built_executable, lake_build
from tests.lean.traces import recorded_traces
from trajspec import Rule

EDITS = tomllib.loads(Path(__file__).with_name("spoiled_rules.toml").read_text("utf-8"))
BY_A_PROOF = [rule for rule, edit in EDITS.items() if "proofs" in edit]
BY_THE_TIE = [rule for rule in EDITS if rule not in BY_A_PROOF]


def _source(project, module):
    return project / "Trajspec" / f"{module.replace('.', '/')}.lean"


@pytest.fixture
def project(lean_executable, tmp_path):
    """A copy with what has been built, so that only what depends on an edit is built again."""
    return shutil.copytree(PROJECT, tmp_path / "lean")


@pytest.fixture(scope="module")
def traces(lean_executable):
    """The part of the tie that needs no run of the check."""
    recorded = recorded_traces()
    assert first_difference(recorded, lean_answers(lean_executable, recorded)) is None
    return recorded


def _spoil(project, edit):
    source = _source(project, edit["module"])
    text = source.read_text("utf-8")
    assert text.count(edit["old"]) == 1
    source.write_text(text.replace(edit["old"], edit["new"]), "utf-8")


def _assert_builds(project, module):
    build = lake_build(f"Trajspec.{module}", project=project)
    assert build.returncode == 0, build.stdout


@pytest.mark.parametrize("rule", EDITS)
def test_an_edit_names_a_rule_and_applies_in_one_place(rule):
    """Needs no Lean, so an edit that the model has left behind shows in the quick tests."""
    assert rule in set(Rule)
    assert _source(PROJECT, EDITS[rule]["module"]).read_text("utf-8").count(EDITS[rule]["old"]) == 1


@pytest.mark.slow
@pytest.mark.parametrize("rule", BY_A_PROOF)
def test_a_proof_fails(project, rule):
    edit = EDITS[rule]
    _assert_builds(project, edit["proofs"])
    _spoil(project, edit)
    _assert_builds(project, edit["module"])
    output = lake_build(f"Trajspec.{edit['proofs']}", project=project).stdout
    failed = set(re.findall(r"^error: Trajspec/(\w+)\S*\.lean:", output, re.MULTILINE))
    assert failed, output
    assert failed <= {"Lemmas", "Theorems"}, output


@pytest.mark.slow
@pytest.mark.parametrize("rule", BY_THE_TIE)
def test_the_tie_fails(project, traces, rule):
    _spoil(project, EDITS[rule])
    assert first_difference(traces, lean_answers(built_executable(project), traces)) is not None
