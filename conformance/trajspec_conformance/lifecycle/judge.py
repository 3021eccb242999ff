"""Holding a schedule's transcript to the rules, through the model, and to the laws."""

from collections import Counter

from attrs import evolve

from trajspec import Json
from trajspec_conformance.judges.finding import Finding
from trajspec_conformance.lifecycle.deviations import DEVIATIONS
from trajspec_conformance.lifecycle.differences import OF_ONE_FIELD, Differences, suspecting
from trajspec_conformance.lifecycle.laws import LawJudge
from trajspec_conformance.lifecycle.world import World
from trajspec_conformance.trace.answers import Answer
from trajspec_conformance.trace.operations import Operation, Reset
from trajspec_conformance.trace.schedule import Finish, GatewayOperation


class GatewayJudge:
    """`declared` is what the gateway supports, or None for a recording. `claims` judges each `expect` as well.

    It keeps the worlds that explain every answer so far. A deviation has shown once all of them deviate in that way.
    """

    def __init__(self, declared: frozenset[str] | None, claims: "GatewayJudge | None" = None) -> None:
        self._laws, self._claims = LawJudge(), claims
        self._metadata_given: set[tuple[str, Json]] = set()
        self._differences = Differences(declared, lambda key, value: (key, value) in self._metadata_given)
        self._start(Reset())
        self.exercised: Counter[str] = self._laws.exercised
        self.expected: Answer | None = None

    def judge(self, operation: Operation, answer: Answer | None, claim: Answer | None = None) -> list[Finding]:
        unsafe = [one for one in self._laws.judge(operation, answer) if one.rule not in DEVIATIONS]
        claimed = self._claims.judge(operation, claim) if self._claims else []
        if isinstance(operation, GatewayOperation):
            wrong = self._follow(operation, answer)
        else:
            assert isinstance(operation, Reset)
            self._start(operation)
            wrong, self.expected = [], None
        if answer and answer.error is not None and self._worlds:
            return [
                Finding(suspecting(self.specified.rules - OF_ONE_FIELD, "").rule, answer.lost or "crash", answer.error)
            ]
        return wrong + unsafe or [evolve(one, message=f"in the trace's expect, {one.message}") for one in claimed]

    def _start(self, reset: Reset) -> None:
        self.specified = World.after(reset)
        self._worlds = [self.specified]

    def _follow(self, line: GatewayOperation, answer: Answer | None) -> list[Finding]:
        before = self._worlds
        worlds = [world for earlier in before for world in earlier.successors(line)]
        as_specified = before and before[0] is self.specified
        self.specified = worlds[0] if as_specified else next(self.specified.successors(line))
        self.expected = Answer(
            rejected=bool(self.specified.rejected), seen=tuple(due.seen for due in self.specified.due)
        )
        self.exercised.update(self.specified.rules)
        if isinstance(line, Finish):
            self._metadata_given.update((line.extra_metadata or {}).items())
        self._worlds = worlds
        if not worlds or answer is None or answer.error is not None:
            return []

        astray = [self._differences.in_course(world, line, answer) for world in worlds]
        wrong = [
            [one] if one else [*self._differences.in_fields(world, answer)]
            for one, world in zip(astray, worlds, strict=True)
        ]
        distances = [(bool(one), len(found)) for one, found in zip(astray, wrong, strict=True)]
        nearest = [at for at, distance in enumerate(distances) if distance == min(distances)]
        if astray[nearest[0]]:
            self._worlds = []
            return wrong[0]
        self._worlds = [worlds[at] for at in nearest]
        shown = [
            evolve(wrong[ruled_out][0], rule=name, kind="deviation", suspects=frozenset())
            for name in sorted(set.intersection(*(world.deviations for world in self._worlds)))
            for ruled_out in [at for at, world in enumerate(worlds) if name not in world.deviations][:1]
        ]
        return wrong[nearest[0]] + shown
