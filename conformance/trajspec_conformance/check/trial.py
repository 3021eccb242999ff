"""Playing a trace against an implementation, and judging each answer."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Self

from attrs import frozen

from trajspec_conformance.check.filter import CapabilityFilter
from trajspec_conformance.check.finding import Finding, Judge
from trajspec_conformance.trace.answers import Answer
from trajspec_conformance.trace.editing import expecting
from trajspec_conformance.trace.operations import Operation
from trajspec_conformance.wire.implementation import Implementation


@frozen
class Step:
    """One line of a transcript, judged."""

    operation: Operation
    answer: Answer
    findings: Sequence[Finding]
    specified: Answer | None
    not_compared: frozenset[str] = frozenset()


def play(implementation: Implementation, judge: Judge, operations: Sequence[Operation]) -> Iterator[Step]:
    """The one loop by which `check` and `replay` get answers. It ends early if the process halts."""
    for operation, answer in zip(operations, implementation.answers(operations), strict=False):
        judgement = judge.judge(operation, answer)
        yield Step(operation, answer, judgement.findings, judgement.specified, judgement.not_compared)


class Trial:
    """One trace of a check, which may be played in pieces. It keeps its transcript."""

    def __init__(self, implementation: Implementation, judge: Judge, capability_filter: CapabilityFilter) -> None:
        self._implementation, self._filter = implementation, capability_filter
        self.judge = judge
        self.steps: list[Step] = []
        self.about: set[str] = set()  # Rules that a machine has set out to try, as a golden case names its own.
        self.after_play: Callable[[Trial], None] = lambda _: None
        self.over = False  # After an error nobody knows what state the implementation is in.

    @property
    def operations(self) -> list[Operation]:
        """As they were sent."""
        return [step.operation for step in self.steps]

    def play(self, operations: Iterable[Operation]) -> Self:
        filtered = () if self.over else self._filter.apply(operations)
        sent = [expecting(one.operation, None) if one.lacking else one.operation for one in filtered if one.operation]
        for step in play(self._implementation, self.judge, sent):
            answer = step.answer
            # What was sent ahead of an error has to be read, but only the end of the process means anything.
            if not self.over or answer.halted:
                self.steps.append(step)
            self.over |= bool(answer.halted or (answer.error and (step.findings or not answer.rejected)))
            if self.over and not self._implementation.sends_ahead:
                break
        self.after_play(self)
        return self
