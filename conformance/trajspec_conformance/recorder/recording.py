"""One manager's recording. It passes every call through, and no failure of its own gets out.

A session is written whole, or up to a line that says why the rest is missing: a gap would look like a broken law.

The calls of one session take turns, so that the file has them in the order in which they took effect. Those of
different sessions wait for one another only while a finished line is written.
"""

import atexit
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from math import ceil
from pathlib import Path
from typing import Any
from weakref import WeakSet, WeakValueDictionary

from attrs import Factory, define, field

from trajspec_conformance.errors import describe
from trajspec_conformance.recorder.file import TraceFile, logger
from trajspec_conformance.recorder.lines import CallWriter, as_copy, encode, export_fields
from trajspec_conformance.recorder.opaque import OpaqueNames
from trajspec_conformance.recorder.samples import export_answer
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


class Recording:
    def __init__(self, path: Path, threshold: int | None, has_session: Callable[[Any], object] | None) -> None:
        self._arguments, self._has_session = (path, threshold, has_session), has_session
        limit = min(max(sys.getrecursionlimit(), DEFAULT_RECURSION_LIMIT), MAX_RECURSION_LIMIT)
        threshold = None if threshold is None else ceil(min(threshold, sys.maxsize))  # It may be a float.
        reset = {"op": "reset", "version": VERSIONS[-1], "fork_threshold_tokens": threshold, "recursion_limit": limit}
        self._file = TraceFile(path, encode(reset))
        self._make_locks()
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
        if threading.get_ident() in self._under_way:  # The manager calls itself.
            return method(*args, **kwargs)
        given_sid = args[0] if args else kwargs.get("sid")
        sid = str(given_sid)
        with self._file_lock:
            lock = self._session_locks.setdefault(sid, threading.Lock())
        with lock:
            self._under_way[threading.get_ident()] = sid
            try:
                asked = self._guarded(sid, self._ask, name, given_sid, dict(zip(names, args, strict=False)) | kwargs)
                try:
                    result = method(*args, **kwargs)
                except BaseException as error:
                    self._guarded(sid, self._write_failure, asked, error)
                    raise
                self._guarded(sid, self._write_answer, asked, name, result)
                self._sessions.end(Address(name, (0, sid)))
                return result
            finally:
                self._under_way.pop(threading.get_ident(), None)

    def _make_locks(self) -> None:
        self._file_lock = threading.RLock()
        self._session_locks: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._under_way: dict[int, str] = {}  # By thread, the session of its call.

    def _live(self, sid: str) -> _Session | None:
        return self._sessions.get((0, sid))

    def _guarded(self, sid: str, step: Callable[..., Any], *arguments: Any) -> Any:
        if (session := self._live(sid)) and session.given_up:
            return None
        try:
            return step(sid, *arguments)
        except BaseException as error:
            self._give_up(sid, describe(error))
            if not isinstance(error, Exception):
                raise
        return None

    def _give_up(self, sid: str, reason: str) -> None:
        logger.warning("session %r is not recorded from here on: %s", sid, reason)
        session = self._sessions[0, sid]
        with suppress(Exception):
            self._write(sid, {"op": "unrecorded", "sid": sid, "reason": reason})
        session.lines, session.calls, session.given_up = [], CallWriter(OpaqueNames()), True

    def _ask(self, sid: str, name: str, given_sid: object, arguments: Line) -> tuple[Line, set[str]]:
        """The line without its answer. It is made first, as the manager may change what it is given."""
        if not self._live(sid) and self._has_session and self._has_session(given_sid):
            self._give_up(sid, "it began before the recording did")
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
        if not isinstance(error, Exception):
            self._give_up(sid, "a call was interrupted")
            return
        rejection = {"rejected": True} if line["op"] == "record_turn" else {}
        self._write(sid, line | {"expect": rejection | {"error": describe(error)}})
        if line["op"] in ENDINGS and (session := self._live(sid)):
            session.calls = CallWriter(session.names)  # The session lives on, but `extends` counts anew.

    def _write(self, sid: str, line: Line) -> None:
        text = encode(line)
        with self._file_lock:
            if session := self._live(sid):
                again = [] if session.start == self._file.start else [*map(as_copy, session.lines)]
                session.lines.append(text)
                session.start, text = self._file.start, b"".join([*again, text])
            self._file.append(text)

    def after_fork(self) -> None:
        """The child goes on in a file of its own, where a session that it continues is written again from its start."""
        interrupted = list(self._under_way.values())
        self._make_locks()
        self._file.start_over(forked=True)
        for sid in interrupted:
            self._sessions[0, sid].given_up = True


def _after_fork() -> None:
    for recording in _RECORDINGS:
        recording.after_fork()


@atexit.register
def _at_exit() -> None:
    for recording in list(_RECORDINGS):
        recording.try_again()


_RECORDINGS: WeakSet[Recording] = WeakSet()
os.register_at_fork(after_in_child=_after_fork)
