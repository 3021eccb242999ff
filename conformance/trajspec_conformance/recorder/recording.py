"""One manager's recording. It passes every call through, and no failure of its own gets out.

A session is written whole or not at all from some point on: a gap would look like a broken law.
"""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from math import ceil
from operator import eq
from pathlib import Path
from typing import Any
from weakref import WeakSet

from attrs import define, field

from trajspec_conformance.errors import describe
from trajspec_conformance.recorder.file import TraceFile, logger
from trajspec_conformance.recorder.lines import encode, export_fields, turn_fields
from trajspec_conformance.recorder.values import export_answer
from trajspec_conformance.trace import DEFAULT_RECURSION_LIMIT, MAX_RECURSION_LIMIT, VERSION, Line
from trajspec_conformance.trace.compaction import Compactor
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
    compactor: Compactor[bytes] = field(factory=lambda: Compactor(eq))
    given_up: bool = False


class Recording:
    def __init__(self, path: Path, threshold: int | None, has_session: Callable[[Any], object] | None) -> None:
        self._arguments, self._has_session = (path, threshold, has_session), has_session
        limit = min(max(sys.getrecursionlimit(), DEFAULT_RECURSION_LIMIT), MAX_RECURSION_LIMIT)
        threshold = None if threshold is None else ceil(min(threshold, sys.maxsize))  # It may be a float.
        reset = {"op": "reset", "version": VERSION, "fork_threshold_tokens": threshold, "recursion_limit": limit}
        self._file = TraceFile(path, encode(reset))
        self._lock = threading.RLock()
        self._current: str | None = None  # The session of the call under way.
        self._sessions = LiveSessions(_Session)
        _RECORDINGS.add(self)

    def __reduce__(self) -> tuple[object, ...]:
        """A copy of the manager records to a file of its own."""
        return Recording, self._arguments

    def open(self) -> None:
        self._file.append(b"")

    def run(self, name: str, method: Callable[..., Any], names: tuple[str, ...], /, *args: Any, **kwargs: Any) -> Any:
        """The lock covers the call too, so that the file has the operations in the order in which they took effect."""
        arguments = dict(zip(names, args, strict=False)) | kwargs
        given_sid = args[0] if args else kwargs.get("sid")
        with self._lock:
            if self._current is not None:  # The manager calls itself.
                return method(*args, **kwargs)
            sid = self._current = str(given_sid)
            try:
                asked = self._guarded(sid, self._ask, name, given_sid, arguments)
                try:
                    result = method(*args, **kwargs)
                except BaseException as error:
                    self._guarded(sid, self._write_failure, asked, error)
                    raise
                self._guarded(sid, self._write_answer, asked, name, result)
                self._sessions.end(Address(name, (0, sid)))
                return result
            finally:
                self._current = None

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
        """What was written is closed by an export without an answer, which claims nothing."""
        logger.warning("session %r is not recorded from here on: %s", sid, reason)
        session = self._sessions[0, sid]
        if session.lines:
            with suppress(Exception):
                self._write(sid, {"op": "get_trajectory", "sid": sid, "base_sample": {}})
        session.lines, session.compactor, session.given_up = [], Compactor(eq), True

    def _ask(self, sid: str, name: str, given_sid: object, arguments: Line) -> tuple[Line, set[str]]:
        """The line without its answer. It is made first, as the manager may change what it is given."""
        if not self._live(sid) and self._has_session and self._has_session(given_sid):
            self._give_up(sid, "it began before the recording did")
        line: Line = {"op": OPERATIONS[name], "sid": sid}
        if name == "record_turn" and not (session := self._sessions[0, sid]).given_up:
            return line | turn_fields(arguments, session.compactor), set()
        request, unsaid = export_fields(arguments) if name == "get_trajectory" else ({}, set())
        return line | request, unsaid

    def _write_answer(self, sid: str, asked: tuple[Line, set[str]], name: str, result: Any) -> None:
        line, unsaid = asked
        if name != "get_trajectory":
            self._write(sid, line | {"expect": {name: snapshot(result)} if line["op"] == "status" else {}})
            return
        try:
            self._write(sid, line | {"expect": export_answer(result, unsaid)})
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
            session.compactor = Compactor(eq)  # The session lives on, but `extends` counts anew.

    def _write(self, sid: str, line: Line) -> None:
        text = encode(line)
        if session := self._live(sid):
            session.lines.append(text)
            if session.start != self._file.start:
                session.start, text = self._file.start, b"".join(session.lines)
        self._file.append(text)

    def after_fork(self) -> None:
        """The child goes on in a file of its own, where a session that it continues is written again from its start."""
        if self._current is not None:
            self._sessions[0, self._current].given_up = True
        self._lock, self._current = threading.RLock(), None
        self._file.start_over(forked=True)


def _after_fork() -> None:
    for recording in _RECORDINGS:
        recording.after_fork()


_RECORDINGS: WeakSet[Recording] = WeakSet()
os.register_at_fork(after_in_child=_after_fork)
