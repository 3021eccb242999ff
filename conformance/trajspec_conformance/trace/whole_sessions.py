"""The sessions of a trace, one at a time."""

from collections.abc import Iterable, Iterator, Sequence

from attrs import frozen

from trajspec_conformance.trace.live_sessions import LiveSessions
from trajspec_conformance.trace.operations import GetTrajectory, Operation, RecordTurn, Reset


@frozen
class WholeSession:
    reset: Reset
    calls: Sequence[RecordTurn]  # Without those that have to be rejected.
    export: GetTrajectory | None
    had_company: bool  # Whether anything else went on between its reset and its end.


def whole_sessions(operations: Iterable[Operation]) -> Iterator[WholeSession]:
    """In the order in which they end, and then those that never do."""
    resets: dict[int, Reset] = {}
    live = LiveSessions[list[RecordTurn]](list)
    since_reset = 0

    def whole(calls: Sequence[RecordTurn], ending: Operation | None) -> WholeSession:
        export = ending if isinstance(ending, GetTrajectory) else None
        had_company = len(calls) != since_reset or len(resets) > 1
        return WholeSession(resets.get(calls[0].manager, Reset()), calls, export, had_company)

    for operation in operations:
        yield from (whole(calls, operation) for calls in live.end(operation))
        since_reset += 1
        if isinstance(operation, Reset):
            resets[operation.manager], since_reset = operation, 0
        elif isinstance(operation, RecordTurn) and not operation.miscounts_logprobs:
            live[operation.key].append(operation)
    yield from (whole(live[key], None) for key in live)
