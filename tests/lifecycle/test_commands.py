"""A gateway through the real commands, and the real gateways."""

import json
import shlex
import shutil
import sys
import threading

import psutil
import pytest

from tests.lifecycle.sound_gateway import Adapter
from trajspec_conformance.adapters.registry import load_adapter
from trajspec_conformance.check.run import Checker
from trajspec_conformance.lifecycle.cases import golden_schedules
from trajspec_conformance.lifecycle.deviations import DEVIATIONS
from trajspec_conformance.lifecycle.notation import move
from trajspec_conformance.render.files import as_json_lines
from trajspec_conformance.testing import conformance_tests
from trajspec_conformance.trace.codec import Malformed, validate
from trajspec_conformance.wire.implementation import InProcess, start

SOUND, FAULTY = "tests.lifecycle.sound_gateway:Adapter", "tests.lifecycle.catalogue:does_not_wait"
CASES = {case.name: case for case in golden_schedules()}

test_agentcores_gateway = pytest.mark.slow(conformance_tests(load_adapter("agentcore-openai")))


def report_of(run_trajspec, tmp_path, *arguments):
    result = run_trajspec("check", *arguments, "--json", "report.json")
    return result.returncode, json.loads((tmp_path / "report.json").read_text())


def test_a_race_is_reported_shrunk_and_replays_from_its_trace(run_trajspec, tmp_path):
    served = shlex.join([sys.executable, "-m", "trajspec_conformance", "serve", FAULTY])
    checked = run_trajspec("check", "--command", served, "--fail-fast")
    assert checked.returncode == 1 and "FAIL close.waits" in checked.stdout and "request a u:" in checked.stdout
    (trace,) = (tmp_path / ".trajspec").glob("close.waits-*.jsonl")
    again = run_trajspec("replay", trace, "--impl", FAULTY)
    assert again.returncode == 1 and "close.waits" in again.stdout
    assert run_trajspec("replay", trace).returncode == 0


@pytest.mark.parametrize(
    ("lines", "arguments", "status", "said"),
    [
        (["reset", "request a u:hi", "generate a ok"], ["audit"], 2, "belongs to the request lifecycle"),
        (["reset", "request a u:hi"], ["replay", "--impl", "reference"], 2, "nothing to check"),
        (["request a u:hi"], ["replay"], 2, "has to follow a reset with"),
        (["reset", "request a u:hi", "finish a"], ["replay"], 2, "names an earlier request"),
        (["reset", 'request a u:hi expect={"seen":[]}'], ["replay", "--impl", SOUND], 1, "in the trace's expect"),
    ],
)
def test_a_trace_that_cannot_be_right_is_explained(run_trajspec, tmp_path, lines, arguments, status, said):
    (tmp_path / "trace.jsonl").write_text(as_json_lines(map(move, lines)))
    result = run_trajspec(*arguments, "trace.jsonl")
    assert result.returncode == status and said in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("advance 0.1", "multiple of 0.25"),
        ('open sid="a b"', "sid"),
        ('open sampling_defaults={"max_new_tokens":null}', "max_new_tokens"),
        ('request a u:hi sampling={"stream":true}', "sampling"),
        ("request a", "messages"),
        ("generate a ok output_log_probs=[]", "output_log_probs"),
        ("finish f manager=1", "manager"),
    ],
)
def test_a_move_outside_the_domain_is_malformed(text, said):
    with pytest.raises(Malformed, match=said):
        validate(move(text))


def test_a_gateway_that_spins_is_reported_as_a_hang():
    with start("tests.lifecycle.catalogue:spins", time_limit=1.5) as gateway:
        (failure,) = Checker(gateway).play(CASES["finish-waits-for-a-generation"]).failures
    assert (failure.finding.rule, failure.finding.kind) == ("close.waits", "hang")


def test_nothing_is_left_behind_and_only_loopback_is_listened_on():
    process = psutil.Process()
    before = process.num_fds(), threading.active_count()
    with InProcess(Adapter()) as gateway:
        for text in ("reset", "request a u:hi", "reset", "request a u:hi", "finish f"):
            assert "error" not in gateway.ask(move(text))
        assert [one.laddr.ip for one in process.net_connections() if one.status == "LISTEN"] == ["127.0.0.1"] * 2
    assert (process.num_fds(), threading.active_count()) == before


@pytest.mark.parametrize("name", ["agentcore-anthropic", pytest.param("agentcore-openai", marks=pytest.mark.slow)])
def test_agentcore_passes_the_golden_schedules_with_its_deviations(name):
    with InProcess(load_adapter(name)) as gateway:
        checker = Checker(gateway)
        for case in CASES.values():
            checker.play(case)
    assert checker.report.ok and {one.finding.rule for one in checker.report.known_deviations} == DEVIATIONS
    assert checker.report.unsupported["empty_turns"] == ["budget.full-prompt-is-empty-turn"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["slime-openai", "slime-anthropic"])
def test_slime_passes_with_its_deviations(run_trajspec, tmp_path, slime_checkout, name):
    status, report = report_of(run_trajspec, tmp_path, name, "--source", slime_checkout)
    assert status == 0 and report["unsupported"] == []
    assert {one["rule"] for one in report["known_deviations"] if one["trace"]} == DEVIATIONS
    assert report_of(run_trajspec, tmp_path, name, "--source", slime_checkout, "--strict", "--fail-fast")[0] == 1


@pytest.mark.slow
def test_a_renamed_fork_of_slime_is_found(run_trajspec, tmp_path, slime_checkout):
    fork = shutil.copytree(slime_checkout / "slime", tmp_path / "checkout/fork")
    for path in fork.rglob("*.py"):
        path.write_text(path.read_text().replace("from slime.", "from fork."))
    status, report = report_of(run_trajspec, tmp_path, "slime-openai", "--source", fork.parent, "--module", "fork")
    assert (status, report["implementation"]["name"]) == (0, "fork-openai")
