import json
import re
from importlib.metadata import PackageNotFoundError

import pytest

from tests.tools.comparison.environments import ENVIRONMENTS
from tests.tools.comparison.page import PAGE, SAVED, drawn, saved_reports
from tests.tools.comparison.rebuild import CONFIRMATIONS, FROM_GIT, NotMeasured, verify
from tests.tools.comparison.rows import ROWS
from trajspec_conformance.adapters import packages
from trajspec_conformance.adapters.registry import load_adapter
from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.manager.laws import LAWS
from trajspec_conformance.trace.reader import read_trace


def test_the_tables_are_those_of_the_saved_reports():
    text = PAGE.read_text()
    assert drawn(text, saved_reports()) == text
    assert drawn(text, dict([*saved_reports().items()][1:])) != text


def test_every_environment_has_a_report_of_its_version():
    from_pypi = {label: one for label, one in saved_reports().items() if label not in FROM_GIT}
    measured = {label: f"{one['name']}-{one['version']}" for label, one in from_pypi.items()}
    assert measured == {label: row.environment for label, row in ROWS.items() if label not in FROM_GIT}
    assert {*measured.values()} == {environment.label for environment in ENVIRONMENTS}


def test_every_saved_report_is_a_row():
    assert {path.stem for path in SAVED.glob("*.json")} == ROWS.keys()


@pytest.mark.parametrize("row", ROWS.values(), ids=ROWS)
def test_a_row_explains_just_what_was_broken_and_what_was_not_judged(row):
    report = saved_reports()[row.label]
    assert row.violations.keys() == {found["rule"] for found in report["failures"]}
    assert {one.verdict for one in row.violations.values()} <= {"broken", "deliberate", "documented limit", "rounded"}
    assert row.not_judged.keys() == {*LAWS} - report["exercised"].keys()
    assert not row.holds.keys() & {*row.violations, *row.not_judged}


def test_a_law_that_a_known_deviation_breaks_does_not_simply_hold():
    laws = drawn("<!-- laws -->\n", {"slime": saved_reports()["slime"]}).splitlines()
    cells = dict(zip(laws[1].split(" | "), laws[-1].split(" | "), strict=True))
    limited = {law for law, cell in cells.items() if cell == "holds, but for a known deviation"}
    assert limited == {"`shape`", "`complete`"}


def test_every_link_leads_to_a_file_and_every_trace_is_linked():
    targets = {(PAGE.parent / link).resolve() for link in re.findall(r"]\((?!#|https:)(.*?)\)", PAGE.read_text())}
    assert all(target.exists() for target in targets)
    assert {*SAVED.glob("*.jsonl"), *CONFIRMATIONS.glob("*.py")} <= targets


def test_every_trace_reads_and_ends_with_an_export():
    for path in SAVED.glob("*.jsonl"):
        *_, (_, last) = read_trace(path, pytest.fail)
        assert last.op == "get_trajectory"


def test_the_violations_are_just_those_confirmed_without_trajspec():
    reported = {f"{one['name']}--{found['rule']}" for one in saved_reports().values() for found in one["failures"]}
    assert reported == {script.stem for script in CONFIRMATIONS.glob("*.py")}
    assert not any(re.search("import.*trajspec|from trajspec", one.read_text()) for one in CONFIRMATIONS.glob("*.py"))


@pytest.mark.parametrize("change", [{"failures": []}, {"exercised": {}}, {"version": "0.0"}])
def test_verifying_notices_another_result_but_not_a_larger_suite(change):
    saved = json.loads((SAVED / "nemo-gym-0.7.0.json").read_text())
    verify("nemo-gym-0.7.0", {"nemo-gym-0.7.0.json": json.dumps(saved | {"cases": saved["cases"] + 1})})
    with pytest.raises(NotMeasured):
        verify("nemo-gym-0.7.0", {"nemo-gym-0.7.0.json": json.dumps(saved | change)})


@pytest.mark.parametrize("installed", [None, "0.0.1"])
@pytest.mark.parametrize("environment", {one.adapter: one for one in ENVIRONMENTS}.values(), ids=lambda one: one.label)
def test_a_missing_package_or_an_untested_version_says_what_to_install(environment, installed, monkeypatch):
    def version(name):
        if installed is None:
            raise PackageNotFoundError(name)
        return installed

    monkeypatch.setattr(packages, "version", version)
    with pytest.raises(CannotJudge, match=re.escape(f"pip install {environment.package.split()[0]}")):
        load_adapter(environment.adapter)
