"""After each event, the Lean model and the Python reference have the same effects and the same state."""

from functools import cache

import pytest
from attrs import evolve

from tests.lean.lifecycle_scripts import every_move, one_long_turn, random_runs
from tests.lean.lifecycle_steps import first_difference, lean_steps, python_steps
from trajspec.lifecycle import GatewaySession, Phase, Rule, Step, requests, sessions
from trajspec.rules import Rule as ManagerRule

pytestmark = pytest.mark.slow

SCRIPTS = {
    "two requests": lambda: every_move(requests=2, closes=2, sessions=1, handler_cancellation=False),
    "three requests": lambda: every_move(requests=3, closes=1, sessions=1),
    "a cap": lambda: every_move(requests=2, closes=1, sessions=1, max_turns_per_sid=1),
    "two sessions": lambda: every_move(requests=2, closes=1, sessions=2),
    "two sessions that close": lambda: every_move(requests=1, closes=2, sessions=2, handler_cancellation=False),
    "one long turn": one_long_turn,
    "random": lambda: random_runs(count=60, length=120),
}


@pytest.fixture(scope="module")
def played(lean_executable):
    """A script, and Lean's answers to it."""

    @cache
    def play(name):
        script = SCRIPTS[name]()
        return script, lean_steps(lean_executable, script)

    return play


@pytest.mark.parametrize("name", SCRIPTS)
def test_each_step_is_the_same(played, name):
    assert (difference := first_difference(*played(name))) is None, difference


def test_the_random_runs_apply_every_rule_and_grow_real_trees(played):
    applied = {rule for result in python_steps(played("random")[0]) for rule in result.rules}
    assert {*Rule, ManagerRule.REWRITE_SHORT, ManagerRule.DRIFT_REALIGN, ManagerRule.INTAKE_EMPTY_HISTORY} <= applied


def records_for_nobody(deliver):
    def spoiled(gateway, flight, call):
        recorded = deliver(gateway.without(flight), evolve(flight, client_gone=False), call)
        return evolve(recorded, effects=()) if flight.client_gone else recorded

    return spoiled


def reopens(open_session):
    def spoiled(gateway, event):
        closed = gateway.session(event.sid).phase is Phase.CLOSED
        return open_session(gateway.with_session(event.sid, GatewaySession()) if closed else gateway, event)

    return spoiled


def does_not_wait(close):
    return lambda gateway, event: sessions.end_wait(gateway, event)


def never_gives_up(time_out):
    return lambda gateway, closer: Step(gateway)


def latest_decides(close):
    return lambda gateway, event: close(
        gateway.with_session(event.sid, evolve(gateway.session(event.sid), phase=Phase.OPEN)), event
    )


@pytest.mark.parametrize(
    ("module", "name", "spoil"),
    [
        (requests, "deliver", records_for_nobody),
        (sessions, "open_session", reopens),
        (sessions, "close", does_not_wait),
        (sessions, "time_out", never_gives_up),
        (sessions, "close", latest_decides),
    ],
)
@pytest.mark.parametrize("script", ["two requests", "random"])
def test_a_spoiled_reference_differs(played, monkeypatch, script, module, name, spoil):
    before_the_spoiling = played(script)
    monkeypatch.setattr(module, name, spoil(getattr(module, name)))
    assert "\nPython: " in first_difference(*before_the_spoiling)
