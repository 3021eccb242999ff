"""Every interleaving of a small gateway's events, with what an outsider has seen so far; and the laws, as claims.

Two runs that reach the same state, and have shown the same, have the same futures, so each such pair is visited once.
"""

from collections import deque

from attrs import evolve, frozen

from trajspec import BaseSample, ExportRequest, JsonObject, Tokens
from trajspec.lifecycle import Gateway, events, step

SIDS = ("s", "t")
EXPORT = ExportRequest(base_sample=BaseSample())
BUDGET = 3
"""It leaves room for the first two requests, and none for the third."""


@frozen
class Observer:
    """What has gone in and come out. It never looks at the gateway."""

    arrived: int = 0
    waiting: frozenset = frozenset()  # (id, sid) of each client that has neither had an answer nor left.
    delivered: tuple = ()  # (sid, turn), in order, until the session's closer returns.
    closes: tuple = ()
    returned: frozenset = frozenset()

    def closer(self, sid):
        return next((close for close in self.closes if close.sid == sid), None)

    def after(self, event, effects):
        waiting, delivered, returned = dict(self.waiting), self.delivered, self.returned
        closes = (*self.closes, event) if isinstance(event, events.Close) else self.closes
        if isinstance(event, events.Arrive):
            waiting[event.id] = event.sid
        elif isinstance(event, events.Disconnect):
            waiting.pop(event.id, None)
        for effect in effects:
            if isinstance(effect, events.Respond):
                sid = waiting.pop(effect.id)  # A second answer, or one to a client that has left, raises here.
                delivered += ((sid, effect.call.turn),) if effect.status == 200 else ()
            elif isinstance(effect, events.Return):
                returned |= {effect.id}
                ended = [sid for sid in SIDS if getattr(evolve(self, closes=closes).closer(sid), "id", "") == effect.id]
                delivered = tuple(one for one in delivered if one[0] not in ended)
        arrived = self.arrived + isinstance(event, events.Arrive)
        by_session = tuple(sorted(delivered, key=lambda one: one[0]))
        return Observer(arrived, frozenset(waiting.items()), by_session, closes, returned)


@frozen
class Move:
    gateway: Gateway
    before: Observer
    event: object
    step: object
    after: Observer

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


def moves(requests, closes, sessions, **settings):
    """Breadth first, every move from every state."""
    sids = SIDS[:sessions]
    always = [
        event
        for sid in sids
        for event in (events.Open(sid, JsonObject(), BUDGET), events.TimeOut(sid), events.EndWait(sid))
    ]
    of_requests = [
        [event for number in range(count) for event in request_events(number)] for count in range(requests + 1)
    ]
    arriving = [*(arrivals(number, sids) for number in range(requests)), []]
    closing = [
        *([events.Close(f"c{n}", sid, how) for sid in sids for how in (EXPORT, None)] for n in range(closes)),
        [],
    ]
    start = Gateway(repr, **settings), Observer()
    visited, pending = {start}, deque([start])
    while pending:
        gateway, seen = pending.popleft()
        for event in (*always, *of_requests[seen.arrived], *arriving[seen.arrived], *closing[len(seen.closes)]):
            if not gateway.sessions and getattr(event, "sid", None) == "t":
                continue  # The two ids are interchangeable, so the first session to exist may as well be "s".
            result = step(gateway, event)
            if result.gateway is gateway and not result.effects:
                continue
            state = result.gateway, seen.after(event, result.effects)
            yield Move(gateway, seen, event, result, state[1])
            if state not in visited:
                visited.add(state)
                pending.append(state)


def delivered_once(move):
    sessions = sorted(move.step.gateway.manager.sessions.items())
    recorded = [(sid, node.generation.turn) for sid, session in sessions for node in session.nodes if node.generation]
    for effect in move.effects(events.Return):
        closer = move.before.closer(move.event.sid)
        if closer and closer.id == effect.id and closer.export:
            sampled = [turn.tokens for sid, turn in move.before.delivered if sid == closer.sid and len(turn.output_ids)]
            if [sample.tokens for sample in effect.samples] != sampled:
                return False
    return tuple(recorded) == move.after.delivered


def nothing_after_close(move):
    if not (isinstance(move.event, events.Arrive) and move.before.closer(move.event.sid)):
        return True
    return move.step.gateway == move.gateway and move.step.effects == (events.Respond(move.event.id, 503),)


def export_after_wait(move):
    closers = {move.after.closer(sid).id for _, sid in move.after.waiting if move.after.closer(sid)}
    return not closers & move.after.returned


def finish_returns(move):
    """From wherever this move leads, with no help from the backend or a client."""
    gateway, returned = move.step.gateway, [*move.before.returned, *(one.id for one in move.effects(events.Return))]
    for sid in {close.sid for close in move.after.closes if close.id not in returned}:
        result = step(step(gateway, events.TimeOut(sid)).gateway, events.EndWait(sid))
        gateway, returned = result.gateway, [*returned, *(effect.id for effect in result.effects)]
    return sorted(returned) == [close.id for close in move.after.closes]


def exported_once(move):
    return all(one.id == move.after.closer(move.event.sid).id for one in move.effects(events.Return) if one.samples)


LAWS = {
    "delivered-once": delivered_once,
    "nothing-after-close": nothing_after_close,
    "export-after-wait": export_after_wait,
    "finish-returns": finish_returns,
    "exported-once": exported_once,
}


def broken(claims, **bounds):
    """The claims that some move breaks, and the number of moves."""
    failed, count = set(), 0
    for move in moves(**bounds):
        failed |= {name for name, holds in claims.items() if not holds(move)}
        count += 1
    return failed, count
