"""Clients, a backend and a trainer at work on a gateway. Each thing they do is its own rule."""

from hypothesis import strategies as st
from hypothesis.stateful import initialize, precondition, rule

from trajspec_conformance.check.machine import Referee, TrialMachine
from trajspec_conformance.lifecycle.cases.probes import ending
from trajspec_conformance.lifecycle.strategies import (
    Fields,
    picks,
    request_sampling,
    sampling_defaults,
    session_ids,
    spellings,
    timeouts,
)
from trajspec_conformance.lifecycle.turns import history
from trajspec_conformance.trace.builders import message
from trajspec_conformance.trace.characters import encode
from trajspec_conformance.trace.notation.schedules import move
from trajspec_conformance.trace.operations import Operation
from trajspec_conformance.trace.schedule import Request

RUNS, STEPS = 40, 24

when_in_flight = precondition(lambda machine: machine.pending)


class GatewayMachine(TrialMachine):
    def __init__(self, referee: Referee) -> None:
        super().__init__(referee)
        self.sid, self.count = "s", 0
        self.histories: dict[str, list[list[Fields]]] = {}  # Each ends with a reply.
        self.pending: list[Request] = []
        self.closed: list[str] = []

    def move(self, text: str, **fields: object) -> Operation:
        """One line of a schedule in its notation, such as `request a u:hi`. A subclass may use this."""
        self.play(operation := move(text, **fields))
        return operation

    @initialize(
        cancels=st.booleans(),
        cap=st.sampled_from([None, None, None, 2, 3, 5]),
        threshold=st.sampled_from([None, 3, 0]),
        budget=st.sampled_from([0, 9, 12, 16, 24]),
    )
    def start(self, cancels: bool, cap: int | None, threshold: int | None, budget: int) -> None:
        self.move("reset", handler_cancellation=cancels, max_turns_per_sid=cap, fork_threshold_tokens=threshold)
        self.move("open", sid=self.sid, max_context_tokens=budget)

    @rule(budget=st.sampled_from([0, 5, 12, 20]), defaults=sampling_defaults)
    def open_session(self, budget: int, defaults: Fields) -> None:
        # A budget given to a closing session, under the overlap deviation, is not part of that deviation's symptom.
        budget = 0 if self.sid in self.closed else budget
        self.move("open", sid=self.sid, max_context_tokens=budget, sampling_defaults=defaults)

    @rule(sid=session_ids)
    def switch_session(self, sid: str) -> None:
        self.sid = sid

    @rule(
        back=picks,
        stream=st.booleans(),
        sampling=request_sampling,
        spelling=spellings,
    )
    def send_request(self, back: int, stream: bool, sampling: Fields, spelling: str) -> None:
        earlier = self.histories.setdefault(self.sid, [[]])
        messages = [*earlier[-1 - (back // 2) % len(earlier)], message("user", "pq"[back % 2])]
        fields = {"stream": stream, "sampling": sampling, "spelling": spelling}
        request = self.move(f"request {self._name()}", sid=self.sid, messages=messages, **fields)
        assert isinstance(request, Request)
        self.pending.append(request)

    @rule(stream=st.booleans(), pick=picks)
    def take_a_turn(self, stream: bool, pick: int) -> None:
        self.send_request(0, stream, {}, "plain")
        self.generate(0, pick, "stop")

    @when_in_flight
    @rule(pick=picks, text=picks, reason=st.sampled_from(["stop", "stop", "length", "abort"]))
    def generate(self, pick: int, text: int, reason: str) -> None:
        self._generate(self.pending.pop(-1 - pick % len(self.pending)), text, finish_reason=reason)

    @when_in_flight
    @rule(pick=picks, text=picks)
    def generate_and_hold(self, pick: int, text: int) -> None:
        self._generate(self._one(pick), text, held=True)

    @when_in_flight
    @rule(pick=picks)
    def deliver(self, pick: int) -> None:
        self.move(f"deliver {self._one(pick).id}")

    @when_in_flight
    @rule(pick=picks, status=st.sampled_from([500, 400, None]))
    def fail(self, pick: int, status: int | None) -> None:
        self.move(f"fail {self.pending.pop(-1 - pick % len(self.pending)).id}", status=status)

    @when_in_flight
    @rule(pick=picks)
    def disconnect(self, pick: int) -> None:
        self.move(f"disconnect {self._one(pick).id}")

    @precondition(lambda machine: machine.count > 1)
    @rule(timeout=timeouts, drops=st.sampled_from([False, False, True]), moves_on=st.booleans())
    def close_session(self, timeout: Fields, drops: bool, moves_on: bool) -> None:
        name = self._name()
        given = {"reward": self.count - 2.5, "extra_metadata": {name: 1}, "base_sample": {"index": self.count}}
        self.move(f"{'drop' if drops else 'finish'} {name}", sid=self.sid, **timeout, **({} if drops else given))
        self.closed.append(self.sid)
        self.sid = f"after-{name}" if moves_on else self.sid

    @precondition(lambda machine: machine.closed)
    @rule(seconds=st.sampled_from([0.75, 1, 2.5, 4.75]), aborts=st.sampled_from(["answered", "cut"]))
    def let_time_pass(self, seconds: float, aborts: str) -> None:
        self.move(f"advance {seconds}", aborts=aborts)

    def teardown(self) -> None:
        self.play_pending()
        self.play(*ending(self.trial.operations))
        super().teardown()

    def _one(self, pick: int) -> Request:
        return self.pending[-1 - pick % len(self.pending)]

    def _name(self) -> str:
        self.count += 1
        return f"n{self.count}"

    def _generate(self, request: Request, variant: int, **fields: object) -> None:
        """A reply that ends in a space comes back without it, which is drift."""
        text = chr(ord("A") + self.count % 26) + ("<e>", "xyz", "b ", "")[variant]
        output = encode(text)
        logprobs = [-(self.count * 8 + at) / 256 for at in range(len(output))]
        self.move(f"generate {request.id}", output_ids=output, output_log_probs=logprobs, **fields)
        self.histories[request.sid].append([*map(dict, history(request)), message("assistant", text.strip())])
