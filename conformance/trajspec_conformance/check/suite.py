"""What is asked of one layer of an implementation, and how its answers are judged."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from trajspec_conformance.adapters.protocol import Level
from trajspec_conformance.cases.script import Script
from trajspec_conformance.check.shrink import Simplifier
from trajspec_conformance.check.trial import Trial
from trajspec_conformance.trace import Line
from trajspec_conformance.wire.implementation import Implementation

OpenTrial = Callable[[], AbstractContextManager[Trial]]


class Suite(Protocol):
    deviations: frozenset[str]  # Those that an adapter may be excused.
    rules: frozenset[str]  # Those that a whole run must exercise, unless unsupported.
    unsupported: dict[str, list[str]]
    simplifiers: Sequence[Simplifier]

    def new_trial(self) -> Trial: ...

    def scripts(self) -> Iterable[Script]:
        """Cheapest and most general first."""

    def closing(self, played: Sequence[Line]) -> Iterable[Line]:
        """What to play after any trace."""

    def search(self, open_trial: OpenTrial, seed: int) -> None:
        """One round of the stateful machine."""


def suite_for(implementation: Implementation, level: Level) -> Suite:
    if implementation.capabilities.layer == "gateway":
        from trajspec_conformance.lifecycle.suite import GatewaySuite

        return GatewaySuite(implementation, level)
    from trajspec_conformance.check.manager_suite import ManagerSuite

    return ManagerSuite(implementation, level)
