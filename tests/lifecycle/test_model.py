"""The laws hold for the model over every interleaving, and that check could fail."""

import copy

import pytest
from attrs import evolve

from tests.lifecycle.interleavings import LAWS, arrivals, broken
from tests.tools.diagram import diagram
from trajspec import InvalidInput
from trajspec.lifecycle import Gateway, Phase, Step, events, requests, sessions, step
from trajspec.lifecycle.sessions import wait_timeout
from trajspec_conformance.lifecycle import laws
from trajspec_conformance.spec_text import chapters

SETTINGS = [
    {"handler_cancellation": cancels, "max_turns_per_sid": cap} for cancels in (True, False) for cap in (None, 2)
]


def test_the_claims_are_the_laws():
    assert tuple(LAWS) == laws.LAWS


@pytest.mark.parametrize("bounds", [(2, 2, 1), (1, 2, 2)])
def test_the_laws_hold_for_a_small_gateway(bounds):
    bounds = dict(zip(("requests", "closes", "sessions"), bounds, strict=True))
    failed, count = broken(LAWS, **bounds, handler_cancellation=False)
    assert failed == set() and count > 1000


@pytest.mark.slow
@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_the_laws_hold_up_to_three_requests_two_finishes_and_two_sessions(settings):
    failed, count = broken(LAWS, requests=3, closes=2, sessions=2, **settings)
    print(f"{count:,} moves")
    assert failed == set()


def test_a_false_claim_is_refuted():
    def every_generated_reply_is_delivered(move):
        generated = {name for name, flight in move.gateway.flights.items() if flight.call}
        return generated <= {*move.step.gateway.flights, *(one.id for one in move.effects(events.Respond) if one.call)}

    assert broken({"false": every_generated_reply_is_delivered}, requests=1, closes=1, sessions=1)[0] == {"false"}


def records_for_nobody(deliver):
    return lambda gateway, flight, call: evolve(
        deliver(gateway.without(flight), evolve(flight, client_gone=False), call), effects=()
    )


def reopens(open_session):
    return lambda gateway, event: Step(
        gateway.with_session(event.sid, evolve(gateway.session(event.sid), phase=Phase.OPEN))
    )


def does_not_wait(close):
    return lambda gateway, event: sessions.end_wait(gateway, event)


def never_gives_up(time_out):
    return lambda gateway, closer: Step(gateway)


def latest_decides(close):
    return lambda gateway, event: close(
        gateway.with_session(event.sid, evolve(gateway.session(event.sid), phase=Phase.OPEN)), event
    )


@pytest.mark.parametrize(
    ("law", "module", "name", "spoil"),
    [
        ("delivered-once", requests, "deliver", records_for_nobody),
        ("nothing-after-close", sessions, "open_session", reopens),
        ("export-after-wait", sessions, "close", does_not_wait),
        ("finish-returns", sessions, "time_out", never_gives_up),
        ("exported-once", sessions, "close", latest_decides),
    ],
)
def test_each_law_fails_for_a_spoiled_model(monkeypatch, law, module, name, spoil):
    monkeypatch.setattr(module, name, spoil(getattr(module, name)))
    assert broken({law: LAWS[law]}, requests=1, closes=2, sessions=1, handler_cancellation=False)[0] == {law}


def test_a_request_in_flight_cannot_arrive_again():
    (arrival,) = arrivals(0, ["s"])
    busy = step(Gateway(repr), arrival).gateway
    assert busy.flights and step(busy, arrival) == Step(busy)


def test_a_negative_budget_is_outside_the_domain():
    with pytest.raises(InvalidInput, match="max_context_tokens"):
        events.Open("s", max_context_tokens=-1)


def test_the_specifications_diagram_is_the_models():
    assert diagram() in chapters()["09-lifecycle.md"]


@pytest.mark.parametrize(("given", "seconds"), [(None, 5.0), (0.0, 0.0), (2.5, 2.5)])
def test_a_wait_lasts_as_long_as_asked_or_five_seconds(given, seconds):
    assert wait_timeout(events.Close("f", "s", None, given)) == seconds


def test_no_event_aliases_the_callers_values():
    def build(params, message, ids):
        return (
            events.Open("s", params),
            events.Arrive("a", "s", [message], ids, params),
            events.Generate("a", ids, ids, "stop", message),
        )

    given = {"stop": ["x"]}, {"role": "user", "content": ["hi"]}, [1, 2]
    pristine, built = copy.deepcopy(given), build(*given)
    for part in (given[0]["stop"], given[1]["content"], *given):
        part.clear()
    assert built == build(*pristine) and hash(built) == hash(build(*pristine))


def test_a_bad_field_of_an_event_is_named():
    with pytest.raises(InvalidInput, match=r"^prompt_ids: "):
        events.Arrive("a", "s", [], [-1])


@pytest.mark.parametrize(
    ("opening", "sid", "sampling", "rules"),
    [
        (events.Open("default"), "default", {}, ""),
        (events.Open("t"), "default", {}, "open.implicit"),
        (events.Open("s"), "s", {"top_k": 3}, "request.routing-key request.sampling-params"),
        (events.Open("default", {"max_new_tokens": 9}), "default", {}, "request.token-limit"),
        (events.Open("default", max_context_tokens=9), "default", {}, "budget.clamps-new-tokens"),
        (events.Open("default", max_context_tokens=9000), "default", {}, ""),
    ],
)
def test_a_rule_of_a_request_counts_only_where_it_decides(opening, sid, sampling, rules):
    arrived = step(step(Gateway(repr), opening).gateway, events.Arrive("a", sid, [], [1], sampling))
    assert arrived.rules == {"request.generates", *rules.split()}
