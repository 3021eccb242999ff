"""What the audit finds. These values are small, and their field names are those of the JSON report."""

from collections import Counter
from collections.abc import Sequence
from typing import Final, Literal

from attrs import define, field, frozen

from trajspec_conformance.audit.evidence import Divergence, FieldDifference

Ending = Literal["exported", "dropped", "live", "unanswered", "failed", "unreadable", "unrecorded"]
"""Only the first is judged. The tokens of a dropped session stand apart, and those of the others are `unjudged`."""

UNRECORDED: Final = "unrecorded"


@frozen
class Options:
    thresholds: tuple[int, ...] = ()
    pictures: bool = False
    forecast: bool = False
    waived: frozenset[str] = frozenset()


@frozen
class Problem:
    """A broken law, a known deviation, a fault in the data, or a gap in the recording."""

    rule: str
    kind: str
    message: str
    file: str
    line: int
    sid: str | None
    turn: int | None = None
    waived: bool = False


@frozen
class SkippedCall:
    """A call that never became a turn. Its tokens are lost all the same."""

    reason: Literal["ignored", "rejected"]
    why: str
    file: str
    line: int
    sid: str
    tokens: int


@frozen
class Evidence:
    fields: Sequence[FieldDifference] = ()
    divergence: Divergence | None = None


@frozen
class TurnAccount:
    turn: int
    line: int
    sampled: int
    trained: int
    lost: dict[str, int]
    finish_reason: str
    caused_by: int | None = None
    tokens_matched: bool = False  # It was lost, although a later prompt holds exactly its tokens.
    evidence: Evidence | None = None


@frozen
class Split:
    """Why there is one more sample: `turn` parted from `other_turn`, under the rule `cause`."""

    sample: int
    cause: str
    turn: int | None = None
    other_turn: int | None = None
    evidence: Evidence | None = None


@frozen
class Outcome:
    trained: int = 0
    samples: int = 0
    exported: int = 0

    def __add__(self, other: "Outcome") -> "Outcome":
        return Outcome(self.trained + other.trained, self.samples + other.samples, self.exported + other.exported)


@frozen
class Picture:
    """For the page alone."""

    tree: Sequence[tuple[int, bool, str, str, int | None]]  # Indent, starts a branch, role, text, turn.
    strips: Sequence[Sequence[tuple[str, int, int]]]  # For each sample: fate, start, end.


@define(kw_only=True)
class Account:
    """One session. Unless it was judged, all its tokens are `unjudged` or `dropped`, and it has no other figure."""

    file: str
    line: int
    sid: str
    ending: Ending
    threshold: int
    max_sample_tokens: int = 0
    matches_reference: bool | None = None  # In tokens and masks. None without recorded samples.
    sampled: int = 0
    trained: int = 0
    lost: Counter[str] = field(factory=Counter)
    unjudged: int = 0
    dropped: int = 0
    calls: int = 0
    group_index: int | str | None = None
    reward: float | None = None
    sample_rewards: Sequence[float] = ()  # Empty unless each is a finite number.
    judged_laws: Sequence[str] = ()
    not_compared: Sequence[str] = ()  # The channels that no sample, or no turn, has.
    excess: int = 0  # Trained positions that no sampled token backs.
    samples: int = 0
    exported: int = 0
    turns: Sequence[TurnAccount] = ()
    splits: Sequence[Split] = ()
    what_if: dict[int, Outcome] = field(factory=dict)
    lower_bound: Outcome | None = None
    problems: Sequence[Problem] = ()
    picture: Picture | None = None
    forecast: "Account | None" = None  # What the reference would export of a session that was not judged.


Event = Account | Problem | SkippedCall | str
"""A string is a note about the input."""
