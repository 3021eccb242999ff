"""What a check found. It is built once, and every renderer draws from it."""

from collections.abc import Mapping
from typing import Literal

from attrs import frozen

from trajspec_conformance.check.finding import Finding
from trajspec_conformance.trace.operations import Operation
from trajspec_conformance.wire.capabilities import Capabilities, Level


@frozen(kw_only=True)
class Cause:
    """One thing that is wrong, however many answers it spoils."""

    finding: Finding
    case: str = ""  # Where it showed first. Empty if it is about the run as a whole.
    witness: tuple[Operation, ...] = ()  # The shortest trace found that shows it. It expects the specified answers.
    occurrences: int = 1
    laws: tuple[str, ...] = ()  # Those that the same answers break.
    needs: tuple[str, ...] = ()  # In words: each thing without which it goes away.
    reason: str = ""  # Of its waiver.


@frozen
class CaseResult:
    name: str
    outcome: Literal["passed", "failed", "unsupported", "excused"]
    failures: tuple[int, ...] = ()  # Positions among the failures of the report.


@frozen
class Loss:
    cause: str
    tokens: int
    share: float  # Of those sampled.


@frozen
class Profile:
    behaviours: Mapping[str, str]  # By probe: what happened, in words.
    trained_share: float | None  # Of the tokens sampled in the realistic sessions. None if one gave no sound answer.
    exported_per_trained: float | None
    causes: tuple[Loss, ...] = ()  # Of a gateway, largest first.
    not_checked: tuple[str, ...] = ()


@frozen
class Branch:
    """In the code under test."""

    file: str
    line: int
    text: str


@frozen(kw_only=True)
class Report:
    implementation: Capabilities
    level: Level
    seed: int
    failures: tuple[Cause, ...]
    known_deviations: tuple[Cause, ...]
    fixed_deviations: tuple[str, ...]
    waived: tuple[Cause, ...]
    unsupported: Mapping[str, tuple[str, ...]]  # Each missing capability, and the rules left unchecked.
    not_judged: tuple[str, ...]  # The laws, and the channels, for which the samples do not have the field.
    exercised: Mapping[str, int]
    cases: tuple[CaseResult, ...]
    operations: int
    stopped_early: bool
    profile: Profile | None
    notes: tuple[str, ...]
    never_ran: tuple[Branch, ...] | None  # None if that was not measured.
    against: str | None  # What it was compared with, in place of the laws and the rules.

    @property
    def ok(self) -> bool:
        return not self.failures
