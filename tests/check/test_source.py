"""Loading a checkout. The fork here is made up: slime's layout and imports, around the reference."""

import json

import pytest

TRAJECTORY = """
from types import SimpleNamespace

import torch.distributed
from trajspec_conformance.adapters.reference import ReferenceManager

WEIGHTS: list[int] | torch.Tensor | None = None
TurnRecord, Sample = dict, SimpleNamespace
print("importing")


class TrajectoryManager(ReferenceManager):
    def get_trajectory(self, sid, *, base_sample, **request):
        rows = super().get_trajectory(sid, base_sample=vars(base_sample), **request)
        EDIT
        return [Sample(**row) for row in rows]
"""


@pytest.fixture
def check_fork(run_trajspec, tmp_path):
    def check(edit, *options):
        package = tmp_path / "checkout" / "myfork" / "agent"
        package.mkdir(parents=True, exist_ok=True)
        (package / "trajectory.py").write_text(TRAJECTORY.replace("EDIT", edit))
        return run_trajspec("check", "slime", "--source", "checkout", "--fail-fast", "--json", "report.json", *options)

    return check


@pytest.mark.parametrize("module", ["myfork", "myfork.agent.trajectory"])
def test_a_renamed_fork_loads_without_torch_and_is_left_untouched(check_fork, tmp_path, module):
    result = check_fork("base_sample.rollout_id = rows and rows[0]['rollout_id']", "--module", module)
    report = json.loads((tmp_path / "report.json").read_text())
    assert result.returncode == 1
    assert report["failures"][0]["message"] == "the caller's base_sample was modified"
    assert report["implementation"]["notes"] == ["torch is not installed; an empty module stood in for it"]
    assert [path.name for path in (tmp_path / "checkout").rglob("*.*")] == ["trajectory.py"]


def test_a_fork_that_really_uses_torch_cannot_be_judged_without_it(check_fork):
    result = check_fork("torch.zeros(1)", "--module", "myfork")
    assert result.returncode == 2
    assert "calls torch.zeros; install torch" in result.stderr


def test_an_installed_copy_never_passes_for_the_checkout(run_trajspec):
    result = run_trajspec("check", "agentcore", "--source", ".")
    assert result.returncode == 2
    assert "would be imported from" in result.stderr


def test_a_second_copy_of_a_module_is_refused_in_one_process(run_pytest, tmp_path):
    for folder in ("one", "other"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "mine.py").write_text("def to_rows(calls): return []")
    twice = "'mine:to_rows', source='one', in_process=True) and conformance_tests('mine:to_rows', source='other'"
    assert "mine is not in" in run_pytest(f"{twice}, in_process=True").stdout
