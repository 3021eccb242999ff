"""One trace played against an implementation, and judged line by line."""

from collections.abc import Iterable
from typing import Protocol, Self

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
        self.judge = judge
        self.lines: list[Line] = []
        self.answers: list[Answer] = []
        self.findings: list[tuple[int, list[Finding]]] = []  # By position in `lines`.
        self.over = False  # After an error nobody knows what state the implementation is in.
        self.cost = 0  # Roughly microseconds, but the same on every run.

    def play(self, lines: Iterable[Line]) -> Self:
        for line in lines:
            if line["op"] != "reset" and (instance := line.get("manager", 0)) not in self._instances:
                self.play([reset(manager=instance) if instance else reset()])
            if self.over:
                break
            if (fitted := self._fitter.fit(line)) is not None:
                self._step(self._decoder.decode(fitted))
        return self

    def witness(self, last: int) -> list[Line]:
        """The trace up to a line, with the specified answers as its `expect`."""
        pairs = zip(self.lines[: last + 1], self._expected, strict=False)
        return [
            without_claim(line) | ({"expect": said} if (said := one and to_plain(one)) else {}) for line, one in pairs
        ]

    def _step(self, entry: Entry) -> None:
        answer, findings = execute(self._implementation, entry, self.judge, trust_claim=not self._fitter.altered)
        if findings:
            self.findings.append((len(self.lines), findings))
        self.lines.append(entry.line)
        self.answers.append(answer)
        self._expected.append(self.judge.expected)
        self._instances.add(entry.line.get("manager", 0))
        self.over = bool(answer.lost or (answer.error and (findings or not answer.rejected)))
        self.cost += 400
        if isinstance(call := entry.operation, RecordTurn):
            self.cost += 2 * len(call.prompt_messages) + (len(call.turn.prompt_ids) + len(call.turn.output_ids)) // 2


def execute(
    implementation: Implementation, entry: Entry, judge: Judge, *, trust_claim: bool = True
) -> tuple[Answer, list[Finding]]:
    exporting = isinstance(entry.operation, GetTrajectory)
    try:
        answer = convert(implementation.ask(entry.line), Answer)
        if exporting and answer.samples is None and answer.error is None:
            raise Malformed("samples: missing")
    except Malformed as error:
        answer = Answer(error=f"the answer is malformed: {error}")
        findings = judge.judge(entry.operation, answer)
        return answer, [Finding("shape", "law", answer.error or "")] if exporting else findings
    return answer, judge.judge(entry.operation, answer, entry.claim if trust_claim else None)


def without_claim(line: Line) -> Line:
    return {field: value for field, value in line.items() if field != "expect"}
