"""What a judge has to say about one answer."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Literal, Protocol

from attrs import field, frozen

from trajspec_conformance.trace.answers import Answer, Row
from trajspec_conformance.trace.operations import Operation

Kind = Literal["mismatch", "law", "deviation", "crash", "hang", "waiver", "unreached", "data"]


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


def brief(value: object, most: int = 120) -> str:
    """As JSON, which users of every language read, and with escapes, which tell look-alike characters apart."""
    text = json.dumps(value, separators=(",", ":"), default=_spelled)
    return text if len(text) <= most else f"{text[: most - 15]}...{text[-12:]}"


def _spelled(value: object) -> object:
    return dict(value) if isinstance(value, Mapping) else list(value) if isinstance(value, Iterable) else repr(value)
