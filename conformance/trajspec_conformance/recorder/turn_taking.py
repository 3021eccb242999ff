"""The calls of one session take turns, so that the file has them in the order in which they took effect."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakValueDictionary

LONGEST_WAIT_SECONDS = 5.0
"""The call ahead may itself be waiting, for a lock of the manager's that this one holds."""


class TurnTaking:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._session_locks: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self.under_way: dict[str, tuple[int, str]] = {}  # By session: the thread, and the method that it has called.

    def outer_call(self, sid: str) -> str | None:
        """The method from within which this thread calls the manager again, about the same session."""
        thread, method = self.under_way.get(sid, (None, None))
        return method if thread == threading.get_ident() else None

    @contextmanager
    def turn(self, sid: str, method: str, *, waits: bool) -> Iterator[bool]:
        """Yields whether the call has got its turn."""
        with self._lock:
            lock = self._session_locks.setdefault(sid, threading.Lock())
        if not lock.acquire(timeout=LONGEST_WAIT_SECONDS if waits else 0):
            yield False
            return
        try:
            self.under_way[sid] = threading.get_ident(), method
            yield True
        finally:
            self.under_way.pop(sid, None)
            lock.release()
