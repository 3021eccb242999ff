"""The suite for a gateway."""

from collections.abc import Iterator, Sequence

from trajspec.lifecycle import Rule
from trajspec_conformance.adapters.protocol import GATEWAY_FEATURES, SAMPLE_FIELDS, Level
from trajspec_conformance.cases.script import Script
from trajspec_conformance.check.shrink import Simplifier
from trajspec_conformance.check.suite import OpenTrial
from trajspec_conformance.check.trial import Trial
from trajspec_conformance.judges.deviations import EMPTY_SAMPLE
from trajspec_conformance.lifecycle.cases import bystanders, golden_schedules, races
from trajspec_conformance.lifecycle.deviations import DEVIATIONS
from trajspec_conformance.lifecycle.fitting import GatewayFitter
from trajspec_conformance.lifecycle.judge import GatewayJudge
from trajspec_conformance.lifecycle.laws import LAWS, LawJudge
from trajspec_conformance.lifecycle.notation import SID
from trajspec_conformance.trace import Line
from trajspec_conformance.wire.implementation import Implementation

NEEDED_BY: dict[str, Sequence[str]] = {
    "cut": [Rule.BUDGET_CLAMPS, Rule.BUDGET_EMPTY_TURN, Rule.BUDGET_CUTS],
    "empty_turns": [Rule.BUDGET_EMPTY_TURN],
    "drop": [Rule.DROP_DISCARDS],
}
RELEVANT = SAMPLE_FIELDS | GATEWAY_FEATURES | {"threshold", *NEEDED_BY}
REQUIRED = {"op", "version", "id", "sid", "messages", "output_ids", "output_log_probs", "base_sample", "seconds"}


def fewer_fields(lines: list[Line]) -> Iterator[list[Line]]:
    for at, line in enumerate(lines):
        simpler = [{key: line[key] for key in line if key != name} for name in line if name not in REQUIRED]
        simpler += [line | {"gateway": {name: value}} for name, value in line.get("gateway", {}).items()]
        simpler += [line | {"messages": line["messages"][-1:]}] if "messages" in line else []
        yield from ([*lines[:at], one, *lines[at + 1 :]] for one in simpler)
    yield [line | {"sid": SID} if "sid" in line else line for line in lines]


class GatewaySuite:
    deviations = DEVIATIONS | {EMPTY_SAMPLE}
    simplifiers: Sequence[Simplifier] = (fewer_fields,)

    def __init__(self, implementation: Implementation, level: Level) -> None:
        self._implementation, self._exact = implementation, level == "exact"
        self.rules = frozenset(
            {*LAWS, "shape", "faithful", "once", "complete", *(map(str, Rule) if self._exact else ())}
        )
        lacking = sorted(RELEVANT - implementation.capabilities.supports)
        self.unsupported = {name: [*map(str, NEEDED_BY.get(name, ()) if self._exact else ())] for name in lacking}

    def new_trial(self) -> Trial:
        declared = self._implementation.capabilities
        judge = GatewayJudge(declared.supports) if self._exact else LawJudge()
        return Trial(self._implementation, judge, GatewayFitter(declared))

    def scripts(self) -> Iterator[Script]:
        yield from golden_schedules()
        yield from bystanders()
        yield from races()

    def closing(self, played: Sequence[Line]) -> Sequence[Line]:
        """Nothing: an ending leans on many rules, and a golden case should fail for its own alone."""
        return ()

    def search(self, open_trial: OpenTrial, seed: int) -> None:
        from trajspec_conformance.lifecycle.machine import run_gateway_machine

        run_gateway_machine(open_trial, seed)
