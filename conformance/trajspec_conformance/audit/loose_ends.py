"""Sessions that lie in more than one file. They wait on disk until every file has been read.

- A file may have been split in the middle of a session. The second part then trains tokens that it does not show
  being sampled, or has neither a call nor a reset. It is joined to live sessions of the same id in other files, if that
  mends it.
- A forked process writes the sessions that it continues again, and marks those calls as copied. If it exports one, what
  stays behind in the first file is no session of its own.
"""

import pickle
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

from attrs import evolve, frozen

from trajspec_conformance.audit.account import Event, Options
from trajspec_conformance.audit.bundles import Bundle
from trajspec_conformance.audit.sessions import Audited, audit_bundle
from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.trace.live_sessions import SessionKey

MOST_TRIED_ALONE = 8


@frozen
class _Waiting:
    offset: int
    key: SessionKey
    path: Path
    has_ended: bool


class LooseEnds:
    def __init__(self, spool: IO[bytes], options: Options, *, in_several_files: bool) -> None:
        self._spool, self._options, self._in_several_files = spool, options, in_several_files
        self._waiting: dict[_Waiting, None] = {}
        self._live: defaultdict[SessionKey, list[_Waiting]] = defaultdict(list)
        self._suspects: list[_Waiting] = []
        self._copied: set[bytes] = set()

    def unless_it_must_wait(self, bundle: Bundle, audited: Audited) -> Sequence[Event]:
        self._copied |= audited.exported_copies
        is_suspect = self._in_several_files and audited.may_lack_its_beginning
        if bundle.has_ended and not is_suspect:
            return _events(audited)
        waiting = _Waiting(self._spool.tell(), bundle.key, bundle.lines[0][0], bundle.has_ended)
        pickle.dump((bundle if self._in_several_files else None, audited), self._spool)
        self._waiting[waiting] = None
        self._live[bundle.key] += [] if bundle.has_ended else [waiting]
        self._suspects += [waiting] * is_suspect
        return ()

    def events(self) -> Iterator[Event]:
        """To be asked once, at the end."""
        for suspect in sorted(self._suspects, key=lambda one: (one.has_ended, one.offset), reverse=True):
            if suspect in self._waiting:
                yield from self._joined(suspect)
        for waiting in self._waiting:
            _, audited = self._load(waiting)
            is_left_behind = audited.live_calls and audited.live_calls <= self._copied
            yield from () if is_left_behind else _events(audited)

    def _joined(self, suspect: _Waiting) -> Sequence[Event]:
        parts = [one for one in self._live[suspect.key] if one in self._waiting and one.path != suspect.path]
        last, alone = self._load(suspect)
        attempts = [parts, *([parts[::-1], *([one] for one in parts[-MOST_TRIED_ALONE:])] if parts[1:] else [])]
        chosen: tuple[Sequence[_Waiting], Audited] | None = None
        for attempt in filter(None, attempts):
            earlier = [self._load(one)[0] for one in attempt]
            lines = [line for bundle in (*earlier, last) for line in bundle.lines]
            audited = audit_bundle(evolve(last, reset=earlier[0].reset, lines=lines), self._options)
            if not audited.may_lack_its_beginning:
                chosen = attempt, audited
                break
            if alone.refusal and not (audited.refusal or chosen):
                chosen = attempt, audited  # It breaks a law even so, but can now be read.
        if chosen is None:
            return ()
        for used in (*chosen[0], suspect):
            del self._waiting[used]
        return chosen[1].events

    def _load(self, waiting: _Waiting) -> tuple[Bundle, Audited]:
        self._spool.seek(waiting.offset)
        bundle, audited = pickle.load(self._spool)
        return bundle, audited


def _events(audited: Audited) -> Sequence[Event]:
    if audited.refusal:
        raise CannotJudge(audited.refusal)
    return audited.events
