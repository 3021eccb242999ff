"""Why a session became more than one sample: a branch in its tree, or a FORK between two turns of a path."""

from collections import defaultdict
from collections.abc import Sequence

from attrs import evolve

from trajspec import Rule, Tokens
from trajspec.state import depth_first
from trajspec_conformance.audit.account import Evidence, Split
from trajspec_conformance.audit.evidence import divergence, field_differences
from trajspec_conformance.audit.replica import Replica

BRANCH_RULES = (
    Rule.REWRITE_OFF,
    Rule.REWRITE_AMBIGUOUS,
    Rule.REWRITE_CONTINUED,
    Rule.REWRITE_LONG,
    Rule.MATCH_RETRY,
    Rule.MATCH_DIFFERENT,
)
"""The most telling first: a refused merge also comes with a message that differs."""


def splits(replica: Replica, rows: Sequence[Tokens]) -> list[Split]:
    """One for each row but one. A row that the reference does not export is `unexplained`."""
    if len(rows) < 2:
        return []
    branches, links = _branches(replica), {link.later: link for link in replica.links}
    causes: defaultdict[Tokens, list[Split | None]] = defaultdict(list)
    for draft in sorted(replica.drafts, key=lambda draft: not draft.trains):
        turn, cause = draft.turns[0], None
        if turn in branches:
            cause = _branch(replica, *branches[turn])
        elif link := links.get(turn):
            parted = divergence(replica.turns[link.earlier], replica.turns[turn])
            cause = Split(0, link.rule.value, turn, link.earlier, Evidence(divergence=parted))
        causes[draft.tokens].append(cause)
    found = [causes[row].pop(0) if causes[row] else None for row in rows]
    first = found.index(None) if None in found else 0
    return [evolve(cause or Split(0, "unexplained"), sample=at) for at, cause in enumerate(found) if at != first]


def _branches(replica: Replica) -> dict[int, tuple[int, int]]:
    """For each turn that is the first on a new path: the parent and the child at which that path turns off."""
    nodes = replica.session.nodes
    found: dict[int, tuple[int, int]] = {}
    turned_off = None
    for parent, position in depth_first(replica.session):
        if nodes[parent].children[0] != position:
            turned_off = parent, position
        if turned_off and (generation := nodes[position].generation):
            found[generation.turn_index], turned_off = turned_off, None
    return found


def _branch(replica: Replica, parent: int, position: int) -> Split:
    nodes, turn = replica.session.nodes, replica.made_by[position]
    older = [at for at in nodes[parent].children if at < position]
    sibling = max(older, key=lambda at: (nodes[at].role == nodes[position].role, at))
    rule = next(rule for rule in BRANCH_RULES if rule in replica.rules[turn])
    fields = field_differences(nodes[sibling].message, nodes[position].message)
    return Split(0, rule.value, turn, replica.made_by[sibling], Evidence(fields))
