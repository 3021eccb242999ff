"""What a check found. Every renderer draws from this."""

from collections import Counter
from typing import Literal

from attrs import define, field

from trajspec_conformance.adapters.protocol import Capabilities, Level
from trajspec_conformance.judges.finding import Finding
from trajspec_conformance.profile import Profile
from trajspec_conformance.trace import Line


@define
class Witnessed:
    """One root cause, and the shortest trace found that shows it."""

    finding: Finding
    case: str = ""
    trace: list[Line] = field(factory=list)
    laws: list[str] = field(factory=list)  # Those that the same answer breaks.
    reason: str = ""  # Of its waiver.
    replay: str = ""  # The command that shows it again, once the trace is saved.
    occurrences: int = 0


@define
class CaseResult:
    name: str
    failures: list[Witnessed]
    outcome: Literal["passed", "failed", "unsupported", "excused"]


@define
class Report:
    implementation: Capabilities
    level: Level
    seed: int
    failures: list[Witnessed] = field(factory=list)
    known_deviations: list[Witnessed] = field(factory=list)
    fixed_deviations: list[str] = field(factory=list)
    waived: list[Witnessed] = field(factory=list)
    unsupported: dict[str, list[str]] = field(factory=dict)  # Each missing capability, and the rules left unchecked.
    exercised: Counter[str] = field(factory=Counter)
    cases: list[CaseResult] = field(factory=list)
    operations: int = 0
    stopped_early: bool = False
    profile: Profile | None = None

    @property
    def ok(self) -> bool:
        return not self.failures
