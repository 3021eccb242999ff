"""Sorting the lines of a file into sessions, without reading them. That is quick, and the rest can go to any core."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

import msgspec
from attrs import define, field

from trajspec_conformance.audit.account import UNRECORDED, Event, Problem
from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.trace.folders import name_before_rotation
from trajspec_conformance.trace.live_sessions import ENDINGS, SessionKey
from trajspec_conformance.trace.operations import OPERATIONS, Operation, RecordTurn, Reset, Unrecorded
from trajspec_conformance.trace.reader import read_lines, read_operation, refusal

RECORDERS_NAME = re.compile(r"\d{8}-\d{6}-[0-9a-f]{8}\.jsonl$")
RECORDERS_FIRST_WORDS = b'{"op":"reset","version":2,'


@define
class Bundle:
    """The lines of one session, each with its file and its number."""

    key: SessionKey
    reset: Reset  # That of its instance.
    lines: list[tuple[Path, int, bytes]] = field(factory=list)
    has_ended: bool = False

    @property
    def size(self) -> int:
        return sum(len(text) for _, _, text in self.lines)


class _Outcome(msgspec.Struct):
    error: str | None = None


class _Head(msgspec.Struct):
    """All that is needed of a line to tell whose it is."""

    op: str
    sid: str | None = None
    manager: int = 0
    expect: _Outcome | None = None


_HEADS = msgspec.json.Decoder(_Head)


def bundles_of(paths: Iterable[Path]) -> Iterator[Bundle | Event]:
    """Each session as it ends, or as its instance or its file does. The parts of a rotated file count as one file."""
    for _, parts in groupby(paths, name_before_rotation):
        sorter = _Sorter()
        for path in parts:
            yield from _read_into(sorter, path)
        yield from sorter.take_live()


def _read_into(sorter: "_Sorter", path: Path) -> Iterator[Bundle | Event]:
    notes: list[str] = []
    number, text = 0, b""
    for number, text, head in read_lines(path, notes.append, _head_of):
        of_a_session = head.op in OPERATIONS and head.op != Reset.op and head.sid is not None
        yield from (
            sorter.add((path, number, text), head) if of_a_session else sorter.add_of_no_session(path, number, text)
        )
    yield from notes
    is_cut_short = number == 1 and not text.endswith(b"\n") and text.startswith(RECORDERS_FIRST_WORDS)
    if is_cut_short or (not number and (notes or RECORDERS_NAME.search(path.name))):
        yield Problem(UNRECORDED, "data", "not even the first line of this recording was written", str(path), 1, None)
    elif not number:
        yield f"{path} is empty"


class _Sorter:
    def __init__(self) -> None:
        self._resets: dict[int, Reset] = {}
        self._live: dict[SessionKey, Bundle] = {}

    def add(self, line: tuple[Path, int, bytes], head: _Head) -> Iterator[Bundle]:
        key = head.manager, head.sid or ""
        if is_new := key not in self._live:
            self._live[key] = Bundle(key, self._resets.get(head.manager) or Reset(manager=head.manager))
        bundle = self._live[key]
        bundle.lines.append(line)
        has_failed = head.expect is not None and head.expect.error is not None
        begins_nothing = is_new and head.op != RecordTurn.op
        if begins_nothing or head.op == Unrecorded.op or (head.op in ENDINGS and not has_failed):
            bundle.has_ended = True
            yield self._live.pop(key)

    def add_of_no_session(self, path: Path, number: int, text: bytes) -> Iterator[Bundle | Problem]:
        operation = operation_at(path, number, text)
        if isinstance(operation, Unrecorded):
            yield Problem(UNRECORDED, "data", operation.in_words, str(path), number, None)
        elif isinstance(operation, Reset):
            self._resets[operation.manager] = operation
            yield from self.take_live(operation.manager)
            yield Bundle(operation.key, operation, [(path, number, text)], has_ended=True)
        else:
            problem = f"{operation.op} belongs to the request lifecycle; audit reads a manager's operations"
            raise CannotJudge(f"{path}:{number}: op: {problem}")

    def take_live(self, only_instance: int | None = None) -> list[Bundle]:
        return [self._live.pop(key) for key in list(self._live) if only_instance in (None, key[0])]


def _head_of(text: bytes) -> _Head:
    """Where the quick parser refuses, as it does NaN, the line is read in full."""
    try:
        return _HEADS.decode(text)
    except ValueError:
        operation = read_operation(text)
        outcome = _Outcome(operation.expect.error if operation.expect else None)
        return _Head(operation.op, getattr(operation, "sid", None), operation.manager, outcome)


def operation_at(path: Path, number: int, text: bytes) -> Operation:
    try:
        return read_operation(text)
    except (ValueError, RecursionError) as error:
        raise refusal(path, number, error) from None
