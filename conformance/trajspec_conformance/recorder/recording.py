"""One manager's recording. It passes every call through, and no failure of its own gets out.

A session is written whole, or up to a line that says why the rest is missing: a gap would look like a broken law.
Calls of different sessions wait for one another only while a finished line is written.
"""

import atexit
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from math import ceil
from pathlib import Path
from traceback import walk_tb
from typing import Any
from weakref import WeakSet

from attrs import Factory, define, field

from trajspec_conformance.errors import describe
from trajspec_conformance.recorder.file import TraceFile, logger
from trajspec_conformance.recorder.lines import CallWriter, as_copy, encode, export_fields
from trajspec_conformance.recorder.opaque import OpaqueNames
from trajspec_conformance.recorder.samples import export_answer
from trajspec_conformance.recorder.turn_taking import TurnTaking
from trajspec_conformance.trace import DEFAULT_RECURSION_LIMIT, MAX_RECURSION_LIMIT, VERSIONS, Line
from trajspec_conformance.trace.decoding import Malformed
from trajspec_conformance.trace.live_sessions import ENDINGS, Address, LiveSessions
from trajspec_conformance.trace.plain import snapshot

OPERATIONS = {
    "record_turn": "record_turn",
    "get_trajectory": "get_trajectory",
    "drop_session": "drop_session",
    "has_session": "status",
    "turn_count": "status",
}
"""The operation of each method."""


@define
class _Session:
    start: int | None = None  # Of the file that has its lines.
    lines: list[bytes] = field(factory=list)
    names: OpaqueNames = field(factory=OpaqueNames)
    calls: CallWriter = field(default=Factory(lambda session: CallWriter(session.names), takes_self=True))
    given_up: bool = False
    was_changing_at_fork: bool = False


class Recording:
    def __init__(self, path: Path, threshold: int | None, has_session: Callable[[Any], object] | None) -> None:
        self._arguments, self._has_session = (path, threshold, has_session), has_session
        limit = min(max(sys.getrecursionlimit(), DEFAULT_RECURSION_LIMIT), MAX_RECURSION_LIMIT)
        threshold = None if threshold is None else ceil(min(threshold, sys.maxsize))  # It may be a float.
        reset = {"op": "reset", "version": VERSIONS[-1], "fork_threshold_tokens": threshold, "recursion_limit": limit}
        self._file = TraceFile(path, encode(reset))
        self._file_lock, self._turns = threading.RLock(), TurnTaking()
        self._sessions = LiveSessions(_Session)
        _RECORDINGS.add(self)

    def __reduce__(self) -> tuple[object, ...]:
        """A copy of the manager records to a file of its own."""
        return Recording, self._arguments

    def open(self) -> None:
        self._file.append(b"")

    def try_again(self) -> None:
        with self._file_lock:
            self._file.try_again()

    def run(self, name: str, method: Callable[..., Any], names: tuple[str, ...], /, *args: Any, **kwargs: Any) -> Any:
        given_sid = args[0] if args else kwargs.get("sid")
        sid, only_reads = str(given_sid), OPERATIONS[name] == "status"
        if outer := self._turns.outer_call(sid):
            if not only_reads and (outer in ENDINGS) != (name in ENDINGS):
                self._give_up(sid, f"the manager called its own {name} from {outer}")
            return method(*args, **kwargs)
        with self._turns.turn(sid, name, waits=not only_reads) as has_its_turn:
            if not has_its_turn:
                if not only_reads:
                    self._give_up(sid, "two of its calls ran at once")
                return method(*args, **kwargs)
            asked = self._guarded(sid, self._ask, name, given_sid, dict(zip(names, args, strict=False)) | kwargs)
            try:
                result = method(*args, **kwargs)
            except BaseException as error:
                self._guarded(sid, self._write_failure, asked, error)
                raise
            self._guarded(sid, self._write_answer, asked, name, result)
            self._sessions.end(Address(name, (0, sid)))
            return result

    def _live(self, sid: str) -> _Session | None:
        return self._sessions.get((0, sid))

    def _guarded(self, sid: str, step: Callable[..., Any], *arguments: Any) -> Any:
        if (session := self._live(sid)) and session.given_up:
            return None
        try:
            return step(sid, *arguments)
        except BaseException as error:
            self._give_up(sid, describe(error))
            if _is_an_interruption(error):
                raise
        return None

    def _give_up(self, sid: str, reason: str) -> None:
        if (session := self._sessions[0, sid]).given_up:
            return
        logger.warning("session %r is not recorded from here on: %s", sid, reason)
        with suppress(Exception):
            self._write(sid, {"op": "unrecorded", "sid": sid, "reason": reason})
        session.lines, session.calls, session.given_up = [], CallWriter(OpaqueNames()), True

    def _ask(self, sid: str, name: str, given_sid: object, arguments: Line) -> tuple[Line, set[str]]:
        """The line without its answer. It is made first, as the manager may change what it is given."""
        if not self._live(sid) and self._has_session and self._has_session(given_sid):
            self._give_up(sid, "it began before the recording did")
        if (session := self._live(sid)) and session.was_changing_at_fork:
            self._give_up(sid, "the process forked in the middle of one of its calls")
        line: Line = {"op": OPERATIONS[name], "sid": sid}
        if name == "record_turn" and not (session := self._sessions[0, sid]).given_up:
            return line | session.calls.fields(arguments), set()
        request, unsaid = export_fields(arguments) if name == "get_trajectory" else ({}, set())
        return line | request, unsaid

    def _write_answer(self, sid: str, asked: tuple[Line, set[str]], name: str, result: Any) -> None:
        line, unsaid = asked
        if name != "get_trajectory":
            self._write(sid, line | {"expect": {name: snapshot(result)} if line["op"] == "status" else {}})
            return
        turns = session.calls.turns if (session := self._live(sid)) else []
        try:
            self._write(sid, line | {"expect": export_answer(result, turns, unsaid)})
        except Malformed as error:
            if str(error).startswith("expect"):  # Samples that are no samples must not pass in silence.
                self._write(sid, line | {"expect": {"error": f"the answer is malformed: {error}"}})
            raise

    def _write_failure(self, sid: str, asked: tuple[Line, set[str]], error: BaseException) -> None:
        line, _ = asked
        if _is_an_interruption(error):
            self._give_up(sid, "a call was interrupted")
            return
        rejection = {"rejected": True} if line["op"] == "record_turn" else {}
        self._write(sid, line | {"expect": rejection | {"error": describe(error)}})
        if line["op"] in ENDINGS and (session := self._live(sid)):
            session.calls = CallWriter(session.names)  # The session lives on, but `extends` counts anew.

    def _write(self, sid: str, line: Line) -> None:
        text = encode(line)
        with self._file_lock:
            self._file.notice_rotation()
            if session := self._live(sid):
                again = [] if session.start == self._file.start else [*map(as_copy, session.lines)]
                session.lines.append(text)
                session.start, text = self._file.start, b"".join([*again, text])
            self._file.append(text)

    def after_fork(self) -> None:
        """The child goes on in a file of its own, where a session that it continues is written again from its start."""
        for sid, (_, method) in self._turns.under_way.items():
            if OPERATIONS[method] != "status":
                self._sessions[0, sid].was_changing_at_fork = True
        self._file_lock, self._turns = threading.RLock(), TurnTaking()
        self._file.start_over(forked=True)


def _is_an_interruption(error: BaseException) -> bool:
    """Ctrl-C, or whatever a signal's handler raises, such as the deadline of a rollout. It is for the caller."""
    handlers = {getattr(signal.getsignal(number), "__code__", None) for number in signal.valid_signals()}
    return not isinstance(error, Exception) or any(
        frame.f_code in handlers for frame, _ in walk_tb(error.__traceback__)
    )


def _after_fork() -> None:
    for recording in _RECORDINGS:
        recording.after_fork()


@atexit.register
def _at_exit() -> None:
    for recording in list(_RECORDINGS):
        recording.try_again()


_RECORDINGS: WeakSet[Recording] = WeakSet()
os.register_at_fork(after_in_child=_after_fork)
