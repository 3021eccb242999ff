"""The suite for a gateway."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from trajspec.lifecycle import Rule
from trajspec_conformance.check.blame import Diagnosis, Experiment
from trajspec_conformance.check.finding import Finding
from trajspec_conformance.check.report import Profile
from trajspec_conformance.check.shrink import Simplifier
from trajspec_conformance.check.suite import PROFILE, SEARCH, Machine, OpenTrial, Subject
from trajspec_conformance.check.trial import Trial
from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.lifecycle.blame import RANKING
from trajspec_conformance.lifecycle.cases.golden import golden_cases
from trajspec_conformance.lifecycle.cases.probes import FIRST_TURN, bystanders, races
from trajspec_conformance.lifecycle.deviations import DEVIATIONS
from trajspec_conformance.lifecycle.filter import GatewayFilter
from trajspec_conformance.lifecycle.judge import RuleJudge
from trajspec_conformance.lifecycle.laws import LAWS, LawJudge
from trajspec_conformance.lifecycle.round_trip.profile import measure_profile
from trajspec_conformance.lifecycle.simplifiers import fewer_fields, shorter_texts
from trajspec_conformance.manager.credit_laws import CREDIT_LAWS
from trajspec_conformance.manager.deviations import EMPTY_SAMPLE
from trajspec_conformance.manager.export_laws import EXPORT_LAWS
from trajspec_conformance.trace.case import Case
from trajspec_conformance.trace.notation.schedules import move
from trajspec_conformance.trace.operations import Operation
from trajspec_conformance.wire.capabilities import GATEWAY_FEATURES, SAMPLE_FIELDS, Level
from trajspec_conformance.wire.implementation import Implementation

NEEDED_BY: dict[str, Sequence[str]] = {
    "cut": [Rule.BUDGET_CLAMPS, Rule.BUDGET_EMPTY_TURN, Rule.BUDGET_CUTS],
    "empty_turns": [Rule.BUDGET_EMPTY_TURN],
    "drop": [Rule.DROP_DISCARDS],
}
RELEVANT = SAMPLE_FIELDS | GATEWAY_FEATURES | {"threshold", "round_trip", *NEEDED_BY}


class GatewaySuite:
    deviations = DEVIATIONS | {EMPTY_SAMPLE}
    laws_of_fields = frozenset(CREDIT_LAWS)
    ranking = RANKING
    is_cheap_to_measure = False  # The tracer would also see every call of the HTTP stack.
    simplifiers: Sequence[Simplifier] = (shorter_texts, fewer_fields)

    def __init__(self, implementation: Implementation, level: Level, corpus: Sequence[Path] = ()) -> None:
        if corpus:
            raise CannotJudge("--corpus holds a manager's sessions, and cannot be played to a gateway")
        self._implementation, self.level = implementation, level
        exact = level == "exact"
        self.rules = frozenset({*LAWS, *EXPORT_LAWS, *CREDIT_LAWS, *(map(str, Rule) if exact else ())})
        lacking = sorted(RELEVANT - implementation.capabilities.supports)
        self.unsupported = {name: (*map(str, NEEDED_BY.get(name, ()) if exact else ()),) for name in lacking}

    @property
    def survey(self) -> Sequence[Operation]:
        return [*map(move, ("reset", *FIRST_TURN, "finish f"))]

    def new_trial(self) -> Trial:
        declared = self._implementation.capabilities
        judge = RuleJudge(declared) if self.level == "exact" else LawJudge(declared)
        return Trial(self._implementation, judge, GatewayFilter(declared))

    def cases(self) -> Iterator[Case]:
        yield from golden_cases()
        yield from bystanders()
        yield from races()
        yield SEARCH
        yield from [PROFILE] * ("round_trip" in self._implementation.capabilities.supports)

    def closing(self, played: Sequence[Operation]) -> Sequence[Operation]:
        """Nothing: an ending leans on many rules, and a golden case should fail for its own alone."""
        return ()

    def machine(self) -> Machine:
        from trajspec_conformance.lifecycle.machine import RUNS, STEPS, GatewayMachine

        return Machine(GatewayMachine, tuple, RUNS, STEPS)

    def notice(self, played: Sequence[Operation]) -> None:
        """Its search is not steered."""

    def diagnose(self, finding: Finding, witness: Sequence[Operation], experiment: Experiment) -> Diagnosis:
        """Shrinking has left out every field that the failure does not need."""
        return Diagnosis()

    def notes(self) -> Sequence[str]:
        return ()

    def profile(self, open_trial: OpenTrial) -> Profile:
        return measure_profile(open_trial, self._implementation.capabilities)


SUBJECT = Subject(
    suite=GatewaySuite,
    replay_filter=GatewayFilter,
    replay_judge=lambda declared: RuleJudge(declared, judges_expect=declared is not None),
    law_judge=LawJudge,
    laws=(*LAWS, *EXPORT_LAWS, *CREDIT_LAWS),
    capabilities_of=lambda implementation: implementation.capabilities,
)
