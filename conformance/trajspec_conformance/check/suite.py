"""All that the engine knows of a subject."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from attrs import frozen

from trajspec_conformance.check.blame import Ranking
from trajspec_conformance.check.filter import CapabilityFilter
from trajspec_conformance.check.finding import Judge
from trajspec_conformance.check.report import Profile
from trajspec_conformance.check.shrink import Simplifier
from trajspec_conformance.check.trial import Trial
from trajspec_conformance.trace.case import Case
from trajspec_conformance.trace.operations import Operation
from trajspec_conformance.wire.capabilities import Capabilities, Level
from trajspec_conformance.wire.implementation import Implementation

OpenTrial = Callable[[], AbstractContextManager[Trial]]
"""Gives a fresh trial. Its findings are filed when it is left."""

SEARCH = Case("stateful-search")
PROFILE = Case("profile")
"""These two have no operations of their own. They stand for `Suite.search` and `Suite.profile`."""


class Suite(Protocol):
    """What is asked of one implementation, at one level, and how its answers are judged."""

    level: Level
    rules: frozenset[str]  # Those that a whole run must exercise, unless they are unsupported.
    deviations: frozenset[str]  # Those that an adapter may be excused.
    unsupported: dict[str, tuple[str, ...]]  # Each missing capability, and the rules that it leaves unchecked.
    ranking: Ranking
    simplifiers: Sequence[Simplifier]

    def new_trial(self) -> Trial: ...

    def cases(self) -> Iterable[Case]:
        """The cheapest and most general first."""

    def closing(self, played: Sequence[Operation]) -> Iterable[Operation]:
        """What to play after any trace."""

    def search(self, open_trial: OpenTrial, seed: int) -> None:
        """One round of the stateful machine."""

    def profile(self, open_trial: OpenTrial) -> Profile | None:
        """What the implementation does where the laws leave it free."""


@frozen(kw_only=True)
class Subject:
    """A manager, or a gateway."""

    suite: Callable[[Implementation, Level], Suite]
    replay_filter: Callable[[Capabilities], CapabilityFilter]
    # From what the implementation supports, or from None where the answers are those of a recording.
    replay_judge: Callable[[frozenset[str] | None], Judge]
    capabilities_of: Callable[[Implementation], Capabilities]  # Those that it declares, less any that fail their probe.
    data_judge: Callable[[], Judge] | None = None  # For what is wrong in a file, whoever answers it.
