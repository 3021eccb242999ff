"""Every claim holds on every path of one step from an arbitrary valid state. `spec/07-laws.md` has these bounds."""

import pytest

from tests.laws.claims import FALSE_ON_EXPORT, FALSE_ON_RECORD, ON_EXPORT, ON_RECORD

pytestmark = pytest.mark.slow
symbolic = pytest.importorskip("tests.laws.symbolic", reason="needs crosshair-tool, of the dev extra")
RecordStep, ExportStep = symbolic.RecordStep, symbolic.ExportStep

STEPS = {
    "record-any-reply": RecordStep(nodes=range(3), history=[1, 2, 3], replies=["assistant", "user", None]),
    "record-three-nodes": RecordStep(nodes=[3], history=[1, 2, 3], replies=["assistant"]),
    "export-two-nodes": ExportStep(nodes=range(3), prompts=[range(2), range(4)], outputs=range(3)),
    "export-three-nodes": ExportStep(nodes=[3], prompts=[[1], [1, 2], [1, 2, 3]], outputs=[1]),
    "export-after-a-merge": ExportStep(nodes=[1, 2], prompts=[[1], [1], [1, 2]], outputs=[0, 1], merged=True),
}


@pytest.mark.parametrize("name", STEPS)
def test_every_claim_holds_on_every_path(name):
    verdict = symbolic.explore(STEPS[name], ON_RECORD if name.startswith("record") else ON_EXPORT)
    print(f"{name}: {verdict.paths} paths")
    assert verdict.broken == []
    assert verdict.exhausted


@pytest.mark.parametrize("name", STEPS)
def test_a_false_claim_is_refuted(name):
    claims = FALSE_ON_RECORD if name.startswith("record") else FALSE_ON_EXPORT
    assert symbolic.explore(STEPS[name], claims).broken == [claims[0][0]]


def test_a_search_that_runs_out_of_time_confirms_nothing():
    verdict = symbolic.explore(STEPS["export-two-nodes"], ON_EXPORT, seconds=0.5)
    assert (verdict.broken, verdict.exhausted) == ([], False)


def test_a_claim_that_fails_for_one_id_in_all_is_refuted():
    """So the ids really are symbolic, and nothing has settled on a value for them."""
    claim = "no token is 987654321", lambda step: all(987654321 not in one.tokens for one in step.export.samples)
    assert symbolic.explore(STEPS["export-two-nodes"], [claim]).broken == [claim[0]]
