"""The reference model following a transcript: the specified answer to each operation, and the rules behind it."""

from collections.abc import Iterable

from attrs import asdict, frozen
from msgspec import UNSET

import trajspec
from trajspec import Rule
from trajspec_conformance.check.finding import ISOLATED
from trajspec_conformance.manager.blame import RANKING
from trajspec_conformance.trace import Line
from trajspec_conformance.trace.answers import NOTHING_SAID, Answer, Row, TreeNode
from trajspec_conformance.trace.live_sessions import LiveSessions, SessionKey
from trajspec_conformance.trace.operations import (
    DropSession,
    GetTrajectory,
    Operation,
    RecordTurn,
    Reset,
    Status,
    Tree,
)

SEEN_IN_STATUS = {
    Rule.INTAKE_EMPTY_HISTORY,
    Rule.INTAKE_LOGPROB_COUNT,
    Rule.REWRITE_SHORT,
    Rule.EXPORT_CONSUMES,
    Rule.SESSION_DROP,
    ISOLATED,
}
SEEN_IN_TREE_ONLY = frozenset({Rule.INTAKE_TURN_INDEX, Rule.INTAKE_METADATA, Rule.REWRITE_NOTE})


@frozen
class Ruling:
    answer: Answer
    rules: frozenset[str] = frozenset()  # Those that this operation applied.
    suspects: frozenset[str] = frozenset()  # Those that shaped its answer, in this operation or earlier ones.
    export: trajspec.Export | None = None


class Oracle:
    def __init__(self) -> None:
        self.managers: dict[int, trajspec.Manager] = {}
        self._applied = LiveSessions[set[str]](set)  # The rules that have shaped each session.
        self._sessions_seen: set[SessionKey] = set()

    def follow(self, operation: Operation, *, fails: bool = False) -> Ruling:
        """With `fails`, the implementation raised, and its session is taken to be as it was."""
        earlier = self._applied[operation.key]
        self._applied.end(operation)
        if isinstance(operation, Reset):
            self.managers[operation.manager] = trajspec.Manager(operation.fork_threshold_tokens)
            return Ruling(NOTHING_SAID, suspects=frozenset({Rule.THRESHOLD_DEFAULT}))
        if len(self._sessions_seen) < 2:
            self._sessions_seen.add(operation.key)
        before = self.managers.setdefault(operation.manager, trajspec.Manager())
        after, answer, rules, export = _apply(before, operation)
        if not fails:
            self.managers[operation.manager] = after

        suspects = earlier | rules | ({ISOLATED} if len(self._sessions_seen) > 1 else set())
        if isinstance(operation, Status):
            suspects = suspects & SEEN_IN_STATUS | rules
        elif isinstance(operation, Tree):
            suspects.add(Rule.INTAKE_REPLY_LEAF)
        elif isinstance(operation, RecordTurn):
            earlier |= rules
        else:
            # That a session ends can only show in what comes after, so it is a suspect of the next under that id.
            suspects -= {Rule.EXPORT_CONSUMES} - earlier
            self._applied[operation.key].add(Rule.SESSION_DROP if export is None else Rule.EXPORT_CONSUMES)
        return Ruling(answer, frozenset(rules), RANKING.suspects_among(suspects), export)


def rows_of(samples: Iterable[trajspec.Sample]) -> tuple[Row, ...]:
    def fields_of(sample: trajspec.Sample) -> Line:
        return asdict(sample, recurse=False) | {"channels": sample.channels or UNSET}

    return tuple(Row(**fields_of(sample)) for sample in samples)


def _apply(
    manager: trajspec.Manager, operation: Operation
) -> tuple[trajspec.Manager, Answer, frozenset[Rule], trajspec.Export | None]:
    _, sid = operation.key
    match operation:
        case RecordTurn():
            try:
                step = trajspec.record_turn(manager, sid, operation)
            except trajspec.RejectedTurn as rejection:
                return manager, Answer(rejected=True), frozenset({rejection.rule}), None
            return step.manager, NOTHING_SAID, step.rules, None
        case GetTrajectory():
            export = trajspec.get_trajectory(manager, sid, operation)
            return export.manager, Answer(samples=rows_of(export.samples)), export.rules, export
        case DropSession():
            step = trajspec.drop_session(manager, sid)
            return step.manager, NOTHING_SAID, step.rules, None
        case Status():
            status = Answer(
                has_session=trajspec.has_session(manager, sid), turn_count=trajspec.turn_count(manager, sid)
            )
            return manager, status, frozenset({Rule.SESSION_STATUS}), None
        case _:
            nodes = tuple(TreeNode(**asdict(entry, recurse=False)) for entry in trajspec.tree(manager, sid))
            return manager, Answer(nodes=nodes), frozenset(), None
