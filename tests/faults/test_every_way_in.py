"""The command, a program on stdio and pytest find the same causes.

Literals are left out, since those of the catalogue are the literals of all its faults.
"""

import json
import re
from xml.etree import ElementTree

import pytest

from tests.faults.catalogue import FAULTS, FOUND_LATE

pytestmark = pytest.mark.slow


def shown_by_pytest(folder):
    """The rule and the kind of each failure that is shown in full, and the reason for each skip."""
    report = ElementTree.parse(folder / "pytest.xml")
    screens = "\n".join(failure.text for failure in report.iter("failure"))
    return re.findall(r"^(\S+) \((\w+)\)$", screens, re.MULTILINE), [
        one.get("message") for one in report.iter("skipped")
    ]


@pytest.fixture
def check(run_trajspec, tmp_path):
    def causes(*arguments):
        assert run_trajspec("check", *arguments, "--without", "literals", "--json", "report.json").returncode == 1
        return json.loads((tmp_path / "report.json").read_text())["failures"]

    return causes


def rules_and_kinds(failures):
    return [(failure["rule"], failure["kind"]) for failure in failures]


# To shrink a late fault takes seconds, so only three of them go by every way in.
BY_THE_COMMAND_ALONE = FOUND_LATE - {"sixteen_bit_tokens", "latest_threshold_for_all", "drops_null_fields"}


@pytest.mark.parametrize("fault", sorted(BY_THE_COMMAND_ALONE))
def test_a_late_fault_is_blamed_on_its_rule(check, fault):
    failures = check(f"tests.faults.catalogue:{fault}", "--fail-fast")
    assert [failure["rule"] for failure in failures] == [FAULTS[fault][0]]


@pytest.mark.parametrize("fault", [name for name in FAULTS if name not in BY_THE_COMMAND_ALONE])
def test_the_first_cause_is_the_same(check, run_pytest, tmp_path, fault):
    name, (rule, _) = f"tests.faults.catalogue:{fault}", FAULTS[fault]
    direct = check(name, "--fail-fast")
    assert [failure["rule"] for failure in direct] == [rule]
    assert check("--command", f"trajspec serve {name}", "--fail-fast") == direct
    assert run_pytest(f"{name!r}, without='literals'", "-x").returncode == 1
    # The test of one case shows all of that case's causes, where --fail-fast stops at the first.
    assert shown_by_pytest(tmp_path)[0][:1] == rules_and_kinds(direct)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("tests.faults.catalogue:never_merges", []),
        ("tests.faults.catalogue:callers_flags_win", []),
        ("tests.faults.late:two_policies", []),
        ("tests.faults.late:two_policies", ["-n", "2"]),
        ("tests.faults.late:wrong_only_in_the_profile", []),
        ("tests.lifecycle.catalogue:does_not_wait", []),
    ],
    ids=str,
)
def test_a_whole_run_has_the_same_causes_and_each_fails_once(check, run_pytest, tmp_path, name, options):
    direct = check(name, "--junit", "junit.xml")
    assert check("--command", f"trajspec serve {name}") == direct
    result = run_pytest(f"{name!r}, without='literals'", *options)
    shown, skips = shown_by_pytest(tmp_path)
    assert result.returncode == 1 and sorted(shown) == sorted(rules_and_kinds(direct))
    assert len(result.stdout.splitlines()) < 40 + 45 * len(direct)
    assert any(reason.startswith("same cause as ") for reason in skips)
    in_junit = [one.get("message") for one in ElementTree.parse(tmp_path / "junit.xml").iter("failure")]
    assert ", ".join(in_junit) == ", ".join(failure["rule"] for failure in direct)


def test_a_rule_that_is_never_reached_fails_under_pytest_too(run_pytest, tmp_path):
    (tmp_path / "conftest.py").write_text(
        "from trajspec_conformance.manager.suite import ManagerSuite\n"
        "every = ManagerSuite.cases\n"
        "ManagerSuite.cases = lambda suite: [case for case in every(suite) if case.name == 'single-turn']"
    )
    assert run_pytest("'reference'").returncode == 1
    shown, _ = shown_by_pytest(tmp_path)
    assert ("cut.truncates", "unreached") in shown and ("export.layout", "unreached") not in shown


def test_a_skip_inside_the_implementation_is_a_crash(run_pytest, tmp_path):
    assert run_pytest("'tests.check.misbehaving:skips', in_process=True", "-x").returncode == 1
    assert [kind for _, kind in shown_by_pytest(tmp_path)[0]] == ["crash"]


def test_a_fixture_that_changes_the_folder_changes_nothing(run_pytest, tmp_path):
    (tmp_path / "mine.py").write_text("from tests.faults.harmless import row_per_call")
    (tmp_path / "conftest.py").write_text(
        "import pytest\n"
        "@pytest.fixture(autouse=True)\n"
        "def elsewhere(tmp_path, monkeypatch): monkeypatch.chdir(tmp_path)"
    )
    assert run_pytest("'mine:row_per_call'", "-k", "single-turn").returncode == 0


def test_a_case_that_is_selected_alone_shows_its_cause_in_full(run_pytest, tmp_path):
    assert run_pytest("'tests.faults.catalogue:divides_reward'", "-k", "every-cut").returncode == 1
    assert shown_by_pytest(tmp_path) == ([("export.whole-reward", "mismatch")], [])


def test_a_run_that_breaks_off_never_passes_under_pytest(run_pytest, tmp_path):
    result = run_pytest("'tests.faults.late:cannot_go_on'")
    assert result.returncode == 1 and "cannot judge: out of licences" in result.stdout
    assert shown_by_pytest(tmp_path)[1][-1].startswith("not run: the check broke off")
