"""Rewrite merge: a history that restates a short, unanswered reply takes over its node, and that reply is lost."""

from attrs import evolve

from trajspec.frozen import JsonObject
from trajspec.matching import Mount
from trajspec.rules import Rule
from trajspec.state import ASSISTANT, Merge, Node, Session, replace_node


def merge_rewrite(session: Session, mount: Mount, threshold: int) -> tuple[Session, Mount]:
    """The session and mount point after the merge, or as they were, with the rule that refused it."""

    def refuse(rule: Rule) -> tuple[Session, Mount]:
        return session, evolve(mount, rules=mount.rules | {rule})

    replies = [at for at in session.nodes[mount.position].children if session.nodes[at].role == ASSISTANT]
    if not (replies and mount.rest and mount.rest[0].get("role") == ASSISTANT):
        return session, mount
    if threshold == 0:
        return refuse(Rule.REWRITE_OFF)
    if len(replies) > 1:
        return refuse(Rule.REWRITE_AMBIGUOUS)
    old = session.nodes[replies[0]]
    if old.generation is None or old.children:
        return refuse(Rule.REWRITE_CONTINUED)
    length = len(old.generation.turn.output_ids)
    if length >= threshold:
        return refuse(Rule.REWRITE_LONG)

    note = JsonObject({"abandoned_turn_index": old.generation.turn_index, "abandoned_response_tokens": length})
    routing = Node(ASSISTANT, mount.rest[0], metadata=JsonObject({**old.metadata, "merged_rewrite": note}))
    merge = Merge(old.generation, old.message, mount.rest[0], by_turn=session.turn_count + 1)
    merged = evolve(replace_node(session, replies[0], routing), merges=(*session.merges, merge))
    return merged, Mount(replies[0], mount.rest[1:], mount.rules | {Rule.REWRITE_SHORT, Rule.REWRITE_NOTE})
