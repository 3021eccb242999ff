"""Matching and branching: messages alone decide where a call goes in the tree. Tokens play no part."""

from attrs import evolve, frozen

from trajspec.frozen import JsonObject
from trajspec.rules import Rule, applied
from trajspec.state import ASSISTANT, ROOT, Node, Session, replace_node


@frozen
class Mount:
    """The deepest node that a history matches, and the messages left over."""

    position: int
    rest: tuple[JsonObject, ...]
    rules: frozenset[Rule]


def descend(session: Session, history: tuple[JsonObject, ...], start: int = ROOT) -> Mount:
    nodes = session.nodes
    position, depth, tied = start, 0, False
    for message in history:
        role = message.get("role")
        equal = [at for at in nodes[position].children if nodes[at].message == message and nodes[at].role == role]
        if not equal:
            break
        position, depth, tied = equal[0], depth + 1, tied or len(equal) > 1
    rest = history[depth:]
    passed_over = [nodes[child] for child in nodes[position].children]
    rules = {
        Rule.MATCH_EQUAL: depth > 0,
        Rule.MATCH_FIRST_SIBLING: tied,
        Rule.MATCH_DIFFERENT: bool(rest and passed_over),
        Rule.MATCH_RETRY: bool(not rest and passed_over),
        Rule.MATCH_NULL_REPLY: bool(rest) and any(node.message is None for node in passed_over),
    }
    return Mount(position, rest, applied(rules))


def attach(session: Session, mount: Mount, leaf: Node) -> tuple[Session, frozenset[Rule]]:
    """Hang the rest of the history, and then `leaf`, under the mount point as its last child."""
    first = len(session.nodes)
    chain = [Node(message.get("role"), message, children=(at + 1,)) for at, message in enumerate(mount.rest, first)]
    parent = session.nodes[mount.position]
    linked = replace_node(session, mount.position, evolve(parent, children=(*parent.children, first)))
    rules = {Rule.MATCH_MOUNT: bool(chain), Rule.MATCH_FOREIGN_REPLY: any(node.role == ASSISTANT for node in chain)}
    return evolve(linked, nodes=(*linked.nodes, *chain, leaf)), applied(rules)
