"""A crash, a hang or a broken harness gives a clear verdict, and leaves nothing running."""

import json
import shlex
import signal
import subprocess
import sys
import time

import psutil
import pytest

from tests.conftest import ROOT, TRAJSPEC
from tests.support import check
from trajspec_conformance.wire import process
from trajspec_conformance.wiring import Target

HELLO = json.dumps({"version": 1, "capabilities": {"name": "made-up", "level": "laws", "supports": []}})


def first_failure(run_trajspec, tmp_path, name, *options):
    result = run_trajspec("check", f"tests.check.misbehaving:{name}", "--fail-fast", "--json", "report.json", *options)
    assert result.returncode == 1, result.stderr
    return json.loads((tmp_path / "report.json").read_text())["failures"][0], result.stdout


def survivors(pids):
    children = [psutil.Process(pid) for pid in map(int, pids.read_text().split()) if psutil.pid_exists(pid)]
    return [child for child in psutil.wait_procs(children, timeout=0.2)[1] if child.status() != psutil.STATUS_ZOMBIE]


def test_a_hang_is_a_finding_and_no_child_outlives_the_run(run_trajspec, tmp_path):
    failure, _ = first_failure(run_trajspec, tmp_path, "hangs", "--time-limit", "2")
    assert (failure["kind"], failure["message"]) == ("hang", "no answer within 2 s")
    assert failure["trace"][-1]["max_sample_tokens"] > 0
    assert survivors(tmp_path / "pids") == []


def test_a_terminated_run_ends_its_children(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    command = [*TRAJSPEC, "check", "tests.check.misbehaving:hangs"]
    pids = tmp_path / "pids"
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL) as run:
        while run.poll() is None and not (pids.exists() and pids.read_text()):
            time.sleep(0.05)
        run.terminate()
    assert run.returncode == 128 + signal.SIGTERM
    assert survivors(pids) == []


def test_a_dead_process_is_a_finding_with_its_last_words_as_text(run_trajspec, tmp_path):
    failure, shown = first_failure(run_trajspec, tmp_path, "dies")
    assert failure["kind"] == "crash"
    assert "status 3" in failure["message"]
    assert r"\x1b[2Jlast words" in shown
    assert "\x1b" not in shown


def test_an_exception_is_blamed_on_the_rule_that_provokes_it(run_trajspec, tmp_path):
    failure, _ = first_failure(run_trajspec, tmp_path, "raises")
    assert (failure["rule"].split(".")[0], failure["kind"]) == ("cut", "crash")
    assert "ZeroDivisionError: division by zero (misbehaving.py:" in failure["message"]


def test_eating_memory_is_a_finding(monkeypatch):
    monkeypatch.setattr(process, "MAX_MEMORY_BYTES", 2**28)
    (failure,) = check(Target("tests.check.misbehaving:eats_memory").start(), fail_fast=True).failures
    assert "memory" in failure.finding.message


def test_state_that_outlives_a_manager_is_blamed_on_isolation(run_trajspec, tmp_path):
    failure, _ = first_failure(run_trajspec, tmp_path, "remembers_other_managers")
    assert failure["rule"] == "isolated"


@pytest.mark.parametrize(
    ("program", "shown"),
    [
        ("print('Loading...')", "received: Loading..."),
        ("raise SystemExit('no licence')", "no licence"),
        ("print('{\"version\": 3}')", "version: expected 1, got 3"),
        ("""print('{"version": 1, "capabilities": {"name": "x", "supports": ["tres"]}}')""", "tres"),
        ("import time; time.sleep(60)", "no answer within"),
        (
            f"print({HELLO!r}); print('{{}}\\n{{}}\\n{{\"rows\": []}}', flush=True); [*open(0)]",
            'received: {"rows": []}',
        ),
    ],
)
def test_a_broken_harness_is_not_a_finding(run_trajspec, program, shown):
    command = shlex.join([sys.executable, "-S", "-c", program])
    result = run_trajspec("check", "--command", command, "--time-limit", "0.2" if "sleep" in program else "10")
    assert result.returncode == 2
    assert shown in result.stderr


@pytest.mark.slow
def test_a_pause_of_the_checker_is_no_hang(as_a_user, tmp_path):
    command = [*TRAJSPEC, "check", "tests.check.misbehaving:pauses_once", "--time-limit", "5", "--json", "report.json"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **as_a_user) as run:
        while run.poll() is None and not (tmp_path / "stalled").exists():
            time.sleep(0.01)
        run.send_signal(signal.SIGSTOP)
        time.sleep(6)
        run.send_signal(signal.SIGCONT)
    assert run.returncode == 0
    assert json.loads((tmp_path / "report.json").read_text())["notes"] == []


@pytest.mark.slow
def test_a_hang_that_never_comes_back_is_a_note(run_trajspec):
    result = run_trajspec("check", "tests.check.misbehaving:stalls_once", "--time-limit", "5")
    assert result.returncode == 0 and "NOTE the run was started again after a hang" in result.stdout


@pytest.mark.slow
def test_a_hang_that_needs_a_long_run_is_still_a_finding(run_trajspec, tmp_path):
    failure, _ = first_failure(run_trajspec, tmp_path, "hangs_when_worn", "--time-limit", "2")
    assert (failure["rule"], failure["kind"]) == ("isolated", "hang")


@pytest.mark.slow
def test_a_hang_that_never_comes_back_costs_no_earlier_finding(run_trajspec):
    result = run_trajspec("check", "tests.check.misbehaving:fails_then_stalls", "--time-limit", "3")
    assert result.returncode == 1 and "FAIL export.status-completed" in result.stdout
    assert "(hang)" not in result.stdout and "a hang that did not recur" in result.stdout


@pytest.mark.slow
@pytest.mark.parametrize("name", ["takes_two_seconds", "needs_an_output", "remembers_other_managers"])
def test_the_printed_replay_fails_until_the_fault_is_fixed(run_trajspec, name):
    faulty = f"tests.check.misbehaving:{name}"
    shown = run_trajspec("check", faulty, "--fail-fast", "--time-limit", "1").stdout
    replay = shlex.split(shown.partition("replay: trajspec ")[2].splitlines()[0])
    assert run_trajspec(*replay).returncode == 1
    assert run_trajspec(*["reference" if word == faulty else word for word in replay]).returncode == 0
