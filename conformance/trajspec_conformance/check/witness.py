"""From a finding to a short trace that shows it in a fresh process.

The trace is first shrunk in the running process, which is quick. But state can outlive a manager, so the result counts
only if a fresh process fails it too, and does so each of several times. If it does not, there are three explanations:

- Only the whole trace shows it. Then that is the witness.
- It needs what the process did earlier. Then the same calls in a fresh process fail at the same places, every time.
  That is a breach of `isolated`.
- The same calls get different answers. Then the implementation is nondeterministic.

A hang is confirmed too, but is played only once and is not shrunk, since every try would take the whole time limit.
"""

from collections.abc import Callable, Sequence

from attrs import evolve, frozen

from trajspec_conformance.check.finding import ISOLATED, NONDETERMINISTIC, Finding
from trajspec_conformance.check.shrink import Simplifier, fewer_operations, last_session_alone, shrink
from trajspec_conformance.check.suite import Suite
from trajspec_conformance.check.trial import Step
from trajspec_conformance.trace.case import Case
from trajspec_conformance.trace.editing import expecting
from trajspec_conformance.trace.encoding import request_line
from trajspec_conformance.trace.operations import Operation, RecordTurn
from trajspec_conformance.trace.plain import dumps
from trajspec_conformance.wire.implementation import Implementation

SHRINK_BUDGET, REPEAT_BUDGET = 3_000_000, 50_000
"""In units of cost, which are roughly microseconds but the same on every run, so that a seed gives one report."""
OPERATION_COST, RESTART_COST = 200, 120_000
REPEATS, SECOND_OPINIONS = 8, 3
READABLE_CHARACTERS = 600
AFTER_OTHERS = ", but only after other managers have run in the same process"
OTHERWISE = "; the same calls were answered otherwise in a fresh process"

IsSame = Callable[[Finding], bool]


class HangDidNotRecur(Exception):
    """It may have been the machine, or state that builds up over a whole run. Only another run can tell."""


@frozen
class Sighting:
    """A finding, at one step of a transcript of a case."""

    case: Case
    steps: Sequence[Step]
    position: int
    finding: Finding

    @property
    def operations(self) -> list[Operation]:
        return [step.operation for step in self.steps[: self.position + 1]]

    @property
    def witness(self) -> tuple[Operation, ...]:
        return tuple(expecting(step.operation, step.specified) for step in self.steps[: self.position + 1])


class WitnessFinder:
    """For one finding. `is_same` says whether another finding shows the same fault."""

    def __init__(self, implementation: Implementation, suite: Suite, seen: Sighting, is_same: IsSame) -> None:
        self._implementation, self._suite, self._seen, self._is_same = implementation, suite, seen, is_same
        self._unclaimed = [expecting(operation, None) for operation in seen.operations]

    def of_wrong_answer(self, history: Sequence[Operation]) -> Sighting:
        """`history` is what the process had played before."""
        small = self._shrunk(self._unclaimed, restarting=False)
        for trace in (small, self._seen.operations):
            plays = self._in_fresh_process(*(traces := self._repeated(trace)))
            if all(plays):
                return next(filter(None, plays))
            if any(plays):
                return self._leak_or_chance(traces, plays)
        traces = [[*history, *self._unclaimed * 2]]
        if any(plays := self._in_fresh_process(*traces)):
            return self._leak_or_chance(traces, plays)
        return self._renamed(self._seen, NONDETERMINISTIC, OTHERWISE)

    def of_hang(self, before: Sequence[Operation], *, doubted: bool) -> Sighting:
        """`before` is the trace that the process had played last. A doubted hang has to come back."""
        if alone := self._fresh_sighting(self._seen.operations):
            return alone
        after_others = self._fresh_sighting([*before, *self._unclaimed * 2])
        if doubted and not after_others:
            first_line, _, _ = self._seen.finding.message.partition("\n")
            raise HangDidNotRecur(f"a hang that did not recur by itself: {first_line}")
        unshown = "" if after_others else "; the session below does not show it by itself"
        return self._renamed(after_others or self._seen, ISOLATED, AFTER_OTHERS + unshown)

    def play(self, operations: Sequence[Operation]) -> Sequence[Step]:
        return self._suite.new_trial().play(operations).steps

    def still_fails(self, operations: Sequence[Operation]) -> bool:
        return self._first_sighting(self.play(operations)) is not None

    def _leak_or_chance(self, traces: Sequence[Sequence[Operation]], first: Sequence[Sighting | None]) -> Sighting:
        """A fresh process has failed some of these traces. It is a leak if others fail at the very same places."""
        for _ in range(SECOND_OPINIONS):
            again = self._in_fresh_process(*traces)
            if [one and one.position for one in again] != [one and one.position for one in first]:
                return self._renamed(next(filter(None, first)), NONDETERMINISTIC, OTHERWISE)
        if len(traces) > 1 and first[0]:
            return first[0]  # It is wrong only the first time.
        joined = [operation for trace in traces for operation in trace]
        if shown_once := self._fresh_sighting(joined):
            shown_once = self._fresh_sighting(self._shrunk(shown_once.operations, restarting=True)) or shown_once
        return self._renamed(shown_once or self._seen, ISOLATED, AFTER_OTHERS)

    def _shrunk(self, operations: list[Operation], *, restarting: bool) -> list[Operation]:
        """Each of the two stages has a budget, so a trace that has to stay long is made plain all the same."""
        shorter = self._within_budget(operations, [last_session_alone, fewer_operations], restarting=restarting)
        if restarting:
            return shorter
        simplifiers = self._suite.simplifiers
        if self._seen.case.text and all(len(dumps(request_line(one))) < READABLE_CHARACTERS for one in operations):
            simplifiers = [*map(_only_shortening, simplifiers)]
        return self._within_budget(shorter, [*simplifiers, fewer_operations], restarting=False)

    def _within_budget(
        self, operations: list[Operation], simplifiers: Sequence[Simplifier], *, restarting: bool
    ) -> list[Operation]:
        spent = 0

        def still_fails(candidate: list[Operation]) -> bool | None:
            nonlocal spent
            if spent >= SHRINK_BUDGET:
                return None
            if restarting:
                self._implementation.close()
                spent += RESTART_COST
            steps = self.play(candidate)
            spent += sum(map(_cost, steps))
            return self._first_sighting(steps) is not None

        return shrink(operations, simplifiers, still_fails)

    def _repeated(self, trace: Sequence[Operation]) -> list[Sequence[Operation]]:
        """A long trace, or one that ends the process, is played fewer times."""
        halts = RESTART_COST if self._seen.steps[self._seen.position].answer.halted else 0
        return [trace] * max(min(REPEATS, REPEAT_BUDGET // (halts + sum(map(_cost_of_sending, trace)))), 1)

    def _in_fresh_process(self, *traces: Sequence[Operation]) -> list[Sighting | None]:
        self._implementation.close()
        return [self._first_sighting(self.play(trace)) for trace in traces]

    def _fresh_sighting(self, trace: Sequence[Operation]) -> Sighting | None:
        return self._in_fresh_process(trace)[0]

    def _first_sighting(self, steps: Sequence[Step]) -> Sighting | None:
        found = ((at, one) for at, step in enumerate(steps) for one in step.findings if self._is_same(one))
        return next((Sighting(self._seen.case, steps, at, one) for at, one in found), None)

    def _renamed(self, seen: Sighting, rule: str, addition: str) -> Sighting:
        finding = evolve(seen.finding, rule=rule, message=seen.finding.message + addition, suspects=frozenset())
        return evolve(seen, finding=evolve(finding, kind=NONDETERMINISTIC) if rule == NONDETERMINISTIC else finding)


def _only_shortening(simplify: Simplifier) -> Simplifier:
    """A golden case keeps its author's words and ids, which read better than plain ones."""

    def length(operations: Sequence[Operation]) -> int:
        calls = (one for one in operations if isinstance(one, RecordTurn))
        return sum(len(call.turn.tokens) + len(call.prompt_messages) for call in calls)

    return lambda operations: (one for one in simplify(operations) if length(one) < length(operations))


def _cost(step: Step) -> int:
    return _cost_of_sending(step.operation) + (RESTART_COST if step.answer.halted else 0)


def _cost_of_sending(operation: Operation) -> int:
    if not isinstance(operation, RecordTurn):
        return OPERATION_COST
    tokens = len(operation.turn.prompt_ids) + 3 * len(operation.turn.output_ids)
    return OPERATION_COST + len(operation.prompt_messages) + tokens // 3
