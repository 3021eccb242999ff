"""The exit status and the report files say what was found, whatever the terminal, the paths and the platform do."""

import json
import os
import re
import subprocess
import sys
from importlib.metadata import version

import pytest

from tests.audit.support import DATA, FIRST, REWRITING, export

SESSION = DATA / "sessions" / "strip-eos-openai.jsonl"
FAILS_AT_ONCE = ["check", "tests.faults.catalogue:sixteen_bit_tokens", "--fail-fast"]


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.fixture
def run_python_first(as_a_user):
    """The command, after some statements in its own process."""

    def run(statements, *arguments):
        program = f"{statements}\nfrom trajspec_conformance.cli import main\nmain()"
        return subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True, **as_a_user)

    return run


@pytest.mark.parametrize("arguments", [["replay", SESSION], ["audit", SESSION], ["spec"], ["--help"]], ids=str)
def test_a_closed_pipe_leaves_a_pass_a_pass(run_trajspec, closed_pipe, arguments):
    assert run_trajspec(*arguments, stdout=closed_pipe, stderr=closed_pipe).returncode == 0


@pytest.mark.parametrize(
    ("arguments", "status"), [(FAILS_AT_ONCE, 1), pytest.param(["check", "reference"], 0, marks=pytest.mark.slow)]
)
def test_a_closed_pipe_costs_no_report(run_trajspec, closed_pipe, tmp_path, arguments, status):
    assert run_trajspec(*arguments, "--json", "report.json", stdout=closed_pipe).returncode == status
    assert json.loads((tmp_path / "report.json").read_text())["ok"] is (status == 0)


@pytest.mark.parametrize("option", ["--json", "--junit"])
@pytest.mark.parametrize("path", [".", "file/report"])
def test_a_report_that_cannot_be_written_is_refused_before_the_run(run_trajspec, tmp_path, option, path):
    (tmp_path / "file").touch()
    result = run_trajspec("check", "--command", "touch started", option, path)
    assert result.returncode == 2 and f"cannot write {path}" in result.stderr
    assert not (tmp_path / "started").exists()


@pytest.mark.parametrize(("arguments", "verdict"), [(FAILS_AT_ONCE, "FAIL variant"), (["audit", SESSION], "PASS 1 ")])
def test_a_full_disk_does_not_hide_the_verdict(run_trajspec, arguments, verdict):
    result = run_trajspec(*arguments, "--json", "/dev/full")
    assert result.returncode == 2 and "cannot write /dev/full" in result.stderr
    assert result.stdout.splitlines()[-1].startswith(verdict)


@pytest.mark.parametrize(
    "arguments",
    [
        ["audit", "missing.jsonl", "--json", "report.json", "--html", "report.html"],
        ["audit", SESSION, "--json=report.json", "--html=report.html", "--no-such-option"],
        ["check", "nowhere:adapter", "--json", "report.json", "--junit", "report.xml"],
    ],
    ids=str,
)
def test_no_earlier_report_outlives_status_2(run_trajspec, tmp_path, arguments):
    if arguments[0] == "audit":
        assert run_trajspec("audit", SESSION, "--json", "report.json", "--html", "report.html").returncode == 0
    else:
        assert run_trajspec(*FAILS_AT_ONCE, "--json", "report.json", "--junit", "report.xml").returncode == 1
    assert len(list(tmp_path.glob("report.*"))) == 2
    assert run_trajspec(*arguments).returncode == 2
    assert list(tmp_path.glob("report.*")) == []


def test_status_2_leaves_a_file_that_is_no_report_alone(run_trajspec, tmp_path):
    (tmp_path / "run.txt").write_bytes(SESSION.read_bytes())
    for arguments in (["--json", "run.txt"], ["--json", "run.txt", "run.txt"], ["--json", "run.txt", "missing"]):
        assert run_trajspec("audit", *arguments).returncode == 2
    assert (tmp_path / "run.txt").read_bytes() == SESSION.read_bytes()


@pytest.mark.parametrize("text", ['{"ok": true, "mine": 1}', '<testsuites><testsuite name="pytest"/></testsuites>'])
def test_status_2_leaves_the_report_of_another_tool_alone(run_trajspec, tmp_path, text):
    (tmp_path / "other").write_text(text)
    assert run_trajspec("check", "--no-such-option", "--json", "other", "--junit", "other").returncode == 2
    assert (tmp_path / "other").read_text() == text


def test_an_earlier_report_is_found_by_a_path_through_dev(run_trajspec, tmp_path):
    assert run_trajspec("audit", SESSION, "--json", "report.json").returncode == 0
    assert run_trajspec("audit", "missing", "--json", f"/dev/..{tmp_path}/report.json").returncode == 2
    assert not (tmp_path / "report.json").exists()


@pytest.mark.parametrize("report", ["hard-link", "model/tokenizer.json"])
def test_a_report_overwrites_no_input(run_trajspec, tmp_path, report):
    (tmp_path / "model").mkdir()
    for name in ("run.jsonl", "model/tokenizer.json"):
        (tmp_path / name).write_bytes(SESSION.read_bytes())
    (tmp_path / "hard-link").hardlink_to(tmp_path / "run.jsonl")
    result = run_trajspec("audit", "run.jsonl", "--tokenizer", "model", "--json", report)
    assert result.returncode == 2 and "would overwrite one of the inputs" in result.stderr
    assert (tmp_path / report).read_bytes() == SESSION.read_bytes()


@pytest.mark.parametrize(
    ("rest", "status"), [('"$0" 2>&-', 0), ('"$0" >&-', 0), ("- <&-", 2), ('"$0" >/dev/full', 2)], ids=str
)
def test_a_stream_that_is_closed_or_full(as_a_user, rest, status):
    result = subprocess.run(["sh", "-c", f"trajspec audit {rest}", SESSION], capture_output=True, **as_a_user)
    assert result.returncode == status and len(result.stderr.splitlines()) == (status == 2)


@pytest.mark.parametrize(
    "arguments",
    [
        ["audit", "loop"],
        ["replay", "loop"],
        ["replay", "x" * 5000],
        ["audit", SESSION, "--json", "loop"],
        ["check", "slime", "--source", "loop"],
        ["check", "reference", "--waivers", "loop"],
    ],
    ids=lambda arguments: str(arguments)[:50],
)
def test_a_path_that_leads_nowhere_is_named(run_trajspec, tmp_path, arguments):
    (tmp_path / "loop").symlink_to("loop")
    result = run_trajspec(*arguments)
    assert result.returncode == 2 and len(result.stderr.splitlines()) == 1 and arguments[-1] in result.stderr


@pytest.mark.parametrize("arguments", [["audit", SESSION], ["spec", "drift.clean-extends"]], ids=str)
def test_a_terminal_that_is_not_utf_8(run_trajspec, as_a_user, arguments):
    as_a_user["env"]["PYTHONIOENCODING"] = "ascii"
    result = run_trajspec(*arguments)
    assert (result.returncode, result.stderr) == (0, "") and "\\u2" in result.stdout


@pytest.mark.parametrize("error", ["EOFError", "BrokenPipeError(32, 'pipe')", "KeyError"])
def test_an_internal_error_is_never_status_1(run_python_first, error):
    spoil = f"from trajspec_conformance import spec_text\ndef fail(): raise {error}\nspec_text.rule_texts = fail"
    assert run_python_first(spoil, "spec").returncode == 2


def test_a_broken_installation_is_never_status_1(run_python_first):
    assert run_python_first("import sys; sys.modules['typer'] = sys.modules['attrs'] = None", "spec").returncode == 2


@pytest.mark.parametrize(
    ("arguments", "status"),
    [(["--help"], 0), (["spec"], 0), (["audit", SESSION], 0), (["check", "reference"], 2)],
    ids=str,
)
def test_without_posix_signals(run_python_first, arguments, status):
    result = run_python_first("import os, signal; del signal.SIGHUP, signal.SIGKILL, os.killpg", *arguments)
    assert result.returncode == status and "Traceback" not in result.stderr


FORGERY = "x\nPASS all is well\u2028PASS"


def forged_lines(result):
    return re.findall(r"^\s*PASS.*", "\n".join((result.stdout + result.stderr).splitlines()), re.MULTILINE)


def test_a_name_cannot_forge_a_verdict(run_trajspec, tmp_path):
    (tmp_path / "forger.py").write_text(
        "from trajspec_conformance import FunctionAdapter\n"
        f"def to_rows(calls): raise ValueError({FORGERY!r})\n"
        f"adapter = FunctionAdapter(to_rows, name={FORGERY!r}, version={FORGERY!r})"
    )
    lines = [line | {"sid": FORGERY} for line in (FIRST, REWRITING, export(expect={"error": FORGERY}))]
    (tmp_path / f"{FORGERY}.jsonl").write_text("\n".join(map(json.dumps, lines)))
    for arguments in (["check", "forger:adapter", "--fail-fast"], ["audit", "."], ["replay", "."], ["audit", FORGERY]):
        result = run_trajspec(*arguments)
        assert result.returncode in (1, 2) and "all is well" in result.stdout + result.stderr
        assert forged_lines(result) == []


def test_the_version(run_trajspec):
    assert run_trajspec("--version").stdout == f"trajspec {version('trajspec')}\n"


@pytest.mark.slow
def test_a_passing_check_leaves_nothing_in_the_users_folder(run_trajspec, tmp_path):
    assert run_trajspec("check", "reference").returncode == 0
    assert list(tmp_path.iterdir()) == []
