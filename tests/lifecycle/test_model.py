"""What the Python model adds to the Lean one, where the laws are proved; and the chapter's diagram."""

import copy

import pytest

from tests.lifecycle.interleavings import arrivals
from tests.tools.diagram import diagram
from trajspec import InvalidInput
from trajspec.lifecycle import Gateway, Step, events, step
from trajspec.lifecycle.sessions import wait_timeout
from trajspec_conformance.spec_text import chapters


def test_a_request_in_flight_cannot_arrive_again():
    (arrival,) = arrivals(0, ["s"])
    busy = step(Gateway(repr), arrival).gateway
    assert busy.flights and step(busy, arrival) == Step(busy)


@pytest.mark.parametrize(
    ("between", "rule"), [([], "close.first-decides"), ([events.EndWait("s")], "finish.again-is-empty")]
)
def test_a_second_close_returns_at_once_by_the_rule_of_its_phase(between, rule):
    gateway = Gateway(repr)
    for event in (events.Close("f", "s", None), *between):
        gateway = step(gateway, event).gateway
    assert step(gateway, events.Close("g", "s", None)) == Step(gateway, (events.Return("g"),), {rule})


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
