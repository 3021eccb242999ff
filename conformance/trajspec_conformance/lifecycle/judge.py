"""Holding a schedule's transcript to the rules, through the model, and to the laws.

The judge keeps the worlds that explain every answer so far. On each line every world gives its successors, and those
nearest to the answer stay. If even they expected other things to happen, nobody knows the gateway's state any more, and
the rest of the schedule is held to the laws alone. A deviation has shown once all remaining worlds deviate in that way.
"""

from collections import Counter

from attrs import evolve

from trajspec.lifecycle import Rule
from trajspec_conformance.check.finding import Finding, Judgement
from trajspec_conformance.lifecycle.blame import OF_ONE_FIELD, suspecting
from trajspec_conformance.lifecycle.comparison import Comparison, unmatched
from trajspec_conformance.lifecycle.deviations import DEVIATIONS
from trajspec_conformance.lifecycle.laws import LawJudge
from trajspec_conformance.lifecycle.oracle import World
from trajspec_conformance.manager.metadata import GivenMetadata
from trajspec_conformance.trace.answers import Answer
from trajspec_conformance.trace.operations import Operation, Reset
from trajspec_conformance.trace.schedule import Converse, Finish, GatewayOperation
from trajspec_conformance.wire.capabilities import Capabilities


class RuleJudge:
    """`declared` is what the gateway says of itself, or None for a recording. `judges_expect` judges `expect` too."""

    def __init__(self, declared: Capabilities | None, *, judges_expect: bool = False) -> None:
        self._laws, self._given = LawJudge(declared), GivenMetadata()
        self._of_expect = RuleJudge(None) if judges_expect else None
        self._comparison = Comparison(declared.supports if declared else None, self._given)
        self._start(Reset())
        self.exercised: Counter[str] = self._laws.exercised

    def judge(self, operation: Operation, answer: Answer | None) -> Judgement:
        by_the_laws = self._laws.judge(operation, answer)
        unsafe = [one for one in by_the_laws.findings if one.rule not in DEVIATIONS]
        in_expect = self._of_expect.judge(operation, operation.expect).findings if self._of_expect else ()
        if isinstance(operation, Converse):
            # How a reply is parsed is not specified, but the client has to be able to read it.
            errors = [one.error for one in (answer and answer.seen) or () if one.error]
            unreadable = [suspecting({Rule.REPLY_OUTPUT}, error) for error in errors]
            return Judgement(unreadable + unsafe, None, by_the_laws.not_compared)
        if isinstance(operation, GatewayOperation):
            wrong = self._follow(operation, answer)
            specified = self._specified.answer
        else:
            assert isinstance(operation, Reset)
            self._start(operation)
            wrong, specified = [], None
        if answer and answer.error is not None and self._worlds:
            rule = suspecting(self._specified.rules - OF_ONE_FIELD, "").rule
            return Judgement([Finding(rule, answer.halted or "crash", answer.error)], specified)
        misstated = [evolve(one, message=f"in the trace's expect, {one.message}") for one in in_expect]
        return Judgement(wrong + unsafe or misstated, specified, by_the_laws.not_compared)

    def _start(self, reset: Reset) -> None:
        self._specified = World.after(reset)
        self._worlds = [self._specified]

    def _follow(self, move: GatewayOperation, answer: Answer | None) -> list[Finding]:
        specified_is_first = bool(self._worlds) and self._worlds[0] is self._specified
        worlds = self._worlds = [world for earlier in self._worlds for world in earlier.successors(move)]
        self._specified = worlds[0] if specified_is_first else next(self._specified.successors(move))
        self.exercised.update(self._specified.rules)
        if isinstance(move, Finish):
            self._given.add(move.extra_metadata)
        if not worlds or answer is None or answer.error is not None:
            return []

        wrong_events = [self._comparison.in_events(world, move, answer) for world in worlds]
        wrong = [
            [one] if one else [*self._comparison.in_fields(world, answer)]
            for one, world in zip(wrong_events, worlds, strict=True)
        ]
        distances = [(bool(one), len(found)) for one, found in zip(wrong_events, wrong, strict=True)]
        nearest = [at for at, distance in enumerate(distances) if distance == min(distances)]
        if wrong_events[nearest[0]]:
            self._worlds = []
            counts = [len(missing) + len(extra) for missing, extra in (unmatched(one, answer) for one in worlds)]
            return wrong[counts.index(min(counts))]
        self._worlds = [worlds[at] for at in nearest]
        shown = [
            evolve(wrong[ruled_out][0], rule=name, kind="deviation", suspects=frozenset())
            for name in sorted(set.intersection(*(world.deviations for world in self._worlds)))
            for ruled_out in [at for at, world in enumerate(worlds) if name not in world.deviations][:1]
        ]
        return wrong[nearest[0]] + shown
