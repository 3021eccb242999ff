"""A gateway through the real commands, and the real gateways."""

import shlex
import sys
import threading

import psutil
import pytest
from attrs import evolve

from tests.lifecycle.sound_gateway import Adapter
from tests.support import check_only, in_process
from trajspec_conformance.adapters.registry import load_adapter
from trajspec_conformance.lifecycle.cases.golden import golden_cases
from trajspec_conformance.lifecycle.deviations import DEVIATIONS
from trajspec_conformance.testing import conformance_tests
from trajspec_conformance.trace.decoding import Malformed
from trajspec_conformance.trace.encoding import as_json_lines, trace_line
from trajspec_conformance.trace.notation.schedules import move
from trajspec_conformance.wiring import Target

SOUND, FAULTY = "tests.lifecycle.sound_gateway:Adapter", "tests.lifecycle.catalogue:does_not_wait"
CASES = {case.name: case for case in golden_cases()}

test_agentcores_gateway = pytest.mark.slow(conformance_tests("agentcore-openai"))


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
    (tmp_path / "trace.jsonl").write_text(as_json_lines(trace_line(move(line)) for line in lines))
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
        move(text)


def test_a_gateway_that_spins_is_reported_as_a_hang():
    gateway = Target("tests.lifecycle.catalogue:spins", time_limit=1.5).start()
    (failure,) = check_only(gateway, [CASES["finish-waits-for-a-generation"]]).failures
    assert (failure.finding.rule, failure.finding.kind) == ("close.waits", "hang")


def test_nothing_is_left_behind_and_only_loopback_is_listened_on():
    process = psutil.Process()
    before = process.num_fds(), threading.active_count()
    with in_process(Adapter()) as gateway:
        for text in ("reset", "request a u:hi", "reset", "request a u:hi", "finish f"):
            assert gateway.ask(move(text)).error is None
        assert [one.laddr.ip for one in process.net_connections() if one.status == "LISTEN"] == ["127.0.0.1"] * 3
    assert (process.num_fds(), threading.active_count()) == before


@pytest.mark.parametrize("name", ["agentcore-anthropic", pytest.param("agentcore-openai", marks=pytest.mark.slow)])
def test_agentcore_passes_the_golden_schedules_with_its_deviations(name):
    report = check_only(load_adapter(name), CASES.values())
    assert report.ok and {one.finding.rule for one in report.known_deviations} == DEVIATIONS
    assert report.unsupported["empty_turns"] == ("budget.full-prompt-is-empty-turn",)


def test_a_manager_that_takes_output_masks_can_stand_behind_a_gateway():
    pytest.importorskip("agentcore_rl_toolkit")
    from trajspec_conformance.adapters import agentcore, gateways

    manager = agentcore.load()
    masking = evolve(manager, capabilities=evolve(manager.capabilities, supports={"output_mask", "reward"}))
    assert {"output_mask", "reward"} & gateways._declared(masking, "openai").supports == {"reward"}
