"""One trace played against an implementation, and judged line by line."""

from collections.abc import Iterable, Iterator
from typing import Protocol, Self

from attrs import evolve

from trajspec_conformance.cases.script import reset
from trajspec_conformance.judges.finding import Finding, Judge
from trajspec_conformance.trace import Line
from trajspec_conformance.trace.answers import Answer
from trajspec_conformance.trace.codec import Decoder, Entry, Malformed, convert, to_plain
from trajspec_conformance.trace.operations import GetTrajectory, RecordTurn
from trajspec_conformance.wire.implementation import Implementation


class Fits(Protocol):
    altered: bool

    def fit(self, line: Line) -> Line | None: ...


class Trial:
    def __init__(self, implementation: Implementation, judge: Judge, fitter: Fits) -> None:
        self._implementation, self._fitter, self._decoder = implementation, fitter, Decoder()
        self._instances: set[int] = set()
        self._expected: list[Answer | None] = []
        self._failed = False  # What follows an error is a consequence of it.
        self.judge = judge
        self.lines: list[Line] = []
        self.answers: list[Answer] = []
        self.findings: list[tuple[int, list[Finding]]] = []  # By position in `lines`.
        self.over = False  # After an error nobody knows what state the implementation is in.
        self.cost = 0  # Roughly microseconds, but the same on every run.

    def play(self, lines: Iterable[Line]) -> Self:
        entries = [] if self.over else list(self._fitted(lines))
        for entry, said in zip(entries, self._implementation.answers([one.line for one in entries]), strict=False):
            self._step(entry, said)
            if self.over and not self._implementation.sends_ahead:
                break
        return self

    def witness(self, last: int) -> list[Line]:
        """The trace up to a line, with the specified answers as its `expect`."""
        pairs = zip(self.lines[: last + 1], self._expected, strict=False)
        return [
            without_claim(line) | ({"expect": said} if (said := one and to_plain(one)) else {}) for line, one in pairs
        ]

    def _fitted(self, lines: Iterable[Line]) -> Iterator[Entry]:
        for line in lines:
            instance = line.get("manager", 0)
            if line["op"] != "reset" and instance not in self._instances:
                yield from self._fitted([reset(manager=instance) if instance else reset()])
            self._instances.add(instance)
            if (fitted := self._fitter.fit(line)) is not None:
                entry = self._decoder.decode(fitted)
                yield evolve(entry, claim=None) if self._fitter.altered else entry

    def _step(self, entry: Entry, said: Line) -> None:
        answer, findings = judged(entry, said, self.judge)
        findings = [] if self._failed and not answer.lost else findings
        self._failed |= answer.error is not None and any(one.kind != "deviation" for one in findings)
        if findings:
            self.findings.append((len(self.lines), findings))
        self.lines.append(entry.line)
        self.answers.append(answer)
        self._expected.append(self.judge.expected)
        self.over |= bool(answer.lost or (answer.error and (findings or not answer.rejected)))
        self.cost += 400
        if isinstance(call := entry.operation, RecordTurn):
            self.cost += 2 * len(call.prompt_messages) + (len(call.turn.prompt_ids) + len(call.turn.output_ids)) // 2


def judged(entry: Entry, said: Line, judge: Judge) -> tuple[Answer, list[Finding]]:
    exporting = isinstance(entry.operation, GetTrajectory)
    try:
        answer = convert(said, Answer)
        if exporting and answer.samples is None and answer.error is None:
            raise Malformed("samples: missing")
    except Malformed as error:
        answer = Answer(error=f"the answer is malformed: {error}")
        findings = judge.judge(entry.operation, answer)
        return answer, [Finding("shape", "law", answer.error or "")] if exporting else findings
    return answer, judge.judge(entry.operation, answer, entry.claim)


def without_claim(line: Line) -> Line:
    return {field: value for field, value in line.items() if field != "expect"}
