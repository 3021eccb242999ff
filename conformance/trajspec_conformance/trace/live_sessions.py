"""Which sessions of a trace are live. Whoever keeps something for each session keeps it here."""

from collections.abc import Callable, Iterator
from typing import Generic, NamedTuple, Protocol, TypeVar

from trajspec_conformance.trace import Line

State = TypeVar("State")

SessionKey = tuple[int, str]
"""An instance of the manager, and a session id."""

ENDINGS = ("get_trajectory", "drop_session")


class Addressed(Protocol):
    """An operation, or the `Address` of a line."""

    @property
    def op(self) -> str: ...

    @property
    def key(self) -> SessionKey: ...


class Address(NamedTuple):
    op: str
    key: SessionKey

    @classmethod
    def of(cls, line: Line) -> "Address":
        return cls(line["op"], (line.get("manager", 0), line.get("sid", "")))


class LiveSessions(Generic[State]):
    """A session begins when it is first asked for. It ends with its export, its drop, or a reset of its instance."""

    def __init__(self, new_state: Callable[[], State]) -> None:
        self._new_state = new_state
        self._instances: dict[int, dict[str, State]] = {}

    def __getitem__(self, key: SessionKey) -> State:
        return self.begin(key)

    def begin(self, key: SessionKey) -> State:
        """Unless it has begun."""
        instance, sid = key
        sessions = self._instances.setdefault(instance, {})
        if sid not in sessions:
            sessions[sid] = self._new_state()
        return sessions[sid]

    def get(self, key: SessionKey) -> State | None:
        """Without beginning the session."""
        instance, sid = key
        return self._instances.get(instance, {}).get(sid)

    def __iter__(self) -> Iterator[SessionKey]:
        return iter([(instance, sid) for instance, sessions in self._instances.items() for sid in sessions])

    def end(self, operation: Addressed) -> list[State]:
        """Forget the sessions that the operation ends, if any, and return what was kept for them."""
        instance, sid = operation.key
        if operation.op == "reset":
            return list(self._instances.pop(instance, {}).values())
        if operation.op in ENDINGS and sid in self._instances.get(instance, ()):
            return [self._instances[instance].pop(sid)]
        return []
