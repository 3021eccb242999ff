"""What a judge has to say about one answer."""

from collections import Counter
from collections.abc import Sequence
from typing import Final, Literal, Protocol

from attrs import field, frozen

from trajspec_conformance.trace.answers import Answer, Row
from trajspec_conformance.trace.operations import Operation

Kind = Literal[
    "mismatch",
    "law",
    "deviation",
    "difference",
    "nondeterministic",
    "crash",
    "hang",
    "waiver",
    "unreached",
    "data",
    "loss",
]

ISOLATED = "isolated"
"""The law that every subject has: an answer depends on nothing but its own session."""
NONDETERMINISTIC: Final = "nondeterministic"


@frozen
class Finding:
    """`suspects` is empty when `rule` is certain. Otherwise it holds each rule that shaped the right answer."""

    rule: str = field(converter=str)
    kind: Kind
    message: str
    suspects: frozenset[str] = frozenset()
    expected: Row | None = None
    actual: Row | None = None

    @property
    def gave_no_answer(self) -> bool:
        return self.kind in ("crash", "hang")


@frozen
class Judgement:
    findings: Sequence[Finding] = ()
    specified: Answer | None = None  # The right answer, where there is just one.
    not_compared: frozenset[str] = frozenset()  # What a law would have read, had the answer given it.


class Judge(Protocol):
    """Follows one transcript, and never calls an implementation."""

    exercised: Counter[str]

    def judge(self, operation: Operation, answer: Answer | None) -> Judgement:
        """`answer` is None where a recording has none."""


def side_effects_of(answer: Answer) -> list[Finding]:
    return [Finding(ISOLATED, "law", effect) for effect in answer.side_effects]
