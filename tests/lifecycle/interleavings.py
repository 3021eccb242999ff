"""Every interleaving of a small gateway's events. Each state is visited once."""

from collections import deque

from attrs import frozen

from trajspec import BaseSample, ExportRequest, JsonObject, Tokens
from trajspec.lifecycle import Gateway, Step, events, step

SIDS = ("s", "t")
EXPORT = ExportRequest(base_sample=BaseSample())
BUDGET = 3
"""It leaves room for the first two requests, and none for the third."""


@frozen
class Move:
    gateway: Gateway
    event: events.Event
    step: Step

    @property
    def is_idle(self):
        return self.step.gateway == self.gateway and not self.step.effects

    def effects(self, kind):
        return [effect for effect in self.step.effects if isinstance(effect, kind)]


def request_events(number):
    name, reply = f"r{number}", JsonObject({"role": "assistant", "content": str(number)})
    return [
        events.Generate(name, Tokens.of([10 + number]), (-0.5,), "stop", reply),
        *(events.Fail(name, how) for how in ("error", "lost", "silent")),
        events.Deliver(name),
        events.Disconnect(name),
    ]


def arrivals(number, sids):
    history = (JsonObject({"role": "user", "content": str(number)}),)
    return [events.Arrive(f"r{number}", sid, history, Tokens.of([number] * (number + 1))) for sid in sids]


def moves(start, requests, closes, sessions):
    """Breadth first, every move from every state, whether it is possible or not."""
    sids = SIDS[:sessions]
    always = [
        *(events.Open(sid, JsonObject(), BUDGET) for sid in sids),
        *(kind(sid) for sid in sids for kind in (events.TimeOut, events.EndWait)),
        *(event for number in range(requests) for event in request_events(number)),
    ]
    arriving = [*(arrivals(number, sids) for number in range(requests)), []]
    closing = [
        *([events.Close(f"c{n}", sid, how) for sid in sids for how in (EXPORT, None)] for n in range(closes)),
        [],
    ]
    visited, pending = {(start, 0, 0)}, deque([(start, 0, 0)])
    while pending:
        gateway, arrived, closed = pending.popleft()
        again = (flight.request for flight in gateway.flights.values())
        for event in (*always, *again, *arriving[arrived], *closing[closed]):
            if not gateway.sessions and getattr(event, "sid", None) == "t":
                continue  # The two ids are interchangeable, so the first session to exist may as well be "s".
            move = Move(gateway, event, step(gateway, event))
            yield move
            if move.is_idle:
                continue
            state = move.step.gateway, arrived + (event in arriving[arrived]), closed + (event in closing[closed])
            if state not in visited:
                visited.add(state)
                pending.append(state)
