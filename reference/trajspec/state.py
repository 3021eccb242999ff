"""The state: a manager holds sessions, and a session is a tree of messages.

The tree is a flat tuple whose nodes name their children by position, so nothing recurses on its depth.
"""

from collections.abc import Iterator, Mapping

from attrs import evolve, field, frozen

from trajspec.fields import require
from trajspec.frozen import FrozenMap, Json, JsonObject
from trajspec.inputs import TurnRecord
from trajspec.rules import READ_THE_THRESHOLD, Rule, applied

ROOT = 0
ASSISTANT = "assistant"
DEFAULT_THRESHOLD = 1024
NO_METADATA = JsonObject()


@frozen
class Generation:
    """An accepted turn, numbered from 1 within its session."""

    turn_index: int
    turn: TurnRecord


@frozen
class Node:
    """One message. With a generation it can be trained; without, it only routes later histories."""

    role: Json = None
    message: JsonObject | None = None
    generation: Generation | None = None
    metadata: JsonObject = NO_METADATA
    children: tuple[int, ...] = ()


@frozen
class Merge:
    """A generation that left the tree because turn `by_turn` rewrote its reply."""

    generation: Generation
    reply: JsonObject | None
    rewritten: JsonObject
    by_turn: int


@frozen
class Session:
    nodes: tuple[Node, ...] = (Node(),)
    turn_count: int = 0
    merges: tuple[Merge, ...] = ()


def _sessions(sessions: Mapping[str, Session]) -> FrozenMap[Session]:
    return FrozenMap(sessions)


@frozen
class Manager:
    fork_threshold_tokens: int | None = None
    sessions: FrozenMap[Session] = field(factory=dict, converter=_sessions)

    def __attrs_post_init__(self) -> None:
        require("fork_threshold_tokens", self.fork_threshold_tokens, int, type(None))


@frozen
class Transition:
    """The next state, and the rules that led to it."""

    manager: Manager
    rules: frozenset[Rule]


@frozen
class TreeEntry:
    """A node as the tree view shows it. `parent` is a position in the same view, or None under the root."""

    parent: int | None
    role: Json
    message: JsonObject | None
    turn_index: int | None
    metadata: JsonObject


def threshold(manager: Manager) -> int:
    """The length from which a reply counts as long."""
    return DEFAULT_THRESHOLD if manager.fork_threshold_tokens is None else max(manager.fork_threshold_tokens, 0)


def threshold_rules(manager: Manager, others: frozenset[Rule]) -> frozenset[Rule]:
    """The rule that gave the threshold, if one of the other rules applied has read it."""
    given = manager.fork_threshold_tokens
    rules = {Rule.THRESHOLD_DEFAULT: given is None, Rule.THRESHOLD_NEGATIVE: (given or 0) < 0}
    return applied(rules) if others & READ_THE_THRESHOLD else frozenset()


def session_of(manager: Manager, sid: str) -> Session:
    """The session, or an empty one."""
    return manager.sessions.get(require("sid", sid, str), Session())


def turn_count(manager: Manager, sid: str) -> int:
    """Turns accepted since the session's last export or drop, merged ones included (Rule.SESSION_STATUS)."""
    return session_of(manager, sid).turn_count


def has_session(manager: Manager, sid: str) -> bool:
    return turn_count(manager, sid) > 0


def drop_session(manager: Manager, sid: str) -> Transition:
    others = manager.sessions | {}
    others.pop(require("sid", sid, str), None)
    return Transition(evolve(manager, sessions=others), frozenset({Rule.SESSION_DROP}))


def depth_first(session: Session) -> Iterator[tuple[int, int]]:
    """(parent, position) of every node but the root: parents first, children in insertion order."""
    pending = [(ROOT, child) for child in reversed(session.nodes[ROOT].children)]
    while pending:
        parent, position = pending.pop()
        yield parent, position
        pending.extend((position, child) for child in reversed(session.nodes[position].children))


def tree(manager: Manager, sid: str) -> tuple[TreeEntry, ...]:
    session = session_of(manager, sid)
    shown_at: dict[int, int] = {}
    entries: list[TreeEntry] = []
    for parent, position in depth_first(session):
        node = session.nodes[position]
        turn_index = node.generation.turn_index if node.generation else None
        shown_at[position] = len(entries)
        entries.append(TreeEntry(shown_at.get(parent), node.role, node.message, turn_index, node.metadata))
    return tuple(entries)


def replace_node(session: Session, position: int, node: Node) -> Session:
    return evolve(session, nodes=(*session.nodes[:position], node, *session.nodes[position + 1 :]))
