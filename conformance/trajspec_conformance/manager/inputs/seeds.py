"""Real sessions as seeds: those that ship in `sessions/`, the user's own, and any that reached a new branch."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from pathlib import Path

from attrs import evolve

from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.manager.inputs.pairs import Trace
from trajspec_conformance.trace.builders import export
from trajspec_conformance.trace.editing import expecting
from trajspec_conformance.trace.folders import trace_files
from trajspec_conformance.trace.lines import Warn
from trajspec_conformance.trace.operations import Operation, RecordTurn
from trajspec_conformance.trace.reader import read_trace
from trajspec_conformance.trace.whole_sessions import whole_sessions

MOST_SESSIONS, MOST_TOKENS = 200, 50_000_000
"""Of a corpus. Tokens are counted in every prompt."""
SMALL = 5000
"""Tokens and messages of one call."""


@cache
def shipped_seeds() -> list[Trace]:
    return read_corpus([Path(__file__).with_name("sessions")], print)


def read_corpus(paths: Sequence[Path], warn: Warn) -> list[Trace]:
    """Each session as a trace of its own, without what it expects."""
    every = (
        one for path in trace_files(paths, warn) for one in sessions_of(line for _, line in read_trace(path, warn))
    )
    sessions, tokens = [], 0
    for session in islice(every, MOST_SESSIONS):
        sessions.append(session)
        tokens += sum(len(one.turn.prompt_ids) for one in session if isinstance(one, RecordTurn))
        if tokens > MOST_TOKENS:
            break
    if paths and not sessions:
        raise CannotJudge(f"--corpus {paths[0]}: holds no turn of a manager")
    if next(every, None):
        warn(f"only the first {len(sessions)} sessions of the corpus are used")
    return sessions


def is_small(session: Trace) -> bool:
    calls = (one for one in session if isinstance(one, RecordTurn))
    return all(
        len(call.turn.prompt_ids) + len(call.turn.output_ids) + len(call.prompt_messages) < SMALL for call in calls
    )


def sessions_of(operations: Iterable[Operation]) -> Iterator[Trace]:
    """Each with its reset and an export, as the only session of instance 0."""
    for session in whole_sessions(operations):
        trace = [session.reset, *session.calls, session.export or export(session.calls[0].sid)]
        yield [evolve(expecting(one, None), manager=0) if one.manager else expecting(one, None) for one in trace]
