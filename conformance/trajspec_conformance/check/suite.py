"""All that the engine knows of a subject."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol

from attrs import field, frozen

from trajspec_conformance.check.blame import Diagnosis, Experiment, Ranking
from trajspec_conformance.check.filter import CapabilityFilter
from trajspec_conformance.check.finding import Finding, Judge
from trajspec_conformance.check.report import Profile
from trajspec_conformance.check.shrink import Simplifier
from trajspec_conformance.check.trial import Trial
from trajspec_conformance.trace.case import Case
from trajspec_conformance.trace.operations import Operation
from trajspec_conformance.wire.capabilities import Capabilities, Level
from trajspec_conformance.wire.implementation import Implementation

OpenTrial = Callable[[], AbstractContextManager[Trial]]
"""Gives a fresh trial. Its findings are filed when it is left."""


@frozen
class Sweep(Case):
    """Many traces, each from a reset. They are made only when the run gets to them."""

    traces: Callable[[], Iterable[Sequence[Operation]]] = field(kw_only=True)


SEARCH = Case("stateful-search")
PROFILE = Case("profile")
"""These two have no operations of their own. They stand for `Suite.machine` and `Suite.profile`."""


@frozen
class Machine:
    kind: type[
        Any
    ]  # A `TrialMachine`. To name that class here would import Hypothesis, which a quick failure can skip.
    arguments: Callable[[], tuple[object, ...]]  # Those after its referee.
    runs: int
    steps: int


class Suite(Protocol):
    """What is asked of one implementation, at one level, and how its answers are judged."""

    level: Level
    rules: frozenset[str]  # Those that a whole run must exercise, unless they are unsupported.
    laws_of_fields: frozenset[str]  # Those among them that are judged only where an answer has their field.
    deviations: frozenset[str]  # Those that an adapter may be excused.
    unsupported: dict[str, tuple[str, ...]]  # Each missing capability, and the rules that it leaves unchecked.
    is_cheap_to_measure: bool  # If not, branches are measured only in a long search.
    ranking: Ranking
    simplifiers: Sequence[Simplifier]

    @property
    def survey(self) -> Sequence[Operation]:
        """A short trace that does a little of everything."""

    def new_trial(self) -> Trial: ...

    def cases(self) -> Iterable[Case]:
        """The cheapest and most general first."""

    def closing(self, played: Sequence[Operation]) -> Iterable[Operation]:
        """What to play after any trace."""

    def machine(self) -> Machine:
        """The stateful machine, and how long one round of it is."""

    def notice(self, played: Sequence[Operation]) -> None:
        """Told of each trace once it is over, so that it can steer its search."""

    def diagnose(self, finding: Finding, witness: Sequence[Operation], experiment: Experiment) -> Diagnosis:
        """Vary a shrunk trace, to see what the finding hangs on."""

    def notes(self) -> Iterable[str]:
        """For the report of a run that has ended."""

    def profile(self, open_trial: OpenTrial) -> Profile | None:
        """What the implementation does where the laws leave it free."""


@frozen(kw_only=True)
class Subject:
    """A manager, or a gateway."""

    suite: Callable[[Implementation, Level, Sequence[Path]], Suite]  # The paths are those of a corpus.
    replay_filter: Callable[[Capabilities], CapabilityFilter]
    replay_judge: Callable[[Capabilities | None], Judge]  # From None where the answers are those of a recording.
    law_judge: Callable[[Capabilities | None], Judge]  # The same, by the laws alone.
    laws: Sequence[str]
    capabilities_of: Callable[[Implementation], Capabilities]  # Those that it declares, less any that fail their probe.
    data_judge: Callable[[], Judge] | None = None  # For what is wrong in a file, whoever answers it.
