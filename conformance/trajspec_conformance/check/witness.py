"""From a finding to a short trace that shows it in a fresh process.

The trace is first shrunk in the running process, which is quick. But state can outlive a manager, so the result counts
only if it fails again after a restart. If it does not, the whole trace is tried, and then that trace twice over, after
the one that came before it. A finding that needs what the process did earlier is a breach of `isolated`.

A hang is confirmed in the same way, but not shrunk, since every try would take the whole time limit.
"""

from collections.abc import Callable, Sequence

from attrs import evolve, frozen

from trajspec_conformance.check.finding import ISOLATED, Finding
from trajspec_conformance.check.shrink import fewer_operations, shrink
from trajspec_conformance.check.suite import Suite
from trajspec_conformance.check.trial import Step
from trajspec_conformance.trace.case import Case
from trajspec_conformance.trace.editing import expecting
from trajspec_conformance.trace.operations import Operation, RecordTurn
from trajspec_conformance.wire.implementation import Implementation

SHRINK_BUDGET = 1_000_000
"""In units of cost, which are roughly microseconds but the same on every run, so that a seed gives one report."""
OPERATION_COST, RESTART_COST = 400, 200_000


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
    """With `doubts_hangs`, a hang that cannot be brought back raises `HangDidNotRecur`."""

    def __init__(self, implementation: Implementation, suite: Suite, *, doubts_hangs: bool) -> None:
        self._implementation, self._suite, self._doubts_hangs = implementation, suite, doubts_hangs

    def find(self, seen: Sighting, is_same: Callable[[Finding], bool], before: Sequence[Operation]) -> Sighting:
        """`before` is the trace that the process had played last."""

        def first_sighting(steps: Sequence[Step]) -> Sighting | None:
            found = ((at, one) for at, step in enumerate(steps) for one in step.findings if is_same(one))
            return next((Sighting(seen.case, steps, at, one) for at, one in found), None)

        def in_fresh_process(operations: Sequence[Operation]) -> Sighting | None:
            self._implementation.close()
            return first_sighting(self._play(operations))

        whole, hang = seen.operations, seen.finding.kind == "hang"
        unclaimed = [expecting(operation, None) for operation in whole]
        small = None if hang else in_fresh_process(self._shrunk(unclaimed, seen.case, first_sighting))
        if confirmed := small or in_fresh_process(whole):
            return confirmed
        after_others = in_fresh_process([*before, *unclaimed, *unclaimed])
        if hang and self._doubts_hangs and not after_others:
            first_line, _, _ = seen.finding.message.partition("\n")
            raise HangDidNotRecur(f"a hang that did not recur by itself: {first_line}")
        message = f"{seen.finding.message}, but only after other managers have run in the same process"
        if not after_others:
            message += "; the session below does not show it by itself"
        blamed = evolve(seen.finding, rule=ISOLATED, message=message, suspects=frozenset())
        return evolve(after_others or seen, finding=blamed)

    def _shrunk(
        self, operations: list[Operation], case: Case, first_sighting: Callable[[Sequence[Step]], Sighting | None]
    ) -> list[Operation]:
        spent = 0

        def still_fails(candidate: list[Operation]) -> bool | None:
            nonlocal spent
            if spent >= SHRINK_BUDGET:
                return None
            steps = self._play(candidate)
            spent += sum(map(_cost, steps))
            return first_sighting(steps) is not None

        # A golden case keeps its author's messages and tokens.
        return shrink(operations, [fewer_operations, *(() if case.text else self._suite.simplifiers)], still_fails)

    def _play(self, operations: Sequence[Operation]) -> Sequence[Step]:
        return self._suite.new_trial().play(operations).steps


def _cost(step: Step) -> int:
    cost = OPERATION_COST + (RESTART_COST if step.answer.halted else 0)
    if isinstance(call := step.operation, RecordTurn):
        cost += 2 * len(call.prompt_messages) + (len(call.turn.prompt_ids) + len(call.turn.output_ids)) // 2
    return cost
