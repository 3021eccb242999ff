"""The model following a schedule: what a gateway has to do on each line.

The model in `trajspec.lifecycle` has no clock, and takes one event at a time in any order. A schedule is coarser: each
line is one move, after which everything comes to rest. A `World` bridges the two. It holds the model's state, a clock
and the deadlines. For each move it feeds the model that move's events, and then every event that needs nobody's help: a
reply is delivered, a deadline passes, a wait ends. The effects that come out are what has to be seen.

In three situations more than one thing may happen: a finish or a drop begins while another is waiting, a client leaves
a gateway that does not cancel handlers, and a connection to the backend is lost. There the specification leaves a
choice, or slime deviates. So a world has a successor for each way, the specified one first. A gateway is taken to meet
one kind of situation in one way throughout a schedule, which keeps the worlds few. The judge drops those that the
answers rule out.
"""

from collections.abc import Iterable, Iterator
from copy import copy
from typing import Any, cast

from attrs import define, evolve, field, frozen

import trajspec
from trajspec import JsonObject, Tokens, lifecycle
from trajspec.lifecycle import Phase, Rule, events
from trajspec.lifecycle.requests import BACKEND_PATIENCE
from trajspec.lifecycle.sessions import end_wait, wait_timeout
from trajspec_conformance.lifecycle.deviations import DEVIATIONS, LOST_ABORT, OVERLAP, UNDELIVERED
from trajspec_conformance.lifecycle.turns import history, prompt, reply
from trajspec_conformance.manager.oracle import rows_of
from trajspec_conformance.trace import schedule
from trajspec_conformance.trace.answers import Answer, Seen
from trajspec_conformance.trace.characters import decode
from trajspec_conformance.trace.operations import GatewaySettings, Operation, Reset

AS_MODELLED, LATER, CANCELS = "as modelled", "returns with the first", "cancels all the same"


@frozen
class Expected:
    """Something that has to be seen, and the rules that say so."""

    seen: Seen
    rules: frozenset[str]
    sid: str


@define
class World:
    gateway: lifecycle.Gateway
    now: float = 0
    ways: dict[object, str] = field(factory=dict)  # A gateway meets one kind of situation in one way throughout.
    deadlines: dict[events.TimeOut | events.Fail, float] = field(factory=dict)
    requests: dict[str, schedule.Request] = field(factory=dict)
    applied: dict[str, frozenset[str]] = field(factory=dict)  # By session.
    unheard: set[str] = field(factory=set)  # Requests whose client went without the gateway noticing.
    waiting_for_first: list[events.Close] = field(factory=list)
    reopened: set[str] = field(factory=set)

    # Of the latest line:
    expected: list[Expected] = field(factory=list)
    rules: set[str] = field(factory=set)
    aborted_by: dict[str, str] = field(factory=dict)  # Each request that a call gave up on, and that call.
    rejected: bool | None = False  # None where it is unspecified.

    @classmethod
    def after(cls, reset: Reset) -> "World":
        settings, manager = reset.gateway or GatewaySettings(), trajspec.Manager(reset.fork_threshold_tokens)
        return cls(lifecycle.Gateway(decode, manager, settings.max_turns_per_sid, settings.handler_cancellation))

    @property
    def deviations(self) -> set[str]:
        return set(DEVIATIONS.intersection(self.ways.values()))

    @property
    def answer(self) -> Answer:
        """To the latest line."""
        return Answer(rejected=bool(self.rejected), seen=tuple(one.seen for one in self.expected))

    def successors(self, operation: schedule.GatewayOperation) -> Iterator["World"]:
        """The first is the one that the model gives."""
        situation, ways = self._choice(operation)
        for way in [self.ways[situation]] if situation in self.ways else ways:
            kept = {name: copy(getattr(self, name)) for name in _CHANGING}
            world = World(self.gateway, self.now, **kept)
            world.ways[situation] = way
            world._play(operation, way)
            yield world

    def _choice(self, operation: schedule.GatewayOperation) -> tuple[object, tuple[str, ...]]:
        if isinstance(operation, schedule.Close) and (first := self.gateway.session(operation.sid).closer):
            return (first.export is None, type(operation)), (AS_MODELLED, LATER, OVERLAP)
        in_flight = isinstance(operation, schedule.Disconnect) and self.gateway.flights.get(operation.id)
        if in_flight and not self.gateway.handler_cancellation:
            streamed = self.requests[in_flight.request.id].stream
            return streamed, (AS_MODELLED, CANCELS) if streamed else (AS_MODELLED, CANCELS, UNDELIVERED)
        if isinstance(operation, schedule.Fail) and operation.status is None:
            flight = self.gateway.flights.get(operation.id)
            if flight and not flight.call:
                return "lost", (AS_MODELLED, LOST_ABORT)
        return None, (AS_MODELLED,)

    def _play(self, line: schedule.GatewayOperation, way: str) -> None:
        match line:
            case schedule.Open():
                phase = self.gateway.session(line.sid).phase
                self._apply(events.Open(line.sid, line.sampling_defaults or JsonObject(), line.max_context_tokens))
                if phase is Phase.CLOSING or line.sid in self.reopened:
                    self.rejected = None
                self.reopened |= {line.sid} if phase in (Phase.CLOSING, Phase.CLOSED) else set()
            case schedule.Request():
                self.requests[line.id] = line
                self.deadlines[events.Fail(line.id, "silent")] = self.now + BACKEND_PATIENCE
                self._apply(events.Arrive(line.id, line.sid, history(line), prompt(line), line.sampling))
                self._apply(events.Deliver(line.id))
            case schedule.Generate() if (flight := self.gateway.flights.get(line.id)) and not flight.call:
                request, output = self.requests[line.id], Tokens.of(line.output_ids)
                message = reply(request, output)
                self._apply(events.Generate(line.id, output, line.output_log_probs, line.finish_reason, message))
                if not (line.held and request.stream):
                    self._apply(events.Deliver(line.id))
            case schedule.Fail():
                self._apply(events.Fail(line.id, "lost" if line.status is None else "error"))
                if way == LOST_ABORT:
                    self.expected = [*map(_refused_if_an_abort, self.expected)]
            case schedule.Deliver():
                self._apply(events.Deliver(line.id))
            case schedule.Disconnect():
                self._disconnect(line.id, way)
            case schedule.Close():
                self._close(line, way)
            case schedule.Advance():
                self._advance(self.now + line.seconds)
        self._end_waits()

    def _disconnect(self, request: str, way: str) -> None:
        if way == UNDELIVERED:
            self.unheard.add(request)
            self._note(self.requests[request].sid, frozenset({Rule.DISCONNECT_UNDELIVERED}))
            return
        setting = self.gateway.handler_cancellation
        self.gateway = evolve(self.gateway, handler_cancellation=setting or way == CANCELS)
        self._apply(events.Disconnect(request))
        self.gateway = evolve(self.gateway, handler_cancellation=setting)

    def _close(self, line: schedule.Close, way: str) -> None:
        export = None
        if isinstance(line, schedule.Finish):
            export = trajspec.ExportRequest(
                base_sample=line.base_sample, reward=line.reward, extra_metadata=line.extra_metadata
            )
        closer = events.Close(line.id, line.sid, export, line.wait_timeout)
        self.deadlines.setdefault(events.TimeOut(line.sid), self.now + wait_timeout(closer))
        if way == LATER:
            self.waiting_for_first.append(closer)
            self._note(line.sid, frozenset({Rule.CLOSE_FIRST_DECIDES}))
        elif way == OVERLAP:
            # It acts as if the wait were over, and takes the budget with it. The first waits on.
            waiting = evolve(self.gateway.session(line.sid), max_context_tokens=0)
            step = end_wait(self.gateway, closer)
            rules = step.rules | {Rule.CLOSE_FIRST_DECIDES}
            self._take(lifecycle.Step(step.gateway.with_session(line.sid, waiting), step.effects, rules), line.sid)
        else:
            self._apply(closer)
        self._advance(self.now)

    def _advance(self, until: float) -> None:
        for event, deadline in sorted(self.deadlines.items(), key=lambda item: item[1]):
            if deadline <= until:
                del self.deadlines[event]
                self._apply(event)
                self._end_waits()
        self.now = until

    def _end_waits(self) -> None:
        for sid in [sid for sid, session in self.gateway.sessions.items() if session.closer]:
            self._apply(events.EndWait(sid))
        for closer in [one for one in self.waiting_for_first if not self.gateway.session(one.sid).closer]:
            self.waiting_for_first.remove(closer)
            self._apply(closer)

    def _apply(self, event: events.Event) -> None:
        if hasattr(event, "sid"):
            self._take(lifecycle.step(self.gateway, event), event.sid)
        elif event.id in self.requests:
            self._take(lifecycle.step(self.gateway, event), self.requests[event.id].sid)

    def _note(self, sid: str, rules: frozenset[str]) -> None:
        self.rules |= rules
        self.applied[sid] = self.applied.get(sid, frozenset()) | rules

    def _take(self, step: lifecycle.Step, sid: str) -> None:
        self.gateway, closer = step.gateway, step.gateway.session(sid).closer
        self._note(sid, step.rules)
        for effect in step.effects:
            if isinstance(effect, events.Reject):
                self.rejected = True
            elif not (isinstance(effect, events.Respond) and effect.id in self.unheard):
                lasting = self.applied[sid] if isinstance(effect, events.Return) else {Rule.OPEN_SINGLE_USE}
                rules = self.applied[sid] & (self.rules | lasting)
                self.expected.append(Expected(self._as_seen(effect), rules, sid))
            if isinstance(effect, events.Abort) and Rule.CLOSE_TIMEOUT in step.rules and closer:
                self.aborted_by[effect.id] = closer.id

    def _as_seen(self, effect: events.StartGeneration | events.Abort | events.Respond | events.Return) -> Seen:
        match effect:
            case events.StartGeneration(id, prompt_ids, params, key):
                return Seen("generation", id, input_ids=prompt_ids, sampling_params=params, routing_key=key)
            case events.Respond(id, status, None):
                return Seen("reply", id, status=status)
            case events.Respond(id, status, trajspec.Call(turn=turn, response_message=JsonObject() as message)):
                ending = "length" if turn.finish_reason == "length" else "stop"
                return Seen(
                    "reply",
                    id,
                    status=status,
                    stream=self.requests[id].stream,
                    text=str(message["content"]),
                    tool_calls=tuple(call["function"] for call in cast("Any", message.get("tool_calls", ()))),
                    finish_reason="tool_calls" if "tool_calls" in message else ending,
                    prompt_tokens=len(turn.prompt_ids),
                    output_tokens=len(turn.output_ids),
                )
            case events.Return(id, samples, texts):
                rows = (evolve(row, response=text) for row, text in zip(rows_of(samples), texts, strict=True))
                return Seen("return", id, samples=tuple(rows))
        return Seen("abort", effect.id)


def _refused_if_an_abort(expected: Expected) -> Expected:
    is_abort = expected.seen.event == "abort"
    return evolve(expected, seen=evolve(expected.seen, status=schedule.REFUSED_BY_ROUTER)) if is_abort else expected


def specified_world(operations: Iterable[Operation], world: World | None = None) -> World:
    """The model after these lines."""
    for operation in operations:
        if isinstance(operation, Reset):
            world = World.after(operation)
        elif world and isinstance(operation, schedule.GatewayOperation):
            world = next(world.successors(operation))
    assert world
    return world


_CHANGING = ("ways", "deadlines", "requests", "applied", "unheard", "waiting_for_first", "reopened")
