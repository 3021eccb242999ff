import json
import shlex
from xml.etree import ElementTree

import pytest

from tests.audit.support import DATA

DIVIDES = "tests.faults.catalogue:divides_reward"


def test_a_failure_explains_itself_and_replays(run_trajspec, tmp_path):
    name = "tests.faults.catalogue:never_realigns"
    result = run_trajspec("check", name, "--fail-fast", "--json", "report.json", "--junit", "junit.xml")
    assert result.returncode == 1
    for part in ("FAIL drift.short-reply-realigns", "rule: ", "specified tree:", "expected tokens", "^ position"):
        assert part in result.stdout
    assert len(result.stdout.splitlines()) < 40

    report = json.loads((tmp_path / "report.json").read_text())
    assert not report["ok"]
    assert [line["op"] for line in report["failures"][0]["trace"]].count("record_turn") == 2
    junit = ElementTree.parse(tmp_path / "junit.xml")
    assert [failure.get("message") for failure in junit.iter("failure")] == ["drift.short-reply-realigns"]

    _, *replay = shlex.split(result.stdout.partition("replay: ")[2].splitlines()[0])
    again = run_trajspec(*replay)
    assert again.returncode == 1
    assert "drift.short-reply-realigns" in again.stdout
    assert run_trajspec(*replay[:2]).returncode == 0
    assert run_trajspec(*replay[:2], "--impl", "reference").returncode == 0


def test_serving_an_adapter_gives_the_same_report(run_trajspec, tmp_path):
    assert run_trajspec("check", DIVIDES, "--fail-fast", "--json", "direct.json").returncode == 1
    assert (
        run_trajspec(
            "check", "--command", f"trajspec serve {DIVIDES}", "--fail-fast", "--json", "served.json"
        ).returncode
        == 1
    )
    assert (tmp_path / "direct.json").read_text() == (tmp_path / "served.json").read_text()


def test_strict_fails_on_a_known_deviation(run_trajspec):
    result = run_trajspec("check", "agentcore", "--strict", "--fail-fast")
    assert result.returncode == 1
    assert "FAIL cut-leaves-empty-sample" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["check"], "name an implementation"),
        (["check", "slim"], "reference, slime"),
        (["check", "nowhere:adapter"], "No module named 'nowhere'"),
        (["check", "math:pi"], "not an adapter"),
        (["check", "slime", "--source", "missing"], "no such folder"),
        (["check", "slime", "--source", "."], "no package named slime"),
        (["check", "--command", "no-such-program"], "cannot start no-such-program"),
        (["check", "reference", "--waivers", "missing.toml"], "missing.toml"),
        (["replay", "."], "holds no"),
        (["spec", "drift.clean"], "drift.clean-extends"),
    ],
)
def test_what_cannot_be_judged_exits_2_and_says_why(run_trajspec, arguments, cause):
    result = run_trajspec(*arguments)
    assert result.returncode == 2
    assert cause in result.stderr


def test_spec_prints_a_rule_with_its_examples_and_writes_them_as_traces(run_trajspec):
    shown = run_trajspec("spec", "rewrite.ambiguous-forks").stdout
    assert shown.count("\ncase ") > 1
    assert run_trajspec("spec", "--traces", "cases").returncode == 0
    assert run_trajspec("replay", "cases").returncode == 0


def test_help_does_not_load_the_suite(run_trajspec, as_a_user):
    as_a_user["env"]["PYTHONPROFILEIMPORTTIME"] = "1"
    imported = run_trajspec("--help").stderr
    assert "typer" in imported
    assert not any(heavy in imported for heavy in ("hypothesis", "msgspec", "aiohttp"))


@pytest.mark.parametrize("arguments", [("check", "reference"), ("audit", DATA / "sessions")], ids=["check", "audit"])
def test_a_sound_run_warns_of_nothing(run_trajspec, as_a_user, arguments):
    """A project may turn warnings into errors, and one from us would then be a false alarm."""
    as_a_user["env"]["PYTHONWARNINGS"] = "default"
    result = run_trajspec(*arguments)
    assert result.returncode == 0
    assert "Warning" not in result.stderr
