"""An implementation as the engine sees it: something that declares capabilities and answers operations."""

import codecs
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Self

from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.trace import Line
from trajspec_conformance.trace.answers import Answer, MalformedAnswer
from trajspec_conformance.trace.decoding import Malformed, decode_answer
from trajspec_conformance.trace.encoding import CompactEncoder, WholeEncoder
from trajspec_conformance.trace.json_text import as_ascii, parse
from trajspec_conformance.trace.operations import GetTrajectory, Operation
from trajspec_conformance.trace.plain import dumps
from trajspec_conformance.wire.capabilities import Capabilities
from trajspec_conformance.wire.host import Host

LEAST_SAVING = 256
"""Tokens. A smaller call is sent whole, so that an adapter gets messages that no earlier call has held."""


class Implementation(ABC):
    capabilities: Capabilities
    sends_ahead = False  # If so, every operation given to `answers` is played, and every answer has to be read.
    against: str | None = None  # The name of an earlier version that is asked everything too.

    def __init__(self) -> None:
        self._compact, self._whole = CompactEncoder(LEAST_SAVING), WholeEncoder()

    @abstractmethod
    def answers(self, operations: Sequence[Operation]) -> Iterator[Answer]:
        """One for each operation, but none after the process has halted."""

    @abstractmethod
    def close(self) -> None:
        """Let go of everything. The next question starts afresh."""

    @abstractmethod
    def inspect(self, question: str) -> Line:
        """One of `inspector.QUESTIONS`. The answer is empty if there is nobody to ask."""

    def ask(self, operation: Operation) -> Answer:
        (answer,) = self.answers([operation])
        return answer

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _request(self, operation: Operation) -> bytes:
        if "extends" in self.capabilities.supports:
            return as_ascii(self._compact.request_line(operation))
        return self._whole.request_text(operation).encode()


class InProcess(Implementation):
    """For the debugger. Nothing here limits time or memory."""

    def __init__(self, host: Host) -> None:
        super().__init__()
        self._host, self.capabilities = host, host.capabilities

    def answers(self, operations: Sequence[Operation]) -> Iterator[Answer]:
        for operation in operations:
            yield as_answer(operation, read_object(self._host.answer(self._request(operation)).encode()))

    def inspect(self, question: str) -> Line:
        return read_object(self._host.answer(dumps({"op": question}).encode()).encode())

    def close(self) -> None:
        self._host.close()


def read_object(text: bytes) -> Line:
    """A line that an implementation wrote."""
    try:
        said = parse(text.removeprefix(codecs.BOM_UTF8))
    except (ValueError, RecursionError):
        said = None
    if not isinstance(said, dict):
        raise Malformed(f"the answer is not a JSON object: {text[:80]!r}")
    if "unusable" in said:
        raise CannotJudge(str(said["unusable"]))
    return said


def as_answer(operation: Operation, said: Line) -> Answer:
    try:
        answer = decode_answer(said)
        if isinstance(operation, GetTrajectory) and answer.samples is None and answer.error is None:
            raise Malformed("samples: missing")
    except Malformed as error:
        return MalformedAnswer(error=f"the answer is malformed: {error}")
    return answer
