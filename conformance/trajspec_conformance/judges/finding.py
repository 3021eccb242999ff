"""What a judge has to say about one answer."""

import reprlib
from collections import Counter
from typing import Literal, Protocol

from attrs import field, frozen

from trajspec_conformance.trace.answers import Answer, Row
from trajspec_conformance.trace.operations import Operation

Kind = Literal["mismatch", "law", "deviation", "crash", "hang", "waiver", "unreached", "data"]

_BRIEF = reprlib.Repr()
_BRIEF.maxstring = _BRIEF.maxother = 120
_BRIEF.maxlist = _BRIEF.maxtuple = 12


@frozen
class Finding:
    """`suspects` is empty when `rule` is certain. Otherwise it holds each rule that shaped the right answer."""

    rule: str = field(converter=str)
    kind: Kind
    message: str
    suspects: frozenset[str] = frozenset()
    expected: Row | None = None
    actual: Row | None = None


class Judge(Protocol):
    exercised: Counter[str]
    expected: Answer | None
    """The specified answer to the latest operation, where there is just one."""

    def judge(self, operation: Operation, answer: Answer | None, claim: Answer | None = None) -> list[Finding]:
        """`answer` is None where a recording has none. `claim` is what somebody else says it should be."""


def brief(value: object) -> str:
    return _BRIEF.repr(value)
