"""A session's way: opened, closed to new requests, waited for, and then exported or dropped."""

from attrs import evolve

from trajspec.export import get_trajectory
from trajspec.lifecycle.events import Close, Open, Reject, Return
from trajspec.lifecycle.requests import give_up
from trajspec.lifecycle.rules import Rule
from trajspec.lifecycle.state import Gateway, GatewaySession, Phase, Step
from trajspec.rules import Rule as ManagerRule
from trajspec.state import drop_session

DEFAULT_WAIT_TIMEOUT = 5.0


def open_session(gateway: Gateway, opening: Open) -> Step:
    phase = gateway.session(opening.sid).phase
    if phase is Phase.NEW:
        session = GatewaySession(Phase.OPEN, opening.sampling_defaults, opening.max_context_tokens)
        return Step(gateway.with_session(opening.sid, session))
    if phase is Phase.CLOSED:
        return Step(gateway, (), {Rule.OPEN_SINGLE_USE})
    return Step(gateway, (Reject(),), {Rule.OPEN_TWICE})


def close(gateway: Gateway, closer: Close) -> Step:
    session = gateway.session(closer.sid)
    if session.phase is Phase.CLOSED:
        return Step(gateway, (Return(closer.id),), {Rule.FINISH_AGAIN})
    if session.phase is Phase.CLOSING:
        return Step(gateway, (Return(closer.id),), {Rule.CLOSE_FIRST_DECIDES})
    closing = gateway.with_session(closer.sid, evolve(session, phase=Phase.CLOSING, closer=closer))
    return Step(closing, (), {Rule.CLOSE_WAITS} if gateway.flights_of(closer.sid) else ())


def wait_timeout(closer: Close) -> float:
    """Seconds from `Close` to `TimeOut`. Whoever runs the model keeps the clock."""
    return DEFAULT_WAIT_TIMEOUT if closer.wait_timeout is None else closer.wait_timeout


def time_out(gateway: Gateway, closer: Close) -> Step:
    flights = gateway.flights_of(closer.sid)
    effects = tuple(effect for flight in flights for effect in give_up(flight, None))
    default = {Rule.CLOSE_DEFAULT_TIMEOUT} if closer.wait_timeout is None else set()
    return Step(gateway.without(*flights), effects, {Rule.CLOSE_TIMEOUT, *default})


def end_wait(gateway: Gateway, closer: Close) -> Step:
    closed = gateway.with_session(closer.sid, GatewaySession(Phase.CLOSED))
    if closer.export is None:
        manager = drop_session(gateway.manager, closer.sid).manager
        return Step(evolve(closed, manager=manager), (Return(closer.id),), {Rule.DROP_DISCARDS})

    request = evolve(closer.export, max_sample_tokens=gateway.session(closer.sid).max_context_tokens)
    export = get_trajectory(gateway.manager, closer.sid, request)
    responses = tuple(gateway.decode(sample.tokens[-sample.response_length :]) for sample in export.samples)
    rules: set[str] = {Rule.FINISH_EXPORTS, *export.rules}
    rules |= {Rule.FINISH_RESPONSE_TEXT} if responses else set()
    rules |= {Rule.BUDGET_CUTS} if ManagerRule.CUT_TRUNCATES in export.rules else set()
    return Step(evolve(closed, manager=export.manager), (Return(closer.id, export.samples, responses),), rules)
