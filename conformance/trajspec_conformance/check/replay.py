"""Comparing what a trace expects with the reference's answers, or with an implementation's.

Only an answer that could have been wrong counts as judged. `{}` for a turn says nothing about what will be trained, and
neither does the export of a session that had no turn.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import groupby, islice
from pathlib import Path
from types import MappingProxyType

from attrs import frozen

from trajspec_conformance.check.filter import CapabilityFilter
from trajspec_conformance.check.finding import Finding, Judge
from trajspec_conformance.check.suite import Subject
from trajspec_conformance.check.trial import play
from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.trace.answers import NOTHING_SAID, Answer
from trajspec_conformance.trace.lines import Warn
from trajspec_conformance.trace.live_sessions import LiveSessions
from trajspec_conformance.trace.operations import OPERATIONS, Operation, RecordTurn, Reset
from trajspec_conformance.trace.reader import Numbered, read_trace
from trajspec_conformance.wire.capabilities import Capabilities, Layer, Level
from trajspec_conformance.wire.implementation import Implementation

KEPT_PER_RULE = 3
LINES_SENT_AHEAD = 32


@frozen
class LocatedFinding:
    path: Path
    line: int
    finding: Finding


@frozen(kw_only=True)
class ReplayReport:
    files: int
    findings: tuple[LocatedFinding, ...]  # The first few for each rule.
    counts: Mapping[str, int]  # Of all findings, by rule.
    judged: int  # Answers.
    exports: int  # Those among them that export a session with a turn.
    skipped: int  # Lines that the implementation cannot take, or whose answer depends on one.
    lacking: tuple[str, ...]  # The capabilities that those need.
    not_judged: tuple[str, ...]  # The laws that no answer could be held to, and the channels that some left out.

    @property
    def ok(self) -> bool:
        return not self.findings


class Replay:
    """Without an implementation, the answers to judge are the trace's own."""

    def __init__(
        self,
        subject_of: Callable[[Layer, Implementation | None], Subject],
        implementation: Implementation | None,
        level: Level = "exact",
    ) -> None:
        self._level = level
        self._subject_of, self._implementation = subject_of, implementation
        self._findings: list[LocatedFinding] = []
        self._counts: Counter[str] = Counter()
        self._exercised: list[Counter[str]] = []  # By each judge.
        self._laws: dict[str, None] = {}
        self._not_compared: set[str] = set()
        self._lacking: set[str] = set()
        self._capabilities: Capabilities | None = None
        self._files = self._judged = self._skipped = self._exports_judged = self._exports_skipped = 0

    def add(self, path: Path, warn: Warn) -> None:
        self._files += 1
        for layer, stretch in groupby(_with_layers(path, read_trace(path, warn)), key=lambda pair: pair[0]):
            subject = self._subject_of(layer, self._implementation)
            operations = self._watching_data(subject, path, (numbered for _, numbered in stretch))
            if self._implementation is None:
                self._judge_recorded(subject, path, operations)
            elif self._implementation.capabilities.layer == layer:
                self._judge_answers(self._implementation, subject, path, operations)
            else:
                for _, operation in operations:
                    self._skip(operation, [f"layer {layer}"])

    def report(self) -> ReplayReport:
        """Raises if a PASS would mean nothing."""
        lacking = tuple(sorted(self._lacking))
        if not self._findings and (not self._judged or (self._exports_skipped and not self._exports_judged)):
            if self._skipped:
                skipped = f"{self._skipped:,} of the lines were skipped, as the implementation lacks"
                raise CannotJudge(f"nothing to check: no export was judged; {skipped}: {', '.join(lacking)}")
            raise CannotJudge("nothing to check: no line expects or gets an answer that could be wrong")
        never_judged = (law for law in self._laws if not any(one[law] for one in self._exercised))
        return ReplayReport(
            files=self._files,
            findings=tuple(self._findings),
            counts=MappingProxyType(dict(self._counts)),
            judged=self._judged,
            exports=self._exports_judged,
            skipped=self._skipped,
            lacking=lacking,
            not_judged=tuple(dict.fromkeys([*never_judged, *sorted(self._not_compared)])),
        )

    def _new_judge(self, subject: Subject, declared: Capabilities | None) -> Judge:
        judge = subject.replay_judge(declared) if self._level == "exact" else subject.law_judge(declared)
        self._exercised.append(judge.exercised)
        self._laws |= dict.fromkeys(subject.laws)
        return judge

    def _judge_recorded(self, subject: Subject, path: Path, operations: Iterable[Numbered]) -> None:
        judge, with_turns = self._new_judge(subject, None), LiveSessions(bool)
        for number, operation in operations:
            self._judged += _says_something(operation.expect)
            self._exports_judged += _exports_turns(with_turns, operation, operation.expect or NOTHING_SAID)
            judgement = judge.judge(operation, operation.expect)
            self._not_compared |= judgement.not_compared
            self._keep(path, number, judgement.findings)

    def _judge_answers(
        self, implementation: Implementation, subject: Subject, path: Path, operations: Iterable[Numbered]
    ) -> None:
        declared = self._capabilities = self._capabilities or subject.capabilities_of(implementation)
        judge, capability_filter = self._new_judge(subject, declared), subject.replay_filter(declared)
        sendable, with_turns = self._sendable(capability_filter, operations), LiveSessions(bool)
        while batch := list(islice(sendable, LINES_SENT_AHEAD)):
            numbers, sent = zip(*batch, strict=True)
            for number, step in zip(numbers, play(implementation, judge, sent), strict=False):
                answer = step.answer
                exported = _exports_turns(with_turns, step.operation, answer)
                self._exports_judged += exported
                self._judged += exported or _says_something(step.operation.expect) or bool(answer.seen or step.findings)
                self._not_compared |= step.not_compared
                self._keep(path, number, step.findings)
                if answer.halted:
                    return

    def _sendable(self, capability_filter: CapabilityFilter, operations: Iterable[Numbered]) -> Iterator[Numbered]:
        for number, operation in operations:
            *implied, filtered = capability_filter.apply([operation])
            if filtered.operation is None or filtered.lacking:
                self._skip(operation, filtered.lacking)
            yield from ((number, one.operation) for one in (*implied, filtered) if one.operation and not one.lacking)

    def _watching_data(self, subject: Subject, path: Path, operations: Iterable[Numbered]) -> Iterator[Numbered]:
        judge = subject.data_judge() if subject.data_judge else None
        for number, operation in operations:
            if judge:
                self._keep(path, number, judge.judge(operation, operation.expect).findings)
            yield number, operation

    def _skip(self, operation: Operation, lacking: Iterable[str]) -> None:
        self._skipped += 1
        self._exports_skipped += operation.exports
        self._lacking.update(lacking)

    def _keep(self, path: Path, number: int, findings: Iterable[Finding]) -> None:
        for finding in findings:
            self._counts[finding.rule] += 1
            if self._counts[finding.rule] <= KEPT_PER_RULE:
                self._findings.append(LocatedFinding(path, number, finding))


def _says_something(answer: Answer | None) -> bool:
    return answer not in (None, NOTHING_SAID)


def _exports_turns(with_turns: LiveSessions[bool], operation: Operation, answer: Answer) -> bool:
    """To be asked of each line in order. A gateway's samples come with whichever move lets its finish return."""
    had_turns = bool(with_turns.end(operation))
    if isinstance(operation, RecordTurn):
        with_turns.begin(operation.key)
    return (had_turns and answer.samples is not None) or any(event.samples for event in answer.seen or ())


def _with_layers(path: Path, operations: Iterable[Numbered]) -> Iterator[tuple[Layer, Numbered]]:
    """A schedule lasts from a reset with `gateway` to the next reset."""
    layer: Layer = "manager"
    for number, operation in operations:
        if isinstance(operation, Reset):
            layer = "manager" if operation.gateway is None else "gateway"
        elif (operation.op in OPERATIONS) != (layer == "manager"):
            needed = "without" if layer == "gateway" else "with"
            raise CannotJudge(f'{path}:{number}: op: {operation.op} has to follow a reset {needed} "gateway"')
        yield layer, (number, operation)
