"""From the lines of one file to the account of each session.

Calls wait as they were written until their session ends, so that only one session at a time is held expanded.
"""

from collections.abc import Iterator
from pathlib import Path

from attrs import define, field

import trajspec
from trajspec_conformance.audit.account import Ending, Event, Options, Problem, SkippedCall
from trajspec_conformance.audit.ledger import EndedSession, settle
from trajspec_conformance.check.finding import Finding
from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.manager.laws import LawJudge, accepted
from trajspec_conformance.manager.logprobs import non_finite
from trajspec_conformance.trace.expansion import Expansion
from trajspec_conformance.trace.live_sessions import LiveSessions
from trajspec_conformance.trace.operations import DropSession, GetTrajectory, Operation, RecordTurn, Reset, Status, Tree
from trajspec_conformance.trace.reader import Numbered, read_unresolved, resolved


@define
class _LiveSession:
    waiting: list[Numbered] = field(factory=list)
    turn_lines: list[int] = field(factory=list)
    problems: list[Problem] = field(factory=list)


def audit_file(path: Path, options: Options) -> Iterator[Event]:
    notes: list[str] = []
    audit = _FileAudit(path, options)
    number = 0
    for number, operation in read_unresolved(path, notes.append, Expansion(all_at_once=False)):
        yield from audit.follow(number, operation)
    yield from audit.export_live(number)
    yield from notes


class _FileAudit:
    def __init__(self, path: Path, options: Options) -> None:
        self._path, self._options = path, options
        self._live = LiveSessions(_LiveSession)
        self._judge = LawJudge()
        self._thresholds: dict[int, int | None] = {}

    def follow(self, number: int, operation: Operation) -> Iterator[Event]:
        match operation:
            case RecordTurn():
                self._live[operation.key].waiting.append((number, operation))
            case GetTrajectory() | DropSession():
                yield from self._end(number, operation)
            case Status() | Tree():
                yield from self._problems(self._findings(operation), number, operation.sid)
            case Reset():
                yield from self.export_live(number, operation.manager)
                self._thresholds[operation.manager] = operation.fork_threshold_tokens
                yield from self._problems(self._findings(operation), number, None)
            case _:
                problem = f"{operation.op} belongs to the request lifecycle; audit reads a manager's operations"
                raise CannotJudge(f"{self._path}:{number}: op: {problem}")

    def export_live(self, number: int, only_instance: int | None = None) -> Iterator[Event]:
        for instance, sid in self._live:
            if only_instance in (None, instance):
                request = GetTrajectory(manager=instance, sid=sid, base_sample=trajspec.BaseSample())
                yield from self._end(number, request, "live")

    def _findings(self, operation: Operation) -> list[Finding]:
        return list(self._judge.judge(operation, operation.expect).findings)

    def _end(
        self, number: int, request: GetTrajectory | DropSession, unanswered: Ending = "unanswered"
    ) -> Iterator[Event]:
        session = self._live[request.key]
        yield from self._take_calls(session)
        rows = request.expect.samples if request.expect and isinstance(request, GetTrajectory) else None
        findings = self._findings(request)
        if not any(problem.kind == "data" for problem in session.problems):
            for at, row in enumerate(rows or ()):
                findings += non_finite(row.rollout_log_probs or (), request.sid, f"sample {at}")
        session.problems += self._problems(findings, number, request.sid)
        if (ended := self._judge.ended) is None:
            return  # The operation failed, and the session lives on.
        self._live.end(request)
        yield from session.problems
        if ended.calls or rows:
            whole = EndedSession(
                file=str(self._path),
                lines=[*session.turn_lines, number],
                sid=request.sid,
                ending="dropped" if isinstance(request, DropSession) else unanswered if rows is None else "exported",
                manager=trajspec.Manager(self._thresholds.get(request.manager)),
                calls=ended.calls,
                request=request if isinstance(request, GetTrajectory) else None,
                rows=rows,
                readable=ended.untrained is not None,
                problems=session.problems,
            )
            yield settle(whole, self._options)

    def _take_calls(self, session: _LiveSession) -> Iterator[SkippedCall]:
        for number, call in resolved(self._path, session.waiting):
            assert isinstance(call, RecordTurn)
            findings, turn = self._findings(call), None
            if accepted(call, call.expect):
                session.turn_lines.append(number)
                turn = len(session.turn_lines)
                findings += non_finite(call.turn.output_log_probs, call.sid, f"turn {turn}")
            else:
                yield self._skipped(number, call)
            session.problems += self._problems(findings, number, call.sid, turn)
        session.waiting = []

    def _skipped(self, number: int, call: RecordTurn) -> SkippedCall:
        tokens = len(call.turn.output_ids)
        place = str(self._path), number, call.sid, tokens
        if not call.prompt_messages:
            return SkippedCall("ignored", "its history is empty", *place)
        miscounted = f"output_log_probs has length {len(call.turn.output_log_probs)}"
        return SkippedCall("rejected", "the manager raised" if call.valid else miscounted, *place)

    def _problems(self, found: list[Finding], number: int, sid: str | None, turn: int | None = None) -> list[Problem]:
        return [Problem(one.rule, one.kind, one.message, str(self._path), number, sid, turn) for one in found]
